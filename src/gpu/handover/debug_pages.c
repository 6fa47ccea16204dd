#include "gpu/handover/debug_pages.h"

#include "base/text.h"
#include "base/vec.h"

#include <sys/mman.h>

struct region {
    uint64_t start, end;
    uint8_t *alias;
    bool was_reserved;
};

static VEC(struct region) regions;

void shown_request(uint64_t base, uint64_t size) {
    struct region region = {base / PAGE_BYTES * PAGE_BYTES,
                            round_up(base + MAX(size, 1), PAGE_BYTES)};
    if (regions.count && vec_last(&regions)->end > region.start)
        vec_last(&regions)->end = region.end;
    else
        vec_push(&regions, region);
}

// A line is: START-END PERMISSIONS OFFSET DEVICE INODE [PATH]
static bool is_only_reserved(const char *maps, const struct region *region) {
    uint64_t covered = region->start;
    for (const char *line = maps; *line && covered < region->end; line = strchr(line, '\n') + 1) {
        char *rest = NULL;
        uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if (start <= covered && covered < end && starts_with(rest, " ---p 00000000 00:00 0 "))
            covered = end;
    }
    return covered >= region->end;
}

static void *map_at(const struct region *region, int protection, int flags) {
    return mmap((void *)region->start, region->end - region->start, protection,
                flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static void restore(const struct region *region) {
    if (region->was_reserved)
        map_at(region, PROT_NONE, MAP_PRIVATE | MAP_FIXED);
    else
        munmap((void *)region->start, region->end - region->start);
}

void shown_map(void) {
    struct text maps = {0};
    text_read_file(&maps, "/proc/self/maps");
    EACH(region, &regions) {
        region->was_reserved = is_only_reserved(text_string(&maps), region);
        void *shown = map_at(region, PROT_READ | PROT_WRITE,
                             MAP_SHARED | (region->was_reserved ? MAP_FIXED : MAP_FIXED_NOREPLACE));
        if (shown == MAP_FAILED)
            continue;
        void *alias = mremap(shown, 0, region->end - region->start, MREMAP_MAYMOVE);
        if (alias == MAP_FAILED)
            restore(region);
        else
            region->alias = alias;
    }
    text_deinit(&maps);
}

uint8_t *shown_alias(uint64_t address) {
    EACH(region, &regions)
        if (region->alias && address >= region->start && address < region->end)
            return region->alias + (address - region->start);
    return NULL;
}

void shown_unmap(void) {
    EACH(region, &regions) {
        if (!region->alias)
            continue;
        munmap(region->alias, region->end - region->start);
        restore(region);
    }
    vec_deinit(&regions);
}
