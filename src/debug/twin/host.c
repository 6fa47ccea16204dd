// The twin that stands for no kernel.
#include "debug/twin/twin.h"

#include <assert.h>

struct twin *twin_for_host(void) {
    static const char TEXT[] = ".version 7.0 .target sm_50 .address_size 64\n"
                               ".func warpcheck_stop() { ret; }\n";
    static struct source_map source;
    static struct twin twin;
    if (!twin.ptx) {
        struct ptx_module *ptx = NULL;
        struct err *err = ptx_parse(TEXT, sizeof TEXT - 1, &ptx);
        assert(!err);
        source_map_init(&source, ptx);
        twin_init(&twin, &source);
    }
    return &twin;
}
