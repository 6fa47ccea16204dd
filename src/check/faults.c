#include "check/faults.h"

#include "check/fault_details.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "check/checks.h"

enum { NEAR_NULL = 1 << 24 };

static bool is_mapped_on_host(uint64_t address) {
    unsigned char resident = 0;
    return mincore((void *)(address / PAGE_BYTES * PAGE_BYTES), 1, &resident) == 0;
}

static const char *wild_position(struct finding_builder *builder, uint64_t address) {
    if (address < PAGE_BYTES || (address < NEAR_NULL && !is_mapped_on_host(address)))
        return address
                   ? builder_printf(builder, "at offset %s from a null pointer", GROUPED(address))
                   : "through a null pointer";
    if (IN_WINDOW(address, SHARED))
        return "far outside every __shared__ variable";
    if (!is_mapped_on_host(address))
        return builder_printf(builder, "at address %#" PRIx64 ", which is in no allocation",
                              address);
    builder->message.finding.advice = "a kernel cannot use ordinary host memory: copy the data to "
                                      "the device, or allocate it with cudaMallocManaged";
    return "through a pointer to host memory";
}

static const char *access_position(struct finding_builder *builder, const struct fault *fault,
                                   unsigned alignment) {
    const struct object *object = fault->object;
    const char *position =
        object ? builder_position(builder, object, (int64_t)(fault->address - fault->object_base),
                                  fault->size)
               : NULL;
    switch (fault->kind) {
    case FAULT_WILD: return wild_position(builder, fault->address);
    case FAULT_WRONG_SPACE:
        return builder_printf(builder, "to %s, which this instruction cannot address",
                              builder_object(builder, object));
    case FAULT_READ_ONLY:
        return builder_printf(builder, "to %s, which is read-only",
                              builder_object(builder, object));
    case FAULT_MISALIGNED:
        builder->message.finding.advice = misalignment_advice(builder, fault, alignment);
        return builder_printf(
            builder, "%s is not aligned to %u bytes",
            builder_position(builder, object, (int64_t)(fault->address - fault->object_base), 1),
            alignment);
    case FAULT_FREED: return builder_printf(builder, "%s that has been freed", position);
    case FAULT_RETURNED:
        if (object)
            builder->message.finding.advice =
                "let the caller own the storage, or return the values themselves";
        if (!object)
            return "of a local variable that is another thread's, or whose function has returned";
        return builder_printf(builder, "%s of " FUNCTION_NAME ", which has returned", position,
                              fault->function->name);
    default: break;
    }
    if (object)
        builder->message.finding.advice = bulk_overrun_advice(fault);
    if (fault->landed_in)
        return builder_printf(builder, "%s, landing in %s", position,
                              builder_object(builder, fault->landed_in));
    if (object && object->kind == OBJECT_DYNAMIC_SHARED)
        builder->message.finding.advice = "its size is the launch's third argument, in bytes";
    return position;
}

static const char *freeing_function(const struct object *object) {
    switch (object->kind) {
    case OBJECT_DEVICE:
    case OBJECT_MANAGED: return "cudaFree";
    case OBJECT_PINNED: return "cudaFreeHost";
    case OBJECT_REGISTERED: return "cudaHostUnregister";
    case OBJECT_HEAP: return "free in device code";
    default: return NULL;
    }
}

void describe_bad_free(struct finding_builder *builder, const char *function, uint64_t address,
                       const struct object *object, uint64_t object_base) {
    const char *what =
        is_mapped_on_host(address) ? "ordinary host memory" : "an address that was never allocated";
    if (object && address != object_base)
        what =
            builder_printf(builder, "a pointer %s",
                           builder_position(builder, object, (int64_t)(address - object_base), 0));
    else if (object && object->is_freed)
        what =
            builder_printf(builder, "%s that was already freed", builder_object(builder, object));
    else if (object && freeing_function(object))
        what = builder_printf(builder, "%s, which needs %s", builder_object(builder, object),
                              freeing_function(object));
    else if (object)
        what = builder_object(builder, object);
    builder->message.finding.message = builder_printf(builder, "%s of %s", function, what);
    builder->message.finding.facts = (struct finding_facts){address, .call = function};
}

