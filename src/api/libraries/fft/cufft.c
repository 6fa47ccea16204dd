// cuFFT's plans. None needs a work area.
#include "api/device.h"
#include "api/libraries/fft/spread.h"

enum { INVALID_PLAN = 1, INVALID_VALUE = 4, EXEC_FAILED = 6, NOT_SUPPORTED = 16 };
enum { INVALID_TYPE = 3, INVALID_SIZE = 8, INVALID_DEVICE = 11, FORWARD = -1, INVERSE = 1 };

static const struct kind {
    int code;
    const char *name;
    cudaDataType input, output;
} KINDS[] = {{0x29, "C2C", CUDA_C_32F, CUDA_C_32F}, {0x2a, "R2C", CUDA_R_32F, CUDA_C_32F},
             {0x2c, "C2R", CUDA_C_32F, CUDA_R_32F}, {0x69, "Z2Z", CUDA_C_64F, CUDA_C_64F},
             {0x6a, "D2Z", CUDA_R_64F, CUDA_C_64F}, {0x6c, "Z2D", CUDA_C_64F, CUDA_R_64F}};

struct plan {
    bool is_live;
    CUstream stream;
    struct device_list devices; // none, unless its data is spread
    struct transform transform; // its batch is 0 until the plan is made
};

static VEC(struct plan) plans; // a handle is an index plus 1

static int check_plan(int handle) {
    return handle > 0 && (size_t)handle <= plans.count && plans.items[handle - 1].is_live
               ? 0
               : library_fail_handle("plan");
}

static int create(int *handle) {
    LIBRARY_TRY(LIBRARY_ANSWER(handle, (int)plans.count + 1));
    vec_push(&plans, (struct plan){true});
    return 0;
}

static int destroy(int handle) {
    return check_plan(handle) ?: (plans.items[handle - 1].is_live = false, 0);
}

static int set_stream(int handle, CUstream stream) {
    return check_plan(handle) ?: (plans.items[handle - 1].stream = stream, 0);
}

static int set_devices(int handle, int count, const int *ordinals) {
    LIBRARY_TRY(check_plan(handle));
    struct plan *plan = &plans.items[handle - 1];
    if (count < 2 || count > MAX_SPREAD_DEVICES || !ordinals)
        return library_fail("there are fewer than two devices, or too many");
    if (plan->transform.batch)
        return library_fail_with(INVALID_PLAN, "CUFFT_INVALID_PLAN", "the plan is already made");
    for (int i = 0; i < count; i++)
        if (ordinals[i] < 0 || ordinals[i] >= device_count())
            return library_fail_with(INVALID_DEVICE, "CUFFT_INVALID_DEVICE",
                                     "there is no such device");
    plan->devices.count = count;
    memcpy(plan->devices.ordinals, ordinals, (size_t)count * sizeof *ordinals);
    return 0;
}

// Programs allocate what they are told, and some take a null pointer for a failure.
static int get_size(int handle, size_t *bytes) {
    enum { TOKEN_BYTES = 256 };
    LIBRARY_TRY(check_plan(handle) ?: LIBRARY_ANSWER(bytes, TOKEN_BYTES));
    for (int i = 1; i < plans.items[handle - 1].devices.count; i++)
        bytes[i] = TOKEN_BYTES;
    return 0;
}

