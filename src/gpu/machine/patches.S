// The patches, as a fatbin for every architecture.
    .section .rodata
    .globl patches_fatbin
    .hidden patches_fatbin
    .balign 16
patches_fatbin:
    .incbin "patches.fatbin"

    .section .note.GNU-stack, "", @progbits
