"""Lab 4: a hotel chain holds a contest to choose who is offered a free room upgrade."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from scipy.special import expit
from scipy.stats import rankdata

from course_utils import metrics
from course_utils.checks import results
from course_utils.checks.exercise import Draw, Finding, Step

# ---- The world

TREATED_SHARE, ROWS = 0.6, 6_000
FEATURES = ["past_stays", "business", "nights", "weeks_ahead", "rooms_viewed"]
OBSERVED = ["offered", "booked"]
TEAMS = ["agency", "loyalty", "pricing", "research"]
#: The rarest result that a step asks for comes about once in a few hundred trials.
MOST_REPEATS = 10_000


def people(rng: np.random.Generator, campaign: str) -> pd.DataFrame:
    """Guests' features, with their true probability `p0` of booking with no offer, and `uplift`."""
    guests = pd.DataFrame(
        {
            "past_stays": rng.integers(0, 9, ROWS),
            "business": (rng.random(ROWS) < 0.25).astype(int),
            "nights": rng.integers(1, 8, ROWS),
            "weeks_ahead": rng.integers(0, 13, ROWS),
            "rooms_viewed": rng.integers(1, 7, ROWS),
        },
        index=pd.Index(200_000 + rng.choice(700_000, ROWS, replace=False), name="guest_id"),
    )
    # Long holidays and short business trips are the bookings that guests shop around for.
    undecided = (guests["business"] == 1) == (guests["nights"] <= 2)
    p0 = 0.08 + 0.5 * expit(guests["past_stays"] - 4.5) + 0.3 * ~undecided
    uplift = {
        "upgrade": 0.44 * undecided - 0.04,
        "breakfast": 0.01 * guests["weeks_ahead"] - 0.01,
        "points": 0.3 * p0,  # a response model is hard to beat here
    }[campaign]
    p0 = 0.8 * p0 if campaign == "points" else p0
    return guests.assign(p0=p0, uplift=uplift, p=p0 + TREATED_SHARE * uplift)


def randomise(rng: np.random.Generator, guests: pd.DataFrame) -> dict[str, np.ndarray]:
    offered = rng.random(ROWS) < TREATED_SHARE
    booked = rng.random(ROWS) < guests["p0"].to_numpy() + offered * guests["uplift"].to_numpy()
    return {"offered": offered.astype(int), "booked": booked.astype(int)}


@lru_cache(maxsize=2)
def trial(seed: int, campaign: str) -> pd.DataFrame:
    """A campaign's trial, still with the truth."""
    rng = np.random.default_rng([4, seed, *campaign.encode()])
    guests = people(rng, campaign)
    return guests.assign(**randomise(rng, guests))


def entries(rng: np.random.Generator, guests: pd.DataFrame, noise: dict[str, float]) -> Any:
    """Simulated models' scores: the truth plus noise, in units of its own standard deviation."""
    scores = {}
    for name, size in noise.items():
        truth = guests["p" if name == "response" else "uplift"]
        standard = (truth - truth.mean()) / truth.std() + size * rng.normal(size=ROWS)
        scores[name] = truth.mean() + truth.std() * standard / (1 + size**2)
    return pd.DataFrame(scores)


class Standings:
    """A quick approximation of each entry's area above random, for choosing among trials."""

    def __init__(self, ranks: np.ndarray, offered: np.ndarray, booked: np.ndarray) -> None:
        self.ranks = ranks
        self.label = (booked - booked.mean()) * (offered - TREATED_SHARE) / offered.var()
        self.area = self.label @ ranks / ROWS
        self.order = np.argsort(-self.area)

    def z(self, first: int, second: int) -> float:
        """The paired gap between two entries, in standard errors."""
        terms = self.label * (self.ranks[:, first] - self.ranks[:, second])
        return terms.mean() / terms.std() * ROWS**0.5

    def clearly_won(self) -> bool:
        """Whether every usual measure of a ranking would name the same winner."""
        return self.z(*self.order[:2]) > 1


