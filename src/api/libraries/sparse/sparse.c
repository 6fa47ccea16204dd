#include "api/libraries/sparse/sparse.h"

enum { FORMAT_CSR = 1, FORMAT_CSC, FORMAT_COO };
enum { INDEX_32 = 2, INDEX_64, ORDER_BY_ROWS = 2 };

static struct matrix indices(const char *name, uint64_t address, int type, int64_t count) {
    return vector_at(name, address, type == INDEX_64 ? CUDA_R_64I : CUDA_R_32I, count, 1);
}

static int check_type(cudaDataType type) {
    return element_size(type) ? 0 : library_refuse("with data type %d", type);
}

int sparse_describe(const void *descriptor, struct sparse *s) {
    int format = 0, batch = 1, first_type = 0, second_type = 0, base = 0;
    uint64_t first = 0, second = 0, values = 0;
    cudaDataType type = 0;
    if (!descriptor)
        return library_fail("the sparse matrix is a null pointer");
    LIBRARY_TRY(LIBRARY_ASK("cusparseSpMatGetFormat", descriptor, &format));
    LIBRARY_TRY(LIBRARY_ASK("cusparseSpMatGetStridedBatch", descriptor, &batch));
    if (format < FORMAT_CSR || format > FORMAT_COO || batch > 1)
        return library_refuse("with a batch, or a format other than CSR, CSC and COO");
    *s = (struct sparse){.format = format == FORMAT_COO ? COORDINATES : format};
    if (format == FORMAT_COO)
        LIBRARY_TRY(LIBRARY_ASK("cusparseConstCooGet", descriptor, &s->rows, &s->columns, &s->count,
                                &first, &second, &values, &first_type, &base, &type));
    else
        LIBRARY_TRY(
            LIBRARY_ASK(format == FORMAT_CSR ? "cusparseConstCsrGet" : "cusparseConstCscGet",
                        descriptor, &s->rows, &s->columns, &s->count, &first, &second, &values,
                        &first_type, &second_type, &base, &type));
    if (first_type < INDEX_32)
        return library_refuse("with 16-bit indices");
    s->base = base;
    s->values = vector_at("the array of values", values, type, s->count, 1);
    s->row_indices =
        format == FORMAT_CSR
            ? indices("the array of row offsets", first, first_type, s->rows + 1)
            : indices("the array of row indices", format == FORMAT_COO ? first : second,
                      second_type ?: first_type, s->count);
    s->column_indices =
        format == FORMAT_CSC
            ? indices("the array of column offsets", first, first_type, s->columns + 1)
            : indices("the array of column indices", second, second_type ?: first_type, s->count);
    return check_type(type);
}

int dense_vector_describe(const char *name, const void *descriptor, struct matrix *v) {
    *v = vector_at(name, 0, 0, 0, 1);
    if (!descriptor)
        return library_fail("%s is a null pointer", name);
    return LIBRARY_ASK("cusparseConstDnVecGet", descriptor, &v->rows, &v->address, &v->type)
               ?: check_type(v->type);
}

int dense_matrix_describe(const char *name, const void *descriptor, struct matrix *m) {
    int64_t leading = 0;
    int order = 0, batch = 1;
    *m = (struct matrix){name};
    if (!descriptor)
        return library_fail("%s is a null pointer", name);
    LIBRARY_TRY(LIBRARY_ASK("cusparseConstDnMatGet", descriptor, &m->rows, &m->columns, &leading,
                            &m->address, &m->type, &order));
    LIBRARY_TRY(LIBRARY_ASK("cusparseDnMatGetStridedBatch", descriptor, &batch, &m->batch_step));
    m->row_step = order == ORDER_BY_ROWS ? leading : 1;
    m->column_step = order == ORDER_BY_ROWS ? 1 : leading;
    return batch > 1 ? library_refuse("with a batch") : check_type(m->type);
}

struct sparse sparse_transposed(struct sparse s, enum transposition how) {
    struct sparse turned = {
        s.columns,        s.rows,
        s.count,          s.base,
        s.column_indices, s.row_indices,
        s.values,         s.format ? ROWS_COMPRESSED + COLUMNS_COMPRESSED - s.format : COORDINATES};
    turned.values.is_conjugated = how == CONJUGATE_TRANSPOSED;
    return how == AS_IT_IS ? s : turned;
}

static bool report_index(struct turn *turn, const struct matrix *array, int64_t at, int64_t low,
                         int64_t high) {
    struct finding_builder builder;
    turn->has_failed = true;
    if (!builder_begin(&builder, (struct occurrence){FINDING_OUT_OF_BOUNDS, turn->work.host_stack,
                                                     array->name, .count = 1}))
        return false;
    builder.message.finding.message = builder_printf(
        &builder, "element %s of %s of %s is %.0f, where it must be from %s to %s",
        GROUPED((uint64_t)at), array->name, turn->work.function, creal(matrix_get(array, at, 0)),
        GROUPED((uint64_t)low), GROUPED((uint64_t)high));
    builder_add_host(&builder, "call", "called", turn->work.host_stack)->is_culprit = true;
    builder_add_history(&builder, memory_find(array->address));
    builder_send(&builder);
    return false;
}

// Gives each entry its row, or its column.
static bool read_axis(struct turn *turn, const struct sparse *s, bool is_rows,
                      struct entry *entries) {
    struct matrix array =
        matrix_open(turn, is_rows ? s->row_indices : s->column_indices, 0, OPERAND_READ);
    bool is_compressed = s->format == (is_rows ? ROWS_COMPRESSED : COLUMNS_COMPRESSED);
    int64_t size = is_rows ? s->rows : s->columns, filled = 0;
    for (int64_t i = 0; !turn->has_failed && i < array.rows; i++) {
        int64_t index = (int64_t)creal(matrix_get(&array, i, 0)) - s->base,
                low = !is_compressed ? 0
                      : i == size    ? s->count
                                     : filled,
                high = !is_compressed ? size - 1
                       : i            ? s->count
                                      : 0;
        if (index < low || index > high)
            return report_index(turn, &array, i, low + s->base, high + s->base);
        for (int64_t end = is_compressed ? index : i + 1; filled < end; filled++)
            *(is_rows ? &entries[filled].row : &entries[filled].column) =
                is_compressed ? i - 1 : index;
    }
    return !turn->has_failed;
}

struct entry *sparse_read(struct turn *turn, const struct sparse *s) {
    struct matrix values = matrix_open(turn, s->values, 0, OPERAND_READ);
    if (turn->has_failed)
        return NULL;
    struct entry *entries = NEW_ARRAY(struct entry, (size_t)s->count + 1);
    for (int64_t i = 0; i < s->count; i++)
        entries[i].value = matrix_get(&values, i, 0);
    if (!s->count || (read_axis(turn, s, true, entries) && read_axis(turn, s, false, entries)))
        return entries;
    free(entries);
    return NULL;
}
