"""gdb's side of mi_filter.py."""

from __future__ import annotations

import json
import os
import signal

import gdb

from ..util import function_at
from . import mi_filter, threads


def _quoted(text: object) -> str:
    plain = str(text).encode(errors="surrogateescape")
    escaped = (chr(c) if 32 <= c < 127 and c not in b'"\\' else f"\\{c:03o}" for c in plain)
    return f'"{"".join(escaped)}"'


def _frame_at(pc: int) -> str:
    function, line = function_at(pc), gdb.find_pc_line(pc)
    fields: dict[str, object] = {"level": 0, "addr": f"{pc:#018x}"}
    fields["func"] = function.name if function else "??"
    if line.symtab:
        fields |= {"file": line.symtab.filename, "fullname": line.symtab.fullname()}
        fields["line"] = line.line
    return (
        f"frame={{{''.join(f'{name}={_quoted(text)},' for name, text in fields.items())}args=[]}}"
    )


def _tell_filter(has_moved: bool) -> None:
    listed = [(each.id, _quoted(each.name), _frame_at(each.pc)) for each in threads.neighbours]
    move = ""
    if has_moved:
        move = f'id="{gdb.selected_thread().global_num}",{_frame_at(gdb.newest_frame().pc())}'
    gdb.flush()
    with open(1, "w", closefd=False) as out:
        out.write(f"{mi_filter.NEWS}{json.dumps([listed, move])}\n")


class _Pick(gdb.MICommand):
    def invoke(self, arguments: list[str]) -> None:
        threads.pick(int(arguments[0]))


def _start_filter() -> None:
    """A process of its own, since a thread would stop whenever gdb ran Python. It is forked because
    gdb's Python may have no program to start."""
    commands, output = os.pipe(), os.pipe()
    if os.fork():
        os.dup2(commands[0], 0)
        os.dup2(output[1], 1)
        for descriptor in (*commands, *output):
            os.close(descriptor)
        return
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        # gdb's descriptors would keep its pipes open.
        low, high = sorted((commands[1], output[0]))
        for start, end in ((3, low), (low + 1, high), (high + 1, os.sysconf("SC_OPEN_MAX"))):
            os.closerange(start, end)
        mi_filter.Filter(commands[1], 1).run(0, output[0])
    finally:
        os._exit(0)


def install() -> None:
    _start_filter()
    _Pick(mi_filter.PICK)
    threads.listeners.append(_tell_filter)
    threads.install()
