"""Forms of the video instructions: every operation and ending, with seeded types and selectors."""

import random
from itertools import product

from forms import ORDERED
from thread_form import Form

PARTS = ["", ".b0", ".b1", ".b2", ".b3", ".h0", ".h1"]
SIGNS = [".u32", ".s32"]
SOURCES = ("b32",) * 3


def types(rng, count):
    return "".join(rng.choices(SIGNS, k=count))


def scalar_forms(rng):
    operations = ["vadd", "vsub", "vabsdiff", "vmin", "vmax", "vshl", "vshr", "vset"]
    endings = ["", ".add", ".min", ".max", "merge"]
    for op, ending, clamp, turn in product(operations, endings, ["", ".sat"], range(3)):
        if op == "vset":
            name = f"vset{types(rng, 2)}.{rng.choice(ORDERED)}"
        elif op in ("vshl", "vshr"):
            name = f"{op}{types(rng, 2)}.u32{clamp}{rng.choice(['.clamp', '.wrap'])}"
        else:
            name = f"{op}{types(rng, 3)}{clamp}"
        a, b = rng.choices(PARTS, k=2) if turn else ("", "")
        result = f" %d{rng.choice(PARTS[1:])}" if ending == "merge" else f"{ending} %d"
        yield Form(f"{name}{result}, %a{a}, %b{b}{', %c' * bool(ending)};", "b32", SOURCES)
    signs = [("", "", ""), ("-", "", ""), ("-", "-", ""), ("", "", "-"), "po"]
    for sign, clamp, scale, turn in product(signs, ["", ".sat"], ["", ".shr7", ".shr15"], range(3)):
        words, (x, y, z) = (".po", signs[0]) if sign == "po" else ("", sign)
        a, b = rng.choices(PARTS, k=2) if turn else ("", "")
        text = f"vmad{types(rng, 3)}{words}{clamp}{scale} %d, {x}%a{a}, {y}%b{b}, {z}%c;"
        yield Form(text, "b32", SOURCES)


def packed_forms(rng):
    operations = ["vadd", "vsub", "vavrg", "vabsdiff", "vmin", "vmax", "vset"]
    for op, count, ending, turn in product(operations, [2, 4], ["", ".sat", ".add"], range(3)):
        if op == "vset":
            name = f"vset{count}{types(rng, 2)}.{rng.choice(ORDERED)}{ending.replace('.sat', '')}"
        else:
            name = f"{op}{count}{types(rng, 3)}{ending}"
        letter, digits = ".h" if count == 2 else ".b", "01234567"[: 2 * count]
        a, b = (letter + "".join(rng.choices(digits, k=count)) if turn else "" for _ in range(2))
        kept = sorted(rng.sample(digits[:count], rng.randint(1, count)), reverse=True)
        mask = letter + "".join(kept) if turn == 2 else ""
        yield Form(f"{name} %d{mask}, %a{a}, %b{b}, %c;", "b32", SOURCES)


def video_forms():
    rng = random.Random("video")
    yield from dict.fromkeys([*scalar_forms(rng), *packed_forms(rng)])
