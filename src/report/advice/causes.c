// Each rule needs numbers that match exactly, since wrong advice costs more than none.
#include "report/advice/advice.h"
#include "report/source_lines.h"

#include <ctype.h>
#include <inttypes.h>

enum { GUARD_DISTANCE = 15, LONGEST_TEST = 60, SMALL_NEGATIVE = 1 << 16 };
static const int64_t INDEX_RANGE = INT64_C(1) << 32;

struct overrun {
    struct arena *arena;
    const struct finding *finding;
    const struct layout *layout;
    struct layout_span all;
    int64_t size, element;
};

static bool is_in_name(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '.';
}

static const char *without_comment(struct arena *arena, const char *line) {
    return strstr(line, "//") ? arena_strndup(arena, line, (size_t)(strstr(line, "//") - line))
                              : line;
}

// Whether some subscript on the line is the name, or ends by adding it.
static bool indexes_with(const char *line, const char *name) {
    for (const char *at = line; (at = strstr(at, name)); at++) {
        const char *before = at, *after = at + strlen(name);
        while (before > line && before[-1] == ' ')
            before--;
        if (before > line && strchr("[+", before[-1]) && after[strspn(after, " ")] == ']')
            return true;
    }
    return false;
}

// Where the name before a comparison's sign starts, and through `end`, where it ends.
static const char *name_before(const char *line, const char *sign, const char **end) {
    while (sign > line && sign[-1] == ' ')
        sign--;
    for (*end = sign; sign > line && is_in_name(sign[-1]);)
        sign--;
    return sign;
}

// A test of the form `i <= n`, or of `i > n` before a return, whose left side indexes the access.
static const char *find_loose_test(struct arena *arena, const char *line, const char *access,
                                   const char **remedy) {
    bool leaves = strstr(line, "return") || strstr(line, "break") || strstr(line, "continue");
    for (const char *sign = line; (sign = strpbrk(sign, "<>")); sign += strspn(sign, "<>")) {
        bool is_loose = *sign == '<' ? sign[1] == '=' : leaves && !strchr("=>", sign[1]);
        const char *end = NULL, *start = name_before(line, sign, &end);
        size_t length = (size_t)(sign - start) + strcspn(sign, ");&|?");
        while (start[length - 1] == ' ')
            length--;
        const char *test = arena_strndup(arena, start, length);
        if (is_loose && start < end && length <= LONGEST_TEST && !strpbrk(test, "(-") &&
            indexes_with(access, arena_strndup(arena, start, (size_t)(end - start)))) {
            *remedy = *sign == '<' ? "<" : ">=";
            return test;
        }
    }
    return NULL;
}

// The lines of its function that lead up to the access, which is the last, without their comments.
static struct source_lines lines_to_access(const struct overrun *o) {
    const struct finding_stack *frames = &o->finding->sites.items->frames;
    if (!frames->count)
        return (struct source_lines){0};
    struct source_lines lines =
        read_source_lines(o->arena, frames->items->file, frames->items->line, GUARD_DISTANCE, 0);
    size_t start = 0;
    for (size_t i = 0; i < lines.count; i++) {
        lines.items[i] = without_comment(o->arena, lines.items[i]);
        if (strstr(lines.items[i], "__global__") || strstr(lines.items[i], "__device__"))
            start = i;
    }
    return start ? (struct source_lines){lines.items + start, lines.count - start,
                                         lines.first + (uint32_t)start}
                 : lines;
}

static const char *off_by_one(const struct overrun *o) {
    if (o->all.start != o->size || o->all.end != o->size + o->element)
        return NULL;
    struct source_lines lines = lines_to_access(o);
    for (size_t i = lines.count; i--;) {
        const char *remedy = NULL;
        const char *test = find_loose_test(o->arena, lines.items[i], *vec_last(&lines), &remedy);
        if (test)
            return arena_printf(o->arena,
                                "the test '%s' on line %zu lets one index too many through; use "
                                "'%s'",
                                test, lines.first + i, remedy);
    }
    return NULL;
}

static bool is_dynamic_shared(const struct overrun *o) {
    return strstr(o->finding->facts.object ?: "", "dynamic shared memory");
}

