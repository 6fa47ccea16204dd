"""Follows the program's life: its files, its environment, and what it asks of gdb."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

import gdb

from . import breakpoints, environment, host, saved_launch, settings, stops, twins, watchpoints
from .assistant import assistant
from .protocol import Event, Reason, pack, server, unpack
from .util import attempt, is_own_file, register, say, string_at

_HOOK_FUNCTION = "warpcheck_hook_gdb"
_hook: gdb.Breakpoint | None = None


def _report_news(is_api_error: bool) -> bool:
    policy = settings.api_failures.value if is_api_error else "stop"
    status = assistant.ask("news")[1] if policy == "hide" else assistant.show("news")
    return status == "stop" and policy in ("stop", "stop_all")


def _begin_serving() -> None:
    server.accept()
    with breakpoints.twins_changing():
        twins.map_all()
    host.skip_own_sources(gdb.newest_frame())
    settings.update()
    watchpoints.tell_engine()


def _answer(event: Event, first: int, second: int) -> list[int]:
    if event == Event.HELLO:
        return [server.listen()]
    if event == Event.FIND_TWIN:
        return list(twins.find(first, second))
    if event == Event.HOST_FRAME:
        return host.caller_registers()
    if event == Event.MESSAGE:
        return [_report_news(bool(first))]
    if event == Event.SERVING:
        _begin_serving()
    elif event == Event.TWIN_WRITTEN:
        with breakpoints.twins_changing():
            twins.load([first])
    elif event == Event.STOP_AT:
        stops.arrange(first, Reason(second))
    elif event == Event.SAY:
        say(f"warpcheck: {string_at(first)}")
    return []


class _Hook(gdb.Breakpoint):
    def stop(self) -> bool:
        frame, inferior = gdb.newest_frame(), gdb.selected_inferior()
        question, answer = register(frame, "rdi"), register(frame, "rsi")
        kind, first, second = unpack(bytes(inferior.read_memory(question, 24)))
        inferior.write_memory(answer, pack([kind, *_answer(Event(kind), first, second)]))
        return False


def _libraries_of(program: str) -> list[str]:
    try:
        listing = subprocess.run(["ldd", program], capture_output=True, errors="replace").stdout
    except OSError:
        return []
    return re.findall(r"=> (.+) \(0x", listing)


def _is_live() -> bool:
    connection = gdb.selected_inferior().connection
    return connection is not None and connection.type == "native"


def _on_new_objfile(event: gdb.NewObjFileEvent) -> None:
    global _hook
    path = event.new_objfile.filename or ""
    if event.new_objfile.owner or Path(path).parent == twins.FOLDER or not Path(path).is_file():
        return
    if is_own_file(path):
        if saved_launch.is_replayer(path):
            with breakpoints.twins_changing():
                saved_launch.load()
        if not _hook and attempt(f"info address {_HOOK_FUNCTION}"):
            _hook = _Hook(_HOOK_FUNCTION, internal=True)
        return
    if Path(path).name.startswith("ld-linux") and _is_live():
        environment.repair()
    progspace = gdb.current_progspace()
    is_program = progspace is not None and path == progspace.filename
    with breakpoints.twins_changing():
        twins.load_file(path, is_program)
        for library in _libraries_of(path) if is_program else []:
            twins.load_file(str(Path(library).resolve()), False)


def _on_exit(_: gdb.ExitedEvent) -> None:
    if any(inferior.pid and inferior.threads() for inferior in gdb.inferiors()[1:]):
        return
    server.close()
    assistant.show("summary")
    environment.prepare()


def _on_breakpoint(breakpoint: gdb.Breakpoint) -> None:
    if breakpoint.visible and breakpoint.type in watchpoints.EFFECTS:
        watchpoints.review(breakpoint)
    elif breakpoint.visible and breakpoint.type in (gdb.BP_BREAKPOINT, gdb.BP_HARDWARE_BREAKPOINT):
        breakpoints.review(breakpoint)


def _on_deleted(breakpoint: gdb.Breakpoint) -> None:
    breakpoints.forget(breakpoint)
    watchpoints.forget(breakpoint)


def install() -> None:
    environment.prepare()
    gdb.events.new_objfile.connect(_on_new_objfile)
    gdb.events.exited.connect(_on_exit)
    gdb.events.breakpoint_created.connect(_on_breakpoint)
    gdb.events.breakpoint_modified.connect(_on_breakpoint)
    gdb.events.breakpoint_deleted.connect(_on_deleted)
