// Usage: driver_user THREADS FILE...   Links the files if there are several, and launches `fill`.
#include "expect.h"

#include <cuda.h>
#include <string.h>

static CUjitInputType type_of(const char *path) {
    return strstr(path, ".ptx") ? CU_JIT_INPUT_PTX
           : strstr(path, ".a") ? CU_JIT_INPUT_LIBRARY
                                : CU_JIT_INPUT_CUBIN;
}

static CUlibrary link_files(int count, char **paths) {
    char log[8] = "stale";
    CUjit_option names[] = {CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log}, *image;
    CUlinkState state;
    CUlibrary library;
    size_t size;
    OK(cuLinkCreate(2, names, values, &state));
    for (int i = 0; i < count; i++)
        OK(cuLinkAddFile(state, type_of(paths[i]), paths[i], 0, NULL, NULL));
    OK(cuLinkComplete(state, &image, &size));
    EXPECT(!log[0] && !values[1]);
    image = memcpy(malloc(size), image, size);
    OK(cuLinkDestroy(state));
    OK(cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0));
    free(memset(image, 0, size));
    return library;
}

static void check_queries(CUlibrary library, CUkernel kernel) {
    CUkernel all[2];
    CUlibrary owner;
    CUdeviceptr address;
    const char *name;
    unsigned count;
    size_t offset, size;
    int grid, threads;
    OK(cuLibraryGetKernelCount(&count, library));
    OK(cuLibraryEnumerateKernels(all, 2, library));
    EXPECT(count == 2 && all[0] == kernel && all[1] != kernel);
    OK(cuKernelGetName(&name, kernel));
    OK(cuKernelGetLibrary(&owner, kernel));
    EXPECT(!strcmp(name, "fill") && owner == library);
    OK(cuKernelGetParamInfo(kernel, 1, &offset, &size));
    EXPECT(offset == 8 && size == 8);
    EXPECT(cuKernelGetParamInfo(kernel, 2, &offset, &size) == CUDA_ERROR_INVALID_VALUE);
    OK(cuLibraryGetManaged(&address, &size, library, "total"));
    EXPECT(size == 4 && *(int *)address == 0);
    OK(cuOccupancyMaxPotentialBlockSize(&grid, &threads, (CUfunction)kernel, NULL, 0, 300));
    EXPECT(threads == 256 && grid > 0);
}

static void check_revisions(void) {
    void *found;
    CUdriverProcAddressQueryResult result;
    extern void second(void) __asm__("cuCtxCreate_v2"), third(void) __asm__("cuCtxCreate_v3");
    EXPECT(!cuGetProcAddress("cuCtxCreate", &found, 11000, 0, &result) && found == second);
    EXPECT(!cuGetProcAddress("cuCtxCreate", &found, 12000, 0, &result) && found == third);
    EXPECT(!cuGetProcAddress("cuCtxCreate", &found, 12050, 0, &result) && found == cuCtxCreate);
    OK(cuGetProcAddress("cuLibraryUnload", &found, 11000, 0, &result));
    EXPECT(!found && result == CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
}

int main(int argc, char **argv) {
    CUcontext context;
    CUlibrary library;
    CUmodule module;
    CUkernel kernel;
    CUfunction function;
    CUdeviceptr out, bias;
    int got[4], ten = 10;
    OK(cuInit(0));
    OK(cuCtxCreate(&context, NULL, 0, 0));
    if (argc > 3)
        library = link_files(argc - 2, argv + 2);
    else
        OK(cuLibraryLoadFromFile(&library, argv[2], NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&kernel, library, "fill"));
    check_queries(library, kernel);
    check_revisions();
    OK(cuLibraryGetModule(&module, library));
    OK(cuModuleGetFunction(&function, module, "fill"));
    OK(cuModuleGetGlobal(&bias, NULL, module, "bias"));
    OK(cuMemcpyHtoD(bias, &ten, sizeof ten));
    OK(cuMemAlloc(&out, sizeof got));
    OK(cuLaunchKernel(function, 1, 1, 1, atoi(argv[1]), 1, 1, 0, NULL, (void *[]){&ten, &out},
                      NULL));
    OK(cuMemcpyDtoH(got, out, sizeof got));
    EXPECT(got[0] == 10 && got[3] == 16);
    OK(cuMemFree(out));
    OK(cuLibraryUnload(library));
    puts("ok");
}
