"""Tells the engine which addresses gdb is watching."""

from __future__ import annotations

import re
from dataclasses import dataclass

import gdb

from . import settings, twins
from .protocol import DEVICE_WINDOWS, LOCAL_WINDOW, TWIN_WINDOW, VIEW_WINDOW, Request, server
from .util import run, say

_READ, _WRITE = 1, 2
EFFECTS = {
    gdb.BP_WATCHPOINT: _WRITE,
    gdb.BP_HARDWARE_WATCHPOINT: _WRITE,
    gdb.BP_READ_WATCHPOINT: _READ,
    gdb.BP_ACCESS_WATCHPOINT: _READ | _WRITE,
}
_COMMANDS = {_WRITE: "watch", _READ: "rwatch", _READ | _WRITE: "awatch"}
_PINNED = "-location "


@dataclass
class _Watch:
    breakpoint: gdb.Breakpoint
    function: str | None  # where it was set
    is_in_kernel: bool
    address: int | None = None
    size: int = 0

    @property
    def is_local(self) -> bool:
        if self.address is None:
            return self.is_in_kernel
        return self.address in LOCAL_WINDOW or self.address in VIEW_WINDOW

    def locate(self) -> None:
        try:
            value = gdb.parse_and_eval((self.breakpoint.expression or "").removeprefix(_PINNED))
            if value.type.code == gdb.TYPE_CODE_REF:
                value = value.referenced_value()
            if value.address is not None:
                self.address, self.size = int(value.address), value.type.sizeof
        except gdb.error:
            pass


_watches: dict[int, _Watch] = {}


def _selected_frame() -> gdb.Frame | None:
    return gdb.selected_frame() if gdb.selected_thread() else None


def tell_engine() -> None:
    enabled = [watch for watch in _watches.values() if watch.breakpoint.enabled]
    words = []
    for watch in enabled:
        if watch.address is not None and not watch.is_local:
            words += [watch.address, watch.size, EFFECTS[watch.breakpoint.type]]
    server.tell(Request.WATCHES, words)
    settings.update(watches_a_local=any(watch.is_local for watch in enabled))


def review(breakpoint: gdb.Breakpoint) -> None:
    if breakpoint.number not in _watches:
        frame = _selected_frame()
        watch = _Watch(
            breakpoint, frame and frame.name(), bool(frame and frame.pc() in TWIN_WINDOW)
        )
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
        is_pinned = (watch.breakpoint.expression or "").startswith(_PINNED)
        if not (is_pinned or watch.is_in_kernel) and watch.function in (
            None,
            frame and frame.name(),
        ):
            watch.locate()
    tell_engine()


def _depends_on_thread(expression: str) -> bool:
    function = twins.function_at(gdb.selected_frame().pc())
    is_outermost = (
        function and function.is_kernel and gdb.selected_frame().type() != gdb.INLINE_FRAME
    )
    for name in re.findall(r"(?<![.>\w])[A-Za-z_]\w*", expression):
        symbol = gdb.lookup_symbol(name)[0]
        if name in ("threadIdx", "blockIdx") or (
            symbol and symbol.needs_frame and not (is_outermost and symbol.is_argument)
        ):
            return True
    return False


def adapt_newest() -> None:
    """Runs after a `watch` command. Its expression is evaluated in whichever thread writes."""
    watch = _watches.get(int(gdb.convenience_variable("bpnum") or 0))
    if not watch or watch.address is None or watch.is_local:
        return
    breakpoint, expression = watch.breakpoint, watch.breakpoint.expression or ""
    if breakpoint.type == gdb.BP_WATCHPOINT and watch.address in DEVICE_WINDOWS:
        breakpoint.delete()
        raise gdb.GdbError(
            "warpcheck: the watchpoint is deleted, because device memory can be watched only with "
            "the processor's debug registers, which cover 32 bytes; watch fewer elements"
        )
    if watch.is_in_kernel and not expression.startswith(_PINNED) and _depends_on_thread(expression):
        command = f"{_COMMANDS[EFFECTS[breakpoint.type]]} {_PINNED}{expression}"
        condition = f" if {breakpoint.condition}" if breakpoint.condition else ""
        breakpoint.delete()
        say("warpcheck: that differs from thread to thread, so its location is watched instead.")
        gdb.write(run(command + condition))
