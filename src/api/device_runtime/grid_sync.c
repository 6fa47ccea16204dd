#include "api/device_runtime/grid_sync.h"

// The handle is the cooperative launch's workspace. One thread of each block counts its arrival
// there, and waits until the count reaches the next multiple of the grid's size.
static const char SOURCE[] =
    ".version 7.0\n"
    ".target sm_70\n"
    ".address_size 64\n"
    ".weak .func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope) {\n"
    "    .reg .b32 %low, %high;\n"
    "    .reg .b64 %workspace;\n"
    "    mov.u32 %high, %envreg1;\n"
    "    mov.u32 %low, %envreg2;\n"
    "    mov.b64 %workspace, {%low, %high};\n"
    "    st.param.b64 [handle], %workspace;\n"
    "    ret;\n"
    "}\n"
    ".weak .func (.param .b32 status) cudaCGSynchronize(.param .b64 handle, .param .b32 flags) {\n"
    "    .reg .pred %waits;\n"
    "    .reg .b32 %x, %y, %z, %goal, %count;\n"
    "    .reg .b64 %workspace;\n"
    "    barrier.sync 0;\n"
    "    mov.u32 %x, %tid.x;\n"
    "    mov.u32 %y, %tid.y;\n"
    "    mov.u32 %z, %tid.z;\n"
    "    or.b32 %x, %x, %y;\n"
    "    or.b32 %x, %x, %z;\n"
    "    setp.eq.u32 %waits, %x, 0;\n"
    "    @!%waits bra done;\n"
    "    mov.u32 %x, %nctaid.x;\n"
    "    mov.u32 %y, %nctaid.y;\n"
    "    mov.u32 %z, %nctaid.z;\n"
    "    mul.lo.u32 %x, %x, %y;\n"
    "    mul.lo.u32 %x, %x, %z;\n"
    "    ld.param.b64 %workspace, [handle];\n"
    "    atom.release.gpu.add.u32 %count, [%workspace + 4], 1;\n"
    "    div.u32 %goal, %count, %x;\n"
    "    mad.lo.u32 %goal, %goal, %x, %x;\n"
    "poll:\n"
    "    ld.acquire.gpu.u32 %count, [%workspace + 4];\n"
    "    setp.lt.u32 %waits, %count, %goal;\n"
    "    @%waits bra poll;\n"
    "done:\n"
    "    barrier.sync 0;\n"
    "    st.param.b32 [status], 0;\n"
    "    ret;\n"
    "}\n";

void grid_sync_supply(struct image_ptx *ptx) {
    bool is_called = false;
    EACH(unit, &ptx->units)
        is_called |= strstr(text_string(unit), "cudaCGGetIntrinsicHandle") != NULL;
    if (is_called) {
        vec_push(&ptx->units, (struct text){0});
        text_add(vec_last(&ptx->units), SOURCE);
    }
}
