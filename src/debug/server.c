// Answers gdb's requests while the program is stopped; see protocol.h.
//
// A stopped thread may hold any lock, so nothing here allocates or uses more of libc than its
// memory functions and system calls.
#include "base/old_glibc.h"
#include "cpu/exec/mbarrier.h"
#include "cpu/exec/warp.h"
#include "debug/calls/calls.h"
#include "debug/history/travel.h"
#include "debug/history/writers.h"
#include "debug/show.h"
#include "debug/stop_requests.h"
#include "finding/wire.h"

#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STACK_BYTES = 1 << 18, THREAD_STORAGE_BYTES = 1 << 20 };

struct words {
    uint64_t kind, count;
    uint64_t items[MAX_STOP_REQUEST_WORDS];
};

static struct words request, answer;

static void say(uint64_t word) {
    if (answer.count < MAX_STOP_REQUEST_WORDS)
        answer.items[answer.count++] = word;
}

static bool map_twin(uint64_t address, uint64_t size) {
    static const uint8_t CODE[STUB_BYTES] = STUB_CODE;
    if (syscall(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1L, 0L) != (long)address)
        return false;
    for (uint64_t i = 0; i < size; i++)
        ((uint8_t *)address)[i] = CODE[i % STUB_BYTES];
    return !syscall(SYS_mprotect, address, size, PROT_READ | PROT_EXEC);
}

static void answer_status(void) {
    const struct launch *launch = live_threads.launch;
    if (!launch)
        return;
    say((uint64_t)live_threads.host_thread);
    say(launch->serial);
    say(outline_of(launch->entry)->address);
    say((uint64_t)launch->device);
    say(launch->multiprocessors);
    for (size_t axis = 0; axis < 3; axis++)
        say(launch->grid[axis]);
    for (size_t axis = 0; axis < 3; axis++)
        say(launch->shape[axis]);
    for (size_t axis = 0; axis < 3; axis++)
        say(launch->cluster[axis]);
    say(history.is_past);
    say(history.waves.count);
    say((uintptr_t)history.limit);
    if (show_is_showing() && focus.thread.warp) {
        say(focus.thread.warp->block->number);
        say(thread_number(focus.thread));
    }
}

static void answer_warp(struct warp *warp) {
    for (uint32_t left = warp->live, lanes; left; left &= ~lanes) {
        struct thread thread = {warp, first_lane(left)};
        struct position position = live_threads_position(thread);
        lanes = 0;
        EACH_BIT(lane, left) {
            struct position other = live_threads_position((struct thread){warp, lane});
            if (other.frame == position.frame && other.index == position.index)
                lanes |= lane_bit(lane);
        }
        if (!position.frame)
            continue;
        say(warp->block->number);
        say(warp->index);
        say(lanes);
        say(show_stub_of(thread) + STUB_INSIDE);
        say(position.state);
    }
}

static void answer_paths(void) {
    EACH(block, &live_threads.blocks)
        for (uint32_t i = 0;
             (*block)->launch == live_threads.launch && i < live_threads.launch->warp_count; i++)
            answer_warp(&(*block)->warps[i]);
}

static void answer_arrivals(void) {
    EACH(block, &live_threads.blocks) {
        if ((*block)->launch != live_threads.launch)
            continue;
        uint64_t count = 0;
        for (uint32_t i = 0; i < live_threads.launch->warp_count; i++)
            count += count_lanes((*block)->warps[i].cluster_arrivals);
        say((*block)->number);
        say(count);
    }
}

static bool is_asleep(const struct warp *warp) {
    for (uint32_t i = 0; i < warp->path_count; i++)
        if (warp->paths[i].state == PATH_ASLEEP)
            return true;
    return warp->has_slept;
}

static void answer_mbarrier(uint64_t address) {
    struct mbarrier state;
    if (!show_is_showing() || !mbarrier_read(focus.thread.warp, address, &state))
        return;
    say(state.phase);
    say(state.pending);
    say(state.expected);
    say((uint64_t)state.bytes);
    for (uint32_t rank = 0; rank < live_threads.launch->cluster_size; rank++) {
        const struct block *block = focus.thread.warp->block->first->peers[rank];
        for (uint32_t i = 0; i < live_threads.launch->warp_count; i++) {
            if (block->warps[i].awaited == address && is_asleep(&block->warps[i])) {
                say(block->number);
                say(i);
            }
        }
    }
}

static void answer_focus(uint64_t block, uint64_t number) {
    struct thread thread =
        show_is_showing() ? live_threads_find(block, number) : (struct thread){0};
    if (!thread.warp)
        return;
    struct departure registers = show_refocus(thread);
    say(registers.pc);
    say(registers.record);
}

static void answer_travel(void) {
    struct query query = {0};
    memcpy(&query, request.items,
           MIN(request.count * sizeof(uint64_t), offsetof(struct query, thread)));
    say((uintptr_t)travel_ask(query));
}

// Text is sent as its address.
static void answer_writer(const struct writer *writer) {
    if (!writer)
        return;
    say(writer->launch);
    say((uintptr_t)writer->name);
    say(writer->stub ? writer->stub + STUB_INSIDE : 0);
    say(writer->is_host_visible);
    for (size_t i = 0; writer->stack && i < writer->stack->count; i++) {
        const struct host_frame *frame = &writer->stack->frames[i];
        say((uintptr_t)frame->module);
        say(frame->address);
        say((uintptr_t)frame->file);
        say(frame->line);
    }
}

