"""Operand values: every pair of edge values, then seeded random ones."""

import random
import struct
from functools import cache

EDGES = 32
COUNT = 2 * EDGES * EDGES
FLOAT_LAYOUTS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}


def width(kind):
    """Bits in the register that holds a value of this type."""
    if kind.endswith("64"):
        return 64
    return 16 if kind.endswith(("16", "8", "8x2")) else 32


def canonical_doubles(data):
    """Which operand's NaN survives depends on the order that the assembler puts them in."""
    nan, infinity = 0x7FFFFFFFFFFFFFFF, 0x7FF0000000000000
    words = [nan if word & nan > infinity else word for (word,) in struct.iter_unpack("Q", data)]
    return struct.pack(f"{len(words)}Q", *words)


def float_edges(exponent_bits, fraction_bits):
    one, top = (1 << exponent_bits - 1) - 1, (1 << exponent_bits) - 1
    half, full = 1 << fraction_bits - 1, (1 << fraction_bits) - 1
    fields = [(0, 0), (0, 1), (0, full), (1, 0), (one - 1, 0), (one - 1, full), (one, 0), (one, 1)]
    fields += [(one, half), (one + 1, half >> 1), (min(one + 31, top - 2), 0), (top - 1, full)]
    fields += [(min(one + 63, top - 3), 0), (top, 0), (top, half | 5), (top, 3)]
    positive = [exponent << fraction_bits | fraction for exponent, fraction in fields]
    return positive + [value | 1 << exponent_bits + fraction_bits for value in positive]


def random_float(rng, exponent_bits, fraction_bits):
    one = (1 << exponent_bits - 1) - 1
    spread = min(rng.choice([3, 30, 150, 2000]), one)
    fraction = rng.getrandbits(fraction_bits) & -1 << rng.choice([0, rng.randrange(fraction_bits)])
    exponent = one + rng.randint(-spread, spread)
    return (rng.getrandbits(1) << exponent_bits | exponent) << fraction_bits | fraction


def integer_edges(bits):
    top = 1 << bits - 1
    values = [0, 1, 2, 3, 7, 31, 127, 128, 255, 256, 32767, 65535, top // 2, top - 1, top // 3]
    values.append((1 << 24) + 1)
    return [value % (1 << bits) for value in values + [~value for value in values]]


def domain(kind, rng):
    """The edge values of a type, and a function that draws a random one."""
    if kind in FLOAT_LAYOUTS:
        return float_edges(*FLOAT_LAYOUTS[kind]), lambda: random_float(rng, *FLOAT_LAYOUTS[kind])
    if kind == "fp8x2":
        return [2113 * i & 0xFFFF for i in range(EDGES)], lambda: rng.getrandbits(16)
    if kind.endswith("x2"):
        edges, draw = domain(kind[:-2], rng)
        pairs = [low | edges[(5 * i + 3) % EDGES] << 16 for i, low in enumerate(edges)]
        return pairs, lambda: draw() | draw() << 16
    if kind == "angle":

        def draw():
            return struct.unpack("I", struct.pack("f", rng.uniform(-3.14, 3.14)))[0]

        return [0, 1, 0x80000000, 0x7F800000] + [draw() for _ in range(EDGES - 4)], draw
    if kind in ("count", "byte"):
        large = [255, 256, 257, 0xFFFFFFFF] if kind == "count" else [100, 128, 200, 255]
        return [*range(18), 23, 24, 30, 31, 32, 33, 48, 63, 64, 65, *large], lambda: rng.randrange(
            70
        )
    if kind in ("lane", "pred"):
        bound = 32 if kind == "lane" else 2
        return [i % bound for i in range(EDGES)], lambda: rng.randrange(bound)
    bits = width(kind)
    return integer_edges(
        bits
    ), lambda: rng.getrandbits(bits) >> rng.choice([0, rng.randrange(bits)])


@cache
def column(kind, position):
    """The values of one operand, as 64-bit words."""
    edges, draw = domain(kind, random.Random(f"{kind} {position}"))
    picks = [
        (row, step, row + 3 * step, 7 * row + step)[position]
        for row in range(EDGES)
        for step in range(EDGES)
    ]
    values = [edges[pick % EDGES] for pick in picks]
    values += [draw() for _ in range(COUNT - len(values))]
    return struct.pack(f"{COUNT}Q", *values)
