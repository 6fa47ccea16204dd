// Races between warps in the shared memory of machine code. Compilers add loads whose values go
// unused, and machine code does not show which those are, so these are only notes by default. They
// are not sought in libraries, whose ways of waiting are their own affair.
#include "gpu/driver.h"
#include "gpu/engine.h"
#include "gpu/filter/scratch.h"
#include "gpu/machine/machine.h"
#include "gpu/progress/blame.h"

enum { MOST_BYTES = 64 << 20 };

bool shared_races_are_sought(const struct gpu_kernel *kernel) {
    return is_checking(CHECK_BIT(RACE)) && !kernel->library;
}

void shared_races_begin(struct machine_check *check, CUstream stream, struct shared_cells *cells) {
    const struct launch_summary *launch = &check->summary;
    int static_bytes = 0;
    memset((void *)&check->report->race, 0, sizeof check->report->race);
    if (!shared_races_are_sought(check->kernel) ||
        driver.cuFuncGetAttribute(&static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                                  check->kernel->original) ||
        !(static_bytes || launch->dynamic_shared_bytes))
        return;
    cells->threads = launch->shape[0] * launch->shape[1] * launch->shape[2];
    cells->bytes = (uint32_t)(static_bytes + check->context->reserved_shared_bytes) +
                   launch->dynamic_shared_bytes;
    uint64_t words = cells->threads + cells->bytes,
             blocks = MIN((uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2],
                          MOST_BYTES / sizeof(uint32_t) / words);
    cells->address = scratch_take_bytes(check->context, blocks * words * sizeof(uint32_t));
    check->has_scratch = cells->address;
    if (cells->address && !driver.cuMemsetD32Async(cells->address, 0, blocks * words, stream))
        cells->blocks = (uint32_t)blocks;
}

void shared_races_end(struct machine_check *check) {
    struct shared_race race = *(struct shared_race *)&check->report->race;
    struct finding_builder builder;
    if (!check->has_scratch)
        return;
    scratch_return(check->context);
    check->has_scratch = false;
    if (!race.is_found || race.has_other_order)
        return;
    if (!checks.is_strict) {
        notice(MESSAGE_NOTE,
               "two warps of " FUNCTION_NAME
               " read and write a word of shared memory with no barrier between, which "
               "is a race if the value is used; build with -lineinfo to know",
               check->kernel->name);
        return;
    }
    if (!builder_begin(&builder, (struct occurrence){FINDING_RACE, check->kernel, .count = 1}))
        return;
    struct finding *finding = &builder.message.finding;
    const char *role = race.is_write ? "write" : "read";
    finding->is_doubtful = true;
    finding->message = builder_printf(
        &builder, "%s at offset %s of shared memory races with a %s by another warp of its block",
        role,
        GROUPED(race.offset - MIN(race.offset, (uint32_t)check->context->reserved_shared_bytes)),
        race.is_write ? "read" : "write");
    finding->advice =
        "a __syncthreads() seems to be missing; with -lineinfo, warpcheck can tell, and "
        "names both lines";
    struct finding_site *site = builder_add_kernel(&builder, role, check->kernel);
    site->has_thread = true;
    memcpy(site->thread, race.thread, sizeof site->thread);
    memcpy(site->block, race.block, sizeof site->block);
    builder_add_launch(&builder, "launched", &check->summary);
    builder_send(&builder);
}
