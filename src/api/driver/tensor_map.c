// The driver's entry points that make tensor maps. The limits are those that an H200 applies.
#include "cpu/bulk/tensor_map.h"

#include "api/call.h"

enum {
    UNIT = 16,
    LONGEST_SIDE = 256,
    MOST_PIXELS = 1024,
    LONGEST_STEP = 8,
    LARGEST_BOX = 228 << 10
};

#define REQUIRE(condition, ...) \
    TRY((condition) ? cudaSuccess : call_fail(cudaErrorInvalidValue, __VA_ARGS__))

struct request {
    CUtensorMapDataType type;
    cuuint32_t rank;
    const void *address;
    const cuuint64_t *sizes, *strides;
    const cuuint32_t *steps;
    CUtensorMapInterleave interleave;
    CUtensorMapSwizzle swizzle;
    CUtensorMapL2promotion promotion;
    CUtensorMapFloatOOBfill fill;
};

static status describe_elements(const struct request *r, struct tensor_map *map) {
    static const enum ptx_type TYPES[] = {PTX_U8,  PTX_U16, PTX_U32, PTX_S32, PTX_U64,
                                          PTX_S64, PTX_F16, PTX_F32, PTX_F64, PTX_BF16,
                                          PTX_F32, PTX_F32, PTX_F32};
    if (r->type >= COUNT_OF(TYPES) || r->swizzle > CU_TENSOR_MAP_SWIZZLE_128B)
        return call_refuse(cudaErrorNotSupported,
                           "packed types and wider swizzle atoms came with "
                           "Blackwell, and the CPU engine does not support them");
    REQUIRE(r->interleave <= CU_TENSOR_MAP_INTERLEAVE_32B &&
                r->promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B &&
                r->fill <= CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA,
            "interleave, l2Promotion or oobFill is not a value of its type");
    *map = (struct tensor_map){
        .address = (uint64_t)r->address,
        .rank = r->rank,
        .type = TYPES[r->type],
        .flushes = r->type == CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ ||
                   r->type == CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ,
        .rounds_to_tf32 = r->type >= CU_TENSOR_MAP_DATA_TYPE_TFLOAT32,
        .fills_with_nan = r->fill,
        .interleave = r->interleave * UNIT,
        .swizzle = r->swizzle ? UNIT << r->swizzle : 0,
        .promotion = r->promotion,
    };
    REQUIRE(!r->fill || ptx_is_float(map->type), "only a tensor of floats can be filled with NaNs");
    return cudaSuccess;
}

static status describe_tensor(const struct request *r, unsigned least_rank,
                              struct tensor_map *map) {
    TRY(describe_elements(r, map));
    unsigned alignment = MAX(map->interleave, UNIT);
    least_rank = map->interleave ? 3 : least_rank;
    REQUIRE(r->rank >= least_rank && r->rank <= MAX_TENSOR_RANK,
            "the rank is %u, and must be from %u to %d", r->rank, least_rank, MAX_TENSOR_RANK);
    REQUIRE(r->sizes && r->steps && (r->strides || r->rank == 1),
            "an array of dimensions or strides is null");
    REQUIRE(map->address % alignment == 0, "globalAddress is not a multiple of %u bytes",
            alignment);
    for (unsigned i = 0; i < r->rank; i++) {
        map->sizes[i] = r->sizes[i];
        map->steps[i] = r->steps[i];
        map->strides[i] = i ? r->strides[i - 1] : 0;
        REQUIRE(map->sizes[i] - 1 <= UINT32_MAX, "globalDim[%u] is %s, and must be from 1 to 2^32",
                i, GROUPED(map->sizes[i]));
        REQUIRE(map->steps[i] - 1 < LONGEST_STEP,
                "elementStrides[%u] is %u, and must be from 1 to %d", i, map->steps[i],
                LONGEST_STEP);
        REQUIRE(map->strides[i] % alignment == 0 && !(map->strides[i] >> 40),
                "globalStrides[%u] is %s, and must be a multiple of %u bytes, below 2^40", i - 1,
                GROUPED(map->strides[i]), alignment);
    }
    return cudaSuccess;
}

