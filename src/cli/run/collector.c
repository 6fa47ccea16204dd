#include "cli/run/collector.h"

#include "finding/counters.h"
#include "image/host_file.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

struct err *listen_as(const char *name, int *listener) {
    struct sockaddr_un address;
    *listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (bind(*listener, (struct sockaddr *)&address, wire_address(name, &address)) ||
        listen(*listener, SOMAXCONN))
        return err_create(ERR_OS, "cannot open a local socket for the program's findings: %s",
                          strerror(errno));
    return NULL;
}

pid_t trusted_peer(int socket) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) ||
                   (peer.uid != geteuid() && geteuid() != 0)
               ? -1
               : peer.pid;
}

struct err *collector_init(struct collector *collector, struct report *report) {
    *collector = (struct collector){report};
    uint64_t secret = 0;
    if (getrandom(&secret, sizeof secret, 0) < 0)
        secret = 0;
    snprintf(collector->name, sizeof collector->name, "warpcheck-%08x-%016" PRIx64,
             (unsigned)getpid(), secret);
    return listen_as(collector->name, &collector->listener);
}

static void note_marker(const char *name, uint64_t address, uint64_t size, void *found) {
    (void)address, (void)size;
    *(bool *)found |= !strcmp(name, RUNTIME_MARKER);
}

static void explain_foreign_runtime(struct report *report, const char *path) {
    bool has_symbols = starts_with(path_basename(path), "libcudart.");
    visit_functions(path, SHT_SYMTAB, note_marker, &has_symbols);
    if (has_symbols)
        report_add_text(report, MESSAGE_REFUSAL,
                        "%s has the runtime of a CUDA toolkit that is not supported; build it with "
                        "CUDA 12 or 13",
                        path);
    else
        report_add_text(report, MESSAGE_REFUSAL,
                        "%s has a static CUDA runtime whose symbols were stripped, so warpcheck "
                        "cannot take it over; "
                        "keep the symbols (no strip or -s), or build with -cudart shared",
                        path);
}

// NULL if the range is sound, as far as is known.
static struct report_entry *judge_host_range(struct report *report, struct message *message,
                                             unsigned process) {
    struct binary *binary = symbolizer_open(&report->symbolizer, message->text);
    struct finding *finding = &message->finding;
    struct binary_symbol variable;
    if (!binary || !message->detail || !finding->facts.call ||
        !binary_find_overrun(binary, message->place.code, message->place.data, finding->facts.size,
                             &variable))
        return NULL;
    uint64_t room = variable.address + variable.size - (uint64_t)message->place.data;
    message->type = MESSAGE_FINDING;
    finding->kind = FINDING_OUT_OF_BOUNDS;
    finding->message = arena_printf(
        &report->arena,
        "the %s of %s is a range of %s bytes that runs %s past the end of the %s-byte host "
        "variable " VARIABLE_NAME,
        message->detail, finding->facts.call, GROUPED(finding->facts.size),
        GROUPED(finding->facts.size - room), GROUPED(variable.size), variable.name);
    struct report_entry *entry = report_add(report, message, process);
    entry->count++;
    return entry;
}

static void settle(struct report *report, const struct client *client,
                   const struct message *message, unsigned process) {
    size_t number =
        (size_t)map_get(&client->tallied_counters, &message->counter, sizeof message->counter);
    if (number && client->tallies.items[number - 1].entry)
        report_settle(report, client->tallies.items[number - 1].entry, message, process);
}

static void handle_message(struct collector *collector, struct client *client,
                           struct message *message, unsigned process) {
    struct report *report = collector->report;
    if (client->is_ignored && (message->type == MESSAGE_FINDING || message->type == MESSAGE_KERNEL))
        return;
    bool is_leak = message->finding.kind == FINDING_LEAK;
    struct tally tally = {message->counter, .size = is_leak ? message->finding.facts.size : 0};
    size_t known = report->merged.count;
    bool is_counted = message->type == MESSAGE_KERNEL || message->type == MESSAGE_FINDING;
    if (message->type == MESSAGE_HOST_RANGE) {
        if (client->is_ignored || !(tally.entry = judge_host_range(report, message, process)))
            return;
    } else if (message->type == MESSAGE_FOREIGN_RUNTIME) {
        explain_foreign_runtime(report, message->text);
    } else if (message->type == MESSAGE_KERNEL) {
        tally.kernel = report_kernel(report, message->text);
        report_note_kernel(report, tally.kernel, message->detail);
        if (message->detail && !report->on_gpu)
            report_add_text(report, MESSAGE_NOTE, "some device code was %s", message->detail);
    } else if (message->type == MESSAGE_SETTLED) {
        settle(report, client, message, process);
    } else if (message->type == MESSAGE_STALL) {
        struct message note = *message;
        note.type = MESSAGE_NOTE;
        tally.entry = report_add(report, &note, process);
    } else {
        tally.entry = report_add(report, message, process);
    }
    if (collector->on_message)
        collector->on_message(collector->context, message, tally.entry,
                              report->merged.count > known);
    if (!is_counted)
        return;
    // A finding that is sent again keeps its counter.
    void **seen = map_place(&client->tallied_counters, &tally.counter, sizeof tally.counter);
    if (!*seen)
        vec_push(&client->tallies, tally);
    *seen = *seen ?: (void *)client->tallies.count;
}

