#include "finding/counters.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

// A table is a file in memory, whose descriptor comes with the offer. `ulimit -f` forbids such a
// file, though, and then the offer names a System V segment.
struct offer {
    int segment; // or -1
    struct iovec vector;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header;
};

static struct cmsghdr *offer_init(struct offer *offer, int segment) {
    *offer = (struct offer){segment, {&offer->segment, sizeof segment}};
    offer->header = (struct msghdr){.msg_iov = &offer->vector,
                                    .msg_iovlen = 1,
                                    .msg_control = offer->control,
                                    .msg_controllen = sizeof offer->control};
    return (struct cmsghdr *)offer->control;
}

static bool send_offer(int socket, int file, int segment) {
    struct offer offer;
    struct cmsghdr *control = offer_init(&offer, segment);
    *control = (struct cmsghdr){CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(control), &file, sizeof file);
    if (file < 0)
        offer.header.msg_controllen = 0;
    return TEMP_FAILURE_RETRY(sendmsg(socket, &offer.header, MSG_NOSIGNAL)) == sizeof segment;
}

bool counters_offer_none(int socket) {
    return send_offer(socket, -1, -1);
}

// Going over the limit would send the program SIGXFSZ.
static void *map_new_file(int *file) {
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < COUNTERS_BYTES)
        return MAP_FAILED;
    *file = memfd_create(COUNTERS_NAME, MFD_CLOEXEC);
    return ftruncate(*file, COUNTERS_BYTES)
               ? MAP_FAILED
               : mmap(NULL, COUNTERS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0);
}

// The segment goes with its last user, so we wait until the supervisor is one.
static bool offer_segment(int socket, _Atomic uint64_t **table) {
    int segment = shmget(IPC_PRIVATE, COUNTERS_BYTES, S_IRUSR | S_IWUSR | SHM_NORESERVE);
    void *mapped = shmat(segment, NULL, 0);
    shmctl(segment, IPC_RMID, NULL);
    if (mapped == MAP_FAILED) {
        *table = sparse_alloc(COUNTERS_BYTES);
        return counters_offer_none(socket);
    }
    *table = mapped;
    return send_offer(socket, -1, segment) &&
           TEMP_FAILURE_RETRY(recv(socket, &(char){0}, 1, 0)) == 1;
}

bool counters_offer_new(int socket, _Atomic uint64_t **table) {
    int file = -1;
    *table = map_new_file(&file);
    bool is_sent =
        *table == MAP_FAILED ? offer_segment(socket, table) : send_offer(socket, file, -1);
    close(file);
    return is_sent;
}

const _Atomic uint64_t *counters_accept(int socket) {
    struct offer offer;
    struct cmsghdr *control = offer_init(&offer, -1);
    void *table = MAP_FAILED;
    if (recvmsg(socket, &offer.header, MSG_CMSG_CLOEXEC) != sizeof offer.segment)
        return NULL;
    if (control->cmsg_type == SCM_RIGHTS) {
        int file = -1;
        memcpy(&file, CMSG_DATA(control), sizeof file);
        table = mmap(NULL, COUNTERS_BYTES, PROT_READ, MAP_SHARED, file, 0);
        close(file);
    } else if (offer.segment >= 0) {
        struct shmid_ds status;
        // A process with its own IPC namespace may name what is another segment here.
        if (!shmctl(offer.segment, IPC_STAT, &status) && status.shm_segsz == COUNTERS_BYTES)
            table = shmat(offer.segment, NULL, SHM_RDONLY);
        send(socket, "", 1, MSG_NOSIGNAL);
    }
    return table == MAP_FAILED ? NULL : table;
}
