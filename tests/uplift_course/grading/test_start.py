"""A sandbox's Python is a fork, and is as well confined and as fresh as a new one."""

import re

import psutil
import pytest

from uplift_course.grading import marking, start
from uplift_course.grading.sets import course_sets

pytestmark = pytest.mark.usefixtures("sandboxed")

#: Process 2 is the one that bubblewrap itself started.
IS_A_FORK = "import os; assert os.getpid() != 2"
CONFINED = [
    IS_A_FORK,
    """for name in os.listdir("/proc/self/ns"):
    assert os.readlink(f"/proc/self/ns/{name}") == os.readlink(f"/proc/2/ns/{name}"), name""",
    r"""import re, subprocess
program = subprocess.check_output(["cat", "/proc/self/status"], text=True)
for status in [open("/proc/self/status").read(), program]:
    assert len(re.findall(r"Cap(Inh|Prm|Eff|Amb):\s+0+\n|NoNewPrivs:\s+1", status)) == 5""",
    "assert os.statvfs('/proc/self/exe').f_flag & os.ST_RDONLY",
    "assert os.path.samefile('/', '/proc/2/root') and os.getsid(0) == os.getpid()",
    """opened = {os.readlink(f) for f in os.scandir("/proc/self/fd") if os.path.exists(f)}
pipes = {os.readlink(f"/proc/2/fd/{number}") for number in (0, 1)}
assert opened == {*pipes, os.devnull, f"/proc/{os.getpid()}/fd"}, opened""",
    """shared = [line for line in open("/proc/self/maps") if re.match(r"\\S+ .w.s", line)]
assert not shared, shared""",
]


def with_imports(source, monkeypatch):
    """Have the fork server run this after the set's own imports."""
    monkeypatch.setattr(
        marking, "start", lambda p, imports, *rest: start.start(p, f"{imports}\n{source}", *rest)
    )


@pytest.mark.parametrize("lesson", ["04", pytest.param("L2", marks=pytest.mark.slow)])
def test_a_fork_keeps_nothing_from_outside(lesson, work, grade, page, tmp_path, monkeypatch):
    (tmp_path / "private").touch()
    with_imports(f"import os; os.open({str(tmp_path / 'private')!r}, os.O_RDONLY)", monkeypatch)
    work(lesson, solved=False).add(*CONFINED, "1 / 0", at=0).save(tmp_path / "in/ana.ipynb")
    grade()
    first_error = re.search(r"Cell \d+: \w+", page("ana"))[0]
    assert first_error == f"Cell {len(CONFINED) + 1}: ZeroDivisionError"


def test_a_student_leaves_nothing_for_the_next(work, grade, page, tmp_path):
    places = "[os.path.expanduser('~/left'), '/tmp/left', '/dev/shm/left']"
    leaves = f"np.exp = abs\nos.environ['LEFT'] = '1'\nfor p in {places}: open(p, 'w').close()"
    finds = f"assert 'LEFT' not in os.environ and not any(map(os.path.exists, {places}))"
    work().add(IS_A_FORK, leaves).save(tmp_path / "in/ana.ipynb")
    work().add(IS_A_FORK, "os.killpg(0, 9)").save(tmp_path / "in/ben.ipynb")
    work().add(IS_A_FORK, finds).save(tmp_path / "in/cy.ipynb")
    before = set(psutil.Process().children())
    rows = grade("--jobs", "1")
    assert [row["04.3"] for row in rows.values()] == ["0", "1", "1"]
    assert "Errors in cells" not in page("ana") + page("cy")
    assert set(psutil.Process().children()) <= before


def test_a_worker_imports_once_for_each_set(work, grade, page, tmp_path, monkeypatch):
    log = tmp_path / "servers"
    with_imports(
        f"import os\nwith open({str(log)!r}, 'a') as f: print(os.getpid(), file=f)", monkeypatch
    )
    for name in ("ana", "ben", "cy"):
        for lesson in ("04", "16"):
            work(lesson, solved=False).add(f"{name} = 1").save(
                tmp_path / f"in/{name}/{lesson}.ipynb"
            )
    grade("--jobs", "1")
    servers = log.read_text(encoding="utf-8").split()
    assert len(servers) >= 6 and len(set(servers)) == 2


@pytest.mark.parametrize(
    "obstacle",
    [
        "from uplift_course.grading import _join; _join._SYS_PIDFD_OPEN = -1",  # an older Linux
        "import a_library_that_is_not_installed",
    ],
)
def test_where_no_fork_is_made_python_starts_in_the_sandbox(
    obstacle, work, grade, page, tmp_path, monkeypatch
):
    with_imports(obstacle, monkeypatch)
    hidden = f"import os; assert os.getpid() == 2 and not os.path.exists({str(tmp_path)!r})"
    work().add(hidden).save(tmp_path / "in/ana.ipynb")
    assert grade()["ana"]["score"] == "5" and "Errors in cells" not in page("ana")


def test_a_server_that_dies_costs_no_marks_and_is_replaced(
    work, grade, page, tmp_path, monkeypatch
):
    gate = tmp_path / "gate"
    gate.touch()
    dies = f"import os\nif os.path.exists({str(gate)!r}): os.remove({str(gate)!r}); os._exit(1)"
    with_imports(dies, monkeypatch)
    for name in ("ana", "ben"):
        work().add(IS_A_FORK, f"{name} = 1").save(tmp_path / f"in/{name}.ipynb")
    assert [row["score"] for row in grade("--jobs", "1").values()] == ["5", "5"]
    assert "AssertionError" in page("ana") and "AssertionError" not in page("ben")


def test_a_crash_is_seen_although_a_child_keeps_the_pipes_open(work, grade, page, tmp_path):
    crash = "import os, time\nif not os.fork(): time.sleep(100)\nos._exit(1)"
    work().add(crash).save(tmp_path / "in/ana.ipynb")
    assert grade("--seconds", "1")["ana"]["score"] == "5" and "crashed Python" in page("ana")


@pytest.mark.parametrize("lesson", course_sets())
def test_a_sets_first_cell_needs_no_answer_and_no_data(lesson):
    """The fork server runs it, and cannot ask the marker for anything."""
    source = course_sets()[lesson].blank.code[0].source
    assert "import check" in source and "lab_data(" not in source and "check(" not in source


def test_the_forks_on_the_way_in_count_against_no_limit(work, grade, page, tmp_path, monkeypatch):
    """There are three for a moment, and each seems to hold all of the server's memory."""
    slow = "os.register_at_fork(after_in_child=lambda: time.sleep(0.5))"
    with_imports(f"import os, time\nos.large = b'x' * 150_000_000\n{slow}", monkeypatch)
    work().add(IS_A_FORK).save(tmp_path / "in/ana.ipynb")
    assert grade("--megabytes", "400")["ana"]["score"] == "5"
    assert "Errors in cells" not in page("ana")
