#include "base/text.h"
#include "ptx/analysis/origin.h"
#include "unit.h"

static const char PROLOGUE[] = ".version 8.0 .target sm_80 .address_size 64\n"
                               ".shared .b8 tile[64];\n"
                               ".entry k(.param .u64 a, .param .u64 b) {\n"
                               ".reg .b32 %r<9>; .reg .b64 %rd<9>; .reg .pred %p;\n";

static struct ptx_module *parse_body(const char *body) {
    struct text text = {0};
    struct ptx_module *module = NULL;
    text_printf(&text, "%s%s}", PROLOGUE, body);
    assert_null(ptx_parse(text.bytes, text.length, &module));
    text_deinit(&text);
    return module;
}

TEST(operands_are_evaluated) {
    struct ptx_module *module =
        parse_body("ld.global.v2.f32 {%r1, _}, [%rd1 + 2*(1<<3) - 20]; mov.f32 %r2, -1.5;");
    const struct ptx_insn *insns = module->functions.items[0]->insns.items;
    assert_true(insns[0].opcode == OP_LD && insns[0].space == SPACE_GLOBAL &&
                ptx_has(&insns[0], MOD(V2)));
    assert_int_equal(insns[0].operands[0].items[1].kind, OPERAND_SINK);
    assert_int_equal(insns[0].operands[1].value, -4);
    assert_int_equal(insns[1].operands[1].value, 0xbff8000000000000);
    ptx_module_destroy(module);
}

TEST(what_the_tables_lack_is_unknown_but_no_error) {
    struct ptx_module *module =
        parse_body("frob.u32 %r1; add.relu.s32 %r1, %r1, 1; add.s32 %r1, %r1; st.u32 %r1, %r1;");
    EACH(insn, &module->functions.items[0]->insns)
        assert_int_equal(insn->opcode, OP_UNKNOWN);
    assert_int_equal(module->functions.items[0]->insns.count, 4);
    ptx_module_destroy(module);
}

TEST(labels_belong_to_their_scope) {
    struct ptx_module *module = parse_body("L: { bra L; ret; L: ret; } bra L;");
    const struct ptx_insn *insns = module->functions.items[0]->insns.items;
    assert_int_equal(insns[0].operands[0].symbol->position, 2);
    assert_int_equal(insns[3].operands[0].symbol->position, 0);
    ptx_module_destroy(module);
}

TEST(every_truncation_is_an_error) {
    for (size_t length = (size_t)(strstr(PROLOGUE, ".entry") + 1 - PROLOGUE);
         length < sizeof PROLOGUE; length++) {
        struct ptx_module *module = NULL;
        struct err *err = ptx_parse(PROLOGUE, length, &module);
        assert_true(err && err->code == ERR_MALFORMED && starts_with(err->text, "line "));
        err_destroy(err);
    }
}

TEST(loop_exit_comes_after_the_whole_loop) {
    struct ptx_module *module =
        parse_body("bra HEAD; OUT: ret; HEAD: @%p bra OUT; mov.u32 %r1, 0; bra HEAD;");
    struct cfg cfg;
    cfg_init(&cfg, module->functions.items[0]);
    assert_int_equal(cfg.blocks.count, 4);
    assert_int_equal(cfg.blocks.items[1].loop_end, 2);
    assert_int_equal(cfg.blocks.items[3].exit, CFG_STOP);
    cfg_deinit(&cfg);
    ptx_module_destroy(module);
}

// Of the address of the store that ends the body.
static enum origin_kind origin_kind_after(const char *body) {
    struct ptx_module *module = parse_body(body);
    const struct ptx_function *function = module->functions.items[0];
    struct source_map source;
    struct cfg cfg;
    struct depot depot;
    struct origins origins;
    source_map_init(&source, module);
    cfg_init(&cfg, function);
    depot_init(&depot, &source, function);
    origins_init(&origins, function, &cfg, &depot);
    enum origin_kind kind = origin_of(&origins, vec_last(&function->insns)->operands).kind;
    origins_deinit(&origins);
    depot_deinit(&depot);
    cfg_deinit(&cfg);
    source_map_deinit(&source);
    ptx_module_destroy(module);
    return kind;
}

