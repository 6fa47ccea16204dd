"""The running launch, where its threads are, and which of them has the focus."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import gdb

from .protocol import RECORD_REGISTER, TWIN_WINDOW, WARP_SIZE, Request, server
from .util import frames, register, run, string_at

Index = tuple[int, int, int]


def split(number: int, sizes: Index) -> Index:
    return number % sizes[0], number // sizes[0] % sizes[1], number // sizes[0] // sizes[1]


def join(index: Index, sizes: Index) -> int:
    return (index[2] * sizes[1] + index[1]) * sizes[0] + index[0]


def show(index: Index) -> str:
    return "({},{},{})".format(*index)


@dataclass(frozen=True, order=True)
class Thread:
    block: int
    number: int

    @property
    def warp(self) -> int:
        return self.number // WARP_SIZE

    @property
    def lane(self) -> int:
        return self.number % WARP_SIZE


@dataclass(frozen=True)
class Position:
    pc: int
    is_waiting: bool


@dataclass(frozen=True)
class Launch:
    host_thread: int
    serial: int
    entry: int
    device: int
    multiprocessors: int
    grid: Index
    shape: Index
    cluster: Index  # all zero if it has none
    is_past: bool
    can_go_back: bool
    limit: str  # why it cannot go back to its start, if it cannot
    focus: Thread | None

    @property
    def thread_count(self) -> int:
        return math.prod(self.shape)

    def block_index(self, thread: Thread) -> str:
        return show(split(thread.block, self.grid))

    def thread_index(self, thread: Thread) -> str:
        return show(split(thread.number, self.shape))

    def coordinates(self, thread: Thread) -> dict[str, str]:
        return {
            "kernel": str(self.serial - 1),
            "grid": str(self.serial),
            "block": self.block_index(thread),
            "thread": self.thread_index(thread),
            "device": str(self.device),
            "sm": str(thread.block % self.multiprocessors),
            "warp": str(thread.warp),
            "lane": str(thread.lane),
        }

    def describe(self, thread: Thread) -> str:
        return ", ".join(map(" ".join, self.coordinates(thread).items()))


def running_launch() -> Launch | None:
    words = server.ask(Request.STATUS)
    if not words:
        return None
    tid, serial, entry, device, multiprocessors, gx, gy, gz, sx, sy, sz = words[:11]
    cx, cy, cz, is_past, waves, limit, *focus = words[11:]
    return Launch(
        tid,
        serial,
        entry,
        device,
        multiprocessors,
        (gx, gy, gz),
        (sx, sy, sz),
        (cx, cy, cz),
        bool(is_past),
        bool(waves),
        string_at(limit) if limit else "",
        Thread(*focus) if focus else None,
    )


def required() -> tuple[Launch, Thread]:
    launch = running_launch()
    if not launch or not launch.focus:
        raise gdb.GdbError("Focus is not set on any active CUDA kernel.")
    return launch, launch.focus


def positions(only_block: int | None = None) -> dict[Thread, Position]:
    """Of the live threads, in order."""
    first_waiting_state = 2
    words, found = server.ask(Request.PATHS), {}
    for at in range(0, len(words) - 4, 5):
        block, warp, lanes, pc, state = words[at : at + 5]
        position = Position(pc, state >= first_waiting_state)
        for lane in range(WARP_SIZE if only_block in (None, block) else 0):
            if lanes >> lane & 1:
                found[Thread(block, warp * WARP_SIZE + lane)] = position
    return dict(sorted(found.items()))


def is_in_twin() -> bool:
    return gdb.newest_frame().pc() in TWIN_WINDOW


def calls() -> list[gdb.Frame]:
    """The frames of device code, outermost first."""
    return list(itertools.takewhile(lambda frame: frame.pc() in TWIN_WINDOW, frames()))[::-1]


def forget_frames() -> None:
    """The server changes memory without gdb's knowing."""
    run("maint flush dcache")
    gdb.invalidate_cached_frames()


def _set_registers(pc: int, record: int) -> None:
    forget_frames()
    # After each change gdb selects the frame that looks like the old one, which may be a caller.
    gdb.newest_frame().select()
    for assignment in (f"$r{RECORD_REGISTER} = {record}", f"$pc = {pc}"):
        gdb.parse_and_eval(assignment)
        gdb.newest_frame().select()


def select_host_thread(launch: Launch) -> None:
    for thread in gdb.selected_inferior().threads():
        if thread.ptid[1] == launch.host_thread and thread != gdb.selected_thread():
            thread.switch()


def switch_to(thread: Thread) -> bool:
    """Returns false if it is not live."""
    place = server.ask(Request.FOCUS, thread.block, thread.number)
    if place:
        _set_registers(*place)
    return bool(place)


def registers() -> tuple[int, int]:
    newest = gdb.newest_frame()
    return register(newest, "pc"), register(newest, f"r{RECORD_REGISTER}")


def return_to(thread: Thread, saved: tuple[int, int]) -> None:
    """Exactly where it was when `registers` was called."""
    server.ask(Request.FOCUS, thread.block, thread.number)
    _set_registers(*saved)


@contextmanager
def kept(thread: Thread) -> Iterator[None]:
    """Puts the focus, and the selected frame, back exactly."""
    level, saved = gdb.selected_frame().level(), registers()
    try:
        yield
    finally:
        return_to(thread, saved)
        frame = gdb.newest_frame()
        for _ in range(level):
            frame = frame.older() or frame
        frame.select()
