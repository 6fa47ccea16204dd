// The target of every function of NVIDIA's libraries. None takes a third floating-point argument,
// so that is where C code finds the call's record.
    .text
    .globl warpcheck_library_enter
    .type warpcheck_library_enter, @function
warpcheck_library_enter:
    movq %r11, %xmm2
    jmp library_enter

    .section .note.GNU-stack, "", @progbits
