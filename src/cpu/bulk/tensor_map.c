#include "cpu/bulk/tensor_map.h"

#include "cpu/scalar/scalar.h"

// Where a field starts, in bits, and its width. A dimension's field follows the one before.
struct field {
    unsigned at, bits;
};

static const struct field ADDRESS = {0, 64}, IM2COL = {64, 1}, RANK = {68, 3}, FORMAT = {71, 4},
                          INTERLEAVE = {75, 2}, SWIZZLE = {77, 2}, FILL = {79, 1}, TF32 = {80, 1},
                          PROMOTION = {81, 2}, STRIDE_LOW = {96, 32}, STRIDE_HIGH = {224, 4},
                          SIZE = {256, 32}, STEP = {416, 3}, BOX = {440, 8}, PIXELS = {480, 10};
enum { LOWER_CORNER_AT = 448, UPPER_CORNER_AT = 464, STRIDE_UNIT = 16 };
enum { FORMAT_F32 = 7, FORMAT_F32_FTZ, FORMAT_TF32 = 11, FORMAT_TF32_FTZ };

static const enum ptx_type FORMATS[16] = {PTX_U8,  PTX_U16, PTX_U32, PTX_S32, PTX_U64, PTX_S64,
                                          PTX_F16, PTX_F32, PTX_F32, PTX_F64, PTX_BF16};

static uint64_t get(const uint8_t *bytes, struct field field, unsigned index) {
    unsigned at = field.at + index * field.bits;
    uint64_t word = 0;
    memcpy(&word, bytes + at / 8, sizeof word);
    return word >> at % 8 & low_bits(field.bits);
}

static void put(uint8_t *bytes, struct field field, unsigned index, uint64_t value) {
    unsigned at = field.at + index * field.bits;
    uint64_t word = 0, mask = low_bits(field.bits) << at % 8;
    memcpy(&word, bytes + at / 8, sizeof word);
    word = (word & ~mask) | (value << at % 8 & mask);
    memcpy(bytes + at / 8, &word, sizeof word);
}

static int32_t get_corner(const uint8_t *bytes, unsigned at, unsigned rank, unsigned dimension) {
    struct field field = {at, tensor_corner_bits(rank)};
    return (int32_t)extend_bits(get(bytes, field, dimension - 1), field.bits, true);
}

struct tensor_map tensor_map_decode(const uint8_t bytes[TENSOR_MAP_BYTES]) {
    uint64_t format = get(bytes, FORMAT, 0), swizzle = get(bytes, SWIZZLE, 0);
    struct tensor_map map = {
        .address = get(bytes, ADDRESS, 0),
        .rank = (unsigned)get(bytes, RANK, 0) + 1,
        .type = FORMATS[format],
        .flushes = format == FORMAT_F32_FTZ,
        .rounds_to_tf32 = get(bytes, TF32, 0),
        .fills_with_nan = get(bytes, FILL, 0),
        .is_im2col = get(bytes, IM2COL, 0),
        .interleave = (unsigned)get(bytes, INTERLEAVE, 0) * 16,
        .swizzle = swizzle ? 16U << swizzle : 0,
        .promotion = (unsigned)get(bytes, PROMOTION, 0),
    };
    map.strides[0] = map.interleave ?: ptx_bytes(map.type);
    for (unsigned i = 0; i < MAX_TENSOR_RANK; i++) {
        map.sizes[i] = get(bytes, SIZE, i) + 1;
        map.box[i] = (uint32_t)get(bytes, BOX, i) + 1;
        map.steps[i] = (uint32_t)get(bytes, STEP, i) + 1;
        if (i)
            map.strides[i] =
                (get(bytes, STRIDE_HIGH, i - 1) << 32 | get(bytes, STRIDE_LOW, i - 1)) *
                STRIDE_UNIT;
    }
    if (map.is_im2col)
        map.box[1] = (uint32_t)get(bytes, PIXELS, 0) + 1;
    for (unsigned i = 1; map.is_im2col && i + 1 < MIN(map.rank, MAX_TENSOR_RANK); i++) {
        map.lower[i] = get_corner(bytes, LOWER_CORNER_AT, map.rank, i);
        map.upper[i] = get_corner(bytes, UPPER_CORNER_AT, map.rank, i);
    }
    return map;
}

