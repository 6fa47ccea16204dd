// saved.h: reads what json.c wrote, in this or an earlier version, and merges it into a report.
#pragma once

#include "report/report.h"

enum { SAVED_FORMAT_VERSION = 1 };

// The files so far, and what they must agree on. A zeroed one with a report is ready.
struct merger {
    struct report *report;
    unsigned files;
    unsigned common_checks;
    bool mixes_jobs;
    rank_list repeated_ranks;
    struct map rules;
};

// A file that is rejected adds nothing.
struct err *merger_add(struct merger *merger, const char *path, FILE *file);
// Names the ranks that are missing, and sorts the report.
void merger_finish(struct merger *merger);

// Whether the file holds a report from some other rank of a job of this size.
bool saved_by_another_rank(int descriptor, uint32_t rank, uint32_t rank_count);
