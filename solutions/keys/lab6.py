"""Lab 6: a language app has three offers for its free users, few of whom ever subscribe."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from course_utils import targeting
from course_utils.checks import results
from course_utils.checks.exercise import Draw, Finding, Step
from course_utils.checks.results import ResultError

# ---- The world

TRIAL_ROWS, HOLDOUT_ROWS, NEW_ROWS = 300_000, 150_000, 10_000
#: The arms are unequal, and not in alphabetical order, so that ignoring either fact shows.
SHARES = {"nothing": 0.4, "workbook": 0.3, "discount": 0.18, "tutor": 0.12}
ARMS, OFFERS = list(SHARES), pd.Index(list(SHARES)[1:], name="offer")
MARGIN, KEEP = 200, 0.1
TERMS = pd.DataFrame({"contact_cost": [0.5, 0.05, 9], "discount": [0, 60, 0]}, OFFERS)
#: Choosing each user's offer by value fails at the first, and by value per dollar at the second.
BUDGETS = (2_000, 30_000)
#: More than all the profitable offers cost, so that a plan must stop by itself.
AMPLE_BUDGET = 100_000
FEATURES = ["lessons", "level", "price_views", "weeks", "desktop"]


def people(rng: np.random.Generator, rows: int, first_id: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Users' features, newest user first, and their true probabilities of subscribing by arm."""
    lessons, level = rng.integers(0, 31, rows), rng.integers(1, 7, rows)
    views, weeks = rng.poisson(0.6, rows).clip(max=4), np.sort(rng.integers(1, 53, rows))
    desktop = rng.binomial(1, 0.3, rows)
    ids = pd.Index(first_id + rng.choice(1_000_000, rows, replace=False), name="user_id")
    p0 = expit(-5.9 + 0.05 * lessons + 0.55 * views + 0.3 * desktop - 0.015 * weeks)
    active = expit((lessons - 17) / 2.5)
    uplifts = [
        0,
        0.03 * active,
        0.085 * (1 - 0.4**views) * expit((3.5 - level) / 0.5),
        0.19 * active * expit((level - 3) / 0.6),
    ]
    features = dict(zip(FEATURES, [lessons, level, views, weeks, desktop], strict=True))
    probabilities = {arm: p0 + uplift for arm, uplift in zip(ARMS, uplifts, strict=True)}
    return pd.DataFrame(features, ids), pd.DataFrame(probabilities, ids)


def experiment(rng: np.random.Generator, users: pd.DataFrame, true: pd.DataFrame) -> pd.DataFrame:
    arm = rng.choice(len(ARMS), len(users), p=list(SHARES.values()))
    subscribed = rng.random(len(users)) < picked(true, arm)
    return users.assign(offer=names(arm), subscribed=subscribed.astype(int))


def names(arm: np.ndarray) -> np.ndarray:
    return np.array(ARMS, dtype=object)[arm]


def picked(table: pd.DataFrame, arm: np.ndarray) -> np.ndarray:
    """Each row's entry in the column of its arm."""
    return table.to_numpy()[np.arange(len(table)), arm]


class Campaign(NamedTuple):
    """Net values and expected costs, with a column for each arm, and the most to spend."""

    value: pd.DataFrame
    cost: pd.DataFrame
    budget: float

    @classmethod
    def of(cls, probabilities: pd.DataFrame, budget: float) -> "Campaign":
        terms = TERMS.reindex(ARMS, fill_value=0)
        cost = probabilities * terms["discount"] + terms["contact_cost"]
        value = MARGIN * probabilities.sub(probabilities["nothing"], axis=0) - cost
        return cls(value, cost, budget)

    def best(self) -> np.ndarray:
        offers = {"value": self.value[OFFERS], "cost": self.cost[OFFERS]}
        return targeting.allocate(**offers, budget=self.budget)

    def offer_first(self, score: pd.DataFrame) -> np.ndarray:
        """The shortcut: fix each user's offer by its score, and then cut the list."""
        arm = score[OFFERS].to_numpy().argmax(axis=1) + 1
        value, cost = picked(self.value, arm), picked(self.cost, arm)
        return arm * targeting.select(value=value, cost=cost, budget=self.budget)

    def profit(self, plan: np.ndarray) -> float:
        return picked(self.value, plan).sum()

    def spend(self, plan: np.ndarray) -> float:
        return picked(self.cost, plan).sum()

    def mix(self, plan: np.ndarray) -> np.ndarray:
        """What the plan spends on each arm."""
        return np.bincount(plan, picked(self.cost, plan), minlength=len(ARMS))


