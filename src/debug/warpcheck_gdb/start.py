"""The script that gdb runs before it reads the program."""

import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from warpcheck_gdb import commands, history, info, mbarrier, process, stops  # noqa: E402

for part in (process, stops, commands, history, info, mbarrier):
    part.install()
