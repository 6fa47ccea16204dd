"""Reports name the cause where the facts show it, say nothing where they do not, and use the
program's own names."""

import json

import pytest
from harness import QUICK_MODES, SHARING, build, check, line_of
from stacked import on_gpu
from workflows import ADVICE, scenes, warpcheck


def only_finding(scene, *options, **settings):
    run = check(*options, *scenes(scene), **settings)
    (finding,) = run.findings
    return finding, run.stderr


@pytest.mark.parametrize(
    ("scene", "cause", "words"),
    [
        ("loose", "off-by-one", f"'i <= n' on line {line_of(ADVICE, 'if (i <= n)')} "),
        ("loose_loop", "off-by-one", "'k <= n'"),
        ("unguarded", "missing-guard", "1,024 threads for 1,000 elements; stop the last 24"),
        (
            "elements",
            "elements-for-bytes",
            "1,000 elements, and the allocation gave it 1,000 bytes",
        ),
        ("elements_twice", "elements-for-bytes", "1,000 elements, and the allocation gave it"),
        ("far", "index-overflow", "index 2,500,000,000 does not fit in an int"),
        ("before", "index-overflow", "the index is -1 as an unsigned number"),
        ("memset", "elements-for-bytes", "1,000 elements were given only 1,000 bytes"),
        ("rounded_down", "grid-rounded-down", "768 threads for these 1,000 elements"),
        ("rounded_down_download", "grid-rounded-down", "(n + 255) / 256"),
        ("total", "lost-update", "atomicAdd"),
        ("long_total", "lost-update", "atomicAdd"),
        ("refill", "missing-barrier", f"__syncthreads() after line {line_of(ADVICE, 'last use')}"),
    ],
)
def test_cause_is_named(scene, cause, words):
    finding, _ = only_finding(scene)
    assert (finding["cause"], words in finding["help"]) == (cause, True), finding["help"]


@pytest.mark.parametrize("scene", ["shifted", "too_small", "wrong_bound", "quarter", "half"])
def test_look_alike_gets_no_advice(scene):
    finding, _ = only_finding(scene)
    assert not {"cause", "help"} & set(finding)


def test_copy_of_four_times_a_buffer_suggests_elements_for_bytes():
    assert only_finding("elements_copied")[0]["message"].endswith("count bytes, and not elements")


def test_update_by_way_of_another_thread_is_told_of_atomics():
    run = check(*scenes("moved_total"))
    (advice,) = (
        each["help"] for each in run.findings if "read in another block" in each["message"]
    )
    assert "use an atomic add" in advice


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        ("unguarded", "missing-guard"),
        ("loose", "off-by-one"),
        ("wrong_bound", None),
        ("shifted", None),
    ],
)
def test_one_access_is_enough_on_a_gpu(scene, cause):
    *options, _, name = scenes(scene)
    (finding,) = on_gpu(*options, build(ADVICE, QUICK_MODES["optimised"]), name).findings
    assert finding.get("cause") == cause


def test_update_without_lines_is_one_finding():
    program = build(ADVICE, QUICK_MODES["optimised"].replace("-lineinfo", ""))
    (finding,) = check("--checks", "memory", program, "update_past").findings
    assert [site["role"] for site in finding["sites"][:2]] == ["read", "write"]


def test_extent_covers_every_faulty_access_whatever_the_workers():
    alone, text = only_finding("quarter", "--jobs", "1")
    shared, _ = only_finding("quarter", "--jobs", "3", env=SHARING)
    assert "indices run from 250 to 999, and the last valid one is 249" in text
    assert alone["layout"] == shared["layout"]
    assert alone["layout"]["spans"][-1] == {
        "kind": "write",
        "bytes": [896 * 4, 4000],
        "threads": [896, 999],
    }


