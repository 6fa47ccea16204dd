// Template parameters. nvcc records their values in the names of functions and classes, but what
// they are called is only in the source.
#include "base/text.h"
#include "debug/twin/language/language.h"
#include "debug/twin/language/spelling.h"

#include <ctype.h>
#include <sys/stat.h>

// Between a template's parameters and its name there is room for this many bytes of specifiers.
enum { LONGEST_HEADING = 2048, LARGEST_SOURCE = 16 << 20 };

struct source {
    const char *text; // with comments blanked out
    size_t line_count, *line_ends;
};

static void blank_comments(char *text) {
    for (char *at = text; (at = strchr(at, '/'));) {
        const char *close = at[1] == '/' ? "\n" : at[1] == '*' ? "*/" : NULL;
        char *end = close ? strstr(at + 2, close) : NULL;
        if (!end) {
            at++;
            continue;
        }
        for (end += strlen(close); at < end; at++)
            *at = *at == '\n' ? '\n' : ' ';
    }
}

static const struct source *source_of(struct tree *tree, const struct dwarf_entry *function) {
    const char *path =
        ptx_file_path(tree->unit, (uint32_t)dwarf_number(function, DW_AT_decl_file)) ?: "";
    struct source **place = (struct source **)map_place_string(&tree->sources, path);
    if (*place)
        return *place;
    struct text text = {0};
    struct stat status;
    if (!stat(path, &status) && S_ISREG(status.st_mode) && status.st_size <= LARGEST_SOURCE)
        text_read_file(&text, path);
    char *kept = arena_strdup(tree->arena, text_string(&text));
    text_deinit(&text);
    blank_comments(kept);
    struct source *source = *place = ARENA_NEW(tree->arena, struct source);
    size_t count = 1;
    for (const char *at = kept; (at = strchr(at, '\n')); at++)
        count++;
    *source = (struct source){kept, count, ARENA_ARRAY(tree->arena, size_t, count)};
    for (size_t i = 0, start = 0; i < count; start = source->line_ends[i++] + 1)
        source->line_ends[i] = start + strcspn(kept + start, "\n");
    return source;
}

static bool is_in_word(char c) {
    return isalnum((uint8_t)c) || c == '_';
}

static const char *last_word_before(const char *text, const char *end, const char *word) {
    size_t length = strlen(word);
    while ((end = memrchr(text, *word, (size_t)(end - text))))
        if (!strncmp(end, word, length) && !is_in_word(end[length]) &&
            (end == text || !is_in_word(end[-1])))
            return end;
    return NULL;
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t\r\n");
}

// The parameters of the template whose name is here, unless that is a specialisation's.
static struct words heading_of(struct tree *tree, const char *text, const char *name,
                               size_t length) {
    const char *first = name - MIN(name - text, LONGEST_HEADING), *after = NULL;
    if (*skip_spaces(name + length) == '<')
        return (struct words){0};
    const char *start = name;
    while (start > first && !strchr(";{}", start[-1]))
        start--;
    // The list that ends last is its own: others are its class's, or a parameter's.
    const char *keyword = NULL;
    for (const char *at = name; (at = last_word_before(start, at, "template"));) {
        const char *end = NULL;
        bracketed_list(tree->arena, skip_spaces(at + strlen("template")), &end);
        if (end <= name && (!after || end >= after)) {
            keyword = at;
            after = end;
        }
    }
    return keyword ? bracketed_list(tree->arena, skip_spaces(keyword + strlen("template")), &after)
                   : (struct words){0};
}

static bool follows_class_key(const char *text, const char *name) {
    while (name > text && isspace((uint8_t)name[-1]))
        name--;
    const char *start = name;
    while (start > text && is_in_word(start[-1]))
        start--;
    return starts_with(start, "struct") || starts_with(start, "class");
}

static const char *name_in(struct arena *arena, const char *parameter) {
    const char *declared = split_outside_brackets(arena, parameter, "=").items[0];
    const char *name = declared + strlen(declared);
    while (name > declared && is_in_word(name[-1]))
        name--;
    return name > declared && *name && name[-1] != ':' ? name : NULL;
}

