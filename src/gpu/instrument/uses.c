// Reads accesses from an instruction's words rather than from its opcode, so that forms which the
// CPU engine does not run, such as Hopper's scopes and vector atomics, are checked all the same.
#include "gpu/instrument/rewriter.h"
#include "ptx/lexer.h"

struct shape {
    enum ptx_space space;
    uint32_t size;
    bool is_beyond_us; // in another block's shared memory, or with an effect on a barrier
};

static struct shape shape_of(const struct ptx_insn *insn) {
    struct token name = lexer_next(insn->text);
    struct shape shape = {0};
    uint32_t count = 1;
    for (const char *end = name.text + name.length, *dot = name.text;
         (dot = memchr(dot, '.', (size_t)(end - dot)));) {
        const char *word = ++dot, *next = memchr(word, '.', (size_t)(end - word)) ?: end;
        struct ptx_word known = ptx_lookup_word(word, (size_t)(next - word));
        shape.space = known.space ?: shape.space;
        shape.size = known.type ? ptx_bytes(known.type) : shape.size;
        if (word[0] == 'v' && next == word + 2)
            count = (uint32_t)(word[1] - '0');
        shape.is_beyond_us |= starts_with(word, "shared::cluster") || starts_with(word, "async") ||
                              starts_with(word, "bulk");
    }
    shape.size *= count;
    return shape;
}

// cp.async destination, source, size [, bytes to read or whether to read none] [, cache policy]
static size_t find_copy_uses(const struct ptx_insn *insn, struct use uses[MAX_USES]) {
    const struct ptx_operand *operands = insn->operands, *limit = &operands[3];
    if (insn->operand_count < 3)
        return 0;
    uint32_t size = (uint32_t)operands[2].value;
    uses[0] = (struct use){insn, &operands[0], SPACE_SHARED, size, .writes = true};
    uses[1] = (struct use){insn, &operands[1], SPACE_GLOBAL, size, .reads = true};
    if (insn->operand_count - ptx_has(insn, MOD(CACHE_POLICY)) > 3)
        uses[1].limit = limit;
    return uses[1].limit && limit->kind == OPERAND_INTEGER && !limit->value ? 1 : 2;
}

// wmma.load.{a,b,c} or wmma.store.d, with .row or .col and .mMnNkK
static size_t find_tile_use(const struct ptx_insn *insn, struct use *use) {
    struct token name = lexer_next(insn->text);
    struct shape shape = shape_of(insn);
    bool is_load = starts_with(insn->text, "wmma.load.");
    const char *sizes = memmem(name.text, name.length, ".m", 2),
               which = strchr(name.text + 5, '.')[1];
    // The types that are smaller than a byte have no size.
    if (!sizes || !shape.size || insn->operand_count < 2)
        return 0;
    char *at = NULL;
    uint32_t m = (uint32_t)strtoul(sizes + 2, &at, 10), n = (uint32_t)strtoul(at + 1, &at, 10),
             k = (uint32_t)strtoul(at + 1, &at, 10);
    uint32_t height = which == 'b' ? k : m, width = which == 'a' ? k : n;
    bool is_by_rows = memmem(name.text, name.length, ".row", 4);
    *use = (struct use){insn,
                        &insn->operands[is_load],
                        shape.space,
                        shape.size,
                        is_load,
                        !is_load,
                        .is_collective = true,
                        .rows = is_by_rows ? height : width,
                        (is_by_rows ? width : height) * shape.size,
                        insn->operand_count > 2 ? &insn->operands[2] : NULL};
    return use->address->is_address;
}

// ldmatrix and stmatrix: eight lanes for each matrix give the address of a row.
static size_t find_rows_use(const struct ptx_insn *insn, struct use *use) {
    enum { ROW_BYTES = 16, ROWS = 8 };
    bool is_load = insn->text[0] == 'l';
    if (insn->operand_count < 2 || !memmem(insn->text, insn->text_length, ".m8n8", 5))
        return 0;
    *use = (struct use){insn,
                        &insn->operands[is_load],
                        shape_of(insn).space,
                        ROW_BYTES,
                        is_load,
                        !is_load,
                        .is_collective = true,
                        ROWS * (uint32_t)ptx_items(&insn->operands[!is_load]).count};
    return use->address->is_address;
}

size_t find_uses(const struct ptx_insn *insn, struct use uses[MAX_USES]) {
    const char *text = insn->text;
    if (starts_with(text, "cp.async.ca.") || starts_with(text, "cp.async.cg."))
        return find_copy_uses(insn, uses);
    if (starts_with(text, "wmma.load.") || starts_with(text, "wmma.store."))
        return find_tile_use(insn, uses);
    if (starts_with(text, "ldmatrix.") || starts_with(text, "stmatrix."))
        return find_rows_use(insn, uses);
    bool is_load = starts_with(text, "ld.") || starts_with(text, "ldu."),
         is_store = starts_with(text, "st."), has_result = is_load || starts_with(text, "atom.");
    if ((!has_result && !is_store && !starts_with(text, "red.")) || insn->operand_count < 2)
        return 0;
    struct shape shape = shape_of(insn);
    uses[0] = (struct use){insn,    &insn->operands[has_result], shape.space, shape.size, !is_store,
                           !is_load};
    return !shape.is_beyond_us && shape.size && uses->address->is_address &&
           uses->address->kind != OPERAND_LIST;
}

static bool needs_check(const struct rewriter *r, struct use *use) {
    const struct ptx_operand *address = use->address;
    struct origin origin = origin_of(&r->origins, address);
    const struct ptx_variable *fixed = address->kind == OPERAND_REGISTER
                                           ? r->depot.stack_pointers[address->reg]
                                           : ptx_operand_variable(address);
    if (fixed && !use->rows && address->value >= 0 &&
        (uint64_t)address->value + use->size <= fixed->size && address->value % use->size == 0)
        return false;
    // A function's parameters have no address that lasts.
    if (origin.kind == ORIGIN_VARIABLE
            ? origin.variable->space == SPACE_PARAM && depot_is_in_frame(origin.variable)
            : use->space == SPACE_PARAM)
        return false;
    if (address->kind == OPERAND_SYMBOL && fixed)
        use->space = fixed->space;
    if (use->space == SPACE_CONST)
        use->space = SPACE_GLOBAL;
    return address->kind != OPERAND_SPECIAL && (address->kind != OPERAND_SYMBOL || fixed);
}

size_t find_checked_uses(struct rewriter *r, const struct ptx_insn *insn,
                         struct use uses[MAX_USES]) {
    size_t kept = 0;
    for (size_t i = 0, count = find_uses(insn, uses); i < count; i++)
        if (needs_check(r, &uses[i]) && !is_provably_sound(r, &uses[i]))
            uses[kept++] = uses[i];
    return kept;
}

bool is_passed_through(const struct ptx_insn *insn) {
    static const char *const ACCESSES[] = {"ld",        "st",         "atom",      "red.",
                                           "wmma.load", "wmma.store", "cp.reduce", "cp.async.bulk",
                                           "multimem",  "su"};
    struct use uses[MAX_USES];
    bool has_address = false;
    for (unsigned i = 0; i < insn->operand_count; i++)
        has_address |= insn->operands[i].is_address || ptx_operand_role(insn, i) == 't';
    for (size_t i = 0; has_address && i < COUNT_OF(ACCESSES); i++)
        if (starts_with(insn->text, ACCESSES[i]))
            return !find_uses(insn, uses);
    return false;
}
