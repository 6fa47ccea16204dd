"""Breakpoints, watchpoints, findings and the focus."""

import re

from debugging import at, debug, focus_shown, functions_in, line_shown, place, stop_shown, tour


def test_plain_breakpoint_stops_for_the_first_thread_and_then_the_focus():
    session = debug(tour(), f"break {place('body')}", "run", *["continue"] * 6, arguments=["twice"])
    *stops, end = [session["run"], *session.each("continue")]
    assert [stop_shown(each) for each in stops] == [(at("body"), 0, 0)] * 6
    assert "kernel 1, grid 2" in stops[3]
    assert "exited normally" in end


def test_breakpoint_that_the_focused_thread_never_reaches():
    session = debug(tour(), "break tour", f"break {place('odd')}", "run", "continue")
    assert stop_shown(session["continue"]) == (at("odd"), 0, 1)


def test_stop_every_warp():
    commands = ["set cuda stop_every_warp on", f"break {place('store')}", "run", *["continue"] * 4]
    session = debug(tour(), *commands)
    *stops, end = [session["run"], *session.each("continue")]
    assert list(map(focus_shown, stops)) == [(0, 0), (0, 32), (1, 0), (1, 32)]
    assert "exited normally" in end


def test_conditions_are_tried_for_every_thread():
    session = debug(
        tour(),
        f"break {place('fill')} if i % 50 == 7 && table[i % 4] != 20",
        f"break {place('branch')} if sum > 136.5 && blockIdx.x == 1",
        "run",
        *["continue"] * 4,
    )
    *stops, end = [session["run"], *session.each("continue")]
    expected = [
        (at("fill"), 0, 7),
        (at("fill"), 1, 43),
        (at("branch"), 1, 62),
        (at("branch"), 1, 63),
    ]
    assert list(map(stop_shown, stops)) == expected
    assert "exited normally" in end


def test_dprintf_prints_for_every_thread():
    session = debug(tour(), f'dprintf {place("odd")},"<%d>",i', "run")
    assert sorted(map(int, re.findall(r"<(\d+)>", session["run"]))) == list(range(1, 128, 2))


def test_condition_finds_the_last_of_a_million_threads():
    condition = "blockIdx.x == gridDim.x - 1 && threadIdx.x == 255"
    commands = [f"break {place('number')} if {condition}", "run", "print x", "cuda block 3"]
    session = debug(tour(), *commands, arguments=["million"])
    assert stop_shown(session["run"]) == (at("number"), 4095, 255)
    assert session.value("x") == str(2**20 - 1)
    assert "has exited" in session["cuda block 3"]


def test_a_kernel_may_share_its_name_with_our_own_code():
    session = debug(tour(), "break start", "run", "bt", arguments=["overflow"])
    assert functions_in(session["bt"]) == ["start", "main"]


def test_switching_focus():
    choices = ["cuda block 1 thread 37", "cuda warp 0 lane 3", "cuda kernel 0 block (0,0,0)"]
    commands = [part for choice in choices for part in (choice, "print i")]
    mistakes = ["cuda thread 64", "cuda block 2", "cuda kernel 5", "cuda nonsense"]
    session = debug(
        tour(), "cuda thread", f"break {place('store')}", "run", *commands, *mistakes,
        "cuda block thread lane", "next",
    )  # fmt: skip
    assert "not set on any active CUDA kernel" in session["cuda thread"]
    assert session.values("i") == ["101", "67", "3"]
    assert [session[each].split()[0] for each in mistakes] == ["There"] * 3 + ["Cannot"]
    assert session["cuda block thread lane"] == "block (0,0,0), thread (3,0,0), lane 3\n"
    assert stop_shown(session["next"]) == (at("count"), 0, 3)


def test_focus_in_two_dimensions():
    commands = ["cuda block (1,1) thread (2,3)", "print x * 10 + y", "cuda print y"]
    session = debug(tour(), f"break {place('number')}", "run", *commands, arguments=["grid"])
    assert session.value("x * 10 + y") == "67"
    assert session["cuda print y"].splitlines()[0] == "threads (0,0,0)-(3,0,0): 4"


