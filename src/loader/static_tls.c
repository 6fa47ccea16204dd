#include "loader/static_tls.h"

#include "base/text.h"
#include "base/vec.h"
#include "image/elf_file.h"

#include <unistd.h>

static uint64_t needed_by(const struct link_map *library) {
    bool is_static = false;
    for (const Elf64_Dyn *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        is_static |= entry->d_tag == DT_FLAGS && (entry->d_un.d_val & DF_STATIC_TLS);
    struct elf_file elf = is_static ? elf_file_open(library->l_name) : (struct elf_file){0};
    uint64_t bytes = 0;
    Elf64_Phdr part;
    for (size_t i = 0; elf_segment(&elf, i, &part); i++)
        bytes += part.p_type == PT_TLS ? part.p_memsz + part.p_align : 0;
    elf_file_close(&elf);
    return bytes;
}

// The last setting counts.
static uint64_t provided(const char *tunables) {
    uint64_t bytes = 0;
    while ((tunables = strstr(tunables, STATIC_TLS_TUNABLE)))
        bytes = strtoull(tunables += strlen(STATIC_TLS_TUNABLE), NULL, 0);
    return bytes;
}

static void start_again(void) {
    struct text line = {0};
    VEC(char *) arguments = {0};
    char *program = realpath("/proc/self/exe", NULL);
    if (program && text_read_file(&line, "/proc/self/cmdline")) {
        for (size_t at = 0; at < line.length; at += strlen(line.bytes + at) + 1)
            vec_push(&arguments, line.bytes + at);
        vec_push(&arguments, NULL);
        execv(program, arguments.items);
    }
    vec_deinit(&arguments);
    text_deinit(&line);
    free(program);
}

void static_tls_provide(const struct link_map *library) {
    static uint64_t needed;
    const char *tunables = getenv(ENV_TUNABLES) ?: "";
    needed += needed_by(library);
    if (needed + STATIC_TLS_SPARE / 2 <= MAX(provided(tunables), STATIC_TLS_SPARE))
        return;
    struct text grown = {0};
    text_printf(&grown, "%s%s" STATIC_TLS_TUNABLE "%lu", tunables, *tunables ? ":" : "",
                needed + STATIC_TLS_SPARE);
    if (!setenv(ENV_TUNABLES, grown.bytes, true))
        start_again();
    text_deinit(&grown);
}
