// progress.h: publishes how far the running launch has got, for the command's progress line.
#pragma once

#include "cpu/events.h"

extern const struct observer progress_observer;
