// A program with many allocations gets a stack of tables, each of which lists only what has changed
// since the one beneath, and is a few times smaller. So a launch costs little however many there
// are. Tables follow each other in a chunk, which is used again once its launches have finished.
#include "gpu/memory/table/table.h"

#include "gpu/memory/allocations.h"
#include "gpu/memory/own_memory.h"
#include "gpu/memory/table/build.h"

enum { MIN_CHUNK_BYTES = 2 << 20, STACKS_IN_CHUNK = 2, TABLE_ALIGNMENT = 256 };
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
    struct text bytes;
    uint64_t address, generation;
    size_t weight; // the records or changes that went into it
};

struct tables {
    VEC(struct table_chunk *) chunks;
    struct table_chunk *current; // which holds all the layers
    VEC(struct layer) layers;
    size_t reuses; // of the top one
    CUevent uploaded;
    bool is_uploading;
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

static struct table_chunk *empty_chunk(struct gpu_context *context, size_t least) {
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

static size_t room_for(const struct layer *layer) {
    return round_up(layer->bytes.length, TABLE_ALIGNMENT);
}

static bool upload(struct gpu_context *context, struct layer *layer) {
    struct tables *tables = context->tables;
    ((struct bounds_table *)layer->bytes.bytes)->older =
        layer > tables->layers.items ? layer[-1].address : 0;
    layer->address = tables->current->address + tables->current->used;
    tables->current->used += room_for(layer);
    tables->is_uploading = true;
    return (tables->uploaded ||
            !driver.cuEventCreate(&tables->uploaded, CU_EVENT_DISABLE_TIMING)) &&
           !driver.cuMemcpyAsync(layer->address, (uint64_t)layer->bytes.bytes, layer->bytes.length,
                                 context->stream) &&
           !driver.cuEventRecord(tables->uploaded, context->stream);
}

// If the chunk has no room for the top layer, they all move to another.
static bool upload_top(struct gpu_context *context) {
    struct tables *tables = context->tables;
    const struct table_chunk *chunk = tables->current;
    if (chunk && chunk->used + room_for(vec_last(&tables->layers)) <= chunk->size)
        return upload(context, vec_last(&tables->layers));
    size_t size = 0;
    EACH(layer, &tables->layers)
        size += room_for(layer);
    bool is_uploaded = (tables->current = empty_chunk(context, STACKS_IN_CHUNK * size));
    EACH(layer, &tables->layers)
        is_uploaded = is_uploaded && upload(context, layer);
    return is_uploaded;
}

static void pop_layer(struct tables *tables) {
    text_deinit(&tables->layers.items[--tables->layers.count].bytes);
}

static void pop_all(struct tables *tables) {
    while (tables->layers.count)
        pop_layer(tables);
}

// Whether it is so much larger than what has changed since that it should not be built again.
static bool is_top_worth_keeping(const struct tables *tables) {
    const struct layer *top = vec_last(&tables->layers);
    uint64_t changes = allocations_generation - top->generation;
    size_t least = tables->layers.count > 1 ? MIN_LAYER : CHEAP_RECORDS;
    return changes <= REMEMBERED_CHANGES && top->weight > MAX(LAYER_RATIO * changes, least);
}

static bool push_layer(struct gpu_context *context) {
    struct tables *tables = context->tables;
    struct layer layer = {.generation = allocations_generation};
    while (tables->layers.count && !is_top_worth_keeping(tables))
        pop_layer(tables);
    if (tables->layers.count) {
        uint64_t since = vec_last(&tables->layers)->generation;
        table_build_changes(&layer.bytes, since);
        layer.weight = allocations_generation - since;
    } else {
        layer.weight = table_build_whole(&layer.bytes);
    }
    vec_push(&tables->layers, layer);
    tables->reuses = 0;
    if (!upload_top(context))
        pop_all(tables);
    return tables->layers.count;
}

// Only the top layer's hints are used, so the layers are joined once the allocations hold still.
static bool is_worth_joining(struct tables *tables) {
    return tables->layers.count > 1 &&
           ++tables->reuses >= tables->layers.items[0].weight / CHEAP_RECORDS;
}

// On a GPU that other processes use too, a wait by the host would take all their turns. But a
// stream that is being captured cannot wait for work outside its graph.
static bool await_upload(const struct gpu_context *context, CUstream stream) {
    struct tables *tables = context->tables;
    tables->is_uploading =
        tables->is_uploading && driver.cuEventQuery(tables->uploaded) == CUDA_ERROR_NOT_READY;
    return !tables->is_uploading ||
           (!is_being_captured(stream) && !driver.cuStreamWaitEvent(stream, tables->uploaded, 0)) ||
           !driver.cuStreamSynchronize(context->stream);
}

struct table_lease table_borrow(struct gpu_context *context, CUstream stream) {
    struct tables *tables = context->tables = context->tables ?: NEW(struct tables);
    bool is_current =
        tables->layers.count && vec_last(&tables->layers)->generation == allocations_generation;
    if (is_current && is_worth_joining(tables))
        pop_all(tables);
    CUstreamCaptureMode mode = capture_relax();
    bool is_ready = ((is_current && tables->layers.count) || push_layer(context)) &&
                    await_upload(context, stream);
    capture_restore(mode);
    if (!is_ready)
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
