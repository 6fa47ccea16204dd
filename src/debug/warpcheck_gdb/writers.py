"""Names the launch or copy that last wrote some global memory."""

from __future__ import annotations

from pathlib import Path

import gdb

from . import environment, focus, host, saved_launch, twins
from .protocol import DEVICE_WINDOWS, Request, server
from .util import string_at


def launch_of(address: int, size: int) -> int:
    """Its serial number, or 0."""
    return (server.ask(Request.WRITER, address, size, True) or [0])[0]


def _line_at(address: int) -> str:
    line = gdb.find_pc_line(address)
    return f"{line.symtab.filename}:{line.line}" if line.symtab else ""


def _load_address(module: str) -> int:
    fixed_address = b"\x02\x00"  # ET_EXEC
    with open(module, "rb") as file:
        if file.read(18)[16:] == fixed_address:
            return 0
    maps = Path(f"/proc/{gdb.selected_inferior().pid}/maps").read_text(errors="replace")
    ending = f" {Path(module).resolve()}"
    return next(int(each.split("-")[0], 16) for each in maps.splitlines() if each.endswith(ending))


def _caller(frames: list[int]) -> str:
    """The user's innermost line."""
    for at in range(0, len(frames), 4):
        module, offset, file, line = frames[at : at + 4]
        if file:
            return f"{string_at(file)}:{line}"
        try:
            address = _load_address(string_at(module)) + offset
        except (OSError, StopIteration, gdb.error):
            continue
        if host.is_users_line(address):
            return _line_at(address)
    return ""


def describe(expression: str, address: int, size: int, counts_latest_launch: bool) -> str:
    words = server.ask(Request.WRITER, address, size, counts_latest_launch)
    if not words and saved_launch.PATH:
        return f"{expression} had that value when the saved launch began."
    launch = focus.running_launch()
    if environment.is_on_gpu() and not (words and launch and words[0] == launch.serial):
        words = []
    if not words:
        if not environment.is_on_gpu() and address in DEVICE_WINDOWS:
            return f"No launch or copy has written {expression}."
        return (
            f"No write of {expression} was seen. Earlier work is followed only on the CPU engine, "
            "and only in device memory."
        )
    serial, name, stub, is_host_visible, *frames = words
    caller = _caller(frames)
    if not serial:
        by = f"{string_at(name)}{caller and f' at {caller}'}"
    else:
        line = _line_at(stub)
        kernel = twins.plain_name(string_at(name))
        by = f"{kernel}{line and f' at {line}'}, in grid {serial}"
        by += caller and f", launched at {caller}"
    unless = ", unless host code has written it since" if is_host_visible else ""
    return f"The last write of {expression} was by {by}{unless}."
