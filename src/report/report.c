#include "report/report.h"

#include "report/advice/advice.h"
#include "report/suppressions.h"
#include "symbols/demangle.h"

#include <ctype.h>
#include <inttypes.h>

static const char *demangle_marked(struct report *report, const char *text) {
    if (!text)
        return NULL;
    struct text out = {0};
    while (*text) {
        size_t plain = strcspn(text, MARK_FUNCTION MARK_VARIABLE);
        text_append(&out, text, plain);
        text += plain;
        if (!*text)
            break;
        size_t length = strcspn(text + 1, MARK_END);
        const char *name = arena_strndup(&report->arena, text + 1, length);
        text_add(&out, *text == MARK_FUNCTION[0] ? demangle_function(&report->arena, name)
                                                 : demangle_variable(&report->arena, name));
        text += 1 + length + (text[1 + length] != '\0');
    }
    const char *kept = arena_strdup(&report->arena, text_string(&out));
    text_deinit(&out);
    return kept;
}

// The lines of a stack. A recursive call counts once, however deep it went.
static const char *stack_key(struct report *report, const struct finding_site *site) {
    struct text key = {0};
    const char *previous = "";
    EACH(frame, &site->frames) {
        const char *place =
            frame->file ? arena_printf(&report->arena, "%s:%u;", frame->file, frame->line)
                        : arena_printf(&report->arena, "%s %s %" PRIx64 ";", frame->function ?: "",
                                       frame->module ?: site->role, frame->address);
        if (strcmp(place, previous) != 0)
            text_add(&key, place);
        previous = place;
    }
    const char *kept = arena_strdup(&report->arena, text_string(&key));
    text_deinit(&key);
    return kept;
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct report_entry **merge_place(struct report *report, const struct report_entry *entry) {
    const struct finding *finding = &entry->finding;
    enum message_type type = entry->type;
    const char *stacks[MAX_FINDING_SITES];
    size_t count = 0;
    EACH(site, &finding->sites)
        if (site->is_culprit)
            stacks[count++] = stack_key(report, site);
    qsort(stacks, count, sizeof *stacks, compare_strings);
    struct text key = {0};
    text_printf(&key, "%d %d %d %d %s", type, finding->kind, finding_is_error(finding),
                entry->is_suppressed,
                type == MESSAGE_FINDING ? finding->variant ?: "" : finding->message);
    for (size_t i = 0; i < count && type == MESSAGE_FINDING; i++)
        if (!i || strcmp(stacks[i], stacks[i - 1]) != 0)
            text_printf(&key, "|%s", stacks[i]);
    void **place = map_place_string(&report->merged, key.bytes);
    text_deinit(&key);
    return (struct report_entry **)place;
}

static int compare_entries(const void *left, const void *right) {
    const struct report_entry *a = *(struct report_entry *const *)left,
                              *b = *(struct report_entry *const *)right;
    int order = COMPARE(!finding_is_error(&a->finding), !finding_is_error(&b->finding))
                    ?: COMPARE(a->process, b->process);
    for (size_t i = 0; !order && i < COUNT_OF(a->finding.order); i++)
        order = COMPARE(a->finding.order[i], b->finding.order[i]);
    return order;
}

static report_entries *list_for(struct report *report, const struct report_entry *entry) {
    if (entry->type == MESSAGE_FINDING)
        return entry->is_suppressed ? &report->suppressed : &report->findings;
    return entry->type == MESSAGE_NOTE ? &report->notes : &report->refusals;
}

static bool is_better_example(const struct report_entry *added, const struct report_entry *known) {
    return (COMPARE(known->finding.breadth, added->finding.breadth)
                ?: compare_entries(&added, &known)) < 0;
}

static void revise(struct report_entry *entry, const struct finding *finding) {
    bool is_provisional = entry->finding.is_provisional && finding->is_provisional;
    entry->is_shown &= !strcmp(entry->finding.advice ?: "", finding->advice ?: "");
    entry->finding = *finding;
    entry->finding.is_provisional = is_provisional;
}

struct report_entry *report_merge(struct report *report, struct report_entry added) {
    struct suppression *rule =
        added.type == MESSAGE_FINDING ? suppressions_match(report, &added.finding) : NULL;
    added.is_suppressed |= rule != NULL;
    struct report_entry **place = merge_place(report, &added);
    if (rule && !(*place && rule->uses))
        rule->uses++;
    if (!*place) {
        *place = arena_copy(&report->arena, &added, sizeof added);
        vec_push(list_for(report, &added), *place);
    } else if (is_better_example(&added, *place)) {
        revise(*place, &added.finding);
        (*place)->process = added.process;
    }
    (*place)->finding.is_provisional &= added.finding.is_provisional;
    return *place;
}

// On a GPU we see the driver's function fail, but the program called the runtime's.
static void name_runtime_call(struct report *report, struct finding *finding, const char *call) {
    if (!starts_with(finding->message, "cu") || !isupper((unsigned char)finding->message[2]))
        return;
    finding->facts.call = call;
    finding->message = arena_printf(&report->arena, "%s%s", call, strchrnul(finding->message, ' '));
}

struct report_entry *report_add(struct report *report, const struct message *message,
                                unsigned process) {
    struct report_entry added = {message->finding, message->type, .process = process};
    added.finding.message = demangle_marked(
        report, message->type == MESSAGE_FINDING ? added.finding.message : message->text);
    added.finding.advice = demangle_marked(report, added.finding.advice);
    added.finding.facts.object = demangle_marked(report, added.finding.facts.object);
    EACH(site, &added.finding.sites) {
        site->label = demangle_marked(report, site->label);
        const char *call = report_resolve_site(report, site);
        if (call && site == added.finding.sites.items)
            name_runtime_call(report, &added.finding, call);
    }
    find_cause_of_overrun(&report->arena, &added.finding);
    return report_merge(report, added);
}

// One line may be many instructions, as when a loop is unrolled, and each has a layout.
void report_settle(struct report *report, struct report_entry *entry, const struct message *message,
                   unsigned process) {
    struct finding finding = entry->finding;
    const struct layout *layout = &message->finding.layout;
    if (process == entry->process && message->finding.order[0] == finding.order[0] &&
        finding.layout.element_size && layout->element_size &&
        layouts_agree(&finding.layout, layout)) {
        layout_join(&finding.layout, layout);
        finding.layout.is_whole = true;
        find_cause_of_overrun(&report->arena, &finding);
    }
    finding.is_provisional = false;
    revise(entry, &finding);
}

struct report_entry *report_add_text(struct report *report, enum message_type type,
                                     const char *format, ...) {
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    struct report_entry *entry =
        report_add(report, &(struct message){type, .text = text_string(&text)}, 0);
    text_deinit(&text);
    return entry;
}

struct coverage *report_kernel(struct report *report, const char *name) {
    name = demangle_function(&report->arena, name);
    struct coverage **place = (struct coverage **)map_place_string(&report->kernels_by_name, name);
    if (!*place) {
        *place = ARENA_NEW(&report->arena, struct coverage);
        (*place)->kernel = name;
        vec_push(&report->kernels, *place);
    }
    return *place;
}

void report_note_kernel(struct report *report, struct coverage *kernel, const char *note) {
    if (!kernel->note)
        kernel->note = note;
    else if (note && !strstr(kernel->note, note))
        kernel->note = arena_printf(&report->arena, "%s; %s", kernel->note, note);
}

void report_sort(struct report *report) {
    vec_sort(&report->findings, compare_entries);
    vec_sort(&report->suppressed, compare_entries);
}

size_t report_count(const struct report *report, bool errors) {
    size_t count = 0;
    EACH(entry, &report->findings)
        count += finding_is_error(&(*entry)->finding) == errors;
    return count;
}

void report_deinit(struct report *report) {
    report_entries *lists[] = {&report->findings, &report->suppressed, &report->notes,
                               &report->refusals, &report->folded};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        EACH(entry, lists[i])
            vec_deinit(&(*entry)->ranks);
        vec_deinit(lists[i]);
    }
    vec_deinit(&report->ranks);
    vec_deinit(&report->suppressions);
    vec_deinit(&report->kernels);
    map_deinit(&report->merged);
    map_deinit(&report->kernels_by_name);
    map_deinit(&report->resolved_frames);
    map_deinit(&report->toolkit_folders);
    symbolizer_deinit(&report->symbolizer);
    arena_deinit(&report->arena);
}
