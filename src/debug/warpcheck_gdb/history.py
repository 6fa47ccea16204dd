"""Going backwards: gdb's reverse commands, `cuda origin` and `cuda race`."""

from __future__ import annotations

from enum import IntEnum

import gdb

from . import focus, stops, watchpoints, writers
from .protocol import (
    BUILTINS,
    LOCAL_WINDOW,
    PARAMETER_WINDOW,
    TWIN_WINDOW,
    VIEW_WINDOW,
    Reason,
    Request,
    server,
)
from .util import run, say, string_at

Quest = IntEnum("Quest", "STEP NEXT FINISH CONTINUE ORIGIN RACE", start=0)

_locking: str | None = None  # the user's scheduler-locking, while we have changed it
_asked = Quest.STEP
_traced = ("", 0, 0)  # the expression, address and size of the last `cuda origin`


def _hold_host_threads(is_held: bool) -> None:
    """They must not see the memory of the past, nor write to it."""
    global _locking
    if is_held and _locking is None:
        _locking = str(gdb.parameter("scheduler-locking"))
        run("set scheduler-locking on")
    elif not is_held and _locking is not None:
        run(f"set scheduler-locking {_locking}")
        _locking = None


def _go_back(quest: Quest, *details: int, in_background: bool = False) -> None:
    global _asked
    focus.select_host_thread(focus.required()[0])
    if problem := server.ask(Request.TRAVEL, quest, *details)[0]:
        raise gdb.GdbError(f"Cannot go back in this launch, because {string_at(problem)}.")
    _asked = quest
    _hold_host_threads(True)
    gdb.execute("continue &" if in_background else "continue")


def _explain_nothing() -> None:
    expression, address, size = _traced
    if _asked == Quest.RACE:
        say("The other access is further back than this launch can go.")
    elif _asked != Quest.ORIGIN:
        say("No more reverse-execution history: this thread starts here.")
    elif LOCAL_WINDOW.start <= address < VIEW_WINDOW.stop:
        say(f"Nothing has written {expression} yet.")
    else:
        launch = focus.required()[0]
        say(writers.describe(expression, address, size, counts_latest_launch=bool(launch.limit)))


def _on_stop(reason: Reason | None) -> None:
    launch = focus.running_launch()
    if _locking is not None:
        watchpoints.read_again()
    _hold_host_threads(bool(launch and launch.is_past))
    if reason == Reason.HISTORY_BEGINS and launch:
        why = launch.limit or "the launch starts here"
        say(f"No more reverse-execution history: {why}.")
    elif reason == Reason.PRESENT:
        say("[Back at the point that the launch had reached]")
    elif reason == Reason.IS_ARGUMENT:
        say(f"The value of {_traced[0]} is an argument of the launch.")
    elif reason == Reason.FOUND_NOTHING:
        _explain_nothing()


class _Reverse(gdb.Command):
    def __init__(self, quest: Quest, summary: str) -> None:
        name = f"reverse-{quest.name.lower()}"
        count = "" if quest == Quest.FINISH else " [N]"
        self.__doc__ = f"{summary}\nUsage: {name}{count}\nThis works within a CUDA launch."
        super().__init__(name, gdb.COMMAND_RUNNING)
        self.quest = quest

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not ((launch := focus.running_launch()) and launch.focus):
            raise gdb.GdbError("Only kernels can go backwards, and none is stopped.")
        try:
            count = int(gdb.parse_and_eval(argument.removesuffix("&").strip() or "1"))
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None
        for left in reversed(range(count)):
            focus.select_host_thread(launch)
            level = len(focus.calls()) - 1 - gdb.selected_frame().level()
            if self.quest == Quest.FINISH and level < 1:
                raise gdb.GdbError('"reverse-finish" not meaningful in the outermost device frame.')
            _go_back(self.quest, max(level, 0), in_background=argument.endswith("&") and not left)
            if left and stops.last_reason() != (
                None if self.quest == Quest.CONTINUE else Reason.WENT_BACK
            ):
                return


class _Origin(gdb.Command):
    """Go back to the write that gave a variable or some memory its value.
    Usage: cuda origin EXPRESSION
    The focus moves to the thread that wrote, just before it does. If that was an earlier launch or
    a copy, it is named."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        global _traced
        self.dont_repeat()
        if not argument:
            raise gdb.GdbError("Give a variable or an element, as in: cuda origin out[i]")
        try:
            value = gdb.parse_and_eval(argument)
            if value.type.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
                value = value.referenced_value()
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None
        if value.address is None:
            what = "has no value here" if value.is_optimized_out else "is not kept in one place"
            raise gdb.GdbError(f"{argument} {what}; give a variable, an element or a member.")
        address, size = int(value.address), value.type.sizeof
        _traced = (argument, address, size)
        launch = focus.running_launch()
        if address in BUILTINS or address in PARAMETER_WINDOW:
            say(f"The value of {argument} is an argument of the launch.")
        elif (
            launch
            and launch.focus
            and (
                LOCAL_WINDOW.start <= address < VIEW_WINDOW.stop
                or (writers.launch_of(address, size) == launch.serial and launch.can_go_back)
            )
        ):
            _go_back(Quest.ORIGIN, 0, address, size)
        else:
            say(writers.describe(argument, address, size, counts_latest_launch=True))


class _Race(gdb.Command):
    """Go back to the other access of the race that this launch last stopped at.
    Usage: cuda race
    `continue` leads back to the race."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        _go_back(Quest.RACE)


class _Record(gdb.Command):
    """Not needed: the reverse commands work within any launch, and only there."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        say(
            "There is no need to record: reverse-step and its like work within any launch. "
            "Host code cannot be recorded under warpcheck."
        )


def _on_memory_changed(event: gdb.MemoryChangedEvent) -> None:
    """The past is found by running again, which a change by hand would lead astray."""
    address = int(event.address)
    if address in TWIN_WINDOW or not ((launch := focus.running_launch()) and launch.focus):
        return
    server.ask(Request.EDITED, address, event.length)
    if launch.is_past and LOCAL_WINDOW.start <= address < VIEW_WINDOW.stop:
        say("warpcheck: the past cannot be changed, so that was undone; continue to the present")


def install() -> None:
    _Reverse(Quest.STEP, "Step the focused thread back to the start of a line, into calls.")
    _Reverse(Quest.NEXT, "Step the focused thread back to the start of a line, over calls.")
    _Reverse(Quest.FINISH, "Go back to the call of the selected frame.")
    _Reverse(Quest.CONTINUE, "Go back to a breakpoint or a watchpoint, or to the launch's start.")
    _Origin("cuda origin", gdb.COMMAND_RUNNING, gdb.COMPLETE_EXPRESSION)
    _Race("cuda race", gdb.COMMAND_RUNNING)
    _Record("record", gdb.COMMAND_RUNNING)
    stops.listeners.append(_on_stop)
    gdb.events.memory_changed.connect(_on_memory_changed)
    gdb.events.exited.connect(lambda _: _forget_locking())


def _forget_locking() -> None:
    """gdb resets it when the process ends."""
    global _locking
    _locking = None
