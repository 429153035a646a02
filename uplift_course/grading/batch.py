"""Marking many notebooks side by side, and keeping each result so that none is marked twice."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from uuid import uuid4

from joblib import cpu_count
from tqdm import tqdm

from course_utils.checks import CAPSTONE, KEYS
from uplift_course.grading import Settings
from uplift_course.grading.marking import Mark, Marked, mark, prepare
from uplift_course.grading.notebook import Notebook
from uplift_course.grading.sandbox import PACKAGES
from uplift_course.grading.sets import course_sets


def mark_all(notebooks: list[Notebook], store: Path, settings: Settings) -> dict[Notebook, Marked]:
    """Mark each notebook as the set of its lesson, unless `store` has the result already."""
    paths = {notebook: store / _name(notebook, settings) for notebook in notebooks}
    results = {path: found for path in paths.values() if (found := _load(path))}
    waiting = {path: notebook for notebook, path in paths.items() if path not in results}
    for notebook in waiting.values():
        if (exercises := course_sets()[notebook.lesson]).is_started(notebook):
            prepare(exercises)

    def work(path: Path) -> tuple[Path, Marked]:
        try:
            marked = mark(waiting[path], settings)
        except Exception as error:  # one notebook never stops the batch, and this is not kept
            return path, Marked(review=f"could not be marked ({type(error).__name__}: {error})")
        if not marked.review:  # its cause may be fixed before the next run
            write(path, json.dumps(asdict(marked)).encode())
        return path, marked

    # Threads are enough, since each spends its time waiting for a student's process.
    pool = ThreadPoolExecutor(settings.jobs or cpu_count())
    try:
        jobs = as_completed([pool.submit(work, path) for path in waiting])
        bar = tqdm(jobs, "Marking", len(waiting), unit="notebook", disable=not waiting)
        results.update(job.result() for job in bar)
    finally:  # after Ctrl+C, each thread ends its own process and clears up
        settings.closed.set()
        pool.shutdown(cancel_futures=True)
        for _, server in settings.servers.values():
            server.close()
    return {notebook: results[path] for notebook, path in paths.items()}


def write(path: Path, content: bytes) -> None:
    """Write a whole file or none of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.part")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _name(notebook: Notebook, settings: Settings) -> str:
    """A digest of all that a result depends on."""
    exercises = course_sets()[notebook.lesson]
    terms = [_package_digest(), exercises.blank.code, notebook.code, bool(settings.sandbox)]
    files = {name: hashlib.sha256(data).hexdigest() for name, data in notebook.files().items()}
    terms += [files, files and notebook.folder, settings.seconds, settings.megabytes]
    terms += [CAPSTONE in exercises.answers and (settings.seed, settings.worlds)]
    return f"{hashlib.sha256(json.dumps(terms).encode()).hexdigest()[:32]}.json"


@cache
def _package_digest() -> str:
    files = sorted({path for folder in [*PACKAGES, KEYS] for path in folder.rglob("*.py")})
    code = b"".join(path.read_bytes() for path in files)
    return hashlib.sha256(code).hexdigest()


def _load(path: Path) -> Marked | None:
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stored = json.loads(path.read_bytes())
        return Marked({n: Mark(**mark) for n, mark in stored["marks"].items()}, stored["notes"])
    return None
