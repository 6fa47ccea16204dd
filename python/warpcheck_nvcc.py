"""`warpcheck-nvcc`: the nvcc of NVIDIA's wheels is on no PATH, and cannot link without help."""

import os
import sys
import sysconfig
from importlib.metadata import PackageNotFoundError, distribution


def main() -> None:
    try:
        toolkit = str(distribution("nvidia-cuda-nvcc").locate_file("nvidia/cu13"))
    except PackageNotFoundError:
        sys.exit("warpcheck-nvcc: NVIDIA's compiler is missing; pip install 'warpcheck[cuda]'")
    nvcc, libraries = f"{toolkit}/bin/nvcc", f"{toolkit}/lib"
    names = f"{sysconfig.get_path('data')}/lib/warpcheck/link"
    os.execv(nvcc, [nvcc, *sys.argv[1:], f"-L{libraries}", f"-L{names}"])
