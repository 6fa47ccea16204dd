"""Forms that work on a block's tile of shared memory, on its peers' and on global memory."""

import random
from dataclasses import dataclass
from functools import cache
from itertools import product

from matrix_forms import registers

THREADS, BLOCKS = 128, 8
TILE = 16 * THREADS  # bytes
MEET = "barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;"
WAIT = "W: mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 %p, [%bar], 0; @!%p bra W;"
SIGNAL = "mbarrier::complete_tx::bytes"


@cache
def noise(name):
    """Random bytes, with runs of zeros that make some floats subnormal."""
    rng = random.Random(name)
    return bytes(rng.getrandbits(8) * (rng.random() > 0.15) for _ in range(3 * TILE * BLOCKS))


@dataclass(frozen=True)
class BlockForm:
    """The results are the block's tile, its part of global memory, and each thread's %d0 to %d3.

    %own is a thread's 16 bytes of %tile, and %mine those of %global. %next is the next rank, and
    %far and %farbar are its tile and barrier. %lead is true in the block's first thread.
    """

    text: str
    cluster: tuple[int, int, int] = (4, 1, 1)
    grid: tuple[int, int, int] = (BLOCKS, 1, 1)
    approximate = False

    def kernel(self, name):
        d, a = registers("d", 4), registers("a", 4)
        return f""".visible .entry {name}(.param .u64 in, .param .u64 out) .maxntid {THREADS}
            .minnctapersm 8 .reqnctapercluster {", ".join(map(str, self.cluster))} {{
            .shared .align 128 .b8 tile[{TILE}]; .shared .align 8 .b8 bar[8];
            .reg .b32 %i, %t, %u, %thread, %tile, %own, %bar, %rank, %next, %far, %farbar;
            .reg .b32 %a<4>, %d<4>; .reg .b64 %at, %global, %mine, %word, %x, %y;
            .reg .b16 %h<8>; .reg .b128 %q, %r; .reg .pred %p, %lead;
            mov.u32 %i, %ctaid.z; mov.u32 %t, %nctaid.y; mov.u32 %u, %ctaid.y;
            mad.lo.u32 %i, %i, %t, %u; mov.u32 %t, %nctaid.x; mov.u32 %u, %ctaid.x;
            mad.lo.u32 %i, %i, %t, %u; mov.u32 %thread, %tid.x; setp.eq.u32 %lead, %thread, 0;
            ld.param.u64 %global, [out]; mad.wide.u32 %global, %i, {3 * TILE}, %global;
            mad.wide.u32 %mine, %thread, 16, %global;
            ld.param.u64 %at, [in]; mad.wide.u32 %at, %i, {3 * TILE}, %at;
            mad.wide.u32 %at, %thread, 16, %at; ld.global.v4.b32 {a}, [%at];
            mov.u32 %tile, tile; mov.u32 %bar, bar; mad.lo.u32 %own, %thread, 16, %tile;
            st.shared.v4.b32 [%own], {a}; ld.global.v4.b32 {a}, [%at+{TILE}];
            mov.b32 %d0, 0; mov.b32 %d1, 0; mov.b32 %d2, 0; mov.b32 %d3, 0;
            mov.b64 %x, {{%a0, %a1}}; mov.b64 %y, {{%a2, %a3}};
            mov.u32 %rank, %cluster_ctarank; add.u32 %next, %rank, 1;
            mov.u32 %t, %cluster_nctarank; rem.u32 %next, %next, %t;
            mapa.shared::cluster.u32 %far, %tile, %next;
            mapa.shared::cluster.u32 %farbar, %bar, %next;
            @%lead mbarrier.init.shared::cta.b64 [%bar], 1; fence.proxy.async; {MEET}
            {self.text}
            {MEET} st.global.v4.b32 [%mine+{TILE}], {d};
            ld.shared.v4.b32 {d}, [%own]; st.global.v4.b32 [%mine+{2 * TILE}], {d}; ret; }}
            """

    def run(self, device, module, name):
        out = device.upload(noise("out"))
        device.launch(module, name, self.grid, THREADS, [device.constant(noise("in")), out])
        return device.download(out, len(noise("out")))


def expect(size):
    return f"@%lead mbarrier.arrive.expect_tx.shared::cta.b64 _, [%bar], {size};"


def special_forms():
    for name in ["clusterid", "nclusterid", "cluster_ctaid", "cluster_nctaid"]:
        text = " ".join(f"mov.u32 %d{i}, %{name}.{axis};" for i, axis in enumerate("xyz"))
        yield BlockForm(text + " mov.u32 %d3, %rank;", (2, 1, 2), (2, 2, 2))
    text = "mov.pred %p, %is_explicit_cluster; selp.b32 %d0, 1, 0, %p; shr.u32 %d1, %tile, 24;"
    yield BlockForm(text + " mov.u32 %d2, %aggr_smem_size;")


