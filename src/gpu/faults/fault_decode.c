// Works out from the host's records what a kernel's fault was, and reports it in the words of the
// CPU engine.
#include "check/fault_details.h"
#include "check/faults.h"
#include "gpu/code/launch.h"
#include "gpu/faults/faults.h"

enum { MAX_CONDITION = 1024 };

struct verdict {
    struct fault fault;
    uint64_t region_time;
    struct object object; // if the host has no record of it
    struct object regions[4];
    size_t region_count;
};

static enum object_kind kind_of_variable(const struct ptx_variable *variable) {
    switch (variable->space) {
    case SPACE_SHARED: return variable->is_extern ? OBJECT_DYNAMIC_SHARED : OBJECT_SHARED;
    case SPACE_LOCAL: return OBJECT_LOCAL;
    case SPACE_PARAM: return OBJECT_PARAMETER;
    case SPACE_CONST: return OBJECT_CONSTANT;
    default: return variable->is_managed ? OBJECT_MANAGED_VARIABLE : OBJECT_VARIABLE;
    }
}

static bool is_heap_block(const struct standin *standin, const struct fault_record *record) {
    return record->flags & RECORD_HEAP ||
           (record->flags & RECORD_STRICT && standin->kernel->context->headroom.heap.given &&
            !allocation_at(record->base));
}

// An object that only the kernel knew of. The end of a freed block of the heap is negated.
static const struct object *describe_bounds(const struct standin *standin,
                                            const struct code_site *site,
                                            const struct fault_record *record,
                                            struct object *object) {
    bool is_freed = (int64_t)record->end < 0;
    *object = (struct object){record->base, .is_freed = is_freed,
                              .size = (is_freed ? -record->end : record->end) - record->base,
                              .name = site->object.name};
    if (site->object.variable)
        object->kind = kind_of_variable(site->object.variable);
    else if (record->flags & RECORD_SHARED)
        object->kind = OBJECT_SHARED;
    else if (record->flags & RECORD_LOCAL)
        object->kind = OBJECT_LOCAL;
    else if (is_heap_block(standin, record))
        object->kind = OBJECT_HEAP;
    else
        return NULL;
    return object;
}

static const struct object *object_at(struct verdict *verdict, uint64_t address) {
    return object_near(address, verdict->region_time, &verdict->regions[verdict->region_count++]);
}

// Bounds span two objects if the pointer was to where they touch.
static const struct object *object_between(struct verdict *verdict,
                                           const struct fault_record *record) {
    const struct object *last =
        (int64_t)record->end > 0 ? object_at(verdict, record->end - 1) : NULL;
    return last && last->base > record->base && record->address >= last->base
               ? last
               : object_at(verdict, record->base);
}

static bool holds(const struct object *object, uint64_t address) {
    return object && address - object->base < object->size;
}

static void judge_access(const struct standin *standin, const struct code_site *site,
                         const struct fault_record *record, struct verdict *verdict) {
    struct fault *fault = &verdict->fault;
    const struct object *landed_in = object_at(verdict, record->address),
                        *object = describe_bounds(standin, site, record, &verdict->object);
    if (!object && record->base &&
        (record->flags & RECORD_STRICT || !holds(landed_in, record->address) ||
         pool_at(record->base)))
        object = object_between(verdict, record);
    object = object ?: landed_in;
    *fault = (struct fault){FAULT_OUTSIDE,
                            .address = record->address,
                            record->size + site->spare,
                            (site->reads ? EFFECT_READ : 0) | (site->writes ? EFFECT_WRITE : 0),
                            object,
                            object ? object->base : 0};
    // The host may have freed it since the launch, and then the bounds were those of a live object.
    bool was_live = object && (int64_t)record->end > 0 &&
                    (record->base == object->base || record->end == object->base + object->size);
    if (!object)
        fault->kind = FAULT_WILD;
    else if (object->is_freed && !was_live)
        fault->kind = FAULT_FREED;
    else if (holds(object, record->address) && record->address % site->alignment)
        fault->kind = FAULT_MISALIGNED;
    else if (holds(landed_in, record->address) && landed_in->base != object->base &&
             !landed_in->is_freed && object_is_global(object))
        fault->landed_in = landed_in;
    if (was_live && object->is_freed) {
        verdict->object = *object;
        verdict->object.freed = (struct provenance){0};
        fault->object = &verdict->object;
    }
    // No variable starts where the block's shared memory does, since the system's part comes first.
    if (fault->kind == FAULT_OUTSIDE && record->flags & RECORD_SHARED && !site->object.variable &&
        !(record->base & SHARED_OFFSET_MASK))
        *fault = (struct fault){FAULT_WILD, .address = SHARED_WINDOW, fault->size, fault->effects};
}

