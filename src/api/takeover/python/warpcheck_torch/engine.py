"""Tensors as the CPU engine knows them. The other side is api/hosted/operators.c."""

from __future__ import annotations

import ctypes
import math
from array import array
from collections.abc import Callable, Sequence
from ctypes import c_bool, c_char_p, c_uint64, c_void_p
from typing import Any

import torch

READ, WRITTEN, INDEXED = 1, 2, 4
HOST = torch.device("cpu")
CallBack = ctypes.CFUNCTYPE(None, c_uint64)


def function(name: str, *parameters: Any) -> Any:
    found = ctypes.CDLL(None)["warpcheck_" + name]
    found.argtypes = parameters
    return found


_await = function("operator_await", c_char_p, c_void_p, c_void_p)
_open = function("operator_open", c_char_p, c_void_p, c_uint64, c_void_p)
_finish = function("operator_finish", c_char_p, c_void_p, c_void_p, c_uint64, c_bool)
_capture = function("operator_capture", c_char_p, c_void_p, CallBack, c_uint64)
_refuse = function("operator_refuse", c_char_p)
_note = function("operator_note", c_char_p)
_get_gaps = function("gaps_get", c_uint64, c_uint64, c_void_p)
_add_gaps = function("gaps_add", c_char_p, c_uint64, c_uint64, c_void_p, c_uint64)
report_gap = function("gaps_report", c_char_p, c_uint64)
_multiply_narrow = function("multiply_narrow", c_void_p)
_multiply_narrow.restype = c_bool


def multiply_halves(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor | None:
    """The product of two matrices on the host, as tensor cores sum it, unless that is declined."""
    left, right = a.float().contiguous(), b.float().contiguous()
    sums = left.new_empty(a.size(0), b.size(1))
    least_exponent = round(math.log2(torch.finfo(a.dtype).smallest_normal))
    addresses = [each.data_ptr() for each in (left, right, sums)]
    product = array("q", [*addresses, *sums.shape, a.size(1), least_exponent, least_exponent, 0])
    return sums if _multiply_narrow(product.buffer_info()[0]) else None


class Operand:
    """A CUDA tensor's place and layout, which may outlast the tensor in a graph."""

    def __init__(self, tensor: torch.Tensor, use: int) -> None:
        self.tensor = tensor
        self.use = use
        self.address = tensor.data_ptr()
        self.dtype = tensor.dtype
        self.shape = tensor.shape
        self.strides = tensor.stride()
        self.offset = tensor.storage_offset()
        self.room = tensor.untyped_storage().nbytes()
        self.is_conj = tensor.is_conj()
        self.is_neg = tensor.is_neg()
        # Once it is open:
        self.host: torch.Tensor
        self.is_in_place = False  # `host` is the engine's own memory
        self.first_gap = 0

    def extent(self) -> int:
        """In elements, from the first to the last."""
        return 1 + sum((n - 1) * step for n, step in zip(self.shape, self.strides, strict=True))

    def like(self, device: torch.device | str) -> torch.Tensor:
        return torch.empty_strided(self.shape, self.strides, dtype=self.dtype, device=device)

    def view(self, data: int, storages: dict[int, Any]) -> torch.Tensor:
        """Tensors that share a storage do so here too, so that ATen notices their overlaps."""
        size = self.dtype.itemsize
        start = data - self.offset * size
        storage = storages.get(start)
        if storage is None:
            # With --keep-torch-cache, nothing has held the tensor to its storage.
            room = max(self.room, (self.offset + self.extent()) * size)
            storage = torch._C._construct_storage_from_data_pointer(start, HOST, room)
            storages[start] = storage
        host = torch.empty(0, dtype=self.dtype, device=HOST)
        host.set_(storage, self.offset, self.shape, self.strides)
        if self.is_conj:
            torch._C._set_conj(host, True)
        if self.is_neg:
            torch._C._set_neg(host, True)
        return host


def pack(operands: Sequence[Operand]) -> array[int]:
    words = array("q")
    for each in operands:
        size = each.dtype.itemsize
        words.extend((each.address, size, each.use, len(each.shape)))
        for count, step in zip(each.shape, each.strides, strict=True):
            words.extend((count, step * size))
    return words


def check(status: int) -> None:
    if status:
        torch.cuda.check_error(status)


def await_turn(name: bytes, stream: int) -> bool:
    """Returns whether the stream is being captured."""
    is_captured = c_bool()
    check(_await(name, stream, ctypes.addressof(is_captured)))
    return is_captured.value


def open_operands(name: bytes, operands: Sequence[Operand]) -> None:
    """One that is out of bounds is reported, and zeros stand in for it."""
    words, answers = pack(operands), array("Q", bytes(16 * len(operands)))
    _open(name, words.buffer_info()[0], len(operands), answers.buffer_info()[0])
    storages: dict[int, Any] = {}
    for index, each in enumerate(operands):
        data, each.first_gap = answers[2 * index], answers[2 * index + 1]
        each.is_in_place = bool(data)
        if data:
            each.host = each.view(data, storages)
        else:
            each.host = torch.zeros(each.shape, dtype=each.dtype, device=HOST)


def finish(name: bytes, stream: int, operands: Sequence[Operand], waits: bool = False) -> None:
    words = pack(operands)
    check(_finish(name, stream, words.buffer_info()[0], len(operands), waits))


replays: list[Callable[[], None]] = []
call_back = CallBack(lambda token: replays[token]())


def capture(name: bytes, stream: int, replay: Callable[[], None]) -> None:
    replays.append(replay)
    check(_capture(name, stream, call_back, len(replays) - 1))


def refuse(cause: str) -> None:
    _refuse(cause.encode())


def note(text: str) -> None:
    _note(text.encode())


def bytes_of(operand: Operand) -> tuple[torch.Tensor, torch.Tensor]:
    """A flag for each byte of the extent, and a view of them with a last axis for an element's."""
    size = operand.dtype.itemsize
    flags = torch.zeros(operand.extent() * size, dtype=torch.bool, device=HOST)
    strides = [step * size for step in operand.strides]
    return flags, flags.as_strided((*operand.shape, size), (*strides, 1))


def gaps_of(operand: Operand) -> torch.Tensor:
    """Which of its elements are not wholly written."""
    flags, by_element = bytes_of(operand)
    _get_gaps(operand.address, len(flags), flags.data_ptr())
    return by_element.any(-1)


def add_gaps(name: bytes, operand: Operand, gaps: torch.Tensor, source: int) -> None:
    flags, by_element = bytes_of(operand)
    by_element.copy_(gaps.unsqueeze(-1))
    _add_gaps(name, operand.address, len(flags), flags.data_ptr(), source)
