"""Usage: core_script.py LAST, the index of the last element that the kernel writes."""

import sys

from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch

SOURCE = """
extern "C" __global__ void fill(float *x) {
    x[threadIdx.x] = threadIdx.x; // the write
}
"""

device = Device()
device.set_current()
stream = device.create_stream()
code = Program(SOURCE, "c++", ProgramOptions(arch=f"sm_{device.arch}")).compile("cubin")
x = device.allocate(40, stream=stream)
launch(stream, LaunchConfig(grid=1, block=int(sys.argv[1]) + 1), code.get_kernel("fill"), x)
stream.sync()
x.close()
print("ok")
