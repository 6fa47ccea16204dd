"""What the tests of warpcheck's subcommands and file formats share."""

import os
import subprocess

from harness import PROGRAMS, TIMEOUT, WARPCHECK, build

FOLDER = PROGRAMS / "workflows"
FAULTS = FOLDER / "faults.cu"
# The faults that the program can be asked for.
EVERYTHING = ["uninit", "overrun", "race", "mask", "api", "leak"]


def faults():
    return build(FAULTS)


def warpcheck(*arguments, env=None, program=WARPCHECK, text=True, **options):
    return subprocess.run(
        [program, *arguments],
        capture_output=True,
        text=text,
        timeout=TIMEOUT,
        env=os.environ | (env or {}),
        **options,
    )


ADVICE = FOLDER / "advice.cu"


def scenes(*names):
    """The words that play these scenes. The program frees nothing, so leaks are not checked."""
    return ["--checks", "memory,uninit,race,sync,api", build(ADVICE), *names]
