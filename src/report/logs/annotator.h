// annotator.h: copies a log, adding to the end of each line what is known of its frames.
#pragma once

#include "base/err.h"
#include "report/logs/resolver.h"

#include <stdio.h>

#define ANNOTATION_MARK " => "

// Set up `resolver`, and zero the rest.
struct annotator {
    struct resolver resolver;
    struct frame_reader reader;
    struct text unread, line, next_line, note;
    size_t shown; // bytes of `unread` that have been written already
    uint64_t explained;
    size_t frame_count;
};

enum urgency {
    MORE_IS_COMING, // a line waits for the one after it, which may be part of its frame
    INPUT_IS_IDLE,  // everything so far is written
    INPUT_HAS_ENDED,
};

void annotator_feed(struct annotator *annotator, const char *bytes, size_t length,
                    enum urgency urgency, FILE *out);
void annotator_deinit(struct annotator *annotator);

// explanations.c: what an error in the line means, unless its bit in `explained` is set already.
const char *explain_error(const char *line, uint64_t *explained);
