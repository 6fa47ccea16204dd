// Keeps the PTX that goes into the driver's linker, since what comes out has none.
#include "gpu/context.h"
#include "gpu/forward/forward.h"
#include "image/image.h"

static struct map link_inputs;  // by handle
static struct map link_outputs; // by the hash of a cubin

const struct image_ptx *linker_inputs_of(const struct text *image) {
    uint64_t hash = link_outputs.count ? hash_bytes(0, image->bytes, image->length) : 0;
    return map_get(&link_outputs, &hash, sizeof hash);
}

static void add_link_input(CUlinkState state, const void *image, size_t size) {
    engine_lock();
    const struct gpu_context *context = context_current();
    void **inputs = map_place(&link_inputs, &state, sizeof(CUlinkState));
    *inputs = *inputs ?: NEW(struct image_ptx);
    if (context)
        err_destroy(image_add_part(image, size, context->architecture, *inputs));
    engine_unlock();
}

static CUresult link_data(struct call_in_flight *call, CUlinkState state, CUjitInputType type,
                          const void *image, size_t size) {
    CUresult result = forward(call);
    if (!result && type <= CU_JIT_INPUT_FATBINARY)
        add_link_input(state, image, size);
    return result;
}

static CUresult link_file(struct call_in_flight *call, CUlinkState state, CUjitInputType type,
                          const char *path) {
    CUresult result = forward(call);
    struct text image = {0};
    if (!result && type <= CU_JIT_INPUT_FATBINARY && text_read_file(&image, path))
        add_link_input(state, image.bytes, image.length);
    text_deinit(&image);
    return result;
}

static CUresult link_complete(struct call_in_flight *call, CUlinkState state, void **cubin) {
    CUresult result = forward(call);
    engine_lock();
    void *inputs = map_get(&link_inputs, &state, sizeof(CUlinkState));
    if (!result && cubin) {
        uint64_t hash = hash_bytes(0, *cubin, image_size(*cubin));
        *map_place(&link_outputs, &hash, sizeof hash) = inputs;
    }
    engine_unlock();
    return result;
}

static CUresult link_destroy(struct call_in_flight *call, CUlinkState state) {
    engine_lock();
    *map_place(&link_inputs, &state, sizeof(CUlinkState)) = NULL;
    engine_unlock();
    return forward(call);
}

const struct hook linker_hooks[] = {
    HOOK(cuLinkAddData, link_data),
    HOOK(cuLinkAddFile, link_file),
    HOOK(cuLinkComplete, link_complete),
    HOOK(cuLinkDestroy, link_destroy),
    {0},
};
