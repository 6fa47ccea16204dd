"""Stands between an IDE and GDB/MI, whose commands cannot be redefined from within gdb.
Text is handled as Latin-1, so that any bytes pass unchanged."""

from __future__ import annotations

import itertools
import json
import os
import queue
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

IDS_PER_HOST_THREAD = 100_000  # a neighbour's ID is its host thread's times this, plus its number
NEWS = "=warpcheck-threads,"
PICK = "-warpcheck-pick"

_COMMAND = re.compile(r"(\d*)(-[\w-]+)(.*)", re.DOTALL)
_THREAD_OPTION = re.compile(
    r'^((?: +--(?:frame|language|thread-group) +\S+)* +--thread +)"?(\d+)"?'
)
_OUR_RESULT = re.compile(r"(99900\d{9})(\^.*)", re.DOTALL)
# The engine stops gdb with internal breakpoints, which have negative numbers.
_ARRANGED_STOP = re.compile(r'^\*stopped,reason="breakpoint-hit",disp="\w+",bkptno="-\d+",')
_REVERSIBLE = ("-exec-step", "-exec-next", "-exec-finish", "-exec-continue")
_FOCUS = 0  # to pick the thread that stopped

Edit = Callable[[str], str]


def _lines(descriptor: int) -> Iterator[str]:
    with open(descriptor, encoding="latin-1", newline="\n", closefd=False) as stream:
        yield from stream


def _write(descriptor: int, text: str) -> None:
    data = text.encode("latin-1")
    while data:
        data = data[os.write(descriptor, data) :]


def _host_of(number: int) -> int:
    return number // IDS_PER_HOST_THREAD or number


