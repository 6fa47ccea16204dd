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
    mov call_uses_per_thread_stream@gottpoff(%rip), %rax
    movb $1, %fs:(%rax)
    jmp \base@PLT
.endm

    .text
#include "entry_points.inc"

    .section .note.GNU-stack, "", @progbits