static int make_typed(int handle, int rank, const int64_t *lengths, const int64_t *in_embedding,
                      int64_t in_stride, int64_t in_distance, cudaDataType in_type,
                      const int64_t *out_embedding, int64_t out_stride, int64_t out_distance,
                      cudaDataType out_type, int64_t batch, size_t *bytes) {
    LIBRARY_TRY(check_plan(handle));
    if (rank < 1 || rank > FFT_RANK || !lengths)
        return library_fail("the rank is not 1, 2 or 3, or there are no lengths");
    if (!element_size(in_type) || element_real_type(in_type) != element_real_type(out_type))
        return library_refuse("from data type %d to %d", in_type, out_type);
    bool has_layout = in_embedding && out_embedding;
    struct transform t = {{1, 1, 1},
                          batch,
                          {0, in_type, has_layout, {1, 1, 1}, in_stride, in_distance},
                          {0, out_type, has_layout, {1, 1, 1}, out_stride, out_distance}};
    for (int i = 0, at = FFT_RANK - rank; i < rank; i++, at++) {
        if (lengths[i] < 1 || batch < 1)
            return library_fail_with(INVALID_SIZE, "CUFFT_INVALID_SIZE", "a size is not positive");
        t.lengths[at] = lengths[i];
        t.input.embedding[at] = has_layout ? in_embedding[i] : 0;
        t.output.embedding[at] = has_layout ? out_embedding[i] : 0;
    }
    // Programs rely on the order in which several devices leave a single grid.
    if (plans.items[handle - 1].devices.count &&
        (in_type != out_type || has_layout || (rank > 1 && batch == 1)))
        return library_refuse("on several devices, with real data, a layout or a single grid");
    plans.items[handle - 1].transform = t;
    return bytes ? get_size(handle, bytes) : 0;
}

static int make_many_64(int handle, int rank, const int64_t *lengths, const int64_t *in_embedding,
                        int64_t in_stride, int64_t in_distance, const int64_t *out_embedding,
                        int64_t out_stride, int64_t out_distance, int code, int64_t batch,
                        size_t *bytes) {
    for (const struct kind *kind = KINDS; kind < KINDS + COUNT_OF(KINDS); kind++)
        if (kind->code == code)
            return make_typed(handle, rank, lengths, in_embedding, in_stride, in_distance,
                              kind->input, out_embedding, out_stride, out_distance, kind->output,
                              batch, bytes);
    return library_fail_with(INVALID_TYPE, "CUFFT_INVALID_TYPE", "there is no such transform");
}

static const int64_t *widen(const int *narrow, int rank, int64_t wide[FFT_RANK]) {
    for (int i = 0; narrow && i < MIN(rank, FFT_RANK); i++)
        wide[i] = narrow[i];
    return narrow ? wide : NULL;
}

static int make_many(int handle, int rank, const int *lengths, const int *in_embedding,
                     int in_stride, int in_distance, const int *out_embedding, int out_stride,
                     int out_distance, int code, int batch, size_t *bytes) {
    int64_t wide[3][FFT_RANK];
    return make_many_64(handle, rank, widen(lengths, rank, wide[0]),
                        widen(in_embedding, rank, wide[1]), in_stride, in_distance,
                        widen(out_embedding, rank, wide[2]), out_stride, out_distance, code, batch,
                        bytes);
}

static int make_1d(int handle, int x, int code, int batch, size_t *bytes) {
    return make_many(handle, 1, &x, NULL, 0, 0, NULL, 0, 0, code, batch, bytes);
}

static int make_2d(int handle, int x, int y, int code, size_t *bytes) {
    return make_many(handle, 2, (int[]){x, y}, NULL, 0, 0, NULL, 0, 0, code, 1, bytes);
}

static int make_3d(int handle, int x, int y, int z, int code, size_t *bytes) {
    return make_many(handle, 3, (int[]){x, y, z}, NULL, 0, 0, NULL, 0, 0, code, 1, bytes);
}

static int plan_1d(int *handle, int x, int code, int batch) {
    return create(handle) ?: make_1d(*handle, x, code, batch, NULL);
}

static int plan_2d(int *handle, int x, int y, int code) {
    return create(handle) ?: make_2d(*handle, x, y, code, NULL);
}

static int plan_3d(int *handle, int x, int y, int z, int code) {
    return create(handle) ?: make_3d(*handle, x, y, z, code, NULL);
}

static int plan_many(int *handle, int rank, const int *lengths, const int *in_embedding,
                     int in_stride, int in_distance, const int *out_embedding, int out_stride,
                     int out_distance, int code, int batch) {
    return create(handle)
               ?: make_many(*handle, rank, lengths, in_embedding, in_stride, in_distance,
                            out_embedding, out_stride, out_distance, code, batch, NULL);
}

