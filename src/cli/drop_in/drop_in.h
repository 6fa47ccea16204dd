// drop_in.h: compute-sanitizer's and cuda-memcheck's command line.
#pragma once

#include "cli/options.h"
#include "report/sanitizer/output.h"

enum tool { TOOL_MEMCHECK, TOOL_RACECHECK, TOOL_INITCHECK, TOOL_SYNCCHECK };

struct drop_in {
    struct options options; // first, so that the functions of the table can get at the rest
    struct sanitizer_style style;
    enum tool tool;
    bool checks_leaks, ignores_api_errors, ignores_exit_code, saves_xml;
    const char *save_path, *read_path;
    uint64_t error_status;
};

struct err *drop_in_parse(struct drop_in *drop_in, int argc, char **argv);
void drop_in_print_help(void);
