"""Reading, running and deriving the course's notebooks, for the build and the tests."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stdout
from copy import deepcopy
from functools import cache
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from warnings import catch_warnings

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode, v4

from uplift_course.workspace import CLAIM, LAUNCH

ROOT = Path(__file__).resolve().parent.parent
KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}
#: Notebooks run side by side, where several threads each would only get in each other's way.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}

CHECK = re.compile(r'^check\("([\dL]\d\.\d+)"', re.MULTILINE)
_SEED = re.compile(r"^SEED = \d+", re.MULTILINE)
_WIDGET = "application/vnd.jupyter.widget-view+json"
_SUMMARY_TEXT = """## Your results

Run this cell to see which checks have passed. Before you hand in your work, restart the kernel and
run all the cells: to grade your work, your teacher also runs it from the top."""
_SUMMARY_IMPORT = "from course_utils.checks import summary"


class BuildError(Exception):
    """A notebook is not fit to be stored. The message says why."""


def is_lesson(path: Path) -> bool:
    return path.parent.name == "notebooks" and path.name[0].isdigit()


def lessons(prefix: str = "") -> list[Path]:
    found = sorted((ROOT / "notebooks").glob("[0-9]*.ipynb"))
    return [path for path in found if path.name.startswith(prefix)]


def read(path: Path) -> NotebookNode:
    """The notebook, without the launch links that `write` may have put above it."""
    notebook = nbformat.read(path, as_version=4)
    notebook.cells = [cell for cell in notebook.cells if not tagged(cell, LAUNCH)]
    return notebook


def write(notebook: NotebookNode, path: Path, above: Sequence[NotebookNode] = ()) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    whole = NotebookNode(notebook, cells=[*above, *notebook.cells])
    path.write_text(nbformat.writes(whole) + "\n", encoding="utf-8", newline="\n")


def tagged(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def without_claims(notebook: NotebookNode) -> NotebookNode:
    """A copy as readers get it."""
    notebook = deepcopy(notebook)
    notebook.cells = [cell for cell in notebook.cells if not tagged(cell, CLAIM)]
    return notebook


def standard_markdown(source: str) -> str:
    """A dollar sign has two backslashes in the lessons, since Jupyter takes one off."""
    return source.replace("\\\\$", "\\$")


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def normalise(notebook: NotebookNode) -> NotebookNode:
    """A copy without outputs, whose ids and metadata depend only on its text and tags."""
    cells, seen = [], Counter[str]()
    for old in notebook.cells:
        source = old.source.strip()
        seen[source] += 1
        make = v4.new_code_cell if old.cell_type == "code" else v4.new_markdown_cell
        tags = {"tags": old.metadata["tags"]} if old.metadata.get("tags") else {}
        cells.append(make(source, id=_digest(f"{seen[source]}{source}"), metadata=tags))
    fresh = v4.new_notebook(cells=cells)
    _mark_for_nbgrader(code_cells(fresh))
    fresh.metadata = nbformat.from_dict(
        {"kernelspec": KERNEL, "language_info": {"name": "python"}, "uplift_course": {}}
    )
    _stamp(fresh)
    return fresh


def _mark_for_nbgrader(cells: list[NotebookNode]) -> None:
    """Each `check` is worth a point, and tests the solution cell before it."""
    for before, cell in zip(cells, cells[1:], strict=False):
        if (found := CHECK.search(cell.source)) and "BEGIN SOLUTION" in before.source:
            name = found[1].replace(".", "_")
            base = {"schema_version": 3, "task": False}
            answer = {
                "grade_id": f"answer_{name}",
                "solution": True,
                "grade": False,
                "locked": False,
            }
            test = {"grade_id": f"check_{name}", "solution": False, "grade": True, "locked": True}
            before.metadata["nbgrader"] = base | answer
            cell.metadata["nbgrader"] = base | test | {"points": 1}


def _stamp(notebook: NotebookNode) -> None:
    """Name the edition. It survives a learner's edits, so `start` can spot an outdated copy."""
    text = "\n".join(cell.source for cell in notebook.cells)
    notebook.metadata.uplift_course.edition = _digest(text)


