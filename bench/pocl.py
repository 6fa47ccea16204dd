"""Times PoCL, which compiles kernels for the host and checks nothing, against the plain loops.

Usage: pocl.py WARPCHECK WORKLOADS. It runs the launches of oclgrind.py on one thread.
"""

import os
import sys
import time

import numpy
import pyopencl
from cost import PLAIN, REPEATS, best_seconds, show
from oclgrind import LAUNCHES, SOURCE


def pocl_seconds(name: str) -> float:
    items, group, sizes, n = LAUNCHES[name]
    platform = next(each for each in pyopencl.get_platforms() if "Portable" in each.name)
    context = pyopencl.Context(platform.get_devices()[:1])
    queue = pyopencl.CommandQueue(context)
    kernel = pyopencl.Kernel(pyopencl.Program(context, SOURCE.read_text()).build(), name)
    buffers = [
        pyopencl.Buffer(context, pyopencl.mem_flags.COPY_HOST_PTR, hostbuf=values)
        for values in (numpy.full(floats, 0.5, numpy.float32) for floats in sizes)
    ]
    shapes = [tuple(map(int, text.split())) for text in (items, group)]
    times = []
    for _ in range(1 + REPEATS):  # the first launch compiles
        start = time.perf_counter()
        kernel(queue, *shapes, *buffers, numpy.int32(n)).wait()
        times.append(time.perf_counter() - start)
    return min(times)


def main(warpcheck: str, workloads: str) -> None:
    os.environ["POCL_MAX_PTHREAD_COUNT"] = "1"
    loops = best_seconds([warpcheck, "--engine", "cpu", "--jobs", "1", workloads, "small"])
    ratios = {name: pocl_seconds(name) / loops[name][PLAIN] for name in LAUNCHES}
    show("PoCL's time over a plain loop's", ratios, 2)


if __name__ == "__main__":
    main(*sys.argv[1:])
