"""`cuda mbarrier`, which decodes a barrier that lives in shared memory."""

import itertools

import gdb

from . import focus
from .focus import Thread
from .protocol import SHARED_WINDOW, Request, server
from .util import say

_MBARRIER_BYTES = 8


def _address_of(expression: str) -> int:
    """Kernels name a barrier by its word, by a pointer, or by a 32-bit shared address."""
    try:
        value = gdb.parse_and_eval(expression)
        if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            value = value.referenced_value()
        kind = value.type.strip_typedefs()
        place = 0 if value.address is None else int(value.address)
        is_word = place in SHARED_WINDOW and kind.sizeof >= _MBARRIER_BYTES
        if kind.code != gdb.TYPE_CODE_PTR and is_word:
            return place
        if kind.code not in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_INT):
            return 0
        is_offset = kind.code == gdb.TYPE_CODE_INT and int(value) < len(SHARED_WINDOW)
        return int(value) + SHARED_WINDOW.start * is_offset
    except gdb.error as error:
        raise gdb.GdbError(str(error)) from None


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


class _Mbarrier(gdb.Command):
    """Show an mbarrier's phase, what that still needs, and who waits for it.
    Usage: cuda mbarrier EXPRESSION
    Give the barrier, a pointer to it, or its 32-bit address in shared memory."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not argument:
            raise gdb.GdbError("Give a barrier, as in: cuda mbarrier full[stage]")
        launch, address = focus.required()[0], _address_of(argument)
        words = [] if address % _MBARRIER_BYTES else server.ask(Request.MBARRIER, address)
        if not words:
            raise gdb.GdbError(f"{argument} is not an aligned 8-byte word of shared memory.")
        phase, pending, expected, due, *waiters = words
        if not expected and not phase:
            say("not initialised")
            return
        needs = f"{pending} of {_counted(expected, 'arrival')} pending"
        if due >= 2**63:
            needs += f", {_counted(2**64 - due, 'byte')} more than expected so far"
        elif due:
            needs += f", {_counted(due, 'byte')} pending"
        say(f"phase {phase} (parity {phase % 2}): {needs}")
        for block, pairs in itertools.groupby(zip(waiters[::2], waiters[1::2]), lambda p: p[0]):
            warps = [str(warp) for _, warp in pairs]
            noun = "warp" if len(warps) == 1 else "warps"
            say(f"waiting: block {launch.block_index(Thread(block, 0))}, {noun} {', '.join(warps)}")


def install() -> None:
    _Mbarrier("cuda mbarrier", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)
