"""Tests that need an H100, PyTorch, Triton and cuBLAS.

Run them by name, and not in parallel, since some take all of the device's memory."""

import subprocess
import sys

import pytest
from case_files import has_fault
from harness import PROGRAMS, assert_clean, assert_matches_marks, build, line_of, lines_named
from stacked import on_gpu
from test_gpu import SOURCE, cases

HARDWARE = PROGRAMS / "gpu/hardware.cu"
SCRIPT = PROGRAMS / "gpu/pytorch.py"
OPERATORS = PROGRAMS / "gpu/odd_sizes.py"
EXTENSION = PROGRAMS / "gpu/extension.cu"
# Machine code alone, so that the PTX has to be recovered from it.
FLAGS = "-gencode arch=compute_90,code=sm_90 -lineinfo -g"


def assert_overflow(run, source, caller):
    (finding,) = run.findings
    assert (finding["kind"], run.status) == ("out-of-bounds", 1), run.stderr
    assert line_of(source, "the overflow") in lines_named(finding, source), run.stderr
    sites = {line_of(SCRIPT, f"the launch from {caller}"), line_of(SCRIPT, f"tensor for {caller}")}
    assert sites <= lines_named(finding, SCRIPT), run.stderr


def test_extension():
    from torch.utils import cpp_extension as paths

    flags = [f"-I{path}" for path in paths.include_paths()]
    flags += [f"-L{path}" for path in paths.library_paths()]
    flags += [FLAGS, "-std=c++20 -shared -Xcompiler -fPIC -ltorch_cpu -lc10"]
    library = build(EXTENSION, " ".join(flags))
    assert_clean(on_gpu(sys.executable, SCRIPT, "extension", "1000", library))
    run = on_gpu(sys.executable, SCRIPT, "extension", "1001", library)
    assert_overflow(run, EXTENSION, "the extension")


def test_triton():
    assert_clean(on_gpu(sys.executable, SCRIPT, "triton", "1000"))
    assert_overflow(on_gpu(sys.executable, SCRIPT, "triton", "1001"), SCRIPT, "Triton")


def test_training_gives_the_same_losses():
    command = [sys.executable, SCRIPT, "training"]
    run = on_gpu(*command)
    assert run.findings == [], run.stderr
    assert run.stdout == subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout != ""


@pytest.mark.parametrize("options", [[], ["--keep-torch-cache"]])
def test_graph_capture(options):
    assert_clean(on_gpu(*options, sys.executable, SCRIPT, "captured"))


@pytest.mark.parametrize(
    "family",
    [
        "products",
        "convolutions",
        "attention",
        "transforms",
        "solvers",
        "sorts",
        "sharing",
        "profiling",
    ],
)
def test_operators_on_odd_sizes(family):
    assert_clean(on_gpu("--deep", "all", sys.executable, OPERATORS, family))


def test_collectives():
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    assert_clean(on_gpu(*torchrun, OPERATORS, "collectives"))


@pytest.mark.parametrize(("name", "lines"), list(cases(HARDWARE)))
def test_case(name, lines):
    flags = FLAGS + " -lcuda -lcublas"
    assert_clean(on_gpu(build(HARDWARE, flags + " -DFIXED"), name))
    if has_fault(name, lines):
        assert_matches_marks(on_gpu(build(HARDWARE, flags), name), HARDWARE, lines)


@pytest.mark.parametrize(
    "flags", ["-Xlinker -s", "-rdc=true", "--default-stream per-thread", "-arch=native"]
)
def test_other_builds(flags):
    program = build(SOURCE, f"-lineinfo {flags}" + " -arch=sm_80" * ("-arch" not in flags))
    for name in ["calls", "graph"]:
        (finding,) = on_gpu(program, name).findings
        assert finding["sites"][0]["stack"][0]["file"] == str(SOURCE)


def python(script, *options, env=None):
    return on_gpu(*options, sys.executable, "-c", f"import torch\n{script}", env=env)


@pytest.mark.parametrize(
    "script",
    [
        "x = torch.randn(2, 8, 256, 64, device='cuda').bfloat16()\n"
        "torch.nn.functional.scaled_dot_product_attention(x, x, x).sum().item()",
        "torch.linalg.inv(torch.randn(300, 300, device='cuda')).sum().item()",
    ],
)
def test_libraries_run_and_are_not_blamed(script):
    run = python(script + "\nprint('ok')")
    assert (run.findings, run.stdout) == ([], "ok\n"), run.stderr


def test_failures_that_pytorch_expects_are_no_errors():
    script = "print(torch.ones(1 << 20, device='cuda').sum().item())"
    segments = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}
    run = python(script, "--keep-torch-cache", env=segments)
    assert (run.findings, run.stdout) == ([], "1048576.0\n"), run.stderr


def test_the_traceback_outlasts_a_fault():
    run = python("x = torch.ones(4).cuda()\n(x[torch.tensor([9]).cuda()] + x).cpu()")
    assert "Traceback" in run.stderr and run.report["exit_status"] == 1, run.stderr


def test_triton_products_are_handed_over_whole():
    run = on_gpu(sys.executable, PROGRAMS / "gpu/triton_products.py")
    assert_clean(run)
    assert all(each["checked"]["race"] == each["launches"] for each in run.report["coverage"])


@pytest.mark.parametrize(
    "script",
    [
        "m, x = torch.nn.Dropout(), torch.ones(8, device='cuda', requires_grad=True)\n"
        "torch.cuda.make_graphed_callables(m, (x,))(x).sum().item()",
        "x = torch.zeros(101, device='cuda', dtype=torch.uint8)\n"
        "at = torch.full((9,), 100, device='cuda')\n"
        "assert x.scatter_add_(0, at, torch.ones_like(x))[100] == 9",
    ],
    ids=["a graph's random state", "atomics on a last byte"],
)
def test_what_pytorch_does_by_design_is_no_error(script):
    run = python(script + "\nprint('ok')")
    assert (run.findings, run.stdout) == ([], "ok\n"), run.stderr


SIDE_STREAM = """
side = torch.cuda.Stream()
x = torch.ones(1 << 20, device="cuda")
y = torch.empty_like(x)
{before}
with torch.cuda.stream(side):
    torch.mul(x[: 1 << 19], 2, out=y[: 1 << 19])
{after}
torch.cuda.synchronize()
"""
WAIT = "side.wait_stream(torch.cuda.current_stream())"
REUSE = "del x; z = torch.zeros(1 << 20, device='cuda')"


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        (WAIT, "torch.mul(x[1 << 19 :], 3, out=y[1 << 19 :])", []),
        (WAIT, f"x.record_stream(side); {REUSE}", []),
        ("", "", ["race"]),
        (WAIT, REUSE, ["use-after-free"]),
        (WAIT, "y = x.to('cpu', non_blocking=True); y.sum()", ["race"]),
    ],
)
def test_streams(before, after, kinds):
    run = python(SIDE_STREAM.format(before=before, after=after))
    assert run.kinds == kinds, run.stderr
