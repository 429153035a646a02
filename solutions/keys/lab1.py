"""Lab 1: a concert hall posts a brochure to past customers. Then Broockman's real experiment."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from causaldata import black_politicians
from scipy.special import expit
from scipy.stats import binomtest, norm

from course_utils.checks import results
from course_utils.checks.exercise import Draw, Finding, Mistake, Question, Step
from course_utils.checks.results import ResultError

# ---- The world

ROWS, TREATED_SHARE = 12_000, 0.7
NUMBERS = ["age", "distance_km", "years", "tickets"]
LATER = ["friend_card", "booked", "spend"]
#: By the time of the last visit: the probability of booking with no brochure, and the uplift.
BASELINE = {"this year": 0.42, "last year": 0.14, "earlier": 0.05}
UPLIFT = {"this year": 0.0, "last year": 0.15, "earlier": 0.03}
SPELLINGS = [["control", "Control", "control "], ["brochure", "Brochure", "BROCHURE "]]


def people(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    """What the hall knew about its customers before the draw."""
    ids = rng.choice(800_000, rows, replace=False) + 100_000
    columns = {
        "age": rng.integers(18, 86, rows),
        "distance_km": rng.gamma(2.0, 9.0, rows).round(1),
        "years": rng.integers(3, 21, rows),
        "tickets": 1 + rng.poisson(2, rows),
        "last_visit": rng.choice(list(BASELINE), rows, p=[0.3, 0.35, 0.35]),
        "favourite": rng.choice(["classical", "folk", "jazz", "pop"], rows, p=[0.4, 0.1, 0.2, 0.3]),
    }
    return pd.DataFrame(columns, pd.Index(ids, name="customer_id"))


def friend_cards(rng: np.random.Generator, treated: Any, booked: Any) -> np.ndarray:
    """The card is offered with every order, and in the brochure."""
    probability = np.where(booked, 0.5, np.where(treated, 0.2, 0.02))
    return (rng.random(len(probability)) < probability).astype(int)


def run(rng: np.random.Generator, table: pd.DataFrame, share: Any) -> tuple[pd.DataFrame, ...]:
    """The customers with their arms and outcomes, and a table of their orders."""
    treated = rng.random(len(table)) < share
    baseline = table["last_visit"].map(BASELINE) + 0.01 * (table["tickets"] - 3)
    booked = rng.random(len(table)) < baseline + treated * table["last_visit"].map(UPLIFT)
    buyers = table.index.repeat(booked * (1 + rng.poisson(0.7, len(table))))
    orders = pd.DataFrame(
        {
            "order_id": 5_000_000 + rng.permutation(len(buyers)),
            "order_value": 20.0 * rng.integers(1, 7, len(buyers)),
        },
        buyers,
    )
    customers = table.assign(
        friend_card=friend_cards(rng, treated, booked),
        treated=treated.astype(int),
        booked=booked.astype(int),
        spend=orders["order_value"].groupby(level=0).sum().reindex(table.index, fill_value=0),
    )
    return customers, orders


@lru_cache(maxsize=2)
def world(seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The export as the box office sent it, and the clean table of the customers in the draw."""
    rng = np.random.default_rng([1, seed])
    everyone, orders = run(rng, people(rng, ROWS + 400), TREATED_SHARE)
    spelling = rng.choice(3, len(everyone), p=[0.8, 0.15, 0.05])
    group = pd.Series(np.array(SPELLINGS)[everyone["treated"], spelling], everyone.index)
    export = everyone.drop(columns=["treated", "booked", "spend"]).assign(group=group[:ROWS])
    export = export.join(orders).reset_index()
    export = pd.concat([export, export.sample(frac=0.05, random_state=rng)])
    return export.sample(frac=1, random_state=rng, ignore_index=True), everyone[:ROWS]


