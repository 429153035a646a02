"""A stored notebook as a page of the site, and as the file that the page offers to download."""

import re
from base64 import b64decode
from hashlib import sha256
from json import dumps
from pathlib import Path

from myst_parser.mdit_to_docutils.base import default_slugify
from nbformat import NotebookNode, from_dict

from scripts import glossary, launch
from scripts.notebooks import read, standard_markdown, without_claims, write
from uplift_course.workspace import for_learners

_FOLD = re.compile(r"\A<details>\s*<summary>.*?</summary>")


def figure(output: NotebookNode, folder: Path) -> str:
    """Save a stored figure in `folder`, and return MyST that shows it with its description."""
    picture = b64decode(output.data["image/png"])
    name = f"{sha256(picture).hexdigest()[:12]}.png"
    (folder / name).write_bytes(picture)
    text = " ".join(output.data.get("text/plain", "").split())
    alt = text if text.startswith("Figure: ") else "Figure"
    return f"```{{image}} {name}\n:alt: {dumps(alt, ensure_ascii=False)}\n```"


def fold_results(notebook: NotebookNode) -> None:
    """Start each prediction's fold just after its question, so that it hides the result too."""
    prose = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
    for question, answer in zip(prose, prose[1:], strict=False):
        if "**Predict.**" in question.source and _FOLD.match(answer.source):
            question.source += "\n\n<details><summary>Show the result, and why</summary>"
            answer.source = _FOLD.sub("", answer.source)


def how_to_run(page: str, repository: str) -> str:
    ways = [
        f"{{download}}`Download the notebook </downloads/{page}>`",
        *launch.links(repository, page),
    ]
    return (
        f"```{{container}} run-this\n{' · '.join(ways)}\n\n"
        f"This page cannot run code. To run it, [install the course](../docs/setup.md) and open "
        f"`{page}`, or open the download in the course's JupyterLab.\n```"
    )


def stage(root: Path, page: str, folder: Path, repository: str) -> None:
    """Write the page and its download into Sphinx's source folder."""
    stored = read(root / page)
    download = from_dict(for_learners(stored))
    write(download, folder / "downloads" / page, launch.cells(repository, page))

    notebook = without_claims(stored)
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    fold_results(notebook)
    title, _, rest = notebook.cells[0].source.partition("\n")
    notebook.cells[0].source = f"{title}\n\n{how_to_run(page, repository)}\n{rest}"
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = glossary.LINK.sub(
                lambda link: f"[{link[1]}](glossary.ipynb#{default_slugify(link[2])})",
                standard_markdown(cell.source),
            )
        for output in cell.get("outputs", []):
            # myst-nb takes one description for a whole cell, which may draw several figures.
            if "image/png" in output.get("data", {}):
                output.data = {"text/markdown": figure(output, (folder / page).parent)}
    write(notebook, folder / page)
