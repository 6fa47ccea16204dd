#include "debug/debug.h"

#include "base/old_glibc.h"
#include "debug/history/travel.h"
#include "debug/history/writers.h"
#include "debug/show.h"
#include "debug/stop_requests.h"
#include "debug/stops.h"
#include "finding/link.h"
#include "finding/settings.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

// This many threads advance together, line by line, so that the user finds them side by side. The
// schedule never depends on where the user stops, which is why a run repeats exactly.
enum { LOCKSTEP_THREADS = 8192, MAX_LOCKSTEP_BLOCKS = 64 };

static bool is_debugged;

static bool give_up(const char *what) {
    struct text text = {0};
    text_printf(&text, "kernels cannot be debugged, and run past their breakpoints: %s: %s", what,
                strerror(errno));
    link_send(&(struct message){MESSAGE_REFUSAL, .text = text.bytes});
    text_deinit(&text);
    tell_gdb(EVENT_MESSAGE, false, 0);
    return false;
}

bool debug_start(void) {
    const char *folder = settings_get()->debug_folder;
    uint64_t socket_number = folder ? tell_gdb(EVENT_HELLO, 0, 0).words[0] : 0;
    if (!socket_number)
        return false;
    if (!view_init())
        return give_up("cannot reserve addresses (lift any `ulimit -v`)");
    if (!server_start(socket_number))
        return give_up("cannot start the process that answers gdb");
    tell_gdb(EVENT_SERVING, 0, 0);
    program_probes = &stop_probes;
    link_on_send = stop_for_message;
    checks_on_host_write = writers_note_host_work;
    memory_shows_device = true;
    return is_debugged = true;
}

void debug_forget(void) {
    is_debugged = false;
    link_on_send = NULL;
}

static bool is_stepped_into(void) {
    return stop_requests.settings.breaks_on_launch ||
           stop_requests.settings.stepping_into == (uint64_t)gettid();
}

static bool may_reach_breakpoint(const struct twin *twin, const struct ptx_function *kernel) {
    EACH(each, &twin->order) {
        const struct outline *outline = *each;
        if ((outline->function == kernel || !outline->function->is_kernel) &&
            stop_requests_break_within(outline->address, outline->stubs.count * STUB_BYTES))
            return true;
    }
    return false;
}

bool debug_wants_launch(const struct kernel *kernel) {
    return is_debugged &&
           (is_stepped_into() || stop_requests.watches.count ||
            stop_requests.settings.breaks_on_nan ||
            may_reach_breakpoint(&loaded_twins_show(kernel->module)->twin, kernel->function));
}

static void attach(struct launch *launch) {
    launch_attach(launch, &stop_observer);
    uint64_t threads = (uint64_t)launch->shape[0] * launch->shape[1] * launch->shape[2];
    launch->jobs = 1;
    launch->lockstep_blocks = (uint32_t)MIN(LOCKSTEP_THREADS / threads, MAX_LOCKSTEP_BLOCKS);
}

static void note_unguarded_memory(void) {
    static bool has_noted;
    if (has_noted || !(memory_in_use(OBJECT_MANAGED) || memory_in_use(OBJECT_PINNED)))
        return;
    has_noted = true;
    link_send(&(struct message){MESSAGE_NOTE,
                                .text = "under the debugger, host accesses to pinned and managed "
                                        "memory are not checked for races"});
}

enum launch_result debug_run_launch(struct launch *launch,
                                    enum launch_result (*run)(struct launch *)) {
    const struct module_twin *twin = is_debugged ? loaded_twins_show(launch->kernel->module) : NULL;
    if (!twin || !twin->twin.address)
        return run(launch);
    bool is_new = !launch->lockstep_blocks;
    if (is_new) {
        attach(launch);
        stop_requests_renew();
        note_unguarded_memory();
    }
    view_list_variables(twin);
    sigset_t interrupt, before;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    pthread_sigmask(SIG_BLOCK, &interrupt, &before);
    stops_begin_launch(is_new && is_stepped_into(), !sigismember(&before, SIGINT));
    live_threads.host_thread = gettid();
    live_threads.launch = launch;
    writers_begin_launch();
    travel_begin_launch(launch);
    enum launch_result result = show_run(launch, run);
    travel_end_launch();
    live_threads.launch = NULL;
    live_threads.warp = NULL;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}
