#include "check/race/shadow/proxies.h"

#include "check/checks.h"
#include "check/race/shadow/verdict.h"
#include "ptx/analysis/definitions.h"

enum { SITES_KEPT = 64, LONGEST_SEARCH = 4096 };

static bool reads_any(const struct ptx_insn *insn, struct ptx_operand_list registers) {
    for (unsigned i = ptx_results(insn).count > 0; i < insn->operand_count; i++) {
        struct ptx_operand_list items = ptx_items(&insn->operands[i]);
        EACH(item, &items)
            EACH(reg, &registers)
                if (item->kind == OPERAND_REGISTER && reg->kind == OPERAND_REGISTER &&
                    item->reg == reg->reg)
                    return true;
    }
    return false;
}

// A load has certainly been made once its value is used, or its thread is at a block's barrier. An
// arrival at an mbarrier does not wait for it. Only the path that does not branch is followed.
static bool may_outlast_arrival(const struct site *site) {
    const struct ptx_function *function = site->program->function;
    const struct ptx_insn *load = site->op->insn,
                          *end = function->insns.items + function->insns.count;
    for (const struct ptx_insn *insn = load + 1; insn < MIN(end, load + LONGEST_SEARCH); insn++) {
        if (insn->opcode == OP_MBAR_ARRIVE || insn->opcode == OP_MBAR_DROP)
            return ptx_results(load).count && !site->program->module->source.dwarf;
        if (reads_any(insn, ptx_results(load)) || ptx_ops[insn->opcode].unit == UNIT_BLOCK ||
            (ptx_ops[insn->opcode].unit == UNIT_CONTROL && insn->guard == PTX_NO_REGISTER))
            break;
    }
    return false;
}

// NVIDIA's own kernels go from cp.async to wgmma with no fence.
static bool needs_fence(const struct visit *v, record r, uint16_t site_id) {
    static _Thread_local struct {
        uint64_t launch;
        uint16_t site;
        bool is_by_proxy, may_outlast;
    } known[SITES_KEPT];
    const struct launch *launch = v->access->warp->launch;
    __typeof__(*known) *facts = &known[site_id % SITES_KEPT];
    if (facts->launch != launch->serial || facts->site != site_id) {
        const struct site *site = kernel_site(launch->kernel, site_id);
        *facts = (__typeof__(*known)){launch->serial, site_id,
                                      !site || site->op->route == ROUTE_ASYNC_PROXY,
                                      site && may_outlast_arrival(site)};
    }
    if (v->access->op->route == ROUTE_MAP_PROXY)
        return true;
    if (record_is_async(r))
        return checks.is_strict && !facts->is_by_proxy && kind_writes(record_kind(r));
    return kind_writes(record_kind(r)) || facts->may_outlast || checks.is_strict;
}

static struct race_cause cause_for(const struct visit *v, record r) {
    if (v->access->op->route == ROUTE_MAP_PROXY)
        return (struct race_cause){
            "a tensor map that a kernel has changed needs fence.proxy.tensormap::generic with "
            ".release after the change, and with .acquire before its use"};
    if (kind_writes(record_kind(r)))
        return (struct race_cause){
            "a barrier does not order a thread's write with TMA or wgmma; put fence.proxy.async "
            "between the write and the barrier"};
    return (struct race_cause){
        "the load may still be on its way when its thread arrives at the mbarrier; put "
        "fence.proxy.async before the arrival",
        .is_doubtful = true};
}

// Returns whether the same access by any lane of that warp would be sound too.
static bool judge(const struct visit *v, struct encounter met, uint32_t its_lanes) {
    const struct warp *warp = v->access->warp;
    enum proxy proxy = v->access->op->route == ROUTE_MAP_PROXY ? PROXY_MAP_ACQUIRED : PROXY_ASYNC;
    if (!needs_fence(v, met.earlier, met.site) ||
        order_is_fenced(warp, met.lane, proxy, met.earlier, ALL_LANES))
        return true;
    EACH_BIT(lane, its_lanes) {
        met.earlier = record_of_lane(met.earlier & ~RECORD_LANE, lane);
        if (!order_is_fenced(warp, met.lane, proxy, met.earlier, lane_bit(lane)) &&
            visit_follows(v, met.lane, met.earlier)) {
            report_encounter(v, met, cause_for(v, met.earlier));
            break;
        }
    }
    return false;
}

void judge_proxies(const struct visit *v) {
    const struct access *access = v->access;
    record cleared[CELL_SLOTS + 1] = {0};
    EACH_BIT(lane, access->lanes) {
        for (uint64_t at = access->start + access->offsets[lane], end = at + access->size;
             at < end;) {
            const struct cell *cell = cell_of_byte(v->cells, at);
            for (struct cell_walk walk = {cell, at / 4}; cell_next(&walk);) {
                record r = walk.record, *last = &cleared[walk.spill ? CELL_SLOTS : walk.slot - 1];
                if (walk.spill && !(walk.spill->kinds & v->rivals))
                    break;
                if ((r & ~RECORD_LANE) != *last && r >= v->forgotten &&
                    (v->rivals >> record_kind(r) & 1) && !is_of_other_launch(v, r) &&
                    judge(v, (struct encounter){cell, at, r, walk.site, lane},
                          walk.spill ? spill_lanes(walk.spill, at / 4)
                                     : lane_bit(record_thread(r) % WARP_SIZE)))
                    *last = r & ~RECORD_LANE;
            }
            at = cell == &v->cells->words[at / 4] ? at / 4 * 4 + 4 : at + 1;
        }
    }
}
