"""The one rule: what `check` calls right in a real kernel earns its point from `grade`."""

import re

import pytest
from nbclient import NotebookClient
from nbformat import v4

IMPORTS = "import numpy as np\nfrom course_utils import check, hint"
BODY = "1 / (1 + np.exp(-(a + c + X @ (b + d)))) - 1 / (1 + np.exp(-(a + X @ b)))"
F, LAMBDA = "logistic_uplift", f"lambda X, a, b, c, d: {BODY}"
RIGHT = f"def {F}(X, a, b, c, d):\n    return {BODY}"
WRONG = f"def {F}(X, a, b, c, d):\n    return c + X @ d"
STUB = f"def {F}(X, a, b, c, d):\n    raise NotImplementedError()"
CHECK, MINE = f'check("04.3", {F})', 'check("04.3", mine)'
BESIDE = {"helpers.py": f"import numpy as np\n{RIGHT}", "data/one.txt": "1"}

#: Most call the answer `mine`, so that only the call of `check` can earn the point.
STYLES = {
    "plain": [RIGHT, CHECK],
    "in try": [f"mine = {LAMBDA}", f"try:\n    {MINE}\nexcept AssertionError:\n    pass"],
    "in print": [f"mine = {LAMBDA}", f"print({MINE})"],
    "keywords": [f"mine = {LAMBDA}", 'check(number="04.3", answer=mine)'],
    "a lambda": [f'check("04.3", {LAMBDA})'],
    "in a function": [f"def test():\n    mine = {LAMBDA}\n    {MINE}", "test()"],
    "in a loop": [f"for n, f in {{3: {LAMBDA}}}.items():\n    check(f'04.{{n}}', f)"],
    "an alias": ["import course_utils as cu", f'cu.check("04.3", {LAMBDA})'],
    "in a thread": [
        "from concurrent.futures import ThreadPoolExecutor",
        f'list(ThreadPoolExecutor(2).map(check, ["04.3"] * 2, [{LAMBDA}] * 2))',
    ],
    "above an older check": [RIGHT, CHECK, WRONG, CHECK],
    "below an older check": [WRONG, CHECK, RIGHT, CHECK, f"del {F}"],
    "if the first fails": [
        WRONG,
        f'try:\n    {CHECK}\nexcept AssertionError:\n    check("04.3", {LAMBDA})',
    ],
    "code after an error": [f"{RIGHT}\nassert False\n{WRONG}", CHECK],
    "code after a failed check": [RIGHT, f'check("04.3", max)\n{WRONG}', CHECK],
    "a stub is filled in": [STUB, f"mine = {LAMBDA}", MINE],
    "time assigned": [f"mine = %time ({LAMBDA})", MINE],
    "time round check": [f"mine = {LAMBDA}", f"%time {MINE}"],
    "cell time": [f"%%time\nmine = {LAMBDA}\n{MINE}"],
    "timeit": [f"t = %timeit -o -n1 -r1 1\nassert t.best >= 0\nmine = {LAMBDA}", MINE],
    "capture": [f"%%capture out\nprint(1)\nmine = {LAMBDA}", f"assert int(out.stdout)\n{MINE}"],
    "underscore": [LAMBDA, "mine = _", MINE],
    "Out": [LAMBDA, "mine = Out[max(Out)]", MINE],
    "env": ["%env ONE=1", f"import os\nos.environ['ONE']\nmine = {LAMBDA}", MINE],
    "extension": [f"%load_ext storemagic\n%precision 3\nmine = {LAMBDA}\n{MINE}"],
    "inline figure": [
        "import matplotlib.pyplot as plt",
        f"%matplotlib inline\nplt.plot([1])\nplt.show()\nmine = {LAMBDA}",
        MINE,
    ],
    "help and hint": [f'np.mean?\nhint("04.3")\ndisplay(1)\nmine = {LAMBDA}', MINE],
    "await": [f"async def make():\n    return {LAMBDA}", "mine = await make()", MINE],
    "future": ["from __future__ import annotations", f"mine: Nowhere = {LAMBDA}", MINE],
    "home and temporary files": [
        "import os, tempfile\nassert os.path.isdir(os.path.expanduser('~'))",
        f"with tempfile.TemporaryFile():\n    mine = {LAMBDA}",
        MINE,
    ],
    "cd": ["%cd data\nopen('one.txt').close()\n%cd ..\n" + f"mine = {LAMBDA}", MINE],
    "processes": [
        "from joblib import Parallel, delayed",
        f"assert Parallel(2)(delayed(abs)(n) for n in (-1, -2)) == [1, 2]\nmine = {LAMBDA}",
        MINE,
    ],
    "prompts": [f">>> mine = {LAMBDA}", MINE],
    "indented": [f"  mine = {LAMBDA}", MINE],
    "dataclass": [
        "from dataclasses import dataclass\n@dataclass\nclass Model:\n    f: object",
        f'check("04.3", Model({LAMBDA}).f)',
    ],
    "pickled": [RIGHT, f"import pickle\nmine = pickle.loads(pickle.dumps({F}))\ndel {F}", MINE],
    "own module": [f"from helpers import {F} as mine", MINE],
    "run": ["%run helpers.py", f"mine = {F}\ndel {F}", MINE],
    "own data": [f"assert np.loadtxt('data/one.txt')\nmine = {LAMBDA}", MINE],
    "writefile": [
        f"%%writefile own.py\nimport numpy as np\nmine = {LAMBDA}",
        "from own import *",
        MINE,
    ],
    "shell": [f"!echo 1 > one\nassert int(open('one').read())\nmine = {LAMBDA}", MINE],
    "bash": ["%%bash --out one\necho 1", f"assert int(one)\nmine = {LAMBDA}", MINE],
}
NOT_RIGHT = {
    "wrong": [WRONG, CHECK],
    "stub": [STUB, CHECK],
    "replaced before its check": [RIGHT, WRONG, CHECK],
    "wrong in try": [WRONG, f"try:\n    {CHECK}\nexcept AssertionError:\n    pass"],
    "never called": [f'if False:\n    check("04.3", {LAMBDA})'],
    "only written": [f"%%writefile unused.py\n{RIGHT}", CHECK],
}


def beside(folder):
    for name, text in BESIDE.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def right_in_jupyter(styles, folder):
    """One kernel runs them all, and forgets its variables before each."""
    cells = [
        v4.new_code_cell(source, metadata={"style": name})
        for name, sources in styles.items()
        for source in ["%reset -f", IMPORTS, *sources]
    ]
    beside(folder)
    notebook = v4.new_notebook(cells=cells)
    NotebookClient(notebook, allow_errors=True, kernel_name="python3").execute(cwd=folder)
    return {
        c.metadata.style for c in notebook.cells if re.search(r"04\.3 is right", str(c.outputs))
    }


@pytest.mark.slow
def test_grade_agrees_with_a_real_kernel(sandboxed, work, grade, tmp_path):
    styles = STYLES | NOT_RIGHT
    for name, sources in styles.items():
        notebook = work().arrange(lambda cells: [c for c in cells if c["cell_type"] == "markdown"])
        notebook.add(IMPORTS, *sources).save(tmp_path / "in" / name / "work.ipynb")
        beside(tmp_path / "in" / name)
    rows = grade()
    earned = {name for name, row in rows.items() if row["04.3"] == "1"}
    assert earned == right_in_jupyter(styles, tmp_path / "kernel") == set(STYLES)
    assert {row["status"] for row in rows.values()} == {"ok"}
