#include "cli/options.h"

#include "finding/finding.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <sched.h>

enum { FIRST_ROW = 256 }; // above the letters that getopt_long returns

void options_init(struct options *options) {
    cpu_set_t cores;
    unsigned jobs = sched_getaffinity(0, sizeof cores, &cores) ? 1 : (unsigned)CPU_COUNT(&cores);
    *options = (struct options){.checks = ALL_CHECKS, .jobs = jobs};
}

void options_deinit(struct options *options) {
    vec_deinit(&options->settings);
    arena_deinit(&options->arena);
}

struct err *options_parse(struct options *options, const struct option_row *table, int argc,
                          char **argv) {
    VEC(struct option) known = {0};
    for (int i = 0; table[i].name; i++)
        vec_push(&known, (struct option){table[i].name, !!table[i].argument, NULL, FIRST_ROW + i});
    vec_push(&known, (struct option){"help", no_argument, NULL, 'h'});
    vec_push(&known, (struct option){0});
    struct err *err = NULL;
    optind = 0;
    for (int at = 1, id; !err && (id = getopt_long(argc, argv, "+:h", known.items, NULL)) != -1;
         at = optind) {
        if (id >= FIRST_ROW)
            err = table[id - FIRST_ROW].apply(options, optarg);
        else if (id == 'h')
            options->wants_help = true;
        else if (id == ':')
            err = err_create(ERR_MALFORMED, "%s needs a value; see warpcheck --help", argv[at]);
        else
            err = err_create(ERR_MALFORMED, "unknown option '%s'; see warpcheck --help", argv[at]);
    }
    options->command = argv + MIN(optind, argc);
    vec_deinit(&known);
    return err;
}

const struct option_row *options_find(const struct option_row *table, const char *name) {
    for (; table->name; table++)
        if (!strcmp(table->name, name))
            return table;
    return NULL;
}

void options_print(const struct option_row *table) {
    enum { HELP_COLUMN = 30 };
    for (; table->name; table++) {
        int width = printf("  --%s %s", table->name, table->argument ?: "");
        printf("%*s%s\n", MAX(HELP_COLUMN - width, 2), "", table->help);
    }
    printf("%-*s%s\n", HELP_COLUMN, "  --help", "show this help");
}

void options_export(struct options *options, const char *name, const char *value) {
    vec_push(&options->settings, arena_printf(&options->arena, "%s=%s", name, value));
}

struct err *options_number(const char *option, const char *text, uint64_t lowest, uint64_t highest,
                           uint64_t *number) {
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || *number < lowest || *number > highest)
        return err_create(ERR_MALFORMED,
                          "%s needs a number from %" PRIu64 " to %" PRIu64 ", not '%s'", option,
                          lowest, highest, text);
    return NULL;
}
