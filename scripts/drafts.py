"""Text copies of notebooks to edit, and which of a notebook and its draft has been edited."""

import json
from hashlib import sha256
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode

from scripts import notebooks

FORMAT = "md:myst"


class Draft:
    """A notebook's draft, in the git-ignored `drafts` folder beside the notebook's own."""

    def __init__(self, notebook: Path) -> None:
        self.notebook = notebook
        self.path = notebook.parent.parent / "drafts" / notebook.parent.name / f"{notebook.stem}.md"
        self._record = self.path.with_name(f".{notebook.stem}.json")
        self._text = self.path.read_bytes() if self.path.exists() else b""

    def is_edited(self) -> bool:
        """Whether the draft has edits that the notebook lacks. If each has its own, refuse."""
        agreed = json.loads(self._record.read_bytes()) if self._record.exists() else {}
        edited = {name for name, now in self._digests().items() if now != agreed.get(name)}
        if edited == {"draft", "notebook"}:
            raise notebooks.BuildError(
                f"{self.notebook} and its draft have both changed, so a build would lose one's "
                f"edits. Move {self.path} away, make a new one with --draft, and redo its edits."
            )
        return "draft" in edited or not self.notebook.exists()

    def read(self) -> NotebookNode:
        return jupytext.reads(self._text.decode("utf-8"), fmt=FORMAT)

    def refresh(self) -> None:
        """Write the draft from its notebook, unless it has edits of its own."""
        if not self.is_edited():
            notebook = notebooks.read(self.notebook)
            notebook.metadata = {"kernelspec": notebooks.KERNEL}
            self._text = jupytext.writes(notebook, fmt=FORMAT).encode("utf-8")
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_bytes(self._text)
            self.agree()

    def agree(self) -> None:
        """Record that the notebook now says what the draft did when it was read."""
        self._record.write_text(json.dumps(self._digests()), encoding="utf-8")

    def _digests(self) -> dict[str, str]:
        texts = {"draft": self._text}
        if self.notebook.exists():
            bare = notebooks.normalise(notebooks.read(self.notebook))
            texts["notebook"] = nbformat.writes(bare).encode("utf-8")
        return {name: sha256(text).hexdigest() for name, text in texts.items() if text}
