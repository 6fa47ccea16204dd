#include "cli/run/supervisor.h"

#include "base/monotonic.h"
#include "cli/live/live.h"
#include "cli/run/descendants.h"
#include "cli/run/process_filter.h"
#include "cli/run/review.h"
#include "cli/run/spawn.h"

#include <errno.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

// How long to wait for processes that show no sign of using CUDA, or that were told to stop.
enum { GRACE_SECONDS = 2, LOOK_INTERVAL_MS = 100 };

struct supervisor {
    struct run *run;
    struct collector collector;
    struct review review;
    struct descendants descendants;
    int signals;
    pid_t child; // 0 once it has ended
    pid_t first_process;
    bool has_news; // since the last checkpoint
    double next_checkpoint;
    struct signalfd_siginfo last_signal;
    bool has_late_signal; // it came after the program had ended
    struct live live;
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

// What the terminal sends, or the program sends to its group, has reached the group already. A
// hang-up, though, goes to the session's leader alone.
static void forward_signal(const struct supervisor *s, pid_t process) {
    const struct signalfd_siginfo *info = &s->last_signal;
    bool is_for_us_alone =
        info->ssi_signo == SIGALRM || (info->ssi_signo == SIGHUP && getsid(0) == getpid());
    bool is_for_group =
        info->ssi_code == SI_KERNEL ? !is_for_us_alone : (pid_t)info->ssi_pid == s->first_process;
    if (!is_for_group || (getpgid(process) != getpgrp() && (pid_t)info->ssi_pid != process))
        kill(process, (int)info->ssi_signo);
}

static bool is_ignored(int signal_number) {
    struct sigaction action;
    return !sigaction(signal_number, NULL, &action) && action.sa_handler == SIG_IGN;
}

static void handle_signals(struct supervisor *s) {
    struct signalfd_siginfo info;
    while (read(s->signals, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGCHLD || info.ssi_signo == SIGPIPE || info.ssi_signo == SIGXFSZ)
            continue;
        s->last_signal = info;
        if (s->child)
            forward_signal(s, s->child);
        else
            s->has_late_signal |= !is_ignored((int)info.ssi_signo);
    }
    int status = 0;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended == s->child) {
            s->run->wait_status = status;
            s->child = 0;
        }
    }
}

static void wait_for_news(const struct supervisor *s, int timeout) {
    VEC(struct pollfd) sources = {0};
    EACH(client, &s->collector.clients)
        if ((*client)->socket >= 0)
            vec_push(&sources, (struct pollfd){(*client)->socket, POLLIN, 0});
    vec_push(&sources, (struct pollfd){s->signals, POLLIN, 0});
    vec_push(&sources, (struct pollfd){s->collector.listener, POLLIN, 0});
    vec_push(&sources, (struct pollfd){s->review.listener, POLLIN, 0});
    poll(sources.items, sources.count, timeout);
    vec_deinit(&sources);
}

