// Runs a saved launch, for the program that `warpcheck replay` and `warpcheck debug FILE` start.
#include "api/call.h"
#include "api/kernel/output.h"
#include "api/kernel/progress.h"
#include "api/process.h"
#include "check/checks.h"
#include "check/libraries/region_bounds.h"
#include "cpu/exec/builtin.h"
#include "cuda/regions.h"
#include "debug/debug.h"
#include "finding/link.h"
#include "finding/settings.h"
#include "replay/restore.h"

static _Atomic uint32_t kinds_found; // a bit for each

static void note_error(const struct message *message) {
    kinds_found |= UINT32_C(1) << message->finding.kind;
}

static void note_what_is_missing(const struct saved_launch *saved) {
    EACH(finding, &saved->findings)
        for (unsigned kind = 0; kind < FINDING_KIND_COUNT; kind++)
            if (!strcmp(finding->kind, finding_kinds[kind].name) && !(kinds_found >> kind & 1) &&
                !(finding_kinds[kind].check & ~checks.enabled))
                notice(MESSAGE_NOTE,
                       "the launch was saved for an error of kind %s, which did not happen again; "
                       "it may take other work of the program's, as a race between streams does",
                       finding->kind);
}

static void run(struct launch *launch) {
    uint32_t counters = link_new_counters(KERNEL_COUNTERS);
    link_send(&(struct message){MESSAGE_KERNEL, counters, launch->kernel->function->name});
    launch->jobs = settings_get()->jobs;
    checks.launch_count = launch->serial;
    struct work work = timeline_submit(timeline_create_legacy(0), "launch", launch->host_stack);
    launch_attach(launch, &output_observer);
    launch_attach(launch, &progress_observer);
    unsigned covering = checks_attach(launch, &work);
    region_bounds_attach(launch, true);
    *link_counter(COUNTER_KERNEL) = counters;
    ++*link_counter(counters + KERNEL_LAUNCHES);
    ++*link_counter(counters + KERNEL_RUNNING);
    regions_launch_time = regions_time;
    if (debug_run_launch(launch, launch_run) != LAUNCH_UNSUPPORTED)
        EACH_BIT(check, covering & ~checks_cut_short())
            ++*link_counter(counters + KERNEL_CHECKED + check);
    --*link_counter(counters + KERNEL_RUNNING);
    output_flush();
}

__attribute__((visibility("default"))) void warpcheck_replay(const char *path) {
    static struct launch_file file;
    static struct launch launch;
    bool is_debugged = process_start();
    builder_on_error = note_error;
    builtin_find_more = NULL; // there are no streams for device code to launch in
    struct err *err = launch_file_read(path, &file);
    if (err) {
        notice(MESSAGE_REFUSAL, "%s", err->text);
    } else if ((err = restore_launch(&file.launch, is_debugged, &launch))) {
        notice(MESSAGE_REFUSAL, "cannot replay %s: %s", path, err->text);
    } else {
        if (*file.launch.caveat)
            notice(MESSAGE_NOTE, "the replay may differ from the launch, because %s",
                   file.launch.caveat);
        run(&launch);
        if (launch.result != LAUNCH_UNSUPPORTED)
            note_what_is_missing(&file.launch);
    }
    err_destroy(err);
}