static status check_place(const CUtensorMap *result) {
    REQUIRE(result && (uintptr_t)result % TENSOR_MAP_ALIGNMENT == 0,
            "tensorMap is null, or is not aligned to %d bytes", TENSOR_MAP_ALIGNMENT);
    return cudaSuccess;
}

static status finish(CUtensorMap *result, const struct tensor_map *map, uint64_t rows) {
    uint64_t width = (uint64_t)map->box[0] * ptx_bytes(map->type);
    REQUIRE(
        map->box[0] - 1 < LONGEST_SIDE && (map->interleave || width % UNIT == 0),
        "the box is %u elements wide; it must be a multiple of 16 bytes, of at most %d elements",
        map->box[0], LONGEST_SIDE);
    REQUIRE(map->interleave || !map->swizzle || width <= map->swizzle,
            "the box is %s bytes wide, which is more than its swizzle's %u", GROUPED(width),
            map->swizzle);
    REQUIRE(width * rows <= LARGEST_BOX, "the box has %s bytes, which no block has room for",
            GROUPED(width * rows));
    TRY(check_place(result));
    tensor_map_encode(map, (uint8_t *)result);
    return cudaSuccess;
}

static status encode_tiled(CUtensorMap *result, struct request r, const cuuint32_t *box) {
    struct tensor_map map = {0};
    uint64_t rows = 1;
    TRY(describe_tensor(&r, 1, &map));
    REQUIRE(box, "boxDim is null");
    for (unsigned i = 0; i < r.rank; i++) {
        REQUIRE(box[i] - 1 < LONGEST_SIDE, "boxDim[%u] is %u, and must be from 1 to %d", i, box[i],
                LONGEST_SIDE);
        map.box[i] = box[i];
        rows *= i ? box[i] / map.steps[i] : 1;
    }
    return finish(result, &map, rows);
}

static status encode_im2col(CUtensorMap *result, struct request r, const int *lower,
                            const int *upper, cuuint32_t channels, cuuint32_t pixels) {
    struct tensor_map map = {0};
    TRY(describe_tensor(&r, 3, &map));
    REQUIRE(lower && upper, "a corner is null");
    REQUIRE(pixels - 1 < MOST_PIXELS, "pixelsPerColumn is %u, and must be from 1 to %d", pixels,
            MOST_PIXELS);
    int reach = 1 << (tensor_corner_bits(r.rank) - 1);
    for (unsigned i = 1; i + 1 < r.rank; i++) {
        map.lower[i] = lower[i - 1];
        map.upper[i] = upper[i - 1];
        REQUIRE(MIN(map.lower[i], map.upper[i]) >= -reach &&
                    MAX(map.lower[i], map.upper[i]) < reach,
                "a corner's offset must be from %d to %d", -reach, reach - 1);
        REQUIRE((int64_t)map.sizes[i] + map.upper[i] > map.lower[i],
                "the box between the corners is empty");
    }
    map.is_im2col = true;
    map.box[0] = channels;
    map.box[1] = pixels;
    return finish(result, &map, pixels);
}

static status replace_address(CUtensorMap *map, uint64_t address) {
    TRY(check_place(map));
    REQUIRE(address % UNIT == 0, "globalAddress is not a multiple of %d bytes", UNIT);
    tensor_map_replace((uint8_t *)map, QUALIFIER_ADDRESS, 0, address);
    return cudaSuccess;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                void *address, const cuuint64_t *sizes, const cuuint64_t *strides,
                                const cuuint32_t *box, const cuuint32_t *steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
    struct request r = {type,  rank,       address, sizes,     strides,
                        steps, interleave, swizzle, promotion, fill};
    return DRIVER_QUERY(encode_tiled(map, r, box));
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                 void *address, const cuuint64_t *sizes, const cuuint64_t *strides,
                                 const int *lower, const int *upper, cuuint32_t channels,
                                 cuuint32_t pixels, const cuuint32_t *steps,
                                 CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                 CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
    struct request r = {type,  rank,       address, sizes,     strides,
                        steps, interleave, swizzle, promotion, fill};
    return DRIVER_QUERY(encode_im2col(map, r, lower, upper, channels, pixels));
}

CUresult cuTensorMapReplaceAddress(CUtensorMap *map, void *address) {
    return DRIVER_QUERY(replace_address(map, (uint64_t)address));
}
