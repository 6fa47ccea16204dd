#include "check/race/race_details.h"

#include "check/race/order/locks.h"

enum breadth breadth_of_race(const struct race_side *a, const struct race_side *b) {
    if (record_block(a->record) != record_block(b->record))
        return BREADTH_GRID;
    return record_thread(a->record ^ b->record) >= WARP_SIZE ? BREADTH_BLOCK : BREADTH_WARP;
}

static void add_side(struct layout *layout, const struct race_side *side, int64_t offset) {
    layout_add(layout, side->writes ? SPAN_WRITE : SPAN_READ,
               span_of_thread(layout, record_block(side->record) - side->launch->first_block,
                              record_thread(side->record), offset, layout->element_size));
}

struct layout layout_of_race(const struct race_side *a, const struct race_side *b,
                             const struct object *object, int64_t offset) {
    uint32_t size = MAX(MIN(a->site ? a->site->op->size : 1, b->site ? b->site->op->size : 1), 1);
    struct layout layout = layout_of(object, size, &a->launch->summary);
    add_side(&layout, a, offset / size * size);
    add_side(&layout, b, offset / size * size);
    return layout;
}

static const struct ptx_operand *address_of(const struct ptx_insn *insn) {
    for (unsigned i = 0; i < insn->operand_count; i++)
        if (insn->operands[i].is_address)
            return &insn->operands[i];
    return NULL;
}

static bool is_same_line(const struct ptx_location *a, const struct ptx_location *b) {
    return a && b ? a->file == b->file && a->line == b->line : a == b;
}

// Whether the access is half of a statement such as `*p += x`.
static bool is_update(const struct site *site) {
    enum { SHORT_STATEMENT = 24 }; // without lines, only what is near counts
    const struct ptx_insn *insn = site->op->insn;
    const struct ptx_operand *address = address_of(insn);
    const struct ptx_function *function = site->program->function;
    if (!address || (insn->opcode != OP_LD && insn->opcode != OP_ST))
        return false;
    ptrdiff_t step = insn->opcode == OP_LD ? 1 : -1, at = insn - function->insns.items;
    for (int count = 0; (insn->location || count < SHORT_STATEMENT) &&
                        (size_t)(at += step) < function->insns.count;
         count++) {
        const struct ptx_insn *other = &function->insns.items[at];
        const struct ptx_operand *same = address_of(other);
        if (other->opcode == (insn->opcode == OP_LD ? OP_ST : OP_LD) && same &&
            is_same_line(insn->location, other->location) && same->kind == address->kind &&
            same->value == address->value &&
            (same->kind == OPERAND_SYMBOL ? same->symbol == address->symbol
                                          : same->reg == address->reg))
            return true;
    }
    return false;
}

// Barriers that only some of a block's threads take part in.
static bool has_partial_barriers(const struct ptx_function *function) {
    EACH(insn, &function->insns)
        if (insn->opcode == OP_BAR_ARRIVE ||
            (insn->opcode == OP_BAR_SYNC && insn->operand_count > 1) ||
            insn->opcode == OP_MBAR_ARRIVE)
            return true;
    return false;
}

static uint32_t outermost_line(const struct ptx_insn *insn) {
    const struct ptx_location *location = insn->location;
    while (location && location->caller)
        location = location->caller;
    return location ? location->line : 0;
}

// The line of an instruction of that kind which the source has between two sites, or 0.
static uint32_t line_between(const struct site *a, const struct site *b, enum ptx_opcode opcode) {
    uint32_t one = outermost_line(a->op->insn), other = outermost_line(b->op->insn);
    if (a->program != b->program || !one || !other)
        return 0;
    EACH(insn, &a->program->function->insns)
        if (insn->opcode == opcode && outermost_line(insn) > MIN(one, other) &&
            outermost_line(insn) < MAX(one, other))
            return outermost_line(insn);
    return 0;
}

static const char *advice_within_block(struct finding_builder *builder,
                                       const struct race_side *first,
                                       const struct race_side *second) {
    struct finding *finding = &builder->message.finding;
    if (has_partial_barriers(first->site->program->function) ||
        has_partial_barriers(first->launch->summary.kernel->function))
        return finding->breadth == BREADTH_WARP
                   ? NULL
                   : "no barrier that the kernel has orders these two; the earlier thread must "
                     "arrive after its access and be in the barrier's count, and the later one "
                     "must wait; a lane that arrives "
                     "for its warp needs a __syncwarp() first";
    finding->cause = CAUSE_MISSING_BARRIER;
    if (finding->breadth == BREADTH_WARP)
        return "lanes of a warp do not run in lockstep; a __syncwarp() or __syncthreads() is "
               "missing between the two";
    uint32_t barrier = line_between(first->site, second->site, OP_BAR_SYNC);
    if (!barrier)
        return "a __syncthreads() is missing between the two";
    return builder_printf(
        builder,
        "the barrier on line %u does not keep them apart; if they are in a loop, it needs a "
        "second __syncthreads() after line %u",
        barrier,
        MAX(outermost_line(first->site->op->insn), outermost_line(second->site->op->insn)));
}

