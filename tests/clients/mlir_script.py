"""Usage: mlir_script.py LAST, the index of the last element that the kernel writes."""

import sys

import numpy
from numba_cuda_mlir import cuda


@cuda.jit(device=True)
def put(x, i, value):
    x[i] = value  # the write


@cuda.jit
def fill(x, last):
    staged = cuda.shared.array(32, numpy.float32)
    i = cuda.grid(1)
    staged[31 - i] = 31 - i
    cuda.syncthreads()
    if i <= last:
        put(x, i, staged[i])


x = cuda.device_array(10, numpy.float32)
fill[1, 32](x, int(sys.argv[1]))
assert x.copy_to_host().sum() == 45
print("ok")
