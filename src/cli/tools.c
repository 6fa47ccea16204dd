#include "cli/tools.h"

#include "base/text.h"
#include "base/vec.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

// Returns an errno value.
static int start(const char *const *command, const char *setting, int output, pid_t *child) {
    VEC(const char *) settings = {0};
    for (char **each = environ; *each; each++)
        vec_push(&settings, *each);
    vec_push(&settings, setting);
    vec_push(&settings, NULL);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int failure =
        posix_spawnp(child, command[0], &actions, NULL, (char **)command, (char **)settings.items);
    posix_spawn_file_actions_destroy(&actions);
    vec_deinit(&settings);
    return failure;
}

char *tool_output(struct arena *arena, const char *const *command, const char *setting) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return NULL;
    pid_t child = 0;
    int failure = start(command, setting, ends[1], &child);
    close(ends[1]);
    struct text output = {0};
    char chunk[PAGE_BYTES];
    for (ssize_t got; (got = read(ends[0], chunk, sizeof chunk)) > 0;)
        text_append(&output, chunk, (size_t)got);
    close(ends[0]);
    if (!failure)
        waitpid(child, NULL, 0);
    char *kept = failure ? NULL : arena_strdup(arena, text_string(&output));
    text_deinit(&output);
    errno = failure;
    return kept;
}

const char *default_gdb(void) {
    return getenv("WARPCHECK_GDB") ?: "gdb";
}

struct err *cannot_run_gdb(const char *gdb) {
    return err_create(ERR_OS, "cannot run %s: %s; install gdb %d or newer, or name one with --gdb",
                      gdb, strerror(errno), OLDEST_GDB);
}

// The last word of a line such as: GNU gdb (Debian 13.1-3) 13.1
static const char *version_in(struct arena *arena, const char *output) {
    const char *banner = strstr(output, "GNU gdb");
    return banner ? strrchr(arena_strndup(arena, banner, strcspn(banner, "\n")), ' ') + 1 : NULL;
}

struct err *check_gdb(struct arena *arena, const char *gdb, struct gdb_facts *facts) {
    // The mark is in two pieces, so that a complaint that quotes the command does not hold it.
    static const char QUESTION[] = "python print('python' + '-in-gdb', gdb.VERSION)";
    *facts = (struct gdb_facts){0};
    const char *output = tool_output(
        arena, (const char *[]){gdb, "-nx", "-batch", "-ex", QUESTION, "-ex", "show version", NULL},
        NULL);
    if (!output)
        return cannot_run_gdb(gdb);
    const char *answer = strstr(output, "python-in-gdb ");
    *facts = (struct gdb_facts){version_in(arena, output), answer != NULL};
    if (!answer)
        return err_create(ERR_UNSUPPORTED,
                          "%s cannot run Python, which warpcheck's commands need; install the full "
                          "gdb package (not gdb-minimal), or name another with --gdb",
                          gdb);
    long major = strtol(answer + strcspn(answer, "0123456789"), NULL, 10);
    if (major < OLDEST_GDB)
        return err_create(ERR_UNSUPPORTED,
                          "%s is version %ld; install gdb %d or newer, or name one with --gdb", gdb,
                          major, OLDEST_GDB);
    return NULL;
}

static struct err *check_tool(struct arena *arena, const char *name, const char *role) {
    if (tool_output(arena, (const char *[]){name, "--version", NULL}, NULL))
        return NULL;
    return err_create(ERR_OS,
                      "cannot run the %s, %s, which describes kernels to gdb: %s; install binutils",
                      role, name, strerror(errno));
}

struct err *check_binutils(struct arena *arena) {
    return check_tool(arena, "as", "assembler") ?: check_tool(arena, "ld", "linker");
}
