// Names the faulty buffers that a program gives to the C library's I/O functions.
#include "api/call.h"
#include "check/faults.h"
#include "check/host_memory/heap.h"
#include "check/host_memory/io.h"
#include "check/host_watch/watch.h"
#include "finding/settings.h"

static uint64_t lend(uint64_t address, uint64_t size, bool is_write) {
    if (!is_device_address(address) && !memory_find_registered(address, 1))
        return 0;
    api_lock();
    uint64_t clash = watch_lend(address, size, is_write);
    api_unlock();
    return clash;
}

static void on_race(uint64_t address, bool is_write) {
    api_lock();
    watch_system_call(address, is_write);
    api_unlock();
}

static void on_bad_buffer(uint64_t address, uint64_t size, bool is_write) {
    if (!is_device_address(address))
        return;
    api_lock();
    report_system_call(address, size, is_write);
    api_unlock();
}

__attribute__((constructor)) static void redirect_calls(void) {
    static const struct io_watcher watcher = {watch_is_active, lend, on_race, on_bad_buffer};
    if (settings_get()->checks & CHECK_BIT(MEMORY))
        heap_watch();
    io_watch(&watcher);
}
