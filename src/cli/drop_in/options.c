// compute-sanitizer's options, as rows over those of a normal run.
#include "cli/commands.h"
#include "cli/drop_in/drop_in.h"
#include "cli/run/process_filter.h"
#include "cli/run/run_options.h"

#include <limits.h>

#define YES_OR_NO "yes|no"
#define MAYBE_YES_OR_NO "[yes|no]" // older versions wanted the word

enum { DEFAULT_PRINT_LIMIT = 100, MAX_STATUS = 255 };

static struct drop_in *of(struct options *options) {
    return (struct drop_in *)options;
}

// Finds the value's place among the option's choices, such as "full|simple|no".
static struct err *choose(const struct options *options, const char *value, unsigned *place) {
    const char *choices = options->row->argument, *choice = choices + (*choices == '[');
    if (strstr(choices, YES_OR_NO) && (!value || !strcasecmp(value, "true") || !strcmp(value, "1")))
        value = "yes";
    else if (!strcasecmp(value, "false") || !strcmp(value, "0"))
        value = "no";
    for (*place = 0; *choice; ++*place) {
        size_t length = strcspn(choice, "|]");
        if (strlen(value) == length && !strncasecmp(choice, value, length))
            return NULL;
        choice += length + (choice[length] != '\0');
    }
    return err_create(ERR_MALFORMED, "--%s needs one of %s, not '%s'", options->row->name, choices,
                      value);
}

static struct err *is_last_choice(const struct options *options, const char *value, bool *is_last) {
    unsigned place = 0, last = 0;
    for (const char *c = options->row->argument; *c; c++)
        last += *c == '|';
    struct err *err = choose(options, value, &place);
    *is_last = place == last;
    return err;
}

static struct err *count(struct options *options, const char *value, uint64_t most,
                         uint64_t *number) {
    return options_number(arena_printf(&options->arena, "--%s", options->row->name), value, 0, most,
                          number);
}

// clang-format off
#define LAST_CHOICE_SETS(function, field) \
    static struct err *function(struct options *options, const char *value) { \
        return is_last_choice(options, value, &of(options)->field); \
    }
#define NUMBER_SETS(function, field, most) \
    static struct err *function(struct options *options, const char *value) { \
        return count(options, value, most, &of(options)->field); \
    }
#define TEXT_SETS(function, field) \
    static struct err *function(struct options *options, const char *value) { \
        of(options)->field = value; \
        return NULL; \
    }
LAST_CHOICE_SETS(set_leak_check, checks_leaks)
LAST_CHOICE_SETS(set_api_errors, ignores_api_errors)
LAST_CHOICE_SETS(set_exit_code_check, ignores_exit_code)
LAST_CHOICE_SETS(set_cuda_requirement, options.allows_no_cuda)
LAST_CHOICE_SETS(set_target_processes, options.ignores_children)
LAST_CHOICE_SETS(set_short_backtrace, style.shows_all_frames)
LAST_CHOICE_SETS(set_strip_paths, style.shows_paths)
LAST_CHOICE_SETS(set_language, style.counts_from_one)
LAST_CHOICE_SETS(set_race_report, style.lists_hazards)
NUMBER_SETS(set_error_status, error_status, MAX_STATUS)
NUMBER_SETS(set_print_limit, style.print_limit, INT64_MAX)
NUMBER_SETS(set_host_frames, style.host_frames, INT64_MAX)
NUMBER_SETS(set_device_frames, style.device_frames, INT64_MAX)
TEXT_SETS(set_save, save_path)
TEXT_SETS(set_read, read_path)
TEXT_SETS(set_prefix, style.prefix)
// clang-format on

static struct err *set_tool(struct options *options, const char *value) {
    return choose(options, value, &of(options)->tool);
}

static struct err *set_demangle(struct options *options, const char *value) {
    return choose(options, value, &of(options)->style.names);
}

static struct err *set_backtrace(struct options *options, const char *value) {
    enum { BOTH, NEITHER, HOST, DEVICE };
    unsigned shown = BOTH;
    struct err *err = choose(options, value, &shown);
    of(options)->style.hides_host_stack = shown == NEITHER || shown == DEVICE;
    of(options)->style.hides_device_stack = shown == NEITHER || shown == HOST;
    return err;
}

static struct err *set_process_filter(struct options *options, const char *filter) {
    options->process_filter = filter;
    return process_filter_validate(filter);
}

static struct err *set_xml(struct options *options, const char *nothing) {
    (void)nothing;
    of(options)->saves_xml = true;
    return NULL;
}

