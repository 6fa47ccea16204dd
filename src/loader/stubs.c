#include "loader/stubs.h"

#include "base/alloc.h"

#include <sys/mman.h>

struct __attribute__((packed, aligned(32))) stub {
    uint16_t move;
    const void *value;
    struct jump jump;
};

// The page stays executable, since other threads may be running its earlier stubs.
static const void *keep(struct stub stub) {
    static struct stub *page;
    static size_t used;
    if (!page || used == PAGE_BYTES / sizeof stub) {
        void *fresh =
            mmap(NULL, PAGE_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (fresh == MAP_FAILED)
            return NULL;
        page = fresh;
        used = 0;
    }
    if (mprotect(page, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC))
        return NULL;
    page[used] = stub;
    mprotect(page, PAGE_BYTES, PROT_READ | PROT_EXEC);
    return &page[used++];
}

const void *stub_create(enum stub_register place, const void *value, const void *target) {
    return keep((struct stub){place, value, jump_to(target)});
}

const void *stub_create_indirect(const void *slot) {
    enum { THROUGH_R10 = 0x22 };
    struct stub stub = {REGISTER_R11, slot, jump_to(slot)};
    stub.jump.leap[2] = THROUGH_R10;
    return keep(stub);
}
