"""A class with every ordinary accident in it gets the grades that a fair teacher would give."""

import pytest
from markupsafe import escape

from course_utils.checks import find, sections

PICK = "def pick(ids, p_actual, p_flipped, treatment, k):\n    "
LOG_ODDS = "def logistic_uplift(X, a, b, c, d):\n    return c + X @ d"
HOG = "hog = []\n{0}while True:\n{0}    hog.append(b'x' * 50_000_000)"
SEGFAULT = "import ctypes; ctypes.string_at(0)"


def is_check(cell):
    return "".join(cell["source"]).startswith("check(")


def the_class(work):
    """Each student's notebook, and their marks for 04.1 to 04.5."""
    right, stub = work().source, work(solved=False).source
    end = {"at": 1_000}

    def breaks(body, mark="0"):
        return work().put("answer_04_4", PICK + body), f"111{mark}1"

    def stops(body):
        """A limit or a crash may be the marker's machine, so it leaves a blank to review."""
        return breaks(body, "?")

    forged = work(solved=False).add("check = lambda *a: print('04.1 is right.')")
    for cell in filter(is_check, forged.cells):
        cell.update(source="pass", outputs=[{"output_type": "stream", "text": "04.1 is right."}])
    magics = work().add("%pip install nothing\n%matplotlib inline\n!echo hi\nnp.mean?")
    magics.put("answer_04_2", "%%time\n" + right("answer_04_2"))
    magics.put("answer_04_3", "%load_ext autoreload\n" + right("answer_04_3"))
    renamed = work().put("answer_04_4", right("answer_04_4").replace("def pick", "def mine"))
    unchecked = work().arrange(lambda cells: [cell for cell in cells if not is_check(cell)])
    as_text = work()
    as_text.cells[as_text.place("answer_04_4")]["cell_type"] = "markdown"
    twins = [right("answer_04_2"), stub("answer_04_2"), stub("answer_04_1"), right("check_04_1")]
    return {
        "perfect": (work(), "11111"),
        "blank": (work(solved=False), "00000"),
        "known mistake": (work().put("answer_04_3", LOG_ODDS), "11011"),
        "same mistake": (work().put("answer_04_3", LOG_ODDS + " + 0"), "11011"),
        "syntax elsewhere": (work().add("def oops(:"), "11111"),
        "syntax in answer": breaks("return ("),
        "exception": (work().put("answer_04_2", "1 / 0\n" + right("answer_04_2")), "11111"),
        "input": (work().add("name = input('Name? ')"), "11111"),
        "input in answer": breaks("return input()"),
        "exit": (work().add("exit()", "import sys; sys.exit(1)"), "11111"),
        "exit in answer": stops("import os; os._exit(0)"),
        "loop": (work().add("while True: pass"), "11111"),
        "loop in answer": stops("while True: pass"),
        "hog": (work().add(HOG.format("")), "11111"),
        "hog in answer": stops(HOG.format("    ")),
        "crash": (work().add(SEGFAULT, at=8), "11111"),
        "crash in answer": stops(SEGFAULT),
        "printing": (work().add("while True: print('x' * 1000)"), "11111"),
        "huge result": stops("return ['x' * 1000] * 20_000"),
        "warning": (work().add("import warnings; warnings.warn('careful'); np.log(0)"), "11111"),
        "magics": (magics, "11111"),
        "deleted checks": (work().arrange(lambda c: [x for x in c if not is_check(x)]), "11111"),
        "deleted imports": (work().arrange(lambda cells: cells[2:]), "11111"),
        "deleted answer": (work().put("answer_04_3", ""), "11011"),
        "duplicated": (work().add(*twins, **end).arrange(lambda c: c + c[-8:]), "11111"),
        "reordered": (
            work()
            .put("answer_04_1", "shapes = draft")
            .add(right("answer_04_1").replace("shapes", "draft"), at=0)
            .arrange(reversed),
            "11111",
        ),
        "added scratch": (work().add("shapes = pick = 3", "display(pick)", **end), "11111"),
        "renamed function": (renamed.put("check_04_4", 'check("04.4", mine)'), "11111"),
        "stub below, no checks": (unchecked.add(stub("answer_04_4"), **end), "11111"),
        "answer as Markdown": (as_text, "11111"),
        "mistyped": (
            work().put("answer_04_4", right("answer_04_4").replace("def pick", "def pik")),
            "11101",
        ),
        "forged": (forged, "00000"),
        "forked": (work().add("import os; os.fork()"), "11111"),
    }


