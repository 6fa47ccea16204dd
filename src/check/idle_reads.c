#include "check/idle_reads.h"

#include "base/map.h"
#include "base/spinlock.h"
#include "ptx/analysis/ignored.h"

enum { IS_KNOWN = 1 << 16 };

// Worked out only once a load is in a race, as few ever are.
static unsigned ignored_by(const struct site *site) {
    static struct spinlock lock;
    static struct map known; // by operation
    spinlock_take(&lock);
    void **place = map_place(&known, &site->op, sizeof(void *));
    if (!*place)
        *place = (void *)(uintptr_t)(IS_KNOWN | ignored_elements(&site->program->module->source,
                                                                 site->program->function,
                                                                 site->op->insn));
    unsigned ignored = (unsigned)(uintptr_t)*place;
    spinlock_release(&lock);
    return ignored;
}

bool is_idle_read(const struct site *site, uint64_t address) {
    const struct ptx_insn *insn = site ? site->op->insn : NULL;
    return insn && insn->opcode == OP_LD && site->op->size &&
           (ignored_by(site) >> address % site->op->size / ptx_bytes(insn->types[0]) & 1);
}