// nvcc spells it without the scopes around its type.
static bool names_enumerator(struct tree *tree, const char *value,
                             const struct dwarf_entry *enumerator) {
    const char *whole = demangled(tree->arena, name_of(enumerator), 0) ?: name_of(enumerator);
    size_t rest = strlen(whole) - strlen(value);
    return rest < strlen(whole) && !strcmp(whole + rest, value) &&
           (!rest || whole[rest - 1] == ':');
}

static void add_value(struct tree *tree, struct dwarf_entry *entry, const char *value) {
    char *suffix = NULL;
    uint64_t number = strtoull(value, &suffix, 10);
    bool is_truth = !strcmp(value, "true") || !strcmp(value, "false");
    const char *type =
        is_truth ? "bool"
                 : arena_printf(tree->arena, "%s%s", strchr(suffix, 'U') ? "unsigned " : "",
                                strchr(suffix, 'L') ? "long" : "int");
    tree_set_type(tree, entry, tree_type(tree, type));
    if (is_truth || (suffix != value && !suffix[strspn(suffix, "UL")])) {
        tree_set_number(tree, entry, DW_AT_const_value, is_truth ? *value == 't' : (int64_t)number);
        return;
    }
    EACH_CHILD(enumeration, tree->root) {
        if (enumeration->tag != DW_TAG_enumeration_type)
            continue;
        EACH_CHILD(enumerator, enumeration) {
            if (!names_enumerator(tree, value, enumerator))
                continue;
            tree_set_type(tree, entry, enumeration);
            tree_set_number(tree, entry, DW_AT_const_value,
                            (int64_t)dwarf_number(enumerator, DW_AT_const_value));
        }
    }
}

static void add_parameters(struct tree *tree, struct dwarf_entry *function, struct words parameters,
                           struct words arguments) {
    for (size_t i = 0; i < MIN(parameters.count, arguments.count); i++) {
        const char *parameter = parameters.items[i], *name = name_in(tree->arena, parameter);
        if (strstr(parameter, "..."))
            return;
        if (!name || starts_with(parameter, "template"))
            continue;
        bool is_type = (starts_with(parameter, "class") || starts_with(parameter, "typename")) &&
                       starts_with(skip_spaces(parameter + strcspn(parameter, " \t\r\n")), name);
        const struct dwarf_entry *type = is_type ? tree_type(tree, arguments.items[i]) : NULL;
        if (type)
            tree_set_type(tree, tree_add(tree, function, DW_TAG_template_type_parameter, name),
                          type);
        else if (!is_type)
            add_value(tree, tree_add(tree, function, DW_TAG_template_value_parameter, name),
                      arguments.items[i]);
    }
}

// `named` is the function or its class.
static void restore(struct tree *tree, struct dwarf_entry *function,
                    const struct dwarf_entry *named) {
    const char *whole = name_of(named), *end = NULL;
    size_t length = strcspn(whole, "<"), line = dwarf_number(function, DW_AT_decl_line);
    if (!length || !whole[length] || starts_with(whole, "operator"))
        return;
    const struct source *source = source_of(tree, function);
    if (!line || line > source->line_count)
        return;
    const char *name = arena_strndup(tree->arena, whole, length), *text = source->text;
    const char *at = text + source->line_ends[line - 1];
    const char *first = named == function && line > 1 ? text + source->line_ends[line - 2] : text;
    struct words parameters = {0};
    while (!parameters.count && (at = last_word_before(first, at, name))) {
        if (named != function && !follows_class_key(text, at))
            continue;
        parameters = heading_of(tree, text, at, length);
        if (named != function)
            break;
    }
    add_parameters(tree, function, parameters, bracketed_list(tree->arena, whole + length, &end));
}

void restore_template_parameters(struct tree *tree) {
    EACH_CHILD(function, tree->root) {
        if (function->tag != DW_TAG_subprogram || !dwarf_find(function, DW_AT_low_pc))
            continue;
        restore(tree, function, function);
        restore(tree, function, class_of_method(function));
    }
}
