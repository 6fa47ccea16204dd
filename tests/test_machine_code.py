"""Launches are held to what their cubin says that they need."""

import pytest
from bundles import command
from case_files import cases
from harness import MODES, assert_clean, assert_matches_marks, check


@pytest.mark.parametrize(("source", "name", "lines"), list(cases("machine")))
def test_case(source, name, lines):
    flags = MODES["optimised"] + " -cudart shared -nodlink"
    assert_clean(check(*command(source, flags, True), name))
    assert_matches_marks(check(*command(source, flags, False), name), source, lines)
