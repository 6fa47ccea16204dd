// Finds the address in a binary that a frame of a log stands for.
#include "base/libraries.h"
#include "report/logs/resolver.h"

// Where gdb puts a PIE, since it turns address randomisation off.
static const uint64_t GDB_BIAS = 0x555555554000;

struct namesake {
    const struct binary_symbol *symbol;
    const struct namesake *next;
};

// Tools spell types differently, so functions are known by their last name alone.
static const struct namesake *namesakes(struct resolver *resolver, struct log_module *module,
                                        const char *name) {
    struct map *known = &module->functions_by_name;
    if (!known->count) {
        EACH(function, binary_functions(module->binary)) {
            const struct binary_symbol *symbol = function->value;
            void **first = map_place_string(known, readable_name(resolver, symbol->name)->shortest);
            *first = arena_copy(&known->keys, &(struct namesake){symbol, *first},
                                sizeof(struct namesake));
        }
    }
    return map_get_string(known, readable_name(resolver, name)->shortest);
}

static bool have_same_name(struct resolver *resolver, const char *a, const char *b) {
    return a && b &&
           !strcmp(readable_name(resolver, a)->shortest, readable_name(resolver, b)->shortest);
}

bool name_holds(struct resolver *resolver, struct log_module *module, const char *name,
                uint64_t address) {
    resolver->frames.count = 0;
    binary_symbolize(module->binary, address, &resolver->frames);
    EACH(frame, &resolver->frames)
        if (have_same_name(resolver, frame->function, name))
            return true;
    for (const struct namesake *each = namesakes(resolver, module, name); each; each = each->next)
        if (address - each->symbol->address < each->symbol->size)
            return true;
    return false;
}

// Older tools print the return address, and newer ones one less.
static enum placement step_into_call(const struct resolver *resolver, struct binary *binary,
                                     const struct log_frame *frame, uint64_t *address) {
    if (!binary_is_code(binary, *address))
        return PLACE_NOT_CODE;
    const struct binary_symbol *function = binary_function_at(binary, *address);
    bool starts_function = function && function->address == *address;
    if (frame->is_exact || (starts_function && !binary_code(binary, *address, 1)))
        return PLACE_FOUND;
    if (binary_follows_call(binary, *address)) {
        --*address;
        return PLACE_FOUND;
    }
    bool is_plausible = frame->form == FORM_SANITIZER ? binary_follows_call(binary, *address + 1)
                        : frame->form == FORM_GLIBC   ? resolver->may_follow_signal
                                                      : false;
    return is_plausible || starts_function || binary_is_signal_return(binary, *address) ||
                   resolver->trusts_binaries
               ? PLACE_FOUND
               : PLACE_NO_CALL;
}

static bool is_name_possible(struct resolver *resolver, struct log_module *module,
                             const struct log_frame *frame, uint64_t printed, uint64_t address) {
    const struct binary_symbol *export = binary_export_before(module->binary, printed);
    if (frame->has_offset) {
        const struct namesake *each = namesakes(resolver, module, frame->name);
        bool is_known = each || !module->binary->is_stripped;
        while (each && each->symbol->address + frame->offset != printed)
            each = each->next;
        return each || !is_known || (export && export->address + frame->offset == printed);
    }
    return name_holds(resolver, module, frame->name, address) ||
           (export && name_holds(resolver, module, frame->name, export->address)) ||
           (export && have_same_name(resolver, export->name, frame->name)) ||
           !binary_function_at(module->binary, address);
}

static enum placement place_sanitizer(struct resolver *resolver, struct log_module *module,
                                      const struct log_frame *frame, uint64_t *address) {
    uint64_t printed = frame->address + module->binary->lowest_address;
    *address = printed = binary_is_code(module->binary, printed) ? printed : frame->address;
    enum placement placement = step_into_call(resolver, module->binary, frame, address);
    if (placement == PLACE_FOUND && *frame->name && !resolver->trusts_binaries &&
        !is_name_possible(resolver, module, frame, printed, *address))
        return PLACE_OTHER_NAME;
    return placement;
}

