"""Talks to cli/debug/assistant.c, which writes twins and turns findings into reports."""

import os
import subprocess

import gdb

COMMAND_VARIABLE = "WARPCHECK_DEBUG_ASSISTANT"
END_OF_ANSWER = "\0"


class Assistant:
    def __init__(self) -> None:
        command = os.environ[COMMAND_VARIABLE].split("\n")
        gdb.execute(f"unset environment {COMMAND_VARIABLE}")
        # In a group of its own it never sees Ctrl-C. It tidies up and ends when gdb does.
        self.child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            errors="surrogateescape",
            start_new_session=True,
        )

    def ask(self, request: str) -> tuple[str, str]:
        """Returns the text of the answer, and the status that ends it."""
        assert self.child.stdin and self.child.stdout
        lines: list[str] = []
        try:
            print(request, file=self.child.stdin, flush=True)
            while line := self.child.stdout.readline():
                if line.startswith(END_OF_ANSWER):
                    return "".join(lines), line[1:-1]
                lines.append(line)
        except BrokenPipeError:
            pass
        raise gdb.GdbError("warpcheck's assistant process has ended; start the debugger again")

    def show(self, request: str) -> str:
        """Prints the text of the answer, and returns its status."""
        text, status = self.ask(request)
        gdb.write(text.encode(errors="replace").decode())
        gdb.flush()
        return status


assistant = Assistant()
