"""Kernels without PTX, and blame. Without a GPU there are no patches, only the checks that need
none."""

import pytest
from case_files import cases_in
from harness import (
    HAS_GPU,
    MODES,
    PROGRAMS,
    assert_clean,
    assert_matches_marks,
    build,
    line_of,
    lines_named,
)
from stacked import on_gpu

SOURCE = PROGRAMS / "gpu/machine.cu"
CASES = dict(cases_in(SOURCE))
NO_PTX = {"WARPCHECK_IGNORE_PTX": ""}
NO_PATCHES = NO_PTX | {"WARPCHECK_SANITIZER_API": ""}
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="patches need a GPU")


def program(is_fixed=False):
    return build(SOURCE, MODES["optimised"] + " -cudart shared" + " -DFIXED" * is_fixed)


@needs_gpu
@pytest.mark.parametrize("name", CASES)
def test_with_patches(name):
    run = on_gpu(program(is_fixed=True), name, env=NO_PTX)
    assert_clean(run)
    for kernel in run.report["coverage"]:
        assert kernel["checked_as_machine_code"] == kernel["launches"], run.stderr
    if "driver" not in name:
        assert_matches_marks(on_gpu(program(), name, env=NO_PTX), SOURCE, CASES[name])


@pytest.mark.parametrize("name", ["overrun", "assertion", "assertion_in_a_graph"])
def test_without_patches(name):
    run = on_gpu(program(is_fixed=True), name, env=NO_PATCHES)
    assert_clean(run)
    assert "pip install nvidia-cuda-sanitizer-api" in run.stderr
    assert all(kernel["checked"]["memory"] == 0 for kernel in run.report["coverage"])
    assert_matches_marks(on_gpu(program(), name, env=NO_PATCHES), SOURCE, CASES[name])


def test_a_freed_argument_is_a_warning_without_patches():
    (finding,) = on_gpu(program(), "freed_argument", env=NO_PATCHES).findings
    assert (finding["kind"], finding["severity"]) == ("use-after-free", "warning")
    assert finding["message"].startswith("argument 1 of fetch")


@pytest.mark.parametrize(
    ("name", "launch"), [("assertion", "32 : 31"), ("assertion_in_a_graph", "(cells, 3)")]
)
def test_a_launch_that_is_not_checked_is_blamed(name, launch):
    run = on_gpu("--deep", "none", program(), name, env=NO_PTX)
    (finding,) = (each for each in run.findings if each["kind"] == "assert")
    assert finding["sites"][0]["stack"][0]["function"].startswith("insist")
    assert line_of(SOURCE, launch) in lines_named(finding, SOURCE), run.stderr


def test_a_launch_that_does_not_end_is_named_at_once():
    command = [program(is_fixed=True), "patched_waits_for_the_host"]
    run = on_gpu("--deep", "none", *command, env={"STALL": "1"})
    (note,) = (each for each in run.report["notes"] if "has not finished" in each["message"])
    assert lines_named(note, SOURCE) == {line_of(SOURCE, "await<<<")}
    assert run.stderr.count("has not finished") == 2  # as it happens, and in the report


@needs_gpu
@pytest.mark.parametrize("name", ["one_block_of_many", "interleaved_streams"])
def test_races_in_machine_code(name):
    flags, source = MODES["optimised"] + " -cudart shared", PROGRAMS / "gpu/every_launch.cu"
    assert_clean(on_gpu(build(source, flags + " -DFIXED"), name, env=NO_PTX))
    assert on_gpu("--strict", build(source, flags), name, env=NO_PTX).kinds == ["race"]


@needs_gpu
def test_discarded_load_in_machine_code_is_only_a_note():
    flags = "-gencode arch=compute_90,code=sm_90 -cudart shared"
    run = on_gpu(build(PROGRAMS / "corpus/clean_discarded_load.cu", flags))
    assert run.findings == [] and "a race if the value is used" in run.stderr
