"""Rosters as people save them, whose work is whose, and the files for the gradebook."""

import csv

import pandas as pd
import pytest

from uplift_course.grading import GradingError
from uplift_course.grading.roster import Roster

CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Set 04 (77),Current Score
,,,,,Manual Posting,
    Points Possible,,,,,10.00,(read only)
"Doe, Jane",101,S1,jdoe,A,,0
"Doe, Jane",102,S2,jdoe2,A,,0
"Müller, Zoë",103,S3,zoe,B,EX,0
"Li, Bo",104,S4,bli,B,,0
"""
MOODLE = """First name,Last name,ID number,Institution,Email address,Assignment: Set 04 (Real)
Jane,Doe,7,,j1@example.org,-
Jane,Doe,8,,j2@example.org,-
Zoë,Müller,9,,z@example.org,-
Bo,Li,10,,b@example.org,-
"""
NAMES = ["Jane Doe", "Zoë Müller", "Ana de la Cruz", "Test Student"]


@pytest.fixture
def marked(grade, tmp_path):
    """Mark with a roster, and return the rows of grades.csv and of set 04's import file."""

    def run(roster, **where):
        (tmp_path / "roster.csv").write_text(roster, encoding="utf-8")
        rows = grade("--roster", str(tmp_path / "roster.csv"), **where)
        with (tmp_path / "out/gradebook/04.csv").open(encoding="utf-8-sig", newline="") as file:
            return rows, list(csv.reader(file))

    return run


def test_canvas_is_matched_by_id_and_keeps_its_points_and_excuses(work, marked, tmp_path):
    work().put("answer_04_3", "").save(tmp_path / "in/oldname_LATE_102_9_work.ipynb")
    work().save(tmp_path / "in/jdoe/work.ipynb")
    rows, imported = marked(CANVAS)
    assert {name: (row["status"], row["score"]) for name, row in rows.items()} == {
        "Doe, Jane (101)": ("ok", "5"),
        "Doe, Jane (102)": ("ok", "4"),
        "Müller, Zoë (103)": ("missing set 04", "0"),
        "Li, Bo (104)": ("missing set 04", "0"),
    }
    assert imported == [
        ["Student", "ID", "Section", "Set 04"],
        ["Points Possible", "", "", "10"],
        ["Doe, Jane", "101", "A", "10"],
        ["Doe, Jane", "102", "A", "8"],
        ["Li, Bo", "104", "B", "0"],
    ]


def test_ids_saved_as_decimals_are_the_same_ids(tmp_path):
    (tmp_path / "roster.csv").write_text(CANVAS.replace("101", "101.0"), encoding="utf-8")
    assert "Doe, Jane (101)" in Roster.read(tmp_path / "roster.csv").people


def test_a_name_that_matches_two_or_none_is_never_guessed(work, marked, tmp_path):
    for name in ["Jane Doe_7", "Zoe\u0308 Müller_10", "Bob Li_10"]:  # no number is a user's id
        work().save(tmp_path / f"in/{name}_assignsubmission_file/work.ipynb")
    rows, imported = marked(MOODLE)
    assert imported == [["Name", "Email address", "Set 04"], ["Zoë Müller", "z@example.org", "5"]]
    assert "j1@example.org) and Jane Doe (j2" in rows["Jane Doe (7) (unmatched)"]["status"]
    assert "matches nobody" in rows["Bob Li (10) (unmatched)"]["status"]
    assert rows["Jane Doe (j2@example.org)"]["status"].startswith("review")

    (tmp_path / "in/Jane Doe_7_assignsubmission_file").rename(tmp_path / "in/j2@example.org")
    (tmp_path / "in/Bob Li_10_assignsubmission_file").rename(tmp_path / "in/li, bo")
    assert [row[2] for row in marked(MOODLE)[1][1:]] == ["0", "5", "5", "5"]


