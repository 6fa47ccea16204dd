#include "check/race/race_report.h"

#include "check/exemptions.h"
#include "check/race/race_details.h"
#include "check/race/streams/early_start.h"
#include "check/race/unused/unused.h"
#include "cuda/regions.h"

struct race_side race_side_of_record(record r, uint16_t site_id) {
    const struct past_launch *launch = launch_of_block(record_block(r));
    const struct site *site =
        site_id == UNKNOWN_SITE ? NULL : kernel_site(launch->summary.kernel, site_id);
    bool writes = kind_writes(record_kind(r));
    bool is_atomic =
        site && writes && site->op->insn->opcode != OP_ST && kind_is_strong(record_kind(r));
    return (struct race_side){is_atomic ? "atomic"
                              : writes  ? "write"
                                        : "read",
                              writes, launch, site, r};
}

struct race_side race_side_of_use(const struct use *use) {
    static const char *const ROLES[] = {[USE_READ] = "read",
                                        [USE_WRITE] = "write",
                                        [USE_ALLOCATION] = "allocation",
                                        [USE_FREE] = "free",
                                        [USE_SIGNAL] = "write"};
    return (struct race_side){ROLES[use->kind], use->kind != USE_READ, .work = use->work};
}

bool race_side_is_signalling(const struct race_side *race_side) {
    return race_side->site &&
           (kind_is_strong(record_kind(race_side->record)) || race_side->site->op->ordering) &&
           (race_side->launch->is_live ||
            ptx_has(race_side->site->op->insn, MOD(VOLATILE) | MOD(SYS)));
}

static const void *identity(const struct race_side *race_side) {
    return race_side->launch && !race_side->kernel ? (const void *)race_side->site
                                                   : race_side->work.host_stack;
}

static bool is_by_product(record r) {
    return record_is_async(r) && record_time(r) >> TICKET_BITS == QUEUE_PRODUCT;
}

// The first is a write.
static const char *missing_for_async(record a, record b) {
    if (is_by_product(a) || is_by_product(b))
        return "wgmma reads its operands until wgmma.wait_group has returned; wait for the data "
               "before the wgmma, and for its group before the memory is written or released";
    if (!record_is_async(a) && !kind_writes(record_kind(b)))
        return "the copy reads its source until it has been waited for; wait for its group or "
               "mbarrier before this write, or finish the write, with a barrier, before the copy";
    if (!record_is_async(b) && !kind_writes(record_kind(b)))
        return "the read must follow a wait for the copy that fills this memory, and precede the "
               "barrier or arrival that lets the next copy start";
    return "an asynchronous copy needs a barrier before it starts, and a wait for its group or "
           "mbarrier before its memory is used again";
}

static const char *missing_between_threads(record a, record b) {
    if (record_is_async(a) || record_is_async(b))
        return missing_for_async(a, b);
    if (record_block(a) != record_block(b) &&
        scope_of_blocks(record_block(a), record_block(b)) == SCOPE_CLUSTER &&
        !(kind_is_strong(record_kind(a)) && kind_is_strong(record_kind(b))))
        return "__syncthreads() does not order the blocks of a cluster; a cluster.sync() or an "
               "mbarrier is missing between the two";
    if (record_block(a) == record_block(b))
        return record_thread(a) / WARP_SIZE == record_thread(b) / WARP_SIZE
                   ? "lanes of a warp do not run in lockstep; a __syncwarp() or __syncthreads() is "
                     "missing between the two, or both must be atomic"
                   : "a __syncthreads() is missing between the two, or both must be atomic";
    if (record_kind(a) == KIND_VOLATILE_WRITE || record_kind(b) == KIND_VOLATILE_WRITE)
        return "volatile neither makes an update atomic nor orders blocks; use atomics, or hand "
               "over with __threadfence() and an atomic";
    if (kind_is_strong(record_kind(a)) && kind_is_strong(record_kind(b)))
        return kind_scope(record_kind(a)) == SCOPE_CLUSTER ||
                       kind_scope(record_kind(b)) == SCOPE_CLUSTER
                   ? "a cluster-scope atomic is not atomic between clusters; use device scope"
                   : "a block-scope atomic is not atomic between blocks; use device scope";
    return "__syncthreads() does not order blocks; make both accesses atomic, put them in separate "
           "launches, or hand over with __threadfence() and a device-scope atomic";
}

