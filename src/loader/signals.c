#include "loader/signals.h"

#include "loader/libc_calls.h"

#include <errno.h>
#include <pthread.h>

// Of each signal whose action we have taken over.
static struct taken {
    bool is_taken;
    signal_filter *filter;
    struct sigaction programs;
} signals[NSIG];

static bool (*enter_handler)(void);
static void (*leave_handler)(bool);

static __typeof__(sigaction) *real_sigaction;
static __typeof__(signal) *real_signal, *real___sysv_signal;
static __typeof__(sigprocmask) *real_sigprocmask, *real_pthread_sigmask;

static bool is_handler(const struct sigaction *action) {
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

// Does what the kernel would have done with the program's action.
static void pass_on(int number, siginfo_t *info, void *context) {
    struct taken *taken = &signals[number];
    struct sigaction action = taken->programs;
    bool was_sent = info->si_code <= 0;
    if (!is_handler(&action)) {
        if (action.sa_handler == SIG_IGN && (was_sent || !taken->filter))
            return;
        real_sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        // A faulty access faults again on return, and the program ends as it would have.
        if (was_sent || number != SIGSEGV)
            raise(number);
        return;
    }
    if (action.sa_flags & SA_RESETHAND)
        taken->programs = (struct sigaction){.sa_handler = SIG_DFL};
    if (!(action.sa_flags & SA_NODEFER))
        sigaddset(&action.sa_mask, number);
    if (taken->filter)
        real_pthread_sigmask(SIG_BLOCK, &action.sa_mask, NULL);
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

static void on_signal(int number, siginfo_t *info, void *context) {
    bool state = enter_handler && enter_handler();
    int program_errno = errno;
    bool is_handled = signals[number].filter && signals[number].filter(info, context);
    errno = program_errno;
    if (!is_handled)
        pass_on(number, info, context);
    if (leave_handler)
        leave_handler(state);
}

static int take(int number, struct sigaction programs) {
    struct sigaction ours = programs;
    if (signals[number].filter)
        ours = (struct sigaction){.sa_flags = SA_ONSTACK | SA_NODEFER};
    if (signals[number].filter || is_handler(&programs)) {
        ours.sa_sigaction = on_signal;
        ours.sa_flags |= SA_SIGINFO;
    }
    signals[number].programs = programs;
    signals[number].is_taken = true;
    return real_sigaction(number, &ours, NULL);
}

// Unless the program has set its own since, by a way that we do not see.
static int get_programs_action(int number, struct sigaction *action) {
    int result = real_sigaction(number, NULL, action);
    if (!result && action->sa_sigaction == on_signal)
        *action = signals[number].programs;
    return result;
}

static bool is_wanted(int number) {
    return number > 0 && number < NSIG && (enter_handler || signals[number].filter);
}

static int hook_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    struct sigaction before;
    if (!is_wanted(number))
        return real_sigaction(number, action, old);
    if (get_programs_action(number, &before) || (action && take(number, *action)))
        return -1;
    if (old)
        *old = before;
    return 0;
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    return hook_sigaction(number, &action, &old) ? SIG_ERR : old.sa_handler;
}

static sighandler_t hook_signal(int number, sighandler_t handler) {
    return is_wanted(number) ? set_handler(number, handler, SA_RESTART)
                             : real_signal(number, handler);
}

static sighandler_t hook___sysv_signal(int number, sighandler_t handler) {
    return is_wanted(number) ? set_handler(number, handler, (int)(SA_RESETHAND | SA_NODEFER))
                             : real___sysv_signal(number, handler);
}

// A thread that faults with the signal blocked is killed, and thread pools often block them all.
static const sigset_t *without_faults(int how, const sigset_t *set, sigset_t *room) {
    if (!set || how == SIG_UNBLOCK)
        return set;
    *room = *set;
    sigdelset(room, SIGSEGV);
    return room;
}

static int hook_pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
    sigset_t room;
    return real_pthread_sigmask(how, without_faults(how, set, &room), old);
}

static int hook_sigprocmask(int how, const sigset_t *set, sigset_t *old) {
    sigset_t room;
    return real_sigprocmask(how, without_faults(how, set, &room), old);
}

// Another library's constructor may need these before ours has run.
__attribute__((constructor)) static void redirect_calls(void) {
    if (real_sigaction)
        return;
    REDIRECT(sigaction);
    REDIRECT(signal);
    REDIRECT(__sysv_signal);
    REDIRECT(pthread_sigmask);
    REDIRECT(sigprocmask);
}

void signals_filter(int number, signal_filter *filter) {
    struct sigaction programs;
    redirect_calls();
    get_programs_action(number, &programs);
    signals[number].filter = filter;
    take(number, programs);
}

bool signals_bracket(bool (*enter)(void), void (*leave)(bool)) {
    leave_handler = leave;
    enter_handler = enter;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (real_sigaction(number, NULL, &action) || action.sa_sigaction == on_signal ||
            (!is_handler(&action) && !signals[number].filter))
            continue;
        // Such a handler may go on to call ours, which must not lead back to it.
        if (signals[number].is_taken)
            return false;
        take(number, action);
    }
    return true;
}

const void *signals_restorer(void) {
    struct sigaction action = {0};
    real_sigaction(SIGSEGV, NULL, &action);
    return (const void *)action.sa_restorer;
}
