"""Generates small concurrent kernels and compares the race check with plain vector clocks.

A kernel is a list of steps, each run by the threads that it names. Every flag is set once and
waited for by spinning, so happens-before is the same under any schedule. No word has more
unordered accesses than the detector remembers, so the two must agree exactly on which words race.
"""

import random
import sys
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import pytest
from harness import ROOT, SHARING, check

BLOCKS, THREADS, WORDS, STEPS, KERNELS = 2, 96, 8, 30, 150
ACCESSES_PER_WORD = 3
BLOCK, DEVICE = "cta", "gpu"


# A racy value that nothing uses is silent.
USE = "setp.eq.u32 %p, %value, 0x7654321; @%p trap;"


@dataclass
class Access:
    line: int
    thread: int
    word: tuple
    bytes: range
    kind: str  # "read", "write", or the scope of an atomic
    clock: dict

    def conflicts_with(self, other):
        kinds = {self.kind, other.kind}
        if self.word != other.word or not set(self.bytes) & set(other.bytes) or kinds == {"read"}:
            return False
        apart = self.thread // THREADS != other.thread // THREADS
        return not kinds <= {BLOCK, DEVICE} or (apart and BLOCK in kinds)

    def precedes(self, other):
        return self.clock[self.thread] <= other.clock.get(self.thread, 0)


def join(*clocks):
    return {t: max(clock.get(t, 0) for clock in clocks) for t in set().union(*clocks)}


