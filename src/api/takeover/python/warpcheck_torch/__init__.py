"""Lets stock PyTorch use the CPU engine, which cannot run the machine code of ATen's kernels.

Each operator that has a CUDA kernel gets another, which runs its CPU kernel on the engine's memory
as stream work. The allocator, streams, graphs, copies and the program's own kernels are untouched.
"""

from __future__ import annotations

import getpass
import os
import tempfile
import warnings

import torch

OLDEST_VERSION = (2, 8)

registrations: list[object] = []  # they last as long as their library object


def set_up() -> None:
    """Called as torch is imported. The rest waits for the first use of CUDA."""
    turn_off_cudnn()
    torch._C._cuda_sleep = lambda cycles: None
    # Inductor must time kernels through Triton, and what it learns here is of no use to a GPU.
    os.environ.setdefault("TORCHINDUCTOR_USE_EXPERIMENTAL_BENCHMARKER", "0")
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", inductor_folder())
    torch.cuda._lazy_call(override_operators)


def inductor_folder() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = str(os.getuid())
    return os.path.join(tempfile.gettempdir(), f"torchinductor_{user}_warpcheck")


def turn_off_cudnn() -> None:
    """Without it, PyTorch uses operators that have CPU kernels. The program's setting is inert."""
    torch._C._set_cudnn_enabled(False)
    torch._C._set_cudnn_enabled = lambda is_enabled: None
    type(torch.backends.cudnn).enabled = False


def override_operators() -> None:
    from . import engine, rules
    from .operators import Operator, copy

    if torch.__version__ < OLDEST_VERSION:
        engine.refuse("PyTorch's operators run without a GPU only from version 2.8; upgrade it")
        return
    library = torch.library.Library("aten", "IMPL")
    registrations.append(library)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about each kernel that is replaced
        for op in rules.operators_with_kernels():
            library.impl(op, Operator(op).kernel(), "CUDA", allow_override=True)
        library.impl("copy_", copy, "CUDA", allow_override=True)
