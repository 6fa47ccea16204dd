// access_kind.h: the kinds of access, and which of them conflict.
#pragma once

#include "cpu/events.h"

enum scope { SCOPE_BLOCK, SCOPE_CLUSTER, SCOPE_DEVICE, SCOPE_SYSTEM, SCOPE_COUNT };

// Those with a scope in their name are atomic within it. An asynchronous one has its ticket for a
// time, and precedes only those who know that the ticket is complete.
enum access_kind {
    KIND_READ,
    KIND_ASYNC_READ,
    KIND_BLOCK_READ,
    KIND_CLUSTER_READ,
    KIND_DEVICE_READ,
    KIND_SYSTEM_READ,
    KIND_ASYNC_UPDATE, // atomic within the device
    KIND_BLOCK_WRITE,
    KIND_CLUSTER_WRITE,
    KIND_DEVICE_WRITE,
    KIND_SYSTEM_WRITE,
    KIND_VOLATILE_WRITE, // atomic to those who poll, and plain to the rest
    KIND_WRITE,
    KIND_ASYNC_WRITE,
    KIND_COUNT,
};

typedef uint16_t kind_set;
enum {
    ALL_KINDS = (1 << KIND_COUNT) - 1,
    STRONG_READS = (1 << KIND_ASYNC_UPDATE) - (1 << KIND_BLOCK_READ),
    STRONG_WRITES = (1 << KIND_WRITE) - (1 << KIND_BLOCK_WRITE),
    ASYNC_KINDS = 1 << KIND_ASYNC_READ | 1 << KIND_ASYNC_UPDATE | 1 << KIND_ASYNC_WRITE,
};

static inline bool kind_writes(enum access_kind kind) {
    return kind >= KIND_ASYNC_UPDATE;
}

static inline bool kind_is_strong(enum access_kind kind) {
    return kind >= KIND_BLOCK_READ && kind < KIND_WRITE;
}

static inline bool kind_is_async(enum access_kind kind) {
    return ASYNC_KINDS >> kind & 1;
}

// Of a strong kind.
static inline enum scope kind_scope(enum access_kind kind) {
    if (kind == KIND_ASYNC_UPDATE)
        return SCOPE_DEVICE;
    return MIN(kind - (kind_writes(kind) ? KIND_BLOCK_WRITE : KIND_BLOCK_READ), SCOPE_SYSTEM);
}

// `apart` is the narrowest scope that has both threads.
static inline bool kinds_conflict(enum access_kind a, enum access_kind b, enum scope apart) {
    if (!kind_writes(a) && !kind_writes(b))
        return false;
    return !kind_is_strong(a) || !kind_is_strong(b) ||
           (MAX(a, b) == KIND_VOLATILE_WRITE && kind_writes(MIN(a, b))) ||
           MIN(kind_scope(a), kind_scope(b)) < apart;
}

static inline enum access_kind access_kind_of(const struct access *access) {
    const struct op *op = access->op;
    bool writes = access->effects & EFFECT_WRITE;
    if (UNLIKELY(op_is_async(op)))
        return !writes                         ? KIND_ASYNC_READ
               : access->effects & EFFECT_READ ? KIND_ASYNC_UPDATE
                                               : KIND_ASYNC_WRITE;
    if (LIKELY(!(op->ordering & ORDER_STRONG) && !(op->flags & OP_POLLS)))
        return writes ? KIND_WRITE : KIND_READ;
    if ((op->ordering & ORDER_VOLATILE) && !(op->flags & OP_POLLS))
        return writes ? KIND_VOLATILE_WRITE : KIND_READ;
    enum scope scope = op->ordering & ORDER_BLOCK_SCOPE                       ? SCOPE_BLOCK
                       : op->ordering & ORDER_CLUSTER_SCOPE                   ? SCOPE_CLUSTER
                       : !op->ordering || (op->ordering & ORDER_SYSTEM_SCOPE) ? SCOPE_SYSTEM
                                                                              : SCOPE_DEVICE;
    return (writes ? KIND_BLOCK_WRITE : KIND_BLOCK_READ) + scope;
}

// Whether it goes through a cache that does not see the launch's own writes.
static inline bool access_is_cached(const struct access *access) {
    return access->channel_size || (access->op->insn && ptx_has(access->op->insn, MOD(NC)));
}
