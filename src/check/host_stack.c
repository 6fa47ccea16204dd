#include "check/host_stack.h"

#include "base/map.h"
#include "check/libraries/ranges.h"

#include <link.h>
#include <pthread.h>
#include <unwind.h>

enum { MAX_FRAMES = 49, MAX_RETURNS = 64, TRAILS_KEPT = 16 };

_Thread_local struct exit_handler host_stack_exit_handler;

// The bounds of our own code, from the linker.
extern const char own_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char own_end[] __asm__("__etext") __attribute__((visibility("hidden")));

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map stacks, real_paths;

// Where the return addresses of a stack lay. Unwinding takes microseconds, which is more than a
// launch on a GPU does. But each return address fixes the size of a frame, and so the place of the
// next: if they are all still there, the stack is the same.
struct trail {
    const void *start, *stub;
    const struct host_stack *stack;
    size_t count; // more than MAX_RETURNS if it is of no use
    struct {
        const uintptr_t *place;
        uintptr_t address;
    } returns[MAX_RETURNS];
};

static struct trail trails[TRAILS_KEPT];
static size_t trail_count;

struct walk {
    struct trail *trail;
    uintptr_t addresses[MAX_FRAMES];
    size_t count;
    uintptr_t stub;
    bool wants_fault, saw_exit_handler;
};

bool is_own_code(const void *address) {
    return address >= (const void *)own_start && address < (const void *)own_end;
}

static void extend_trail(struct trail *trail, struct _Unwind_Context *context, uintptr_t address) {
    const uintptr_t *place = (const uintptr_t *)_Unwind_GetCFA(context) - 1;
    if (!trail || !address || (const void *)place < trail->start)
        return;
    if (trail->count >= MAX_RETURNS || *place != address) {
        trail->count = MAX_RETURNS + 1;
        return;
    }
    trail->returns[trail->count].place = place;
    trail->returns[trail->count++].address = address;
}

static bool is_retraced(const struct trail *trail, const void *start, const void *stub) {
    if (trail->start != start || trail->stub != stub)
        return false;
    for (size_t i = 0; i < trail->count; i++)
        if (*trail->returns[i].place != trail->returns[i].address)
            return false;
    return true;
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *argument) {
    struct walk *walk = argument;
    int is_exact = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &is_exact),
              function = _Unwind_GetRegionStart(context);
    if (walk->wants_fault && !is_exact)
        return _URC_NO_REASON;
    walk->wants_fault = false;
    extend_trail(walk->trail, context, address);
    if (!address || is_own_code((const void *)address))
        return _URC_NO_REASON;
    walk->saw_exit_handler |= function == (uintptr_t)host_stack_exit_handler.function;
    walk->addresses[walk->count++] = address - !is_exact;
    if (function == walk->stub)
        walk->count = 0;
    return walk->count == MAX_FRAMES - 2 ? _URC_END_OF_STACK : _URC_NO_REASON;
}

struct search {
    uintptr_t address, load_address;
    const char *name;
};

// dladdr would also search the object's symbols, of which a large library has many thousands.
static int search_object(struct dl_phdr_info *object, size_t size, void *argument) {
    (void)size;
    struct search *search = argument;
    *search = (struct search){search->address, object->dlpi_addr, object->dlpi_name};
    for (const Elf64_Phdr *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD &&
            search->address - object->dlpi_addr - part->p_vaddr < part->p_memsz)
            return true;
    return false;
}

struct host_frame host_locate(const void *address) {
    struct search found = {(uintptr_t)address};
    if (!dl_iterate_phdr(search_object, &found))
        return (struct host_frame){NULL, (uint64_t)address};
    const char *name = found.name[0] ? found.name : "/proc/self/exe";
    pthread_mutex_lock(&lock);
    void **path = map_place_string(&real_paths, name);
    if (!*path && !(*path = realpath(name, NULL)))
        *path = xstrdup(name);
    struct host_frame frame = {*path, (uint64_t)address - found.load_address};
    pthread_mutex_unlock(&lock);
    return frame;
}

