"""Usage: cupy_script.py LAST, the index of the last element that the kernel writes."""

import sys

import cupy

SOURCE = r"""
extern "C" __global__ void fill(float *x, int last) {
    int i = threadIdx.x;
    if (i <= last)
        x[i] = i; // the write
}
"""

x = cupy.empty(10, dtype=cupy.float32)
for options in (), ("-rdc=true",):
    cupy.RawKernel(SOURCE, "fill", options)((1,), (32,), (x, cupy.int32(sys.argv[1])))
    assert (2 * x).sum() == 90
print("ok")
