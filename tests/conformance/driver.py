"""Just enough of the CUDA driver API to run PTX, on a GPU or under warpcheck.

As a program, runs the kernels k0, k1... of a file, each on a fresh zeroed buffer:
    driver.py FILE KERNELS BLOCKS THREADS [SHARED_BYTES]
"""

import ctypes
import os
import sys
from functools import cache
from pathlib import Path


class Device:
    def __init__(self):
        self.driver = ctypes.CDLL("libcuda.so.1")
        if "OUTER_SOCKET" in os.environ:  # see stacked.py
            os.environ["WARPCHECK_SOCKET"] = os.environ["OUTER_SOCKET"]
            os.environ["WARPCHECK_CHECKS"] = os.environ["OUTER_CHECKS"]
        self.buffers = []
        self.constant = cache(self.upload)
        context = ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def call(self, name, *arguments):
        if status := getattr(self.driver, name)(*arguments):
            raise RuntimeError(f"{name} returned {status}")

    def make(self, name, *arguments):
        handle = ctypes.c_void_p()
        self.call(name, ctypes.byref(handle), *arguments)
        return handle

    def load(self, image):
        return self.make("cuModuleLoadData", image)

    def upload(self, data):
        address, size = ctypes.c_uint64(), ctypes.c_size_t(len(data))
        self.call("cuMemAlloc_v2", ctypes.byref(address), size)
        self.call("cuMemcpyHtoD_v2", address, data, size)
        self.buffers.append(address)
        return address

    def download(self, address, size):
        data = ctypes.create_string_buffer(size)
        self.call("cuMemcpyDtoH_v2", data, address, ctypes.c_size_t(size))
        return data.raw

    def launch(self, module, name, blocks, threads, buffers, shared=0):
        function = self.make("cuModuleGetFunction", module, name.encode())
        arguments = (ctypes.c_void_p * len(buffers))(*map(ctypes.addressof, buffers))
        grid = blocks if isinstance(blocks, tuple) else (blocks, 1, 1)
        self.call("cuLaunchKernel", function, *grid, threads, 1, 1, shared, None, arguments, None)

    def release(self):
        for address in self.buffers:
            self.call("cuMemFree_v2", address)


def main(path, kernels, blocks, threads, shared=0):
    device = Device()
    module = device.load(Path(path).read_bytes())
    for index in range(int(kernels)):
        buffers = [device.upload(bytes(1024))]
        device.launch(module, f"k{index}", int(blocks), int(threads), buffers, int(shared))
    device.release()


if __name__ == "__main__":
    main(*sys.argv[1:])
