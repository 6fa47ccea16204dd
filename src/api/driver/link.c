// The driver's linker. What it hands back in place of a cubin is its inputs' PTX, joined into one
// image that the program may copy or save; the linking itself happens when that is loaded.
#include "ptx/link.h"
#include "api/device.h"
#include "api/kernel/loading.h"
#include "image/device_file.h"
#include "image/image.h"

struct CUlinkState_st {
    struct image_ptx ptx;
    struct text output;
};

static struct map live_states;

static status create(CUlinkState *result, struct jit_options options) {
    TRY(jit_options_answer(options));
    if (!result)
        return call_fail_null("stateOut");
    *result = NEW(struct CUlinkState_st);
    *map_place(&live_states, result, sizeof(CUlinkState)) = *result;
    return cudaSuccess;
}

static status require_live(CUlinkState state) {
    if (map_get(&live_states, &state, sizeof(CUlinkState)))
        return cudaSuccess;
    return call_fail(cudaErrorInvalidResourceHandle, "the link state is not one that exists");
}

static status refuse(struct err *err, const char *what) {
    if (!err)
        return cudaSuccess;
    status code = call_refuse(cudaErrorInvalidPtx, "cannot link %s: %s", what, err->text);
    err_destroy(err);
    return code;
}

static struct err *add_objects(struct image_ptx *ptx, const void *data, size_t size) {
    struct device_file file;
    struct err *err = device_file_over(data, size, &file);
    EACH(image, &file.images)
        err = err ?: image_add_part(image->bytes, image->size, device_architecture(), ptx);
    device_file_close(&file);
    return err;
}

static status add(CUlinkState state, CUjitInputType type, const void *data, size_t size,
                  const char *name) {
    TRY(require_live(state));
    if (!data)
        return call_fail_null("data");
    if (type == CU_JIT_INPUT_NVVM)
        return refuse(err_create(ERR_UNSUPPORTED, "it is NVVM IR; link it with nvJitLink"), name);
    if (type == CU_JIT_INPUT_OBJECT || type == CU_JIT_INPUT_LIBRARY)
        return refuse(add_objects(&state->ptx, data, size), name);
    return refuse(
        image_add_part(data, size ?: IMAGE_SIZE_UNKNOWN, device_architecture(), &state->ptx), name);
}

static status add_file(CUlinkState state, CUjitInputType type, const char *path) {
    struct text content = {0};
    status result = loading_read_file(path, &content)
                        ?: add(state, type, text_string(&content), content.length, path);
    text_deinit(&content);
    return result;
}

static status complete(CUlinkState state, void **image, size_t *size) {
    TRY(require_live(state));
    struct image_ptx *ptx = &state->ptx;
    if (ptx->left_out) {
        struct err *err = ptx->left_out;
        ptx->left_out = NULL;
        return refuse(err, "one of the inputs");
    }
    struct ptx_module *linked = NULL;
    TRY(refuse(ptx_parse_and_link(ptx->units.items, ptx->units.count, &linked), "the program"));
    ptx_module_destroy(linked);
    if (!state->output.length)
        image_join(&ptx->units, &state->output);
    if (size)
        *size = state->output.length + 1;
    return ANSWER(image, (void *)text_string(&state->output));
}

static status destroy(CUlinkState state) {
    TRY(require_live(state));
    *map_place(&live_states, &state, sizeof(CUlinkState)) = NULL;
    image_ptx_deinit(&state->ptx);
    text_deinit(&state->output);
    free(state);
    return cudaSuccess;
}

CUresult cuLinkCreate(unsigned count, CUjit_option *names, void **values, CUlinkState *state) {
    struct jit_options options = {count, names, values};
    return DRIVER_CALL(create(state, options));
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void *data, size_t size,
                       const char *name, unsigned count, CUjit_option *names, void **values) {
    (void)count, (void)names, (void)values;
    return DRIVER_CALL(add(state, type, data, size, name && *name ? name : "an input"));
}

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char *path, unsigned count,
                       CUjit_option *names, void **values) {
    (void)count, (void)names, (void)values;
    return DRIVER_CALL(add_file(state, type, path));
}

CUresult cuLinkComplete(CUlinkState state, void **image, size_t *size) {
    return DRIVER_CALL(complete(state, image, size));
}

CUresult cuLinkDestroy(CUlinkState state) {
    return DRIVER_CALL(destroy(state));
}
