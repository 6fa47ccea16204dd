#include "cli/commands.h"
#include "cli/options.h"

static const struct command {
    const char *name, *arguments, *summary;
    int (*run)(int argc, char **argv);
    const char *link; // starting warpcheck under this name chooses the command
} COMMANDS[] = {
    {"run", "[OPTIONS] PROGRAM [ARGS]", "check a program (the default)", run_command},
};

int give_up(struct err *err) {
    fprintf(stderr, "warpcheck: %s\n", err->text);
    err_destroy(err);
    return STATUS_CANNOT_CHECK;
}

void print_help(void) {
    enum { SUMMARY_COLUMN = 36 };
    puts("Usage: warpcheck [COMMAND] ...\n\n"
         "Runs an unmodified CUDA program, with or without a GPU, and reports its faults on\n"
         "stderr. Build with nvcc -lineinfo -g to see source lines.\n\nCommands:");
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        int width = printf("  %s %s", COMMANDS[i].name, COMMANDS[i].arguments);
        printf("%*s%s\n", MAX(SUMMARY_COLUMN - width, 2), "", COMMANDS[i].summary);
    }
    puts("\nOptions:");
    options_print(RUN_OPTIONS);
    puts("\nExit status: 125 if warpcheck could not do the job; else the program's own if that is\n"
         "not 0; else 1 if there is an error finding; else 0.");
}

int main(int argc, char **argv) {
    const struct command *end = COMMANDS + COUNT_OF(COMMANDS);
    for (const struct command *command = COMMANDS; argc && command < end; command++)
        if (command->link && !strcmp(path_basename(argv[0]), command->link))
            return command->run(argc, argv);
    for (const struct command *command = COMMANDS; argc > 1 && command < end; command++)
        if (!strcmp(argv[1], command->name))
            return command->run(argc - 1, argv + 1);
    return run_command(argc, argv);
}
