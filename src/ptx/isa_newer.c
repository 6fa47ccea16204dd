// Recognises the instructions of architectures after sm_89, so that a refusal can say so.
#include "ptx/isa.h"

#include <ctype.h>

// clang-format off
static const char *const BLACKWELL[] = {
    "tcgen05", "clusterlaunchcontrol", "st.bulk", "f32x2", ".v8", "e2m1", "e2m3", "e3m2", "ue8m0",
    "kind::", "block_scale", ".rs.", ".m8n16", ".m16n16.", "redux.sync.min.f32", "redux.sync.max.f32",
};
static const char *const HOPPER[] = {
    "wgmma", ".bulk", "cluster", "stmatrix", "elect.", "mapa", "getctarank", "setmaxnreg", "multimem",
    "tensormap", "st.async", "red.async", "proxy.async", "expect_tx", "complete_tx", "mbarrier_init",
    "16x2", ".oob", ".relu", "atom.", "red.global", "mbarrier.", "m16n8k4.row.col.f64", "m16n8k8.row.col.f64",
    "m16n8k16.row.col.f64",
};
static const char *const HOPPER_REGISTERS[] = {"%cluster", "%nclusterid", "%is_explicit_cluster", "%aggr_smem"};
// clang-format on

static bool mentions_any(const char *name, size_t length, const char *const *signs, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (memmem(name, length, signs[i], strlen(signs[i])))
            return true;
    return false;
}

// Every older form of an atomic, an mbarrier operation, .relu or a packed pair is in the tables.
unsigned ptx_newer_architecture(const char *text, size_t length) {
    size_t name_length = 0;
    while (name_length < length && !isspace((unsigned char)text[name_length]))
        name_length++;
    if (mentions_any(text, name_length, BLACKWELL, COUNT_OF(BLACKWELL)))
        return 100;
    return mentions_any(text, name_length, HOPPER, COUNT_OF(HOPPER)) ||
                   mentions_any(text, length, HOPPER_REGISTERS, COUNT_OF(HOPPER_REGISTERS))
               ? 90
               : 0;
}
