// host_fault.h: catches host code that touches device memory, or memory that pending work uses.
#pragma once

// Puts our SIGSEGV handler in front of the program's, which still gets every real fault.
void host_fault_install(void);
