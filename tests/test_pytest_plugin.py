"""pytest --warpcheck, as a project's tests meet it."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from harness import MODES, PROGRAMS, ROOT, TIMEOUT, WARPCHECK, build

PRELUDE = """import ctypes, subprocess, sys, pytest
kernels = ctypes.CDLL({library!r})
def test_correct(): kernels.run(8, 1)
"""
TESTS = """
@pytest.mark.parametrize("threads", [9, 8, 10])
def test_overrun(threads): kernels.run(threads, 1)
def test_both():
    kernels.run(9, 1)
    assert not "its own reason"
def test_nan(): kernels.run(1, 0)
def test_child():
    subprocess.run([sys.executable, "-c", "import ctypes; ctypes.CDLL({library!r}).run(9, 1)"])
@pytest.mark.xfail
def test_expected(): kernels.run(9, 1); assert False
@pytest.fixture
def untidy():
    yield
    kernels.run(9, 1)
def test_fixture(untidy): pass
def test_refused(): kernels.use_what_cannot_run()
def test_last(): kernels.run(8, 1)
"""


def run_pytest(folder, tests, *options, start=("-m", "pytest")):
    source = PROGRAMS / "workflows/for_pytest.cu"
    library = build(source, MODES["optimised"] + " -shared -Xcompiler -fPIC", "kernels.so")
    (folder / "test_it.py").write_text((PRELUDE + tests).format(library=str(library)))
    settings = {
        "PATH": f"{WARPCHECK.parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "python"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_PLUGINS": "pytest_warpcheck,xdist.plugin",
    }
    done = subprocess.run(
        [sys.executable, *start, "--junitxml=out.xml", *options],
        cwd=folder,
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    return done.returncode, done.stdout + done.stderr


def failures(folder):
    cases = ElementTree.parse(folder / "out.xml").iter("testcase")
    return {case.get("name"): each.text for case in cases for each in case}


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_finding_fails_the_test_that_caused_it(workers, tmp_path):
    status, output = run_pytest(tmp_path, TESTS, "--warpcheck", "-n", workers)
    failed = failures(tmp_path)
    assert "cannot check: cudaIpcOpenEventHandle" in failed.pop("test_refused"), output
    assert set(failed) == {
        f"test_{name}"
        for name in ["overrun[9]", "overrun[10]", "both", "child", "expected", "fixture"]
    }, output
    assert all("for_pytest.cu:3:" in text and "[out-of-bounds]" in text for text in failed.values())
    assert "its own reason" in failed["test_both"]
    assert "WarpcheckWarning" in output and status == 125


def test_options_and_suppressions_apply(tmp_path):
    (tmp_path / "known faults").write_text("out-of-bounds kernel fill*\n")
    (tmp_path / "pytest.ini").write_text(
        "[pytest]\naddopts = --warpcheck\nwarpcheck_options = --suppressions 'known faults'\n"
    )
    tests = "def test_known(): kernels.run(9, 1)"
    status, output = run_pytest(tmp_path, tests, "--warpcheck-options=--json run.json")
    assert (status, failures(tmp_path)) == (0, {}), output
    assert len(json.loads((tmp_path / "run.json").read_text())["suppressed"]) == 1


def test_a_warning_can_be_made_an_error(tmp_path):
    status, _ = run_pytest(tmp_path, "def test_nan(): kernels.run(1, 0)", "--warpcheck", "-Werror")
    assert status == 1 and "[nan]" in failures(tmp_path)["test_nan"]


def test_a_fault_outside_any_test_fails_the_run(tmp_path):
    status, output = run_pytest(tmp_path, "kernels.run(9, 1)", "--warpcheck")
    assert (status, failures(tmp_path)) == (1, {}) and "[out-of-bounds]" in output


def test_a_program_that_calls_pytest_is_not_run_twice(tmp_path):
    script = "import pytest; exit(pytest.main(['--warpcheck']))"
    status, output = run_pytest(tmp_path, "", start=["-c", script])
    assert status == pytest.ExitCode.USAGE_ERROR and "put warpcheck in front" in output
