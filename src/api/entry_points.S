// A symbol for every function that the toolkit's headers declare. One that no C file defines
// reports itself as not implemented.

.macro entry_point name
    .weak \name
    .type \name, @function
\name:
    lea 1f(%rip), %rdi
    jmp call_unimplemented
    .pushsection .rodata
1:  .asciz "\name"
    .popsection
.endm

// The variant for programs built with --default-stream per-thread.
.macro per_thread name, base
    .globl \name
    .type \name, @function
\name:
    call choose_per_thread_stream
    jmp \base@PLT
.endm

// CUDA 12's runtime; see compat/cuda12.c.
.macro forward name, target
    .weak warpcheck_cuda12_\name
    .type warpcheck_cuda12_\name, @function
warpcheck_cuda12_\name:
    jmp \target@PLT
.endm

.macro forward_per_thread name, base
    per_thread warpcheck_cuda12_\name, warpcheck_cuda12_\base
.endm

    .text

// Keeps the argument registers. None of these entry points takes a floating-point argument.
choose_per_thread_stream:
    .irp register, rdi, rsi, rdx, rcx, r8, r9
    push %\register
    .endr
    call call_choose_per_thread_stream
    .irp register, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
    .endr
    ret

#include "entry_points.inc"

// CUDA 13's headers have dropped these.
entry_point cudaLaunchCooperativeKernelMultiDevice
.irp name, cuMemPrefetchAsync, cuStreamGetCaptureInfo_v2, cuStreamUpdateCaptureDependencies
    per_thread \name\()_ptsz, \name
.endr

#include "api/compat/cuda12_names.inc"

    .section .note.GNU-stack, "", @progbits
