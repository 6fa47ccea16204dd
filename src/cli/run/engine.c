#include "cli/run/engine.h"

#include "finding/settings.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <unistd.h>

struct err *engine_parse_kind(struct engine *engine, const char *name) {
    static const char *const NAMES[] = {"auto", "cpu", "gpu"};
    for (engine->kind = 0; engine->kind < COUNT_OF(NAMES); engine->kind++)
        if (!strcmp(name, NAMES[engine->kind]))
            return NULL;
    return err_create(ERR_MALFORMED, "there is no engine named '%s'; use auto, cpu or gpu", name);
}

static bool names_a_launch(const char *choice) {
    const char *colon = strrchr(choice, ':');
    return colon && colon != choice && !strpbrk(choice, "\t\n") && colon[1] >= '1' &&
           colon[1] <= '9' && !colon[1 + strspn(colon + 1, "0123456789")];
}

struct err *engine_parse_deep(struct engine *engine, const char *choice) {
    if (strcmp(choice, "auto") != 0 && strcmp(choice, "first") != 0 && strcmp(choice, "all") != 0 &&
        strcmp(choice, "none") != 0 && !names_a_launch(choice))
        return err_create(
            ERR_MALFORMED,
            "--deep needs auto, first, all, none, or KERNEL:N with N from 1, not '%s'", choice);
    vec_push(&engine->deep, choice);
    return NULL;
}

// Asking the driver would be surer, but initialising it twice adds up to a second to every run.
static bool has_device_file(void) {
    glob_t found;
    if (glob("/dev/nvidia[0-9]*", 0, NULL, &found) != 0)
        return access("/dev/dxg", F_OK) == 0; // WSL
    globfree(&found);
    return true;
}

// Returns why there is no GPU to use, or NULL.
static const char *find_driver(struct engine *engine) {
    const char *chosen = getenv(ENV_DRIVER), *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (chosen && *chosen) {
        engine->driver = realpath(chosen, NULL);
        return engine->driver ? NULL : "the file that " ENV_DRIVER " names does not exist";
    }
    if (!has_device_file())
        return "this machine has no NVIDIA GPU";
    if (visible && (!*visible || *visible == '-'))
        return "CUDA_VISIBLE_DEVICES hides every GPU";
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    struct link_map *object = NULL;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, (void *)&object) ||
        !(engine->driver = realpath(object->l_name, NULL)))
        return "NVIDIA's driver, libcuda.so.1, cannot be loaded";
    return NULL;
}

struct err *engine_choose(struct engine *engine) {
    if (engine->kind == ENGINE_CPU)
        return NULL;
    const char *obstacle = find_driver(engine);
    if (obstacle && engine->kind == ENGINE_GPU)
        return err_create(ERR_UNSUPPORTED,
                          "cannot use the GPU engine: %s; use --engine cpu, which needs no GPU",
                          obstacle);
    engine->kind = obstacle ? ENGINE_CPU : ENGINE_GPU;
    return NULL;
}
