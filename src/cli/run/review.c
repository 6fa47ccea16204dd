#include "cli/run/review.h"

#include "cli/run/descendants.h"
#include "report/json_values.h"

#include <unistd.h>

enum { PATIENCE_SECONDS = 5 };

struct answer {
    bool is_shown, uses_cuda;
    VEC(struct report_entry *) entries;
    struct map counts; // by entry
};

struct err *review_init(struct review *review, const struct collector *collector) {
    char name[sizeof collector->name + sizeof "-review"];
    snprintf(name, sizeof name, "%s-review", collector->name);
    return listen_as(name, &review->listener);
}

static struct reviewer *find_reviewer(const struct review *review, pid_t pid) {
    EACH(each, &review->reviewers)
        if (each->pid == pid)
            return each;
    return NULL;
}

static void trace_new_clients(struct review *review, const struct collector *collector) {
    while (review->owners.count < collector->clients.count) {
        pid_t pid = collector->clients.items[review->owners.count]->pid;
        while (review->reviewers.count && pid > 1 && pid != getpid() && !find_reviewer(review, pid))
            pid = parent_of(pid);
        vec_push(&review->owners, pid);
    }
}

// A process that ended too soon to be traced is taken to be a lone runner's.
static bool owns(const struct review *review, const struct collector *collector, pid_t reviewer,
                 size_t client) {
    return client < review->owners.count &&
           (collector->clients.items[client]->pid == reviewer ||
            review->owners.items[client] == reviewer ||
            (!review->owners.items[client] && review->reviewers.count == 1));
}

static void add(struct answer *answer, struct report_entry *entry, uint64_t count) {
    void **total = map_place(&answer->counts, (const void *)&entry, sizeof(void *));
    if (!*total)
        vec_push(&answer->entries, entry);
    *total = (char *)*total + count;
}

static void gather(struct review *review, struct reviewer *reviewer, struct collector *collector,
                   struct answer *answer) {
    for (size_t i = 0; i < collector->clients.count; i++) {
        struct client *client = collector->clients.items[i];
        answer->uses_cuda |= client->pid == reviewer->pid;
        if (!client->counters || !owns(review, collector, reviewer->pid, i))
            continue;
        EACH(tally, &client->tallies) {
            uint64_t count = client->counters[tally->counter];
            if (tally->entry && !tally->entry->is_suppressed && count > tally->reviewed)
                add(answer, tally->entry, count - tally->reviewed);
            tally->reviewed = count;
        }
    }
    const report_entries *refusals = &collector->report->refusals;
    for (; reviewer->refusals_seen < refusals->count; reviewer->refusals_seen++)
        if (owns(review, collector, reviewer->pid,
                 refusals->items[reviewer->refusals_seen]->process))
            add(answer, refusals->items[reviewer->refusals_seen], 1);
}

static json_t *describe(struct review *review, const struct answer *answer, bool errors) {
    struct text text = {0};
    EACH(each, &answer->entries) {
        struct report_entry entry = **each;
        if ((entry.type == MESSAGE_REFUSAL || finding_is_error(&entry.finding)) != errors)
            continue;
        void **is_told = map_place(&review->told, (const void *)each, sizeof(void *));
        if (*is_told)
            text_add(&text, "This happened again; the details are from an earlier time.\n");
        *is_told = review;
        entry.count = (uintptr_t)map_get(&answer->counts, (const void *)each, sizeof(void *));
        report_format_entry(&entry, false, &text);
        (*each)->is_shown |= answer->is_shown;
    }
    json_t *value = json_text(text_string(&text));
    text_deinit(&text);
    return value;
}

static void reply(struct review *review, struct collector *collector, int socket, pid_t pid) {
    struct answer answer = {0};
    struct timeval patience = {PATIENCE_SECONDS};
    char question = 0;
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (recv(socket, &question, 1, 0) != 1)
        return;
    answer.is_shown = question;
    if (!find_reviewer(review, pid))
        vec_push(&review->reviewers, (struct reviewer){pid});
    // What it sent before it asked has arrived by now.
    collector_receive(collector);
    trace_new_clients(review, collector);
    gather(review, find_reviewer(review, pid), collector, &answer);
    json_t *root =
        json_pack("{sb so so}", "uses_cuda", answer.uses_cuda, "errors",
                  describe(review, &answer, true), "warnings", describe(review, &answer, false));
    char *text = json_dumps(root, 0);
    send(socket, text, strlen(text), MSG_NOSIGNAL);
    free(text);
    json_decref(root);
    vec_deinit(&answer.entries);
    map_deinit(&answer.counts);
}

void review_attend(struct review *review, struct collector *collector) {
    trace_new_clients(review, collector);
    for (int socket; (socket = accept4(review->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        pid_t pid = trusted_peer(socket);
        if (pid >= 0)
            reply(review, collector, socket, pid);
        close(socket);
    }
}

void review_deinit(struct review *review) {
    close(review->listener);
    vec_deinit(&review->reviewers);
    vec_deinit(&review->owners);
    map_deinit(&review->told);
}
