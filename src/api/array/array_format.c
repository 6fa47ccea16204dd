#include "api/array/array_format.h"

// clang-format off
#define PLAIN(type, code, kind) {{PTX_##type, 0}, false, CU_AD_FORMAT_##code, cudaChannelFormatKind##kind}
#define NORMALISED(type, code, kind, count) \
    {{PTX_##type, count}, true, CU_AD_FORMAT_##code##X##count, cudaChannelFormatKind##kind##X##count}
#define EACH_COUNT(...) NORMALISED(__VA_ARGS__, 1), NORMALISED(__VA_ARGS__, 2), NORMALISED(__VA_ARGS__, 4)

// The plain formats come first, in the order of the formats of views.
static const struct array_format FORMATS[] = {
    PLAIN(U8, UNSIGNED_INT8, Unsigned),   PLAIN(S8, SIGNED_INT8, Signed),
    PLAIN(U16, UNSIGNED_INT16, Unsigned), PLAIN(S16, SIGNED_INT16, Signed),
    PLAIN(U32, UNSIGNED_INT32, Unsigned), PLAIN(S32, SIGNED_INT32, Signed),
    PLAIN(F16, HALF, Float),              PLAIN(F32, FLOAT, Float),
    EACH_COUNT(U8, UNORM_INT8, UnsignedNormalized8),    EACH_COUNT(S8, SNORM_INT8, SignedNormalized8),
    EACH_COUNT(U16, UNORM_INT16, UnsignedNormalized16), EACH_COUNT(S16, SNORM_INT16, SignedNormalized16),
};
// clang-format on

static status refuse_format(void) {
    return call_refuse(
        cudaErrorNotSupported,
        "block-compressed, packed and video formats of texels are not implemented on "
        "the CPU engine; run the program with --engine gpu");
}

static bool takes_channels(const struct array_format *row, unsigned count,
                           struct array_format *format) {
    *format = *row;
    format->texel.channels = count;
    return row->is_normalised ? count == row->texel.channels
                              : count == 1 || count == 2 || count == 4;
}

status array_format_from_code(CUarray_format code, unsigned channels, struct array_format *format) {
    enum { FIRST_SPECIAL = 0x50, LAST_SPECIAL = 0xbf };
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (FORMATS[i].code == code && takes_channels(&FORMATS[i], channels, format))
            return cudaSuccess;
    if ((int)code >= FIRST_SPECIAL && (int)code <= LAST_SPECIAL)
        return refuse_format();
    return call_fail(cudaErrorInvalidValue, "there is no format %#x with %u channels", code,
                     channels);
}

status array_format_from_channels(const struct cudaChannelFormatDesc *channels,
                                  struct array_format *format) {
    enum { LAST_KIND = 63 };
    if (!channels)
        return call_fail_null("desc");
    unsigned count = 1 + (channels->y != 0) + (channels->z != 0) + (channels->w != 0);
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        bool fits = takes_channels(&FORMATS[i], count, format);
        struct cudaChannelFormatDesc candidate = array_format_channels(*format);
        if (fits && !memcmp(&candidate, channels, sizeof candidate))
            return cudaSuccess;
    }
    if (channels->f == cudaChannelFormatKindNV12 ||
        (channels->f > cudaChannelFormatKindSignedNormalized16X4 && (int)channels->f <= LAST_KIND))
        return refuse_format();
    return call_fail(cudaErrorInvalidChannelDescriptor,
                     "there is no format of kind %d with channels of %d, %d, %d and %d bits; a "
                     "texel has 1, 2 or 4 equal channels of 8, 16 or 32 bits",
                     channels->f, channels->x, channels->y, channels->z, channels->w);
}

status array_format_from_view(CUresourceViewFormat view, struct array_format *format) {
    unsigned index = view - CU_RES_VIEW_FORMAT_UINT_1X8;
    if (view > CU_RES_VIEW_FORMAT_FLOAT_4X32)
        return refuse_format();
    if (view != CU_RES_VIEW_FORMAT_NONE)
        takes_channels(&FORMATS[index / 3], 1U << index % 3, format);
    return cudaSuccess;
}

struct cudaChannelFormatDesc array_format_channels(struct array_format format) {
    int bits = 8 * (int)ptx_bytes(format.texel.type), upper = format.texel.channels > 2 ? bits : 0;
    return (struct cudaChannelFormatDesc){bits, format.texel.channels > 1 ? bits : 0, upper, upper,
                                          format.kind};
}
