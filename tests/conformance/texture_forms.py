"""Forms of the texture and surface instructions, each with the texture that it works on."""

import math
import random
import struct
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

from textures import ADDRESS_MODES, FORMATS, Texture
from thread_form import SAMPLE_STEP

THREADS, BLOCK = 1024, 64
SLOTS = 12  # input words for each thread
ODD_FLOATS = [math.nan, math.inf, -math.inf, -0.0, 1e-40, -1e-40, 3e9, -3e9, 1e30, 70000.3]


def draw(kind, side, rng):
    """One operand word. `side` is the extent that a coordinate is scaled to."""
    if kind in ("index", "offset"):
        low, high = (-8, 7) if kind == "offset" else (-2, side + 1)
        return struct.pack("i", rng.randint(low, high))
    if kind in ("inside", "word"):
        return struct.pack("I", rng.randrange(side))
    if kind == "slope":
        return struct.pack("f", rng.choice([0, 1, 1, -1]) * side * 2 ** rng.uniform(-6, 0))
    if kind in ("across", "outward"):
        low, high = (0, 0.4) if kind == "across" else (1, 2)
        return struct.pack("f", rng.choice([1, -1]) * rng.uniform(low, high))
    if kind != "place":
        low, high = {"level": (-1, side), "direction": (-1, 1), "unit": (-0.25, 1.25)}[kind]
        value = rng.uniform(low, high)
        return struct.pack("f", round(value * 4) / 4 + 1e-50 if rng.random() < 0.2 else value)
    style = rng.random()
    value = side * (rng.uniform(0, 1) if rng.random() < 0.6 else rng.uniform(-2.5, 3.5))
    if style < 0.3:
        steps = rng.choice([2, 16, 512])
        value = round(value * steps) / steps
    return struct.pack("f", rng.choice(ODD_FLOATS) if style > 0.99 else value)


@cache
def operand_words(operands):
    rng = random.Random(repr(operands))
    rows = (b"".join(draw(*operand, rng) for operand in operands) for _ in range(THREADS))
    return b"".join(row.ljust(4 * SLOTS, b"\0") for row in rows)


@dataclass(frozen=True)
class TextureForm:
    """`code` sets %d0 to %d3 from the handle %t and the words %s0..., or changes the texels."""

    code: str
    texture: Texture
    operands: tuple[tuple[str, int], ...] = ()
    approximate: bool = False
    result = "f32"

    @property
    def text(self):
        return f"{self.code} {self.texture}"

    def kernel(self, name):
        return "\n".join(
            [
                f".visible .entry {name}(.param .u64 handle, .param .u64 in, .param .u64 out) {{",
                f".reg .b32 %i, %x, %s<{SLOTS}>, %d<4>; .reg .b64 %t, %at, %w<2>;",
                ".reg .b16 %h<4>; .reg .pred %p;",
                f"mov.u32 %i, %ctaid.x; mov.u32 %x, %tid.x; mad.lo.u32 %i, %i, {BLOCK}, %x;",
                "ld.param.u64 %t, [handle]; ld.param.u64 %at, [in];",
                f"mad.wide.u32 %at, %i, {4 * SLOTS}, %at;",
                *(f"ld.global.b32 %s{i}, [%at+{4 * i}];" for i in range(SLOTS)),
                *(f"mov.b32 %d{i}, 0;" for i in range(4)),
                self.code,
                "ld.param.u64 %at, [out]; mad.wide.u32 %at, %i, 16, %at;",
                "st.global.v4.b32 [%at], {%d0, %d1, %d2, %d3}; ret; }\n",
            ]
        )

    def run(self, device, module, name):
        with self.texture.bound(device) as (handle, read_back):
            words, out = operand_words(self.operands), device.upload(bytes(16 * THREADS))
            device.launch(
                module, name, THREADS // BLOCK, BLOCK, [handle, device.constant(words), out]
            )
            results = device.download(out, 16 * THREADS)
            return read_back() if "sust" in self.code or "sured" in self.code else results

    def sample(self, results):
        return b"".join(results[at : at + 4] for at in range(0, len(results), 16 * SAMPLE_STEP))


GEOMETRIES = {
    "1d": Texture(size=(13, 0, 0)),
    "2d": Texture(size=(13, 8, 0)),
    "3d": Texture(size=(7, 8, 5)),
    "a1d": Texture(size=(13, 0, 3), layered=True),
    "a2d": Texture(size=(13, 8, 3), layered=True),
    "cube": Texture(size=(8, 8, 6), cubemap=True, normalized=True),
    "acube": Texture(size=(8, 8, 12), cubemap=True, layered=True, normalized=True),
}
FLOAT_2X16, FLOAT_4X32 = 0x14, 0x18  # formats of views
RESULTS = "{%d0, %d1, %d2, %d3}"


