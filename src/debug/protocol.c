#include "debug/protocol.h"

#include "base/text.h"

// gdb breaks here and fills in the answer. Being weak, it is never inlined or cloned.
__attribute__((visibility("default"), weak)) void warpcheck_hook_gdb(const struct event *question,
                                                                     struct event *answer) {
    __asm__ volatile("" : : "r"(question), "r"(answer) : "memory");
}

struct event tell_gdb(enum event_kind kind, uint64_t first, uint64_t second) {
    struct event answer = {0};
    warpcheck_hook_gdb(&(struct event){kind, {first, second}}, &answer);
    return answer;
}

void tell_user(const char *format, ...) {
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    tell_gdb(EVENT_SAY, (uintptr_t)text_string(&text), 0);
    text_deinit(&text);
}
