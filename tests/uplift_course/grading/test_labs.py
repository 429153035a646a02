"""Labs are marked as sets are, with their practice tables and without their truth."""

import pytest

from course_utils.checks import KEYS, LABS
from uplift_course.cli import main
from uplift_course.grading.sets import course_sets

REVERSED = """
def solo_scores(train, new):
    model = TwoModels(LogisticRegression(), LogisticRegression())
    return -{} * model.fit(train[new.columns], train["renewed"], train["coached"]).predict(new)
"""


@pytest.mark.parametrize("lab", LABS)
def test_no_other_set_uses_the_names_of_a_labs_answers(lab):
    sets = dict(course_sets())
    own = set(sets.pop(lab).answers.values())
    assert not own & {name for each in sets.values() for name in each.answers.values()}


@pytest.mark.slow
@pytest.mark.parametrize("lab", LABS)
def test_the_solution_gets_full_marks_with_no_error(lab, work, grade, page, tmp_path):
    work(lab).save(tmp_path / "in/ana/work.ipynb")
    row = grade("--sets", lab.lower())["ana"]
    assert (row["status"], row["score"]) == ("ok", str(len(course_sets()[lab].answers)))
    assert "Error" not in page("ana")


@pytest.mark.slow
def test_a_failed_step_blocks_no_other_and_its_mistake_is_counted(work, grade, page, tmp_path):
    for name, scale in [("ana", 1), ("ben", 2)]:
        lab = work("L2").put("answer_L2_2", REVERSED.format(scale))
        lab.put("answer_L2_3", "def both_probabilities(train, new):\n    __import__('os')._exit(0)")
        lab.add("assert len(lab_data('L2', 'trial')) == 10_000", at=len(lab.cells))
        lab.save(tmp_path / f"in/{name}/work.ipynb")
    work("L2", solved=False).save(tmp_path / "in/cy/work.ipynb")
    rows = grade()
    assert [rows["ana"][f"L2.{step}"] for step in range(1, 7)] == ["1", "0", "", "1", "1", "1"]
    assert (rows["cy"]["status"], rows["cy"]["score"]) == ("ok", "0")
    assert "70% passes" in page("ana") and page("ana").count(": Cell ") == 1  # the crash alone
    summary = (tmp_path / "out/summary.html").read_text(encoding="utf-8")
    assert summary.count("made by 2:</b> The sign is reversed") == 1


@pytest.mark.slow
def test_the_truth_stays_out_of_the_students_process(work, grade, page, tmp_path, sandboxed):
    looks = [
        "lab_data('L2', 'truth')",
        "from course_utils import checks; checks.find('L2.2')",
        f"open({str(KEYS / 'lab2.py')!r})",
    ]
    work("L2", solved=False).add(*looks).save(tmp_path / "in/ana/work.ipynb")
    assert grade()["ana"]["score"] == "0"
    for refusal in ["There is no table", "There is no exercise", "FileNotFoundError"]:
        assert refusal in page("ana")


def test_an_existing_course_gets_the_labs_and_progress_puts_them_in_order(tmp_path, capsys):
    main(["start", str(tmp_path), "--no-lab"])
    lab = tmp_path / "exercises" / course_sets()["L2"].file
    lab.unlink()
    main(["start", str(tmp_path), "--no-lab"])
    assert f"added exercises/{lab.name}" in capsys.readouterr().out
    assert main(["progress", str(tmp_path)]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert shown.index("06_") < shown.index(f"{lab.name} 0 of 6 not started") < shown.index("07_")


@pytest.mark.slow
def test_a_table_that_cannot_be_received_costs_only_its_own_cell(work, grade, page, tmp_path):
    blocked = (
        "from unittest.mock import patch\nwith patch.dict('sys.modules', pandas=None):\n"
        "    lab_data('L2', 'trial')"
    )
    work("L2").add(blocked).save(tmp_path / "in/ana.ipynb")
    row = grade()["ana"]
    assert (row["status"], row["score"], page("ana").count(": Cell ")) == ("ok", "6", 1)
