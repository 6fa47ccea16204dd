"""Tells the engine which addresses gdb is watching."""

from __future__ import annotations

from dataclasses import dataclass

import gdb

from . import settings
from .protocol import LOCAL_WINDOW, TWIN_WINDOW, VIEW_WINDOW, Request, server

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
    settings.update(watches_a_local=any(watch.is_local for watch in enabled))


def review(breakpoint: gdb.Breakpoint) -> None:
    if breakpoint.number not in _watches:
        frame = _selected_frame()
        watch = Watch(breakpoint, frame and frame.name(), bool(frame and frame.pc() in TWIN_WINDOW))
        watch.locate()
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
