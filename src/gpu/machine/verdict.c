// Decides which of the accesses that patches have recorded are faults. The driver has memory that
// we do not know of, so an access to no object counts only if it is near one, or ended the context.
#include "base/libraries.h"
#include "check/faults.h"
#include "check/installed.h"
#include "check/libraries/extents.h"
#include "gpu/machine/machine.h"
#include "gpu/memory/own_memory.h"
#include "gpu/progress/blame.h"

enum { DEVICE_PAGE_BYTES = 2 << 20, NEAR_BYTES = 64 << 10, VARIABLE_STEP = 256, TENSOR_STEP = 512 };

struct verdict {
    struct fault fault;
    struct object object;
};

static uint64_t distance(uint64_t address, uint64_t base, uint64_t size) {
    return address < base ? base - address : address - MIN(address, base + size);
}

// Machine code shows no pointer's origin, so the nearest of the arguments' objects is blamed.
static const struct live_object *nearest_argument(const struct machine_check *check,
                                                  uint64_t address) {
    const struct live_object *nearest = NULL;
    for (const struct live_object *o = check->objects; o < check->objects + check->object_count;
         o++)
        if (!nearest ||
            distance(address, o->base, o->size) < distance(address, nearest->base, nearest->size))
            nearest = o;
    return nearest;
}

static bool shares_page_with_allocation(uint64_t address) {
    uint64_t page = address / DEVICE_PAGE_BYTES * DEVICE_PAGE_BYTES;
    const struct gpu_allocation *found = allocation_at(page) ?: allocation_after(page);
    return found && found->object.base < page + DEVICE_PAGE_BYTES && found->source <= SOURCE_POOL &&
           found->object.kind == OBJECT_DEVICE;
}

// The driver puts nothing else in the gap that aligns a module's variables.
static const struct object *variable_before(uint64_t address) {
    const struct gpu_allocation *below = allocation_before(address);
    return below && below->has_known_neighbours && !below->object.is_freed &&
                   address >= allocation_end(below) &&
                   address < round_up(allocation_end(below), VARIABLE_STEP)
               ? &below->object
               : NULL;
}

// A word that has an atomic, and that ends past its object; see ptx/analysis/swaps.h.
static bool is_word_with_atomic(const struct machine_check *check,
                                const struct patch_record *record) {
    enum { ATOMIC = PATCH_READS | PATCH_WRITES };
    const struct patch_record *all = ((struct patch_report *)check->report)->records;
    for (const struct patch_record *each = all; each < all + PATCH_RECORDS; each++)
        if (each->is_ready && each->address == record->address && (each->flags & ATOMIC) == ATOMIC)
            return record->size <= sizeof(uint32_t) && record->flags & PATCH_READS;
    return false;
}

// `is_fatal` says that the context died of a bad address, and that this was the last recorded.
static bool judge(const struct machine_check *check, const struct patch_record *record,
                  bool is_fatal, struct verdict *verdict) {
    uint64_t address = record->address, time = check->summary.region_time;
    bool is_aligned = !(address & (record->alignment - 1));
    const struct object *variable = record->flags & PATCH_WRITES ? variable_before(address) : NULL;
    if (is_aligned && !variable && objects_adopt(address, check->context))
        return false;
    const struct object *object = variable ?: object_near(address, time, &verdict->object);
    const struct live_object *argument = variable ? NULL : nearest_argument(check, address);
    bool is_inside = object && address - object->base < object->size;
    struct fault *fault = &verdict->fault;
    *fault = (struct fault){FAULT_OUTSIDE, .address = address, record->size,
                            (record->flags & PATCH_READS ? EFFECT_READ : 0) |
                                (record->flags & PATCH_WRITES ? EFFECT_WRITE : 0)};
    if (!is_aligned && is_inside && !object->is_freed) {
        fault->kind = FAULT_MISALIGNED;
    } else if (is_inside && !object->is_freed) {
        if (record->size <= object->size - (address - object->base))
            return false; // it was allocated while the kernel ran
        if (is_word_with_atomic(check, record))
            return false;
    } else if (!object && !is_fatal && !shares_page_with_allocation(address)) {
        return false;
    } else if (is_inside && !(argument && pool_at(address) &&
                              address - (argument->base + argument->room) < NEAR_BYTES &&
                              address != object->base)) {
        fault->kind = FAULT_FREED;
    } else if (argument && distance(address, argument->base, argument->size) <
                               MAX(argument->size, object ? NEAR_BYTES : DEVICE_PAGE_BYTES)) {
        object = object_near(argument->base, time, &verdict->object);
    }
    fault->kind = object ? fault->kind : FAULT_WILD;
    fault->object = object;
    fault->object_base = object ? object->base : 0;
    return !object || !extent_was_reported(object->base);
}

