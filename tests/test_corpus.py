"""Whole programs with one bug each, their corrected twins, and programs that tempt a false alarm.

The `// expect:` marks are model-labelled.
"""

import pytest
from harness import PROGRAMS, QUICK_MODES, assert_clean, assert_matches_marks, build, check

SOURCES = sorted((PROGRAMS / "corpus").glob("*.cu"))
FAULTY = [source for source in SOURCES if not source.name.startswith("clean_")]


@pytest.mark.parametrize("mode", QUICK_MODES)
@pytest.mark.parametrize("source", FAULTY, ids=lambda source: source.stem)
def test_bug_is_found(source, mode):
    run = check(build(source, QUICK_MODES[mode]))
    assert_matches_marks(run, source, enumerate(source.read_text().splitlines(), 1))


@pytest.mark.parametrize("mode", QUICK_MODES)
@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_correct_program_is_silent(source, mode):
    assert_clean(check(build(source, QUICK_MODES[mode] + " -DFIXED")))