def scored(
    rng: np.random.Generator,
    campaign: str,
    noise: dict[str, float],
    wanted: Callable[[Standings], bool] = lambda _: True,
) -> tuple[pd.DataFrame, Standings]:
    """New guests with the entries' scores. The trial is repeated until its result is `wanted`."""
    guests = people(rng, campaign)
    scores = entries(rng, guests, noise)
    ranks = rankdata(scores, axis=0) / ROWS - 0.5
    for _ in range(MOST_REPEATS):
        observed = randomise(rng, guests)
        if wanted(standings := Standings(ranks, **observed)):
            return scores.assign(**observed)[[*OBSERVED, *noise]], standings
    raise RuntimeError("The wanted result is too rare in this world.")


def area(table: pd.DataFrame, name: str, against: str | None = None) -> metrics.Estimate:
    data = {"y": table["booked"], "treatment": table["offered"], "score": table[name]}
    return (
        metrics.compare(**data, against=table[against]) if against else metrics.uplift_area(**data)
    )


CONTEST = {"response": 0.1, "agency": 2.5, "loyalty": 1.3, "pricing": 0.6, "research": 0.65}
SEARCH = {"response": 0.1} | {f"model_{number:02}": 8.0 for number in range(1, 31)}


@lru_cache(maxsize=2)
def validation(seed: int) -> pd.DataFrame:
    return scored(np.random.default_rng([4, seed, 2]), "upgrade", CONTEST)[0]


def practice() -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng([4, 0, 0])
    return {
        "trial": trial(0, "upgrade")[FEATURES + OBSERVED],
        "breakfast": trial(0, "breakfast")[FEATURES + OBSERVED],
        "valid": validation(0),
        "test": scored(rng, "upgrade", CONTEST)[0],
        "search_valid": scored(rng, "upgrade", SEARCH)[0],
        "search_test": scored(rng, "upgrade", SEARCH)[0],
    }


# ---- L4.1: two entries, scored out of fold

#: A linear T-learner reaches about 0.5, boosted trees more, and unpruned trees under 0.3.
CORRELATION_MARK = 0.4
#: Out-of-fold scores stay within 4 standard errors of no link with their own rows' noise.
LEAK_Z = 6
SEEN = (
    "These scores come from a model that has seen the guests whom it scores. Split the rows into "
    "folds, and score each fold only with models that were fitted on the other folds."
)


def saw_its_rows(scores: pd.Series, truth: pd.DataFrame, noise: pd.Series) -> bool:
    """One model gives guests with equal features equal scores, and different folds' models do not.

    A model of each fold's own rows passes that test, but follows the noise in their outcomes.
    """
    spread = scores.groupby([truth[name] for name in FEATURES]).std()
    return spread.max() < 1e-9 or results.correlation(scores, noise) * ROWS**0.5 > LEAK_Z


