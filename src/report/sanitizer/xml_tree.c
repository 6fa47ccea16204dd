#include "report/sanitizer/xml_tree.h"

#include "base/text.h"

#include <ctype.h>
#include <expat.h>
#include <limits.h>

static const XML_Memory_Handling_Suite ALLOCATOR = {xmalloc, xrealloc, free};

struct builder {
    struct arena *arena;
    XML_Parser parser;
    struct xml_node *open;
    struct text text;
};

static void on_start(void *context, const char *name, const char **attributes) {
    (void)attributes;
    struct builder *b = context;
    struct xml_node *node = ARENA_NEW(b->arena, struct xml_node), *parent = b->open;
    *node = (struct xml_node){arena_strdup(b->arena, name), "",
                              (unsigned)XML_GetCurrentLineNumber(b->parser), parent};
    *(parent->last_child ? &parent->last_child->next : &parent->children) = node;
    b->open = parent->last_child = node;
    text_drop_front(&b->text, b->text.length);
}

static void on_text(void *context, const char *text, int length) {
    text_append(&((struct builder *)context)->text, text, (size_t)length);
}

static void on_end(void *context, const char *name) {
    (void)name;
    struct builder *b = context;
    const char *start = text_string(&b->text), *end = start + b->text.length;
    start += strspn(start, " \t\r\n");
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    if (!b->open->children)
        b->open->text = arena_strndup(b->arena, start, (size_t)(end - start));
    b->open = b->open->parent;
}

struct err *xml_parse(struct arena *arena, const char *path, const char *text,
                      struct xml_node **root) {
    struct xml_node *document = ARENA_NEW(arena, struct xml_node);
    struct builder b = {arena, XML_ParserCreate_MM(NULL, &ALLOCATOR, NULL), document};
    XML_SetUserData(b.parser, &b);
    XML_SetElementHandler(b.parser, on_start, on_end);
    XML_SetCharacterDataHandler(b.parser, on_text);
    struct err *err = NULL;
    if (XML_Parse(b.parser, text, (int)strnlen(text, INT_MAX), true) != XML_STATUS_OK)
        err = err_create(ERR_MALFORMED, "%s:%lu: the XML is malformed: %s", path,
                         XML_GetCurrentLineNumber(b.parser),
                         XML_ErrorString(XML_GetErrorCode(b.parser)));
    *root = document->children;
    XML_ParserFree(b.parser);
    text_deinit(&b.text);
    return err;
}

const struct xml_node *xml_child(const struct xml_node *parent, const char *name) {
    const struct xml_node *child = parent ? parent->children : NULL;
    while (child && strcmp(child->name, name) != 0)
        child = child->next;
    return child;
}

const char *xml_text(const struct xml_node *parent, const char *name) {
    const struct xml_node *child = xml_child(parent, name);
    return child ? child->text : NULL;
}
