// From stored channels to the values that a kernel receives.
#include "cpu/exec/floats.h"
#include "cpu/scalar/scalar.h"
#include "cpu/texture/fetch.h"

enum { SUM_GUARD_BITS = 15, NO_EXPONENT = -400 };

static int64_t largest_integer(enum ptx_type type) {
    return (int64_t)low_bits(ptx_bits(type) - ptx_is_signed(type));
}

static bool is_srgb(const struct texture *texture, unsigned channel) {
    return texture->sampler.is_srgb && channel < 3;
}

static double from_srgb(uint32_t stored) {
    double value = stored / 255.0;
    return value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
}

uint32_t texture_border(const struct texture *texture, unsigned channel) {
    enum ptx_type type = texture->format.type;
    uint32_t bits = texture->sampler.border[channel];
    if (type == PTX_F16)
        return (uint32_t)float_encode(type, f32_from(bits), ROUND_ZERO);
    if (!texture->sampler.scales_integers)
        return bits;
    double value = fmin(fmax(f32_from(bits), ptx_is_signed(type) ? -1 : 0), 1);
    return (uint32_t)(int32_t)(value * (double)largest_integer(type));
}

uint32_t texture_convert(const struct texture *texture, unsigned channel, uint32_t stored) {
    enum ptx_type type = texture->format.type;
    if (ptx_bytes(type) == 4)
        return stored;
    if (type == PTX_F16 && (stored & 0x7c00) == 0x7c00) // a NaN stays as it is
        return (stored & 0x8000) << 16 | (stored | 0x3fc00) << 13;
    if (type == PTX_F16)
        return f32_bits((float)float_decode(type, stored));
    int64_t value = (int64_t)extend(type, stored);
    if (!texture->sampler.scales_integers)
        return (uint32_t)value;
    if (is_srgb(texture, channel))
        return f32_bits((float)from_srgb(stored));
    return f32_bits(fmaxf((float)value / (float)largest_integer(type), -1));
}

// The result has 16 bits, whatever the texels have.
static float blend_integers(enum ptx_type type, const struct footprint *footprint,
                            const uint32_t *stored) {
    int64_t sum = 0;
    EACH_BIT(tap, footprint->taps)
        sum += footprint->weights[tap] * (int64_t)extend(type, stored[tap]);
    if (type == PTX_S8)
        sum += ((sum >> 4) + (sum >> 12) + 4) >> 3;
    else
        sum = (sum * (type == PTX_U8 ? 257 : 1) + FULL_WEIGHT / 2) >> WEIGHT_BITS;
    return fmaxf((float)sum / (ptx_is_signed(type) ? INT16_MAX : UINT16_MAX), -1);
}

static double power_of_two(int exponent) {
    return f64_from((uint64_t)(exponent + 1023) << 52);
}

// Each plane's texels are cut off a few bits below the precision of its largest, the planes' sums
// likewise, and the total is rounded to the texels' own format.
static float blend_floats(enum ptx_type type, const struct footprint *footprint,
                          const uint32_t *stored) {
    int precision = type == PTX_F16 ? 11 : 24, least = type == PTX_F16 ? -14 : -126,
        highest = NO_EXPONENT;
    double values[MAX_TAPS], sums[MAX_TAPS / TAPS_PER_PLANE], plain = -0.0;
    size_t count = 0;
    for (uint32_t plane = (1 << TAPS_PER_PLANE) - 1; plane >> MAX_TAPS == 0;
         plane <<= TAPS_PER_PLANE) {
        int largest = least;
        if (!(footprint->taps & plane))
            continue;
        EACH_BIT(tap, footprint->taps & plane) {
            values[tap] = type == PTX_F32 ? f32_flushed(f32_from(stored[tap]))
                                          : float_decode(type, stored[tap]);
            plain += values[tap];
            values[tap] = footprint->weights[tap] ? values[tap] : 0;
            largest = MAX(largest, (int)(f64_bits(values[tap]) >> 52 & 0x7ff) - 1023);
        }
        if (!isfinite(plain))
            continue;
        int unit = largest + 1 - precision - TEXEL_GUARD_BITS;
        int64_t sum = 0;
        EACH_BIT(tap, footprint->taps & plane)
            sum += (int64_t)(values[tap] * power_of_two(-unit)) * footprint->weights[tap];
        sums[count++] = (double)sum * power_of_two(unit - WEIGHT_BITS);
        highest = MAX(highest, largest);
    }
    if (!isfinite(plain) || !count)
        return (float)float_decode(type, float_encode(type, plain, ROUND_NEAREST));
    double total = sums[0];
    if (count > 1) {
        int unit = ((highest + 3) & -4) + 1 - precision - SUM_GUARD_BITS;
        for (total = 0; count--;)
            total += floor(sums[count] * power_of_two(-unit)) * power_of_two(unit);
    }
    if (total == 0 && plain == 0)
        return (float)plain;
    return f32_flushed((float)float_decode(type, float_encode(type, total, ROUND_AWAY)));
}

uint32_t texture_blend(const struct texture *texture, unsigned channel,
                       const struct footprint *footprint, const uint32_t stored[MAX_TAPS]) {
    enum ptx_type type = texture->format.type;
    if (ptx_is_float(type))
        return f32_bits(blend_floats(type, footprint, stored));
    if (!is_srgb(texture, channel))
        return f32_bits(blend_integers(type, footprint, stored));
    double sum = 0;
    EACH_BIT(tap, footprint->taps)
        sum += footprint->weights[tap] * from_srgb(stored[tap] & UINT8_MAX);
    return f32_bits((float)(sum / FULL_WEIGHT));
}
