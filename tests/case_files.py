"""Files of small cases. Each case is a namespace that ends in CASE(name); see case.cuh."""

import re

import pytest
from harness import PRELOAD, PROGRAMS

# A sanitizer takes the place of the C library's heap, which these misuse.
NEED_OWN_HEAP = {
    "batch_outlives_its_source",
    "copies_overrun_host_buffers",
    "delete_of_device_memory",
}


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


def has_fault(name, lines):
    """Whether the case has a fault that this run of the tests can find."""
    return any("expect:" in line for _, line in lines) and not (PRELOAD and name in NEED_OWN_HEAP)
