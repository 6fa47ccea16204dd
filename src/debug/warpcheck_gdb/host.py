"""Tells the user's host code from the stubs and wrappers between it and a kernel."""

from __future__ import annotations

import bisect
import re
import subprocess
from functools import cache
from pathlib import Path

import gdb

from . import twins
from .protocol import HOST_FRAME_REGISTERS, TWIN_WINDOW
from .util import (
    attempt,
    frames,
    function_at,
    is_own_code,
    note,
    outermost_name,
    quoted,
    register,
    run,
)

_STUB_HELPER = re.compile(r"\b__(wrapper__)?device_stub_")
_RUNTIME_NAME = re.compile(r"(\w+ )?(__cuda|cu(da)?[A-Z]|libcudart_static_)")
_TOOLKIT_HEADERS = {"cuda_runtime.h", "device_functions.h", "host_runtime.h"}
_SYSTEM_LIBRARY = re.compile(r"/(usr/)?lib|.*/lib(cuda|cudart)\.so")
_skipped: set[str] = set()


def symbol_at(address: int) -> str:
    return re.sub(r"( \+ \d+)? in section .*", "", attempt(f"info symbol {address}").strip())


def _names_at(address: int, function: gdb.Symbol | None) -> list[str]:
    """The symbol table's is exact, but says nothing of inlined code."""
    return [symbol_at(address), *([function.linkage_name] if function else [])]


def kernel_of_stub(address: int) -> twins.Function | None:
    names = [] if address in TWIN_WINDOW else _names_at(address, function_at(address))
    return next(filter(None, map(twins.kernel_named, names)), None)


def is_stub(address: int) -> bool:
    names = _names_at(address, function_at(address))
    return bool(kernel_of_stub(address)) or any(map(_STUB_HELPER.search, names))


def _is_plumbing(frame: gdb.Frame) -> bool:
    function, name, symtab = frame.function(), frame.name() or "", frame.find_sal().symtab
    if is_own_code(frame.pc()) or frame.pc() in TWIN_WINDOW or _STUB_HELPER.search(name):
        return True
    if any(map(twins.kernel_named, _names_at(frame.pc() - 1, function))):
        return True
    if symtab:
        return Path(symtab.filename).name in _TOOLKIT_HEADERS
    library = Path(gdb.solib_name(frame.pc()) or "").name
    return bool(_RUNTIME_NAME.match(name)) or library.startswith(("libcuda.", "libcudart."))


def is_users_line(address: int) -> bool:
    symtab = gdb.find_pc_line(address).symtab
    return (
        bool(symtab) and Path(symtab.filename).name not in _TOOLKIT_HEADERS and not is_stub(address)
    )


def caller_registers() -> list[int]:
    """Those of the user's innermost frame, which gdb is made to take for a kernel's caller."""
    for frame in frames():
        if not _is_plumbing(frame):
            return [register(frame, name) for name in HOST_FRAME_REGISTERS]
    return []


def _skip(how: str, what: str) -> None:
    if what not in _skipped:
        _skipped.add(what)
        run(f"skip {how} {quoted(what)}")


def skip_plumbing() -> None:
    """Keeps `step` out of everything between a launch line and its kernel."""
    _skip("-rfunction", r"^(dim3::dim3\(|__(wrapper__)?device_stub_|__cudaLaunchKernel)")
    _skip("-rfunction", r"^cudaLaunch(Cooperative)?Kernel(Ex)?<")
    for kernel in twins.kernels():
        if name := outermost_name(kernel.address):
            _skip("-function", twins.plain_name(name))
    if symtab := gdb.newest_frame().find_sal().symtab:
        _skip_template_stubs(symtab.static_block())


def _skip_template_stubs(unit: gdb.Block) -> None:
    """gdb makes up their names from the host's debug information, and may spell them otherwise."""
    if str(unit.start) in _skipped:
        return
    _skipped.add(str(unit.start))
    templates = {outermost_name(kernel.address).partition("<")[0] for kernel in twins.kernels()}
    for symbol in unit:
        is_candidate = symbol.is_function and symbol.name.partition("<")[0] in templates
        if is_candidate and is_stub(int(symbol.value().address or 0)):
            _skip("-function", symbol.name)


def skip_own_sources(hook: gdb.Frame) -> None:
    """The entry points of a shared runtime are ours, and may have lines."""
    symtab = hook.find_sal().symtab
    if symtab:
        root = Path(symtab.filename).parent.parent
        for folder in ("api/*", "api/*/*", "gpu/*", "gpu/*/*"):
            _skip("-gfile", f"{root}/{folder}")


@cache
def _local_functions(path: str) -> list[tuple[int, str, str]]:
    """Address, name and source file. Only local symbols say which file they came from."""
    listing = subprocess.run(["readelf", "-sW", path], capture_output=True, errors="replace")
    found, source = [], ""
    for words in map(str.split, listing.stdout.splitlines()):
        if words[3:4] == ["FILE"]:
            source = "".join(words[7:])
        elif words[3:4] == ["FUNC"] and len(words) > 7:
            found.append((int(words[1], 16), words[7], source if words[4] == "LOCAL" else ""))
    return sorted(found)


def _source_file(path: str, function: str) -> str:
    """Told by the function's neighbours; empty if they disagree."""
    functions = _local_functions(path)
    address = next((at for at, name, _ in functions if twins.plain_name(name) == function), None)
    placed = [each for each in functions if each[2]]
    after = bisect.bisect_left(placed, (address or 0, "", ""))
    if address is None or after == len(placed):
        return ""
    _, name, source = placed[after]
    if placed[after - 1][2] != source and "cudaRegisterAll" not in name:
        return ""
    return re.sub(r"^tmpxft_[\da-f_]+-\d+_(.*)\.cudafe1\.\w+$", r"\1.cu", source)


def note_missing_lines(frame: gdb.Frame) -> None:
    path = gdb.solib_name(frame.pc())
    if frame.find_sal().symtab or not frame.name() or _SYSTEM_LIBRARY.match(path or ""):
        return
    path = path or gdb.current_progspace().filename
    if path and not _is_plumbing(frame):
        source = _source_file(path, symbol_at(frame.pc()))
        where = f"{source} in {Path(path).name}" if source else f"this part of {Path(path).name}"
        note(f"{where} was built without -g, so its host code has no lines or variables; add -g")
