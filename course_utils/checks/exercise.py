"""What an exercise is: inputs, the right answer, known mistakes and hints."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

#: The arguments of one call by name, in the order of the exercise's signature.
Case = Mapping[str, Any]


@dataclass(frozen=True)
class Mistake:
    """A tempting wrong answer, and what to say to someone who gives it.

    For a `Task`, `answer` is a function that makes the mistake. For a `Question`, it holds just
    the parts that show the mistake.
    """

    answer: Any
    message: str


@dataclass(frozen=True, kw_only=True)
class Question:
    """An exercise answered with a dict of named parts: words, numbers, or sets of words.

    Words match in any letter case, singular or plural. Numbers match within the relative
    `tolerance`. `options` lists the words on offer, so that a typing slip is named as one.
    At least two parts must have different answers, so that one word for all cannot pass.
    """

    answer: Mapping[str, Any]
    options: Sequence[str] = ()
    mistakes: Sequence[Mistake]
    hints: Sequence[str]
    tolerance: float = 0.01


@dataclass(frozen=True, kw_only=True)
class Task:
    """An exercise answered with a function.

    `example` is the statement's worked example. `cases` makes the inputs that the notebook does
    not show, smallest first, since the first that fails is shown. Numbers match to within
    `tolerance` or a relative 0.1%, whichever is larger, so that rounding to four places passes.
    """

    solution: Callable[..., Any]
    example: Case
    cases: Callable[[], Sequence[Case]]
    mistakes: Sequence[Mistake]
    hints: Sequence[str]
    tolerance: float = 1e-4

    def inputs(self) -> list[Case]:
        """The example, then the unseen cases."""
        return [self.example, *self.cases()]


#: The seed of the data that a step is checked on. A lab's practice tables must use another.
HIDDEN_SEED = 1000


class Draw(NamedTuple):
    """The arguments of one call, and what only the judge may know about them."""

    inputs: Case
    truth: Any


class Finding(NamedTuple):
    """What a step's judge makes of one result.

    `comparison` says what the result achieves and what passes. `diagnosis` names the likely
    mistake, on one line and with no figure from this result, so that a class's can be counted. It
    is shown only on a failure. `figure` is the measure that the pass mark applies to, if any.
    """

    passed: bool
    comparison: str
    diagnosis: str = ""
    figure: float | None = None


@dataclass(frozen=True, kw_only=True)
class Step:
    """A lab's step: a function that is judged on what its result achieves. See docs/labs.md.

    `draws(seed)` gives one `Draw` for each call, and `judge(result, truth)` must pass them all.
    `errors` maps a regular expression to the advice for a crash whose message matches it.
    `recipe` says whether the answer may fit the course's own `recipe.UpliftModel`.
    """

    draws: Callable[[int], Sequence[Draw]]
    judge: Callable[[Any, Any], Finding]
    hints: Sequence[str]
    errors: Mapping[str, str] = field(default_factory=dict)
    recipe: bool = False

    def __post_init__(self) -> None:
        """Draw each seed's data once: every attempt needs it for its inputs, and for its truth."""
        object.__setattr__(self, "draws", cache(self.draws))


Exercise = Question | Task | Step
