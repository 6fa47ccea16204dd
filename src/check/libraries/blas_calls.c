#include "check/libraries/blas_calls.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

// A letter for each argument. Capitals and x and y are operands, and these describe the latest:
//   t its type, l its leading dimension, i its increment, s its stride in a batch.
// m, n and k are sizes and c is the batch's; p and q say whether to transpose, and e is a side.
// a and b are alpha and beta. So are f and g, but the next operand need not be valid if they are 0.
// r is a result, v is the type of that or of alpha, and w is the type to compute in.
//
// A shape is rows and columns, which a third letter may swap. With a side, it is square. A vector
// has as many elements as its shape has rows.
struct family {
    const char *names, *arguments, *shapes[MAX_BLAS_OPERANDS];
    bool has_old_form; // without _v2, which takes other arguments
};

// clang-format off
static const struct family FAMILIES[] = {
    {" gemm ",                     ".pqmnkaAlBlbCl",         {"mkp", "knq", "mn"}, true},
    {" gemm3m ",                   ".pqmnkaAlBlbCl",         {"mkp", "knq", "mn"}},
    {" gemmEx gemm3mEx ",          ".pqmnkaAtlBtlbCtl",      {"mkp", "knq", "mn"}},
    {" GemmEx ",                   ".pqmnkaAtlBtlbCtlw",     {"mkp", "knq", "mn"}},
    {" gemmBatched gemm3mBatched ", ".pqmnkaAlBlbClc",       {"mkp", "knq", "mn"}},
    {" GemmBatchedEx ",            ".pqmnkaAtlBtlbCtlcw",    {"mkp", "knq", "mn"}},
    {" gemmStridedBatched gemm3mStridedBatched ", ".pqmnkaAlsBlsbClsc", {"mkp", "knq", "mn"}},
    {" GemmStridedBatchedEx ",     ".pqmnkaAtlsBtlsbCtlscw", {"mkp", "knq", "mn"}},
    {" geam ",                     ".pqmnfAlgBlCl",          {"mnp", "mnq", "mn"}},
    {" dgmm ",                     ".emnAlxiCl",             {"mn", "mne", "mn"}},
    {" symm hemm ",                ".e.mnaAlBlbCl",          {"mne", "mn", "mn"}, true},
    {" syrk herk ",                "..pnkaAlbCl",            {"nkp", "nn"}, true},
    {" syr2k her2k ",              "..pnkaAlBlbCl",          {"nkp", "nkp", "nn"}, true},
    {" syrkx herkx ",              "..pnkaAlBlbCl",          {"nkp", "nkp", "nn"}},
    {" trsm ",                     ".e...mnaAlBl",           {"mne", "mn"}, true},
    {" trmm ",                     ".e...mnaAlBlCl",         {"mne", "mn", "mn"}, true},
    {" gemv ",                     ".pmnaAlxibyi",           {"mn", "nmp", "mnp"}, true},
    {" gemvBatched ",              ".pmnaAlxibyic",          {"mn", "nmp", "mnp"}},
    {" gemvStridedBatched ",       ".pmnaAlsxisbyisc",       {"mn", "nmp", "mnp"}},
    {" ger geru gerc ",            ".mnaxiyiAl",             {"mm", "nn", "mn"}, true},
    {" symv hemv ",                "..naAlxibyi",            {"nn", "nn", "nn"}, true},
    {" trmv trsv ",                "....nAlxi",              {"nn", "nn"}, true},
    {" axpy ",                     ".naxiyi",                {"nn", "nn"}, true},
    {" AxpyEx ",                   ".navxtiyti",             {"nn", "nn"}},
    {" copy swap rot ",            ".nxiyi",                 {"nn", "nn"}, true},
    {" CopyEx SwapEx ",            ".nxtiyti",               {"nn", "nn"}},
    {" dot dotu dotc ",            ".nxiyir",                {"nn", "nn"}, true},
    {" DotEx DotcEx ",             ".nxtiytirv",             {"nn", "nn"}},
    {" scal ",                     ".naxi",                  {"nn"}, true},
    {" ScalEx ",                   ".navxti",                {"nn"}},
    {" nrm2 asum amax amin ",      ".nxir",                  {"nn"}, true},
    {" Nrm2Ex AsumEx ",            ".nxtirv",                {"nn"}},
};

// The types of the elements, and of factors and results.
static const struct precision {
    const char *prefix;
    cudaDataType elements, scalars;
} PRECISIONS[] = {
    {"", CUDA_R_32F, CUDA_R_32F},   {"H", CUDA_R_16F, CUDA_R_16F},  {"S", CUDA_R_32F, CUDA_R_32F},
    {"D", CUDA_R_64F, CUDA_R_64F},  {"C", CUDA_C_32F, CUDA_C_32F},  {"Z", CUDA_C_64F, CUDA_C_64F},
    {"Is", CUDA_R_32F, CUDA_R_32I}, {"Id", CUDA_R_64F, CUDA_R_32I}, {"Ic", CUDA_C_32F, CUDA_R_32I},
    {"Iz", CUDA_C_64F, CUDA_R_32I}, {"Sc", CUDA_C_32F, CUDA_R_32F}, {"Dz", CUDA_C_64F, CUDA_R_64F},
    {"Cs", CUDA_C_32F, CUDA_R_32F}, {"Zd", CUDA_C_64F, CUDA_R_64F},
};

