"""Tensor maps, and the copies that they describe."""

import ctypes
import random
import struct
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from math import prod

from matrix_forms import registers

TILE, TENSOR = 8192, 49152  # bytes
# In the driver's order, with the size and the number that tensormap.replace knows each by.
TYPES = {"u8": (1, 0), "u16": (2, 1), "u32": (4, 2), "s32": (4, 3), "u64": (8, 4), "s64": (8, 5)}
TYPES |= {"f16": (2, 6), "f32": (4, 7), "f64": (8, 9), "bf16": (2, 10), "f32.ftz": (4, 8)}
TYPES |= {"tf32": (4, 11), "tf32.ftz": (4, 12)}
SPANS = [0, 32, 64, 128]
MAP_FIELDS = 64  # bytes; the rest is the driver's own


@cache
def noise(name):
    rng = random.Random(name)
    return bytes(rng.getrandbits(8) * (rng.random() > 0.15) for _ in range(TENSOR))


def array(kind, values):
    return (kind * 5)(*values)


@dataclass(frozen=True)
class Map:
    sizes: tuple[int, ...]
    box: tuple[int, ...]  # for im2col, the channels and the pixels
    kind: str = "u16"
    steps: tuple[int, ...] = (1,) * 5
    swizzle: int = 0
    interleave: int = 0
    fill: int = 0
    corners: tuple[tuple[int, ...], ...] = ()  # the lower and upper, for im2col
    padding: int = 16
    start: int = 0

    @property
    def unit(self):
        return self.interleave or TYPES[self.kind][0]

    @property
    def strides(self):
        first = -(-self.sizes[0] * self.unit // 32) * 32 + self.padding
        return [first * prod(self.sizes[1:i]) for i in range(1, len(self.sizes))]

    @property
    def box_bytes(self):
        steps = (self.steps[0] if self.interleave else 1, *self.steps[1:])
        counts = [-(-size // step) for size, step in zip(self.box, steps, strict=False)]
        if self.interleave:
            counts[-2] = 1  # slice of channels
        return self.unit * prod(self.box if self.corners else counts)

    def encode(self, device, address):
        """Returns the status and the map."""
        room = ctypes.create_string_buffer(192)
        made = (ctypes.c_uint8 * 128).from_buffer(room, -ctypes.addressof(room) % 64)
        box = [array(ctypes.c_uint32, self.box)]
        if self.corners:
            box = [*(array(ctypes.c_int, corner) for corner in self.corners), *self.box]
        status = getattr(
            device.driver, f"cuTensorMapEncode{'Im2col' if self.corners else 'Tiled'}"
        )(
            made,
            list(TYPES).index(self.kind),
            len(self.sizes),
            ctypes.c_uint64(address.value + self.start),
            array(ctypes.c_uint64, self.sizes[:5]),
            array(ctypes.c_uint64, self.strides),
            *box,
            array(ctypes.c_uint32, self.steps),
            self.interleave // 16,
            SPANS.index(self.swizzle),
            2,
            self.fill,
        )
        return status, made

    def edits(self):
        """Makes the same map in the block's zeroed `made`, from the address in %at."""
        fields = [("global_address", "%at"), ("rank", len(self.sizes) - 1)]
        for name, values in [
            ("box_dim", self.box),
            ("global_dim", self.sizes),
            ("global_stride", self.strides),
            ("element_stride", self.steps),
        ]:
            fields += [(name, f"{i}, {value}") for i, value in enumerate(values)]
        fields += [("elemtype", TYPES[self.kind][1]), ("interleave_layout", self.interleave // 16)]
        fields += [("swizzle_mode", SPANS.index(self.swizzle)), ("fill_mode", self.fill)]
        return " ".join(
            f"@%lead tensormap.replace.tile.{name}.shared::cta.b1024."
            f"b{64 if name in ('global_address', 'global_stride') else 32} [made], {value};"
            for name, value in fields
        )


@dataclass(frozen=True)
class EncodingForm:
    map: Map
    approximate = False

    @property
    def text(self):
        return f"encode {self.map}"

    def kernel(self, name):
        return f".visible .entry {name}() {{ ret; }}\n"

    def run(self, device, _module, _name):
        status, made = self.map.encode(device, device.constant(noise("tensor")))
        return struct.pack("i", status) if status else bytes(made)[8:MAP_FIELDS]


@dataclass(frozen=True)
class TensorForm:
    """Copies between a tensor and a tile. The results are both, and whether a load completed."""

    map: Map
    at: tuple[int, ...]
    action: str = (
        "load"  # or "store", "edit" for a load by a map made in the kernel, or a reduction
    )
    offsets: tuple[int, ...] = ()
    start: int = 0  # in the tile
    approximate = False

    @property
    def text(self):
        return f"{self.action} at {self.at} + {self.offsets} to {self.start} by {self.map}"

    def code(self):
        rank, is_im2col = len(self.at), bool(self.map.corners)
        tensor = f"[%map, {registers('c', rank)}]"
        offsets = f", {registers('o', rank - 2)}" * is_im2col
        if self.action not in ("load", "edit"):
            name = "cp.async" if self.action == "store" else "cp.reduce.async"
            words = f".{self.action}" * (self.action != "store")
            words += ".im2col_no_offs" if is_im2col else ".tile"
            return (
                f"@%lead {name}.bulk.tensor.{rank}d.global.shared::cta{words}.bulk_group"
                f".L2::cache_hint {tensor}, [%start], %policy; "
                "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; mov.pred %p, 1;"
            )
        mode = ".im2col" if is_im2col else ".tile"
        release = "tensormap::generic.release"
        publish = "".join(
            f"tensormap.cp_fenceproxy.global.shared::cta.{release}.{scope}.sync.aligned "
            f"[%map], [made], 128; fence.proxy.{release}.{scope}; "
            for scope in ["cta", "cluster", "sys", "gpu"]
        )
        edits = (
            "mad.lo.u32 %t, %thread, 4, %made; st.shared.b32 [%t], 0; bar.warp.sync -1; "
            f"ld.param.u64 %at, [tensor]; {self.map.edits()} bar.warp.sync -1; "
            f"add.u64 %map, %out, {TILE + 128}; {publish}"
            "fence.proxy.tensormap::generic.acquire.gpu [%map], 128; "
        )
        return (edits if self.action == "edit" else "") + (
            "prefetch.tensormap [%map]; "
            f"@%lead cp.async.bulk.prefetch.tensor.{rank}d.L2.global{mode}.L2::cache_hint "
            f"{tensor}{offsets}, %policy; "
            "@%lead mbarrier.arrive.expect_tx.shared::cta.b64 _, [bar], %bytes; "
            f"@%lead cp.async.bulk.tensor.{rank}d.shared::cluster.global{mode}"
            ".mbarrier::complete_tx::bytes.multicast::cluster.L2::cache_hint "
            f"[%start], {tensor}, [bar]{offsets}, %ranks, %policy; mov.u32 %t, 0; "
            "W: mbarrier.test_wait.parity.shared::cta.b64 %p, [bar], 0; add.u32 %t, %t, 1; "
            "setp.lt.and.u32 %q, %t, 20000, !%p; @%q bra W;"
        )

    def kernel(self, name):
        def each_word(label, step):
            return (
                f"mul.lo.u32 %i, %thread, 4; {label}: add.u32 %t, %i, %tile; "
                f"mad.wide.u32 %at, %i, 1, %out; {step} add.u32 %i, %i, 128; "
                f"setp.lt.u32 %q, %i, {TILE}; @%q bra {label};"
            )

        loads = [f"ld.param.b32 %c{i}, [given+{4 * i}];" for i in range(5)]
        loads += [f"ld.param.b16 %o{i}, [given+{20 + 4 * i}];" for i in range(3)]
        return f""".visible .entry {name}(.param .align 64 .b8 map[128],
            .param .align 4 .b8 given[40], .param .u64 tensor, .param .u64 out) {{
            .shared .align 1024 .b8 tile[{TILE}]; .shared .align 128 .b8 made[128];
            .shared .align 8 .b8 bar[8];
            .reg .b32 %i, %t, %v, %thread, %tile, %made, %start, %bytes, %c<5>;
            .reg .b16 %ranks, %o<3>; .reg .b64 %at, %out, %map, %policy; .reg .pred %p, %q, %lead;
            mov.u32 %thread, %tid.x; setp.eq.u32 %lead, %thread, 0; ld.param.u64 %out, [out];
            mov.u64 %map, map; cvta.param.u64 %map, %map; {" ".join(loads)}
            mov.u32 %tile, tile; mov.u32 %made, made; ld.param.b32 %bytes, [given+32];
            ld.param.b32 %start, [given+36]; add.u32 %start, %start, %tile; mov.b16 %ranks, 1;
            createpolicy.fractional.L2::evict_last.b64 %policy, 0.5;
            {each_word("IN", "ld.global.b32 %v, [%at]; st.shared.b32 [%t], %v;")}
            @%lead mbarrier.init.shared::cta.b64 [bar], 1; fence.proxy.async; bar.sync 0;
            {self.code()}
            bar.sync 0; selp.b32 %v, 1, 0, %p; @%lead st.global.b32 [%out+{TILE}], %v;
            {each_word("OUT", "ld.shared.b32 %v, [%t]; st.global.b32 [%at], %v;")} ret; }}
            """

    def run(self, device, module, name):
        tensor, out = device.upload(noise("tensor")), device.upload(noise("tile")[: TILE + 256])
        status, made = self.map.encode(device, out)
        assert status == 0
        device.call("cuTensorMapReplaceAddress", made, tensor)
        given = (*self.at, 0, 0, 0, 0)[:5] + (*self.offsets, 0, 0, 0)[:3]
        given = (ctypes.c_int * 10)(*given, self.map.box_bytes, self.start)
        device.launch(module, name, 1, 32, [made, given, tensor, out])
        if self.action in ("load", "edit"):
            return device.download(out, TILE + 4)
        return device.download(tensor, TENSOR)


PLAIN = Map((72, 20), (32, 8))
IMAGES = Map((24, 7, 6, 3), (16, 40), corners=((-1, -2), (-1, 0)))


def tiled_maps():
    """Each with a place whose box crosses the tensor's far edges."""
    yield Map((100,), (64,)), (48,)
    yield Map((40, 9, 7), (16, 4, 3)), (32, 6, 5)
    yield Map((24, 5, 4, 6), (16, 2, 3, 2)), (16, 4, 1, 5)
    yield Map((8, 5, 4, 3, 3), (8, 2, 3, 2, 2)), (0, 4, 2, 1, 2)
    yield Map((37, 20), (32, 8)), (16, 15)
    yield Map((40, 21, 9), (16, 7, 6), steps=(1, 3, 2, 1, 1)), (8, 17, 2)
    for kind, (size, _) in TYPES.items():
        yield Map((28, 20), (32 // size, 8), kind, fill=int("f" in kind)), (16, 15)
    for swizzle in SPANS[1:]:
        for inner in {swizzle // 2, swizzle // 4, 8}:
            yield Map((72, 40), (inner, 19), swizzle=swizzle), (24, 25)
    for interleave, swizzle in [(16, 0), (16, 64), (32, 32)]:
        options = {"interleave": interleave, "swizzle": swizzle, "padding": 32}
        yield Map((12, 5, 3), (8, 3, 2), **options), (6, 3, 1)
        yield Map((12, 9, 3), (8, 40, 2), **options), (6, 1, 1)
        yield Map((12, 5, 3, 2), (8, 2, 2, 2), steps=(2, 1, 1, 1, 1), **options), (7, 1, 2, 0)


def tiled_forms():
    for tensor_map, at in tiled_maps():
        yield TensorForm(tensor_map, at)
        yield TensorForm(tensor_map, at, "store")
    for swizzle, action in product(SPANS[1:], ["load", "store", "edit"]):
        yield TensorForm(
            Map((72, 40), (swizzle // 2, 9), swizzle=swizzle), (8, 3), action, start=384
        )
    yield TensorForm(PLAIN, (-8, -3))
    yield TensorForm(PLAIN, (200, 3))
    yield TensorForm(replace(PLAIN, steps=(2, 2, 1, 1, 1)), (8, -3))
    yield TensorForm(
        Map((40, 21, 9), (16, 7, 6), "tf32", (1, 3, 2, 1, 1), fill=1), (32, 17, 2), "edit"
    )
    reductions = [*product(["add"], ["u32", "u64", "f32", "f32.ftz", "tf32", "f16", "bf16"])]
    reductions += product(["min", "max"], ["u32", "s32", "s64", "f16", "bf16"])
    reductions += product(["inc", "dec", "and", "or", "xor"], ["u32"])
    for action, kind in reductions:
        yield TensorForm(Map((28, 20), (16, 8), kind), (16, 15), action)


def im2col_forms():
    yield TensorForm(IMAGES, (0, -1, -2, 0), offsets=(0, 0))
    yield TensorForm(IMAGES, (16, 3, 4, 1), offsets=(2, 1))
    yield TensorForm(replace(IMAGES, fill=1, kind="f16"), (8, 2, 3, 2), offsets=(1, 0))
    yield TensorForm(replace(IMAGES, steps=(1, 2, 3, 1, 1)), (0, 1, 1, 0), offsets=(1, 1))
    yield TensorForm(replace(IMAGES, steps=(1, 2, 2, 2, 1)), (0, 2, 0, 0), offsets=(0, 1))
    yield TensorForm(replace(IMAGES, swizzle=32), (0, 1, 1, 0), offsets=(1, 1))
    yield TensorForm(replace(IMAGES, swizzle=128), (0, 1, 1, 0), offsets=(1, 1))
    yield TensorForm(Map((16, 30, 4), (8, 70), corners=((-2,), (1,))), (8, 5, 1), offsets=(3,))
    volumes = Map((8, 4, 3, 5, 2), (8, 90), corners=((-1, 0, 1), (0, -1, -2)))
    yield TensorForm(volumes, (0, 1, 1, 1, 0), offsets=(1, 0, 2))
    inside = replace(IMAGES, corners=((1, 0), (-1, -2)))
    yield TensorForm(inside, (16, 2, 1, 1), "store")
    yield TensorForm(replace(inside, kind="f16"), (0, 2, 1, 0), "add")


def encoding_forms():
    maps = [tensor_map for tensor_map, _ in tiled_maps()]
    maps += [form.map for form in im2col_forms()]
    maps += [Map((1 << 32, 1 << 20), (256, 256)), replace(IMAGES, box=(256, 1024))]
    faults = [{"start": 8}, {"padding": 8}, {"box": (4, 8)}, {"box": (32, 257)}, {"box": (0, 8)}]
    faults += [{"sizes": (0, 20)}, {"sizes": (8, 1 + (1 << 32))}, {"steps": (1, 9, 1, 1, 1)}]
    faults += [{"steps": (0, 1, 1, 1, 1)}, {"swizzle": 32}, {"interleave": 16}, {"fill": 1}]
    faults += [{"padding": 1 << 40}, {"padding": -128}, {"sizes": (16, 4)}, {"sizes": (2,) * 6}]
    maps += [replace(PLAIN, **fault) for fault in faults]
    faults = [{"box": (16, 1025)}, {"box": (4, 8)}, {"sizes": (24, 7)}]
    faults += [{"corners": ((-129, 0), (0, 0))}, {"corners": ((4, 0), (-3, 0))}]
    maps += [replace(IMAGES, **fault) for fault in faults]
    maps.append(Map((12, 5, 3), (8, 3, 2), interleave=32, padding=32))
    return map(EncodingForm, maps)