static void note_news(void *context, const struct message *message, struct report_entry *entry,
                      bool is_new) {
    struct supervisor *s = context;
    s->has_news |= is_new || !entry;
    bool is_urgent = message->type == MESSAGE_STALL;
    if (entry && is_new &&
        (is_urgent || !s->review.reviewers.count)) // a test runner shows the rest
        live_add(&s->live, entry, is_urgent);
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

// Waits for something to happen, for at most `timeout` if that is not -1, and deals with it.
static void attend(struct supervisor *s, int timeout) {
    enum { RETRY_MS = 5 };
    int patience = live_patience(&s->live);
    if (s->has_news)
        timeout = RETRY_MS;
    else if (timeout < 0)
        timeout = patience;
    wait_for_news(s, timeout);
    handle_signals(s);
    collector_receive(&s->collector);
    review_attend(&s->review, &s->collector);
    checkpoint(s);
    live_update(&s->live, &s->collector);
}

static bool has_connection(const struct supervisor *s) {
    EACH(client, &s->collector.clients)
        if ((*client)->socket >= 0)
            return true;
    return false;
}

// Returns one that may use CUDA, if there is any.
static const struct descendant *look_for_descendants(struct supervisor *s) {
    descendants_find(&s->descendants, &s->collector);
    EACH(each, &s->descendants.found)
        if (each->may_use_cuda)
            return each;
    return NULL;
}

// A signal that ends a script is meant for the job that it started, too.
static bool is_told_to_stop(const struct supervisor *s) {
    return s->has_late_signal || (s->last_signal.ssi_signo && s->run->wait_status);
}

// A process may close its connection and go on, so only a look, with none open, ends the wait.
static void wait_for_descendants(struct supervisor *s) {
    double start = monotonic_seconds(), last_busy = start;
    for (bool has_spoken = false; !is_told_to_stop(s); attend(s, LOOK_INTERVAL_MS)) {
        double now = monotonic_seconds();
        if (has_connection(s)) {
            last_busy = now;
            continue;
        }
        size_t known = s->collector.clients.count;
        const struct descendant *busy = look_for_descendants(s);
        collector_receive(&s->collector); // from any that began or ended during the look
        if (busy || has_connection(s) || s->collector.clients.count > known)
            last_busy = now;
        else if (!s->descendants.found.count || now > last_busy + GRACE_SECONDS)
            return;
        if (busy && !has_spoken && (has_spoken = now > start + GRACE_SECONDS))
            live_say(&s->live, "waiting for process %d (%s), which the program left running",
                     busy->pid, busy->name);
    }
}

static void stop_descendants(struct supervisor *s) {
    if ((look_for_descendants(s) || has_connection(s)) && !s->run->wait_status)
        report_add_text(&s->run->report, MESSAGE_REFUSAL,
                        "signal %u came before all that the program left running had ended",
                        s->last_signal.ssi_signo);
    EACH(each, &s->descendants.found)
        if (each->may_use_cuda)
            forward_signal(s, each->pid);
    double deadline = monotonic_seconds() + GRACE_SECONDS;
    while ((look_for_descendants(s) || has_connection(s)) && monotonic_seconds() < deadline)
        attend(s, LOOK_INTERVAL_MS);
    collector_receive(&s->collector);
}

// Each process that uses CUDA takes a descriptor. The program has kept the limit that it was given.
static void allow_many_descriptors(void) {
    struct rlimit limit;
    if (!getrlimit(RLIMIT_NOFILE, &limit))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static void watch(struct supervisor *s) {
    allow_many_descriptors();
    while (s->child)
        attend(s, -1);
    wait_for_descendants(s);
    if (is_told_to_stop(s))
        stop_descendants(s);
    EACH(each, &s->descendants.found)
        if (each->parent == getpid() && !is_told_to_stop(s))
            report_add_text(&s->run->report, MESSAGE_NOTE,
                            "the program left %s running; any CUDA call that it makes from now on "
                            "is not checked",
                            each->name);
}

struct err *supervise(struct run *run) {
    struct inheritance inheritance;
    struct supervisor s = {run, .review.listener = -1, .signals = catch_signals(&inheritance)};
    if (s.signals < 0)
        return err_create(ERR_OS, "cannot watch for signals: %s", strerror(errno));
    outputs_begin(&run->outputs, &run->report);
    descendants_init(&s.descendants);
    live_open(&s.live, run);
    inheritance.output = shared_output_for_program(&s.live.output, STDOUT_FILENO);
    inheritance.errors = shared_output_for_program(&s.live.output, STDERR_FILENO);
    struct err *err = collector_init(&s.collector, &run->report)
                          ?: review_init(&s.review, &s.collector) ?: spawn_program(run->options, s.collector.name, &inheritance, &s.child);
    s.first_process = s.child;
    s.collector.on_message = note_news;
    s.collector.admits = admits;
    s.collector.context = &s;
    if (!err)
        watch(&s);
    live_close(&s.live);
    run->has_started = !err;
    EACH(client, &s.collector.clients)
        run->saw_cuda |= !(*client)->is_ignored;
    collector_finish(&s.collector, run->wait_status);
    review_deinit(&s.review);
    descendants_deinit(&s.descendants);
    close(s.signals);
    return err;
}