def effects(table: pd.DataFrame, by: Any, treatment: str, outcome: str) -> pd.DataFrame:
    """Each group's two rates, its uplift and the uplift's variance."""
    arms = table.groupby([by, treatment])[outcome]
    rate, size = arms.mean().unstack(), arms.size().unstack()
    return pd.DataFrame(
        {
            "p1": rate[1],
            "uplift": rate[1] - rate[0],
            "variance": (rate * (1 - rate) / size).sum(axis=1),
            "from_counts": (rate[1] * size[1] - rate[0] * size[0]) / size.sum(axis=1),
        }
    )


def gaps(table: pd.DataFrame, columns: list[str], treatment: str) -> pd.Series:
    """Treated minus control, in standard deviations of the whole column."""
    means = table.groupby(treatment)[columns].mean()
    return (means.loc[1] - means.loc[0]) / table[columns].std()


def same_p(given: Any, wanted: Any) -> bool:
    """Whether p-values agree as well as the usual tests do, or differ only by rounding."""
    z, wanted_z = (norm.isf(np.clip(p, 1e-12, 1) / 2) for p in (given, wanted))
    return bool((np.isclose(z, wanted_z, 0.06, 0.08) | np.isclose(given, wanted, 0, 6e-4)).all())


REVERSED = "The sign is reversed. Subtract the control arm from the treated arm."
ONE_SIDED = "That p-value is one-sided. A difference in either direction counts, so double it."
LATER_COLUMN = (
    "That is a later column: it was recorded after the draw, so the brochure can change it. Use "
    "only columns that were known before the draw."
)

# ---- L1.1: one row for each customer

SPELLING = "`group` is spelled in several ways. Strip its spaces and put it in lower case first."


def judge_rows(ids: pd.Index, export: pd.DataFrame, clean: pd.DataFrame) -> str:
    """What is wrong with the choice of rows, or "" if nothing is."""
    missing = clean.index.difference(ids)
    if not ids.isin(export["customer_id"]).all():
        return "The rows have lost their ids. Keep `customer_id`, as the index or as a column."
    if ids.has_duplicates:
        return (
            "Some ids are repeated. A customer has a row for each order, and those rows differ, so "
            "`drop_duplicates()` alone keeps them. Combine them with `groupby`."
        )
    if not ids.isin(clean.index).all():
        return "Customers with a blank `group` were not in the draw. They are not controls."
    if missing.empty:
        return ""
    if clean.loc[clean["booked"] == 0].index.isin(ids).sum() <= 1:
        return (
            "You dropped the customers who did not book. A blank order is an outcome of 0. "
            "`dropna()` drops those rows, and so does `drop_duplicates('order_id')`, which treats "
            "all the blanks as copies of one order."
        )
    if (export["customer_id"].value_counts()[missing] > 1).all():
        return "You dropped every customer with a repeated id. Most are buyers, so keep them once."
    return f"Some customers who were in the draw are missing. {SPELLING}"


def judge_clean(result: Any, tables: tuple[pd.DataFrame, pd.DataFrame]) -> Finding:
    export, clean = tables
    columns = ["treated", "booked", "spend"]
    if not isinstance(result, pd.DataFrame) or not set(columns) <= set(result):
        raise ResultError("Return a DataFrame with the columns treated, booked and spend.")
    frame = result.loc[:, ~result.columns.duplicated()]
    ids = pd.Index(frame.get("customer_id", frame.index))
    if diagnosis := judge_rows(ids, export, clean):
        comparison = f"Your table has {len(ids):,} rows, and the draw had {len(clean):,} customers."
        return Finding(False, comparison, diagnosis)
    blank = "Some values are blank. A customer with no order has `booked` 0 and `spend` 0."
    for name, diagnosis in {"treated": SPELLING, "booked": blank, "spend": blank}.items():
        if frame[name].isna().any():
            return Finding(False, f"Your `{name}` has blank values.", diagnosis)

    table = results.table(frame, columns, clean.index)
    with_copies = export.groupby("customer_id")["order_value"].sum()[clean.index]
    if np.allclose(table["spend"], with_copies):
        spend = "Some rows were exported twice, and you counted both. Count each `order_id` once."
    else:
        spend = "Add up all of a customer's orders. Two orders can have the same value."
    diagnoses = {
        "treated": "The arms are exchanged. `treated` is 1 for the brochure."
        if (table["treated"] == 1 - clean["treated"]).all()
        else SPELLING,
        "booked": "`booked` is 1 for one order or more, and 0 for none. It is not a count.",
        "spend": spend,
    }
    for name, diagnosis in diagnoses.items():
        if wrong := (~np.isclose(table[name], clean[name])).sum():
            comparison = (
                f"Your `{name}` is wrong for {wrong:,} customers. Its mean is "
                f"{table[name].mean():.3f}, and should be {clean[name].mean():.3f}."
            )
            return Finding(False, comparison, diagnosis)
    return Finding(True, f"All {len(clean):,} customers have the right arm and outcomes.")


