// image.h: gets the PTX out of what a program hands to CUDA: a fatbin or its wrapper, a cubin, or
// PTX text.
#pragma once

#include "image/cubin.h"
#include "image/fatbin.h"
#include "image/machine_code.h"

// A zeroed one is empty.
struct image_ptx {
    text_list units;               // one for each source file that was linked; see ptx/link.h
    unsigned architecture;         // of the oldest unit, 80 for sm_80; 0 if it came as plain text
    unsigned machine_architecture; // of the newest machine code beside it; 0 if there is none
    bool is_recovered;             // a unit came out of a cubin: lines, but no columns or DWARF
    bool uses_device_runtime;      // libcudadevrt was linked in; it is not among the units
    struct err *left_out;          // why a unit is missing, if one is
};

// Takes the code that a device of the `wanted` architecture would run: the newest that fits, or
// else the oldest. On success the caller owns `ptx`.
struct err *image_extract_ptx(const void *image, size_t size, unsigned wanted,
                              struct image_ptx *ptx);
// Adds one more image's units, as an input to the linker. One without PTX only sets `left_out`.
struct err *image_add_part(const void *image, size_t size, unsigned wanted, struct image_ptx *ptx);
void image_ptx_deinit(struct image_ptx *ptx);

// Reads the machine code that goes with that PTX, if there is any. Code for another generation of
// GPU serves only if `any_will_do`.
void image_read_machine_code(const void *image, size_t size, unsigned wanted, bool any_will_do,
                             struct machine_code *code);

// Makes one image of several units, which image_extract_ptx takes apart again.
void image_join(const text_list *units, struct text *image);

// The bytes to copy in order to keep an image that is not a wrapper; 0 if it is damaged.
size_t image_size(const void *image);

// The architecture of the oldest entry of one kind, found without decompressing; 0 if there is
// none.
unsigned image_oldest_of_kind(const void *image, enum fatbin_kind kind);
// That of the oldest PTX, or failing that of the oldest machine code.
unsigned image_oldest_architecture(const void *image);
