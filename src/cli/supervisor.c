#include "cli/supervisor.h"

#include "base/monotonic.h"
#include "cli/process_filter.h"
#include "cli/progress.h"
#include "cli/spawn.h"
#include "report/printer.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

struct supervisor {
    struct run *run;
    struct collector collector;
    int signals;
    pid_t child; // 0 once it has ended
    pid_t first_process;
    bool has_news; // since the last checkpoint
    double next_checkpoint;
    bool is_told_to_stop;
};

static int catch_signals(struct inheritance *inheritance) {
    static const int CAUGHT[] = {SIGCHLD, SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                 SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGXFSZ};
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
        if (info.ssi_signo == SIGCHLD || info.ssi_signo == SIGPIPE || info.ssi_signo == SIGXFSZ)
            continue;
        s->is_told_to_stop = !s->child;
        // What the terminal sends, or the program sends to its group, has reached it already.
        if (s->child && info.ssi_code != SI_KERNEL && (pid_t)info.ssi_pid != s->child)
            kill(s->child, (int)info.ssi_signo);
    }
    if (s->child && waitpid(s->child, &s->run->wait_status, WNOHANG) == s->child)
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

static void note_news(void *context, const struct message *message,
                      const struct report_entry *entry, bool is_new) {
    (void)message;
    ((struct supervisor *)context)->has_news |= is_new || !entry;
}

static bool admits(void *context, pid_t process) {
    const struct supervisor *s = context;
    const struct options *options = s->run->options;
    return (!options->ignores_children || process == s->first_process) &&
           (!options->process_filter || process_filter_admits(options->process_filter, process));
}

// However large the report grows, saving it takes a small share of the time.
static void checkpoint(struct supervisor *s) {
    enum { REST_PER_WORK = 10 };
    double start = monotonic_seconds();
    s->has_news &= s->run->outputs.files[OUTPUT_JSON].file != NULL;
    if (!s->has_news || start < s->next_checkpoint)
        return;
    collector_count(&s->collector);
    report_sort(&s->run->report);
    outputs_checkpoint(&s->run->outputs, &s->run->report);
    s->has_news = false;
    s->next_checkpoint = start + (monotonic_seconds() - start) * REST_PER_WORK;
}

static void watch(struct supervisor *s) {
    enum { RETRY_MS = 5 };
    struct progress progress = {0};
    bool shows_progress = stream_is_terminal(stderr);
    while (wait_for_news(s, s->has_news ? RETRY_MS : shows_progress ? PROGRESS_INTERVAL_MS : -1)) {
        handle_signals(s);
        collector_receive(&s->collector);
        checkpoint(s);
        if (shows_progress)
            progress_update(&progress, &s->collector);
    }
    progress_clear(&progress);
}

struct err *supervise(struct run *run) {
    struct inheritance inheritance;
    struct supervisor s = {run, .signals = catch_signals(&inheritance)};
    if (s.signals < 0)
        return err_create(ERR_OS, "cannot watch for signals: %s", strerror(errno));
    run->report.is_unfinished = true;
    outputs_checkpoint(&run->outputs, &run->report);
    struct err *err = collector_init(&s.collector, &run->report)
                          ?: spawn_program(run->options, s.collector.name, &inheritance, &s.child);
    s.first_process = s.child;
    s.collector.on_message = note_news;
    s.collector.admits = admits;
    s.collector.context = &s;
    if (!err)
        watch(&s);
    run->has_started = !err;
    EACH(client, &s.collector.clients)
        run->saw_cuda |= !(*client)->is_ignored;
    collector_finish(&s.collector);
    run->report.is_unfinished = false;
    close(s.signals);
    return err;
}
