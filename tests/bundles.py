"""Builds test programs and their corrected twins as one executable.

Most of nvcc's time on a small program goes to the headers. With WARPCHECK_NO_BUNDLES set, each
program and twin is built alone, as users would.
"""

import functools
import os
import re

from harness import build, write_once

MAIN = """
static int call(int (*main)(), int, char **) { return main(); }
static int call(int (*main)(int, char **), int count, char **words) { return main(count, words); }
int main(int count, char **words) {
"""


def text_of(source, seen):
    """With the project's own headers in place, and every line under its own name and number."""
    if source in seen:
        return ""
    seen.add(source)
    text = f'#line 1 "{source}"\n'
    for number, line in enumerate(source.read_text().splitlines(), 2):
        if header := re.match(r'#include "(.*)"', line):
            line = text_of((source.parent / header[1]).resolve(), seen)
            line += f'#line {number} "{source}"'
        text += line.replace("#pragma once", "") + "\n"
    return text


def bundle(sources):
    texts = {source: text_of(source, set()) for source in sources}
    headers = dict.fromkeys(re.findall(r"#include <.*>\n", "".join(texts.values())))
    whole, calls = "".join(headers) + "#include <cstring>\n", ""
    for is_fixed in [False, True]:
        whole += "#define FIXED\n" * is_fixed
        for index, source in enumerate(sources):
            text = re.sub(r"#include <.*>", "", texts[source])
            if is_fixed or "expect:" in text:
                name = f"program{index}_{is_fixed}"
                whole += f"namespace {name} {{\n{text}}}\n"
                whole += "".join(f"#undef {each}\n" for each in re.findall(r"#define (\w+)", text))
                calls += f'if (!strcmp(words[1], "{name}"))'
                calls += f" return call({name}::main, count - 1, words + 1);\n"
    return f'{whole}#line 1 "bundle"\n{MAIN}{calls}return 2; }}\n'


@functools.cache
def command(source, flags, is_fixed, together=None):
    """The words that run the program. `together` lists all that share its executable."""
    if "WARPCHECK_NO_BUNDLES" in os.environ or together == ():
        return [build(source, flags + " -DFIXED" * is_fixed)]
    sources = together or [source]
    path = write_once(bundle(sources), "bundle.cu")
    return [build(path, flags), f"program{sources.index(source)}_{is_fixed}"]
