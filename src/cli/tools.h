// tools.h: the other programs that warpcheck relies on, and whether they will do.
#pragma once

#include "base/arena.h"
#include "base/err.h"

enum { OLDEST_GDB = 13 };

// What a command prints on standard output, in the arena. `setting` is one more NAME=VALUE for its
// environment, or NULL. Returns NULL, with errno set, if it cannot be run.
char *tool_output(struct arena *arena, const char *const *command, const char *setting);

struct gdb_facts {
    const char *version; // NULL if it does not say
    bool has_python;
};

// The gdb to use unless an option names one.
const char *default_gdb(void);
// Fails if `warpcheck debug` cannot work with it. The facts are set either way.
struct err *check_gdb(struct arena *arena, const char *gdb, struct gdb_facts *facts);
struct err *cannot_run_gdb(const char *gdb); // for the cause in errno
// The debugger needs the assembler and the linker to make twins.
struct err *check_binutils(struct arena *arena);
