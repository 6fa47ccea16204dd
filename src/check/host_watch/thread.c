#include "check/host_watch/thread.h"

#include "base/alloc.h"
#include "base/text.h"
#include "check/host_watch/protection.h"
#include "cpu/schedule/workers.h"

#include <cpuid.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// See the kernel's Documentation/admin-guide/syscall-user-dispatch.rst.
enum { SET_DISPATCH = 59, DISPATCH_OFF = 0, DISPATCH_ON = 1, SENT_BY_DISPATCH = 2 };
enum { RESTORER_BYTES = 16, SYSCALL_BYTES = 2, TRAP_FLAG = 0x100, COST_OF_BEGINNING = 16 };
enum { COST_WITHOUT_KEYS = 16 }; // of a trap, which then changes protections four times

static int access_key, write_key;
static bool has_real_keys;
static _Atomic uint64_t lapses;

struct thread {
    volatile char traps_calls; // the kernel reads this
    bool is_watched, is_stepping, has_closed_pages;
    int32_t *allowance;
};

// Handlers need the state, and finding a library's thread-local variable may allocate.
static pthread_key_t state_key;
static atomic_bool has_begun;

static struct thread *this_thread(void) {
    static struct thread never_watched;
    return (has_begun ? pthread_getspecific(state_key) : NULL) ?: &never_watched;
}

static unsigned count_threads(void) {
    struct stat threads;
    return stat("/proc/self/task", &threads) ? UINT_MAX : (unsigned)threads.st_nlink - 2;
}

// Threads inherit their rights, and one that is older than a key has none to it.
void thread_watch_init(void) {
    int program_errno = errno;
    bool can_trap = !prctl(SET_DISPATCH, DISPATCH_OFF, 0, 0, 0);
    has_real_keys = can_trap && count_threads() == 1 && !getenv("WARPCHECK_PORTABLE") &&
                    (access_key = pkey_alloc(0, 0)) > 0 && (write_key = pkey_alloc(0, 0)) > 0;
    if (!has_real_keys) {
        access_key = can_trap ? 1 : 0;
        write_key = can_trap ? 2 : 0;
    }
    errno = program_errno;
}

uint8_t thread_watch_key(bool sees_reads) {
    return (uint8_t)(sees_reads ? access_key : write_key);
}

bool thread_watch_has_real_keys(void) {
    return has_real_keys;
}

static void set_keys(bool are_closed) {
    if (has_real_keys) {
        pkey_set(access_key, are_closed ? PKEY_DISABLE_ACCESS : 0);
        pkey_set(write_key, are_closed ? PKEY_DISABLE_WRITE : 0);
    } else if (this_thread()->has_closed_pages != are_closed) {
        protection_imitate_keys(this_thread()->has_closed_pages = are_closed);
    }
}

static void end_thread(void *state) {
    ((struct thread *)state)->traps_calls = false;
    prctl(SET_DISPATCH, DISPATCH_OFF, 0, 0, 0);
    if (((struct thread *)state)->has_closed_pages)
        protection_imitate_keys(false);
    set_keys(false);
    free(state);
}

// The same for the code that a handler returns to, whose rights are among its saved state.
static void set_saved_keys(ucontext_t *context, bool are_closed) {
    enum { STATE_LEAF = 13, RIGHTS_COMPONENT = 9, COMPONENTS_PRESENT = 512 };
    static unsigned offset;
    unsigned unused = 0;
    if (!has_real_keys)
        return;
    if (!offset)
        __get_cpuid_count(STATE_LEAF, RIGHTS_COMPONENT, &unused, &offset, &unused, &unused);
    char *state = (char *)context->uc_mcontext.fpregs;
    uint64_t *present = (uint64_t *)(state + COMPONENTS_PRESENT);
    uint32_t *rights = (uint32_t *)(state + offset);
    *rights = (*present >> RIGHTS_COMPONENT & 1 ? *rights : 0) &
              ~(3U << 2 * access_key | 3U << 2 * write_key);
    if (are_closed)
        *rights |= PKEY_DISABLE_ACCESS << 2 * access_key | PKEY_DISABLE_WRITE << 2 * write_key;
    *present |= 1 << RIGHTS_COMPONENT;
}

// Every handler starts with all keys closed, and may have blocked the signals that we need. If it
// jumps out instead of returning, the thread is just no longer watched.
static bool enter_handler(void) {
    struct thread *self = this_thread();
    bool was_trapping = self->traps_calls;
    self->traps_calls = false;
    set_keys(false);
    return was_trapping;
}

static void leave_handler(bool was_trapping) {
    struct thread *self = this_thread();
    if (!has_real_keys)
        set_keys(was_trapping && self->is_watched && !self->is_stepping);
    self->traps_calls = was_trapping && self->is_watched;
}

static void give_up(ucontext_t *context) {
    struct thread *self = this_thread();
    lapses += self->is_watched;
    self->is_watched = false;
    set_saved_keys(context, false);
}

static bool spend(void) {
    struct thread *self = this_thread();
    return self->is_watched &&
           __atomic_sub_fetch(self->allowance, has_real_keys ? 1 : COST_WITHOUT_KEYS,
                              __ATOMIC_RELAXED) > 0;
}

