"""The GPU engine's filter, its verdicts, and races between streams."""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
import test_race_streams as streams
from case_files import has_fault
from harness import MODES, NVCC, PROGRAMS, assert_clean, assert_matches_marks, build
from stacked import on_gpu
from test_gpu import cases, coverage
from test_race_property import BLOCKS, THREADS, Kernel, command_for

SOURCE = PROGRAMS / "gpu/every_launch.cu"
FILTER = {"WARPCHECK_ALWAYS_FILTER": "1"}


def program(is_fixed=False):
    return build(SOURCE, MODES["optimised"] + " -cudart shared" + " -DFIXED" * is_fixed)


def handed_over(run):
    return {each["kernel"] for each in run.report["coverage"] if each["deep"]["launches"]}


@pytest.mark.parametrize(("name", "lines"), list(cases(SOURCE)))
def test_case(name, lines):
    run = on_gpu(program(is_fixed=True), name)
    assert_clean(run)
    for kernel in run.report["coverage"]:
        assert kernel["checked"]["race"] == kernel["launches"], run.stderr
    if has_fault(name, lines):
        assert_matches_marks(on_gpu(program(), name), SOURCE, lines)


@pytest.mark.parametrize("name", ["far_blocks", "one_block_of_many", "left_by_an_earlier_kernel"])
def test_a_correct_launch_stays_on_the_gpu(name):
    run = on_gpu(program(is_fixed=True), name)
    assert handed_over(run) == set()


def test_only_the_suspect_block_is_handed_over():
    kernel = coverage(on_gpu(program(), "one_block_of_many"), "reverse")
    assert (kernel["deep"]["blocks"], kernel["checked"]["race"]) == (1, 1)


def test_the_assembler_takes_the_filter(tmp_path):
    for name in ["one_block_of_many", "barriers_of_one_block", "nan_in_a_late_step"]:
        on_gpu(program(is_fixed=True), name, env=FILTER | {"WARPCHECK_DUMP_PTX": str(tmp_path)})
    assembler = Path(shutil.which(NVCC)).resolve().with_name("ptxas")
    dumps = [dump for dump in tmp_path.glob("*.ptx") if "__wc_touch" in dump.read_text()]
    assert len(dumps) == 4
    for dump in dumps:
        subprocess.run([assembler, "-arch=sm_90", "-Werror", dump, "-o", os.devnull], check=True)


class PlainKernel(Kernel):
    """Has only the kinds of order that the filter knows, and starts by writing its tile."""

    def __init__(self, rng, first_line):
        super().__init__(rng, first_line, strict=True, step_count=0)
        self.emit([0, THREADS], "st.shared.v2.u64 [tile], {0, 0};")
        self.emit(range(BLOCKS * THREADS), "bar.sync 0;")
        for _ in range(rng.randrange(4, 16)):
            rng.choice([self.access, self.access, self.barrier, self.warp_sync])()

    def choose_cast(self):
        return self.rng.sample(self.rng.choice([[0, 1, 17], [0, 1, 32], [0, 32, THREADS]]), 3)

    def warp_sync(self):
        first = self.rng.choice(self.cast) // 32 * 32
        warp = range(first, first + 32)
        self.emit(warp, "bar.warp.sync -1;")
        self.meet(warp, warp)

    def text(self, name):
        return super().text(name).replace(".align 4", ".align 16")


def test_the_filter_suspects_every_race_and_little_else(tmp_path):
    rng = random.Random(0)
    kernels = [PlainKernel(rng, 1000 * index) for index in range(200)]
    run = on_gpu("--strict", "--deep", "all", *command_for(kernels, tmp_path), env=FILTER)
    racy = {f"k{index}" for index, kernel in enumerate(kernels) if kernel.races()}
    assert run.kinds == ["race"], run.stderr
    found = {each["sites"][0]["stack"][0]["function"] for each in run.findings}
    assert found == racy and len(racy) > 30, run.stderr
    assert len(handed_over(run) - racy) < len(kernels) / 20


def test_streams_agree_with_vector_clocks():
    script_runner, rng = (
        build(streams.SOURCE, MODES["optimised"] + " -cudart shared"),
        random.Random(0),
    )
    for index in range(16):
        script = streams.Script(rng)
        options = ["--checks", "race,memory", "--strict"]
        run = on_gpu(*options, script_runner, *script.arguments, env=FILTER if index % 2 else {})
        assert run.kinds == ["race"] * script.is_racy, " ".join(script.arguments) + run.stderr


@pytest.mark.parametrize(
    ("name", "is_noted"), [("addresses_come_from_atomics", True), ("interleaved_streams", False)]
)
def test_work_that_is_not_compared_is_noted(name, is_noted):
    run = on_gpu(program(is_fixed=True), name)
    assert ("not checked for races with other streams" in run.stderr) == is_noted
