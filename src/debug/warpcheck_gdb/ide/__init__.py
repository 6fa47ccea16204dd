"""Shows CUDA threads to an IDE as threads of its own, and lets it step back."""

import importlib
import os
import sys


def install() -> None:
    if "gdb.dap" in sys.modules:
        importlib.import_module(f"{__name__}.dap").install()
    elif os.environ.get("WARPCHECK_DEBUG_MI") == "stdio":
        importlib.import_module(f"{__name__}.mi").install()
