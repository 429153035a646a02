"""Marking notebooks: a class's for `grade`, and a learner's own for `progress`.

`submissions` finds the files, `notebook` reads them and `sets` recognises them. `marking` has
`_student` run the cells in a `process`, which `start` puts into the `sandbox`, and judges them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Any


class GradingError(ValueError):
    """Input that cannot be marked. The message names the cause."""


@dataclass(frozen=True)
class Settings:
    """How one batch is marked. The defaults are those of `uplift-course grade`."""

    seconds: float = 30
    megabytes: int = 2048
    jobs: int | None = None  # by default, one a core
    worlds: int = 20  # in which the capstone is played
    seed: int = 0  # of those worlds; 0 gives the practice ones
    sandbox: Sequence[str] = ()
    closed: Event = field(default_factory=Event)  # once it is set, all students' code is ended
    servers: dict[int, Any] = field(default_factory=dict)  # each worker's fork server
