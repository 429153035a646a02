"""Finding a learner's working folder, and copying the course into it without changing a file."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from course_utils.paths import COURSE

CONTENTS = "notebooks/contents.ipynb"
DEFAULT_FOLDER = Path("my-course")
#: The tags of cells that test a lesson's conclusions, and of those that open it in Colab or Binder.
CLAIM, LAUNCH = "claim", "launch"


@dataclass
class Copied:
    """What a copy did, as paths within the folder. `outdated` is a part of `kept`."""

    added: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)


def find_folder(named: Path | None = None) -> Path:
    """The folder that was named, or else the course that we are in, or else `my-course` here."""
    if named and (named != DEFAULT_FOLDER or named.exists()):
        return named.expanduser().resolve()
    here = Path.cwd().resolve()
    for place in [here, *here.parents]:
        if (place / "course_utils").is_dir():  # a clone, whose notebooks are the originals
            break
        if is_course(place):
            return place
    return (here / DEFAULT_FOLDER).resolve()


def is_course(folder: Path) -> bool:
    """Whether the folder holds the course's lessons and exercises."""
    return (folder / "exercises").is_dir() and any(map(_edition, folder.glob("notebooks/*.ipynb")))


def describe_nested(folder: Path) -> str:
    """A line about a second copy inside the folder, where work could lie unnoticed, or nothing."""
    if not is_course(nested := folder / DEFAULT_FOLDER):
        return ""
    return f"\nThere is another copy in {nested}. To use that one, add its path to the command."


def copy_course(folder: Path, *, solutions: bool = True) -> Copied:
    """Add the notebooks that the folder lacks."""
    copied = Copied()
    for part in ["notebooks", "exercises", *(["solutions"] if solutions else [])]:
        (folder / part).mkdir(parents=True, exist_ok=True)
        for source in sorted((COURSE / part).glob("*.ipynb")):
            name = f"{part}/{source.name}"
            notebook = for_learners(json.loads(source.read_bytes()))
            if _write_new(folder / name, json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"):
                copied.added.append(name)
            else:
                copied.kept.append(name)
                if _edition(folder / name) not in (None, _edition(source)):
                    copied.outdated.append(name)
    return copied


def for_learners(notebook: dict[str, Any]) -> dict[str, Any]:
    """A copy with no outputs, claims or launch links."""
    cells = [
        cell | {"outputs": [], "execution_count": None} if cell["cell_type"] == "code" else cell
        for cell in notebook["cells"]
        if {CLAIM, LAUNCH}.isdisjoint(cell["metadata"].get("tags", []))
    ]
    return notebook | {"cells": cells}


def _write_new(path: Path, text: str) -> bool:
    """Create the file, unless anything of that name exists. Say whether it was created."""
    try:
        file = path.open("xb")
    except FileExistsError:
        return False
    try:
        with file:
            file.write(text.encode("utf-8"))
    except BaseException:
        path.unlink()  # half a notebook would be kept for ever, as if it were the learner's
        raise
    return True


def _edition(path: Path) -> str | None:
    """Which text of the course a notebook began as. None if it is no longer one of ours."""
    try:
        return json.loads(path.read_bytes())["metadata"]["uplift_course"]["edition"]
    except (OSError, ValueError, LookupError, TypeError):
        return None
