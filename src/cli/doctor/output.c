// The examination, for people and as JSON.
#include "cli/doctor/doctor.h"
#include "report/json_values.h"
#include "report/printer.h"

enum { MAX_KERNELS_SHOWN = 20, MAX_SUBJECTS_SHOWN = 8 };

static void put_list(struct printer *p, const string_list *list, const char *separator,
                     size_t most) {
    for (size_t i = 0; i < MIN(list->count, most); i++)
        put(p, PLAIN, "%s%s", i ? separator : "", short_path(list->items[i]));
    if (list->count > most)
        put(p, PLAIN, " and %zu more", list->count - most);
    if (!list->count)
        put(p, PLAIN, "none");
}

static void put_answer(struct printer *p, const char *question, bool answer) {
    put(p, PLAIN, "%s: ", question);
    put(p, answer ? CARET : WARNING, answer ? "yes" : "no");
}

static void put_kernels(struct printer *p, const struct source_facts *source) {
    for (size_t i = 0; i < MIN(source->kernels.count, MAX_KERNELS_SHOWN); i++) {
        const struct kernel_facts *kernel = &source->kernels.items[i];
        put(p, PLAIN, "    kernel ");
        put_function(p, kernel->name);
        if (kernel->file)
            put(p, PLAIN, " at %s:%u", short_path(kernel->file), kernel->line);
        put(p, PLAIN, ": %s",
            !source->has_ptx || source->trouble ? "cannot be checked"
            : source->has_variables             ? "can be checked and debugged"
            : kernel->file                      ? "can be checked; no variables"
                                                : "can be checked; no lines or variables");
        end_line(p);
    }
    if (source->kernels.count > MAX_KERNELS_SHOWN) {
        put(p, PLAIN, "    and %s more kernels; --json lists them",
            GROUPED(source->kernels.count - MAX_KERNELS_SHOWN));
        end_line(p);
    }
}

static void put_source(struct printer *p, const struct source_facts *source) {
    put(p, BOLD, "  %s", source->path ? short_path(source->path) : source->name);
    put_answer(p, ": host debug information", source->has_host_debug);
    if (source->path)
        put_answer(p, "; source found", source->is_found);
    end_line(p);
    if (!source->has_device_code)
        return;
    put_answer(p, "    PTX", source->has_ptx);
    put_answer(p, "; lines", source->has_lines);
    put_answer(p, "; variables", source->has_variables);
    end_line(p);
    put(p, PLAIN, "    architectures: PTX ");
    put_list(p, &source->ptx_architectures, " ", SIZE_MAX);
    put(p, PLAIN, "; machine code ");
    put_list(p, &source->machine_architectures, " ", SIZE_MAX);
    if (source->ptx_architectures.count && source->machine_architectures.count)
        put_answer(p, "; they match", !source->is_ptx_behind);
    end_line(p);
    put_kernels(p, source);
}

static void put_machine(struct printer *p, const struct machine_facts *machine) {
    put(p, BOLD, "this machine");
    end_line(p);
    put(p, PLAIN, "  driver: %s", machine->driver ?: "none");
    if (machine->driver_version)
        put(p, PLAIN, ", for CUDA %s", machine->driver_version);
    end_line(p);
    put(p, PLAIN, "  GPU: ");
    put_list(p, &machine->gpus, ", ", SIZE_MAX);
    put(p, PLAIN, "; kernels run on the %s engine", machine->driver ? "GPU" : "CPU");
    end_line(p);
    put(p, PLAIN, "  gdb: %s%s", machine->gdb.version ?: "none",
        !machine->gdb.version     ? ""
        : machine->gdb.has_python ? ", with Python"
                                  : ", without Python");
    end_line(p);
}

static void put_field(struct printer *p, const char *label, const char *text) {
    if (!text)
        return;
    put(p, NOTE, "  %-6s ", label);
    put(p, PLAIN, "%s", text);
    end_line(p);
}

