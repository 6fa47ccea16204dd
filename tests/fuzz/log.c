// Whatever a log holds and however it is cut into reads, every byte of it comes out in order.
#include "report/logs/annotator.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    // Indexing a binary takes far longer than a run, so they stay open.
    static struct symbolizer binaries;
    struct annotator annotator = {.resolver.modules.symbolizer = binaries};
    vec_push(&annotator.resolver.modules.programs, "/bin/true");
    char *output = NULL;
    size_t length = 0, cut = size ? data[0] * size / 256 : 0, kept = 0;
    FILE *out = open_memstream(&output, &length);
    annotator_feed(&annotator, (const char *)data, cut, size % 2 ? INPUT_IS_IDLE : MORE_IS_COMING,
                   out);
    annotator_feed(&annotator, (const char *)data + cut, size - cut, INPUT_HAS_ENDED, out);
    fclose(out);
    for (size_t i = 0; i < length && kept < size; i++)
        kept += (uint8_t)output[i] == data[kept];
    assert(kept == size);
    free(output);
    binaries = annotator.resolver.modules.symbolizer;
    annotator.resolver.modules.symbolizer = (struct symbolizer){0};
    annotator_deinit(&annotator);
    enum { MOST_PATHS = 10000 };
    if (binaries.binaries.count > MOST_PATHS)
        symbolizer_deinit(&binaries);
    return 0;
}
