"""Forms of the tensor cores' instructions. Each warp gets its own kind of values."""

import random
import struct
from dataclasses import dataclass
from functools import cache
from itertools import product

from inputs import FLOAT_LAYOUTS, canonical_doubles, float_edges

WARPS = 16
THREADS = 32 * WARPS
TILE = 4096  # bytes of memory for each warp
LAYOUTS = FLOAT_LAYOUTS | {"tf32": (8, 23), "e4m3": (4, 3), "e5m2": (5, 2)}
BITS = {"f64": 64, "f32": 32, "tf32": 32, "s32": 32, "f16": 16, "bf16": 16, "b1": 1}
BITS |= dict.fromkeys(["s8", "u8", "e4m3", "e5m2"], 8) | dict.fromkeys(["s4", "u4"], 4)
ORDERS = ["row", "col"]
# By warp: the exponents' middle, as a fraction of the bias, and their spread.
SCALES = [(1, 0), (1, 1), (1, 2), (1, 3), (1, 3), (1, 6), (1, 6), (1, 12), (1, 30), (0.5, 4)]
SCALES += [(0, 2), (0.45, 3), (1.5, 2), (1, 3), (1, 3), (1, 3)]


def float_values(kind, warp, rng):
    exponent_bits, fraction_bits = LAYOUTS[kind]
    top, (middle, spread) = (1 << exponent_bits) - 1, SCALES[warp]
    edges = [
        edge & (2 << exponent_bits + fraction_bits) - 1 for edge in float_edges(*LAYOUTS[kind])
    ]
    while True:
        exponent = min(max(int(top // 2 * middle) + rng.randint(-spread, spread), 0), top - 1)
        fraction = rng.getrandbits(fraction_bits) & -1 << (fraction_bits - 2 if warp == 0 else 0)
        sign = rng.getrandbits(1) << exponent_bits + fraction_bits
        if warp == WARPS - 1 and rng.random() < 0.03:
            yield rng.choice(edges)
        elif warp >= WARPS - 3 and rng.random() < (0.9 if warp == WARPS - 2 else 0.5):
            yield sign
        else:
            yield sign | exponent << fraction_bits | fraction


@cache
def fragment(kind, role):
    """Eight registers for each thread, as 64-bit words."""
    rng, words = random.Random(f"{kind} {role}"), []
    for warp in range(WARPS):
        values = float_values(kind, warp, rng) if kind in LAYOUTS else None
        for _ in range(32 * 8):
            if values:
                words.append(sum(next(values) << shift for shift in range(0, 32, BITS[kind])))
            elif kind == "s32" and warp % 2:
                words.append((1 << 31) + rng.randint(-(4**warp >> 9), 4**warp >> 9))
            else:
                words.append(rng.getrandbits(32))
    return struct.pack(f"{len(words)}Q", *words)


@cache
def sparsity(kind):
    """Metadata: each group of four bits names the two kept places, in ascending order."""
    rng = random.Random(kind)
    choices = [0x4, 0xE] if kind == "tf32" else [0x4, 0x8, 0xC, 0x9, 0xD, 0xE]
    words = [sum(rng.choice(choices) << 4 * i for i in range(8)) for _ in range(THREADS * 8)]
    return struct.pack(f"{len(words)}Q", *words)


@dataclass(frozen=True)
class MatrixForm:
    """`code` sets the registers %d0..., or writes to its warp's tile of memory at %tile."""

    text: str
    code: str
    inputs: tuple[tuple[str, str, int], ...] = ()  # the name, type and count of each fragment
    result: tuple[str, int] = ("s32", 0)
    approximate = False

    def kernel(self, name):
        parameters = "".join(f".param .u64 p{role}, " for role, _, _ in self.inputs)
        lines = [
            f".visible .entry {name}({parameters}.param .u64 out) {{",
            f".shared .align 128 .b8 staged[{TILE}];",
            ".reg .b32 %i, %lane, %warp, %shared, %t; .reg .b64 %at, %tile, %word;",
            "mov.u32 %warp, %ctaid.x; mov.u32 %lane, %tid.x; mad.lo.u32 %i, %warp, 32, %lane;",
            f"ld.param.u64 %tile, [out]; mad.wide.u32 %tile, %warp, {TILE}, %tile;",
        ]
        for role, kind, count in self.inputs:
            size = "f64" if kind == "f64" else "b32"
            lines.append(f".reg .{size} %{role}<8>; ld.param.u64 %at, [p{role}];")
            lines.append("mad.wide.u32 %at, %i, 64, %at;")
            lines += [f"ld.global.{size} %{role}{i}, [%at+{8 * i}];" for i in range(count)]
        size = "f64" if self.result[0] == "f64" else "b32"
        lines += [f".reg .{size} %d<8>;", self.code, "bar.warp.sync -1;"]
        lines.append("mad.wide.u32 %at, %lane, 64, %tile;")
        lines += [f"st.global.{size} [%at+{8 * i}], %d{i};" for i in range(self.result[1])]
        return "\n".join([*lines, "ret; }\n"])

    def run(self, device, module, name):
        buffers = [
            device.constant(sparsity(kind) if role == "e" else fragment(kind, role))
            for role, kind, _ in self.inputs
        ]
        out = device.upload(noise())
        device.launch(module, name, WARPS, 32, [*buffers, out])
        results = device.download(out, WARPS * TILE)
        return canonical_doubles(results) if self.text.endswith("f64.f64") else results


@cache
def noise():
    return random.Random("tiles").randbytes(WARPS * TILE)


def registers(role, count):
    return "{" + ", ".join(f"%{role}{i}" for i in range(count)) + "}"


def register_count(rows, columns, kind):
    return max(rows * columns * min(BITS[kind], 32) // 1024, 1)


def product_form(opcode, shape, kinds, counts=None, selector=None):
    (m, n, k), (d, a, b, c) = shape, kinds
    counts = counts or (
        register_count(m, n, d),
        register_count(m, k if selector is None else k // 2, a),
        register_count(k, n, b),
        register_count(m, n, c),
    )
    text = opcode.replace("SHAPE", f"m{m}n{n}k{k}")
    operands = ", ".join(map(registers, "dabc", counts))
    inputs = tuple(zip("abc", kinds[1:], counts[1:], strict=True))
    if selector is None:
        return MatrixForm(text, f"{text} {operands};", inputs, (d, counts[0]))
    code = f"{text} {operands}, %e0, {selector};"
    return MatrixForm(f"{text} {selector}", code, (*inputs, ("e", a, 1)), (d, counts[0]))


def mma_variants(float_depths, byte_shapes, nibble_shapes, fp8_depth):
    """Yields a shape, the words before the types, and the types."""
    for k in float_depths:
        for d, a in [("f16", "f16"), ("f32", "f16"), ("f32", "bf16")]:
            yield (16, 8, k), "", (d, a, a, d)
        yield (16, 8, k // 2), "", ("f32", "tf32", "tf32", "f32")
    for shapes, kinds in [(byte_shapes, ["s8", "u8"]), (nibble_shapes, ["s4", "u4"])]:
        for shape, clamp, a, b in product(shapes, ["", ".satfinite"], kinds, kinds):
            yield shape, clamp, ("s32", a, b, "s32")
    for a, b in product(["e4m3", "e5m2"], repeat=2):
        yield (16, 8, fp8_depth), "", ("f32", a, b, "f32")


def mma_forms():
    def dense(shape, words, kinds, last=""):
        opcode = f"mma.sync.aligned.SHAPE.row.col{words}.{'.'.join(kinds)}{last}"
        return product_form(opcode, shape, kinds)

    byte_shapes, nibble_shapes, bit_shapes = (
        [(8, 8, k), (16, 8, k), (16, 8, 2 * k)] for k in [16, 32, 128]
    )
    yield from (dense(*each) for each in mma_variants([8, 16], byte_shapes, nibble_shapes, 32))
    for k, d, a, b in product([16, 32], ["f16", "f32"], ["e4m3", "e5m2"], ["e4m3", "e5m2"]):
        if (k, d) != (32, "f32"):
            yield dense((16, 8, k), "", (d, a, b, d))
    for shape, logic in product(bit_shapes, ["xor", "and"]):
        yield dense(shape, "", ("s32", "b1", "b1", "s32"), f".{logic}.popc")
    for rounding in ["", ".rn", ".rz", ".rm", ".rp"]:
        yield dense((8, 8, 4), rounding, ("f64",) * 4)
    for a, b, (d, c) in product(ORDERS, ORDERS, [("f16", "f16"), ("f32", "f16"), ("f32", "f32")]):
        opcode = f"mma.sync.aligned.SHAPE.{a}.{b}.{d}.f16.f16.{c}"
        counts = (BITS[d] // 4, 2, 2, BITS[c] // 4)
        yield product_form(opcode, (8, 8, 4), (d, "f16", "f16", c), counts)


def double_forms():
    for k, rounding in product([4, 8, 16], ["", ".rz"]):
        opcode = f"mma.sync.aligned.SHAPE.row.col{rounding}.f64.f64.f64.f64"
        yield product_form(opcode, (16, 8, k), ("f64",) * 4)


def sparse_forms():
    variants = mma_variants([16, 32], [(16, 8, 32), (16, 8, 64)], [(16, 8, 64), (16, 8, 128)], 64)
    for shape, words, kinds in variants:
        groups = shape[2] // {32: 2, 4: 8}.get(BITS[kinds[1]], 4)
        for selector in range(16 // groups):
            name = "sp::ordered_metadata" if selector % 2 else "sp"
            opcode = f"mma.{name}.sync.aligned.SHAPE.row.col{words}.{'.'.join(kinds)}"
            yield product_form(opcode, shape, kinds, selector=selector)


WMMA_SHAPES = [(16, 16, 16), (32, 8, 16), (8, 32, 16)]
WMMA_KINDS = [
    *((shape, ["f16", "bf16", "s8", "u8"], ["f16", "f32", "s32"]) for shape in WMMA_SHAPES),
    ((16, 16, 8), ["tf32"], ["f32"]),
    ((8, 8, 4), ["f64"], ["f64"]),
    ((8, 8, 32), ["s4", "u4"], ["s32"]),
    ((8, 8, 128), ["b1"], ["s32"]),
]


def wmma_count(role, shape, kind):
    m, n, k = shape
    rows, columns = {"a": (m, k), "b": (k, n)}.get(role, (m, n))
    return 8 if kind == "f16" and role in "ab" else register_count(rows, columns, kind)


def wmma_product_forms():
    for shape, factors, sums in WMMA_KINDS:
        for a, order_a, order_b in product(factors, ORDERS, ORDERS):
            if BITS[a] < 8 and (order_a, order_b) != ("row", "col"):
                continue
            d = "s32" if a not in LAYOUTS else "f64" if a == "f64" else "f32"
            start, types = f"sync.aligned.{order_a}.{order_b}.SHAPE", f"{d}.{a}.{a}.{d}"
            if a == "f16":
                variants = [(f"{start}.{d}.{c}", d, c) for d, c in product(sums[:2], repeat=2)]
            elif a == "b1":
                variants = [(f"{logic}.popc.{start}.{types}", d, d) for logic in ["xor", "and"]]
            elif a == "f64":
                variants = [(f"{start}{r}.{types}", d, d) for r in ["", ".rn", ".rz", ".rm", ".rp"]]
            else:
                clamps = ["", ".satfinite"] if d == "s32" else [""]
                variants = [(f"{start}.{types}{clamp}", d, d) for clamp in clamps]
            for words, d, c in variants:
                kinds = (d, a, a, c)
                counts = [wmma_count(role, shape, t) for role, t in zip("dabc", kinds, strict=True)]
                yield product_form(f"wmma.mma.{words}", shape, kinds, counts)


STAGE = (
    "mov.u32 %shared, staged; mul.lo.u32 %t, %lane, 8; STAGE: cvt.u64.u32 %at, %t; "
    "add.u64 %at, %at, %tile; ld.global.b64 %word, [%at]; add.u32 %i, %shared, %t; "
    "st.shared.b64 [%i], %word; add.u32 %t, %t, 256; .reg .pred %p; "
    f"setp.lt.u32 %p, %t, {TILE}; @%p bra STAGE; bar.warp.sync -1; "
)


def wmma_memory_forms():
    for shape, factors, sums in WMMA_KINDS:
        name = "m{}n{}k{}".format(*shape)
        for role, order in product("abcd", ORDERS):
            for index, kind in enumerate(factors if role in "ab" else sums):
                if BITS[kind] < 8 and order != ORDERS[role == "b"]:
                    continue
                count, stride = wmma_count(role, shape, kind), f", {1024 // BITS[kind]}"
                verb = "store" if role == "d" else "load"
                space, stride = [(".global", stride), ("", ""), (".shared", stride)][
                    (index + (order == "col")) % (2 if role == "d" else 3)
                ]
                text = f"wmma.{verb}.{role}.sync.aligned.{order}.{name}{space}.{kind}"
                if role == "d":
                    code = f"{text} [%tile], {registers('c', count)}{stride};"
                    yield MatrixForm(text + stride, code, (("c", kind, count),))
                    continue
                setup, address = (STAGE, "%shared") if space == ".shared" else ("", "%tile")
                code = f"{setup}{text} {registers('d', count)}, [{address}]{stride};"
                yield MatrixForm(text + stride, code, (), (kind, count))


def matrix_move_forms():
    rows = "mul.lo.u32 %t, %lane, 112; add.u32 %shared, %shared, %t; "
    generic = "cvt.u64.u32 %at, %shared; cvta.shared.u64 %at, %at; "
    for count, trans, space in product([1, 2, 4], ["", ".trans"], [".shared", ""]):
        text = f"ldmatrix.sync.aligned.m8n8.x{count}{trans}{space}.b16"
        operands = f"{registers('d', count)}, [{'%shared' if space else '%at'}+16]"
        yield MatrixForm(text, f"{STAGE}{rows}{generic}{text} {operands};", (), ("f16", count))
    text = "movmatrix.sync.aligned.m8n8.trans.b16"
    yield MatrixForm(text, f"{text} %d0, %a0;", (("a", "f16", 1),), ("f16", 1))
