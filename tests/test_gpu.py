"""The GPU engine, on a GPU or stacked on the CPU engine."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import ANY

import pytest
from case_files import cases_in, has_fault
from harness import (
    HAS_GPU,
    MODES,
    NVCC,
    PRELOAD,
    PROGRAMS,
    WARPCHECK,
    assert_clean,
    assert_matches_marks,
    build,
    check,
    line_of,
    lines_named,
)
from stacked import on_gpu, stacked

SOURCE = PROGRAMS / "gpu/checks.cu"
DRIVER_USER = PROGRAMS / "gpu/driver_user.py"


def program(mode="optimised", is_fixed=False):
    return build(SOURCE, MODES[mode] + " -cudart shared" + " -DFIXED" * is_fixed)


def coverage(run, name):
    (found,) = (kernel for kernel in run.report["coverage"] if name in kernel["kernel"])
    return found


def cases(source):
    return [pytest.param(name, lines, id=name) for name, lines in cases_in(source)]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("name", "lines"), list(cases(SOURCE)))
def test_case(name, lines, mode):
    run = on_gpu(program(mode, is_fixed=True), name)
    assert_clean(run)
    for kernel in run.report["coverage"]:
        assert kernel["checked"]["memory"] == kernel["launches"], run.stderr
    if has_fault(name, lines):
        assert_matches_marks(on_gpu(program(mode), name), SOURCE, lines)


def test_both_engines_give_the_same_report():
    def summary(run):
        assert len(run.findings) == 5
        return sorted(
            (each["message"], each["count"], [site["stack"][0]["line"] for site in each["sites"]])
            for each in run.findings
        )

    on_cpu = check("--engine", "cpu", "--checks", "memory", program(), "every_space")
    assert summary(on_gpu("--checks", "memory", program(), "every_space")) == summary(on_cpu)


@pytest.mark.parametrize("mode", MODES)
def test_both_engines_give_the_same_stacks(mode):
    def stacks(run):
        return sorted(str(each["sites"][0]["stack"]) for each in run.findings)

    arguments = ["--checks", "memory", program(mode), "chains_of_calls"]
    on_cpu = check("--engine", "cpu", *arguments)
    assert len(on_cpu.findings[0]["sites"][0]["stack"]) == 3
    assert stacks(on_gpu(*arguments)) == stacks(on_cpu)


def test_products_are_not_fused_in_a_debug_build(tmp_path):
    on_gpu(program("debug", is_fixed=True), "rounding", env={"WARPCHECK_DUMP_PTX": str(tmp_path)})
    (dump,) = tmp_path.glob("*.ptx")
    assert re.findall(r"mul[.\w]*\.f32", dump.read_text()) == ["mul.rn.f32"]


def test_every_faulty_access_is_counted():
    assert [each["count"] for each in on_gpu(program(), "past_the_end").findings] == [3 * 5]
    # Of the indices from -100 to 155, 64 are sound for each of three kinds of address.
    assert [each["count"] for each in on_gpu(program(), "index_limits").findings] == [192] * 3


def test_a_large_kernel_skips_its_faulty_accesses_and_no_others():
    assert "copied 1 0 0 0" in on_gpu(program(), "very_many_accesses").stdout


def test_every_freed_buffer_is_told_from_every_live_one():
    run = on_gpu(program(), "many_buffers")
    assert (run.kinds, run.stdout) == (["use-after-free"], "ok\n")


@pytest.mark.parametrize(("choice", "whole"), [("first", 1), ("all", 3), ("reverse:2", 1)])
def test_deep_in_a_graph(choice, whole):
    run = on_gpu("--deep", choice, program(is_fixed=True), "race_in_a_graph")
    assert_clean(run)
    kernel = coverage(run, "reverse")
    assert (kernel["launches"], kernel["checked"]["race"]) == (3, whole)


def test_the_assembler_takes_what_the_instrumenter_writes(tmp_path):
    for name in ["every_space", "device_heap", "calls", "asynchronous_copy", "graph", "assertion"]:
        on_gpu("--deep", "none", program(), name, env={"WARPCHECK_DUMP_PTX": str(tmp_path)})
    assembler = Path(shutil.which(NVCC)).resolve().with_name("ptxas")
    dumps = list(tmp_path.glob("*.ptx"))
    assert len(dumps) == 10
    for dump in dumps:
        subprocess.run([assembler, "-arch=sm_90", "-Werror", dump, "-o", os.devnull], check=True)


@pytest.mark.parametrize(
    ("options", "launches", "blocks", "whole"),
    [
        ([], 3, ANY, 3),  # on a slow machine the filter takes over, and only suspects run
        (["--deep", "first"], 1, 100, 1),
        (["--deep", "none"], 0, 0, 0),
        (["--deep", "all"], 3, ANY, 3),
        (["--deep", "reverse:2"], 1, 100, 1),
        (["--deep", "other:1"], 0, 0, 0),
        (["--deep", "first", "--deep", "race::rev*:3"], 2, 200, 2),
    ],
)
def test_deep(options, launches, blocks, whole):
    run = on_gpu(*options, program(), "race")
    kernel = coverage(run, "reverse")
    deep = kernel.get("deep", {"launches": 0, "blocks": 0})
    assert (deep["launches"], deep["blocks"], kernel["checked"]["race"]) == (
        launches,
        blocks,
        whole,
    )
    assert ("race" in run.kinds) == bool(launches)


def test_a_filter_leaves_launches_unchecked():
    run = on_gpu("--launch-skip", "2", program(is_fixed=True), "past_the_end")
    kernel = coverage(run, "twice")
    assert (run.status, kernel["launches"], kernel["checked"]["memory"]) == (0, 3, 1)


def test_a_kernel_that_cannot_be_checked_still_runs():
    command = [sys.executable, DRIVER_USER, "unchecked"]
    run = on_gpu(*command)
    assert_clean(run)
    assert "1 launch of 1 kernel ran unchecked" in run.stderr
    assert coverage(run, "listed")["checked"]["memory"] == 0
    assert on_gpu("--require-checked", "listed", *command).status == 125
    assert on_gpu("--require-checked", "fill", *command).status == 0


@pytest.mark.parametrize(
    ("instruction", "name"),
    [
        ("multimem.st.u32 [%a], %r", "multimem.st"),
        ("wgmma.mma_async.sync.aligned.m64n8k16.f16 {%r, %r}, %a, %a", "wgmma.mma_async"),
        ("tcgen05.st.sync.aligned.32x32b.x1.b32 [%r], {%r}", "tcgen05.st"),
        ("st.novel.u32 [%a], %r", "st.novel.u32"),
        ("novel.u32 %r", "novel.u32"),
    ],
)
def test_an_instruction_that_is_not_checked_is_named(instruction, name):
    if HAS_GPU:
        pytest.skip("a real assembler would refuse it")
    run = on_gpu("--require-checked", "fill", sys.executable, DRIVER_USER, "skipping", instruction)
    kernel = coverage(run, "fill")
    assert (kernel["checked"]["memory"], kernel["partly_checked"], run.status) == (0, 1, 125)
    assert f"{name} ran unchecked" in kernel["note"]
    assert "no errors in what was checked" in run.stderr


def test_a_launch_that_was_not_waited_for_is_not_counted_as_checked():
    run = on_gpu("--deep", "none", sys.executable, DRIVER_USER, "text", "stop")
    assert (coverage(run, "fill")["checked"]["memory"], run.status) == (0, -15)
    assert "fill had not been waited for" in run.report["refusals"][0]["message"]


@pytest.mark.parametrize("way", ["text", "file", "linker"])
def test_driver_api_from_python(way, tmp_path):
    script = Path(shutil.copy(DRIVER_USER, tmp_path / "caf\u00e9 \u6838.py"))
    (finding,) = on_gpu(sys.executable, script, way).findings
    assert finding["message"] == "4-byte write just past the end of a 128-byte buffer"
    sites = {line_of(DRIVER_USER, "cuLaunchKernel"), line_of(DRIVER_USER, "cuMemAlloc")}
    assert lines_named(finding, script) == sites


@pytest.mark.parametrize(
    ("ending", "kinds", "launches", "status"),
    [
        ("fork", ["api-error", "out-of-bounds"], 1, 1),
        ("exec", ["out-of-bounds"], 2, 1),
        ("kill", ["out-of-bounds"], 1, -9),
    ],
)
def test_the_report_outlasts_the_process(ending, kinds, launches, status):
    run = on_gpu(sys.executable, DRIVER_USER, "text", ending)
    assert (run.kinds, coverage(run, "fill")["launches"], run.status) == (kinds, launches, status)
    assert ("child 0" in run.stdout) == (ending == "fork")


def debug(*commands, case="debugged", command=None):
    if PRELOAD:
        pytest.skip("the sanitizer's runtime would be loaded into gdb too")
    script = [part for each in commands for part in ("-ex", each)]
    _, output, errors = stacked(
        *("debug", *os.environ.get("DEBUG_OPTIONS", "").split(), "-nx", "-batch", *script),
        *("--args", *(command or [program("debug", is_fixed=True), case])),
        env={"DEBUGINFOD_URLS": ""},
    )
    return output + errors


def test_a_value_changed_in_gdb_reaches_the_gpu():
    stop = f"break checks.cu:{line_of(SOURCE, '// at: scale')} if threadIdx.x == 3"
    output = debug(stop, "run", "set var factor = 100", "set var values[9] = 40", "delete", "cont")
    assert "values 3 101 41" in output and "on the GPU engine" in output, output


def test_a_breakpoint_stops_in_a_graph():
    stop = f"break checks.cu:{line_of(SOURCE, '*total += *step')}"
    output = debug(stop, "run", *["continue"] * 3, "print *total", "continue", case="graph")
    assert "$1 = 3" in output and "ok" in output.splitlines(), output


def test_a_watchpoint_hands_later_launches_over():
    stop = f"tbreak checks.cu:{line_of(SOURCE, '// at: scale')}"
    output = debug(stop, "run", "watch -l values[20]", "continue", "bt 1", "delete", "continue")
    assert "Old value = 1\nNew value = 2" in output and "add_one" in output, output
    assert "values 3 3 2" in output, output


@pytest.mark.parametrize(
    ("options", "words"),
    [(["--engine", "gpu"], "use --engine cpu"), (["--deep", "kernel:0"], "KERNEL:N")],
)
def test_refusals(options, words):
    command = [WARPCHECK, *options, "true"]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (done.returncode, words in done.stderr) == (125, True), done.stderr
