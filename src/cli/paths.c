#include "cli/paths.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_runnable(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *path_of_program(struct arena *arena, const char *name) {
    if (strchr(name, '/'))
        return name;
    for (const char *folder = getenv("PATH") ?: "/usr/bin:/bin"; *folder;
         folder += *folder == ':') {
        int length = (int)strcspn(folder, ":");
        const char *path = length ? arena_printf(arena, "%.*s/%s", length, folder, name) : "";
        if (is_runnable(path))
            return path;
        folder += length;
    }
    return arena_printf(arena, "./%s", name);
}

const char *path_of_self(struct arena *arena) {
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return NULL;
    const char *kept = arena_strdup(arena, self);
    free(self);
    return kept;
}

struct err *path_of_own_file(struct arena *arena, const char *name, const char **path) {
    const char *self = path_of_self(arena);
    if (!self)
        return err_create(ERR_OS, "cannot find warpcheck's own files: %s; is /proc mounted?",
                          strerror(errno));
    *path = arena_printf(arena, "%.*s../lib/warpcheck/%s", (int)(path_basename(self) - self), self,
                         name);
    if (access(*path, R_OK))
        return err_create(ERR_OS, "cannot read %s: %s; build or install warpcheck again", *path,
                          strerror(errno));
    if (strchr(*path, ':'))
        return err_create(ERR_UNSUPPORTED,
                          "the dynamic linker cannot use %s, because of its colon; move warpcheck",
                          *path);
    return NULL;
}
