"""Scripted IDEs, over GDB/MI and the Debug Adapter Protocol."""

import json
import os
import re
import subprocess
import time

import pytest
from debugging import TOUR, at, tour
from harness import TIMEOUT, WARPCHECK
from pygdbmi.gdbcontroller import GdbController

WARPCHECK_GDB = WARPCHECK.with_name("warpcheck-gdb")


def named(block, thread):
    return f"CUDA block ({block},0,0) thread ({thread},0,0)"


class Ide:
    def __init__(self):
        self.gdb = GdbController([str(WARPCHECK_GDB), "--nx", "--quiet", "--interpreter=mi3"])

    def send(self, command, until="done"):
        records, deadline = (
            self.gdb.write(command, read_response=False) or [],
            time.time() + TIMEOUT,
        )
        while not (found := [each for each in records if each["message"] in (until, "error")]):
            assert time.time() < deadline, records
            records += self.gdb.get_gdb_response(0.1, raise_error_on_timeout=False)
        assert found[0]["message"] == until, found
        self.records = records
        return found[0]["payload"]


@pytest.fixture
def ide():
    client = Ide()
    client.send(f"-file-exec-and-symbols {tour()}")
    yield client
    client.gdb.exit()


def test_mi_gives_places_frames_and_variables(ide):
    ide.send(f"-break-insert -f {TOUR}:{at('launch')}")
    ide.send("-exec-run", "stopped")
    frame = ide.send("-exec-step", "stopped")["frame"]
    assert (frame["fullname"], frame["line"]) == (str(TOUR), str(at("first")))
    ide.send(f'-break-insert -c "i == 70" {TOUR}:{at("read")}')
    stop = ide.send("-exec-continue", "stopped")
    assert (stop["reason"], stop["frame"]["line"]) == ("breakpoint-hit", str(at("read")))
    stack = ide.send("-stack-list-frames")["stack"]
    assert [each["func"] for each in stack] == ["tour<float>", "run_tour", "main"]
    variables = ide.send("-stack-list-variables --all-values")["variables"]
    assert {"name": "digits", "value": "{70, 2, 3}"} in variables
    assert ide.send("-var-create v * mixed.y")["value"] == "70"
    stop = ide.send("-exec-next", "stopped")
    assert (stop["reason"], stop["frame"]["line"]) == ("end-stepping-range", str(at("branch")))


def test_mi_stops_at_a_finding(ide):
    ide.send("-exec-arguments overflow")
    frame = ide.send("-exec-run", "stopped")["frame"]
    assert (frame["fullname"], frame["line"]) == (str(TOUR), str(at("overflow")))


def mi_stop_in_thread_70(ide):
    """Returns the threads' IDs by name."""
    ide.send(f'-break-insert -t -c "i == 70" {TOUR}:{at("branch")}')
    ide.send("-exec-run", "stopped")
    return {each["name"]: each["id"] for each in ide.send("-thread-info")["threads"]}


def test_mi_picks_a_thread_reads_its_variables_and_steps_back(ide):
    def value(expression, options=""):
        return ide.send(f"-data-evaluate-expression {options} {expression}")["value"]

    ids = mi_stop_in_thread_70(ide)
    assert list(ids) == [named(1, n) for n in (6, *range(6), *range(7, 33))]
    stopped, ninth = ids[named(1, 6)], ids[named(1, 9)]
    assert value("i", f"--thread {ninth} --frame 0") == "73"
    ide.send(f"-var-create --thread {ninth} --frame 0 theirs * digits")
    assert value("i") == value("i", f"--thread {stopped} --frame 0") == "70"
    assert ide.send("-var-list-children --all-values theirs")["children"][0]["value"] == "73"
    assert ide.send(f"-thread-select {ninth}")["new-thread-id"] == ninth
    assert ide.send("-thread-info")["current-thread-id"] == ninth and value("i") == "73"
    assert "reverse" in ide.send("-list-target-features")["features"]
    stop = ide.send(f"-exec-next --thread {ninth} --reverse", "stopped")
    assert (stop["reason"], stop["frame"]["line"]) == ("end-stepping-range", str(at("read")))
    assert value("i", f"--thread {stop['thread-id']} --frame 0") == "73"
    assert ide.send("-exec-continue --reverse", "stopped")["frame"]["line"] == str(at("first"))
    assert ide.send("-exec-next", "stopped")["frame"]["line"] == str(at("digits"))
    assert "not a CUDA thread" in ide.send("-stack-list-frames --thread 100999", "error")["msg"]


