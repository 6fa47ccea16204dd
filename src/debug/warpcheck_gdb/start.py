"""The script that gdb runs before it reads the program."""

import importlib
import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

_PARTS = "process stops commands history info mbarrier calls printers placeholders disassembly ide"

for part in _PARTS.split():
    importlib.import_module(f"warpcheck_gdb.{part}").install()