def judge_entries(result: Any, truth: pd.DataFrame) -> Finding:
    table = results.table(result, ["response", "uplift"], truth.index)
    response, uplift = table["response"], table["uplift"]
    rates = [truth["p0"], truth["p"], truth["p0"] + truth["uplift"]]  # any arm's is a fair target
    with_rate = max(results.correlation(response, rate) for rate in rates)
    with_uplift = results.correlation(uplift, truth["uplift"])
    comparison = (
        f"Your `response` has a correlation of {with_rate:.2f} with the true probability of "
        f"booking, and your `uplift` has {with_uplift:.2f} with the true uplift; both need "
        f"{CORRELATION_MARK}, from models that did not see the rows."
    )
    noise = truth["booked"] - truth["p0"] - truth["offered"] * truth["uplift"]
    side = truth["offered"] - TREATED_SHARE
    if min(np.ptp(response), np.ptp(uplift)) < 1e-9:
        diagnosis = "One column has the same score for every guest."
    elif response.isin([0, 1]).all() or uplift.isin([-1, 0, 1]).all():
        diagnosis = "These are predicted classes. Use `predict_proba` for the response model."
    elif saw_its_rows(response, truth, noise):
        diagnosis = f"Look at `response`. {SEEN} Leave `booked` out of the features."
    elif saw_its_rows(uplift, truth, noise * side):
        diagnosis = f"Look at `uplift`. {SEEN}"
    elif abs(results.correlation(response, side)) * ROWS**0.5 > LEAK_Z:
        diagnosis = "Your response model uses `offered`. A score must come before the offer does."
    elif with_uplift < -CORRELATION_MARK:
        diagnosis = "The uplift's sign is reversed. It is the offered rate minus the control rate."
    elif with_rate < -CORRELATION_MARK:
        diagnosis = (
            "`response` is the probability of not booking. Take column 1 of `predict_proba`."
        )
    elif with_rate < 0.15:
        diagnosis = (
            "The scores are unrelated to the guests. Are the rows out of order? Write each fold's "
            "scores back to that fold's own positions."
        )
    elif with_uplift < CORRELATION_MARK and abs(results.correlation(response, uplift)) > 0.8:
        diagnosis = (
            "Your `uplift` follows the probability of booking. An S-learner does that when it "
            "cannot combine the treatment with the features, so use trees or a T-learner."
        )
    elif min(with_rate, with_uplift) < CORRELATION_MARK:
        diagnosis = (
            "A model is too noisy or too simple. Try a T-learner of boosted trees of depth 3, with "
            "all five features."
        )
    else:
        diagnosis = ""
    if diagnosis and min(with_rate, with_uplift) >= CORRELATION_MARK:
        comparison = "Both correlations are high enough, but the scores have another problem."
    return Finding(not diagnosis, comparison, diagnosis, with_uplift)


# ---- L4.2 and L4.3: the league table, and its gaps


def roc_auc(table: pd.DataFrame, name: str) -> float:
    ranks = table[name].rank().groupby(table["booked"]).mean()
    return 0.5 + (ranks[1] - ranks[0]) / len(table)


def qini(table: pd.DataFrame, name: str, y: str = "booked", treatment: str = "offered") -> float:
    return metrics.qini_coefficient(y=table[y], treatment=table[treatment], score=table[name])


def judge_league(result: Any, valid: pd.DataFrame) -> Finding:
    names = pd.Index(CONTEST, name="entry")
    table = results.table(result, ["roc_auc", "qini"], names)

    def each(measure: Callable[..., float], *arguments: str) -> np.ndarray:
        return np.array([measure(valid, name, *arguments) for name in names])

    def near(column: str, values: np.ndarray) -> bool:
        return np.allclose(table[column], values, rtol=0, atol=0.0011)  # three decimals are enough

    wanted = {"roc_auc": each(roc_auc), "qini": each(qini)}
    for column, values in wanted.items():
        if near(column, values):
            continue
        if column == "roc_auc":
            diagnosis = "Use `roc_auc_score` with `booked` and the entry's scores, on all the rows."
        elif near(column, each(qini, "offered", "booked")):
            diagnosis = (
                "The outcome and the treatment are swapped. scikit-uplift's order is "
                "(y_true, uplift, treatment), so pass them by keyword."
            )
        elif results.correlation(table[column], values) > 0.95:
            diagnosis = (
                "This is a related metric on another scale, such as causalml's `qini_score`, the "
                "AUUC or `uplift_area`. Use scikit-uplift's `qini_auc_score`, with its defaults."
            )
        else:
            diagnosis = "Give `qini_auc_score` the outcome, one entry's scores and the treatment."
        comparison = (
            f"For the entries {list(names)}, your `{column}` is {table[column].round(3).tolist()}, "
            f"but this data gives {values.round(3).tolist()}."
        )
        return Finding(False, comparison, diagnosis)
    best = {column: names[values.argmax()] for column, values in wanted.items()}
    return Finding(
        True,
        f"On the check's data, `{best['roc_auc']}` has the best ROC AUC, and `{best['qini']}` has "
        "the best Qini coefficient.",
    )


