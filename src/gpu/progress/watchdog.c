#include "gpu/progress/watchdog.h"

#include "gpu/faults/faults.h"
#include "gpu/memory/own_memory.h"

// It waits for three seconds.
static const char WATCHDOG[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                               ".entry warpcheck_watchdog(.param .u64 word) {\n"
                               ".reg .b64 %at, %end, %now; .reg .b32 %done; .reg .pred %p;\n"
                               "ld.param.u64 %at, [word]; mov.u64 %end, %globaltimer;\n"
                               "add.u64 %end, %end, 3000000000;\n"
                               "AGAIN: nanosleep.u32 1000000; ld.volatile.u32 %done, [%at];\n"
                               "setp.ne.u32 %p, %done, 0; @%p ret;\n"
                               "mov.u64 %now, %globaltimer; setp.lt.u64 %p, %now, %end;\n"
                               "@%p bra AGAIN; trap; }";

uint64_t watchdog_start(struct gpu_context *context) {
    CUmodule module = NULL;
    CUfunction function = NULL;
    uint64_t word = 0;
    engine_lock();
    bool is_started =
        own_host_memory(context, sizeof(uint32_t), &word) &&
        !driver.cuModuleLoadDataEx(&module, WATCHDOG, 0, NULL, NULL) &&
        !driver.cuModuleGetFunction(&function, module, "warpcheck_watchdog") &&
        !driver.cuLaunchKernelEx(&(CUlaunchConfig){1, 1, 1, 1, 1, 1, .hStream = context->stream},
                                 function, (void *[]){&word}, NULL);
    engine_unlock();
    if (is_started)
        faults_expect_loss();
    return is_started ? word : 0;
}

void watchdog_stop_after(uint64_t watchdog, CUstream stream) {
    if (watchdog)
        driver.cuStreamWriteValue32(stream, watchdog, 1, CU_STREAM_WRITE_VALUE_DEFAULT);
}
