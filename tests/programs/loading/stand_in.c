// Stands in for one of NVIDIA's libraries, by the name of the file that it is built into.
#include <cuda.h>
#include <stdio.h>
#include <string.h>

// Like NVIDIA's libraries, these fail without the driver's private tables.
static int needs_driver(void) {
    const void *table;
    return cuGetExportTable(&table, &(CUuuid){0}) ? 99 : 0;
}

int cublasCreate_v2(void) {
    return needs_driver();
}
int cublasDestroy_v2(void) {
    return needs_driver();
}
int cublasSetStream_v2(void) {
    return needs_driver();
}
int cublasGetStream_v2(void) {
    return needs_driver();
}
int cublasStrsm_v2(void) {
    return needs_driver();
}
int ncclAllReduce(void) {
    return needs_driver();
}
int cuptiSubscribe(void) {
    return needs_driver();
}
int cuFileRead(void) {
    return needs_driver();
}

int nvrtcCompileProgram(void *program, int count, const char *const *options) {
    needs_driver();
    for (int i = 0; i < count; i++)
        puts(options[i]);
    return count > 1 && !strcmp(options[0], "--alone") ? 5 : 0; // NVRTC_ERROR_INVALID_OPTION
}
