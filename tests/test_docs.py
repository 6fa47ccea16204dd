"""The lists in docs/support.md come from the code. Run this file to rewrite them."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/support.md"


def defined_in_api(prefix):
    folders = [ROOT / "src/api" / name for name in ["runtime", "driver", "both"]]
    sources = "".join(path.read_text() for folder in folders for path in folder.glob("*.c"))
    name = "(?!GetExportTable)[A-Z][A-Za-z0-9]*"
    own = re.findall(rf"^(?!static)\w[\w *]* \*?{prefix}({name})(?:_v\d)?\(", sources, re.M)
    return [prefix + each for each in own + re.findall(rf"^PAIRED_\w+\(\s*({name})", sources, re.M)]


def current_page():
    table = (ROOT / "src/ptx/isa.h").read_text().split("#define PTX_OPS")[1]
    lists = {
        "instructions": re.findall(r'X\(\w+, +"([\w.]+)", +"(?!.* NONE,)', table),
        "runtime": defined_in_api("cuda"),
        "driver": defined_in_api("cu"),
    }
    page = PAGE.read_text()
    for name, items in lists.items():
        text = textwrap.fill(" ".join(f"`{item}`" for item in sorted(set(items))), 100)
        page = re.sub(rf"(<!-- {name} -->\n)(`.*\n)*", rf"\g<1>{text}\n", page)
    return page


def test_lists_match_the_code():
    assert "`cudaMalloc`" in current_page()
    assert PAGE.read_text() == current_page()


if __name__ == "__main__":
    PAGE.write_text(current_page())
