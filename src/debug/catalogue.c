#include "debug/catalogue.h"

#include "debug/protocol.h"
#include "debug/twin/location.h"
#include "finding/link.h"

static const char *twin_folder;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct module_twin *_Atomic newest, *_Atomic last_found;

void catalogue_init(const char *folder) {
    twin_folder = xstrdup(folder);
}

static struct module_twin *search(const struct module *module) {
    struct module_twin *found = newest;
    while (found && found->module != module)
        found = found->next;
    return found;
}

static struct module_twin *add(const struct module *module) {
    struct module_twin *added = NEW(struct module_twin);
    twin_init(&added->twin, &module->source);
    added->module = module;
    added->variables_by_register = NEW_ARRAY(uint32_t *, module->ptx->functions.count);
    EACH(outline, &added->twin.order)
        added->variables_by_register[(*outline)->function->index] =
            variables_by_register(&added->twin, *outline);
    added->next = newest;
    newest = added;
    return added;
}

// Finding one that exists takes no lock, since the server does so while the program is stopped.
struct module_twin *catalogue_find(const struct module *module) {
    struct module_twin *found = last_found;
    if (LIKELY(found && found->module == module))
        return found;
    if (!(found = search(module))) {
        pthread_mutex_lock(&lock);
        found = search(module) ?: add(module);
        pthread_mutex_unlock(&lock);
    }
    last_found = found;
    return found;
}

uint64_t catalogue_show_twin(struct twin *twin) {
    if (twin->address)
        return twin->address;
    struct event answer = tell_gdb(EVENT_FIND_TWIN, twin->key, twin->size);
    twin_place(twin, answer.words[0]);
    if (answer.words[1]) {
        struct err *err = twin_write(twin, twin_folder);
        if (err)
            link_send(&(struct message){MESSAGE_NOTE, .text = err->text});
        else
            tell_gdb(EVENT_TWIN_WRITTEN, twin->key, 0);
        err_destroy(err);
    }
    return twin->address;
}

struct module_twin *catalogue_show(const struct module *module) {
    struct module_twin *found = catalogue_find(module);
    catalogue_show_twin(&found->twin);
    return found;
}

struct twin *catalogue_host_twin(void) {
    static const char TEXT[] = ".version 7.0 .target sm_50 .address_size 64\n"
                               ".func warpcheck_stop() { ret; }\n";
    static struct source_map source;
    static struct twin twin;
    if (!twin.ptx) {
        struct ptx_module *ptx = NULL;
        struct err *err = ptx_parse(TEXT, sizeof TEXT - 1, &ptx);
        assert(!err);
        source_map_init(&source, ptx);
        twin_init(&twin, &source);
    }
    return &twin;
}
