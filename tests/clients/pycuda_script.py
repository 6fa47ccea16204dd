"""Usage: pycuda_script.py LAST, the index of the last element that the kernel writes."""

import sys

import numpy
import pycuda.autoinit  # noqa: F401
from pycuda import compiler, driver

SOURCE = """
__global__ void fill(float *x) {
    x[threadIdx.x] = threadIdx.x; // the write
}
"""

x = numpy.zeros(10, numpy.float32)
fill = compiler.SourceModule(SOURCE).get_function("fill")
fill(driver.Out(x), block=(int(sys.argv[1]) + 1, 1, 1))
assert x.sum() == 45
print("ok")
