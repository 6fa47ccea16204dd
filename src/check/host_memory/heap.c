#include "check/host_memory/heap.h"

#include "base/spinlock.h"
#include "check/finding_builder.h"
#include "loader/libc_calls.h"

#include <errno.h>
#include <sys/mman.h>

// Each granule of the heap has a mark, which says whether a block starts there and where one ends.
// The allocator's headers keep any two blocks' marks apart.
enum { GRANULE = 16, ENDS = GRANULE, STARTS = 2 * GRANULE };
enum { REGION_BITS = 28, ADDRESS_BITS = 47, MOST_SLACK = 1 << 20 };

static uint8_t *_Atomic *regions;

struct loan {
    uint64_t address, size;
    struct work work;
};

static struct {
    struct spinlock lock;
    atomic_bool has_any;
    VEC(struct loan) list;
} loans;

static void *(*real_malloc)(size_t), *(*real_calloc)(size_t, size_t);
static void *(*real_realloc)(void *, size_t), *(*real_aligned_alloc)(size_t, size_t);
static void *(*real_memalign)(size_t, size_t);
static int (*real_posix_memalign)(void **, size_t, size_t);
static size_t (*real_malloc_usable_size)(void *);
static void (*real_free)(void *);

// NULL if its region has no marks.
static uint8_t *mark_at(uint64_t address) {
    uint8_t *region =
        regions && !(address >> ADDRESS_BITS) ? regions[address >> REGION_BITS] : NULL;
    return region ? region + address % (1 << REGION_BITS) / GRANULE : NULL;
}

static uint8_t marked(uint64_t address) {
    const uint8_t *mark = mark_at(address);
    return mark ? *mark : 0;
}

