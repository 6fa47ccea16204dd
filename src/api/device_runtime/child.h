// child.h: a kernel launch from device code, from its buffer of parameters to its stream.
#pragma once

#include "api/device_runtime/child_work.h"
#include "api/kernel/launch.h"

// Fills in the record of the kernel at a device address, as loaded on the caller's device.
status child_find_kernel(struct caller caller, uint64_t address, struct function *function);

// The kernel's address may be 0, if the launch will give it and the configuration.
status child_create_buffer(struct caller caller, uint64_t kernel, struct launch_request request,
                           uint64_t *buffer);
// With a kernel of 0, takes it and the configuration from the buffer.
status child_launch(struct caller caller, uint64_t buffer, uint64_t kernel,
                    struct launch_request request, uint64_t stream);
