// A library with no code of its own, whose name leads to another.
typedef int translation_unit_is_not_empty;
