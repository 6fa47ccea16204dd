"""Going backwards, and finding where a value came from."""

import os
import random
import re

import pytest
from debugging import FLAGS, at, debug, functions_in, line_shown, place, stop_shown, tour
from harness import PROGRAMS, build, check

HISTORY = PROGRAMS / "debug/history.cu"
BLOCK = 66  # in the second wave
STATE = (
    "print threadIdx.x",
    "bt",
    "info locals",
    "frame function wander",
    "python print(hash(bytes(gdb.inferiors()[0].read_memory("
    "gdb.parse_and_eval('cells'), 70 * 64 * 4))))",
    "print *total",
    "print tile",
    "frame 0",
)


def history():
    return build(HISTORY, FLAGS["debug"])


def states_in(session):
    def plain(output):
        return re.sub(r"^\$\d+ = |0x0000\w+ in ", "", output, flags=re.MULTILINE)

    return list(zip(*(map(plain, session.each(command)) for command in STATE), strict=True))


@pytest.mark.parametrize("seed", range(int(os.environ.get("DEBUG_SEEDS", "2"))))
def test_each_step_back_finds_the_state_that_the_step_forward_left(seed):
    steps, thread = 16, random.Random(seed).randrange(64)
    forward, back = ("step", "reverse-step") if seed % 2 else ("next", "reverse-next")
    session = debug(
        history(),
        f"tbreak {place('round', HISTORY)} if me == {BLOCK * 64 + thread}",
        "run",
        *STATE,
        *[forward, *STATE] * steps,
        *[back, *STATE] * steps,
        *[forward, *STATE] * (steps // 2),
        "delete",
        "continue",
        "continue",
        arguments=[str(seed)],
    )
    states = states_in(session)
    first = states[: steps + 1]
    assert len(set(first)) > steps // 2
    assert states[steps : 2 * steps + 1] == first[::-1]
    assert states[2 * steps :] == first[: steps // 2 + 1]
    assert re.findall(r"total \d+", check(history(), str(seed)).stdout)[0] in session.text
    assert session.text.count("wandered\n") == 1 and "no errors in 1 launch" in session.text


def test_back_through_calls_to_the_start():
    session = debug(
        tour(),
        f"tbreak {place('read')} if i == 70",
        "run",
        "reverse-step",
        "bt",
        "reverse-finish",
        "reverse-finish",
        "reverse-next 2",
        "reverse-continue",
        "continue",
        "continue",
        "reverse-step",
    )
    assert functions_in(session["bt"])[:2] == ["mix", "tour<float>"]
    out, refused = session.each("reverse-finish")
    assert stop_shown(out) == (at("call"), 1, 6) and "outermost" in refused
    assert line_shown(session["reverse-next 2"]) == at("barrier")
    assert "the launch starts here" in session["reverse-continue"]
    assert line_shown(session["reverse-continue"]) == at("first")
    assert stop_shown(session.each("continue")[0]) == (at("read"), 1, 6)
    assert "results 114 127 109" in session["continue"]
    assert "none is stopped" in session["reverse-step"]


def test_breakpoints_and_watchpoints_stop_on_the_way_back():
    session = debug(
        tour(),
        f"tbreak {place('end')} if i == 70",
        "run",
        "watch tile[9]",
        "reverse-continue",
        "delete",
        "watch sum",
        "reverse-continue",
        "delete",
        f"break {place('digits')} if i == 3",
        "reverse-continue",
    )
    shared, local, breakpoint = session.each("reverse-continue")
    assert stop_shown(shared) == (at("fill"), 1, 9) and "Old value = 104\nNew value = 0" in shared
    assert stop_shown(local) == (at("body"), 1, 9) and "Old value = 84\nNew value = 77" in local
    assert stop_shown(breakpoint) == (at("digits"), 0, 3)


def test_origin_leads_from_thread_to_thread_and_out_of_the_launch():
    origins = ["result", "tile[63]", "rounds", "out[5]"]
    session = debug(
        tour(),
        f"tbreak {place('branch')}",
        "run",
        *[f"cuda origin {each}" for each in origins],
    )
    assert stop_shown(session["cuda origin result"]) == (at("read"), 0, 0)
    assert stop_shown(session["cuda origin tile[63]"]) == (at("fill"), 0, 63)
    assert "an argument of the launch" in session["cuda origin rounds"]
    assert re.search(r"by cudaMemset at .*tour\.cu:\d+", session["cuda origin out[5]"])


def test_origin_reaches_an_earlier_wave():
    session = debug(
        history(),
        f"tbreak {place('end', HISTORY)} if blockIdx.x == {BLOCK}",
        "run",
        "cuda origin cells[3 * 64 + 5]",
        "print round",
        arguments=["1"],
    )
    assert stop_shown(session["cuda origin cells[3 * 64 + 5]"]) == (at("cell", HISTORY), 3, 5)
    assert session.value("round") == "5"


def test_a_race_leads_to_its_other_access():
    session = debug(history(), "run", "cuda race", "continue", "continue", arguments=["race"])
    assert stop_shown(session["run"]) == (at("take", HISTORY), 0, 0)
    assert stop_shown(session["cuda race"]) == (at("put", HISTORY), 0, 63)
    assert session.text.count("[race]") == 1 and "1 error" in session["continue"]


def test_what_cannot_be_run_again_is_named():
    session = debug(
        history(), f"break {place('heap', HISTORY)}", "run", "reverse-next", arguments=["heap"]
    )
    assert "because it has used the device's heap" in session["reverse-next"]
    session = debug(tour(), f"break {place('read')}", "run", "set var sum = 1", "reverse-next")
    assert "because its state was changed from gdb" in session["reverse-next"]


def test_the_past_cannot_be_changed():
    session = debug(
        tour(),
        f"tbreak {place('read')}",
        "run",
        "reverse-next 4",
        "set var sum = 1000",
        "print sum",
        "continue",
        "continue",
    )
    assert "the past cannot be changed" in session["set var sum = 1000"]
    assert session.value("sum") == "11" and "results 114 127 109" in session["continue"]


def test_conditions_on_floats():
    condition = "sum * 2 > 160.5 && !(pair.a == 0) || sum < -1"
    session = debug(tour(), f"break {place('fill')} if {condition}", "run", "print sum")
    assert stop_shown(session["run"]) == (at("fill"), 1, 6) and session.value("sum") == "81"


def test_conditions_on_references():
    session = debug(tour(), f"break {place('mix')} if number == 70 && pair.a > 2", "run")
    assert stop_shown(session["run"]) == (at("mix"), 1, 6)
