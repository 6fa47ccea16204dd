// Moves the data of loads and stores of any shape, a lane at a time.
#include "cpu/exec/mbarrier.h"
#include "cpu/memory/access.h"

enum { LARGEST_ACCESS = 32 };

void access_loaded_bytes(const struct access *access, unsigned lane, uint8_t *bytes) {
    if (!access->frame && access->size == sizeof(uint32_t))
        memcpy(bytes, access->data + access->offsets[lane], sizeof(uint32_t));
    else if (!access->frame)
        memcpy(bytes, access->data + access->offsets[lane], access->size);
    else
        for (unsigned i = 0; i < access->size; i++)
            bytes[i] =
                access->frame->rows[local_byte(access->start + access->offsets[lane] + i, lane)];
}

void transfer_load(const struct access *access) {
    const struct op *op = access->op;
    if (!access->frame && access_loads_one_word(access)) {
        EACH_BIT(lane, access->lanes)
            memcpy(access->warp->rows + op->results[0] + 4 * (size_t)lane,
                   access->data + access->offsets[lane], 4);
        return;
    }
    unsigned unused_bits = 64 - 8U * op->element_size;
    EACH_BIT(lane, access->lanes) {
        uint8_t bytes[LARGEST_ACCESS + sizeof(uint64_t)] = {0};
        access_loaded_bytes(access, lane, bytes);
        for (size_t i = 0; i < op->result_count; i++) {
            uint64_t value = 0;
            memcpy(&value, bytes + i * op->element_size, sizeof value);
            value <<= unused_bits;
            value = op->flags & OP_SIGN_EXTENDS ? (uint64_t)((int64_t)value >> unused_bits)
                                                : value >> unused_bits;
            op_set_result(op, access->warp->rows, (unsigned)i, lane, value);
        }
    }
}

void access_stored_bytes(const struct access *access, unsigned lane, uint8_t *bytes) {
    const struct op *op = access->op;
    if (op->role == ROLE_BUILTIN || (access->effects & EFFECT_STAGED)) {
        memcpy(bytes, access->warp->scratch, access->size);
        return;
    }
    for (unsigned i = 0, at = 0; at < access->size; i++, at += op->element_size) {
        uint64_t value = op_source(op, access->warp->rows, SOURCE_VALUES + i, lane);
        value = op->is_on_mbarrier ? mbarrier_initial_word((uint32_t)value) : value;
        memcpy(bytes + at, &value, op->element_size);
    }
}

void transfer_store(const struct access *access) {
    EACH_BIT(lane, access->lanes) {
        uint8_t bytes[LARGEST_ACCESS];
        access_stored_bytes(access, lane, bytes);
        if (!access->frame)
            memcpy(access->data + access->offsets[lane], bytes, access->size);
        else
            for (unsigned i = 0; i < access->size; i++)
                access->frame->rows[local_byte(access->start + access->offsets[lane] + i, lane)] =
                    bytes[i];
    }
}

void transfer_nothing(const struct access *access) {
    (void)access;
}