static const struct work *work_of(const struct race_side *race_side) {
    return race_side->launch ? &race_side->launch->work : &race_side->work;
}

static bool is_child(const struct race_side *race_side) {
    return work_of(race_side)->source == WORK_FROM_DEVICE;
}

static bool is_node(const struct race_side *race_side) {
    return work_of(race_side)->source == WORK_FROM_GRAPH;
}

static const char *missing_between(const struct race_side *a, const struct race_side *b) {
    if (a->launch && a->launch == b->launch)
        return missing_between_threads(a->record, b->record);
    if ((!a->launch && !a->work.function) || (!b->launch && !b->work.function))
        return "the host has not waited for that work; a cudaStreamSynchronize, "
               "cudaEventSynchronize or cudaDeviceSynchronize is missing";
    if (a->launch && b->launch && a->launch->device != b->launch->device &&
        kind_is_strong(record_kind(a->record)) && kind_is_strong(record_kind(b->record)))
        return "an atomic is atomic within one device unless it has system scope, as "
               "atomicAdd_system does";
    if (is_child(a) || is_child(b))
        return "a child grid follows only what its parent's thread had done or seen before the "
               "launch; add a __syncthreads() before it, launch in one stream, or use "
               "cudaStreamTailLaunch";
    if (is_node(a) && is_node(b))
        return "no path of dependencies leads from one node to the other; add one, or in a capture "
               "make the second's stream wait for an event after the first";
    return NULL;
}

static const char *name_of(struct finding_builder *builder, const struct race_side *race_side) {
    if (race_side->launch && record_is_async(race_side->record))
        return is_by_product(race_side->record)
                   ? "wgmma read"
                   : builder_printf(builder, "asynchronous %s", race_side->role);
    if (race_side->launch)
        return race_side->role;
    return race_side->work.function
               ? builder_printf(builder, "%s by %s", race_side->role, race_side->work.function)
               : builder_printf(builder, "host %s", race_side->role);
}

static const char *relation(const struct race_side *first, const struct race_side *second) {
    if (!first->launch && !first->work.function)
        return "that is still pending";
    if (first->launch && second->launch && first->launch != second->launch &&
        (is_prerequisite(first->record) || is_prerequisite(second->record)))
        return "in the launch ahead of it";
    if (!first->launch || first->launch != second->launch)
        return is_child(first) || is_child(second) ? "in another grid"
               : is_node(first) && is_node(second) ? "in another graph node"
                                                   : "in another stream";
    if (record_block(first->record) != record_block(second->record))
        return "in another block";
    uint32_t a = record_thread(first->record), b = record_thread(second->record);
    return a == b                           ? "by the same thread"
           : a / WARP_SIZE == b / WARP_SIZE ? "by another lane of its warp"
                                            : "by another warp of its block";
}

static void add_race_side(struct finding_builder *builder, const struct race_side *race_side,
                          const char *label) {
    const char *role = race_side->role;
    if (race_side->kernel)
        builder_add_frames(builder, role, label,
                           &(source_stack){&(struct source_frame){race_side->kernel}, 1}, false)
            ->is_culprit = true;
    else if (race_side->launch && !race_side->record)
        builder_add_device(builder, role, label, race_side->site)->is_culprit = true;
    else if (race_side->launch)
        builder_add_thread(builder, role, label, race_side->site, &race_side->launch->summary,
                           record_block(race_side->record) - race_side->launch->first_block,
                           record_thread(race_side->record));
    else
        builder_add_host(builder, role, label, race_side->work.host_stack)->is_culprit = true;
}

static void add_sides(struct finding_builder *builder, const struct race_side *first,
                      const struct race_side *second) {
    bool is_one_launch = first->launch && first->launch == second->launch;
    add_race_side(builder, first,
                  builder_printf(builder, "the other %s is here", name_of(builder, first)));
    add_race_side(builder, second,
                  builder_printf(builder, "the other %s is here", name_of(builder, second)));
    if (first->launch)
        builder_add_launch(builder,
                           is_one_launch || !second->launch ? "launched" : "this was launched",
                           &first->launch->summary);
    if (second->launch && !is_one_launch)
        builder_add_launch(builder, first->launch ? "the other was launched" : "launched",
                           &second->launch->summary);
    if (!is_one_launch)
        describe_streams(builder, work_of(first), work_of(second));
}

