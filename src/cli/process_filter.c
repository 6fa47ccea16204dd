#include "cli/process_filter.h"

#include "base/arena.h"

#include <regex.h>

static bool matches(const char *term, const char *name) {
    regex_t regex;
    if (!starts_with(term, "regex:"))
        return !strcmp(term, name);
    if (regcomp(&regex, term + strlen("regex:"), REG_EXTENDED | REG_NOSUB))
        return true;
    bool is_found = !regexec(&regex, name, 0, NULL, 0);
    regfree(&regex);
    return is_found;
}

bool process_filter_admits(const char *filter, pid_t process) {
    struct arena arena = {0};
    char *path = realpath(arena_printf(&arena, "/proc/%d/exe", process), NULL);
    char *rest = arena_strdup(&arena, filter);
    bool admits = !path;
    for (const char *term; !admits && (term = strsep(&rest, ","));)
        admits = matches(term, path_basename(path));
    free(path);
    arena_deinit(&arena);
    return admits;
}
