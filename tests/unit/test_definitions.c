#include "ptx/analysis/definitions.h"
#include "unit.h"

TEST(calls_and_unknown_instructions_set_registers_too) {
    static const char TEXT[] = ".version 8.0 .target sm_80 .address_size 64\n"
                               ".func (.reg .b32 result) f();\n"
                               ".entry k() { .reg .b32 %r<3>; .reg .b64 %rd;\n"
                               "mov.b32 %r0, 0; mov.b32 %r1, 0; mov.b32 %r2, 0; mov.b64 %rd, 0;\n"
                               "call (%r1), f, (); frob.b32 %r2, %r0; frob.b32 [%rd], %r0; }";
    struct ptx_module *module = NULL;
    assert_null(ptx_parse(TEXT, sizeof TEXT - 1, &module));
    const struct ptx_function *kernel = ptx_find_symbol(module, "k")->function;
    const struct ptx_insn *insns = kernel->insns.items, *definitions[4];
    assert_int_equal(kernel->registers.count, COUNT_OF(definitions));
    ptx_find_definitions(kernel, definitions);
    const struct ptx_insn *expected[] = {&insns[0], NULL, NULL, &insns[3]};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_ptr_equal(definitions[insns[i].operands->reg], expected[i]);
    assert_true(ptx_sets(&insns[4], insns[1].operands->reg));
    assert_false(ptx_sets(&insns[5], insns[0].operands->reg));
    ptx_module_destroy(module);
}

RUN_TESTS(cmocka_unit_test(calls_and_unknown_instructions_set_registers_too))
