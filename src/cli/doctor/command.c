// warpcheck doctor.
#include "cli/commands.h"
#include "cli/doctor/doctor.h"
#include "cli/output/outputs.h"
#include "cli/paths.h"
#include "report/printer.h"

#include <unistd.h>

static struct err *set_json(struct options *options, const char *path) {
    options->output_paths[OUTPUT_JSON] = path ?: "-";
    return NULL;
}

static struct err *write_results(const struct examination *e, const struct options *options) {
    const char *path = options->output_paths[OUTPUT_JSON];
    if (path && !strcmp(path, "-")) {
        examination_write_json(e, stdout);
        return NULL;
    }
    examination_print(e, stdout, stream_has_colour(stdout));
    struct outputs outputs;
    struct err *err = outputs_open(&outputs, options, &(struct report){0});
    if (!err && path)
        examination_write_json(e, outputs.files[OUTPUT_JSON].file);
    struct err *closing = outputs_close(&outputs);
    return err ?: closing;
}

static int examine(struct options *options) {
    if (!options->command[0] || options->command[1])
        return give_up(
            err_create(ERR_MALFORMED, "doctor examines one program; try warpcheck doctor ./app"));
    struct examination e = {0};
    const char *name = options->command[0];
    struct err *err =
        examine_program(&e, access(name, F_OK) ? path_of_program(&e.arena, name) : name);
    if (!err) {
        examine_machine(&e);
        find_lacks(&e);
        err = write_results(&e, options);
    }
    int status = 0;
    EACH(lack, &e.lacks)
        status = lack->prevents_checking ? STATUS_FINDINGS : status;
    examination_deinit(&e);
    return err ? give_up(err) : status;
}

int doctor_command(int argc, char **argv) {
    // Beside --json, a single word can only be the program.
    const struct option_row table[] = {
        {"json", argc == 3 && !strchr(argv[1], '=') && !strchr(argv[2], '=') ? NULL : "FILE",
         set_json, "also save the results as JSON; with no FILE, print only that"},
        {0},
    };
    return run_subcommand("doctor", table, &(struct options){0}, argc, argv, examine);
}
