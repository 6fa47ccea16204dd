// binary.h: a host executable or library, with its separate debug file if it has one.
// Addresses are as in the file, that is, without the offset at which it was loaded. Each index is
// built at its first use, and all results live as long as the binary. Not thread-safe.
#pragma once

#include "base/map.h"
#include "symbols/intervals.h"

#include <elfutils/libdwfl.h>

struct binary_symbol {
    const char *name;
    uint64_t address, size;
};

struct binary {
    const char *path;
    uint64_t lowest_address; // 0 unless it is an executable that has a fixed place
    bool is_stripped;        // valid once a function has been looked up

    Dwfl *dwfl;
    Dwfl_Module *module;
    Dwfl_Callbacks callbacks;
    char *debug_path;
    VEC(GElf_Phdr) code;
    bool has_functions, has_exports, has_units;
    intervals functions, exports, units;
    VEC(struct unit *) opened_units;
    struct arena arena;
};

// NULL unless it is ELF. `debug_folders` is a list with colons, searched besides the usual places.
struct binary *binary_open(const char *path, const char *debug_folders);
void binary_close(struct binary *binary);

bool binary_is_code(const struct binary *binary, uint64_t address);
// NULL unless the file holds that code, which a file of debug information does not.
const uint8_t *binary_code(const struct binary *binary, uint64_t address, size_t size);

// Each interval's value is a binary_symbol.
const intervals *binary_functions(struct binary *binary);
// The one that holds the address. The nearest is not good enough: in a stripped file it is some
// unrelated export.
const struct binary_symbol *binary_function_at(struct binary *binary, uint64_t address);
// That nearest export, which is what other tools print.
const struct binary_symbol *binary_export_before(struct binary *binary, uint64_t address);

// lines.c
struct symbol_frame {
    const char *function; // mangled; NULL unless some function is known to contain the address
    const char *file;     // NULL without debug information
    uint32_t line, column;
};
typedef VEC(struct symbol_frame) symbol_frames;

// Appends at least one frame: the inlined calls, innermost first, and then the function.
void binary_symbolize(struct binary *binary, uint64_t address, symbol_frames *frames);
void binary_close_units(struct binary *binary);

// The description of the function that holds the address, and not of one inlined in it; or NULL.
Dwarf_Die *binary_function_entry(struct binary *binary, uint64_t address);

// variables.c. Whether a range starts in a variable and runs past its end, which is then *found.
// `code` is 0 for a static one. Otherwise the start is counted from the top of that code's frame.
bool binary_find_overrun(struct binary *binary, uint64_t code, int64_t start, uint64_t size,
                         struct binary_symbol *found);

// The name of the static variable that starts at the address, if any, and where it is defined.
struct symbol_frame binary_variable_at(struct binary *binary, uint64_t address);

// calls.c. Whether a call instruction ends at the address; true if the file has no code to look at.
bool binary_follows_call(const struct binary *binary, uint64_t address);
// Whether this is the code to which a signal handler returns.
bool binary_is_signal_return(const struct binary *binary, uint64_t address);