def vector(names):
    return "{" + ", ".join(names + names[-1:] * (len(names) == 3)) + "}"


def fetch(geometry, texture, opcode="tex", index="f32", offset=False, approximate=False):
    operands = []

    def take(kind, sides):
        operands.extend((kind, side) for side in sides)
        return [f"%s{i}" for i in range(len(operands) - len(sides), len(operands))]

    axes = 3 if "cube" in geometry else int(geometry[-2])
    sides = [1 if texture.normalized and index == "f32" else side for side in texture.size[:axes]]
    layer = take("index", [texture.size[2] // (6 if texture.cubemap else 1)] * texture.layered)
    kind = "direction" if "cube" in geometry else "place" if index == "f32" else "index"
    code = f"[%t, {vector(layer + take(kind, sides))}]"
    if "level" in opcode:
        code += ", " + take("level", [texture.levels])[0]
    if "grad" in opcode:
        code += f", {vector(take('slope', sides))}, {vector(take('slope', sides))}"
    if offset:
        code += f", {vector(take('offset', sides))}"
    is_float = texture.format[0] == "f" or texture.scaled
    result = "f32" if is_float else texture.format[0] + "32"
    code = f"{opcode}.{geometry}.v4.{result}.{index} {RESULTS}, {code};"
    return TextureForm(code, texture, tuple(operands), approximate)


def format_forms():
    for name, channels in product(FORMATS, [1, 2, 4]):
        plain = replace(GEOMETRIES["2d"], format=name, channels=channels, modes=("border",) * 3)
        variants = [plain, replace(plain, scaled=True)] if name[1:] in ("8", "16") else [plain]
        for texture in variants[: 1 if name == "f16" else 2]:
            yield fetch("2d", texture)
            linear = replace(texture, storage="linear", size=(200, 0, 0), modes=("clamp",) * 3)
            yield fetch("1d", linear, index="s32")
            if (name[0] == "f" or texture.scaled) and channels == 4:
                for geometry in ["1d", "2d", "3d"]:
                    size = GEOMETRIES[geometry].size
                    yield fetch(geometry, replace(texture, size=size, filtered=True))
    for filtered in [False, True]:
        srgb = replace(GEOMETRIES["2d"], format="u8", scaled=True, srgb=True, filtered=filtered)
        yield fetch("2d", srgb, approximate=True)
        yield fetch("2d", replace(GEOMETRIES["2d"], storage="pitched", filtered=filtered))
        for name in ["f32", "f16"]:
            yield fetch("2d", replace(GEOMETRIES["2d"], format=name, edges=True, filtered=filtered))
    yield fetch("2d", replace(GEOMETRIES["2d"], storage="pitched"), index="s32")
    yield fetch(
        "1d", Texture(storage="linear", size=(200, 0, 0), modes=("border",) * 3), index="s32"
    )
    place = (("place", 13), ("place", 8))
    for code in [
        "tex.2d.v2.f16x2.f32 {%d0, %d1}, [%t, {%s0, %s1}];",
        "tex.2d.v4.f16.f32 {%h0, %h1, %h2, %h3}, [%t, {%s0, %s1}]; "
        "mov.b32 %d0, {%h0, %h1}; mov.b32 %d1, {%h2, %h3};",
        f"tex.2d.v4.f32.f32 {RESULTS}|%p, [%t, {{%s0, %s1}}]; selp.b32 %d3, 1, 0, %p;",
        "tex.level.2d.v2.f16x2.f32 {%d0, %d1}, [%t, {%s0, %s1}], 0f00000000;",
        "tex.grad.2d.v2.f16x2.f32 {%d0, %d1}, [%t, {%s0, %s1}], {%s0, %s1}, {%s1, %s0};",
        f"tex.base.2d.v4.u32.f32 {RESULTS}, [%t, {{%s0, %s1}}];",
    ]:
        yield TextureForm(code, GEOMETRIES["2d"], place)


def paired_forms():
    """Pairs that must agree: a fetch that has a vector handler, and one that has not."""
    for name, filtered, normalized in product(FORMATS, [False, True], [False, True]):
        scaled = name in ("u8", "s8", "u16", "s16") and (filtered or normalized)
        texture = replace(GEOMETRIES["2d"], format=name, scaled=scaled, normalized=normalized)
        form = fetch("2d", replace(texture, filtered=filtered, edges=normalized))
        yield form
        yield replace(form, code=form.code.replace("tex", "tex.level").replace("];", "], 0.0;"))


def addressing_forms():
    for (geometry, texture), filtered in product(GEOMETRIES.items(), [False, True]):
        texture = replace(texture, filtered=filtered)
        if "cube" in geometry:
            for mode, seamless in product(["clamp", "wrap"], [False, True]):
                yield fetch(geometry, replace(texture, seamless=seamless, modes=(mode,) * 3))
            continue
        for mode, normalized in product(ADDRESS_MODES, [False, True]):
            variant = replace(texture, modes=(mode,) * 3, normalized=normalized)
            yield fetch(geometry, variant)
            if geometry == "2d":
                yield fetch(geometry, variant, index="s32")
        mixed = replace(texture, modes=("mirror", "border", "wrap"), normalized=True)
        yield fetch(geometry, mixed)
        yield fetch(
            geometry,
            replace(mixed, modes=("mirror",) * 3) if geometry == "1d" else mixed,
            offset=True,
        )
        if geometry != "1d":
            yield fetch(geometry, texture, index="s32")
        yield fetch(
            geometry, replace(texture, size=(1000, *texture.size[1:]), normalized=True, channels=1)
        )
    for width in [4096, 8191, 8193, 16383, 16385, 32767, 32769, 65535, 65537]:
        wide = Texture(size=(width, 0, 0), format="u8", channels=1, scaled=True, filtered=True)
        yield fetch("1d", replace(wide, normalized=True))
    yield fetch("2d", replace(wide, size=(5, 40001, 0), normalized=True))
    yield fetch("3d", replace(wide, size=(301, 3, 3001), normalized=True))
    for size in [(1023, 3, 3), (1025, 3, 3), (2049, 3, 3), (8191, 3, 3), (8193, 3, 3)]:
        yield fetch("3d", replace(wide, size=size, normalized=True))
    yield fetch("2d", replace(wide, size=(301, 8200, 0), normalized=True))
    for component, mode in zip("rgba", ADDRESS_MODES, strict=True):
        texture = replace(GEOMETRIES["2d"], gather=True, modes=(mode,) * 3, normalized=True)
        yield fetch("2d", texture, f"tld4.{component}")
        yield fetch(
            "2d", replace(texture, format="u8", channels=2), f"tld4.{component}", offset=True
        )
    for geometry in ["a2d", "cube", "acube"]:
        yield fetch(geometry, GEOMETRIES[geometry], "tld4.g")


def level_from_gradients(geometry, texture):
    """Hardware estimates a logarithm here, so only the level that it chooses is compared.

    Coordinates are finite, and steps stay on one face of a cube; docs/support.md has the rest.
    """
    form = fetch(geometry, replace(texture, ramp=True, blended=True), "tex.grad", approximate=True)
    layer, rest = form.operands[: texture.layered], form.operands[texture.layered :]
    if not texture.cubemap:
        rest = tuple(("unit" if kind == "place" else kind, side) for kind, side in rest)
        return replace(form, operands=layer + rest)
    place = [("across", 1), ("across", 1)]
    place.insert(1 + texture.layered, ("outward", 1))
    larger = replace(form.texture, size=(64, 64, texture.size[2]))
    return replace(form, texture=larger, operands=(*layer, *place, *[("slope", 0.125)] * 6))


def mipmap_forms():
    for geometry, texture in GEOMETRIES.items():
        texture = replace(texture, levels=4, normalized=True, highest=9)
        yield fetch(geometry, texture)
        yield level_from_gradients(geometry, texture)
        for filtered, blended in product([False, True], repeat=2):
            variant = replace(texture, filtered=filtered, blended=blended)
            yield fetch(geometry, variant, "tex.level")
    texture = replace(GEOMETRIES["2d"], levels=4, normalized=True, blended=True, highest=9)
    for change in [{"bias": 0.7}, {"lowest": 0.6, "highest": 2.2}, {"normalized": False}]:
        yield fetch("2d", replace(texture, **change))
        yield fetch("2d", replace(texture, **change), "tex.level")
        yield level_from_gradients("2d", replace(texture, **change))
    yield fetch("2d", replace(texture, highest=0), "tex.level")
    yield fetch("2d", replace(texture, view=(FLOAT_4X32, 1, 2, 0, 0)), "tex.level")
    yield fetch("a2d", replace(GEOMETRIES["a2d"], view=(FLOAT_4X32, 0, 0, 1, 2)))
    yield fetch("2d", replace(GEOMETRIES["2d"], channels=1, view=(FLOAT_2X16, 0, 0, 0, 0)))
    yield fetch("2d", replace(texture, exact=True), "tex.level", offset=True)
    yield fetch("2d", replace(texture, format="u8", scaled=True, filtered=True), "tex.level")
    yield fetch("2d", replace(GEOMETRIES["2d"], filtered=True), "tex.grad", offset=True)
    yield fetch("2d", replace(GEOMETRIES["2d"], filtered=True), "tex.level")


def query_forms():
    shapes = [*GEOMETRIES.values(), Texture(storage="linear", size=(200, 0, 0))]
    shapes.append(replace(GEOMETRIES["3d"], levels=3, normalized=True, highest=9))
    for texture in shapes:
        for query in ["width", "height", "depth"]:
            yield TextureForm(f"txq.{query}.b32 %d0, [%t];", texture)
    for query in ["width", "height", "depth"]:
        yield TextureForm(f"txq.level.{query}.b32 %d0, [%t], %s0;", shapes[-1], (("inside", 3),))
        for geometry in ["1d", "3d", "a2d"]:
            surface = replace(GEOMETRIES[geometry], surface=True, channels=1)
            yield TextureForm(f"suq.{query}.b32 %d0, [%t];", surface)


def surface_form(opcode, geometry, kind, clamp, texture=None, hint=""):
    """Stores write a value that depends only on the place, so that threads never disagree."""
    count, bits = (
        (int(kind[1]), int(kind[4:])) if kind[0] == "v" else (1, int(kind[-2:].lstrip("b")))
    )
    size = count * bits // 8
    default = {"format": f"u{min(8 * size, 32)}", "channels": max(size // 4, 1)}
    texture = replace(GEOMETRIES[geometry], surface=True, **(texture or default))
    sides = [texture.size[2]] * texture.layered + list(texture.size[: int(geometry[-2])])
    sides[texture.layered] = sides[texture.layered] * texture.texel_bytes // size
    operands = tuple(("inside" if clamp == "trap" else "index", side) for side in sides)
    names, x = [f"%s{i}" for i in range(len(sides))], f"%s{int(texture.layered)}"
    place, code = f"[%t, {vector(names)}]", f"mul.lo.s32 {x}, {x}, {size}; "
    values = [f"%{'h' if bits < 32 else 'd' if bits == 32 else 'w'}{i}" for i in range(count)]
    name = f"{opcode}.{geometry}{hint}.{kind}.{clamp}"
    if opcode.startswith("suld"):
        code += f"{name} {vector(values)}, {place};"
        for i, value in enumerate(values if bits != 32 else []):
            unpack = f"mov.b64 {{%d{2 * i}, %d{2 * i + 1}}}, {value};"
            code += " " + (unpack if bits == 64 else f"cvt.u32.u{bits} %d{i}, {value};")
        return TextureForm(code, texture, operands)
    code += "mov.b32 %x, 0x9e3779b9; "
    if opcode.startswith("sured"):
        code += "mul.lo.u32 %x, %x, %i; "
    elif clamp != "clamp":
        code += "".join(
            f"xor.b32 %x, %x, {name}; mul.lo.u32 %x, %x, 0x85ebca6b; " for name in names
        )
    for value in values:
        code += f"cvt.u{max(bits, 16)}.s32 {value}, %x; mul.lo.u32 %x, %x, 77; "
    value = values[0] if opcode.startswith("sured") else vector(values)
    return TextureForm(f"{code}{name} {place}, {value};", texture, operands)


def surface_forms():
    for opcode in ["suld.b", "sust.b"]:
        for geometry, clamp in product(["1d", "2d", "3d", "a1d", "a2d"], ["trap", "clamp", "zero"]):
            yield surface_form(opcode, geometry, "b32", clamp)
        for count, bits in product(["", "v2.", "v4."], [8, 16, 32, 64]):
            if (count, bits) != ("v4.", 64):
                yield surface_form(opcode, "2d", f"{count}b{bits}", "zero")
        for kind, clamp in product(["b8", "v2.b32"], ["clamp", "zero"]):
            yield surface_form(opcode, "2d", kind, clamp, {"format": "u32", "channels": 1})
    yield surface_form("suld.b", "2d", "b32", "zero", hint=".cg")
    yield surface_form("sust.b", "2d", "b32", "zero", hint=".wb")
    reductions = [*product(["add", "min", "max"], ["u32", "s32"]), ("and", "b32"), ("or", "b32")]
    for operation, kind in [*reductions, ("add", "u64"), ("min", "s64"), ("max", "u64")]:
        yield surface_form(f"sured.b.{operation}", "2d", kind, "zero")
    for geometry, clamp in [("1d", "trap"), ("3d", "clamp")]:
        yield surface_form("sured.b.add", geometry, "u32", clamp)
