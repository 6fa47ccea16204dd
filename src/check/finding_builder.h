// finding_builder.h: writes up a finding and sends it, once for each place in the code.
#pragma once

#include "check/host_stack.h"
#include "cpu/events.h"
#include "finding/wire.h"

struct draft {
    struct message message;
    struct arena arena;
};

// What makes two findings the same, and how many times this one has just happened.
struct occurrence {
    enum finding_kind kind;
    const void *first, *second;
    uint64_t variant;
    uint64_t count;
    struct block *block; // NULL in host code
};

// Counts the occurrence. Returns true if the caller should now fill in the draft and send it:
// the first time, and again if it comes from an earlier block, so that workers' timing does not
// decide which thread is named.
bool draft_begin(struct draft *draft, struct occurrence occurrence);
// Adds to the count of an occurrence that has been through draft_begin.
void draft_count_again(struct occurrence occurrence);
// Takes back so many occurrences. A finding whose count ends at 0 is not reported.
void draft_withdraw(struct occurrence occurrence);

// Like draft_begin, for a note or refusal, which is sent once for each `key`, or always if that is
// NULL.
bool draft_begin_notice(struct draft *draft, enum message_type type, const void *key);
void draft_send(struct draft *draft);

// While this is on, what the CPU engine's blocks do yields no finding.
void draft_mute_blocks(bool is_on);

// Makes a finding a note, as the affair of this library.
void draft_make_note(struct draft *draft, const char *library);

// Until it is called with NULL, launches are this library's, and what their threads do among
// themselves yields notes.
void draft_excuse_library(const char *library);

// Sends a note or refusal with no site, unless the same text has been sent before.
void notice(enum message_type type, const char *format, ...) PRINTF_LIKE(2);

// A launch as reports need it, perhaps long after it ended.
struct launch_summary {
    struct kernel *kernel;
    uint32_t grid[3], shape[3], dynamic_shared_bytes;
    const struct host_stack *host_stack;
    const struct site *parent_site; // if device code launched it
};
struct launch_summary summarise_launch(const struct launch *launch);

// The first culprit gives the finding its headline. Labels are copied.
struct finding_site *draft_add_device(struct draft *draft, const char *role, const char *label,
                                      const struct site *site);
struct finding_site *draft_add_frames(struct draft *draft, const char *role, const char *label,
                                      const source_stack *stack);
struct finding_site *draft_add_host(struct draft *draft, const char *role, const char *label,
                                    const struct host_stack *stack);
void draft_add_thread(struct draft *draft, const char *role, const char *label,
                      const struct site *site, const struct launch_summary *launch, uint64_t block,
                      unsigned thread);
void draft_add_lane(struct draft *draft, const char *role, const char *label,
                    const struct site *site, const struct warp *warp, unsigned lane);
void draft_add_launch(struct draft *draft, const char *label, const struct launch_summary *launch);
void draft_add_current_launch(struct draft *draft, const struct launch *launch);
void draft_add_history(struct draft *draft, const struct object *object); // its allocation and free

// Phrases, kept in the draft's arena.
const char *draft_object(struct draft *draft, const struct object *object); // "a 4,000-byte buffer"
const char *draft_position(struct draft *draft, const struct object *object, int64_t offset,
                           uint64_t size);
const char *draft_configuration(struct draft *draft,
                                const struct launch_summary *launch); // "<<<4, 256>>>"
#define draft_printf(draft, ...) arena_printf(&(draft)->arena, __VA_ARGS__)

static inline const char *effect_name(unsigned effects) {
    return !(effects & EFFECT_WRITE) ? "read" : effects & EFFECT_READ ? "atomic" : "write";
}
