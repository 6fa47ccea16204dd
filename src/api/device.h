// device.h: what the virtual GPUs say of themselves. They are all alike.
#pragma once

#include "api/call.h"
#include "finding/settings.h"

#define DEVICE_NAME "warpcheck virtual GPU"

enum {
    DEVICE_MULTIPROCESSORS = 32,
    // Programs written for the largest GPUs may count on this many being busy at once.
    DEVICE_LARGEST_GPU_MULTIPROCESSORS = 192,
    DEVICE_MAX_BLOCK_DEPTH = 64,
    DEVICE_MAX_GRID_SIDE = 65535, // in y and z
    DEVICE_DEFAULT_SHARED = 48 << 10,
    DEVICE_THREADS_PER_MULTIPROCESSOR = 2048,
    DEVICE_BLOCKS_PER_MULTIPROCESSOR = 32,
    DEVICE_PITCH_ALIGNMENT = 512,
    DEVICE_MAX_PARAMETER_BYTES = 32764,
};

int device_count(void);
uint64_t device_memory(void); // of each, in bytes

// Unless the user has chosen, the device is sm_80, or as much newer as the program's PTX needs.
unsigned device_architecture(void);
void device_require_architecture(unsigned architecture);
int device_max_shared(void); // per block, for kernels that opt in

status device_check(int ordinal);
status device_attribute(int *value, int attribute, int ordinal);
status device_properties(struct cudaDeviceProp *properties, int ordinal);
status device_check_location(CUmemLocation location);
status device_peer_attribute(int *value, int attribute, int ordinal, int peer);
status device_by_bus_id(int *ordinal, const char *text);
status device_bus_id(char *text, int size, int ordinal);
CUuuid device_uuid(int ordinal);
