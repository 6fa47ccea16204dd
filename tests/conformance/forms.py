"""Lists the instruction forms that are compared with the hardware."""

from collections.abc import Iterator
from itertools import product

from inputs import width
from thread_form import Form

SIGNED = ["s16", "s32", "s64"]
UNSIGNED = ["u16", "u32", "u64"]
INTEGERS = SIGNED + UNSIGNED
BITS = ["b16", "b32", "b64"]
HALVES = ["f16", "f16x2"]
BRAINS = ["bf16", "bf16x2"]
ROUNDINGS = [".rn", ".rz", ".rm", ".rp"]
FTZ = ["", ".ftz"]
SAT = ["", ".sat"]
ORDERED = ["eq", "ne", "lt", "le", "gt", "ge"]
FLOAT_TESTS = ORDERED + [test + "u" for test in ORDERED] + ["num", "nan"]


def form(opcode, result, *sources):
    operands = ", ".join(["%d", "%a", "%b", "%c", "%e"][: len(sources) + 1])
    return Form(f"{opcode} {operands};", result, sources)


def uniform(arity, *parts):
    """Every combination of `parts`, whose last is the type of all operands."""
    for *words, kind in product(*([part] if isinstance(part, str) else part for part in parts)):
        yield form(f"{''.join(words)}.{kind}", kind, *[kind] * arity)


def integer_forms() -> Iterator[Form]:
    yield from uniform(2, ["add", "sub", "mul.lo", "mul.hi", "div", "rem", "min", "max"], INTEGERS)
    yield from uniform(3, ["mad.lo", "mad.hi", "sad"], INTEGERS)
    yield from uniform(1, ["abs", "neg"], SIGNED)
    yield from uniform(2, ["add.sat", "sub.sat"], "s32")
    yield from uniform(3, ["mad.hi.sat", "mad24.hi.sat"], "s32")
    yield from uniform(2, "mul24", [".lo", ".hi"], ["s32", "u32"])
    yield from uniform(3, "mad24", [".lo", ".hi"], ["s32", "u32"])
    for narrow, wide in [("s16", "s32"), ("u16", "u32"), ("s32", "s64"), ("u32", "u64")]:
        yield form(f"mul.wide.{narrow}", wide, narrow, narrow)
        yield form(f"mad.wide.{narrow}", wide, narrow, narrow, wide)
    for a, b, op in product(["u32", "s32"], ["u32", "s32"], ["dp4a", "dp2a.lo", "dp2a.hi"]):
        yield form(f"{op}.{a}.{b}", "u32", a, b, "u32")
    for kind in ["u32", "s32", "u64", "s64"]:
        for text in [
            "add.cc.T %d, %a, %b; addc.cc.T %d, %c, %e; addc.T %d, %d, %a;",
            "sub.cc.T %d, %a, %b; subc.cc.T %d, %c, %e; subc.T %d, %d, %a;",
            "mad.lo.cc.T %d, %a, %b, %c; madc.hi.cc.T %d, %a, %b, %e; madc.lo.T %d, %d, %a, %b;",
        ]:
            yield Form(text.replace("T", kind), kind, (kind,) * 4)


def packed_forms() -> Iterator[Form]:
    for op, kind in product(["add", "min", "max"], ["u16x2", "s16x2"]):
        yield form(f"{op}.{kind}", "b32", "b32", "b32")
    for op, kind in product(["min", "max"], ["s16x2", "s32"]):
        yield form(f"{op}.relu.{kind}", "b32", "b32", "b32")
    for kind, clamp in product(HALVES + BRAINS, ["", ".relu"]):
        fill = "0x7ff7" if width(kind) == 16 else "0x7ff73c00"
        fma = f"fma.rn.oob{clamp}.{kind} %d, %a, %b, %c;"
        yield Form(fma, kind, (kind,) * 3)
        for source in "abc":
            yield Form(f"mov.b{width(kind)} %{source}, {fill}; {fma}", kind, (kind,) * 3)


