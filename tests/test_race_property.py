"""Generates small concurrent kernels and compares the race check with plain vector clocks.

A kernel is a list of steps, each run by the threads that it names. Every flag is set once and
waited for by spinning, so happens-before is the same under any schedule. The check must agree
on exactly which words race, both with its fast paths and as the reference, which has none.
"""

import random
import sys
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import pytest
from harness import ROOT, SHARING, check

BLOCKS, THREADS, WORDS, STEPS, KERNELS = 2, 96, 8, 30, 150
ACCESSES_PER_WORD = 15  # so that no two writes store the same value
FIRST_FLAG = 32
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

    def __init__(self, rng, first_line, strict, step_count=STEPS):
        self.rng, self.line, self.strict = rng, first_line, strict
        self.code, self.accesses, self.flags, self.barriers = [], [], 0, 0
        self.clock = defaultdict(dict)
        self.fenced, self.observed = defaultdict(dict), defaultdict(dict)  # by thread and scope
        self.cast = self.choose_cast()
        steps = [self.access] * 6 + [self.barrier, self.warp_sync, self.named_barrier]
        for _ in range(step_count):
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
        self.send(*self.rng.sample(self.cast, 2), ["fence", "ordered", "none"], [BLOCK, DEVICE])

    def send(self, sender, receiver, ways, scopes):
        rng = self.rng
        flag, self.flags = f"[%data+{4 * (FIRST_FLAG + self.flags)}]", self.flags + 1
        release, acquire = (rng.choice(ways) for _ in range(2))
        if release == "fence":
            self.fence(sender, rng.choice(scopes))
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
            self.fence(receiver, rng.choice(scopes))

    def races(self):
        pairs = combinations(self.accesses, 2)
        return [(a, b) for a, b in pairs if a.conflicts_with(b) and not a.precedes(b)]

    def text(self, name):
        return (
            f".visible .entry {name}(.param .u64 data) {{\n"
            f".shared .align 4 .b8 tile[{4 * FIRST_FLAG}];\n"
            ".reg .b32 %me, %value; .reg .b64 %data, %at, %base; .reg .pred %p;\n"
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
        self.use(self.rng.choice(self.cast), self.kind)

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


class CrowdKernel(Kernel):
    """Up to 64 threads read or add to some words. A writer then waits for all of them, or not."""

    def __init__(self, rng, first_line):
        super().__init__(rng, first_line, strict=False, step_count=0)
        self.space, self.kind = (
            rng.choice(["global", "shared"]),
            rng.choice(["read", "read", DEVICE]),
        )
        reach = rng.choice([32, THREADS] + [BLOCKS * THREADS] * 2 * (self.space == "global"))
        self.cast = rng.sample(range(reach), rng.randint(4, min(reach, 64)))
        writer, self.width = self.cast.pop(), rng.choice([1, 4, 32])
        for part in range(3):
            self.use(self.cast[part::3] + rng.sample(self.cast, 2))
        if rng.random() < 0.5:
            absent = rng.sample(self.cast, rng.randrange(3))
            for sender in sorted(set(self.cast) - set(absent)):
                self.send(sender, writer, ["fence", "ordered"], [DEVICE])
        else:
            steps = [self.warp_sync, self.barrier, *[self.named_barrier] * rng.randrange(2)]
            for _ in range(rng.randrange(8)):
                rng.choice([*steps, lambda: self.use(rng.sample(self.cast, 1))])()
        for word in range(self.width):
            start = "%data" if self.space == "global" else "tile"
            self.emit([writer], f"st.{self.space}.u32 [{start}+{4 * word}], 77;")
            self.note(writer, word, "write")

    def note(self, thread, word, kind):
        self.tick(thread)
        self.accesses.append(Access(self.line, thread, word, range(4), kind, self.clock[thread]))

    def use(self, threads):
        start = "%data" if self.space == "global" else "tile"
        action = f"red.relaxed.gpu.{self.space}.add.u32 [%at], 256;"
        self.emit(
            threads,
            f"and.b32 %value, %me, {self.width - 1}; mul.wide.u32 %at, %value, 4;"
            f"mov.u64 %base, {start}; add.u64 %at, %at, %base;"
            + (f"ld.{self.space}.u32 %value, [%at]; {USE}" if self.kind == "read" else action),
        )
        for thread in set(threads):
            self.note(thread, thread % self.width, self.kind)


def command_for(kernels, tmp_path):
    module = tmp_path / "kernels.ptx"
    module.write_text(
        '.version 8.0\n.target sm_80\n.address_size 64\n.file 1 "steps"\n'
        + "".join(kernel.text(f"k{index}") for index, kernel in enumerate(kernels))
    )
    runner = [sys.executable, ROOT / "tests/conformance/driver.py", module]
    return [*runner, str(len(kernels)), str(BLOCKS), str(THREADS)]


def assert_agreement(kernels, options, tmp_path):
    command = command_for(kernels, tmp_path)
    accesses = {a.line: a for kernel in kernels for a in kernel.accesses}
    expected = {(a.line, b.line) for kernel in kernels for a, b in kernel.races()}

    def words(pairs):
        return {(line // 1000, accesses[line].word) for _, line in pairs}

    for paths in [{}, {"WARPCHECK_REFERENCE": "1"}]:
        # Drop-in mode keeps the pairs of lines apart, even if they share a cause.
        run = check(
            "--tool=racecheck", "--checks=race,sync", *options, *command, env=SHARING | paths
        )
        assert (run.kinds, run.report["refusals"]) == (["race"], []), run.stderr
        found = {
            tuple(sorted(site["stack"][0]["line"] for site in finding["sites"][:2]))
            for finding in run.findings
        }
        assert found <= expected
        assert words(found) == words(expected)


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_word_keeps_every_reader_that_can_still_race(jobs, tmp_path):
    rng = random.Random(jobs)
    kernels = [CrowdKernel(rng, 1000 * index) for index in range(KERNELS)]
    assert_agreement(kernels, ["--jobs", str(jobs)], tmp_path)
    racy = sum(len({b.word for _, b in kernel.races()}) for kernel in kernels)
    assert 0.1 < racy / sum(kernel.width for kernel in kernels) < 0.8, "it must try both outcomes"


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