# ---- L1.2: the split

ALARM, LARGEST_GAP = 0.001, 0.1
#: Allows for rounding, and for dividing by the arms' pooled standard deviation.
GAP_TOLERANCE = 0.01


def split_draws(seed: int) -> list[Draw]:
    """Two sound files, one that lost treated rows, and two in which somebody chose the arms."""
    rng = np.random.default_rng([1, seed, 2])

    def trial(share: float, column: str = "age", tilt: float = 0) -> pd.DataFrame:
        table = people(rng, ROWS)
        standard = (table[column] - table[column].mean()) / table[column].std()
        return run(rng, table, share + tilt * (expit(standard) - expit(standard).mean()))[0]

    lost = trial(0.7)
    lost = lost[(lost["treated"] == 0) | (rng.random(ROWS) > 0.15)]
    files = [(trial(0.7), 0.7), (trial(0.5), 0.5), (lost, 0.7)]
    files += [(trial(0.7, "distance_km", -0.25), 0.7), (trial(0.6, "tickets", 0.25), 0.6)]
    return [
        Draw({"customers": table, "planned_share": share}, (table, share)) for table, share in files
    ]


def judge_split(result: Any, truth: tuple[pd.DataFrame, float]) -> Finding:
    table, share = truth
    p, column, gap, verdict = results.parts(result, ["p_value", "column", "gap", "verdict"])
    p, gap = results.number(p, "`p_value`"), results.number(gap, "`gap`")
    column = results.word(column, [*NUMBERS, *LATER, "treated"], "`column`")
    verdict = results.word(verdict, ["sound", "broken"], "`verdict`")
    count, rows = table["treated"].sum(), len(table)
    wanted_p, wanted = binomtest(count, rows, share).pvalue, gaps(table, NUMBERS, "treated")
    worst = wanted.abs().idxmax()
    file = f"In a file with {count:,} of {rows:,} treated and a planned share of {share:g},"

    if not same_p(p, wanted_p):
        if same_p(p, binomtest(count, rows).pvalue):
            diagnosis = "You tested against one half. Test against `planned_share`."
        elif same_p(p, binomtest(count, rows, TREATED_SHARE).pvalue):
            diagnosis = "You tested against the practice table's 0.7. Test against `planned_share`."
        elif same_p(2 * p, wanted_p):
            diagnosis = ONE_SIDED
        else:
            diagnosis = "Test the number treated, out of all the rows, against `planned_share`."
        return Finding(False, f"{file} your p-value is {p:.3g}, not {wanted_p:.3g}.", diagnosis)

    comparison = (
        f"{file} you name `{column}` with a gap of {gap:+.3f}, but the largest gap is "
        f"{wanted[worst]:+.3f}, in `{worst}`."
    )
    if column not in NUMBERS:
        return Finding(False, comparison, LATER_COLUMN)
    if abs(gap - wanted[column]) > GAP_TOLERANCE:
        reversed_sign = abs(gap + wanted[column]) <= GAP_TOLERANCE
        sign = (
            "Your gap has the wrong sign. Use `abs` only to choose the column and the verdict, and "
            "return the treated mean minus the control mean, with its sign."
        )
        scale = "Divide each column's gap by its standard deviation before you compare them."
        return Finding(False, comparison, sign if reversed_sign else scale)
    if abs(wanted[column]) < abs(wanted[worst]) - GAP_TOLERANCE:
        diagnosis = "Look at all four columns, and compare the gaps by their absolute size."
        return Finding(False, comparison, diagnosis)

    right = "broken" if wanted_p < ALARM or abs(wanted[worst]) > LARGEST_GAP else "sound"
    if verdict != right:
        comparison = (
            f"{file} the p-value is {wanted_p:.3g} and the largest gap is {wanted[worst]:+.3f}. "
            f"You call it {verdict}, but it is {right}."
        )
        diagnosis = (
            f"A file is broken if either check fails, and only then. A gap below -{LARGEST_GAP} "
            f"fails, as one above +{LARGEST_GAP} does."
        )
        return Finding(False, comparison, diagnosis)
    return Finding(True, "Your figures and your verdict agree with the data in every file.")


