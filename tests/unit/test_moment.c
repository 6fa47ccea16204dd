#include "cuda/moment.h"
#include "unit.h"

#include <stdlib.h>

enum { STREAMS = 100 };

TEST(moments_agree_with_plain_arrays) {
    static struct moment moments[STREAMS];
    static uint64_t plain[STREAMS][STREAMS];
    unsigned seed = 1;
    for (uint64_t serial = 1; serial < 20000; serial++) {
        unsigned own = (unsigned)rand_r(&seed) % STREAMS, other = (unsigned)rand_r(&seed) % STREAMS;
        moment_join(&moments[own], &moments[other]);
        for (size_t i = 0; i < STREAMS; i++)
            plain[own][i] = MAX(plain[own][i], plain[other][i]);
        if (rand_r(&seed) % 2) {
            moment_set(&moments[own], own, plain[own][own] = serial);
            moments[own].last_serial = serial;
            moments[own].last_stream = own;
        }
        for (size_t i = 0; i < STREAMS; i++) {
            assert_int_equal(moment_serial(&moments[own], i), plain[own][i]);
            assert_int_equal(moment_serial(&moments[other], i), plain[other][i]);
        }
        assert_int_equal(moment_equals(&moments[own], &moments[other]),
                         !memcmp(plain[own], plain[other], sizeof *plain));
    }
    for (size_t i = 0; i < STREAMS; i++)
        moment_clear(&moments[i]);
}

RUN_TESTS(cmocka_unit_test(moments_agree_with_plain_arrays))