def test_info_cuda_and_cuda_print():
    tables = ["devices", "kernels", "blocks", "warps", "lanes", "threads"]
    session = debug(
        tour(),
        "info cuda kernels",
        "break half_of",
        "run",
        *[f"info cuda {each}" for each in tables],
        "cuda print number / 8",
        "up",
        "cuda print -block i / 48",
        "print i",
    )

    def focused_row(table):
        (row,) = re.findall(r"^\* (.*)", session[f"info cuda {table}"], re.MULTILINE)
        return row.split()

    assert session.each("info cuda kernels")[0] == "No CUDA kernels.\n"
    assert focused_row("devices")[0] == "0"
    assert focused_row("kernels")[4:7] == ["(2,1,1)", "(64,1,1)", "tour<float>(float*,"]
    assert focused_row("blocks") == ["(0,0,0)", "(1,0,0)", "2", "running"]
    assert focused_row("warps")[:3] == ["0", "0x55555555", "0xaaaaaaaa"]
    assert focused_row("lanes")[:3] == ["0", "active", "(0,0,0)"]
    assert session["info cuda lanes"].count("divergent") == 16
    assert focused_row("threads")[:5] == ["(0,0,0)"] * 4 + ["1"]
    by_lane = session["cuda print number / 8"].splitlines()
    assert by_lane[:2] == ["thread 0: 0", "thread 1: <in another function>"]
    assert session["cuda print -block i / 48"] == "threads 0-47: 0\nthreads 48-63: 1\n"
    assert session.value("i") == "0"


def test_break_on_launch():
    commands = ["set cuda break_on_launch application", "run", "continue", "continue"]
    session = debug(tour(), *commands, arguments=["twice"])
    again, end = session.each("continue")
    assert stop_shown(session["run"]) == stop_shown(again) == (at("first"), 0, 0)
    assert "exited normally" in end


def test_watch_shared_and_global_memory_from_a_kernel():
    commands = ["watch tile[9]", "continue", "delete", "watch out[70]", "continue", "delete"]
    session = debug(tour(), "tbreak tour", "run", *commands, "watch out[i + 40]", "continue")
    shared, fixed, relative = session.each("continue")
    assert stop_shown(shared) == (at("fill"), 0, 9) and "New value = 40" in shared
    assert stop_shown(fixed) == (at("store"), 1, 6) and "New value = 187" in fixed
    assert stop_shown(relative) == (at("store"), 1, 46)


def test_watch_from_host_code():
    session = debug(
        tour(),
        f"break {place('launch')}",
        "run",
        "watch out[100]",
        "watch counter",
        "continue",
        "continue",
    )
    buffer, variable = session.each("continue")
    assert stop_shown(buffer) == (at("store"), 1, 36) and "Old value = 0" in buffer
    assert line_shown(variable) == at("count") and "New value = 32" in variable


def test_watch_a_large_range_and_a_local():
    commands = ["watch sum", "continue", "delete", "watch tile", "continue"]
    session = debug(tour(), f"tbreak {place('body')} if i == 5", "run", *commands)
    local, array = session.each("continue")
    assert "New value = 5" in local and focus_shown(local) == (0, 5)
    assert line_shown(array) == at("fill") and "New value = {21, 32, 43, 54, 25" in array


def test_a_finding_stops_in_its_thread():
    session = debug(tour(), "run", "print i", "bt", "continue", arguments=["overflow"])
    assert "[out-of-bounds]" in session["run"]
    assert stop_shown(session["run"]) == (at("overflow"), 1, 36)
    assert session.value("i") == "100"
    assert functions_in(session["bt"]) == ["start", "main"]
    assert "exited normally" in session["continue"] and "1 error" in session["continue"]


def test_options_choose_the_checks():
    session = debug(tour(), "run", arguments=["overflow"], options=["--checks", "race"])
    assert "exited normally" in session["run"] and "checks: race" in session["run"]


def test_api_failures():
    policies = ["set cuda api_failures ignore", "run", "set cuda api_failures hide", "run"]
    session = debug(tour(), "run", "next", "continue", *policies, arguments=["failure"])
    stopped, ignored, hidden = session.each("run")
    assert "[api-error]" in stopped and line_shown(stopped) == at("failure")
    assert line_shown(session["next"]) in (at("failure"), at("after"))
    assert "[api-error]" in ignored and "exited normally" in ignored
    assert "[api-error]" not in hidden and "exited normally" in hidden
