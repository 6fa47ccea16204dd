"""Compares the CPU engine with what an H100 gave."""

import base64
import math
import struct
import sys

import pytest
from families import FAMILIES
from harness import PROGRAMS, ROOT, build, check
from inputs import width

FOLDER = ROOT / "tests/conformance"
PATHS = {
    "vector": {},
    "avx2": {"WARPCHECK_NO_AVX512": "1"},
    "portable": {"WARPCHECK_PORTABLE": "1"},
}


def digests(text):
    return {form: digest for digest, form in (line.split(" ", 1) for line in text.splitlines())}


def decode(form, digest):
    data = base64.b64decode(digest)
    if form.result == "bf16":
        data = b"".join(b"\0\0" + data[i : i + 2] for i in range(0, len(data), 2))
    code = "e" if form.result == "f16" else "d" if form.result == "f64" else "f"
    return [value for (value,) in struct.iter_unpack(code, data)]


def tolerance(form):
    """The relative and absolute errors that the PTX manual allows, doubled for two estimates."""
    if "tex.grad" in form.text:
        return 0, 3 / 256  # of a level; the manuals give no bound for this or for sRGB
    if " srgb" in form.text:
        return 0, 2**-7
    if width(form.result) == 16:
        return (2**-9, 2**-24) if form.result == "f16" else (2**-6, 0)
    if form.result == "f64":
        return 2**-19 if ".ftz" in form.text else 2**-48, 0
    opcode = form.text.split(".")[0]
    errors = {"sin": (0, 2**-19), "cos": (0, 2**-19), "lg2": (2**-21, 2**-21), "tanh": (2**-10, 0)}
    return errors.get(opcode, (2**-21, 2**-148))


def agrees(form, ours, recorded):
    if not form.approximate:
        return ours == recorded
    relative, absolute = tolerance(form)
    return all(
        (math.isnan(a) and math.isnan(b)) or math.isclose(a, b, rel_tol=relative, abs_tol=absolute)
        for a, b in zip(decode(form, ours), decode(form, recorded), strict=True)
    )


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("family", FAMILIES)
def test_instructions(family, path):
    run = check(sys.executable, FOLDER / "run_forms.py", family, env=PATHS[path])
    errors = {"api-error"} if family == "encoding" else {"divide-by-zero"}
    assert set(run.kinds) <= errors | {"nan"}, run.stderr  # edge values are meant to
    assert run.status == bool(errors & set(run.kinds)), run.stderr
    ours, recorded = digests(run.stdout), digests((FOLDER / "h100.txt").read_text())
    wrong = [f.text for f in FAMILIES[family]() if not agrees(f, ours[f.text], recorded[f.text])]
    assert wrong == []


@pytest.mark.parametrize("path", PATHS)
def test_vector_fetches_agree_with_their_definition(path):
    run = check(sys.executable, FOLDER / "run_forms.py", "paired", env=PATHS[path])
    ours = list(digests(run.stdout).values())
    assert (run.status, len(ours)) == (0, 64), run.stderr
    assert ours[::2] == ours[1::2]


@pytest.mark.parametrize(
    "source", sorted((PROGRAMS / "hardware").glob("*.cu")), ids=lambda s: s.stem
)
def test_program_prints_what_it_did_on_hardware(source):
    run = check(build(source))
    assert run.stdout == source.with_suffix(".h100.txt").read_text()
    assert run.report["refusals"] == []
