#include "finding/link.h"

#include "finding/counters.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

// Above the descriptors that programs expect open() to return.
enum { HIGH_DESCRIPTOR = 700 };

static struct {
    pthread_mutex_t lock;
    char *name;
    int socket;
    ino_t inode;
    _Atomic uint64_t *counters;
    uint32_t next_counter;
    bool has_run_out;
} state = {PTHREAD_MUTEX_INITIALIZER, .socket = -1, .next_counter = COUNTER_FIRST_FREE};

void (*link_on_send)(const struct message *message);

// Taken before main, since the program may clear its environment.
__attribute__((constructor)) static void remember_name(void) {
    if (!state.name && getenv(ENV_SOCKET))
        state.name = xstrdup(getenv(ENV_SOCKET));
}

// Never a standard descriptor that happens to be closed, or the program would print into it.
static int new_socket(void) {
    int low = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int high = fcntl(low, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (high < 0 && low > STDERR_FILENO)
        return low;
    if (high < 0)
        high = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(low);
    return high;
}

static void connect_socket(void) {
    struct sockaddr_un address;
    struct stat status;
    state.socket = new_socket();
    if (state.name && !fstat(state.socket, &status) &&
        !TEMP_FAILURE_RETRY(connect(state.socket, (struct sockaddr *)&address,
                                    wire_address(state.name, &address))) &&
        (state.counters ? counters_offer_none(state.socket)
                        : counters_offer_new(state.socket, &state.counters))) {
        state.inode = status.st_ino;
        return;
    }
    dprintf(STDERR_FILENO,
            "warpcheck: process %d cannot reach warpcheck, so its findings are not reported\n",
            getpid());
    close(state.socket);
    state.socket = -1;
}

static void report_exhaustion(const char *message);

void link_open(void) {
    pthread_mutex_lock(&state.lock);
    if (!state.counters) {
        remember_name();
        connect_socket();
        state.counters = state.counters ?: sparse_alloc(COUNTERS_BYTES);
        alloc_on_exhaustion = report_exhaustion;
    }
    pthread_mutex_unlock(&state.lock);
}

// The program may have closed the descriptor, and even opened something else under its number.
static bool is_still_ours(void) {
    struct stat status;
    return !fstat(state.socket, &status) && S_ISSOCK(status.st_mode) &&
           status.st_ino == state.inode;
}

void link_forget(void) {
    if (is_still_ours())
        close(state.socket);
    pthread_mutex_init(&state.lock, NULL);
    state.socket = -1;
    state.counters = NULL;
    alloc_on_exhaustion = NULL;
}

static void send_bytes(const struct text *bytes) {
    pthread_mutex_lock(&state.lock);
    if (state.socket >= 0 && !is_still_ours())
        connect_socket();
    for (size_t done = 0; state.socket >= 0 && done < bytes->length;) {
        ssize_t sent = TEMP_FAILURE_RETRY(
            send(state.socket, bytes->bytes + done, bytes->length - done, MSG_NOSIGNAL));
        if (sent < 0)
            break;
        done += (size_t)sent;
    }
    pthread_mutex_unlock(&state.lock);
}

static void report_exhaustion(const char *message) {
    char room[PAGE_BYTES]; // so much that the text never has to grow
    struct text bytes = {room, 0, sizeof room};
    wire_write(&(struct message){MESSAGE_REFUSAL, .text = message}, &bytes);
    send_bytes(&bytes);
}

void link_send(const struct message *message) {
    struct text bytes = {0};
    wire_write(message, &bytes);
    link_open();
    send_bytes(&bytes);
    text_deinit(&bytes);
    if (link_on_send)
        link_on_send(message);
}

uint32_t link_new_counters(uint32_t count) {
    pthread_mutex_lock(&state.lock);
    uint32_t first = state.next_counter;
    bool fits = first + count <= COUNTER_CAPACITY - KERNEL_COUNTERS,
         is_news = !fits && !state.has_run_out;
    state.next_counter += fits ? count : 0;
    state.has_run_out |= !fits;
    pthread_mutex_unlock(&state.lock);
    if (is_news)
        report_exhaustion("a process has launched more distinct kernels than can be counted, so "
                          "its counts are wrong; try a shorter run");
    return first;
}

_Atomic uint64_t *link_counter(uint32_t index) {
    return &state.counters[index];
}