static void answer_code(uint64_t address) {
    if (!live_threads.launch)
        return;
    EACH(outline, &loaded_twins_find(live_threads.launch->kernel->module)->twin.order) {
        if (address < (*outline)->address || address >= function_end(*outline))
            continue;
        const struct ptx_function *function = (*outline)->function;
        for (size_t i = 0; i < function->insns.count; i++) {
            if (address - instruction_address(*outline, i) < STUB_BYTES) {
                say((uintptr_t)function->insns.items[i].text);
                say(function->insns.items[i].text_length);
            }
        }
    }
}

static void answer_request(void) {
    size_t bytes = request.count * sizeof(uint64_t);
    switch ((enum request_kind)request.kind) {
    case REQUEST_MAP: say(map_twin(request.items[0], request.items[1])); break;
    case REQUEST_SETTINGS:
        memcpy(&stop_requests.settings, request.items, sizeof stop_requests.settings);
        break;
    case REQUEST_BREAKPOINTS: stop_requests_set_breakpoints(request.items, request.count); break;
    case REQUEST_WATCHES:
        memcpy(stop_requests.watches.items, request.items,
               MIN(bytes, sizeof stop_requests.watches.items));
        stop_requests.watches.count = MIN(bytes / sizeof(struct watch), MAX_WATCHES);
        break;
    case REQUEST_LOCALS:
        memcpy(stop_requests.locals.items, request.items,
               MIN(bytes, sizeof stop_requests.locals.items));
        stop_requests.locals.count = MIN(bytes / sizeof(struct watched_local), MAX_WATCHES);
        break;
    case REQUEST_STOPPED:
        stop_requests.locals_seen = 0;
        show_note_stop();
        EACH(number, &request)
            stop_requests_spend(*number);
        break;
    case REQUEST_STATUS: answer_status(); break;
    case REQUEST_PATHS: answer_paths(); break;
    case REQUEST_BLOCKS: say(live_threads.blocks.count); break;
    case REQUEST_ARRIVALS: answer_arrivals(); break;
    case REQUEST_MBARRIER: answer_mbarrier(request.items[0]); break;
    case REQUEST_FOCUS: answer_focus(request.items[0], request.items[1]); break;
    case REQUEST_TRAVEL: answer_travel(); break;
    case REQUEST_EDITED: travel_note_edit(request.items[0], request.items[1]); break;
    case REQUEST_CALL:
        calls_aim(request.items[0]);
        say((uintptr_t)bridge_called);
        break;
    case REQUEST_CODE: answer_code(request.items[0]); break;
    case REQUEST_WRITER:
        answer_writer(writers_find(request.items[0], request.items[1], request.items[2]));
        break;
    }
}

static bool transfer(long call, long socket, void *bytes, size_t size) {
    for (long done; size; size -= (size_t)done, bytes = (uint8_t *)bytes + done)
        if ((done = syscall(call, socket, bytes, size)) <= 0)
            return false;
    return true;
}

static int serve(void *argument) {
    enum { HEADER_BYTES = offsetof(struct words, items), USUAL_DESCRIPTORS = 1024 };
    // Its copies of the program's descriptors would keep pipes open.
    syscall(SYS_dup2, (long)argument, 0L);
    if (syscall(SYS_close_range, 1L, (long)INT32_MAX, 0L))
        for (long descriptor = 1; descriptor < USUAL_DESCRIPTORS; descriptor++)
            syscall(SYS_close, descriptor);
    while (transfer(SYS_read, 0, &request, HEADER_BYTES) &&
           request.count <= MAX_STOP_REQUEST_WORDS &&
           transfer(SYS_read, 0, request.items, request.count * sizeof(uint64_t))) {
        answer.count = 0;
        answer_request();
        transfer(SYS_write, 0, &answer, HEADER_BYTES + answer.count * sizeof(uint64_t));
    }
    return 0;
}

// Thread-local storage of its own, all zero, keeps it from touching any real thread's errno.
static bool start_untraced(int socket) {
    uint8_t *storage = sparse_alloc(STACK_BYTES + THREAD_STORAGE_BYTES + PAGE_BYTES);
    void **thread_pointer = (void **)(storage + STACK_BYTES + THREAD_STORAGE_BYTES);
    *thread_pointer = thread_pointer;
    sigset_t all, before;
    sigfillset(&all);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof(uint64_t));
    int pid = clone(serve, storage + STACK_BYTES, CLONE_VM | CLONE_UNTRACED | CLONE_SETTLS,
                    (void *)(long)socket, NULL, thread_pointer);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof(uint64_t));
    return pid > 0;
}

bool server_start(uint64_t socket_number) {
    char name[48];
    struct sockaddr_un address;
    snprintf(name, sizeof name, "warpcheck-gdb-%" PRIu64, socket_number);
    int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool has_started =
        !connect(descriptor, (struct sockaddr *)&address, wire_address(name, &address)) &&
        start_untraced(descriptor);
    close(descriptor);
    return has_started;
}