def peer_texts():
    far = "mad.lo.u32 %t, %thread, 16, %far; "
    generic = "cvt.u64.u32 %at, %own; cvta.shared.u64 %at, %at; mapa.u64 %at, %at, %next; "
    yield f"{far}ld.shared::cluster.v4.b32 {registers('d', 4)}, [%t];"
    yield f"{far}st.relaxed.cluster.shared::cluster.b32 [%t], %a0; fence.acq_rel.cluster;"
    yield f"{far}atom.cluster.shared::cluster.add.u32 %d0, [%t], %a0;"
    yield f"{far}red.cluster.shared::cluster.max.u32 [%t+4], %a0; sub.u32 %d0, %far, %tile;"
    yield f"{generic}ld.acquire.cluster.b32 %d0, [%at]; getctarank.u64 %d1, %at;"
    yield generic + (
        "isspacep.shared %p, %at; selp.b32 %d0, 1, 0, %p; isspacep.shared::cluster %p, %at; "
        "selp.b32 %d1, 1, 0, %p; cvta.to.shared::cluster.u64 %at, %at; cvt.u32.u64 %t, %at; "
        "getctarank.shared::cluster.u32 %d2, %t; mapa.shared::cluster.u32 %t, %t, %rank; "
        "sub.u32 %d3, %t, %own;"
    )
    wide = "mov.b64 %word, {%a2, %a3}; "
    for kind, size, value in [
        ("b32", 4, "%a0"),
        ("b64", 8, "%x"),
        ("v4.b32", 16, registers("a", 4)),
    ]:
        store = f"st.async.weak.shared::cluster.{SIGNAL}.{kind} [%t], {value}, [%farbar];"
        yield f"{expect(size * THREADS)} {far}{store} {WAIT}"
    yield (
        f"{expect(8 * THREADS)} {far}"
        f"st.async.shared::cluster.{SIGNAL}.v2.b32 [%t], {{%a0, %a1}}, [%farbar]; {WAIT}"
    )
    for op in [
        "add.u64",
        "min.s32",
        "max.u32",
        "inc.u32",
        "dec.u32",
        "and.b32",
        "or.b32",
        "xor.b32",
    ]:
        size, value = (8, "%word") if "64" in op else (4, "%a0")
        update = (
            f"red.async.relaxed.cluster.shared::cluster.{SIGNAL}.{op} [%t], {value}, [%farbar];"
        )
        yield f"{expect(size * THREADS)} {far}{wide}{update} {WAIT}"


def barrier_texts():
    test = "mbarrier.test_wait.parity.relaxed.cluster.shared::cta.b64 %p, [%bar], 0; "
    note = f" {MEET} {test}selp.b32 %dN, 1, 0, %p; {MEET} "
    for arrive, order in product(["arrive", "arrive_drop"], ["release", "relaxed"]):
        start = f"@%lead mbarrier.{arrive}.{order}.cluster.shared::cluster.b64 _, [%farbar];"
        yield f"{start} {WAIT.replace('acquire', 'relaxed')}"
        steps = [
            f"mbarrier.{arrive}.expect_tx.{order}.cluster.shared::cluster.b64 _, [%farbar], 48;",
            "mbarrier.expect_tx.relaxed.cluster.shared::cluster.b64 [%farbar], 16;",
            "mbarrier.complete_tx.relaxed.cta.shared::cta.b64 [%bar], 48;",
            "mbarrier.complete_tx.relaxed.cluster.shared::cluster.b64 [%farbar], 16;",
        ]
        yield "".join(f"@%lead {step}{note.replace('N', str(i))}" for i, step in enumerate(steps))
    yield "mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%bar], 0;"
    yield (
        "fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed; "
        "barrier.cluster.wait.acquire; barrier.cluster.arrive.release; barrier.cluster.wait; "
        "fence.release.sync_restrict::shared::cta.cluster; "
        "fence.acquire.sync_restrict::shared::cluster.cluster; "
        "fence.proxy.async::generic.release.sync_restrict::shared::cta.cluster; "
        "fence.proxy.async::generic.acquire.sync_restrict::shared::cluster.cluster; "
        "fence.proxy.async.global; fence.proxy.async.shared::cluster;"
    )


def warp_texts():
    yield "elect.sync %d0|%p, -1; selp.b32 %d1, 1, 0, %p;"
    yield (
        "and.b32 %t, %thread, 31; setp.lt.u32 %p, %t, 5; @%p bra E; "
        "elect.sync %d0|%p, 0xffffffe0; selp.b32 %d1, 1, 0, %p; E:"
    )
    yield "setmaxnreg.dec.sync.aligned.u32 40; bar.sync 0; setmaxnreg.inc.sync.aligned.u32 48;"
    generic = "cvt.u64.u32 %at, %own; cvta.shared.u64 %at, %at; "
    for count, trans, space in product([1, 2, 4], ["", ".trans"], [".shared", ""]):
        address = "%own" if space else "%at"
        opcode = f"stmatrix.sync.aligned.m8n8.x{count}{trans}{space}.b16"
        yield f"{generic}{opcode} [{address}], {registers('a', count)};"