static const char *space_of(const struct fault *fault) {
    if (!fault->object)
        return IN_WINDOW(fault->address, SHARED) ? "shared" : "global";
    switch (fault->object->kind) {
    case OBJECT_SHARED:
    case OBJECT_DYNAMIC_SHARED:
    case OBJECT_RESERVED_SHARED: return "shared";
    case OBJECT_LOCAL:
    case OBJECT_FRAME:
    case OBJECT_CALL_PARAMETER: return "local";
    case OBJECT_CONSTANT:
    case OBJECT_PARAMETER: return "constant";
    default: return "global";
    }
}

static void describe_access(struct finding_builder *builder, const struct fault *whole,
                            unsigned alignment) {
    struct finding *finding = &builder->message.finding;
    struct object copy;
    struct fault fault = fault_without_header(*whole, &copy);
    finding->message = fault.text
                           ?: builder_printf(builder, "%s-byte %s %s", GROUPED(fault.size),
                                             effect_name(fault.effects),
                                             access_position(builder, &fault, alignment));
    finding->facts = (struct finding_facts){
        fault.address, fault.size, fault.kind == FAULT_RETURNED ? "local" : space_of(&fault),
        .object = fault.object ? builder_object(builder, fault.object) : NULL};
    finding->layout = layout_of_fault(whole);
}

const char *describe_fault(struct finding_builder *builder, const struct fault *fault,
                           unsigned alignment) {
    const char **message = &builder->message.finding.message;
    switch (fault->kind) {
    case FAULT_BAD_FREE:
        describe_bad_free(builder, "free", fault->address, fault->object, fault->object_base);
        *message = fault->text ?: *message;
        return "free";
    case FAULT_BAD_CALL:
        *message = builder_printf(
            builder, "call through the pointer %#" PRIx64 ", which is not a device function",
            fault->address);
        return "call";
    case FAULT_STACK_OVERFLOW:
        *message =
            builder_printf(builder, "stack overflow: calls nest %s deep", GROUPED(fault->size));
        return "call";
    case FAULT_STACK_LIMIT:
        *message = builder_printf(
            builder, "stack overflow: %s nested calls need more than a thread's %s bytes",
            GROUPED(fault->size), GROUPED(fault->address));
        builder->message.finding.advice = "raise cudaLimitStackSize with cudaDeviceSetLimit";
        return "call";
    case FAULT_ASSERT:
        *message = builder_printf(builder, "assertion '%s' failed", fault->text);
        return "assert";
    case FAULT_TRAP: *message = "the kernel executed a trap"; return "trap";
    default: describe_access(builder, fault, alignment); return effect_name(fault->effects);
    }
}

enum finding_kind kind_of_fault(enum fault_kind fault) {
    switch (fault) {
    case FAULT_MISALIGNED: return FINDING_MISALIGNED;
    case FAULT_FREED: return FINDING_USE_AFTER_FREE;
    case FAULT_RETURNED: return FINDING_USE_AFTER_SCOPE;
    case FAULT_BAD_FREE: return FINDING_INVALID_FREE;
    case FAULT_ASSERT:
    case FAULT_TRAP: return FINDING_ASSERT;
    default: return FINDING_OUT_OF_BOUNDS;
    }
}

static const char *instruction_text(struct finding_builder *builder, const struct ptx_insn *insn) {
    enum { LONGEST = 100 };
    char *text = arena_alloc(&builder->arena, LONGEST + sizeof "..."), *end = text;
    for (uint32_t i = 0; i < insn->text_length && end < text + LONGEST; i++)
        if (!isspace((unsigned char)insn->text[i]))
            *end++ = insn->text[i];
        else if (end[-1] != ' ')
            *end++ = ' ';
    if (end == text + LONGEST)
        memcpy(end, "...", sizeof "...");
    return text;
}

