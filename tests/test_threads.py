"""Host threads that use one device at once, on both engines."""

import pytest
from case_files import cases_in, has_fault
from harness import MODES, PROGRAMS, assert_clean, assert_matches_marks, build, check
from stacked import on_gpu

SOURCE = PROGRAMS / "gpu/threads.cu"
CASES = dict(cases_in(SOURCE))


@pytest.mark.parametrize("run", [check, on_gpu], ids=["cpu", "gpu"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", CASES)
def test_case(name, mode, run):
    flags = MODES[mode] + " -cudart shared"
    assert_clean(run(build(SOURCE, flags + " -DFIXED"), name))
    if has_fault(name, CASES[name]):
        assert_matches_marks(run(build(SOURCE, flags), name), SOURCE, CASES[name])
