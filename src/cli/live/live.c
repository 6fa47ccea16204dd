#include "cli/live/live.h"

#include "base/monotonic.h"
#include "report/printer.h"

#include <unistd.h>

enum { INTERVAL_MS = 200, RETRY_MS = 10 };
static const double QUIET_SECONDS = 2;
// For the rest of the launch to add to a finding, and for a program's last ones to join its report.
static const double SETTLING_SECONDS = 0.4;

void live_open(struct live *live, const struct run *run) {
    const struct output *log = &run->outputs.files[OUTPUT_LOG];
    bool is_logged = log->file && !run->options->is_drop_in;
    *live = (struct live){.in_colour = !is_logged && stream_has_colour(stderr),
                          .has_status_line = is_terminal(STDERR_FILENO) &&
                                             !(run->report.ranks.count && *run->report.ranks.items),
                          .prints_findings = !run->options->is_drop_in,
                          .is_draft = is_logged && !log->target.is_stream,
                          .start = monotonic_seconds()};
    if (live->is_draft)
        shared_output_open(&live->output, log->target.replacement);
    else if (!live->prints_findings) // so there is no need to follow the program's lines
        live->output = (struct shared_output){STDERR_FILENO, -1};
    else
        shared_output_open(&live->output, is_logged ? log->target.descriptor : STDERR_FILENO);
}

// What cannot wait must not be left in a file that nobody may be reading.
static void say_at_once(struct live *live, struct text *text) {
    if (live->is_draft)
        write_whole(STDERR_FILENO, text->bytes, text->length);
    else
        text_add(&live->output.waiting, text->bytes);
    text_deinit(text);
}

void live_add(struct live *live, struct report_entry *entry, bool is_urgent) {
    struct text text = {0};
    if (is_urgent) {
        report_format_entry(entry, live->in_colour, &text);
        say_at_once(live, &text);
    } else if (live->prints_findings && !entry->is_suppressed && entry->type != MESSAGE_NOTE) {
        vec_push(&live->unshown, (struct live_entry){entry, monotonic_seconds()});
    }
}

void live_say(struct live *live, const char *format, ...) {
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add(&text, "warpcheck: ");
    printable_vprintf(&text, format, arguments);
    text_add(&text, "\n");
    va_end(arguments);
    say_at_once(live, &text);
}

int live_patience(const struct live *live) {
    if (live->output.waiting.length)
        return RETRY_MS;
    return live->has_status_line || live->unshown.count ? INTERVAL_MS : -1;
}

static void show(struct live *live, struct report_entry *entry) {
    EACH(earlier, &live->shown)
        if (report_is_same_cause(*earlier, entry))
            return;
    EACH(other, &live->unshown)
        if (finding_leads(&other->entry->finding, &entry->finding) &&
            report_is_same_cause(other->entry, entry))
            return;
    struct report_entry uncounted = *entry;
    uncounted.count = 0;
    report_format_entry(&uncounted, live->in_colour, &live->output.waiting);
    entry->is_shown = !live->is_draft;
    vec_push(&live->shown, entry);
}

static void show_settled(struct live *live, double now) {
    enum { MOST_SHOWN = 1000 }; // nobody reads more as they scroll by
    size_t kept = 0;
    EACH(each, &live->unshown) {
        if (now < each->arrival + SETTLING_SECONDS || each->entry->finding.is_provisional)
            live->unshown.items[kept++] = *each;
        else if (live->shown.count < MOST_SHOWN)
            show(live, each->entry);
    }
    live->unshown.count = kept;
}

static size_t count_errors(const struct live *live) {
    size_t count = 0;
    EACH(entry, &live->shown)
        count += (*entry)->type == MESSAGE_FINDING && finding_is_error(&(*entry)->finding);
    return count;
}

void live_update(struct live *live, struct collector *collector) {
    double now = monotonic_seconds();
    if (now >= live->start + QUIET_SECONDS && now >= live->next_look) {
        live->next_look = now + INTERVAL_MS / 2000.0;
        show_settled(live, now);
        if (live->has_status_line) {
            collector_count(collector);
            status_line_draw(&live->status, collector, now - live->start,
                             live->prints_findings ? count_errors(live)
                                                   : report_count(collector->report, true));
        }
    }
    shared_output_flush(&live->output);
}

void live_close(struct live *live) {
    status_line_clear(&live->status);
    shared_output_close(&live->output);
    vec_deinit(&live->unshown);
    vec_deinit(&live->shown);
}
