#include "check/fault_details.h"

#include "cuda/regions.h"

struct fault fault_without_header(struct fault fault, struct object *copy) {
    if (fault.object && fault.object->header) {
        fault.object_base += fault.object->header;
        fault.object = region_or_object(fault.object, fault.object->header, copy);
    }
    return fault;
}

static bool is_bulk(const struct fault *fault) {
    return fault->op && fault->op->insn && ptx_ops[fault->op->insn->opcode].unit == UNIT_BULK;
}

const char *bulk_overrun_advice(const struct fault *fault) {
    if (!is_bulk(fault) || !object_is_global(fault->object) || fault->address < fault->object_base)
        return NULL;
    enum ptx_opcode opcode = fault->op->insn->opcode;
    if (opcode == OP_TENSOR_COPY || opcode == OP_TENSOR_REDUCE)
        return "the tensor map describes more than this buffer holds; give it the true sizes and "
               "strides, since TMA itself clips a box at the tensor's edge";
    return fault->address - fault->object_base < fault->object->size
               ? "a bulk copy is not clipped; shorten the last one to the bytes that are left"
               : NULL;
}

// A bulk copy has no elements, and only its first fault is known.
struct layout layout_of_fault(const struct fault *whole) {
    enum { FARTHEST_BITS = 60 };
    struct object copy;
    struct fault fault = fault_without_header(*whole, &copy);
    int64_t offset = (int64_t)(fault.address - fault.object_base);
    if (fault.kind != FAULT_OUTSIDE || !fault.object || fault.text || is_bulk(&fault) ||
        (offset >> FARTHEST_BITS) != (offset >> 63) ||
        (uint64_t)fault.highest - (uint64_t)fault.lowest > UINT64_C(1) << FARTHEST_BITS)
        return (struct layout){0};
    const struct warp *warp = fault.warp;
    struct launch_summary launch =
        warp ? summarise_launch(warp->launch) : (struct launch_summary){0};
    struct layout layout = layout_of(fault.object, (uint32_t)fault.size, warp ? &launch : NULL);
    struct layout_span span = span_of_thread(
        &layout, warp ? warp->block->number : 0,
        warp ? warp->index * WARP_SIZE + first_lane(fault.lanes) : 0, offset + fault.lowest,
        (uint64_t)(fault.highest - fault.lowest) + fault.size);
    if (warp)
        span.last_thread +=
            WARP_SIZE - 1 - (unsigned)__builtin_clz(fault.lanes) - first_lane(fault.lanes);
    layout_add(&layout, fault.effects & EFFECT_WRITE ? SPAN_WRITE : SPAN_READ, span);
    return layout;
}

static uint64_t linear_index(const uint32_t index[3], const uint32_t sizes[3]) {
    return index[0] + sizes[0] * (index[1] + (uint64_t)sizes[1] * index[2]);
}

void place_in_launch(struct finding *finding, const struct object *object,
                     const struct launch_summary *launch) {
    const struct finding_site *site = finding->sites.items;
    const struct layout *known = &finding->layout;
    if (!known->element_size)
        return;
    struct layout layout = layout_of(object, known->element_size, launch);
    layout.object_size = known->object_size;
    layout_add(&layout, span_is_used(known->spans[SPAN_READ]) ? SPAN_READ : SPAN_WRITE,
               span_of_thread(&layout, linear_index(site->block, launch->grid),
                              (unsigned)linear_index(site->thread, launch->shape),
                              layout_extent(known).start, known->element_size));
    finding->layout = layout;
}

const char *misalignment_advice(struct finding_builder *builder, const struct fault *fault,
                                unsigned alignment) {
    if (!((fault->address - fault->object_base) & (alignment - 1)))
        return object_is_global(fault->object) && !fault->object->name
                   ? NULL
                   : builder_printf(builder, "declare the variable with __align__(%u)", alignment);
    return builder_printf(builder,
                          "make the offset a multiple of %u, as by padding each row or part, or "
                          "access it in smaller pieces",
                          alignment);
}
