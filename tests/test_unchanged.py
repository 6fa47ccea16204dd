"""A correct program behaves as it does without warpcheck, however it was built."""

import json
import subprocess
import sys

import pytest
from case_files import cases_in
from harness import (
    MODES,
    PROGRAMS,
    TIMEOUT,
    WARPCHECK,
    assert_clean,
    assert_matches_marks,
    build,
    check,
)
from test_loading import DRIVER, compile_c

HOST = PROGRAMS / "host"
BINDINGS = {"plt": "", "no-plt": "-Xcompiler -fno-plt -Xlinker -z,now"}


@pytest.mark.parametrize("binding", BINDINGS)
@pytest.mark.parametrize("memory", ["pinned", "managed"])
@pytest.mark.parametrize("work", ["copy", "kernel", "kernel thread"])
@pytest.mark.parametrize("env", [{}, {"WARPCHECK_PORTABLE": "1"}], ids=["keys", "no-keys"])
def test_system_calls_beside_pending_work(binding, memory, work, env):
    program = build(HOST / "system_calls.cu", f"{MODES['optimised']} {BINDINGS[binding]}")
    assert_clean(check(program, memory, *work.split(), env=env))


def test_children_of_code_without_a_plt_are_checked():
    program = build(HOST / "life.cu", f"-arch=sm_80 -lineinfo -cudart shared {BINDINGS['no-plt']}")
    run = check(program, "overrun", "children")
    assert sum(f["count"] for f in run.findings if f["kind"] == "out-of-bounds") == 13


@pytest.mark.parametrize("transport", ["tcp", "vader"])
def test_halo_exchange_of_open_mpi(transport, tmp_path):
    program = build(HOST / "halo.cu", f"{MODES['optimised']} -l:libmpi.so.40")
    launcher = "mpirun --allow-run-as-root --oversubscribe -n 2 --mca pml ob1"
    launcher += f" --mca btl self,{transport} --mca btl_tcp_if_include lo"
    command = [*launcher.split(), WARPCHECK, "--json", tmp_path / "%r.json", program]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    assert (done.returncode, done.stdout) == (0, "ok\nok\n"), done.stderr
    assert [json.loads(path.read_text())["findings"] for path in tmp_path.iterdir()] == [[], []]


@pytest.mark.parametrize("sanitizer", ["address", "leak", "thread"])
def test_host_with_a_sanitizer(sanitizer):
    flags = f"{MODES['optimised']} -Xcompiler -fsanitize={sanitizer}"
    run = check("--jobs", "2", build(HOST / "sanitized.cu", flags))
    assert_clean(run)
    assert "Sanitizer" not in run.stderr


def test_a_sanitizer_is_not_blamed_for_the_call_that_it_stands_in_front_of():
    source, name = PROGRAMS / "cases/memory.cu", "file_read_into_device_memory"
    run = check(build(source, f"{MODES['optimised']} -Xcompiler -fsanitize=address"), name)
    assert_matches_marks(run, source, dict(cases_in(source))[name])


FAILING_LIBRARY = """
#include <cuda.h>
int probe(void) {
    CUcontext context;
    CUdeviceptr address;
    cuInit(0), cuDevicePrimaryCtxRetain(&context, 0), cuCtxSetCurrent(context);
    return cuMemAlloc(&address, (size_t)1 << 50);
}
"""


@pytest.mark.parametrize(
    ("folder", "options", "kinds"),
    [
        ("site-packages", [], []),
        ("site-packages", ["--strict"], ["api-error"]),
        ("build", [], ["api-error"]),
    ],
)
def test_a_failure_within_an_installed_library_is_a_note(folder, options, kinds, tmp_path):
    (tmp_path / folder).mkdir()
    (tmp_path / "probe.c").write_text(FAILING_LIBRARY)
    library = compile_c(tmp_path / "probe.c", tmp_path / folder / "probe.so", "-shared", DRIVER)
    run = check(*options, sys.executable, "-c", f"import ctypes; ctypes.CDLL('{library}').probe()")
    assert run.kinds == kinds
    assert ("note: within probe.so: cuMemAlloc" in run.stderr) == (not kinds)
