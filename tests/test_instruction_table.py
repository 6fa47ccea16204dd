"""Holds the conformance forms, and the refusal of newer instructions, to the table in isa.h."""

import re
import sys
from functools import cache

import pytest
from families import FAMILIES
from harness import PROGRAMS, ROOT, check
from run_forms import PRELUDE

HEADER = (ROOT / "src/ptx/isa.h").read_text().replace("\\\n", " ")
SOURCE = (ROOT / "src/ptx/isa.c").read_text()

# What no form can show, with the reason. A pair is an opcode and one of its modifiers.
EXCUSED = {
    "trap": "ends the launch; the corpus has it",
    "brkpt": "stops the GPU for a debugger",
}
# An H100 lacks these, so tests/test_hopper.py holds them to the PTX manual.
NEWER = re.compile(r"clusterlaunchcontrol|PART|cp_mask|ignore_oob|is_canceled|get_first|::all")


def rows(table):
    (line,) = re.findall(rf"#define {table}\(X\).*", HEADER)
    return re.findall(r'X\((\w+), +"([^"]*)"(.*?)\)(?= +X\(| *$| +/\*)', line)


MODIFIERS = {name: spelling for name, spelling, _ in rows("PTX_MODIFIERS")}
QUALIFIERS = {spelling: rest.strip(", ") for _, spelling, rest in rows("PTX_QUALIFIERS")}
RUNNABLE = [row for row in rows("PTX_OPS") if " NONE," not in row[2]]
OPCODES = {name: spelling for name, spelling, _ in RUNNABLE}


def modifiers_in(expression):
    order = list(MODIFIERS)
    names = set(re.findall(r"MOD\((\w+)\)", expression))
    for first, last in re.findall(r"MOD_RANGE\((\w+), (\w+)\)", expression):
        names.update(order[order.index(first) : order.index(last) + 1])
    for macro in re.findall(r"MODS_\w+", expression):
        names |= modifiers_in(re.search(rf"#define {macro} (.*)", HEADER)[1])
    return names


@cache
def uses():
    """The opcodes, and the pairs of an opcode and a word, that the forms' kernels contain."""
    spellings = {spelling: spelling for spelling in OPCODES.values()}
    spellings |= {text: OPCODES[op] for text, op in re.findall(r'\{"([\w.:]+)", OP_(\w+),', SOURCE)}
    hints = re.findall(r'"([\w:]+)"', re.search(r"cache_hints\[\] = \{(.*?)\}", SOURCE, re.S)[1])
    kernels = {form.kernel("k") for family in FAMILIES.values() for form in family()}
    found = set()
    for name in set(
        re.findall(r"(?<![%\w.])[a-z][\w.]*(?:::[\w.]+)*", PRELUDE + " ".join(kernels))
    ):
        words = name.split(".")
        starts = [n for n in range(len(words), 0, -1) if ".".join(words[:n]) in spellings]
        if starts:
            opcode, words = spellings[".".join(words[: starts[0]])], words[starts[0] :]
            words += ["ca" for word in words if word in hints]
            words += ["SHAPE" for word in words if re.match(r"m\d+n\d+", word)]
            words += [QUALIFIERS[word] for word in words if word in QUALIFIERS]
            found |= {opcode, *((opcode, word) for word in words)}
    return found


def test_every_opcode_and_modifier_has_a_form():
    wanted = set(OPCODES.values())
    for _, opcode, rest in RUNNABLE:
        wanted |= {(opcode, MODIFIERS[name] or name) for name in modifiers_in(rest)}
    assert len(wanted) > 500
    assert {each for each in wanted - uses() if not NEWER.search(str(each))} == set(EXCUSED)


def test_every_type_space_and_qualifier_has_a_form():
    words = {use[1] for use in uses() if isinstance(use, tuple)}
    for table in ["PTX_TYPES", "PTX_SPACES", "PTX_QUALIFIERS"]:
        spellings = {spelling for _, spelling, _ in rows(table)}
        assert spellings
        assert {each for each in spellings - words if not NEWER.search(each)} == set()


def run_kernel(folder, header, body, threads):
    path = folder / "module.ptx"
    registers = ".reg .b32 %r<8>; .reg .b64 %d<4>; .reg .pred %p; .reg .b16 %h; .reg .b128 %q;"
    path.write_text(
        f"{header}\n.address_size 64\n"
        f".entry k0(.param .u64 out) {{ {registers} mov.u32 %r7, %tid.x;\n{body}}}\n"
    )
    return check(sys.executable, ROOT / "tests/conformance/driver.py", path, "1", "1", str(threads))


