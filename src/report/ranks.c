#include "report/ranks.h"

#include <ctype.h>

bool ranks_add(rank_list *ranks, uint32_t rank) {
    size_t place = ranks->count;
    while (place && ranks->items[place - 1] > rank)
        place--;
    if (place && ranks->items[place - 1] == rank)
        return false;
    vec_push(ranks, rank);
    memmove(ranks->items + place + 1, ranks->items + place,
            (ranks->count - 1 - place) * sizeof rank);
    ranks->items[place] = rank;
    return true;
}

void ranks_describe(const rank_list *ranks, struct text *out) {
    text_printf(out, "rank%s", PLURAL(ranks->count));
    for (size_t first = 0, last = 0; first < ranks->count; first = ++last) {
        while (last + 1 < ranks->count && ranks->items[last + 1] == ranks->items[last] + 1)
            last++;
        if (last == first + 1)
            last = first;
        text_printf(out, "%s %u", first ? "," : "", ranks->items[first]);
        if (last > first)
            text_printf(out, "-%u", ranks->items[last]);
    }
}

rank_list ranks_missing(const rank_list *ranks, uint32_t count) {
    rank_list missing = {0};
    for (uint32_t rank = 0, next = 0; rank < count; rank++) {
        if (next < ranks->count && ranks->items[next] == rank)
            next++;
        else
            vec_push(&missing, rank);
    }
    return missing;
}

static bool read_number(const char *variable, uint32_t *number) {
    const char *text = getenv(variable) ?: "";
    char *end = NULL;
    unsigned long value = strtoul(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || value >= MAX_RANKS)
        return false;
    *number = (uint32_t)value;
    return true;
}

// Slurm gives the script of a batch job the variables of rank 0.
static bool is_batch_script(uint32_t rank) {
    return !rank && getenv("SLURM_JOB_ID") && !getenv("SLURM_STEP_ID") && !getenv("SLURM_STEPID");
}

bool ranks_detect(uint32_t *rank, uint32_t *count) {
    // A launcher comes before those that it may run under.
    static const struct {
        const char *rank, *count;
    } LAUNCHERS[] = {
        {"RANK", "WORLD_SIZE"}, // torchrun
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE"}, // MPICH and Intel MPI
        {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
        {"SLURM_PROCID", "SLURM_NTASKS"},
    };
    for (size_t i = 0; i < COUNT_OF(LAUNCHERS); i++)
        if (read_number(LAUNCHERS[i].rank, rank) && read_number(LAUNCHERS[i].count, count) &&
            *rank < *count && !(starts_with(LAUNCHERS[i].rank, "SLURM") && is_batch_script(*rank)))
            return true;
    *count = 0;
    return read_number("PMIX_RANK", rank) || read_number("PALS_RANKID", rank);
}
