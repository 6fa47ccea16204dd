// libcudart.so.12, which leads each of its names to libwarpcheck's form of it for CUDA 12.

.macro forward name, unused
    .globl \name
    .type \name, @function
\name:
    jmp warpcheck_cuda12_\name@PLT
.endm

.macro forward_per_thread name, unused
    forward \name
.endm

    .text
#include "api/compat/cuda12_names.inc"

    .section .note.GNU-stack, "", @progbits
