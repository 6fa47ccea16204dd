"""Runs instruction forms through the CUDA driver API and prints a digest of each one's results.

On a GPU this records the answers:  python3 run_forms.py > h100.txt
"""

import argparse
import base64
import hashlib
import struct
from functools import cache
from pathlib import Path

from driver import Device
from forms import FAMILIES, width
from inputs import COUNT, column

BLOCK = 64
F64_NAN, F64_INFINITY = 0x7FFFFFFFFFFFFFFF, 0x7FF0000000000000
SAMPLE_STEP = 17  # approximate forms keep every 17th result, since a digest cannot be "close"


def register(name, kind):
    return f".reg .{'pred' if kind == 'pred' else f'b{width(kind)}'} %{name};"


def kernel(name, form):
    lines = [
        f".visible .entry {name}(.param .u64 p0, .param .u64 p1, .param .u64 p2, .param .u64 p3,",
        "  .param .u64 out) {",
        f".shared .align 8 .b8 cells[{8 * BLOCK}];",
        ".reg .b32 %i, %t, %shared; .reg .b64 %offset, %global, %word; .reg .pred %p;",
        f"mov.u32 %i, %ctaid.x; mov.u32 %t, %tid.x; mad.lo.u32 %i, %i, {BLOCK}, %t;",
        "mul.wide.u32 %offset, %i, 8; mov.u32 %shared, cells; mad.lo.u32 %shared, %t, 8, %shared;",
        register("d", form.result),
    ]
    for position, (source, kind) in enumerate(zip("abce", form.sources, strict=False)):
        lines.append(register(source, kind))
        lines.append(f"ld.param.u64 %global, [p{position}]; add.u64 %global, %global, %offset;")
        if kind == "pred":
            lines.append(f"ld.global.u32 %t, [%global]; setp.ne.u32 %{source}, %t, 0;")
        else:
            lines.append(f"ld.global.b{width(kind)} %{source}, [%global];")
    lines += ["ld.param.u64 %global, [out]; add.u64 %global, %global, %offset;", form.text]
    if form.result == "pred":
        lines.append("selp.u64 %word, 1, 0, %d;")
    else:
        lines.append(f"cvt.u64.u{width(form.result)} %word, %d;")
    return "\n".join([*lines, "st.global.u64 [%global], %word; ret; }\n"])


def module_text(forms):
    kernels = (kernel(f"k{index}", form) for index, form in enumerate(forms))
    return ".version 8.5\n.target sm_90\n.address_size 64\n" + "".join(kernels)


def run(device, forms):
    """Yields each form with its results."""
    module = device.load(module_text(forms).encode())
    out = device.upload(bytes(8 * COUNT))
    upload = cache(device.upload)
    for index, form in enumerate(forms):
        buffers = [upload(column(kind, i)) for i, kind in enumerate(form.sources)]
        device.launch(
            module, f"k{index}", COUNT // BLOCK, BLOCK, buffers + [out] * (5 - len(buffers))
        )
        yield form, device.download(out, 8 * COUNT)


def digest(form, results):
    words = struct.unpack(f"{COUNT}Q", results)
    if form.result == "f64":
        # Which operand's NaN survives depends on the order that the assembler puts them in.
        words = [F64_NAN if word & F64_NAN > F64_INFINITY else word for word in words]
    if not form.approximate:
        return hashlib.sha256(struct.pack(f"{COUNT}Q", *words)).hexdigest()[:12]
    size, sample = width(form.result) // 8, words[::SAMPLE_STEP]
    return base64.b64encode(b"".join(word.to_bytes(size, "little") for word in sample)).decode()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument(
        "--raw", type=Path, help="also write every result here, to study a mismatch"
    )
    args = parser.parse_args()
    device, raw = Device(), []
    for family in args.families:
        for form, results in run(device, list(FAMILIES[family]())):
            print(digest(form, results), form.text)
            raw.append(results)
    device.release()
    if args.raw:
        args.raw.write_bytes(b"".join(raw))


if __name__ == "__main__":
    main()
