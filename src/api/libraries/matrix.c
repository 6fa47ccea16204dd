#include "api/libraries/matrix.h"

#include "cpu/exec/floats.h"
#include "cuda/regions.h"

// clang-format off
static const struct element {
    uint8_t size;
    cudaDataType real_type;
    enum ptx_type format; // of each part
} ELEMENTS[] = {
    [CUDA_R_8I] = {1, CUDA_R_8I, PTX_S8},            [CUDA_C_8I] = {2, CUDA_R_8I, PTX_S8},
    [CUDA_R_32I] = {4, CUDA_R_32I, PTX_S32},         [CUDA_R_64I] = {8, CUDA_R_64I, PTX_S64},
    [CUDA_R_8F_E4M3] = {1, CUDA_R_8F_E4M3, PTX_E4M3}, [CUDA_R_8F_E5M2] = {1, CUDA_R_8F_E5M2, PTX_E5M2},
    [CUDA_R_16F] = {2, CUDA_R_16F, PTX_F16},         [CUDA_C_16F] = {4, CUDA_R_16F, PTX_F16},
    [CUDA_R_16BF] = {2, CUDA_R_16BF, PTX_BF16},      [CUDA_C_16BF] = {4, CUDA_R_16BF, PTX_BF16},
    [CUDA_R_32F] = {4, CUDA_R_32F, PTX_F32},         [CUDA_C_32F] = {8, CUDA_R_32F, PTX_F32},
    [CUDA_R_64F] = {8, CUDA_R_64F, PTX_F64},         [CUDA_C_64F] = {16, CUDA_R_64F, PTX_F64},
};
// clang-format on

unsigned element_size(cudaDataType type) {
    return type < COUNT_OF(ELEMENTS) ? ELEMENTS[type].size : 0;
}

cudaDataType element_real_type(cudaDataType type) {
    return element_size(type) ? ELEMENTS[type].real_type : type;
}

bool element_is_complex(cudaDataType type) {
    return element_real_type(type) != type;
}

#define LOAD(type, at)                      \
    ({                                      \
        type value_;                        \
        memcpy(&value_, at, sizeof value_); \
        value_;                             \
    })
#define STORE(type, at, value) memcpy(at, &(type){(type)(value)}, sizeof(type))

static double part_get(enum ptx_type format, const uint8_t *part) {
    switch (format) {
    case PTX_F32: return LOAD(float, part);
    case PTX_F64: return LOAD(double, part);
    case PTX_S8: return LOAD(int8_t, part);
    case PTX_S32: return LOAD(int32_t, part);
    case PTX_S64: return (double)LOAD(int64_t, part);
    default: return float_decode(format, ptx_bytes(format) == 1 ? *part : LOAD(uint16_t, part));
    }
}

static double saturated(double value, double limit) {
    return fmin(fmax(rint(value), -limit - 1), limit);
}

static void part_set(enum ptx_type format, uint8_t *part, double value) {
    switch (format) {
    case PTX_F32: STORE(float, part, value); break;
    case PTX_F64: STORE(double, part, value); break;
    case PTX_S8: STORE(int8_t, part, saturated(value, INT8_MAX)); break;
    case PTX_S32: STORE(int32_t, part, saturated(value, INT32_MAX)); break;
    case PTX_S64: STORE(int64_t, part, value); break;
    case PTX_F16:
    case PTX_BF16: STORE(uint16_t, part, float_encode(format, value, ROUND_NEAREST)); break;
    default: {
        double limit = float_decode(format, float_largest(format));
        *part = (uint8_t)float_encode(format, fabs(value) > limit ? copysign(limit, value) : value,
                                      ROUND_NEAREST);
    }
    }
}

number element_get(cudaDataType type, const void *element) {
    const struct element *e = &ELEMENTS[type];
    double real = part_get(e->format, element);
    return e->real_type == type
               ? real
               : __builtin_complex(real,
                                   part_get(e->format, (const uint8_t *)element + e->size / 2));
}

