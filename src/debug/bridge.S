// See bridge.h, and twin/layout.h for the other side.
#define FUNCTION(name) .globl name; .hidden name; .type name, @function; name:

    .text
FUNCTION(bridge_enter)
    .cfi_startproc
    lea bridge_return(%rip), %r8
    mov 0(%rdi), %r11
    mov 8(%rdi), %r9
    mov 16(%rdi), %r10
    mov 24(%rdi), %rsi
    mov 40(%rdi), %rcx
    mov 48(%rdi), %rax
    mov 56(%rdi), %rdx
    movq 64(%rdi), %xmm0
    mov 32(%rdi), %rdi
    jmp *%r11
    .cfi_endproc
    .size bridge_enter, . - bridge_enter

// To gdb, a function that the stub calls. In fact it returns from bridge_enter.
FUNCTION(bridge_return)
    .cfi_startproc
    mov %r9, %rdx
    pop %rax
    ret
    .cfi_endproc
    .size bridge_return, . - bridge_return

FUNCTION(bridge_call)
    .cfi_startproc
    push %r9
    .cfi_adjust_cfa_offset 8
    .cfi_offset %r9, -16
    mov %rsp, (%rdx)
    call *%rsi
    pop %r9
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
    .size bridge_call, . - bridge_call

// Builds a struct host_call. If there is no result it traps, which makes gdb give up.
FUNCTION(bridge_called)
    .cfi_startproc
    sub $120, %rsp
    .cfi_adjust_cfa_offset 120
    .set place, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7
    movq %\register, place(%rsp)
    .set place, place + 8
    .endr
    mov %rsp, %rdi
    call calls_answer
    test %al, %al
    jnz 1f
    int3
1:  mov place(%rsp), %rax
    movq %rax, %xmm0
    add $120, %rsp
    .cfi_adjust_cfa_offset -120
    ret
    .cfi_endproc
    .size bridge_called, . - bridge_called

    .section .note.GNU-stack, "", @progbits
