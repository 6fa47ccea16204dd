"""Small cases, many to a file. Each is a namespace that ends in CASE(name); see case.cuh."""

import re
from pathlib import Path

import pytest
from harness import MODES, PROGRAMS, assert_clean, assert_matches_marks, build, check


def cases(folder):
    for source in sorted((PROGRAMS / folder).glob("*.cu")):
        lines = []
        for number, line in enumerate(source.read_text().splitlines(), 1):
            lines.append((number, line))
            if match := re.match(r"CASE\((\w+)\)", line):
                yield pytest.param(source, match[1], lines, id=f"{source.stem}-{match[1]}")
                lines = []


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("source", "name", "lines"), list(cases("cases")))
def test_case(source, name, lines, mode):
    if name == "managed_accumulator" and len(Path("/proc/swaps").read_text().splitlines()) > 1:
        pytest.skip("managed memory may count as written on a machine with swap")
    for jobs in ["1", "3"]:
        assert_clean(check("--jobs", jobs, build(source, MODES[mode] + " -DFIXED"), name))
        if any("expect:" in line for _, line in lines):
            run = check("--jobs", jobs, build(source, MODES[mode]), name)
            assert_matches_marks(run, source, lines)