# ---- L1.3 and L1.5: tables that can be computed

#: For each column: its right values, the wrong values that have a diagnosis, and any other's.
Expected = Mapping[str, tuple[pd.Series, Mapping[str, Any], str]]


def judge_table(table: pd.DataFrame, expected: Expected) -> Finding:
    def near(column: str, wanted: Any) -> bool:
        if column == "p_value":
            return same_p(table[column], wanted)
        # The usual intervals for a difference in rates, and a bootstrap, agree to within 15%.
        relative, absolute = (0.15, 0) if column == "margin" else (0, 0.006)
        return np.allclose(table[column], wanted, rtol=relative, atol=absolute)

    for column, (wanted, slips, otherwise) in expected.items():
        if not near(column, wanted):
            row = (table[column] - wanted).abs().idxmax()
            comparison = (
                f"For {row!r}, your `{column}` is {table[column][row]:.3f}, but this data gives "
                f"{wanted[row]:.3f}."
            )
            named = (text for text, values in slips.items() if near(column, values))
            return Finding(False, comparison, next(named, otherwise))
    return Finding(True, "Every column agrees with the data.")


DECIMALS = "Give decimals, so that 5 points is 0.05."


def group_draws(seed: int) -> list[Draw]:
    table = world(seed)[1]
    return [
        Draw({"customers": table, "column": name}, effects(table, name, "treated", "booked"))
        for name in ["last_visit", "favourite"]
    ]


def judge_groups(result: Any, groups: pd.DataFrame) -> Finding:
    if isinstance(result, pd.DataFrame) and len(result) != len(groups):
        return Finding(
            False,
            f"With `column={groups.index.name!r}`, your table has {len(result):,} rows, but that "
            f"column has {len(groups)} values.",
            "Group by the argument `column`, and return one row for each of its values.",
        )
    uplift, margin = groups["uplift"], 1.96 * groups["variance"] ** 0.5
    uplift_slips = {
        REVERSED: -uplift,
        DECIMALS: 100 * uplift,
        "That is the treated customers' booking rate. Subtract the controls' rate.": groups["p1"],
        "You ignored the arm sizes. Divide each arm's bookings by that arm's own size.": (
            groups["from_counts"]
        ),
    }
    margin_slips = {
        "That is about one standard error. A 95% interval reaches 1.96 of them, and each arm adds "
        "its own variance.": margin / 1.96,
        "That is the interval's whole width. `margin` is half of it.": 2 * margin,
    }
    expected = {
        "uplift": (uplift, uplift_slips, "In each group, subtract the arms' means of `booked`."),
        "margin": (
            margin,
            margin_slips,
            "Each arm adds its own variance, divided by its own size. For a 95% interval, multiply "
            "the square root of that sum by 1.96.",
        ),
    }
    return judge_table(results.table(result, list(expected), groups.index), expected)


# ---- L1.4: forty tags

