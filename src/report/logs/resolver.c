#include "report/logs/resolver.h"

#include "base/libraries.h"
#include "finding/pattern.h"
#include "report/printable.h"
#include "symbols/demangle.h"

#include <inttypes.h>

enum complaint { MISSING, DIFFERENT, STRIPPED, NO_LINES, NO_BIAS };

const struct readable_name *readable_name(struct resolver *resolver, const char *name) {
    struct arena *arena = &resolver->readable_names.keys;
    struct readable_name **known =
        (struct readable_name **)map_place_string(&resolver->readable_names, name);
    if (!*known) {
        const char *whole = demangle_function(arena, name);
        const char *shortest = function_spelling(arena, whole, SPELLING_SHORTEST);
        // The compiler's copies of a function are named f.cold or f [clone .cold].
        size_t length = strcspn(shortest, starts_with(shortest, "operator") ? "." : ". [");
        *known = ARENA_NEW(arena, struct readable_name);
        **known = (struct readable_name){whole, arena_strndup(arena, shortest, length)};
    }
    return *known;
}

static bool is_first(struct log_module *module, enum complaint complaint) {
    bool is_new = !(module->complaints >> complaint & 1);
    module->complaints |= 1U << complaint;
    return is_new;
}

static void explain_failure(struct log_module *module, const struct log_frame *frame,
                            enum placement placement) {
    static const char *const EVIDENCE[] = {[PLACE_NOT_CODE] = "is outside its code",
                                           [PLACE_NO_CALL] = "does not follow a call",
                                           [PLACE_OTHER_NAME] =
                                               "is not in the function that the log names"};
    if (placement < PLACE_NOT_CODE && is_first(module, NO_BIAS))
        complain("the log does not show where %s was loaded, so some of its frames are left alone",
                 module->binary->path);
    if (placement < PLACE_NOT_CODE)
        return;
    module->is_different = true;
    if (is_first(module, DIFFERENT))
        complain("%s differs from the binary that wrote the log (%#" PRIx64
                 " %s), so its frames are left "
                 "alone from here on; give the right one with --exe, or overrule this with --force",
                 module->binary->path, frame->address, EVIDENCE[placement]);
}

static void describe_address(struct resolver *resolver, struct log_module *module, uint64_t address,
                             struct text *out) {
    resolver->frames.count = 0;
    binary_symbolize(module->binary, address, &resolver->frames);
    const struct symbol_frame *outermost = vec_last(&resolver->frames);
    EACH(frame, &resolver->frames) {
        if (frame != resolver->frames.items)
            text_add(out, ", inlined in ");
        if (frame->function)
            printable_add(out, readable_name(resolver, frame->function)->whole);
        if (!frame->file)
            continue;
        text_add(out, frame->function ? " at " : "at ");
        printable_add(out, short_path(frame->file));
        text_printf(out, ":%u", frame->line);
    }
    const char *path = module->binary->path;
    if (!outermost->function && module->binary->is_stripped && is_first(module, STRIPPED))
        complain("%s is stripped%s", path,
                 is_nvidia_library(path)
                     ? ", as NVIDIA ships it"
                     : "; give a copy with symbols with --exe, or its debug file's "
                       "folder with --search-path");
    else if (!module->binary->is_stripped && !module->binary->units.count &&
             is_first(module, NO_LINES))
        complain("%s has no debug information, so its frames have no lines; build it with -g",
                 path);
}

// Without the binary there are only signs: an offset that few functions are long enough for, one
// name for frame after frame, or one of the exports that end the driver's table.
static bool looks_like_nearest_export(const struct resolver *resolver,
                                      const struct log_frame *frame,
                                      const struct log_module *module) {
    enum { LONG_OFFSET = 0x10000, LONG_OFFSET_IN_NVIDIAS = 0x1000 };
    static const char *const LAST_EXPORTS[] = {"cuVDPAU", "cuEGL", "cuGL",
                                               "cuD3D",   "cudbg", "cuProfiler"};
    if (frame->has_offset)
        return frame->offset >
               (is_nvidia_library(module->name) ? LONG_OFFSET_IN_NVIDIAS : LONG_OFFSET);
    if (!is_nvidia_library(module->name))
        return false;
    bool is_suspect = !strcmp(frame->name, text_string(&resolver->last_name)) &&
                      frame->address != resolver->last_address;
    for (size_t i = 0; i < COUNT_OF(LAST_EXPORTS); i++)
        is_suspect |= starts_with(frame->name, LAST_EXPORTS[i]);
    return is_suspect;
}