static enum placement place_glibc(struct resolver *resolver, struct log_module *module,
                                  const struct log_frame *frame, uint64_t *address) {
    struct binary *binary = module->binary;
    *address = frame->has_offset ? frame->offset : frame->address;
    if (*frame->name) {
        const struct namesake *each = namesakes(resolver, module, frame->name);
        while (each && (strcmp(each->symbol->name, frame->name) != 0 ||
                        ((each->symbol->address + frame->offset - frame->address) % PAGE_BYTES &&
                         !resolver->trusts_binaries)))
            each = each->next;
        if (!each)
            return PLACE_OTHER_NAME;
        *address += each->symbol->address;
    } else if (!binary_is_code(binary, *address) && !binary->lowest_address && !frame->has_offset) {
        if (!module->has_bias || !binary_is_code(binary, *address - module->bias))
            return PLACE_UNKNOWN;
        *address -= module->bias;
    } else if (!binary_is_code(binary, *address)) {
        *address += binary->lowest_address;
    }
    module->has_bias = true;
    module->bias = frame->address - *address;
    return step_into_call(resolver, binary, frame, address);
}

// A module is loaded at a multiple of the page size, so few places in a function can be meant.
static unsigned place_by_name(struct resolver *resolver, struct log_module *module,
                              const struct log_frame *frame, uint64_t *found) {
    unsigned count = 0;
    for (const struct namesake *each = namesakes(resolver, module, frame->name); each;
         each = each->next) {
        uint64_t start = each->symbol->address + !frame->is_exact;
        for (uint64_t at = start + (frame->address - start) % PAGE_BYTES;
             at - start < each->symbol->size && binary_is_code(module->binary, at);
             at += PAGE_BYTES) {
            if ((frame->is_exact || binary_follows_call(module->binary, at)) &&
                !(count && at == *found)) {
                *found = at;
                count++;
            }
        }
    }
    return count;
}

static enum placement place_gdb(struct resolver *resolver, struct log_module *module,
                                const struct log_frame *frame, uint64_t *address) {
    struct binary *binary = module->binary;
    bool is_certain = binary->lowest_address || binary_is_code(binary, frame->address - GDB_BIAS);
    unsigned places =
        *frame->name && !is_certain ? place_by_name(resolver, module, frame, address) : 0;
    if (is_certain || places == 1) {
        module->bias = !is_certain              ? frame->address - *address
                       : binary->lowest_address ? 0
                                                : GDB_BIAS;
        module->has_bias = true;
    }
    uint64_t printed = *address = frame->address - module->bias;
    if (!module->has_bias || !binary_is_code(binary, printed)) {
        if (!*frame->name || places || resolver->trusts_binaries || is_system_library(binary->path))
            return PLACE_UNKNOWN;
        if (*frame->module)
            return PLACE_BEYOND_NAME;
        return binary->is_stripped ? PLACE_UNKNOWN : PLACE_OTHER_NAME;
    }
    enum placement placement = step_into_call(resolver, binary, frame, address);
    if (placement == PLACE_FOUND && *frame->name && !resolver->trusts_binaries &&
        !is_name_possible(resolver, module, frame, printed, *address))
        placement = PLACE_OTHER_NAME;
    return placement == PLACE_FOUND || is_certain ? placement : PLACE_UNKNOWN;
}

enum placement place_frame(struct resolver *resolver, struct log_module *module,
                           const struct log_frame *frame, uint64_t *address) {
    switch (frame->form) {
    case FORM_GLIBC: return place_glibc(resolver, module, frame, address);
    case FORM_GDB: return place_gdb(resolver, module, frame, address);
    default: return place_sanitizer(resolver, module, frame, address);
    }
}