def test_mi_hears_of_a_move_and_of_the_end(ide):
    mi_stop_in_thread_70(ide)
    ide.send("-var-create v * i")
    ide.send('-interpreter-exec console "cuda thread 41"')
    assert any(each["message"] == "thread-selected" for each in ide.records)
    assert ide.send("-var-update --all-values v")["changelist"][0]["value"] == "105"
    assert ide.send("-thread-info")["threads"][0]["name"] == named(1, 41)
    ide.send("-exec-continue", "stopped")
    assert ide.send("-thread-info")["threads"] == []


class Adapter:
    def __init__(self):
        command = ["timeout", str(TIMEOUT), WARPCHECK_GDB, "--nx", "--interpreter=dap"]
        self.gdb = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.count, self.unread = 0, []

    def post(self, command, **arguments):
        self.count += 1
        request = {"seq": self.count, "type": "request", "command": command}
        text = json.dumps(request | {"arguments": arguments})
        self.gdb.stdin.write(f"Content-Length: {len(text)}\r\n\r\n{text}".encode())
        self.gdb.stdin.flush()

    def wait_for(self, key, value):
        while not (found := [each for each in self.unread if each.get(key) == value]):
            length = int(self.gdb.stdout.readline().split()[1])
            self.unread.append(json.loads(self.gdb.stdout.read(2 + length)))
        self.unread.remove(found[0])
        assert found[0].get("success", True), found[0]
        return found[0].get("body")

    def ask(self, command, **arguments):
        self.post(command, **arguments)
        return self.wait_for("request_seq", self.count)

    def frame(self, thread):
        return self.ask("stackTrace", threadId=thread)["stackFrames"][0]

    def children(self, parent):
        found = self.ask("variables", variablesReference=parent["variablesReference"])
        return {each["name"]: each for each in found["variables"]}

    def locals(self, frame):
        scopes = self.ask("scopes", frameId=frame["id"])["scopes"]
        return self.children(next(each for each in scopes if each["name"] == "Locals"))


@pytest.fixture
def adapter():
    version = subprocess.check_output([os.environ.get("WARPCHECK_GDB", "gdb"), "--version"])
    if int(re.findall(rb"(\d+)\.\d", version.splitlines()[0].split()[-1])[0]) < 14:
        pytest.skip("gdb speaks DAP from version 14 on; name one in WARPCHECK_GDB")
    client = Adapter()
    yield client
    client.gdb.communicate()


def test_dap_picks_a_thread_reads_its_variables_and_steps_back(adapter):
    assert adapter.ask("initialize", adapterID="gdb")["supportsStepBack"]
    adapter.post("launch", program=str(tour()))
    stop_here = {"line": at("branch"), "condition": "i == 70"}
    adapter.ask("setBreakpoints", source={"path": str(TOUR)}, breakpoints=[stop_here])
    adapter.ask("configurationDone")
    stopped = adapter.wait_for("event", "stopped")["threadId"]
    ids = {each["name"]: each["id"] for each in adapter.ask("threads")["threads"]}
    assert len(ids) == 33 and ids[named(1, 6)] == stopped
    own, ninth = adapter.frame(stopped), adapter.frame(ids[named(1, 9)])
    theirs = adapter.locals(ninth)
    assert (theirs["i"]["value"], adapter.locals(own)["i"]["value"]) == ("73", "70")
    assert adapter.children(theirs["mixed"])["y"]["value"] == "73"
    assert adapter.ask("evaluate", expression="i", frameId=own["id"])["result"] == "70"

    adapter.ask("stepBack", threadId=ids[named(1, 9)])
    assert adapter.wait_for("event", "stopped")["reason"] == "step"
    frame = adapter.frame(stopped)
    assert (frame["line"], adapter.locals(frame)["i"]["value"]) == (at("read"), "73")

    adapter.ask("evaluate", expression="cuda thread 41", context="repl", frameId=frame["id"])
    adapter.wait_for("event", "stopped")
    assert adapter.locals(adapter.frame(stopped))["i"]["value"] == "105"
    adapter.ask("reverseContinue", threadId=stopped)
    adapter.wait_for("event", "stopped")
    assert adapter.frame(stopped)["line"] == at("first")
    adapter.ask("next", threadId=stopped)
    adapter.wait_for("event", "stopped")
    assert adapter.frame(stopped)["line"] == at("digits")
