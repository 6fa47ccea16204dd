"""A full disk or a closed pipe never passes for success, and destroys no report."""

import json
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import TIMEOUT, WARPCHECK, started
from workflows import FOLDER, faults, warpcheck

SAVED = FOLDER / "first_release.json"
FILES = ["--json", "--sarif", "--log-file", "--gen-suppressions"]
XML = "--tool=memcheck --xml --save"
OLD = "# an earlier file\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def with_room(size, *arguments):
    """Runs warpcheck where no file can grow past `size` bytes."""
    limit = (resource.RLIMIT_FSIZE, (size, size))
    return warpcheck(*arguments, preexec_fn=lambda: resource.setrlimit(*limit))


def with_streams(arguments, **streams):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([WARPCHECK, *arguments], text=True, timeout=TIMEOUT, **pipes | streams)


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_limit_on_file_size_hinders_no_run_that_fits():
    done = with_room(1 << 16, "--json", "run.json", faults(), "overrun")
    assert done.returncode == 1
    assert "seen 2 times" in done.stderr


@pytest.mark.parametrize(
    "command",
    [
        *(f"{option} out PROGRAM overrun" for option in [*FILES, XML]),
        *(f"report {option} out SAVED" for option in FILES),
        "--tool=memcheck --log-file out PROGRAM overrun",
        "doctor --json out PROGRAM",
    ],
)
def test_full_disk_leaves_the_old_file(command):
    words = [{"PROGRAM": faults(), "SAVED": SAVED}.get(word, word) for word in command.split()]
    with_room(len(OLD) + 4, *words)
    assert os.listdir() == []
    Path("out").write_text(OLD)
    done = with_room(len(OLD) + 4, *words)
    assert done.returncode == (255 if "=memcheck --log" in command else 125)
    assert "cannot write out: File too large; make room" in done.stdout + done.stderr
    assert "overrun" in done.stdout + done.stderr
    assert (os.listdir(), Path("out").read_text()) == (["out"], OLD)


def test_disk_that_fills_during_the_run_leaves_a_file_that_says_so():
    assert with_room(400, "--json", "run.json", faults(), "overrun").returncode == 125
    assert warpcheck("report", "run.json").returncode == 125


def test_report_that_replaces_its_input_keeps_it_on_a_full_disk():
    shutil.copy(SAVED, "run.json")
    assert with_room(400, "report", "run.json", "--json", "run.json").returncode == 125
    assert Path("run.json").read_text() == SAVED.read_text()


@pytest.mark.parametrize("option", ["--json", "--sarif", "--log-file", XML])
def test_killed_run_leaves_no_earlier_verdict(option):
    Path("out").write_text(OLD)
    with started(*option.split(), "out", "sh", "-c", "kill -KILL $PPID") as run:
        assert run.wait(TIMEOUT) == -signal.SIGKILL
    assert "the run was killed or is still going" in Path("out").read_text()


@pytest.mark.parametrize(
    "command",
    [
        "--help",
        "--version",
        "debug --help",
        "doctor PROGRAM",
        "doctor --json PROGRAM",
        "report SAVED",
        "symbolize SAVED",
        "--tool=memcheck PROGRAM",
        "--json /dev/stdout PROGRAM",
    ],
)
def test_stdout_that_cannot_be_written(command, closed_pipe):
    words = [{"PROGRAM": faults(), "SAVED": SAVED}.get(word, word) for word in command.split()]
    with open("/dev/full", "w") as full:
        for streams in [{"stdout": full}, {"preexec_fn": lambda: os.close(1)}]:
            done = with_streams(words, **streams)
            assert (done.returncode, "cannot write" in done.stderr) == (125, True)
    assert with_streams(words, stdout=closed_pipe).returncode in (125, -signal.SIGPIPE)


def test_stderr_that_cannot_be_written(closed_pipe):
    with open("/dev/full", "w") as full:
        for stream, status in [(full, 125), (closed_pipe, 1)]:
            done = with_streams(["--json", "run.json", faults(), "overrun"], stderr=stream)
            assert done.returncode == status
            assert len(json.loads(Path("run.json").read_text())["findings"]) == 1


def test_file_that_is_also_stdout_keeps_the_programs_output():
    with open("out", "w") as out:
        with_streams(["--log-file", "out", faults(), "overrun"], stdout=out)
    text = Path("out").read_text()
    assert text.startswith("done\n")
    assert "[out-of-bounds]" in text


def test_runs_that_share_a_file_leave_it_whole():
    command = [WARPCHECK, "--sarif", "out", "--log-file", "/dev/null", faults()]
    runs = [subprocess.Popen([*command, fault]) for fault in ["overrun", "race"] * 3]
    assert [run.wait(TIMEOUT) for run in runs] == [1] * 6
    assert (os.listdir(), len(json.loads(Path("out").read_text())["runs"][0]["results"])) == (
        ["out"],
        1,
    )
