#include "check/libraries/blas_calls.h"

#include <ctype.h>
#include <library_types.h>
#include <stdio.h>
#include <stdlib.h>

// A letter for each argument. Capitals and x and y are operands, and these describe the latest:
//   t its type, l its leading dimension, i its increment, s its stride in a batch.
// m, n and k are sizes and c is the batch's; p and q say whether to transpose, and e is a side.
// f is a factor: the next operand need not be valid if that is zero.
//
// A shape is rows and columns, which a third letter may swap. With a side, it is square. A vector
// has as many elements as its shape has rows.
struct family {
    const char *names, *arguments, *shapes[MAX_BLAS_OPERANDS];
    bool has_old_form; // without _v2, which takes other arguments
};

// clang-format off
static const struct family FAMILIES[] = {
    {" gemm ",                     ".pqmnk.AlBl.Cl",        {"mkp", "knq", "mn"}, true},
    {" gemm3m ",                   ".pqmnk.AlBl.Cl",        {"mkp", "knq", "mn"}},
    {" gemmEx GemmEx ",            ".pqmnk.AtlBtl.Ctl",     {"mkp", "knq", "mn"}},
    {" gemmStridedBatched ",       ".pqmnk.AlsBls.Clsc",    {"mkp", "knq", "mn"}},
    {" GemmStridedBatchedEx ",     ".pqmnk.AtlsBtls.Ctlsc", {"mkp", "knq", "mn"}},
    {" geam ",                     ".pqmnfAlfBlCl",         {"mnp", "mnq", "mn"}},
    {" dgmm ",                     ".emnAlxiCl",            {"mn", "mne", "mn"}},
    {" symm hemm ",                ".e.mn.AlBl.Cl",         {"mne", "mn", "mn"}, true},
    {" syrk herk ",                "..pnk.Al.Cl",           {"nkp", "nn"}, true},
    {" syr2k her2k ",              "..pnk.AlBl.Cl",         {"nkp", "nkp", "nn"}, true},
    {" syrkx herkx ",              "..pnk.AlBl.Cl",         {"nkp", "nkp", "nn"}},
    {" trsm ",                     ".e...mn.AlBl",          {"mne", "mn"}, true},
    {" trmm ",                     ".e...mn.AlBlCl",        {"mne", "mn", "mn"}, true},
    {" gemv ",                     ".pmn.Alxi.yi",          {"mn", "nmp", "mnp"}, true},
    {" gemvStridedBatched ",       ".pmn.Alsxis.yisc",      {"mn", "nmp", "mnp"}},
    {" ger geru gerc ",            ".mn.xiyiAl",            {"mm", "nn", "mn"}, true},
    {" symv hemv ",                "..n.Alxi.yi",           {"nn", "nn", "nn"}, true},
    {" trmv trsv ",                "....nAlxi",             {"nn", "nn"}, true},
    {" axpy ",                     ".n.xiyi",               {"nn", "nn"}, true},
    {" AxpyEx ",                   ".n..xtiyti",            {"nn", "nn"}},
    {" copy swap dot dotu dotc rot ", ".nxiyi",             {"nn", "nn"}, true},
    {" DotEx DotcEx ",             ".nxtiyti",              {"nn", "nn"}},
    {" scal ",                     ".n.xi",                 {"nn"}, true},
    {" ScalEx ",                   ".n..xti",               {"nn"}},
    {" nrm2 asum amax amin ",      ".nxi",                  {"nn"}, true},
    {" Nrm2Ex ",                   ".nxti",                 {"nn"}},
};

static const struct precision {
    const char *prefix;
    unsigned size;
} PRECISIONS[] = {
    {"", 0}, {"H", 2}, {"S", 4}, {"D", 8}, {"C", 8}, {"Z", 16}, {"Is", 4}, {"Id", 8}, {"Ic", 8},
    {"Iz", 16}, {"Sc", 8}, {"Dz", 16}, {"Cs", 8}, {"Zd", 16},
};

static const uint8_t TYPE_SIZES[] = {
    [CUDA_R_8I] = 1, [CUDA_R_8U] = 1, [CUDA_R_8F_E4M3] = 1, [CUDA_R_8F_E5M2] = 1, [CUDA_C_8I] = 2,
    [CUDA_R_16F] = 2, [CUDA_R_16BF] = 2, [CUDA_C_16F] = 4, [CUDA_C_16BF] = 4, [CUDA_R_32F] = 4,
    [CUDA_R_32I] = 4, [CUDA_C_32F] = 8, [CUDA_R_64F] = 8, [CUDA_C_64F] = 16,
};
// clang-format on

struct blas_function {
    const struct family *family;
    unsigned element_size;
    bool has_wide_integers;
};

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
            *function = (struct blas_function){f, p->size, strstr(rest, "_64")};
            return function;
        }
    }
    return NULL;
}

static bool may_be_zero(uint64_t factor, unsigned size) {
    static const uint8_t ZERO[16];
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
    for (const char *letter = function->family->arguments; *letter; letter++) {
        uint64_t word = argument_at(arguments, (size_t)(letter - function->family->arguments));
        int64_t integer =
            function->has_wide_integers && !strchr("pqe", *letter) ? (int64_t)word : (int32_t)word;
        if (isupper((unsigned char)*letter) || *letter >= 'x') {
            *(latest = &operands[count++]) =
                (struct blas_operand){*letter, is_next_used ? word : 0, function->element_size,
                                      .is_vector = *letter >= 'x'};
            is_next_used = true;
            continue;
        }
        switch (*letter) {
        case 't': latest->element_size = blas_type_size((uint32_t)word); break;
        case 'l': latest->leading = (uint64_t)integer; break;
        case 'i':
            latest->leading =
                (uint64_t)(strchr(function->family->arguments, 'y') ? llabs(integer) : integer);
            break;
        case 's': latest->stride = word; break;
        case 'f': is_next_used = !may_be_zero(word, function->element_size); break;
        default: values[(int)*letter] = integer;
        }
    }
    for (size_t i = 0; i < count; i++)
        give_shape(&operands[i], function->family->shapes[i], values);
    return values['m'] > 0 && values['n'] > 0 ? count : 0;
}

uint64_t blas_operand_extent(const struct blas_operand *operand) {
    if (!operand->address || (int64_t)operand->rows <= 0 || (int64_t)operand->columns <= 0 ||
        (int64_t)operand->batch <= 0 || (int64_t)operand->leading < (int64_t)operand->rows ||
        (int64_t)operand->stride < 0)
        return 0;
    unsigned __int128 elements = (unsigned __int128)(operand->batch - 1) * operand->stride +
                                 (unsigned __int128)(operand->columns - 1) * operand->leading +
                                 operand->rows;
    return (uint64_t)MIN(elements, INT64_MAX / 16) * operand->element_size;
}
