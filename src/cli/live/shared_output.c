#include "cli/live/shared_output.h"

#include "cli/output/output_file.h"
#include "report/printer.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TAB_STOP = 8, FIRST_WIDE_LEAD = 0xe3 };

static bool is_same_file(int a, int b) {
    struct stat one, other;
    return !fstat(a, &one) && !fstat(b, &other) && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

void shared_output_open(struct shared_output *output, int descriptor) {
    struct stat status = {0};
    fstat(descriptor, &status);
    *output = (struct shared_output){descriptor, -1,
                                     is_same_file(descriptor, STDOUT_FILENO) ||
                                         is_same_file(descriptor, STDERR_FILENO)};
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    if (output->is_shared && S_ISREG(status.st_mode))
        output->reader = open(path, O_RDONLY | O_CLOEXEC);
    else if (output->is_shared && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        output->is_relayed = relay_open(&output->relay, descriptor);
}

int shared_output_for_program(const struct shared_output *output, int standard) {
    return output->is_relayed && is_same_file(output->descriptor, standard) ? output->relay.entrance
                                                                            : standard;
}

static bool file_is_mid_line(int file) {
    char last = '\n';
    return pread(file, &last, 1, lseek(file, 0, SEEK_END) - 1) == 1 && last != '\n';
}

// Errs on the wide side, which costs no more than an empty row.
static size_t width_of(const char *line, size_t length) {
    size_t width = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)line[i];
        if (c == '\033')
            i += strcspn(line + i, "m");
        else if (c == '\t')
            width = round_up(width + 1, TAB_STOP);
        else if ((c & 0xc0) != 0x80)
            width += c >= FIRST_WIDE_LEAD ? 2 : 1;
    }
    return width;
}

// A terminal does not tell where its cursor is, so each line goes in above the cursor's row. That
// row moves down with whatever the program has written on it.
static void insert_above_cursor(struct text *lines, int terminal) {
    struct winsize window = {0};
    struct text out = {0};
    ioctl(terminal, TIOCGWINSZ, &window);
    bool can_insert = window.ws_col && is_terminal(terminal);
    text_add(&out, can_insert ? "" : "\n");
    for (const char *line = lines->bytes; *line; line = strchr(line, '\n') + 1) {
        size_t length = strcspn(line, "\n"),
               rows = can_insert ? (MAX(width_of(line, length), 1) - 1) / window.ws_col + 1 : 0;
        if (!rows || rows + 1 >= window.ws_row) {
            text_append(&out, line, length + 1);
            continue;
        }
        for (size_t i = 0; i < rows; i++)
            text_add(&out, "\033D");
        text_printf(&out, "\033[%zuA\0337\r\033[%zuL%.*s\n\0338\033[%zuB", rows, rows, (int)length,
                    line, rows);
    }
    text_deinit(lines);
    *lines = out;
}

static void write_waiting(struct shared_output *output) {
    write_whole(output->descriptor, output->waiting.bytes, output->waiting.length);
    text_deinit(&output->waiting);
}

void shared_output_flush(struct shared_output *output) {
    if (!output->waiting.length)
        return;
    if (output->is_relayed) {
        relay_offer(&output->relay, &output->waiting);
    } else if (isatty(output->descriptor)) {
        insert_above_cursor(&output->waiting, output->descriptor);
        write_waiting(output);
    } else if (!output->is_shared || (output->reader >= 0 && !file_is_mid_line(output->reader))) {
        write_waiting(output);
    }
}

void shared_output_close(struct shared_output *output) {
    if (output->is_relayed)
        relay_close(&output->relay);
    else if (output->reader >= 0 && file_is_mid_line(output->reader))
        write_whole(output->descriptor, "\n", 1);
    write_waiting(output);
    close(output->reader);
}
