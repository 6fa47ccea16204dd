"""A long run shows its findings as they come, and never inside a line of the program's.

The program waits for its input, so each test sees what is shown while it is still running.
"""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import contextmanager

import pyte
import pytest
from harness import TIMEOUT, started
from workflows import scenes, warpcheck

FINDING = "[out-of-bounds]"
QUIET_PERIOD = 3  # seconds, with time to spare
ROWS, COLUMNS = 40, 100


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def press_enter(run):
    run.stdin.write(b"\n")
    run.stdin.flush()


@contextmanager
def logged(way, path, *words):
    """Sends both outputs to the file, directly or by way of a pipe."""
    with open(path, "wb") as file:
        output = subprocess.PIPE if way == "pipe" else file
        with started(*words, stdin=subprocess.PIPE, stdout=output, stderr=subprocess.STDOUT) as run:
            copier = way == "pipe" and subprocess.Popen("cat", stdin=run.stdout, stdout=file)
            yield run
            run.stdin.close()
            run.wait(TIMEOUT)
            assert not copier or copier.wait(TIMEOUT) == 0


@pytest.mark.parametrize("way", ["pipe", "file"])
def test_finding_waits_for_the_end_of_the_programs_line(way, tmp_path):
    log = tmp_path / "log"
    words = scenes("=step 1...", "harmless", "loose", "loose", "wait", "= done\n", "wait", "=end")
    with logged(way, log, *words) as run:
        wait_until(log.read_text)
        time.sleep(QUIET_PERIOD)
        assert log.read_text() == "step 1..."
        press_enter(run)
        wait_until(lambda: "help:" in log.read_text())
    first, headline, *_, end, reminder, _, summary = log.read_text().splitlines()
    assert (first, end, headline.endswith(FINDING)) == ("step 1... done", "end", True)
    assert reminder.startswith("warpcheck: shown above: out-of-bounds at ")
    assert reminder.endswith("seen 2 times in all")
    assert summary.startswith("warpcheck: 1 error in 3 launches")
    assert (log.read_text().count(FINDING), "[race]" in log.read_text()) == (1, False)


def test_progress_bar_does_not_hold_findings_back(tmp_path):
    log = tmp_path / "log"
    with logged("pipe", log, *scenes("=\r10%", "total", "wait", "=\r20%", "wait")) as run:
        wait_until(log.read_bytes)
        time.sleep(QUIET_PERIOD)
        press_enter(run)
        wait_until(lambda: log.read_bytes().endswith(b"\r20%"))
        assert log.read_bytes().startswith(b"\r10%\n")
        assert b"[race]" in log.read_bytes()


def test_log_file_gets_findings_and_then_the_whole_report(tmp_path):
    log = tmp_path / "log"
    with started("--log-file", log, *scenes("loose", "wait"), stdin=subprocess.PIPE) as run:
        wait_until(lambda: log.exists() and FINDING in log.read_text())
        assert "still going" in log.read_text()
        run.stdin.close()
        assert run.wait(TIMEOUT) == 1
    assert log.read_text() == warpcheck(*scenes("loose")).stderr


def test_pipe_passes_much_output_unchanged():
    program = ["sh", "-c", '"$0" total; seq 300000 >&2', scenes()[-1]]
    assert warpcheck(*program).stderr.startswith("".join(f"{n + 1}\n" for n in range(300000)))


def test_process_that_is_left_running_keeps_its_output(tmp_path):
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    program = ["sh", "-c", '"$0" total; (read _ <"$1"; echo late >&2) &', scenes()[-1], gate]
    with started(*program, stderr=subprocess.PIPE) as run:
        run.wait(TIMEOUT)
        gate.write_text("\n")
        assert run.stderr.read().endswith(b")\nlate\n")


class Terminal:
    def __init__(self):
        self.ours, self.theirs = pty.openpty()
        fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.stream = pyte.ByteStream(self.screen)

    def start(self, *words):
        environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""}
        outputs = {"stdout": self.theirs, "stderr": self.theirs}
        return started(*words, stdin=subprocess.PIPE, env=environment, **outputs)

    def rows_once(self, text):
        while text not in "".join(self.screen.display):
            assert select.select([self.ours], [], [], TIMEOUT)[0], self.screen.display
            self.stream.feed(os.read(self.ours, 1 << 16))
        return [row.rstrip() for row in self.screen.display]


def test_terminal_keeps_the_programs_line_whole_and_the_status_apart():
    terminal = Terminal()
    words = scenes("=" + "old\n" * ROWS + "step 1...", "loose", "wait", "= done\n", "=end\n")
    with terminal.start(*words) as run:
        rows = terminal.rows_once("1 launch, 1 error")
        assert rows[-1].startswith("warpcheck: ")
        terminal.rows_once("help:")
        run.stdin.close()
        rows = terminal.rows_once("not checked: leak")
    text = "\n".join(rows)
    assert "use '<'\n\nstep 1... done\nend\nwarpcheck: shown above" in text
    assert ("1 launch, 1 error" in text, terminal.screen.margins in (None, (0, ROWS - 1))) == (
        False,
        True,
    )
    assert any(cell.fg == "red" for row in terminal.screen.buffer.values() for cell in row.values())


def test_long_launch_shows_the_time_left():
    terminal = Terminal()
    with terminal.start("--jobs", "1", *scenes("slow")) as run:
        status = terminal.rows_once(" left, in slow")[-1]
        run.send_signal(signal.SIGINT)
        terminal.rows_once("the check is incomplete")
    assert " 1 launch, no errors; block " in status
    assert " of 1,000,000, about " in status
