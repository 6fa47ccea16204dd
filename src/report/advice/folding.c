// Makes one finding of those that one change would mend.
#include "report/report.h"

// A finding is compared with those just before it, so that a huge report takes no longer for each.
enum { FOLDING_REACH = 100 };

static bool is_same_text(const char *a, const char *b) {
    return a && b ? !strcmp(a, b) : a == b;
}

static bool is_same_line(const struct finding_frame *a, const struct finding_frame *b) {
    return a->line == b->line && is_same_text(a->file, b->file);
}

static bool is_same_place(const struct finding_site *a, const struct finding_site *b) {
    if (a->frames.count != b->frames.count || !a->frames.count || !a->frames.items->file)
        return false;
    for (size_t i = 0; i < a->frames.count; i++)
        if (!is_same_line(&a->frames.items[i], &b->frames.items[i]))
            return false;
    return true;
}

static bool is_access(const struct finding_site *site) {
    return site->is_culprit || site->has_thread;
}

static bool has_place(const struct finding *finding, const struct finding_site *wanted) {
    EACH(site, &finding->sites)
        if (is_access(site) && is_same_place(site, wanted))
            return true;
    return false;
}

static const char *kernel_of(const struct finding *finding) {
    const struct finding_site *site = finding->sites.items;
    return finding->sites.count && site->on_device && site->all_frames.count
               ? vec_last(&site->all_frames)->function
               : NULL;
}

static bool lacks_barrier(const struct finding *finding) {
    return is_same_text(finding->cause, CAUSE_MISSING_BARRIER);
}

// A read that does not wait for the write finds the memory unwritten.
static bool reads_too_early(const struct finding *race, const struct finding *read) {
    if (race->kind != FINDING_RACE || read->kind != FINDING_UNINIT || !race->breadth ||
        !read->facts.object || !has_place(race, read->sites.items))
        return false;
    return is_same_text(race->facts.object, read->facts.object) ||
           (lacks_barrier(race) && race->layout.is_per_block && read->layout.is_per_block);
}

// An overrun of a tensor goes ahead, and finds what lies beyond it unwritten.
static bool reads_padding(const struct finding *overrun, const struct finding *read) {
    const struct finding_site *source = NULL;
    EACH(site, &read->sites)
        source = strcmp(site->role, "read") != 0 ? source : site;
    return overrun->kind == FINDING_OUT_OF_BOUNDS && read->kind == FINDING_UNINIT && source &&
           strstr(overrun->facts.object ?: "", "tensor") &&
           !strcmp(overrun->sites.items->role, "read") && has_place(overrun, source);
}

// Updates that are lost also write equal values.
static bool is_part_of_update(const struct finding *warning, const struct finding *error) {
    return warning->breadth && error->breadth >= warning->breadth &&
           has_place(error, &warning->sites.items[0]) && has_place(error, &warning->sites.items[1]);
}

// Machine code has no lines to join the read and the write of one statement.
static bool is_one_update(const struct finding *a, const struct finding *b) {
    return a->facts.address && a->facts.address == b->facts.address && a->facts.object &&
           is_same_text(a->facts.object, b->facts.object) &&
           !a->sites.items->all_frames.items->file &&
           strcmp(a->sites.items->role, b->sites.items->role) != 0;
}

static bool is_too_small(const struct finding *overrun) {
    return is_same_text(overrun->cause, "elements-for-bytes");
}

// Whether the other overrun is of the same object, whose size its last site gave, and stays within
// the size that was meant.
static bool would_then_fit(const struct finding *small, const struct finding *other) {
    struct layout_span reach = layout_extent(&other->layout);
    return other->layout.element_size && is_same_text(small->facts.object, other->facts.object) &&
           is_same_place(vec_last(&small->sites), vec_last(&other->sites)) && reach.start >= 0 &&
           reach.end <= layout_extent(&small->layout).end;
}

bool finding_leads(const struct finding *a, const struct finding *b) {
    if (a->kind != b->kind)
        return b->kind == FINDING_UNINIT;
    if (a->is_doubtful != b->is_doubtful)
        return b->is_doubtful;
    return a->breadth > b->breadth || (a->cause && !b->cause);
}

// A launch that failed leaves its whole output unwritten.
static bool downloads_nothing(const struct finding *call, const struct finding *download) {
    const struct layout_span *gap = download->layout.spans[SPAN_UNWRITTEN];
    return call->kind == FINDING_API_ERROR && strstr(call->facts.call ?: "", "Launch") &&
           download->kind == FINDING_UNINIT && download->is_doubtful && span_is_used(gap) &&
           (uint64_t)(gap->end - gap->start) == download->layout.object_size;
}