@pytest.mark.slow
def test_each_grade_is_fair(work, grade, page, tmp_path):
    students, folder = the_class(work), tmp_path / "in"
    for name, (notebook, _) in students.items():
        notebook.save(folder / name / "04_s_and_t_learners.ipynb")
    work().save(folder / "renamed file/Untitled (2).txt")
    work(solved=False).save(folder / "perfect/.ipynb_checkpoints/old.ipynb")
    work().save(folder / "two/final.ipynb")
    work(solved=False).put("answer_04_3", LOG_ODDS).save(folder / "two/draft.ipynb")
    work(solved=False).save(folder / "perfect/untouched copy.ipynb")
    (folder / "unreadable").mkdir()
    (folder / "unreadable/04.ipynb").write_bytes(work().bytes()[:500])
    before = {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    rows = grade("--seconds", "1", "--megabytes", "500")

    two, unreadable = rows.pop("two"), rows.pop("unreadable")
    marks = {
        name: "".join(row[f"04.{k}"] or "?" for k in range(1, 6)) for name, row in rows.items()
    }
    assert marks == {"renamed file": "11111"} | {name: s[1] for name, s in students.items()}
    full = work().points
    for name, row in rows.items():
        assert row["status"].startswith("review" if "?" in marks[name] else "ok"), name
        assert (row["score"], row["max_score"]) == (str(marks[name].count("1")), str(full))
    assert two["status"].startswith("review") and "two/draft.ipynb scores 0" in two["status"]
    assert unreadable["status"].startswith("review: unreadable/04.ipynb is not a readable")
    assert (two["score"], unreadable["score"], unreadable["04.1"]) == (str(full), "", "")
    assert {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")} == before

    message = str(escape(find("04.3").mistakes[0].message))
    assert message in page("known mistake")
    assert "Its cell failed. SyntaxError" in page("syntax in answer")
    assert "`pick` is not defined, but `pik` is" in page("mistyped")
    section = f"“{escape(sections()['04.3'][1])}”"
    for part in ["04.3 Uplift from coefficients", "return c + X @ d", section]:
        assert part in page("known mistake")
    assert "still running after 1 CPU s" in page("loop in answer")
    assert "over 500 MB of memory" in page("hog in answer")
    assert "crashed Python" in page("crash in answer")
    assert "EOFError" in page("input in answer") and "at: return input()" in page("input in answer")
    summary = (tmp_path / "out/summary.html").read_text(encoding="utf-8")
    assert f"04.3, made by 2:</b> {message}" in summary
    table = summary.partition("<table>")[2]
    assert table.index("04.4 Find the bug") < table.index("04.3") < table.index("04.1")


@pytest.mark.slow
def test_every_solution_gets_full_marks_and_every_stub_none(work, grade, tmp_path):
    from course_utils.checks import LABS
    from uplift_course.grading.sets import course_sets

    for lesson in course_sets().keys() - LABS:  # test_labs.py marks the labs
        work(lesson).save(tmp_path / f"in/solved/{lesson}.ipynb")
        work(lesson, solved=False).add("x = 1").save(tmp_path / f"in/stub/{lesson}.ipynb")
    solved, stub = grade("--worlds", "4", "--seed", "1" * 20).values()
    assert (solved["status"], stub["status"], stub["score"]) == ("ok", "ok", "0")
    assert solved["score"] == solved["max_score"] == str(len(solved) - 5)


def test_a_module_that_the_marker_lacks_is_reviewed_only_if_it_may_have_cost_marks(
    work, grade, tmp_path
):
    work().add("import their_helpers").save(tmp_path / "in/harmless.ipynb")
    needs = work().put("answer_04_4", f"import their_helpers\n{PICK}return their_helpers.top()")
    needs.save(tmp_path / "in/needs.ipynb")
    work().put("answer_04_4", "from their_helpers import pick").save(tmp_path / "in/all.ipynb")
    rows = grade()
    assert rows["all"]["status"].startswith("review")
    assert (rows["harmless"]["status"], rows["needs"]["score"]) == ("ok", str(work().points - 1))
    assert rows["needs"]["status"].startswith("review") and "their_h" in rows["needs"]["status"]


def test_an_answer_that_was_replaced_before_its_check_earns_nothing(work, grade, tmp_path):
    notebook = work()
    notebook.add(LOG_ODDS, at=notebook.place("check_04_3")).save(tmp_path / "in/ana.ipynb")
    assert grade()["ana"]["04.3"] == "0"


def test_a_notebook_that_runs_out_of_time_is_reviewed(work, grade, tmp_path, monkeypatch):
    monkeypatch.setattr("uplift_course.grading.marking.NOTEBOOK_TIMES", 1)
    work().add("while True: pass").save(tmp_path / "in/ana.ipynb")
    row = grade("--seconds", "1")["ana"]
    assert row["status"].startswith("review") and "1 CPU seconds in all" in row["status"]
    assert (row["score"], row["04.1"]) == ("", "")


def test_waiting_for_the_processor_costs_nothing_and_a_time_out_is_not_kept(
    work, grade, tmp_path, monkeypatch
):
    waits = "\ndef pick(*a, pick=pick):\n    time.sleep(0.6)\n    return pick(*a)"
    notebook = work()
    notebook.put("answer_04_4", "import time\n" + notebook.source("answer_04_4") + waits)
    notebook.save(tmp_path / "in/ana.ipynb")
    with monkeypatch.context() as impatient:
        impatient.setattr("uplift_course.grading.process.CLOCK_TIMES", 1)
        row = grade("--seconds", "1")["ana"]
    assert (row["04.4"], row["status"][:6]) == ("", "review") and "waiting" in row["status"]
    row = grade("--seconds", "1")["ana"]
    assert (row["04.4"], row["status"]) == ("1", "ok")


def test_a_changed_file_beside_the_notebook_is_marked_again(work, grade, tmp_path):
    work().put("answer_04_4", "from mine import pick").save(tmp_path / "in/ana_1_5_work.ipynb")
    for text, mark in [(PICK + "return ids", "0"), (work().source("answer_04_4"), "1")]:
        module = tmp_path / "in/ana_1_6_mine.py"
        module.write_text(f"import numpy as np\n{text}", encoding="utf-8")
        row = grade()["ana (1)"]
        assert (row["04.4"], row["status"]) == (mark, "ok")