// Four times too many threads would reach as far, so the source must not speak against it.
static const char *elements_for_bytes(const struct overrun *o) {
    if (!o->layout->is_whole || o->element < 2 || o->all.start < 0 || o->all.end % o->element ||
        o->all.end / o->element != o->size)
        return NULL;
    const char *role = is_dynamic_shared(o) ? "launch" : "allocation";
    EACH(site, &o->finding->sites) {
        if (strcmp(site->role, role) != 0 || !site->frames.count)
            continue;
        struct source_lines lines =
            read_source_lines(o->arena, site->frames.items->file, site->frames.items->line, 0, 0);
        const char *line = lines.count ? without_comment(o->arena, *lines.items) : "";
        if ((strstr(line, "alloc") || strstr(line, "Alloc") || strstr(line, "<<<")) &&
            !strstr(line, "sizeof") && !strcasestr(line, "byte"))
            return arena_printf(o->arena,
                                "the kernel uses %s elements, and %s gave it %s bytes; multiply "
                                "that size by sizeof the element",
                                GROUPED((uint64_t)o->size),
                                *role == 'l' ? "the launch's third argument" : "the allocation",
                                GROUPED((uint64_t)o->size));
    }
    return NULL;
}

// Whether some test is of a name that indexes the access, or Triton is given a mask.
static bool has_guard(struct arena *arena, const struct source_lines *lines) {
    EACH(line, lines) {
        for (const char *sign = *line; (sign = strpbrk(sign, "<>")); sign += strspn(sign, "<>")) {
            const char *end = NULL, *start = name_before(*line, sign, &end);
            if (start < end && sign[1] != *sign &&
                indexes_with(*vec_last(lines), arena_strndup(arena, start, (size_t)(end - start))))
                return true;
        }
    }
    return lines->count && strstr(*vec_last(lines), "mask=");
}

// How many threads have an element of their own number, if the faulty ones are all the rest; or 0.
static uint64_t count_served_threads(const struct overrun *o) {
    uint64_t count = o->all.first_thread, stride = count ? (uint64_t)o->size / count : 0;
    if (!o->layout->is_whole) // as on a GPU, which keeps one access
        return o->size % o->element == 0 && o->all.start == (int64_t)count * o->element
                   ? (uint64_t)(o->size / o->element)
                   : 0;
    return stride && stride >= (uint64_t)o->element && stride * count == (uint64_t)o->size &&
                   o->all.last_thread + 1 == o->layout->threads &&
                   (uint64_t)o->all.start / stride == count &&
                   (uint64_t)(o->all.end - 1) / stride == o->all.last_thread
               ? count
               : 0;
}

// The grid was rounded up.
static const char *missing_guard(const struct overrun *o) {
    const struct layout *layout = o->layout;
    uint64_t count = count_served_threads(o), spare = layout->threads - count;
    if (layout->is_per_block || !count || o->all.start < o->size || spare < 2 ||
        spare >= layout->block_threads)
        return NULL;
    struct source_lines lines = lines_to_access(o);
    if (has_guard(o->arena, &lines) || (!layout->is_whole && !lines.count))
        return NULL;
    return arena_printf(
        o->arena, "the launch has %s threads for %s elements; stop the last %s with %s",
        GROUPED(layout->threads), GROUPED(count), GROUPED(spare),
        lines.count && strstr(*vec_last(&lines), "tl.") ? "a mask" : "a test such as 'if (i < n)'");
}

static const char *index_overflow(const struct overrun *o) {
    int64_t index = o->all.start / o->element;
    if (index < 0 && index >= -INDEX_RANGE / 2 && index < -SMALL_NEGATIVE &&
        index + INDEX_RANGE < o->size / o->element)
        return arena_printf(o->arena,
                            "index %s does not fit in an int, and has become negative; compute it "
                            "in size_t from the first multiplication on",
                            GROUPED((uint64_t)(index + INDEX_RANGE)));
    index = (o->all.end - o->element) / o->element;
    if (index < INDEX_RANGE && index >= INDEX_RANGE - SMALL_NEGATIVE &&
        o->size / o->element < INDEX_RANGE / 2)
        return arena_printf(o->arena,
                            "the index is %" PRId64 " as an unsigned number; test before "
                            "subtracting, since it cannot be negative",
                            index - INDEX_RANGE);
    return NULL;
}

void find_cause_of_overrun(struct arena *arena, struct finding *finding) {
    static const struct {
        const char *cause;
        const char *(*advise)(const struct overrun *overrun);
    } RULES[] = {
        {"off-by-one", off_by_one},
        {"elements-for-bytes", elements_for_bytes},
        {"missing-guard", missing_guard},
        {"index-overflow", index_overflow},
    };
    const struct layout *layout = &finding->layout;
    if (finding->kind != FINDING_OUT_OF_BOUNDS || !layout->element_size || !finding->sites.count)
        return;
    if (finding->cause)
        finding->cause = finding->advice = NULL;
    struct overrun overrun = {arena,
                              finding,
                              layout,
                              layout_extent(layout),
                              (int64_t)layout->object_size,
                              layout->element_size};
    for (size_t i = 0; i < COUNT_OF(RULES) && !finding->cause; i++) {
        const char *advice = RULES[i].advise(&overrun);
        finding->advice = advice ?: finding->advice;
        finding->cause = advice ? RULES[i].cause : NULL;
    }
}
