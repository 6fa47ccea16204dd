// cuRAND has host generators of its own, which give the same sequences. Each generator that the
// program makes for the device is one of those, and its numbers are written as stream work.
#include "api/libraries/library.h"
#include "api/stream/stream.h"

enum { NOT_INITIALIZED = 101, OUT_OF_RANGE = 104, LAUNCH_FAILURE = 201, ARCH_MISMATCH = 204 };
enum { ORDERING_BEST = 100, ORDERING_DYNAMIC = 104 };

struct generator {
    CUstream stream;
};

struct numbers {
    struct matrix output;
    uint8_t bytes[];
};

static struct map generators; // those that are meant for the device

static struct generator *find(const void *handle) {
    return map_get(&generators, (const void *)&handle, sizeof handle);
}

static int create(void **handle, intptr_t kind) {
    LIBRARY_TRY(LIBRARY_ASK("curandCreateGeneratorHost", (void *)handle, (void *)kind));
    *map_place(&generators, (const void *)handle, sizeof *handle) = NEW(struct generator);
    return 0;
}

static int destroy(void *handle) {
    free(find(handle));
    *map_place(&generators, (const void *)&handle, sizeof handle) = NULL;
    return library_call_real(handle, NULL);
}

static int set_stream(const void *handle, CUstream stream) {
    struct generator *generator = find(handle);
    return generator ? (generator->stream = stream, 0) : library_call_real(handle, stream);
}

// The dynamic ordering depends on the GPU, and host generators do not have it.
static int set_ordering(const void *handle, int ordering) {
    bool is_replaced = find(handle) && ordering == ORDERING_DYNAMIC;
    if (is_replaced)
        notice(MESSAGE_NOTE,
               "cuRAND's dynamic ordering depends on the GPU, so its numbers differed");
    return library_call_real(handle, (void *)(intptr_t)(is_replaced ? ORDERING_BEST : ordering));
}

static void deliver(struct turn *turn, const void *parameters) {
    const struct numbers *numbers = parameters;
    struct matrix output = matrix_open(turn, numbers->output, 0, OPERAND_WRITTEN);
    if (output.data)
        memcpy(output.data, numbers->bytes, (size_t)output.rows * element_size(output.type));
}

static int generate(const void *handle, uint64_t output, size_t count) {
    const struct generator *generator = find(handle);
    const char *symbol = library_symbol();
    struct stream *stream = NULL;
    if (!generator)
        return library_call_real(handle, (void *)output);
    LIBRARY_TRY(library_status(stream_resolve(generator->stream, &stream)));
    if (stream->capture)
        return library_refuse("in a stream that is being captured");
    bool is_wide = strstr(symbol, "Double") || strstr(symbol, "LongLong");
    struct matrix vector = vector_at("the output", output, is_wide ? CUDA_R_64I : CUDA_R_32I,
                                     (int64_t)MIN(count, INT64_MAX / 16), 1);
    const struct object *object = memory_find(output);
    size_t bytes = (size_t)vector.rows * element_size(vector.type);
    // One that does not fit is reported in its turn, and gets no numbers.
    bytes = object && bytes <= object->size ? bytes : 0;
    struct numbers *numbers = xmalloc(sizeof *numbers + bytes);
    numbers->output = vector;
    int result = bytes ? library_call_real(handle, numbers->bytes) : 0;
    if (!result && strstr(symbol, "Normal"))
        notice(MESSAGE_NOTE,
               "cuRAND's normal numbers were computed on the host, so their last bits "
               "may differ from a GPU's");
    result =
        result
            ?: library_submit(generator->stream, deliver, numbers, sizeof *numbers + bytes, false);
    free(numbers);
    return result;
}

static const void *find_more(const char *symbol) {
    return starts_with(symbol, "curandGenerate") && !strstr(symbol, "Seeds") ? generate : NULL;
}

static const struct stand_in STAND_INS[] = {
    {"CreateGenerator", create},
    {"DestroyGenerator", destroy},
    {"SetStream", set_stream},
    {"SetGeneratorOrdering", set_ordering},
    {0},
};

static const char *const HOST_ONLY[] = {"CreateGeneratorHost", "curandSet", "curandGet",
                                        "GenerateSeeds", NULL};

const struct library RANDOM_LIBRARY = {"curand",
                                       ARCH_MISMATCH,
                                       LAUNCH_FAILURE,
                                       OUT_OF_RANGE,
                                       NOT_INITIALIZED,
                                       "CURAND_STATUS_OUT_OF_RANGE",
                                       "CURAND_STATUS_NOT_INITIALIZED",
                                       STAND_INS,
                                       find_more,
                                       HOST_ONLY};
