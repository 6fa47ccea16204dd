// nesting.h: warpcheck started by a program that warpcheck is checking, as by ctest -T memcheck.
// The inner one does the checking, with its own options.
#pragma once

// Starts this command again without the outer one's libraries and settings, if it has them.
void nesting_leave_outer(char **argv);

// Says that the program's CUDA calls are checked here, if there is an outer one to hear it.
void nesting_tell_outer(const char *program);
