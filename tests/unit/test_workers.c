// Launches that several workers share, with every check on. ./dev sanitize runs this under TSan.
#include "check/checks.h"
#include "finding/link.h"
#include "unit.h"

enum { BLOCKS = 256, THREADS = 64, COUNT = BLOCKS * THREADS, JOBS = 4 };

// Each thread doubles its mirror image's value through shared memory. Then it counts itself, with
// an atomic whose result is used, and the first of each block adds to a total under a lock.
static const char KERNEL[] =
    ".version 7.0 .target sm_80 .address_size 64\n"
    ".entry k(.param .u64 values, .param .u64 cells) {\n"
    ".shared .align 4 .b8 tile[256]; .reg .b32 %r<9>; .reg .b64 %d<4>; .reg .pred %p;\n"
    "ld.param.u64 %d0, [values]; ld.param.u64 %d1, [cells];\n"
    "mov.u32 %r0, %tid.x; mov.u32 %r1, %ctaid.x; mad.lo.u32 %r2, %r1, 64, %r0;\n"
    "mad.wide.u32 %d2, %r2, 4, %d0; ld.global.u32 %r3, [%d2];\n"
    "mov.u32 %r4, tile; mad.lo.u32 %r5, %r0, 4, %r4; st.shared.u32 [%r5], %r3; bar.sync 0;\n"
    "xor.b32 %r5, %r0, 63; mad.lo.u32 %r5, %r5, 4, %r4; ld.shared.u32 %r3, [%r5];\n"
    "add.u32 %r3, %r3, %r3; st.global.u32 [%d2], %r3;\n"
    "atom.global.add.u32 %r6, [%d1], 1; setp.eq.u32 %p, %r6, -1; @%p trap;\n"
    "setp.ne.u32 %p, %r0, 0; @%p ret;\n"
    "WAIT: atom.acquire.gpu.global.cas.b32 %r7, [%d1+4], 0, 1; setp.ne.u32 %p, %r7, 0;\n"
    "@%p bra WAIT;\n"
    "ld.global.u32 %r8, [%d1+8]; add.u32 %r8, %r8, %r1; st.global.u32 [%d1+8], %r8;\n"
    "atom.release.gpu.global.exch.b32 %r7, [%d1+4], 0; ret; }\n";

static _Atomic unsigned findings;

static void count_finding(const struct message *message) {
    findings += message->type == MESSAGE_FINDING;
}

TEST(workers_share_a_launch) {
    struct ptx_module *ptx = NULL;
    struct module *module = NULL;
    assert_null(ptx_parse(KERNEL, sizeof KERNEL - 1, &ptx));
    assert_null(module_load(ptx, NULL, &module));
    link_open();
    link_on_send = count_finding;
    checks_init(ALL_CHECKS, false);
    struct object *values = memory_allocate(OBJECT_DEVICE, COUNT * sizeof(uint32_t));
    struct object *cells = memory_allocate(OBJECT_DEVICE, 3 * sizeof(uint32_t));
    uint32_t *numbers = (uint32_t *)values->data;
    for (uint32_t i = 0; i < COUNT; i++)
        numbers[i] = i;
    uint64_t arguments[] = {values->base, cells->base, 0};
    struct timeline *stream = timeline_create_legacy(0);
    for (uint64_t round = 1; round <= 2; round++) {
        struct launch launch = {module_kernel(module, "k"),
                                {BLOCKS, 1, 1},
                                {THREADS, 1, 1},
                                .arguments = (const uint8_t *)arguments,
                                .serial = ++checks.launch_count,
                                .jobs = JOBS,
                                .multiprocessors = 1,
                                .resident_limit = BLOCKS};
        struct work work = timeline_submit(stream, "launch", NULL);
        checks_attach(&launch, &work);
        assert_int_equal(launch_run(&launch), LAUNCH_OK);
        assert_true(launch.is_parallel);
    }
    for (uint32_t i = 0; i < COUNT; i++)
        assert_int_equal(numbers[i], 4 * i);
    assert_memory_equal(cells->data, ((uint32_t[]){2 * COUNT, 0, BLOCKS * (BLOCKS - 1)}),
                        cells->size);
    assert_int_equal(findings, 0);
}

RUN_TESTS(cmocka_unit_test(workers_share_a_launch))