static void put_lack(struct printer *p, const struct lack *lack) {
    end_line(p);
    put(p, lack->prevents_checking ? ERROR : WARNING,
        lack->prevents_checking ? "error: " : "warning: ");
    put(p, BOLD, "%s", lack->problem);
    end_line(p);
    put(p, NOTE, "  %-6s ", "in:");
    put_list(p, &lack->subjects, ", ", MAX_SUBJECTS_SHOWN);
    end_line(p);
    put_field(p, "nvcc:", lack->flag);
    put_field(p, "CMake:", lack->cmake);
    put_field(p, "help:", lack->remedy);
}

void examination_print(const struct examination *e, FILE *out, bool in_colour) {
    struct printer p = {.in_colour = in_colour};
    EACH(module, &e->modules) {
        put(&p, BOLD, "%s", short_path(module->path));
        if (module->is_nvidias)
            put(&p, PLAIN, ": NVIDIA's, and not examined");
        end_line(&p);
        EACH(source, &module->sources)
            put_source(&p, source);
    }
    put_machine(&p, &e->machine);
    for (int are_errors = 1; are_errors >= 0; are_errors--)
        EACH(lack, &e->lacks)
            if (lack->prevents_checking == are_errors)
                put_lack(&p, lack);
    if (!e->lacks.count)
        text_add(&p.out, "\nEvery kernel can be checked and debugged.\n");
    printer_finish(&p, out);
}

static json_t *list_json(const string_list *list) {
    json_t *array = json_array();
    EACH(item, list)
        json_array_append_new(array, json_text(*item));
    return array;
}

static json_t *source_json(const struct source_facts *source) {
    json_t *object =
        json_pack("{so so so sb}", "name", json_text(source->name), "path", json_text(source->path),
                  "found", source->path ? json_boolean(source->is_found) : json_null(),
                  "host_debug", source->has_host_debug);
    if (!source->has_device_code)
        return object;
    json_t *kernels = json_array();
    EACH(kernel, &source->kernels)
        json_array_append_new(kernels,
                              json_pack("{so so so sb sb sb}", "name", json_text(kernel->name),
                                        "file", json_text(kernel->file), "line",
                                        kernel->file ? json_integer(kernel->line) : json_null(),
                                        "ptx", source->has_ptx, "lines", kernel->file != NULL,
                                        "variables", source->has_variables));
    json_object_update_new(
        object,
        json_pack("{sb sb sb so so sb so}", "ptx", source->has_ptx, "lines", source->has_lines,
                  "variables", source->has_variables, "ptx_architectures",
                  list_json(&source->ptx_architectures), "machine_architectures",
                  list_json(&source->machine_architectures), "ptx_matches",
                  source->has_ptx && !source->is_ptx_behind, "kernels", kernels));
    return object;
}

void examination_write_json(const struct examination *e, FILE *out) {
    json_t *modules = json_array(), *lacks = json_array();
    EACH(module, &e->modules) {
        json_t *sources = json_array();
        EACH(source, &module->sources)
            json_array_append_new(sources, source_json(source));
        json_array_append_new(
            modules, json_pack("{so so}", "path", json_text(module->path), "sources", sources));
    }
    EACH(lack, &e->lacks)
        json_array_append_new(lacks,
                              json_pack("{ss ss ss so ss* ss* ss*}", "id", lack->id, "severity",
                                        lack->prevents_checking ? "error" : "warning", "message",
                                        lack->problem, "in", list_json(&lack->subjects), "nvcc",
                                        lack->flag, "cmake", lack->cmake, "help", lack->remedy));
    const struct machine_facts *machine = &e->machine;
    json_finish(json_pack("{si so s{so so so so sb} so}", "version", 1, "modules", modules,
                          "machine", "driver", json_text(machine->driver), "cuda",
                          json_text(machine->driver_version), "gpus", list_json(&machine->gpus),
                          "gdb", json_text(machine->gdb.version), "gdb_python",
                          machine->gdb.has_python, "lacks", lacks),
                out);
}
