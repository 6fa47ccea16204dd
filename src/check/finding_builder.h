// finding_builder.h: writes up a finding and sends it, once for each place in the code.
#pragma once

#include "check/host_stack.h"
#include "cpu/events.h"
#include "finding/wire.h"

struct finding_builder {
    struct message message;
    struct arena arena;
    VEC(struct finding_frame) wrappers; // that its sites leave out; see source_is_wrapped
};

// What makes two findings the same, and how many times this one has just happened.
struct occurrence {
    enum finding_kind kind;
    const void *first, *second;
    uint64_t variant;
    uint64_t count;
    struct block *block; // NULL in host code
    enum breadth breadth;
    const struct layout *layout; // of this occurrence alone; may be NULL
};

// Counts the occurrence. Returns true if the caller should now fill in the builder and send it:
// the first time, and again if it comes from an earlier block, so that workers' timing does not
// decide which thread is named, or if it is broader.
bool builder_begin(struct finding_builder *builder, struct occurrence occurrence);
// Adds to the count of an occurrence that has been through builder_begin.
void builder_count_again(struct occurrence occurrence);
// Takes back so many occurrences. A finding whose count ends at 0 is not reported.
void builder_withdraw(struct occurrence occurrence);

// After the checks' own ends of a launch, tells which findings stand, with their whole layouts.
extern const struct observer settling_observer;

// Like builder_begin, for a note or refusal, which is sent once for each `key`, or always if that
// is NULL.
bool builder_begin_notice(struct finding_builder *builder, enum message_type type, const void *key);
void builder_send(struct finding_builder *builder);
// If set, this is told of each error before it is sent, on the thread that found it.
extern void (*builder_on_error)(const struct message *message);

// While this is on, what the CPU engine's blocks do yields no finding.
void builder_mute_blocks(bool is_on);

// Makes a finding a note, as the affair of this library.
void builder_make_note(struct finding_builder *builder, const char *library);

// Until it is called with NULL, launches are this library's, and what their threads do among
// themselves yields notes.
void builder_excuse_library(const char *library);

// Sends a note or refusal with no site, unless the same text has been sent before.
void notice(enum message_type type, const char *format, ...) PRINTF_LIKE(2);

// A launch as reports need it, perhaps long after it ended.
struct launch_summary {
    struct kernel *kernel;
    uint32_t grid[3], shape[3], dynamic_shared_bytes;
    const struct host_stack *host_stack;
    const struct site *parent_site; // if device code launched it
    uint64_t region_time;           // on a GPU
};
struct launch_summary summarise_launch(const struct launch *launch);

// An empty layout of the object, in a launch that may be NULL.
struct layout layout_of(const struct object *object, uint32_t element_size,
                        const struct launch_summary *launch);
// A span of one thread, numbered as the layout wants.
struct layout_span span_of_thread(const struct layout *layout, uint64_t block, unsigned thread,
                                  int64_t offset, uint64_t size);

// The first culprit gives the finding its headline. Labels are copied.
struct finding_site *builder_add_device(struct finding_builder *builder, const char *role,
                                        const char *label, const struct site *site);
struct finding_site *builder_add_frames(struct finding_builder *builder, const char *role,
                                        const char *label, const source_stack *stack,
                                        bool is_wrapped);
struct finding_site *builder_add_host(struct finding_builder *builder, const char *role,
                                      const char *label, const struct host_stack *stack);
void builder_add_thread(struct finding_builder *builder, const char *role, const char *label,
                        const struct site *site, const struct launch_summary *launch,
                        uint64_t block, unsigned thread);
void builder_add_lane(struct finding_builder *builder, const char *role, const char *label,
                      const struct site *site, const struct warp *warp, unsigned lane);
void builder_add_launch(struct finding_builder *builder, const char *label,
                        const struct launch_summary *launch);
void builder_add_current_launch(struct finding_builder *builder, const struct launch *launch);
void builder_add_history(struct finding_builder *builder,
                         const struct object *object); // its allocation and free

// Phrases, kept in the builder's arena.
const char *builder_object(struct finding_builder *builder,
                           const struct object *object); // "a 4,000-byte buffer"
const char *builder_position(struct finding_builder *builder, const struct object *object,
                             int64_t offset, uint64_t size);
const char *builder_configuration(struct finding_builder *builder,
                                  const struct launch_summary *launch); // "<<<4, 256>>>"
#define builder_printf(builder, ...) arena_printf(&(builder)->arena, __VA_ARGS__)

static inline const char *effect_name(unsigned effects) {
    return !(effects & EFFECT_WRITE) ? "read" : effects & EFFECT_READ ? "atomic" : "write";
}