static struct err *set_quiet(struct options *options, const char *nothing) {
    (void)nothing;
    of(options)->style.is_quiet = true;
    return NULL;
}

static struct err *set_mode(struct options *options, const char *value) {
    (void)options;
    if (strcmp(value, "launch-and-attach") != 0)
        return err_create(ERR_UNSUPPORTED,
                          "warpcheck must start the program itself; leave out --mode");
    return NULL;
}

static struct err *set_preload(struct options *options, const char *libraries) {
    const char *old = getenv("LD_PRELOAD") ?: "";
    char *list = arena_printf(&options->arena, "%s%s%s", libraries, *old ? ":" : "", old);
    for (char *comma; (comma = memchr(list, ',', strlen(libraries)));)
        *comma = ':';
    setenv("LD_PRELOAD", list, 1);
    return NULL;
}

// Those of a normal run are taken too. A row with no help is accepted but not listed, and one with
// no function has no meaning for us.
static const struct option_row TABLE[] = {
    {"tool", "memcheck|racecheck|initcheck|synccheck", set_tool,
     "what to check (default: memcheck)"},
    {"error-exitcode", "N", set_error_status, "the exit status if there are errors (default: 0)"},
    {"leak-check", "no|full", set_leak_check, "count leaks as errors (default: no)"},
    {"report-api-errors", "explicit|extended|all|no", set_api_errors,
     "report calls that fail (default: explicit)"},
    {"save", "FILE", set_save, "save the errors, as JSON unless --xml is given"},
    {"xml", NULL, set_xml, "save them as XML"},
    {"read", "FILE", set_read, "print the errors that --save saved, and run nothing"},
    {"show-backtrace", "yes|no|host|device", set_backtrace, "which stacks to print (default: yes)"},
    {"backtrace-short", YES_OR_NO, set_short_backtrace, "hide the toolkit's frames (default: yes)"},
    {"num-callers-host", "N", set_host_frames, "frames in a host stack (default: 0, all)"},
    {"num-callers-device", "N", set_device_frames, "frames in a device stack (default: 0, all)"},
    {"print-limit", "N", set_print_limit, "errors to print (default: 100; 0 is all)"},
    {"demangle", "full|simple|no", set_demangle, "how to spell functions (default: full)"},
    {"strip-paths", YES_OR_NO, set_strip_paths, "name files without their folders (default: yes)"},
    {"prefix", "TEXT", set_prefix, "what each line starts with"},
    {"language", "c|fortran", set_language, "count threads from 0 or from 1"},
    {"racecheck-report", "analysis|all|hazard", set_race_report, "the headline of a race"},
    {"quiet", NULL, set_quiet, "print errors only", 'q'},
    {"target-processes", "all|application-only", set_target_processes,
     "whether to check children (default: all)"},
    {"target-processes-filter", "NAMES", set_process_filter,
     "check only these programs, or regex:EXPRESSION"},
    {"require-cuda-init", YES_OR_NO, set_cuda_requirement,
     "fail if CUDA is never used (default: yes)"},
    {"check-exit-code", YES_OR_NO, set_exit_code_check, "mention a failing program (default: yes)"},
    {"preload-library", "LIST", set_preload, "add to LD_PRELOAD"},
    {"launch-skip", "N", set_launch_skip, NULL, 's'},
    {"launch-count", "N", set_launch_count, NULL, 'c'},
    {"version", NULL, ask_for_version, NULL, 'v'},
    {"mode", "MODE", set_mode},
    {"filter", "FILTER", include_kernels},
    {"kernel-regex", "FILTER", include_kernels},
    {"exclude", "FILTER", exclude_kernels},
    {"kernel-regex-exclude", "FILTER", exclude_kernels},
    {"binary-patching", YES_OR_NO},
    {"check-api-memory-access", YES_OR_NO},
    {"check-bulk-copy", YES_OR_NO},
    {"check-cache-control", MAYBE_YES_OR_NO},
    {"check-deprecated-instr", YES_OR_NO},
    {"check-device-heap", YES_OR_NO},
    {"check-optix", MAYBE_YES_OR_NO},
    {"check-optix-leaks", MAYBE_YES_OR_NO},
    {"check-tensor-ops", YES_OR_NO},
    {"check-warpgroup-mma", YES_OR_NO},
    {"coredump-behavior", "WHAT"},
    {"coredump-name", "FILE"},
    {"destroy-on-device-error", "WHAT"},
    {"detect-missing-module-unload", MAYBE_YES_OR_NO},
    {"dump-kernel-launches", MAYBE_YES_OR_NO},
    {"flush-to-disk", YES_OR_NO},
    {"force-blocking-launches", MAYBE_YES_OR_NO},
    {"force-synchronization-limit", "N"},
    {"generate-coredump", MAYBE_YES_OR_NO},
    {"ignore-getprocaddress-notfound", MAYBE_YES_OR_NO},
    {"initcheck-address-space", "WHICH"},
    {"initcheck-track-filtered-global-memory", YES_OR_NO},
    {"injection-path", "PATH"},
    {"injection-path32", "PATH"},
    {"kill", MAYBE_YES_OR_NO},
    {"launch-timeout", "SECONDS"},
    {"max-connections", "N"},
    {"missing-barrier-init-is-fatal", YES_OR_NO},
    {"num-cuda-barriers", "N"},
    {"nvtx", YES_OR_NO},
    {"nvtx-exclude", "RANGE"},
    {"nvtx-include", "RANGE"},
    {"padding", "BYTES"},
    {"port", "N"},
    {"print-level", "LEVEL"},
    {"print-session-details", MAYBE_YES_OR_NO},
    {"racecheck-continue-on-deadlock", YES_OR_NO},
    {"racecheck-deadlock-timeout", "N"},
    {"racecheck-detect-level", "LEVEL"},
    {"racecheck-fence-proxy-async", "WHETHER"},
    {"racecheck-filter-cluster-id", "ID"},
    {"racecheck-memcpy-async", YES_OR_NO},
    {"racecheck-num-workers", "N"},
    {"racecheck-trace-sync", YES_OR_NO},
    {"report-device-side-allocation-failure", "WHETHER"},
    {"save-session-details", MAYBE_YES_OR_NO},
    {"support-32bit", MAYBE_YES_OR_NO},
    {"track-stream-ordered-races", "WHICH"},
    {"track-unused-memory", MAYBE_YES_OR_NO},
    {"unused-memory-threshold", "N"},
    {"unused-shared-memory-report-limit", "N"},
    {0},
};

