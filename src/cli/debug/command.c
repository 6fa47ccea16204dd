// warpcheck debug, and warpcheck-gdb: becomes gdb, with our commands loaded.
#include "cli/commands.h"
#include "cli/debug/assistant.h"
#include "cli/paths.h"
#include "cli/replay/replay.h"
#include "cli/tools.h"
#include "launch_file/launch_file.h"

#include <unistd.h>

struct invocation {
    struct arena arena;
    const char *gdb, *saved_launch;
    string_list ours, gdbs; // arguments
    const char *mi;         // where gdb speaks it, if it does
};

static bool names_mi(const char *argument, const char *before) {
    const char *value = strchr(argument, '=');
    bool is_choice = starts_with(before, "-i") || starts_with(before, "--i");
    if (value && (starts_with(argument, "-i") || starts_with(argument, "--i")))
        return starts_with(value + 1, "mi");
    return is_choice && starts_with(argument, "mi");
}

// --help and --version are left to gdb, whose version IDEs ask for.
static const struct option_row *our_option(struct arena *arena, const char *argument) {
    if (!starts_with(argument, "--") || !strcmp(argument, "--help") ||
        !strcmp(argument, "--version"))
        return NULL;
    return options_find(RUN_OPTIONS,
                        arena_strndup(arena, argument + 2, strcspn(argument + 2, "=")));
}

static bool is_args(const char *argument) {
    return !strcmp(argument, "--args") || !strcmp(argument, "-args");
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
        } else if ((!is_for_program || is_args(argument[-1])) && !call->saved_launch &&
                   is_launch_file(*argument)) {
            call->saved_launch = *argument;
        } else {
            if (!is_for_program && names_mi(*argument, argument[-1]))
                call->mi = "stdio";
            else if (!is_for_program && starts_with(*argument, "new-ui mi"))
                call->mi = call->mi ?: "terminal";
            is_for_program |= is_args(*argument);
            vec_push(&call->gdbs, *argument);
        }
    }
    return NULL;
}

// gdb gets the replayer for its program, and the commands tell that which file to run.
static struct err *prepare_replay(struct invocation *call) {
    const char *replayer = NULL;
    unsetenv("WARPCHECK_DEBUG_LAUNCH");
    if (!call->saved_launch)
        return NULL;
    struct err *err = check_launch_file(call->saved_launch)
                          ?: path_of_own_file(&call->arena, REPLAYER, &replayer);
    char *path = err ? NULL : realpath(call->saved_launch, NULL);
    if (path && strchr(path, '\n'))
        err = err_create(ERR_UNSUPPORTED,
                         "gdb cannot take a path with a line break; rename the file");
    else if (path)
        setenv("WARPCHECK_DEBUG_LAUNCH", path, 1);
    free(path);
    vec_push(&call->gdbs, replayer);
    vec_push(&call->ours, "--engine=cpu");
    return err;
}

// The commands start the assistant, with an argument on each line of this variable.
static struct err *name_assistant(struct invocation *call) {
    struct text command = {0};
    text_printf(&command, "%s\ndebug\n%s", path_of_self(&call->arena) ?: "warpcheck",
                DEBUG_ASSISTANT_FLAG);
    EACH(argument, &call->ours)
        text_printf(&command, "\n%s", *argument);
    setenv("WARPCHECK_DEBUG_ASSISTANT", command.bytes, 1);
    unsetenv("WARPCHECK_DEBUG_MI");
    if (call->mi)
        setenv("WARPCHECK_DEBUG_MI", call->mi, 1);
    text_deinit(&command);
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
    struct gdb_facts facts;
    struct err *err = prepare_replay(call) ?: name_assistant(call) ?: check_gdb(&call->arena, call->gdb, &facts);
    err = err ?: check_binutils(&call->arena);
    if ((err = err ?: path_of_own_file(&call->arena, "warpcheck_gdb/start.py", &script)))
        return err;
    const char **command = ARENA_ARRAY(&call->arena, const char *, call->gdbs.count + 4);
    memcpy(command, (const char *[]){call->gdb, "-ix", script}, sizeof(const char *[3]));
    EACH(argument, &call->gdbs)
        command[3 + (argument - call->gdbs.items)] = *argument;
    execvp(call->gdb, (char **)command);
    return cannot_run_gdb(call->gdb);
}

static void print_debug_help(void) {
    puts("Usage: warpcheck debug [--gdb PATH] [OPTIONS] [GDB OPTIONS] [--args] PROGRAM [ARGS]\n"
         "       warpcheck debug [--gdb PATH] [OPTIONS] [GDB OPTIONS] FILE.launch\n\n"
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
    struct invocation call = {.gdb = default_gdb()};
    int status = give_up(sort_arguments(&call, argv) ?: become_gdb(&call));
    vec_deinit(&call.ours);
    vec_deinit(&call.gdbs);
    arena_deinit(&call.arena);
    return status;
}
