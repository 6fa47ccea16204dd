// Device printf: conversions, flags, odd formats and the return value.
#include <cstdio>

#define SHOW(...) printf(" -> %d\n", printf(__VA_ARGS__))
#pragma nv_diag_suppress 181, 224, 225, 226, 269

__device__ char text[] = "global text";
__constant__ char fixed[] = "constant text";

__global__ void show(int i, long long big, double d, const char *nothing) {
    SHOW("plain");
    SHOW("100%% literal");
    SHOW("%d%% of %d", i, i);
    SHOW("[%d] [%5d] [%-5d] [%05d] [%+i] [% d] [%.4d] [%u]", -i, i, i, i, i, i, i, 4000000000U);
    SHOW("[%x] [%#X] [%#o] [%c] [%3c]", i, i, i, 'A', 'b');
    SHOW("[%hd] [%hu] [%hx]", 70000 + i, -i, -i);
    SHOW("[%ld] [%lld] [%lu] [%llx] [%d]", long(-big), big, (unsigned long)big, big, i);
    SHOW("[%f] [%8.2f] [%e] [%g] [%.3E] [%G] [%a] [%lf]", d, d, d, d, d, d, d, d);
    SHOW("[%f] [%f] [%g]", d / (i - 42), -d / (i - 42), -0.0 * d);
    SHOW("[%s] [%14s] [%-8s] [%.3s] [%s]", "literal", text, "left", "truncated", fixed);
    SHOW("[%s]", nothing);
    SHOW("[%p] [%p] [%12p]", (void *)0x1234, nothing, (void *)0xab);
    SHOW("[%*d] [%d]", 6, i, 7);
    SHOW("[%F] [%d]", d, 7);
    SHOW("[%y] [%d]", i, 7);
    SHOW("ends in %");
    SHOW(nothing);
}

int main() {
    show<<<1, 1>>>(42, 1234567890123LL, 0.015625, nullptr);
    return cudaDeviceSynchronize();
}
