#include "report/source_lines.h"

#include <stdio.h>
#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct source_lines read_source_lines(struct arena *arena, const char *path, uint32_t line,
                                      uint32_t before, uint32_t after) {
    struct stat status;
    FILE *file = !path || !line || stat(path, &status) || !S_ISREG(status.st_mode)
                     ? NULL
                     : fopen(path, "re");
    if (!file)
        return (struct source_lines){0};
    struct source_lines lines = {ARENA_ARRAY(arena, const char *, before + 1 + after), 0,
                                 line - MIN(before, line - 1)};
    char *text = NULL;
    size_t capacity = 0;
    for (uint64_t number = 1, last = (uint64_t)line + after;
         number <= last && getline(&text, &capacity, file) >= 0;) {
        const char *start =
            text + (starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
        do { // compilers also end a line at a lone CR
            size_t length = strcspn(start, "\r\n");
            if (number++ >= lines.first)
                lines.items[lines.count++] = arena_strndup(arena, start, length);
            start += length + (start[length] == '\r');
        } while (number <= last && *start && *start != '\n');
    }
    free(text);
    fclose(file);
    return lines.count > line - lines.first ? lines : (struct source_lines){0};
}
