"""The process in which IPython runs a notebook. It knows no right answer, and replies in JSON."""

import gc
import os
import pickle
import signal
import sys
import time
from contextlib import suppress
from difflib import get_close_matches
from json import dumps
from pathlib import Path
from threading import Lock, Thread
from typing import Any

import numpy as np
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magics.script import ScriptMagics
from IPython.utils.text import SList
from traitlets.config import Config

from course_utils import checks
from course_utils.checks.assess import Assessment
from course_utils.checks.attempt import attempt
from uplift_course.grading._join import join


class Shell(InteractiveShell):
    """IPython, and the things that the marker can ask of it."""

    lenient = False

    def serve(self) -> None:
        # The messages get their own handles, so that print and input cannot touch them.
        self.inbox, self.outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        for stream in (0, 1):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        self.pid, self.turn, self.entries = os.getpid(), Lock(), list[Any]()
        vars(checks).update(KEYS=None, LESSONS=[], LABS=[])  # no look-up, even with no sandbox
        vars(checks).update(evaluate=self.evaluate, hint=print, summary=print)
        vars(checks)["practice"] = lambda lab: self.ask({"tables": lab})
        for installer in ("pip", "uv", "conda", "mamba", "micromamba"):
            self.register_magic_function(lambda _: None, "line", installer)
        while self.inbox.peek():
            self.error: BaseException | None = None
            try:
                reply = self.obey(self.receive())
            except BaseException as error:
                self.error = error
            if self.error and not isinstance(self.error, checks.CheckError):
                reply = {"failed": f"{type(self.error).__name__}: {self.error}"}
            self.send("memory" if isinstance(self.error, MemoryError) else reply)

    def obey(self, message: dict[str, Any]) -> Any:
        match message:
            case {"imports": source, "holder": holder}:
                exec(source, {})
                gc.freeze()  # or each fork's collections would copy all of this memory
                if fork := os.fork():
                    return os.waitpid(fork, 0)
                self.inbox.close()
                self.outbox.close()
                join(holder)
                self.serve()
            case {"files": files}:
                for name, content in files.items():
                    with suppress(OSError):  # a name that this system does not allow
                        Path(name).parent.mkdir(parents=True, exist_ok=True)
                        Path(name).write_bytes(content)
            case {"folder": folder, "sandboxed": sandboxed}:
                Path(folder).mkdir(parents=True, exist_ok=True)
                os.chdir(folder)
                sys.path.insert(0, "")
                if not sandboxed:
                    vars(self).update(system=self.skip, getoutput=self.skip)
                    ScriptMagics.shebang = self.skip  # type: ignore[method-assign]
                    self.register_magic_function(self.skip, "cell", "script")
                if message["capstone"]:
                    from course_utils import capstone

                    vars(capstone)["check"] = self.enter
            case {"run": source, "lenient": lenient}:
                self.lenient = lenient
                result = self.run_cell(source, store_history=True)
                self.error = self.error or result.error_before_exec or result.error_in_exec
            case {"answer": name} if name not in self.user_ns and not self.entries:
                return {"undefined": get_close_matches(name, list(self.user_ns), n=1, cutoff=0.75)}
            case {"answer": name, "number": checks.CAPSTONE}:
                newest = [self.user_ns[name]] if name in self.user_ns else []
                entries = [entry for entry in newest if entry not in self.entries]
                entries += [e for e in dict.fromkeys(reversed(self.entries)) if e is not None]
                self.entry = entries[message["back"]]
                return {"more": len(entries) > message["back"] + 1}
            case {"answer": name, "number": number}:
                self.evaluate(number, self.user_ns[name])
            case {"brief": brief}:
                from course_utils.capstone import remote

                return remote.enter(self.entry, brief, self.ask)
        return {}

    def evaluate(self, number: str, answer: Any) -> Assessment:
        """What `check` calls: the inputs come from the marker, and the outputs go to it."""
        if not (terms := self.ask({"terms": number})):
            return Assessment("right")  # of another set, which has a run of its own
        tried = attempt(answer, **terms)
        if (tried.error or "").startswith("MemoryError"):
            raise MemoryError
        reply = self.ask({"tried": number, "outputs": tried.outputs, "error": tried.error})
        return Assessment(reply["status"])

    def enter(self, number: str, entry: Any) -> None:
        """The capstone's `check`. Its entries play after the last cell, the newest first."""
        self.entries += [self.user_ns.get("my_campaign"), entry]

    def skip(self, *_: Any, **__: Any) -> SList:
        self.error = OSError("a shell command was not run, since there is no sandbox")
        return SList()

    async def run_code(self, *args: Any, **kwargs: Any) -> bool:
        """Whether a statement failed, and so ends its cell."""
        return await super().run_code(*args, **kwargs) and not self.lenient

    def enable_gui(self, gui: Any = None) -> None:
        """`%matplotlib` needs no event loop here."""

    def send(self, message: Any) -> None:
        if os.getpid() != self.pid:  # the student's code forked, or `join` failed
            os._exit(0)
        self.outbox.write(dumps(message).encode() + b"\n")
        self.outbox.flush()

    def ask(self, message: Any) -> Any:
        with self.turn:
            self.send(message)
            return self.receive()

    def receive(self) -> Any:
        """Only this direction is a pickle. It is wrapped, so a failure leaves nothing unread."""
        return pickle.loads(pickle.load(self.inbox))


def _end_with(marker: int) -> None:
    """Stop even an endless loop, should the marker be killed before it can clear up."""
    while os.getppid() == marker:
        time.sleep(1)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)


def main(memory: int, disk: int) -> None:
    if sys.platform != "win32":
        import resource

        Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
        limits = {resource.RLIMIT_FSIZE: disk, resource.RLIMIT_CORE: 0}
        if sys.platform == "linux":
            limits[resource.RLIMIT_DATA] = memory
        for kind, limit in limits.items():
            with suppress(ValueError):  # the limit is lower already
                resource.setrlimit(kind, (limit, limit))
    gc.set_threshold(30_000)  # the usual, frequent collections are a sixth of a lab's imports
    np.random.seed(0)  # noqa: NPY002 (so that a model with no seed always gets the same grade)
    # Nobody reads the outputs, so they are made as cheaply as possible.
    config = Config(HistoryManager={"enabled": False}, InlineBackend={"figure_formats": set()})
    Shell.instance(config=config, xmode="Minimal", display_page=True).serve()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
