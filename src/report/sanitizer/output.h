// output.h: the report in the forms that compute-sanitizer gives its own.
#pragma once

#include "report/report.h"

enum sanitizer_names { NAMES_FULL, NAMES_SIMPLE, NAMES_MANGLED };

struct sanitizer_style {
    const char *prefix;
    enum sanitizer_names names;
    uint64_t print_limit, host_frames, device_frames; // 0 is no limit
    bool hides_host_stack, hides_device_stack, shows_all_frames, shows_paths;
    bool counts_from_one, is_quiet, is_racecheck, lists_hazards;
};

// Prints one line behind the prefix.
void sanitizer_say(const struct sanitizer_style *style, FILE *out, const char *format, ...)
    PRINTF_LIKE(3);
void sanitizer_print_entries(const struct report *report, const struct sanitizer_style *style,
                             FILE *out);
void sanitizer_print_summary(const struct report *report, const struct sanitizer_style *style,
                             FILE *out);
void sanitizer_write_xml(const struct report *report, FILE *out);
