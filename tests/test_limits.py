"""The limits of docs/limits.md, running out of memory, and kernels that aim at the host."""

import resource
import subprocess
import sys

import pytest
from harness import MODES, PROGRAMS, ROOT, WARPCHECK, build, check, line_of, lines_named

FLAGS = MODES["optimised"] + " -rdc=true"
STRAIN = PROGRAMS / "limits/strain.cu"
MIB = 1 << 20


def capped(**limits):
    """Every run here has a gibibyte and ten seconds of each process's time, unless it says."""

    def apply():
        for name, value in ({"AS": 1024 * MIB, "CPU": 10, "CORE": 0} | limits).items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))

    return apply


def strain(case, number=0, *options, **limits):
    return check(*options, build(STRAIN, FLAGS), case, str(number), preexec_fn=capped(**limits))


def command(*arguments, text="", **limits):
    return subprocess.run(
        [WARPCHECK, *arguments],
        input=text,
        capture_output=True,
        text=True,
        preexec_fn=capped(**limits),
    )


def assert_refused(run, *phrases):
    assert run.status == 125, run.stderr
    assert [phrase for phrase in phrases if phrase not in run.stderr] == [], run.stderr


def errors(run):
    return [finding for finding in run.findings if finding["kind"] != "leak"]


@pytest.mark.parametrize(
    "checks", ["none", "memory", "uninit", "race", "sync", "api", "leak", "all"]
)
def test_wild_pointers_damage_nothing(checks):
    run = check(
        "--checks",
        checks,
        "--jobs",
        "2",
        build(PROGRAMS / "limits/wild.cu", FLAGS),
    )
    assert run.stdout.endswith("\nok\n"), run.stderr[-2000:]
    assert run.report["refusals"] == []
    if checks == "memory":
        stacks = [finding["sites"][0]["stack"] for finding in run.findings]
        faulty = {stack[-1]["function"] for stack in stacks if stack}
        sound = {each["kernel"] for each in run.report["coverage"]} - faulty
        assert {name.split("(")[0] for name in sound} == {"add"}


@pytest.mark.parametrize("checks", ["none", "all"])
@pytest.mark.parametrize("way", [0, 1], ids=["freed", "unmapped"])
def test_memory_taken_from_a_waiting_kernel(way, checks):
    run = strain("take_away", way, "--checks", checks)
    assert run.stdout.split() == ["cudaSuccess"] * (1 + way), run.stderr
    late = [lines_named(each, STRAIN) for each in run.findings if each["kind"] == "use-after-free"]
    assert [line_of(STRAIN, "// the late write") in lines for lines in late] == [True] * (
        checks == "all"
    )


def test_registered_memory_that_is_then_protected():
    assert_refused(strain("take_away", 2), "registered host memory was protected")


def test_only_fit_memory_is_registered():
    run = strain("register_unfit_memory")
    assert run.stdout.split() == ["cudaErrorInvalidValue"] * 2 + ["cudaSuccess"] * 2
    assert "registered host buffer, which is read-only" in run.stderr


def test_depth_of_calls_follows_the_stack():
    assert errors(strain("nest_calls", 60)) == []
    assert "more than a thread's 1,024 bytes" in strain("nest_calls", 4000).stderr
    assert "a kernel failed" in strain("nest_calls", 5000).stderr
    assert errors(strain("nest_calls_on_a_large_stack", 20000)) == []


def test_recursion_does_not_multiply_findings():
    findings = errors(strain("fault_at_every_leaf", 1 << 16))
    assert sum(finding["count"] for finding in findings) == 1 << 16
    assert len(findings) <= 2


@pytest.mark.parametrize("children", [1, 2])
def test_runaway_nesting_of_launches(children):
    assert_refused(strain("nest_launches", children), "nest more than 4,096 deep")


def test_too_many_distinct_findings():
    run = strain("leak_in_distinct_ways", 100_001, "--checks", "leak")
    assert_refused(run, "more than 100,000 distinct places")
    assert sum(finding["count"] for finding in run.findings) == 100_000


def test_many_streams_share_clocks():
    run = strain("make_streams", 20000)
    assert (run.status, run.findings) == (0, []), run.stderr
    assert "more than 2,048 streams" in run.stderr


def test_kernels_of_a_module_have_shared_variables_without_limit():
    assert strain("load_kernels_that_share", 9000).status == 0


def test_a_program_that_holds_nothing_stops_growing():
    run = strain("hold_nothing", 35000)
    _, gained, stale = run.stdout.split()
    assert (int(gained) < 35000, stale) == (True, "cudaErrorInvalidResourceHandle")
    assert run.kinds == ["api-error"]


def kernel(body, before=""):
    return f".version 8.0\n.target sm_80\n{before}\n.entry k0() {{ .reg .b32 r;\n{body}\n}}"


