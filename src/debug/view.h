// view.h: one thread's registers and memory, laid out as its twin's DWARF describes them.
//
// The engine interleaves lanes and gives each block its own shared memory, so gdb gets copies, at
// the addresses that the kernel's own pointers hold. We write them through a second mapping, which
// keeps the copying from setting off watchpoints.
#pragma once

#include "debug/live_threads.h"
#include "debug/loaded_twins.h"

// What the outermost frame of a view returns to.
struct view_caller {
    struct host_registers registers;
    uint64_t record, identity;
};

// Returns false, with errno set, if the addresses are not to be had.
bool view_init(void);
void view_list_variables(const struct module_twin *twin);

// These return the address of the innermost record.
uint64_t view_open(struct thread thread, unsigned bank, const struct view_caller *caller);
uint64_t view_open_host(unsigned bank, const struct view_caller *caller);
// Takes over whatever gdb has changed.
void view_close(struct thread thread, unsigned bank);

// Room for an aggregate that a function returns.
#define RESULT_ADDRESS (VIEW_WINDOW + PAGE_BYTES)
void *view_alias(uint64_t address);

// Reads what a view of the running thread would hold, with its record at RECORD_ADDRESS(0, 0), at
// a fraction of the cost of opening one. Returns false if it cannot tell.
bool view_peek(struct thread thread, uint64_t address, size_t size, uint64_t *value);

// Whether the address is one of a view's copies, and more narrowly of a frame's registers.
static inline bool is_in_view(uint64_t address) {
    return address >= LOCAL_WINDOW && address < TWIN_WINDOW;
}

static inline bool is_in_record(uint64_t address) {
    return address >= RECORD_ADDRESS(0, 0) && address < RECORD_ADDRESS(2, 0);
}

static inline uint32_t record_depth(uint64_t address) {
    return (uint32_t)(address % (UINT64_C(1) << BANK_BITS) >> RECORD_BITS);
}
