"""Keeps breakpoints out of host stubs and our own code, and tells the engine about the rest."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import gdb

from . import conditions, host, twins
from .protocol import STUB_INSIDE, TWIN_WINDOW, Request, server
from .util import is_own_code, note, say


class Errand(gdb.Breakpoint):
    """Does something once, unseen, in the frame of the first thread to reach an address."""

    def __init__(self, address: int, action: Callable[[], object]) -> None:
        # Past the place of the user's breakpoints, so that it can be reached without them.
        super().__init__(f"*{address + STUB_INSIDE:#x}", internal=True)
        self.address, self.action = address, action
        _errands.append(self)

    def cancel(self) -> None:
        """Leaves gdb's side to `retire_errands`, as gdb may be walking its breakpoints."""
        if self in _errands:
            _errands.remove(self)
            _cancelled.append(self)

    def stop(self) -> bool:
        if self in _errands:
            self.cancel()
            self.action()
        retire_errands()
        tell_engine()
        return False


class _Filter:
    """A condition for the engine. gdb compiles expressions only for the place where it is."""

    def __init__(self, address: int, condition: str) -> None:
        self.condition = condition
        self.code: list[int] = []
        self.errand = Errand(
            address, lambda: self.code.extend(conditions.compile_filter(condition))
        )


@dataclass
class _Known:
    state: object
    filters: dict[int, _Filter | None]  # by address, for each location in a twin


_errands: list[Errand] = []
_cancelled: list[Errand] = []
_known: dict[int, _Known] = {}
_seen: set[tuple[int, int]] = set()
_redirected: set[int] = set()
_stand_ins: list[gdb.Breakpoint] = []
_is_reviewing = False
_may_run_errands = True


def retire_errands() -> None:
    while _cancelled:
        _cancelled.pop().enabled = False


def _state(breakpoint: gdb.Breakpoint) -> object:
    places = [(place.address, place.enabled) for place in breakpoint.locations]
    return breakpoint.enabled, breakpoint.condition, places


def _note_missing_lines(breakpoint: gdb.Breakpoint) -> None:
    """gdb moves a breakpoint on a line without code to the next line that has some."""
    asked = re.search(r"(?:^|:|-line )(\d+)$", breakpoint.location or "")
    moved = [place.source for place in breakpoint.locations if place.source and asked]
    if (
        asked
        and all(line != int(asked[1]) for _, line in moved)
        and any(kernel.detail == "nothing" for kernel in twins.kernels())
    ):
        note(
            f"if line {asked[1]} is device code, breakpoint {breakpoint.number} cannot stop there: "
            "some kernels have no line information; build with -G or -lineinfo"
        )


def _redirect(breakpoint: gdb.Breakpoint, kernel: twins.Function) -> None:
    if breakpoint.number not in _redirected:
        _redirected.add(breakpoint.number)
        say(
            f"warpcheck: breakpoint {breakpoint.number} is in a kernel without line information, "
            "so the kernel's entry stands in for it."
        )
        _stand_ins.append(gdb.Breakpoint(f"*{kernel.address:#x}"))


def _keep_to_users_code(breakpoint: gdb.Breakpoint) -> None:
    places = breakpoint.locations
    is_in_kernel = any(place.address in TWIN_WINDOW for place in places)
    is_deliberate = (breakpoint.location or "").startswith("*")
    for place in places:
        if place.address in TWIN_WINDOW:
            # gdb gives a new location the state of an old one in a function of the same name.
            if (breakpoint.number, place.address) not in _seen:
                _seen.add((breakpoint.number, place.address))
                place.enabled = True
            continue
        if is_deliberate or not place.enabled:
            continue
        kernel = None if is_in_kernel else host.kernel_of_stub(place.address)
        is_ours = is_own_code(place.address) and not re.match("(__)?cu", place.function or "cu")
        if kernel or is_ours or (is_in_kernel and host.is_stub(place.address)):
            place.enabled = False
        if kernel and kernel.detail == "nothing":
            _redirect(breakpoint, kernel)
    if not is_in_kernel and breakpoint.number not in _redirected:
        _note_missing_lines(breakpoint)


def _filters(breakpoint: gdb.Breakpoint) -> dict[int, _Filter | None]:
    """Keeps those that still apply."""
    known, condition = _known.get(breakpoint.number), breakpoint.condition
    old, filters = known.filters if known else {}, {}
    for place in breakpoint.locations if breakpoint.enabled else []:
        if place.enabled and place.address in TWIN_WINDOW:
            kept = old.get(place.address)
            if kept and kept.condition == condition:
                filters[place.address] = old.pop(place.address)
            elif not condition:
                filters[place.address] = None
            elif _may_run_errands and server.connection:
                filters[place.address] = _Filter(place.address, condition)
    return filters


def _drop(number: int) -> None:
    for each in _known.pop(number, _Known(None, {})).filters.values():
        if each:
            each.errand.cancel()


def tell_engine() -> None:
    entries = [
        [number, address, bool(each), len(code := each.code if each else []), *code]
        for number, known in _known.items()
        for address, each in known.filters.items()
    ]
    entries += [[0, errand.address, True, 0] for errand in _errands]
    entries.sort(key=lambda entry: entry[1])
    server.tell(Request.BREAKPOINTS, [word for entry in entries for word in entry])


def review(breakpoint: gdb.Breakpoint) -> None:
    global _is_reviewing
    known = _known.get(breakpoint.number)
    if _is_reviewing or (known and known.state == _state(breakpoint)):
        return
    _is_reviewing = True
    try:
        _keep_to_users_code(breakpoint)
    finally:
        _is_reviewing = False
    filters = _filters(breakpoint)
    _drop(breakpoint.number)
    _known[breakpoint.number] = _Known(_state(breakpoint), filters)
    tell_engine()
    while _stand_ins:
        review(_stand_ins.pop())


@contextmanager
def twins_changing() -> Iterator[None]:
    """Holds errands back until the end: gdb 18 crashes if a breakpoint is created while it resets
    the others."""
    global _may_run_errands
    _may_run_errands = False
    try:
        yield
    finally:
        _may_run_errands = True
    retire_errands()
    for breakpoint in gdb.breakpoints():
        if known := _known.get(breakpoint.number):
            known.state = None
            review(breakpoint)
    tell_engine()


def forget(breakpoint: gdb.Breakpoint) -> None:
    _drop(breakpoint.number)
    tell_engine()
