// completion.h: what threads learn from waiting, for asynchronous work or at a barrier with phases.
#pragma once

#include "check/race/order/order.h"

void completion_on_wait(struct warp *warp, uint32_t lanes, struct ticket_id ticket);
void completion_on_phase(const struct phase_event *event);
void completion_end_block(struct block *block);
