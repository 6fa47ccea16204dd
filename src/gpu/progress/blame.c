#include "gpu/progress/blame.h"

#include "gpu/progress/marked_graph.h"

enum { STALL_SECONDS = 5, OTHERS_NAMED = 3 };

struct finding_site *builder_add_kernel(struct finding_builder *builder, const char *role,
                                        const struct gpu_kernel *kernel) {
    struct finding_site *site = builder_add_frames(
        builder, role, role, &(source_stack){&(struct source_frame){kernel->name}, 1}, false);
    site->is_culprit = true;
    return site;
}

static void add_launch(struct finding_builder *builder, const struct marked_launch *launch) {
    const struct marked_launch *culprit = marked_graph_culprit(launch);
    if (culprit->kernel) {
        builder_add_kernel(builder, "kernel", culprit->kernel);
        builder_add_launch(builder, launch->graph ? "put in a graph" : "launched",
                           &culprit->summary);
    }
    if (launch->graph)
        builder_add_host(builder, "launch", "the graph was launched", launch->summary.host_stack)
            ->is_culprit = !culprit->kernel;
}

static void add_others(struct finding_builder *builder, const stream_heads *heads,
                       const struct stream_head *named) {
    size_t count = 0;
    EACH(head, heads) {
        const struct marked_launch *other = marked_graph_culprit(&head->launch);
        if (head != named && count++ < OTHERS_NAMED)
            builder_add_host(
                builder, "launch",
                other->kernel
                    ? builder_printf(builder, "or in another stream, " FUNCTION_NAME ", launched",
                                     other->kernel->name)
                    : "or in another stream, a graph launched",
                other->summary.host_stack);
    }
}

struct loss {
    CUresult result;
    bool is_blamed;
};

static enum finding_kind kind_of_loss(CUresult result) {
    if (result == CUDA_ERROR_ASSERT)
        return FINDING_ASSERT;
    if (!is_checking(CHECK_BIT(MEMORY)))
        return FINDING_API_ERROR;
    return result == CUDA_ERROR_ILLEGAL_ADDRESS      ? FINDING_OUT_OF_BOUNDS
           : result == CUDA_ERROR_MISALIGNED_ADDRESS ? FINDING_MISALIGNED
                                                     : FINDING_API_ERROR;
}

// The oldest is the likeliest, since the others may be waiting for it.
static void report_loss(const stream_heads *heads, void *context) {
    struct loss *loss = context;
    const struct stream_head *head = heads->count ? heads->items : NULL;
    for (size_t i = heads->count; i--;)
        head = heads->items[i].launch.is_checked ? head : &heads->items[i];
    if (!(loss->is_blamed = head))
        return;
    const struct marked_launch *culprit = marked_graph_culprit(&head->launch);
    enum finding_kind kind = culprit->is_checked ? FINDING_API_ERROR : kind_of_loss(loss->result);
    struct finding_builder builder;
    if (!builder_begin(&builder, (struct occurrence){kind, culprit->kernel,
                                                     culprit->summary.host_stack, loss->result, 1}))
        return;
    struct finding *finding = &builder.message.finding;
    const char *name = driver_error_name(loss->result), *meaning = NULL,
               *subject = culprit->kernel ? "the kernel" : "a kernel of this graph";
    driver.cuGetErrorString(loss->result, &meaning);
    finding->variant = name;
    finding->facts = (struct finding_facts){.error_name = name, meaning, loss->result};
    finding->message =
        kind == FINDING_ASSERT
            ? builder_printf(&builder, "an assertion failed in %s, which printed its condition",
                             subject)
            : builder_printf(&builder, "%s failed with %s: %s", subject, name, meaning ?: "");
    if (culprit->is_checked)
        finding->advice = "its accesses were checked, so it may have overrun its stack";
    else if (kind == FINDING_OUT_OF_BOUNDS)
        finding->advice = "this launch was not checked; --deep all finds the access and the buffer";
    add_launch(&builder, &head->launch);
    add_others(&builder, heads, head);
    builder_send(&builder);
}

bool blame_loss(CUresult result) {
    struct loss loss = {result};
    markers_visit_heads(report_loss, &loss);
    return loss.is_blamed;
}

static void report_stall(const stream_heads *heads, void *unused) {
    (void)unused;
    if (!heads->count || heads->items->seconds < STALL_SECONDS || engine.has_lost_context)
        return;
    const struct marked_launch *culprit = marked_graph_culprit(&heads->items->launch);
    struct finding_builder builder;
    if (!builder_begin_notice(&builder, MESSAGE_STALL,
                              culprit->kernel ?: (const void *)culprit->summary.host_stack))
        return;
    builder.message.text = builder_printf(
        &builder, "a launch has not finished, %d seconds after the one before it", STALL_SECONDS);
    builder.message.finding.advice = "if it hangs, --engine cpu says what its threads wait for";
    if (culprit->kernel && !culprit->kernel->on_cpu)
        builder.message.finding.advice = NULL;
    add_launch(&builder, &heads->items->launch);
    builder_send(&builder);
}

void blame_note_stalls(void) {
    markers_visit_heads(report_stall, NULL);
}