// How many of the outermost calls the two sides of a race have in common.
static size_t count_shared_calls(const struct finding *race) {
    const struct finding_stack *a = &race->sites.items[0].frames, *b = &race->sites.items[1].frames;
    size_t count = 0;
    while (count + 1 < MIN(a->count, b->count) &&
           is_same_line(&a->items[a->count - 1 - count], &b->items[b->count - 1 - count]))
        count++;
    return count;
}

// A function that races within itself does so wherever it is called from.
static bool are_in_one_function(const struct finding *a, const struct finding *b) {
    for (size_t side = 0; side < 2; side++) {
        struct finding_site one = a->sites.items[side], other = b->sites.items[side];
        one.frames.count -= count_shared_calls(a);
        other.frames.count -= count_shared_calls(b);
        if (!is_same_place(&one, &other))
            return false;
    }
    return true;
}

bool report_is_same_cause(const struct report_entry *first, const struct report_entry *second) {
    const struct finding *a = &first->finding, *b = &second->finding;
    if (first->type != MESSAGE_FINDING || second->type != MESSAGE_FINDING)
        return false;
    if (downloads_nothing(a, b))
        return true;
    if (!kernel_of(a) || !is_same_text(kernel_of(a), kernel_of(b)))
        return false;
    if (a->is_doubtful != b->is_doubtful)
        return a->is_doubtful ? is_part_of_update(a, b) : is_part_of_update(b, a);
    if (a->kind != b->kind)
        return reads_too_early(a, b) || reads_too_early(b, a) || reads_padding(a, b) ||
               reads_padding(b, a);
    if (is_one_update(a, b))
        return true;
    if (a->kind == FINDING_OUT_OF_BOUNDS && (is_too_small(a) || is_too_small(b)))
        return is_too_small(a) ? would_then_fit(a, b) : would_then_fit(b, a);
    if (!is_same_text(a->cause, b->cause))
        return false;
    if (a->kind == FINDING_OUT_OF_BOUNDS) // a guard serves every buffer
        return a->cause && is_same_text(a->advice, b->advice);
    // __syncthreads() also does the work of __syncwarp(), so their advice need not be the same.
    if (!a->breadth || !b->breadth || (!lacks_barrier(a) && !is_same_text(a->advice, b->advice)))
        return false;
    EACH(site, &b->sites)
        if (is_access(site) && has_place(a, site))
            return true;
    return are_in_one_function(a, b);
}

// The other's lines go after the leader's own. Returns false if they do not fit.
static bool take_lines(struct report *report, struct finding *leader, const struct finding *other) {
    struct finding joined = *leader;
    size_t at = 0;
    while (at < joined.sites.count && is_access(&joined.sites.items[at]))
        at++;
    EACH(site, &other->sites) {
        if (!is_access(site) || has_place(&joined, site))
            continue;
        if (joined.sites.count == MAX_FINDING_SITES)
            return false;
        struct finding_site *place = &joined.sites.items[at++];
        memmove(place + 1, place, (++joined.sites.count - at) * sizeof *place);
        *place = *site;
        place->is_culprit = false;
        place->label = arena_printf(&report->arena, "likewise the %s", site->role);
    }
    *leader = joined;
    return true;
}

static bool absorb(struct report *report, struct report_entry *leader, struct report_entry *other) {
    bool takes_over = finding_leads(&other->finding, &leader->finding);
    struct finding joined = takes_over ? other->finding : leader->finding;
    bool is_same_kind = leader->finding.kind == other->finding.kind;
    if (is_same_kind &&
        !take_lines(report, &joined, takes_over ? &leader->finding : &other->finding))
        return false;
    memcpy(joined.order, leader->finding.order, sizeof joined.order);
    leader->is_shown &= !takes_over && joined.sites.count == leader->finding.sites.count;
    other->finding = takes_over ? leader->finding : other->finding;
    leader->finding = joined;
    leader->count = is_same_kind ? leader->count + other->count
                    : takes_over ? other->count
                                 : leader->count;
    vec_push(&report->folded, other);
    return true;
}

static bool fold_once(struct report *report) {
    report_entries *findings = &report->findings;
    size_t kept = 0, before = findings->count;
    EACH(entry, findings) {
        bool is_folded = false;
        for (size_t i = kept - MIN(kept, FOLDING_REACH); i < kept && !is_folded; i++)
            is_folded = report_is_same_cause(findings->items[i], *entry) &&
                        absorb(report, findings->items[i], *entry);
        if (!is_folded)
            findings->items[kept++] = *entry;
    }
    findings->count = kept;
    return kept < before;
}

// A later finding may be the link between two earlier ones.
void report_fold(struct report *report) {
    while (fold_once(report))
        ;
}
