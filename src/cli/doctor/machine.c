#include "cli/doctor/doctor.h"
#include "cli/spawn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

char *output_of(struct arena *arena, char *const *command, char *setting) {
    VEC(char *) settings = {0};
    for (char **each = environ; *each; each++)
        vec_push(&settings, *each);
    vec_push(&settings, setting);
    vec_push(&settings, NULL);
    int ends[2] = {-1, -1};
    pid_t child = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    bool has_started = !pipe2(ends, O_CLOEXEC) &&
                       !posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) &&
                       !posix_spawnp(&child, command[0], &actions, NULL, command, settings.items);
    close(ends[1]);
    struct text output = {0};
    char chunk[PAGE_BYTES];
    for (ssize_t got; (got = read(ends[0], chunk, sizeof chunk)) > 0;)
        text_append(&output, chunk, (size_t)got);
    close(ends[0]);
    if (has_started)
        waitpid(child, NULL, 0);
    char *kept = has_started ? arena_strdup(arena, text_string(&output)) : NULL;
    text_deinit(&output);
    posix_spawn_file_actions_destroy(&actions);
    vec_deinit(&settings);
    return kept;
}

// These few calls of the driver's API need none of its types.
static void ask_driver(struct examination *e) {
    enum { ATTRIBUTE_MAJOR = 75, ATTRIBUTE_MINOR = 76, NAME_BYTES = 256 };
    void *driver = dlopen(e->machine.driver, RTLD_LAZY);
    if (!driver)
        return;
    int (*init)(unsigned) = dlsym(driver, "cuInit"),
        (*get_count)(int *) = dlsym(driver, "cuDeviceGetCount"),
        (*get_version)(int *) = dlsym(driver, "cuDriverGetVersion"),
        (*get_name)(char *, int, int) = dlsym(driver, "cuDeviceGetName"),
        (*get_attribute)(int *, int, int) = dlsym(driver, "cuDeviceGetAttribute");
    int version = 0, count = 0;
    if (get_version && !get_version(&version))
        e->machine.driver_version =
            arena_printf(&e->arena, "%d.%d", version / 1000, version % 1000 / 10);
    if (!init || !get_count || !get_name || !get_attribute || init(0) || get_count(&count))
        return;
    for (int device = 0; device < count; device++) {
        char name[NAME_BYTES] = "";
        int major = 0, minor = 0;
        get_name(name, sizeof name - 1, device);
        get_attribute(&major, ATTRIBUTE_MAJOR, device);
        get_attribute(&minor, ATTRIBUTE_MINOR, device);
        vec_push(&e->machine.gpus, arena_printf(&e->arena, "%s (sm_%d%d)", name, major, minor));
    }
}

static void ask_gdb(struct examination *e) {
    char *answer = output_of(&e->arena,
                             (char *[]){"gdb", "-nx", "-batch", "-ex", "python print('has Python')",
                                        "-ex", "show version", NULL},
                             NULL);
    char *version = answer ? strstr(answer, "GNU gdb") : NULL;
    if (!version)
        return;
    e->machine.gdb_has_python = starts_with(answer, "has Python");
    version[strcspn(version, "\n")] = '\0';
    e->machine.gdb_version = strrchr(version, ' ') + 1;
}

void examine_machine(struct examination *e) {
    struct engine engine = {0};
    err_destroy(engine_choose(&engine));
    e->machine.driver = arena_strdup(&e->arena, engine.driver);
    free(engine.driver);
    if (e->machine.driver)
        ask_driver(e);
    ask_gdb(e);
    e->machine.has_compiler = !access(spawn_find_program(&e->arena, "cc"), X_OK);
}