void element_set(cudaDataType type, void *element, number value) {
    const struct element *e = &ELEMENTS[type];
    part_set(e->format, element, creal(value));
    if (e->real_type != type)
        part_set(e->format, (uint8_t *)element + e->size / 2, cimag(value));
}

static void report_gap(const struct turn *turn, const struct operand *operand, uint64_t gap) {
    struct finding_builder builder;
    if (!builder_begin(&builder, (struct occurrence){FINDING_UNINIT, turn->work.host_stack,
                                                     operand->name, .count = 1}))
        return;
    struct object region;
    const struct object *whole = memory_find(gap),
                        *object = region_or_object(whole, gap - whole->base, &region);
    builder.message.finding.message = builder_printf(
        &builder, "%s computes with %s, which includes byte %s of %s that nothing has written",
        turn->work.function, operand->name, GROUPED(gap - object->base),
        builder_object(&builder, object));
    builder.message.finding.advice =
        "check the sizes and leading dimensions; an output is read too, unless beta is zero";
    builder.message.finding.facts = (struct finding_facts){gap, operand->element_size, "global"};
    builder_add_host(&builder, "read", "called", turn->work.host_stack)->is_culprit = true;
    builder_add_history(&builder, object);
    builder_send(&builder);
}

uint8_t *turn_open(struct turn *turn, const struct operand *operand, unsigned use) {
    if (operand_is_empty(operand))
        return NULL;
    uint8_t *data = operand_data(operand, &turn->work, turn->region_time);
    uint64_t gap = data && use & OPERAND_READ && !(use & OPERAND_INDEXED) && !turn->has_failed
                       ? operand_first_gap(operand)
                       : 0;
    if (gap)
        report_gap(turn, operand, gap);
    operand_declare(operand, &turn->work, use);
    turn->has_failed |= !data;
    return data;
}

struct matrix vector_at(const char *name, uint64_t address, cudaDataType type, int64_t count,
                        int64_t step) {
    uint64_t last = step < 0 && count > 0 ? (uint64_t)((1 - count) * step) : 0;
    return (struct matrix){name, address + last * element_size(type), type, count, 1, step};
}

struct matrix matrix_transposed(struct matrix matrix, enum transposition how) {
    struct matrix turned = matrix;
    turned.rows = matrix.columns, turned.columns = matrix.rows;
    turned.row_step = matrix.column_step, turned.column_step = matrix.row_step;
    turned.is_conjugated ^= how == CONJUGATE_TRANSPOSED;
    return how == AS_IT_IS ? matrix : turned;
}

struct matrix matrix_open(struct turn *turn, struct matrix matrix, int64_t index, unsigned use) {
    int64_t size = element_size(matrix.type);
    if (matrix.is_indirect) {
        const uint8_t *pointer =
            turn_open(turn, &(struct operand){matrix.name, matrix.address + 8 * (uint64_t)index, 8},
                      OPERAND_READ);
        if (!pointer)
            return matrix;
        matrix.address = LOAD(uint64_t, pointer);
        if (matrix.row_step < 0)
            matrix.address += (uint64_t)((1 - matrix.rows) * matrix.row_step * size);
    } else {
        matrix.address += (uint64_t)(index * matrix.batch_step * size);
    }
    struct axis axes[] = {{matrix.rows, matrix.row_step * size},
                          {matrix.columns, matrix.column_step * size}};
    struct operand operand = {matrix.name, matrix.address, (uint64_t)size, 2, axes};
    bool is_on_host = matrix.may_be_on_host && matrix.address && !memory_find(matrix.address);
    matrix.data = is_on_host ? (uint8_t *)matrix.address : turn_open(turn, &operand, use);
    return matrix;
}

number scalar_get(struct turn *turn, const struct scalar *scalar) {
    if (!scalar->on_device.name)
        return scalar->value;
    struct matrix open = matrix_open(turn, scalar->on_device, 0, OPERAND_READ);
    return open.data ? matrix_get(&open, 0, 0) : 0;
}
