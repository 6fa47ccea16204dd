#include "report/json_values.h"

#include "report/printable.h"

json_t *json_text(const char *text) {
    json_t *value = text ? json_string(text) : json_null();
    if (value || !text)
        return value;
    struct text safe = {0};
    printable_add(&safe, text);
    value = json_string(text_string(&safe));
    text_deinit(&safe);
    return value;
}

void json_set_if(json_t *object, const char *key, const char *text) {
    if (text)
        json_object_set_new(object, key, json_text(text));
}

json_t *json_ranks(const rank_list *ranks) {
    json_t *array = json_array();
    EACH(rank, ranks)
        json_array_append_new(array, json_integer(*rank));
    return array;
}

void json_finish(json_t *root, FILE *out) {
    json_dumpf(root, out, JSON_INDENT(1) | JSON_ENSURE_ASCII);
    fputc('\n', out);
    json_decref(root);
}