#: A bootstrap of 200 draws gives a margin within 20% of the formula's.
MARGIN_TOLERANCE = 0.2


def margin(estimate: metrics.Estimate) -> float:
    return (estimate.high - estimate.low) / 2


def gap_draws(seed: int) -> list[Draw]:
    valid = validation(seed)
    leaders = ["pricing", "research"]  # two, so that the function must use its argument
    return [Draw({"valid": valid, "leader": name}, (valid, name)) for name in leaders]


def judge_gaps(result: Any, truth: tuple[pd.DataFrame, str]) -> Finding:
    valid, leader = truth
    rivals = pd.Index([name for name in CONTEST if name != leader], name="entry")
    if isinstance(result, pd.DataFrame):  # a row for the leader itself does no harm
        result = result[result.get("entry", result.index) != leader]
    table = results.table(result, ["gap", "margin"], rivals)
    paired = [area(valid, name, leader) for name in rivals]
    gaps, margins = np.array([(each.value, margin(each)) for each in paired]).T

    def near_gaps(values: np.ndarray) -> bool:
        return bool((abs(table["gap"] - values) <= 0.001 + 0.03 * abs(values)).all())

    def near_margins(values: np.ndarray) -> bool:
        return np.allclose(table["margin"], values, rtol=MARGIN_TOLERANCE, atol=0.0002)

    if not near_gaps(gaps):
        column, wanted = "gap", gaps
        slips = {
            "The sign is reversed. `gap` is the entry's area minus the leader's.": -gaps,
            "Give decimals, so that 1 point is 0.01.": 100 * gaps,
            "These are differences in the Qini coefficient. Use `metrics.uplift_area`.": (
                np.array([qini(valid, name) for name in rivals]) - qini(valid, leader)
            ),
        }
        named = [text for text, values in slips.items() if near_gaps(values)]
        named.append("Subtract the area above random of `leader` from each other entry's.")
    elif not near_margins(margins):
        column, wanted = "margin", margins
        alone = np.array([margin(area(valid, name)) for name in rivals])
        own = margin(area(valid, leader))
        unpaired = (
            "These margins of error come from the entries' separate intervals. Both were measured "
            "on the same guests and share their noise, so compare them as a pair."
        )
        slips = {
            "That is one standard error. `margin` is 1.96 of them.": margins / 1.96,
            "That is the interval's whole width. `margin` is half of it.": 2 * margins,
        }
        named = [text for text, values in slips.items() if near_margins(values)]
        named += [unpaired] * any(map(near_margins, [np.hypot(alone, own), alone + own, alone]))
        named.append("Use a paired interval: `metrics.compare`, or 500 or more bootstrap samples.")
    else:
        return Finding(True, "The differences and their intervals agree with a paired comparison.")
    comparison = (
        f"With {leader!r} as the leader, your `{column}` for {list(rivals)} is "
        f"{table[column].round(4).tolist()}, but this data gives {wanted.round(4).tolist()}."
    )
    return Finding(False, comparison, named[0])


# ---- L4.4: tuning

SIZES = [2, 6, 31]
FINAL_MODEL: dict[str, Any] = {"n_estimators": 40, "learning_rate": 0.2, "n_jobs": 1, "verbose": -1}
#: The best size is usually ahead by half or more, so this allows only for a rare near tie.
ERROR_RATIO = 1.15


def tuning_draws(seed: int) -> list[Draw]:
    """Each size's true error, when it is fitted to DR pseudo-outcomes of the whole trial."""
    draws = []
    for campaign in ["upgrade", "breakfast"]:
        rows = trial(seed, campaign)
        noise = rows["booked"] - rows["p0"] - rows["offered"] * rows["uplift"]
        weight = (rows["offered"] - TREATED_SHARE) / (TREATED_SHARE * (1 - TREATED_SHARE))
        X, label, errors = rows[FEATURES], rows["uplift"] + weight * noise, {}
        for size in SIZES:
            model = LGBMRegressor(num_leaves=size, **FINAL_MODEL).fit(X, label)
            errors[size] = ((model.predict(X) - rows["uplift"]) ** 2).mean() ** 0.5
        inputs = {"trial": rows[FEATURES + OBSERVED], "sizes": SIZES}
        draws.append(Draw(inputs, (campaign, errors)))
    return draws


