"""Host code's symbol for a __device__ variable names a placeholder, whose bytes mean nothing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import gdb

from . import environment, twins
from .protocol import DEVICE_WINDOWS, TWIN_WINDOW


def _declared_at(symbol: gdb.Symbol) -> tuple[str, int]:
    return Path(symbol.symtab.filename).name if symbol.symtab else "", symbol.line


def _placeholders_of(variable: gdb.Symbol) -> Iterator[range]:
    """A __managed__ variable's is a pointer, which is true to its type."""
    name = variable.name
    for each in filter(None, [*gdb.lookup_static_symbols(name), gdb.lookup_global_symbol(name)]):
        is_hosts = each.symtab and Path(each.symtab.objfile.filename or "").parent != twins.FOLDER
        if (
            is_hosts
            and _declared_at(each) == _declared_at(variable)
            and each.type
            and variable.type
        ):
            start = each.value().address
            if start is not None and each.type.sizeof == variable.type.sizeof:
                yield range(int(start), int(start) + each.type.sizeof)


@cache
def _pairs() -> list[tuple[range, gdb.Symbol]]:
    pairs = []
    for address in twins.addresses():
        block = gdb.block_for_pc(address)
        for symbol in (block.static_block if block else None) or []:
            if symbol.is_variable and symbol.line and not symbol.name.startswith(("cuda::", "_Z")):
                with suppress(gdb.error):
                    pairs += [(each, symbol) for each in _placeholders_of(symbol)]
    return pairs


def _address_of(value: gdb.Value) -> int:
    """Asked for that of an array which has none, gdb would allocate one in the program."""
    try:
        while value.type.strip_typedefs().code == gdb.TYPE_CODE_ARRAY:
            value = value[0]
    except gdb.error:
        return 0
    return int(value.address or 0)


def true_value(value: gdb.Value) -> gdb.Value | str | None:
    """Gives None unless the value is all or part of a placeholder."""
    address = _address_of(value)
    if not address or DEVICE_WINDOWS.start <= address < TWIN_WINDOW.stop:
        return None
    for addresses, variable in _pairs():
        if address in addresses:
            with suppress(gdb.error):
                start = int(variable.value().address or 0)
                if start in DEVICE_WINDOWS and not environment.is_on_gpu():
                    data = gdb.selected_inferior().read_memory(
                        start + address - addresses.start, value.type.sizeof
                    )
                    return gdb.Value(data, value.type)
            return "<a device variable; stop in a kernel to see it>"
    return None


def install() -> None:
    for event in (gdb.events.new_objfile, gdb.events.free_objfile):
        event.connect(lambda _: _pairs.cache_clear())
