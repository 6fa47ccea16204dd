"""Files of small cases. Each case is a namespace that ends in CASE(name); see case.cuh."""

import re

import pytest
from harness import PROGRAMS


def cases_in(source):
    """Each case's name, and its lines with their numbers."""
    lines = []
    for number, line in enumerate(source.read_text().splitlines(), 1):
        lines.append((number, line))
        if match := re.match(r"CASE\((\w+)\)", line):
            yield match[1], lines
            lines = []


def cases(folder):
    """As parameters of a test: source, name and lines."""
    for source in sorted((PROGRAMS / folder).glob("*.cu")):
        for name, lines in cases_in(source):
            yield pytest.param(source, name, lines, id=f"{source.stem}-{name}")
