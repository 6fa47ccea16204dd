#include "check/libraries/ranges.h"

#include "base/map.h"
#include "base/text.h"

#include <pthread.h>
#include <stdio.h>

// A range may be named for each step of a long run, and every stack is kept. Past this many, a
// stack goes without its ranges.
enum { MAX_RANGED_STACKS = 1 << 14, MAX_DEPTH = 32, LONGEST_PATH = 256 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map names, stacks;

// Thread-local room is scarce in a library that is loaded late, so this is on the heap.
struct open_ranges {
    int depth;
    uint16_t lengths[MAX_DEPTH]; // of the path before each range
    struct stack_key {
        const struct host_stack *stack;
        char path[LONGEST_PATH];
    } key;
};

static _Thread_local struct open_ranges *own;
static pthread_key_t owner;

static void create_owner(void) {
    pthread_key_create(&owner, free);
}

static void drop_controls(char *text) {
    for (; *text; text++)
        *text = (char)((unsigned char)*text < ' ' ? '?' : *text);
}

const char *keep_name(const char *name) {
    if (!name)
        return NULL;
    pthread_mutex_lock(&lock);
    void **place = map_place_string(&names, name);
    if (!*place)
        drop_controls(*place = xstrdup(name));
    const char *kept = *place;
    pthread_mutex_unlock(&lock);
    return kept;
}

int range_push(const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_owner);
    if (!pthread_getspecific(owner))
        pthread_setspecific(owner, own = NEW(struct open_ranges));
    char *path = own->key.path;
    size_t length = strlen(path);
    if (own->depth < MAX_DEPTH)
        own->lengths[own->depth] = (uint16_t)length;
    if (own->depth < MAX_DEPTH && name && *name)
        snprintf(path + length, LONGEST_PATH - length, "%s%s", length ? " > " : "", name);
    drop_controls(path + length);
    return own->depth++;
}

// The thread's end frees them, and it may call CUDA even after that.
static struct open_ranges *current(void) {
    return own && pthread_getspecific(owner) ? own : NULL;
}

int range_pop(void) {
    if (!current() || !own->depth)
        return -1;
    if (--own->depth < MAX_DEPTH)
        own->key.path[own->lengths[own->depth]] = '\0';
    return own->depth;
}

const struct host_stack *stack_in_ranges(const struct host_stack *stack) {
    if (!stack || !current() || !*own->key.path)
        return stack;
    own->key.stack = stack;
    size_t key_size = offsetof(struct stack_key, path) + strlen(own->key.path),
           size = sizeof *stack + stack->count * sizeof *stack->frames;
    pthread_mutex_lock(&lock);
    struct host_stack *ranged = map_get(&stacks, &own->key, key_size);
    if (!ranged && stacks.count < MAX_RANGED_STACKS) {
        ranged = *map_place(&stacks, &own->key, key_size) = arena_copy(&stacks.keys, stack, size);
        ranged->range = arena_strdup(&stacks.keys, own->key.path);
    }
    pthread_mutex_unlock(&lock);
    return ranged ?: stack;
}
