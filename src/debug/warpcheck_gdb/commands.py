"""The `cuda` command, and hooks on gdb's own."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable

import gdb

from . import focus, stops, watch_command
from .focus import Index, Launch, Thread
from .protocol import WARP_SIZE
from .util import say

_COORDINATES = ("kernel", "grid", "block", "thread", "device", "sm", "warp", "lane")
_CHOICE = re.compile(r"\s*([a-z]+)\s*(\([^)]*\)|\d+(?:\s*,\s*\d+)*)?\s*")


def parse_choices(text: str) -> dict[str, list[int]]:
    """`block (1,0,0) thread 3` and the like. A name without numbers is a question."""
    choices, at = {}, 0
    while at < len(text):
        match = _CHOICE.match(text, at)
        names = [name for name in _COORDINATES if match and name.startswith(match[1])]
        if not match or len(names) != 1 or re.search(r"[^\d\s,()]", match[2] or ""):
            raise gdb.GdbError(
                f"Cannot read '{text[at:].strip()}'. Give any of {', '.join(_COORDINATES)}, "
                "as in: block (1,0,0) thread 3"
            )
        choices[names[0]] = [int(number) for number in re.findall(r"\d+", match[2] or "")]
        at = match.end()
    return choices


def _number(name: str, given: list[int], current: int, sizes: Index) -> int:
    if not given:
        return current
    x, y, z = [*given, *focus.split(current, sizes)[len(given) :]][:3]
    if len(given) > 3 or any(part >= size for part, size in zip((x, y, z), sizes)):
        raise gdb.GdbError(
            f"There is no {name} {focus.show((x, y, z))}; the size is {focus.show(sizes)}."
        )
    return focus.join((x, y, z), sizes)


def _chosen_thread(launch: Launch, current: Thread, choices: dict[str, list[int]]) -> Thread:
    block = _number("block", choices.get("block", []), current.block, launch.grid)
    number = _number("thread", choices.get("thread", []), current.number, launch.shape)
    if choices.get("sm") and not choices.get("block"):
        block += choices["sm"][0] - block % launch.multiprocessors
    warp = (choices.get("warp") or [number // WARP_SIZE])[0]
    lane = (choices.get("lane") or [number % WARP_SIZE])[0]
    chosen = Thread(block, warp * WARP_SIZE + lane)
    if lane >= WARP_SIZE or chosen.number >= launch.thread_count:
        raise gdb.GdbError(f"There is no lane {lane} of warp {warp} in a block of this launch.")
    for name, actual in launch.coordinates(chosen).items():
        if name not in ("block", "thread") and choices.get(name, []) not in (
            [],
            [actual.isdigit() and int(actual)],
        ):
            raise gdb.GdbError(
                f"There is no {name} {choices[name][0]} here; this is {name} {actual}."
            )
    return chosen


def _why_not_live(launch: Launch, thread: Thread) -> str:
    name = f"Thread {launch.thread_index(thread)} of block {launch.block_index(thread)}"
    if thread.block <= max(live.block for live in focus.positions()):
        return f"{name} has exited."
    block = zip("xyz", focus.split(thread.block, launch.grid), launch.grid)
    condition = " && ".join(f"blockIdx.{axis} == {at}" for axis, at, size in block if size > 1)
    return f"{name} has not started. To reach it: tbreak LINE if {condition}"


class _Cuda(gdb.Command):
    """Show or change the CUDA thread that has the focus.
    Usage: cuda [kernel N] [block X,Y,Z] [thread X,Y,Z] [warp N] [lane N]
    With names alone, as in "cuda block thread", shows those coordinates."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        choices = parse_choices(argument)
        launch, current = focus.required()
        if not any(choices.values()):
            asked = launch.coordinates(current).items()
            say(", ".join(" ".join(each) for each in asked if each[0] in choices or not choices))
            return
        chosen = _chosen_thread(launch, current, choices)
        focus.select_host_thread(launch)
        if not focus.switch_to(chosen):
            raise gdb.GdbError(_why_not_live(launch, chosen))
        stops.announce_focus()
        gdb.execute("frame")
        stops.tell_ides(has_moved=True)


def _value_in(names: list[str | None], expression: str, style: str) -> str:
    calls = focus.calls()[: len(names)]
    if [frame.name() for frame in calls] != names:
        return "<in another function>"
    calls[-1].select()
    try:
        value = gdb.parse_and_eval(expression)
        return value.format_string(format=style) if style else value.format_string()
    except gdb.error as error:
        return f"<{error}>"


class _CudaPrint(gdb.Command):
    """Print an expression for each thread of the focused warp or block.
    Usage: cuda print[/FORMAT] [-warp | -block] EXPRESSION
    Neighbouring threads with equal values share a line. The default is the warp."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        match = re.fullmatch(r"(?:/(\w)\s+)?(?:-{0,2}(warp|block)\s+(?=[\w(*&]))?(.+)", argument)
        if not match:
            raise gdb.GdbError("Give an expression, as in: cuda print -block x")
        style, scope, expression = match.groups()
        launch, current = focus.required()
        focus.select_host_thread(launch)
        calls = focus.calls()
        names = [frame.name() for frame in calls[: len(calls) - gdb.selected_frame().level()]]
        if gdb.selected_frame().level() >= len(calls):
            raise gdb.GdbError("The selected frame is host code; use print, or go down.")
        try:
            gdb.parse_and_eval(f"sizeof({expression})")
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None
        first = 0 if scope == "block" else current.warp * WARP_SIZE
        end = launch.thread_count if scope == "block" else first + WARP_SIZE
        threads = [Thread(current.block, n) for n in range(first, min(end, launch.thread_count))]
        with focus.kept(current):
            values = {
                thread: _value_in(names, expression, style)
                if focus.switch_to(thread)
                else "<exited>"
                for thread in threads
            }
        is_flat = math.prod(launch.shape[1:]) == 1
        name: Callable[[Thread], str] = (
            (lambda t: str(t.number)) if is_flat else launch.thread_index
        )
        for value, members in itertools.groupby(threads, values.get):
            start, *rest = members
            span = f"threads {name(start)}-{name(rest[-1])}" if rest else f"thread {name(start)}"
            say(f"{span}: {value}")


class _Hook(gdb.Command):
    """Used by warpcheck's hooks on gdb's commands."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument in _STEPPING:
            stops.begin_stepping(goes_into_calls=argument == "step")
        else:
            watch_command.adapt_newest(argument)


_STEPPING = ("step", "next", "finish", "until", "advance")
_WATCHING = ("watch", "rwatch", "awatch")


def install() -> None:
    _Cuda("cuda", gdb.COMMAND_RUNNING, prefix=True)
    _CudaPrint("cuda print", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)
    _Hook("maintenance warpcheck-hook", gdb.COMMAND_MAINTENANCE)
    for command in (*_STEPPING, *_WATCHING):
        when = "hookpost" if command in _WATCHING else "hook"
        gdb.execute(f"define {when}-{command}\nmaintenance warpcheck-hook {command}\nend")
