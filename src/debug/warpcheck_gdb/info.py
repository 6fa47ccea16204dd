"""`info cuda ...`: tables of the running launch, with cuda-gdb's columns where they apply."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

import gdb

from . import focus
from .commands import parse_choices
from .focus import Launch, Position, Thread
from .protocol import WARP_SIZE, Request, server
from .util import outermost_name, say

Live = dict[Thread, Position]
Row = tuple[bool, Sequence[object]]  # whether it holds the focus, and its cells
Lister = Callable[[Launch, Live], Iterable[Row]]


def _print_table(heading: Sequence[str], rows: Iterable[Row]) -> None:
    lines = [(False, list(heading)), *((mark, list(map(str, cells))) for mark, cells in rows)]
    widths = [max(len(cells[column]) for _, cells in lines) for column in range(len(heading))]
    for has_focus, cells in lines:
        padded = (cell.ljust(width) for cell, width in zip(cells, widths))
        say(f"{'*' if has_focus else ' '} {'  '.join(padded)}".rstrip())


def _place(position: Position) -> tuple[str, object]:
    line = gdb.find_pc_line(position.pc)
    return (line.symtab.filename, line.line) if line.symtab else ("n/a", "n/a")


def _mask(threads: Iterable[Thread]) -> str:
    return f"{sum(1 << thread.lane for thread in threads):#010x}"


def _of_focused_block(launch: Launch, live: Live) -> list[Thread]:
    return [thread for thread in live if launch.focus and thread.block == launch.focus.block]


def _kernels(launch: Launch, _: Live) -> Iterator[Row]:
    sizes = focus.show(launch.grid), focus.show(launch.shape)
    name = outermost_name(launch.entry)
    yield (
        bool(launch.focus),
        (launch.serial - 1, launch.device, launch.serial, "Active", *sizes, name),
    )


def _blocks(launch: Launch, live: Live) -> Iterator[Row]:
    numbers = enumerate(sorted({thread.block for thread in live}))
    for _, pairs in itertools.groupby(numbers, lambda pair: pair[1] - pair[0]):
        blocks = [block for _, block in pairs]
        ends = (launch.block_index(Thread(block, 0)) for block in (blocks[0], blocks[-1]))
        yield bool(launch.focus and launch.focus.block in blocks), (*ends, len(blocks), "running")


def _clusters(launch: Launch, chosen: Live) -> Iterator[Row]:
    def place(block: int) -> tuple[tuple[int, ...], int]:
        x, y, z = map(divmod, focus.split(block, launch.grid), launch.cluster)
        return (z[0], y[0], x[0]), focus.join((x[1], y[1], z[1]), launch.cluster)

    words = server.ask(Request.ARRIVALS)
    arrivals = dict(zip(words[::2], words[1::2]))
    counts = Counter(thread.block for thread in focus.positions())
    listed = {place(block)[0] for block in {thread.block for thread in chosen}}
    for block in sorted(arrivals, key=place):
        (z, y, x), rank = place(block)
        if (z, y, x) in listed:
            indices = focus.show((x, y, z)), rank, launch.block_index(Thread(block, 0))
            state = "running" if counts[block] else "exited"
            has_focus = bool(launch.focus and launch.focus.block == block)
            yield has_focus, (*indices, state, counts[block], arrivals[block])


def _warps(launch: Launch, live: Live) -> Iterator[Row]:
    for warp, members in itertools.groupby(_of_focused_block(launch, live), lambda t: t.warp):
        threads = list(members)
        leader = launch.focus if launch.focus in threads else threads[0]
        assert leader
        active = [thread for thread in threads if live[thread].pc == live[leader].pc]
        masks = _mask(active), _mask(set(threads).difference(active))
        indices = launch.block_index(leader), launch.thread_index(active[0])
        yield launch.focus in threads, (warp, *masks, *indices, *_place(live[leader]))


def _lanes(launch: Launch, live: Live) -> Iterator[Row]:
    for thread in _of_focused_block(launch, live):
        if launch.focus and thread.warp == launch.focus.warp:
            position, focused = live[thread], live.get(launch.focus)
            state = "active" if focused and position.pc == focused.pc else "divergent"
            state = "waiting" if position.is_waiting else state
            cells = (thread.lane, state, launch.thread_index(thread), *_place(position))
            yield thread == launch.focus, cells


def _threads(launch: Launch, live: Live) -> Iterator[Row]:
    for position, members in itertools.groupby(live, live.__getitem__):
        threads = list(members)
        ends = [
            index(thread)
            for thread in (threads[0], threads[-1])
            for index in (launch.block_index, launch.thread_index)
        ]
        yield launch.focus in threads, (*ends, len(threads), *_place(position))


_TABLES: dict[str, tuple[str, Lister]] = {
    "kernels": ("Kernel|Dev|Grid|Status|GridDim|BlockDim|Invocation", _kernels),
    "clusters": ("ClusterIdx|Rank|BlockIdx|State|Live Threads|Arrived at Barrier", _clusters),
    "blocks": ("BlockIdx|To BlockIdx|Count|State", _blocks),
    "warps": (
        "Wp|Active Lanes Mask|Divergent Lanes Mask|BlockIdx|First Active ThreadIdx|Filename|Line",
        _warps,
    ),
    "lanes": ("Ln|State|ThreadIdx|Filename|Line", _lanes),
    "threads": ("BlockIdx|ThreadIdx|To BlockIdx|To ThreadIdx|Count|Filename|Line", _threads),
}


def _passes(launch: Launch, thread: Thread, choices: dict[str, list[int]]) -> bool:
    actual = launch.coordinates(thread)
    return all(
        [int(part) for part in actual[name].strip("()").split(",")][: len(given)] == given
        for name, given in choices.items()
    )


class _Table(gdb.Command):
    def __init__(self, name: str) -> None:
        self.__doc__ = (
            f"List the running launch's {name}.\nUsage: info cuda {name} [block X,Y,Z]..."
        )
        super().__init__(f"info cuda {name}", gdb.COMMAND_STATUS)
        self.name = name

    def invoke(self, argument: str, from_tty: bool) -> None:
        choices, launch = parse_choices(argument), focus.running_launch()
        if not launch or (self.name == "clusters" and not any(launch.cluster)):
            say(f"No CUDA {self.name}.")
            return
        live = focus.positions()
        if choices:
            live = {thread: at for thread, at in live.items() if _passes(launch, thread, choices)}
        heading, lister = _TABLES[self.name]
        _print_table(heading.split("|"), lister(launch, live))


class _Devices(gdb.Command):
    """List the device that the running launch is on."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        launch = focus.running_launch()
        device, multiprocessors = (launch.device, launch.multiprocessors) if launch else (0, "n/a")
        row = (device, "warpcheck virtual GPU", multiprocessors, WARP_SIZE)
        _print_table(("Dev", "Name", "SMs", "Lanes/Warp"), [(bool(launch), row)])


class _Info(gdb.Command):
    """List CUDA devices, kernels, clusters, blocks, warps, lanes or threads."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        raise gdb.GdbError(f"Say which: info cuda devices|{'|'.join(_TABLES)}")


def install() -> None:
    _Info("info cuda", gdb.COMMAND_STATUS, prefix=True)
    _Devices("info cuda devices", gdb.COMMAND_STATUS)
    for name in _TABLES:
        _Table(name)
