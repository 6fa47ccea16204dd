"""The corpus and the cases on the GPU engine, with every launch handed over."""

import os
import re

import pytest
from bundles import command
from case_files import cases, has_fault
from harness import LIBRARIES, PROGRAMS, QUICK_MODES, assert_clean, assert_matches_marks
from stacked import HAS_GPU, on_gpu
from test_corpus import SOURCES, program

MODES = list(QUICK_MODES) if "WARPCHECK_NO_BUNDLES" in os.environ else ["optimised"]
# The faults that docs/gpu.md leaves to the CPU engine, or that are reported otherwise on a GPU.
# Their twins still run here.
ELSEWHERE = r"""
    .*_static_destructor | host_frees | host_uses_freed_managed  # in the runtime or the host
    | delete_of_device_memory | file_read_into_device_memory | heap_leak_and_limit
    | survives_copies | one_bit_field_unwritten  # an earlier kernel wrote part of the word
    | host_reads_managed_too_soon | host_refills_pinned_too_soon  # no whole page
    | batch_may_read_.* | batch_outlives_its_source
    | signal_without_a_fence | registered_result_is_read_early  # a kernel against host code
    | callback_does_not_hide_later_work | consumer_starts_first  # the order cannot be seen
    | peer_access_must_be_enabled | pool_needs_its_own_access | mapped_memory
    | each_device_has_its_own_default_stream | atomics_of_two_devices
    | events_cross_graphs | scratch_is_fresh_at_each_launch  # the graph runs as a whole
    | captured_fork_and_join | graph_outlives_its_buffer | allocation_during_capture  # other lines
    | host_opens_the_gate | kernels_take_turns | stream_waits_for_a_value  # a GPU would hang
    | lock_never_released | first_block_waits_for_last  # a GPU would hang
    | memory_barrier_expects_too_many | warp_waits_for_lanes_at_a_barrier
    | runaway_recursion | odd_leading_dimension  # a GPU ends the launch
"""
# Small launches are handed over at once, so the filter must be asked for.
ROUTES = {"hand-over": {}, "filter": {"WARPCHECK_ALWAYS_FILTER": "1"}}


def judge(name, source, lines, twin, faulty, route):
    options = {"env": ROUTES[route], "devices": 2 if source.stem == "devices" else 1}
    assert_clean(on_gpu("--deep", "all", *twin(), **options))
    is_elsewhere = any(re.fullmatch(ELSEWHERE, each, re.VERBOSE) for each in [name, source.stem])
    if not is_elsewhere and has_fault(name, lines):
        # Only the hand-over sees a stale local, and it cannot keep the GPU from reading it.
        below = [
            "assert",
            "host-access",
            "use-after-scope",
            "divide-by-zero",
            "out-of-bounds" * ("local" in name or "host_buffers" in name),
        ]
        run = on_gpu("--deep", "all", *faulty(), below=below, **options)
        if name == "decides_address":  # and the pattern is no sound index
            assert run.report["findings"].pop()["kind"] == "out-of-bounds"
        assert_matches_marks(run, source, lines)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_program(source, mode, route):
    lines = list(enumerate(source.read_text().splitlines(), 1))
    judge(
        source.stem,
        source,
        lines,
        lambda: program(source, mode, True),
        lambda: program(source, mode, False),
        route,
    )


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("source", "name", "lines"), list(cases("cases")))
def test_case(source, name, lines, mode, route):
    if source.stem == "texture" or name == "blocks_of_memory":
        pytest.skip("the stand-in runtime has no arrays or three-dimensional copies")
    if name == "copy_from_no_tile" and not HAS_GPU:
        pytest.skip("the engine below would report that our bounds test reads the unused address")
    flags = QUICK_MODES[mode]
    judge(
        name,
        source,
        lines,
        lambda: [*command(source, flags, True), name],
        lambda: [*command(source, flags, False), name],
        route,
    )


@pytest.mark.parametrize(
    ("source", "name", "lines"),
    [case for case in cases("scheduling") if case.values[0].stem != "children"],
)
def test_case_of_scheduling(source, name, lines):
    if source.stem == "devices" and HAS_GPU:
        pytest.skip("it needs two devices, which the virtual GPU provides")
    if name in {"box_is_copied_to_a_peer", "variables_and_resets_stay_apart"}:
        pytest.skip("it needs a three-dimensional copy, or counts the bytes that are free")
    flags = f"{QUICK_MODES['optimised']} -Xlinker {LIBRARIES}/gpu/libcuda.so.1"
    judge(
        name,
        source,
        lines,
        lambda: [*command(source, flags, True), name],
        lambda: [*command(source, flags, False), name],
        "hand-over",
    )


def test_a_kernel_is_not_loaded_behind_work_that_waits_for_it():
    flags = f"{QUICK_MODES['optimised']} -Xlinker {LIBRARIES}/gpu/libcuda.so.1"
    waiting = command(PROGRAMS / "scheduling/waiting.cu", flags, True)
    run = on_gpu(*waiting, "consumer_starts_first")
    assert_clean(run)
    assert "could not be loaded while earlier work was waiting" in run.stderr
