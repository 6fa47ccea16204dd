"""What warpcheck cannot do ends in status 125, with the cause and a remedy."""

import subprocess
import sys

import pytest
from harness import PROGRAMS, ROOT, WARPCHECK, build, check, line_of

HOST = PROGRAMS / "host"


def assert_refused(run, *phrases):
    assert run.status == 125
    assert len(run.report["refusals"]) == 1, run.stderr
    assert [phrase for phrase in phrases if phrase not in run.stderr] == [], run.stderr


@pytest.mark.parametrize(
    "flags",
    ["-gencode arch=compute_80,code=sm_80", "-gencode arch=compute_80,code=sm_80 -rdc=true"],
)
def test_no_ptx(flags):
    run = check(build(HOST / "process.cu", flags))
    assert_refused(run, "no PTX", "-arch=sm_80", "was not fully checked")


def test_stripped_static_runtime():
    assert_refused(check(build(HOST / "process.cu", "-Xlinker -s")), "stripped", "-cudart shared")


def test_runtime_of_another_toolkit(tmp_path):
    older = tmp_path / "older"
    markers = ["-N", "cudaLogsCurrent", "-N", "cudaGetDeviceProperties_v2"]
    subprocess.run(["objcopy", *markers, build(HOST / "process.cu"), older], check=True)
    assert_refused(check(older), "not supported", "13")


def test_another_processor(tmp_path):
    image = bytearray(build(HOST / "process.cu").read_bytes())
    image[18] = 183  # EM_AARCH64
    (tmp_path / "arm").write_bytes(image)
    (tmp_path / "arm").chmod(0o755)
    assert_refused(check(tmp_path / "arm"), "another processor", "x86-64")


def test_no_cuda_call():
    assert_refused(check("false"), "no CUDA call")
    assert_refused(check(build(HOST / "process.cu"), "idle"), "no CUDA call")


def test_missing_program():
    assert_refused(check("./absent"), "No such file")


def test_unsupported_instruction_only_when_reached():
    source = HOST / "unsupported.cu"
    assert check(build(source), "neither").status == 0
    run = check(build(source), "instruction")
    assert_refused(
        run, "txq.num_samples", f"unsupported.cu:{line_of(source, '// the instruction')}:"
    )
    assert run.report["coverage"][0]["checked"]["memory"] == 0


def test_unimplemented_call():
    source = HOST / "unsupported.cu"
    run = check(build(source), "call")
    assert_refused(run, "cudaIpcGetMemHandle", f"unsupported.cu:{line_of(source, '// the call')}:")
    assert run.stdout == "cudaErrorNotSupported\n"


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (".version 12.0\n", "newer than this warpcheck"),
        (".version 9.9\n.entry k() .novel 2 {}", "does not know the directive at '.novel'"),
        (".version 9.9\n.novel 2;", "does not know the directive at '.novel'"),
        (".version 8.0\n.entry k( {", "line 2 of the PTX"),
    ],
)
def test_unusable_ptx(text, phrase, tmp_path):
    (tmp_path / "k.ptx").write_text(text)
    runner = [sys.executable, ROOT / "tests/conformance/driver.py"]
    assert_refused(check(*runner, tmp_path / "k.ptx", "1", "1", "1"), phrase)


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ([], "no program given"),
        (["--frobnicate", "true"], "unknown option '--frobnicate'"),
        (["--jobs"], "--jobs needs a value"),
        (["--jobs", "0", "true"], "from 1 to"),
        (["--checks", "memory,rase", "true"], "'rase'"),
        (["run", "--engine", "gpu", "true"], "--engine cpu"),
        (["--json", "/absent/run.json", "true"], "cannot write /absent/run.json"),
    ],
)
def test_bad_command_line(arguments, phrase):
    done = subprocess.run([WARPCHECK, *arguments], capture_output=True, text=True)
    assert (done.returncode, phrase in done.stderr) == (125, True), done.stderr


def test_full_disk_is_no_clean_run():
    command = [WARPCHECK, "--json", "/dev/full", build(HOST / "unsupported.cu"), "neither"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "No space left" in done.stderr) == (125, True)


def test_help_lists_every_option():
    done = subprocess.run([WARPCHECK, "--help"], capture_output=True, text=True, check=True)
    options = ["--engine", "--checks", "--jobs", "--json", "--strict"]
    assert [option for option in options if option not in done.stdout] == []
