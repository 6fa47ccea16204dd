"""Waiting kernels, graphs, child grids and several devices, and the errors of their calls."""

import re

import pytest
from bundles import command
from case_files import cases, has_fault
from harness import (
    LIBRARIES,
    MODES,
    PROGRAMS,
    assert_clean,
    assert_matches_marks,
    build,
    check,
)

LINKED = f" -rdc=true -Xlinker {LIBRARIES}/gpu/libcuda.so.1"  # for its soname and symbols


def program(name):
    return command(PROGRAMS / f"scheduling/{name}.cu", MODES["optimised"] + LINKED, False)


def modes_of(source):
    """Only device code differs with -G, and of these only child grids have any of note."""
    return MODES if source.stem == "children" else ["optimised"]


@pytest.mark.parametrize(("source", "name", "lines"), list(cases("scheduling")))
def test_case(source, name, lines):
    devices = ["--devices", "2"] if source.stem == "devices" else []
    for mode in modes_of(source):
        flags = MODES[mode] + LINKED
        for jobs in ["1", "3"]:
            assert_clean(check(*devices, "--jobs", jobs, *command(source, flags, True), name))
        if has_fault(name, lines):
            assert_matches_marks(
                check(*devices, *command(source, flags, False), name), source, lines
            )


def test_runaway_launches_are_refused():
    run = check(*program("children"), "runaway")
    assert run.status == 125
    assert "launches from device code are unfinished" in run.stderr


def test_a_slow_thread_is_no_deadlock():
    run = check(*program("waiting"), "slow")
    assert_clean(run)
    assert "another host thread is active" in run.stderr


def test_options_shape_the_devices():
    options = ["--devices", "3", "--arch", "sm_86", "--device-memory", "2G"]
    run = check(*options, *program("devices"), "describe")
    assert run.stdout.splitlines()[0] == f"3 of sm_86, {2 << 30} bytes, {99 << 10} shared"
    assert run.kinds == ["api-error"]
    assert "cudaErrorMemoryAllocation" in run.findings[0]["message"]


def test_one_worker_repeats_its_report():
    words = [*program("waiting"), "consumer_starts_first"]
    reports = {check("--jobs", "1", *words).stderr for _ in range(5)}
    assert len(reports) == 1
    assert "[race]" in reports.pop()


def recorded_parts():
    """A recording is each part's output, under a line that names the part."""
    for source in sorted((PROGRAMS / "hardware/linked").glob("*.cu")):
        recording = source.with_suffix(".h100.txt").read_text()
        for name, output in re.findall(r"== (\w+)\n((?:(?!== ).*\n)*)", recording):
            yield pytest.param(source, name, output, id=name)


@pytest.mark.parametrize(("source", "name", "output"), list(recorded_parts()))
def test_errors_match_the_hardware(source, name, output):
    run = check(build(source, MODES["optimised"] + LINKED), name)
    assert run.stdout == output
    assert run.report["refusals"] == []
