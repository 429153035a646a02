"""One setting gives every notebook its Colab and Binder links. Without it there are none."""

import re

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager

from scripts import build, launch, notebooks, site_pages
from scripts.notebooks import ROOT
from uplift_course import workspace

STAND_IN = "https://github.com/stand-in/course"
PAGE = "notebooks/01_counterfactuals.ipynb"


def set_address(root, address):
    urls = f"[project.urls]\nRepository = '{address}'" if address else ""
    (root / "pyproject.toml").write_text(f"[project]\n{urls}", encoding="utf-8")


def test_setting_the_address_adds_the_links_and_removing_it_removes_them(tmp_path, monkeypatch):
    monkeypatch.setattr(build, "ROOT", tmp_path)
    monkeypatch.setattr(workspace, "COURSE", tmp_path)
    lesson, path = notebooks.read(ROOT / PAGE), tmp_path / PAGE
    set_address(tmp_path, f"{STAND_IN}.git")
    build.store(lesson, path)
    assert re.findall(r"\((.*?)\)", nbformat.read(path, as_version=4).cells[0].source) == [
        f"https://colab.research.google.com/github/stand-in/course/blob/main/{PAGE}",
        f"https://mybinder.org/v2/gh/stand-in/course/HEAD?urlpath=lab/tree/my-course/{PAGE}",
    ]
    assert notebooks.read(path) == lesson
    workspace.copy_course(tmp_path / "mine")
    assert "stand-in" not in (tmp_path / "mine" / PAGE).read_text(encoding="utf-8")

    set_address(tmp_path, "")
    build.store(notebooks.read(path), path)
    assert nbformat.read(path, as_version=4) == lesson
    assert "http" not in site_pages.how_to_run(PAGE, launch.address(tmp_path))


@pytest.mark.parametrize("module", ["google.colab._shell", "ipykernel.zmqshell"])
def test_the_first_cell_installs_the_course_on_colab_alone(module):
    ran = []
    members = {"__module__": module, "run_line_magic": lambda self, *magic: ran.append(magic)}
    code = TransformerManager().transform_cell(launch.cells(STAND_IN, PAGE)[1].source)
    exec(code, {"get_ipython": type("Shell", (), members)})
    assert ran == [("pip", f"install --quiet git+{STAND_IN}")] * module.startswith("google")


def test_another_host_gets_binder_alone():
    (link,) = launch.links("https://example.org/team/course", PAGE)
    assert "/v2/git/https%3A%2F%2Fexample.org%2Fteam%2Fcourse/HEAD" in link


@pytest.mark.parametrize("folder", ["notebooks", "exercises"])
def test_the_stored_notebooks_agree_with_the_setting(folder):
    for path in (ROOT / folder).glob("*.ipynb"):
        cells = nbformat.read(path, as_version=4).cells
        stored = [cell for cell in cells if notebooks.tagged(cell, "launch")]
        assert stored == launch.cells(launch.address(ROOT), f"{folder}/{path.name}"), path.name
