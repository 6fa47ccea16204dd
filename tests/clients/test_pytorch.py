"""Stock PyTorch and Triton on the CPU engine."""

import sys
from pathlib import Path

import pytest
from harness import check, line_of

FOLDER = Path(__file__).parent / "pytorch"
FAULTS = FOLDER / "faults.py"
MINUTES = 60


@pytest.mark.parametrize(
    ("tests", "arch"), [("operators", "sm_80"), ("kernels", "sm_80"), ("kernels", "sm_90")]
)
def test_correct_programs(tests, arch):
    command = [sys.executable, "-m", "pytest", "-pno:cacheprovider", FOLDER / f"test_{tests}.py"]
    run = check("--arch", arch, *command, timeout=15 * MINUTES)
    assert (run.status, run.findings) == (0, []), run.stdout + run.stderr


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("tail_is_not_stored", "uninit"),
        ("kernel_reads_a_sum_of_nothing", "uninit"),
        ("side_stream_does_not_wait", "race"),
        ("stream_is_not_recorded", "use-after-free"),
        ("storage_is_taken_away", "out-of-bounds"),
        ("extension_goes_too_far", "out-of-bounds"),
    ],
)
def test_fault(name, kind):
    run = check(sys.executable, FAULTS, name, timeout=10 * MINUTES)
    assert run.kinds == [kind], run.stderr
    lines = {frame["line"] for site in run.findings[0]["sites"] for frame in site["stack"]}
    assert line_of(FAULTS, f"fault of {name}") in lines, run.stderr
