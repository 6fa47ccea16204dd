#include "cli/options.h"

#include "cli/run/memory_shortage.h"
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
    *options = (struct options){.checks = ALL_CHECKS, .jobs = workers_that_fit(jobs)};
}

void options_deinit(struct options *options) {
    vec_deinit(&options->settings);
    vec_deinit(&options->suppression_paths);
    vec_deinit(&options->required_kernels);
    vec_deinit(&options->ignored);
    vec_deinit(&options->engine.deep);
    free(options->engine.driver);
    text_deinit(&options->filter);
    arena_deinit(&options->arena);
}

struct scanner {
    const struct option_row *table;
    VEC(struct option) known;
    struct text letters;
};

static void scanner_init(struct scanner *s, const struct option_row *table,
                         bool stops_at_argument) {
    *s = (struct scanner){table};
    text_add(&s->letters, stops_at_argument ? "+:h" : ":h");
    for (const struct option_row *row = table; row->name; row++) {
        int need = !row->argument          ? no_argument
                   : *row->argument == '[' ? optional_argument
                                           : required_argument;
        vec_push(&s->known, (struct option){row->name, need, NULL, FIRST_ROW + (int)(row - table)});
        if (row->letter)
            text_printf(&s->letters, "%c%s", row->letter, row->argument ? ":" : "");
    }
    vec_push(&s->known, (struct option){"help", no_argument, NULL, 'h'});
    vec_push(&s->known, (struct option){0});
    optind = 0;
}

static void scanner_deinit(struct scanner *s) {
    vec_deinit(&s->known);
    text_deinit(&s->letters);
}

// As getopt_long, and `row` is set if the option is in the table.
static int scan(struct scanner *s, int argc, char **argv, const struct option_row **row) {
    int id = getopt_long(argc, argv, s->letters.bytes, s->known.items, NULL);
    *row = id >= FIRST_ROW ? &s->table[id - FIRST_ROW] : NULL;
    for (const struct option_row *each = s->table; each->name; each++)
        if (each->letter == id)
            *row = each;
    if (*row && (*row)->argument && !optarg && optind < argc &&
        (!strcmp(argv[optind], "yes") || !strcmp(argv[optind], "no")))
        optarg = argv[optind++];
    return id;
}

struct err *options_parse(struct options *options, const struct option_row *table, int argc,
                          char **argv) {
    struct scanner scanner;
    scanner_init(&scanner, table, !options->may_follow_arguments);
    struct err *err = NULL;
    for (int id; !err && (id = scan(&scanner, argc, argv, &options->row)) != -1;) {
        if (options->row && options->row->apply)
            err = options->row->apply(options, optarg);
        else if (options->row)
            vec_push(&options->ignored, options->row->name);
        else if (id == 'h')
            options->wants_help = true;
        else if (id == ':')
            err = err_create(ERR_MALFORMED, "%s needs a value; see warpcheck --help",
                             argv[optind - 1]);
        else
            err = err_create(ERR_MALFORMED, "unknown option '%s'; see warpcheck --help",
                             optopt && optopt < FIRST_ROW ? (char[]){'-', (char)optopt, 0}
                                                          : argv[optind - 1]);
    }
    options->command = argv + MIN(optind, argc);
    scanner_deinit(&scanner);
    return err;
}

bool options_mention(const struct option_row *table, const char *name, int argc, char **argv) {
    struct scanner scanner;
    scanner_init(&scanner, table, true);
    bool is_found = false;
    for (const struct option_row *row; !is_found && scan(&scanner, argc, argv, &row) != -1;)
        is_found = row && !strcmp(row->name, name);
    scanner_deinit(&scanner);
    return is_found;
}

const struct option_row *options_find(const struct option_row *table, const char *name) {
    for (; table->name; table++)
        if (!strcmp(table->name, name))
            return table;
    return NULL;
}

void options_print(const struct option_row *table) {
    enum { HELP_COLUMN = 32 };
    for (; table->name; table++) {
        if (!table->help)
            continue;
        int width = printf("  --%s %s", table->name, table->argument ?: "");
        if (width + 2 > HELP_COLUMN)
            width = printf("\n") - 1;
        printf("%*s%s\n", HELP_COLUMN - width, "", table->help);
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
