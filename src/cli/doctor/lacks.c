// From facts to what is wrong and how to mend it.
#include "cli/doctor/doctor.h"

#define CUDA_OPTION(flag) "target_compile_options(app PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:" flag ">)"
#define HOST_DEBUG "target_compile_options(app PRIVATE -g), or -DCMAKE_BUILD_TYPE=Debug"

static void add(struct examination *e, const char *subject, struct lack lack) {
    struct lack *known = NULL;
    EACH(each, &e->lacks)
        if (!strcmp(each->id, lack.id) && !strcmp(each->flag ?: "", lack.flag ?: ""))
            known = each;
    if (!known)
        vec_push(&e->lacks, lack);
    vec_push(&(known ?: vec_last(&e->lacks))->subjects, subject);
}

static struct lack lack_of_ptx(struct examination *e, const struct source_facts *source,
                               const char *id, const char *problem) {
    unsigned number = source->newest_architecture;
    return (struct lack){
        id, problem,
        arena_printf(&e->arena, "-gencode arch=compute_%u,code=compute_%u", number, number),
        arena_printf(&e->arena,
                     "set_property(TARGET app APPEND PROPERTY CUDA_ARCHITECTURES %u-virtual)",
                     number)};
}

static void judge_device_code(struct examination *e, const struct source_facts *source) {
    const char *name = source->name;
    if (source->trouble) {
        add(e, arena_printf(&e->arena, "%s (%s)", name, source->trouble),
            (struct lack){"unreadable", "device code cannot be read, so it cannot be checked",
                          .remedy = "build it again with CUDA 12 or 13", true});
        return;
    }
    if (!source->has_ptx) {
        struct lack lack = lack_of_ptx(e, source, "ptx",
                                       "there is no PTX, so kernels cannot be checked or debugged");
        lack.prevents_checking = true;
        add(e, name, lack);
    } else if (source->is_ptx_recovered) {
        add(e, name,
            lack_of_ptx(
                e, source, "full-ptx",
                "the only PTX is the machine code's copy, which has no columns or variables"));
    } else if (source->is_ptx_behind && !source->has_lines) {
        add(e, name,
            lack_of_ptx(e, source, "matching-ptx",
                        "the PTX is for an older architecture than the machine code, so it may "
                        "take other __CUDA_ARCH__ branches"));
    }
    if (!source->has_lines)
        add(e, name,
            (struct lack){"lines", "kernels have no lines, so findings name only functions",
                          "-lineinfo", CUDA_OPTION("-lineinfo")});
    if (!source->has_variables && !source->was_built_for_debugging)
        add(e, name,
            (struct lack){
                "variables",
                "kernels were built without -G, so the debugger cannot show their variables", "-G",
                CUDA_OPTION("-G"), "-G includes -lineinfo, and slows kernels down"});
}

// Returns whether it has device code.
static bool judge_module(struct examination *e, const struct module_facts *module) {
    bool has_device_code = module->is_nvidias;
    if (module->is_nvidias && !e->machine.gpus.count)
        add(e, module->path,
            (struct lack){
                "library",
                "NVIDIA's libraries need a real GPU, and their calls fail on the CPU engine",
                .remedy = "use a machine with a GPU, or an input that does not call them"});
    if (module->has_stripped_runtime)
        add(e, module->path,
            (struct lack){
                "runtime",
                "the static CUDA runtime is stripped, so the CPU engine cannot take it over",
                "-cudart shared", "set_property(TARGET app PROPERTY CUDA_RUNTIME_LIBRARY Shared)",
                .prevents_checking = !e->machine.gpus.count});
    if (module->is_static)
        add(e, module->path,
            (struct lack){"dynamic",
                          "the program is linked statically, so warpcheck cannot get into it",
                          .remedy = "link it without -static", true});
    if (module->main_debug == ABSENT)
        add(e, module->path,
            (struct lack){"main",
                          "the file with main has no debug information, so the debugger cannot "
                          "list or step main; "
                          "-G on the kernels' files does not cover it",
                          "-g", HOST_DEBUG});
    EACH(source, &module->sources) {
        has_device_code |= source->has_device_code;
        if (source->has_device_code)
            judge_device_code(e, source);
        if (!source->has_host_debug)
            add(e, source->name,
                (struct lack){
                    "host-debug",
                    "host code has no debug information, so launches and allocations have no lines",
                    "-g", HOST_DEBUG});
        if (source->path && !source->is_found)
            add(e, source->path,
                (struct lack){
                    "source",
                    "a source file is not where it was compiled, so its lines cannot be shown",
                    .remedy =
                        "put it back or build again; in the debugger, use set substitute-path"});
    }
    return has_device_code;
}

void find_lacks(struct examination *e) {
    bool has_device_code = false;
    EACH(module, &e->modules)
        has_device_code |= judge_module(e, module);
    if (!has_device_code)
        add(e, e->modules.items->path,
            (struct lack){"device-code", "no device code was found",
                          .remedy = "if the program opens a library with kernels at run time, "
                                    "examine that; code that it compiles "
                                    "at run time is checked all the same"});
    EACH(name, &e->missing_libraries)
        add(e, *name,
            (struct lack){"missing-library",
                          "a library cannot be found, so the program cannot start",
                          .remedy = "add its folder to LD_LIBRARY_PATH", true});
    if (e->machine.gdb_trouble)
        add(e, "this machine",
            (struct lack){"gdb", "warpcheck debug needs a recent gdb that has Python",
                          .remedy = e->machine.gdb_trouble});
    if (e->machine.binutils_trouble) // scripts know this one as "cc"
        add(e, "this machine",
            (struct lack){"cc", "warpcheck debug needs an assembler and a linker",
                          .remedy = e->machine.binutils_trouble});
}