DEEP = 100_000
OVERSIZED_PTX = {
    "blocks": (kernel("{" * DEEP), "nested more than 200 deep"),
    "brackets": (kernel("mov.b32 r, " + "(" * DEEP), "nested more than 200 deep"),
    "operands": (kernel("mov.b32 r, " + "r|" * DEEP), "nested more than 200 deep"),
    "initialiser": (kernel("", ".global .b8 g[1] = " + "{" * DEEP), "nested more than 200 deep"),
    "array": (kernel("", ".global .b8 g[1<<41];"), "larger than 1 TiB"),
    "variable": (kernel("", ".global .b8 g[1<<39];"), "out of memory"),
    "locals": (kernel(".local .b8 l[600000];"), "512 KiB of local memory"),
    "instructions": (kernel("ret;" * 2_000_001), "more than 2,000,000 instructions"),
    "shared": (kernel("".join(f".shared .b8 s{i};" for i in range(8191))), "more than 8,190"),
}


@pytest.mark.parametrize("name", OVERSIZED_PTX)
def test_oversized_ptx(name, tmp_path):
    text, phrase = OVERSIZED_PTX[name]
    (tmp_path / "k.ptx").write_text(text)
    runner = [sys.executable, ROOT / "tests/conformance/driver.py", tmp_path / "k.ptx"]
    assert_refused(check(*runner, "1", "1", "1", preexec_fn=capped()), phrase)


def test_oversized_reports_and_suppressions():
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(12))
    bomb = f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><a>&e12;</a>'
    for arguments, text, phrase in [
        (["report", "-"], "[" * DEEP, "maximum parsing depth"),
        (["report", "-"], "[" + "[]," * 2_000_000, "out of memory: ulimit -v"),
        (["--suppressions", "/dev/stdin", "true"], bomb, "amplification"),
        (["--suppressions", "/dev/stdin", "true"], "<a>" * 1_000_000, "out of memory: ulimit -v"),
    ]:
        done = command(*arguments, text=text, AS=100 * MIB)
        assert (done.returncode, phrase in done.stderr) == (125, True), done.stderr


def test_a_log_line_of_any_length_passes_through():
    line = "x" * 20 * MIB
    assert command("symbolize", text=line, AS=24 * MIB).stdout == line


def test_allocation_beyond_the_device_fails_as_on_hardware():
    run = strain("fill", 5_000_000_000)
    assert (run.status, run.stdout, run.kinds) == (1, "cudaErrorMemoryAllocation\n", ["api-error"])


@pytest.mark.parametrize(("limit", "flag"), [("AS", "-v"), ("DATA", "-d")])
def test_under_any_cap_the_run_is_whole_or_out_of_memory(limit, flag):
    statuses = []
    for mebibytes in [32, *range(64, 200, 12), 400]:
        run = strain("fill", 4_000_000, **{limit: mebibytes * MIB})
        if run.status:
            assert_refused(run, "out of memory", f"ulimit {flag} allows {mebibytes * 1024:,} KiB")
        else:
            assert run.stdout == "cudaSuccess\n1\n"
        statuses.append(run.status)
    assert (statuses[1], statuses[-1]) == (125, 0)


def test_out_of_mappings():
    run = strain("use_up_mappings", AS=resource.getrlimit(resource.RLIMIT_AS)[1])
    assert_refused(run, "out of memory", "vm.max_map_count")


def test_without_threads():
    """No thread can start if its stack is larger than the address space."""
    assert strain("fill", 1 << 20, "--jobs", "4", STACK=2048 * MIB).status == 0
    assert_refused(strain("take_away", STACK=2048 * MIB), "cannot start a thread", "ulimit -v")


STATISTICS_STAND_IN = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
void *fopen(const char *path, const char *mode) {
    void *(*real)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    return real(strcmp(path, "/proc/vmstat") ? path : "vmstat", mode);
}"""


@pytest.mark.parametrize(("kills", "status"), [(7, -9), (8, 125)])
def test_a_kill_is_put_down_to_memory_only_with_evidence(kills, status, tmp_path):
    library = tmp_path / "statistics.so"
    subprocess.run(
        ["cc", "-w", "-shared", "-fPIC", "-xc", "-", "-o", library],
        input=STATISTICS_STAND_IN,
        text=True,
        check=True,
    )
    (tmp_path / "vmstat").write_text("pgfault 1\noom_kill 7\n")
    script = f'"$0" fill 256; printf "pgfault 2\\noom_kill {kills}\\n" > vmstat; kill -9 $$'
    run = check(
        "sh", "-c", script, build(STRAIN, FLAGS), cwd=tmp_path, env={"LD_PRELOAD": str(library)}
    )
    assert (run.status, "out-of-memory killer" in run.stderr) == (status, status == 125)


def test_buffer_of_several_gibibytes():
    program = build(PROGRAMS / "limits/large_buffer.cu", FLAGS)
    run = check(program)
    assert (run.stdout, run.findings) == ("49 50 51 52 53 ", [])
    assert {"out-of-bounds", "race"} <= set(check(program, "shifted").kinds)
    assert check(program, "just", "over").kinds == ["out-of-bounds"]
