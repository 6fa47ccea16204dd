"""Hopper's asynchronous instructions and clusters, on both engines."""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from bundles import command
from case_files import cases, has_fault
from harness import (
    NVCC,
    QUICK_MODES,
    ROOT,
    SHARING,
    assert_clean,
    assert_matches_marks,
    build,
    check,
)
from stacked import on_gpu as on_any_gpu

on_gpu = partial(on_any_gpu, architecture="90")
CASES = list(cases("hopper"))
ARCHITECTURES = {"async": "90a", "newer": "100"}
ASYNC = ROOT / "tests/programs/hopper/async.cu"
PRODUCT = ROOT / "bench/hopper_product.cu"


def flags_for(architecture):
    target = f"-gencode=arch=compute_{architecture},code=compute_{architecture}"
    return QUICK_MODES["optimised"].replace("-arch=compute_80", target)


def program(source, is_fixed):
    return command(source, flags_for(ARCHITECTURES[source.stem]), is_fixed)


@pytest.mark.parametrize(("source", "name", "lines"), CASES)
def test_case(source, name, lines):
    for jobs in ["1", "3"]:
        assert_clean(check("--jobs", jobs, *program(source, True), name, env=SHARING))
        if has_fault(name, lines):
            run = check("--jobs", jobs, *program(source, False), name, env=SHARING)
            assert_matches_marks(run, source, lines)


@pytest.mark.parametrize(
    ("source", "name", "lines"), [case for case in CASES if case.id.startswith("async")]
)
def test_case_on_a_gpu(source, name, lines):
    assert_clean(on_gpu(*program(source, True), name))
    # A load that an mbarrier waits for, and a product, go ahead after their report.
    below = ["assert", "deadlock", "out-of-bounds", "use-after-scope"]
    run = on_gpu(*program(source, False), name, below=below)
    if has_fault(name, lines):
        assert_matches_marks(run, source, lines)
    else:
        assert_clean(run)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("tile_read_before_it_arrives", "must follow a wait for the copy"),
        ("stage_released_before_use", "precede the barrier or arrival"),
        ("more_bytes_expected_than_copied", "expect_tx must name exactly the bytes"),
        ("source_of_a_store_reused", "the copy reads its source until"),
        ("range_past_the_end", "a bulk copy is not clipped"),
        ("map_larger_than_its_tensor", "the tensor map describes more"),
        ("peer_read_after_a_block_barrier", "cluster.sync()"),
    ],
)
def test_advice_leads_to_the_fix(name, words):
    (finding,) = check(*program(ASYNC, False), name).findings
    assert words in finding["help"]


def test_a_hang_is_explained():
    run = check(*program(ASYNC, False), "more_bytes_expected_than_copied")
    assert [part for part in ["phase 0", "512", "'s'"] if part not in run.stderr] == []


@pytest.mark.parametrize("engine", [check, on_gpu], ids=["cpu", "gpu"])
def test_a_warp_specialised_product(engine):
    run = engine(build(PRODUCT, flags_for("90a")), "256")
    assert_clean(run)
    (kernel,) = run.report["coverage"]
    assert (kernel["checked"]["memory"], kernel["checked"]["race"]) == (1, 1)


TRIMMED = """.version 9.2
.target sm_90
.address_size 64
.global .align 16 .b8 text[21] = {%s};
.entry k0(.param .u64 out) {
.shared .align 16 .b8 tile[32]; .shared .align 8 .b8 bar[8]; .reg .b32 %%r; .reg .pred %%p;
mbarrier.init.shared.b64 [bar], 1; mbarrier.arrive.expect_tx.shared.b64 _, [bar], 32;
cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes.ignore_oob
    [tile], [text], 32, 3, %d, [bar];
W: mbarrier.try_wait.parity.shared.b64 %%p, [bar], 0; @!%%p bra W;
ld.shared.u8 %%r, [tile+20]; setp.ne.u32 %%p, %%r, 20; @%%p trap; ret; }
"""


@pytest.mark.parametrize(("ignored", "kinds"), [(11, []), (10, ["out-of-bounds"])])
def test_a_load_may_ignore_its_ends(tmp_path, ignored, kinds):
    path = tmp_path / "module.ptx"
    path.write_text(TRIMMED % (", ".join(map(str, range(21))), ignored))
    run = check(sys.executable, ROOT / "tests/conformance/driver.py", path, "1", "1", "1")
    assert (run.kinds, run.report["refusals"]) == (kinds, [])


def assemble(path):
    assembler = Path(shutil.which(NVCC)).resolve().with_name("ptxas")
    command = [assembler, "-arch=sm_90a", "-Werror", path, "-o", os.devnull]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stderr


def test_the_assembler_takes_what_the_instrumenter_writes(tmp_path):
    dumping = {"WARPCHECK_DUMP_PTX": str(tmp_path)}
    on_gpu("--deep", "none", build(PRODUCT, flags_for("90a")), "128", env=dumping)
    for name in ["range_past_the_end", "map_edited_without_its_fence", "peer_has_exited"]:
        on_gpu("--deep", "none", *program(ASYNC, True), name, env=dumping)
    dumps = list(tmp_path.glob("*.ptx"))
    assert len(dumps) == 4
    for dump in dumps:
        assert assemble(dump) == (0, "")


MOVES_REGISTERS = (
    """.version 8.0
.target sm_90a
.address_size 64
.entry k0(.param .u64 out) .reqntid 256 .maxnreg 128 {
.reg .b32 %r; .reg .b64 %a; .reg .pred %p;
ld.param.u64 %a, [out]; mov.u32 %r, %tid.x; setp.lt.u32 %p, %r, 128; @%p bra MORE;
setmaxnreg.dec.sync.aligned.u32 40; ret;
MORE: setmaxnreg.inc.sync.aligned.u32 200;
"""
    + "red.global.add.u32 [%a], %r;\n" * 600
    + "ret; }"
)


def test_the_assembler_takes_a_large_kernel_that_moves_registers(tmp_path):
    path = tmp_path / "module"
    path.write_text(MOVES_REGISTERS)
    launch = [sys.executable, ROOT / "tests/conformance/driver.py", path, "1", "1", "256"]
    run = on_gpu("--deep", "none", *launch, env={"WARPCHECK_DUMP_PTX": str(tmp_path)})
    assert (run.kinds, run.status) == ([], 0), run.stderr
    (dump,) = tmp_path.glob("*.ptx")
    assert assemble(dump) == (0, "")


MLIR_SHARED = """.version 8.0
.target sm_90a
.address_size 64
.entry k0(.param .u64 out) {
.shared .align 16 .b8 __dynamic_shmem__0; .reg .b32 %%r; .reg .pred %%p;
st.shared.u32 [__dynamic_shmem__0+%d], 7; ld.shared.u32 %%r, [__dynamic_shmem__0+252];
setp.eq.u32 %%p, %%r, 7; ret; }
"""


@pytest.mark.parametrize("engine", [check, on_gpu], ids=["cpu", "gpu"])
@pytest.mark.parametrize(("offset", "kinds"), [(252, []), (256, ["out-of-bounds"])])
def test_dynamic_shared_memory_as_mlir_declares_it(tmp_path, engine, offset, kinds):
    path = tmp_path / "module.ptx"
    path.write_text(MLIR_SHARED % offset)
    run = engine(sys.executable, ROOT / "tests/conformance/driver.py", path, "1", "1", "1", "256")
    assert run.kinds == kinds, run.stderr
    assert ("256-byte dynamic shared memory" in run.stderr) == bool(kinds)
