// The stand-ins may run after vfork, and on threads that have no state in this module's C library,
// so they use only the stack.
#include "loader/child_environment.h"

#include "base/text.h"
#include "base/vec.h"
#include "finding/settings.h"

#include <alloca.h>
#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <unistd.h>

struct setting {
    char *name, *value;
    bool is_entry; // of a list, whose other entries are the program's
};

static VEC(struct setting) settings;
static void *program_handle;

#define STARTERS(X) \
    X(execve) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp) X(system) X(popen)
#define AS_FIELD(name) __typeof__(name) *name;

// The program's, which are not those of this module's own C library.
static struct {
    STARTERS(AS_FIELD)
    AS_FIELD(setenv)
    AS_FIELD(environ)
} real;

// No code of the program's has changed the environment yet.
void child_environment_init(struct link_map *program) {
    program_handle = program;
    char *names = xstrdup(getenv(ENV_KEEP) ?: ""), *rest = names;
    for (const char *name; (name = strsep(&rest, ":"));) {
        struct text variable = {0};
        text_printf(&variable, ENV_ADDS "%s", name);
        const char *entry = getenv(variable.bytes), *value = entry ?: getenv(name);
        if (value)
            vec_push(&settings, (struct setting){xstrdup(name), xstrdup(value), entry});
        text_deinit(&variable);
    }
    free(names);
}

// A library's constructor may start a program before la_preinit, so the stand-ins call this too.
void child_environment_prepare(void) {
    if (settings.count && !real.environ) {
        real.setenv = dlsym(program_handle, "setenv");
        real.environ = dlsym(program_handle, "environ");
    }
}

static char **current_environment(void) {
    child_environment_prepare();
    return *real.environ;
}

static size_t count_of(char *const *list) {
    size_t count = 0;
    while (list && list[count])
        count++;
    return count;
}

// Returns the index of the variable, or that of the list's end.
static size_t find(char *const *environment, const char *name, const char **value) {
    size_t index = 0, length = strlen(name);
    for (*value = NULL; environment && environment[index]; index++) {
        if (!strncmp(environment[index], name, length) && environment[index][length] == '=') {
            *value = environment[index] + length + 1;
            break;
        }
    }
    return index;
}

static bool is_lacking(const struct setting *setting, const char *value) {
    return !value || (setting->is_entry && !strstr(value, setting->value));
}

static size_t room_for(char *const *given) {
    size_t room = (count_of(given) + settings.count + 1) * sizeof(char *);
    EACH(setting, &settings) {
        const char *value = NULL;
        find(given, setting->name, &value);
        room += strlen(setting->name) + strlen(value ?: "") + strlen(setting->value) + sizeof "=:";
    }
    return room;
}

static char **mend(char *const *given, char **mended) {
    size_t count = count_of(given);
    memset(mended, 0, (count + settings.count + 1) * sizeof *mended);
    for (size_t i = 0; i < count; i++)
        mended[i] = given[i];
    char *free_room = (char *)&mended[count + settings.count + 1];
    const char *keep = NULL, *value = NULL;
    find(given, ENV_KEEP, &keep);
    EACH(setting, &settings) {
        size_t index = find(mended, setting->name, &value);
        if ((keep && !*keep) || !is_lacking(setting, value))
            continue;
        mended[index] = free_room;
        free_room = stpcpy(stpcpy(free_room, setting->name), "=");
        if (value && *value)
            free_room = stpcpy(stpcpy(free_room, value), ":");
        free_room = stpcpy(free_room, setting->value) + 1;
    }
    return mended;
}

// Declares `mended`, which lasts until the function returns.
#define MEND(given) char **mended = mend(given, (char **)alloca(room_for(given)))

static int stand_in_execve(const char *path, char *const *arguments, char *const *environment) {
    MEND(environment);
    return real.execve(path, arguments, mended);
}

static int stand_in_execvpe(const char *name, char *const *arguments, char *const *environment) {
    MEND(environment);
    return real.execvpe(name, arguments, mended);
}

static int stand_in_fexecve(int file, char *const *arguments, char *const *environment) {
    MEND(environment);
    return real.fexecve(file, arguments, mended);
}

static int stand_in_execv(const char *path, char *const *arguments) {
    return stand_in_execve(path, arguments, current_environment());
}

static int stand_in_execvp(const char *name, char *const *arguments) {
    return stand_in_execvpe(name, arguments, current_environment());
}

#define LIST_FORM(name, array_form, environment)                          \
    static int stand_in_##name(const char *path, char *first, ...) {      \
        va_list list;                                                     \
        va_start(list, first);                                            \
        size_t count = 0;                                                 \
        for (const char *each = first; each; each = va_arg(list, char *)) \
            count++;                                                      \
        va_end(list);                                                     \
        char *arguments[count + 1];                                       \
        va_start(list, first);                                            \
        for (size_t i = 0; i <= count; i++)                               \
            arguments[i] = i ? va_arg(list, char *) : first;              \
        int result = stand_in_##array_form(path, arguments, environment); \
        va_end(list);                                                     \
        return result;                                                    \
    }
LIST_FORM(execl, execve, current_environment())
LIST_FORM(execlp, execvpe, current_environment())
LIST_FORM(execle, execve, va_arg(list, char **))

#define SPAWN_FORM(name)                                                                         \
    static int stand_in_##name(                                                                  \
        pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,               \
        const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment) { \
        MEND(environment);                                                                       \
        return real.name(child, path, actions, attributes, arguments, mended);                   \
    }
SPAWN_FORM(posix_spawn)
SPAWN_FORM(posix_spawnp)

// For the functions that take no environment and have no form that does.
static void mend_own_environment(void) {
    MEND(current_environment());
    EACH(setting, &settings) {
        const char *value = NULL, *wanted = NULL;
        find(current_environment(), setting->name, &value);
        find(mended, setting->name, &wanted);
        if (wanted && is_lacking(setting, value))
            real.setenv(setting->name, wanted, true);
    }
}

static int stand_in_system(const char *command) {
    mend_own_environment();
    return real.system(command);
}

static FILE *stand_in_popen(const char *command, const char *mode) {
    mend_own_environment();
    return real.popen(command, mode);
}

#define AS_ROW(name) {#name, (const void *)stand_in_##name, (void **)&real.name},
#define VIA_ANOTHER(name) {#name, (const void *)stand_in_##name},

void child_environment_take(const struct symbol *symbol) {
    // clang-format off
    static const struct stand_in {
        const char *name;
        const void *function;
        void **real;
    } STAND_INS[] = {
        STARTERS(AS_ROW) VIA_ANOTHER(execv) VIA_ANOTHER(execvp) VIA_ANOTHER(execl)
        VIA_ANOTHER(execlp) VIA_ANOTHER(execle) {0},
    };
    // clang-format on
    for (const struct stand_in *each = STAND_INS; settings.count && each->name; each++) {
        if (symbol->name[0] != each->name[0] || strcmp(symbol->name, each->name) != 0)
            continue;
        if (each->real && (!*each->real || !symbol->is_old_version))
            *each->real = symbol_address(symbol);
        symbol_redirect(symbol, each->function);
    }
}