def bit_forms() -> Iterator[Form]:
    yield from uniform(2, ["and", "or", "xor"], [*BITS, "pred"])
    yield from uniform(1, "not", [*BITS, "pred"])
    yield from uniform(1, "cnot", BITS)
    yield from uniform(1, "brev", ["b32", "b64"])
    for op, kinds in [("shl", BITS), ("shr", BITS + INTEGERS)]:
        yield from (form(f"{op}.{kind}", kind, kind, "count") for kind in kinds)
    for kind in ["b32", "b64"]:
        yield form(f"popc.{kind}", "u32", kind)
        yield form(f"clz.{kind}", "u32", kind)
        yield form(f"bfi.{kind}", kind, kind, kind, "byte", "byte")
    for kind in ["u32", "s32", "u64", "s64"]:
        yield form(f"bfind.{kind}", "u32", kind)
        yield form(f"bfind.shiftamt.{kind}", "u32", kind)
        yield form(f"bfe.{kind}", kind, kind, "byte", "byte")
    for mode in ["clamp", "wrap"]:
        yield form(f"shf.l.{mode}.b32", "b32", "b32", "b32", "count")
        yield form(f"shf.r.{mode}.b32", "b32", "b32", "b32", "count")
        yield form(f"bmsk.{mode}.b32", "b32", "count", "count")
        yield form(f"szext.{mode}.s32", "s32", "s32", "count")
        yield form(f"szext.{mode}.u32", "u32", "u32", "count")
    for mode in ["", ".f4e", ".b4e", ".rc8", ".ecl", ".ecr", ".rc16"]:
        yield form(f"prmt.b32{mode}", "b32", "b32", "b32", "b32")
    for table in [0x1E, 0x80, 0x96, 0xE8]:
        yield Form(f"lop3.b32 %d, %a, %b, %c, {table};", "b32", ("b32",) * 3)
    for logic in ["and", "or"]:
        sources = ("b32", "b32", "b32", "pred")
        yield Form(f"lop3.{logic}.b32 %d|%p, %a, %b, %c, 0x80, %e;", "b32", sources)
        yield Form(f"lop3.{logic}.b32 _|%d, %a, %b, %c, 0x80, %e;", "pred", sources)
    yield Form("rem.s32 %c, %c, 9; fns.b32 %d, %a, %b, %c;", "b32", ("b32", "lane", "s32"))
    yield Form("mov.b32 %d, {%a, %b};", "b32", ("b16", "b16"))
    yield Form("mov.b64 %d, {%a, %b};", "b64", ("b32", "b32"))
    yield Form("mov.b64 %d, {%a, %b, %c, %e};", "b64", ("b16",) * 4)
    yield Form("mov.b64 {_, %d}, %a;", "b32", ("b64",))
    yield Form("mov.b32 {%b, %d}, %a;", "b16", ("b32", "b16"))


def float_forms() -> Iterator[Form]:
    yield from uniform(2, ["add", "sub", "mul"], ["", *ROUNDINGS], FTZ, SAT, "f32")
    yield from uniform(2, ["add", "sub", "mul"], ["", *ROUNDINGS], "f64")
    yield from uniform(3, ["fma", "mad"], ROUNDINGS, FTZ, SAT, "f32")
    yield from uniform(3, ["fma", "mad"], ROUNDINGS, "f64")
    for arity, ops in [(2, "div"), (1, ["rcp", "sqrt"])]:
        yield from uniform(arity, ops, ROUNDINGS, FTZ, "f32")
        yield from uniform(arity, ops, ROUNDINGS, "f64")
    yield from uniform(1, ["abs", "neg"], FTZ, ["f32", *HALVES])
    yield from uniform(1, ["abs", "neg"], ["f64", *BRAINS])
    extremes = [["", ".NaN"], ["", ".xorsign.abs"]]
    yield from uniform(2, ["min", "max"], FTZ, *extremes, ["f32", *HALVES])
    yield from uniform(2, ["min", "max"], *extremes, BRAINS)
    yield from uniform(2, ["min", "max"], "f64")
    yield from uniform(2, "copysign", ["f32", "f64"])
    classes = ["finite", "infinite", "number", "notanumber", "normal", "subnormal"]
    for test, kind in product(classes, ["f32", "f64"]):
        yield form(f"testp.{test}.{kind}", "pred", kind)
    yield from uniform(2, ["add", "sub", "mul"], FTZ, SAT, HALVES)
    yield from uniform(2, ["add", "sub", "mul"], BRAINS)
    yield from uniform(3, "fma.rn", FTZ, ["", ".sat", ".relu"], HALVES)
    yield from uniform(3, "fma.rn", ["", ".relu"], BRAINS)