TAGS = [f"tag_{number:02}" for number in range(1, 41)]
CANDIDATES = pd.Index([*TAGS, "friend_card", "treated", "booked"], name="column")


def z_scores(tags: np.ndarray, treated: np.ndarray, booked: np.ndarray) -> np.ndarray:
    """For each tag, the difference between its two sides' uplifts, in standard errors."""
    difference, variance = np.zeros((2, tags.shape[1]))
    for arm, sign in [(treated, 1), (~treated, -1)]:
        for side, side_sign in [(tags[arm], 1), (~tags[arm], -1)]:
            size = side.sum(axis=0)
            rate = side[booked[arm]].sum(axis=0) / size
            difference += sign * side_sign * rate
            variance += rate * (1 - rate) / size
    return difference / variance**0.5


def tagged(rng: np.random.Generator, changes: list[float], luck: tuple[float, float]) -> Draw:
    """A trial in which a tag changes the uplift by each of `changes`, and one tag the baseline.

    Even a sound rule is misled by one file in twenty. So files are drawn until the evidence is
    clear: the real tags stand far out, and the luckiest other tag has a z-score within `luck`.
    """
    keen, *real = rng.choice(len(TAGS), 1 + len(changes), replace=False)
    shares = rng.uniform(0.3, 0.5, len(TAGS))
    while True:
        tags, treated = rng.random((ROWS, len(TAGS))) < shares, rng.random(ROWS) < TREATED_SHARE
        uplift = 0.08 + tags[:, real] @ np.array(changes)
        booked = rng.random(ROWS) < 0.15 + 0.15 * tags[:, keen] + treated * uplift
        z = np.abs(z_scores(tags, treated, booked))
        if luck[0] < np.delete(z, real).max() < luck[1] and z[keen] < 1 and (z[real] > 7).all():
            break
    table = pd.DataFrame(tags, people(rng, ROWS).index, TAGS)
    table = table.assign(
        friend_card=friend_cards(rng, treated, booked), treated=treated, booked=booked
    )
    truth = {TAGS[place]: change for place, change in zip(real, changes, strict=True)}
    return Draw({"tagged": table.astype(int)}, (truth, TAGS[keen]))


def tag_draws(seed: int) -> list[Draw]:
    """Bonferroni needs a z of 3.23. In the file with no real tag, one passes even p < 0.01."""
    rng = np.random.default_rng([1, seed, 4])
    cases = [([0.16], (2.2, 2.6)), ([], (2.85, 3.0)), ([0.16, -0.14], (2.2, 2.6))]
    return [tagged(rng, changes, luck) for changes, luck in cases]


def judge_tags(result: Any, truth: tuple[dict[str, float], str]) -> Finding:
    real, keen = truth
    try:
        named = set(CANDIDATES[results.chosen(result, CANDIDATES)])
    except ResultError:
        raise ResultError(
            "Return a list of column names, each once, such as ['tag_07'], or [] for none."
        ) from None
    false, missed = named - set(real), set(real) - named
    if not false and not missed:
        return Finding(True, "In every trial, you name the real differences and no others.")
    comparison = (
        f"In one trial, the number of tags with a real difference is {len(real)}. You miss "
        f"{len(missed)}, and you name {len(false)} with no real difference."
    )
    if later := false - set(TAGS):
        return Finding(False, f"You name `{min(later)}`.", LATER_COLUMN)
    if len(false) > len(TAGS) / 2:
        diagnosis = (
            "The brochure works in nearly every group, so testing an uplift against zero names "
            "them all. Test the difference between a tag's two uplifts."
        )
    elif keen in false:
        diagnosis = (
            "One of your tags changes the booking rate equally in both arms. It shows who books, "
            "and not who responds to the brochure. Compare uplifts, in percentage points."
        )
    elif false:
        diagnosis = (
            "You name a tag that was only lucky. Some of 40 tests will pass p < 0.05, and often "
            "one passes 0.01. Make the threshold stricter as the number of tests grows."
        )
    elif named and all(real[tag] < 0 for tag in missed):
        diagnosis = "You miss a tag with a lower uplift. Name every difference, of either sign."
    else:
        diagnosis = "You miss a large difference. Is your standard error or threshold too strict?"
    return Finding(False, comparison, diagnosis)


