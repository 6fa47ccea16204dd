#include "cli/run/process_filter.h"

#include "base/arena.h"

#include <regex.h>

#define REGEX_PREFIX "regex:"

static struct err *match_term(const char *term, const char *name, bool *matches) {
    regex_t regex;
    if (!starts_with(term, REGEX_PREFIX)) {
        *matches |= !strcmp(term, name);
        return NULL;
    }
    term += strlen(REGEX_PREFIX);
    if (regcomp(&regex, term, REG_EXTENDED | REG_NOSUB))
        return err_create(ERR_MALFORMED, "'%s' is not a POSIX extended regular expression", term);
    *matches |= !regexec(&regex, name, 0, NULL, 0);
    regfree(&regex);
    return NULL;
}

static struct err *match(const char *filter, const char *name, bool *matches) {
    char *terms = xstrdup(filter), *rest = terms;
    struct err *err = NULL;
    for (const char *term; !err && (term = strsep(&rest, ","));)
        err = match_term(term, name, matches);
    free(terms);
    return err;
}

struct err *process_filter_validate(const char *filter) {
    bool matches = false;
    return match(filter, "", &matches);
}

bool process_filter_admits(const char *filter, pid_t process) {
    struct arena arena = {0};
    char *path = realpath(arena_printf(&arena, "/proc/%d/exe", process), NULL);
    bool admits = !path;
    if (path)
        err_destroy(match(filter, path_basename(path), &admits));
    free(path);
    arena_deinit(&arena);
    return admits;
}
