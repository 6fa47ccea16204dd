// finding.h: a fault in the user's program, as it travels from the program to the report.
#pragma once

#include "base/arena.h"
#include "finding/layout.h"

// clang-format off
#define CHECKS(X) \
    X(MEMORY, "memory") X(UNINIT, "uninit") X(RACE, "race") X(SYNC, "sync") X(API, "api") X(LEAK, "leak") \
    X(NAN, "nan")

#define FINDING_KINDS(X) /* id, name, the check that finds it or 0 for always, is an error, summary, remedy */ \
    X(OUT_OF_BOUNDS, "out-of-bounds", CHECK_BIT(MEMORY), true, \
      "An access outside the object that the pointer came from", \
      "Compare the index with the size that was allocated, and guard the threads past the end") \
    X(MISALIGNED, "misaligned", CHECK_BIT(MEMORY), true, \
      "An address that is not a multiple of the access size", \
      "Align the object or the offset to the type, or access it as a narrower type") \
    X(USE_AFTER_FREE, "use-after-free", CHECK_BIT(MEMORY), true, \
      "An access to memory that has been freed", \
      "Free the buffer only after the last work that uses it") \
    X(USE_AFTER_SCOPE, "use-after-scope", CHECK_BIT(MEMORY), true, \
      "An access to the locals of a function that has returned", \
      "Return the value itself, or let the caller own the storage") \
    X(INVALID_FREE, "invalid-free", CHECK_BIT(MEMORY), true, \
      "A free of anything but the start of a live allocation", \
      "Free the pointer that the allocator returned, once, with the matching call") \
    X(HOST_ACCESS, "host-access", CHECK_BIT(MEMORY), true, \
      "Host code touches memory that only the device can use", \
      "Copy the data with cudaMemcpy, or allocate it with cudaMallocManaged") \
    X(LEAK, "leak", CHECK_BIT(LEAK), false, \
      "An allocation that is never freed", \
      "Free it before the program ends") \
    X(API_ERROR, "api-error", CHECK_BIT(API), true, \
      "A CUDA call fails", \
      "Mend the cause that the message gives, and test each call's result") \
    X(ASSERT, "assert", 0, true, \
      "A device assertion fails, or a kernel traps", \
      "Find the input that breaks the condition; warpcheck debug stops at that thread") \
    X(UNINIT, "uninit", CHECK_BIT(UNINIT), true, \
      "A value from unwritten memory is used", \
      "Write or clear the memory before it is read, and check the size of any copy into it") \
    X(RACE, "race", CHECK_BIT(RACE), true, \
      "Conflicting accesses that nothing orders", \
      "Order the two accesses with a barrier, an event or a wait, or make both atomic") \
    X(BARRIER_DIVERGENCE, "barrier-divergence", CHECK_BIT(SYNC), true, \
      "Threads of a block meet at different barriers", \
      "Move the barrier out of the branch, so that every thread reaches the same one") \
    X(WARP_MASK, "warp-mask", CHECK_BIT(SYNC), true, \
      "A warp operation does not agree with its mask", \
      "Give a mask that names exactly the lanes which reach the operation") \
    X(DEADLOCK, "deadlock", 0, true, \
      "No thread can make progress", \
      "See what each group of threads waits for, and which thread should have provided it") \
    X(DIVIDE_BY_ZERO, "divide-by-zero", CHECK_BIT(MEMORY), true, \
      "The result of an integer division by zero is used", \
      "Test the divisor first, and decide what the result should be when it is zero") \
    X(NAN, "nan", CHECK_BIT(NAN), false, \
      "Arithmetic makes a NaN, which reaches global memory or becomes an integer", \
      "Keep the operands within the operation's domain, or test the result with isnan")

#define AS_CHECK(id, ...) CHECK_##id,
#define AS_FINDING_KIND(id, ...) FINDING_##id,
enum check { CHECKS(AS_CHECK) CHECK_COUNT };
enum finding_kind { FINDING_KINDS(AS_FINDING_KIND) FINDING_KIND_COUNT };
// clang-format on

#define CHECK_BIT(id) (1U << CHECK_##id)
enum { ALL_CHECKS = (1U << CHECK_COUNT) - 1 };

struct finding_kind_info {
    const char *name;
    unsigned check;
    bool is_error;
    const char *summary, *remedy;
};

extern const struct finding_kind_info finding_kinds[FINDING_KIND_COUNT];
extern const char *const check_names[CHECK_COUNT];

enum finding_kind finding_kind_named(const char *name); // FINDING_KIND_COUNT if there is none

// Text may hold mangled names between these marks; the reader demangles them.
#define MARK_FUNCTION "\001"
#define MARK_VARIABLE "\002"
#define MARK_END "\003"
#define FUNCTION_NAME MARK_FUNCTION "%s" MARK_END
#define VARIABLE_NAME MARK_VARIABLE "%s" MARK_END

// A device frame comes with its function and line. A host frame comes as a module and an address
// relative to where that was loaded, and the reader looks up the rest.
struct finding_frame {
    const char *function, *file, *module; // each may be NULL
    uint32_t line, column;
    uint64_t address;
    // The reader adds these.
    const char *symbol; // `function` before it was demangled
    uint64_t offset;    // `address` from the start of the module, which differs unless that is PIE
};

struct finding_stack {
    struct finding_frame *items; // innermost first
    size_t count;
};

struct finding_site {
    const char *role;  // for scripts: "read", "launch", "free"...
    const char *label; // for people: "buffer allocated"
    bool is_culprit;   // part of the fault itself, rather than of its background
    bool on_device, has_thread;
    uint32_t thread[3], block[3];
    struct finding_stack frames;
    struct finding_stack all_frames; // the reader's: with those that it hides from `frames`
    const char *range;               // the program's own names for what it was doing; may be NULL
    const char *stream;              // "stream 'upload'", if that matters
};

// What the message says in words, for formats that want it in fields. Each may be left out.
struct finding_facts {
    uint64_t address, size; // of the access, or of what leaked
    const char *space;      // "global", "shared", "local" or "constant"
    const char *call;       // the API function that failed
    const char *error_name, *error_text;
    uint32_t error_code;
    const char *object; // that the layout is of: "a 4,000-byte buffer"
};

enum { MAX_FINDING_SITES = 12 };

// How far apart the threads of a race within one launch are.
enum breadth { BREADTH_NONE, BREADTH_WARP, BREADTH_BLOCK, BREADTH_GRID };

#define CAUSE_MISSING_BARRIER "missing-barrier"

struct finding {
    enum finding_kind kind;
    const char *message;
    const char *advice;  // may be NULL
    const char *variant; // findings at the same lines stay apart if this differs; may be NULL
    uint64_t order[3];   // of several at the same lines, the lowest is shown
    struct {
        struct finding_site items[MAX_FINDING_SITES];
        size_t count;
    } sites;
    struct finding_facts facts;
    bool is_doubtful;     // probably a fault, but it might be meant
    bool is_provisional;  // the end of its launch may yet withdraw it
    enum breadth breadth; // the broadest is shown, since its remedy mends the others too
    const char *cause;    // for scripts, a name for what the advice says; may be NULL
    struct layout layout;
};

static inline bool finding_is_error(const struct finding *finding) {
    return finding_kinds[finding->kind].is_error && !finding->is_doubtful;
}
