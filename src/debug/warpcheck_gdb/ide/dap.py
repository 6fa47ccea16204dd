"""Adds to gdb's Debug Adapter Protocol server, by wrapping its table of requests."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

import gdb

from .. import focus
from . import threads
from .mi_filter import IDS_PER_HOST_THREAD

Body = dict[str, Any]
Handler = Callable[..., Any]

_server, _frames, _events, _scopes, _varref, _globals = (
    importlib.import_module(f"gdb.dap.{name}")
    for name in ("server", "frames", "events", "scopes", "varref", "globalvars")
)
_FOCUS = 0
_RESUMING = ("next", "stepIn", "stepOut", "continue", "stepBack", "reverseContinue")
_INSPECTING = ("stackTrace", "scopes", "variables", "evaluate", "setVariable", "setExpression")

# Which thread each frame and each reference that the client has been given belongs to.
_owners: dict[tuple[str, int], int] = {}
_stacks: dict[int, object] = {}  # gdb keeps one for each host thread
_picked = _FOCUS


def _forget(_: object = None) -> None:
    global _picked
    _owners.clear()
    _stacks.clear()
    _picked = _FOCUS


def _pick(number: int) -> None:
    global _picked
    number = number if number >= IDS_PER_HOST_THREAD else _FOCUS
    threads.pick(number)
    if number != _picked:
        _stacks[_picked] = vars(_frames)["_iter_map"]
        vars(_frames)["_iter_map"] = _stacks.get(number, {})
        _globals.clear(None)
        _picked = number


def _prepare(name: str, arguments: Body) -> int:
    """Moves the focus to the thread that a request is about, and returns its ID."""
    owners = (
        _owners.get((key, arguments.get(key, -1))) for key in ("frameId", "variablesReference")
    )
    number: int = arguments.get("threadId") or next(filter(None, owners), _FOCUS)
    _pick(number)
    if "threadId" in arguments and number >= IDS_PER_HOST_THREAD:
        arguments["threadId"] = number // IDS_PER_HOST_THREAD
    # gdb would let the other host threads loose on the memory of the past.
    if name in _RESUMING and (launch := focus.running_launch()) and launch.is_past:
        arguments["singleThread"] = True
    return number


def _note_owners(body: Body, number: int) -> None:
    for frame in body.get("stackFrames", []):
        _owners["frameId", frame["id"]] = number
    for each in (body, *body.get("scopes", []), *body.get("variables", [])):
        _owners["variablesReference", each.get("variablesReference", 0)] = number


def _in_picked_thread(name: str, handler: Handler) -> Handler:
    def handle(**arguments: object) -> object:
        if _events.inferior_running:
            return handler(**arguments)
        number = _server.send_gdb_with_response(lambda: _prepare(name, arguments))
        body = handler(**arguments)
        if isinstance(body, dict) and number == _picked:
            _note_owners(body, number)
        return body

    return handle


def _with_neighbours(handler: Handler) -> Handler:
    def handle(**arguments: object) -> Body:
        body: Body = handler(**arguments)
        body["threads"] += [{"id": each.id, "name": each.name} for each in threads.neighbours]
        return body

    return handle


def _going_back(command: str) -> Handler:
    def handle(**_: object) -> None:
        gdb.newest_frame().select()
        gdb.execute(f"{command} &")
        if command == "reverse-next":
            _events.expect_stop("step")

    return handle


def _on_new_list(has_moved: bool) -> None:
    """After a move, a stop is the one event at which every client asks for everything again."""
    if has_moved:
        for clear in (_frames._clear_frame_ids, _scopes.clear_scopes, _varref.clear_vars):
            clear(None)
        _globals.clear(None)
        _forget()
        stop = {"threadId": gdb.selected_thread().global_num, "allThreadsStopped": True}
        _server.send_event("stopped", stop | {"reason": "goto"})


def install() -> None:
    handlers = _server._commands
    _server.capability("supportsStepBack")(None)
    _server.request("stepBack")(_going_back("reverse-next"))
    _server.request("reverseContinue")(_going_back("reverse-continue"))
    for name in handlers.keys() & {*_RESUMING, *_INSPECTING}:
        handlers[name] = _in_picked_thread(name, handlers[name])
    handlers["threads"] = _with_neighbours(handlers["threads"])
    gdb.events.cont.connect(_forget)
    threads.listeners.append(_on_new_list)
    threads.install()
