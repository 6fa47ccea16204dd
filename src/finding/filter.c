#include "finding/filter.h"

#include "base/map.h"
#include "base/vec.h"
#include "finding/pattern.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <pthread.h>
#include <regex.h>

enum test { TEST_EQUALS, TEST_CONTAINS, TEST_REGEX };

static const struct {
    const char *key;
    enum test test;
} KEYS[] = {{"kernel_name=", TEST_EQUALS},
            {"kne=", TEST_EQUALS},
            {"kernel_substring=", TEST_CONTAINS},
            {"kns=", TEST_CONTAINS},
            {"regex=", TEST_REGEX}};

static struct {
    pthread_mutex_t lock;
    struct arena arena;
    VEC(const char *) rules;
    struct map verdicts;
    uint64_t skip, limit, launches;
} state = {PTHREAD_MUTEX_INITIALIZER};

// Taken before main, since the program may clear its environment.
__attribute__((constructor)) static void read_rules(void) {
    char *rest = arena_strdup(&state.arena, getenv(ENV_FILTER));
    for (const char *rule; (rule = strsep(&rest, "\n"));) {
        if (*rule == '>' || *rule == '<')
            *(*rule == '>' ? &state.skip : &state.limit) = strtoull(rule + 1, NULL, 10);
        else if (*rule)
            vec_push(&state.rules, rule);
    }
}

static int key_at(const char *text) {
    for (int i = 0; i < (int)COUNT_OF(KEYS); i++)
        if (starts_with(text, KEYS[i].key))
            return i;
    return -1;
}

static struct err *apply_test(enum test test, const char *value, const char *name, bool *holds) {
    regex_t regex;
    if (test != TEST_REGEX) {
        *holds = test == TEST_EQUALS ? !strcmp(name, value) : strstr(name, value) != NULL;
        return NULL;
    }
    if (regcomp(&regex, value, REG_EXTENDED | REG_NOSUB))
        return err_create(ERR_MALFORMED, "'%s' is not a POSIX extended regular expression", value);
    *holds = !regexec(&regex, name, 0, NULL, 0);
    regfree(&regex);
    return NULL;
}

bool filter_pattern_matches(const char *pattern, const char *mangled_name) {
    char *plain = cplus_demangle_v3(mangled_name, DMGL_PARAMS | DMGL_ANSI);
    bool matches =
        !strcmp(pattern, mangled_name) || pattern_matches_function(pattern, plain ?: mangled_name);
    free(plain);
    return matches;
}

static struct err *match(const char *terms, const char *name, bool *matches) {
    if (!strchr(terms, '=')) {
        *matches = filter_pattern_matches(terms, name);
        return NULL;
    }
    for (const char *term = terms; *term; term += *term == ',') {
        int key = key_at(term);
        if (key < 0)
            return err_create(ERR_MALFORMED,
                              "'%s' is not a kernel filter; give a name, or kne=MANGLED_NAME, "
                              "kns=PART or regex=EXPRESSION",
                              terms);
        term += strlen(KEYS[key].key);
        size_t length = strcspn(term, KEYS[key].test == TEST_REGEX ? "" : ",");
        bool holds = false;
        char *value = xstrdup(term);
        value[length] = '\0';
        struct err *err = apply_test(KEYS[key].test, value, name, &holds);
        free(value);
        if (err)
            return err;
        *matches |= holds;
        term += length;
    }
    return NULL;
}

struct err *filter_validate(const char *terms) {
    bool matches = false;
    if (!*terms || strchr(terms, '\n'))
        return err_create(ERR_MALFORMED, "a kernel filter needs a name, on one line");
    return match(terms, "", &matches);
}

static bool is_wanted(const char *name) {
    bool has_inclusions = false, is_included = false;
    EACH(rule, &state.rules) {
        bool matches = false;
        err_destroy(match(*rule + 1, name, &matches));
        if (**rule == '-' && matches)
            return false;
        has_inclusions |= **rule == '+';
        is_included |= matches;
    }
    return is_included || !has_inclusions;
}

bool filter_admits(const char *mangled_name) {
    if (!state.rules.count && !state.skip && !state.limit)
        return true;
    pthread_mutex_lock(&state.lock);
    void **verdict = map_place_string(&state.verdicts, mangled_name);
    if (!*verdict)
        *verdict = is_wanted(mangled_name) ? "yes" : "no";
    bool admits = !strcmp(*verdict, "yes") && ++state.launches > state.skip &&
                  (!state.limit || state.launches - state.skip <= state.limit);
    pthread_mutex_unlock(&state.lock);
    return admits;
}
