"""Stepping through kernels, and reading and changing what they hold."""

from debugging import at, debug, focus_shown, functions_in, line_shown, place, stop_shown, tour


def test_list_and_break_before_run():
    session = debug(tour(), "list tour", "break tour", "run", "bt", "continue")
    assert session["list tour"].count("at: heading") == 1
    assert stop_shown(session["run"]) == (at("first"), 0, 0)
    assert "rounds=3" in session["run"]
    assert functions_in(session["bt"]) == ["tour<float>", "run_tour", "main"]
    assert place("launch") in session["bt"]
    assert "results 114 127 109" in session["continue"]


def test_step_from_the_launch_through_the_kernel_and_back():
    lines = ["digits", "zero", *["loop", "body"] * 3, "loop", "fill", "barrier", "call", "read"]
    lines += ["branch", "even", "store", "count", "end"]
    session = debug(tour(), f"break {place('launch')}", "run", "step", *["next"] * (len(lines) + 1))
    *in_kernel, back = session.each("next")
    assert stop_shown(session["step"]) == (at("first"), 0, 0)
    shown = [stop_shown(output) for output in in_kernel]
    assert [stop for stop in shown if stop[0] != at("loop")] == [
        (at(name), 0, 0) for name in lines if name != "loop"
    ]
    assert "run_tour" in back and line_shown(back) in (at("launch"), at("copy"))


def test_stepping_follows_a_thread_across_barriers_and_divergence():
    session = debug(
        tour(),
        f"break {place('fill')} if i >= 101",
        "run",
        "display i",
        *["next"] * 6,
        "print result",
    )
    names = ["barrier", "call", "read", "branch", "odd", "store"]
    assert [stop_shown(each) for each in session.each("next")] == [(at(n), 1, 37) for n in names]
    assert all("1: i = 101" in each for each in session.each("next"))
    assert session.value("result") == str(6 + 90 + 5 + 30 + 24)


def test_inlined_and_recursive_calls():
    session = debug(
        tour(),
        f"tbreak {place('body')} if j == 2",
        "run",
        "step",
        "next",
        "print w",
        "bt",
        f"until {place('fill')}",
        f"tbreak {place('base')}",
        "continue",
        "bt",
        "frame 2",
        "print n",
        "frame 0",
        *["finish"] * 4,
    )
    assert "twice (v=2)" in session["step"] and session.value("w") == "4"
    inlined, recursive = map(functions_in, session.each("bt"))
    assert inlined == ["twice", "tour<float>", "run_tour", "main"]
    assert recursive == ["factorial"] * 4 + inlined[1:]
    assert session.value("n") == "3"
    returned = [each.split("Value returned is ")[1].split()[2] for each in session.each("finish")]
    assert returned == ["1", "2", "6", "24"]


def test_finish_shows_structs_and_doubles():
    session = debug(
        tour(),
        f"tbreak {place('call')} if i == 6",
        "run",
        *["step", "finish"] * 2,
        f"advance {place('even')}",
        "step",
        "finish",
        "finish",
    )
    pair, mixed, half, kernel = session.each("finish")
    assert "mix (pair=..., number=@0x" in session.each("step")[1]
    assert "= {a = 2.5, b = 1.5}" in pair
    assert "= {x = 2.5, y = 6, z = 0.25}" in mixed
    assert "= 3\n" in half and focus_shown(half) == (0, 6)
    assert "run_tour" in kernel


def test_print_in_every_space():
    expressions = {
        "rounds": "3",
        "pair": "{a = 1.5, b = 2.5}",
        "sum": "81",
        "digits": "{70, 2, 3}",
        "mixed": "{x = 2.5, y = 70, z = 0.25}",
        "tile[6]": "111",
        "table": "{10, 20, 30, 40}",
        "counter": "0",
        "out[0]@2": "{0, 0}",
        "*&digits[1]": "2",
        "threadIdx": "{x = 6, y = 0, z = 0}",
        "blockIdx.x * blockDim.x + gridDim.x + warpSize": "98",
    }
    prints = [f"print {each}" for each in expressions]
    session = debug(
        tour(), f"break {place('read')} if i == 70", "run", *prints, "ptype Mixed", "info locals"
    )
    assert {each: session.value(each) for each in expressions} == expressions
    assert "double z;" in session["ptype Mixed"]
    assert "digits = {70, 2, 3}" in session["info locals"]


def test_set_var_in_every_space_changes_the_results():
    session = debug(
        tour(),
        f"tbreak {place('loop')} if i == 63",
        "run",
        "set var rounds = 2",
        "set var digits[1] = 100",
        f"until {place('fill')}",
        "print sum",
        "set var sum = 1000",
        "set var table[3] = 7",
        f"tbreak {place('read')} if i == 1",
        "continue",
        "set var tile[62] = 500",
        f"tbreak {place('end')} if i == 127",
        "continue",
        "set var out[127] = -1",
        "continue",
    )
    assert session.value("sum") == str(63 + 2 + 100)
    assert "results 1007 524 -1" in session["continue"]


def test_launch_from_another_host_thread():
    session = debug(tour(), "break tour", "run", "next", "bt", "finish", arguments=["thread"])
    assert stop_shown(session["next"]) == (at("digits"), 0, 0)
    assert functions_in(session["bt"])[:2] == ["tour<float>", "run_tour"]
    assert "run_tour" in session["finish"]


def test_a_run_repeats_exactly_wherever_it_stops():
    probe = ["watch counter if counter > 70", "continue", "delete", "info cuda threads"]
    probe += ["print counter", "print &digits"]
    detour = [f"tbreak {place('odd')}", "continue", "step", "cuda thread 40", "next"]
    session = debug(tour(), "start", *probe, "start", *detour, *probe)
    assert session.values("counter") == ["96", "96"]
    assert len(set(session.each("info cuda threads"))) == len(set(session.values("&digits"))) == 1


def test_a_recursive_device_function_can_be_called():
    session = debug(tour(), "break tour", "run", "print factorial(3)", "next")
    assert session.value("factorial(3)") == "6"
    assert line_shown(session["next"]) == at("digits")