// Whereabouts come all the time, so only the latest are kept, and not in the report's arena.
static enum wire_status read_message(struct collector *collector, struct client *client,
                                     struct cursor *cursor, unsigned process) {
    struct cursor start = *cursor;
    struct arena scratch = {0};
    struct message message;
    enum wire_status status = wire_read(cursor, &scratch, &message);
    arena_deinit(&scratch);
    if (status == WIRE_OK && message.type == MESSAGE_WHEREABOUTS) {
        text_clear(&client->whereabouts);
        text_append(&client->whereabouts, client->unread.bytes + start.offset,
                    cursor->offset - start.offset);
    } else if (status == WIRE_OK) {
        wire_read(&start, &collector->report->arena, &message);
        handle_message(collector, client, &message, process);
    }
    return status;
}

static void read_client(struct collector *collector, struct client *client, unsigned process) {
    char chunk[16 * PAGE_BYTES];
    ssize_t got = 0;
    while ((got = recv(client->socket, chunk, sizeof chunk, MSG_DONTWAIT)) > 0)
        text_append(&client->unread, chunk, (size_t)got);
    bool is_open = got < 0 && errno == EAGAIN;
    struct cursor cursor = cursor_over(client->unread.bytes, client->unread.length);
    enum wire_status status = WIRE_OK;
    while (status == WIRE_OK)
        status = read_message(collector, client, &cursor, process);
    text_drop_front(&client->unread, cursor.offset);
    if (status == WIRE_DAMAGED)
        report_add_text(collector->report, MESSAGE_REFUSAL,
                        "process %d sent a damaged message, so findings may be missing; it may "
                        "have corrupted its own memory",
                        client->pid);
    if (!is_open || status == WIRE_DAMAGED) {
        close(client->socket);
        client->socket = -1;
        text_deinit(&client->unread);
    }
}

// A process that had to reconnect sends no new table.
static struct client *client_for(struct collector *collector, pid_t pid,
                                 const _Atomic uint64_t *counters) {
    for (size_t i = collector->clients.count; !counters && i--;) {
        struct client *known = collector->clients.items[i];
        if (known->pid == pid && known->socket >= 0)
            read_client(collector, known, (unsigned)i);
        if (known->pid == pid && known->socket < 0)
            return known;
    }
    struct client *client = NEW(struct client);
    *client = (struct client){pid, .counters = counters};
    client->is_ignored = collector->admits && !collector->admits(collector->context, pid);
    if (client->is_ignored)
        report_add_text(collector->report, MESSAGE_NOTE,
                        "a process that used CUDA was not checked, as --target-processes asked");
    vec_push(&collector->clients, client);
    return client;
}

static void accept_client(struct collector *collector, int socket) {
    pid_t peer = trusted_peer(socket);
    if (peer < 0) {
        report_add_text(collector->report, MESSAGE_NOTE,
                        "a process of another user connected and was not checked");
        close(socket);
        return;
    }
    client_for(collector, peer, counters_accept(socket))->socket = socket;
}

