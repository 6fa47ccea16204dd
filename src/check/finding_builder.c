#include "check/finding_builder.h"

#include "check/checks.h"
#include "finding/link.h"

enum { MAX_DEVICE_FRAMES = 64, MAX_DISTINCT_FINDINGS = 100000 };

struct known {
    uint32_t counter;
    uint64_t order[3];
    enum breadth breadth;
    struct layout *layout; // while it is unsettled
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map known_findings, known_notices;
static VEC(struct known *) unsettled;

void (*builder_on_error)(const struct message *message);

static atomic_bool are_blocks_muted;
static const char *_Atomic excused_library;

void builder_mute_blocks(bool is_on) {
    are_blocks_muted = is_on;
}

static void refuse_more_findings(void) {
    static atomic_bool has_refused;
    if (!atomic_exchange(&has_refused, true))
        notice(MESSAGE_REFUSAL,
               "a process has findings at more than %s distinct places, and the rest are not "
               "reported; mend these first, or narrow the run with --checks or --kernel-name",
               GROUPED(MAX_DISTINCT_FINDINGS));
}

static void add_to_layout(struct known *known, const struct layout *layout, bool is_news) {
    if (is_news && !known->layout) {
        known->layout = NEW(struct layout);
        vec_push(&unsettled, known);
    }
    if (is_news && !(known->layout->element_size && layouts_agree(known->layout, layout)))
        *known->layout = *layout;
    else if (known->layout && layouts_agree(known->layout, layout))
        layout_join(known->layout, layout);
}

// One that has been withdrawn may stand in a later launch.
static void settle(struct launch *launch) {
    (void)launch;
    pthread_mutex_lock(&lock);
    __typeof__(unsettled) known_now = unsettled;
    unsettled = (__typeof__(unsettled)){0};
    pthread_mutex_unlock(&lock);
    EACH(each, &known_now) {
        struct known *known = *each;
        struct message message = {MESSAGE_SETTLED, known->counter, "",
                                  .finding = {.order = {known->order[0]}}};
        pthread_mutex_lock(&lock);
        bool stands = *link_counter(known->counter);
        if (stands) {
            message.finding.layout = *known->layout;
            free(known->layout);
            known->layout = NULL;
        } else {
            vec_push(&unsettled, known);
        }
        pthread_mutex_unlock(&lock);
        if (stands)
            link_send(&message);
    }
    vec_deinit(&known_now);
}

const struct observer settling_observer = {.on_launch_end = settle};

bool builder_begin(struct finding_builder *builder, struct occurrence occurrence) {
    static uint64_t host_events;
    unsigned check = finding_kinds[occurrence.kind].check;
    if ((check && !(checks.enabled & check)) || (occurrence.block && are_blocks_muted))
        return false;
    uint64_t key[] = {occurrence.kind, (uintptr_t)occurrence.first, (uintptr_t)occurrence.second,
                      occurrence.variant};
    struct block *block = occurrence.block;
    pthread_mutex_lock(&lock);
    if (known_findings.count == MAX_DISTINCT_FINDINGS &&
        !map_get(&known_findings, key, sizeof key)) {
        pthread_mutex_unlock(&lock);
        refuse_more_findings();
        return false;
    }
    uint64_t order[] = {checks.launch_count, block ? block->number : UINT64_MAX,
                        block ? block->events++ : host_events++};
    struct known **place = (struct known **)map_place(&known_findings, key, sizeof key),
                 *known = *place;
    bool is_news = !known || occurrence.breadth > known->breadth ||
                   (occurrence.breadth == known->breadth && order[0] == known->order[0] &&
                    order[1] < known->order[1]);
    if (!known) {
        known = *place = ARENA_NEW(&known_findings.keys, struct known);
        known->counter = link_new_counters(1);
    }
    *link_counter(known->counter) += occurrence.count;
    checks.occurrences++;
    if (is_news) {
        memcpy(known->order, order, sizeof order);
        known->breadth = occurrence.breadth;
        *builder = (struct finding_builder){
            {MESSAGE_FINDING, known->counter,
             .finding = {occurrence.kind, .order = {order[0], order[1], order[2]},
                         .breadth = occurrence.breadth}}};
    }
    if (occurrence.layout)
        add_to_layout(known, occurrence.layout, is_news);
    if (occurrence.layout && is_news)
        builder->message.finding.layout = *occurrence.layout;
    pthread_mutex_unlock(&lock);
    return is_news;
}

void builder_count_again(struct occurrence occurrence) {
    struct finding_builder unused;
    builder_begin(&unused, occurrence);
}

void builder_withdraw(struct occurrence occurrence) {
    uint64_t key[] = {occurrence.kind, (uintptr_t)occurrence.first, (uintptr_t)occurrence.second,
                      occurrence.variant};
    pthread_mutex_lock(&lock);
    const struct known *known = map_get(&known_findings, key, sizeof key);
    if (known)
        *link_counter(known->counter) -= MIN(occurrence.count, *link_counter(known->counter));
    pthread_mutex_unlock(&lock);
}

static bool is_first_time(const void *key, size_t size) {
    pthread_mutex_lock(&lock);
    void **place = map_place(&known_notices, key, size);
    bool is_first = !*place;
    *place = &known_notices;
    pthread_mutex_unlock(&lock);
    return is_first;
}

bool builder_begin_notice(struct finding_builder *builder, enum message_type type,
                          const void *key) {
    *builder = (struct finding_builder){{type}};
    return !key || is_first_time(&key, sizeof key);
}

void builder_make_note(struct finding_builder *builder, const char *library) {
    builder->message.type = MESSAGE_NOTE;
    builder->message.text = builder_printf(builder, "within %s: %s", path_basename(library),
                                           builder->message.finding.message);
    builder->message.finding.advice = NULL;
}

// Unwritten values in a buffer, and any fault of memory, may come from the user's arguments.
static bool is_within_launch(const struct finding *finding) {
    bool names_buffer = false;
    EACH(site, &finding->sites)
        names_buffer |= !strcmp(site->role, "allocation");
    return finding_kinds[finding->kind].check &
               (CHECK_BIT(RACE) | CHECK_BIT(SYNC) | CHECK_BIT(NAN)) ||
           (finding->kind == FINDING_UNINIT && !names_buffer);
}

void builder_excuse_library(const char *library) {
    excused_library = checks.is_strict ? NULL : library;
}

static struct finding_site *add_site(struct finding_builder *builder, const char *role,
                                     const char *label, size_t frame_count);

void builder_send(struct finding_builder *builder) {
    EACH(frame, &builder->wrappers) {
        struct finding_site *added =
            add_site(builder, "instruction", "the instruction itself is", 1);
        added->on_device = true;
        *added->frames.items = *frame;
    }
    vec_deinit(&builder->wrappers);
    bool is_wanted = true;
    if (excused_library && builder->message.type == MESSAGE_FINDING &&
        is_within_launch(&builder->message.finding)) {
        builder_make_note(builder, excused_library);
        // Users cannot mend these, so one of a kind is enough.
        uintptr_t key[] = {(uintptr_t)excused_library, builder->message.finding.kind};
        is_wanted = is_first_time(key, sizeof key);
    }
    if (builder_on_error && builder->message.type == MESSAGE_FINDING &&
        finding_is_error(&builder->message.finding))
        builder_on_error(&builder->message);
    if (is_wanted)
        link_send(&builder->message);
    arena_deinit(&builder->arena);
}

void notice(enum message_type type, const char *format, ...) {
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    if (is_first_time(text_string(&text), text.length))
        link_send(&(struct message){type, .text = text.bytes});
    text_deinit(&text);
}

struct launch_summary summarise_launch(const struct launch *launch) {
    struct launch_summary summary = {launch->kernel,
                                     .dynamic_shared_bytes = launch->dynamic_shared_bytes,
                                     launch->host_stack, launch->parent_site};
    memcpy(summary.grid, launch->grid, sizeof summary.grid);
    memcpy(summary.shape, launch->shape, sizeof summary.shape);
    return summary;
}

struct layout layout_of(const struct object *object, uint32_t element_size,
                        const struct launch_summary *launch) {
    struct layout layout = {object->size, element_size, .is_per_block = !object_is_global(object)};
    if (!launch)
        return layout;
    layout.threads = layout.block_threads = launch->shape[0] * launch->shape[1] * launch->shape[2];
    if (!layout.is_per_block)
        layout.threads *= (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    return layout;
}

struct layout_span span_of_thread(const struct layout *layout, uint64_t block, unsigned thread,
                                  int64_t offset, uint64_t size) {
    uint64_t number = (layout->is_per_block ? 0 : block * layout->block_threads) + thread;
    return (struct layout_span){offset, (int64_t)((uint64_t)offset + size), number, number};
}

static struct finding_site *add_site(struct finding_builder *builder, const char *role,
                                     const char *label, size_t frame_count) {
    struct finding *finding = &builder->message.finding;
    assert(finding->sites.count < MAX_FINDING_SITES);
    struct finding_site *site = &finding->sites.items[finding->sites.count++];
    *site = (struct finding_site){role, arena_strdup(&builder->arena, label)};
    site->frames.items = ARENA_ARRAY(&builder->arena, struct finding_frame, frame_count);
    site->frames.count = frame_count;
    return site;
}

struct finding_site *builder_add_frames(struct finding_builder *builder, const char *role,
                                        const char *label, const source_stack *stack,
                                        bool is_wrapped) {
    size_t skipped = is_wrapped && stack->count > 1;
    struct finding_site *added = add_site(builder, role, label, stack->count - skipped);
    added->on_device = true;
    for (size_t i = 0; i < stack->count; i++) {
        const struct source_frame *from = &stack->items[i];
        struct finding_frame frame = {from->function, from->file,   NULL,
                                      from->line,     from->column, 0};
        if (i >= skipped)
            added->frames.items[i - skipped] = frame;
        else if (!builder->wrappers.count || vec_last(&builder->wrappers)->line != frame.line)
            vec_push(&builder->wrappers, frame);
    }
    return added;
}

struct finding_site *builder_add_device(struct finding_builder *builder, const char *role,
                                        const char *label, const struct site *site) {
    source_stack stack = {0};
    bool is_wrapped = site && source_is_wrapped(site->program->function, site->op->insn);
    for (; site && stack.count < MAX_DEVICE_FRAMES; site = site->caller)
        source_frames(&site->program->module->source, site->program->function, site->op->insn,
                      &stack);
    struct finding_site *added = builder_add_frames(builder, role, label, &stack, is_wrapped);
    vec_deinit(&stack);
    return added;
}

struct finding_site *builder_add_host(struct finding_builder *builder, const char *role,
                                      const char *label, const struct host_stack *stack) {
    struct finding_site *added = add_site(builder, role, label, stack ? stack->count : 0);
    added->range = stack ? stack->range : NULL;
    for (size_t i = 0; stack && i < stack->count; i++) {
        const struct host_frame *frame = &stack->frames[i];
        added->frames.items[i] = (struct finding_frame){
            frame->function, frame->file, frame->module, frame->line, 0, frame->address};
    }
    return added;
}

static void split_index(uint64_t number, const uint32_t sizes[3], uint32_t index[3]) {
    for (size_t axis = 0; axis < 3; number /= sizes[axis++])
        index[axis] = (uint32_t)(number % sizes[axis]);
}

void builder_add_thread(struct finding_builder *builder, const char *role, const char *label,
                        const struct site *site, const struct launch_summary *launch,
                        uint64_t block, unsigned thread) {
    struct finding_site *added = builder_add_device(builder, role, label, site);
    added->is_culprit = added->has_thread = true;
    split_index(block, launch->grid, added->block);
    split_index(thread, launch->shape, added->thread);
}

void builder_add_lane(struct finding_builder *builder, const char *role, const char *label,
                      const struct site *site, const struct warp *warp, unsigned lane) {
    struct launch_summary launch = summarise_launch(warp->launch);
    builder_add_thread(builder, role, label, site, &launch, warp->block->number,
                       warp->index * WARP_SIZE + lane);
}

void builder_add_launch(struct finding_builder *builder, const char *label,
                        const struct launch_summary *launch) {
    label = builder_printf(builder, "%s as %s", label, builder_configuration(builder, launch));
    if (launch->parent_site)
        builder_add_device(builder, "launch", label, launch->parent_site);
    else
        builder_add_host(builder, "launch", label, launch->host_stack);
}

void builder_add_current_launch(struct finding_builder *builder, const struct launch *launch) {
    struct launch_summary summary = summarise_launch(launch);
    builder_add_launch(builder, "launched", &summary);
}

static void add_provenance(struct finding_builder *builder, const char *role, const char *label,
                           struct provenance where) {
    if (where.device)
        builder_add_device(builder, role, label, where.device);
    else if (where.host)
        builder_add_host(builder, role, label, where.host);
}

void builder_add_history(struct finding_builder *builder, const struct object *object) {
    if (!object)
        return;
    add_provenance(builder, "allocation",
                   object->kind == OBJECT_REGISTERED ? "buffer registered"
                   : object->kind == OBJECT_TENSOR   ? "tensor allocated"
                                                     : "buffer allocated",
                   object->allocated);
    add_provenance(builder, "free", "freed", object->freed);
}
