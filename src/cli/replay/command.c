// warpcheck replay: checks a saved launch.
#include "cli/commands.h"
#include "cli/paths.h"
#include "cli/replay/replay.h"
#include "cli/run/run.h"
#include "finding/settings.h"
#include "launch_file/launch_file.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

struct err *set_launch_folder(struct options *options, const char *path) {
    char whole[PATH_MAX]; // since the program may change directory
    struct text inside = {0};
    text_printf(&inside, "%s/.", path);
    bool is_ready = (!mkdir(path, S_IRWXU) || errno == EEXIST) && realpath(path, whole) &&
                    !access(inside.bytes, W_OK);
    text_deinit(&inside);
    if (!is_ready)
        return err_create(ERR_OS,
                          "cannot save launches in %s: %s; give --save-launch another folder", path,
                          strerror(errno));
    options_export(options, ENV_SAVE_LAUNCH, whole);
    return NULL;
}

struct err *check_launch_file(const char *path) {
    struct launch_file file;
    struct err *err = launch_file_read(path, &file);
    launch_file_close(&file);
    return err;
}

static int replay(struct options *options) {
    if (!options->command[0] || options->command[1])
        return give_up(err_create(ERR_MALFORMED, "name one file, as in warpcheck replay "
                                                 "kernel.launch; --save-launch writes them"));
    if (options->engine.kind == ENGINE_GPU)
        return give_up(err_create(ERR_UNSUPPORTED, "a saved launch runs on the CPU engine; leave "
                                                   "out --engine gpu"));
    const char *command[] = {NULL, options->command[0], NULL};
    struct err *err =
        check_launch_file(command[1]) ?: path_of_own_file(&options->arena, REPLAYER, &command[0]);
    if (err)
        return give_up(err);
    options->engine.kind = ENGINE_CPU;
    options->command = (char **)command;
    int status = run_and_report(options);
    options->command = NULL;
    return status;
}

int replay_command(int argc, char **argv) {
    struct options options;
    return run_subcommand("replay", RUN_OPTIONS, &options, argc, argv, replay);
}
