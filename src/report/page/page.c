// The report as one page, which needs no other file and loads nothing.
#include "report/advice/advice.h"
#include "report/page/pictures.h"
#include "report/printer.h"
#include "report/source_lines.h"

enum { OPEN_AT_FIRST = 5, CONTEXT_LINES = 3, LONGEST_LINE = 400 };

extern const char page_style[], page_script[]; // assets.S

// Takes what has been printed as for a terminal.
static void add_printed(struct page *page, struct printer *p) {
    markup(page, "<p class=printed>");
    for (char *rest = p->out.bytes, *line; (line = strsep(&rest, "\n")) && rest;)
        markup(page, "%s\n", line + (line == p->out.bytes ? strspn(line, " ") : 0));
    markup(page, "</p>");
    text_deinit(&p->out);
}

static void add_source(struct page *page, const struct finding_frame *frame, uint32_t context) {
    struct source_lines lines =
        read_source_lines(&page->arena, frame->file, frame->line, context, context);
    if (!lines.count)
        return;
    markup(page, "<pre>");
    EACH(line, &lines) {
        unsigned number = lines.first + (unsigned)(line - lines.items);
        markup(page, "<span%s><u>%u</u>%s\n</span>",
               number == frame->line && context ? " class=culprit" : "", number,
               arena_strndup(&page->arena, *line, strnlen(*line, LONGEST_LINE)));
    }
    markup(page, "</pre>");
}

static void add_site(struct page *page, const struct finding_site *site, bool is_first) {
    const struct finding_frame *top = site->frames.count ? site->frames.items : NULL;
    struct finding_site labelled = *site;
    struct printer p = {0};
    labelled.is_culprit = false;
    if (site->is_culprit && starts_with(site->label, "the other "))
        labelled.label =
            arena_printf(&page->arena, "%s%s", is_first ? "" : "the other ", site->role);
    put_site(&p, &labelled);
    add_printed(page, &p);
    if (top)
        add_source(page, top, site->is_culprit ? CONTEXT_LINES : 0);
}

static void add_headline(struct page *page, const struct report_entry *entry, bool is_open) {
    const struct finding *finding = &entry->finding;
    const struct finding_frame *frame = report_headline_frame(finding);
    bool is_finding = entry->type == MESSAGE_FINDING;
    const char *kind = is_finding                    ? finding_kinds[finding->kind].name
                       : entry->type == MESSAGE_NOTE ? "note"
                                                     : "cannot check";
    const char *severity = entry->type == MESSAGE_NOTE                ? "note"
                           : is_finding && !finding_is_error(finding) ? "warning"
                                                                      : "error";
    markup(page,
           "<details class='entry %s' data-kind='%s'%s><summary><span class=kind>%s%s</span> ",
           severity, kind, is_open ? " open" : "", kind, *severity == 'w' ? " (warning)" : "");
    markup(page, "<span class=message>%s</span> ", finding->message);
    if (frame && frame->file)
        markup(page, "<span class=place>%s:%u</span>", short_path(frame->file), frame->line);
    markup(page, "</summary>");
}

static void add_entry(struct page *page, const struct report_entry *entry, bool is_open) {
    const struct finding *finding = &entry->finding;
    const char *extent = describe_extent(&page->arena, finding);
    struct printer p = {0};
    add_headline(page, entry, is_open);
    if (finding->advice)
        markup(page, "<p class=help><b>Help:</b> %s</p>", finding->advice);
    if (extent)
        markup(page, "<p class=extent>%s.</p>", extent);
    draw_layout(page, finding);
    draw_timeline(page, finding);
    EACH(site, &finding->sites)
        add_site(page, site, site == finding->sites.items);
    if (entry->count > 1)
        text_printf(&p.out, "seen %s times in all\n", GROUPED(entry->count));
    if (entry->ranks.count) {
        text_add(&p.out, "in ");
        ranks_describe(&entry->ranks, &p.out);
        end_line(&p);
    }
    if (p.out.length)
        add_printed(page, &p);
    markup(page, "</details>\n");
}

static void add_entries(struct page *page, const char *heading, const report_entries *entries,
                        size_t open) {
    if (!entries->count)
        return;
    markup(page, "<section><h2>%s</h2>\n", heading);
    EACH(entry, entries)
        add_entry(page, *entry, (size_t)(entry - entries->items) < open);
    markup(page, "</section>");
}

static void add_kernel(struct page *page, const struct coverage *kernel, unsigned checks) {
    markup(page, "<tr><td><code title='%s'>%s</code>", kernel->kernel,
           short_function(&page->arena, kernel->kernel));
    if (kernel->note)
        markup(page, "<br>%s", kernel->note);
    if (kernel->patched)
        markup(page, "<br>checked as machine code, which shows only global accesses");
    if (kernel->deep_blocks < kernel->deep_blocks_of)
        markup(page, "<br>the CPU engine ran %s of %s blocks", GROUPED(kernel->deep_blocks),
               GROUPED(kernel->deep_blocks_of));
    markup(page, "<td>%s", GROUPED(kernel->launches));
    for (unsigned check = 0; check < CHECK_COUNT; check++)
        if (checks >> check & 1)
            markup(page, "<td%s>%s", kernel->checked[check] < kernel->launches ? " class=gap" : "",
                   GROUPED(kernel->checked[check]));
    markup(page, "\n");
}

static void add_coverage(struct page *page, const struct report *report) {
    unsigned checks = report->checks & LAUNCH_CHECKS;
    if (!report->kernels.count)
        return;
    markup(page, "<h2>Coverage</h2><p>How many of each kernel's launches each check covered.</p>"
                 "<table><tr><th>Kernel<th>Launches");
    for (unsigned check = 0; check < CHECK_COUNT; check++)
        if (checks >> check & 1)
            markup(page, "<th>%s", check_names[check]);
    EACH(kernel, &report->kernels)
        add_kernel(page, *kernel, checks);
    markup(page, "</table>");
}

static void add_header(struct page *page, const struct report *report, const char *title) {
    struct printer verdict = {0}, coverage = {0};
    put_verdict(&verdict, report);
    put_coverage(&coverage, report);
    markup(page, "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>"
                 "<meta name=viewport content='width=device-width'>"
                 "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
                 "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">");
    markup(page, "<title>%s: %s</title><style>\n", title, verdict.out.bytes);
    text_add(&page->out, page_style);
    markup(page, "</style><header><p class=tool>warpcheck <code>%s</code></p><h1>%s</h1>", title,
           verdict.out.bytes);
    add_printed(page, &coverage);
    markup(page, "</header>\n");
    text_deinit(&verdict.out);
}

void report_write_html(const struct report *report, const char *title, FILE *out) {
    struct page page = {0};
    add_header(&page, report, title);
    add_entries(&page, "What could not be checked", &report->refusals, OPEN_AT_FIRST);
    add_entries(&page, "Findings", &report->findings, OPEN_AT_FIRST);
    add_entries(&page, "Notes", &report->notes, 0);
    add_entries(&page, "Suppressed findings", &report->suppressed, 0);
    add_coverage(&page, report);
    text_printf(&page.out, "\n<script>\n%s</script></html>\n", page_script);
    fwrite(page.out.bytes, 1, page.out.length, out);
    text_deinit(&page.out);
    arena_deinit(&page.arena);
}
