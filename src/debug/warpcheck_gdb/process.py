"""Follows the program's life: its files, its environment, and what it asks of gdb."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

import gdb

from . import breakpoints, host, settings, stops, twins, watchpoints
from .assistant import assistant
from .protocol import Event, Reason, pack, server, unpack
from .util import attempt, is_own_file, note, register, run

_HOOK_FUNCTION = "warpcheck_hook_gdb"
_LISTS = {"LD_PRELOAD", "LD_AUDIT"}
_needed: dict[str, str] = {}
_hook: gdb.Breakpoint | None = None


def _report_news(is_api_error: bool) -> bool:
    policy = settings.api_failures.value if is_api_error else "stop"
    status = assistant.ask("news")[1] if policy == "hide" else assistant.show("news")
    return status == "stop" and policy in ("stop", "stop_all")


def _begin_serving() -> None:
    server.accept()
    twins.map_all()
    host.skip_own_sources(gdb.newest_frame())
    settings.update()
    breakpoints.tell_engine()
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
        twins.load([first])
    elif event == Event.STOP_AT:
        stops.arrange(first, Reason(second))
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


def _check_environment() -> None:
    try:
        actual = Path(f"/proc/{gdb.selected_inferior().pid}/environ").read_text(errors="replace")
    except OSError:
        return
    for name in _LISTS & _needed.keys():
        if _needed[name].split(":")[-1] not in actual:
            note(
                f"the program was started without our {name}, so no kernel can run or stop. "
                f'A wrapper must add to it, as in {name}="${name}:more.so"; attaching cannot work'
            )


def _on_new_objfile(event: gdb.NewObjFileEvent) -> None:
    global _hook
    path = event.new_objfile.filename or ""
    if event.new_objfile.owner or Path(path).parent == twins.FOLDER or not Path(path).is_file():
        return
    if is_own_file(path):
        if not _hook and attempt(f"info address {_HOOK_FUNCTION}"):
            _hook = _Hook(_HOOK_FUNCTION, internal=True)
        return
    is_program = path == gdb.current_progspace().filename
    twins.load_file(path, is_program)
    for library in _libraries_of(path) if is_program else []:
        twins.load_file(str(Path(library).resolve()), False)
    if Path(path).name.startswith("libc.so"):
        _check_environment()


def prepare_environment() -> None:
    """The user may have set a list anew since; ours is then added again."""
    for name, value in _needed.items():
        current = run(f"show environment {name}").rstrip("\n").partition(" = ")[2]
        ours = value.split(":")[-1]
        if name in _LISTS and current:
            value = current if ours in current else f"{current}:{ours}"
        run(f"set environment {name}={value}")


def _begin_run() -> None:
    lines = assistant.ask("environment")[0].splitlines()
    _needed.update(line.split("=", 1) for line in lines)
    prepare_environment()


def _on_exit(_: gdb.ExitedEvent) -> None:
    if any(inferior.pid and inferior.threads() for inferior in gdb.inferiors()[1:]):
        return
    server.close()
    assistant.show("summary")
    _begin_run()


def _on_breakpoint(breakpoint: gdb.Breakpoint) -> None:
    if breakpoint.visible and breakpoint.type in watchpoints.EFFECTS:
        watchpoints.review(breakpoint)
    elif breakpoint.visible and breakpoint.type in (gdb.BP_BREAKPOINT, gdb.BP_HARDWARE_BREAKPOINT):
        breakpoints.review(breakpoint)


def _on_deleted(breakpoint: gdb.Breakpoint) -> None:
    breakpoints.forget(breakpoint)
    watchpoints.forget(breakpoint)


def install() -> None:
    _begin_run()
    gdb.events.new_objfile.connect(_on_new_objfile)
    gdb.events.exited.connect(_on_exit)
    gdb.events.breakpoint_created.connect(_on_breakpoint)
    gdb.events.breakpoint_modified.connect(_on_breakpoint)
    gdb.events.breakpoint_deleted.connect(_on_deleted)
