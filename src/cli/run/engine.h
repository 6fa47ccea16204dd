// engine.h: chooses between the CPU and GPU engines, and holds the options of the latter.
#pragma once

#include "base/arena.h"
#include "base/err.h"
#include "base/vec.h"

enum engine_kind { ENGINE_AUTO, ENGINE_CPU, ENGINE_GPU };

// A zeroed one has the defaults. The strings are borrowed.
struct engine {
    enum engine_kind kind;
    VEC(const char *) deep;
    bool keeps_torch_cache;
    char *driver; // the real one's path, once the GPU engine is chosen
};

struct err *engine_parse_kind(struct engine *engine, const char *name);
struct err *engine_parse_deep(struct engine *engine, const char *choice);

// Turns ENGINE_AUTO into one of the others. Fails if the GPU is asked for and there is none.
struct err *engine_choose(struct engine *engine);
