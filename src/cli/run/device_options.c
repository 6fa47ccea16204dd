#include "cli/run/device_options.h"

#include "finding/settings.h"

#include <ctype.h>
#include <inttypes.h>

enum { OLDEST_ARCHITECTURE = 50, NEWEST_ARCHITECTURE = 129, MAX_MEMORY_BITS = 44 };

// Describing the virtual GPU asks for it, even where there is a real one.
static void export_number(struct options *options, const char *name, uint64_t number) {
    if (options->engine.kind == ENGINE_AUTO)
        options->engine.kind = ENGINE_CPU;
    options_export(options, name, arena_printf(&options->arena, "%" PRIu64, number));
}

struct err *set_device_count(struct options *options, const char *text) {
    uint64_t count = 0;
    struct err *err = options_number("--devices", text, 1, MAX_DEVICES, &count);
    export_number(options, ENV_DEVICES, count);
    return err;
}

struct err *set_device_architecture(struct options *options, const char *text) {
    uint64_t architecture = 0;
    struct err *err = options_number("--arch", starts_with(text, "sm_") ? text + 3 : text,
                                     OLDEST_ARCHITECTURE, NEWEST_ARCHITECTURE, &architecture);
    export_number(options, ENV_ARCH, architecture);
    return err;
}

struct err *set_device_memory(struct options *options, const char *text) {
    static const char UNITS[] = "KMGT";
    char *end = NULL;
    uint64_t size = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(UNITS, toupper((unsigned char)*end)) : NULL;
    unsigned shift = unit ? 10 * (unsigned)(unit - UNITS + 1) : 0;
    end += unit != NULL;
    bool ends_well = !*end || !strcasecmp(end, "B") || (unit && !strcasecmp(end, "iB"));
    if (!isdigit((unsigned char)*text) || !ends_well || !size ||
        size > 1ULL << (MAX_MEMORY_BITS - shift))
        return err_create(ERR_MALFORMED,
                          "--device-memory needs a whole size up to 16T, such as 512M, not '%s'",
                          text);
    export_number(options, ENV_DEVICE_MEMORY, size << shift);
    return NULL;
}
