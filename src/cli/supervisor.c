#include "cli/supervisor.h"

#include "cli/progress.h"
#include "cli/spawn.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

struct supervisor {
    struct collector collector;
    int signals;
    pid_t child; // 0 once it has ended
    int wait_status;
    bool is_told_to_stop;
};

static bool stderr_is_terminal(void) {
    return isatty(STDERR_FILENO) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

bool stderr_has_colour(void) {
    return stderr_is_terminal() && !*(getenv("NO_COLOR") ?: "");
}

static int catch_signals(struct inheritance *inheritance) {
    static const int CAUGHT[] = {SIGCHLD, SIGINT,  SIGTERM, SIGHUP, SIGQUIT,
                                 SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE};
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < COUNT_OF(CAUGHT); i++)
        sigaddset(&caught, CAUGHT[i]);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance->on_child);
    sigprocmask(SIG_BLOCK, &caught, &inheritance->blocked);
    return signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void handle_signals(struct supervisor *s) {
    struct signalfd_siginfo info;
    while (read(s->signals, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGCHLD || info.ssi_signo == SIGPIPE)
            continue;
        s->is_told_to_stop = !s->child;
        // What the terminal sends, or the program sends to its group, has reached it already.
        if (s->child && info.ssi_code != SI_KERNEL && (pid_t)info.ssi_pid != s->child)
            kill(s->child, (int)info.ssi_signo);
    }
    if (s->child && waitpid(s->child, &s->wait_status, WNOHANG) == s->child)
        s->child = 0;
}

// Returns false if there is nothing left to wait for.
static bool wait_for_news(const struct supervisor *s, int timeout) {
    VEC(struct pollfd) sources = {0};
    EACH(client, &s->collector.clients)
        if ((*client)->socket >= 0)
            vec_push(&sources, (struct pollfd){(*client)->socket, POLLIN, 0});
    bool goes_on = s->child || (sources.count && !s->is_told_to_stop);
    vec_push(&sources, (struct pollfd){s->signals, POLLIN, 0});
    vec_push(&sources, (struct pollfd){s->collector.listener, POLLIN, 0});
    if (goes_on)
        poll(sources.items, sources.count, timeout);
    vec_deinit(&sources);
    return goes_on;
}

static void watch(struct supervisor *s) {
    struct progress progress = {0};
    bool shows_progress = stderr_is_terminal();
    while (wait_for_news(s, shows_progress ? PROGRESS_INTERVAL_MS : -1)) {
        handle_signals(s);
        collector_receive(&s->collector);
        if (shows_progress)
            progress_update(&progress, &s->collector);
    }
    progress_clear(&progress);
}

struct err *supervise(const struct options *options, struct report *report, int *wait_status) {
    struct inheritance inheritance;
    struct supervisor s = {.signals = catch_signals(&inheritance)};
    if (s.signals < 0)
        return err_create(ERR_OS, "cannot watch for signals: %s", strerror(errno));
    struct err *err = collector_init(&s.collector, report)
                          ?: spawn_program(options, s.collector.name, &inheritance, &s.child);
    if (!err)
        watch(&s);
    if (!err && !s.collector.clients.count)
        err = err_create(ERR_UNSUPPORTED,
                         "no CUDA call was seen in any process of %s. Make sure that this input "
                         "reaches the GPU code, and that "
                         "the program is not linked with -static, set-user-ID, or started with "
                         "LD_AUDIT and LD_PRELOAD cleared",
                         options->command[0]);
    collector_finish(&s.collector);
    close(s.signals);
    *wait_status = s.wait_status;
    return err;
}