class Filter:
    def __init__(self, to_gdb: int, to_ide: int) -> None:
        self.to_gdb, self.to_ide = to_gdb, to_ide
        self.tokens = (f"99900{number:09}" for number in itertools.count())
        self.edits: dict[str, Edit] = {}  # of results, by our token; an empty result is dropped
        self.neighbours: dict[int, tuple[str, str]] = {}  # their names and frames
        self.owners: dict[str, int] = {}  # of variable objects
        self.selected = self.picked = _FOCUS
        self.is_running = self.is_stepping = self.drops_prompt = False

    def run(self, from_ide: int, from_gdb: int) -> None:
        threading.Thread(target=self.pass_commands, args=[from_ide], daemon=True).start()
        for line in _lines(from_gdb):
            _write(self.to_ide, self.edited_output(line))

    def pass_commands(self, from_ide: int) -> None:
        with suppress(OSError):
            for line in _lines(from_ide):
                self.pass_command(line)
        os.close(self.to_gdb)

    def send(self, command: str, edit: Edit) -> None:
        token = next(self.tokens)
        self.edits[token] = edit
        _write(self.to_gdb, f"{token}{command.rstrip()}\n")

    def pick(self, number: int, token: str) -> bool:
        """If that fails, the IDE has had the error as its command's result."""
        number = number if number >= IDS_PER_HOST_THREAD else _FOCUS
        if number == self.picked:
            return True
        outcome: queue.Queue[bool] = queue.Queue()

        def note(result: str) -> str:
            is_done = result.startswith("^done")
            self.picked = number if is_done else self.picked
            outcome.put(is_done)
            return "" if is_done else token + result

        self.send(f"{PICK} {number}", note)
        return outcome.get()

    def thread_of(self, name: str, words: list[str]) -> int:
        """For a command without the option."""
        if name == "-thread-select" and words and words[0].isdigit():
            return int(words[0])
        roots = (word.strip('"').partition(".")[0] for word in words)
        is_on_variable = name.startswith("-var-") and name != "-var-create"
        owners = (self.owners[root] for root in roots if is_on_variable and root in self.owners)
        return next(owners, self.selected)

    def pass_command(self, line: str) -> None:
        match = _COMMAND.fullmatch(line)
        token, name, rest = match.groups() if match else ("", "", "")
        option = _THREAD_OPTION.match(rest)
        thread = int(option[2]) if option else self.thread_of(name, rest.split())
        if option:
            rest = f"{option[1]}{_host_of(thread)}{rest[option.end() :]}"
        if name != "-exec-interrupt" and not self.pick(thread, token):
            return
        if name.startswith("-exec-"):
            self.is_stepping = name in _REVERSIBLE[:3] or "--reverse" in rest
        if name in _REVERSIBLE and "--reverse" in rest:
            options = "".join(re.findall(r" --(?:thread|frame) +\d+", rest))
            count = re.findall(r" \d+", re.sub(r"--(?:thread|frame|thread-group) +\S+", "", rest))
            command = f"reverse-{name.removeprefix('-exec-')}{''.join(count)}"
            name, rest = "-interpreter-exec", f'{options} console "{command}"\n'
        edit = self.edit_for(name, rest.split(), thread)
        if name == "-thread-select" and thread >= IDS_PER_HOST_THREAD:
            rest = f" {_host_of(thread)}"
        if edit:
            self.send(name + rest, lambda result: token + edit(result))
        else:
            _write(self.to_gdb, token + name + rest if match else line)

    def edit_for(self, name: str, words: list[str], thread: int) -> Edit | None:
        def select(result: str) -> str:
            self.selected = thread if result.startswith("^done") else self.selected
            return re.sub(r'(?<=^\^done,new-thread-id=")\d+', str(thread), result)

        def note_owner(result: str) -> str:
            for variable in re.findall(r'^\^done,name="([^"]+)"', result):
                self.owners[variable] = thread
            return result

        def add_reverse(result: str) -> str:
            return result.replace("]", ',"reverse"]').replace("[,", "[")

        edits: dict[str, Edit] = {
            "-thread-select": select,
            "-thread-info": lambda result: self.with_neighbours(result, words[-1:]),
            "-var-create": note_owner,
            "-list-target-features": add_reverse,
        }
        return edits.get(name)

    def with_neighbours(self, result: str, asked: list[str]) -> str:
        entries = [
            f'{{id="{number}",target-id={name},name={name},'
            + ('state="running"}' if self.is_running else f'{frame},state="stopped"}}')
            for number, (name, frame) in self.neighbours.items()
            if asked in ([], [str(number)])
        ]
        parts = re.fullmatch(r'(\^done,threads=\[)(.*)\](,current-thread-id="\d+")?\s*', result)
        if not parts:
            return result
        current = parts[3] or ""
        if current and self.selected in self.neighbours:
            current = f',current-thread-id="{self.selected}"'
        return f"{parts[1]}{','.join(filter(None, [parts[2], *entries]))}]{current}\n"

    def take_news(self, text: str) -> str:
        listed, move = json.loads(text)
        old, self.neighbours = self.neighbours, {number: tuple(rest) for number, *rest in listed}
        self.selected = self.picked = _FOCUS
        records = [
            f'=thread-exited,id="{n}",group-id="i1"' for n in old if n not in self.neighbours
        ]
        records += [
            f'=thread-created,id="{n}",group-id="i1"' for n in self.neighbours if n not in old
        ]
        records += [f"=thread-selected,{move}"] if move else []
        return "".join(f"{each}\n" for each in records)

    def edited_output(self, line: str) -> str:
        """The program's own output may come before a record, on the same line."""
        if self.drops_prompt and line.startswith("(gdb)"):
            self.drops_prompt = False
            return ""
        before, is_news, news = line.partition(NEWS)
        if is_news and not line.startswith(("~", "&", "^")):
            return before + self.take_news(news)
        if (ours := _OUR_RESULT.search(line)) and ours[1] in self.edits:
            result = self.edits.pop(ours[1])(ours[2])
            self.drops_prompt = not result
            return line[: ours.start()] + result
        if line.startswith(("*running", "*stopped")):
            self.is_running = line.startswith("*running")
        if line.startswith("*running"):
            self.selected = self.picked = _FOCUS
        if self.is_stepping:
            return _ARRANGED_STOP.sub('*stopped,reason="end-stepping-range",', line)
        return line
