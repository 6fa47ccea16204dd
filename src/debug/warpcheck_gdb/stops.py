"""Makes the stops that the engine asks for, and says where each stop is."""

from __future__ import annotations

import os
from collections.abc import Callable

import gdb

from . import calls, focus, host, settings, twins, watchpoints
from .protocol import DEVICE_WINDOWS, Reason, Request, server
from .util import note, print_selected_frame, say

# An IDE learns where a stop is only if gdb itself announces it.
_IS_UNDER_IDE = "WARPCHECK_DEBUG_MI" in os.environ
_MISSING = {
    "lines": "this code was built with -lineinfo: lines can be stepped, but variables need -G; "
    "`info args` in the kernel's frame shows what it was launched with",
    "nothing": "this kernel has no line information, so only its entry can be stopped at; "
    "build with -G for lines and variables, or -lineinfo for lines",
}

_arranged: list[tuple[gdb.Breakpoint, Reason]] = []
_last_reason: Reason | None = None
listeners: list[Callable[[Reason | None], None]] = []  # told of each stop, before it is shown
ide_listeners: list[Callable[[bool], None]] = []  # of each stop, and (true) of the user's moves
_last_focus = ""


def arrange(address: int, reason: Reason) -> None:
    stop = gdb.Breakpoint(f"*{address:#x}", internal=True)
    stop.thread = gdb.selected_thread().global_num
    stop.silent = not _IS_UNDER_IDE
    _arranged.append((stop, reason))


def _take_reason(hit: list[gdb.Breakpoint]) -> Reason | None:
    reason = next((reason for stop, reason in _arranged if stop in hit), None)
    for stop, _ in _arranged:
        stop.delete()
    _arranged.clear()
    return reason


def last_reason() -> Reason | None:
    return _last_reason


def tell_ides(has_moved: bool) -> None:
    for listener in ide_listeners:
        listener(has_moved)


def announce_focus() -> None:
    global _last_focus
    launch, thread = focus.required()
    described = launch.describe(thread)
    if described == _last_focus:
        say(f"[Focus on block {launch.block_index(thread)}, thread {launch.thread_index(thread)}]")
    else:
        say(f"[Switching focus to CUDA {described}]")
    _last_focus = described
    function = twins.function_at(gdb.newest_frame().pc())
    if (
        function
        and function.detail in _MISSING
        and (function.is_kernel or function.detail == "lines")
    ):
        note(_MISSING[function.detail])


def _explain_signal(name: str, was_interrupted: bool) -> None:
    if name == "SIGSEGV":
        address = int(gdb.parse_and_eval("$_siginfo._sifields._sigfault.si_addr"))
        if address in DEVICE_WINDOWS:
            say(f"warpcheck: host code touched device memory at {address:#x} [host-access]")
    elif name == "SIGINT" and not was_interrupted and any(server.ask(Request.BLOCKS)):
        # A host thread took it. If the kernel never runs again, a second one stops here.
        settings.update(is_interrupted=True)
        gdb.execute("continue")


def _on_stop(event: gdb.StopEvent) -> None:
    global _last_reason
    if calls.is_calling():
        return
    hit = [each for each in getattr(event, "breakpoints", []) if each.is_valid()]
    numbers = [each.number for each in hit if each.visible]
    reason, was_interrupted = _take_reason(hit), settings.current().is_interrupted
    _last_reason = reason
    settings.update(is_stepping=False, stepping_into=0, is_interrupted=False)
    if not gdb.selected_thread() or not gdb.selected_thread().is_stopped():
        return
    is_in_kernel = focus.is_in_twin() and reason != Reason.HOST_FINDING
    if is_in_kernel:
        server.ask(Request.STOPPED, *numbers)
        focus.forget_frames()
        for listener in listeners:
            listener(reason)
        if (launch := focus.running_launch()) and launch.focus:
            announce_focus()
    elif reason == Reason.HOST_FINDING:
        (gdb.newest_frame().older() or gdb.newest_frame()).select()
    elif reason == Reason.THREAD_EXITED and _last_focus:
        say("[Back in host code]")
    if reason is not None and not numbers and not _IS_UNDER_IDE:
        print_selected_frame()
    tell_ides(has_moved=False)
    if not is_in_kernel:
        host.note_missing_lines(gdb.selected_frame())
        watchpoints.follow_pointers()
        if isinstance(event, gdb.SignalEvent):
            _explain_signal(event.stop_signal, was_interrupted)


def begin_stepping(goes_into_calls: bool) -> None:
    thread = gdb.selected_thread()
    if not thread or not thread.is_stopped():
        return
    enters = goes_into_calls and not focus.is_in_twin()
    if enters:
        host.skip_plumbing()
    settings.update(is_stepping=True, stepping_into=thread.ptid[1] if enters else 0)


def _on_exit(_: gdb.ExitedEvent) -> None:
    global _last_focus
    _last_focus = ""
    _take_reason([])
    settings.update(is_stepping=False, stepping_into=0, is_interrupted=False)


def install() -> None:
    gdb.events.stop.connect(_on_stop)
    gdb.events.exited.connect(_on_exit)