class Kernel:
    """Emits each step's PTX and applies it to the reference clocks."""

    def __init__(self, rng, first_line, strict):
        self.rng, self.line, self.strict = rng, first_line, strict
        self.code, self.accesses, self.flags, self.barriers = [], [], 0, 0
        self.clock = defaultdict(dict)
        self.fenced, self.observed = defaultdict(dict), defaultdict(dict)  # by thread and scope
        self.cast = self.choose_cast()
        steps = [self.access] * 6 + [self.barrier, self.warp_sync, self.named_barrier]
        for _ in range(STEPS):
            rng.choice([*steps, self.message, self.message, self.lone_fence])()

    def choose_cast(self):
        lanes = [0, 1, 17, 32, 33, 64]
        return self.rng.sample([b * THREADS + lane for b in range(BLOCKS) for lane in lanes], 5)

    def emit(self, threads, text):
        self.line += 1
        tests = "".join(f"setp.eq.or.u32 %p, %me, {thread}, %p; " for thread in threads)
        skip = f"skip{self.line}"
        self.code.append(
            f".loc 1 {self.line} 1\nmov.pred %p, 0; {tests}@!%p bra {skip}; {text} {skip}:"
        )

    def tick(self, thread):
        self.clock[thread] = join(self.clock[thread], {thread: self.line})

    def access(self):
        rng, thread = self.rng, self.rng.choice(self.cast)
        space, index = rng.choice(["global", "shared"]), rng.randrange(WORDS // 2)
        word = (space, index, thread // THREADS if space == "shared" else 0)
        earlier = sum(access.word == word for access in self.accesses)
        if earlier == ACCESSES_PER_WORD:
            return
        kind = rng.choice(["read", "read", "write", "write", BLOCK, DEVICE])
        size = rng.choice([1, 2, 4, 4]) if kind in ("read", "write") else 4
        start = rng.randrange(0, 4, size)
        address = f"[{'%data' if space == 'global' else 'tile'}+{4 * index + start}]"
        value = 0x01010101 * (1 + earlier) % (1 << 8 * size)
        text = {
            "read": f"ld.{space}.u{8 * size} %value, {address}; {USE}",
            "write": f"mov.u32 %value, {value}; st.{space}.u{8 * size} {address}, %value;",
        }.get(kind, f"red.relaxed.{kind}.{space}.add.u32 {address}, 0x10101010;")
        self.emit([thread], text)
        self.tick(thread)
        span = range(start, start + size)
        self.accesses.append(Access(self.line, thread, word, span, kind, self.clock[thread]))

    def meet(self, givers, takers):
        for table, keys in [(self.clock, [None]), (self.observed, [BLOCK, DEVICE])] + (
            [] if self.strict else [(self.fenced, [BLOCK, DEVICE])]
        ):
            for scope in keys:
                pool = join({}, *(table[(t, scope) if scope else t] for t in givers))
                for thread in takers:
                    key = (thread, scope) if scope else thread
                    table[key] = join(table[key], pool)

    def block_of(self, thread):
        return range(thread - thread % THREADS, thread - thread % THREADS + THREADS)

    def barrier(self):
        block = self.block_of(self.rng.choice(self.cast))
        self.emit(block, "bar.sync 0;")
        self.meet(block, block)

    def named_barrier(self):
        block = self.block_of(self.rng.choice(self.cast))
        giver, taker = (block[32 * warp : 32 * warp + 32] for warp in self.rng.sample(range(3), 2))
        self.barriers += 1
        if self.barriers < 16:
            self.emit(giver, f"bar.arrive {self.barriers}, 64;")
            self.emit(taker, f"bar.sync {self.barriers}, 64;")
            self.meet([*giver, *taker], taker)

    def warp_sync(self):
        first = self.rng.choice(self.cast) // 32 * 32
        lanes = self.rng.choice([range(32), [0, 1], [1, 17], [0, 17]])
        group = [first + lane for lane in lanes]
        self.emit(group, f"bar.warp.sync {sum(1 << lane for lane in lanes)};")
        self.meet(group, group)

    def fence(self, thread, scope):
        self.emit([thread], f"fence.acq_rel.{scope};")
        scopes = [BLOCK] if scope == BLOCK else [BLOCK, DEVICE]
        self.clock[thread] = join(self.clock[thread], *(self.observed[thread, s] for s in scopes))
        for covered in scopes:
            self.fenced[thread, covered] = self.clock[thread]

    def lone_fence(self):
        self.fence(self.rng.choice(self.cast), self.rng.choice([BLOCK, DEVICE]))

    def message(self):
        rng = self.rng
        sender, receiver = rng.sample(self.cast, 2)
        flag, self.flags = f"[%data+{4 * (WORDS + self.flags)}]", self.flags + 1
        release, acquire = (rng.choice(["fence", "ordered", "none"]) for _ in range(2))
        if release == "fence":
            self.fence(sender, rng.choice([BLOCK, DEVICE]))
        store = "st.release.gpu" if release == "ordered" else "st.volatile"
        self.emit([sender], f"{store}.u32 {flag}, 1;")
        order, spin = "acquire" if acquire == "ordered" else "relaxed", f"spin{self.line}"
        test = f"setp.eq.u32 %p, %value, 0; @%p bra {spin};"
        self.emit([receiver], f"{spin}: ld.{order}.gpu.u32 %value, {flag}; {test}")
        for scope in [BLOCK, DEVICE] if receiver in self.block_of(sender) else [DEVICE]:
            published = self.clock[sender] if release == "ordered" else self.fenced[sender, scope]
            if acquire == "ordered" or not self.strict:
                self.clock[receiver] = join(self.clock[receiver], published)
            else:
                self.observed[receiver, scope] = join(self.observed[receiver, scope], published)
        if acquire == "fence":
            self.fence(receiver, rng.choice([BLOCK, DEVICE]))

    def races(self):
        pairs = combinations(self.accesses, 2)
        return [(a, b) for a, b in pairs if a.conflicts_with(b) and not a.precedes(b)]

    def text(self, name):
        return (
            f".visible .entry {name}(.param .u64 data) {{\n"
            f".shared .align 4 .b8 tile[{4 * WORDS}];\n"
            ".reg .b32 %me, %value; .reg .b64 %data; .reg .pred %p;\n"
            "ld.param.u64 %data, [data]; mov.u32 %me, %tid.x; mov.u32 %value, %ctaid.x;\n"
            f"mad.lo.u32 %me, %value, {THREADS}, %me;\n" + "\n".join(self.code) + "\nret; }\n"
        )


class BusyWordKernel(Kernel):
    """Reads one word many times, or adds to it, and ends with an access that conflicts.

    Older accesses that a newer one follows must make way for it.
    """

    def __init__(self, rng, first_line):
        self.space = rng.choice(["global", "shared"])
        self.kind, last_kind = rng.choice([("read", "write"), (DEVICE, "read")])
        super().__init__(rng, first_line, strict=False)
        self.use(rng.choice(self.cast), last_kind)

    def choose_cast(self):
        return self.rng.sample(self.rng.choice([[0, 1, 2, 17], [0, 1, 17, 32, 33, 64]]), 4)

    def access(self):
        thread = self.rng.choice(self.cast)
        unsettled = [
            access
            for access in self.accesses
            if access.clock[access.thread] > self.clock[thread].get(access.thread, 0)
            and not any(other is not access and access.precedes(other) for other in self.accesses)
        ]
        if len(unsettled) < ACCESSES_PER_WORD:
            self.use(thread, self.kind)

    def message(self):
        (super().message if self.rng.random() < 0.1 else self.warp_sync)()

    lone_fence = access

    def use(self, thread, kind):
        address = "[%data]" if self.space == "global" else "[tile]"
        text = {
            "read": f"ld.{self.space}.u32 %value, {address}; {USE}",
            "write": f"st.{self.space}.u32 {address}, 77;",
            DEVICE: f"red.relaxed.gpu.{self.space}.add.u32 {address}, 1;",
        }[kind]
        self.emit([thread], text)
        self.tick(thread)
        self.accesses.append(Access(self.line, thread, (), range(4), kind, self.clock[thread]))


def assert_agreement(kernels, options, tmp_path):
    module = tmp_path / "kernels.ptx"
    module.write_text(
        '.version 8.0\n.target sm_80\n.address_size 64\n.file 1 "steps"\n'
        + "".join(kernel.text(f"k{index}") for index, kernel in enumerate(kernels))
    )
    runner = [sys.executable, ROOT / "tests/conformance/driver.py"]
    shape = [str(len(kernels)), str(BLOCKS), str(THREADS)]
    run = check("--checks", "race,sync", *options, *runner, module, *shape, env=SHARING)
    assert (run.kinds, run.report["refusals"]) == (["race"], []), run.stderr

    accesses = {a.line: a for kernel in kernels for a in kernel.accesses}
    expected = {(a.line, b.line) for kernel in kernels for a, b in kernel.races()}
    found = {
        tuple(sorted(site["stack"][0]["line"] for site in finding["sites"][:2]))
        for finding in run.findings
    }

    def words(pairs):
        return {(line // 1000, accesses[line].word) for line, _ in pairs}

    assert found <= expected
    assert words(found) == words(expected)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_detector_agrees_with_vector_clocks(seed, strict, tmp_path):
    rng = random.Random(seed)
    kernels = [Kernel(rng, 1000 * index, strict) for index in range(KERNELS)]
    assert_agreement(kernels, ["--jobs", str(1 + seed % 2)] + ["--strict"] * strict, tmp_path)
    races = sum(len(kernel.races()) for kernel in kernels)
    conflicts = sum(a.conflicts_with(b) for k in kernels for a, b in combinations(k.accesses, 2))
    assert 0.2 < races / conflicts < 0.8, "the generator must try both outcomes"


def test_a_busy_word_keeps_the_accesses_that_can_still_race(tmp_path):
    rng = random.Random(0)
    kernels = [BusyWordKernel(rng, 1000 * index) for index in range(2 * KERNELS)]
    assert_agreement(kernels, [], tmp_path)
    racy = sum(bool(kernel.races()) for kernel in kernels)
    assert 0.2 < racy / len(kernels) < 0.8, "the generator must try both outcomes"
