#include "debug/loaded_twins.h"

#include "debug/protocol.h"
#include "debug/twin/location.h"
#include "finding/link.h"
#include "finding/settings.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct module_twin *_Atomic newest, *_Atomic last_found;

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
struct module_twin *loaded_twins_find(const struct module *module) {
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

uint64_t loaded_twins_show_twin(struct twin *twin) {
    if (twin->address)
        return twin->address;
    struct event answer = tell_gdb(EVENT_FIND_TWIN, twin->key, twin->size);
    twin_place(twin, answer.words[0]);
    if (answer.words[1]) {
        struct err *err = twin_write(twin, settings_get()->debug_folder);
        if (err) {
            twin_place(twin, 0); // nothing is mapped, so its kernels must run past gdb
            link_send(&(struct message){MESSAGE_NOTE, .text = err->text});
        } else {
            tell_gdb(EVENT_TWIN_WRITTEN, twin->key, 0);
        }
        err_destroy(err);
    }
    return twin->address;
}

struct module_twin *loaded_twins_show(const struct module *module) {
    struct module_twin *found = loaded_twins_find(module);
    loaded_twins_show_twin(&found->twin);
    return found;
}
