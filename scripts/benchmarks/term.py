"""A made-up term of three weeks, from Canvas's and Moodle's exports to their gradebooks."""

import csv
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import ZipFile

from joblib import cpu_count

from scripts.benchmarks.measure import COMMAND, markdown_table
from scripts.notebooks import ROOT
from uplift_course.grading.sets import course_sets

STUDENTS = 120
WEEKS = [["04"], ["05", "L2"], ["06"]]
FIRST = ["İrem", "Zoë", "José", "Wei", "Amara", "Noah", "Sara", "Omar", "Léa", "Ravi", "Ola", "Mia"]
LAST = ["Kaya", "Müller", "de la Cruz", "Li", "O'Neil", "Ito", "Park", "Nowak", "Diaz", "Berg"]
#: Who does what. Everyone else hands in each set on time, or now and then not at all.
LATE, RESUBMITS, RENAMED, WHOLE_COURSE, SLOW = range(5)
LOAD = 2  # programs that compete for each core
BUSY = "import time\nend = time.process_time() + 12\nwhile time.process_time() < end: pass\n"


class Upload(NamedTuple):
    """A notebook with its first few answers right. `number` grows with each upload of the term."""

    student: int
    lesson: str
    right: int
    number: int

    def notebook(self) -> str:
        cells = json.loads(_text("exercises", self.lesson))["cells"]
        solved = {
            c["id"]: c["source"] for c in json.loads(_text("solutions", self.lesson))["cells"]
        }
        answers = [cell for cell in cells if cell["metadata"].get("nbgrader", {}).get("solution")]
        for cell in answers[: self.right]:
            cell["source"] = solved[cell["id"]]
        opening = BUSY if (self.student, self.lesson) == (SLOW, "04") else ""
        answers[0]["source"] = [f"{opening}author = {self.student}\n", *answers[0]["source"]]
        return json.dumps({"cells": cells})


@cache
def _text(folder: str, lesson: str) -> bytes:
    return (ROOT / folder / course_sets()[lesson].file).read_bytes()


def _weeks(size: int) -> list[dict[str, list[Upload]]]:
    """The exports that the instructor holds at the end of each week, by name."""
    rng, exports, weeks = random.Random(0), {}, []
    for week, lessons in enumerate(WEEKS):
        for place, lesson in enumerate(lessons):
            full = len(course_sets()[lesson].answers)
            exports[lesson] = [
                Upload(student, lesson, rng.randint(1, full - (student == RESUBMITS)), number)
                for student in range(size)
                for number in [10_000 * week + 1_000 * place + student + 1]
                if (student, week) != (LATE, 0) and (student <= SLOW or rng.random() < 0.93)
            ]
        if week == 1:
            exports["04 late"] = [Upload(LATE, "04", 5, 90_000)]
        if week == 2:  # the export is downloaded again
            better = Upload(RESUBMITS, "04", 5, 90_001)
            exports["04"] = [better if u.student == RESUBMITS else u for u in exports["04"]]
        weeks.append(dict(exports))
    return weeks


def _name(student: int, system: str, week: int) -> tuple[str, str]:
    renamed = (student, system, week) == (RENAMED, "Canvas", 2)
    return FIRST[student % len(FIRST)], "Newname" if renamed else LAST[student // len(FIRST)]


def _export(path: Path, uploads: list[Upload], system: str, week: int) -> None:
    with ZipFile(path, "w") as export:
        for upload in uploads:
            first, last = _name(upload.student, system, week)
            prefix = f"{first} {last}_{upload.number}_assignsubmission_file/"
            if system == "Canvas":
                name = "".join(filter(str.isalpha, last + first)).lower()
                late = "LATE_" * (upload.number >= 90_000)
                prefix = f"{name}_{late}{500 + upload.student}_{upload.number}_"
            file = course_sets()[upload.lesson].file
            if (upload.student, upload.lesson) != (WHOLE_COURSE, "06"):
                export.writestr(prefix + file, upload.notebook())
                continue
            with export.open(f"{prefix}my-course.zip", "w") as inner, ZipFile(inner, "w") as course:
                for lesson, each in course_sets().items():
                    own = upload.notebook() if each.file == file else _text("exercises", lesson)
                    course.writestr(f"my-course/exercises/{each.file}", own)
                    course.writestr(f"my-course/solutions/{each.file}", _text("solutions", lesson))


def _id(student: int, system: str) -> str:
    return str(500 + student) if system == "Canvas" else f"s{student}@example.org"


def _roster(path: Path, size: int, system: str, week: int) -> None:
    people = [(*_name(student, system, week), _id(student, system)) for student in range(size)]
    rows = [("First name", "Last name", "Email address"), *people]
    if system == "Canvas":
        rows = [("Student", "ID", "Section"), ("    Points Possible", "", "")]
        rows += [(f"{last}, {first}", each, "A") for first, last, each in people]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def _rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))[1:]


