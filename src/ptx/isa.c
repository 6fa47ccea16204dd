#include "ptx/isa.h"

#include "base/map.h"

#include <ctype.h>
#include <pthread.h>

#define AS_TYPE_INFO(id, spelling, bits, class) \
    [PTX_##id] = {spelling, ((bits) + 7) / 8, CLASS_##class, bits},
#define AS_QUALIFIER_INFO(id, spelling, modifier) {spelling, MODIFIER_##modifier},
#define PURE ADDRESSING_NONE, false, false
#define READS(how) ADDRESSING_##how, true, false
#define WRITES(how) ADDRESSING_##how, false, true
#define UPDATES(how) ADDRESSING_##how, true, true
#define AS_OP_INFO(id, spelling, operands, architecture, memory, unit, flow, allowed) \
    [OP_##id] = {spelling, operands, architecture, memory, UNIT_##unit, FLOW_##flow, allowed},
#define AS_SPELLING(id, spelling) spelling,

const struct ptx_type_info ptx_types[PTX_TYPE_COUNT] = {{"", 0, CLASS_BITS},
                                                        PTX_TYPES(AS_TYPE_INFO)};
const struct ptx_op_info ptx_ops[OP_COUNT] = {{"", "", 0, PURE, UNIT_NONE, FLOW_FRESH, 0},
                                              PTX_OPS(AS_OP_INFO)};
const struct ptx_qualifier_info ptx_qualifiers[QUALIFIER_COUNT] = {
    {"", MODIFIER_COUNT}, PTX_QUALIFIERS(AS_QUALIFIER_INFO)};
const char *const ptx_space_names[SPACE_COUNT] = {"generic", PTX_SPACES(AS_SPELLING)};
static const char *const modifier_names[] = {PTX_MODIFIERS(AS_SPELLING)};
static const char *const special_names[] = {PTX_SPECIALS(AS_SPELLING)};

// With other words that change nothing here, or only repeat what the rest imply.
static const char *const cache_hints[] = {
    "cg",
    "cs",
    "lu",
    "cv",
    "wb",
    "wt",
    "L1",
    "L2",
    "fractional",
    "L1::evict_normal",
    "L1::evict_unchanged",
    "L1::evict_first",
    "L1::evict_last",
    "L1::no_allocate",
    "L2::evict_normal",
    "L2::evict_unchanged",
    "L2::evict_first",
    "L2::evict_last",
    "L2::64B",
    "L2::128B",
    "L2::256B",
    "tensormap",
    "tensormap::generic",
    "tile",
    "bulk_group",
    "b1024",
    "sync_restrict::shared::cta",
    "sync_restrict::shared::cluster",
};

static const struct {
    const char *spelling;
    enum ptx_space space;
} space_synonyms[] = {
    {"shared::cta", SPACE_SHARED},
    {"param::entry", SPACE_PARAM},
    {"param::func", SPACE_PARAM},
};

struct spelling {
    const char *text;
    enum ptx_opcode opcode;
    ptx_modifiers implied;
};

static const struct spelling opcode_synonyms[] = {
    {"bar.sync", OP_BAR_SYNC, MOD(ALIGNED)},
    {"bar.cta.sync", OP_BAR_SYNC, MOD(ALIGNED)},
    {"bar.arrive", OP_BAR_ARRIVE, MOD(ALIGNED)},
    {"bar.cta.arrive", OP_BAR_ARRIVE, MOD(ALIGNED)},
    {"bar.red", OP_BAR_RED, MOD(ALIGNED)},
    {"bar.cta.red", OP_BAR_RED, MOD(ALIGNED)},
    {"barrier.cta.sync", OP_BAR_SYNC, 0},
    {"barrier.cta.arrive", OP_BAR_ARRIVE, 0},
    {"barrier.cta.red", OP_BAR_RED, 0},
    {"membar.proxy.alias", OP_PROXY_FENCE, 0},
    {"pmevent.mask", OP_PMEVENT, 0},
    {"mma.sp::ordered_metadata", OP_MMA_SPARSE, 0},
    {"tex.base", OP_TEX, 0},
};

static struct map words, opcodes;
static struct arena storage;
static pthread_once_t indexed = PTHREAD_ONCE_INIT;

static void add_word(const char *spelling, struct ptx_word word) {
    *map_place_string(&words, spelling) = arena_copy(&storage, &word, sizeof word);
}

static void add_opcode(struct spelling spelling) {
    *map_place_string(&opcodes, spelling.text) = arena_copy(&storage, &spelling, sizeof spelling);
}

static void build_indexes(void) {
    for (enum ptx_type type = 1; type < PTX_TYPE_COUNT; type++)
        add_word(ptx_types[type].spelling, (struct ptx_word){.type = type});
    for (enum ptx_space space = 1; space < SPACE_COUNT; space++)
        add_word(ptx_space_names[space], (struct ptx_word){.space = space});
    for (size_t i = 0; i < COUNT_OF(space_synonyms); i++)
        add_word(space_synonyms[i].spelling, (struct ptx_word){.space = space_synonyms[i].space});
    for (unsigned i = 0; i < MODIFIER_SHAPE; i++)
        add_word(modifier_names[i], (struct ptx_word){.modifier = (ptx_modifiers)1 << i});
    add_word(modifier_names[MODIFIER_PEER], (struct ptx_word){.space = SPACE_SHARED, MOD(PEER)});
    for (enum ptx_qualifier each = 1; each < QUALIFIER_COUNT; each++)
        add_word(ptx_qualifiers[each].spelling,
                 (struct ptx_word){.modifier = (ptx_modifiers)1 << ptx_qualifiers[each].modifier,
                                   .qualifier = each});
    for (size_t i = 0; i < COUNT_OF(cache_hints); i++)
        add_word(cache_hints[i], (struct ptx_word){.modifier = MOD(HINT)});
    for (enum ptx_opcode opcode = 1; opcode < OP_COUNT; opcode++)
        add_opcode((struct spelling){ptx_ops[opcode].spelling, opcode, 0});
    for (size_t i = 0; i < COUNT_OF(opcode_synonyms); i++)
        add_opcode(opcode_synonyms[i]);
}

static struct ptx_word shape_in(const char *word, const char *end) {
    struct ptx_word shape = {.modifier = MOD(SHAPE)};
    for (size_t side = 0; side < 3 && end - word > 1 && *word == "mnk"[side] && isdigit(word[1]);
         side++)
        shape.shape[side] = (uint16_t)strtoul(word + 1, (char **)&word, 10);
    return word == end && shape.shape[1] ? shape : (struct ptx_word){0};
}

struct ptx_word ptx_lookup_word(const char *word, size_t length) {
    pthread_once(&indexed, build_indexes);
    const struct ptx_word *found = map_get(&words, word, length);
    return found ? *found : shape_in(word, word + length);
}

enum ptx_opcode ptx_lookup_opcode(const char *name, size_t length, size_t *taken,
                                  ptx_modifiers *implied) {
    pthread_once(&indexed, build_indexes);
    for (const char *end = name + length; end; end = memrchr(name, '.', (size_t)(end - name))) {
        const struct spelling *found = map_get(&opcodes, name, (size_t)(end - name));
        if (found) {
            *taken = (size_t)(end - name);
            *implied = found->implied;
            return found->opcode;
        }
    }
    *taken = length;
    *implied = 0;
    return OP_UNKNOWN;
}

bool ptx_lookup_special(const char *name, size_t length, enum ptx_special *special) {
    for (*special = 0; *special < SPECIAL_COUNT; ++*special)
        if (strlen(special_names[*special]) == length &&
            !memcmp(special_names[*special], name, length))
            return true;
    return false;
}
