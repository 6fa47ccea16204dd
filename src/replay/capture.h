// capture.h: for --save-launch, keeps what a launch finds in memory, and saves it if the launch has
// an error that no earlier one had.
//
// Callers hold the engine's lock. Without that option there are no captures, and these take NULL.
#pragma once

#include "cpu/events.h"

struct capture;

// From now on, it takes the errors that are found in this kernel.
struct capture *capture_open(const struct kernel *kernel);

// Makes part of an object's data current, for memory that is fetched as it is needed.
typedef void object_fetcher(struct object *object, uint64_t offset, uint64_t size);
// Call before any checker is attached. `fetch` may be NULL.
void capture_attach(struct capture *capture, struct launch *launch, object_fetcher *fetch);

// For an error that has yet to be reported, and will be where it cannot be saved.
void capture_expect_error(struct capture *capture, const char *kind);
bool capture_has_errors(const struct capture *capture);
// Each completes "the launch could not be saved, because" or "it may differ, because".
void capture_give_up(struct capture *capture, const char *why);
void capture_add_caveat(struct capture *capture, const char *why);

// For a launch that another capture has saved.
void capture_forget_errors(struct capture *capture);

// Saves it if that is due, and returns whether it was. The launch and its memory must still be
// there.
bool capture_close(struct capture *capture);