const char *host_module_at(const void *address) {
    return host_locate(address).module;
}

static const struct host_stack *intern(const uintptr_t *addresses, size_t count) {
    pthread_mutex_lock(&lock);
    struct host_stack *stack = map_get(&stacks, addresses, count * sizeof *addresses);
    pthread_mutex_unlock(&lock);
    if (stack)
        return stack;
    stack = xcalloc(1, sizeof *stack + count * sizeof *stack->frames);
    for (; stack->count < count; stack->count++) {
        stack->frames[stack->count] = host_locate((const void *)addresses[stack->count]);
        if (addresses[stack->count] == (uintptr_t)host_stack_exit_handler.argument)
            stack->frames[stack->count].function = "the destructor of";
    }
    pthread_mutex_lock(&lock);
    *map_place(&stacks, addresses, count * sizeof *addresses) = stack;
    pthread_mutex_unlock(&lock);
    return stack;
}

// An exit handler was called by the C library, whose frames are the first from that library on.
static void insert_below_exit(struct walk *walk, const void *address) {
    const char *library = host_module_at((const void *)exit);
    size_t at = 0;
    while (at < walk->count && host_module_at((const void *)walk->addresses[at]) != library)
        at++;
    memmove(&walk->addresses[at + 1], &walk->addresses[at],
            (walk->count++ - at) * sizeof(uintptr_t));
    walk->addresses[at] = (uintptr_t)address;
}

static const struct host_stack *capture(struct walk walk) {
    _Unwind_Backtrace(visit_frame, &walk);
    struct exit_handler handler = host_stack_exit_handler;
    if (handler.function && !walk.saw_exit_handler)
        insert_below_exit(&walk, (const void *)handler.function);
    if (handler.argument && host_module_at(handler.argument))
        insert_below_exit(&walk, handler.argument);
    return intern(walk.addresses, walk.count);
}

static const struct host_stack *capture_or_recall(const void *stub) {
    if (host_stack_exit_handler.function)
        return capture((struct walk){.stub = (uintptr_t)stub});
    struct trail trail;
    trail.start = __builtin_frame_address(0);
    trail.stub = stub;
    trail.stack = NULL;
    trail.count = 0;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < MIN(trail_count, TRAILS_KEPT) && !trail.stack; i++)
        if (is_retraced(&trails[i], trail.start, stub))
            trail.stack = trails[i].stack;
    pthread_mutex_unlock(&lock);
    if (trail.stack)
        return trail.stack;
    trail.stack = capture((struct walk){&trail, .stub = (uintptr_t)stub});
    pthread_mutex_lock(&lock);
    if (trail.count <= MAX_RETURNS)
        trails[trail_count++ % TRAILS_KEPT] = trail;
    pthread_mutex_unlock(&lock);
    return trail.stack;
}

const struct host_stack *host_stack_capture(const void *stub) {
    return stack_in_ranges(capture_or_recall(stub));
}

const struct host_stack *host_stack_capture_fault(void) {
    return capture((struct walk){.wants_fault = true});
}

struct frame_search {
    uint64_t address, code, top;
};

// The unwinder gives each frame's bottom, which is the top of the one before it.
static _Unwind_Reason_Code pass_frame(struct _Unwind_Context *context, void *argument) {
    struct frame_search *search = argument;
    if (_Unwind_GetCFA(context) > search->address) {
        search->top = _Unwind_GetCFA(context);
        return _URC_END_OF_STACK;
    }
    search->code = _Unwind_GetIP(context) - 1;
    return _URC_NO_REASON;
}

struct host_frame host_frame_holding(uint64_t address, int64_t *offset) {
    struct frame_search search = {address};
    _Unwind_Backtrace(pass_frame, &search);
    *offset = (int64_t)(address - search.top);
    return search.top ? host_locate((const void *)search.code) : (struct host_frame){0};
}
