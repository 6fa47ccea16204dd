"""Each faulty case is found, and its corrected twin is silent."""

from pathlib import Path

import pytest
from case_files import cases
from harness import QUICK_MODES, assert_clean, assert_matches_marks, build, check


@pytest.mark.parametrize("mode", QUICK_MODES)
@pytest.mark.parametrize(("source", "name", "lines"), list(cases("cases")))
def test_case(source, name, lines, mode):
    if name.startswith("managed_") and len(Path("/proc/swaps").read_text().splitlines()) > 1:
        pytest.skip("managed memory may count as written on a machine with swap")
    for jobs in ["1", "3"]:
        assert_clean(check("--jobs", jobs, build(source, QUICK_MODES[mode] + " -DFIXED"), name))
        if any("expect:" in line for _, line in lines):
            run = check("--jobs", jobs, build(source, QUICK_MODES[mode]), name)
            assert_matches_marks(run, source, lines)
