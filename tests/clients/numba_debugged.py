"""A kernel with variables for the debugger to show."""

import numpy
from numba import cuda


@cuda.jit(debug=True, opt=False)
def fill(x, last):
    i = cuda.grid(1)
    value = i * 2.5
    if i <= last:
        x[last - i] = value  # the write


fill[1, 32](cuda.device_array(10, numpy.float32), 9)
