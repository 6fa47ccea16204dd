// review.h: tells a test runner what it has caused since it last asked, so that a test can fail.
//
// It connects to the collector's name plus "-review", and sends a byte that says whether it will
// show the answer. That is a JSON object: "uses_cuda", and the text of the new "errors" and
// "warnings". The other side is python/pytest_warpcheck.py.
#pragma once

#include "cli/run/collector.h"

struct reviewer {
    pid_t pid;
    size_t refusals_seen;
};

struct review {
    int listener;
    VEC(struct reviewer) reviewers;
    VEC(pid_t) owners; // by client: the reviewer that it is or descends from; 0 if it had gone
    struct map told;   // the entries that any answer has had
};

struct err *review_init(struct review *review, const struct collector *collector);
// Call it whenever the collector has received, while its new clients can still be traced.
void review_attend(struct review *review, struct collector *collector);
void review_deinit(struct review *review);
