"""What other libraries tell of memory: the regions in their pools, and their calls' extents."""

import functools

import pytest
from harness import (
    MODES,
    PROGRAMS,
    assert_clean,
    assert_matches_marks,
    build,
    check,
    line_of,
    lines_named,
)
from stacked import on_gpu
from test_gpu import cases, debug

POOLS = PROGRAMS / "libraries/pools.cu"
BLAS = PROGRAMS / "libraries/blas.cu"
ENGINES = {"cpu": check, "gpu": on_gpu}


@functools.cache
def fake(name):
    flags = f"-shared -cudart shared -Xcompiler -fPIC -D{name.upper()}"
    return build(PROGRAMS / "libraries/fakes.cu", flags, f"lib{name}.so")


def program(source, is_fixed=False):
    libraries = ["c10_cuda", "c10"] if source == POOLS else ["cublas"]
    flags = "".join(f" -Xlinker {fake(name)}" for name in libraries)
    return build(source, MODES["optimised"] + " -cudart shared" + flags + " -DFIXED" * is_fixed)


def lines_of_stacks(finding):
    return {frame["line"] for site in finding["sites"] for frame in site["stack"]}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("name", "lines"), cases(POOLS))
def test_regions(name, lines, engine):
    assert_clean(ENGINES[engine](program(POOLS, is_fixed=True), name))
    run = ENGINES[engine](program(POOLS), name)
    marks = {(line.split("expect: ")[1], number) for number, line in lines if "expect:" in line}
    found = {(each["kind"], line) for each in run.findings for line in lines_named(each, POOLS)}
    # Faults at one line of a kernel are one finding, which names the first launch.
    firsts = {min(mark for mark in marks if mark[0] == kind) for kind, _ in marks}
    assert firsts <= found and set(run.kinds) == {kind for kind, _ in marks}, run.stderr
    assert sum(each["count"] for each in run.findings) >= len(marks), run.stderr


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("name", "words", "made"),
    [
        ("tensor_is_freed_behind_its_launch", "just past the end of a 160-byte tensor", None),
        ("tensors_in_a_graph", "just past the end of a 40-byte tensor", None),
        ("tensor_overrun", "just past the end of a 400-byte tensor", "rounded(100)"),
        ("annotated_pool", "just past the end of the 128-byte buffer 'weights'", "&added)"),
    ],
)
def test_a_finding_names_its_region(name, words, made, engine):
    finding = ENGINES[engine](program(POOLS), name).findings[0]
    assert finding["message"] == f"4-byte write {words}"
    assert not made or line_of(POOLS, made) in lines_of_stacks(finding)


def test_a_tensors_overrun_has_its_extent_and_hides_the_unwritten_padding():
    run = check(program(POOLS), "read_overruns_a_tensor")
    assert run.kinds == ["out-of-bounds"]
    assert "the faulty indices run from 100 to 109," in run.stderr
    assert "tensor allocated" in run.stderr
    assert check("--tool=initcheck", program(POOLS), "read_overruns_a_tensor").kinds == ["uninit"]


def test_a_graph_that_runs_whole_keeps_its_bounds():
    assert_clean(on_gpu("--deep", "none", program(POOLS, is_fixed=True), "tensors_in_a_graph"))
    (finding,) = on_gpu("--deep", "none", program(POOLS), "tensors_in_a_graph").findings
    assert ("40-byte tensor" in finding["message"], finding["count"]) == (True, 2)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_cache_can_be_left_alone(engine):
    run = ENGINES[engine]("--keep-torch-cache", program(POOLS), "tensor_overrun")
    assert_clean(run)


@pytest.mark.parametrize(("name", "lines"), cases(BLAS))
def test_extents(name, lines):
    assert_clean(on_gpu(program(BLAS, is_fixed=True), name))
    assert_matches_marks(on_gpu(program(BLAS), name), BLAS, lines)


def test_an_extent_names_its_argument():
    assert on_gpu(program(BLAS), "products").findings[0]["message"] == (
        "the argument A of cublasSgemm, a 5 x 3 matrix with a leading dimension of 9, is a 92-byte "
        "range that runs 4 bytes past the end of an 88-byte buffer"
    )


def test_a_launch_that_is_debugged_on_a_gpu_keeps_to_its_tensors():
    stop = f"tbreak pools.cu:{line_of(POOLS, 'out[threadIdx.x] = cells')}"
    output = debug(
        stop, "run", *["continue"] * 2, command=[program(POOLS), "read_overruns_a_tensor"]
    )
    assert "4-byte read just past the end of a 400-byte tensor" in output, output
