// report.h: everything that a run found, resolved to source lines and merged.
#pragma once

#include "base/err.h"
#include "finding/wire.h"
#include "report/ranks.h"
#include "symbols/symbolizer.h"

#include <stdio.h>

struct report_entry {
    struct finding finding;
    enum message_type type;
    bool is_suppressed;
    bool is_shown;    // it was printed during the run, and has not changed since
    unsigned process; // the first to see it
    uint64_t count;
    uint64_t bytes; // of a leak, over all its allocations
    rank_list ranks;
};

struct coverage {
    const char *kernel, *note;
    uint64_t launches, checked[CHECK_COUNT];
    uint64_t partly;  // of the launches, checked for memory faults only in part
    uint64_t patched; // of those checked, as machine code
    uint64_t deep_launches, deep_blocks, deep_blocks_of; // handed from a GPU to the CPU engine
};

typedef VEC(struct report_entry *) report_entries;

// A zeroed report is empty.
struct report {
    unsigned checks;
    bool on_gpu;
    uint8_t exit_status, signal; // how the program ended
    rank_list ranks;             // that this report speaks for, in a job of
    uint32_t rank_count;
    report_entries findings, suppressed;
    report_entries folded;          // findings that have become part of others
    report_entries notes, refusals; // these have no kind
    size_t stops;                   // refusals that only say that a launch was cut short
    uint64_t host_operators, host_library_calls; // whose results the host computed
    uint64_t exempted;                           // uses of unwritten padding by CUB and Thrust
    VEC(struct coverage *) kernels;
    VEC(struct suppression *) suppressions;

    struct arena arena;
    struct map merged, kernels_by_name;
    struct symbolizer symbolizer;
    struct map resolved_frames, toolkit_folders;
};

// Returns the entry that the message joins. Its strings must live in the report's arena.
struct report_entry *report_add(struct report *report, const struct message *message,
                                unsigned process);
// The same for an entry whose names and lines are known already. Its counts are not added.
struct report_entry *report_merge(struct report *report, struct report_entry added);
// Takes a MESSAGE_SETTLED about one of the messages that have joined the entry.
void report_settle(struct report *report, struct report_entry *entry, const struct message *message,
                   unsigned process);
struct report_entry *report_add_text(struct report *report, enum message_type type,
                                     const char *format, ...) PRINTF_LIKE(3);
struct coverage *report_kernel(struct report *report, const char *name); // mangled or not
// Adds to what is said of a kernel's coverage, unless that is said already. `note` may be NULL.
void report_note_kernel(struct report *report, struct coverage *kernel, const char *note);

// Puts the findings in the order in which they happened.
void report_sort(struct report *report);
size_t report_count(const struct report *report, bool errors);
void report_deinit(struct report *report);

// advice/folding.c
bool report_is_same_cause(const struct report_entry *first, const struct report_entry *second);
// Of two with one cause, whether the first says more of it.
bool finding_leads(const struct finding *a, const struct finding *b);
// Joins the findings that have one cause. The counts must be final, and the findings sorted.
void report_fold(struct report *report);

// coverage.c: each refuses a run that checked too little.
void report_require_some_kernel(struct report *report);
void report_require_kernel(struct report *report, const char *pattern);

// stack.c: turns a site's raw frames into the ones that a reader wants to see. On a GPU, returns
// the function of NVIDIA's runtime that the program called, if any.
const char *report_resolve_site(struct report *report, struct finding_site *site);

// text.c
void report_print(const struct report *report, FILE *out, bool in_colour);
void report_print_entry(const struct report_entry *entry, FILE *out, bool in_colour);
void report_format_entry(const struct report_entry *entry, bool in_colour, struct text *out);
// The frame that a finding is shown at, or NULL.
const struct finding_frame *report_headline_frame(const struct finding *finding);
// json.c, sarif.c and page/page.c. The caller checks the stream for errors.
void report_write_html(const struct report *report, const char *title, FILE *out);
void report_write_json(const struct report *report, FILE *out);
void report_write_sarif(const struct report *report, const char *version, FILE *out);

// The checks that cover launches, as opposed to the whole run.
enum {
    LAUNCH_CHECKS =
        CHECK_BIT(MEMORY) | CHECK_BIT(UNINIT) | CHECK_BIT(RACE) | CHECK_BIT(SYNC) | CHECK_BIT(NAN)
};
// The launches that the memory check did not wholly cover, though it was on.
uint64_t report_unchecked_launches(const struct report *report, const struct coverage *kernel);
