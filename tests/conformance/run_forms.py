"""Runs instruction forms through the CUDA driver API and prints a digest of each one's results.

On a GPU this records the answers:  python3 run_forms.py > h100.txt
"""

import argparse
import base64
import hashlib
from pathlib import Path

from driver import Device
from families import FAMILIES, UNRECORDED

PRELUDE = """.version 8.7
.target sm_90a
.address_size 64
.const .align 4 .u32 primes[4] = {2, 3, 5, 7};
.func (.param .b32 y) triple(.param .b32 x) {
.reg .b32 %x; ld.param.b32 %x, [x]; mul.lo.u32 %x, %x, 3; st.param.b32 [y], %x; ret.uni; }
"""


def run(device, forms):
    """Yields each form with its results. Forms that differ only in their data share a kernel."""
    names, kernels = {}, []
    for form in forms:
        if form.kernel("k") not in names:
            name = names[form.kernel("k")] = f"k{len(names)}"
            kernels.append(form.kernel(name))
    module = device.load((PRELUDE + "".join(kernels)).encode())
    for form in forms:
        yield form, form.run(device, module, names[form.kernel("k")])


def digest(form, results):
    """An approximate form keeps a sample of its results, since a hash cannot be close."""
    if form.approximate:
        return base64.b64encode(form.sample(results)).decode()
    return hashlib.sha256(results).hexdigest()[:12]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument(
        "--raw", type=Path, help="also write every result here, to study a mismatch"
    )
    args = parser.parse_args()
    device, raw = Device(), []
    for family in args.families:
        for form, results in run(device, list(dict.fromkeys((FAMILIES | UNRECORDED)[family]()))):
            print(digest(form, results), form.text)
            raw.append(results)
    device.release()
    if args.raw:
        args.raw.write_bytes(b"".join(raw))


if __name__ == "__main__":
    main()
