"""The first step of a check: run the learner's answer and keep its results as plain data.

Nothing here knows a right answer, so this step and the judging can run in different processes.
"""

import inspect
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from course_utils.checks.exercise import HIDDEN_SEED, Case, Exercise, Step, Task
from course_utils.estimate import Estimate

BLANK = "..."
#: The key under which a DataFrame or a Series travels with its index.
TABLE = "<table>"
NO_RECIPE = (
    "This step is practice in fitting a model yourself, so it does not accept the course's "
    "`recipe.UpliftModel`. Use scikit-uplift, causalml, EconML or your own code."
)


@dataclass(frozen=True)
class Attempt:
    """One output for each input, up to the one that raised `error`. No outputs: not attempted."""

    outputs: list[Any] = field(default_factory=list)
    error: str | None = None


def terms(exercise: Exercise, seed: int = HIDDEN_SEED) -> dict[str, Any]:
    """The keyword arguments of `attempt` for an exercise. They hold no answer and no truth."""
    if isinstance(exercise, Step):
        inputs = [draw.inputs for draw in exercise.draws(seed)]
        return {"inputs": inputs, "tables": True, "recipe": exercise.recipe}
    return {"inputs": exercise.inputs() if isinstance(exercise, Task) else None}


def attempt(
    answer: Any, inputs: Sequence[Case] | None, *, tables: bool = False, recipe: bool = True
) -> Attempt:
    """Call `answer` on each input. With `inputs=None`, the answer is itself the output.

    With `tables`, pandas objects keep their index. Without `recipe`, fitting the recipe fails.
    """
    if answer is None or answer is Ellipsis:
        return Attempt()
    if inputs is None:
        return Attempt([plain(answer)])
    if not callable(answer):
        return Attempt(error="Pass the function itself to check, with no brackets after its name.")
    outputs: list[Any] = []
    for case in inputs:
        arguments = deepcopy(dict(case))
        try:
            with nullcontext() if recipe else _without_recipe():
                by_name = _takes(answer, arguments)
                result = answer(**arguments) if by_name else answer(*arguments.values())
            outputs.append(plain(_with_labels(result) if tables else result))
        except NotImplementedError:
            return Attempt()
        except (Exception, SystemExit) as error:
            return Attempt(outputs, f"{type(error).__name__}: {error}{_place(error, answer)}")
    return Attempt(outputs)


def plain(value: Any) -> Any:
    """Lists, dicts, floats, booleans, strings and None, whatever containers the value came in."""
    if type(value) in (float, int):  # first, since a lab's result has many thousands
        return float(value)
    if value is Ellipsis:
        return BLANK
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Real):
        return float(value)
    if hasattr(value, "iloc"):
        import pandas as pd  # only now: its import would be most of the time that marking takes

        if isinstance(value, pd.DataFrame):
            return {str(name): plain(values.tolist()) for name, values in value.items()}
        if isinstance(value, pd.Series) and value.index.inferred_type == "string":
            return plain(value.to_dict())
    if isinstance(value, Mapping):
        return {str(name): plain(part) for name, part in value.items()}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if isinstance(value, list | tuple | range):
        return [plain(part) for part in value]
    return f"<{type(value).__name__}>"


def _with_labels(value: Any) -> Any:
    """A result whose tables are dicts that `results.restore` turns back into tables."""
    import pandas as pd

    if isinstance(value, pd.DataFrame | pd.Series):
        text = value.to_json(
            orient="split", date_format="iso", double_precision=15, default_handler=str
        )
        return {TABLE: json.loads(text) | {"names": list(value.index.names)}}
    if isinstance(value, Estimate):
        return asdict(value)
    if isinstance(value, Mapping):
        return {name: _with_labels(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_with_labels(part) for part in value]
    return value.toarray() if hasattr(value, "toarray") else value  # a sparse matrix


@contextmanager
def _without_recipe() -> Iterator[None]:
    from unittest.mock import patch

    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise PermissionError(NO_RECIPE)

    with patch("course_utils.recipe.UpliftModel.fit", refuse):
        yield


def _takes(function: Any, arguments: Case) -> bool:
    """Whether the function kept the statement's argument names. If not, they go by position."""
    try:
        inspect.signature(function).bind(**arguments)
    except (TypeError, ValueError):
        return False
    return True


def _place(error: BaseException, function: Any) -> str:
    """The line of the learner's own cell at which the error arose."""
    cell = getattr(getattr(function, "__code__", None), "co_filename", None)
    frames = inspect.getinnerframes(error.__traceback__) if error.__traceback__ else []
    lines = [f.code_context[0] for f in frames if f.filename == cell and f.code_context]
    return f"\n  at: {lines[-1].strip()}" if lines else ""
