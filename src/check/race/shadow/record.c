#include "check/race/shadow/record.h"

void cells_init(struct cells *cells, uint64_t bytes, bool in_huge_pages) {
    cells->word_count = round_up(bytes, 4) / 4;
    cells->bytes = NULL;
    cells->swapped = NULL;
    cells->words =
        (in_huge_pages ? dense_alloc : sparse_alloc)(cells->word_count * sizeof(struct cell));
}

void cells_deinit(struct cells *cells) {
    sparse_free(cells->words, cells->word_count * sizeof(struct cell));
    sparse_free(cells->bytes, 4 * cells->word_count * sizeof(struct cell));
    sparse_free(cells->swapped, 4 * cells->word_count);
    *cells = (struct cells){0};
}

static void require(void *_Atomic *table, size_t size) {
    void *made = *table ? NULL : sparse_alloc(size), *none = NULL;
    if (made && !atomic_compare_exchange_strong(table, &none, made))
        sparse_free(made, size);
}

void cells_note_swap(struct cells *cells, uint64_t offset, uint64_t changes) {
    require((void *_Atomic *)&cells->swapped, 4 * cells->word_count);
    for (; changes; changes >>= 8, offset++)
        if (changes & UINT8_MAX)
            cells->swapped[offset] = true;
}

struct cell *cells_split(struct cells *cells, uint64_t word) {
    require((void *_Atomic *)&cells->bytes, 4 * cells->word_count * sizeof(struct cell));
    struct cell *whole = &cells->words[word], *parts = &cells->bytes[4 * word];
    if (whole->records[0] != SPLIT_CELL) {
        for (size_t i = 0; i < 4; i++)
            parts[i] = *whole;
        *whole = (struct cell){{SPLIT_CELL}};
    }
    return parts;
}
