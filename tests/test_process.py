"""The program, its signals and its children behave as they do without warpcheck."""

import json
import os
import signal
import subprocess
import sys

import pytest
from harness import LIBRARIES, MODES, PROGRAMS, TIMEOUT, WARPCHECK, build, check, line_of, started

HOST = PROGRAMS / "host"
OVERRUNS = 2 * (64 * 256 - 100)


@pytest.fixture
def program():
    return build(HOST / "process.cu")


def test_arguments_input_and_preload_reach_the_program(program):
    run = check("--", program, "echo", "--jobs 2", input="typed", env={"LD_PRELOAD": "libm.so.6"})
    arguments, preload, typed = run.stdout.splitlines()[-1].split("|")
    assert (arguments, preload.split(":")[0], typed) == ("--jobs 2", "libm.so.6", "typed")


@pytest.mark.parametrize(("action", "status"), [("", 1), ("exit", 7), ("abort", -signal.SIGABRT)])
def test_findings_and_output_survive_any_ending(program, action, status):
    run = check(program, action)
    assert (run.status, run.stdout) == (status, "from the kernel\n" * 2)
    assert [finding["count"] for finding in run.findings] == [OVERRUNS]
    assert ("leaks were not checked" in run.stderr) == (action == "abort")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupted_run_is_reported(program, number, tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with started("--json", tmp_path / "run.json", program, "hang", **pipes) as run:
        assert [run.stdout.readline() for _ in range(2)] == ["from the kernel\n"] * 2
        run.send_signal(number)
        _, report = run.communicate(timeout=TIMEOUT)
    assert run.returncode == -number
    assert "[out-of-bounds]" in report
    assert len(json.loads((tmp_path / "run.json").read_text())["findings"]) == 1


def test_programs_own_fault_handler_still_runs(program):
    run = check(program, "handler")
    assert run.kinds == ["host-access", "out-of-bounds"]
    assert "recovered" in run.stdout


def test_closing_every_descriptor_loses_nothing(program):
    assert [finding["count"] for finding in check(program, "close").findings] == [OVERRUNS]


def test_cuda_fails_in_a_forked_child_as_on_hardware(program):
    run = check(program, "fork")
    assert "child: 3" in run.stdout
    assert run.kinds == ["api-error", "out-of-bounds"]


def test_children_are_checked_and_merged(program):
    run = check("sh", "-c", f"{program} & {program}; wait")
    assert (run.status, [finding["count"] for finding in run.findings]) == (1, [2 * OVERRUNS])


def test_shared_runtime_needs_none_of_nvidias_libraries():
    run = check(build(HOST / "process.cu", MODES["optimised"] + " -cudart shared -Xlinker -s"))
    assert (run.status, run.kinds) == (1, ["out-of-bounds"])


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_library_is_checked_whether_linked_or_opened(runtime):
    source = HOST / "library.cu"
    library = build(source, f"-lineinfo -shared -Xcompiler -fPIC -cudart {runtime}", "libk.so")
    link = f"-L{library.parent} -lk -Xlinker -rpath={library.parent},--allow-shlib-undefined"
    opener = [sys.executable, "-c", f"import ctypes; ctypes.CDLL('{library}').run()"]
    for command in [[build(HOST / "library_user.cu", link)], opener]:
        (finding,) = check(*command).findings
        assert finding["sites"][0]["stack"][0]["line"] == line_of(source, "// the overrun")


@pytest.mark.parametrize(("stream", "kinds"), [("legacy", []), ("per-thread", ["race"])])
def test_default_stream_follows_the_build(stream, kinds):
    assert check(build(HOST / "default_streams.cu", f"--default-stream {stream}")).kinds == kinds


def test_library_exports_nothing_that_a_program_might_define():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARIES / "libwarpcheck.so"])
    rows = (line.split() for line in listing.decode().splitlines())
    names = [name.split("@")[0] for _, kind, name in rows if kind != "A"]  # A is a version
    assert {"cudaMalloc", "cuInit", "cudaMemcpy_ptds", "cudaGraphLaunch"} <= set(names)
    for_tools = ("InitializeInjectionNvtx", "kokkosp_")
    assert [n for n in names if not n.startswith(("cu", "__cuda", "warpcheck_", *for_tools))] == []


def test_tree_works_from_a_path_with_spaces(program, tmp_path):
    tree = tmp_path / "my tools"
    tree.mkdir()
    subprocess.run(["cp", "-a", WARPCHECK.parent, LIBRARIES.parent, tree], check=True)
    done = subprocess.run([tree / "bin/warpcheck", program], capture_output=True, cwd=os.sep)
    assert (done.returncode, b"[out-of-bounds]" in done.stderr) == (1, True)
