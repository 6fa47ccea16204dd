// machine.h: checks the launches of kernels that have no PTX: with patches on their global accesses
// or, where those cannot be had, by what they leave in the padding of their buffers.
//
// A checked launch is waited for, which is how its cost is known. Call these without the lock.
#pragma once

#include "gpu/budget/deep.h"
#include "gpu/coverage.h"
#include "gpu/machine/layout.h"
#include "gpu/memory/table/table.h"
#include "gpu/progress/markers.h"
#include "gpu/streams/activities.h"

enum { WATCHED_PADDING = 256 };

// One launch that is being checked. Its memory is used again for a later one.
struct machine_check {
    struct gpu_context *context;
    bool is_taken, is_patched;
    struct gpu_kernel *kernel;
    struct launch_summary summary;
    struct live_object objects[PATCH_OBJECTS];
    size_t object_count;
    struct ticket ticket;
    bool is_late; // nothing waits for it any more
    struct budget_grant grant;
    double start;
    // With patches.
    uint64_t data, report_address; // on the device
    volatile struct patch_report *report;
    struct table_lease table;
    bool has_scratch;
    struct activity *activity; // that wants its probes, until the launch call returns
    // Without.
    uint8_t padding[PATCH_OBJECTS][WATCHED_PADDING];
};

// These two bracket each launch of an original kernel. The check is NULL if it runs unchecked. The
// activity, which may be NULL, may get a footprint.
struct machine_check *machine_begin(struct gpu_kernel *kernel, const struct launch_request *request,
                                    struct launch_origin origin, struct deep_choice choice,
                                    struct activity *activity);
// The ticket is zero if the launch failed.
enum memory_coverage machine_end(struct gpu_kernel *kernel, struct machine_check *check,
                                 CUstream stream, struct ticket ticket);

// Reports on the late launches that have ended, or on all if the result ends the context. Returns
// whether a fault was found that accounts for that.
bool machine_collect(CUresult result);

// For this folder, with the lock. verdict.c returns as machine_collect does.
bool machine_judge(struct machine_check *check, CUresult loss);
bool padding_watch(struct machine_check *check); // false if there is none to watch
void padding_compare(const struct machine_check *check);
// shared_races.c
bool shared_races_are_sought(const struct gpu_kernel *kernel);
void shared_races_begin(struct machine_check *check, CUstream stream, struct shared_cells *cells);
void shared_races_end(struct machine_check *check);
