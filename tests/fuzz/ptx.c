// The PTX parser, and the analyses that both engines run on what it accepts.
#include "ptx/analysis/origin.h"
#include "ptx/analysis/uses.h"

static void analyse(const struct source_map *source, const struct ptx_function *function) {
    struct cfg cfg;
    struct depot depot;
    struct origins origins;
    struct uses uses;
    cfg_init(&cfg, function);
    depot_init(&depot, source, function);
    origins_init(&origins, function, &cfg, &depot);
    uses_init(&uses, function, &cfg);
    uses_deinit(&uses);
    origins_deinit(&origins);
    depot_deinit(&depot);
    cfg_deinit(&cfg);
}

static void try_parser(__typeof__(ptx_parse) *parse, const char *text, size_t length) {
    struct ptx_module *module = NULL;
    struct err *err = parse(text, length, &module);
    if (!err) {
        struct source_map source;
        source_map_init(&source, module);
        ptx_require_initial_values(module);
        EACH(function, &module->functions)
            if (ptx_require_function(module, *function))
                analyse(&source, *function);
        source_map_deinit(&source);
        ptx_module_destroy(module);
    }
    err_destroy(err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    try_parser(ptx_parse, (const char *)data, size);
    try_parser(ptx_parse_lazily, (const char *)data, size);
    return 0;
}
