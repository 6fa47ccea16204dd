#include "report/sanitizer/record.h"

#include "base/vec.h"

#include <inttypes.h>

#define KIND(id) (1U << FINDING_##id)

enum { INVALID_VALUE = 1, UNKNOWN_ERROR = 999 };

static const struct {
    const char *name;
    unsigned kinds;
} RECORD_KINDS[] = {
    {"Api", KIND(API_ERROR) | KIND(INVALID_FREE)},
    {"Precise",
     KIND(OUT_OF_BOUNDS) | KIND(MISALIGNED) | KIND(USE_AFTER_FREE) | KIND(USE_AFTER_SCOPE)},
    {"Leak", KIND(LEAK)},
    {"Initcheck", KIND(UNINIT)},
    {"Analysis", KIND(RACE)},
    {"Synccheck", KIND(BARRIER_DIVERGENCE) | KIND(WARP_MASK) | KIND(DEADLOCK)},
    {"Imprecise", ~0U},
};

unsigned sanitizer_kinds_of(const char *record_kind) {
    for (size_t i = 0; i < COUNT_OF(RECORD_KINDS); i++)
        if (!strcmp(record_kind, RECORD_KINDS[i].name))
            return RECORD_KINDS[i].kinds;
    return 0;
}

const char *sanitizer_direction(const struct finding_site *site) {
    return strcmp(site->role, "read") != 0 ? "Write" : "Read";
}

const char *sanitizer_occasion(const struct finding_site *site) {
    if (!strcmp(site->role, "launch"))
        return "kernel launch time";
    return strcmp(site->role, "allocation") != 0 ? "error" : "allocation time";
}

static void choose_sites(struct sanitizer_record *record, const struct finding *finding) {
    EACH(site, &finding->sites) {
        if (site->on_device && site->is_culprit && !record->device)
            record->device = site;
        if (!site->on_device && !record->host &&
            (site->is_culprit || !strcmp(site->role, "launch")))
            record->host = site;
        if (site->has_thread && !record->thread)
            record->thread = site;
    }
    if (finding->kind == FINDING_RACE && finding->sites.count > 1) {
        record->device = &finding->sites.items[0];
        record->other = &finding->sites.items[1];
    }
}

static void describe_call(struct arena *arena, struct sanitizer_record *record,
                          const struct finding *finding) {
    struct finding_facts *facts = &record->facts;
    if (!facts->call)
        facts->call = arena_strndup(arena, finding->message, strcspn(finding->message, " "));
    if (!strcmp(facts->call, "__cudaLaunchKernel") || !strcmp(facts->call, "launch"))
        facts->call = "cudaLaunchKernel";
    if (finding->kind == FINDING_INVALID_FREE) {
        facts->error_name =
            starts_with(facts->call, "cuda") ? "cudaErrorInvalidValue" : "CUDA_ERROR_INVALID_VALUE";
        facts->error_text = "invalid argument";
        facts->error_code = INVALID_VALUE;
    }
    facts->error_name = facts->error_name ?: finding->variant ?: "cudaErrorUnknown";
    facts->error_text = facts->error_text ?: facts->error_name;
    facts->error_code = facts->error_code ?: UNKNOWN_ERROR;
    record->headline =
        arena_printf(arena, "Program hit %s (error %u) due to \"%s\" on CUDA API call to %s.",
                     facts->error_name, facts->error_code, facts->error_text, facts->call);
}

static void describe_access(struct arena *arena, struct sanitizer_record *record,
                            const struct finding *finding) {
    const char *role = finding->sites.count ? finding->sites.items[0].role : "access";
    if (!record->device || !record->facts.size) {
        record->kind = "Imprecise";
        record->headline = !record->device        ? "Invalid host access to device memory"
                           : strcmp(role, "call") ? "Warp illegal address"
                                                  : "Warp illegal call";
        return;
    }
    record->problem = finding->kind == FINDING_MISALIGNED ? "misaligned" : "out of bounds";
    record->headline = arena_printf(arena, "Invalid __%s__ %s of size %" PRIu64 " bytes",
                                    record->facts.space, role, record->facts.size);
    record->text = arena_printf(arena, "%s is %s", record->headline, record->problem);
}

static void describe_barrier(struct arena *arena, struct sanitizer_record *record,
                             const char *problem) {
    record->headline = arena_printf(arena, "Barrier error detected. %s.", problem);
    record->text = "Barrier error";
}

static void describe(struct arena *arena, struct sanitizer_record *record,
                     const struct finding *finding) {
    const struct finding_facts *facts = &record->facts;
    switch (finding->kind) {
    case FINDING_INVALID_FREE:
    case FINDING_API_ERROR:
        if (!record->device) {
            describe_call(arena, record, finding);
            break;
        }
        record->kind = "Imprecise";
        record->headline = finding->kind == FINDING_API_ERROR ? "Device-side API error"
                           : strstr(finding->message, "already freed")
                               ? "Malloc/Free Error encountered : Device-side double free"
                               : "Malloc/Free Error encountered : Invalid pointer to free";
        break;
    case FINDING_LEAK:
        record->text = arena_printf(arena, "Leaked %" PRIu64 " bytes", facts->size);
        record->headline = arena_printf(arena, "%s at 0x%" PRIx64, record->text, facts->address);
        break;
    case FINDING_ASSERT:
        record->headline =
            starts_with(finding->message, "assertion") ? "Warp assert" : "Trace/breakpoint trap";
        break;
    case FINDING_UNINIT:
        record->headline =
            arena_printf(arena, "Uninitialized __%s__ memory read of size %" PRIu64 " bytes",
                         facts->space, facts->size);
        break;
    case FINDING_DIVIDE_BY_ZERO:
    case FINDING_NAN: record->headline = "Invalid arithmetic result"; break;
    case FINDING_RACE: record->headline = "Race condition"; break;
    case FINDING_BARRIER_DIVERGENCE:
        describe_barrier(arena, record, "Divergent thread(s) in block");
        break;
    case FINDING_WARP_MASK: describe_barrier(arena, record, "Invalid arguments"); break;
    case FINDING_DEADLOCK: describe_barrier(arena, record, "Deadlock"); break;
    default: describe_access(arena, record, finding);
    }
}

struct sanitizer_record sanitizer_record_of(struct arena *arena, const struct finding *finding) {
    struct sanitizer_record record = {.facts = finding->facts};
    record.facts.space = record.facts.space ?: "global";
    for (size_t i = 0; !record.kind; i++)
        if (RECORD_KINDS[i].kinds >> finding->kind & 1)
            record.kind = RECORD_KINDS[i].name;
    choose_sites(&record, finding);
    describe(arena, &record, finding);
    record.text = record.text ?: record.headline;
    return record;
}
