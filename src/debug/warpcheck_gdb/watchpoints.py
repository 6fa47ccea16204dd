"""Tells the engine which addresses gdb is watching."""

from __future__ import annotations

import functools
import re
from contextlib import suppress
from dataclasses import dataclass, field

import gdb

from .protocol import (
    LOCAL_WINDOW,
    RECORD_REGISTER,
    TWIN_WINDOW,
    VIEW_WINDOW,
    Request,
    record_depth,
    server,
)
from .util import register

_READ, _WRITE = 1, 2
EFFECTS = {
    gdb.BP_WATCHPOINT: _WRITE,
    gdb.BP_HARDWARE_WATCHPOINT: _WRITE,
    gdb.BP_READ_WATCHPOINT: _READ,
    gdb.BP_ACCESS_WATCHPOINT: _READ | _WRITE,
}
PINNED = "-location "


@dataclass
class Watch:
    breakpoint: gdb.Breakpoint
    function: str | None  # where it was set
    is_in_kernel: bool
    address: int | None = None
    size: int = 0
    doorbell: int = 0
    local_parts: list[int] = field(default_factory=list)  # as struct watched_local

    @property
    def is_local(self) -> bool:
        if self.address is None:
            return self.is_in_kernel
        return self.address in LOCAL_WINDOW or self.address in VIEW_WINDOW

    def locate(self) -> None:
        try:
            value = gdb.parse_and_eval((self.breakpoint.expression or "").removeprefix(PINNED))
            if value.type.code == gdb.TYPE_CODE_REF:
                value = value.referenced_value()
            if value.address is not None:
                self.address, self.size = int(value.address), value.type.sizeof
        except gdb.error:
            pass


_watches: dict[int, Watch] = {}


def names_in(expression: str) -> list[str]:
    return re.findall(r"(?<![.>\w$])[A-Za-z_]\w*", expression)


def _hash_of(name: str) -> int:
    return functools.reduce(lambda hash, byte: hash * 31 + byte, name.encode(), 0)


def _local_parts(watch: Watch, frame: gdb.Frame) -> list[int]:
    expression = (watch.breakpoint.expression or "").removeprefix(PINNED)
    depth, names = record_depth(register(frame, f"r{RECORD_REGISTER}")), names_in(expression)
    symbols = [gdb.lookup_symbol(name)[0] for name in names]
    is_plain = not re.search(r"[\[$]|->|(?<![\w)\s])\s*\*|^\s*\*|\w\s*\(", expression) and all(
        each and each.needs_frame and each.type and each.type.code != gdb.TYPE_CODE_REF
        for each in symbols
    )
    if not names or (watch.address is None and not is_plain):
        return [depth, 0, 0, 0]
    memory = (
        [watch.address, watch.size] if watch.address and watch.address in LOCAL_WINDOW else [0, 0]
    )
    return [word for name in names for word in (depth, _hash_of(name), *memory)]


def newest() -> Watch | None:
    return _watches.get(int(gdb.convenience_variable("bpnum") or 0))


def _selected_frame() -> gdb.Frame | None:
    return gdb.selected_frame() if gdb.selected_thread() else None


def tell_engine() -> None:
    enabled = [watch for watch in _watches.values() if watch.breakpoint.enabled]
    words = []
    for watch in enabled:
        if watch.address is not None and not watch.is_local:
            words += [watch.address, watch.size, EFFECTS[watch.breakpoint.type], watch.doorbell]
    server.tell(Request.WATCHES, words)
    server.tell(Request.LOCALS, [word for watch in enabled for word in watch.local_parts])


def review(breakpoint: gdb.Breakpoint) -> None:
    if breakpoint.number not in _watches:
        frame = _selected_frame()
        watch = Watch(breakpoint, frame and frame.name(), bool(frame and frame.pc() in TWIN_WINDOW))
        watch.locate()
        if frame and watch.is_in_kernel and watch.is_local:
            watch.local_parts = _local_parts(watch, frame)
        _watches[breakpoint.number] = watch
    tell_engine()


def forget(breakpoint: gdb.Breakpoint) -> None:
    if _watches.pop(breakpoint.number, None):
        tell_engine()


def follow_pointers() -> None:
    """A host expression may have come to mean another address."""
    frame = _selected_frame()
    for watch in _watches.values():
        is_pinned = (watch.breakpoint.expression or "").startswith(PINNED)
        if not (is_pinned or watch.is_in_kernel) and watch.function in (
            None,
            frame and frame.name(),
        ):
            watch.locate()
    tell_engine()


def read_again() -> None:
    """Going back changes values behind gdb's back. It reads one afresh when it is enabled."""
    for watch in list(_watches.values()):
        if watch.breakpoint.is_valid() and watch.breakpoint.enabled:
            with suppress(gdb.error):
                watch.breakpoint.enabled = True
