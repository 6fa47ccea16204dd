#include "finding/settings.h"

#include "finding/finding.h"

static const uint64_t DEFAULT_DEVICE_MEMORY = UINT64_C(16) << 30;

static struct settings settings;

static uint64_t number(const char *name, uint64_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

static const char *copy(const char *name) {
    const char *text = getenv(name);
    return text ? xstrdup(text) : NULL;
}

// Another library's constructor may make a CUDA call before this one has run.
__attribute__((constructor)) static void read_once(void) {
    if (settings.jobs)
        return;
    settings = (struct settings){
        .checks = number(ENV_CHECKS, ALL_CHECKS),
        .jobs = MAX(number(ENV_JOBS, 1), 1),
        .is_strict = number(ENV_STRICT, 0),
        .devices = MIN(MAX(number(ENV_DEVICES, 1), 1), MAX_DEVICES),
        .architecture = number(ENV_ARCH, 0),
        .device_memory = number(ENV_DEVICE_MEMORY, DEFAULT_DEVICE_MEMORY),
        .driver = copy(ENV_DRIVER),
        .deep = copy(ENV_DEEP) ?: "",
        .keeps_torch_cache = getenv(ENV_KEEP_TORCH_CACHE) != NULL,
        .launch_folder = copy(ENV_SAVE_LAUNCH),
        .debug_folder = copy(ENV_DEBUG_FOLDER),
    };
}

const struct settings *settings_get(void) {
    read_once();
    return &settings;
}
