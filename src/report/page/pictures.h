// pictures.h: drawings of a finding. Each adds nothing to a finding that it does not suit.
#pragma once

#include "finding/finding.h"
#include "report/page/markup.h"

// Which threads touched which part of the object.
void draw_layout(struct page *page, const struct finding *finding);
// The two sides of a race between streams, or with the host.
void draw_timeline(struct page *page, const struct finding *finding);