// A cache hands a freed region out again at once, trusting that its own stream is the only user.
static bool report_if_reused(const struct race_side *earlier, const struct race_side *later,
                             uint64_t address) {
    uint64_t now = work_of(later)->region_time;
    const struct region *region = now && work_of(earlier)->serial && regions_have_pools()
                                      ? region_at(address, work_of(earlier)->region_time)
                                      : NULL;
    struct finding_builder builder;
    if (!region || region->died > now || region->is_captured)
        return false;
    if (!builder_begin(&builder,
                       (struct occurrence){FINDING_USE_AFTER_FREE, identity(earlier), .count = 1}))
        return true;
    struct finding *finding = &builder.message.finding;
    const struct object *object = &region->object;
    finding->message = builder_printf(
        &builder, "%s %s may come after it was freed, and its memory given to another stream's %s",
        name_of(&builder, earlier),
        builder_position(&builder, object, (int64_t)(address - object->base), 1), later->role);
    finding->advice =
        object->kind == OBJECT_TENSOR
            ? "call record_stream on the tensor with the stream that uses it, or make its own "
              "stream wait for that one before it is dropped"
            : "wait for the stream that uses it before it is freed";
    finding->facts.object = builder_object(&builder, object);
    finding->facts.address = address;
    add_sides(&builder, earlier, later);
    builder_add_history(&builder, object);
    builder_send(&builder);
    return true;
}

// Within a launch, which access ran first is chance, so it must not decide the wording.
static bool leads(const struct race_side *a, const struct race_side *b) {
    if (a->writes != b->writes)
        return a->writes;
    return record_block(a->record) != record_block(b->record)
               ? a->record < b->record
               : record_thread(a->record) < record_thread(b->record);
}

void report_race(struct race_side earlier, struct race_side later, const struct object *object,
                 uint64_t offset, struct block *block, struct race_cause cause) {
    if (is_idle_read(earlier.site, object->base + offset) ||
        is_idle_read(later.site, object->base + offset))
        return;
    bool is_one_launch = earlier.launch && earlier.launch == later.launch,
         swaps = is_one_launch && leads(&earlier, &later);
    if (!is_one_launch && report_if_reused(&earlier, &later, object->base + offset))
        return;
    const struct race_side *first = swaps ? &earlier : &later, *second = swaps ? &later : &earlier;
    struct finding_builder builder;
    struct occurrence occurrence = {
        FINDING_RACE, identity(first), identity(second), cause.is_doubtful, 1, block};
    if (is_one_launch && !cause.is_doubtful)
        unused_note_race(occurrence, first, second, later.writes, object, offset);
    struct object region;
    const struct object *named = region_or_object(object, offset, &region);
    int64_t place = (int64_t)(offset + object->base - named->base);
    struct layout layout;
    if (is_one_launch) {
        layout = layout_of_race(first, second, named, place);
        occurrence.layout = &layout;
        occurrence.breadth = breadth_of_race(first, second);
    }
    if (!builder_begin(&builder, occurrence))
        return;
    const char *other = name_of(&builder, second);
    builder.message.finding.message =
        builder_printf(&builder, "%s %s races with %s %s %s", name_of(&builder, first),
                       builder_position(&builder, named, place, 1), other[0] == 'a' ? "an" : "a",
                       other, relation(first, second));
    if (cause.advice || !is_one_launch || !advise_on_threads(&builder, first, second))
        builder.message.finding.advice = cause.advice ?: missing_between(first, second);
    builder.message.finding.facts.object = builder_object(&builder, named);
    builder.message.finding.is_provisional = is_one_launch && !second->writes;
    builder.message.finding.is_doubtful = cause.is_doubtful;
    builder.message.finding.facts.address = object->base + offset;
    add_sides(&builder, first, second);
    builder_add_history(&builder, named);
    builder_send(&builder);
}
