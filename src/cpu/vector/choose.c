#include "cpu/vector/vector.h"

extern const struct vector_set vector_set_avx512, vector_set_avx2, vector_set_portable;

const struct vector_set *vector_set(void) {
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2") || getenv("WARPCHECK_PORTABLE"))
        return &vector_set_portable;
    return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                   __builtin_cpu_supports("avx512dq") && !getenv("WARPCHECK_NO_AVX512")
               ? &vector_set_avx512
               : &vector_set_avx2;
}
