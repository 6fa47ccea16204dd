"""Kernels that Numba links with other code, or cannot give lines. One goes too far if asked."""

import sys

import numpy
from numba import cuda


@cuda.jit
def halve(x, last):
    i = cuda.grid(1)
    if i <= last:
        x[i] = x[i] * numpy.float16(0.5)  # the write


@cuda.jit
def rotate(x, rounds):
    i, grid = cuda.grid(1), cuda.cg.this_grid()
    for _ in range(rounds):
        value = x[(i + 1) % x.size]
        grid.sync()
        x[i] = value
        grid.sync()


@cuda.jit
def count(x, nothings):
    x[0] = len(nothings)


@cuda.jit(device=True, opt=False)
def twice(value):
    return 2 * value


@cuda.jit(device=True, debug=True, opt=False)
def four_times(value):
    return twice(twice(value))


@cuda.jit(debug=True, opt=False)
def scale(x):
    x[0] = four_times(twice(x[0]))


halves = cuda.to_device(numpy.ones(10, numpy.float16))
halve[1, 32](halves, int(sys.argv[1]))
assert halves.copy_to_host().sum() == 5

numbers = cuda.to_device(numpy.arange(256))
rotate[4, 64](numbers, 3)
assert numbers.copy_to_host().tolist() == [*range(3, 256), 0, 1, 2]

count[1, 1](numbers, ((), (), ()))
scale[1, 1](numbers)
assert numbers[0] == 24
print("ok")
