"""Each faulty case is found, and its corrected twin is silent."""

from pathlib import Path

import pytest
from bundles import command
from case_files import cases, has_fault
from harness import PROGRAMS, QUICK_MODES, SHARING, assert_clean, assert_matches_marks, build, check


@pytest.mark.parametrize("mode", QUICK_MODES)
@pytest.mark.parametrize(("source", "name", "lines"), list(cases("cases")))
def test_case(source, name, lines, mode):
    if name.startswith("managed_") and len(Path("/proc/swaps").read_text().splitlines()) > 1:
        pytest.skip("managed memory may count as written on a machine with swap")
    for jobs in ["1", "3"]:
        fixed = command(source, QUICK_MODES[mode], True)
        assert_clean(check("--jobs", jobs, *fixed, name, env=SHARING))
        if has_fault(name, lines):
            faulty = command(source, QUICK_MODES[mode], False)
            assert_matches_marks(check("--jobs", jobs, *faulty, name, env=SHARING), source, lines)


def test_the_memory_check_alone_finds_a_division_by_zero():
    faulty = command(PROGRAMS / "cases/rules.cu", QUICK_MODES["optimised"], False)
    assert check("--checks", "memory", *faulty, "mean_of_nothing").kinds == ["divide-by-zero"]


def test_only_tritons_copies_of_an_element_may_differ():
    source = PROGRAMS / "workflows/rounded_copies.cu"
    tritons = build(source, "-DSCRATCH=global_smem")
    assert_clean(check(tritons))
    assert check("--strict", tritons).kinds == ["race"]
    assert check(build(source, "-DSCRATCH=means")).kinds == ["race"]
