#include "cpu/vector/vector.h"

extern const struct vector_set vector_set_avx2, vector_set_portable;

const struct vector_set *vector_set(void) {
    __builtin_cpu_init();
    bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
    return has_avx2 && !getenv("WARPCHECK_PORTABLE") ? &vector_set_avx2 : &vector_set_portable;
}
