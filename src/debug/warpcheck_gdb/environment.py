"""Puts our libraries into the program's environment, and not into gdb's."""

import itertools
from collections.abc import Iterator

import gdb

from .assistant import assistant
from .protocol import pack, unpack
from .util import note, register, run, string_at

_LISTS = ("LD_PRELOAD", "LD_AUDIT")
_needed: dict[str, str] = {}


def prepare() -> None:
    """For the next run."""
    for line in assistant.ask("environment")[0].splitlines():
        name, _, value = line.partition("=")
        _needed[name] = value
        run(f"set environment {line}")


def is_on_gpu() -> bool:
    return "WARPCHECK_DRIVER" in _needed


def _words_from(address: int) -> Iterator[int]:
    for at in itertools.count(address, 8):
        yield unpack(bytes(gdb.selected_inferior().read_memory(at, 8)))[0]


def _lacking(actual: dict[str, str]) -> dict[str, str]:
    lacking = {name: value for name, value in _needed.items() if name not in actual}
    for name in _needed.keys() & actual.keys() & set(_LISTS):
        ours = _needed[name].split(":")[-1]
        if ours not in actual[name]:
            lacking[name] = f"{actual[name]}:{ours}"
    return lacking


def repair() -> None:
    """The user or a wrapper may have replaced a setting. Call before the first instruction runs,
    when the stack holds argc, then argv, envp and the auxiliary vector, each ending in zero."""
    inferior, stack = gdb.selected_inferior(), register(gdb.newest_frame(), "rsp")
    if inferior.was_attached:
        note("kernels cannot be debugged in a process that was attached to; start it from here")
        return
    # The dynamic linker is announced again for each namespace; only exec leaves these all zero.
    if any(register(gdb.newest_frame(), name) for name in ("rbx", "rbp", "rdx", "rsi", "rdi")):
        return
    words = _words_from(stack)
    arguments = [next(words), *itertools.takewhile(bool, words), 0]
    settings = {
        string_at(each).partition("=")[0]: each for each in itertools.takewhile(bool, words)
    }
    lacking = _lacking({name: string_at(at).partition("=")[2] for name, at in settings.items()})
    if not lacking:
        return
    pairs = itertools.takewhile(lambda pair: pair[0], zip(words, words))
    auxiliary = [*itertools.chain.from_iterable(pairs), 0, 0]
    for name, value in lacking.items():
        text = f"{name}={value}\0".encode(errors="surrogateescape")
        stack = settings[name] = stack - len(text)
        inferior.write_memory(stack, text)
    vectors = pack([*arguments, *settings.values(), 0, *auxiliary])
    stack = (stack - len(vectors)) // 16 * 16
    inferior.write_memory(stack, vectors)
    gdb.parse_and_eval(f"$rsp = {stack}")
