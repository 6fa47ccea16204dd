#include "base/signals.h"

#include <stdbool.h>
#include <stddef.h>

void signal_pass_on(struct sigaction *programs, int number, siginfo_t *info, void *context) {
    struct sigaction action = *programs;
    bool was_sent = info->si_code <= 0;
    if (action.sa_handler == SIG_IGN && was_sent)
        return;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        // On return the instruction faults again, and the program ends as it would have.
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        if (was_sent || number == SIGTRAP)
            raise(number);
        return;
    }
    if (action.sa_flags & SA_RESETHAND)
        *programs = (struct sigaction){.sa_handler = SIG_DFL};
    if (!(action.sa_flags & SA_NODEFER))
        sigaddset(&action.sa_mask, number);
    pthread_sigmask(SIG_BLOCK, &action.sa_mask, NULL);
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}
