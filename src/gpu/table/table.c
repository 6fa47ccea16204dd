// A program with many allocations gets a stack of tables, each of which lists only what has changed
// since the one beneath, and is a few times smaller. So a launch costs little however many there
// are. Tables follow each other in a chunk, which is used again once its launches have finished.
#include "gpu/table/table.h"

#include "gpu/allocations.h"
#include "gpu/own_memory.h"
#include "gpu/table/build.h"

enum { MIN_CHUNK_BYTES = 2 << 20, WHOLE_TABLES_IN_CHUNK = 4, TABLE_ALIGNMENT = 256 };
enum { LAYER_RATIO = 4, MIN_LAYER = 32, CHEAP_RECORDS = 256 };

struct reader {
    uint64_t stream;
    CUevent latest;
};

struct table_chunk {
    uint64_t address, size, used;
    size_t leases;
    VEC(struct reader) readers;
};

struct layer {
    uint64_t address, generation;
    size_t weight; // the records or changes that went into it
};

struct tables {
    VEC(struct table_chunk *) chunks;
    struct table_chunk *current; // which holds all the layers
    VEC(struct layer) layers;
    size_t reuses; // of the top one
};

static bool has_finished(const struct reader *reader) {
    return driver.cuEventQuery(reader->latest) != CUDA_ERROR_NOT_READY;
}

static bool is_idle(const struct table_chunk *chunk) {
    EACH(reader, &chunk->readers)
        if (!has_finished(reader))
            return false;
    return !chunk->leases;
}

static struct table_chunk *empty_chunk(struct context *context, size_t least) {
    EACH(chunk, &context->tables->chunks) {
        if ((*chunk)->size >= least && is_idle(*chunk)) {
            (*chunk)->used = 0;
            return *chunk;
        }
    }
    size_t size = MIN_CHUNK_BYTES;
    while (size < least)
        size *= 2;
    uint64_t address = own_chunk(context, size);
    if (!address)
        return NULL;
    struct table_chunk *chunk = NEW(struct table_chunk);
    *chunk = (struct table_chunk){address, size};
    vec_push(&context->tables->chunks, chunk);
    return chunk;
}

static bool fits(const struct table_chunk *chunk, const struct text *bytes) {
    return chunk && chunk->used + bytes->length <= chunk->size;
}

// Takes the bytes.
static bool push_layer(struct context *context, struct text *bytes, size_t weight) {
    struct table_chunk *chunk = context->tables->current;
    bool is_uploaded = fits(chunk, bytes) && context_copy(context, chunk->address + chunk->used,
                                                          (uint64_t)bytes->bytes, bytes->length);
    if (is_uploaded) {
        vec_push(&context->tables->layers,
                 (struct layer){chunk->address + chunk->used, allocations_generation, weight});
        chunk->used += round_up(bytes->length, TABLE_ALIGNMENT);
    }
    text_deinit(bytes);
    return is_uploaded;
}

static bool push_whole(struct context *context) {
    struct tables *tables = context->tables;
    struct text bytes = {0};
    size_t weight = table_build_whole(&bytes);
    tables->layers.count = 0;
    if (!fits(tables->current, &bytes))
        tables->current = empty_chunk(context, WHOLE_TABLES_IN_CHUNK * bytes.length);
    return push_layer(context, &bytes, weight);
}

static bool push_changes(struct context *context) {
    struct tables *tables = context->tables;
    for (; tables->layers.count; tables->layers.count--) {
        struct layer top = *vec_last(&tables->layers);
        uint64_t changes = allocations_generation - top.generation;
        if (changes > REMEMBERED_CHANGES)
            break;
        if (top.weight >
            MAX(LAYER_RATIO * changes, tables->layers.count > 1 ? MIN_LAYER : CHEAP_RECORDS)) {
            struct text bytes = {0};
            table_build_changes(&bytes, top.address, top.generation);
            return push_layer(context, &bytes, changes);
        }
    }
    return false;
}

// Only the top layer's hints are used, so the layers are joined once the allocations hold still.
static bool is_worth_joining(struct tables *tables) {
    return tables->layers.count > 1 &&
           ++tables->reuses >= tables->layers.items[0].weight / CHEAP_RECORDS;
}

struct table_lease table_borrow(struct context *context) {
    struct tables *tables = context->tables = context->tables ?: NEW(struct tables);
    bool is_ready = false;
    if (tables->layers.count && vec_last(&tables->layers)->generation == allocations_generation) {
        is_ready = !is_worth_joining(tables);
    } else {
        tables->reuses = 0;
        is_ready = push_changes(context);
    }
    if (!is_ready && !push_whole(context))
        return (struct table_lease){0};
    tables->current->leases++;
    return (struct table_lease){vec_last(&tables->layers)->address, tables->current};
}

static struct reader *reader_for(struct table_chunk *chunk, uint64_t stream) {
    EACH(reader, &chunk->readers)
        if (reader->stream == stream)
            return reader;
    EACH(reader, &chunk->readers) {
        if (has_finished(reader)) {
            reader->stream = stream;
            return reader;
        }
    }
    CUevent event = NULL;
    if (driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING))
        return NULL;
    vec_push(&chunk->readers, (struct reader){stream, event});
    return vec_last(&chunk->readers);
}

// If there is no telling when the launch ends, its lease never does.
void table_return(struct table_lease lease, CUstream stream) {
    if (!lease.chunk)
        return;
    CUstreamCaptureMode mode = capture_relax();
    const struct reader *reader = reader_for(lease.chunk, stream_identity(stream));
    if (reader && !driver.cuEventRecord(reader->latest, stream))
        lease.chunk->leases--;
    capture_restore(mode);
}
