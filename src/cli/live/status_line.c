#include "cli/live/status_line.h"

#include "cli/output/output_file.h"
#include "report/printable.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define TO_LAST_ROW "\033[9999;1H"

enum { LONG_LAUNCH_SECONDS = 1, MINUTE = 60, HOUR = 60 * MINUTE, FEWEST_ROWS = 4 };

static volatile sig_atomic_t is_on_screen;

static void give_row_back(void) {
    static const char CODES[] = SAVE_CURSOR "\033[r" TO_LAST_ROW "\033[K" RESTORE_CURSOR;
    if (is_on_screen)
        write_whole(STDERR_FILENO, CODES, sizeof CODES - 1);
    is_on_screen = false;
}

// After Ctrl-Z, the shell gets the whole screen.
static void on_suspend(int signal_number) {
    int failure = errno;
    give_row_back();
    raise(signal_number);
    errno = failure;
}

static void reserve_row(struct status_line *status, unsigned row, struct text *out) {
    struct sigaction old;
    if (!sigaction(SIGTSTP, NULL, &old) && old.sa_handler != SIG_IGN)
        sigaction(
            SIGTSTP,
            &(struct sigaction){.sa_handler = on_suspend, .sa_flags = SA_RESETHAND | SA_RESTART},
            NULL);
    // A window that has grown still shows the old line, somewhere below the cursor.
    text_printf(out, "%s\033D\033[A" SAVE_CURSOR "\033[1;%ur" RESTORE_CURSOR,
                is_on_screen ? "\033[J" : "", row - 1);
    status->row = row;
    is_on_screen = true;
}

void status_line_clear(struct status_line *status) {
    give_row_back();
    status->row = 0;
}

static void add_duration(struct text *line, double seconds) {
    if (seconds < 2 * MINUTE)
        text_printf(line, "%.0f s", seconds);
    else if (seconds < 2 * HOUR)
        text_printf(line, "%.0f min", seconds / MINUTE);
    else
        text_printf(line, "%.0f h", seconds / HOUR);
}

static const char *running_kernel(const struct client *client) {
    EACH(tally, &client->tallies)
        if (tally->kernel && tally->counter == client->counters[COUNTER_KERNEL])
            return tally->kernel->kernel;
    return "a kernel";
}

static void add_launch(struct status_line *status, const struct collector *collector,
                       double seconds, struct text *line) {
    const struct client *busy = NULL;
    EACH(client, &collector->clients)
        if (!busy && (*client)->socket >= 0 && (*client)->counters &&
            (*client)->counters[COUNTER_LAUNCH])
            busy = *client;
    if (!busy)
        return;
    uint64_t launch = busy->counters[COUNTER_LAUNCH], blocks = busy->counters[COUNTER_BLOCKS],
             started = busy->counters[COUNTER_BLOCKS_STARTED];
    if (busy != status->client || launch != status->launch)
        *status = (struct status_line){status->row, busy, launch, started, seconds};
    if (seconds - status->since < LONG_LAUNCH_SECONDS)
        return;
    text_printf(line, "; block %s of %s", GROUPED(started), GROUPED(blocks));
    if (started > status->first_blocks && started < blocks) {
        text_add(line, ", about ");
        add_duration(line, 1 + (seconds - status->since) * (double)(blocks - started) /
                                   (double)(started - status->first_blocks));
        text_add(line, " left");
    }
    printable_printf(line, ", in %s", running_kernel(busy));
}

// A shell, an editor or a pager may be using the screen.
static bool is_screen_ours(void) {
    struct termios modes;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return (foreground <= 0 || foreground == getpgrp()) && !tcgetattr(STDERR_FILENO, &modes) &&
           modes.c_lflag & ICANON;
}

void status_line_draw(struct status_line *status, const struct collector *collector, double seconds,
                      size_t errors) {
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    if (window.ws_row < FEWEST_ROWS || !window.ws_col || !is_screen_ours()) {
        status_line_clear(status);
        return;
    }
    uint64_t launches = 0;
    EACH(kernel, &collector->report->kernels)
        launches += (*kernel)->launches;
    struct text line = {0}, out = {0};
    text_add(&line, "warpcheck: ");
    add_duration(&line, seconds);
    text_printf(&line, ", %s launch%s, %s error%s", GROUPED(launches), PLURAL_ES(launches),
                errors ? GROUPED(errors) : "no", PLURAL(errors));
    add_launch(status, collector, seconds, &line);
    if (!is_on_screen || status->row != window.ws_row)
        reserve_row(status, window.ws_row, &out);
    text_printf(&out, SAVE_CURSOR TO_LAST_ROW "\033[0;7m%.*s\033[0m\033[K" RESTORE_CURSOR,
                window.ws_col - 1, line.bytes);
    write_whole(STDERR_FILENO, out.bytes, out.length);
    text_deinit(&line);
    text_deinit(&out);
}
