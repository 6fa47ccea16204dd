#include "api/libraries/fft/spread.h"

#include "api/memory/allocation.h"
#include "api/memory/copy.h"
#include "api/stream/stream.h"

enum { LAST_FORMAT = 3 }; // the others have orders of their own
enum { TO_DEVICES, TO_HOST, BETWEEN_DEVICES };

// Programs read these two, as cudaXtDesc and cudaLibXtDesc.
struct pieces {
    int version;
    struct device_list devices;
    uint64_t addresses[MAX_SPREAD_DEVICES], sizes[MAX_SPREAD_DEVICES];
    void *unused;
};

struct spread {
    int version;
    struct pieces *pieces;
    int library, format;
    void *unused;
};

static struct map live; // by address

static int check_spread(const struct spread *spread) {
    return map_get(&live, (const void *)&spread, sizeof(void *))
               ? 0
               : library_fail_handle("descriptor");
}

static uint64_t bytes_of(const struct transform *t) {
    return (uint64_t)(t->batch * t->lengths[0] * t->lengths[1] * t->lengths[2]) *
           element_size(t->input.type);
}

static uint64_t total_size(const struct pieces *pieces) {
    uint64_t total = 0;
    for (int i = 0; i < pieces->devices.count; i++)
        total += pieces->sizes[i];
    return total;
}

static status allocate(struct pieces *pieces, int index) {
    struct object *object = NULL;
    if (!pieces->sizes[index])
        return cudaSuccess;
    TRY(allocation_create_on(pieces->devices.ordinals[index], OBJECT_DEVICE, pieces->sizes[index],
                             &object));
    checks_allocated(object, NULL);
    pieces->addresses[index] = object->base;
    return cudaSuccess;
}

int spread_create(const struct device_list *devices, const struct transform *t, int format,
                  struct spread **answer) {
    if (format < 0 || format > LAST_FORMAT)
        return library_refuse("with format %d", format);
    LIBRARY_TRY(LIBRARY_ANSWER(answer, NULL));
    struct spread *spread = NEW(struct spread);
    struct pieces *pieces = NEW(struct pieces);
    *spread = (struct spread){.pieces = pieces, .format = format};
    *map_place(&live, (const void *)&spread, sizeof(void *)) = spread;
    pieces->devices = *devices;
    // A batch is split between transforms, and the first devices take what is left over.
    int64_t units = t->batch > 1 ? t->batch : t->lengths[FFT_RANK - 1];
    status result = cudaSuccess;
    for (int i = 0; !result && i < devices->count; i++) {
        int64_t share = units / devices->count + (i < units % devices->count);
        pieces->sizes[i] = bytes_of(t) / (uint64_t)units * (uint64_t)share;
        result = allocate(pieces, i);
    }
    if (result)
        spread_destroy(spread);
    else
        *answer = spread;
    return library_status(result);
}

int spread_destroy(struct spread *spread) {
    LIBRARY_TRY(check_spread(spread));
    *map_place(&live, (const void *)&spread, sizeof(void *)) = NULL;
    status result = cudaSuccess;
    for (int i = 0; i < spread->pieces->devices.count; i++)
        result = allocation_free(spread->pieces->addresses[i], KIND_BIT(DEVICE)) ?: result;
    free(spread->pieces);
    free(spread);
    return library_status(result);
}

static status await_devices(const struct pieces *pieces) {
    for (int i = 0; i < pieces->devices.count; i++)
        TRY(stream_drain_device(pieces->devices.ordinals[i]));
    return stream_synchronize_device();
}

static struct copy_side piece_of(const void *side, bool is_spread, int index, uint64_t offset) {
    const struct spread *spread = side;
    return copy_flat(is_spread ? spread->pieces->addresses[index] : (uint64_t)side + offset,
                     is_spread);
}

static status copy_pieces(const void *to, const void *from, int direction) {
    const struct pieces *pieces =
        ((const struct spread *)(direction == TO_HOST ? from : to))->pieces;
    TRY(await_devices(pieces));
    uint64_t offset = 0;
    for (int i = 0; i < pieces->devices.count; offset += pieces->sizes[i++])
        TRY(copy_run(piece_of(to, direction != TO_HOST, i, offset),
                     piece_of(from, direction != TO_DEVICES, i, offset),
                     copy_line(pieces->sizes[i]), BLOCKING));
    return stream_synchronize_device();
}

int spread_copy(void *to, void *from, int direction) {
    const struct spread *target = to, *source = from;
    if (!to || !from || direction < TO_DEVICES || direction > BETWEEN_DEVICES)
        return library_fail("a pointer is null, or there is no such kind of copy");
    LIBRARY_TRY(direction == TO_HOST ? 0 : check_spread(target));
    LIBRARY_TRY(direction == TO_DEVICES ? 0 : check_spread(source));
    if (direction == BETWEEN_DEVICES &&
        memcmp(target->pieces->sizes, source->pieces->sizes, sizeof source->pieces->sizes) != 0)
        return library_fail("the descriptors are for plans of different sizes");
    return library_status(copy_pieces(to, from, direction));
}

struct spread_call {
    struct transform transform;
    struct pieces input, output;
};

static void open_pieces(struct turn *turn, const struct pieces *pieces, cudaDataType type,
                        bool is_input, struct matrix *opened) {
    for (int i = 0; i < pieces->devices.count; i++)
        opened[i] =
            matrix_open(turn,
                        vector_at(is_input ? "the input" : "the output", pieces->addresses[i], type,
                                  (int64_t)(pieces->sizes[i] / element_size(type)), 1),
                        0, is_input ? OPERAND_READ : OPERAND_WRITTEN);
}

static void compute(struct turn *turn, const void *parameters) {
    const struct spread_call *call = parameters;
    const struct transform *t = &call->transform;
    struct matrix input[MAX_SPREAD_DEVICES] = {0}, output[MAX_SPREAD_DEVICES] = {0};
    open_pieces(turn, &call->input, t->input.type, true, input);
    open_pieces(turn, &call->output, t->output.type, false, output);
    if (turn->has_failed)
        return;
    number *values = NEW_ARRAY(number, bytes_of(t) / element_size(t->input.type)), *next = values;
    for (int i = 0; i < call->input.devices.count; i++)
        for (int64_t row = 0; row < input[i].rows; row++)
            *next++ = matrix_get(&input[i], row, 0);
    transform_values(t, values);
    next = values;
    for (int i = 0; i < call->output.devices.count; i++)
        for (int64_t row = 0; row < output[i].rows; row++)
            matrix_set(&output[i], row, 0, *next++);
    free(values);
}

int spread_transform(const struct transform *t, struct spread *input, struct spread *output) {
    LIBRARY_TRY(check_spread(input) ?: check_spread(output));
    if (total_size(input->pieces) != bytes_of(t) || total_size(output->pieces) != bytes_of(t))
        return library_fail("a descriptor is for a plan of another size");
    struct spread_call call = {*t, *input->pieces, *output->pieces};
    LIBRARY_TRY(library_status(await_devices(&call.input) ?: await_devices(&call.output)));
    return library_submit(NULL, compute, &call, sizeof call, true);
}
