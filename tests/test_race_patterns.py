"""Generates kernels whose warps access memory in the patterns that the race check treats in bulk,
and compares its verdict with one reached byte by byte."""

import random
import sys
from collections import defaultdict
from itertools import combinations

import pytest
from harness import ROOT, SHARING, check

BLOCKS, THREADS, BYTES, KERNELS = 3, 64, 1024, 200
EVERYONE = BLOCKS * THREADS
# Enough reads of a small buffer for the check to start thinning them.
REPEATS = 600
# A read counts only if its value is used. Memory stays zero.
USE = "setp.ne.u64 %p, %w, 0; setp.ne.or.u32 %p, %v, 0, %p; @%p trap"


class Kernel:
    """In each step some threads access element `(thread ^ twist) / share * stride + shift`."""

    def __init__(self, rng, first_line):
        self.rng, self.line, self.code = rng, first_line, []
        self.space = rng.choice(["global", "shared"])
        # In shared memory it races like a plain store.
        self.store = rng.choice(["st", "st.volatile"]) if self.space == "shared" else "st"
        self.users = defaultdict(set)  # by byte
        self.barriers = self.meetings = 0
        home = self.pattern()
        if rng.random() < 0.3:
            for shift in rng.sample([0, 1, 2, 64], 2):
                self.access(home | {"shift": shift}, writes=False)
        if self.space == "global" and rng.random() < 0.3:
            self.access(rng.choice([home, self.pattern()]), writes=False, repeats=REPEATS)
        for _ in range(rng.randint(2, 6)):
            choice = rng.random()
            if choice < 0.25:
                self.synchronise()
            else:
                self.access(home if choice < 0.8 else self.varied(home), rng.random() < 0.5)

    def pattern(self):
        size = self.rng.choice([1, 2, 4, 4, 4, 8, 16])
        stride = self.rng.choice([1, 1, 1, 2])
        end = min(BYTES // size // stride, self.rng.choice([EVERYONE, EVERYONE, 45]))
        shift, twist = self.rng.choice([0, 0, 3]), self.rng.choice([0, 0, 0, 5, 8])
        return {
            "size": size,
            "stride": stride,
            "shift": shift,
            "twist": twist,
            "share": 1,
            "end": end,
        }

    def varied(self, home):
        choices = {
            "size": [1, 4, 8],
            "shift": [1, 32, 64, 192],
            "twist": [1, 16, 32],
            "share": [16, 32],
            "end": [1, 32],
        }
        name = self.rng.choice(list(choices))
        return home | {name: self.rng.choice(choices[name])}

    def emit(self, text):
        self.line += 1
        self.code.append(f".loc 1 {self.line} 1\n{text}")

    def synchronise(self):
        whole_block = self.rng.random() < 0.6
        self.emit("bar.sync 0;" if whole_block else "bar.warp.sync -1;")
        self.barriers += whole_block
        self.meetings += 1

    def access(self, pattern, writes, repeats=1):
        size, stride, shift, twist, share, end = pattern.values()
        at = f"[%a{self.line}]"
        kind, value = ("v4.u32", "{%v, %v, %v, %v}") if size == 16 else (f"u{8 * size}", "%v")
        value = "%w" if size == 8 else value
        start = "%data" if self.space == "global" else "%tile"
        step = (
            f"{self.store}.{self.space}.{kind} {at}, {value}"
            if writes
            else f"ld.{self.space}.{kind} {value}, {at}; {USE}"
        )
        n = self.line
        self.emit(
            f".reg .b64 %a{n}, %o{n}; setp.ge.u32 %p, %me, {end}; @%p bra skip{n};"
            f"mov.u32 %left, {repeats}; again{n}: xor.b32 %i, %me, {twist};"
            f"div.u32 %i, %i, {share};"
            f"mad.lo.u32 %i, %i, {stride}, {shift}; rem.u32 %i, %i, {BYTES // size};"
            f"mul.wide.u32 %o{n}, %i, {size}; add.s64 %a{n}, {start}, %o{n}; {step};"
            f"sub.u32 %left, %left, 1; setp.ne.u32 %p, %left, 0; @%p bra again{n}; skip{n}:"
        )
        for me in range(EVERYONE):
            thread = me if self.space == "global" else me % THREADS
            offset = ((thread ^ twist) // share * stride + shift) % (BYTES // size) * size
            copy = me // THREADS if self.space == "shared" else 0
            for byte in range(offset, offset + size * (thread < end)):
                self.users[copy, byte].add((me, writes, self.barriers, self.meetings, self.line))

    def races(self):
        def is_race(a, b):
            ordered = (
                a[0] == b[0]
                or (a[0] // THREADS == b[0] // THREADS and a[2] != b[2])
                or (a[0] // 32 == b[0] // 32 and a[3] != b[3])
            )
            return (a[1] or b[1]) and not ordered

        groups = {frozenset(users) for users in self.users.values()}
        pairs = (pair for users in groups for pair in combinations(users, 2))
        return {tuple(sorted((a[4], b[4]))) for a, b in pairs if is_race(a, b)}

    def text(self, name):
        block = "%ctaid.x" if self.space == "global" else "0"
        return (
            f".visible .entry {name}(.param .u64 data) {{\n.shared .align 16 .b8 tile[{BYTES}];\n"
            ".reg .b32 %me, %i, %v, %left; .reg .b64 %data, %tile, %w; .reg .pred %p;\n"
            f"ld.param.u64 %data, [data]; mov.u64 %tile, tile; mov.u32 %i, {block};\n"
            f"mov.u32 %me, %tid.x; mad.lo.u32 %me, %i, {THREADS}, %me;\n"
            "mov.u32 %v, 0; mov.u64 %w, 0;\n" + "\n".join(self.code) + "\nret; }\n"
        )


@pytest.mark.parametrize("seed", range(2))
def test_bulk_paths_agree_with_a_check_of_each_byte(seed, tmp_path):
    rng = random.Random(seed)
    kernels = [Kernel(rng, 100 * index) for index in range(KERNELS)]
    module = tmp_path / "kernels.ptx"
    module.write_text(
        '.version 8.0\n.target sm_80\n.address_size 64\n.file 1 "steps"\n'
        + "".join(kernel.text(f"k{index}") for index, kernel in enumerate(kernels))
    )
    runner = [sys.executable, ROOT / "tests/conformance/driver.py", module]
    options = ["--checks", "race", "--strict", "--jobs", str(1 + 2 * (seed % 2))]
    run = check(*options, *runner, str(KERNELS), str(BLOCKS), str(THREADS), env=SHARING)
    assert (run.kinds, run.report["refusals"]) == (["race"], []), run.stderr

    expected = {pair for kernel in kernels for pair in kernel.races()}
    found = {
        tuple(sorted(site["stack"][0]["line"] for site in finding["sites"][:2]))
        for finding in run.findings
    }
    racy = {line // 100 for line, _ in expected}
    assert found <= expected
    assert {line // 100 for line, _ in found} == racy
    assert 0.2 < len(racy) / KERNELS < 0.8, "the generator must try both outcomes"
