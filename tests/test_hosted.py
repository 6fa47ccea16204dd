"""Work that the host computes for the CPU engine: NVIDIA's libraries and PyTorch's operators."""

import os
import shutil
from pathlib import Path

import pytest
from case_files import has_fault
from harness import MODES, NVCC, PROGRAMS, assert_clean, assert_matches_marks, build, check
from test_gpu import cases

FOLDER = PROGRAMS / "hosted"
CASES = FOLDER / "cases.cu"
SPREAD = FOLDER / "spread.cu"
TOOLKIT = Path(shutil.which(NVCC) or NVCC).resolve().parent.parent
FLAGS = MODES["optimised"] + " -lcublas -lcublasLt -lcufft -lcurand -lcusparse"
ENVIRONMENT = {"LD_LIBRARY_PATH": f"{TOOLKIT}/lib64:{os.environ.get('LD_LIBRARY_PATH', '')}"}

pytestmark = pytest.mark.skipif(
    not (TOOLKIT / "lib64/libcublas.so").exists(), reason="it needs a whole CUDA toolkit"
)


def run_case(name, is_fixed=False):
    return check(build(CASES, FLAGS + " -DFIXED" * is_fixed), name, env=ENVIRONMENT)


@pytest.mark.parametrize(("name", "lines"), cases(CASES))
def test_case(name, lines):
    assert_clean(run_case(name, is_fixed=True))
    if has_fault(name, lines):
        assert_matches_marks(run_case(name), CASES, lines)


@pytest.mark.parametrize(("name", "lines"), cases(SPREAD))
def test_transform_on_two_devices(name, lines):
    fixed, faulty = (
        check("--devices", "2", build(SPREAD, FLAGS + flag), name, env=ENVIRONMENT)
        for flag in (" -DFIXED", "")
    )
    assert_clean(fixed)
    assert_matches_marks(faulty, SPREAD, lines)


@pytest.mark.parametrize("recording", sorted(FOLDER.glob("*.h200.txt")), ids=lambda path: path.name)
def test_answers_are_those_of_hardware(recording):
    """cuBLAS also prints a line for an illegal value."""
    library = recording.name.partition(".")[0]
    run = check(build(FOLDER / "answers.cu", FLAGS), library, env=ENVIRONMENT)
    lines = [line for line in recording.read_text().splitlines() if "** On entry" not in line]
    assert run.stdout.splitlines() == lines
    assert set(run.kinds) <= {"api-error"} and not run.report["refusals"], run.stderr


def test_the_summary_says_what_ran_on_the_host():
    run = run_case("call_in_a_graph")
    assert run.report["host_library_calls"] == 3
    assert "3 library calls ran on the host" in run.stderr
    assert run_case("operator_on_a_strided_view").report["host_operators"] == 1
