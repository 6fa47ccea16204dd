#include "finding/wire.h"

#include "base/vec.h"

// One description of the format serves both directions: exactly one of `out` and `in` is set.
struct codec {
    struct text *out;
    struct cursor *in;
    struct arena *arena;
};

static uint64_t number(struct codec *c, uint64_t value, size_t size) {
    if (!c->out)
        return cursor_uint(c->in, size);
    text_append(c->out, &value, size);
    return value;
}

#define FIELD(c, field) ((field) = (__typeof__(field))number(c, field, sizeof(field)))

static void string(struct codec *c, const char **text) {
    if (!number(c, *text != NULL, 1))
        return;
    if (!c->out)
        *text = arena_strdup(c->arena, cursor_string(c->in));
    else if (*text)
        text_append(c->out, *text, strlen(*text) + 1);
}

static void code_site(struct codec *c, struct finding_site *site) {
    string(c, &site->role);
    string(c, &site->label);
    string(c, &site->range);
    string(c, &site->stream);
    FIELD(c, site->is_culprit);
    FIELD(c, site->on_device);
    FIELD(c, site->has_thread);
    for (size_t axis = 0; axis < 3; axis++) {
        FIELD(c, site->thread[axis]);
        FIELD(c, site->block[axis]);
    }
    site->frames.count = number(c, site->frames.count, 2);
    if (!c->out)
        site->frames.items = ARENA_ARRAY(c->arena, struct finding_frame, site->frames.count);
    EACH(frame, &site->frames) {
        string(c, &frame->function);
        string(c, &frame->file);
        string(c, &frame->module);
        FIELD(c, frame->line);
        FIELD(c, frame->column);
        FIELD(c, frame->address);
    }
}

static void code_facts(struct codec *c, struct finding_facts *facts) {
    FIELD(c, facts->address);
    FIELD(c, facts->size);
    string(c, &facts->space);
    string(c, &facts->call);
    string(c, &facts->error_name);
    string(c, &facts->error_text);
    FIELD(c, facts->error_code);
    string(c, &facts->object);
}

static void code_layout(struct codec *c, struct layout *layout) {
    if (!FIELD(c, layout->element_size))
        return;
    FIELD(c, layout->object_size);
    FIELD(c, layout->block_threads);
    FIELD(c, layout->threads);
    FIELD(c, layout->is_per_block);
    FIELD(c, layout->is_whole);
    for (size_t i = 0; i < (size_t)SPAN_KIND_COUNT * LAYOUT_BANDS; i++) {
        struct layout_span *span = &layout->spans[i / LAYOUT_BANDS][i % LAYOUT_BANDS];
        FIELD(c, span->start);
        FIELD(c, span->end);
        FIELD(c, span->first_thread);
        FIELD(c, span->last_thread);
    }
}

static bool code_message(struct codec *c, struct message *message) {
    struct finding *finding = &message->finding;
    FIELD(c, message->type);
    FIELD(c, message->counter);
    string(c, &message->text);
    string(c, &message->detail);
    FIELD(c, message->place.code);
    FIELD(c, message->place.data);
    FIELD(c, finding->kind);
    FIELD(c, finding->is_doubtful);
    string(c, &finding->message);
    string(c, &finding->advice);
    string(c, &finding->variant);
    string(c, &finding->cause);
    FIELD(c, finding->is_provisional);
    FIELD(c, finding->breadth);
    code_facts(c, &finding->facts);
    code_layout(c, &finding->layout);
    for (size_t i = 0; i < COUNT_OF(finding->order); i++)
        FIELD(c, finding->order[i]);
    if (FIELD(c, finding->sites.count) > MAX_FINDING_SITES)
        return false;
    EACH(site, &finding->sites) {
        code_site(c, site);
        if (!site->role || !site->label)
            return false;
    }
    return message->type < MESSAGE_TYPE_COUNT && finding->kind < FINDING_KIND_COUNT &&
           message->counter <= COUNTER_CAPACITY - KERNEL_COUNTERS &&
           (message->type == MESSAGE_FINDING ? finding->message : message->text);
}

void wire_write(const struct message *message, struct text *out) {
    struct message copy = *message;
    struct codec codec = {.out = out};
    size_t start = out->length;
    number(&codec, 0, sizeof(uint32_t));
    code_message(&codec, &copy);
    uint32_t size = (uint32_t)(out->length - start - sizeof size);
    memcpy(out->bytes + start, &size, sizeof size);
}

enum wire_status wire_read(struct cursor *in, struct arena *arena, struct message *message) {
    struct cursor ahead = *in;
    size_t size = cursor_uint(&ahead, 4);
    struct cursor body = cursor_over(cursor_bytes(&ahead, size), size);
    if (ahead.overrun)
        return WIRE_INCOMPLETE;
    *message = (struct message){0};
    if (!code_message(&(struct codec){NULL, &body, arena}, message) || body.overrun)
        return WIRE_DAMAGED;
    *in = ahead;
    return WIRE_OK;
}

socklen_t wire_address(const char *name, struct sockaddr_un *address) {
    size_t length = strnlen(name, sizeof address->sun_path - 1);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}