static void send_notice(const struct fault *fault, const struct site *site) {
    struct finding_builder builder;
    const struct ptx_insn *insn = fault->op->insn;
    if (!builder_begin_notice(
            &builder, fault->kind == FAULT_FORMAT ? MESSAGE_NOTE : MESSAGE_REFUSAL, fault->op))
        return;
    if (fault->kind == FAULT_FORMAT) {
        builder.message.text = builder_printf(
            &builder, "a GPU's printf does not support '%s' and prints garbage for it",
            fault->text);
    } else {
        builder.message.text =
            builder_printf(&builder, "cannot run '%s': %s",
                           insn ? instruction_text(&builder, insn) : "this function", fault->text);
        builder.message.finding.advice =
            "docs/support.md lists what the CPU engine runs; if the code has a fallback for older "
            "GPUs, build it with -arch=sm_90 or -arch=sm_80";
    }
    builder_add_lane(&builder, "instruction", "reached", site, fault->warp,
                     first_lane(fault->lanes));
    builder_add_current_launch(&builder, fault->warp->launch);
    builder_send(&builder);
}

static bool is_in_cooperative_groups(const struct site *site) {
    const struct ptx_function *function = site->program->function;
    const struct ptx_location *location = site->op->insn ? site->op->insn->location : NULL;
    return strstr(location ? ptx_file_path(function->unit, location->file) ?: "" : function->name,
                  "cooperative_groups");
}

static void report_in_flight(const struct fault *fault, const struct site *site) {
    struct warp *warp = fault->warp;
    const struct site *product = warp_site(warp, warp->frame, fault->other);
    const char *role = effect_name(fault->effects);
    struct finding_builder builder;
    if (!(checks.enabled & CHECK_BIT(RACE)) ||
        !builder_begin(&builder,
                       (struct occurrence){FINDING_RACE, site, product, .count = 1, warp->block}))
        return;
    builder.message.finding.message = builder_printf(
        &builder, "%s of a register races with a wgmma that has it as %s", role, fault->text);
    builder.message.finding.advice = "commit the wgmma's group, and wait for it with "
                                     "wgmma.wait_group, before its registers are touched";
    builder_add_lane(&builder, role, role, site, warp, first_lane(fault->lanes));
    builder_add_lane(&builder, "write", "the wgmma is here", product, warp,
                     first_lane(fault->lanes));
    builder_add_current_launch(&builder, warp->launch);
    builder_send(&builder);
}

static void on_fault(const struct fault *fault) {
    struct warp *warp = fault->warp;
    const struct site *site = warp_site(warp, warp->frame, fault->op);
    struct layout layout = layout_of_fault(fault);
    struct finding_builder builder;
    if (fault->kind == FAULT_UNSUPPORTED || fault->kind == FAULT_FORMAT) {
        send_notice(fault, site);
    } else if (fault->kind == FAULT_IN_FLIGHT) {
        report_in_flight(fault, site);
    } else if (builder_begin(&builder,
                             (struct occurrence){kind_of_fault(fault->kind), site,
                                                 .count = count_lanes(fault->lanes), warp->block,
                                                 .layout = layout.element_size ? &layout : NULL})) {
        const char *role = describe_fault(&builder, fault, fault->alignment ?: fault->op->size);
        if (fault->kind == FAULT_TRAP && !warp->launch->is_cooperative &&
            is_in_cooperative_groups(site))
            builder.message.finding.advice =
                "a grid can synchronise only if it was launched with cudaLaunchCooperativeKernel";
        builder_add_lane(&builder, role, role, site, warp, first_lane(fault->lanes));
        builder_add_current_launch(&builder, warp->launch);
        builder_add_history(&builder, fault->object);
        builder_send(&builder);
    }
}

const struct observer fault_observer = {.on_fault = on_fault};

void report_leak(const struct object *object) {
    struct provenance where = object->allocated;
    struct finding_builder builder;
    if (!where.host || object->kind == OBJECT_REGISTERED || object->is_cache ||
        !builder_begin(
            &builder, (struct occurrence){FINDING_LEAK, where.host, where.device, object->size, 1}))
        return;
    builder.message.finding.facts = (struct finding_facts){object->base, object->size};
    builder.message.finding.message =
        builder_printf(&builder, "%s is never freed", builder_object(&builder, object));
    if (where.device)
        builder_add_device(&builder, "allocation", "allocated", where.device)->is_culprit = true;
    builder_add_host(&builder, where.device ? "launch" : "allocation",
                     where.device ? "launched" : "allocated", where.host)
        ->is_culprit = !where.device;
    builder_send(&builder);
}

static void visit_leak(struct object *object, void *context) {
    (void)context;
    report_leak(object);
}

void report_leaks(void) {
    memory_visit_live(visit_leak, NULL);
}
