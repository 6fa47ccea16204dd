"""Small conveniences over gdb's API."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import gdb

OWN_FOLDER = Path(__file__).resolve().parent.parent
_said: set[str] = set()


def run(command: str) -> str:
    output = gdb.execute(command, to_string=True) or ""
    # Under GDB/MI, newer versions capture the output as MI's records of C strings.
    records = (
        re.findall(r'^[~&](".*")$', output, re.MULTILINE) if output[:2] in ('~"', '&"') else []
    )
    return (
        b"".join(ast.literal_eval(f"b{each}") for each in records).decode(errors="replace")
        or output
    )


def attempt(command: str) -> str:
    """Gives no output if it fails. A failure in `run` makes gdb stop waiting for the program."""
    thread = gdb.selected_thread()
    try:
        return run(f"thread apply {thread.num} -q -s -- {command}" if thread else command)
    except gdb.error:
        return ""


def say(text: str) -> None:
    gdb.write(text + "\n")
    gdb.flush()


def note(text: str) -> None:
    """Says something once."""
    if text not in _said:
        _said.add(text)
        say(f"warpcheck: {text}")


def quoted(argument: str) -> str:
    """For commands that split their arguments as a shell does."""
    return '"' + re.sub(r'(["\\])', r"\\\1", argument) + '"'


def register(frame: gdb.Frame, name: str) -> int:
    return int(frame.read_register(name)) % 2**64


def string_at(address: int) -> str:
    pointer = gdb.Value(address).cast(gdb.lookup_type("char").pointer())
    return pointer.string("utf-8", "surrogateescape")


def frames() -> Iterator[gdb.Frame]:
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame:
        yield frame
        frame = frame.older()


def function_at(address: int) -> gdb.Symbol | None:
    """The innermost, which may be inlined."""
    try:
        block = gdb.block_for_pc(address)
    except RuntimeError:
        return None
    while block and not block.function:
        block = block.superblock
    return block.function if block else None


def outermost_name(address: int) -> str:
    block = gdb.block_for_pc(address)
    while block and block.superblock and not block.superblock.is_static:
        block = block.superblock
    return block.function.name if block and block.function else ""


@cache
def is_own_file(path: str | None) -> bool:
    return bool(path) and OWN_FOLDER in Path(path or "").resolve().parents


def is_own_code(address: int) -> bool:
    return is_own_file(gdb.solib_name(address))


def print_selected_frame() -> None:
    """As gdb does when it stops, without the frame's number."""
    gdb.write(re.sub(r"^#\d+ +", "", run("frame")))
