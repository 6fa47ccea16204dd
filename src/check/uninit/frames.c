// The taints of a frame's registers and local memory.
#include "check/checks.h"
#include "check/uninit/uninit.h"

static size_t row_count(const struct frame *frame) {
    return frame->program->frame_bytes / ROW_BYTES;
}

struct taint row_taint(const struct frame *frame, uint32_t offset, unsigned lane) {
    const struct frame_taint *taint = frame->taint;
    size_t row = offset / ROW_BYTES;
    if (!(taint->lanes[row] >> lane & 1))
        return (struct taint){0};
    if (taint->untouched[row] >> lane & 1)
        return (struct taint){UINT32_MAX, 0};
    return (struct taint){taint->bits[row * WARP_SIZE + lane],
                          taint->causes[row * WARP_SIZE + lane]};
}

void set_row_taint(struct warp *warp, const struct frame *frame, uint32_t offset, unsigned lane,
                   struct taint taint) {
    struct frame_taint *rows = frame->taint;
    size_t row = offset / ROW_BYTES;
    if (!taint.bits) {
        rows->lanes[row] &= ~lane_bit(lane);
        return;
    }
    if (!rows->bits) {
        rows->bits = NEW_ARRAY(uint64_t, row_count(frame) * WARP_SIZE);
        rows->causes = NEW_ARRAY(cause_id, row_count(frame) * WARP_SIZE);
    }
    rows->lanes[row] |= lane_bit(lane);
    rows->untouched[row] &= ~lane_bit(lane);
    rows->bits[row * WARP_SIZE + lane] = taint.bits;
    rows->causes[row * WARP_SIZE + lane] = taint.cause;
    if (row >= frame->program->local_bytes / 4)
        rows->is_dirty = warp->is_traced = true;
}

void taint_on_frame_begin(struct warp *warp, struct frame *frame) {
    (void)warp;
    if (!frame->taint) {
        frame->taint = NEW(struct frame_taint);
        frame->taint->lanes = NEW_ARRAY(uint32_t, row_count(frame));
        frame->taint->untouched = NEW_ARRAY(uint32_t, row_count(frame));
    }
    struct frame_taint *taint = frame->taint;
    if (taint->is_dirty)
        memset(taint->lanes, 0, row_count(frame) * sizeof *taint->lanes);
    taint->is_dirty = false;
    taint->steered = taint->looked_up = 0;
    uint32_t unwritten = checks.enabled & CHECK_BIT(UNINIT) ? ALL_LANES : 0;
    for (size_t row = 0; row < frame->program->local_bytes / 4; row++)
        taint->lanes[row] = taint->untouched[row] = unwritten;
}

void taint_on_row_copy(const struct row_copy *copy) {
    for (uint32_t at = 0; at < copy->size; at += ROW_BYTES) {
        clean_lanes(copy->to, copy->to_offset + at, copy->lanes);
        EACH_BIT(lane, tainted_lanes(copy->from, copy->from_offset + at) & copy->lanes)
            set_row_taint(copy->warp, copy->to, copy->to_offset + at, lane,
                          row_taint(copy->from, copy->from_offset + at, lane));
    }
}
