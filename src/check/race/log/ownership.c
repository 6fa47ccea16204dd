#include "check/race/log/ownership.h"

#include "base/spinlock.h"
#include "check/race/shadow/cell.h"

// A claim is a thread's number and then an enum claim.
enum { WRITTEN = CLAIM_WRITE, READ_BY_SEVERAL = CLAIM_COMMON_READ, STATE_BITS = 2, STATE_MASK = 3 };
enum { CONFLICT = 0, LAST_THREAD = (1 << (32 - STATE_BITS)) - 1 - WARP_SIZE };
enum { LINE_GRAINS = 32, LARGEST_GRAIN = 4, FAR_APART = 8 << 10 };

// A line is the claim on its first grain, and then its spread: each 2^spread grains belong to the
// next thread. An expanded line has a claim for each grain instead.
enum { SPREAD_SHIFT = 32 };
static const uint64_t EXPANDED = UINT64_C(1) << 40, LOCKED = UINT64_C(1) << 41;

void ownership_deinit(struct ownership *ownership) {
    sparse_free((void *)ownership->lines, ownership->line_count * sizeof *ownership->lines);
    sparse_free(ownership->grains, ownership->line_count * LINE_GRAINS * sizeof *ownership->grains);
    *ownership = (struct ownership){0};
}

bool ownership_begin(struct ownership *ownership, uint64_t bytes, unsigned access_size,
                     uint64_t threads) {
    uint8_t grain_shift = (uint8_t)__builtin_ctz(access_size | LARGEST_GRAIN);
    uint64_t line_count = (bytes >> grain_shift) / LINE_GRAINS + 1;
    if (threads >= LAST_THREAD)
        return false;
    if (ownership->line_count < line_count || ownership->next_thread + threads > LAST_THREAD) {
        ownership_deinit(ownership);
        void *(*allocate)(size_t) = is_likely_covered(bytes, threads) ? dense_alloc : sparse_alloc;
        ownership->lines = allocate(line_count * sizeof *ownership->lines);
        ownership->grains = allocate(line_count * LINE_GRAINS * sizeof *ownership->grains);
        ownership->line_count = line_count;
        ownership->next_thread = 1;
    }
    ownership->grain_shift = grain_shift;
    ownership->first_thread = ownership->next_thread;
    ownership->next_thread += (uint32_t)threads;
    return true;
}

// One access at work on the claims.
struct claimant {
    struct ownership *ownership;
    uint32_t oldest; // claims below it are forgotten
    bool is_contended;
    uint64_t held; // the line that it has locked, or NO_LINE
};

static const uint64_t NO_LINE = UINT64_MAX;

static inline uint32_t joined(uint32_t old, uint32_t claim, uint32_t oldest) {
    if (LIKELY(old < oldest))
        return claim;
    if ((old ^ claim) <= WRITTEN)
        return old | claim;
    return (old | claim) & WRITTEN ? CONFLICT : (old & ~STATE_MASK) | READ_BY_SEVERAL;
}

// A conflict leaves the claim as it was, for other workers that have yet to hear of it.
static inline bool take_grain(uint32_t *grain, uint32_t claim, uint32_t oldest) {
    uint32_t value = joined(*grain, claim, oldest);
    *grain = value == CONFLICT ? *grain : value;
    return value != CONFLICT;
}

// The usual cases for four threads at once: the grains are free, or theirs already.
static inline bool take_four(uint32_t *grains, uint32_t claim, uint32_t oldest) {
    typedef uint32_t four __attribute__((vector_size(16), aligned(4)));
    four old = *(four *)grains, ownership = claim + ((four){0, 1, 2, 3} << STATE_BITS);
    four is_live = old >= oldest, strays = is_live & (old ^ ownership) & ~(uint32_t)WRITTEN;
    uint64_t halves[2];
    memcpy(halves, &strays, sizeof halves);
    if (halves[0] | halves[1])
        return false;
    *(four *)grains = ownership | (old & is_live);
    return true;
}

static inline bool replace_line(const struct claimant *c, uint64_t line, uint64_t old,
                                uint64_t value) {
    if (c->is_contended)
        return atomic_compare_exchange_strong(&c->ownership->lines[line], &old, value);
    atomic_store_explicit(&c->ownership->lines[line], value, memory_order_relaxed);
    return true;
}

static inline uint64_t open_line(const struct claimant *c, uint64_t line) {
    uint64_t value = 0;
    for (unsigned spins = 0;
         (value = atomic_load_explicit(&c->ownership->lines[line], memory_order_relaxed)) & LOCKED;
         spins++)
        spin_wait(spins);
    return value;
}

static inline void release_line(struct claimant *c) {
    if (c->held != NO_LINE)
        atomic_store_explicit(&c->ownership->lines[c->held], EXPANDED | c->oldest,
                              memory_order_release);
    c->held = NO_LINE;
}

