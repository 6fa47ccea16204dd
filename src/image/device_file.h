// device_file.h: the device code in a file, as its host code would register it: an executable, a
// shared library, an object file or an archive of them.
#pragma once

#include "base/arena.h"
#include "image/elf_file.h"
#include "image/fatbin.h"

// For image_extract_ptx. Its fatbins have been checked to lie within the file.
struct device_image {
    const void *bytes;
    size_t size;
    // For fatbin_read. Code built with -rdc=true has the linker's output, then each input.
    VEC(const void *) fatbins;
};

struct device_file {
    VEC(struct device_image) images;
    struct arena arena;
    struct elf_file elf;
};

// A file that is not ELF, or that has no device code, gives no images.
struct err *device_file_open(const char *path, struct device_file *file);
// The same for the contents of a file, which must outlive `file`.
struct err *device_file_over(const void *bytes, size_t size, struct device_file *file);
void device_file_close(struct device_file *file);
