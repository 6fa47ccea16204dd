"""Assembles the twins of the program's device code, and has gdb load them."""

from __future__ import annotations

import bisect
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import gdb

from .assistant import assistant
from .protocol import TWIN_WINDOW, Request, server
from .util import attempt, note, outermost_name, quoted, run

FOLDER = Path(assistant.ask("folder")[1])


@dataclass(frozen=True)
class Function:
    is_kernel: bool
    address: int
    detail: str  # what is known of it: variables, lines or nothing
    mangled: str


@dataclass
class Twin:
    path: Path
    address: int
    size: int
    functions: list[Function] = field(default_factory=list)


_twins: dict[int, Twin] = {}
_keys_by_file: dict[str, tuple[int, set[int]]] = {}
_kernels_by_name: dict[str, Function] = {}
_next_address = TWIN_WINDOW.start


@cache
def plain_name(name: str) -> str:
    """Demangled, and the same for a kernel and for its stub in host code."""
    if name.startswith("_Z"):
        name = attempt(f"demangle -l c++ -- {name}").strip() or name
    return re.sub(r"_INTERNAL_\w+::| \[clone .*", "", name)


def kernels() -> list[Function]:
    return [each for twin in _twins.values() for each in twin.functions if each.is_kernel]


def addresses() -> list[int]:
    """One in each twin's code."""
    return [twin.functions[0].address for twin in _twins.values() if twin.functions]


def kernel_named(name: str) -> Function | None:
    if not _kernels_by_name:
        for kernel in kernels():
            # The second lacks a template's return type, as the host's debug information may.
            for spelling in (kernel.mangled, outermost_name(kernel.address)):
                _kernels_by_name[plain_name(spelling)] = kernel
    return _kernels_by_name.get(plain_name(name)) if name else None


def kernels_beside(variable: str) -> list[Function]:
    """Those of the modules that have a variable of this name."""
    paths = {
        each.filename
        for each in gdb.objfiles()
        if Path(each.filename or "").parent == FOLDER
        and (each.lookup_static_symbol(variable) or each.lookup_global_symbol(variable))
    }
    twins = [twin for twin in _twins.values() if str(twin.path) in paths]
    return [function for twin in twins for function in twin.functions if function.is_kernel]


def function_at(address: int) -> Function | None:
    for twin in _twins.values():
        if 0 <= address - twin.address < twin.size and twin.functions:
            starts = [function.address for function in twin.functions]
            return twin.functions[bisect.bisect_right(starts, address) - 1]
    return None


def function_beside(address: int, name: str) -> Function | None:
    """In the twin that holds the address."""
    twin = next(each for each in _twins.values() if 0 <= address - each.address < each.size)
    wanted = plain_name(name)
    stem = re.findall(r"\w+", wanted.partition("(")[0].partition("<")[0].partition("operator")[0])
    candidates = (each for each in twin.functions if all(s in each.mangled for s in stem[-1:]))
    return next((each for each in candidates if plain_name(each.mangled) == wanted), None)


def _read_summary(key: int) -> Twin:
    source = FOLDER / f"{key:016x}.s"
    with source.open(errors="replace") as lines:
        _, _, address, size = next(lines).split()
        twin = Twin(source.with_suffix(".twin"), int(address), int(size))
        while (words := next(lines).split())[0] == "#":
            twin.functions.append(Function(words[1] == "kernel", int(words[2]), *words[3:5]))
    return twin


def _assemble(twin: Twin) -> str:
    """Returns what went wrong, if anything."""
    source, relocatable = twin.path.with_suffix(".s"), twin.path.with_suffix(".o")
    linking = [f"-Ttext={twin.address:#x}", f"--entry={twin.address:#x}"]
    for command in (
        ["as", "-o", str(relocatable), str(source)],
        ["ld", *linking, "-o", str(twin.path), str(relocatable)],
    ):
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            return f"{command[0]} failed: {done.stderr.strip()[:500]}"
    source.unlink()
    relocatable.unlink()
    return ""


def _map(twin: Twin) -> None:
    if server.ask(Request.MAP, twin.address, twin.size) == [0]:
        raise gdb.GdbError(f"warpcheck cannot map its code at {twin.address:#x}")


def _add_symbols(twin: Twin) -> None:
    # gdb's index would miss qualified names, since nvcc describes no namespaces.
    run(f"with confirm off -- add-symbol-file {quoted(str(twin.path))} -readnow")


def _remove_symbols(twin: Twin) -> None:
    run(f"with confirm off -- remove-symbol-file {quoted(str(twin.path))}")


def load(keys: list[int]) -> None:
    """Takes up twins whose assembler text has been written."""
    global _next_address
    added = {key: _read_summary(key) for key in keys if key not in _twins}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        problems = list(pool.map(_assemble, added.values()))
    for (key, twin), problem in zip(added.items(), problems):
        _next_address = max(_next_address, twin.address + twin.size)
        _twins[key] = twin
        _kernels_by_name.clear()
        _map(twin)
        if problem:
            note(f"some kernels will run past their breakpoints, because {problem}")
        else:
            _add_symbols(twin)


def _written(request: str) -> list[int]:
    problems, keys = assistant.ask(request)
    for problem in problems.splitlines():
        note(problem)
    return [int(key, 16) for key in keys.split()]


def load_file(path: str, is_program: bool) -> None:
    """Loads the twins of a file's device code, and drops those of an older build of it."""
    modified = Path(path).stat().st_mtime_ns
    seen, old_keys = _keys_by_file.get(path, (None, set()))
    if seen == modified or "\n" in path:
        return
    if not _twins:
        # Not sooner, or gdb would ask before it replaced these symbols with the program's.
        load(_written(f"host {_next_address}"))
    keys = _written(f"{'program' if is_program else 'library'} {_next_address} {path}")
    _keys_by_file[path] = (modified, set(keys))
    load(keys)
    for key in old_keys.difference(*(kept for _, kept in _keys_by_file.values())):
        stale = _twins.pop(key)
        _kernels_by_name.clear()
        _remove_symbols(stale)
        stale.path.unlink()


def find(key: int, size: int) -> tuple[int, bool]:
    """Where a twin that the process needs belongs, and whether the process must write it."""
    global _next_address
    if key in _twins:
        return _twins[key].address, False
    _next_address += size
    return _next_address - size, True


def map_all() -> None:
    for twin in _twins.values():
        _map(twin)
    # gdb has given up on breakpoints in unmapped twins, and tries again when symbols change.
    # No real twin is taken out for this, since conditions may refer to its symbols.
    empty = Twin(FOLDER / "empty.twin", TWIN_WINDOW.stop - 4096, 0)
    try:
        empty.path.with_suffix(".s").write_text("nop\n")
        problem = _assemble(empty)
    except OSError as error:
        problem = str(error)
    if problem:
        note(
            f"kernels will run past their breakpoints; set TMPDIR to a folder with room: {problem}"
        )
        return
    _add_symbols(empty)
    _remove_symbols(empty)
