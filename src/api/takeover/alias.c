// A library with no code of its own. Under one of NVIDIA's names, it leads to libwarpcheck.
typedef int translation_unit_is_not_empty;
