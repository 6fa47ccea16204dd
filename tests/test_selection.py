"""Choosing what is checked and what is shown: filters and suppressions."""

import json

import pytest
from harness import check, line_of
from workflows import EVERYTHING, FAULTS, faults, warpcheck

KINDS = {"uninit", "out-of-bounds", "race", "warp-mask", "api-error", "leak"}


@pytest.mark.parametrize(
    ("options", "overruns", "fills"),
    [
        (["--kernel-name", "overrun"], 2, 0),
        (["--kernel-name", "demo::*<int>"], 2, 0),
        (["--kernel-name", "kne=_Z4fillPi"], 0, 2),
        (["--kernel-name", "kns=fil,kernel_substring=over"], 2, 2),
        (["--kernel-name-exclude", "regex=^_ZN{1,2}4"], 0, 2),
        (["--launch-skip", "1", "--launch-count", "1"], 0, 1),
        (["--kernel-name", "overrun", "--launch-skip", "1"], 1, 0),
    ],
)
def test_filtered_launches_show_as_unchecked(options, overruns, fills):
    run = check(*options, faults(), "overrun", "fill", "overrun", "fill")
    coverage = [
        (k["launches"], k["checked"]["memory"], k["checked"]["race"])
        for k in run.report["coverage"]
    ]
    assert coverage == [(2, overruns, overruns), (2, fills, fills)]
    assert (run.status, run.kinds) == ((1, ["out-of-bounds"]) if overruns else (0, []))
    assert ("was not fully checked" in run.stderr) == (overruns + fills < 4)


def test_unchecked_launch_still_writes():
    assert check("--kernel-name-exclude", "fill", faults(), "fill", "uninit").findings == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--kernel-name", "name=fill"], "is not a kernel filter"),
        (["--kernel-name", "regex=("], "regular expression"),
        (["--launch-skip", "-1"], "needs a number"),
        (["--require-checked", "absent"], "matches no kernel"),
        (["--require-checked", "fill", "--launch-skip", "1"], "was not fully checked"),
        (["--suppressions", "/absent"], "cannot read the suppressions in /absent"),
    ],
)
def test_bad_selection_is_refused(options, words):
    done = warpcheck(*options, faults(), "fill")
    assert done.returncode == 125
    assert words in done.stderr


def suppress(tmp_path, rules, *arguments):
    (tmp_path / "rules").write_bytes(rules.encode())
    return check("--suppressions", tmp_path / "rules", faults(), *(arguments or EVERYTHING))


@pytest.mark.parametrize(
    ("rule", "hidden"),
    [
        ("out-of-bounds function store", {"out-of-bounds"}),
        ("* function store(int*, int)", {"out-of-bounds"}),
        ("* function demo::*", {"out-of-bounds"}),
        ("* kernel store", set()),
        ("race function store", set()),
        ("race,uninit kernel *e*", {"race", "uninit"}),
        ("* function main", {"api-error", "leak"}),
        ("leak module faults", {"leak"}),
        ("* file workflows/*.cu", KINDS),
        ("* file aults.cu", set()),
        (f"* file faults.cu:{line_of(FAULTS, '// the racing write')}", {"race"}),
        (f"* file faults.cu:{line_of(FAULTS, '// the racing write')}:44", {"race"}),
        ("\ufeff# benign\r\n\r\n\twarp-mask \t kernel  omit_self  # why\r\n", {"warp-mask"}),
    ],
)
def test_rule_hides_what_it_names(tmp_path, rule, hidden):
    run = suppress(tmp_path, rule)
    assert set(run.kinds) == KINDS - hidden
    assert {finding["kind"] for finding in run.report["suppressed"]} == hidden
    assert run.status == (hidden != KINDS)


def test_one_instance_of_a_template_does_not_hide_another(tmp_path):
    run = suppress(tmp_path, "* kernel demo::overrun<int>", "overrun", "overrun-float")
    (finding,) = run.findings
    assert (finding["sites"][0]["kernel"], finding["count"]) == (
        "void demo::overrun<float>(float*)",
        2,
    )


def test_used_and_unused_rules_are_counted(tmp_path):
    run = suppress(tmp_path, "race kernel reverse\nrace kernel gone\n", "race")
    assert "1 finding suppressed; 1 suppression used, 1 unused\n" in run.stderr
    assert "rules:2: race kernel gone" in run.stderr
    assert [rule["uses"] for rule in run.report["suppressions"]] == [1, 0]


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("# ok\nraces kernel k", "rules:2: 'races' is not a kind of finding"),
        ("\r\nrace:k", "rules:2: 'race:k' is not a suppression"),
        ("race kernel # k", "rules:1: 'race kernel' is not a suppression"),
        ("r\0a\0", "not UTF-8"),
        ("<ComputeSanitizerOutput>\n<record>", "rules:2: the XML is malformed"),
        ("<ComputeSanitizerOutput>\n<record/></ComputeSanitizerOutput>", "rules:2: expected"),
    ],
)
def test_bad_line_is_named_before_the_run(tmp_path, rules, words):
    (tmp_path / "rules").write_bytes(rules.encode())
    done = warpcheck("--suppressions", tmp_path / "rules", faults())
    assert (done.returncode, done.stdout) == (125, "")
    assert words in done.stderr


def test_generated_rules_are_added_and_hide_only_their_findings(tmp_path):
    rules = tmp_path / "rules"
    rules.write_text("race kernel reverse")
    both = ["--suppressions", rules, "--gen-suppressions", rules]
    assert check(*both, faults(), "race", "overrun", "leak").kinds == ["leak", "out-of-bounds"]
    assert rules.read_text().startswith("race kernel reverse\n# 4-byte write")
    assert check(*both, faults(), *EVERYTHING).kinds == ["api-error", "uninit", "warp-mask"]
    before = rules.read_text()
    check("--gen-suppressions", rules, faults(), "overrun")
    assert (rules.read_text(), check(*both, faults(), *EVERYTHING).status) == (before, 0)


def test_saved_report_can_be_suppressed(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps(check(faults(), "overrun").report))
    (tmp_path / "rules").write_text("* kernel overrun")
    assert warpcheck("report", "run.json", "--suppressions", "rules", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("text", ["<?xml version='1.0'?>\n<ComputeSanitizerOutput/>\n", "int x;\n"])
def test_rules_are_not_added_to_a_file_of_another_kind(tmp_path, text):
    (tmp_path / "s").write_text(text)
    done = warpcheck("--gen-suppressions", tmp_path / "s", faults(), "race")
    assert (done.returncode, (tmp_path / "s").read_text()) == (125, text)
    assert "will not add rules" in done.stderr
