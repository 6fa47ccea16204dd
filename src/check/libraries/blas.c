// Holds the matrices and vectors of a call of cuBLAS or cuBLASLt to their buffers. The types are
// spelled out, so that building needs no cuBLAS headers.
#include "base/libraries.h"
#include "check/checks.h"
#include "check/installed.h"
#include "check/libraries/blas_calls.h"
#include "check/libraries/extents.h"

#include <dlfcn.h>

// A layout's attributes, by their numbers.
enum { LT_TYPE, LT_ORDER, LT_ROWS, LT_COLUMNS, LT_LEADING, LT_BATCH, LT_STRIDE, LT_BATCH_MODE = 8 };
enum { ORDER_COLUMNS, ORDER_ROWS };

typedef int layout_query(uint64_t layout, int attribute, void *value, size_t size, size_t *written);

static void check_operand(const struct watched_call *call, const struct blas_operand *operand) {
    uint64_t size = blas_operand_extent(operand);
    if (!size || !extent_is_faulty(operand->address, size) ||
        is_nvidia_kernel_library(native_caller()))
        return;
    struct text what = {0};
    text_printf(&what, "the argument %c of %.*s, ", operand->name, (int)strcspn(call->name, "_"),
                call->name);
    if (operand->batch > 1)
        text_printf(&what, "%s times ", GROUPED(operand->batch));
    if (operand->is_vector)
        text_printf(&what, "a vector of %s with an increment of %s,", GROUPED(operand->columns),
                    GROUPED(operand->leading));
    else
        text_printf(&what, "%s %s x %s matrix with a leading dimension of %s,",
                    text_article(operand->rows), GROUPED(operand->rows), GROUPED(operand->columns),
                    GROUPED(operand->leading));
    extent_report(what.bytes, operand->address, size);
    text_deinit(&what);
}

// Zero if the library does not know the attribute.
static uint64_t attribute_of(layout_query *query, uint64_t layout, int attribute) {
    bool is_wide = (attribute >= LT_ROWS && attribute <= LT_LEADING) || attribute == LT_STRIDE;
    uint64_t value = 0;
    size_t written = 0;
    query(layout, attribute, &value, is_wide ? 8 : 4, &written);
    return value;
}

static void check_layout(const struct watched_call *call, char name, uint64_t address,
                         uint64_t layout) {
    layout_query *query = call->state;
    uint64_t order = layout ? attribute_of(query, layout, LT_ORDER) : UINT64_MAX;
    if (order > ORDER_ROWS)
        return;
    struct blas_operand operand = {
        name,
        address,
        blas_type_size((unsigned)attribute_of(query, layout, LT_TYPE)),
        attribute_of(query, layout, order == ORDER_ROWS ? LT_COLUMNS : LT_ROWS),
        attribute_of(query, layout, order == ORDER_ROWS ? LT_ROWS : LT_COLUMNS),
        attribute_of(query, layout, LT_LEADING),
        attribute_of(query, layout, LT_BATCH),
        attribute_of(query, layout, LT_STRIDE),
    };
    if (operand.batch <= 1 || !attribute_of(query, layout, LT_BATCH_MODE))
        check_operand(call, &operand);
}

// C need not be valid if beta is zero, and its type is not known here. D is nearly always C.
static bool check_lt_product(struct watched_call *call, struct watched_arguments arguments) {
    static const struct {
        char name;
        size_t index;
    } OPERANDS[] = {{'A', 3}, {'B', 5}, {'D', 10}};
    if (!call->state)
        call->state = dlsym(dlopen(call->library, RTLD_LAZY | RTLD_NOLOAD),
                            "cublasLtMatrixLayoutGetAttribute");
    for (size_t i = 0; call->state && i < COUNT_OF(OPERANDS); i++)
        check_layout(call, OPERANDS[i].name, argument_at(arguments, OPERANDS[i].index),
                     argument_at(arguments, OPERANDS[i].index + 1));
    return call->state;
}

bool blas_check_call(struct watched_call *call, struct watched_arguments arguments) {
    if (!(checks.enabled & CHECK_BIT(MEMORY)))
        return false;
    if (!strcmp(call->name, "cublasLtMatmul"))
        return check_lt_product(call, arguments);
    const struct blas_function *function = call->state;
    if (!function)
        call->state = (void *)(function = blas_function_named(call->name));
    if (!function || function->is_indirect)
        return false;
    struct blas_operand operands[MAX_BLAS_OPERANDS];
    size_t count = blas_operands(function, arguments, operands);
    for (size_t i = 0; i < count; i++)
        check_operand(call, &operands[i]);
    return true;
}
