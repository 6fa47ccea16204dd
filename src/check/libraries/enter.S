// The target of a watched call: shows its arguments to libraries_look_at, and goes on to the real
// function with everything as it was.
    .text
    .globl libraries_enter
    .hidden libraries_enter
libraries_enter:
    .cfi_startproc
    .irp register, r11, r9, r8, rcx, rdx, rsi, rdi
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    mov %r11, %rdi
    mov %rsp, %rsi
    lea 64(%rsp), %rdx
    sub $128, %rsp
    .cfi_adjust_cfa_offset 128
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\number, 16 * \number(%rsp)
    .endr
    call libraries_look_at
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movups 16 * \number(%rsp), %xmm\number
    .endr
    add $128, %rsp
    .cfi_adjust_cfa_offset -128
    .irp register, rdi, rsi, rdx, rcx, r8, r9, r11
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *8(%r11)
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
