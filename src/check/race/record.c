#include "check/race/record.h"

void cells_init(struct cells *cells, uint64_t bytes, bool in_huge_pages) {
    cells->word_count = round_up(bytes, 4) / 4;
    cells->bytes = NULL;
    cells->words =
        (in_huge_pages ? dense_alloc : sparse_alloc)(cells->word_count * sizeof(struct cell));
}

void cells_deinit(struct cells *cells) {
    sparse_free(cells->words, cells->word_count * sizeof(struct cell));
    sparse_free(cells->bytes, 4 * cells->word_count * sizeof(struct cell));
    *cells = (struct cells){0};
}

struct cell *cells_split(struct cells *cells, uint64_t word) {
    if (!cells->bytes) {
        size_t size = 4 * cells->word_count * sizeof(struct cell);
        struct cell *bytes = sparse_alloc(size), *none = NULL;
        if (!atomic_compare_exchange_strong(&cells->bytes, &none, bytes))
            sparse_free(bytes, size);
    }
    struct cell *whole = &cells->words[word], *parts = &cells->bytes[4 * word];
    if (whole->records[0] != SPLIT_CELL) {
        for (size_t i = 0; i < 4; i++)
            parts[i] = *whole;
        *whole = (struct cell){{SPLIT_CELL}};
    }
    return parts;
}
