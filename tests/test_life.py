"""However the program and its descendants start and end, the report and the status are true."""

import json
import os
import resource
import signal
import subprocess
import sys

import pytest
from harness import LIBRARIES, PROGRAMS, TIMEOUT, WARPCHECK, build, check, started

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
STACKED = {"WARPCHECK_DRIVER": str(LIBRARIES / "libcuda.so.1")}


@pytest.fixture
def program():
    return build(PROGRAMS / "host/life.cu", "-arch=sm_80 -lineinfo -g -cudart shared")


def overruns(report):
    return sum(f["count"] for f in report["findings"] if f["kind"] == "out-of-bounds")


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            exiting = 4  # among the flags; a zombie has it too
            return not int(status.read().rpartition(")")[2].split()[6]) & exiting
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize(
    ("words", "count"),
    [
        ("overrun _exit", 1),
        ("overrun exec true", 1),
        ("overrun exec SELF overrun", 2),
        ("clearenv overrun", 1),
        ("fork overrun", 1),
        ("version fork overrun", 1),
        ("overrun children", 13),
        ("daemon daemon overrun", 1),
        ("daemon correct close sleep 2300 overrun", 1),
        ("correct exec SELF daemon sleep 2300 overrun", 1),
    ],
)
def test_no_finding_is_lost(program, words, count):
    run = check(program, *(program if word == "SELF" else word for word in words.split()))
    assert (run.status, run.kinds, overruns(run.report)) == (1, ["out-of-bounds"], count)


def test_fork_while_other_threads_launch(program):
    run = check("--jobs", "2", program, "busy")
    assert (run.stdout, [(f["kind"], f["count"]) for f in run.findings]) == (
        "",
        [("api-error", 100)],
    )


@pytest.mark.parametrize("engine", ["cpu", "gpu"])
def test_child_with_an_environment_of_its_own_is_checked(engine):
    script = "import subprocess; subprocess.run('env', env={'PYTHONPATH': 'mine', 'A': 'b'})"
    shown = check("--engine", engine, sys.executable, "-c", script, env=STACKED).stdout
    settings = dict(line.split("=", 1) for line in shown.splitlines())
    assert (settings["A"], settings["PYTHONPATH"].split(":")[0]) == ("b", "mine")
    assert settings["PYTHONPATH"].endswith("warpcheck/python")
    assert {"LD_AUDIT", "WARPCHECK_SOCKET", "WARPCHECK_CHECKS"} <= set(settings)
    assert check("env", "-i", "WARPCHECK_KEEP=", "env").stdout == "WARPCHECK_KEEP=\n"


def test_other_daemons_are_named_and_not_waited_for(program):
    run = check("sh", "-c", f"sleep 600 >&- 2>&- & echo $!; {program} correct")
    os.kill(int(run.stdout), signal.SIGKILL)
    assert (run.status, "the program left sleep running" in run.stderr) == (0, True)
    logged = f"{WARPCHECK} {program} correct 2> >(cat)"
    assert "left" not in subprocess.run(["bash", "-c", logged], **PIPES).stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
@pytest.mark.parametrize("target", ["program", "warpcheck", "group"])
def test_signal(program, target, number, tmp_path):
    saved = tmp_path / "run.json"
    words = ["--json", saved, program, "overrun", "say", "hang"]
    with started(*words, start_new_session=True, **PIPES) as run:
        pid = int(run.stdout.readline())
        os.kill({"program": pid, "warpcheck": run.pid, "group": -run.pid}[target], number)
        _, text = run.communicate(timeout=TIMEOUT)
    report = json.loads(saved.read_text())
    assert run.returncode == -number
    if number == signal.SIGKILL and target != "program":
        assert "the run was killed" in report["refusals"][0]["message"]
    else:
        assert (overruns(report), report["signal"], "[out-of-bounds]" in text) == (1, number, True)


@pytest.mark.parametrize(("script", "status"), [("{}; :", -signal.SIGTERM), ("{} &", 125)])
def test_signal_reaches_what_a_script_left_running(program, script, status):
    with started(
        "sh", "-c", script.format(f"{program} overrun sleep 300 say hang"), **PIPES
    ) as run:
        pid = int(run.stdout.readline())
        run.terminate()
        _, text = run.communicate(timeout=TIMEOUT)
    assert (run.returncode, "[out-of-bounds]" in text, is_running(pid)) == (status, True, False)


def test_hang_up_of_the_terminal_reaches_the_program(program, tmp_path):
    terminal, inner = os.openpty()
    command = ["setsid", "-c", WARPCHECK, "--json", "run.json", program, "overrun", "say", "hang"]
    streams = {"stdin": inner, "stdout": subprocess.PIPE}
    with subprocess.Popen(["env", "--default-signal", *command], cwd=tmp_path, **streams) as run:
        run.stdout.readline()
        os.close(terminal)
        assert run.wait(TIMEOUT) == -signal.SIGHUP
    os.close(inner)
    assert overruns(json.loads((tmp_path / "run.json").read_text())) == 1


def test_under_timeout(program):
    command = ["timeout", "600", WARPCHECK, program, "overrun", "say", "hang"]
    with subprocess.Popen(command, **PIPES) as run:
        run.stdout.readline()
        run.send_signal(signal.SIGALRM)
        _, text = run.communicate(timeout=TIMEOUT)
    assert (run.returncode, "[out-of-bounds]" in text) == (124, True)


@pytest.mark.parametrize("closed", [[0], [1], [2], [0, 1, 2]])
def test_closed_standard_descriptors(program, closed):
    def prepare():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        for descriptor in closed:
            os.close(descriptor)

    run = check(program, "overrun", "say", "overrun", preexec_fn=prepare)
    assert (run.status, overruns(run.report)) == (1, 2)
