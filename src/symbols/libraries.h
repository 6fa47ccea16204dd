// libraries.h: the libraries that are not the user's, by their names.
#pragma once

#include <stdbool.h>

bool is_system_library(const char *path);
bool is_nvidia_library(const char *path);
