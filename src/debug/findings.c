// Stops where a finding happens, in the thread that it happens to.
#include "base/old_glibc.h"
#include "debug/history/travel.h"
#include "debug/show.h"
#include "debug/stops.h"

#include <unistd.h>

// A race names an earlier access too, so a thread that is running is preferred.
static struct thread culprit_of(const struct finding *finding) {
    struct thread found = {0};
    EACH(site, &finding->sites) {
        if (!site->has_thread)
            continue;
        struct thread_id id = id_of_site(site);
        struct thread named = live_threads_find(id.block, id.number);
        if (named.warp && named.warp == live_threads.warp &&
            (named.warp->mask & lane_bit(named.lane)))
            return named;
        found = found.warp ? found : named;
    }
    if (found.warp || !live_threads.warp || !live_threads.warp->mask)
        return found;
    found = (struct thread){live_threads.warp, first_lane(live_threads.warp->mask)};
    return live_threads_position(found).frame ? found : (struct thread){0};
}

void stop_for_message(const struct message *message) {
    if (message->type == MESSAGE_KERNEL)
        return;
    bool is_finding = message->type == MESSAGE_FINDING;
    enum finding_kind kind = message->finding.kind;
    if (!tell_gdb(EVENT_MESSAGE, is_finding && kind == FINDING_API_ERROR, 0).words[0])
        return;
    // gdb has already stopped for the signal behind this one.
    if (is_finding && kind == FINDING_HOST_ACCESS)
        return;
    bool is_in_launch = live_threads.launch && live_threads.host_thread == gettid();
    struct thread thread = is_in_launch ? culprit_of(&message->finding) : (struct thread){0};
    if (thread.warp && is_finding && kind == FINDING_RACE)
        travel_note_race(&message->finding, thread);
    if (thread.warp)
        show_stop(thread, STOP_FINDING);
    else
        show_stop_host();
}
