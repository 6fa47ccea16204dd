#include "report/page/pictures.h"

#include "report/advice/advice.h"
#include "report/printer.h"

// What lies outside the object gets a fixed share of the width, since it may be one element beside
// millions, or the reverse.
static const double OUTSIDE_PERCENT = 22;

struct scale {
    double lowest, size, highest; // in bytes
    double start, end;            // of the object, in percent
};

static struct scale scale_for(const struct layout *layout) {
    struct layout_span all = layout_extent(layout);
    struct scale scale = {(double)MIN(all.start, 0), (double)layout->object_size, (double)all.end};
    scale.start = scale.lowest < 0 ? OUTSIDE_PERCENT : 0;
    scale.end = 100 - (scale.highest > scale.size ? OUTSIDE_PERCENT : 0);
    return scale;
}

static double place_of(const struct scale *scale, double offset) {
    if (offset < 0)
        return scale->lowest < 0 ? scale->start * (1 - offset / scale->lowest) : 0;
    if (offset <= scale->size)
        return scale->start + (scale->end - scale->start) * offset / MAX(scale->size, 1);
    return scale->highest > scale->size ? scale->end + OUTSIDE_PERCENT * (offset - scale->size) /
                                                           (scale->highest - scale->size)
                                        : 100;
}

static void draw_bar(struct page *page, const char *style, double start, double end) {
    markup(page, "<i class='%s' style='left:%f%%;width:%f%%'></i>", style, start, end - start);
}

static void draw_row(struct page *page, const struct layout *layout, enum span_kind kind,
                     const struct layout_span *span) {
    struct scale scale = scale_for(layout);
    bool has_threads = kind != SPAN_UNWRITTEN && layout->threads;
    markup(page, "<span>%s%s%s</span><div class=track>", span_kind_names[kind],
           has_threads ? " by " : "", has_threads ? describe_threads(&page->arena, span) : "");
    draw_bar(page, "shade", scale.start, scale.end);
    draw_bar(page, span_kind_names[kind], place_of(&scale, (double)span->start),
             place_of(&scale, (double)span->end));
    markup(page, "</div><span>bytes %s</span>", describe_range(&page->arena, span, 1));
}

void draw_layout(struct page *page, const struct finding *finding) {
    const struct layout *layout = &finding->layout;
    struct scale scale = scale_for(layout);
    if (!layout->element_size)
        return;
    markup(page, "<figure class=layout><div class=rows><span></span><div class=track>");
    markup(page, "<b class=object style='left:%f%%;width:%f%%'>%s</b>", scale.start,
           scale.end - scale.start, finding->facts.object ?: "the object");
    if (scale.start > 0)
        markup(page, "<b class=outside style='left:0;width:%f%%'>before</b>", OUTSIDE_PERCENT);
    if (scale.end < 100)
        markup(page, "<b class=outside style='right:0;width:%f%%'>past the end</b>",
               OUTSIDE_PERCENT);
    markup(page, "</div><span></span>");
    for (enum span_kind kind = SPAN_KIND_COUNT; kind--;)
        for (size_t band = 0; band < LAYOUT_BANDS; band++)
            if (span_is_used(&layout->spans[kind][band]))
                draw_row(page, layout, kind, &layout->spans[kind][band]);
    markup(page, "</div><figcaption>%s%s%s</figcaption></figure>",
           finding->kind == FINDING_UNINIT ? "The object as it was at the first such read."
           : layout->is_whole ? "Each bar spans the faulty accesses of its threads in one launch."
                              : "The first faulty access.",
           !layout->threads       ? ""
           : layout->is_per_block ? " Threads are numbered within a block."
                                  : " Threads are numbered through the whole grid.",
           scale.end - scale.start < 100 ? " What lies outside is not to scale." : "");
}

static void draw_lane(struct page *page, const struct finding_site *site, const char *style) {
    const struct finding_stack *frames = site->on_device ? &site->all_frames : &site->frames;
    const struct finding_frame *top = site->frames.count ? site->frames.items : NULL;
    const char *kernel = site->on_device && frames->count ? vec_last(frames)->function : NULL;
    markup(page, "<span>%s</span><div class=lane><b class='work %s %s'>%s",
           site->stream ?: "the host", style, strcmp(site->role, "read") != 0 ? "write" : "read",
           site->role);
    if (kernel)
        markup(page, " in %s", short_function(&page->arena, kernel));
    if (top && top->file)
        markup(page, " at %s:%u", path_basename(top->file), top->line);
    markup(page, "</b></div>");
}

void draw_timeline(struct page *page, const struct finding *finding) {
    const struct finding_site *later = finding->sites.items, *earlier = later + 1;
    if (finding->kind != FINDING_RACE || finding->sites.count < 2 ||
        !(later->stream || earlier->stream))
        return;
    markup(page, "<figure class=timeline><div class=rows>");
    draw_lane(page, earlier, "earlier");
    markup(page,
           "<span></span><div class=missing>nothing makes the second wait for the first</div>");
    draw_lane(page, later, "later");
    markup(page, "</div><figcaption>Time runs to the right, but is not measured: the two may "
                 "overlap, or run in either order.</figcaption></figure>");
}
