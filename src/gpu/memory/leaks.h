// leaks.h: reports the allocations that the program never freed, as the process ends.
#pragma once

void report_leaked_allocations(void);
