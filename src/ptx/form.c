#include "ptx/form.h"

#include "ptx/parse/lexer.h"

#define AS_FORM(opcode, words, architecture) {OP_##opcode, words, architecture},

static const struct newer {
    enum ptx_opcode opcode;
    const char *text;
    unsigned architecture;
} FORMS[] = {PTX_NEWER_FORMS(AS_FORM)};

static bool starts_with_words(const char *at, const char *end, const char *words) {
    size_t length = strlen(words);
    return starts_with(at, words) && (at + length == end || at[length] == '.');
}

// Returns whether a row of the table matches.
static bool note_newer(struct ptx_form *form, enum ptx_opcode opcode, const char *at,
                       const char *end) {
    for (const struct newer *row = FORMS; row < FORMS + COUNT_OF(FORMS); row++) {
        if ((!row->opcode || row->opcode == opcode) && starts_with_words(at, end, row->text)) {
            form->architecture = MAX(form->architecture, row->architecture);
            return true;
        }
    }
    return false;
}

struct ptx_form ptx_form_of(const struct ptx_insn *insn) {
    struct ptx_form form = {ptx_ops[insn->row].architecture, 1, .is_understood = insn->row};
    struct token name = lexer_next(insn->text);
    const char *end = name.text + name.length;
    size_t taken = 0;
    ptx_lookup_opcode(name.text, name.length, &taken, &(ptx_modifiers){0});
    for (const char *dot = name.text + taken, *next = NULL; dot < end; dot = next) {
        const char *word = dot + 1;
        next = memchr(word, '.', (size_t)(end - word)) ?: end;
        struct ptx_word known = ptx_lookup_word(word, (size_t)(next - word));
        bool is_newer = note_newer(&form, insn->row, word, end);
        form.is_understood &= is_newer || known.type || known.space || known.modifier;
        if (word[0] == 'v' && next == word + 2)
            form.elements = (unsigned)(word[1] - '0');
    }
    return form;
}
