"""Forms whose modifiers order or hint, so that what counts is that the data still arrives."""

from itertools import product

from thread_form import Form

SCOPES = ["cta", "gpu", "sys"]
POLICY = "createpolicy.fractional.L2::evict_last.b64 %word, 0.5; "
PAIR = ("b32", "b32")


def ordering_forms():
    common = [".weak", ".volatile", ".mmio.relaxed.sys", *(f".relaxed.{s}" for s in SCOPES)]
    for words in [*common, ".acquire.gpu"]:
        yield f"st.global.b32 [%global], %a; ld{words}.global.b32 %d, [%global];"
    for words in [*common, ".release.gpu"]:
        yield f"st{words}.global.b32 [%global], %a; ld.global.b32 %d, [%global];"
    for order, scope in product(["relaxed", "acquire", "release", "acq_rel"], SCOPES):
        start = "st.global.b32 [%global], %a; "
        yield f"{start}atom.{order}.{scope}.global.add.u32 %d, [%global], %b;"
        if order in ("relaxed", "release"):
            yield f"{start}red.{order}.{scope}.global.add.u32 [%global], %b; ld.b32 %d, [%global];"
    fences = [f"fence.{o}.{s}" for o, s in product(["sc", "acq_rel", "acquire", "release"], SCOPES)]
    fences += ["membar.cta", "membar.gl", "membar.sys", "fence.proxy.alias", "membar.proxy.alias"]
    yield from (f"st.b32 [%global], %a; {fence}; ld.b32 %d, [%global];" for fence in fences)


def hint_forms():
    for load, store in [("ca", "wb"), ("cg", "cg"), ("cs", "cs"), ("lu", "wt"), ("cv", "wb")]:
        yield f"st.global.{store}.b32 [%global], %a; ld.global.{load}.b32 %d, [%global];"
    yield (
        f"{POLICY}st.global.L2::cache_hint.b32 [%global], %a, %word; "
        "atom.global.add.L2::cache_hint.u32 %d, [%global], %b, %word; "
        "red.global.add.L2::cache_hint.u32 [%global], %d, %word; "
        "ld.global.L1::no_allocate.L2::cache_hint.L2::128B.b32 %d, [%global], %word;"
    )
    for load in ["ld.global.nc", "ldu.global"]:
        start = "ld.param.u64 %word, [p0]; "
        yield f"{start}{load}.b32 %d, [%word+512];"
        yield f"{start}{load}.v2.b32 {{%d, %a}}, [%word+512];"
        yield f"{start}{load}.v4.b32 {{%a, %b, %d, %t}}, [%word+512];"
    line = "and.b64 %word, %global, -128; "
    for hint in [
        "prefetch.global.L2 [%global];",
        "prefetchu.L1 [%global];",
        f"{line}applypriority.global.L2::evict_normal [%word], 128;",
        "createpolicy.range.global.L2::evict_last.b64 %word, [%global], 4, 8;",
        f"{POLICY}createpolicy.cvt.L2.b64 %word, %word;",
        f"{line}setp.eq.u64 %p, %word, 0; @%p discard.global.L2 [%word], 128;",
        "pmevent 1; pmevent.mask 3;",
        "griddepcontrol.launch_dependents; griddepcontrol.wait;",
        "nanosleep.u32 20;",
    ]:
        yield f"{hint} mov.b32 %d, %a;"


def meeting_forms():
    put, get = "st.shared.b32 [%shared], %a; ", " xor.b32 %t, %shared, 8; ld.shared.b32 %d, [%t];"
    for meeting in [
        "bar.warp.sync -1;",
        "bar.sync 0;",
        "barrier.sync 1, 64;",
        "barrier.sync.aligned 0;",
    ]:
        yield put + meeting + get
    for arrive in ["bar.arrive", "barrier.arrive", "barrier.arrive.aligned"]:
        yield (
            f"{put}mov.b32 %d, 0; mov.u32 %t, %tid.x; setp.lt.u32 %p, %t, 32; @%p {arrive} 1, 64; "
            "@%p bra E; barrier.sync 1, 64; ld.shared.b32 %d, [%shared+-256]; E:"
        )
    yield "setp.lt.u32 %p, %a, %b; barrier.red.popc.aligned.u32 %d, 0, %p;"
    yield (
        "mov.b32 %d, %a; T: .branchtargets X, Y; mov.b32 %t, %ctaid.x; and.b32 %t, %t, 1; "
        "brx.idx.uni %t, T; X: not.b32 %d, %d; Y:"
    )
    yield "activemask.b32 %d;"
    yield "st.global.b64 [%global], 7; setp.lt.u32 %p, %a, %b; @%p exit; mov.b32 %d, %a;"
    yield (
        "{ .param .b32 x; .param .b32 y; st.param.b32 [x], %a; call.uni (y), triple, (x); "
        "ld.param.b32 %d, [y]; } bra.uni E; E:"
    )
    yield "and.b32 %a, %a, 12; cvt.u64.u32 %word, %a; mov.u64 %offset, primes; " + (
        "add.u64 %word, %word, %offset; ld.const.b32 %d, [%word];"
    )
    yield put + (
        "cvt.u64.u32 %word, %shared; cvta.shared.u64 %word, %word; "
        "cvta.to.shared.u64 %word, %word; ld.shared.b32 %d, [%word];"
    )


