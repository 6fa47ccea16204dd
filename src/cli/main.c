// The table of subcommands, and what they share.
#include "cli/commands.h"
#include "cli/run/memory_shortage.h"
#include "cli/run/nesting.h"
#include "cli/run/spawn.h"
#include "finding/finding.h"
#include "report/printable.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static int help_command(int argc, char **argv);

static const struct command {
    const char *name, *arguments, *summary;
    int (*run)(int argc, char **argv);
    const char *link; // starting warpcheck under this name chooses the command
} COMMANDS[] = {
    {"run", "[OPTIONS] PROGRAM [ARGS]", "check a program, a .cu file or a .py script (the default)",
     run_command},
    {"debug", "[GDB OPTIONS] PROGRAM", "debug kernels in gdb", debug_command, "warpcheck-gdb"},
    {"replay", "[OPTIONS] FILE.launch", "check a saved launch, with no program or GPU",
     replay_command},
    {"symbolize", "[OPTIONS] [LOG]", "add functions and lines to a log's backtraces",
     symbolize_command},
    {"doctor", "[--json] PROGRAM", "see what can be checked and debugged, and how to mend the rest",
     doctor_command},
    {"report", "[OPTIONS] FILE.json...", "merge and print saved runs", report_command},
    {"explain", "[KIND]", "see a kind of finding in a worked example, with its fix",
     explain_command},
    {"help", "[COMMAND]", "show this help, or a command's", help_command},
};

int give_up(struct err *err) {
    complain("%s", err->text);
    err_destroy(err);
    return STATUS_CANNOT_CHECK;
}

void print_help(void) {
    enum { SUMMARY_COLUMN = 36 };
    puts("Usage: warpcheck [COMMAND] ...\n\n"
         "Runs an unmodified CUDA program, with or without a GPU, and reports its faults on\n"
         "stderr. Try warpcheck app.cu, or build with nvcc -lineinfo -g to see source lines.\n"
         "\nCommands:");
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        int width = printf("  %s %s", COMMANDS[i].name, COMMANDS[i].arguments);
        printf("%*s%s\n", MAX(SUMMARY_COLUMN - width, 2), "", COMMANDS[i].summary);
    }
    puts("\nOptions of run (for the others, see warpcheck COMMAND --help):");
    options_print(RUN_OPTIONS);
    puts("\nWith --tool, or when started as compute-sanitizer or cuda-memcheck, warpcheck takes "
         "their\n"
         "options and prints as they do; see warpcheck --tool memcheck --help.");
    puts("\nExit status: 125 if warpcheck could not do the job; else the program's own if that is\n"
         "not 0; else 1 if there is an error finding; else 0.");
}

static void print_command_help(const char *name, const struct option_row *table) {
    const struct command *command = COMMANDS;
    while (strcmp(command->name, name) != 0)
        command++;
    printf("Usage: warpcheck %s %s\n\nUse it to %s.\n\nOptions:\n", name, command->arguments,
           command->summary);
    options_print(table);
}

int run_subcommand(const char *name, const struct option_row *table, struct options *options,
                   int argc, char **argv, int (*body)(struct options *options)) {
    options_init(options);
    options->may_follow_arguments = true;
    struct err *err = options_parse(options, table, argc, argv);
    int status = 0;
    if (err)
        status = give_up(err);
    else if (options->wants_help)
        print_command_help(name, table);
    else
        status = body(options);
    options_deinit(options);
    return status;
}

static int help_command(int argc, char **argv) {
    if (argc < 2 || *argv[1] == '-' || !strcmp(argv[1], "help")) {
        print_help();
        return 0;
    }
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (!strcmp(argv[1], COMMANDS[i].name))
            return COMMANDS[i].run(2, (char *[]){argv[1], "--help", NULL});
    if (finding_kind_named(argv[1]) != FINDING_KIND_COUNT)
        return explain_command(argc, argv);
    return give_up(
        err_create(ERR_MALFORMED, "there is no command named '%s'; see warpcheck help", argv[1]));
}

static int dispatch(int argc, char **argv) {
    const char *name = path_basename(argc ? argv[0] : "");
    if (!strcmp(name, "compute-sanitizer") || !strcmp(name, "cuda-memcheck"))
        return drop_in_command(argc, argv);
    const struct command *end = COMMANDS + COUNT_OF(COMMANDS);
    for (const struct command *command = COMMANDS; command < end; command++)
        if (command->link && !strcmp(name, command->link))
            return command->run(argc, argv);
    for (const struct command *command = COMMANDS; argc > 1 && command < end; command++)
        if (!strcmp(argv[1], command->name))
            return command->run(argc - 1, argv + 1);
    return run_command(argc, argv);
}

// A file of ours must not take the place of a closed standard descriptor. Its stand-in is as
// useless as a closed one, and is not passed on.
static void reserve_standard_descriptors(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
}

int main(int argc, char **argv) {
    nesting_leave_outer(argv);
    reserve_standard_descriptors();
    survive_signal(SIGXFSZ);
    exit_when_out_of_memory();
    int status = dispatch(argc, argv);
    if ((fflush(stdout) || ferror(stdout)) && status != STATUS_CANNOT_CHECK)
        return give_up(err_create(ERR_OS, "cannot write to standard output: %s", strerror(errno)));
    return status;
}
