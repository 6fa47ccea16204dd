"""The other end of ../protocol.h, with addresses from twin/layout.h and cpu/memory/address.h."""

from __future__ import annotations

import os
import secrets
import socket
import struct
from collections.abc import Iterable
from enum import IntEnum

import gdb

Event = IntEnum(
    "Event", "HELLO SERVING FIND_TWIN TWIN_WRITTEN HOST_FRAME MESSAGE STOP_AT SAY", start=0
)
Reason = IntEnum(
    "Reason",
    "FINDING HOST_FINDING ENTRY INTERRUPT THREAD_EXITED "
    "WENT_BACK HISTORY_BEGINS PRESENT FOUND_NOTHING IS_ARGUMENT",
    start=0,
)
Request = IntEnum(
    "Request",
    "MAP SETTINGS BREAKPOINTS WATCHES LOCALS STOPPED STATUS PATHS BLOCKS ARRIVALS MBARRIER "
    "FOCUS TRAVEL EDITED WRITER CALL CODE",
    start=0,
)

WARP_SIZE = 32
HOST_FRAME_REGISTERS = ("rip", "rsp", "rbx", "rbp", "r12", "r13", "r14", "r15")
RECORD_REGISTER = 9
STUB_INSIDE = 4
STUB_BYTES = 21
PROLOGUE_BYTES = 4

DEVICE_WINDOWS = range(0x2000_0000_0000, 0x5000_0000_0000)
LOCAL_WINDOW = range(0x4800_0000_0000, 0x4C00_0000_0000)
SHARED_WINDOW = range(0x4D00_0000_0000, 0x4D01_0000_0000)
PARAMETER_WINDOW = range(0x4E00_0000_0000, 0x4F00_0000_0000)
VIEW_WINDOW = range(DEVICE_WINDOWS.stop, DEVICE_WINDOWS.stop + 2**40)
BUILTINS = range(VIEW_WINDOW.start, VIEW_WINDOW.start + 2048)
DOORBELL = VIEW_WINDOW.start + 2048  # a spare byte
TWIN_WINDOW = range(VIEW_WINDOW.stop, VIEW_WINDOW.stop + 2**38)


def record_depth(record: int) -> int:
    return record % 2**37 >> 24


def pack(words: Iterable[int]) -> bytes:
    return b"".join(struct.pack("<Q", word % 2**64) for word in words)


def unpack(data: bytes) -> list[int]:
    return [word for (word,) in struct.iter_unpack("<Q", data)]


class Server:
    """The connection to the process's server, while there is one."""

    def __init__(self) -> None:
        self.listener: socket.socket | None = None
        self.connection: socket.socket | None = None
        self.last_told: dict[Request, list[int]] = {}

    def listen(self) -> int:
        """Returns the number in the socket's name."""
        self.close()
        number = secrets.randbits(62) + 1
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(f"\0warpcheck-gdb-{number}")
        self.listener.listen()
        return number

    def accept(self) -> None:
        assert self.listener
        while not self.connection:
            peer, _ = self.listener.accept()
            credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            # Any user can connect to an abstract socket.
            if struct.unpack("iii", credentials)[1] == os.geteuid():
                self.connection = peer
        self.listener.close()

    def close(self) -> None:
        for end in (self.listener, self.connection):
            if end:
                end.close()
        self.listener = self.connection = None
        self.last_told.clear()

    def receive(self, count: int) -> list[int]:
        assert self.connection
        data = b""
        while len(data) < 8 * count:
            more = self.connection.recv(8 * count - len(data))
            if not more:
                raise ConnectionResetError
            data += more
        return unpack(data)

    def ask(self, request: Request, *words: int) -> list[int]:
        if not self.connection:
            return []
        try:
            self.connection.sendall(pack([request, len(words), *words]))
            return self.receive(self.receive(2)[1])
        except OSError:
            self.close()
            raise gdb.GdbError(
                "warpcheck lost touch with the program; kernels will not stop until it is run again"
            ) from None

    def tell(self, request: Request, words: list[int]) -> None:
        """For state that the server keeps."""
        if self.connection and self.last_told.get(request) != words:
            self.ask(request, *words)
            self.last_told[request] = words


server = Server()
