"""Prints CUDA's small floats and containers, and objects by their dynamic types."""

from __future__ import annotations

import itertools
import math
import re
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import gdb

from . import placeholders
from .protocol import DEVICE_WINDOWS, TWIN_WINDOW
from .util import attempt

Children = Iterable[tuple[str, gdb.Value]]
_DYNAMIC_EXTENT = 2**64 - 1


def _half(bits: int) -> float:
    return float(struct.unpack("<e", struct.pack("<H", bits))[0])


def _e4m3(bits: int) -> float:
    return math.nan if bits & 0x7F == 0x7F else _half((bits & 0x80) << 8 | (bits & 0x7F) << 7) * 256


_FLOATS: dict[str, Callable[[int], float]] = {
    "__half": _half,
    "__nv_bfloat16": lambda bits: struct.unpack("<f", struct.pack("<I", bits << 16))[0],
    "__nv_fp8_e4m3": _e4m3,
    "__nv_fp8_e5m2": lambda bits: _half(bits << 8),
    "__nv_fp8_e8m0": lambda bits: math.nan if bits == 0xFF else 2.0 ** (bits - 127),
}


@dataclass
class _Text:
    text: str | gdb.Value

    def to_string(self) -> str | gdb.Value:
        return self.text


@dataclass
class _Container(_Text):
    list_children: Callable[[], Children]
    hint: str | None = None

    def children(self) -> Children:
        return self.list_children()

    def display_hint(self) -> str | None:
        return self.hint


def _name_of(value: gdb.Value) -> str:
    return value.type.strip_typedefs().unqualified().tag or ""


def _parts(value: gdb.Value) -> Iterator[tuple[str, gdb.Value]]:
    """Every member, at any depth. A base goes by the name of its type."""
    kind = value.type.strip_typedefs()
    for field in kind.fields() if kind.code == gdb.TYPE_CODE_STRUCT else []:
        if hasattr(field, "bitpos"):
            yield field.name or "", value[field]
            yield from _parts(value[field])


def _first_pointer(value: gdb.Value) -> gdb.Value:
    parts = (part for _, part in _parts(value))
    return next(part for part in parts if part.type.strip_typedefs().code == gdb.TYPE_CODE_PTR)


def _numbers_in(value: gdb.Value) -> list[float]:
    name = _name_of(value)
    count = int((re.findall(r"^__nv_fp8x(\d)", name) or ["1"])[0])
    decode, bits = _FLOATS[re.sub(r"(?<=fp8)x\d", "", name)], 8 * value.type.sizeof // count
    return [decode(int(value["__x"]) >> bits * i & (1 << bits) - 1) for i in range(count)]


def _small_float(value: gdb.Value) -> _Text:
    texts = [f"{each:.5g}" for each in _numbers_in(value)]
    return _Text(texts[0] if len(texts) == 1 else f"{{{', '.join(texts)}}}")


def _sequence(name: str, data: gdb.Value, length: int) -> _Container:
    def elements() -> Children:
        return ((f"[{i}]", data[i]) for i in range(length))

    return _Container(f"{name} of length {length}", elements, "array")


def _device_vector(value: gdb.Value) -> _Container:
    data = _first_pointer(value["m_storage"]["m_begin"])
    return _sequence("thrust::device_vector", data, int(value["m_size"]))


def _span(value: gdb.Value) -> _Container:
    parts = dict(_parts(value))
    length = parts.get("__size_", re.findall(r"(\d+)\w* ?>$", _name_of(value))[0])
    return _sequence("span", parts["__data_"], int(length))


def _extents_of(value: gdb.Value) -> list[int]:
    """The static ones are only in the names of types."""
    parts = [part for _, part in _parts(value)]
    names = [_name_of(each) for each in (*parts, value)]
    listed = next(each for name in names for each in re.findall(r"\bextents<([^<>]*)>", name))
    sizes = [int(each) for each in re.findall(r", ?(\d+)", listed)]
    dynamic = (part for name, part in _parts(value) if name == "__vals_")
    values, used = next(dynamic) if _DYNAMIC_EXTENT in sizes else None, itertools.count()
    return [
        int(values[next(used)]) if values is not None and size == _DYNAMIC_EXTENT else size
        for size in sizes
    ]