static const uint8_t TYPE_SIZES[] = {
    [CUDA_R_8I] = 1, [CUDA_R_8U] = 1, [CUDA_R_8F_E4M3] = 1, [CUDA_R_8F_E5M2] = 1, [CUDA_C_8I] = 2,
    [CUDA_R_16F] = 2, [CUDA_R_16BF] = 2, [CUDA_C_16F] = 4, [CUDA_C_16BF] = 4, [CUDA_R_32F] = 4,
    [CUDA_R_32I] = 4, [CUDA_C_32F] = 8, [CUDA_R_64F] = 8, [CUDA_C_64F] = 16,
};
// clang-format on

unsigned blas_type_size(unsigned data_type) {
    return data_type < COUNT_OF(TYPE_SIZES) ? TYPE_SIZES[data_type] : 0;
}

struct blas_function *blas_function_named(const char *symbol) {
    const char *name = symbol + strlen("cublas");
    for (const struct precision *p = PRECISIONS; p < PRECISIONS + COUNT_OF(PRECISIONS); p++) {
        if (!starts_with(name, p->prefix))
            continue;
        char word[64];
        const char *rest = name + strlen(p->prefix);
        snprintf(word, sizeof word, " %.*s ", (int)strcspn(rest, "_"), rest);
        for (const struct family *f = FAMILIES; f < FAMILIES + COUNT_OF(FAMILIES); f++) {
            if (!strstr(f->names, word) ||
                (f->has_old_form && *name != 'H' && !strstr(rest, "_v2")))
                continue;
            struct blas_function *function = NEW(struct blas_function);
            *function = (struct blas_function){f,
                                               rest,
                                               p->elements,
                                               p->scalars,
                                               strstr(rest, "_64"),
                                               strstr(rest, "Batched") && !strstr(rest, "Strided")};
            return function;
        }
    }
    return NULL;
}

bool blas_argument(const struct blas_function *function, struct watched_arguments arguments,
                   char letter, int64_t *value) {
    const char *letters = function->family->arguments, *found = strchr(letters, letter);
    if (!found)
        return false;
    uint64_t word = argument_at(arguments, (size_t)(found - letters));
    bool is_wide =
        strchr("abfgr", letter) || (function->has_wide_integers && strchr("mnkc", letter));
    *value = is_wide ? (int64_t)word : (int32_t)word;
    return true;
}

static bool may_be_zero(uint64_t factor, unsigned size) {
    static const uint8_t ZERO[16];
    if (!memory_keeper)
        return true;
    memory_keeper->lock();
    bool is_on_device = memory_keeper->find(factor);
    memory_keeper->unlock();
    return !factor || is_on_device || !memcmp((const void *)factor, ZERO, size);
}

static void give_shape(struct blas_operand *operand, const char *shape, const int64_t *values) {
    bool is_swapped = shape[2] && values[(int)shape[2]];
    uint64_t first = (uint64_t)values[(int)shape[is_swapped]],
             second = shape[2] == 'e' ? first : (uint64_t)values[(int)shape[!is_swapped]];
    operand->rows = operand->is_vector ? 1 : first;
    operand->columns = operand->is_vector ? first : second;
    operand->batch = (uint64_t)values['c'];
}

size_t blas_operands(const struct blas_function *function, struct watched_arguments arguments,
                     struct blas_operand operands[MAX_BLAS_OPERANDS]) {
    int64_t values['z'] = {['m'] = 1, ['n'] = 1, ['c'] = 1};
    struct blas_operand unused, *latest = &unused;
    size_t count = 0;
    bool is_next_used = true;
    unsigned element_size = blas_type_size(function->elements);
    for (const char *letter = function->family->arguments; *letter; letter++) {
        uint64_t word = argument_at(arguments, (size_t)(letter - function->family->arguments));
        int64_t integer =
            function->has_wide_integers && !strchr("pqe", *letter) ? (int64_t)word : (int32_t)word;
        if (isupper((unsigned char)*letter) || *letter >= 'x') {
            *(latest = &operands[count++]) = (struct blas_operand){*letter,
                                                                   word,
                                                                   element_size,
                                                                   .is_vector = *letter >= 'x',
                                                                   .may_be_unused = !is_next_used,
                                                                   .type = function->elements};
            is_next_used = true;
            continue;
        }
        switch (*letter) {
        case 't':
            latest->type = (uint32_t)word;
            latest->element_size = blas_type_size(latest->type);
            break;
        case 'l': latest->leading = (uint64_t)integer; break;
        case 'i':
            latest->increment = integer;
            latest->leading =
                (uint64_t)(strchr(function->family->arguments, 'y') ? llabs(integer) : integer);
            break;
        case 's': latest->stride = word; break;
        case 'f':
        case 'g': is_next_used = !may_be_zero(word, element_size); break;
        default: values[(int)*letter] = integer;
        }
    }
    for (size_t i = 0; i < count; i++)
        give_shape(&operands[i], function->family->shapes[i], values);
    return values['m'] > 0 && values['n'] > 0 ? count : 0;
}

uint64_t blas_operand_extent(const struct blas_operand *operand) {
    if (!operand->address || operand->may_be_unused || (int64_t)operand->rows <= 0 ||
        (int64_t)operand->columns <= 0 || (int64_t)operand->batch <= 0 ||
        (int64_t)operand->leading < (int64_t)operand->rows || (int64_t)operand->stride < 0)
        return 0;
    unsigned __int128 elements = (unsigned __int128)(operand->batch - 1) * operand->stride +
                                 (unsigned __int128)(operand->columns - 1) * operand->leading +
                                 operand->rows;
    return (uint64_t)MIN(elements, INT64_MAX / 16) * operand->element_size;
}