def judge_size(result: Any, truth: tuple[str, dict[int, float]]) -> Finding:
    campaign, errors = truth
    size = results.number(result)
    if size not in errors:
        raise results.ResultError(f"Return one of the sizes {SIZES}, and not its position or loss.")
    error, best = errors[int(size)], min(errors, key=errors.__getitem__)
    comparison = (
        f"For the {campaign} offer you chose {size:.0f} leaves, whose root mean squared error "
        f"against the true uplift is {error:.3f}; the best size has {errors[best]:.3f}, and up to "
        f"{ERROR_RATIO * errors[best]:.3f} passes."
    )
    if size < best:
        diagnosis = (
            "These trees are too small for this offer. Tune on the DR pseudo-outcomes, not on "
            "`booked`, and take the size with the lowest held-out squared error."
        )
    elif size == max(SIZES):
        diagnosis = (
            "The largest trees always win on the rows that they were fitted to, so use held-out "
            "rows. Take the lowest loss, which is the highest `neg_mean_squared_error`."
        )
    else:
        diagnosis = (
            "These trees are too large for this offer. Tune on the DR pseudo-outcomes, not on "
            "`booked`, and cross-validate, since one small validation set is too noisy."
        )
    return Finding(error <= ERROR_RATIO * errors[best], comparison, diagnosis, error / errors[best])


# ---- L4.5: the winner, and its honest area


def search_draws(seed: int) -> list[Draw]:
    """A search in which the validation set, the test set and both together have other winners."""
    rng = np.random.default_rng([4, seed, 5])
    valid, first = scored(rng, "upgrade", SEARCH, Standings.clearly_won)
    winner = first.order[0]

    def differs(second: Standings) -> bool:
        fall = (first.area - second.area)[winner]
        return fall > 0.004 and winner not in [second.order[0], (first.area + second.area).argmax()]

    test = scored(rng, "upgrade", SEARCH, differs)[0]
    return [Draw({"valid": valid, "test": test}, (valid, test))]


def judge_report(result: Any, truth: tuple[pd.DataFrame, pd.DataFrame]) -> Finding:
    valid, test = truth
    name, *numbers = results.parts(result, ["winner", "value", "low", "high"])
    name = results.word(name, list(SEARCH), "`winner`")
    value, low, high = (results.number(x, "Each of `value`, `low` and `high`") for x in numbers)
    both = pd.concat([valid, test], ignore_index=True)

    def winner_on(table: pd.DataFrame) -> str:
        return max(SEARCH, key=lambda entry: area(table, entry).value)

    if name != (winner := winner_on(valid)):
        if name == "response":
            diagnosis = "That entry has the best ROC AUC, which is about booking and not uplift."
        elif name in [winner_on(test), winner_on(both)]:
            diagnosis = (
                "The test set helped to choose this winner, so no rows are left to evaluate it "
                "fairly. Choose on the validation set alone."
            )
        else:
            diagnosis = "Choose the entry with the largest area above random on the validation set."
        return Finding(False, f"You chose {name}, but by the rules {winner} wins.", diagnosis)

    def near(estimate: metrics.Estimate) -> bool:
        return abs(value - estimate.value) <= 0.001

    fair = area(test, name)
    comparison = (
        f"You report {value:.4f} ({low:.4f} to {high:.4f}) for {name}; a fair estimate is "
        f"{fair.value:.4f} ({fair.low:.4f} to {fair.high:.4f})."
    )
    if near(fair):
        ends = np.array([value - low, high - value]) / margin(fair)
        passed = bool((abs(ends - 1) <= 1.5 * MARGIN_TOLERANCE).all())
        return Finding(passed, comparison, "Give the 95% interval of the area on the test set.")
    if near(area(valid, name)) or near(area(both, name)):
        diagnosis = (
            "This area includes the rows that chose the winner, so it includes the winner's luck. "
            "Report the area on the test set alone."
        )
    else:
        diagnosis = "Report the winner's area above random on the test set, as a decimal."
    return Finding(False, comparison, diagnosis)


