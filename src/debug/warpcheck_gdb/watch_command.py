"""Restates a new watchpoint if, as it was typed, it would not see the kernel's writes."""

import gdb

from . import breakpoints, focus, twins, watchpoints
from .protocol import DEVICE_WINDOWS, DOORBELL, SHARED_WINDOW
from .util import run, say
from .watchpoints import PINNED, Watch, names_in


class _Range(gdb.Function):
    """$_cuda_range(N, DOORBELL): a copy of a range of memory that is being watched."""

    def __init__(self) -> None:
        super().__init__("_cuda_range")
        self.ranges: list[tuple[int, gdb.Type]] = []

    def invoke(self, *arguments: gdb.Value) -> gdb.Value:
        address, kind = self.ranges[int(arguments[0])]
        return gdb.Value(gdb.selected_inferior().read_memory(address, kind.sizeof), kind)


_range = _Range()


def _depends_on_thread(expression: str) -> bool:
    """gdb evaluates it again in whichever thread writes."""
    frame = gdb.selected_frame()
    function = twins.function_at(frame.pc())
    is_outermost = function and function.is_kernel and frame.type() != gdb.INLINE_FRAME
    for name in names_in(expression):
        symbol = gdb.lookup_symbol(name)[0]
        if name in ("threadIdx", "blockIdx") or (
            symbol and symbol.needs_frame and not (is_outermost and symbol.is_argument)
        ):
            return True
    return False


def _differs_by_rank(watch: Watch) -> bool:
    launch = focus.running_launch()
    return bool(launch and any(launch.cluster)) and (watch.address or 0) in SHARED_WINDOW


def _watch_by_doorbell(watch: Watch, command: str, expression: str, condition: str) -> None:
    """Debug registers cover 32 bytes, so gdb watches one byte that the engine touches instead."""
    assert watch.address is not None
    _range.ranges.append((watch.address, gdb.parse_and_eval(expression).type))
    number = len(_range.ranges) - 1
    gdb.write(run(f"{command} $_cuda_range({number}, +*(char *) {DOORBELL:#x}){condition}"))
    if restated := watchpoints.newest():
        restated.address, restated.size, restated.doorbell = watch.address, watch.size, DOORBELL
        restated.is_in_kernel = True
        watchpoints.tell_engine()


def _watch_from_kernel(kernels: list[twins.Function], command: str) -> None:
    def begin() -> None:
        for errand in errands:
            errand.cancel()
        gdb.write(run(command))

    errands = [breakpoints.Errand(kernel.address, begin) for kernel in kernels]
    breakpoints.tell_engine()


def _kernels_that_own(expression: str) -> list[twins.Function]:
    """What host code sees of a __device__ variable is only a placeholder."""
    name = next(iter(names_in(expression)), "")
    symbol = gdb.lookup_symbol(name)[0] if gdb.selected_thread() else None
    return [] if symbol and symbol.needs_frame else twins.kernels_beside(name)


def adapt_newest(command: str) -> None:
    watch = watchpoints.newest()
    if not watch or (watch.is_in_kernel and watch.is_local):
        return
    breakpoint, typed = watch.breakpoint, watch.breakpoint.expression or ""
    expression = typed.removeprefix(PINNED)
    condition = f" if {breakpoint.condition}" if breakpoint.condition else ""
    if breakpoint.type == gdb.BP_WATCHPOINT and (watch.address or 0) in DEVICE_WINDOWS:
        breakpoint.delete()
        say("warpcheck: that is too large for the processor to watch, so the engine does it.")
        _watch_by_doorbell(watch, command, expression, condition)
    elif watch.is_in_kernel:
        if typed == expression and (_depends_on_thread(expression) or _differs_by_rank(watch)):
            breakpoint.delete()
            say("warpcheck: that differs from thread to thread, so its location is watched.")
            gdb.write(run(f"{command} {PINNED}{expression}{condition}"))
    elif kernels := _kernels_that_own(expression):
        breakpoint.delete()
        say("warpcheck: that is a device variable, so it will be watched from the next launch on.")
        _watch_from_kernel(kernels, f"{command} {PINNED}{expression}{condition}")
