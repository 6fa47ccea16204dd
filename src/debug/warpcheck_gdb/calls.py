"""Leads the calls that gdb makes for an expression to the engine; see ../calls/calls.h."""

from __future__ import annotations

from contextlib import ExitStack

import gdb

from . import focus, host, twins
from .protocol import PROLOGUE_BYTES, TWIN_WINDOW, Request, server
from .util import attempt, function_at, run

_JUMP_TO_R11 = bytes.fromhex("41ffe3")
_UNWINDING = "unwind-on-signal" if attempt("show unwind-on-signal") else "unwindonsignal"
_undo = ExitStack()
_is_calling = False


def is_calling() -> bool:
    return _is_calling


def _passes_as_device_code_does(function: gdb.Symbol | None) -> bool:
    """gdb has laid out the call by the host's types, unless it found a method in a twin's class."""
    if not function or not function.type:
        return False
    fields = function.type.fields()
    kinds = [function.type.target(), *(field.type for field in fields)]
    return bool(fields and fields[0].artificial) or not any(
        kind and kind.strip_typedefs().code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)
        for kind in kinds
    )


def _device_function(address: int) -> twins.Function | None:
    """gdb may have found the host's version of it, or the stub that stands for it there."""
    if address in TWIN_WINDOW:
        return twins.function_at(address + PROLOGUE_BYTES)
    launch = focus.running_launch()
    if not launch or not _passes_as_device_code_does(function_at(address)):
        return None
    return twins.function_beside(launch.entry, host.symbol_at(address))


def _set_for_call(name: str, value: str) -> None:
    old = gdb.parameter(name)
    run(f"set {name} {value}")
    _undo.callback(run, f"set {name} {old}")


def _before_call(address: int) -> None:
    global _is_calling
    launch = focus.running_launch()
    if not server.connection or not (address in TWIN_WINDOW or (launch and launch.focus)):
        return
    _is_calling = True
    function, inferior = _device_function(address), gdb.selected_inferior()
    entry = server.ask(Request.CALL, function.address if function else 0)[0]
    _undo.callback(inferior.write_memory, address, inferior.read_memory(address, len(_JUMP_TO_R11)))
    inferior.write_memory(address, _JUMP_TO_R11)
    gdb.newest_frame().select()
    gdb.parse_and_eval(f"$r11 = {entry}")
    _set_for_call("scheduler-locking", "on")
    # gdb reads this only after it has told us that the call is over.
    run(f"set {_UNWINDING} on")


def _on_call(event: object) -> None:
    global _is_calling
    if isinstance(event, gdb.InferiorCallPreEvent):
        _before_call(int(event.address))
    else:
        _is_calling = False
        _undo.close()


def install() -> None:
    gdb.events.inferior_call.connect(_on_call)
