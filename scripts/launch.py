"""Links that open a notebook in Google Colab or Binder, once the repository has an address.

The address is one setting: `Repository` under `[project.urls]` in pyproject.toml.
"""

import tomllib
from pathlib import Path
from urllib.parse import quote, urlsplit

from nbformat import NotebookNode, v4

from uplift_course.workspace import LAUNCH


def address(root: Path) -> str:
    """The repository's address, or nothing."""
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return project.get("urls", {}).get("Repository", "").rstrip("/").removesuffix(".git")


def links(repository: str, page: str) -> list[str]:
    """Markdown links for a notebook such as `exercises/01_counterfactuals.ipynb`."""
    if not repository:
        return []
    parts = urlsplit(repository)
    on_github = parts.netloc == "github.com"  # Colab opens notebooks from no other host
    source = f"gh{parts.path}" if on_github else f"git/{quote(repository, safe='')}"
    colab = f"https://colab.research.google.com/github{parts.path}/blob/main/{page}"
    binder = f"https://mybinder.org/v2/{source}/HEAD?urlpath=lab/tree/my-course/{page}"
    return [f"[Open in Colab]({colab})"] * on_github + [f"[Open in Binder]({binder})"]


def cells(repository: str, page: str) -> list[NotebookNode]:
    """What goes above a notebook's first cell: the links, and the installation for Colab."""
    if not repository:
        return []
    install = (
        "# On Google Colab, this installs the course. Anywhere else, it does nothing.\n"
        'if "google.colab" in str(get_ipython()):\n'
        f"    %pip install --quiet git+{repository}"
    )
    text = " · ".join(links(repository, page))
    return [
        v4.new_markdown_cell(text, id="launch-links", metadata={"tags": [LAUNCH]}),
        v4.new_code_cell(install, id="launch-install", metadata={"tags": [LAUNCH]}),
    ]
