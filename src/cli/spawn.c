#include "cli/spawn.h"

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

// As a shell would, and failing that in the current directory.
static const char *find_program(struct arena *arena, const char *name) {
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

static struct err *find_audit_module(struct arena *arena, const char **path) {
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return err_create(ERR_OS, "cannot find warpcheck's own files: %s; is /proc mounted?",
                          strerror(errno));
    *path = arena_printf(arena, "%.*s../lib/warpcheck/libwarpcheck-audit.so",
                         (int)(path_basename(self) - self), self);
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

// Ours goes after the user's, which may have to come first.
static void append_setting(struct arena *arena, const char *name, const char *value) {
    const char *old = getenv(name) ?: "";
    if (!strstr(old, value))
        setenv(name, *old ? arena_printf(arena, "%s:%s", old, value) : value, 1);
}

static void set_environment(struct arena *arena, const struct options *options,
                            const char *socket_name, const char *audit_module) {
    append_setting(arena, "LD_AUDIT", audit_module);
    append_setting(arena, "LD_PRELOAD", "libwarpcheck.so");
    append_setting(arena, "ASAN_OPTIONS", "verify_asan_link_order=0");
    // With an audit module, glibc sizes thread-local storage before it has seen any library.
    if (!strstr(getenv("GLIBC_TUNABLES") ?: "", "optional_static_tls"))
        append_setting(arena, "GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=8192");
    setenv(ENV_SOCKET, socket_name, 1);
    setenv(ENV_CHECKS, arena_printf(arena, "%u", options->checks), 1);
    setenv(ENV_JOBS, arena_printf(arena, "%u", options->jobs), 1);
    setenv(ENV_STRICT, options->is_strict ? "1" : "0", 1);
}

static struct err *start(const char *path, char **command, const struct inheritance *inheritance,
                         pid_t *child) {
    int ends[2], failure = 0;
    if (pipe2(ends, O_CLOEXEC) || (*child = fork()) < 0)
        return err_create(ERR_OS, "cannot start %s: %s", command[0], strerror(errno));
    if (*child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigaction(SIGCHLD, &inheritance->on_child, NULL);
        sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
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
    struct arena arena = {0};
    const char *path = find_program(&arena, options->command[0]), *audit_module = "";
    struct err *err = find_audit_module(&arena, &audit_module);
    if (!err && is_for_other_processor(path))
        err = err_create(ERR_UNSUPPORTED,
                         "%s is built for another processor; warpcheck runs x86-64 programs, so "
                         "build it for that",
                         path);
    if (!err) {
        set_environment(&arena, options, socket_name, audit_module);
        err = start(path, options->command, inheritance, child);
    }
    arena_deinit(&arena);
    return err;
}