def _strides_of(value: gdb.Value, extents: list[int]) -> list[int]:
    layout = re.findall(r"layout_(left|right|stride)\b", _name_of(value))[0]
    if layout == "stride":
        stored = [part for name, part in _parts(value) if name in ("__vals_", "__elems_")][-1]
        return [int(stored[i]) for i in range(len(extents))]
    inner = (extents[:i] if layout == "left" else extents[i + 1 :] for i in range(len(extents)))
    return [math.prod(each) for each in inner]


def _mdspan(value: gdb.Value) -> _Container:
    data, extents = _first_pointer(value), _extents_of(value)
    strides = _strides_of(value, extents)

    def elements() -> Children:
        for number in range(math.prod(extents)):
            index = [number // math.prod(extents[i + 1 :]) % n for i, n in enumerate(extents)]
            yield str(index), data[sum(i * stride for i, stride in zip(index, strides))]

    return _Container(f"mdspan of {' x '.join(map(str, extents))}", elements)


def _vtables() -> Iterator[tuple[range, str]]:
    """Those of the module that is running."""
    frame = gdb.selected_frame()
    unit = frame.block().static_block if frame.pc() in TWIN_WINDOW else None
    for symbol in unit or []:
        if symbol.is_variable and symbol.type and symbol.linkage_name.startswith("_ZTV"):
            start = int(symbol.value().address or 0)
            name = attempt(f"demangle -l c++ -- {symbol.linkage_name}").strip()
            yield range(start, start + symbol.type.sizeof + 1), name.removeprefix("vtable for ")


def _class_named(name: str) -> gdb.Type:
    """nvcc names a class without its scopes."""
    block = gdb.selected_frame().block()
    with suppress(gdb.error):
        return gdb.lookup_type(re.sub(r"^[^<]*::", "", name).replace(" ", ""), block)
    return gdb.lookup_type(name, block)


def _most_derived(value: gdb.Value) -> _Container | None:
    """gdb cannot do this by itself, as the device's vtables are in no file."""
    vtable = value["__vptr"]
    name = next(name for addresses, name in _vtables() if int(vtable) in addresses)
    kind = _class_named(name)
    if value.address is None:
        return None
    whole = gdb.Value(int(value.address) + int(vtable[-2])).cast(kind.pointer()).dereference()

    def members(part: gdb.Value) -> Iterator[tuple[str, gdb.Value]]:
        for field in part.type.strip_typedefs().fields():
            if field.is_base_class:
                yield from members(part[field])
            elif field.name != "__vptr":
                yield field.name or "", part[field]

    return _Container(f"({name})", lambda: members(whole))


_PRINTERS: dict[str, Callable[[gdb.Value], _Text]] = {
    r"__half|__nv_bfloat16|__nv_fp8(x[24])?_e(4m3|5m2|8m0)": _small_float,
    r"thrust::(\w+::)?device_vector<.*": _device_vector,
    r"(cuda::std::\w+::)?span<.*": _span,
    r"(cuda::std::\w+::)?mdspan<.*default_accessor<.*": _mdspan,
}


def _printer_for(value: gdb.Value) -> _Text | None:
    """What is not laid out as we expect is left to gdb, which shows its members."""
    if (true := placeholders.true_value(value)) is not None:
        return _Text(true)
    if value.type.strip_typedefs().code != gdb.TYPE_CODE_STRUCT:
        return None
    with suppress(gdb.error, LookupError, StopIteration, RuntimeError):
        for pattern, printer in _PRINTERS.items():
            if re.fullmatch(pattern, _name_of(value)):
                return printer(value)
        if gdb.parameter("print object") and int(value.address or 0) in DEVICE_WINDOWS:
            return _most_derived(value)
    return None


class _Float(gdb.Function):
    """$_float(X): the number that an FP8, half or bfloat16 value stands for."""

    def invoke(self, *arguments: gdb.Value) -> gdb.Value:
        if len(arguments) != 1:
            raise gdb.GdbError("Give one value, as in: $_float(weights[3])")
        value = arguments[0]
        if value.type.code == gdb.TYPE_CODE_REF:
            value = value.referenced_value()
        if _name_of(value) in _FLOATS:
            value = gdb.Value(_numbers_in(value)[0])
        elif value.type.strip_typedefs().code not in (gdb.TYPE_CODE_FLT, gdb.TYPE_CODE_INT):
            raise gdb.GdbError(f"A {value.type} is not a number.")
        return value.cast(gdb.lookup_type("float"))


def install() -> None:
    gdb.pretty_printers.append(_printer_for)  # type: ignore[arg-type]
    _Float("_float")