static struct option_row *whole_table(void) {
    VEC(struct option_row) rows = {0};
    for (const struct option_row *row = TABLE; row->name; row++)
        vec_push(&rows, *row);
    for (const struct option_row *row = RUN_OPTIONS; row->name; row++)
        if (!options_find(TABLE, row->name))
            vec_push(&rows, *row);
    vec_push(&rows, (struct option_row){0});
    return rows.items;
}

bool asks_for_drop_in(int argc, char **argv) {
    struct option_row *table = whole_table();
    bool has_tool = options_mention(table, "tool", argc, argv);
    free(table);
    return has_tool;
}

static unsigned checks_of(const struct drop_in *drop_in) {
    switch (drop_in->tool) {
    case TOOL_RACECHECK: return CHECK_BIT(RACE);
    case TOOL_INITCHECK: return CHECK_BIT(UNINIT);
    case TOOL_SYNCCHECK: return CHECK_BIT(SYNC);
    default:
        return CHECK_BIT(MEMORY) | (drop_in->ignores_api_errors ? 0 : CHECK_BIT(API)) |
               (drop_in->checks_leaks ? CHECK_BIT(LEAK) : 0);
    }
}

struct err *drop_in_parse(struct drop_in *drop_in, int argc, char **argv) {
    *drop_in = (struct drop_in){.style = {"=========", .print_limit = DEFAULT_PRINT_LIMIT}};
    struct options *options = &drop_in->options;
    options_init(options);
    options->is_drop_in = true;
    options->checks = UINT_MAX;
    struct option_row *table = whole_table();
    struct err *err = options_parse(options, table, argc, argv);
    free(table);
    if (options->checks == UINT_MAX)
        options->checks = checks_of(drop_in);
    drop_in->style.is_racecheck = drop_in->tool == TOOL_RACECHECK;
    if (drop_in->save_path)
        options->output_paths[drop_in->saves_xml ? OUTPUT_XML : OUTPUT_JSON] = drop_in->save_path;
    else if (!err && drop_in->saves_xml)
        err = err_create(ERR_MALFORMED, "--xml needs --save FILE");
    return err;
}

void drop_in_print_help(void) {
    puts(
        "Usage: compute-sanitizer [OPTIONS] PROGRAM [ARGS]\n\n"
        "This is warpcheck, taking the options of compute-sanitizer and cuda-memcheck. Those that\n"
        "are not listed are accepted, with a note that they have no effect.\n\nOptions:");
    options_print(TABLE);
    puts("\nAs in a normal run:");
    options_print(RUN_OPTIONS);
}