// Expands a line, and locks it if other workers could want it.
static inline void hold_line(struct claimant *c, uint64_t line) {
    if ((!c->is_contended &&
         atomic_load_explicit(&c->ownership->lines[line], memory_order_relaxed) ==
             (EXPANDED | c->oldest)) ||
        c->held == line)
        return;
    release_line(c);
    uint64_t old = 0;
    do
        old = open_line(c, line);
    while (!replace_line(c, line, old, LOCKED));
    c->held = line;
    uint32_t *grains = c->ownership->grains + line * LINE_GRAINS;
    if ((uint32_t)old < c->oldest)
        memset(grains, 0, LINE_GRAINS * sizeof *grains);
    else if (!(old & EXPANDED))
        for (uint32_t i = 0; i < LINE_GRAINS; i++)
            grains[i] = (uint32_t)old + (i >> (old >> SPREAD_SHIFT) << STATE_BITS);
}

// `count` grains, of which each 2^spread belong to the next thread.
static inline bool take_grains(struct claimant *c, uint64_t first, uint32_t count, uint32_t claim,
                               unsigned spread) {
    bool is_clear = true;
    for (uint32_t i = 0; i < count;) {
        hold_line(c, (first + i) / LINE_GRAINS);
        uint32_t *grains = c->ownership->grains + first, oldest = c->oldest;
        uint32_t end = MIN(count, i + LINE_GRAINS - (first + i) % LINE_GRAINS);
        for (; !spread && i + 4 <= end && take_four(&grains[i], claim + (i << STATE_BITS), oldest);)
            i += 4;
        for (; i < end; i++)
            is_clear &= take_grain(&grains[i], claim + (i >> spread << STATE_BITS), oldest);
    }
    return is_clear;
}

static inline bool take_line(struct claimant *c, uint64_t line, uint32_t claim, unsigned spread) {
    for (;;) {
        uint64_t old = open_line(c, line);
        if ((uint32_t)old >= c->oldest && old >> SPREAD_SHIFT != spread)
            break;
        uint64_t value = (uint64_t)spread << SPREAD_SHIFT | joined((uint32_t)old, claim, c->oldest);
        if ((uint32_t)value == CONFLICT)
            return false;
        if (value == old || replace_line(c, line, old, value))
            return true;
    }
    bool is_clear = take_grains(c, line * LINE_GRAINS, LINE_GRAINS, claim, spread);
    release_line(c);
    return is_clear;
}

static inline bool take_run(struct claimant *c, uint64_t first, uint32_t claim, unsigned spread) {
    if (first % LINE_GRAINS)
        return take_grains(c, first, WARP_SIZE << spread, claim, spread);
    for (uint32_t i = 0; i < 1U << spread; i++)
        if (!take_line(c, first / LINE_GRAINS + i,
                       claim + (i * LINE_GRAINS >> spread << STATE_BITS), spread))
            return false;
    return true;
}

static __attribute__((noinline)) bool take_lanes(struct claimant c, const struct access *access,
                                                 uint32_t claim) {
    unsigned shift = c.ownership->grain_shift;
    uint32_t *grains = c.ownership->grains, span = access->size - 1U;
    uint64_t start = access->start;
    bool is_clear = true;
    const uint32_t *offsets = access->offsets;
    // As in blocks that are 16 threads wide.
    if (access->is_in_halves && access->size == 1U << shift &&
        offsets[1] - offsets[0] == access->size &&
        !((start | offsets[0] | offsets[HALF_WARP]) & span)) {
        for (uint32_t lane = 0; lane < WARP_SIZE; lane += HALF_WARP)
            is_clear &= take_grains(&c, (start + access->offsets[lane]) >> shift, HALF_WARP,
                                    claim + (lane << STATE_BITS), 0);
        release_line(&c);
        return is_clear;
    }
    if (access->lanes == ALL_LANES && offsets[WARP_SIZE - 1] - offsets[0] > FAR_APART)
        EACH_LANE(lane) {
            __builtin_prefetch(&grains[(start + offsets[lane]) >> shift], 1);
            __builtin_prefetch(
                (void *)&c.ownership->lines[((start + offsets[lane]) >> shift) / LINE_GRAINS], 1);
        }
    // Two lanes say all that there is to say of one address.
    EACH_BIT(lane, access->is_uniform ? 3 : access->lanes) {
        uint64_t at = start + offsets[lane];
        for (uint64_t grain = at >> shift; grain <= (at + span) >> shift; grain++) {
            hold_line(&c, grain / LINE_GRAINS);
            is_clear &= take_grain(&grains[grain], claim + (lane << STATE_BITS), c.oldest);
        }
    }
    release_line(&c);
    return is_clear;
}

bool ownership_take(struct ownership *ownership, const struct access *access, uint32_t thread,
                    enum claim how, bool is_contended) {
    struct claimant c = {ownership, ownership->first_thread << STATE_BITS, is_contended, NO_LINE};
    uint32_t claim = (ownership->first_thread + thread) << STATE_BITS | how;
    unsigned shift = ownership->grain_shift, size = access->size;
    uint64_t at = access->start + access->offsets[0];
    if (!access->is_contiguous || (size & (size - 1)) || ((size | at) & ((1U << shift) - 1)))
        return take_lanes(c, access, claim);
    bool is_clear = take_run(&c, at >> shift, claim, (unsigned)__builtin_ctz(size) - shift);
    release_line(&c);
    return is_clear;
}
