#include "cli/sources.h"

#include "cli/paths.h"
#include "finding/settings.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

// What a source that has the text needs from nvcc.
static const struct {
    const char *text, *flag;
} NEEDS[] = {
    {"cublas_v2.h", "-lcublas"},
    {"cublasLt.h", "-lcublasLt"},
    {"cufft.h", "-lcufft"},
    {"curand.h", "-lcurand"},
    {"cusparse.h", "-lcusparse"},
    {"cusolverDn.h", "-lcusolver"},
    {"cudnn.h", "-lcudnn"},
    {"nvrtc.h", "-lnvrtc"},
    {"cuInit(", "-lcuda"},
    {"pragma omp", "-Xcompiler=-fopenmp"},
    {"cuTensorMapEncodeTiled(", "-lcuda"},
};

// Words that need Hopper, and those that need its own instructions, which no later GPU has.
static const char *const HOPPER_WORDS[] = {"cp.async.bulk",
                                           "CUtensorMap",
                                           "memcpy_async_tx",
                                           "this_cluster",
                                           "__cluster_dims__",
                                           "mbarrier.try_wait",
                                           "expect_tx",
                                           "stmatrix",
                                           "griddepcontrol",
                                           "cudaGridDependencySynchronize",
                                           "sm_90",
                                           NULL};
static const char *const HOPPER_ONLY_WORDS[] = {"wgmma.mma_async", "setmaxnreg.inc", NULL};

static bool has_extension(const char *path, const char *extension) {
    return !strcasecmp(strrchr(path_basename(path), '.') ?: "", extension);
}

static void set_command(struct options *options, const char *first, char **rest) {
    size_t count = 0;
    while (rest[count])
        count++;
    options->command = ARENA_ARRAY(&options->arena, char *, count + 2);
    options->command[0] = (char *)first;
    memcpy(options->command + 1, rest, count * sizeof *rest);
}

static struct err *cannot_read(const char *path) {
    return err_create(ERR_OS, "cannot read %s: %s", path, strerror(errno));
}

// One that can be run as it is has chosen its own Python.
static struct err *prepare_script(struct options *options) {
    const char *path = path_of_program(&options->arena, options->command[0]);
    struct text script = {0};
    struct err *err = text_read_file(&script, path) ? NULL : cannot_read(options->command[0]);
    if (!err && (access(path, X_OK) || !starts_with(text_string(&script), "#!")))
        set_command(options, "python3", options->command);
    text_deinit(&script);
    return err;
}

static bool has_any(const char *text, const char *const *words) {
    while (*words && !strstr(text, *words))
        words++;
    return *words;
}

static const char *architecture_flag(struct options *options, const char *sources) {
    if (has_any(sources, HOPPER_ONLY_WORDS))
        return "-gencode=arch=compute_90a,code=[sm_90a,compute_90a]";
    const char *chosen = NULL;
    EACH(setting, &options->settings)
        if (starts_with(*setting, ENV_ARCH "="))
            chosen = *setting + strlen(ENV_ARCH "=");
    if (chosen)
        return arena_printf(&options->arena, "-arch=sm_%s", chosen);
    if (options->engine.kind == ENGINE_GPU)
        return "-arch=native";
    return has_any(sources, HOPPER_WORDS)
               ? "-arch=sm_90"
               : arena_printf(&options->arena, "-arch=sm_%d", DEFAULT_ARCHITECTURE);
}

static void add_needs(string_list *words, struct options *options, const char *sources) {
    if (!strstr(getenv("NVCC_APPEND_FLAGS") ?: "", "arch"))
        vec_push(words, architecture_flag(options, sources));
    for (size_t i = 0; i < COUNT_OF(NEEDS); i++)
        if (strstr(sources, NEEDS[i].text))
            vec_push(words, NEEDS[i].flag);
}

static const char *find_nvcc(struct arena *arena) {
    const char *self = path_of_self(arena) ?: "", *home = getenv("CUDA_HOME") ?: "/usr/local/cuda",
               *places[] = {path_of_program(arena, "nvcc"),
                            arena_printf(arena, "%s/bin/nvcc", home),
                            arena_printf(arena, "%s-nvcc", self)}; // the wheel's
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (!access(places[i], X_OK))
            return places[i];
    return places[1];
}

// Ctrl-C ends the compiler alone, so that we can clean up. Its output is not the program's.
static struct err *compile(const char **words, const char *source) {
    sigset_t interrupt, usual;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t child = 0;
    int status = 0,
        failure = posix_spawn(&child, words[0], &actions, NULL, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return err_create(ERR_OS,
                          "cannot run nvcc to build %s: %s; install the CUDA toolkit and put its "
                          "bin folder in PATH, or set CUDA_HOME",
                          source, strerror(failure));
    sigprocmask(SIG_BLOCK, &interrupt, &usual);
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    sigtimedwait(&interrupt, NULL, &(struct timespec){0});
    sigprocmask(SIG_SETMASK, &usual, NULL);
    return status ? err_create(ERR_MALFORMED,
                               "nvcc did not build %s; if it needs more flags, put them in "
                               "NVCC_APPEND_FLAGS, or build it yourself with -lineinfo -g",
                               source)
                  : NULL;
}

static struct err *build(struct options *options) {
    struct arena *arena = &options->arena;
    const char *first = options->command[0], *name = path_basename(first);
    struct err *err = NULL;
    char *folder = arena_printf(arena, "%s/warpcheck-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    if (!(options->build_folder = mkdtemp(folder)))
        err = err_create(ERR_OS, "cannot make %s to build in: %s; set TMPDIR", folder,
                         strerror(errno));
    const char *program =
        arena_printf(arena, "%s/%.*s", folder, MAX((int)(strlen(name) - strlen(".cu")), 1), name);
    const char *flags[] = {find_nvcc(arena), "-lineinfo", "-g", "--extended-lambda", "-o", program};
    string_list words = {0};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        vec_push(&words, flags[i]);
    char **rest = options->command;
    struct text sources = {0};
    for (; !err && *rest && (has_extension(*rest, ".cu") || has_extension(*rest, ".cpp")); rest++) {
        err = text_read_file(&sources, *rest) ? NULL : cannot_read(*rest);
        vec_push(&words, *rest);
    }
    add_needs(&words, options, text_string(&sources));
    text_deinit(&sources);
    if (!strstr(name, ".cu")) // nvcc knows only the lower case
        vec_push(&words, "-x=cu");
    if (rest > options->command + 1)
        vec_push(&words, "-rdc=true");
    vec_push(&words, NULL);
    err = err ?: compile(words.items, first);
    set_command(options, program, rest);
    vec_deinit(&words);
    return err;
}

struct err *sources_prepare(struct options *options) {
    if (has_extension(options->command[0], ".cu"))
        return build(options);
    return has_extension(options->command[0], ".py") ? prepare_script(options) : NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

void sources_clean_up(struct options *options) {
    if (options->build_folder)
        nftw(options->build_folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}