def code_digest(notebook: NotebookNode) -> str:
    return _digest("\n".join(cell.source for cell in code_cells(notebook)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8")).hexdigest()[:12]


def execute(notebook: NotebookNode, *, timed: bool = False, first: str = "") -> None:
    """Run a notebook in an empty folder, and keep only outputs that are the same on every run.

    `timed` leaves each cell's start and end in its metadata, so such a run is not for storing.
    `first` is a line of code for the kernel to run before the first cell.
    """
    client = NotebookClient(
        notebook,
        timeout=600,
        record_timing=timed,
        store_widget_state=False,
        coalesce_streams=True,
        extra_arguments=[
            "--colors=nocolor",
            "--log-level=ERROR",
            f"--IPKernelApp.code_to_run={first}",
        ],
    )
    with TemporaryDirectory() as folder:
        client.execute(cwd=folder, env=os.environ | ONE_THREAD)
    notebook.metadata.language_info = {"name": "python"}
    notebook.metadata.uplift_course.executed = code_digest(notebook)
    for cell in code_cells(notebook):
        cell.outputs = [output for output in cell.outputs if not _is_live_only(output)]
        for output in cell.outputs:
            if output.get("name") == "stderr":
                raise BuildError(f"{output.text}\ncame from\n{cell.source}")
            if _WIDGET in output.get("data", {}):
                output.data = {"text/plain": "Run this notebook in JupyterLab to use the controls."}


def _is_live_only(output: NotebookNode) -> bool:
    """A progress bar, or the advice that goes with a live widget."""
    data = output.get("data", {})
    is_bar = _WIDGET in data and re.search(r"(it/s|s/it)]", data.get("text/plain", ""))
    return bool(is_bar) or "live_only" in output.get("metadata", {})


def reuse_outputs(notebook: NotebookNode, stored: NotebookNode) -> bool:
    """Take over the stored outputs if they came from the same code, and say whether they did."""
    executed = stored.metadata.get("uplift_course", {}).get("executed")
    if not executed == code_digest(notebook) == code_digest(stored):
        return False
    notebook.metadata.uplift_course.executed = executed
    for new, old in zip(code_cells(notebook), code_cells(stored), strict=True):
        new.outputs, new.execution_count = old.outputs, old.execution_count
    return True


def with_seed(notebook: NotebookNode, seed: int) -> NotebookNode:
    """A copy of a lesson with another `SEED`, less the claims about the stored page's figures."""
    notebook = deepcopy(notebook)
    notebook.cells = [cell for cell in notebook.cells if not tagged(cell, "stored-seed")]
    cells = [cell for cell in code_cells(notebook) if _SEED.search(cell.source)]
    if len(cells) != 1:
        raise BuildError("A lesson needs the line SEED = 0 in exactly one cell.")
    cells[0].source = _SEED.sub(f"SEED = {seed}", cells[0].source)
    return notebook


@cache
def answers(path: Path) -> dict[str, Any]:
    """What an exercise notebook hands to `check`, by number. Its code runs in this process."""
    import matplotlib.pyplot as plt

    found: dict[str, Any] = {}
    names: dict[str, Any] = {"display": print}
    with plt.rc_context(), catch_warnings(action="ignore"), redirect_stdout(StringIO()):
        for cell in code_cells(read(path)):
            if not tagged(cell, "solution"):
                exec(cell.source, names)
                names["check"] = found.__setitem__
    plt.close("all")
    return found


def derive_exercises(solutions: NotebookNode) -> NotebookNode:
    """The learner's notebook: no answers, explanations or outputs, and a summary at its end."""
    from nbgrader.preprocessors import ClearOutput, ClearSolutions, ComputeChecksums, LockCells

    notebook = deepcopy(solutions)
    notebook.cells = [cell for cell in notebook.cells if not tagged(cell, "solution")]
    for step in (LockCells(), ClearSolutions(), ClearOutput()):
        notebook, _ = step.preprocess(notebook, {})
    for cell in code_cells(notebook):
        # Outside a function the stub would raise at once; the `...` above it is stub enough.
        cell.source = cell.source.removesuffix("# YOUR CODE HERE\nraise NotImplementedError()")
        cell.source = cell.source.rstrip()
        if not cell.source and "nbgrader" in cell.metadata:
            raise BuildError(
                f"{cell.metadata.nbgrader.grade_id} leaves the learner an empty cell. Above "
                'BEGIN SOLUTION, put a blank to fill in, such as answer = {"a": ...}.'
            )
    for cell in code_cells(notebook):
        # With this tag, JupyterLab's "Run All" goes on after an error, and so reaches the summary.
        cell.metadata["tags"] = [*cell.metadata.get("tags", []), "raises-exception"]
    numbers = CHECK.findall("\n".join(cell.source for cell in code_cells(notebook)))
    notebook.cells += [
        v4.new_markdown_cell(_SUMMARY_TEXT, id="summary-text"),
        v4.new_code_cell(f"{_SUMMARY_IMPORT}\n\nsummary({json.dumps(numbers)})", id="summary"),
    ]
    notebook, _ = ComputeChecksums().preprocess(notebook, {})
    del notebook.metadata.uplift_course["executed"]
    _stamp(notebook)
    return notebook
