#include "ptx/link.h"
#include "unit.h"

static struct ptx_module *link_two(const char *first, const char *second) {
    struct text texts[2] = {0};
    struct ptx_module *linked = NULL;
    text_printf(&texts[0], ".version 8.0 .target sm_75\n%s", first);
    text_printf(&texts[1], ".version 8.4 .target sm_80\n%s", second);
    assert_null(ptx_parse_and_link(texts, 2, &linked));
    text_deinit(&texts[0]);
    text_deinit(&texts[1]);
    return linked;
}

static const struct ptx_symbol *seen_from(const struct ptx_module *linked, size_t unit,
                                          const char *name) {
    return ptx_find_symbol(linked->units.items[unit], name);
}

TEST(the_strongest_definition_wins) {
    struct ptx_module *linked = link_two(".weak .func f() {ret;} .common .global .b8 c[4];",
                                         ".visible .func f() {ret;} .common .global .b8 c[8];");
    assert_ptr_equal(seen_from(linked, 0, "f")->function, linked->functions.items[1]);
    assert_true(linked->functions.items[0]->is_superseded);
    assert_false(linked->functions.items[1]->is_superseded);
    assert_int_equal(seen_from(linked, 0, "c")->variable->size, 8);
    assert_int_equal(linked->architecture, 80);
    ptx_module_destroy(linked);
}

TEST(private_names_stay_private) {
    struct ptx_module *linked = link_two(".global .b8 s[1]; .func f() {ret;} .file 1 \"a.cu\"",
                                         ".visible .global .b8 s[2]; .extern .func f();"
                                         ".file 1 \"b.cu\"");
    assert_int_equal(seen_from(linked, 0, "s")->variable->size, 1);
    assert_int_equal(ptx_find_symbol(linked, "s")->variable->size, 2);
    assert_false(seen_from(linked, 1, "f")->function->has_body);
    assert_string_equal(ptx_file_path(linked->functions.items[1]->unit, 1), "b.cu");
    ptx_module_destroy(linked);
}

TEST(an_alias_is_exported) {
    struct ptx_module *linked =
        link_two(".extern .func g();", ".visible .func g(); .func f() {ret;} .alias g, f;");
    assert_string_equal(seen_from(linked, 0, "g")->function->name, "f");
    ptx_module_destroy(linked);
}

RUN_TESTS(cmocka_unit_test(the_strongest_definition_wins),
          cmocka_unit_test(private_names_stay_private), cmocka_unit_test(an_alias_is_exported))
