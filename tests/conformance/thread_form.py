"""The usual form: each thread computes one result from its own operands."""

from dataclasses import dataclass

from inputs import COUNT, canonical_doubles, column, width

BLOCK = 64
SAMPLE_STEP = 17


def register(name, kind):
    return f".reg .{'pred' if kind == 'pred' else f'b{width(kind)}'} %{name};"


@dataclass(frozen=True)
class Form:
    """PTX text that computes %d from %a, %b, %c and %e, with the type of each."""

    text: str
    result: str
    sources: tuple[str, ...]

    @property
    def approximate(self):
        return ".approx" in self.text or ".full" in self.text

    def kernel(self, name):
        lines = [
            f".visible .entry {name}(.param .u64 p0, .param .u64 p1, .param .u64 p2,",
            "  .param .u64 p3, .param .u64 out) {",
            f".shared .align 8 .b8 cells[{8 * BLOCK}];",
            ".reg .b32 %i, %t, %shared; .reg .b64 %offset, %global, %word; .reg .pred %p;",
            f"mov.u32 %i, %ctaid.x; mov.u32 %t, %tid.x; mad.lo.u32 %i, %i, {BLOCK}, %t;",
            "mul.wide.u32 %offset, %i, 8;",
            "mov.u32 %shared, cells; mad.lo.u32 %shared, %t, 8, %shared;",
            register("d", self.result),
        ]
        for position, (source, kind) in enumerate(zip("abce", self.sources, strict=False)):
            lines.append(register(source, kind))
            lines.append(f"ld.param.u64 %global, [p{position}]; add.u64 %global, %global, %offset;")
            if kind == "pred":
                lines.append(f"ld.global.u32 %t, [%global]; setp.ne.u32 %{source}, %t, 0;")
            else:
                lines.append(f"ld.global.b{width(kind)} %{source}, [%global];")
        lines += ["ld.param.u64 %global, [out]; add.u64 %global, %global, %offset;", self.text]
        if self.result == "pred":
            lines.append("selp.u64 %word, 1, 0, %d;")
        else:
            lines.append(f"cvt.u64.u{width(self.result)} %word, %d;")
        return "\n".join([*lines, "st.global.u64 [%global], %word; ret; }\n"])

    def run(self, device, module, name):
        buffers = [device.constant(column(kind, i)) for i, kind in enumerate(self.sources)]
        out = device.constant(bytes(8 * COUNT))
        device.launch(module, name, COUNT // BLOCK, BLOCK, buffers + [out] * (5 - len(buffers)))
        results = device.download(out, 8 * COUNT)
        return canonical_doubles(results) if self.result == "f64" else results

    def sample(self, results):
        size = width(self.result) // 8
        return b"".join(results[at : at + size] for at in range(0, len(results), 8 * SAMPLE_STEP))