def approximate_forms() -> Iterator[Form]:
    yield from uniform(1, ["rcp", "sqrt", "rsqrt", "lg2", "ex2"], ".approx", FTZ, "f32")
    yield from uniform(2, "div", [".approx", ".full"], FTZ, "f32")
    yield from uniform(1, ["rcp.approx.ftz", "rsqrt.approx", "rsqrt.approx.ftz"], "f64")
    yield from uniform(1, "tanh.approx", ["f32", "f16", "bf16"])
    yield from uniform(1, "ex2.approx", "f16")
    yield from uniform(1, "ex2.approx.ftz", "bf16")
    for op, kind in [("tanh", "f16"), ("tanh", "bf16"), ("ex2", "f16"), ("ex2.ftz", "bf16")]:
        text = f"{op}.approx.{kind}x2 %a, %a; mov.b32 {{_, %d}}, %a;"
        yield Form(text, kind, (f"{kind}x2",))
    for op, ftz in product(["sin", "cos"], FTZ):
        yield form(f"{op}.approx{ftz}.f32", "f32", "angle")


def comparison_forms() -> Iterator[Form]:
    tests = [(test, kind) for test in ORDERED for kind in INTEGERS]
    tests += product(["lo", "ls", "hi", "hs"], UNSIGNED)
    tests += product(["eq", "ne"], BITS)
    tests += product(FLOAT_TESTS, ["f32", "f64", "f16", "bf16"])
    tests += product([test + ".ftz" for test in FLOAT_TESTS], ["f32", "f16"])
    yield from (form(f"setp.{test}.{kind}", "pred", kind, kind) for test, kind in tests)
    tests = [*product(FLOAT_TESTS, ["f32", "f16x2"]), *product(["lo", "ls", "hi", "hs"], ["u32"])]
    for test, kind in [*tests, ("lt.ftz", "f32"), ("lt.ftz", "f16x2")]:
        yield form(f"set.{test}.s32.{kind}", "b32", kind, kind)
    for logic in ["and", "or", "xor"]:
        yield form(f"setp.lt.{logic}.s32", "pred", "s32", "s32", "pred")
        yield Form(f"setp.gt.{logic}.f32 %p|%d, %a, %b, !%c;", "pred", ("f32", "f32", "pred"))
        yield form(f"set.le.{logic}.u32.f32", "u32", "f32", "f32", "pred")
    for result, kind in product(["u32", "s32", "f32", "f16"], ["s32", "u64", "f32", "f64"]):
        yield form(f"set.lt.{result}.{kind}", result, kind, kind)
    for kind in HALVES + BRAINS:
        yield form(f"set.geu.{kind}.{kind}", kind, kind, kind)
        yield form(f"set.lt.u32.{kind}", "u32", kind, kind)
    for kind in ["f16x2", "bf16x2"]:
        yield Form(f"setp.lt.{kind} %d|%p, %a, %b;", "pred", (kind, kind))
        yield Form(f"setp.lt.{kind} %p|%d, %a, %b;", "pred", (kind, kind))
    for kind in [*BITS, "f32", "f64"]:
        yield form(f"selp.{kind}", kind, kind, kind, "pred")
        yield form(f"slct.{kind}.s32", kind, kind, kind, "s32")
        yield from (form(f"slct{ftz}.{kind}.f32", kind, kind, kind, "f32") for ftz in FTZ)


def conversion_forms() -> Iterator[Form]:
    integers = ["s8", "u8", *INTEGERS]

    def conversions(results, sources, *modifiers):
        for result, source, *words in product(results, sources, *modifiers):
            yield form(f"cvt{''.join(words)}.{result}.{source}", result, source)

    def holds(result, source):
        if result[0] == source[0]:
            return int(result[1:]) >= int(source[1:])
        return result[0] == "s" and int(result[1:]) > int(source[1:])

    yield from conversions(integers, integers)
    for result, source in product(integers, integers):
        if not holds(result, source):
            yield form(f"cvt.sat.{result}.{source}", result, source)
    to_integer = [rounding + "i" for rounding in ROUNDINGS]
    yield from conversions(integers, ["f16", "f64"], to_integer)
    yield from conversions(integers, ["f32"], to_integer, FTZ)
    yield from conversions(INTEGERS, ["bf16"], to_integer)
    yield from conversions(["f16", "f32", "f64"], integers, ROUNDINGS)
    yield from conversions(["f16", "f32", "f64"], ["s32"], [".rn.sat"])
    yield from conversions(["bf16"], INTEGERS, ROUNDINGS)
    yield from conversions(["f32"], ["f32"], ["", *to_integer], FTZ, SAT)
    yield from conversions(["f64"], ["f64"], ["", *to_integer], SAT)
    yield from conversions(["f16"], ["f16"], to_integer)
    yield from conversions(["bf16"], ["bf16"], to_integer)
    yield from conversions(["f64"], ["f32"], FTZ, SAT)
    yield from conversions(["f32", "f64"], ["f16", "bf16"])
    yield from conversions(["f32"], ["f64"], ROUNDINGS, FTZ, SAT)
    yield from conversions(["f16"], ["f32"], ROUNDINGS, FTZ, SAT)
    yield from conversions(["f16", "bf16"], ["f64"], ROUNDINGS)
    clamps = [".relu", ".satfinite", ".relu.satfinite"]
    yield from conversions(["bf16"], ["f32"], ROUNDINGS)
    yield from conversions(["f16", "bf16"], ["f32"], [".rn", ".rz"], clamps)
    yield from conversions(["tf32"], ["f32"], [".rna", ".rn", ".rz"])
    for result, rounding, clamp in product(["f16x2", "bf16x2"], [".rn", ".rz"], ["", *clamps]):
        yield form(f"cvt{rounding}{clamp}.{result}.f32", result, "f32", "f32")


