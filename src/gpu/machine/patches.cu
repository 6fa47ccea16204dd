// What the Sanitizer API calls from patched machine code. A suspect access is recorded for the host
// to judge, and goes ahead: the API could only end its whole warp.
#include "gpu/instrument/layout.h"
#include "gpu/machine/layout.h"

#define PATCH extern "C" __device__ __noinline__ int

enum { PAGE_SHIFT = 21, BULK_UNIT = 16, WIDEST_VECTOR = 16 };

static __device__ __forceinline__ bool is_listed(const bounds_table *table, uint64_t address,
                                                 uint32_t size) {
    for (; table; table = (const bounds_table *)table->older) {
        const table_entry *entry = (const table_entry *)(table + 1);
        for (uint32_t count = table->count; count > 1; count -= count / 2)
            entry += entry[count / 2].base <= address ? count / 2 : 0;
        uint64_t end = entry->end & ~ENTRY_FLAGS;
        if (address < end)
            return (entry->end & ENTRY_FLAGS) != ENTRY_IS_GAP && address + size <= end;
    }
    return false;
}

static __device__ __forceinline__ void hit(patch_settings *settings, uint32_t object,
                                           uint32_t flags, uint32_t probe) {
    uint32_t kind = !(flags & PATCH_WRITES) ? 0 : flags & PATCH_READS ? 1 : 2;
    uint32_t *word = &settings->objects[object].hits[kind][probe / 32], bit = 1U << probe % 32;
    if (!(*word & bit) && !(atomicOr(word, bit) & bit))
        ((volatile patch_report *)settings->report)->is_hit[object][kind][probe] = true;
}

// An access of a vector is aligned to its size, so one test serves all its words.
static __device__ __forceinline__ void probe(patch_settings *settings, uint32_t object,
                                             uint64_t address, uint32_t size, uint32_t flags) {
    uint64_t base = __ldg(&settings->objects[object].base), word = address / 4;
    uint32_t shift = __ldg(&settings->objects[object].probe_shift), words = max(size / 4, 1);
    if (address == base)
        hit(settings, object, flags, 0);
    if (address + size - base == __ldg(&settings->objects[object].size))
        hit(settings, object, flags, PROBES - 1);
    if (address % 4 || (SCRAMBLED(word) & ((1U << shift) - 1)) >= words)
        return;
#pragma unroll 1
    for (uint32_t i = 0; i < max(words >> shift, 1); i++)
        hit(settings, object, flags, (uint32_t)((word >> shift) - (base / 4 >> shift)) + i + 1);
}

// With flags, it also notes the probes that the access hits.
static __device__ __forceinline__ bool is_sound(patch_settings *settings, uint64_t address,
                                                uint32_t size, uint32_t flags) {
#pragma unroll 1
    for (uint32_t i = 0, count = __ldg(&settings->object_count); i < count; i++) {
        uint64_t offset = address - __ldg(&settings->objects[i].base);
        if (offset >= __ldg(&settings->objects[i].room))
            continue;
        if (offset + size > __ldg(&settings->objects[i].size))
            return false;
        if (__ldg(&settings->takes_probes) && flags)
            probe(settings, i, address, size, flags);
        return true;
    }
    return is_listed((const bounds_table *)settings->table, address, size);
}

static __device__ __forceinline__ void record(patch_data *data, uint64_t pc, patch_record access) {
    volatile patch_report *report = (patch_report *)data->settings.report;
    unsigned long long key = (pc ^ access.address >> PAGE_SHIFT << 36) | 1, found = 0;
    uint32_t slot = key * 0x9e3779b97f4a7c15 >> 56, tries = 0;
    while ((found = atomicCAS(&data->keys[slot], 0, key)) && found != key &&
           ++tries < PATCH_RECORDS)
        slot = (slot + 1) % PATCH_RECORDS;
    if (tries == PATCH_RECORDS) {
        report->is_full = true;
        return;
    }
    atomicAdd(&data->counts[slot], 1);
    if (!found) {
        volatile patch_record *kept = &report->records[atomicAdd(&data->record_count, 1)];
        kept->address = access.address, kept->size = access.size, kept->slot = slot;
        kept->alignment = access.alignment, kept->flags = access.flags;
        kept->thread[0] = threadIdx.x, kept->thread[1] = threadIdx.y, kept->thread[2] = threadIdx.z;
        kept->block[0] = blockIdx.x, kept->block[1] = blockIdx.y, kept->block[2] = blockIdx.z;
        report->has_records = true;
        __threadfence_system();
        kept->is_ready = true;
        __threadfence_system();
    } else if (atomicAdd(&data->counts[slot], 0) < 4096) {
        __nanosleep(20000); // the access may end the context, so the record must be out first
    }
}

// `used` has a bit for each byte of a load that the kernel uses.
static __device__ __forceinline__ int check(patch_data *data, uint64_t pc, patch_record access,
                                            const uint32_t *used) {
    if (!data || !access.size || access.flags & PATCH_PREFETCHES)
        return 0;
    patch_settings *settings = &data->settings;
    bool is_aligned = !(access.address & (access.alignment - 1));
    // At most three tries: as it is, without unused bytes, and from the start of its granule.
    uint64_t address = access.address;
    uint32_t size = access.size;
#pragma unroll 1
    for (int attempt = 0; is_aligned && attempt < 3; attempt++) {
        if (is_sound(settings, address, size, attempt || size > WIDEST_VECTOR ? 0 : access.flags))
            return 0;
        if (access.flags & PATCH_WRITES)
            break;
        if (!attempt && used && *used)
            size = min(size, 32 - __clz(*used));
        if (attempt && settings->read_granule)
            address &= -(uint64_t)settings->read_granule, size = 1;
    }
    record(data, pc, access);
    return 0;
}