@lru_cache(maxsize=1)
def world(seed: int) -> dict[str, pd.DataFrame]:
    """The tables that a learner may see, and `truth`, which they may not."""
    rng = np.random.default_rng([6, seed])
    trial = experiment(rng, *people(rng, TRIAL_ROWS, 1_000_000))
    users, truth = people(rng, NEW_ROWS, 5_000_000)
    later, later_truth = people(rng, HOLDOUT_ROWS, 3_000_000)

    def predicted(true: pd.DataFrame) -> pd.DataFrame:
        """A colleague's predictions, each wrong by about a tenth of itself."""
        return (true * rng.lognormal(0, 0.1, true.shape)).round(5)

    plan = Campaign.of(predicted(later_truth), 1.5 * HOLDOUT_ROWS).best()
    holdout = experiment(rng, later, later_truth)[["offer", "subscribed"]]
    return {
        "trial": trial,
        "terms": TERMS,
        "sample": trial[(trial["subscribed"] == 1) | (rng.random(TRIAL_ROWS) < KEEP)],
        "users": users,
        "predicted": predicted(truth),
        "holdout": holdout.assign(planned=names(plan)),
        "truth": truth,
    }


def practice() -> dict[str, pd.DataFrame]:
    return {name: table for name, table in world(0).items() if name != "truth"}


def tables(seed: int, *wanted: str) -> dict[str, Any]:
    return {name: world(seed)[name] for name in wanted}


# ---- L6.1: each offer against the control


def effect_draws(seed: int) -> list[Draw]:
    trial = world(seed)["trial"]
    return [Draw({"trial": trial}, trial.groupby("offer")["subscribed"].agg(["sum", "size"]))]


def judge_effects(result: Any, counts: pd.DataFrame) -> Finding:
    if isinstance(result, pd.DataFrame):  # a row for the control arm does no harm
        result = result.drop(index="nothing", errors="ignore")
    table = results.table(result, ["subscribers", "uplift", "margin_of_error"], OFFERS)
    events, size = counts["sum"], counts["size"]
    rate = events / size
    variance = rate * (1 - rate) / size
    uplift, margin = rate - rate["nothing"], 1.96 * (variance + variance["nothing"]) ** 0.5
    # Each column's right value, its relative tolerance, what mistakes give, and general advice.
    columns = {
        "subscribers": (
            events,
            0,
            {"That is the number of users. Count only those who subscribed.": size},
            "Count the users in each offer's arm who subscribed.",
        ),
        "uplift": (
            uplift,
            0.01,
            {
                "You compared each offer with everyone else, and most of those had another offer. "
                "Compare it with the control arm only.": (
                    rate - (events.sum() - events) / (size.sum() - size)
                ),
                "That is the offer's own rate. Subtract the control arm's.": rate,
                "You ignored the arm sizes. Divide each arm's subscribers by its own size.": (
                    (events - events["nothing"]) / size
                ),
                "Give decimals, so that 1 point is 0.01.": 100 * uplift,
                "The sign is reversed. Subtract the control arm's rate from the offer's.": -uplift,
            },
            "Subtract the control arm's rate from each offer's, and do not round.",
        ),
        "margin_of_error": (
            margin,
            0.03,
            {
                "That is one standard error. A 95% interval reaches 1.96 of them.": margin / 1.96,
                "That is the interval's whole width. Give half of it.": 2 * margin,
            },
            "Each of the two arms adds its own variance, divided by that arm's own size.",
        ),
    }
    for column, (right, tolerance, slips, advice) in columns.items():
        matches = [
            text
            for text, values in ({"": right} | slips).items()
            if np.allclose(table[column], values[OFFERS], rtol=tolerance, atol=5e-5)
        ]
        if "" not in matches:
            comparison = (
                f"For {', '.join(OFFERS)}, your `{column}` is {table[column].round(5).tolist()}, "
                f"but this data gives {right[OFFERS].round(5).tolist()}."
            )
            return Finding(False, comparison, [*matches, advice][0])
    return Finding(True, "All three columns agree with the data.")


