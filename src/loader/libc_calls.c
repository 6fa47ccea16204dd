#include "loader/libc_calls.h"

#include <dlfcn.h>
#include <string.h>

__attribute__((visibility("default"))) struct libc_slot *LIBC_SLOTS;

void libc_call_redirect(const char *name, void *hook, void *real) {
    struct libc_slot *slot = LIBC_SLOTS;
    while (slot && slot->name && strcmp(slot->name, name) != 0)
        slot++;
    if (!slot || !slot->target) {
        *(void **)real = dlsym(RTLD_DEFAULT, name);
        return;
    }
    *(void **)real = slot->target;
    slot->target = hook;
}