static struct log_module *module_of(struct resolver *resolver, const struct log_frame *frame,
                                    const char *program) {
    if (frame->form == FORM_GLIBC)
        return modules_find_ending(&resolver->modules, frame->module);
    if (frame->form == FORM_GDB && !*frame->module)
        return modules_find(&resolver->modules, program ?: "");
    return modules_find_starting(&resolver->modules, frame->module);
}

static void explain_missing(struct log_module *module, const struct log_frame *frame) {
    if ((frame->is_doubtful && !strchr(module->name, '/')) || !is_first(module, MISSING))
        return;
    if (!*module->name)
        complain("the log does not name the program; give it with --exe");
    else
        complain("cannot find %s, so its frames are left alone%s", module->name,
                 is_nvidia_library(module->name)
                     ? ""
                     : "; give it with --exe, or its folder with --search-path");
}

// Returns whether the name in the log is only the nearest export's.
static bool describe(struct resolver *resolver, struct log_module *module,
                     const struct log_frame *frame, struct text *out) {
    uint64_t address = 0;
    if (!module->binary)
        explain_missing(module, frame);
    if (!module->binary || module->is_different)
        return looks_like_nearest_export(resolver, frame, module);
    enum placement placement = place_frame(resolver, module, frame, &address);
    bool is_unpaired = frame->is_doubtful && frame->form == FORM_SANITIZER;
    // Text such as table[0x10000] is no evidence against a program that --exe offered for it.
    bool may_be_text =
        frame->is_doubtful && !strchr(module->name, '/') && placement <= PLACE_NOT_CODE;
    if (placement != PLACE_FOUND && !is_unpaired && !may_be_text)
        explain_failure(module, frame, placement);
    if (placement == PLACE_BEYOND_NAME && !looks_like_nearest_export(resolver, frame, module))
        printable_printf(out,
                         "unreliable name: in this copy of the library, %s cannot hold the address",
                         readable_name(resolver, frame->name)->whole);
    if (placement != PLACE_FOUND)
        return looks_like_nearest_export(resolver, frame, module);
    bool holds = *frame->name && name_holds(resolver, module, frame->name, address);
    if (holds || !is_unpaired)
        describe_address(resolver, module, address, out);
    const struct binary_symbol *export = binary_export_before(module->binary, address);
    return !holds && export && *frame->name &&
           (frame->has_offset || name_holds(resolver, module, frame->name, export->address));
}

static void add_demangled(struct resolver *resolver, const char *name, struct text *out) {
    if (starts_with(name, "_Z") && strcmp(readable_name(resolver, name)->whole, name) != 0)
        printable_add(out, readable_name(resolver, name)->whole);
}

void resolver_describe(struct resolver *resolver, const struct log_frame *frame,
                       const char *program, struct text *out) {
    size_t start = out->length;
    if (frame->form == FORM_DEVICE || (frame->form == FORM_SANITIZER && !*frame->module)) {
        add_demangled(resolver, frame->name, out);
        return;
    }
    struct log_module *module = module_of(resolver, frame, program);
    bool is_unreliable = describe(resolver, module, frame, out) && *frame->name;
    if (is_unreliable)
        printable_printf(out, "%sunreliable name: %s is only the nearest export",
                         out->length > start ? "; " : "",
                         readable_name(resolver, frame->name)->whole);
    else if (out->length == start)
        add_demangled(resolver, frame->name, out);
    resolver->may_follow_signal = is_system_library(module->name);
    text_clear(&resolver->last_name);
    text_add(&resolver->last_name, frame->name);
    resolver->last_address = frame->address;
}

void resolver_deinit(struct resolver *resolver) {
    modules_deinit(&resolver->modules);
    map_deinit(&resolver->readable_names);
    vec_deinit(&resolver->frames);
    text_deinit(&resolver->last_name);
}
