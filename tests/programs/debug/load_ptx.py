"""Launches tour.cu's `spin`, which ends at once, from the PTX file that the argument names."""

import ctypes
import sys

cuda = ctypes.CDLL("libcuda.so.1")
context, module, kernel, flag = (ctypes.c_void_p() for _ in range(4))
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
cuda.cuModuleLoad(ctypes.byref(module), sys.argv[1].encode())
cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"_Z4spinPVi")
cuda.cuMemAlloc_v2(ctypes.byref(flag), 4)
cuda.cuMemsetD32_v2(flag, 0, 1)
arguments = (ctypes.c_void_p * 1)(ctypes.addressof(flag))
sys.exit(cuda.cuLaunchKernel(kernel, 1, 1, 1, 4, 1, 1, 0, None, arguments, None))
