"""Describes textures and surfaces, and makes them through the driver API."""

import ctypes
import random
import struct
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields
from functools import cache

from inputs import FLOAT_LAYOUTS, float_edges

FORMATS = {"u8": 1, "u16": 2, "u32": 3, "s8": 8, "s16": 9, "s32": 10, "f16": 16, "f32": 32}
ADDRESS_MODES = ["wrap", "clamp", "mirror", "border"]
BORDER = (0.3, -0.6, 0.9, 2.5)
HOST, ARRAY = 1, 3
PITCH = 512


@cache
def texels(kind, count, has_edges):
    rng, size = random.Random(f"{kind} {count}"), int(kind[1:]) // 8
    if kind not in FLOAT_LAYOUTS:
        return rng.randbytes(count * size)
    edges = [edge.to_bytes(size, "little") for edge in float_edges(*FLOAT_LAYOUTS[kind])]
    return b"".join(
        rng.choice(edges)
        if has_edges and rng.random() < 0.5
        else struct.pack("e" if size == 2 else "f", rng.uniform(-1, 1))
        for _ in range(count)
    )


def flags(*switches):
    return sum(bit for bit, is_on in switches if is_on)


@dataclass(frozen=True)
class Texture:
    size: tuple[int, int, int] = (0, 0, 0)
    format: str = "f32"
    channels: int = 4
    storage: str = "array"
    levels: int = 0  # of a mipmapped array
    layered: bool = False
    cubemap: bool = False
    gather: bool = False
    surface: bool = False
    edges: bool = False  # infinities, subnormals and their like among the texels
    ramp: bool = False  # each texel holds the number of its level
    view: tuple[int, ...] = ()  # its format, first and last level, and first and last layer
    modes: tuple[str, ...] = ("clamp",) * 3
    normalized: bool = False
    scaled: bool = False  # integers are read as fractions
    srgb: bool = False
    seamless: bool = False
    filtered: bool = False
    blended: bool = False  # between levels
    exact: bool = False  # without the optimisation of blending
    bias: float = 0
    lowest: float = 0
    highest: float = 0

    def __str__(self):
        words = []
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, tuple) and value != field.default:
                words.append("/".join(map(str, value[:1] if len(set(value)) == 1 else value)))
            elif value != field.default:
                words.append(field.name if value is True else f"{field.name}={value}")
        return " ".join(words)

    @property
    def texel_bytes(self):
        return self.channels * int(self.format[1:]) // 8

    def extent(self, level):
        width, height, depth = (max(side >> level, 1) for side in self.size)
        return width, height, self.size[2] if self.layered or self.cubemap else depth

    def contents(self, level):
        width, height, depth = self.extent(level)
        if self.ramp:
            return struct.pack("f", level) * (width * height * depth * self.channels)
        return texels(self.format, width * height * depth * self.channels, self.edges)

    def copy(self, device, array, level, data, is_upload):
        width, height, depth = self.extent(level)
        width *= self.texel_bytes
        host = [0, 0, 0, 0, HOST, ctypes.addressof(data), 0, 0, 0, width, height]
        other = [0, 0, 0, 0, ARRAY, 0, 0, array.value, 0, 0, 0]
        sides = host + other if is_upload else other + host
        device.call("cuMemcpy3D_v2", struct.pack("25Q", *sides, width, height, depth))
        return data.raw

    def make_array(self, device, stack):
        options = flags((1, self.layered), (2, self.surface), (4, self.cubemap), (8, self.gather))
        shape = struct.pack("3Q4I", *self.size, FORMATS[self.format], self.channels, options, 0)
        if self.levels:
            whole = device.make("cuMipmappedArrayCreate", shape, self.levels)
            stack.callback(device.call, "cuMipmappedArrayDestroy", whole)
            arrays = [device.make("cuMipmappedArrayGetLevel", whole, i) for i in range(self.levels)]
        else:
            whole = device.make("cuArray3DCreate_v2", shape)
            stack.callback(device.call, "cuArrayDestroy", whole)
            arrays = [whole]
        for level, array in enumerate(arrays):
            self.copy(device, array, level, ctypes.create_string_buffer(self.contents(level)), True)
        return whole

    def linear_resource(self, device):
        data, row = self.contents(0), self.size[0] * self.texel_bytes
        if self.storage == "linear":
            kind, shape = 2, (row, 0, 0)
        else:
            kind, shape = 3, (*self.size[:2], PITCH)
            data = b"".join(data[at : at + row].ljust(PITCH) for at in range(0, len(data), row))
        address = device.constant(data).value
        return struct.pack("2Q2I3Q", kind, address, FORMATS[self.format], self.channels, *shape)

    def sampling(self):
        options = flags(
            (1, self.format[0] != "f" and not self.scaled),
            (2, self.normalized),
            (0x10, self.srgb),
            (0x20, self.exact),
            (0x40, self.seamless),
        )
        modes = map(ADDRESS_MODES.index, self.modes)
        levels = (self.blended, self.bias, self.lowest, self.highest)
        return struct.pack("7I7f48x", *modes, self.filtered, options, 0, *levels, *BORDER)

    @contextmanager
    def bound(self, device):
        """Yields the handle, and a function that reads the texels back."""
        with ExitStack() as stack:
            array = self.make_array(device, stack) if self.storage == "array" else None
            resource = (
                struct.pack("2Q", self.levels > 0, array.value)
                if array
                else self.linear_resource(device)
            ).ljust(144, b"\0")
            if self.surface:
                handle = device.make("cuSurfObjectCreate", resource)
            else:
                view = self.view and struct.pack(
                    "4Q4I64x", self.view[0], *self.size, *self.view[1:]
                )
                handle = device.make("cuTexObjectCreate", resource, self.sampling(), view or None)
            stack.callback(
                device.call, f"cu{'Surf' if self.surface else 'Tex'}ObjectDestroy", handle
            )
            data = ctypes.create_string_buffer(len(self.contents(0)))
            yield handle, lambda: self.copy(device, array, 0, data, False)
