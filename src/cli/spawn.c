#include "cli/spawn.h"

#include "cli/python.h"
#include "finding/filter.h"
#include "finding/wire.h"
#include "image/host_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_runnable(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *spawn_find_program(struct arena *arena, const char *name) {
    if (strchr(name, '/'))
        return name;
    for (const char *folder = getenv("PATH") ?: "/usr/bin:/bin"; *folder;
         folder += *folder == ':') {
        int length = (int)strcspn(folder, ":");
        const char *path = length ? arena_printf(arena, "%.*s/%s", length, folder, name) : "";
        if (is_runnable(path))
            return path;
        folder += length;
    }
    return arena_printf(arena, "./%s", name);
}

struct err *spawn_find_own_file(struct arena *arena, const char *name, const char **path) {
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return err_create(ERR_OS, "cannot find warpcheck's own files: %s; is /proc mounted?",
                          strerror(errno));
    *path = arena_printf(arena, "%.*s../lib/warpcheck/%s", (int)(path_basename(self) - self), self,
                         name);
    free(self);
    if (access(*path, R_OK))
        return err_create(ERR_OS, "cannot read %s: %s; build or install warpcheck again", *path,
                          strerror(errno));
    if (strchr(*path, ':'))
        return err_create(ERR_UNSUPPORTED,
                          "the dynamic linker cannot use %s, because of its colon; move warpcheck",
                          *path);
    return NULL;
}

void environment_set(struct environment *environment, const char *name, const char *value) {
    vec_push(&environment->settings, arena_printf(&environment->arena, "%s=%s", name, value));
}

void environment_append(struct environment *environment, const char *name, const char *value) {
    const char *old = getenv(name) ?: "";
    if (!strstr(old, value))
        environment_set(environment, name,
                        *old ? arena_printf(&environment->arena, "%s:%s", old, value) : value);
}

struct err *environment_init(struct environment *environment, const struct options *options,
                             const char *socket_name) {
    *environment = (struct environment){0};
    struct arena *arena = &environment->arena;
    const char *audit_module = "";
    bool on_gpu = options->engine.kind == ENGINE_GPU;
    struct err *err = spawn_find_own_file(
        arena, on_gpu ? ENGINE_GPU_AUDIT_MODULE : "libwarpcheck-audit.so", &audit_module);
    if (err)
        return err;
    environment_append(environment, "LD_AUDIT", audit_module);
    engine_export(&options->engine, environment);
    if (!on_gpu)
        environment_append(environment, "LD_PRELOAD", "libwarpcheck.so");
    environment_append(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
    // With an audit module, glibc sizes thread-local storage before it has seen any library.
    if (!strstr(getenv("GLIBC_TUNABLES") ?: "", "optional_static_tls"))
        environment_append(environment, "GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=8192");
    environment_set(environment, ENV_SOCKET, socket_name);
    environment_set(environment, ENV_CHECKS, arena_printf(arena, "%u", options->checks));
    environment_set(environment, ENV_JOBS, arena_printf(arena, "%u", options->jobs));
    environment_set(environment, ENV_STRICT, options->is_strict ? "1" : "0");
    environment_set(environment, ENV_FILTER, text_string(&options->filter));
    EACH(setting, &options->settings)
        vec_push(&environment->settings, *setting);
    return python_add_settings(environment);
}

void environment_deinit(struct environment *environment) {
    vec_deinit(&environment->settings);
    arena_deinit(&environment->arena);
}

static struct err *start(const char *path, char **command, const string_list *settings,
                         const struct inheritance *inheritance, pid_t *child) {
    int ends[2], failure = 0;
    if (pipe2(ends, O_CLOEXEC) || (*child = fork()) < 0)
        return err_create(ERR_OS, "cannot start %s: %s", command[0], strerror(errno));
    if (*child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigaction(SIGCHLD, &inheritance->on_child, NULL);
        sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
        EACH(setting, settings)
            putenv((char *)*setting);
        execvp(path, command);
        failure = errno;
        _exit(write(ends[1], &failure, sizeof failure) < 0);
    }
    close(ends[1]);
    bool has_failed = read(ends[0], &failure, sizeof failure) == sizeof failure;
    close(ends[0]);
    if (!has_failed)
        return NULL;
    waitpid(*child, NULL, 0);
    return err_create(ERR_OS, "cannot run %s: %s; give the path of an executable file", command[0],
                      strerror(failure));
}

struct err *spawn_program(const struct options *options, const char *socket_name,
                          const struct inheritance *inheritance, pid_t *child) {
    struct environment environment;
    struct err *err = environment_init(&environment, options, socket_name);
    const char *path = spawn_find_program(&environment.arena, options->command[0]);
    if (!err && is_for_other_processor(path))
        err = err_create(ERR_UNSUPPORTED,
                         "%s is built for another processor; warpcheck runs x86-64 programs, so "
                         "build it for that",
                         path);
    if (!err)
        err = start(path, options->command, &environment.settings, inheritance, child);
    environment_deinit(&environment);
    return err;
}
