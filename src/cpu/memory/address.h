// address.h: the virtual GPU's address map.
//
// Every object has a slot of its own, far from any other. An address that strays from an object
// therefore still names it, and finding the object takes one shift. The windows lie where Linux
// maps nothing unasked, so the host faults on device memory without our reserving it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ALLOCATION_WINDOW UINT64_C(0x200000000000)
#define HEAP_WINDOW UINT64_C(0x400000000000)
#define LOCAL_WINDOW UINT64_C(0x480000000000)
#define SHARED_WINDOW UINT64_C(0x4d0000000000)
#define PARAMETER_WINDOW UINT64_C(0x4e0000000000)
#define FUNCTION_WINDOW UINT64_C(0x4f0000000000)
#define WINDOWS_END UINT64_C(0x500000000000)

// Each window has 2^BITS bytes, in slots of 2^SLOT_BITS.
enum {
    ALLOCATION_BITS = 45,
    ALLOCATION_SLOT_BITS = 24,
    HEAP_BITS = 43,
    HEAP_SLOT_BITS = 19,
    LOCAL_BITS = 42,
    LOCAL_SLOT_BITS = 20,
    SHARED_BITS = 32, // compiled code keeps shared addresses in 32-bit registers
    SHARED_SLOT_BITS = 19,
    PARAMETER_BITS = 36,
    PARAMETER_SLOT_BITS = 20,
    FUNCTION_BITS = 40,
    FUNCTION_SLOT_BITS = 8,
};

enum { SHARED_SLOT_RESERVED, SHARED_SLOT_DYNAMIC, SHARED_SLOT_FIRST_STATIC };
enum { RESERVED_SHARED_BYTES = 1024 };

#define IN_WINDOW(address, name) (((address)-name##_WINDOW) >> name##_BITS == 0)
#define SLOT_COUNT(name) (UINT64_C(1) << (name##_BITS - name##_SLOT_BITS))
#define SLOT_OF(address, name) (((address)-name##_WINDOW) >> name##_SLOT_BITS)
// An object starts a quarter of the way into its slot, which leaves room on both sides.
#define SLOT_ADDRESS(slot, name) \
    (name##_WINDOW + ((4 * (uint64_t)(slot) + 1) << (name##_SLOT_BITS - 2)))

static inline bool is_device_address(uint64_t address) {
    return address - ALLOCATION_WINDOW < WINDOWS_END - ALLOCATION_WINDOW;
}
