"""Simulated worlds in which to measure the regret of an uplift model."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from course_utils import simulate
from course_utils.experiment import Experiment
from course_utils.libraries import tidy_import

TEST_ROWS = 20_000


@dataclass(frozen=True)
class World:
    """A generator of experiments, called with a size and a seed, and how many rows to train on."""

    name: str
    rows: int
    generate: Callable[[int, int], Experiment]

    def draw(self, seed: int) -> tuple[Experiment, Experiment]:
        """A training experiment, and fresh customers on whom to judge a model."""
        trial = self.generate(self.rows + TEST_ROWS, seed)
        return trial.take(np.arange(self.rows)), trial.take(np.arange(self.rows, len(trial)))


def regret(predicted: NDArray, test: Experiment) -> float:
    """The share of the oracle's profit that is lost, when treating costs the median uplift."""
    assert test.truth is not None
    uplift = test.truth["uplift"].to_numpy()
    cost = np.median(uplift)
    profit = uplift - cost
    return float(1 - profit[predicted > cost].sum() / profit[profit > 0].sum())


def _experiment(
    X: pd.DataFrame, treatment: NDArray, y: NDArray, propensity: NDArray, uplift: NDArray
) -> Experiment:
    return Experiment(
        name="benchmark",
        X=X,
        treatment=treatment.astype(np.int64),
        y=y,
        propensity=propensity,
        arms=("control", "offer"),
        extras=pd.DataFrame(index=X.index),
        truth=pd.DataFrame({"uplift": uplift}, index=X.index),
    )


def _randomise(
    rng: np.random.Generator, X: pd.DataFrame, p0: NDArray, p1: NDArray, share: float = 0.5
) -> Experiment:
    treated = rng.random(len(X)) < share
    y = (rng.random(len(X)) < np.where(treated, p1, p0)).astype(np.int64)
    return _experiment(X, treated, y, np.full(len(X), share), p1 - p0)


def _frame(columns: NDArray) -> pd.DataFrame:
    return pd.DataFrame(columns).add_prefix("x")


def _against_baseline(n: int, seed: int) -> Experiment:
    """The less likely a purchase is anyway, the more the offer helps."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, 10))
    p0 = 0.7 * expit(x[:, :4] @ [0.9, -0.6, 0.5, 0.3] - 0.3)
    return _randomise(rng, _frame(x), p0, p0 + 0.16 - 0.3 * p0)


def _interacting(n: int, seed: int) -> Experiment:
    """Uplift comes from pairs of features, and hardly from any one alone."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, 8))
    p0 = 0.15 + 0.5 * expit(x[:, 0] + x[:, 3] * x[:, 4] - 0.5)
    uplift = 0.03 + 0.1 * np.tanh(2 * x[:, 0] * x[:, 1]) + 0.1 * ((x[:, 2] > 0) & (x[:, 3] < 0.5))
    return _randomise(rng, _frame(x), p0, p0 + uplift)


def _rare(n: int, seed: int) -> Experiment:
    """About 2% buy, and the offer multiplies the odds by an amount that varies."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, 10))
    log_odds = -4.5 + 0.7 * x[:, 0] + 0.5 * np.abs(x[:, 1]) - 0.4 * (x[:, 2] > 0)
    shift = 0.15 + 0.3 * np.tanh(x[:, 3]) + 0.3 * (x[:, 1] > 0.5)
    return _randomise(rng, _frame(x), expit(log_odds), expit(log_odds + shift))


def _revenue(n: int, seed: int) -> Experiment:
    """The coupon's effect on spend: mostly zeros, with a long tail."""
    trial = simulate.coupon(n, seed)
    assert trial.truth is not None
    truth = trial.truth[["uplift"]].mul(trial.X["avg_basket"], axis=0)
    return replace(trial, y=trial.extras["spend"].to_numpy(), truth=truth)


def _segments(n: int, seed: int) -> Experiment:
    """Uplift depends on a category of twelve levels, a threshold, and whether a value is known."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, 6))
    store, unknown = rng.integers(0, 12, n), rng.random(n) < 0.2
    p0 = 0.05 + 0.4 * expit(-1 + x[:, 0] - 0.5 * x[:, 1] ** 2 + 0.3 * (store % 3))
    uplift = 0.04 * np.cos(2.0 * store) + 0.08 * (x[:, 2] > 0.3) * (store < 8) + 0.05 * unknown
    x[unknown, 0] = np.nan
    X = _frame(x).assign(store=pd.Categorical.from_codes(store, list("abcdefghijkl")))
    return _randomise(rng, X, p0, p0 + uplift, share=0.3)


def _nie_wager(n: int, seed: int, mode: int) -> Experiment:
    with tidy_import():
        from causalml.dataset import synthetic_data

    np.random.seed(seed)  # noqa: NPY002  causalml draws from the global generator
    y, x, treatment, uplift, _, propensity = synthetic_data(mode=mode, n=n, p=8)
    return _experiment(_frame(x), treatment, y, propensity, uplift)


def _causalml_logistic(n: int, seed: int) -> Experiment:
    with tidy_import():
        from causalml.dataset import make_uplift_classification_logistic

    random.seed(seed)  # `random_seed` reaches only NumPy, and the effect's shape is drawn with this
    frame, features = make_uplift_classification_logistic(
        n_samples=n // 2, treatment_name=["control", "treatment1"], random_seed=seed
    )
    return _experiment(
        frame[features],
        (frame["treatment_group_key"] == "treatment1").to_numpy(),
        frame["conversion"].to_numpy(),
        np.full(len(frame), 0.5),
        frame["treatment1_true_effect"].to_numpy(),
    )


#: The worlds on which the recipe's design and settings were chosen.
TUNING = (
    World("Coupon", 20_000, simulate.coupon),
    World("Coupon, 85% treated", 40_000, partial(simulate.coupon, treated_share=0.85)),
    World("Coupon, skewed spend", 10_000, _revenue),
    World("Stepwise (brokerage)", 10_000, simulate.brokerage),
    World("With the baseline (free delivery)", 5_000, simulate.free_delivery),
    World("Against the baseline", 10_000, _against_baseline),
    World("Interacting", 20_000, _interacting),
    World("Rare outcome", 100_000, _rare),
    World("causalml mode 1, varying propensity", 10_000, partial(_nie_wager, mode=1)),
    World("causalml mode 2, smooth", 5_000, partial(_nie_wager, mode=2)),
)

#: Worlds that had no part in those choices. Tuning on them would spoil them as a test.
HELD_ASIDE = (
    World("causalml logistic", 30_000, _causalml_logistic),
    World("causalml mode 4, unrelated arms", 5_000, partial(_nie_wager, mode=4)),
    World("Segments with gaps, 30% treated", 30_000, _segments),
)
