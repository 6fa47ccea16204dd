// array_format.h: the formats of texels, as the driver, the runtime and the engine each name them.
#pragma once

#include "api/call.h"
#include "cpu/texture/texture.h"

struct array_format {
    struct texel_format texel;
    bool is_normalised; // always read as fractions
    CUarray_format code;
    enum cudaChannelFormatKind kind;
};

status array_format_from_code(CUarray_format code, unsigned channels, struct array_format *format);
status array_format_from_channels(const struct cudaChannelFormatDesc *channels,
                                  struct array_format *format);
status array_format_from_view(CUresourceViewFormat view, struct array_format *format);
struct cudaChannelFormatDesc array_format_channels(struct array_format format);