def test_race_across_warps_is_shown_across_warps():
    finding, text = only_finding("refill")
    first, second = (site["thread"][0] // 32 for site in finding["sites"][:2])
    assert first != second
    assert "__syncwarp" not in text


def test_one_missing_barrier_is_one_finding_with_all_its_lines():
    finding, text = only_finding("stencil")
    lines = {site["stack"][0]["line"] for site in finding["sites"] if "thread" in site}
    second_fill = line_of(ADVICE, "the second fill")
    assert lines == set(range(second_fill - 1, second_fill + 7))
    assert finding["help"] == "a __syncthreads() is missing between the two"
    assert "warpcheck: 1 error in" in text


def test_function_that_races_wherever_it_is_called_is_one_finding():
    finding, _ = only_finding("twice")
    calls = [site["stack"][1]["line"] for site in finding["sites"] if "thread" in site]
    first = line_of(ADVICE, "rotate(tile, out);")
    assert calls == [first, first, first + 2, first + 2]


def test_failed_launch_is_not_also_blamed_for_its_unwritten_output():
    assert only_finding("failed_launch")[0]["kind"] == "api-error"


def test_generated_suppressions_hide_all_that_a_finding_stands_for(tmp_path):
    rules = tmp_path / "rules"
    assert check("--gen-suppressions", rules, *scenes("stencil", "unguarded")).status == 1
    assert check("--suppressions", rules, *scenes("stencil", "unguarded")).status == 0


def test_lane_that_never_existed_is_called_so():
    finding, _ = only_finding("ragged")
    assert "a lane that a block of 43 threads does not have" in finding["message"]


def test_overrun_that_the_optimiser_hides_leads_to_a_debug_build():
    finding, _ = only_finding("folded")
    assert (finding["kind"], "build with -G" in finding["help"]) == ("uninit", True)


def test_lane_that_arrives_for_its_warp_is_not_told_to_stop_the_block():
    finding, _ = only_finding("one_arrives")
    assert ("__syncwarp()" in finding["help"], "__syncthreads" in finding["help"]) == (True, False)


def test_long_kernel_name_fits_a_line(tmp_path):
    name = (
        "void at::kernel<" + "at::Functor<float>, " * 30 + "int>(" + "at::Offsets, " * 30 + "int)"
    )
    coverage = [{"kernel": name, "launches": 1, "checked": {}}]
    (tmp_path / "run.json").write_text(
        json.dumps({"version": 1, "findings": [], "coverage": coverage})
    )
    assert (
        "  void at::kernel<...>(...) was not" in warpcheck("report", tmp_path / "run.json").stdout
    )


def test_global_is_named_when_its_destructor_fails():
    finding, _ = only_finding("global")
    outermost = finding["sites"][0]["stack"][-1]
    assert outermost["function"] == "the destructor of 'global_pool'"
    assert outermost["line"] == line_of(ADVICE, "// the global")


def test_streams_and_ranges_have_the_programs_names():
    finding, text = only_finding("streams")
    later, earlier, *rest = finding["sites"]
    assert (later["stream"], earlier["stream"]) == ("stream 2", "stream '<b>upload</b>'")
    assert [site.get("range") for site in rest] == ["epoch 1", "epoch 1 > forward", None, None]
    assert f"stream 2 was created at {ADVICE.name}:{line_of(ADVICE, 'the second stream')}" in (
        text.replace("tests/programs/workflows/", "")
    )


def test_kokkos_labels_name_the_kernel_and_the_view():
    finding, text = only_finding("kokkos")
    assert finding["message"] == "4-byte write just past the end of the 400-byte buffer 'density'"
    assert "the only faulty index is 100," in text
    assert "during 'relax'" in text


def test_saved_report_keeps_everything(tmp_path):
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    run = warpcheck("--json", first, *scenes("streams", "stencil", "unguarded", "memset"))
    assert warpcheck("report", first, "--json", second).stdout == run.stderr
    assert json.loads(first.read_text()) == json.loads(second.read_text())