def async_forms():
    source = "ld.param.u64 %word, [p0]; add.u64 %word, %word, %offset; "
    copy, get = "cp.async.ca.shared.global [%shared], [%word], 8", "ld.shared.b32 %d, [%shared];"
    yield f"{source}{copy}; cp.async.commit_group; cp.async.wait_group 0; {get}"
    yield f"{source}and.b32 %b, %b, 4; {copy}, %b; cp.async.wait_all; {get}"
    yield f"{source}setp.lt.u32 %p, %b, 99; {copy}, %p; cp.async.wait_all; {get}"
    hinted = copy.replace("global", "global.L2::cache_hint")
    yield f"{source}{POLICY.replace('%word', '%offset')}{hinted}, %offset; cp.async.wait_all; {get}"
    start = "and.b32 %b, %b, 1; add.u32 %t, %b, 1; mbarrier.init.shared.b64 [%shared], %t; "
    end = " selp.b32 %d, 1, 0, %p;"
    for arrive, test in product(
        ["arrive", "arrive_drop", "arrive.release.cta", "arrive_drop.release.cta"],
        ["test_wait", "try_wait.acquire.cta", "test_wait.acquire.cta"],
    ):
        yield (
            f"{start}mbarrier.{arrive}.shared.b64 %word, [%shared]; "
            f"mbarrier.{test}.shared.b64 %p, [%shared], %word;{end}"
        )
    for test in ["test_wait", "try_wait"]:
        yield (
            f"{start}mbarrier.arrive.shared.b64 _, [%shared]; "
            f"mbarrier.{test}.parity.shared.b64 %p, [%shared], 0;{end}"
        )
    for arrive in ["arrive", "arrive_drop"]:
        yield (
            "and.b32 %b, %b, 255; add.u32 %t, %b, 3; mbarrier.init.shared.b64 [%shared], %t; "
            f"mbarrier.{arrive}.noComplete.shared.b64 %word, [%shared], 2; "
            "mbarrier.pending_count.b64 %d, %word; mbarrier.inval.shared.b64 [%shared];"
        )
    for words, count in [("", 1), (".noinc", 2)]:
        yield (
            f"mbarrier.init.shared.b64 [%shared], {count}; "
            f"cp.async.mbarrier.arrive{words}.shared.b64 [%shared]; "
            "mbarrier.arrive.shared.b64 %word, [%shared]; "
            f"L: mbarrier.test_wait.shared.b64 %p, [%shared], %word; @!%p bra L;{end}"
        )


def wide_forms():
    """128-bit registers, which have nothing but moves, loads and stores."""
    start = ".local .align 16 .b8 own[16]; .reg .b128 %q, %r; mov.b128 %q, {%a, %b}; "
    end = " mov.b128 {%a, %b}, %r; mad.lo.u64 %d, %a, 3, %b;"
    for middle in ["mov.b128 %r, %q;", "st.local.b128 [own], %q; ld.local.b128 %r, [own];"]:
        yield Form(start + middle + end, "b64", ("b64", "b64"))
    load = "ld.param.u64 %word, [p0]; and.b64 %offset, %offset, -16; add.u64 %word, %word, %offset;"
    yield Form(f"{start}{load} ld.relaxed.gpu.global.b128 %r, [%word];{end}", "b64", ("b64", "b64"))
    text = (
        ".local .align 16 .b8 own[16]; st.local.v2.b64 [own], {%a, %b}; "
        "ld.local.v4.b32 {%i, %t, %d, %shared}, [own];"
    )
    yield Form(text, "b32", ("b64", "b64"))


def effect_forms():
    for family in [ordering_forms, hint_forms, meeting_forms, async_forms]:
        yield from (Form(text, "b32", PAIR) for text in family())
    yield from wide_forms()
