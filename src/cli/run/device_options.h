// device_options.h: the options that shape the CPU engine's virtual GPUs.
#pragma once

#include "cli/options.h"

struct err *set_device_count(struct options *options, const char *text);
struct err *set_device_architecture(struct options *options, const char *text);
struct err *set_device_memory(struct options *options, const char *text);
