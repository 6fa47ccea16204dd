#include "check/race/streams/early_start.h"

#include "check/race/order/order.h"
#include "check/race/streams/history.h"

static const struct past_launch *prerequisite;

// Most such kernels do, and then need no further checking.
static bool waits_at_once(const struct ptx_function *function) {
    EACH(insn, &function->insns) {
        const struct ptx_op_info *row = &ptx_ops[insn->opcode];
        if (insn->opcode == OP_GRID_WAIT)
            return insn->guard == PTX_NO_REGISTER;
        if (row->unit == UNIT_CONTROL || (row->addressing && insn->space <= SPACE_GLOBAL) ||
            row->unit == UNIT_BULK || insn->source_space)
            break;
    }
    return false;
}

uint32_t early_start_prerequisite(const struct launch *launch) {
    if (!launch->may_start_early || waits_at_once(launch->kernel->function))
        return 0;
    const struct past_launch *ahead = launch_of_work(timeline_serial_ahead());
    return ahead ? ahead->first_block : 0;
}

void early_start_begin_run(const struct launch *launch) {
    prerequisite = launch->prerequisite && launch->prerequisite >= blocks_retired_below()
                       ? launch_of_block(launch->prerequisite)
                       : NULL;
}

bool is_prerequisite(record r) {
    return prerequisite && launch_of_block(record_block(r)) == prerequisite;
}

// One that does not release its dependents has at least finished reading when they start.
bool launch_precedes(record r, const struct warp *warp, uint32_t lanes) {
    const struct past_launch *launch = launch_of_block(record_block(r));
    if (launch != prerequisite)
        return work_precedes_current(&launch->work);
    return (!kind_writes(record_kind(r)) && !launch->summary.kernel->releases_dependents) ||
           order_has_awaited_grid(warp, lanes);
}
