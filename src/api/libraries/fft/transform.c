#include "api/libraries/fft/transform.h"

#include "api/libraries/fft/fourier.h"

// The batch, then the lengths.
struct grid {
    cudaDataType type;
    struct axis axes[1 + FFT_RANK];
    uint8_t *data;
};

// Beside real data, complex data has only the first half of the last axis. Real data that is
// transformed in place is padded to that size.
static struct grid open_side(struct turn *turn, const struct transform *t, bool is_input) {
    const struct fft_side *side = is_input ? &t->input : &t->output,
                          *other = is_input ? &t->output : &t->input;
    int64_t size = element_size(side->type), half = t->lengths[FFT_RANK - 1] / 2 + 1,
            step = side->has_layout ? side->stride * size : size;
    struct grid grid = {side->type};
    for (size_t i = FFT_RANK; i--;) {
        bool is_last = i == FFT_RANK - 1;
        int64_t count = is_last && !element_is_complex(other->type) ? half : t->lengths[i];
        bool is_padded =
            is_last && !element_is_complex(side->type) && side->address == other->address;
        grid.axes[1 + i] = (struct axis){count, step};
        step *= side->has_layout ? side->embedding[i] : is_padded ? 2 * half : count;
    }
    grid.axes[0] = (struct axis){t->batch, side->has_layout ? side->distance * size : step};
    struct operand operand = {is_input ? "the input" : "the output", side->address, (uint64_t)size,
                              COUNT_OF(grid.axes), grid.axes};
    grid.data = turn_open(turn, &operand, is_input ? OPERAND_READ : OPERAND_WRITTEN);
    return grid;
}

// Between the grid and dense rows of the whole length.
static void move(const struct grid *grid, number *rows, size_t length, bool is_input) {
    const struct axis *axes = grid->axes;
    for (int64_t row = 0; row < axes[0].count * axes[1].count * axes[2].count; row++) {
        uint8_t *element = grid->data + row / axes[2].count / axes[1].count * axes[0].stride +
                           row / axes[2].count % axes[1].count * axes[1].stride +
                           row % axes[2].count * axes[2].stride;
        number *value = rows + (size_t)row * length;
        for (int64_t i = 0; i < axes[3].count; i++, element += axes[3].stride)
            if (is_input)
                value[i] = element_get(grid->type, element);
            else
                element_set(grid->type, element, value[i]);
    }
}

static void run_axis(const struct transform *t, size_t axis, number *values, size_t count) {
    size_t length = (size_t)t->lengths[axis], step = 1;
    for (size_t i = axis + 1; i < FFT_RANK; i++)
        step *= (size_t)t->lengths[i];
    struct fourier *fourier = fourier_create(length, t->sign);
    for (size_t start = 0; length > 1 && start < count; start += length * step)
        for (size_t i = 0; i < step; i++)
            fourier_run(fourier, values + start + i, step);
    fourier_destroy(fourier);
}

static size_t value_count(const struct transform *t) {
    return (size_t)(t->batch * t->lengths[0] * t->lengths[1] * t->lengths[2]);
}

void transform_values(const struct transform *t, number *values) {
    size_t length = (size_t)t->lengths[2], count = value_count(t);
    run_axis(t, 0, values, count);
    run_axis(t, 1, values, count);
    for (size_t row = 0; !element_is_complex(t->output.type) && row < count; row += length)
        for (size_t i = length / 2 + 1; i < length; i++)
            values[row + i] = conj(values[row + length - i]);
    run_axis(t, 2, values, count);
}

void compute_transform(struct turn *turn, const void *parameters) {
    const struct transform *t = parameters;
    struct grid input = open_side(turn, t, true), output = open_side(turn, t, false);
    if (turn->has_failed)
        return;
    number *values = NEW_ARRAY(number, value_count(t));
    move(&input, values, (size_t)t->lengths[2], true);
    transform_values(t, values);
    move(&output, values, (size_t)t->lengths[2], false);
    free(values);
}
