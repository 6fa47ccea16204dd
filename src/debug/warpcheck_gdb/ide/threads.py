"""The CUDA threads that an IDE lists.

The host thread that runs a launch stands for the thread that stopped, and takes its name. The rest
of that warp, and the first thread of each other warp of the block, get IDs that gdb knows nothing
of. Before a request about one of them, the focus is moved there.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import gdb

from .. import focus, stops
from ..focus import Launch, Thread
from .mi_filter import IDS_PER_HOST_THREAD


@dataclass(frozen=True)
class Listed:
    id: int
    name: str
    pc: int


@dataclass(frozen=True)
class _Stop:
    host: gdb.InferiorThread
    thread: Thread
    registers: tuple[int, int]


_stop: _Stop | None = None
neighbours: list[Listed] = []
listeners: list[Callable[[bool], None]] = []  # told of a new list, and whether the user moved


def _name(launch: Launch, thread: Thread) -> str:
    return f"CUDA block {launch.block_index(thread)} thread {launch.thread_index(thread)}"


def _list_neighbours(launch: Launch, stop: _Stop) -> None:
    warps = set()
    for thread, position in focus.positions(stop.thread.block).items():
        if thread != stop.thread and (thread.warp == stop.thread.warp or thread.warp not in warps):
            number = stop.host.global_num * IDS_PER_HOST_THREAD + thread.number
            neighbours.append(Listed(number, _name(launch, thread), position.pc))
        warps.add(thread.warp)


def _refresh(has_moved: bool) -> None:
    global _stop
    if _stop and _stop.host.is_valid():
        _stop.host.name = None
    _stop = None
    neighbours.clear()
    launch = focus.running_launch() if gdb.selected_thread() else None
    if launch and launch.focus and focus.is_in_twin():
        _stop = _Stop(gdb.selected_thread(), launch.focus, focus.registers())
        _stop.host.name = _name(launch, launch.focus)
        _list_neighbours(launch, _stop)
    for listener in listeners:
        listener(has_moved)


def pick(number: int) -> None:
    """Any ID but a neighbour's brings the focus back to the thread that stopped."""
    is_stopped = _stop and _stop.host.is_valid() and _stop.host.is_stopped()
    if number >= IDS_PER_HOST_THREAD and not (
        is_stopped and any(n.id == number for n in neighbours)
    ):
        raise gdb.GdbError(f"Thread {number} is not a CUDA thread that is stopped.")
    if not _stop or not is_stopped:
        return
    wanted = _stop.thread
    if number >= IDS_PER_HOST_THREAD:
        wanted = Thread(wanted.block, number % IDS_PER_HOST_THREAD)
    if wanted == focus.required()[1]:
        return
    selected = gdb.selected_thread()
    _stop.host.switch()
    if wanted == _stop.thread:
        focus.return_to(wanted, _stop.registers)
    else:
        focus.switch_to(wanted)
    if selected != _stop.host:
        selected.switch()


def install() -> None:
    stops.ide_listeners.append(_refresh)
    gdb.events.exited.connect(lambda _: _forget())


def _forget() -> None:
    global _stop
    _stop = None
    neighbours.clear()
    for listener in listeners:
        listener(False)