def packing_forms() -> Iterator[Form]:
    for kind, clamp in product(["e4m3x2", "e5m2x2"], ["", ".relu"]):
        yield form(f"cvt.rn.satfinite{clamp}.{kind}.f32", "fp8x2", "f32", "f32")
        yield form(f"cvt.rn.satfinite{clamp}.{kind}.f16x2", "fp8x2", "f16x2")
        yield form(f"cvt.rn{clamp}.f16x2.{kind}", "f16x2", "fp8x2")
    for kind in ["u16", "s16"]:
        yield form(f"cvt.pack.sat.{kind}.s32", "b32", "s32", "s32")
    for kind in ["u8", "s8", "u4", "s4", "u2", "s2"]:
        yield form(f"cvt.pack.sat.{kind}.s32.b32", "b32", "s32", "s32", "b32")
    for words in [".rna.satfinite", ".rn.relu", ".rz.relu"]:
        yield form(f"cvt{words}.tf32.f32", "b32", "f32")
    for result, source in [("f16", "bf16"), ("bf16", "f16")]:
        yield form(f"cvt.rn.{result}.{source}", result, source)
    for text in ["ftz.f32.f16", "sat.f32.f16", "ftz.f32.bf16", "sat.f16.f16", "rn.sat.f16.f64"]:
        yield form(f"cvt.{text}", *text.split(".")[-2:])


def warp_forms() -> Iterator[Form]:
    for mode in ["up", "down", "bfly", "idx"]:
        sources = ("b32", "count", "b32")
        yield Form(f"shfl.sync.{mode}.b32 %d, %a, %b, %c, -1;", "b32", sources)
        yield Form(f"shfl.sync.{mode}.b32 %a|%d, %a, %b, %c, -1;", "pred", sources)
    for mode in ["all", "any", "uni"]:
        yield Form(f"vote.sync.{mode}.pred %d, %a, -1;", "pred", ("pred",))
    yield Form("vote.sync.ballot.b32 %d, !%a, -1;", "b32", ("pred",))
    for kind in ["b32", "b64"]:
        yield Form(f"match.any.sync.{kind} %d, %a, -1;", "b32", (kind,))
        yield Form(f"match.all.sync.{kind} %d|%p, %a, -1;", "b32", (kind,))
    operations = [*product(["add", "min", "max"], ["s32", "u32"])]
    for op, kind in [*operations, *product(["and", "or", "xor"], ["b32"])]:
        yield Form(f"redux.sync.{op}.{kind} %d, %b, -1;", kind, (kind, kind))
    for register in ["laneid", *(f"lanemask_{test}" for test in ["eq", "lt", "le", "gt", "ge"])]:
        yield Form(f"mov.u32 %d, %{register};", "u32", ())
    for op in ["and", "or"]:
        yield Form(f"bar.red.{op}.pred %d, 0, %a;", "pred", ("pred",))
    yield Form("bar.red.popc.u32 %d, 0, %a;", "u32", ("pred",))


