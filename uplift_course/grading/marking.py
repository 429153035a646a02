"""Marking one notebook: its cells run in another process, and the verdicts are reached here."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib import import_module
from typing import Any

from course_utils.checks import CAPSTONE, find, practice
from course_utils.checks.assess import assess
from course_utils.checks.attempt import Attempt, plain, terms
from uplift_course.grading import Settings
from uplift_course.grading.notebook import Cell, Notebook
from uplift_course.grading.process import Message, Process, StoppedError
from uplift_course.grading.sets import ExerciseSet, course_sets
from uplift_course.grading.start import font_list, start

#: All of a notebook's cells, and one world of the capstone, get these multiples of a cell's time.
NOTEBOOK_TIMES, WORLD_TIMES = 20, 4
MAX_TEXT, MAX_NOTES, MAX_ENTRIES = 2_000, 20, 3
_RANK = ["not attempted", "crashed", "stopped", "wrong", "right"]
#: How errors begin that may not have happened on the student's own machine.
_LACKING = ("ModuleNotFoundError", "FileNotFoundError", "OSError", "URLError")
_terms = cache(lambda number: terms(find(number)))


@dataclass(frozen=True)
class Mark:
    """The verdict on an exercise. `points` is the capstone's score, and `answer` a cell's code."""

    status: str = "not attempted"
    detail: str = ""
    mistakes: Sequence[str] = ()
    points: float | None = None
    answer: str = ""


@dataclass
class Marked:
    """A notebook's marks, the errors in its cells, and why a person should look, if they should."""

    marks: dict[str, Mark] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    review: str = ""

    @property
    def standing(self) -> tuple[int, int]:
        """How many exercises are right, and how many are attempted."""
        statuses = [mark.status for mark in self.marks.values()]
        return statuses.count("right"), len(statuses) - statuses.count("not attempted")


def prepare(exercises: ExerciseSet) -> None:
    """Import what marking a set needs. Threads that import side by side can deadlock."""
    for number in exercises.answers:
        if number == CAPSTONE:
            import_module("course_utils.capstone.remote")
        else:
            _terms(number)
    practice(exercises.lesson)
    font_list()


def mark(notebook: Notebook, settings: Settings) -> Marked:
    """Run the cells as Jupyter would. Then look for right answers that no `check` saw."""
    with closing(_Run(notebook, settings)) as run, suppress(TimeoutError):
        if run.exercises.is_started(notebook):
            for cell in notebook.code:
                if cell.is_code:
                    run.execute(cell)
            if run.left():
                run.recover()
    lost = [run.marks[number] for number in run.left()]
    errors = [*run.errors.values(), *(mark.detail for mark in lost)]
    lacking = next((error for error in errors if error.startswith(_LACKING)), "")
    review = f"was stopped: {run.stop}" if run.stop and lost else ""
    if lacking and any(mark.detail and mark.status != "wrong" for mark in lost):
        review = review or f"may need something that is not here ({lacking.splitlines()[0]:.100})"
    for number in run.left():
        cells = run.exercises.own_cells(notebook, number)
        run.marks[number] = replace(run.marks[number], answer=cells[-1].source if cells else "")
    notes = [f"Cell {cell.place}: {error}" for cell, error in run.errors.items()]
    return Marked(run.marks, notes[:MAX_NOTES], review)


