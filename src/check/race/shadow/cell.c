#include "check/race/shadow/cell.h"

enum { WORDS_IN_RUN = 128 };

void cells_init(struct cells *cells, uint64_t bytes, bool in_huge_pages) {
    cells->word_count = round_up(bytes, 4) / 4;
    cells->bytes = NULL;
    cells->swapped = NULL;
    cells->has_spills = NULL;
    cells->words =
        (in_huge_pages ? dense_alloc : sparse_alloc)(cells->word_count * sizeof(struct cell));
}

static void release_spills(const struct cells *cells, uint64_t first_word) {
    for (uint64_t word = first_word; word < MIN(first_word + WORDS_IN_RUN, cells->word_count);
         word++)
        for (size_t i = 0; i < (cells->words[word].records[0] == SPLIT_CELL ? 4 : 1); i++)
            spill_release(cell_spill(cell_of_byte(cells, 4 * word + i)));
}

void cells_deinit(struct cells *cells) {
    for (uint64_t word = 0; cells->has_spills && word < cells->word_count; word += WORDS_IN_RUN)
        if (cells->has_spills[word / WORDS_IN_RUN])
            release_spills(cells, word);
    sparse_free(cells->has_spills, cells->word_count / WORDS_IN_RUN + 1);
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
        for (size_t i = 1; i < 4; i++)
            spill_retain(cell_spill(whole));
        *whole = (struct cell){{SPLIT_CELL}};
    }
    return parts;
}

void cells_rejoin(struct cells *cells, uint64_t word) {
    const struct cell *parts = &cells->bytes[4 * word];
    if (memcmp(parts, parts + 1, 3 * sizeof *parts) != 0)
        return;
    cells->words[word] = parts[0];
    for (size_t i = 1; i < 4; i++)
        spill_release(cell_spill(parts));
}

void cells_attach(struct cells *cells, struct cell *cell, uint64_t word, struct spill *spill) {
    require((void *_Atomic *)&cells->has_spills, cells->word_count / WORDS_IN_RUN + 1);
    cells->has_spills[word / WORDS_IN_RUN] = true;
    cell->records[CELL_SLOTS - 1] = SPILLED + ((uintptr_t)spill >> 16);
    cell->sites[CELL_SLOTS - 1] = (uint16_t)(uintptr_t)spill;
}