void tensor_map_encode(const struct tensor_map *map, uint8_t bytes[TENSOR_MAP_BYTES]) {
    unsigned format = 0;
    while (FORMATS[format] != map->type)
        format++;
    memset(bytes, 0, TENSOR_MAP_BYTES);
    put(bytes, ADDRESS, 0, map->address);
    put(bytes, IM2COL, 0, map->is_im2col);
    put(bytes, RANK, 0, map->rank - 1);
    put(bytes, FORMAT, 0, format + map->flushes);
    put(bytes, INTERLEAVE, 0, map->interleave / 16);
    put(bytes, SWIZZLE, 0, map->swizzle ? (unsigned)__builtin_ctz(map->swizzle / 16) : 0);
    put(bytes, FILL, 0, map->fills_with_nan);
    put(bytes, TF32, 0, map->rounds_to_tf32);
    put(bytes, PROMOTION, 0, map->promotion);
    for (unsigned i = 0; i < MIN(map->rank, MAX_TENSOR_RANK); i++) {
        tensor_map_replace(bytes, QUALIFIER_SIZE, i, map->sizes[i]);
        tensor_map_replace(bytes, QUALIFIER_STEP, i, map->steps[i]);
        if (!i || !map->is_im2col)
            tensor_map_replace(bytes, QUALIFIER_BOX, i, map->box[i]);
        if (i)
            tensor_map_replace(bytes, QUALIFIER_STRIDE, i - 1, map->strides[i]);
    }
    if (map->is_im2col)
        put(bytes, PIXELS, 0, map->box[1] - 1);
    for (unsigned i = 1, bits = tensor_corner_bits(map->rank); map->is_im2col && i + 1 < map->rank;
         i++) {
        put(bytes, (struct field){LOWER_CORNER_AT, bits}, i - 1, (uint64_t)map->lower[i]);
        put(bytes, (struct field){UPPER_CORNER_AT, bits}, i - 1, (uint64_t)map->upper[i]);
    }
}

bool tensor_map_replace(uint8_t bytes[TENSOR_MAP_BYTES], enum ptx_qualifier field, unsigned index,
                        uint64_t value) {
    if (index >= MAX_TENSOR_RANK - (field == QUALIFIER_STRIDE))
        return false;
    switch (field) {
    case QUALIFIER_ADDRESS: put(bytes, ADDRESS, 0, value); return true;
    case QUALIFIER_RANK: put(bytes, RANK, 0, value); return true;
    case QUALIFIER_BOX: put(bytes, BOX, index, value - 1); return true;
    case QUALIFIER_SIZE: put(bytes, SIZE, index, value - 1); return true;
    case QUALIFIER_STEP: put(bytes, STEP, index, value - 1); return true;
    case QUALIFIER_STRIDE:
        put(bytes, STRIDE_LOW, index, value / STRIDE_UNIT);
        put(bytes, STRIDE_HIGH, index, value / STRIDE_UNIT >> 32);
        return true;
    case QUALIFIER_TYPE:
        if (value >= FORMAT_TF32)
            put(bytes, TF32, 0, 1);
        put(bytes, FORMAT, 0, value < FORMAT_TF32 ? value : value - FORMAT_TF32 + FORMAT_F32);
        return value <= FORMAT_TF32_FTZ;
    case QUALIFIER_INTERLEAVE: put(bytes, INTERLEAVE, 0, value); return value <= 2;
    case QUALIFIER_SWIZZLE: put(bytes, SWIZZLE, 0, value); return value <= 3;
    case QUALIFIER_FILL: put(bytes, FILL, 0, value); return value <= 1;
    default: return false;
    }
}
