// json_values.h: what the writers of JSON share.
#pragma once

#include "report/ranks.h"

#include <jansson.h>

// NULL gives null. JSON must be UTF-8, and a file name need not be, so bytes that are not become ?.
json_t *json_text(const char *text);
void json_set_if(json_t *object, const char *key, const char *text);
json_t *json_ranks(const rank_list *ranks);
// Writes the value as a whole file, and frees it.
void json_finish(json_t *root, FILE *out);
