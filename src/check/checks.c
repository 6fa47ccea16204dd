#include "check/checks.h"

#include "check/faults.h"

struct checks checks;

void checks_init(unsigned enabled, bool is_strict) {
    checks = (struct checks){enabled, is_strict, 0};
}

unsigned checks_attach(struct launch *launch, const struct work *work) {
    (void)work;
    launch->observers[1] = &fault_observer;
    return checks.enabled & (CHECK_BIT(MEMORY));
}
void checks_transfer(const struct work *work, struct span to, const struct span *from) { (void)work, (void)to, (void)from; }
void checks_allocated(struct object *object, const struct work *work) { (void)object, (void)work; }
void checks_freeing(struct object *object, const struct work *work) { (void)object, (void)work; }
void checks_return_to_host(void) {}
bool checks_host_fault(uint64_t address, bool is_write) { (void)address, (void)is_write; return false; }
unsigned checks_cut_short(void) { return 0; }
