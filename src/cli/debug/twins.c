// Writes the twins of a file's device code before it runs, so that breakpoints can be set in them.
#include "cli/debug/assistant.h"
#include "debug/twin/twin.h"
#include "finding/settings.h"
#include "image/device_file.h"
#include "image/image.h"
#include "launch_file/launch_file.h"
#include "ptx/link.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

// Larger libraries are vendors', with thousands of kernels. Those get a twin when they launch.
enum { LARGEST_LIBRARY = 64 << 20 };

struct writer {
    const char *folder;
    uint64_t address;
    struct text keys;
};

static bool is_written(const struct writer *w, const char *key) {
    struct text path = {0};
    text_printf(&path, "%s/%s.twin", w->folder, key);
    bool exists = !access(path.bytes, F_OK) || strstr(text_string(&w->keys), key);
    text_deinit(&path);
    return exists;
}

static void write_twin(struct writer *w, struct twin *twin) {
    char key[2 * sizeof twin->key + 1];
    snprintf(key, sizeof key, "%016" PRIx64, twin->key);
    twin_place(twin, w->address);
    struct err *err = is_written(w, key) ? NULL : twin_write(twin, w->folder);
    if (err)
        puts(err->text);
    else
        text_printf(&w->keys, " %s", key);
    err_destroy(err);
    w->address += twin->size;
}

static void finish(struct writer *w) {
    printf("%c%s\n", 0, text_string(&w->keys));
    text_deinit(&w->keys);
}

void debug_write_host_twin(const char *folder, uint64_t address) {
    struct writer w = {folder, address};
    write_twin(&w, twin_for_host());
    finish(&w);
}

static void write_module(struct writer *w, struct ptx_module *module) {
    struct source_map source;
    struct twin twin;
    source_map_init(&source, module);
    twin_init(&twin, &source);
    if (twin.order.count)
        write_twin(w, &twin);
    twin_deinit(&twin);
    source_map_deinit(&source);
    ptx_module_destroy(module);
}

// What cannot be read here cannot be run either, and is reported then.
static void write_image(struct writer *w, const struct device_image *image, unsigned architecture) {
    struct image_ptx ptx = {0};
    struct ptx_module *module = NULL;
    struct err *err = image_extract_ptx(image->bytes, image->size, architecture, &ptx);
    if (!err) {
        if (!(err = ptx_parse_and_link(ptx.units.items, ptx.units.count, &module)))
            write_module(w, module);
        image_ptx_deinit(&ptx);
    }
    err_destroy(err);
}

static void write_saved_launch(struct writer *w, const char *path) {
    struct launch_file file;
    struct ptx_module *module = NULL;
    VEC(struct text) texts = {0};
    struct err *err = launch_file_read(path, &file);
    EACH(unit, &file.launch.units)
        vec_push(&texts, (struct text){(char *)unit->bytes, unit->size});
    if (!err && !(err = ptx_parse_and_link(texts.items, texts.count, &module)))
        write_module(w, module);
    err_destroy(err);
    vec_deinit(&texts);
    launch_file_close(&file);
}

// Each copy has a name of our choosing, so that a file cannot lead it out of the folder.
void debug_write_sources(const char *folder, const char *path) {
    struct launch_file file;
    struct err *err = launch_file_read(path, &file);
    for (size_t i = 0; !err && i < file.launch.sources.count; i++) {
        const struct saved_source *source = &file.launch.sources.items[i];
        char *home = arena_printf(&file.arena, "%s/source-%zu", folder, i),
             *copy = arena_printf(&file.arena, "%s/%s", home, path_basename(source->path));
        FILE *out =
            strpbrk(source->path, "\n\r") || mkdir(home, S_IRWXU) ? NULL : fopen(copy, "wxe");
        if (!out)
            continue;
        bool is_written =
            fwrite(source->text.bytes, 1, source->text.size, out) == source->text.size;
        if (!fclose(out) && is_written)
            printf("%s\n%s\n", source->path, copy);
    }
    printf("%c\n", 0);
    err_destroy(err);
    launch_file_close(&file);
}

void debug_write_twins(const char *folder, uint64_t address, const char *path, bool is_program) {
    struct writer w = {folder, address};
    struct device_file file = {0};
    struct stat status;
    if (is_program && is_launch_file(path))
        write_saved_launch(&w, path);
    else if (is_program || (!stat(path, &status) && status.st_size <= LARGEST_LIBRARY))
        err_destroy(device_file_open(path, &file));
    unsigned architecture = DEFAULT_ARCHITECTURE;
    EACH(image, &file.images)
        architecture = MAX(architecture, image_oldest_architecture(image->bytes));
    EACH(image, &file.images)
        write_image(&w, image, architecture);
    device_file_close(&file);
    finish(&w);
}
