"""Usage: faults.py FUNCTION. Each function has one fault."""

import sys

import torch
import triton
import triton.language as tl

SOURCE = """
__global__ void clear(float *x) {
    x[threadIdx.x] = 0; // fault of extension_goes_too_far
}
void run(int64_t x) { clear<<<1, 9>>>((float *)x); }
"""


@triton.jit
def gather(x, indices, y, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(y + i, tl.load(x + tl.load(indices + i)))  # fault of kernel_reads_a_sum_of_nothing


def tail_is_not_stored():
    x, y = torch.ones(40, device="cuda"), torch.empty(40, device="cuda")
    gather[(1,)](x, torch.arange(32, device="cuda"), y, 32)
    torch.allclose(x, y * 1)  # fault of tail_is_not_stored


def kernel_reads_a_sum_of_nothing():
    x, indices = torch.ones(32, device="cuda"), torch.empty(32, device="cuda", dtype=torch.int32)
    gather[(1,)](x, (indices + 1) % 32, torch.empty_like(x), 32)


def side_stream_does_not_wait():
    x = torch.ones(8, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        x.sum()  # fault of side_stream_does_not_wait


def stream_is_not_recorded():
    x, y = torch.ones(1024, device="cuda"), torch.empty(1024, device="cuda")
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        torch.mul(x, 2, out=y)
    del x
    torch.zeros(1024, device="cuda")  # fault of stream_is_not_recorded


def storage_is_taken_away():
    x = torch.ones(1000, device="cuda")
    x.untyped_storage().resize_(400)
    x.sum()  # fault of storage_is_taken_away


def extension_goes_too_far():
    from torch.utils.cpp_extension import load_inline

    wrapper = "#include <pybind11/pybind11.h>\nvoid run(int64_t);\n"
    wrapper += 'PYBIND11_MODULE(faulty, m) { m.def("run", run); }'
    x = torch.ones(8, device="cuda")
    load_inline("faulty", wrapper, SOURCE, no_implicit_headers=True).run(x.data_ptr())


globals()[sys.argv[1]]()
