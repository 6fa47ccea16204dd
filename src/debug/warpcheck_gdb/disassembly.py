"""Shows a twin's stubs as the PTX that they stand for."""

from __future__ import annotations

import gdb
import gdb.disassembler

from . import twins
from .protocol import STUB_BYTES, TWIN_WINDOW, Request, server

_LONGEST = 16  # instruction that gdb accepts, which is less than a stub


class _Ptx(gdb.disassembler.Disassembler):
    def __call__(
        self, info: gdb.disassembler.DisassembleInfo
    ) -> gdb.disassembler.DisassemblerResult | None:
        if info.address not in TWIN_WINDOW:
            return None
        function = twins.function_at(info.address)
        offset = (info.address - (function.address if function else 0)) % STUB_BYTES
        if offset >= _LONGEST:
            return gdb.disassembler.DisassemblerResult(STUB_BYTES - offset, "...")
        words, inferior = server.ask(Request.CODE, info.address), gdb.selected_inferior()
        texts = [
            " ".join(bytes(inferior.read_memory(at, size)).decode(errors="replace").split())
            for at, size in zip(words[::2], words[1::2])
        ]
        text = " ".join(f"{each.rstrip(';')};" for each in texts)
        return gdb.disassembler.DisassemblerResult(_LONGEST - offset, text or "<device code>")


def install() -> None:
    gdb.disassembler.register_disassembler(_Ptx("warpcheck"))  # type: ignore[arg-type]
