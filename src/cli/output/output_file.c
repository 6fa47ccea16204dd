#include "cli/output/output_file.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_lack_of_room(int failure) {
    return failure == ENOSPC || failure == EDQUOT || failure == EFBIG;
}

static struct err *cannot_write(const struct output_file *file) {
    return err_create(ERR_OS, "cannot write %s: %s; %sgive a path that can be written", file->path,
                      strerror(errno), is_lack_of_room(errno) ? "make room, or " : "");
}

static bool leads_to(const char *path, int descriptor) {
    struct stat held, named;
    return !fstat(descriptor, &held) && !stat(path, &named) && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

bool output_file_is(const struct output_file *file, const char *path) {
    return path && !file->is_stream && leads_to(path, file->descriptor);
}

struct err *output_file_open(struct output_file *file, const char *path) {
    struct stat status;
    bool is_new = lstat(path, &status) != 0;
    *file = (struct output_file){path, .descriptor = -1, .replacement = -1};
    // Opened again, such a file would have a position of its own, and be written over.
    for (int standard = STDOUT_FILENO; standard <= STDERR_FILENO; standard++)
        if (file->descriptor < 0 && leads_to(path, standard) &&
            (fcntl(standard, F_GETFL) & O_ACCMODE) != O_RDONLY)
            file->descriptor = fcntl(standard, F_DUPFD_CLOEXEC, 0);
    file->is_stream = file->descriptor >= 0 || starts_with(path, "/dev/std") ||
                      starts_with(path, "/dev/fd/") || starts_with(path, "/proc/") ||
                      (!stat(path, &status) && !S_ISREG(status.st_mode));
    int flags = O_CREAT | O_CLOEXEC | O_NOCTTY | (file->is_stream ? O_APPEND : 0);
    if (!file->is_stream)
        file->descriptor = open(path, O_RDWR | flags, DEFFILEMODE);
    if (file->descriptor < 0)
        file->descriptor = open(path, O_WRONLY | flags, DEFFILEMODE);
    file->is_unused = is_new && file->descriptor >= 0;
    return file->descriptor < 0 ? cannot_write(file) : NULL;
}

bool write_whole(int descriptor, const char *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, bytes + done, length - done));
        if (count >= 0)
            done += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){descriptor, POLLOUT}, 1, -1);
        else
            return false;
    }
    return true;
}

// A network file system reports a full disk only when a descriptor is closed.
static bool write_through(int descriptor, const char *bytes, size_t length) {
    int copy = write_whole(descriptor, bytes, length) ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0) : -1;
    return copy >= 0 && !close(copy);
}

static bool extend(int descriptor, const char *bytes, size_t length) {
    off_t end = lseek(descriptor, 0, SEEK_END);
    if (write_through(descriptor, bytes, length))
        return true;
    int failure = errno;
    if (!ftruncate(descriptor, end))
        errno = failure;
    return false;
}

// What does not fit in the old content's room is written first, since only that can fail.
static bool overwrite(int descriptor, const char *bytes, size_t length) {
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && length > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    size_t room = MIN((size_t)lseek(descriptor, 0, SEEK_END), length);
    return extend(descriptor, bytes + room, length - room) && !lseek(descriptor, 0, SEEK_SET) &&
           write_through(descriptor, bytes, room) && !ftruncate(descriptor, (off_t)length);
}

static bool copy_access(int from, int to) {
    struct stat status;
    return !fstat(from, &status) && !fchown(to, status.st_uid, status.st_gid) &&
           !fchmod(to, status.st_mode & ACCESSPERMS);
}

static bool replace(struct output_file *file, const char *bytes, size_t length) {
    struct text temporary = {0};
    char *target = realpath(file->path, NULL) ?: xstrdup(file->path);
    text_printf(&temporary, "%.*s.warpcheck-XXXXXX", (int)(path_basename(target) - target), target);
    int fresh = mkostemp(temporary.bytes, O_CLOEXEC);
    flock(fresh, LOCK_EX | LOCK_NB); // the name stays taken, for other ranks to see
    bool is_done = fresh >= 0 && copy_access(file->descriptor, fresh) &&
                   write_through(fresh, bytes, length) && !rename(temporary.bytes, target);
    int failure = errno;
    if (!is_done && fresh >= 0)
        unlink(temporary.bytes);
    close(is_done ? file->replacement : fresh);
    file->replacement = is_done ? fresh : file->replacement;
    text_deinit(&temporary);
    free(target);
    errno = failure;
    return is_done;
}

struct err *output_file_save(struct output_file *file, const char *bytes, size_t length,
                             bool is_last) {
    if (file->is_stream)
        return output_file_append(file, bytes, length);
    // A file may be writable, yet not ours to replace: another's, a mount, or in a closed folder.
    if (!replace(file, bytes, length) && (is_lack_of_room(errno) || file->replacement >= 0 ||
                                          !overwrite(file->descriptor, bytes, length)))
        return cannot_write(file);
    if (is_last && file->replacement >= 0)
        overwrite(file->descriptor, bytes, length);
    file->is_unused = false;
    return NULL;
}

struct err *output_file_append(struct output_file *file, const char *bytes, size_t length) {
    if (!(file->is_stream ? write_whole : extend)(file->descriptor, bytes, length))
        return cannot_write(file);
    file->is_unused = false;
    return NULL;
}

void output_file_close(struct output_file *file) {
    if (!file->path)
        return;
    if (file->is_unused && output_file_is(file, file->path) &&
        !lseek(file->descriptor, 0, SEEK_END))
        unlink(file->path);
    close(file->descriptor);
    close(file->replacement);
    *file = (struct output_file){0};
}
