// merge.h: reads saved runs, for warpcheck report and for drop-in mode's --read.
#pragma once

#include "report/report.h"

// The list ends in NULL. A file that cannot be read is a refusal, or an error if none can.
struct err *merge_saved_reports(struct report *report, char **paths);