def test_late_work_alone_and_work_under_review_overwrite_no_score(work, marked, tmp_path):
    work().save(tmp_path / "in/Ana Ruiz.ipynb")
    work().save(tmp_path / "late/li_bo.ipynb")
    (tmp_path / "late/Cy Wu.ipynb").write_bytes(b"{")
    roster = "Ana Ruiz\nBo Li\nCy Wu\n"
    assert marked(roster)[1][1:] == [["Ana Ruiz", "5"], ["Bo Li", "0"], ["Cy Wu", "0"]]
    assert marked(roster, source="late")[1][1:] == [["Bo Li", "5"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("header", [[], ["Name"], [" Name "], ["Student"]])
def test_a_plain_list(tmp_path, encoding, header):
    text = "\r\n".join([*header, *NAMES[:2], "", *NAMES[2:]])
    (tmp_path / "names.txt").write_bytes(text.encode(encoding))
    assert list(Roster.read(tmp_path / "names.txt").people) == NAMES


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ('Li, Bo\n"de la Cruz, Ana"\nWu, Cy,', ["Li, Bo", "de la Cruz, Ana", "Wu, Cy"]),
        ("Bo Li\n\nCy Wu\n\ns003\n\nb@example.org", ["Bo Li", "Cy Wu", "s003", "b@example.org"]),
        ("Marketing\n\nName\nBo Li\nCy Wu", ["Bo Li", "Cy Wu"]),
        ("Name\n\nBo Li\nCy Wu", ["Bo Li", "Cy Wu"]),
        ("Marketing\n\nName\nLi, Bo\nWu, Cy", ["Li, Bo", "Wu, Cy"]),
        ("Name\nLi,Bo\nWu,Cy", ["Li,Bo", "Wu,Cy"]),
        ("Name,Group\nBo Li,A\nCy Wu,B", ["Bo Li", "Cy Wu"]),
        ("Last name\tFirst name\nLi\tBo", ["Bo Li"]),
    ],
)
def test_the_lists_that_the_error_asks_for_are_read(tmp_path, text, names):
    (tmp_path / "names.csv").write_text(text, encoding="utf-8")
    assert list(Roster.read(tmp_path / "names.csv").people) == names


@pytest.mark.parametrize("text", [CANVAS, MOODLE, "\n".join(NAMES)])
def test_a_workbook_or_semicolons_give_the_same_roster(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    cells = pd.DataFrame(csv.reader(text.splitlines()))
    cells.to_csv(tmp_path / "b.csv", sep=";", header=False, index=False, encoding="cp1252")
    typed = cells.map(lambda cell: int(cell) if cell.isdecimal() else cell)
    typed.to_excel(tmp_path / "c.xlsx", header=False, index=False)
    first, *others = (Roster.read(tmp_path / name) for name in ["a.csv", "b.csv", "c.xlsx"])
    assert len(first.people) == 4 and others == [first, first]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (CANVAS.replace("101", "1.01E+02"), "has the ID '1.01E"),
        (CANVAS.replace("102", "101"), "used twice"),
        (CANVAS + "Al,105\n", "row 8"),
        (MOODLE.replace("z@example.org", ""), "'Zoë Müller' has the Email address ''"),
        ("Vorname,Nachname,E-Mail-Adresse\nBo,Li,b@example.org", "English titles"),
        ("Marketing, spring\n\nBo Li\nCy Wu", "'Marketing, spring', which may not be one name"),
        ("Exported: today\nBo Li\nCy Wu", "'Exported: today'"),
        ("sep=,\nBo Li\nCy Wu", "'sep='"),
        ("Bo Li,A\nCy Wu,B", "'Bo Li,A'"),
        ("Bo Li\tA\nCy Wu\tB", "may not be one name"),
        ("Bo Li, b@example.org", "may not be one name"),
    ],
)
def test_a_roster_that_could_mislead_is_refused(tmp_path, text, cause):
    (tmp_path / "roster.csv").write_text(text, encoding="utf-8")
    with pytest.raises(GradingError, match=cause):
        Roster.read(tmp_path / "roster.csv")