PATCH on_block(patch_data *data, uint64_t) {
    if (data && !(blockIdx.x | blockIdx.y | blockIdx.z))
        ((volatile patch_report *)data->settings.report)->has_run = true;
    return 0;
}

PATCH on_access(patch_data *data, uint64_t pc, uint64_t address, uint32_t size, uint32_t flags,
                const uint32_t *used) {
    return check(data, pc, {address, size, size, flags}, used);
}

// Such a copy may read fewer bytes than it writes, and the API does not say how many.
PATCH on_async_copy(patch_data *data, uint64_t pc, uint64_t source, uint32_t, uint32_t) {
    return source ? check(data, pc, {source, 1, 1, PATCH_READS}, nullptr) : 0;
}

PATCH on_bulk_load(patch_data *data, uint64_t pc, uint64_t source, uint32_t, uint32_t,
                   uint32_t units, uint32_t) {
    return check(data, pc, {source, (units & 0xffff) * BULK_UNIT, BULK_UNIT, PATCH_READS}, nullptr);
}

PATCH on_bulk_store(patch_data *data, uint64_t pc, uint64_t target, uint32_t, uint32_t units) {
    return check(data, pc, {target, units * BULK_UNIT, BULK_UNIT, PATCH_WRITES}, nullptr);
}

// NULL unless this block's shared memory is followed.
static __device__ __forceinline__ uint32_t *cells_of_block(const patch_data *data) {
    if (!data)
        return nullptr;
    const shared_cells *shared = &data->settings.shared;
    uint64_t block = blockIdx.x + gridDim.x * (blockIdx.y + (uint64_t)gridDim.y * blockIdx.z);
    return block < shared->blocks
               ? (uint32_t *)shared->address + block * (shared->threads + shared->bytes)
               : nullptr;
}

static __device__ __forceinline__ uint32_t own_thread() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

static __device__ __forceinline__ int give_up(patch_data *data) {
    if (data && !data->settings.shared.is_given_up &&
        !atomicExch(&data->settings.shared.is_given_up, true))
        ((volatile patch_report *)data->settings.report)->race.has_other_order = true;
    return 0;
}

PATCH on_other_barrier(patch_data *data) {
    return give_up(data);
}

PATCH on_barrier(patch_data *data, uint64_t, uint32_t, uint32_t threads, uint32_t) {
    uint32_t *cells = cells_of_block(data);
    if (cells && threads && threads < data->settings.shared.threads)
        return give_up(data);
    if (cells)
        cells[own_thread()]++;
    return 0;
}

// A cell has the latest phase, the warp that used it then, and how: that warp, and any others.
// Warps are its units, since the assembler leaves out a __syncwarp() that it can do without.
static __device__ __forceinline__ bool is_racy(uint32_t *cell, uint32_t key, uint32_t kind) {
    enum { KINDS = 0xf, OTHERS_SHIFT = 2, WARP = 0x1f0 };
    for (uint32_t old = *cell, found;; old = found) {
        bool is_now = !((old ^ key) & ~(WARP | KINDS)), is_own = !((old ^ key) & WARP);
        uint32_t changed = !is_now ? key | kind : old | kind << (is_own ? 0 : OTHERS_SHIFT);
        // What others did may have been this warp's doing, unless the cell is its own.
        uint32_t before = !is_now ? 0 : is_own ? old >> OTHERS_SHIFT : old;
        if (changed == old || (found = atomicCAS(cell, old, changed)) == old)
            return before & (kind ^ (PATCH_READS | PATCH_WRITES));
    }
}

PATCH on_shared_access(patch_data *data, uint64_t, uint64_t address, uint32_t size,
                       uint32_t flags) {
    uint32_t *cells = cells_of_block(data), kind = flags & (PATCH_READS | PATCH_WRITES);
    if (!cells || (uint32_t)address + size > data->settings.shared.bytes)
        return 0;
    if (kind == (PATCH_READS | PATCH_WRITES))
        return give_up(data);
    uint32_t key = (cells[own_thread()] + 1) << 9 | own_thread() / 32 << 4, at = (uint32_t)address;
    cells += data->settings.shared.threads;
#pragma unroll 1
    for (size += at; at < size; at++) {
        if (!is_racy(&cells[at], key, kind) || atomicExch(&data->settings.shared.is_reported, true))
            continue;
        volatile shared_race *race = &((patch_report *)data->settings.report)->race;
        race->offset = at, race->is_write = kind == PATCH_WRITES;
        race->thread[0] = threadIdx.x, race->thread[1] = threadIdx.y, race->thread[2] = threadIdx.z;
        race->block[0] = blockIdx.x, race->block[1] = blockIdx.y, race->block[2] = blockIdx.z;
        race->is_found = true;
    }
    return 0;
}
