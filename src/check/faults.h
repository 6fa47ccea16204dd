// faults.h: turns faulty accesses, frees and assertions into findings.
#pragma once

#include "check/finding_builder.h"

extern const struct observer fault_observer;

enum finding_kind kind_of_fault(enum fault_kind fault);
// Writes the message of a fault, whose warp and operation may be NULL. Returns its site's role.
const char *describe_fault(struct finding_builder *builder, const struct fault *fault,
                           unsigned alignment);

// Says why `address` cannot be freed. `object` is the one that it is in or near, if any.
void describe_bad_free(struct finding_builder *builder, const char *function, uint64_t address,
                       const struct object *object, uint64_t object_base);

// Host code touched a device address. Call from the signal handler.
void report_host_access(uint64_t address, bool is_write);
void report_host_access_to(const struct object *object, uint64_t address, bool is_write);
// Reports a buffer in the device's addresses that Linux was given, unless the host may use all of
// it.
void report_system_call(uint64_t address, uint64_t size, bool is_write);

void report_leak(const struct object *object);
void report_leaks(void); // of every live allocation
