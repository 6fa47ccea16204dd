#include "cli/live/relay.h"

#include "cli/output/output_file.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { PIPE_BYTES = 1 << 16, STACK_BYTES = 1 << 18 };

// Others may write to the same pipe, and only a small write is sure to stay in one piece.
static bool pass_on(struct relay *relay, const char *bytes, size_t length) {
    for (size_t piece; length; bytes += piece, length -= piece) {
        const char *end = length > PIPE_BUF ? memrchr(bytes, '\n', PIPE_BUF) : NULL;
        piece = end ? (size_t)(end + 1 - bytes) : MIN(length, PIPE_BUF);
        if (!write_whole(relay->target, bytes, piece))
            return false;
        relay->is_mid_line = bytes[piece - 1] != '\n';
    }
    return true;
}

static void insert(struct relay *relay) {
    if (relay->is_mid_line)
        pass_on(relay, "\n", 1);
    if (relay->has_insertion)
        pass_on(relay, relay->insertion.bytes, relay->insertion.length);
    relay->has_insertion = false;
}

// A progress bar never ends its line, but it is done with what it is about to draw over.
static size_t rest_of_line(const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (bytes[i] == '\n' || (bytes[i] == '\r' && i + 1 < length && bytes[i + 1] != '\n'))
            return i + (bytes[i] == '\n');
    return SIZE_MAX;
}

// Returns how many bytes, or 0 if no more can pass.
static size_t copy_some(struct relay *relay) {
    char bytes[PIPE_BYTES];
    ssize_t got = read(relay->source, bytes, sizeof bytes);
    size_t length = (size_t)MAX(got, 0),
           head = relay->has_insertion ? rest_of_line(bytes, length) : SIZE_MAX;
    if (head == SIZE_MAX)
        head = 0;
    else if (pass_on(relay, bytes, head))
        insert(relay);
    return pass_on(relay, bytes + head, length - head) ? length : 0;
}

static void *run(void *argument) {
    struct relay *relay = argument;
    while (!relay->is_closing) {
        struct pollfd news[] = {{relay->source, POLLIN}, {relay->target}, {relay->alarm, POLLIN}};
        poll(news, COUNT_OF(news), -1);
        eventfd_read(relay->alarm, &(eventfd_t){0});
        if (news[1].revents || (news[0].revents && !copy_some(relay))) {
            // The reader has gone, and the program should find that out as it would without us.
            close(relay->source);
            relay->source = -1;
            break;
        }
        if (relay->has_insertion && !relay->is_mid_line)
            insert(relay);
    }
    return NULL;
}

bool relay_open(struct relay *relay, int target) {
    int ends[2];
    if (poll(&(struct pollfd){target}, 1, 0) || pipe2(ends, O_CLOEXEC))
        return false;
    *relay = (struct relay){ends[1], ends[0], target, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    bool has_started =
        relay->alarm >= 0 && !pthread_create(&relay->thread, &attributes, run, relay);
    pthread_attr_destroy(&attributes);
    if (!has_started) {
        close(ends[0]);
        close(ends[1]);
        close(relay->alarm);
    }
    return has_started;
}

void relay_offer(struct relay *relay, struct text *text) {
    if (relay->has_insertion)
        return;
    text_deinit(&relay->insertion);
    relay->insertion = *text;
    *text = (struct text){0};
    relay->has_insertion = true;
    eventfd_write(relay->alarm, 1);
}

// What the program has left running must keep its output after we have gone.
static void hand_over(const struct relay *relay) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, relay->source, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, relay->target, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn(&(pid_t){0}, "/bin/cat", &actions, NULL, (char *[]){"cat", NULL}, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
}

void relay_close(struct relay *relay) {
    relay->is_closing = true;
    eventfd_write(relay->alarm, 1);
    pthread_join(relay->thread, NULL);
    close(relay->entrance);
    struct pollfd source = {relay->source};
    bool has_writers = relay->source >= 0 && !poll(&source, 1, 0);
    int left = 0;
    ioctl(relay->source, FIONREAD, &left);
    for (size_t copied = 1; left > 0 && copied; left -= (int)copied)
        copied = copy_some(relay);
    insert(relay);
    if (has_writers)
        hand_over(relay);
    close(relay->source);
    close(relay->alarm);
    text_deinit(&relay->insertion);
}
