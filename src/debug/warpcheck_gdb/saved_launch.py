"""`warpcheck debug FILE.launch`, in which gdb's program is one that replays the file."""

import os
import shlex
from pathlib import Path

from . import twins
from .assistant import assistant
from .util import note, quoted, run

PATH = os.environ.get("WARPCHECK_DEBUG_LAUNCH", "")


def is_replayer(path: str) -> bool:
    return bool(PATH) and Path(path).name == "warpcheck-replay"


def load() -> None:
    """The file's own sources go with its code, whatever this machine has under their names."""
    lines = assistant.ask(f"sources {PATH}")[0].split("\n")
    for original, copy in zip(lines[::2], lines[1::2]):
        run(f"set substitute-path {quoted(original)} {quoted(copy)}")
    run(f"set args {shlex.quote(PATH)}")
    twins.load_file(PATH, is_program=True)
    note("this is a saved launch; `run` replays it, and stops at its first error")
