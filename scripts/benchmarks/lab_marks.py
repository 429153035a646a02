"""How often each lab's trial answers pass, over many draws of the hidden data.

python -m scripts.benchmarks lab_marks_2                    measure lab 2, and save its table
python -m scripts.benchmarks.lab_marks L2 --draws 5         print it, and save nothing
python -m scripts.benchmarks.lab_marks L2.3 L2.4 --draws 5  the same for some steps
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import matplotlib
import numpy as np

from course_utils.checks import exercises, find
from course_utils.checks.assess import Assessment, assess
from course_utils.checks.attempt import attempt, terms
from course_utils.checks.exercise import Step
from scripts import notebooks
from scripts.benchmarks.measure import markdown_table

DRAWS = 50
#: The share of draws on which a sound answer may fail, or a wrong one pass.
ALLOWED = 0.02
#: The saved table starts at this seed, and trial runs at 1, so that marks are not tuned on it.
FIRST_SAVED_SEED = 101


@dataclass(frozen=True)
class TrialAnswer:
    """An answer to a step. A wrong one has `expected`: words that its feedback should contain."""

    number: str
    name: str
    function: Callable[..., Any]
    expected: str | None = None

    @property
    def sound(self) -> bool:
        return self.expected is None

    def run(self, seed: int) -> Assessment:
        """The verdict on this draw. A model with no `random_state` is seeded by it too."""
        np.random.seed(seed)  # noqa: NPY002
        step = _step(self.number)
        with warnings.catch_warnings(action="ignore"):  # mistakes are expected to cause some
            return assess(step, attempt(self.function, **terms(step, seed)), seed)


def _step(number: str) -> Step:
    step = find(number)
    assert isinstance(step, Step), f"{number} is not a Step, so it needs no trial answers"
    return step


def steps(lab: str) -> list[str]:
    return [number for number, each in exercises(lab).items() if isinstance(each, Step)]


def trial_answers(number: str) -> Iterator[TrialAnswer]:
    """A step's answers in solutions/trials/labN.py, the sound ones first."""
    with warnings.catch_warnings(action="ignore"):  # importing causalml gives several
        module = import_module(f"solutions.trials.lab{number[1]}")
    for name, function in module.SOUND[number].items():
        yield TrialAnswer(number, name, function)
    for name, (function, expected) in module.WRONG[number].items():
        yield TrialAnswer(number, name, function, expected)


def _row(answer: TrialAnswer, seeds: range) -> dict[str, str]:
    verdicts = [answer.run(seed) for seed in seeds]
    passed = sum(verdict.status == "right" for verdict in verdicts)
    misjudged = [v for v in verdicts if (v.status == "right") != answer.sound]
    figures = [verdict.figure for verdict in verdicts if verdict.figure is not None]
    told = sum(answer.expected in v.detail for v in verdicts) if answer.expected else ""
    missed = " **(misses the goal)**" if len(misjudged) > ALLOWED * len(seeds) else ""
    return {
        "Step": answer.number,
        "Answer": answer.name,
        "Kind": "sound" if answer.sound else "wrong",
        "Passes": f"{passed}{missed}",
        "Diagnosed": str(told),
        "Measure": f"{min(figures):.3g} to {max(figures):.3g}" if figures else "",
    }


def measure(numbers: Sequence[str], seeds: range) -> str:
    """A table with a row for each trial answer, and for each worked solution that is built."""
    matplotlib.use("agg")  # the notebooks draw as they run
    rows = []
    for number in numbers:
        built = (notebooks.ROOT / "solutions").glob(f"lab_{number[1]}_*.ipynb")
        worked = [notebooks.answers(path).get(number) for path in built]
        own = [TrialAnswer(number, "the worked solution", each) for each in worked if each]
        rows += [_row(answer, seeds) for answer in [*own, *trial_answers(number)]]
    return markdown_table(rows)


def report(digit: str) -> str:
    start = time.process_time()
    table = measure(steps(f"L{digit}"), range(FIRST_SAVED_SEED, FIRST_SAVED_SEED + DRAWS))
    return (
        f"## Pass marks of lab {digit}\n\nOf {DRAWS} draws of the hidden data and of the models' "
        "seeds: how many each trial answer passes, on how many a\nmistake gets its own diagnosis, "
        "and the range of the step's measure. [Labs](labs.md#pass-marks) has the method.\n"
        f"It takes {time.process_time() - start:.0f} CPU seconds.\n\n{table}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="+", metavar="LAB_OR_STEP")
    parser.add_argument("--draws", type=int, default=DRAWS)
    options = parser.parse_args()
    numbers = [n for name in options.names for n in ([name] if "." in name else steps(name))]
    print(measure(numbers, range(1, options.draws + 1)))
    print(f"{time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    main()
