#include "cli/run/spawn.h"

#include "cli/paths.h"
#include "image/host_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void do_nothing(int signal_number) {
    (void)signal_number;
}

// Unlike ignoring a signal, handling it does not last through exec.
void survive_signal(int signal_number) {
    if (signal(signal_number, do_nothing) == SIG_IGN)
        signal(signal_number, SIG_IGN);
}

static struct err *start(const char *path, char **command, const string_list *settings,
                         const struct inheritance *inheritance, pid_t *child) {
    int ends[2], failure = 0;
    pid_t parent = getpid();
    if (pipe2(ends, O_CLOEXEC) || (*child = fork()) < 0)
        return err_create(ERR_OS, "cannot start %s: %s", command[0], strerror(errno));
    if (*child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            raise(SIGKILL);
        sigaction(SIGCHLD, &inheritance->on_child, NULL);
        sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
        dup2(inheritance->output, STDOUT_FILENO);
        dup2(inheritance->errors, STDERR_FILENO);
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
    environment_provide_for_children(&environment);
    const char *path = path_of_program(&environment.arena, options->command[0]);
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
