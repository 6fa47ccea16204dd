// registered.h: the part of a registered range that can be watched. Private to this folder.
//
// Such memory is the program's own. Its first and last pages may hold other things, and the engine
// has no second view of it, so its pages must be opened whenever work runs. Therefore only the
// first whole pages of each copy are watched, as parts of an object that stands for those pages.
#pragma once

#include "check/race/streams/history.h"

// The same bytes in that object, as far as they lie in it; no object if there is none.
struct span registered_in_whole_pages(struct span span, bool may_create);
// The few whole pages to watch for a copy.
struct span registered_sample(struct span span);
// Leads back from that object, and leaves any other span as it is.
struct span registered_original(struct span span);
