// Fatbins and cubins, down to the PTX that is recovered from them.
#include "image/image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    // A wrapper holds addresses, which only a running program can vouch for.
    if (as_fatbin_wrapper(data, size))
        return 0;
    struct image_ptx ptx = {0};
    struct err *err = image_extract_ptx(data, size, 80, &ptx);
    if (!err)
        image_ptx_deinit(&ptx);
    err_destroy(err);
    return 0;
}