def cluster_forms():
    yield from special_forms()
    yield from map(BlockForm, [*peer_texts(), *barrier_texts(), *warp_texts()])


def bulk_forms():
    policy = "createpolicy.fractional.L2::evict_last.b64 %word, 0.5; "
    done = (
        "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0; cp.async.bulk.wait_group 0;"
    )
    texts = []
    for space, hint in product(["cta", "cluster"], ["", ".L2::cache_hint"]):
        copy = f"cp.async.bulk.shared::{space}.global.{SIGNAL}{hint} [%tile+16], [%global+32], 400"
        texts.append(f"{policy}{expect(400)} @%lead {copy}, [%bar]{', %word' * bool(hint)}; {WAIT}")
    texts.append(
        "and.b32 %t, %rank, 1; mul.lo.u32 %t, %t, 256; "
        f"{expect('%t')} setp.eq.and.u32 %p, %rank, 2, %lead; mov.b16 %h0, 10; "
        f"@%p cp.async.bulk.shared::cluster.global.{SIGNAL}.multicast::cluster "
        f"[%tile], [%global], 256, [%bar], %h0; {WAIT}"
    )
    to_peer = f"[%far], [%tile+1024], 512, [%farbar]; {WAIT}"
    to_global = f"[%global+16], [%tile], 1024; {done}"
    start = f"{expect(512)} @%lead "
    texts.append(f"{start}cp.async.bulk.shared::cluster.shared::cta.{SIGNAL} {to_peer}")
    texts.append(f"@%lead cp.async.bulk.global.shared::cta.bulk_group {to_global}")
    texts.append(
        f"{policy}cp.async.bulk.prefetch.L2.global [%global], 64; "
        "cp.async.bulk.prefetch.L2.global.L2::cache_hint [%global], 64, %word;"
    )
    words = ["and.b32", "or.b32", "xor.b32", "add.s32", "add.u64", "inc.u32", "dec.u32"]
    words += ["min.s32", "max.u32"]
    reduce = "cp.reduce.async.bulk"
    texts += [f"{start}{reduce}.shared::cluster.shared::cta.{SIGNAL}.{w} {to_peer}" for w in words]
    words += ["add.f32", "add.noftz.f16", "add.noftz.bf16", "min.s64", "max.u64", "xor.b64"]
    words += [f"{op}.{kind}" for op, kind in product(["min", "max"], ["f16", "bf16"])]
    texts += [f"@%lead {reduce}.global.shared::cta.bulk_group.{w} {to_global}" for w in words]
    hinted = f"{reduce}.global.shared::cta.bulk_group.L2::cache_hint.add.f64"
    texts.append(f"{policy}@%lead {hinted} [%global], [%tile], 256, %word; {done}")
    return map(BlockForm, texts)


def vector_forms():
    halves = "mov.b64 {%h0, %h1, %h2, %h3}, %x; mov.b64 {%h4, %h5, %h6, %h7}, %y; "
    keep = " mov.b32 %d0, {%h0, %h1}; mov.b32 %d1, {%h2, %h3}; mov.b32 %d3, {%h6, %h7};"
    texts = []
    for count, (op, kind) in product(
        [2, 4, 8],
        [("add", "f32"), *product(["add", "min", "max"], ["f16", "bf16", "f16x2", "bf16x2"])],
    ):
        is_half = kind in ("f16", "bf16")
        if count == 8 and not is_half:
            continue
        words = f"global.{op}{'.noftz' * (kind != 'f32')}.v{count}.{kind}"
        given, taken = (registers(role, count) for role in ("hh" if is_half else "ad"))
        texts.append(f"{halves}atom.{words} {taken}, [%mine], {given};{keep * is_half}")
        texts.append(f"{halves}red.{words} [%mine], {given};")
    wide = "mov.b128 %q, {%x, %y}; "
    back = " mov.b128 {%x, %y}, %r; mov.b64 {%d0, %d1}, %x; mov.b64 {%d2, %d3}, %y;"
    for space, address in [("global", "%mine"), ("shared", "%own")]:
        texts.append(f"{wide}atom.{space}.exch.b128 %r, [{address}], %q;{back}")
        swap = f"atom.{space}.cas.b128 %r, [{address}], %r, %q;"
        texts.append(f"{wide}mov.b128 %r, {{%y, %x}}; {swap}{back}")
        texts.append(f"{wide}ld.{space}.b128 %r, [{address}]; {swap}{back}")
    return map(BlockForm, texts)