def atomic_forms() -> Iterator[Form]:
    operations = [*product(["and", "or", "xor", "exch", "cas"], ["b32", "b64"]), ("cas", "b16")]
    operations += product(["add"], ["u32", "s32", "u64", "f32", "f64"])
    operations += product(["add.noftz"], HALVES + BRAINS)
    operations += product(["min", "max"], ["u32", "s32", "u64", "s64"])
    operations += product(["inc", "dec"], ["u32"])
    for (op, kind), space in product(operations, ["global", "shared"]):
        bits, swap = f"b{width(kind)}", ", %c" if op == "cas" else ""
        text = (
            f"st.{space}.{bits} [%{space}], %a; atom.{space}.{op}.{kind} %d, [%{space}], %b{swap}; "
            f"ld.{space}.{bits} %d, [%{space}];"
        )
        yield Form(text, kind, (kind,) * 3)
        if op not in ("exch", "cas") and space == "global":
            text = text.replace("atom.", "red.").replace(
                f"{kind} %d, [%global], ", f"{kind} [%global], "
            )
            yield Form(text, kind, (kind,) * 3)


def memory_forms() -> Iterator[Form]:
    local = ".local .align 16 .b8 own[32]; .reg .b64 %local; mov.u64 %local, own; "
    narrow = ["s8", "u8", "s16", "u16", "s32", "u32"]
    for space in ["global", "shared", "local"]:
        setup = f"{local * (space == 'local')}st.{space}.b64 [%{space}], %a; "
        for kind, result in product(narrow, ["b32", "b64"]):
            yield Form(f"{setup}ld.{space}.{kind} %d, [%{space}+4]; // {result}", result, ("b64",))
        for kind in ["u8", "u16", "u32"]:
            text = f"{setup}st.{space}.{kind} [%{space}+4], %b; ld.{space}.b64 %d, [%{space}];"
            yield Form(text, "b64", ("b64", "b32"))
        yield Form(f"{setup}ld.{space}.v2.b32 {{%b, %d}}, [%{space}];", "b32", ("b64", "b32"))
        text = (
            f"{setup}st.{space}.v4.b16 [%{space}], {{%b, 1, %c, 2}}; ld.{space}.b64 %d, [%{space}];"
        )
        yield Form(text, "b64", ("b64", "b16", "b16"))
        widened = (
            "cvt.u64.u32 %word, %shared;" if space == "shared" else f"mov.u64 %word, %{space};"
        )
        generic = f"{setup}{widened} cvta.{space}.u64 %word, %word; "
        yield Form(f"{generic}ld.b64 %d, [%word];", "b64", ("b64",))
        for other in ["global", "shared", "local"]:
            yield Form(f"{generic}isspacep.{other} %d, %word;", "pred", ("b64",))
    for size, kind in [(4, "b32"), (8, "b64")]:
        text = (
            f"{local}st.local.v2.b64 [own], {{%a, 5}}; st.local.v2.b64 [own+16], {{7, %a}}; "
            f"and.b32 %b, %b, 3; mad.wide.u32 %local, %b, {size}, %local; "
            f"st.local.b32 [%local], %b; ld.local.{kind} %d, [%local];"
        )
        yield Form(text, kind, ("b64", "b32"))


def control_forms() -> Iterator[Form]:
    for text in [
        "mov.b32 %d, %a; @%c add.u32 %d, %d, %b; @!%c xor.b32 %d, %d, 5;",
        "mov.b32 %d, 0; L: add.u32 %d, %d, %a; shr.u32 %b, %b, 3; "
        "setp.ne.u32 %p, %b, 0; @%p bra L;",
        "rem.u32 %b, %b, 3; mov.b32 %d, %a; T: .branchtargets X, Y, Z; brx.idx %b, T; "
        "X: add.u32 %d, %d, 1; Y: mul.lo.u32 %d, %d, 3; Z: not.b32 %d, %d;",
        "mov.b32 %d, %a; @%c bra B; A: shr.u32 %d, %d, 1; B: shr.u32 %d, %d, 2; "
        "setp.gt.u32 %p, %d, 99; @%p bra A;",
        "vote.sync.ballot.b32 %b, %c, -1; mov.b32 %d, 0; @%c redux.sync.add.u32 %d, %a, %b;",
        "@%c bra B; shfl.sync.bfly.b32 %d, %a, 1, 31, -1; bra E; "
        "B: shfl.sync.bfly.b32 %d, %b, 1, 31, -1; E: add.u32 %d, %d, 1;",
        "mov.b32 %d, %ntid.x; mov.b32 %a, %nctaid.x; mad.lo.u32 %d, %d, %a, WARP_SZ;",
    ]:
        yield Form(text, "b32", ("b32", "b32", "pred"))
