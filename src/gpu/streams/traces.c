#include "gpu/streams/traces.h"

#include "gpu/machine/layout.h"

// Two patterns that do not meet in so many runs have repeated themselves by then.
enum { MOST_RUNS_COMPARED = 4096 };

struct probe_set {
    uint8_t is_hit[PROBES];
};

struct trace_set *trace_set_create(void) {
    struct trace_set *footprint = NEW(struct trace_set);
    footprint->users = 1;
    return footprint;
}

void trace_set_release(struct trace_set *footprint) {
    if (!footprint || --footprint->users)
        return;
    EACH(trace, &footprint->traces) {
        vec_deinit(&trace->stripes);
        free(trace->probes);
    }
    vec_deinit(&footprint->traces);
    free(footprint);
}

static uint64_t end_of(const struct stripes *stripes) {
    return stripes->start + (stripes->count - 1) * stripes->stride + stripes->size;
}

void trace_set_add_stripes(struct trace_set *footprint, enum trace_kind kind,
                           struct stripes stripes) {
    vec_push(&footprint->traces, (struct trace){kind, .extent = {stripes.start, end_of(&stripes)}});
    vec_push(&vec_last(&footprint->traces)->stripes, stripes);
}

void trace_set_add_probes(struct trace_set *footprint, enum trace_kind kind, struct range object,
                          const uint8_t *is_hit) {
    struct probe_set *probes = xmalloc(sizeof *probes);
    is_hit ? memcpy(probes->is_hit, is_hit, PROBES) : memset(probes->is_hit, true, PROBES);
    vec_push(&footprint->traces, (struct trace){kind, .extent = object, .probes = probes});
}

void trace_append(struct trace *trace, struct range run) {
    struct stripes *last = trace->stripes.count ? vec_last(&trace->stripes) : NULL;
    uint64_t size = run.end - run.start;
    if (last && last->size == size && last->count == 1)
        last->stride = run.start - last->start;
    if (last && last->size == size && run.start == last->start + last->count * last->stride)
        last->count++;
    else
        vec_push(&trace->stripes, (struct stripes){run.start, size, 0, 1});
}

static void spell_out_probes(struct trace *trace) {
    struct range object = trace->extent;
    uint64_t last = 0;
    for (uint32_t probe = 0; trace->probes && probe < PROBES; probe++) {
        uint64_t address = probe_address(object.start, object.end - object.start, probe);
        if (trace->probes->is_hit[probe] && address > last)
            trace_append(trace, (struct range){last = address, address + 1});
    }
    free(trace->probes);
    trace->probes = NULL;
}

// The first run that ends above the address.
static uint64_t run_after(const struct stripes *stripes, uint64_t address) {
    if (address < stripes->start + stripes->size)
        return 0;
    return stripes->count > 1 ? (address - stripes->start - stripes->size) / stripes->stride + 1
                              : 1;
}

static uint64_t stripes_meet(const struct stripes *a, const struct stripes *b) {
    uint64_t at = MAX(a->start, b->start), most = a->stride == b->stride ? 4 : MOST_RUNS_COMPARED;
    for (uint64_t i, j;
         most-- && (i = run_after(a, at)) < a->count && (j = run_after(b, at)) < b->count;) {
        uint64_t next = MAX(a->start + i * a->stride, b->start + j * b->stride);
        if (next <= at)
            return at;
        at = next;
    }
    return 0;
}

uint64_t traces_meet(struct trace *a, struct trace *b) {
    if (!ranges_overlap(a->extent, b->extent))
        return 0;
    spell_out_probes(a);
    spell_out_probes(b);
    for (size_t i = 0, j = 0; i < a->stripes.count && j < b->stripes.count;) {
        const struct stripes *x = &a->stripes.items[i], *y = &b->stripes.items[j];
        uint64_t address = stripes_meet(x, y);
        if (address)
            return address;
        end_of(x) < end_of(y) ? i++ : j++;
    }
    return 0;
}
