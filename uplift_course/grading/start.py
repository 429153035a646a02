"""Starting a notebook's Python. Imports are most of a lab's time, so a sandbox gets a fork."""

import os
import sys
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from threading import get_ident

from uplift_course.grading import Settings
from uplift_course.grading.process import Message, Process, StoppedError

START_TIMES = 30  # starting gets this multiple of a cell's time


def start(process: Process, imports: str, files: dict[str, bytes], opening: Message) -> None:
    """Bring a new process to the point where it can run a notebook's first cell."""
    try:
        if sandboxed := bool(process.settings.sandbox):
            _fork_into(process, imports)
        process.ask({"files": files | font_list()}, times=START_TIMES)
        process.ask(opening | {"sandboxed": sandboxed}, times=START_TIMES)
    except StoppedError as error:
        raise OSError(f"Python did not start. {error}") from None


def _fork_into(waiting: Process, imports: str) -> None:
    """If anything prevents the fork, the sandbox starts a Python of its own."""
    waiting.popen.stdout.readline()
    *_, holder = before = waiting.family()
    with suppress(OSError, StoppedError):
        server = _server(waiting.settings, imports, holder.pid)
        server.ask({"imports": imports, "holder": holder.pid}, times=START_TIMES)
    if forks := set(waiting.family()).difference(before):
        waiting.python = forks.pop()
    else:
        holder.kill()


def _server(settings: Settings, imports: str, holder: int) -> Process:
    """This worker's fork server. It runs only the course's imports, and sees no student's work."""
    imported, server = settings.servers.get(get_ident(), (None, None))
    if imported != imports or server.cause:
        if server:
            server.close()
        # A fork could change its interpreter's file through /proc/self/exe, so use a read-only one.
        python = f"/proc/{holder}/root{os.path.realpath(sys.executable)}"
        server = Process(replace(settings, sandbox=()), python)
        settings.servers[get_ident()] = imports, server
        server.ask({"files": font_list()}, times=START_TIMES)
    return server


@cache
def font_list() -> dict[str, bytes]:
    """matplotlib's cache, which it would otherwise build again in each student's empty home."""
    folder = Path(import_module("matplotlib.font_manager").mpl.get_cachedir())
    return {path.name: path.read_bytes() for path in folder.glob("fontlist-*.json")}
