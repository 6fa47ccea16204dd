"""What reports say, and how."""

import json
import re
import signal
import subprocess
import time

import pytest
from harness import MODES, PROGRAMS, TIMEOUT, build, check, line_of, started

HOST = PROGRAMS / "host"
SOURCE = HOST / "process.cu"
KERNEL = "void overrun<int>(int*)"


def stack_of(site):
    return [(frame["function"], frame["line"]) for frame in site["stack"]]


@pytest.mark.parametrize("flags", [*MODES.values(), "-O3 -lineinfo -g -Xcompiler -no-pie"])
def test_finding_has_the_users_frames_and_no_others(flags):
    (finding,) = check("--jobs", "3", build(SOURCE, flags)).findings
    access, launch, allocation = finding["sites"]
    assert (finding["kind"], finding["severity"]) == ("out-of-bounds", "error")
    assert finding["message"] == "4-byte write just past the end of a 400-byte buffer"
    assert (access["role"], access["thread"], access["block"]) == ("write", [100, 0, 0], [0, 0, 0])
    assert stack_of(access) == [
        ("store(int*, int)", line_of(SOURCE, "// the overrun")),
        ("outer(int*, int)", line_of(SOURCE, "// the inlined call")),
        (KERNEL, line_of(SOURCE, "// the real call")),
    ]
    assert stack_of(launch) == [("main", line_of(SOURCE, "// the launch"))]
    assert stack_of(allocation) == [("main", line_of(SOURCE, "// the allocation"))]


def test_without_lines_there_are_names_and_one_hint():
    run = check(build(SOURCE, "-O2"))
    access, launch, allocation = run.findings[0]["sites"]
    assert stack_of(access) == [("outer(int*, int)", None), (KERNEL, None)]
    assert stack_of(launch) == stack_of(allocation) == [("main", None)]
    assert re.findall(r"hint: add (.*?) to", run.stderr) == ["-lineinfo -g"]


def test_stripped_code_is_given_no_name():
    run = check(build(SOURCE, MODES["optimised"] + " -cudart shared -Xlinker -s"))
    frames = [frame for site in run.findings[0]["sites"][1:] for frame in site["stack"]]
    assert {frame["function"] for frame in frames} == {None}
    assert "process+0x" in run.stderr


@pytest.mark.parametrize("flags", ["-g", "-O2"])
def test_late_destructor_is_named(flags):
    (finding,) = check(build(HOST / "destructor.cu", flags)).findings
    assert "cudaErrorCudartUnloading" in finding["message"]
    assert finding["sites"][0]["stack"][0]["function"] == "Scratch::~Scratch()"


def test_failed_launch_names_the_limit():
    (finding,) = check(build(PROGRAMS / "corpus/api-error_too_many_threads.cu")).findings
    assert "1,200 threads in a block, and the limit is 1,024" in finding["message"]


def test_work_skipped_after_an_assertion_is_mentioned():
    run = check(build(PROGRAMS / "corpus/assert_label_range.cu"))
    assert "Assertion `label >= 0 && label < classes` failed." in run.stderr
    assert "the work that this skipped was not checked" in run.stderr
    assert run.kinds == ["assert"]


def test_limits_that_narrow_the_race_check_are_mentioned():
    run = check(build(HOST / "limits.cu"))
    assert (run.status, run.findings) == (0, [])
    assert "more than 256 pending uses" in run.stderr
    assert "not all of its reads there were checked" in run.stderr


def test_one_worker_repeats_a_racy_run_exactly():
    program = build(PROGRAMS / "corpus/race_inplace_stencil.cu")
    first, second = (check("--jobs", "1", program) for _ in range(2))
    assert first.findings
    assert first == second


def test_race_names_both_threads_the_object_and_the_remedy():
    findings = check(build(PROGRAMS / "corpus/race_global_accumulate.cu")).findings
    (finding,) = findings
    first, second = finding["sites"][:2]
    assert first["block"] != second["block"]
    assert "4-byte buffer" in finding["message"]
    assert "atomic" in finding["help"]


def test_checks_select_findings_and_coverage():
    everything, some = check(build(SOURCE)), check("--checks", "race,leak", build(SOURCE))
    checked = {"memory": 2, "uninit": 2, "race": 2, "sync": 2, "nan": 2}
    assert everything.report["version"] == 1
    assert everything.report["coverage"] == [{"kernel": KERNEL, "launches": 2, "checked": checked}]
    assert (some.status, some.findings, some.report["coverage"][0]["checked"]) == (
        0,
        [],
        {"race": 2},
    )
    assert "not checked: memory, uninit, sync, api" in some.stderr


def test_strict_adds_benign_races():
    program = build(HOST / "strict.cu")
    usual, strict = check(program), check("--strict", program)
    assert (usual.status, usual.stdout) == (0, "5\n")
    assert "does not support '%zu'" in usual.stderr
    assert [finding["kind"] for finding in strict.findings] == ["race", "race"]
    assert "a fence is missing after the atomic" in strict.stderr


def test_pipe_gets_no_escape_sequences():
    assert "\033" not in check(build(SOURCE), env={"TERM": "xterm"}).stderr


def test_a_run_stopped_inside_a_kernel_is_no_success(tmp_path):
    saved, sarif = tmp_path / "run.json", tmp_path / "run.sarif"
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with started("--json", saved, "--sarif", sarif, build(SOURCE), "hang", **options) as run:
        while not (saved.exists() and "endless" in saved.read_text()):
            time.sleep(0.05)
        time.sleep(0.5)
        run.terminate()
        assert "the check is incomplete" in run.communicate(timeout=TIMEOUT)[1]
    report = json.loads(saved.read_text())
    (stop,) = report["refusals"]
    (kernel,) = (each for each in report["coverage"] if "endless" in each["kernel"])
    assert (run.returncode, kernel["checked"]["memory"]) == (-signal.SIGTERM, 0)
    assert [site["role"] for site in stop["sites"]] == ["thread", "launch"]
    assert stop["sites"][0]["stack"][0]["function"].startswith("endless")
    assert not json.loads(sarif.read_text())["runs"][0]["invocations"][0]["executionSuccessful"]


PADDED = """
__global__ void choose(int *out) {
    __shared__ int tile[32];
    if (tile[threadIdx.x])
        *out = 1;
}
int main() { int *out; cudaMalloc(&out, 4); choose<<<1, 32>>>(out); cudaFree(out); }
"""


def test_a_folder_named_cub_silences_nothing(tmp_path):
    source = tmp_path / "cub/block/mine.cu"
    source.parent.mkdir(parents=True)
    source.write_text(PADDED)
    assert check(build(source)).kinds == ["uninit"]