// These would act on the handler's own state, or upset what the watch relies on.
static bool needs_own_context(long call) {
    static const long CALLS[] = {
        SYS_clone,        SYS_fork,           SYS_vfork,         SYS_execve,      SYS_execveat,
        SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn,  SYS_sigaltstack, SYS_prctl,
        SYS_arch_prctl,   SYS_seccomp,        SYS_pkey_mprotect, SYS_pkey_alloc};
    bool is_listed = call > SYS_rseq; // from io_uring and clone3 on, and any that is yet to come
    for (size_t i = 0; i < COUNT_OF(CALLS); i++)
        is_listed |= call == CALLS[i];
    return is_listed;
}

static bool on_system_call(const siginfo_t *info, ucontext_t *context) {
    struct thread *self = this_thread();
    greg_t *r = context->uc_mcontext.gregs;
    if (info->si_code != SENT_BY_DISPATCH)
        return false;
    if (needs_own_context(r[REG_RAX]) || !spend()) {
        give_up(context);
        r[REG_RIP] -= SYSCALL_BYTES;
        return true;
    }
    long result =
        syscall(r[REG_RAX], r[REG_RDI], r[REG_RSI], r[REG_RDX], r[REG_R10], r[REG_R8], r[REG_R9]);
    r[REG_RAX] = result == -1 ? -errno : result;
    set_saved_keys(context, self->is_watched);
    return true;
}

static bool on_trap(const siginfo_t *info, ucontext_t *context) {
    struct thread *self = this_thread();
    if (!self->is_stepping || info->si_code != TRAP_TRACE)
        return false;
    self->is_stepping = false;
    context->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
    set_saved_keys(context, self->is_watched);
    return true;
}

bool thread_watch_step(const siginfo_t *info, ucontext_t *context, bool is_on_watched_page) {
    struct thread *self = this_thread();
    if (has_real_keys ? info->si_code != SEGV_PKUERR ||
                            ((int)info->si_pkey != access_key && (int)info->si_pkey != write_key)
                      : !is_on_watched_page || !self->is_watched)
        return false;
    set_saved_keys(context, false);
    if (!spend()) {
        give_up(context);
        return true;
    }
    self->is_stepping = true;
    context->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
    return true;
}

// Its requests may complete on the thread's way out of any interrupt, with the keys closed.
static bool may_use_io_uring(void) {
    DIR *files = opendir("/proc/self/fd");
    bool is_found = !files;
    for (const struct dirent *entry; !is_found && (entry = readdir(files));) {
        char target[sizeof "anon_inode:[io_uring]"] = "";
        is_found = readlinkat(dirfd(files), entry->d_name, target, sizeof target - 1) > 0 &&
                   !strcmp(target, "anon_inode:[io_uring]");
    }
    if (files)
        closedir(files);
    return is_found;
}

// A thread with a stack for signals may be short of room on its own, or on that one.
static bool can_take_traps(void) {
    sigset_t blocked;
    stack_t stack;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return !sigismember(&blocked, SIGSEGV) && !sigismember(&blocked, SIGSYS) &&
           !sigismember(&blocked, SIGTRAP) && !sigaltstack(NULL, &stack) &&
           (stack.ss_flags & SS_DISABLE);
}

static int is_transport(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    const char *name = path_basename(object->dlpi_name);
    return starts_with(name, "libmpi") || starts_with(name, "libuct") ||
           starts_with(name, "libfabric");
}

// Unlike a key, mprotect holds for other threads, and for the ranks that read our memory directly.
static bool is_alone(void) {
    return count_threads() == 1 + workers_helper_count() && !dl_iterate_phdr(is_transport, NULL);
}

void thread_watch_begin(int32_t *allowance) {
    if (!has_begun) {
        if (pthread_key_create(&state_key, end_thread))
            return;
        signals_filter(SIGSYS, on_system_call);
        signals_filter(SIGTRAP, on_trap);
        has_begun = true;
    }
    if (!pthread_getspecific(state_key) && pthread_setspecific(state_key, NEW(struct thread)))
        return;
    struct thread *self = this_thread();
    // Every thread's handlers need their keys opened, whether or not this one can be watched.
    bool is_safe = signals_bracket(enter_handler, leave_handler);
    self->allowance = allowance;
    self->is_watched =
        __atomic_sub_fetch(allowance, COST_OF_BEGINNING, __ATOMIC_RELAXED) > 0 && is_safe &&
        (has_real_keys || is_alone()) && can_take_traps() && !may_use_io_uring() &&
        !prctl(SET_DISPATCH, DISPATCH_ON, signals_restorer(), RESTORER_BYTES, &self->traps_calls);
    lapses += !self->is_watched;
    set_keys(self->is_watched);
    self->traps_calls = self->is_watched;
}

void thread_watch_end(void) {
    struct thread *self = this_thread();
    if (!self->is_watched)
        return;
    self->traps_calls = self->is_watched = false;
    set_keys(false);
}

uint64_t thread_watch_lapses(void) {
    return lapses;
}
