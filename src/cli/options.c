#include "cli/options.h"

#include "finding/finding.h"

#include <getopt.h>
#include <sched.h>

enum { MAX_JOBS = 1024 };

// clang-format off
#define OPTIONS(X) /* id, name, argument, help */ \
    X(CHECKS, "checks", "LIST", "all (the default), none, or any of memory,uninit,race,sync,api,leak") \
    X(STRICT, "strict", NULL, "also report benign races, such as same-value writes") \
    X(JSON, "json", "FILE", "also save the report as JSON") \
    X(JOBS, "jobs", "N", "worker threads (default: one per core); with 1, a run repeats exactly") \
    X(ENGINE, "engine", "NAME", "auto (the default) or cpu") \
    X(HELP, "help", NULL, "show this help") \
    X(VERSION, "version", NULL, "show the version")
#define AS_ID(id, ...) OPTION_##id,
#define AS_ROW(id, name, argument, help) {name, argument, help},
enum option_id { OPTIONS(AS_ID) OPTION_COUNT };
static const struct { const char *name, *argument, *help; } TABLE[] = {OPTIONS(AS_ROW)};
// clang-format on

void options_print_help(FILE *out) {
    enum { HELP_COLUMN = 18 };
    fputs("Usage: warpcheck [run] [OPTIONS] PROGRAM [ARGS]\n\n"
          "Runs an unmodified CUDA program on a virtual GPU and reports its faults on stderr.\n"
          "Build with nvcc -lineinfo -g to see source lines.\n\nOptions:\n",
          out);
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        int width = fprintf(out, "  --%s %s", TABLE[i].name, TABLE[i].argument ?: "");
        fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", TABLE[i].help);
    }
    fputs(
        "\nExit status: 125 if warpcheck could not do the job; else the program's own if that is\n"
        "not 0; else 1 if there is an error finding; else 0.\n",
        out);
}

static struct err *parse_checks(const char *list, unsigned *checks) {
    *checks = 0;
    for (const char *name = list;; name++) {
        size_t length = strcspn(name, ",");
        unsigned found = length == 3 && starts_with(name, "all") ? ALL_CHECKS : 0;
        for (unsigned check = 0; check < CHECK_COUNT; check++)
            if (strlen(check_names[check]) == length && starts_with(name, check_names[check]))
                found = 1U << check;
        if (!found && strcmp(list, "none") != 0)
            return err_create(ERR_MALFORMED, "--checks has no check named '%.*s'; use %s",
                              (int)length, name, TABLE[OPTION_CHECKS].help);
        *checks |= found;
        name += length;
        if (!*name)
            return NULL;
    }
}

static struct err *parse_jobs(const char *text, unsigned *jobs) {
    char *end = NULL;
    long value = strtol(text, &end, 10);
    if (*end || value < 1 || value > MAX_JOBS)
        return err_create(ERR_MALFORMED, "--jobs needs a number from 1 to %d, not '%s'", MAX_JOBS,
                          text);
    *jobs = (unsigned)value;
    return NULL;
}

static struct err *check_engine(const char *name) {
    if (!strcmp(name, "gpu"))
        return err_create(ERR_UNSUPPORTED, "this version has no GPU engine; use --engine cpu");
    if (strcmp(name, "auto") != 0 && strcmp(name, "cpu") != 0)
        return err_create(ERR_MALFORMED, "there is no engine named '%s'; use auto or cpu", name);
    return NULL;
}

static struct err *apply(struct options *options, int id, const char *argument,
                         const char *as_typed) {
    switch (id) {
    case OPTION_CHECKS: return parse_checks(argument, &options->checks);
    case OPTION_JOBS: return parse_jobs(argument, &options->jobs);
    case OPTION_ENGINE: return check_engine(argument);
    case OPTION_STRICT: options->is_strict = true; return NULL;
    case OPTION_JSON: options->json_path = argument; return NULL;
    case 'h':
    case OPTION_HELP: options->wants_help = true; return NULL;
    case OPTION_VERSION: options->wants_version = true; return NULL;
    case ':': return err_create(ERR_MALFORMED, "%s needs a value; see warpcheck --help", as_typed);
    default:
        return err_create(ERR_MALFORMED, "unknown option '%s'; see warpcheck --help", as_typed);
    }
}

static unsigned core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : (unsigned)CPU_COUNT(&cores);
}

struct err *options_parse(int argc, char **argv, struct options *options) {
    struct option long_options[OPTION_COUNT + 1] = {0};
    for (int id = 0; id < OPTION_COUNT; id++)
        long_options[id] = (struct option){
            TABLE[id].name, TABLE[id].argument ? required_argument : no_argument, NULL, id};
    *options = (struct options){.checks = ALL_CHECKS, .jobs = core_count()};
    optind = argc > 1 && !strcmp(argv[1], "run") ? 2 : 1;
    for (int at = optind, id; (id = getopt_long(argc, argv, "+:h", long_options, NULL)) != -1;
         at = optind) {
        struct err *err = apply(options, id, optarg, argv[at]);
        if (err)
            return err;
    }
    options->command = argv + optind;
    if (optind >= argc && !options->wants_help && !options->wants_version)
        return err_create(ERR_MALFORMED,
                          "no program given; try warpcheck ./app, or warpcheck --help");
    return NULL;
}