@pytest.mark.parametrize(("ballot", "kinds"), [(0x3F0, []), (0x3F1, ["assert"])])
def test_shuffle_and_vote_without_masks_take_the_active_lanes(tmp_path, ballot, kinds):
    body = (
        "setp.gt.u32 %p, %r7, 9; @%p bra E; shfl.bfly.b32 %r0, %r7, 1, 31; "
        "xor.b32 %r0, %r0, 1; setp.ne.u32 %p, %r0, %r7; @%p trap; setp.gt.u32 %p, %r7, 3; "
        f"vote.ballot.b32 %r0, %p; setp.ne.u32 %p, %r0, {ballot}; @%p trap; E: bar.sync 0; ret;"
    )
    run = run_kernel(tmp_path, ".version 8.0\n.target sm_52", body, 32)
    assert (run.kinds, run.report["refusals"]) == (kinds, [])


def test_the_language_of_a_function_changes_nothing(tmp_path):
    path = tmp_path / "module.ptx"
    path.write_text(
        ".version 9.3\n.target sm_80\n.address_size 64\n"
        '.entry k0(.param .u64 out) .language 3, "cuda c++" { trap; }\n'
    )
    run = check(sys.executable, ROOT / "tests/conformance/driver.py", path, "1", "1", "1")
    assert (run.kinds, run.report["refusals"]) == (["assert"], [])


EIGHT = "{%r0, %r1, %r2, %r3, %r4, %r5, %r6, %r7}"


@pytest.mark.parametrize(
    "text",
    [
        f"mma.sync.aligned.m16n8k64.row.col.f32.e4m3.e4m3.f32 {EIGHT}, {EIGHT}, {EIGHT}, {EIGHT}",
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%r0}, {%r0}, {%r0}, {%r0}",
        f"wmma.load.a.sync.aligned.col.m16n8k64.s8 {EIGHT}, [%d0]",
        f"wmma.load.c.sync.aligned.row.m8n8k4.b64 {EIGHT}, [%d0]",
        "tld4.r.3d.v4.f32.f32 {%r0, %r1, %r2, %r3}, [%d0, {%r0, %r1, %r2, %r3}]",
        "tex.2d.v4.f32.f32 {%r0, %r1, %r2, %r3}, [%d0, {%r0}]",
        "add.u32 %r0, %r1.b0, %r2",
    ],
)
def test_malformed_instruction_is_refused(tmp_path, text):
    run = run_kernel(tmp_path, ".version 8.0\n.target sm_89", f"{text}; ret;", 32)
    assert run.status == 125
    assert f"cannot run '{text.split()[0]}" in run.stderr


def test_newer_instructions_parse_and_are_refused_by_name(tmp_path):
    """Each thread runs one line of the file."""
    lines = (PROGRAMS / "newer_instructions.txt").read_text().splitlines()
    cases = [line.split(" ", 1) for line in lines if not line.startswith("#")]
    bodies = "".join(
        f"setp.eq.u32 %p, %r7, {index}; @%p bra L{index};\n" for index in range(len(cases))
    ) + "".join(f"L{index}: {text} ret;\n" for index, (_, text) in enumerate(cases))
    run = run_kernel(tmp_path, ".version 8.8\n.target sm_100a", bodies, len(cases))
    assert run.status == 125
    for architecture, text in cases:
        name = re.escape(text.split()[0].rstrip(";"))
        assert re.search(rf"cannot run '{name}.*\({architecture}\)", run.stderr), text


INSTRUCTIONS = (PROGRAMS / "instructions.txt").read_text().split("\n", 1)[1].split()


def test_the_table_has_every_instruction():
    stems = {spelling.split(".")[0] for _, spelling, _ in rows("PTX_OPS")}
    assert {stem for stem in stems if stem == "vote" or stem[0] != "v"} == set(INSTRUCTIONS)


def test_no_other_code_knows_instructions_by_their_text():
    """Such code would compare an instruction's text, or keep the starts of some in a list."""
    start = rf'"(?:{"|".join(INSTRUCTIONS)})(?:\.[\w.:]*)?"'
    comparison = (
        rf"(?:starts_with|strn?cmp|strstr|mem(?:cmp|mem)|token_is)\([^;]*?(?:{start}|insn->text\b)"
    )
    found = [
        f"{path.name}: {text}"
        for layer in ["ptx", "cpu", "check", "gpu", "debug"]
        for path in (ROOT / "src" / layer).rglob("*.[ch]")
        if path.stem != "isa"
        for text in re.findall(rf"{comparison}|{start},\s*{start},\s*{start}", path.read_text())
    ]
    assert found == []
