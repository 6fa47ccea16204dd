// Prints what calls return. A program runs the part that its argument names, so that a sticky error
// in one cannot reach the next.
#pragma once

#include <cstdio>
#include <cstring>
#include <cuda.h>
#include <cuda_runtime.h>
#include <initializer_list>

#define SHOW(...) show(#__VA_ARGS__, (__VA_ARGS__))
#define VALUE(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))
#define PART(name)  \
    Part {          \
#name, name \
    }

inline void show(const char *call, cudaError_t status) {
    printf("%s: %s\n", call, cudaGetErrorName(status));
    cudaGetLastError();
}

inline void show(const char *call, CUresult status) {
    const char *name = "?";
    cuGetErrorName(status, &name);
    printf("%s: %s\n", call, name);
}

struct Part {
    const char *name;
    void (*run)();
};

inline int run_part(const char *name, std::initializer_list<Part> parts) {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    for (Part part : parts)
        if (!strcmp(part.name, name))
            return part.run(), 0;
    return 1;
}
