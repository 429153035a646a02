"""The benchmarks can be repeated, and the pages that quote measurements quote them rightly."""

import re
from dataclasses import replace

import numpy as np
import pytest
from nbformat import v4

from scripts.benchmarks import claims
from scripts.benchmarks.recipe_worlds import HELD_ASIDE, TUNING
from scripts.notebooks import ROOT, read, write

DECIMAL = r"(?<![\d.])\d+\.\d+"


def text(name):
    return (ROOT / name).read_text(encoding="utf-8")


def case(world):
    marks = [pytest.mark.hillstrom] if "Hillstrom" in world.name else []
    return pytest.param(world, id=world.name, marks=marks)


@pytest.mark.slow
@pytest.mark.parametrize("world", [case(world) for world in TUNING + HELD_ASIDE])
def test_a_seed_fixes_a_world(world):
    first, *again = (replace(world, rows=200).draw(1)[1] for _ in range(3))
    for trial in again:
        assert trial.X.equals(first.X) and trial.truth.equals(first.truth)
        assert np.array_equal(trial.y, first.y)


@pytest.mark.parametrize(
    ("page", "start", "end"),
    [
        ("README.md", "## The package", "## Limits"),
        ("docs/choosing.md", "simulated worlds, the recipe", "## Which"),
    ],
)
def test_figures_from_the_benchmarks_are_the_present_ones(page, start, end):
    quoted = re.findall(DECIMAL, text(page).partition(start)[2].partition(end)[0])
    measured = text("docs/benchmarks.md")
    headlines = re.findall(
        r"^(?:\| (?:Held aside|X, default|X, shallow) \||In its sandbox).*", measured, re.M
    )
    assert quoted and set(quoted) <= set(re.findall(DECIMAL, " ".join(headlines)))


def test_figures_from_the_lessons_are_the_present_ones():
    rows = re.findall(r"^\|(.*)\| \[\d\d\]\(\.\./(\S+)\) \|$", text("docs/choosing.md"), re.M)
    exact = [
        (re.findall(rf"{DECIMAL}|(?<![\d,])(?!100)\d{{3}}\b", row), path) for row, path in rows
    ]
    assert any(figures for figures, _ in exact)
    for figures, path in exact:
        outputs = [o for cell in read(ROOT / path).cells for o in cell.get("outputs", [])]
        printed = " ".join(o.get("text") or o["data"]["text/plain"] for o in outputs)
        assert set(figures) <= set(re.findall(r"\d+(?:\.\d+)?", printed)), path


@pytest.mark.slow
def test_a_new_seed_can_break_a_conclusion_but_skips_the_stored_pages_figures(tmp_path):
    cells = [
        v4.new_code_cell("SEED = 0"),
        v4.new_code_cell("assert SEED == 0", metadata={"tags": ["claim", "stored-seed"]}),
        v4.new_code_cell("assert SEED < 5", metadata={"tags": ["claim"]}),
    ]
    write(v4.new_notebook(cells=cells), path := tmp_path / "90_seeds.ipynb")
    assert [claims._failure(path, seed) for seed in (1, 7)] == ["", "assert SEED < 5"]