void collector_receive(struct collector *collector) {
    for (int socket; (socket = accept4(collector->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        accept_client(collector, socket);
    for (size_t i = 0; i < collector->clients.count; i++)
        if (collector->clients.items[i]->socket >= 0)
            read_client(collector, collector->clients.items[i], (unsigned)i);
}

static void add_tally(const struct tally *tally, const _Atomic uint64_t *counter) {
    if (tally->entry) {
        tally->entry->count += *counter;
        tally->entry->bytes += *counter * tally->size;
        return;
    }
    // A launch that is under way moves the checks' counters last, so they are read first.
    for (unsigned check = 0; check < CHECK_COUNT; check++) {
        uint64_t checked = counter[KERNEL_CHECKED + check],
                 unfinished = MIN(checked, counter[KERNEL_RUNNING]);
        tally->kernel->checked[check] += checked - unfinished;
        tally->kernel->partly += check == CHECK_MEMORY ? unfinished : 0;
    }
    tally->kernel->partly += counter[KERNEL_PARTLY];
    tally->kernel->patched += counter[KERNEL_PATCHED];
    tally->kernel->launches += counter[KERNEL_LAUNCHES];
    tally->kernel->deep_launches += counter[KERNEL_DEEP_LAUNCHES];
    tally->kernel->deep_blocks += counter[KERNEL_DEEP_BLOCKS];
    tally->kernel->deep_blocks_of += counter[KERNEL_DEEP_BLOCKS_OF];
}

void collector_count(struct collector *collector) {
    EACH(client, &collector->clients) {
        EACH(tally, &(*client)->tallies) {
            if (tally->entry)
                tally->entry->count = tally->entry->bytes = 0;
            else
                *tally->kernel = (struct coverage){tally->kernel->kernel, tally->kernel->note};
        }
    }
    EACH(client, &collector->clients)
        EACH(tally, &(*client)->tallies)
            if ((*client)->counters)
                add_tally(tally, &(*client)->counters[tally->counter]);
            else if (tally->entry)
                tally->entry->count++;
}

// A correct program may leave a kernel running as it exits, and on a GPU may do so with _exit.
static void note_unfinished(struct report *report, const struct client *client,
                            const struct tally *tally, bool has_failed) {
    struct message message = {0};
    struct cursor latest = cursor_over(client->whereabouts.bytes, client->whereabouts.length);
    if (wire_read(&latest, &report->arena, &message) || message.counter != tally->counter)
        message = (struct message){0};
    bool was_stopped = client->counters[COUNTER_LAUNCH] ||
                       (!client->counters[COUNTER_FINISHED] && (has_failed || !report->on_gpu));
    message.type = was_stopped ? MESSAGE_REFUSAL : MESSAGE_NOTE;
    message.text = arena_printf(
        &report->arena, "a launch of %s %s cut short, so the rest of it was not checked",
        tally->kernel->kernel,
        report->on_gpu ? "had not been waited for and may have been" : "was");
    size_t before = report->refusals.count;
    report_add(report, &message, 0);
    report->stops += report->refusals.count - before;
}

static void note_gaps(struct report *report, const struct client *client, bool has_failed) {
    if (!client->counters) {
        report_add_text(report, MESSAGE_REFUSAL,
                        "process %d could not share its counts; raise its limits on memory and "
                        "open files",
                        client->pid);
        return;
    }
    EACH(tally, &client->tallies)
        if (tally->kernel && client->counters[tally->counter + KERNEL_RUNNING])
            note_unfinished(report, client, tally, has_failed);
    if (!client->counters[COUNTER_FINISHED] && (report->checks & CHECK_BIT(LEAK)))
        report_add_text(report, MESSAGE_NOTE,
                        "leaks were not checked in a process that did not exit normally");
    report->host_operators += client->counters[COUNTER_OPERATORS];
    report->host_library_calls += client->counters[COUNTER_LIBRARY_CALLS];
    report->exempted += client->is_ignored ? 0 : client->counters[COUNTER_EXEMPTED];
    munmap((void *)client->counters, COUNTERS_BYTES);
}

static void drop_withdrawn(report_entries *entries) {
    size_t kept = 0;
    EACH(entry, entries)
        if ((*entry)->count)
            entries->items[kept++] = *entry;
    entries->count = kept;
}

void collector_finish(struct collector *collector, bool has_failed) {
    collector_count(collector);
    drop_withdrawn(&collector->report->findings);
    drop_withdrawn(&collector->report->suppressed);
    EACH(each, &collector->clients) {
        struct client *client = *each;
        note_gaps(collector->report, client, has_failed);
        if (client->socket >= 0) {
            report_add_text(
                collector->report, MESSAGE_NOTE,
                "process %d was still running, and the rest of its work was not checked",
                client->pid);
            close(client->socket);
        }
        text_deinit(&client->unread);
        text_deinit(&client->whereabouts);
        vec_deinit(&client->tallies);
        map_deinit(&client->tallied_counters);
        free(client);
    }
    vec_deinit(&collector->clients);
    close(collector->listener);
}