# ---- L1.5 and L1.6: a real experiment


@lru_cache(maxsize=1)
def emails() -> pd.DataFrame:
    """Broockman's experiment, with eight 0/1 columns that were known before it."""
    raw = black_politicians.load_pandas().data
    columns = {
        "far_away": raw["treat_out"],
        "replied": raw["responded"],
        "black": raw["leg_black"],
        "other_minority": raw["nonblacknonwhite"],
        "senator": raw["leg_senator"],
        "democrat": raw["leg_democrat"],
        "south": raw["south"],
        "urban": raw["urbanpercent"] > 0.5,
        "high_income": raw["medianhhincom"] > raw["medianhhincom"].median(),
        "populous": raw["totalpop"] > raw["totalpop"].median(),
    }
    return pd.DataFrame(columns).astype(int)


def findings(table: pd.DataFrame) -> pd.DataFrame:
    """For each split: its balance, and the difference between its two effects."""
    splits = list(table.columns[2:])
    sides = [effects(table, name, "far_away", "replied") for name in splits]
    found = pd.DataFrame(
        {
            "gap": gaps(table, splits, "far_away"),
            "difference": [each["uplift"][1] - each["uplift"][0] for each in sides],
            "se": [each["variance"].sum() ** 0.5 for each in sides],
            "inside": [each["uplift"][1] for each in sides],
        }
    )
    found["p_value"] = 2 * norm.sf((found["difference"] / found["se"]).abs())
    return found.rename_axis("split")


def email_draws(seed: int) -> list[Draw]:
    sample = emails().sample(4_000, random_state=seed, ignore_index=True)
    return [Draw({"emails": sample}, sample)]


def judge_emails(result: Any, sample: pd.DataFrame) -> Finding:
    found = findings(sample)
    gap, difference, p = found["gap"], found["difference"], found["p_value"]
    difference_slips = {
        "The sign is reversed. Take the effect where the column is 1, minus that where it is 0.": (
            -difference
        ),
        DECIMALS: 100 * difference,
        "That is the effect where the column is 1. Subtract the effect where it is 0.": (
            found["inside"]
        ),
    }
    p_slips = {
        ONE_SIDED: p / 2,
        "Those p-values are corrected for eight tests. Give them uncorrected.": (8 * p).clip(0, 1),
        "You tested an effect against zero. Test the difference between the two effects.": 0 * p,
    }
    gap_slips = {
        REVERSED: -gap,
        "These are the figures for all the e-mails. The check passes only some of the rows, so use "
        "your function's argument, and not the practice table.": gaps(
            emails(), list(found.index), "far_away"
        ),
    }
    scale = "Divide treated minus control by the column's standard deviation."
    variances = "Subtract the effects. The variance of that is the sum of the two variances."
    expected = {
        "gap": (gap, gap_slips, scale),
        "difference": (difference, difference_slips, "Estimate the effect on each side first."),
        "p_value": (p, p_slips, variances),
    }
    return judge_table(results.table(result, list(expected), found.index), expected)


def practice() -> dict[str, pd.DataFrame]:
    export, customers = world(0)
    return {
        "export": export,
        "customers": customers,
        "damaged": split_draws(0)[3].inputs["customers"],
        "tagged": tag_draws(0)[0].inputs["tagged"],
        "emails": emails(),
        "findings": findings(emails())[["gap", "difference", "se", "p_value"]],
    }


# ---- The steps

ERRORS = {
    "could not convert string|agg function failed|dtype 'str'|Cannot perform reduction": (
        "Some columns hold text. Select the columns that you need before you take a mean."
    ),
    "Cannot convert non-finite|cannot convert float NaN": (
        f"A column still has blanks. Leave out the rows with no `group`. {SPELLING}"
    ),
}

