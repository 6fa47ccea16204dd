"""Generates launches, copies and fills in several streams, and compares the race check's verdict
with that of plain vector clocks. A script ends at its first race, so that one cannot hide another.
"""

import random
from dataclasses import dataclass

import pytest
from harness import PROGRAMS, SHARING, build, check

SOURCE = PROGRAMS / "generated/stream_script.cu"
STREAMS, BUFFERS, WORDS, STEPS, SCRIPTS = 4, 2, 1024, 24, 60
LEGACY, BLOCKING = 0, [1, 2]
READS = ["read", "read", "read_backwards", "reread", "copy"]
ACTIONS = [*READS, *READS, "write", "update", "tally", "tally", "fill"]
# Few, so that launches often repeat one another. No length is a multiple of reread's stride.
SPANS = [range(WORDS), range(512), range(512, WORDS), range(500, 545), range(1, 33)]


@dataclass
class Work:
    action: str
    stream: int
    buffer: int
    words: range
    time: int

    def conflicts_with(self, other):
        actions = {self.action, other.action}
        overlaps = self.buffer == other.buffer and set(self.words) & set(other.words)
        return overlaps and not actions <= set(READS) and actions != {"tally"}


class Script:
    def __init__(self, rng):
        self.rng, self.arguments, self.works, self.is_racy = rng, [], [], False
        self.clocks = [[0] * STREAMS for _ in range(STREAMS)]
        while len(self.works) < STEPS and not self.is_racy:
            self.add_work()
            if rng.random() < 0.1:
                self.synchronise(rng.randrange(STREAMS))

    def emit(self, action, stream, buffer=0, words=range(0)):
        self.arguments += map(str, [action, stream, buffer, words.start, len(words)])
        implied = BLOCKING if stream == LEGACY else [LEGACY] * (stream in BLOCKING)
        # Waiting for a blocking stream does not wait for the legacy one.
        if stream == LEGACY or action not in ("synchronise", "wait"):
            for other in implied:
                self.follow(stream, other)

    def follow(self, stream, other):
        self.clocks[stream] = list(map(max, self.clocks[stream], self.clocks[other]))

    def synchronise(self, stream):
        self.emit("synchronise", stream)
        for other in range(STREAMS):
            self.follow(other, stream)

    def wait(self, stream, other):
        self.emit("record", other)
        self.emit("wait", stream)
        self.follow(stream, other)

    def rivals(self, work):
        clock = self.clocks[work.stream]
        return [
            old for old in self.works if old.time > clock[old.stream] and old.conflicts_with(work)
        ]

    def add_work(self):
        rng, stream = self.rng, self.rng.randrange(STREAMS)
        work = Work(
            rng.choice(ACTIONS),
            stream,
            rng.randrange(BUFFERS),
            rng.choice(SPANS),
            len(self.works) + 1,
        )
        for other in sorted({old.stream for old in self.rivals(work)}):
            if rng.random() < 0.88:
                self.wait(stream, other)
        self.emit(work.action, stream, work.buffer, work.words)
        self.clocks[stream][stream] = work.time
        self.is_racy = bool(self.rivals(work))
        self.works.append(work)


@pytest.mark.parametrize(
    "script",
    [
        "reread 2, read 1, reread 2, write 2",
        "tally 2, reread 2, record 2, wait 3, tally 3, tally 0, read 0",
        "write 1, record 1, wait 2, read 2, record 2, wait 3, tally 3, tally 0, read 1",
        "tally 3, record 3, wait 1, tally 1, record 0, read 2, update 1",
        "tally 3, tally 1, record 1, wait 3, reread 3, read 1",
    ],
)
def test_a_busy_word_keeps_the_launch_that_races(script):
    arguments = " ".join(f"{step} 0 0 512" for step in script.split(", ")).split()
    assert check("--checks", "race", "--strict", build(SOURCE), *arguments).kinds == ["race"]


@pytest.mark.parametrize("seed", range(2))
def test_streams_agree_with_vector_clocks(seed):
    program, rng = build(SOURCE), random.Random(seed)
    scripts = [Script(rng) for _ in range(SCRIPTS)]
    for script in scripts:
        options = ["--checks", "race,api", "--strict", "--jobs", str(1 + 2 * (seed % 2))]
        run = check(*options, program, *script.arguments)
        expected = (1, ["race"]) if script.is_racy else (0, [])
        assert (run.status, run.kinds) == expected, " ".join(script.arguments) + "\n" + run.stderr
    racy = sum(script.is_racy for script in scripts)
    assert 0.2 < racy / SCRIPTS < 0.8, "the generator must try both outcomes"


@pytest.mark.parametrize("options", [["--jobs", "1"], ["--jobs", "3"]])
def test_a_write_races_with_the_one_stream_that_was_not_waited_for(options):
    program, rng = build(SOURCE), random.Random(0)
    for _ in range(12):
        readers = {s: rng.choice(SPANS) for s in rng.sample(range(4, 68), rng.randint(3, 64))}
        absent, written = rng.choice(list(readers)), rng.choice(SPANS)
        steps = [f"{rng.choice(READS)} {s} 0 {at.start} {len(at)}" for s, at in readers.items()]
        steps += [f"synchronise {stream} 0 0 0" for stream in readers if stream != absent]
        steps += [f"write 3 0 {written.start} {len(written)}"]
        expected = ["race"] * bool(set(readers[absent]) & set(written))
        for paths in [{}, {"WARPCHECK_REFERENCE": "1"}]:
            words = ["--checks", "race", *options, program, *" ".join(steps).split()]
            assert check(*words, env=SHARING | paths).kinds == expected, steps
