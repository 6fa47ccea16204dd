// The PTX that checked kernels call, as strings.
.macro embed name, file
    .globl \name
    .hidden \name
\name:
    .incbin "\file"
    .byte 0
.endm

    .section .rodata
    embed support_ptx, "support.ptx"
    embed lookup_ptx, "lookup.ptx"
    embed heap_ptx, "heap.ptx"
    embed suspects_ptx, "filter/suspects.ptx"
    embed cells_ptx, "filter/cells.ptx"

    .section .note.GNU-stack, "", @progbits