EXERCISES = {
    "L1.1": Step(
        draws=lambda seed: [Draw({"export": world(seed)[0]}, world(seed))],
        judge=judge_clean,
        errors=ERRORS,
        hints=[
            "Look at `export['group'].unique()`, and at all the rows of a few repeated ids. An id "
            "can be repeated for two different reasons.",
            "`drop_duplicates()` removes the exact copies, and `dropna(subset='group')` the "
            "customers who were not in the draw. `.str.strip().str.lower()` unifies the spelling.",
            "Then group by `customer_id`. The `count` of `order_id` skips blanks, and the `sum` of "
            "`order_value` is 0 for a customer with no order.",
        ],
    ),
    "L1.2": Step(
        draws=split_draws,
        judge=judge_split,
        errors=ERRORS,
        hints=[
            "`stats.binomtest(number_treated, number_of_rows, planned_share).pvalue` tests the "
            "ratio. For the balance, read again when each column was recorded.",
            "Four numeric columns were known before the draw. `groupby('treated')[columns].mean()` "
            "gives their means, and `gaps.abs().idxmax()` names the largest gap.",
        ],
    ),
    "L1.3": Step(
        draws=group_draws,
        judge=judge_groups,
        errors=ERRORS,
        hints=[
            "Each group is a small experiment. Loop over `customers.groupby(column)`.",
            "`metrics.ate(y=..., treatment=...)` returns `value`, `low` and `high`. "
            "`pd.DataFrame.from_dict(rows, orient='index')` makes a table from a dict of rows.",
        ],
    ),
    "L1.4": Step(
        draws=tag_draws,
        judge=judge_tags,
        errors=ERRORS,
        hints=[
            "For each tag, estimate the uplift where it is 1 and where it is 0. The standard "
            "error of their difference is the square root of the sum of the two `se` squared.",
            "With z as the difference over its standard error, the two-sided p-value is "
            "`2 * stats.norm.sf(abs(z))`.",
            "If each of m tests is wrong with probability 0.05 / m, the probability that any is "
            "wrong is at most 0.05. And one 0/1 column is not a candidate.",
        ],
    ),
    "L1.5": Step(
        draws=email_draws,
        judge=judge_emails,
        hints=[
            "`gap` is the balance check of L1.2, and the other two columns are the test of L1.4. "
            "The treatment is now `far_away`, and the outcome is `replied`.",
            "Loop over the eight columns. For each, `emails.groupby(column)` gives the side where "
            "it is 0 first. Call `metrics.ate` on each side.",
        ],
    ),
    "L1.6": Question(
        answer={
            "average": "shown",
            "planned": "shown",
            "searched": "not shown",
            "same": "not shown",
            "cause": "not shown",
        },
        options=["shown", "not shown"],
        mistakes=[
            Mistake(
                {"average": "not shown"},
                "For average: the arms were randomised and are balanced, and the effect's interval "
                "is far from zero.",
            ),
            Mistake(
                {"searched": "shown"},
                "For searched: the best of eight tests must pass a stricter threshold than one "
                "test. Which threshold keeps the risk of any false alarm at 5%?",
            ),
            Mistake(
                {"planned": "not shown"},
                "For planned: this one question was chosen before the data existed. It was not the "
                "best of eight, so it needs no correction.",
            ),
            Mistake(
                {"same": "shown"},
                "For same: a large p-value does not show that there is no difference. Work out the "
                "difference's interval, and see what it still allows.",
            ),
            Mistake(
                {"cause": "shown"},
                "For cause: only the sender's city was randomised. The two groups of legislators "
                "also differ in their districts and parties.",
            ),
        ],
        hints=[
            "For each claim, ask how many tests could have produced it, and what was randomised.",
            "Eight tests need p below 0.05 / 8. A difference's interval is ± 1.96 times its `se`.",
        ],
    ),
}
