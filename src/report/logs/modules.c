#include "report/logs/modules.h"

#include <limits.h>
#include <stdio.h>

#define LIBRARY_FOLDERS "/usr/lib/x86_64-linux-gnu:/usr/lib64:/usr/lib:/usr/local/cuda/lib64"

enum { MAX_WORDS_IN_PATH = 8 };

static struct binary *try_in(struct log_modules *modules, const char *folder, size_t length,
                             const char *name) {
    char path[PATH_MAX];
    int needed = snprintf(path, sizeof path, "%.*s/%s", (int)length, folder, name);
    return length && needed < PATH_MAX ? symbolizer_open(&modules->symbolizer, path) : NULL;
}

static struct binary *try_in_list(struct log_modules *modules, const char *list, const char *name) {
    struct binary *found = NULL;
    for (size_t length = 0; list && *list && !found; list += length + (list[length] == ':')) {
        length = strcspn(list, ":");
        found = try_in(modules, list, length, name);
    }
    return found;
}

static bool is_library(const char *path) {
    const char *name = path_basename(path), *suffix = strstr(name, ".so");
    return (suffix && strchr(". ", suffix[3])) || strcasestr(name, ".dll");
}

// A program that was given under another name, such as app.debug, stands for any that is not a
// library; should that be wrong, its frames will not fit.
static struct binary *try_chosen(struct log_modules *modules, const char *name, bool by_name) {
    EACH(path, &modules->programs) {
        const char *base = path_basename(*path), *wanted = path_basename(name);
        bool has_name =
            starts_with(base, wanted) && (!base[strlen(wanted)] || base[strlen(wanted)] == '.');
        if (by_name ? has_name : !is_library(name) && !is_library(base))
            return symbolizer_open(&modules->symbolizer, *path);
    }
    return NULL;
}

static struct binary *locate(struct log_modules *modules, const char *name) {
    const char *base = path_basename(name), *log_folder = modules->log_folder ?: "";
    struct binary *found = *base ? try_chosen(modules, name, true) : NULL;
    found = found ?: try_chosen(modules, name, false);
    if (!*base)
        return found;
    EACH(folder, &modules->folders)
        found = found ?: try_in_list(modules, *folder, name) ?: try_in_list(modules, *folder, base);
    found = found ?: symbolizer_open(&modules->symbolizer, name)
                  ?: try_in(modules, log_folder, strlen(log_folder), name)
                  ?: try_in_list(modules, ".", base)
                  ?: try_in(modules, log_folder, strlen(log_folder), base);
    if (found || !is_library(name))
        return found ?: base == name ? try_in_list(modules, getenv("PATH"), name) : NULL;
    EACH(path, &modules->programs)
        found = found ?: try_in(modules, *path, (size_t)(path_basename(*path) - *path), base);
    if (found || base != name)
        return found;
    return try_in_list(modules, getenv("LD_LIBRARY_PATH"), name)
               ?: try_in_list(modules, LIBRARY_FOLDERS, name);
}

struct log_module *modules_find(struct log_modules *modules, const char *name) {
    struct log_module **known = (struct log_module **)map_place_string(&modules->by_name, name);
    if (!*known) {
        *known = ARENA_NEW(&modules->by_name.keys, struct log_module);
        (*known)->name = arena_strdup(&modules->by_name.keys, name);
        (*known)->binary = locate(modules, name);
    }
    return *known;
}

// A launcher's prefix may touch the path, as in "[1,0]<stderr>:./app".
struct log_module *modules_find_ending(struct log_modules *modules, const char *text) {
    const char *start = text + strlen(text);
    while (start > text && !strchr(" \t:]>|\"'", start[-1]))
        start--;
    struct log_module *module = modules_find(modules, start);
    for (unsigned words = 0; !module->binary && start > text && words < MAX_WORDS_IN_PATH;) {
        start--;
        bool starts_word = start == text || strchr(" \t:]>|", start[-1]);
        words += starts_word;
        if (starts_word && (*start == '/' || *start == '.') &&
            symbolizer_open(&modules->symbolizer, start))
            module->binary = symbolizer_open(&modules->symbolizer, start);
    }
    return module;
}

struct log_module *modules_find_starting(struct log_modules *modules, const char *text) {
    if (!strpbrk(text, " \t") || symbolizer_open(&modules->symbolizer, text))
        return modules_find(modules, text);
    char *word = xstrdup(text);
    word[strcspn(word, " \t")] = '\0';
    struct log_module *first = modules_find(modules, word);
    free(word);
    return first->binary && !modules_find(modules, text)->binary ? first
                                                                 : modules_find(modules, text);
}

void modules_deinit(struct log_modules *modules) {
    for (size_t i = 0; i < modules->by_name.capacity; i++)
        if (modules->by_name.entries[i].value)
            map_deinit(
                &((struct log_module *)modules->by_name.entries[i].value)->functions_by_name);
    map_deinit(&modules->by_name);
    symbolizer_deinit(&modules->symbolizer);
    vec_deinit(&modules->programs);
    vec_deinit(&modules->folders);
}
