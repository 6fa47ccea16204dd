// The options of a checked run.
#include "cli/device_options.h"
#include "finding/finding.h"

#define CHECKS_HELP "all (the default), none, or any of memory,uninit,race,sync,api,leak"

enum { MAX_JOBS = 1024 };

static struct err *set_checks(struct options *options, const char *list) {
    options->checks = 0;
    for (const char *name = list;; name++) {
        size_t length = strcspn(name, ",");
        unsigned found = length == 3 && starts_with(name, "all") ? ALL_CHECKS : 0;
        for (unsigned check = 0; check < CHECK_COUNT; check++)
            if (strlen(check_names[check]) == length && starts_with(name, check_names[check]))
                found = 1U << check;
        if (!found && strcmp(list, "none") != 0)
            return err_create(ERR_MALFORMED, "--checks has no check named '%.*s'; use " CHECKS_HELP,
                              (int)length, name);
        options->checks |= found;
        name += length;
        if (!*name)
            return NULL;
    }
}

static struct err *set_strict(struct options *options, const char *nothing) {
    (void)nothing;
    options->is_strict = true;
    return NULL;
}

static struct err *set_json(struct options *options, const char *path) {
    options->json_path = path;
    return NULL;
}

static struct err *set_jobs(struct options *options, const char *text) {
    uint64_t jobs = 0;
    struct err *err = options_number("--jobs", text, 1, MAX_JOBS, &jobs);
    options->jobs = (unsigned)jobs;
    return err;
}

static struct err *set_engine(struct options *options, const char *name) {
    (void)options;
    if (!strcmp(name, "gpu"))
        return err_create(ERR_UNSUPPORTED, "this version has no GPU engine; use --engine cpu");
    if (strcmp(name, "auto") != 0 && strcmp(name, "cpu") != 0)
        return err_create(ERR_MALFORMED, "there is no engine named '%s'; use auto or cpu", name);
    return NULL;
}

static struct err *ask_for_version(struct options *options, const char *nothing) {
    (void)nothing;
    options->wants_version = true;
    return NULL;
}

const struct option_row RUN_OPTIONS[] = {
    {"checks", "LIST", set_checks, CHECKS_HELP},
    {"strict", NULL, set_strict, "also report benign races, such as same-value writes"},
    {"engine", "NAME", set_engine, "auto (the default) or cpu"},
    {"jobs", "N", set_jobs,
     "worker threads (default: one per core); with 1, a run repeats exactly"},
    {"devices", "N", set_device_count, "the number of virtual GPUs (default: 1)"},
    {"arch", "sm_XX", set_device_architecture,
     "their architecture (default: sm_80, or as the PTX needs)"},
    {"device-memory", "SIZE", set_device_memory, "the memory of each, such as 512M (default: 16G)"},
    {"json", "FILE", set_json, "also save the report as JSON"},
    {"version", NULL, ask_for_version, "show the version"},
    {0},
};
