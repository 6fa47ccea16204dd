"""Forms of wgmma. Each block gets its own kind of values, as each warp does for mma."""

import ctypes
from dataclasses import dataclass
from itertools import product

from matrix_forms import BITS, LAYOUTS, WARPS, fragment, registers, sparsity

A_BYTES, B_BYTES = 8192, 32768
SWIZZLES = {0: 0, 128: 1, 64: 2, 32: 3}


def descriptor(start, swizzle=128, leading=16, stride=1024, base=0):
    """Without the address of the block's memory, which the kernel adds."""
    return (
        start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | base << 49 | SWIZZLES[swizzle] << 62
    )


@dataclass(frozen=True)
class WarpgroupForm:
    kinds: tuple[str, str, str]  # of d, a and b
    columns: int = 16
    a: int | None = descriptor(0)  # None for registers
    b: int = descriptor(A_BYTES)
    words: str = ""
    immediates: str = ""  # after the predicate that keeps d
    keeps: int = 1
    selector: int | None = None
    blocks: int = WARPS
    approximate = False

    @property
    def opcode(self):
        depth = 256 // BITS[self.kinds[1]] * (1 if self.selector is None else 2)
        name = "wgmma.mma_async" + ("" if self.selector is None else ".sp")
        return f"{name}.sync.aligned.m64n{self.columns}k{depth}.{'.'.join(self.kinds)}{self.words}"

    @property
    def text(self):
        a = "registers" if self.a is None else hex(self.a)
        return f"{self.opcode} {a}, {self.b:#x}, {self.selector}, {self.keeps}{self.immediates}"

    @property
    def count(self):
        return self.columns * BITS[self.kinds[0]] // 64

    def kernel(self, name):
        def fetch(role, index, to):
            return (
                f"mul.lo.u32 %t, {index}, 73; shr.u32 %u, {index}, 5; mad.lo.u32 %t, %u, %u, %t; "
                f"and.b32 %t, %t, 255; mad.lo.u32 %t, %block, 256, %t; "
                f"ld.param.u64 %at, [p{role}]; "
                f"mad.wide.u32 %at, %t, 8, %at; ld.global.b32 {to}, [%at];"
            )

        def stage(role, start, size):
            return (
                f"mov.u32 %i, %thread; STAGE{role}: {fetch(role, '%i', '%v')} "
                f"mad.lo.u32 %t, %i, 4, %shared; st.shared.b32 [%t+{start}], %v; "
                f"add.u32 %i, %i, 128; setp.lt.u32 %p, %i, {size // 4}; @%p bra STAGE{role};"
            )

        def fill(role, count):
            return " ".join(
                f"mad.lo.u32 %i, %thread, 5, {i}; {fetch(role, '%i', f'%{role}{i}')}"
                for i in range(count)
            )

        a = registers("a", 4) if self.a is None else "%da"
        sparse = "" if self.selector is None else f"%e0, {self.selector}, "
        parameters = ", ".join(f".param .u64 p{each}" for each in [*"abdexyk", "out"])
        stores = " ".join(f"st.global.b32 [%at+{4 * i}], %d{i};" for i in range(self.count))
        return f""".visible .entry {name}({parameters}) {{
            .shared .align 1024 .b8 staged[{A_BYTES + B_BYTES}];
            .reg .b32 %i, %t, %u, %v, %thread, %block, %shared, %a<4>, %e<1>, %d<{self.count}>;
            .reg .b64 %at, %da, %db; .reg .pred %p;
            mov.u32 %thread, %tid.x; mov.u32 %block, %ctaid.x; mov.u32 %shared, staged;
            {stage("a", 0, A_BYTES)} {stage("b", A_BYTES, B_BYTES)}
            {fill("a", 4)} {fill("e", 1)} {fill("d", self.count)}
            shr.u32 %t, %shared, 4; cvt.u64.u32 %at, %t;
            ld.param.u64 %da, [px]; add.u64 %da, %da, %at;
            ld.param.u64 %db, [py]; add.u64 %db, %db, %at;
            ld.param.u64 %at, [pk]; setp.ne.u64 %p, %at, 0;
            fence.proxy.async.shared::cta; bar.sync 0; wgmma.fence.sync.aligned;
            {self.opcode} {registers("d", self.count)}, {a}, %db, {sparse}%p{self.immediates};
            wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
            mad.lo.u32 %i, %block, 128, %thread; ld.param.u64 %at, [pout];
            mad.wide.u32 %at, %i, {4 * self.count}, %at; {stores} ret; }}
            """

    def run(self, device, module, name):
        d, a, b = self.kinds
        inputs = [fragment(a, "a"), fragment(b, "b"), fragment(d, "c"), sparsity(a)]
        size = self.blocks * 128 * 4 * self.count
        out = device.upload(bytes(size))
        values = map(ctypes.c_uint64, [self.a or 0, self.b, self.keeps])
        device.launch(module, name, self.blocks, 128, [*map(device.constant, inputs), *values, out])
        return device.download(out, size)


def immediates(kind, in_registers, signs=(1, 1), transposes=(0, 0)):
    values = [*signs] if kind in LAYOUTS else []
    values += transposes[in_registers:] if BITS[kind] == 16 else []
    return "".join(f", {value}" for value in values)


def all_kinds():
    yield from [("f16", "f16", "f16"), ("f32", "f16", "f16"), ("f32", "bf16", "bf16")]
    yield "f32", "tf32", "tf32"
    yield from product(["f16", "f32"], ["e4m3", "e5m2"], ["e4m3", "e5m2"])
    yield from product(["s32"], ["s8", "u8"], ["s8", "u8"])


def product_forms():
    for kinds, a in product(all_kinds(), [descriptor(0), None]):
        kind = kinds[1]
        plain = immediates(kind, a is None)
        for words in ["", ".satfinite"] if kinds[0] == "s32" else [""]:
            yield WarpgroupForm(kinds, a=a, words=words, immediates=plain)
            for selector in range(2 if BITS[kind] >= 16 else 1):
                yield WarpgroupForm(kinds, a=a, words=words, immediates=plain, selector=selector)
        yield WarpgroupForm(kinds, 8, a, immediates=plain, keeps=0)
        for signs in [(-1, 1), (1, -1)] if kind == kinds[2] and kind in LAYOUTS else []:
            yield WarpgroupForm(kinds, 8, a, immediates=immediates(kind, a is None, signs))
    for a in [descriptor(0), None]:
        yield WarpgroupForm(("s32", "b1", "b1"), a=a, words=".and.popc")


def layout_forms():
    kinds = ("f32", "bf16", "bf16")
    for columns in [24, 56, 104, 192, 256]:
        yield WarpgroupForm(kinds, columns, immediates=immediates("bf16", False), blocks=1)
    for swizzle, transposed, selector in product(SWIZZLES, [0, 1], [None, 0]):
        if selector is not None and swizzle == 32 and not transposed:
            continue  # a row of b would be longer than the swizzle
        atom = 8 * max(swizzle, 16)
        for start, base in [(0, 0), (384, 0), (384, 3), (swizzle // 2 * (selector is None), 0)]:
            a = descriptor(start if swizzle < 128 or transposed else 0, swizzle, 1024, atom, base)
            b = descriptor(A_BYTES + start, swizzle, 4096, atom + 1024 * transposed, base)
            words = immediates("bf16", False, transposes=(transposed, transposed))
            yield WarpgroupForm(kinds, 96, a, b, immediates=words, selector=selector, blocks=1)
