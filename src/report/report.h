// report.h: everything that a run found, resolved to source lines and merged.
#pragma once

#include "finding/wire.h"
#include "symbols/symbolizer.h"

#include <stdio.h>

struct report_entry {
    struct finding finding;
    enum message_type type;
    bool is_suppressed;
    unsigned process; // the first to see it
    uint64_t count;
};

struct coverage {
    const char *kernel, *note;
    uint64_t launches, checked[CHECK_COUNT];
};

typedef VEC(struct report_entry *) report_entries;

// A zeroed report is empty.
struct report {
    unsigned checks;
    report_entries findings;
    report_entries notes, refusals; // these have no kind
    VEC(struct coverage *) kernels;

    struct arena arena;
    struct map merged, kernels_by_name;
    struct symbolizer symbolizer;
    struct map resolved_frames, toolkit_folders;
};

// Returns the entry that the message joins. Its strings must live in the report's arena.
struct report_entry *report_add(struct report *report, const struct message *message,
                                unsigned process);
void report_add_text(struct report *report, enum message_type type, const char *format, ...)
    PRINTF_LIKE(3);
struct coverage *report_kernel(struct report *report, const char *mangled_name);
// Puts the findings in the order in which they happened.
void report_sort(struct report *report);
size_t report_count(const struct report *report, bool errors);
void report_deinit(struct report *report);

// stack.c: turns a site's raw frames into the ones that a reader wants to see.
void report_resolve_site(struct report *report, struct finding_site *site);

// text.c
void report_print(const struct report *report, FILE *out, bool in_colour);
void report_print_entry(const struct report_entry *entry, FILE *out, bool in_colour);
// json.c. Returns false, with errno set, if writing failed.
bool report_write_json(const struct report *report, FILE *out);

// The checks that cover launches, as opposed to the whole run.
enum { LAUNCH_CHECKS = CHECK_BIT(MEMORY) | CHECK_BIT(UNINIT) | CHECK_BIT(RACE) | CHECK_BIT(SYNC) };