static const struct host_frame *script_frame(const struct host_stack *stack) {
    for (size_t i = 0; stack && i < stack->count; i++)
        if (stack->frames[i].file)
            return &stack->frames[i];
    return NULL;
}

// An operator may overrun a tensor that it has just made, within the size that PyTorch rounds to.
static bool is_in_operators_slack(const struct machine_check *check, const struct fault *fault) {
    const struct host_frame *made = script_frame(fault->object->allocated.host),
                            *used = script_frame(check->summary.host_stack);
    return fault->kind == FAULT_OUTSIDE && fault->object->kind == OBJECT_TENSOR && made && used &&
           made->line == used->line && !strcmp(made->file, used->file) &&
           is_installed_library(check->kernel->library ?: "") &&
           fault->address - fault->object_base < round_up(fault->object->size, TENSOR_STEP);
}

// The library whose own workspace the fault is in, if it is not the user's to mend.
static const char *owning_library(const struct machine_check *check, const struct fault *fault) {
    const struct host_stack *stack = fault->object ? fault->object->allocated.host : NULL;
    if (!stack || !stack->count || checks.is_strict)
        return NULL;
    if (stack->frames[0].module && is_nvidia_kernel_library(stack->frames[0].module))
        return stack->frames[0].module;
    return is_in_operators_slack(check, fault) ? check->kernel->library : NULL;
}

static void report(const struct machine_check *check, const struct patch_record *record,
                   const struct fault *fault, uint64_t count) {
    struct finding_builder builder;
    if (!builder_begin(&builder,
                       (struct occurrence){kind_of_fault(fault->kind), check->kernel,
                                           check->summary.host_stack, fault->effects, count}))
        return;
    struct finding_site *site = builder_add_kernel(
        &builder, describe_fault(&builder, fault, record->alignment), check->kernel);
    site->has_thread = true;
    memcpy(site->thread, record->thread, sizeof site->thread);
    memcpy(site->block, record->block, sizeof site->block);
    builder_add_launch(&builder, "launched", &check->summary);
    builder_add_history(&builder, fault->object);
    const char *library = owning_library(check, fault);
    if (library)
        builder_make_note(&builder, library);
    builder_send(&builder);
}

static int compare_addresses(const void *a, const void *b) {
    return COMPARE(((const struct patch_record *)a)->address,
                   ((const struct patch_record *)b)->address);
}

bool machine_judge(struct machine_check *check, CUresult loss) {
    struct patch_report *found = (struct patch_report *)check->report;
    shared_races_end(check);
    if (!found->has_records)
        return false;
    struct patch_data data = {0};
    if (!loss)
        context_copy(check->context, (uint64_t)&data, check->data, sizeof data);
    uint64_t last = 0;
    for (size_t i = 0; i < PATCH_RECORDS; i++)
        last = found->records[i].is_ready ? found->records[i].address : last;
    qsort(found->records, PATCH_RECORDS, sizeof *found->records, compare_addresses);
    bool explains_loss = false;
    for (const struct patch_record *r = found->records; r < found->records + PATCH_RECORDS; r++) {
        struct verdict verdict;
        if (!r->is_ready ||
            !judge(check, r, loss == CUDA_ERROR_ILLEGAL_ADDRESS && r->address == last, &verdict))
            continue;
        report(check, r, &verdict.fault, MAX(data.counts[r->slot], 1));
        explains_loss |=
            loss == CUDA_ERROR_ILLEGAL_ADDRESS || loss == CUDA_ERROR_MISALIGNED_ADDRESS;
    }
    memset(found, 0, sizeof *found);
    memset(&data, 0, sizeof data);
    context_copy(check->context, check->data, (uint64_t)&data, sizeof data);
    return explains_loss;
}
