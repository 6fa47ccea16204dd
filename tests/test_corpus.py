"""Whole programs with one bug each, their corrected twins, and programs that tempt a false alarm.

The `// expect:` marks are model-labelled.
"""

import os
import re

import pytest
from bundles import command
from harness import PROGRAMS, QUICK_MODES, assert_clean, assert_matches_marks, check

SOURCES = sorted((PROGRAMS / "corpus").glob("*.cu"))
FAULTY = [source for source in SOURCES if not source.name.startswith("clean_")]
# Large libraries gain nothing from a bundle, and a static destructor would run for every program.
ALONE = r"#include <(thrust|cub|cuda|cooperative_groups)\b|static_destructor"
SLOW = "clean_(cub_|toolkit_libraries)"
SMALL = tuple(each for each in SOURCES if not re.search(ALONE, each.name + each.read_text()))


def program(source, mode, is_fixed):
    return command(source, QUICK_MODES[mode], is_fixed, SMALL if source in SMALL else ())


@pytest.mark.parametrize("mode", QUICK_MODES)
@pytest.mark.parametrize("source", FAULTY, ids=lambda source: source.stem)
def test_bug_is_found(source, mode):
    run = check(*program(source, mode, False))
    assert_matches_marks(run, source, enumerate(source.read_text().splitlines(), 1))


@pytest.mark.parametrize("mode", QUICK_MODES)
@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_correct_program_is_silent(source, mode):
    if mode == "debug" and re.match(SLOW, source.name) and "WARPCHECK_NO_BUNDLES" not in os.environ:
        pytest.skip("./dev nightly builds this with -G")
    assert_clean(check(*program(source, mode, True)))


def test_what_is_ignored_within_thrust_is_counted():
    words = program(PROGRAMS / "corpus/clean_thrust_algorithms.cu", "debug", True)
    run = check(*words)
    assert f"{run.report['exempted']:,} uses of unwritten padding" in run.stderr
    assert "uninit" in check("--strict", "--checks", "uninit", *words).kinds
