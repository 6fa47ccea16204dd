"""What values print as, and the device functions that expressions call."""

import os

import pytest
from debugging import FLAGS, at, debug, functions_in, place, stop_shown
from harness import PROGRAMS, build

VALUES = PROGRAMS / "debug/values.cu"
EXPECTED = {
    "phys::coeff": "{1, 2, 3, 4}",
    "phys::counter": "7",
    "hidden": "9",
    "h": "0.75",
    "(float)h": "0.75",
    "b * 2": "6.5",
    "pair": "{x = 0.75, y = 1.5}",
    "narrow": "-1.5",
    "$_float(narrow) * 2": "-3",
    "wide": "inf",
    "mode": "Mode::Exact",
    "mode == Mode::Exact": "true",
    "unit == phys::SECOND": "true",
    "square.id": "3",
    "square.letter": "115 's'",
    "K": "3",
    "MODE": "Mode::Fast",
    "sizeof(T)": "4",
}
CALLS = {
    "+v[1]": "2",
    "v.sum()": "6",
    "shape->area()": "7",
    "tag->rank()": "12",
    "scaled(v, 1.5)": "{e = {1.5, 3, 4.5}}",
    "scaled(scaled(v, 2), 2).e[2]": "12",
    "many(-1, -2, 3, 4, 5, 6, 7, 8.5, h * 4)": "33",
    "halved(v.e[2])": "1.5",
    "phys::next_ticket()": "8",
}


def values(mode="debug"):
    return build(VALUES, FLAGS[mode])


def stopped(*commands, program=None):
    return debug(program or values(), f"tbreak {place('values', VALUES)}", "run", *commands)


def test_values_print_as_the_source_has_them():
    others = ["whatis T", "set print object on", "print *tag", "x/i $pc", "record"]
    session = stopped(*[f"print {each}" for each in EXPECTED], *others)
    assert {each: session.value(each) for each in EXPECTED} == EXPECTED
    assert session["whatis T"] == "type = float\n"
    assert session.value("*tag") == "(Square) = {id = 3, letter = 115 's', side = 2}"
    assert "%r" in session["x/i $pc"] and "jmp" not in session["x/i $pc"]
    assert "no need to record" in session["record"]


def test_names_are_found_in_the_scopes_around_a_function():
    stops = {"member": ["id"], "element": ["LENGTH", "(Element) 1.5"], "ticket": ["counter"]}
    commands = [f"tbreak {place(name, VALUES)}" for name in stops]
    for number, names in enumerate(stops.values()):
        commands += ["continue" if number else "run", *[f"print {each}" for each in names]]
    session = debug(values(), *commands)
    shown = [session.value(each) for names in stops.values() for each in names]
    assert shown == ["3", "3", "1.5", "7"]


def test_expressions_call_device_functions_and_leave_no_trace():
    session = stopped(
        *[f"print {each}" for each in CALLS],
        "print phys::next_ticket()",
        "cuda print scribble(&tile[0], 40)",
        "print tile[0]",
        "reverse-next",
        "print v.sum()",
        "continue",
        "continue",
    )
    assert {each: session.value(each) for each in CALLS} == CALLS
    lines = session["cuda print scribble(&tile[0], 40)"].splitlines()
    assert lines[-2:] == ["thread 0: 40", "thread 1: 41"] and "prints: writing 40" in lines[0]
    assert session.value("tile[0]") == "5"
    assert "total 72.75" in session["continue"] and "no errors in 1 launch" in session["continue"]


def test_a_call_that_cannot_be_made_says_why_and_the_session_goes_on():
    reasons = {
        "misbehave(1)": "it fails an assertion",
        "misbehave(2)": "it works together with other threads",
        "scribble((int *)out + 2, 0)": "it makes an invalid access",
        "main()": "only the device functions of its module",
    }
    session = stopped(*[f"print {each}" for each in reasons], "next", "continue")
    for call, reason in reasons.items():
        assert reason in session[f"print {call}"] and "$1" not in session[f"print {call}"]
    assert stop_shown(session["next"]) == (at("values", VALUES) + 1, 0, 0)
    assert "total 72.75" in session["continue"] and "no errors in 1 launch" in session["continue"]


def test_a_call_through_a_thunk_is_stepped_over_and_out_of():
    session = debug(
        values(),
        f"tbreak {place('virtual', VALUES)}",
        "run",
        "next",
        "print total",
        "reverse-step",
        "bt",
        "finish",
    )
    assert stop_shown(session["next"])[0] == at("values", VALUES) and session.value("total") == "27"
    assert [each.partition("<")[0] for each in functions_in(session["bt"])] == [
        "Square::rank",
        "show",
        "main",
    ]
    assert "Value returned is $2 = 12" in session["finish"]


def test_conditions_with_calls_and_halves():
    condition = "h > 0.5 && misbehave(threadIdx.x * 3) == 3"
    session = debug(values(), f"break {place('values', VALUES)} if {condition}", "run")
    assert stop_shown(session["run"]) == (at("values", VALUES), 0, 1)


def test_host_code_prints_the_devices_variables_and_not_their_placeholders():
    session = debug(
        values(),
        "break main",
        f"break {place('after', VALUES)}",
        *["run", "print phys::counter", "continue", "print phys::counter", "print phys::coeff"],
    )
    before, after = session.values("phys::counter")
    assert before.startswith("<a device variable") and after == "8"
    assert session.value("phys::coeff") == "{1, 2, 3, 4}"


def test_lineinfo_shows_arguments_and_the_devices_variables():
    session = debug(values("lines"), "break show", "run", "info args", "print phys::counter")
    assert session["info args"].splitlines()[1] == "param_1 = -4"
    assert session.value("phys::counter") == "7"


@pytest.mark.skipif("WARPCHECK_NIGHTLY" not in os.environ, reason="Thrust is slow to compile")
def test_containers():
    views = {
        "all": "span of length 6 = {1, 2, 3, 4, 5, 6}",
        "two": "span of length 2 = {1, 2}",
        "rows": "mdspan of 2 x 3 = {[0, 0] = 1, [0, 1] = 2, [0, 2] = 3, [1, 0] = 4, ",
        "columns": "mdspan of 2 x 3 = {[0, 0] = 1, [0, 1] = 3, [0, 2] = 5, [1, 0] = 2, ",
    }
    session = debug(
        build(VALUES, FLAGS["debug"] + " -DCONTAINERS"),
        *[f"break {place(name, VALUES)}" for name in ("vector", "views")],
        "run",
        "print vector",
        "continue",
        *[f"print {each}" for each in views],
    )
    assert session.value("vector") == "thrust::device_vector of length 6 = {1, 2, 3, 4, 5, 6}"
    assert all(session.value(each).startswith(text) for each, text in views.items()), session.text
