// The page's style sheet and script, as strings.
.macro embed name, path
    .globl \name
    .hidden \name
\name:
    .incbin "\path"
    .byte 0
.endm

    .section .rodata
    embed page_style, report/page/page.css
    embed page_script, report/page/page.js

    .section .note.GNU-stack, "", @progbits
