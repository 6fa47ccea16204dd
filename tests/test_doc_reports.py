"""Every report that the docs show is what warpcheck prints. Run this file to rewrite them.

A page is read from the top. A `cuda` block that starts with `// NAME.cu` is a program, a `diff`
block changes the latest program, and a `console` block is `$ warpcheck FILE.cu` with its output. A
program must be faultless after its last change.
"""

import functools
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import QUICK_MODES, ROOT, TIMEOUT, WARPCHECK, build, write_once
from workflows import warpcheck

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
COMMAND = re.compile(r"\$ warpcheck (\S+\.cu)\n")
KINDS = re.findall(
    r'X\(\w+, "([\w-]+)", (?:0|CHECK_BIT)', (ROOT / "src/finding/finding.h").read_text()
)


@dataclass(frozen=True)
class Example:
    page: Path
    name: str
    source: str
    shown: str | None  # None for a mended program whose output is not shown


def patched(source, diff):
    lines, at = source.splitlines(), 0
    for line in diff.splitlines():
        if line[0] == "+":
            lines.insert(at, line[1:])
        else:
            at = lines.index(line[1:], at)
        if line[0] == "-":
            del lines[at]
        else:
            at += 1
    return "\n".join(lines) + "\n"


def examples_of(page):
    name, source, is_changed = None, None, False
    for language, text in BLOCK.findall(page.read_text()):
        if language == "cuda" and (title := re.match(r"// (\w+\.cu)\n", text)):
            name, source = title[1], text
        elif language == "diff":
            source, is_changed = patched(source, text), True
        elif language == "console" and (command := COMMAND.match(text)):
            if command[1] != name:
                name, source = command[1], (ROOT / command[1]).read_text()
            is_changed = False
            yield Example(page, name, source, text)
    if is_changed:
        yield Example(page, name, source, None)


EXAMPLES = [example for page in PAGES for example in examples_of(page)]


@functools.cache
def bundle():
    """All the programs in one executable, since nvcc takes a second for each."""
    headers = re.findall(r"#include <.*>\n", "".join(each.source for each in EXAMPLES))
    whole, calls = "".join(dict.fromkeys(headers)) + "#include <cstdlib>\n", ""
    for number, each in enumerate(EXAMPLES):
        text = re.sub(r"#include <.*>", "", each.source).replace("int main()", "void main()")
        path = write_once(each.source, each.name)
        whole += f'namespace example{number} {{\n#line 1 "{path}"\n{text}}}\n'
        calls += f"if (atoi(words[1]) == {number}) example{number}::main(); "
    whole += f'#line 1 "bundle"\nint main(int, char **words) {{ {calls}}}\n'
    return build(write_once(whole, "bundle.cu"), QUICK_MODES["optimised"])


def output_of(example):
    folder = write_once(example.source, example.name).parents[example.name.count("/")]
    is_alone = "WARPCHECK_NO_BUNDLES" in os.environ
    words = [example.name] if is_alone else [bundle(), str(EXAMPLES.index(example))]
    done = subprocess.run(
        [WARPCHECK, "--jobs", "1", *words],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    text = re.sub(r"    called from \S*bundle:1 in main\n", "", done.stdout + done.stderr)
    text = re.sub(r"example\d+::", "", text).replace("in main()", "in main")
    return f"$ warpcheck {example.name}\n{text.replace(f'{folder}/', '')}"


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda each: each.page.stem)
def test_report_is_real_and_the_fix_mends_it(example):
    if example.shown:
        assert output_of(example) == example.shown
    else:
        assert "\nwarpcheck: no errors in " in output_of(example)


@pytest.mark.parametrize("page", PAGES, ids=lambda each: each.stem)
def test_a_report_that_is_quoted_in_part_is_one_of_those(page):
    compared = "".join(each.shown or "" for each in EXAMPLES)
    headline = rf"^.*(?:error|warning): .*\[(?:{'|'.join(KINDS)})\]$"
    assert [
        line for line in re.findall(headline, page.read_text(), re.M) if line not in compared
    ] == []


def test_tutorial_quotes_its_program():
    (kernel,) = re.findall(r"```cuda\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    assert kernel in (ROOT / "examples/histogram.cu").read_text()


@pytest.mark.parametrize("kind", KINDS)
def test_explain_prints_the_kinds_program_report_and_fix(kind):
    faulty, mended = (each for each in EXAMPLES if each.page == ROOT / f"docs/kinds/{kind}.md")
    printed = warpcheck("explain", kind).stdout
    assert f"[{kind}]" in faulty.shown
    for line in (faulty.source + faulty.shown + mended.source).splitlines():
        assert line in printed
    assert not re.search(r"```|\]\(", printed)
    assert f"(kinds/{kind}.md)" in (ROOT / "docs/findings.md").read_text()


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda each: each.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


if __name__ == "__main__":
    for page in PAGES:
        outputs = iter([output_of(each) for each in EXAMPLES if each.page == page and each.shown])
        page.write_text(
            BLOCK.sub(
                lambda block, outputs=outputs: (
                    f"```console\n{next(outputs)}```"
                    if block[1] == "console" and COMMAND.match(block[2])
                    else block[0]
                ),
                page.read_text(),
            )
        )
