// host_faults.h: the faults of host code that the GPU engine can see.
#pragma once

#include <stdbool.h>

// Reports host code that touches device memory, and then lets the program end as it would have.
void host_faults_install(void);
void report_leaked_allocations(void);

bool is_library_loaded(const char *file_name);
