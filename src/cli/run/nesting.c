#include "cli/run/nesting.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/arena.h"
#include "finding/link.h"
#include "finding/settings.h"

static void remove_entry(struct arena *arena, const char *name, const char *entry) {
    const char *kept = "";
    for (char *rest = arena_strdup(arena, getenv(name) ?: ""), *each; (each = strsep(&rest, ":"));)
        if (*each && strcmp(each, entry) != 0)
            kept = arena_printf(arena, "%s%s%s", kept, *kept ? ":" : "", each);
    if (*kept)
        setenv(name, kept, true);
    else
        unsetenv(name);
}

void nesting_leave_outer(char **argv) {
    if (!*(getenv(ENV_KEEP) ?: ""))
        return;
    struct arena arena = {0};
    for (char *rest = arena_strdup(&arena, getenv(ENV_KEEP)), *name; (name = strsep(&rest, ":"));) {
        const char *entry = getenv(arena_printf(&arena, ENV_ADDS "%s", name));
        if (entry)
            remove_entry(&arena, name, entry);
        else if (strcmp(name, ENV_SOCKET) != 0 && strcmp(name, ENV_DRIVER) != 0)
            unsetenv(name);
    }
    arena_deinit(&arena);
    setenv(ENV_KEEP, "", true);
    char *self = realpath("/proc/self/exe", NULL);
    if (self)
        execv(self, argv);
    free(self);
}

void nesting_tell_outer(const char *program) {
    if (!getenv(ENV_SOCKET))
        return;
    void (*on_exhaustion)(const char *) = alloc_on_exhaustion;
    struct text note = {0};
    text_printf(&note, "%s ran under a warpcheck of its own, whose report stands for it", program);
    link_send(&(struct message){MESSAGE_NOTE, .text = note.bytes});
    *link_counter(COUNTER_FINISHED) = 1;
    link_forget();
    alloc_on_exhaustion = on_exhaustion;
    text_deinit(&note);
}
