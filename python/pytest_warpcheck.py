"""`pytest --warpcheck` restarts pytest under warpcheck, and fails each test with a finding."""

from __future__ import annotations

import ctypes
import json
import os
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Generator
from socket import AF_UNIX, socket  # bound now, since tests may forbid sockets
from typing import Any

import pytest

SOCKET = "WARPCHECK_SOCKET"
OPTIONS_HELP = "options for warpcheck, such as '--checks memory,race --sarif out.sarif'"


class WarpcheckWarning(UserWarning):
    """A finding that is probably a fault, but might be meant."""


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("warpcheck")
    group.addoption(
        "--warpcheck",
        action="store_true",
        help="check the tests' CUDA kernels, with or without a GPU, and fail those with findings",
    )
    group.addoption("--warpcheck-options", default="", metavar="OPTIONS", help=OPTIONS_HELP)
    parser.addini("warpcheck_options", OPTIONS_HELP, "args")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """This comes before any conftest.py can import a library that looks for a GPU."""
    given = early_config.known_args_namespace
    if not given.warpcheck or SOCKET in os.environ or given.help or given.version:
        return
    folders = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    program = shutil.which("warpcheck", path=os.pathsep.join(folders))
    if not program:
        raise pytest.UsageError("--warpcheck needs the warpcheck command; put its folder on PATH")
    if list(early_config.invocation_params.args) != sys.argv[1:]:
        raise pytest.UsageError(
            "--warpcheck cannot restart a program that calls pytest.main; put warpcheck in front "
            "of that program's command"
        )
    try:
        options = [*early_config.getini("warpcheck_options"), *shlex.split(given.warpcheck_options)]
    except ValueError as error:
        raise pytest.UsageError(f"cannot read the options for warpcheck: {error}") from None
    if capture := early_config.pluginmanager.getplugin("capturemanager"):
        capture.stop_global_capturing()
    sys.stdout.flush()
    os.execv(program, [program, "run", *options, "--", sys.executable, *sys.orig_argv[1:]])


def pytest_configure(config: pytest.Config) -> None:
    if not config.getoption("warpcheck"):
        return
    if SOCKET not in os.environ:
        raise pytest.UsageError(
            "--warpcheck came too late to take effect; give it on the command line or in addopts"
        )
    config.pluginmanager.register(Reviewer(os.environ[SOCKET]), "warpcheck-reviewer")


def wait_for_kernels() -> None:
    """A fault on a GPU comes to light only then. Any failure here is a finding."""
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    if not driver.cuCtxGetCurrent(ctypes.byref(context)) and context:
        driver.cuCtxSynchronize()


class Reviewer:
    def __init__(self, name: str) -> None:
        self.address = f"\0{name}-review"
        self.uses_cuda = False

    def ask(self, will_show: bool) -> tuple[str, str]:
        """The errors and warnings of this process and its children since the last time."""
        had_used_cuda = self.uses_cuda
        if had_used_cuda:
            wait_for_kernels()
        with socket(AF_UNIX) as link:
            link.settimeout(None)
            if link.connect_ex(self.address):
                pytest.exit("warpcheck has ended, or is older than its pytest plug-in", 125)
            link.sendall(bytes([will_show]))
            with link.makefile("rb") as stream:
                answer = json.load(stream)
        self.uses_cuda = answer["uses_cuda"]
        errors, warnings = self.ask(will_show) if self.uses_cuda and not had_used_cuda else ("", "")
        return answer["errors"] + errors, answer["warnings"] + warnings

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self) -> None:
        """What happened between tests, as in an import, is left to warpcheck's own report."""
        self.ask(will_show=False)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        errors, warnings = self.ask(will_show=True)
        try:
            if warnings:
                item.warn(WarpcheckWarning(warnings.rstrip()))
        except WarpcheckWarning:  # a filter has made it an error
            errors += warnings
        if not errors:
            return
        if report.failed and hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("warpcheck", errors.rstrip())
        else:
            report.longrepr = (errors + (report.longreprtext if report.failed else "")).rstrip()
        report.outcome = "failed"
        vars(report).pop("wasxfail", None)
