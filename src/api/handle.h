// handle.h: the opaque handles that programs hold. A handle is a number that is never reused, so
// a stale or made-up one is an error and not a crash.
#pragma once

#include "api/call.h"

enum handle_kind {
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_LIBRARY,
    HANDLE_FUNCTION,
    HANDLE_CONTEXT,
    HANDLE_ARRAY,
    HANDLE_MIPMAP,
    HANDLE_POOL,
    HANDLE_PHYSICAL,
    HANDLE_GRAPH,
    HANDLE_NODE,
    HANDLE_EXECUTABLE,
    HANDLE_CONDITION,
    HANDLE_USER_OBJECT,
};

void *handle_create(enum handle_kind kind, void *target);
void *handle_target(enum handle_kind kind, const void *handle); // NULL if it is not valid
// Like handle_target, but fails the call with the reason.
status handle_resolve(enum handle_kind kind, const void *handle, void *target_pointer);
void handle_destroy(const void *handle);
// Passes each target of a kind to `destroy`, which frees it and returns true if it is the device's.
void handle_destroy_on_device(enum handle_kind kind, int device,
                              bool (*destroy)(void *target, int device));
