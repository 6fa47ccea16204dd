"""The sources keep to the table of layers in docs/architecture.md."""

import graphlib
import re

import pytest
from harness import ROOT

SRC = ROOT / "src"
FILES = sorted(path.relative_to(SRC).as_posix() for path in SRC.rglob("*.[chS]"))
ROWS = re.findall(
    r"^\| `([\w/]+/)` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
)
MAY_USE = {layer: set(re.findall(r"`([\w/.]+)`", uses)) for layer, uses in ROWS}


def layer_of(file):
    """A folder with a row of its own is not part of the one that holds it."""
    return max((layer for layer in MAY_USE if file.startswith(layer)), key=len, default=None)


def includes(file):
    """Without the generated files, which have no folder."""
    return re.findall(r'^#include "(\w+/.*)"', (SRC / file).read_text(), re.MULTILINE)


def test_every_file_is_in_a_layer():
    assert {layer_of(file) for file in FILES} == set(MAY_USE)


@pytest.mark.parametrize("layer", MAY_USE)
def test_a_layer_includes_only_what_its_row_allows(layer):
    allowed = MAY_USE[layer] | {layer, "base/"}
    assert [
        f"{file} includes {header}"
        for file in FILES
        if layer_of(file) == layer
        for header in includes(file)
        if not {header, layer_of(header)} & allowed
    ] == []


def test_neither_layers_nor_headers_form_a_cycle():
    layers = {layer: {layer_of(each) for each in uses} for layer, uses in MAY_USE.items()}
    for graph in [layers, {file: includes(file) for file in FILES}]:
        assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(graph)


def test_headers_say_what_they_are_for():
    headers = SRC.rglob("*.h")
    assert [path for path in headers if not path.read_text().startswith(f"// {path.name}: ")] == []


FOLDERS = sorted({path.parent for path in SRC.rglob("*.[cS]")})


def test_no_folder_is_crowded():
    assert [folder for folder in FOLDERS if len(list(folder.glob("*.c"))) > 14] == []


def test_the_tree_in_the_manual_is_that_of_the_sources():
    tree = (ROOT / "docs/architecture.md").read_text().split("## The tree")[1].split("```")[1]
    shown, path = set(), []
    for indent, name in re.findall(r"^( *)(\w+)/", tree, re.MULTILINE):
        path[len(indent) // 2 :] = [name]
        shown.add(SRC.joinpath(*path))
    folders = {path for path in SRC.rglob("*") if path.is_dir() and path.name != "__pycache__"}
    assert shown == folders