# ---- L6.2: undersampling

#: A random sample strays this many standard errors from its expected size once in two million.
STRAY = 5


def sampling_draws(seed: int) -> list[Draw]:
    trial = world(seed)["trial"][::5]
    cases = [{"trial": trial, "keep": keep} for keep in (KEEP, 0.04)]
    return [Draw(case, case) for case in cases]


def judge_sample(result: Any, case: dict[str, Any]) -> Finding:
    trial, keep = case["trial"], case["keep"]
    if not isinstance(result, pd.DataFrame) or not {*trial, "weight"} <= set(result):
        raise ResultError(
            "Your result should be a DataFrame with the trial's columns and `weight`."
        )
    kept = results.chosen(result, trial.index)
    weight = results.scores(result["weight"], result.index, "`weight`")
    subscribed = results.scores(result["subscribed"], result.index, "`subscribed`") == 1
    event = trial["subscribed"] == 1
    comparison = (
        f"With keep = {keep}, you kept {kept[event].mean():.1%} of the subscribers and "
        f"{kept[~event].mean():.1%} of the others."
    )

    def is_fair(groups: Any) -> bool:
        others = pd.Series(kept[~event]).groupby(np.asarray(groups)[~event]).agg(["mean", "size"])
        return all(abs(others["mean"] - keep) < STRAY * (keep * (1 - keep) / others["size"]) ** 0.5)

    if not kept[event].all():
        diagnosis = "Keep every subscriber. They are the scarce evidence."
    elif not is_fair(event):
        diagnosis = "The share of the other users that you keep should be the argument `keep`."
    elif not is_fair(trial["weeks"] // 10):
        diagnosis = "The table is sorted, so its first rows are not typical. Choose rows at random."
    elif not is_fair(trial["offer"]):
        diagnosis = "Keep the same share of the other users in every arm, whatever its size."
    elif not np.allclose(weight, np.where(subscribed, 1, 1 / keep), rtol=0.15):
        comparison += f" Your weights run from {weight.min():.3g} to {weight.max():.3g}."
        diagnosis = (
            "A weight is the number of users that a row represents. A subscriber represents one, "
            "and each other row also represents those like it that were dropped."
        )
    else:
        return Finding(True, f"{comparison} The weights restore the trial.")
    return Finding(False, comparison, diagnosis)


# ---- L6.3: a probability for each user and arm

#: The share of the squared error of each offer's average effect that a model must remove.
EXPLAINED_MARK = 0.4
#: An arm's mean prediction may be this far from the truth, as a share of it.
MEAN_TOLERANCE = 0.2
UNCORRECTED = (
    "The sample has far more subscribers than real life, and a model fitted to it predicts too "
    "many. Correct each arm's probability for `keep`, or fit with weights."
)
NOISY = (
    "The model is too noisy or too simple. An arm has only 1,000 to 2,000 subscribers or so, and "
    "boosting's default settings learn their noise, above all with weights. Try trees of depth 2 "
    "or 3, with `reg_lambda=10`."
)


def probability_draws(seed: int) -> list[Draw]:
    return [Draw(tables(seed, "sample", "users") | {"keep": KEEP}, world(seed)["truth"])]


def judge_probabilities(result: Any, truth: pd.DataFrame) -> Finding:
    table = results.table(result, ARMS, truth.index)
    uplift, true = (p[OFFERS].sub(p["nothing"], axis=0) for p in (table, truth))
    explained = 1 - ((uplift - true) ** 2).mean().sum() / true.var(ddof=0).sum()
    ratio = table.mean() / truth.mean()
    worst = (ratio - 1).abs().idxmax()
    calibrated = abs(ratio[worst] - 1) <= MEAN_TOLERANCE
    comparison = (
        f"The level {'passes' if calibrated else 'fails'}. Your least accurate mean is for "
        f"`{worst}`: {table[worst].mean():.2%}, which is {ratio[worst]:.2f} times the true mean; "
        f"{1 - MEAN_TOLERANCE} to {1 + MEAN_TOLERANCE} times passes.\n"
        f"The uplifts {'pass' if explained >= EXPLAINED_MARK else 'fail'}. Their R² is "
        f"{np.floor(100 * explained) / 100:.2f}; {EXPLAINED_MARK} passes; predicting each offer's "
        "average effect for everyone gives 0."
    )
    closest = [results.resembles(table[arm], dict(truth.items())) for arm in ARMS]
    if table.isin([0, 1]).all(axis=None):
        diagnosis = "These are predicted classes. Use `predict_proba`."
    elif table.max(axis=None) > 1 and ratio.min() > 50:
        diagnosis = "Give decimals, so that 1% is 0.01."
    elif results.correlation(table["tutor"], truth["tutor"]) < -0.5:
        diagnosis = "These are probabilities of not subscribing. Take column 1 of `predict_proba`."
    elif uplift.abs().max(axis=None) < 1e-9:
        diagnosis = "All four columns are the same. The model must know which offer a user got."
    elif ratio.min() > 2:
        diagnosis = UNCORRECTED
    elif ratio.max() < 0.3:
        diagnosis = "These are far too small. Correct once: by weights or by formula, not by both."
    elif table.std().max() < 1e-9:
        diagnosis = "Every user has the same probabilities. Fit a model to the features."
    elif closest != ARMS and sorted(closest) == sorted(ARMS):
        diagnosis = (
            "The columns have the wrong names. `groupby` and causalml put the arms in alphabetical "
            "order, so name each column from its own arm."
        )
    elif results.correlation(table["tutor"], truth["tutor"]) < 0.15:
        diagnosis = "This is no better than random. Keep each prediction with its user's id."
    elif ratio["tutor"] < 0.7:
        diagnosis = (
            "The larger probabilities are too small. Undersampling changes the odds, so multiply "
            "the odds by `keep`, and not the probability."
        )
    else:
        diagnosis = NOISY
    return Finding(explained >= EXPLAINED_MARK and calibrated, comparison, diagnosis, explained)


# ---- L6.4 and L6.6: a plan within a budget

#: With given probabilities, any method that weighs upgrades gets within a user of the best plan.
ALLOCATION_MARK = 0.99
PLAN_MARK = 0.7
#: Uncorrected probabilities rank users well, but forecast several times the real profit.
FORECAST_FACTOR = 2
#: A plan is priced with predicted probabilities, so its true cost may be a little over the budget.
OVERSPEND = 0.1
TOGETHER = "Choose the users and their offers together, as `targeting.allocate` does."
BY_VALUE = (
    "It looks as if you chose each user's most valuable offer first, and then cut the list. Users "
    "whose best offer is too expensive then get nothing, where a cheap one would have paid. "
    f"{TOGETHER}"
)
BY_RATIO = (
    "It looks as if you chose each user's offer by its value per dollar. That keeps the cheap "
    f"offers, even when there is money for an upgrade that adds profit. {TOGETHER}"
)


def read_plan(result: Any, users: pd.Index) -> np.ndarray:
    """Each user's arm as a number, from its name."""
    result = results.in_order(result, users)
    if isinstance(result, pd.DataFrame) and result.shape[1] == 1:
        result = result.iloc[:, 0]
    plan = list(result) if isinstance(result, list | pd.Series) else []
    if len(plan) != len(users):
        raise ResultError(
            f"Your result should be a Series with one offer's name for each of the {len(users):,} "
            'users. Give "nothing" to those who get no offer.'
        )
    if odd := [name for name in plan if name not in ARMS]:
        raise ResultError(
            f"Each entry should be one of the names {ARMS}, but one is {odd[0]!r}. If you have "
            "the numbers from `targeting.allocate`, use them as positions in an array of the names."
        )
    return pd.Index(ARMS).get_indexer(pd.Index(plan))


def judge_plan(result: Any, campaign: Campaign, mark: float, fitted: bool) -> Finding:
    """`fitted` says that the plan came from the learner's own model, and not from given prices."""
    value, cost, budget = campaign
    plan, best = read_plan(result, value.index), campaign.best()
    share, spend = campaign.profit(plan) / campaign.profit(best), campaign.spend(plan)
    shortcuts = {
        BY_VALUE: campaign.offer_first(value),
        BY_RATIO: campaign.offer_first(value / cost),
    }
    rival = min(map(campaign.profit, shortcuts.values())) / campaign.profit(best)
    counts = ", ".join(f"{(plan == arm).sum():,} {ARMS[arm]}" for arm in range(1, len(ARMS)))
    over = spend > (budget * (1 + OVERSPEND) if fitted else budget + 0.01)
    comparison = f"With a budget of ${budget:,}, your plan ({counts}) costs ${spend:,.2f}."
    if not over:  # overspending can earn more than the best plan, which would read as a pass
        comparison += (
            f" It earns {np.floor(100 * share + 1e-9):.0f}% of the best possible profit; "
            f"{mark:.0%} passes; picking one offer for each user and then cutting the list can "
            f"earn as little as {rival:.0%}."
        )
    losses = -picked(value, plan).clip(max=0).sum() / campaign.profit(best)
    otherwise = (
        "Check the prices: only the rise over `nothing` earns margin, so that an offer can have a "
        "negative net value. Then buy the steps that add the most value per dollar of added cost."
    )
    failing = {
        t: p for t, p in shortcuts.items() if campaign.profit(p) < mark * campaign.profit(best)
    }
    # A model's noise changes which users get an offer, but hardly how the offers share the money.
    distance = {
        text: abs(campaign.mix(plan) - campaign.mix(other)).sum()
        for text, other in {NOISY if fitted else otherwise: best, **failing}.items()
    }
    closest = min(distance, key=distance.__getitem__)
    unrelated = closest not in failing and results.correlation(plan > 0, best > 0) < 0.1
    if over:
        diagnosis = (
            "The plan is over the budget. An offer costs its contact cost, plus its discount times "
            "the probability of subscribing with it. Check too that each name is the right offer's."
        )
        if fitted:
            diagnosis += " Probabilities that were corrected twice make discounts look too cheap."
    elif not plan.any():
        diagnosis = "Nobody gets an offer, but many of these users are worth one."
    elif unrelated or (share < 0.3 and distance[closest] > budget):
        diagnosis = (
            "These offers do not suit these users. Keep each row with its id, and each offer with "
            'its name: `targeting.allocate` gives 0 for "nothing", and 1 for its first column.'
        )
        if fitted:
            diagnosis += " If all users have the same probabilities, fit a model to the features."
    elif not fitted and losses > 0.005:
        diagnosis = (
            "Some of your offers have a negative net value. Subtract the probability with "
            '"nothing", charge the discount for every subscriber, and leave out what loses money.'
        )
    elif closest not in shortcuts and len(set(plan) - {0}) == 1 < len(set(best) - {0}):
        diagnosis = "The plan uses one offer only. Different users respond to different offers."
    else:
        diagnosis = closest
    return Finding(share >= mark and not over, comparison, diagnosis, share)


def judge_campaign(result: Any, campaign: Campaign) -> Finding:
    plan, forecast = results.parts(result, ["plan", "forecast"])
    found = judge_plan(plan, campaign, PLAN_MARK, fitted=True)
    forecast = results.number(forecast, "Your forecast")
    profit = campaign.profit(read_plan(plan, campaign.value.index))
    if not found.passed:
        return found
    comparison = (
        f"{found.comparison}\nYou forecast ${forecast:,.0f}, and the plan truly earns "
        f"${profit:,.0f}; from half to twice the truth passes."
    )
    if profit / FORECAST_FACTOR <= forecast <= profit * FORECAST_FACTOR:
        return found._replace(comparison=comparison)
    diagnosis = (
        f"The forecast is far too high. {UNCORRECTED} If you did, use a less noisy model."
        if forecast > profit
        else "The forecast is far too low. Add up the net values of the planned offers, and "
        "correct for `keep` only once."
    )
    return Finding(False, comparison, diagnosis, found.figure)


def allocation_draws(seed: int) -> list[Draw]:
    given = tables(seed, "predicted", "terms")
    budgets = [*BUDGETS, AMPLE_BUDGET]
    return [Draw(given | {"budget": b}, Campaign.of(given["predicted"], b)) for b in budgets]


def planning_draws(seed: int) -> list[Draw]:
    given = tables(seed, "sample", "users") | {"keep": KEEP, "terms": TERMS}
    return [Draw(given | {"budget": b}, Campaign.of(world(seed)["truth"], b)) for b in BUDGETS]


# ---- L6.5: the plan's profit, measured

#: As shares of the interval's half-width. They cover the usual ways to weight the arms.
VALUE_TOLERANCE, MARGIN_TOLERANCE = 0.4, 0.2
#: Several mistakes give totals within 3% of each other, so name one only if it matches this well.
SLIP_TOLERANCE = 0.001


def measuring_draws(seed: int) -> list[Draw]:
    holdout = world(seed)["holdout"]
    terms = TERMS.reindex(holdout["offer"], fill_value=0).set_axis(holdout.index)
    revenue = MARGIN * holdout["subscribed"]
    discount, contact = terms["discount"] * holdout["subscribed"], terms["contact_cost"]
    profit = revenue - discount - contact
    planned, offer = holdout["planned"], holdout["offer"]
    contacted, size = planned != "nothing", planned.value_counts()[OFFERS]
    matched, control = contacted & (offer == planned), contacted & (offer == "nothing")

    def total(y: pd.Series) -> tuple[float, float]:
        """The users planned for each offer are a two-arm experiment. Add the three up."""
        treated, others = (y[rows].groupby(planned[rows]) for rows in (matched, control))
        variance = size**2 * (treated.sem() ** 2 + others.sem() ** 2)
        return (size * (treated.mean() - others.mean())).sum(), 1.96 * variance.sum() ** 0.5

    arm, plan = (pd.Categorical(column, ARMS).codes for column in (offer, planned))
    known, seen = np.array(list(SHARES.values())), np.bincount(arm) / len(arm)
    followed, untreated = arm == plan, arm == 0

    def usual(y: pd.Series) -> list[float]:
        """The total by each of the usual ways to weight the arms."""
        totals = [total(y)[0]]
        for weight in (1 / known[arm], 1 / seen[arm]):
            mine, none = weight * followed, weight * untreated
            totals.append((y * (mine - none)).sum())
            for rows in (plan >= 0, plan > 0):  # weighted means of all users, or the contacted
                means = np.average(y, weights=mine * rows) - np.average(y, weights=none * rows)
                totals.append(rows.sum() * means)
        return totals

    value, margin = total(profit)
    totals = np.array(usual(profit))
    pooled = profit[matched].mean()
    # What each mistake gives. The right totals are here too, so that none is taken for a mistake.
    slips = {
        "": totals,
        "You pooled the users who got their planned offer. The small arms are too rare among "
        "them. Measure each planned offer separately, or weight by one over the arm's share.": [
            size.sum() * (pooled - profit[control].mean()),
            len(holdout) * (pooled - profit[untreated].mean()),
            len(holdout) * (profit[followed].mean() - profit[untreated].mean()),
        ],
        "That is an average over all users. Multiply it by their number.": totals / len(holdout),
        "That is an average over the users with an offer. Give the total.": totals / size.sum(),
        "That is the extra margin. Subtract the contact costs and the discounts.": usual(revenue),
        "The contact costs are missing. Each user who gets an offer costs one.": (
            usual(profit + contact)
        ),
        "The discounts are missing. Each subscriber in the discount's arm receives one.": (
            usual(profit + discount)
        ),
        "That counts only the users who happened to get their planned offer. Scale each offer's "
        "effect to all the users who are planned for it.": [
            profit[matched].sum() - matched.sum() * profit[control].mean()
        ],
    }
    outcomes = [(text, float(each)) for text, values in slips.items() for each in values]
    return [Draw({"holdout": holdout, "terms": TERMS}, (value, margin, outcomes))]


def judge_profit(result: Any, truth: tuple[float, float, list[tuple[str, float]]]) -> Finding:
    right, margin, slips = truth
    parts = results.parts(result, ["value", "low", "high"])
    value, low, high = (results.number(part, "Each part of your result") for part in parts)
    if not low <= value <= high:
        raise ResultError("Give the parts in the order value, low, high.")
    comparison = (
        f"Your estimate is {value:,.0f} ({low:,.0f} to {high:,.0f}), and this data gives "
        f"{right:,.0f} ({right - margin:,.0f} to {right + margin:,.0f})."
    )
    error, width = abs(value - right) / margin, (high - low) / 2 / margin
    text, slip = min(slips, key=lambda item: abs(item[1] - value))
    # Leaving out the discounts moves the total by less than the tolerance, so look for it first.
    if text and np.isclose(value, slip, rtol=SLIP_TOLERANCE):
        return Finding(False, comparison, text, error)
    if error > VALUE_TOLERANCE:
        diagnosis = (
            "Among the users planned for each offer, compare the observed profit of those who got "
            "that offer with that of those who got nothing. Count both costs, scale each "
            "difference to all the users who are planned for that offer, and add the three totals."
        )
    elif np.isclose(width, 1 / 1.96, rtol=0.1):
        diagnosis = "That interval reaches one standard error. A 95% interval reaches 1.96 of them."
    else:
        diagnosis = "The value is right, but not the interval. Add variances, not standard errors."
    passed = error <= VALUE_TOLERANCE and abs(width - 1) <= MARGIN_TOLERANCE
    return Finding(passed, comparison, diagnosis, error)


# ---- The steps

ERRORS = {
    "could not convert string|pandas dtypes must be": (
        "A model was given text. The features are the columns of `users`, so leave `offer` out, or "
        "turn it into dummies."
    ),
    "feature names|number of features|features, but|Feature shape": (
        "The model was fitted on other columns than it was asked to score. The features are the "
        "columns of `users`."
    ),
    "KeyError: 'weight'": "This sample has no weights. Make them from `subscribed` and `keep`.",
    "KeyError: .*nothing": '`terms` has no row for "nothing", which costs nothing.',
    "treatment must": "Give the arms as numbers: 0 for nothing, then 1, 2 and 3.",
}

EXERCISES = {
    "L6.1": Step(
        draws=effect_draws,
        judge=judge_effects,
        errors=ERRORS,
        hints=[
            "Each offer and the control arm make an ordinary two-arm experiment. Leave the other "
            "two arms out of it.",
            "Select `trial['offer'].isin([offer, 'nothing'])`, and call `metrics.ate` with "
            "`treatment=rows['offer'] == offer`. The margin of error is (high - low) / 2.",
        ],
    ),
    "L6.2": Step(
        draws=sampling_draws,
        judge=judge_sample,
        hints=[
            "Keep a row if the user subscribed, or if a random number from 0 to 1 is below `keep`.",
            "If one non-subscriber in ten is kept, each represents ten. "
            "`np.where(kept['subscribed'] == 1, 1, 1 / keep)` gives the weights.",
        ],
    ),
    "L6.3": Step(
        draws=probability_draws,
        judge=judge_probabilities,
        errors=ERRORS,
        hints=[
            "Fit one classifier to each arm, in a loop over `sample.groupby('offer')`. Keep it "
            "small: LightGBM with `max_depth=2` or 3, and `reg_lambda=10`.",
            "A model of the sample predicts q. The real probability is keep * q / (keep * q + 1 - "
            "q). Or pass weights like those of L6.2 as `sample_weight`, and use q as it is.",
        ],
    ),
    "L6.4": Step(
        draws=allocation_draws,
        judge=lambda result, campaign: judge_plan(result, campaign, ALLOCATION_MARK, fitted=False),
        errors=ERRORS,
        hints=[
            "Make two tables with a column for each offer. The cost is contact_cost + discount * "
            "p, and the net value is (p - p_nothing) * MARGIN - cost.",
            "Give both tables whole to `targeting.allocate`. It returns 0 for no offer, 1 for the "
            "first column and so on, so index `np.array(['nothing', *terms.index])` with it.",
        ],
    ),
    "L6.5": Step(
        draws=measuring_draws,
        judge=judge_profit,
        errors=ERRORS,
        hints=[
            "First give each user an observed profit, with the costs of the offer that they got.",
            "Take the users planned for one offer. Compare those who got it with those who got "
            "nothing, and multiply by the size of the whole group. Add the three totals, and add "
            "their variances.",
            "`targeting.policy_value` weights the arms for you, if you number `offer` and "
            "`planned` alike, with 0 for nothing. Multiply its result by `len(holdout)`.",
        ],
    ),
    "L6.6": Step(
        draws=planning_draws,
        judge=judge_campaign,
        errors=ERRORS,
        hints=[
            "You need real probabilities for each user and arm, and then one allocation.",
            "Your function from L6.3 returns the table that your function from L6.4 takes.",
            "The forecast is the sum of the predicted net values of the offers in your plan.",
        ],
    ),
}