// The context may be dead, but the text is among the module's initial data.
static const char *condition_at(const struct standin *standin, uint64_t address,
                                struct arena *arena) {
    const struct module *module = standin->kernel->instance->module;
    EACH(variable, &module->ptx->variables) {
        uint64_t offset = address - module->variables[(*variable)->index].address;
        size_t size = (*variable)->initial.bytes.count;
        if (offset < size)
            return arena_strndup(arena, (const char *)(*variable)->initial.bytes.items + offset,
                                 MIN(size - offset, MAX_CONDITION));
    }
    return "...";
}

static void judge(const struct standin *standin, const struct code_site *site,
                  const struct fault_record *record, struct verdict *verdict) {
    struct fault *fault = &verdict->fault;
    if (site->kind == SITE_ACCESS) {
        judge_access(standin, site, record, verdict);
    } else if (site->kind == SITE_FREE) {
        *fault = (struct fault){FAULT_BAD_FREE, .address = record->address};
        fault->object = record->flags & RECORD_HEAP && !(record->flags & RECORD_STRICT)
                            ? NULL
                            : describe_bounds(standin, site, record, &verdict->object) ?: object_at(verdict, record->address);
        fault->object_base = fault->object ? fault->object->base : 0;
        if (!fault->object && record->flags & RECORD_HEAP)
            fault->text = "free of a pointer that is not the start of a live device-heap buffer";
    } else {
        fault->kind = site->kind == SITE_ASSERT ? FAULT_ASSERT : FAULT_TRAP;
    }
}

static uint32_t path_of(const struct fault_record *record) {
    return (record->tag >> TAG_SITE_BITS) % MAX_PATHS;
}

static void add_thread(struct finding_builder *builder, const char *role,
                       const struct standin *standin, const struct code_site *site,
                       const struct fault_record *record) {
    const struct source_map *source = &standin->kernel->instance->module->source;
    const struct ptx_function *function = site->function;
    const struct code_call *call = NULL;
    source_stack stack = {0};
    source_frames(source, function, site->insn, &stack);
    for (uint32_t path = path_of(record); (call = call_on_path(&standin->code, function, path));
         path -= call->first_path) {
        function = call->caller;
        source_frames(source, function, call->insn, &stack);
    }
    if (!function->is_kernel)
        vec_push(&stack, (struct source_frame){standin->kernel->name});
    struct finding_site *added = builder_add_frames(builder, role, role, &stack,
                                                    source_is_wrapped(site->function, site->insn));
    vec_deinit(&stack);
    added->is_culprit = added->has_thread = true;
    for (size_t axis = 0; axis < 3; axis++) {
        added->thread[axis] = record->thread[axis];
        added->block[axis] = record->block[axis];
    }
}

struct occurrence report_record(const struct standin *standin, size_t index) {
    const struct fault_record *record = &standin->records[index];
    const struct code_site *site = &standin->code.sites.items[index];
    struct launch_summary launch = launch_of_tag(record->tag);
    struct verdict verdict = {.region_time = launch.region_time};
    struct finding_builder builder;
    judge(standin, site, record, &verdict);
    struct occurrence occurrence = {kind_of_fault(verdict.fault.kind), site->insn,
                                    site->function->is_kernel ? NULL : standin->kernel,
                                    path_of(record), 1};
    if (!builder_begin(&builder, occurrence))
        return occurrence;
    if (site->kind == SITE_ASSERT)
        verdict.fault.text = condition_at(standin, record->address, &builder.arena);
    add_thread(&builder, describe_fault(&builder, &verdict.fault, site->alignment), standin, site,
               record);
    if (launch.host_stack) {
        place_in_launch(&builder.message.finding, verdict.fault.object, &launch);
        builder_add_launch(&builder, "launched", &launch);
    }
    builder_add_history(&builder, verdict.fault.object);
    builder_send(&builder);
    return occurrence;
}
