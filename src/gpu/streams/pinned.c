#include "gpu/streams/pinned.h"

#include <sys/mman.h>

#include "base/monotonic.h"
#include "check/host_memory/io.h"
#include "check/python.h"
#include "check/race/race_report.h"
#include "gpu/budget/deep.h"
#include "gpu/engine.h"
#include "gpu/memory/allocations.h"
#include "gpu/streams/order.h"

enum { MOST_PROTECTED = 64 };

struct protection {
    struct range pages;
    struct work copy;
    bool is_written; // by the copy, so that the host may not even read it
    struct budget_grant grant;
};

// The I/O hooks look here without the lock first, since the driver's own threads use them too.
static struct {
    struct protection items[MOST_PROTECTED];
    atomic_size_t count;
} protections;
static _Thread_local struct protection lent;

static void set_access(const struct protection *protection, int access) {
    double start = monotonic_seconds();
    mprotect((void *)protection->pages.start, protection->pages.end - protection->pages.start,
             access);
    budget_spend(protection->grant, monotonic_seconds() - start);
}

static void open_pages(size_t index) {
    set_access(&protections.items[index], PROT_READ | PROT_WRITE);
    protections.items[index] = *vec_last(&protections);
    protections.count--;
}

static void report(const struct protection *protection, uint64_t address, bool is_write,
                   const struct host_stack *stack) {
    const struct object *object = &allocation_at(address)->object;
    report_race((struct race_side){protection->is_written ? "write" : "read",
                                   protection->is_written, .work = protection->copy},
                (struct race_side){is_write ? "write" : "read", is_write, .work.host_stack = stack},
                object, address - object->base, NULL, USUAL_CAUSE);
}

// MOST_PROTECTED if there is none.
static size_t find_protection(struct range range, bool is_write) {
    for (size_t i = 0; i < protections.count; i++)
        if (ranges_overlap(protections.items[i].pages, range) &&
            (is_write || protections.items[i].is_written))
            return i;
    return MOST_PROTECTED;
}

static bool has_protections(void) {
    return protections.count;
}

static uint64_t lend(uint64_t address, uint64_t size, bool is_write) {
    struct range range = {address, address + size};
    uint64_t clash = 0;
    if (find_protection(range, is_write) == MOST_PROTECTED)
        return 0;
    engine_lock();
    for (size_t index; (index = find_protection(range, is_write)) < MOST_PROTECTED;
         open_pages(index)) {
        uint64_t first = MAX(address, protections.items[index].pages.start);
        lent = !clash || first < clash ? protections.items[index] : lent;
        clash = MAX(address, lent.pages.start);
    }
    engine_unlock();
    return clash;
}

static void on_race(uint64_t address, bool is_write) {
    const struct host_stack *stack = program_stack();
    engine_lock();
    if (allocation_at(address))
        report(&lent, address, is_write, stack);
    engine_unlock();
}

static void watch_io(void) {
    static const struct io_watcher watcher = {has_protections, lend, on_race};
    static bool is_watching;
    if (!is_watching)
        io_watch(&watcher);
    is_watching = true;
}

static void protect(const struct work *copy, struct side side, bool is_written) {
    struct gpu_allocation *allocation =
        side.size && !side.rows ? allocation_at(side.address) : NULL;
    struct range pages = {round_up(side.address, PAGE_BYTES),
                          (side.address + side.size) / PAGE_BYTES * PAGE_BYTES};
    if (!allocation || pages.start >= pages.end || allocation->source != SOURCE_ALLOCATOR ||
        allocation->object.is_freed)
        return;
    // Registered memory that is only read may have been read-only to begin with.
    if (allocation->object.kind != OBJECT_PINNED &&
        !(allocation->object.kind == OBJECT_REGISTERED && is_written))
        return;
    for (size_t i = protections.count; i--;)
        if (ranges_overlap(protections.items[i].pages, pages))
            open_pages(i);
    struct deep_choice choice =
        protections.count < MOST_PROTECTED
            ? deep_choose_for_host(hash_word((uintptr_t)copy->host_stack, side.size))
            : (struct deep_choice){0};
    if (!choice.depth)
        return;
    allocation->was_protected = true;
    watch_io();
    protections.items[protections.count] =
        (struct protection){pages, *copy, is_written, choice.grant};
    protections.count++;
    set_access(vec_last(&protections), is_written ? PROT_NONE : PROT_READ);
}

// A debugger would stop at the faults, and a host function that is on its way may free the host.
void pinned_protect(const struct work *copy, struct transfer transfer) {
    if (engine.is_debugged || order_may_be_held_up())
        return;
    protect(copy, transfer.from, false);
    protect(copy, transfer.to, true);
}

void pinned_release(void) {
    for (size_t i = protections.count; i--;)
        if (!work_is_pending(&protections.items[i].copy))
            open_pages(i);
}

void pinned_release_all(void) {
    while (protections.count)
        open_pages(0);
}

bool pinned_fault(uint64_t address, bool is_write, bool is_in_driver) {
    size_t index = find_protection((struct range){address, address + 1}, is_write);
    if (index < MOST_PROTECTED) {
        if (!is_in_driver)
            report(&protections.items[index], address, is_write,
                   python_stack() ?: host_stack_capture_fault());
        open_pages(index);
        return true;
    }
    // Another thread may have opened them meanwhile.
    const struct gpu_allocation *allocation = allocation_at(address);
    return allocation && address < allocation_end(allocation) && allocation->was_protected &&
           !allocation->object.is_freed;
}