static int check_made(int handle, bool is_spread) {
    LIBRARY_TRY(check_plan(handle));
    const struct plan *plan = &plans.items[handle - 1];
    if (!plan->transform.batch)
        return library_fail_with(INVALID_PLAN, "CUFFT_INVALID_PLAN", "the plan was never made");
    if (is_spread != (plan->devices.count > 0))
        return library_fail_with(INVALID_PLAN, "CUFFT_INVALID_PLAN",
                                 is_spread ? "the plan is for one device"
                                           : "the plan is for several devices");
    return 0;
}

static int allocate_spread(int handle, struct spread **spread, int format) {
    LIBRARY_TRY(check_made(handle, true));
    const struct plan *plan = &plans.items[handle - 1];
    return spread_create(&plan->devices, &plan->transform, format, spread);
}

static int copy_spread(int handle, void *to, void *from, int direction) {
    return check_made(handle, true) ?: spread_copy(to, from, direction);
}

// Only a transform between complex data takes a direction.
static int execute(int handle, uint64_t input, uint64_t output, int direction) {
    bool is_spread = strstr(library_symbol(), "Descriptor");
    LIBRARY_TRY(check_made(handle, is_spread));
    const struct plan *plan = &plans.items[handle - 1];
    struct transform t = plan->transform;
    // Hardware runs the plan's own transform, whichever function of its precision is called.
    for (const struct kind *kind = KINDS; kind < KINDS + COUNT_OF(KINDS); kind++) {
        if (!strstr(library_symbol(), kind->name))
            continue;
        if (element_real_type(kind->input) != element_real_type(t.input.type))
            return library_fail("the plan is for another precision");
        if (kind->input != kind->output)
            direction = element_is_complex(kind->output) ? FORWARD : INVERSE;
    }
    t.sign = !element_is_complex(t.input.type)    ? FORWARD
             : !element_is_complex(t.output.type) ? INVERSE
                                                  : direction;
    if (!input || !output)
        return library_fail_with(EXEC_FAILED, "CUFFT_EXEC_FAILED", "a pointer is null");
    if (abs(t.sign) != 1)
        return library_fail("the direction is neither forward nor inverse");
    if (is_spread && plan->stream)
        return library_refuse("in a stream");
    if (is_spread)
        return spread_transform(&t, (struct spread *)input, (struct spread *)output);
    t.input.address = input;
    t.output.address = output;
    return library_submit(plan->stream, compute_transform, &t, sizeof t, false);
}

// clang-format off
static const struct stand_in STAND_INS[] = {
    {"Create", create}, {"Destroy", destroy}, {"SetStream", set_stream}, {"GetSize", get_size},
    {"SetAutoAllocation", check_plan}, {"SetWorkArea", check_plan},
    {"Plan1d", plan_1d}, {"Plan2d", plan_2d}, {"Plan3d", plan_3d}, {"PlanMany", plan_many},
    {"MakePlan1d", make_1d}, {"MakePlan2d", make_2d}, {"MakePlan3d", make_3d},
    {"MakePlanMany", make_many}, {"MakePlanMany64", make_many_64}, {"XtMakePlanMany", make_typed},
    {"ExecC2C", execute}, {"ExecR2C", execute}, {"ExecC2R", execute}, {"ExecZ2Z", execute},
    {"ExecD2Z", execute}, {"ExecZ2D", execute}, {"XtExec", execute},
    {"XtSetGPUs", set_devices}, {"XtMalloc", allocate_spread}, {"XtFree", spread_destroy},
    {"XtMemcpy", copy_spread}, {"XtExecDescriptor", execute}, {"XtExecDescriptorC2C", execute},
    {"XtExecDescriptorZ2Z", execute},
    {0},
};
// clang-format on

const struct library FFT_LIBRARY = {
    "cufft",      NOT_SUPPORTED,         EXEC_FAILED,          INVALID_VALUE,
    INVALID_PLAN, "CUFFT_INVALID_VALUE", "CUFFT_INVALID_PLAN", STAND_INS};
