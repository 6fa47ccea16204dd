// stubs.h: scraps of machine code that lead a call on to one of our functions. They last as long as
// the process. Only the dynamic linker's thread makes them, under its lock.
#pragma once

#include <stdint.h>

// The first two bytes of a movabs to each.
enum stub_register {
    FIRST_ARGUMENT = 0xbf48,
    FOURTH_ARGUMENT = 0xb948,
    SIXTH_ARGUMENT = 0xb949,
    REGISTER_R11 = 0xbb49
};

struct __attribute__((packed)) jump {
    uint16_t move;
    const void *target;
    uint8_t leap[3];
};

// movabs $target, %r10; jmp *%r10
static inline struct jump jump_to(const void *target) {
    return (struct jump){0xba49, target, {0x41, 0xff, 0xe2}};
}

// Puts a value in a register, and jumps to `target`. These return NULL if memory has run out.
const void *stub_create(enum stub_register place, const void *value, const void *target);

// Jumps to wherever the slot points at the time.
const void *stub_create_indirect(const void *slot);