static uint8_t *require_mark(uint64_t address) {
    if (mark_at(address) || address >> ADDRESS_BITS)
        return mark_at(address);
    int program_errno = errno;
    size_t size = (1 << REGION_BITS) / GRANULE;
    uint8_t *region = mmap(NULL, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
            *none = NULL;
    if (region != MAP_FAILED &&
        !atomic_compare_exchange_strong(&regions[address >> REGION_BITS], &none, region))
        munmap(region, size);
    errno = program_errno;
    return mark_at(address);
}

// Our own blocks are many, and no copy uses them.
static void *add_block(void *block, size_t size, const void *caller) {
    uint64_t end = (uint64_t)block + size;
    uint8_t *first = block && !is_own_code(caller) ? require_mark((uint64_t)block) : NULL,
            *last = first ? require_mark(end) : NULL;
    if (last) {
        *last = ENDS | end % GRANULE;
        *first = (first == last ? *last : 0) | STARTS;
    }
    return block;
}

static void remove_block(void *block) {
    uint64_t start = (uint64_t)block;
    if (start % GRANULE || !(marked(start) & STARTS))
        return;
    uint64_t end = start + real_malloc_usable_size(block), at = end;
    while (at > start && end - at < MOST_SLACK && !(marked(at) & ENDS))
        at -= MIN(GRANULE, at - start);
    if (marked(at) & ENDS)
        *mark_at(at) = 0;
    *mark_at(start) = 0;
}

static void report_early_free(const struct loan *loan) {
    const struct host_stack *stack = host_stack_capture(NULL);
    struct finding_builder builder;
    if (!builder_begin(&builder, (struct occurrence){FINDING_USE_AFTER_FREE, loan->work.host_stack,
                                                     stack, .count = 1}))
        return;
    builder.message.finding.message = builder_printf(
        &builder, "%s may read its source after the host has freed it", loan->work.function);
    builder.message.finding.advice = "wait for the stream before the free, or use "
                                     "cudaMemcpySrcAccessOrderDuringApiCall";
    builder_add_host(&builder, "call", "called", loan->work.host_stack)->is_culprit = true;
    builder_add_host(&builder, "free", "freed", stack);
    builder_send(&builder);
}

static void check_loans(void *block) {
    struct loan found = {0};
    if (!loans.has_any || !(marked((uint64_t)block) & STARTS))
        return;
    uint64_t size = real_malloc_usable_size(block);
    spinlock_take(&loans.lock);
    EACH(loan, &loans.list)
        found = loan->address - (uint64_t)block < size ? *loan : found;
    spinlock_release(&loans.lock);
    if (found.size)
        report_early_free(&found);
}

#define CALLER __builtin_return_address(0)

static void *hook_malloc(size_t size) {
    return add_block(real_malloc(size), size, CALLER);
}

static void *hook_calloc(size_t count, size_t size) {
    return add_block(real_calloc(count, size), count * size, CALLER);
}

static void *hook_realloc(void *block, size_t size) {
    remove_block(block);
    return add_block(real_realloc(block, size), size, CALLER);
}

static void *hook_aligned_alloc(size_t alignment, size_t size) {
    return add_block(real_aligned_alloc(alignment, size), size, CALLER);
}

static void *hook_memalign(size_t alignment, size_t size) {
    return add_block(real_memalign(alignment, size), size, CALLER);
}

static int hook_posix_memalign(void **block, size_t alignment, size_t size) {
    int error = real_posix_memalign(block, alignment, size);
    add_block(error ? NULL : *block, size, CALLER);
    return error;
}

// Whoever asks may use the slack.
static size_t hook_malloc_usable_size(void *block) {
    remove_block(block);
    return real_malloc_usable_size(block);
}

static void hook_free(void *block) {
    check_loans(block);
    remove_block(block);
    real_free(block);
}

// What clears marks comes first, so that none is ever left behind.
void heap_watch(void) {
    regions = sparse_alloc(sizeof *regions << (ADDRESS_BITS - REGION_BITS));
    REDIRECT(malloc_usable_size);
    REDIRECT(free);
    REDIRECT(realloc);
    REDIRECT(malloc);
    REDIRECT(calloc);
    REDIRECT(aligned_alloc);
    REDIRECT(memalign);
    REDIRECT(posix_memalign);
}

static void report_overrun(const struct host_range *range, uint64_t end) {
    const struct host_stack *stack = host_range_stack(range);
    struct finding_builder builder;
    if (!builder_begin(&builder, (struct occurrence){FINDING_OUT_OF_BOUNDS, stack, .count = 1}))
        return;
    uint64_t start = end / GRANULE * GRANULE;
    while (start && !(marked(start) & STARTS))
        start -= GRANULE;
    builder.message.finding.message =
        builder_printf(&builder,
                       "the %s of %s is a range of %s bytes that runs %s past the end of a %s-byte "
                       "block on the host's heap",
                       range->role, range->function, GROUPED(range->size),
                       GROUPED(range->address + range->size - end), GROUPED(end - start));
    uint64_t room = end - start;
    if (range->address == start && (range->size == 4 * room || range->size == 8 * room)) {
        builder.message.finding.cause = "elements-for-bytes";
        builder.message.finding.advice = builder_printf(
            &builder,
            "the copy is exactly %s times the block; check that both sizes count bytes, "
            "and not elements",
            GROUPED(range->size / room));
    }
    builder.message.finding.facts =
        (struct finding_facts){range->address, range->size, .call = range->function};
    builder_add_host(&builder, "call", "called", stack)->is_culprit = true;
    builder_send(&builder);
}

bool heap_check_range(const struct host_range *range) {
    uint64_t stop = MIN(range->address + range->size, UINT64_C(1) << ADDRESS_BITS);
    for (uint64_t at = range->address / GRANULE * GRANULE, next; at < stop; at = next) {
        next = round_up(at + 1, 1 << REGION_BITS);
        for (const uint8_t *mark = mark_at(at); mark && at < MIN(next, stop);
             at += GRANULE, mark++) {
            if ((*mark & ENDS) && at + *mark % GRANULE - range->address < range->size) {
                report_overrun(range, at + *mark % GRANULE);
                return false;
            }
        }
    }
    return true;
}

void heap_lend(uint64_t address, uint64_t size, const struct work *work) {
    spinlock_take(&loans.lock);
    vec_push(&loans.list, (struct loan){address, size, *work});
    loans.has_any = true;
    spinlock_release(&loans.lock);
}

void heap_before_wait(const struct moment *moment) {
    size_t kept = 0;
    if (!loans.has_any)
        return;
    spinlock_take(&loans.lock);
    EACH(loan, &loans.list)
        if (!moment_includes(moment, &loan->work))
            loans.list.items[kept++] = *loan;
    loans.has_any = (loans.list.count = kept);
    spinlock_release(&loans.lock);
}
