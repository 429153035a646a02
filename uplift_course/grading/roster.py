"""A class's roster: whose work is whose, and the files that its gradebook imports."""

import csv
import re
import unicodedata
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from uplift_course.grading import GradingError
from uplift_course.grading.reports import GRADEBOOK, Grade, as_csv
from uplift_course.grading.sets import course_sets
from uplift_course.grading.submissions import Item

MAX_BYTES = 20_000_000
#: Each kind of table, with the columns of the name, and the others that its importer needs.
LAYOUTS = [
    ("Canvas", ["Student"], ["ID", "Section"]),
    ("Canvas", ["FirstName", "LastName"], ["ID", "Section"]),
    ("Moodle", ["First name", "Last name"], ["Email address"]),
    ("Moodle", ["First name", "Surname"], ["Email address"]),  # before Moodle 4.1
    ("list", ["First name", "Last name"], []),
    *(("list", [title], []) for title in ("Name", "Full name", "Student")),
]
#: A student's folder may be named by one of these columns, in place of their name.
_ALIASES = ["sis user id", "sis login id", "id number", "username", "email address", "email"]
_TITLE_ROWS = 5  # above a list's header; further down, "Student, Test" is a name
#: A note about the file, or a row of several cells. In a name, a comma has a space after it.
_NOT_A_NAME = re.compile(r"^#|[:=`;|\t]|,\S|,.*[,\d@]|[\d@].*,")
_NUMBERED = re.compile(r"(.+) \((\w+)\)")  # as `submissions` names a student of an export


@dataclass
class Person:
    """A row of the roster. `cells` has every column, by its title in lower case."""

    name: str
    cells: dict[str, str] = field(default_factory=dict)

    @property
    def spellings(self) -> set[str]:
        """The name with either part first, and the other things that identify this person."""
        words = self.name.replace(",", " ").split()
        turns = ["".join(words[place:] + words[:place]) for place in range(len(words))]
        return {*map(_letters, [*turns, *(self.cells.get(title, "") for title in _ALIASES)])} - {""}


@dataclass
class Roster:
    """`people` are by their name in grades.csv. `possible` is Canvas's row of points possible."""

    system: str
    people: dict[str, Person]
    possible: dict[str, str]

    @classmethod
    def read(cls, path: Path) -> "Roster":
        path = path.expanduser()
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise GradingError(f"--roster needs a file of up to 20 MB, and {path} is not one.")
        try:
            system, people = _people(path)
        except ValueError as error:
            cause = str(error).replace("per customer", "per student")
            raise GradingError(f"The roster cannot be read. {cause}") from None
        possible = next((p.cells for p in people if "Points Possible" in p.cells.values()), {})
        people = [person for person in people if person.name and person.cells is not possible]
        if not people:
            raise GradingError(f"The roster {path.name} names no students.")
        if system == "list":
            ids = [str(place) for place in range(1, len(people) + 1)]
        else:
            ids = _identifiers(people, system)
        uses = Counter(person.name for person in people)
        labels = [
            f"{person.name} ({each})"
            if system == "Canvas" or uses[person.name] > 1
            else person.name
            for person, each in zip(people, ids, strict=True)
        ]
        return cls(system, dict(zip(labels, people, strict=True)), possible)

    def assign(
        self, students: dict[str, list[Item]]
    ) -> tuple[dict[str, list[Item]], dict[str, list[str]]]:
        """Everyone's uploads, and reasons for a review. Work with no clear owner gets a row too."""
        index = defaultdict(list)
        for label, person in self.people.items():
            canvas_id = [f"#{person.cells['id']}"] if self.system == "Canvas" else []
            for spelling in [*person.spellings, *canvas_id]:
                index[spelling].append(label)
        uploads: dict[str, list[Item]] = {label: [] for label in self.people}
        doubts = defaultdict(list)
        for student, entries in students.items():
            numbered = _NUMBERED.fullmatch(student)
            if numbered and self.system == "Canvas":
                owners = index[f"#{numbered[2]}"]
            else:  # Moodle's number changes with the assignment, and is no user's id
                owners = index[_letters(numbered[1] if numbered else student)]
            if len(owners) == 1:
                uploads[owners[0]] += entries
                continue
            uploads[label := f"{student} (unmatched)"] = entries
            doubts[label].append(
                f"the name matches {' and '.join(owners) or 'nobody'} on the roster"
            )
            for owner in owners:
                doubts[owner].append(f"the work of {student} may be theirs")
        return uploads, doubts

    def imports(self, grades: list[Grade], lessons: list[str], out: Path) -> dict[str, bytes]:
        """A file for each set, by its path in `out`."""
        return {
            f"{GRADEBOOK}/{lesson}.csv": as_csv(self._rows(grades, lesson, out))
            for lesson in lessons
        }

    def _rows(self, grades: list[Grade], lesson: str, out: Path) -> list[list[object]]:
        """A blank would erase the gradebook's entry, so a score that is not final has no row."""
        title = f"Lab {lesson[1:]}" if lesson.startswith("L") else f"Set {lesson}"
        numbers = course_sets()[lesson].answers
        # The exports call the column "Set 04 (1234)" and "Assignment: Set 04 (Real)".
        own = re.compile(rf"(?i)(\w+: )?{title}( \(\w+\))?")
        column = next(filter(own.fullmatch, next(iter(self.people.values())).cells), "")
        full: float = len(numbers)
        with suppress(KeyError, ValueError):  # an assignment keeps the weight that it has in Canvas
            full = float(self.possible[column].replace(",", ".")) or full
        header = {"Canvas": ["Student", "ID", "Section"], "Moodle": ["Name", "Email address"]}
        titles = header.get(self.system, ["Name"])
        rows: list[list[object]] = [[*titles, title]]
        rows += [["Points Possible", "", "", _number(full)]] if self.system == "Canvas" else []

        unclaimed = any(
            g.student not in self.people and (lesson not in g.missing or not g.marks)
            for g in grades
        )
        earlier = _scored(out, lesson)
        for grade in grades:
            if not (person := self.people.get(grade.student)):
                continue
            known = [person.cells[name.lower()] for name in titles[1:]]
            # A zero for missing work must not replace a score, or an excuse, that is there.
            held = (
                person.cells.get(column, "") not in ("", "-")
                or (known or [person.name])[0] in earlier
            )
            if lesson in grade.settled or not (grade.review or unclaimed or held):
                right = sum(grade.marks[n].status == "right" for n in numbers if n in grade.marks)
                name = person.name if self.system != "list" else grade.student
                rows.append([name, *known, _number(right * full / len(numbers))])
        return rows


