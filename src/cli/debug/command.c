// warpcheck debug, and warpcheck-gdb: becomes gdb, with our commands loaded.
#include "cli/commands.h"
#include "cli/debug/assistant.h"
#include "cli/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OLDEST_GDB = 13 };

struct invocation {
    struct arena arena;
    const char *gdb;
    string_list ours, gdbs; // arguments
    bool speaks_mi;
};

static bool names_mi(const char *argument, const char *before) {
    const char *value = strchr(argument, '=');
    bool is_choice = starts_with(before, "-i") || starts_with(before, "--i");
    if (value && (starts_with(argument, "-i") || starts_with(argument, "--i")))
        return starts_with(value + 1, "mi");
    return (is_choice && starts_with(argument, "mi")) || starts_with(argument, "new-ui mi");
}

// --help and --version are left to gdb, whose version IDEs ask for.
static const struct option_row *our_option(struct arena *arena, const char *argument) {
    if (!starts_with(argument, "--") || !strcmp(argument, "--help") ||
        !strcmp(argument, "--version"))
        return NULL;
    return options_find(RUN_OPTIONS,
                        arena_strndup(arena, argument + 2, strcspn(argument + 2, "=")));
}

static struct err *sort_arguments(struct invocation *call, char **argument) {
    for (bool is_for_program = false; *++argument;) {
        const struct option_row *row = is_for_program ? NULL : our_option(&call->arena, *argument);
        bool names_gdb = !is_for_program && !strcmp(*argument, "--gdb");
        bool takes_next = names_gdb || (row && row->argument && row->argument[0] != '[' &&
                                        !strchr(*argument, '='));
        if (takes_next && !argument[1])
            return err_create(ERR_MALFORMED, "%s needs a value; see warpcheck debug --help",
                              *argument);
        if (names_gdb) {
            call->gdb = *++argument;
        } else if (!is_for_program && starts_with(*argument, "--gdb=")) {
            call->gdb = strchr(*argument, '=') + 1;
        } else if (row) {
            vec_push(&call->ours, *argument);
            if (takes_next)
                vec_push(&call->ours, *++argument);
        } else {
            call->speaks_mi |= !is_for_program && names_mi(*argument, argument[-1]);
            is_for_program |= !strcmp(*argument, "--args") || !strcmp(*argument, "-args");
            vec_push(&call->gdbs, *argument);
        }
    }
    return NULL;
}

// Returns an errno value.
static int read_output(const char *const *command, struct text *output) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return errno;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t child = 0;
    int failure = posix_spawnp(&child, command[0], &actions, NULL, (char **)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    char bytes[PAGE_BYTES];
    for (ssize_t count; (count = read(ends[0], bytes, sizeof bytes)) > 0;)
        text_append(output, bytes, (size_t)count);
    close(ends[0]);
    if (!failure)
        waitpid(child, NULL, 0);
    return failure;
}

static struct err *judge_gdb(const char *gdb, int failure, const char *output) {
    const char *version = strstr(output, "python-in-gdb ");
    if (failure)
        return err_create(ERR_OS,
                          "cannot run %s: %s; install gdb %d or newer, or name one with --gdb", gdb,
                          strerror(failure), OLDEST_GDB);
    if (!version)
        return err_create(ERR_UNSUPPORTED,
                          "%s cannot run Python, which warpcheck's commands need; install the full "
                          "gdb package (not gdb-minimal), or name another with --gdb",
                          gdb);
    long major = strtol(version + strcspn(version, "0123456789"), NULL, 10);
    if (major < OLDEST_GDB)
        return err_create(ERR_UNSUPPORTED,
                          "%s is version %ld; install gdb %d or newer, or name one with --gdb", gdb,
                          major, OLDEST_GDB);
    return NULL;
}

static struct err *check_gdb(const char *gdb) {
    const char *command[] = {
        gdb, "-nx", "-batch", "-ex", "python print('python' + '-in-gdb', gdb.VERSION)", NULL};
    struct text output = {0};
    int failure = read_output(command, &output);
    struct err *err = judge_gdb(gdb, failure, text_string(&output));
    text_deinit(&output);
    return err;
}

static struct err *check_tool(const char *name, const char *role) {
    struct text output = {0};
    int failure = read_output((const char *[]){name, "--version", NULL}, &output);
    text_deinit(&output);
    return failure
               ? err_create(ERR_OS,
                            "cannot run the %s, %s, which describes kernels to gdb: %s; install "
                            "binutils",
                            role, name, strerror(failure))
               : NULL;
}

// The commands start the assistant, with an argument on each line of this variable.
static struct err *name_assistant(struct invocation *call) {
    char *self = realpath("/proc/self/exe", NULL);
    struct text command = {0};
    text_printf(&command, "%s\ndebug\n%s", self ?: "warpcheck", DEBUG_ASSISTANT_FLAG);
    EACH(argument, &call->ours)
        text_printf(&command, "\n%s", *argument);
    setenv("WARPCHECK_DEBUG_ASSISTANT", command.bytes, 1);
    if (call->speaks_mi)
        setenv("WARPCHECK_DEBUG_MI", "1", 1);
    text_deinit(&command);
    free(self);
    // What would stop the assistant is better said now.
    string_list arguments = {0};
    vec_push(&arguments, "debug");
    EACH(argument, &call->ours)
        vec_push(&arguments, *argument);
    vec_push(&arguments, NULL);
    struct err *err = debug_check_options((int)arguments.count - 1, (char **)arguments.items);
    vec_deinit(&arguments);
    return err;
}

static struct err *become_gdb(struct invocation *call) {
    const char *script = NULL;
    struct err *err = name_assistant(call) ?: check_gdb(call->gdb);
    err = err ?: check_tool("as", "assembler") ?: check_tool("ld", "linker");
    if ((err = err ?: spawn_find_own_file(&call->arena, "warpcheck_gdb/start.py", &script)))
        return err;
    const char **command = ARENA_ARRAY(&call->arena, const char *, call->gdbs.count + 4);
    memcpy(command, (const char *[]){call->gdb, "-ix", script}, sizeof(const char *[3]));
    EACH(argument, &call->gdbs)
        command[3 + (argument - call->gdbs.items)] = *argument;
    execvp(call->gdb, (char **)command);
    return judge_gdb(call->gdb, errno, "");
}

static void print_debug_help(void) {
    puts("Usage: warpcheck debug [--gdb PATH] [OPTIONS] [GDB OPTIONS] [--args] PROGRAM [ARGS]\n\n"
         "Starts gdb with kernels as ordinary code. Build with nvcc -g -G.\n"
         "OPTIONS are the long options of warpcheck run, such as --checks; the rest go to gdb.\n"
         "WARPCHECK_GDB names a default for --gdb. In gdb, see: help cuda");
}

int debug_command(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], DEBUG_ASSISTANT_FLAG))
        return debug_assist(argc - 1, argv + 1);
    if (argc == 2 && !strcmp(argv[0], "debug") && !strcmp(argv[1], "--help")) {
        print_debug_help();
        return 0;
    }
    struct invocation call = {.gdb = getenv("WARPCHECK_GDB") ?: "gdb"};
    int status = give_up(sort_arguments(&call, argv) ?: become_gdb(&call));
    vec_deinit(&call.ours);
    vec_deinit(&call.gdbs);
    arena_deinit(&call.arena);
    return status;
}
