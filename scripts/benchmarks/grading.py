"""`uplift-course grade` against `nbgrader autograde`, and its growth with the class."""

import csv
import os
import random
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Sequence
from copy import deepcopy
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from joblib import cpu_count

from course_utils.checks import LABS
from scripts.benchmarks.measure import COMMAND, markdown_table
from scripts.notebooks import ROOT, code_cells, read, write
from uplift_course.grading.sets import course_sets

SET, LAB = "04", "L2"
STUDENTS = 30
WORKERS = min(cpu_count(), 4)
NBGRADER = [sys.executable, "-m", "nbgrader"]
GRADE = [*COMMAND, "grade"]


def _run(command: Sequence[str], folders: Sequence[Path]) -> float:
    """Seconds on the clock to run a command in each folder, side by side."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])  # for alembic
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    processes = [
        subprocess.Popen(
            command, cwd=f, env=os.environ | {"PATH": path}, stdin=quiet, stdout=quiet, stderr=quiet
        )
        for f in folders
    ]
    if any([process.wait() for process in processes]):  # noqa: C419 (waits for every one)
        raise RuntimeError(f"{' '.join(command)} failed. `grade` needs bubblewrap here.")
    return time.perf_counter() - start


def _scores(path: Path, student: str) -> dict[str, float]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row[student]: float(row["score"]) for row in csv.DictReader(file)}


def _make_class(folder: Path, name: str, size: int) -> dict[str, float]:
    """Each student solves about four exercises in five. Returns the scores that they deserve."""
    blank, rng = read(ROOT / "exercises" / name), random.Random(0)
    solved = {cell.id: cell.source for cell in read(ROOT / "solutions" / name).cells}
    deserved = {}
    for student in (f"s{number:03}" for number in range(size)):
        notebook = deepcopy(blank)
        answers = [
            c for c in code_cells(notebook) if c.metadata.get("nbgrader", {}).get("solution")
        ]
        done = answers[: sum(rng.random() < 0.8 for _ in answers)]  # a step may use earlier ones
        for cell in done:
            cell.source = solved[cell.id]
        answers[0].source += f"\nauthor = {student!r}"  # identical notebooks would be marked once
        (folder / student).mkdir(parents=True)
        write(notebook, folder / student / "week" / name)
        deserved[student] = float(len(done))
    return deserved


def _nbgrader(submissions: Path, name: str) -> tuple[float, dict[str, float]]:
    """It has no workers of its own, so each gets a course and a database, and a share."""
    courses = [submissions.with_name(f"course{worker}") for worker in range(WORKERS)]
    for worker, course in enumerate(courses):
        (course / "source/week").mkdir(parents=True)
        shutil.copy(ROOT / "solutions" / name, course / "source/week")
        shutil.copy(ROOT / "hosting/nbgrader_config.py", course)
        for student in sorted(submissions.iterdir())[worker::WORKERS]:
            shutil.copytree(student, course / "submitted" / student.name)
    _run([*NBGRADER, "generate_assignment", "week"], courses)
    seconds = _run([*NBGRADER, "autograde", "week"], courses)
    _run([*NBGRADER, "export"], courses)
    tables = [_scores(course / "grades.csv", "student_id") for course in courses]
    return seconds, {student: score for table in tables for student, score in table.items()}


def _grade(submissions: Path, *options: str) -> tuple[float, dict[str, float]]:
    with TemporaryDirectory() as out:
        command = [*GRADE, str(submissions), "--out", out, "--jobs", str(WORKERS), *options]
        return _run(command, [submissions.parent]), _scores(Path(out, "grades.csv"), "student")


def _compare(lesson: str) -> dict[str, str]:
    name = course_sets()[lesson].file
    with TemporaryDirectory() as folder:
        deserved = _make_class(submissions := Path(folder, "class"), name, STUDENTS)
        results = [_nbgrader(submissions, name), _grade(submissions)]
        results.append(_grade(submissions, "--no-sandbox"))
    peer, ours, unconfined = (seconds for seconds, _ in results)
    wrong = [len(deserved.items() - scores.items()) for _, scores in results]
    return {
        "Notebook": f"Lab {lesson[1:]}" if lesson in LABS else f"Set {lesson}",
        "nbgrader": f"{peer:.1f} s",
        "`grade`": f"{ours:.1f} s",
        "Times as fast": f"{peer / ours:.1f}",
        "With `--no-sandbox`": f"{unconfined:.1f} s",
        "Then, times as fast": f"{peer / unconfined:.1f}",
        "Wrong grades": ", ".join(map(str, wrong)),
    }


def _growth(lesson: str) -> str:
    times = []
    for size in (STUDENTS, 10 * STUDENTS):
        with TemporaryDirectory() as folder:
            deserved = _make_class(Path(folder, "class"), course_sets()[lesson].file, size)
            seconds, scores = _grade(Path(folder, "class"))
        if scores != deserved:
            raise RuntimeError(f"A class of {size} got wrong grades for {lesson}.")
        times.append(seconds)
    return f"{times[1]:.0f} s, or {times[1] / times[0]:.1f} times as long"


def report() -> str:
    rows = [_compare(lesson) for lesson in [SET, *LABS]]
    on_set, *on_labs = (float(row["Times as fast"]) for row in rows)
    return f"""## Grading

A class of {STUDENTS} hands in different copies of one notebook, with about four answers in five
solved and no accidents. Both markers have {WORKERS} workers: nbgrader {version("nbgrader")} runs \
as {WORKERS} processes, each
with its own database and a share of the class. Times are on the clock, from one run, start-up
included. `grade` writes feedback too; nbgrader's time covers `autograde` alone. Wrong grades are
counted for each of the three runs.

{markdown_table(rows)}

In its sandbox, `grade` is {on_set} times as fast as nbgrader on the set, and {min(on_labs)} to \
{max(on_labs)} times on the labs.
Without the sandbox, as on macOS and Windows, each notebook does its own imports.
Ten times the class takes {_growth(SET)}, on set {SET}. On lab {LAB[1:]} it takes {_growth(LAB)}.
"""