# ---- L4.6: the decision


def teams(response: float, *others: float) -> dict[str, float]:
    return dict(zip(["response", *TEAMS], [response, *others], strict=True))


def decision_draws(seed: int) -> list[Draw]:
    """Five contests. In each, one shortcut leads to another decision than the rules do."""
    rng = np.random.default_rng([4, seed, 6])
    draws = []

    def add(
        campaign: str,
        noise: dict,
        on_test: Callable,
        switch: bool,
        diagnosis: str,
        on_valid: Callable = lambda valid, winner: True,
    ) -> None:
        def decided(first: Standings) -> bool:
            return first.clearly_won() and first.order[0] != 0 and on_valid(first, first.order[0])

        valid, first = scored(rng, campaign, noise, decided)
        winner = first.order[0]
        test = scored(rng, campaign, noise, lambda second: on_test(second, winner))[0]
        truth = (test, list(noise)[winner], switch, diagnosis)
        draws.append(Draw({"valid": valid, "test": test}, truth))

    def another_is_lucky(test: Standings, winner: int) -> bool:
        return test.z(winner, 0) < 0 and test.order[0] != 0 and test.z(test.order[0], 0) > 2.3

    def response_wins(each: Standings) -> bool:
        return each.clearly_won() and each.order[0] == 0

    level = teams(1, 1, 1, 1, 1)
    add(
        "upgrade",
        CONTEST,
        lambda test, winner: test.z(winner, 0) > 3,
        switch=True,
        diagnosis="A challenger is clearly better here. Compare by area, not by ROC AUC.",
    )
    add(
        "points",
        level,
        lambda test, winner: 0.3 < test.z(winner, 0) < 1.5,
        switch=False,
        diagnosis="The winner's difference from the response model is within the noise. Its "
        "interval must lie above zero on the test set alone. Winning on the validation set is not "
        "enough, and neither is an area above zero.",
        on_valid=lambda valid, winner: valid.z(winner, 0) > 2.7,  # luck that the test set removes
    )
    add(
        "points",
        level,
        another_is_lucky,
        switch=False,
        diagnosis="Only the validation set's winner may be tested. Trying every entry on the test "
        "set finds a lucky one.",
    )
    add(
        "points",
        teams(0.5, 2, 0.2, 2, 2),
        lambda test, winner: 2.3 < test.z(winner, 0) < 2.8,
        switch=True,
        diagnosis="Each entry's own interval is too wide to decide this. The two entries scored "
        "the same guests, so put a paired interval on their difference.",
        # The entry most like the response model, for which pairing narrows the interval most.
        on_valid=lambda valid, winner: TEAMS[winner - 1] == "loyalty",
    )
    behind = teams(0.1, 2, 2, 2, 2)
    valid, test = (scored(rng, "points", behind, response_wins)[0] for _ in range(2))
    diagnosis = "A response model can be the best entry. Keep it when it is."
    return [*draws, Draw({"valid": valid, "test": test}, (test, "response", False, diagnosis))]


def judge_decision(result: Any, truth: tuple[pd.DataFrame, str, bool, str]) -> Finding:
    test, winner, switch, diagnosis = truth
    given, right = results.word(result, list(CONTEST)), winner if switch else "response"
    if given == right:
        return Finding(True, "Your decision follows the rules in all five contests.")
    comparison = f"In one contest you chose {given}, but the rules give {right}."
    if winner != "response":
        comparison += (
            f" On the validation set {winner} won. On the test set, its area minus the response "
            f"model's is {area(test, winner, 'response'):.4f}."
        )
    if given not in ["response", winner]:
        diagnosis = (
            "That entry did not win on the validation set. Choose there, and use the test set "
            "only to compare that one winner with the response model."
        )
    return Finding(False, comparison, diagnosis)


