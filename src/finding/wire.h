// wire.h: what a checked process tells the supervisor.
//
// Each process connects to a socket and sends a message for each new fact. Counts live in a table
// of shared memory (counters.h), so they cost no system call and are exact even if the process is
// killed.
#pragma once

#include "base/cursor.h"
#include "base/text.h"
#include "finding/finding.h"

#include <sys/socket.h>
#include <sys/un.h>

#define ENV_SOCKET "WARPCHECK_SOCKET"

enum counter {
    COUNTER_LAUNCH, // the number of the launch that is running, or 0
    COUNTER_KERNEL, // the counter of that launch's kernel
    COUNTER_BLOCKS_STARTED,
    COUNTER_BLOCKS,
    COUNTER_FINISHED,      // the process has judged its leaks
    COUNTER_EXEMPTED,      // uses of unwritten padding by CUB and Thrust
    COUNTER_OPERATORS,     // of PyTorch's, that ran on the host
    COUNTER_LIBRARY_CALLS, // likewise
    COUNTER_FIRST_FREE,
    COUNTER_CAPACITY = 1 << 20,
};

// A kernel has a run of counters.
enum {
    KERNEL_LAUNCHES,
    KERNEL_RUNNING, // of those, not known to have ended
    KERNEL_PARTLY,  // checked for memory faults, but for some instructions
    KERNEL_PATCHED, // checked as machine code, which shows only global accesses
    KERNEL_CHECKED, // the first of one for each check: the launches that it covered
    KERNEL_DEEP_LAUNCHES = KERNEL_CHECKED + CHECK_COUNT, // that a GPU handed over to the CPU engine
    KERNEL_DEEP_BLOCKS,                                  // that ran to their end there
    KERNEL_DEEP_BLOCKS_OF,                               // that those launches had
    KERNEL_COUNTERS,
};

enum message_type {
    MESSAGE_FINDING,         // counted by `counter`
    MESSAGE_KERNEL,          // `text` names it, and `detail` may qualify its coverage
    MESSAGE_NOTE,            // `text`; the finding's sites say where
    MESSAGE_REFUSAL,         // likewise, for something that warpcheck cannot do
    MESSAGE_FOREIGN_RUNTIME, // the file `text` has a CUDA runtime that was not taken over
    MESSAGE_WHEREABOUTS,     // the sites say where threads of the kernel `counter` are just now
    MESSAGE_HOST_RANGE,      // a copy uses `place` in the file `text`, as its `detail`; it may be a
                             // finding
    MESSAGE_STALL,           // a note that cannot wait for the run to end
    MESSAGE_SETTLED,         // a launch is over, and the finding `counter` stands, with this layout
    MESSAGE_TYPE_COUNT,
};

struct host_place {
    uint64_t code; // where the function is whose frame holds the data; 0 for static data
    int64_t data;  // from the frame's top, or else an address in the file
};

struct message {
    enum message_type type;
    uint32_t counter;
    const char *text, *detail;
    struct finding finding;
    struct host_place place;
};

void wire_write(const struct message *message, struct text *out);

enum wire_status { WIRE_OK, WIRE_INCOMPLETE, WIRE_DAMAGED };
// Reads one message, with its strings in the arena. The cursor moves only on success.
enum wire_status wire_read(struct cursor *in, struct arena *arena, struct message *message);

// The socket has an abstract name, which leaves nothing to clean up.
socklen_t wire_address(const char *name, struct sockaddr_un *address);
