"""`set cuda ...`, and the engine's struct stop_settings."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import gdb

from .protocol import Request, server


@dataclass(frozen=True)
class Engine:
    breaks_on_launch: bool = False
    stops_every_warp: bool = False
    is_stepping: bool = False
    stepping_into: int = 0
    is_interrupted: bool = False
    breaks_on_nan: bool = False


_engine = Engine()


def current() -> Engine:
    return _engine


def update(**changes: int) -> None:
    global _engine
    _engine = replace(_engine, **changes)  # type: ignore[arg-type]
    server.tell(Request.SETTINGS, list(asdict(_engine).values()))


class _Prefix(gdb.Command):
    """Settings for debugging CUDA kernels."""

    def __init__(self, name: str) -> None:
        super().__init__(name, gdb.COMMAND_DATA, prefix=True)
        self.name = name

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            raise gdb.GdbError(
                f'Undefined command "{self.name} {argument}". Try "help {self.name}".'
            )
        gdb.execute(f"help {self.name}")


class _Setting(gdb.Parameter):
    def __init__(self, name: str, summary: str, details: str, choices: Sequence[str] = ()) -> None:
        self.set_doc, self.show_doc = f"Set {summary}.", f"Show {summary}."
        self.__doc__ = details
        if choices:
            super().__init__(f"cuda {name}", gdb.COMMAND_RUNNING, gdb.PARAM_ENUM, choices)
        else:
            super().__init__(f"cuda {name}", gdb.COMMAND_RUNNING, gdb.PARAM_BOOLEAN)
        self.value = choices[0] if choices else False

    def get_set_string(self) -> str:
        update(
            breaks_on_launch=break_on_launch.value in ("application", "all"),
            stops_every_warp=bool(stop_every_warp.value),
            breaks_on_nan=bool(break_on_nan.value),
        )
        return ""


_Prefix("set cuda")
_Prefix("show cuda")
break_on_launch = _Setting(
    "break_on_launch",
    "which launches stop at their kernel's first line",
    "application and all stop at every launch. There are no system kernels.",
    ["none", "application", "system", "all"],
)
api_failures = _Setting(
    "api_failures",
    "what happens when a CUDA call fails",
    "stop and stop_all report it and stop; ignore only reports it; hide does neither.",
    ["stop", "stop_all", "ignore", "hide"],
)
stop_every_warp = _Setting(
    "stop_every_warp",
    "whether a breakpoint without a condition stops for every warp",
    "When off, it stops for the first thread of a launch, and then only for the focused one.",
)
break_on_nan = _Setting(
    "break_on_nan",
    "whether kernels stop where a NaN is born",
    "That is where arithmetic makes one from operands that hold none. Each line stops once in a "
    "launch.",
)
