"""Takes saved launches apart and puts them together, with the zstd library that the build needs."""

import ctypes

from harness import PROGRAMS

FIRST_VERSION = PROGRAMS / "debug/first_version.launch"
ZSTD = ctypes.CDLL("libzstd.so.1")


def frame_of(path):
    return path.read_bytes().split(b"\n", 2)[2]


def through(function, data, *more):
    room = ctypes.create_string_buffer(1 << 20)
    size = function(room, ctypes.c_size_t(len(room)), data, ctypes.c_size_t(len(data)), *more)
    assert size > 0
    return room.raw[:size]


def fields_of(path):
    return through(ZSTD.ZSTD_decompress, frame_of(path))


def with_fields(path, fields):
    """The file's bytes, with other fields in a sound frame."""
    return path.read_bytes().removesuffix(frame_of(path)) + through(ZSTD.ZSTD_compress, fields, 1)
