// warpcheck explain: prints a kind's page of the manual, which is installed with the libraries.
#include "cli/commands.h"
#include "cli/paths.h"
#include "finding/finding.h"
#include "report/printer.h"

#include <errno.h>

static void list_kinds(struct printer *p) {
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        put(p, BOLD, "%-20s", finding_kinds[kind].name);
        put(p, PLAIN, "%s", finding_kinds[kind].summary);
        end_line(p);
    }
}

// A link keeps only its words.
static void put_prose(struct printer *p, const char *line) {
    for (const char *middle, *start, *end;
         (middle = strstr(line, "](")) && (end = strchr(middle, ')')) &&
         (start = memrchr(line, '[', (size_t)(middle - line)));
         line = end + 1)
        put(p, PLAIN, "%.*s%.*s", (int)(start - line), line, (int)(middle - start - 1), start + 1);
    put(p, PLAIN, "%s", line);
}

static void put_page(struct printer *p, char *markdown) {
    const char *language = NULL; // of the block that is open
    unsigned number = 0;
    for (char *line; (line = strsep(&markdown, "\n")) && markdown;) {
        if (starts_with(line, "```")) {
            language = language ? NULL : line + strlen("```");
            number = 0;
            continue;
        }
        if (!language && *line == '#')
            put(p, BOLD, "%s", line + strspn(line, "# "));
        else if (!language)
            put_prose(p, line);
        else if (!strcmp(language, "cuda"))
            put(p, PLAIN, "%6u  %s", ++number, line);
        else if (!strcmp(language, "diff"))
            put(p, *line == '-' ? ERROR : *line == '+' ? CARET : PLAIN, "    %s", line);
        else if (*line)
            put(p, PLAIN, "    %s", line);
        end_line(p);
    }
}

// The name may have been copied from a report with its brackets.
static struct err *put_kind(struct printer *p, struct arena *arena, const char *word) {
    word += *word == '[';
    const char *name = arena_strndup(arena, word, strcspn(word, "]")), *path = NULL;
    if (finding_kind_named(name) == FINDING_KIND_COUNT)
        return err_create(ERR_MALFORMED,
                          "there is no kind of finding named '%s'; warpcheck explain lists them",
                          name);
    struct text page = {0};
    struct err *err = path_of_own_file(arena, arena_printf(arena, "kinds/%s.md", name), &path);
    if (!err && !text_read_file(&page, path))
        err = err_create(ERR_OS, "cannot read %s: %s", path, strerror(errno));
    if (!err)
        put_page(p, page.bytes);
    text_deinit(&page);
    return err;
}

static int explain(struct options *options) {
    struct printer p = {.in_colour = stream_has_colour(stdout)};
    struct err *err = NULL;
    if (!options->command[0])
        list_kinds(&p);
    for (char **word = options->command; *word && !err; word++)
        err = put_kind(&p, &options->arena, *word);
    printer_finish(&p, stdout);
    return err ? give_up(err) : 0;
}

int explain_command(int argc, char **argv) {
    static const struct option_row NO_OPTIONS[] = {{0}};
    return run_subcommand("explain", NO_OPTIONS, &(struct options){0}, argc, argv, explain);
}
