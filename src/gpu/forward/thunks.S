// The driver's entry points. Each puts its `struct entry` in %r11 and goes on to forward_call.
#include "gpu/forward/thunks.h"

.macro entry_point name, base
    .globl \name
    .type \name, @function
\name:
    lea 1f(%rip), %r11
    jmp enter
    .pushsection .data
    .balign 8
1:  .quad 2f
    .zero ENTRY_BYTES - 8
    .section .rodata.names, "a"
2:  .asciz "\name"
    .popsection
.endm

    .section .rodata.names, "a"
    .globl known_names
    .hidden known_names
known_names:

.macro per_thread name, base
    entry_point \name
.endm

    .text

// Passes the arguments in registers and those on the stack as two arrays.
    .globl warpcheck_forward
warpcheck_forward:
enter:
    .cfi_startproc
    .irp register, r9, r8, rcx, rdx, rsi, rdi
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    mov %r11, %rdi
    mov %rsp, %rsi
    lea 56(%rsp), %rdx
    push %rax
    .cfi_adjust_cfa_offset 8
    call forward_call
    add $56, %rsp
    .cfi_adjust_cfa_offset -56
    ret
    .cfi_endproc

#include "entry_points.inc"

// The driver exports these too, but the headers' macros hide them.
    .irp name, cuGraphInstantiateWithFlags, cuMemPrefetchAsync_ptsz, cuMemcpyBatchAsync_ptsz, \
        cuMemcpy3DBatchAsync_ptsz, cuStreamBatchMemOp_ptsz, cuStreamBeginCapture_ptsz, \
        cuStreamGetCaptureInfo_ptsz, cuStreamGetCaptureInfo_v2_ptsz, \
        cuStreamUpdateCaptureDependencies_ptsz, cuStreamWaitValue32_ptsz, \
        cuStreamWaitValue64_ptsz, cuStreamWriteValue32_ptsz, cuStreamWriteValue64_ptsz
    .ifndef \name
    entry_point \name
    .endif
    .endr

    .pushsection .rodata.names, "a"
    .byte 0
    .popsection

// For the functions that cuGetProcAddress hands out.
    .globl spare_thunks
    .hidden spare_thunks
    .balign THUNK_BYTES
spare_thunks:
    .set index, 0
    .rept SPARE_THUNKS
    lea spare_entries + index * ENTRY_BYTES(%rip), %r11
    jmp enter
    .balign THUNK_BYTES
    .set index, index + 1
    .endr

    .section .note.GNU-stack, "", @progbits
