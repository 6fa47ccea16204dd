#include "cli/collector.h"

#include "finding/counters.h"
#include "image/host_file.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

struct err *collector_init(struct collector *collector, struct report *report) {
    *collector = (struct collector){
        report, .listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
    uint64_t secret = 0;
    struct sockaddr_un address;
    if (getrandom(&secret, sizeof secret, 0) < 0)
        secret = 0;
    snprintf(collector->name, sizeof collector->name, "warpcheck-%08x-%016" PRIx64,
             (unsigned)getpid(), secret);
    if (bind(collector->listener, (struct sockaddr *)&address,
             wire_address(collector->name, &address)) ||
        listen(collector->listener, SOMAXCONN))
        return err_create(ERR_OS, "cannot open a local socket for the program's findings: %s",
                          strerror(errno));
    return NULL;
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

static void handle_message(struct collector *collector, struct client *client,
                           const struct message *message, unsigned process) {
    struct report *report = collector->report;
    if (client->is_ignored && (message->type == MESSAGE_FINDING || message->type == MESSAGE_KERNEL))
        return;
    bool is_leak = message->finding.kind == FINDING_LEAK;
    struct tally tally = {message->counter, .size = is_leak ? message->finding.facts.size : 0};
    size_t known = report->merged.count;
    if (message->type == MESSAGE_FOREIGN_RUNTIME) {
        explain_foreign_runtime(report, message->text);
    } else if (message->type == MESSAGE_KERNEL) {
        tally.kernel = report_kernel(report, message->text);
        tally.kernel->note = message->detail ?: tally.kernel->note;
        if (message->detail && !report->on_gpu)
            report_add_text(report, MESSAGE_NOTE, "some device code was %s", message->detail);
    } else {
        tally.entry = report_add(report, message, process);
    }
    if (collector->on_message)
        collector->on_message(collector->context, message, tally.entry,
                              report->merged.count > known);
    if (message->type != MESSAGE_KERNEL && message->type != MESSAGE_FINDING)
        return;
    // A finding that is sent again keeps its counter.
    void **seen = map_place(&client->tallied_counters, &tally.counter, sizeof tally.counter);
    if (!*seen)
        vec_push(&client->tallies, tally);
    *seen = client;
}

static void read_client(struct collector *collector, struct client *client, unsigned process) {
    char chunk[16 * PAGE_BYTES];
    ssize_t got = 0;
    while ((got = recv(client->socket, chunk, sizeof chunk, MSG_DONTWAIT)) > 0)
        text_append(&client->unread, chunk, (size_t)got);
    bool is_open = got < 0 && errno == EAGAIN;
    struct cursor cursor = cursor_over(client->unread.bytes, client->unread.length);
    struct message message;
    enum wire_status status = WIRE_OK;
    while ((status = wire_read(&cursor, &collector->report->arena, &message)) == WIRE_OK)
        handle_message(collector, client, &message, process);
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
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) ||
        (peer.uid != geteuid() && geteuid() != 0)) {
        report_add_text(collector->report, MESSAGE_NOTE,
                        "a process of another user connected and was not checked");
        close(socket);
        return;
    }
    client_for(collector, peer.pid, counters_accept(socket))->socket = socket;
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
    for (unsigned check = 0; check < CHECK_COUNT; check++)
        tally->kernel->checked[check] += counter[KERNEL_CHECKED + check];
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
}

static void note_gaps(struct report *report, const struct client *client) {
    if (!client->counters) {
        report_add_text(report, MESSAGE_REFUSAL,
                        "process %d could not share its counts; raise its limits on memory and "
                        "open files",
                        client->pid);
        return;
    }
    EACH(tally, &client->tallies) {
        if (tally->kernel && client->counters[COUNTER_LAUNCH] &&
            client->counters[COUNTER_KERNEL] == tally->counter)
            report_add_text(report, MESSAGE_NOTE,
                            "a launch of %s was cut short, so the rest of it was not checked",
                            tally->kernel->kernel);
    }
    if (!client->counters[COUNTER_FINISHED] && report->on_gpu)
        report_add_text(report, MESSAGE_NOTE,
                        "a process did not exit normally, so any launches that it had not waited "
                        "for were not checked to their end");
    if (!client->counters[COUNTER_FINISHED] && (report->checks & CHECK_BIT(LEAK)))
        report_add_text(report, MESSAGE_NOTE,
                        "leaks were not checked in a process that did not exit normally");
    munmap((void *)client->counters, COUNTERS_BYTES);
}

void collector_finish(struct collector *collector) {
    collector_count(collector);
    EACH(each, &collector->clients) {
        struct client *client = *each;
        note_gaps(collector->report, client);
        if (client->socket >= 0) {
            report_add_text(
                collector->report, MESSAGE_NOTE,
                "process %d was still running, and the rest of its work was not checked",
                client->pid);
            close(client->socket);
        }
        text_deinit(&client->unread);
        vec_deinit(&client->tallies);
        map_deinit(&client->tallied_counters);
        free(client);
    }
    vec_deinit(&collector->clients);
    close(collector->listener);
}