class _Run:
    """A notebook's run. When a cell stops the process, a new one repeats the cells before it."""

    def __init__(self, notebook: Notebook, settings: Settings):
        self.notebook, self.settings = notebook, settings
        self.exercises = course_sets()[notebook.lesson]
        self.marks = dict.fromkeys(self.exercises.answers, Mark())
        self.process: Process | None = None
        self.done: list[tuple[Cell, bool]] = []
        self.errors: dict[Cell, str] = {}  # as the student sees them in Jupyter
        self.spent, self.stop = 0.0, ""

    def close(self) -> None:
        if self.process:
            self.process.close()
        self.process = None

    def left(self) -> list[str]:
        return [number for number, mark in self.marks.items() if mark.status != "right"]

    def execute(self, cell: Cell, lenient: bool = False) -> bool:
        """Say whether a cell failed. A lenient run goes on past a statement that fails."""
        process, error = self._ready(), ""
        try:
            match process.ask({"run": cell.source, "lenient": lenient}, self._respond):
                case {"failed": str(reason)}:
                    error = reason[:MAX_TEXT]
            self.done.append((cell, lenient))
        except StoppedError as stop:
            self.close()
            error = self.stop = str(stop)
        self.spent += process.used
        if error and not lenient:
            self.errors[cell] = error
        return bool(error)

    def recover(self) -> None:
        """Undo ordinary accidents, and try each answer that is not right yet by its name."""
        failed, before = [cell for cell, _ in self.done if cell in self.errors], None
        for cell in self.exercises.deleted_cells(self.notebook):
            self.execute(cell, lenient=True)
        while failed != before:  # a cell that now runs may define what an earlier one needs
            before, failed = failed, [cell for cell in failed if self.execute(cell, lenient=True)]
        for number in self.left():
            self._try(number)
            for cell in reversed(self.exercises.own_cells(self.notebook, number)):
                if self.marks[number].status == "not attempted":  # a leftover stub may hide it
                    self.execute(cell, lenient=True)
                    self._try(number)
                if self.marks[number].status == "not attempted" and cell in self.errors:
                    status = "stopped" if self.errors[cell] == self.stop else "crashed"
                    self._keep(number, Mark(status, f"Its cell failed. {self.errors[cell]}"))

    def _try(self, number: str, back: int = 0) -> None:
        process, name = self._ready(), self.exercises.answers[number]
        try:
            match process.ask({"answer": name, "number": number, "back": back}, self._respond):
                case {"undefined": [str(near)]} if near not in self.exercises.answers.values():
                    detail = f"`{name}` is not defined, but `{near:.80}` is. Is the name mistyped?"
                    self._keep(number, Mark("crashed", detail))
                case {"undefined": _}:
                    self._keep(number, Mark(detail=f"`{name}` is not defined."))
                case {"failed": str(error)}:
                    self._keep(number, Mark("crashed", error[:MAX_TEXT]))
                case {"more": more} if number == CAPSTONE:
                    self._keep(number, _play(process))
                    self.close()  # so that the next entry remembers nothing of these worlds
                    if more and self.left() and back + 1 < MAX_ENTRIES:
                        self._try(number, back + 1)
        except StoppedError as stop:
            self.close()
            self.stop = str(stop)
            self._keep(number, Mark("stopped", self.stop))

    def _keep(self, number: str, mark: Mark) -> None:
        self.marks[number] = max(mark, self.marks[number], key=lambda m: _RANK.index(m.status))

    def _respond(self, request: Any) -> Message | None:
        """Serve `lab_data` and `check`. Of a verdict, only the status goes back."""
        match request:
            case {"tables": lab}:
                return practice(lab) if lab == self.exercises.lesson else {}
            case {"terms": number}:
                return _terms(number) if isinstance(number, str) and number in self.marks else {}
            case {"tried": str(n), "outputs": list(outputs), "error": None | str() as error}:
                try:
                    verdict = assess(find(n), Attempt(plain(outputs), error))
                    self._keep(n, Mark(verdict.status, verdict.detail[:MAX_TEXT], verdict.mistakes))
                except (ValueError, LookupError, OverflowError):  # `attempt` gives no such outputs
                    raise StoppedError("Its results could not be read.") from None
                return {"status": verdict.status}
        return None

    def _ready(self) -> Process:
        if self.spent > (limit := NOTEBOOK_TIMES * self.settings.seconds):
            self.stop = f"Its cells ran for over {limit:g} CPU seconds in all."
            self.marks |= dict.fromkeys(self.left(), Mark("stopped", self.stop))
            raise TimeoutError
        while not self.process:
            files = {f"work/{path}": content for path, content in self.notebook.files().items()}
            opening = {"folder": f"work/{self.notebook.folder}", "capstone": CAPSTONE in self.marks}
            self.process = Process(self.settings)
            start(self.process, self.exercises.blank.code[0].source, files, opening)
            again, self.done = self.done, []
            for cell, lenient in again:
                self.execute(cell, lenient)
        return self.process


def _play(process: Process) -> Mark:
    """The capstone's market stays in this process, with the seed and the truth."""
    from course_utils.capstone import EntryError, remote

    ask, settings = partial(process.ask, times=WORLD_TIMES), process.settings
    try:
        result = remote.score(ask, seed=settings.seed, worlds=settings.worlds)
    except EntryError as refusal:
        if str(refusal).startswith("NotImplementedError"):
            return Mark()
        return Mark("crashed", str(refusal).removeprefix("EntryError: ")[:MAX_TEXT])
    status = "right" if result.passed else "wrong"
    return Mark(status, remote.explain(result), points=result.points.value)
