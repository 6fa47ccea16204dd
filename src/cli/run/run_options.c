// The options of a checked run.
#include "cli/run/run_options.h"

#include "cli/replay/replay.h"
#include "cli/run/device_options.h"
#include "finding/filter.h"
#include "finding/finding.h"

#define CHECKS_HELP "all (the default), none, or any of memory,uninit,race,sync,api,leak,nan"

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

static struct err *set_jobs(struct options *options, const char *text) {
    uint64_t jobs = 0;
    struct err *err = options_number("--jobs", text, 1, MAX_JOBS, &jobs);
    options->jobs = (unsigned)jobs;
    return err;
}

static struct err *set_engine(struct options *options, const char *name) {
    return engine_parse_kind(&options->engine, name);
}

static struct err *add_deep(struct options *options, const char *choice) {
    return engine_parse_deep(&options->engine, choice);
}

static struct err *keep_torch_cache(struct options *options, const char *nothing) {
    (void)nothing;
    options->engine.keeps_torch_cache = true;
    return NULL;
}

static struct err *require_kernel(struct options *options, const char *pattern) {
    vec_push(&options->required_kernels, pattern);
    return NULL;
}

struct err *include_kernels(struct options *options, const char *terms) {
    text_printf(&options->filter, "+%s\n", terms);
    return filter_validate(terms);
}

struct err *exclude_kernels(struct options *options, const char *terms) {
    text_printf(&options->filter, "-%s\n", terms);
    return filter_validate(terms);
}

struct err *set_launch_skip(struct options *options, const char *text) {
    uint64_t count = 0;
    text_printf(&options->filter, ">%s\n", text);
    return options_number("--launch-skip", text, 0, INT64_MAX, &count);
}

struct err *set_launch_count(struct options *options, const char *text) {
    uint64_t count = 0;
    text_printf(&options->filter, "<%s\n", text);
    return options_number("--launch-count", text, 0, INT64_MAX, &count);
}

static struct err *set_json(struct options *options, const char *path) {
    options->output_paths[OUTPUT_JSON] = path;
    return NULL;
}

static struct err *set_sarif(struct options *options, const char *path) {
    options->output_paths[OUTPUT_SARIF] = path;
    return NULL;
}

static struct err *set_html(struct options *options, const char *path) {
    options->output_paths[OUTPUT_HTML] = path;
    return NULL;
}

static struct err *set_log(struct options *options, const char *path) {
    options->output_paths[OUTPUT_LOG] = path;
    return NULL;
}

static struct err *set_generated(struct options *options, const char *path) {
    options->output_paths[OUTPUT_SUPPRESSIONS] = path;
    return NULL;
}

static struct err *add_suppressions(struct options *options, const char *path) {
    vec_push(&options->suppression_paths, path);
    return NULL;
}

struct err *ask_for_version(struct options *options, const char *nothing) {
    (void)nothing;
    options->wants_version = true;
    return NULL;
}

const struct option_row RUN_OPTIONS[] = {
    {"checks", "LIST", set_checks, CHECKS_HELP},
    {"strict", NULL, set_strict, "also report benign races, such as same-value writes"},
    {"engine", "NAME", set_engine, "auto (the default), cpu or gpu"},
    {"deep", "WHICH", add_deep,
     "on a GPU, launches for the costly checks: auto, first, all, none, KERNEL:N"},
    {"keep-torch-cache", NULL, keep_torch_cache,
     "leave PyTorch's allocator alone: no padding or tensor bounds"},
    {"jobs", "N", set_jobs,
     "worker threads (default: one per core); with 1, a run repeats exactly"},
    {"devices", "N", set_device_count, "the number of virtual GPUs (default: 1)"},
    {"arch", "sm_XX", set_device_architecture,
     "their architecture (default: sm_80, or as the PTX needs)"},
    {"device-memory", "SIZE", set_device_memory, "the memory of each, such as 512M (default: 16G)"},
    {"kernel-name", "PATTERN", include_kernels, "check only these kernels"},
    {"kernel-name-exclude", "PATTERN", exclude_kernels, "do not check these kernels"},
    {"launch-skip", "N", set_launch_skip, "do not check the first N launches of those that remain"},
    {"launch-count", "N", set_launch_count, "check N launches at most"},
    {"require-checked", "PATTERN", require_kernel,
     "fail unless these kernels were launched and checked"},
    {"suppressions", "FILE", add_suppressions, "hide the findings that the file describes"},
    {"gen-suppressions", "FILE", set_generated, "add a suppression for each finding to the file"},
    {"json", "FILE", set_json, "also save the report as JSON; in any FILE, %r is the rank"},
    {"sarif", "FILE", set_sarif, "also save the report as SARIF"},
    {"html", "FILE", set_html, "also save the report as a page, with source and pictures"},
    {"log-file", "FILE", set_log, "print the report to this file instead"},
    {"save-launch", "DIR", set_launch_folder,
     "save the first launch of each error there, to replay or debug"},
    {"version", NULL, ask_for_version, "show the version"},
    {0},
};
