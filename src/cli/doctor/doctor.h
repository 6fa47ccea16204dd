// doctor.h: what can be checked and debugged in a program, found without running it.
// Everything lives in the examination's arena.
#pragma once

#include "cli/options.h"
#include "cli/tools.h"
#include "image/device_file.h"

struct kernel_facts {
    const char *name;
    const char *file; // NULL without lines
    uint32_t line;
};

struct source_facts {
    const char *name;
    const char *path; // NULL if no debug information tells it
    bool has_host_debug, is_found;
    bool has_device_code;
    bool has_ptx, is_ptx_recovered, has_lines, has_variables;
    bool was_built_for_debugging;
    bool is_ptx_behind; // there is machine code for an architecture that no PTX stands for
    unsigned newest_architecture;
    string_list ptx_architectures, machine_architectures;
    const char *trouble; // why its PTX cannot be read
    VEC(struct kernel_facts) kernels;
};

enum presence { UNKNOWN, ABSENT, PRESENT };

struct module_facts {
    const char *path;
    enum presence main_debug;
    bool is_nvidias, has_stripped_runtime, is_static;
    VEC(struct source_facts) sources;
};

struct machine_facts {
    const char *driver, *driver_version; // each may be NULL
    string_list gpus;
    struct gdb_facts gdb;
    const char *gdb_trouble, *binutils_trouble; // NULL if they will do
};

// One thing that is wrong, wherever it is so.
struct lack {
    const char *id, *problem;
    const char *flag, *cmake, *remedy; // each may be NULL
    bool prevents_checking;
    string_list subjects;
};

struct examination {
    VEC(struct module_facts) modules;
    string_list missing_libraries;
    struct machine_facts machine;
    VEC(struct lack) lacks;
    struct arena arena;
};

// program.c
struct err *examine_program(struct examination *e, const char *path);
void examination_deinit(struct examination *e);
// device_code.c. Returns false if the fatbin holds nothing of the user's.
bool examine_fatbin(struct arena *arena, const void *fatbin, struct source_facts *source);
void examine_machine(struct examination *e); // machine.c
void find_lacks(struct examination *e);      // lacks.c

// output.c
void examination_print(const struct examination *e, FILE *out, bool in_colour);
void examination_write_json(const struct examination *e, FILE *out);