def _number(value: float) -> float:
    return int(value) if value == int(value) else round(value, 2)


def _scored(out: Path, lesson: str) -> set[str]:
    """The ids, addresses or names that an earlier run into this folder gave points for a set."""
    found = set()
    for path in out.glob(f"**/{GRADEBOOK}/{lesson}.csv"):
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        found |= {cell for row in csv.reader(lines) if row[-1:] != ["0"] for cell in row[:-1]}
    return found


def _letters(text: str) -> str:
    """A name without its case, spaces and punctuation. Accents stay, as they tell names apart."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")
    return "".join(sign for sign in text if unicodedata.category(sign)[0] in "LMN")


def _identifiers(people: list[Person], system: str) -> list[str]:
    """What the importer finds each student by. Moodle would give a blank the row above's owner."""
    title, form = ("ID", r"\d+") if system == "Canvas" else ("Email address", r"\S+@\S+")
    ids = [person.cells[title.lower()] for person in people]
    uses = Counter(ids)
    for person, each in zip(people, ids, strict=True):
        if not re.fullmatch(form, each) or uses[each] > 1:
            raise GradingError(
                f"In the roster, {person.name!r} has the {title} {each!r}, which is blank, changed "
                f"or used twice. Export the gradebook from {system} again."
            )
    return ids


def _people(path: Path) -> tuple[str, list[Person]]:
    """The kind of roster, and its rows."""
    from course_utils.datasets.files import read_table  # only now, since it imports pandas
    from course_utils.datasets.table import key, tidy

    for system, name, others in LAYOUTS:
        try:
            table = read_table(path, [*name, *others], None, None)
            for title in [*name, *others]:
                table.find(title)
        except ValueError as error:
            if system != "list" and "has no column" not in str(error):
                raise
            continue
        if system != "list" or (table.separator != " " and table.cells.index[0] <= _TITLE_ROWS + 2):
            cells = table.cells.astype("string").fillna("").map(tidy).rename(columns=key)
            cells = cells.replace(r"^(\d+)\.0$", r"\1", regex=True)  # ids, saved as decimals
            rows = [{str(k): v for k, v in row.items()} for row in cells.to_dict("records")]
            return system, [Person(tidy(" ".join(r[n.lower()] for n in name)), r) for r in rows]
    titles = {key(title) for _, name, _ in LAYOUTS for title in name}
    return "list", [Person(tidy(name)) for name in _bare_names(path) if key(name) not in titles]


def _bare_names(path: Path) -> list[str]:
    """A list with no header: a name on each line, such as "Jane Doe" or "Doe, Jane"."""
    import pandas as pd

    from course_utils.datasets.files import WORKBOOKS, as_utf8

    if path.suffix.lower() in WORKBOOKS:
        text = pd.read_excel(path, header=None, engine="calamine").to_csv(index=False, header=False)
    else:
        text = as_utf8(path).decode()
    names = [line.strip(',;|" \t') for line in text.strip().splitlines()]
    title = names[:1] if [*map(bool, names[:4])] == [True, False, True, True] else []
    if odd := [*title, *filter(_NOT_A_NAME.search, names)]:
        raise ValueError(
            f"{path.name} has the line {odd[0][:80]!r}, which may not be one name. Put a line that "
            "says Name directly above a list of names. A table needs Canvas's columns Student, ID "
            "and Section, or Moodle's First name, Last name and Email address, or a column Name. "
            "Give them these English titles, and give every row the same number of cells."
        )
    return names