#define LOADS "ld.param.u64 %rd1, [a]; ld.param.u64 %rd2, [b]; "
#define STORE " st.u32 [%rd4], 0;"

TEST(origins_follow_arithmetic) {
    assert_int_equal(
        origin_kind_after(LOADS "mul.wide.s32 %rd3, %r1, 4; add.s64 %rd4, %rd3, %rd1;" STORE),
        ORIGIN_REGISTER);
    assert_int_equal(
        origin_kind_after(LOADS "mov.u64 %rd4, %rd1; L: add.s64 %rd4, %rd4, 4; @%p bra L;" STORE),
        ORIGIN_REGISTER);
    assert_int_equal(origin_kind_after(LOADS "add.s64 %rd4, %rd1, %rd2;" STORE), ORIGIN_TRACKED);
    assert_int_equal(origin_kind_after(LOADS "selp.b64 %rd4, %rd1, %rd2, %p;" STORE),
                     ORIGIN_TRACKED);
    assert_int_equal(
        origin_kind_after(LOADS "sub.s64 %rd3, %rd2, %rd1; add.s64 %rd4, %rd1, %rd3;" STORE),
        ORIGIN_DIFFERENCE);
    assert_int_equal(
        origin_kind_after(
            "mov.u32 %r1, tile; cvt.u64.u32 %rd3, %r1; cvta.shared.u64 %rd4, %rd3;" STORE),
        ORIGIN_VARIABLE);
}

// A move from the call on line 4 comes first, and after it nvcc does not name line 3 again.
TEST(interleaved_calls_keep_their_own_code) {
#define IN ", function_name f, inlined_at "
    struct ptx_module *module =
        parse_body(".loc 1 3 0\n.loc 2 10 0" IN "1 3 0\n.loc 2 20 0" IN "2 10 0\nmov.b32 %r1, 0;"
                   ".loc 1 4 0\n.loc 2 10 0" IN "1 4 0\n.loc 2 20 0" IN "2 10 0\nmov.b32 %r2, 0;"
                   ".loc 2 21 0" IN "2 10 0\n.loc 2 30 0" IN "2 21 0\nbar.sync 0;"
                   ".loc 2 21 0" IN "2 10 0\n.loc 2 30 0" IN "2 21 0\nbar.sync 0;}\n"
                   ".section .debug_str { f: .b8 102, 0 ");
    const struct ptx_insn *insns = module->functions.items[0]->insns.items;
    assert_int_equal(insns[2].location->caller->caller->caller->line, 3);
    assert_int_equal(insns[3].location->caller->caller->caller->line, 4);
    ptx_module_destroy(module);
}

// The call on line 4 breaks in for one instruction, and a repeated line is all that ends it.
TEST(interrupted_call_goes_on) {
    struct ptx_module *module =
        parse_body(".loc 1 3 0\n.loc 2 10 0" IN "1 3 0\n.loc 2 20 0" IN "2 10 0\nmov.b32 %r1, 0;"
                   ".loc 1 4 0\n.loc 2 10 0" IN "1 4 0\n.loc 2 20 0" IN "2 10 0\nmov.b32 %r2, 0;"
                   ".loc 2 20 0" IN "2 10 0\nbar.sync 0;"
                   ".loc 2 21 0" IN "2 10 0\nbar.sync 0;}\n"
                   ".section .debug_str { f: .b8 102, 0 ");
    const struct ptx_insn *insns = module->functions.items[0]->insns.items;
    assert_int_equal(insns[2].location->caller->caller->line, 3);
    assert_int_equal(insns[3].location->caller->caller->line, 4);
    ptx_module_destroy(module);
}

RUN_TESTS(cmocka_unit_test(interrupted_call_goes_on),
          cmocka_unit_test(interleaved_calls_keep_their_own_code),
          cmocka_unit_test(operands_are_evaluated),
          cmocka_unit_test(what_the_tables_lack_is_unknown_but_no_error),
          cmocka_unit_test(labels_belong_to_their_scope),
          cmocka_unit_test(every_truncation_is_an_error),
          cmocka_unit_test(loop_exit_comes_after_the_whole_loop),
          cmocka_unit_test(origins_follow_arithmetic))
