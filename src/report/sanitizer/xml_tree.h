// xml_tree.h: an XML document as a tree of elements in an arena. Attributes are dropped.
#pragma once

#include "base/arena.h"
#include "base/err.h"

struct xml_node {
    const char *name;
    const char *text; // of an element with no children, without the blanks around it; else ""
    unsigned line;
    struct xml_node *parent, *children, *last_child, *next;
};

struct err *xml_parse(struct arena *arena, const char *path, const char *text,
                      struct xml_node **root);
// Each takes NULL for the parent, and returns NULL if there is no such child.
const struct xml_node *xml_child(const struct xml_node *parent, const char *name);
const char *xml_text(const struct xml_node *parent, const char *name);