def term(root: Path, system: str, size: int) -> list[dict[str, str]]:
    """Mark each week into one folder, import its files, and compare with what was earned."""
    exports, out, roster = root / "exports", root / "marks", root / "roster.csv"
    exports.mkdir(parents=True)
    gradebook: dict[tuple[str, str], str] = {}
    tables: list[list[list[str]]] = []
    report = []
    for week, held in enumerate(_weeks(size)):
        for name, uploads in held.items():
            _export(exports / f"{name}.zip", uploads, system, week)
        _roster(roster, size, system, week)
        start = time.perf_counter()
        command = [*COMMAND, "grade", str(exports), "--out", str(out), "--roster", str(roster)]
        subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True)
        seconds = time.perf_counter() - start
        for path in (out / "gradebook").iterdir():
            gradebook |= {(row[1], path.stem): row[-1] for row in _rows(path) if row[1]}
        earned = {(_id(s, system), name[:2]): "0" for s in range(size) for name in held}
        earned |= {
            (_id(u.student, system), u.lesson): str(u.right) for e in held.values() for u in e
        }
        kept = [_rows(path) for path in out.glob("earlier-*/grades.csv")]
        lost = sum(table not in kept for table in tables)
        tables.append(grades := _rows(out / "grades.csv"))
        report.append(
            {
                "Gradebook": system,
                "Week": str(week + 1),
                "Rows": str(len(grades)),
                "Scores due": str(len(earned)),
                "Wrong or missing": str(
                    len({key for key, _ in earned.items() ^ gradebook.items()})
                ),
                "Reviews": str(sum(row[1].startswith("review") for row in grades)),
                "Stale pages": str(len(list((out / "feedback").iterdir())) - size),
                "Lost tables": str(lost),
                "Seconds": f"{seconds:.0f}",
            }
        )
    return report


@contextmanager
def _load() -> Iterator[None]:
    """Each program has its own session, since Linux may share the cores out by session."""
    command = [sys.executable, "-c", f"import os\nwhile os.getppid() == {os.getpid()}: pass"]
    programs = [
        subprocess.Popen(command, start_new_session=True) for _ in range(LOAD * cpu_count())
    ]
    try:
        yield
    finally:
        for program in programs:
            program.kill()
            program.wait()


def report() -> str:
    with TemporaryDirectory() as folder:
        rows = term(Path(folder, "canvas"), "Canvas", STUDENTS)
        with _load():
            rows += term(Path(folder, "moodle"), "Moodle", STUDENTS)
    return f"""## A term of grading

{STUDENTS} simulated students hand in set 04, then set 05 and lab 2, then set 06. Some miss a set.
One is late, one resubmits, one changes their name in Canvas, one hands in their whole course, and
one has an answer of 12 CPU seconds. Each week, the folder of all exports is marked into one
`--out`. The import files go into a stand-in for the gradebook, which is compared with what was
earned. Every notebook is different. Canvas's term runs on a quiet machine, and Moodle's beside
{LOAD} busy programs for each core.

{markdown_table(rows)}
"""