static const char *advice_between_blocks(struct finding_builder *builder,
                                         const struct race_side *first,
                                         const struct race_side *second) {
    if (scope_of_blocks(record_block(first->record), record_block(second->record)) == SCOPE_CLUSTER)
        return NULL; // its blocks have barriers of their own
    uint32_t atomic = line_between(first->site, second->site, OP_ATOM);
    if (atomic && !line_between(first->site, second->site, OP_MEMBAR) &&
        !line_between(first->site, second->site, OP_FENCE))
        return builder_printf(builder,
                              "if the atomic on line %u hands this data over, it needs a "
                              "__threadfence() before it, and another before the data is used",
                              atomic);
    if (atomic || second->writes || first->site->op->ordering || second->site->op->ordering ||
        first->launch->summary.kernel->synchronises == GROUP_GRID)
        return NULL;
    if (is_same_line(first->site->op->insn->location, second->site->op->insn->location))
        return "blocks run in no set order; if each adds its part to this word, use an atomic add, "
               "and otherwise write the results to a second buffer";
    return "blocks run in no set order, and __syncthreads() does not order them; write the results "
           "to a second buffer, or do the write and the read in separate launches";
}

static bool is_plain(const struct site *site) {
    return site && (site->op->insn->opcode == OP_LD || site->op->insn->opcode == OP_ST ||
                    ptx_ops[site->op->insn->opcode].unit == UNIT_MATRIX);
}

static bool is_atomic(const struct site *site) {
    return site && (site->op->insn->opcode == OP_ATOM || site->op->insn->opcode == OP_RED);
}

bool advise_on_threads(struct finding_builder *builder, const struct race_side *first,
                       const struct race_side *second) {
    struct finding *finding = &builder->message.finding;
    const struct site *a = first->site, *b = second->site;
    if (record_is_async(first->record) || record_is_async(second->record) ||
        (!(is_plain(a) && (is_plain(b) || is_atomic(b))) && !(is_atomic(a) && is_plain(b))))
        return false;
    bool is_one_line = is_same_line(a->op->insn->location, b->op->insn->location);
    if (site_is_guarded(a) && site_is_guarded(b) && finding->breadth == BREADTH_GRID) {
        finding->advice = "both are under a lock; it must be the same lock, with a "
                          "__threadfence() after it is taken and another before it is released";
    } else if (is_one_line && is_update(a) && is_update(b)) {
        finding->cause = "lost-update";
        finding->advice = builder_printf(
            builder,
            "threads read, change and write this word at once, so updates are lost%s; use "
            "an atomic such as atomicAdd",
            a->op->ordering & ORDER_VOLATILE ? " even though it is volatile" : "");
    } else if (is_update(is_atomic(a) ? b : a) && (is_atomic(a) || is_atomic(b)) &&
               finding->breadth == BREADTH_GRID) {
        finding->advice = "only one of the two updates is atomic; make both so";
    } else if (a->op->insn == b->op->insn && !a->op->ordering) {
        finding->advice = "several threads store to this word; give each its own, let only one "
                          "write, or use an atomic";
    } else {
        finding->advice =
            (finding->breadth == BREADTH_GRID ? advice_between_blocks
                                              : advice_within_block)(builder, first, second);
    }
    return finding->advice;
}

static void name_stream_of_site(struct finding_builder *builder, size_t site,
                                const struct work *work) {
    if (!work->serial || work->source != WORK_FROM_HOST)
        return;
    struct stream_identity identity = timeline_identity(work);
    const char *name = identity.name        ? builder_printf(builder, "stream '%s'", identity.name)
                       : identity.number    ? builder_printf(builder, "stream %u", identity.number)
                       : identity.is_legacy ? "the default stream"
                                            : "a host thread's default stream";
    if (identity.device > 0)
        name = builder_printf(builder, "%s of device %d", name, identity.device);
    builder->message.finding.sites.items[site].stream = name;
    if (identity.created && !identity.name &&
        !(site && !strcmp(builder->message.finding.sites.items->stream ?: "", name)))
        builder_add_host(builder, "stream", builder_printf(builder, "%s was created", name),
                         identity.created);
}

static bool is_blocking_transfer(const struct work *work) {
    return work->serial && work->source == WORK_FROM_HOST && work->function &&
           strstr(work->function, "Mem") && !strstr(work->function, "Async") &&
           timeline_identity(work).is_legacy;
}

static bool is_from_python(const struct work *work) {
    return work->host_stack && work->host_stack->count && !work->host_stack->frames->module &&
           work->host_stack->frames->file;
}

void describe_streams(struct finding_builder *builder, const struct work *later,
                      const struct work *earlier) {
    struct finding *finding = &builder->message.finding;
    const struct finding_site *sites = finding->sites.items;
    name_stream_of_site(builder, 0, later);
    name_stream_of_site(builder, 1, earlier);
    if (finding->advice)
        return;
    if (is_blocking_transfer(earlier) && later->serial &&
        timeline_identity(later).device == timeline_identity(earlier).device)
        finding->advice = builder_printf(
            builder,
            "%s may return before it is done, and a non-blocking stream does not wait for it; call "
            "cudaStreamSynchronize(0) after it, or use its Async form in that stream",
            earlier->function);
    else if (is_from_python(later))
        finding->advice = builder_printf(
            builder,
            "make %s wait for %s after its %s, as with PyTorch's wait_stream; or use one stream",
            sites[0].stream ?: "this stream", sites[1].stream ?: "the other", sites[1].role);
    else
        finding->advice = builder_printf(
            builder,
            "record an event in %s after its %s, and make %s wait for that with "
            "cudaStreamWaitEvent; or use one stream",
            sites[1].stream ?: "the other stream", sites[1].role, sites[0].stream ?: "this one");
}
