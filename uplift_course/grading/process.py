"""A student's process as the marker sees it: started clean, watched, and ended whole."""

import json
import os
import pickle
import site
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Any

import psutil

from uplift_course.grading import Settings, sandbox

MAX_MESSAGE = 10_000_000  # bytes
MAX_PROCESSES = 64
#: Limits are in CPU time, which load does not change. The clock may run this many times as long.
CLOCK_TIMES = 20
_INHERITED = ["PATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"]
_BADGE = "UPLIFT_COURSE_RUN"  # in the environment of all that one student's code starts
#: A sandbox says that it is ready, and waits for a fork. Ending the `sleep` starts Python afresh.
_WAITING = ["/bin/sh", "-c", '(echo; exec /bin/sleep 999999999); exec "$@"', "sh"]

Message = dict[str, Any]


class StoppedError(Exception):
    """The student's process ended or was ended. The message is for the student."""


class Process:
    """One interpreter that runs `_student`, and answers each message with one line of JSON."""

    def __init__(self, settings: Settings, executable: str | None = None) -> None:
        """`executable` is for a fork server, whose folder must have a place in the sandboxes."""
        self.settings, self.cause, self.used = settings, "", 0.0
        self.is_server = executable is not None  # its forks would count its memory again
        self.too_big = f"It needed over {settings.megabytes:,} MB of memory."
        within = sandbox.FOLDER if self.is_server else None
        self.folder = TemporaryDirectory("", "uplift-course-", within, ignore_cleanup_errors=True)
        limits = [str(settings.megabytes * 2**20), str(sandbox.DISK_BYTES)]
        before = [*settings.sandbox, *_WAITING] if settings.sandbox else []
        self.popen = self.python = psutil.Popen(
            [*before, sys.executable, "-m", f"{__package__}._student", *limits],
            executable=executable,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self.folder.name,
            env=self._environment(),
            start_new_session=True,
        )

    def ask(
        self, message: Message, respond: Callable[[Any], Any] = lambda _: None, times: float = 1
    ) -> Any:
        """The reply to a message. It comes from the student's process, so it may be anything.

        For as long as `respond` has an answer to the reply, the talk goes on, within the same time.
        """
        done, reply, limit = Event(), None, times * self.settings.seconds
        watcher = Thread(target=self._watch, args=(limit, done), daemon=True)
        watcher.start()
        try:
            reply = self._exchange(message)
            while (answer := respond(reply)) is not None:
                reply = self._exchange(answer)
        except (OSError, ValueError, RecursionError):
            self.cause = self.cause or "It crashed Python, or ended it."
        finally:
            done.set()
            watcher.join()
        if self.settings.closed.is_set():
            raise InterruptedError("The marking was interrupted.")
        if self.cause or reply == "memory":
            raise StoppedError(self.cause or self.too_big)
        return reply

    def _exchange(self, message: Any) -> Any:
        self.popen.stdin.write(pickle.dumps(pickle.dumps(message)))
        self.popen.stdin.flush()
        line = self.popen.stdout.readline(MAX_MESSAGE)
        if len(line) == MAX_MESSAGE:
            raise StoppedError(f"It returned over {MAX_MESSAGE // 10**6} MB of data.")
        return json.loads(line)

    def _watch(self, seconds: float, done: Event) -> None:
        """Hold the process to its limits. `used` is the time that the talk has taken so far."""
        start, first, self.used = time.monotonic(), None, 0.0
        while not done.wait(0.2):
            family, memory, cpu = self.family(), 0, 0.0
            for member in family:
                with suppress(psutil.Error):
                    memory += member.memory_info().rss
                    cpu += sum(member.cpu_times()[:4])  # its own, and its ended children's
            first = cpu if first is None else first
            self.used = max(cpu - first, (time.monotonic() - start) / CLOCK_TIMES)
            if cpu - first > seconds:
                self.cause = f"It was still running after {seconds:g} CPU seconds."
            elif self.used > seconds:
                self.cause = f"It was still waiting after {CLOCK_TIMES * seconds:g} seconds."
            elif memory > self.settings.megabytes * 2**20 and not self.is_server:
                self.cause = self.too_big
            elif len(family) > MAX_PROCESSES:
                self.cause = f"It started over {MAX_PROCESSES} processes."
            ended = self.popen.poll() is not None or not self.python.is_running()
            if ended or self.cause or self.settings.closed.is_set():
                self.kill()  # even if it has ended, since its children may hold the pipe open

    def family(self) -> list[psutil.Process]:
        try:
            return [self.popen, *self.popen.children(recursive=True)]
        except psutil.Error:
            return []

    def kill(self) -> None:
        """End the process and all that it started. The sandbox ends its own orphans."""
        family = self.family()
        while True:
            for member in family:
                with suppress(psutil.Error):
                    member.kill()
            if self.settings.sandbox or not (family := list(self._badged())):
                return

    def _badged(self) -> Iterator[psutil.Process]:
        for other in psutil.process_iter():
            with suppress(psutil.Error, OSError, SystemError):  # the last from psutil 7.2 on macOS
                if other.environ().get(_BADGE) == self.folder.name:
                    yield other

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self.popen:  # closes the pipes, and waits
            pass
        self.folder.cleanup()

    def _environment(self) -> dict[str, str]:
        home = sandbox.FOLDER if self.settings.sandbox else self.folder.name
        return {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            **dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR", "TEMP", _BADGE], home),
            "MPLCONFIGDIR": home,
            **dict.fromkeys(["PIP_DRY_RUN", "PIP_NO_INDEX", "UV_OFFLINE", "PYTHONUTF8"], "1"),
            **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
            "LOKY_MAX_CPU_COUNT": "1",  # LightGBM counts its threads by this, not by those above
            "MPLBACKEND": "agg",
            "PYTHONHASHSEED": "0",
            "PYTHONPATH": str(sandbox.PACKAGE.parent),
            "PYTHONUSERBASE": site.getuserbase(),
        }