# ---- The steps

ERRORS = {
    "feature names|number of features|features, but|Feature shape": (
        "The model was fitted on other columns than it was asked to score. Leave `offered` and "
        "`booked` out of the features."
    ),
    "not in index|None of \\[": "Folds are row positions, but the index holds ids. Use `.iloc`.",
    "p must be|'float' object has no|array is 0-dimensional": (
        "causalml needs `p` as an array with a value for each row: `np.full(len(trial), 0.6)`."
    ),
    "binary": "An outcome or a treatment was given scores. Pass each argument by keyword.",
}

EXERCISES = {
    "L4.1": Step(
        draws=lambda seed: [
            Draw({"trial": trial(seed, "upgrade")[FEATURES + OBSERVED]}, trial(seed, "upgrade"))
        ],
        judge=judge_entries,
        errors=ERRORS,
        hints=[
            "Loop over `KFold(5, shuffle=True).split(trial)`. Each turn gives the positions of the "
            "rows to fit on, and of the rows to score.",
            "Make two arrays of zeros before the loop. In each turn, fit both models on "
            "`trial.iloc[fit]`, and write their scores to the positions of the other rows.",
            "The response model is a classifier of `booked` on the five features. For the uplift, "
            "wrap two `LGBMClassifier(max_depth=3)` in `TwoModels`.",
        ],
    ),
    "L4.2": Step(
        draws=lambda seed: [Draw({"valid": validation(seed)}, validation(seed))],
        judge=judge_league,
        errors=ERRORS,
        hints=[
            "The entries are `valid.columns.drop(['offered', 'booked'])`. Loop over them.",
            "Call `roc_auc_score(valid['booked'], valid[name])` and `qini_auc_score(y_true=..., "
            "uplift=..., treatment=...)`.",
        ],
    ),
    "L4.3": Step(
        draws=gap_draws,
        judge=judge_gaps,
        errors=ERRORS,
        hints=[
            "All the entries scored the same guests, so the comparison must be paired.",
            "`metrics.compare(y=, treatment=, score=, against=)` returns an estimate with `value`, "
            "`low` and `high`. The leader's scores go in `against`.",
        ],
    ),
    "L4.4": Step(
        draws=tuning_draws,
        judge=judge_size,
        errors=ERRORS,
        hints=[
            "Once each guest has a DR pseudo-outcome, this is ordinary regression: the DR loss is "
            "the mean squared error against those labels, on held-out rows.",
            "`compute_dr_pseudo_outcomes(X, treatment=, y=, p=np.full(len(trial), 0.6), learner=)` "
            "makes the labels. Give it `X` as an array, and a small `LGBMRegressor`.",
            "Use `GridSearchCV(final_model(2), {'num_leaves': sizes}, "
            "scoring='neg_mean_squared_error')`, and read its `best_params_`.",
        ],
    ),
    "L4.5": Step(
        draws=search_draws,
        judge=judge_report,
        errors=ERRORS,
        hints=[
            "The best of 31 results is also the luckiest. Which guests had no part in the choice?",
            "Find the entry with the largest `metrics.uplift_area(...).value` on `valid`. Then "
            "call `metrics.uplift_area` once on `test`, for that entry.",
        ],
    ),
    "L4.6": Step(
        draws=decision_draws,
        judge=judge_decision,
        errors=ERRORS,
        hints=[
            "Read the three rules at the top again. Each set of guests has one job.",
            "Choose the winner on `valid`. If it is not 'response', compare the two on `test` with "
            "`metrics.compare`, and look at the lower end of the interval.",
        ],
    ),
}
