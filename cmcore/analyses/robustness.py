"""How far a decision maker depends on any few seeds or experts."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING, Literal, cast

import numpy as np

from cmcore.analyses.declaration import Analysis, Basis, ButtonFace, panel_and_weighting
from cmcore.analyses.leaving_out import Robustness, leave_out_each, plan
from cmcore.display.naming import maker_label, quoted_label
from cmcore.display.tables import (
    ALPHA,
    CALIBRATION,
    COMBINED,
    HALF,
    INFORMATION_ALL,
    INFORMATION_SEED,
    QUESTION,
    WHOLE,
    Column,
    Drawing,
    Part,
    ResultSheet,
    Section,
    Table,
    Value,
    plain_values,
    table_of,
)
from cmcore.kernel.panel import Panel
from cmcore.kernel.pooled import PooledItems
from cmcore.kernel.sweep import Progress
from cmcore.kernel.weighting import rule_problem
from cmcore.problems import Place, Problem, raise_errors, refusal
from cmcore.study.answers import quietly
from cmcore.study.settings import (
    PERFORMANCE_WEIGHTS,
    Accuracy,
    Alpha,
    Pooling,
    RangeFrom,
    Rule,
    UserWeights,
    Weights,
    option,
    require_choice,
    require_count,
)
from cmcore.study.study import Study

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from cmcore.display.graph import Graph


MAX_CASES = 2_000_000

MAX_LISTED_CASES = 100_000
_MOST_REPORTED_CASES, _FEWEST_IN_A_BOX = 15, 5
_TESTED_WEIGHTS = (*PERFORMANCE_WEIGHTS, "equal", "user")
_FIGURES = (
    CALIBRATION,
    INFORMATION_ALL,
    INFORMATION_SEED,
    COMBINED,
    Column("divergence_all", "Divergence (all)", "score"),
    Column("divergence_seed", "Divergence (seeds)", "score"),
    ALPHA,
)
NUMBER_LEFT_OUT = Column("number_left_out", "Number left out", "count")
_STATISTICS = ("Minimum", "Lower quartile", "Median", "Upper quartile", "Maximum", "Geometric mean")


@dataclass(frozen=True, kw_only=True)
class RobustnessSettings:
    robustness_items: int = option(
        1, "count", "Leave out every set of up to this many seeds. 0 skips it."
    )
    robustness_experts: int = option(
        1, "count", "Leave out every set of up to this many experts. 0 skips it."
    )
    robustness_dm: str = option(
        "", "text", "The decision maker to test for robustness. Empty: the first.", names_dm=True
    )
    scale_power: bool = option(
        False,
        "flag",
        "In item robustness, multiply power by the share of seeds left.",
        chi2_only=True,
    )


def robustness(
    study: Study,
    leave_out: Literal["items", "experts"] = "items",
    up_to: int = 1,
    *,
    weights: Weights = "global",
    alpha: Alpha = "optimal",
    user_weights: UserWeights | None = None,
    range_from: RangeFrom = "all",
    pool: Pooling = "distributions",
    group: str = "",
    scale_power: bool | None = None,
    overshoot: float | None = None,
    power: float | None = None,
    accuracy: Accuracy | None = None,
    spread_ties: float | None = None,
    min_answered: float | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    chunk_size: int | None = None,
) -> "pd.DataFrame":
    """Redo the analysis without every set of 1 to `up_to` seeds (`"items"`) or `"experts"`.

    Ranges, N, scores and the optimal alpha are all worked out anew. A case's divergence is the mean
    over items of KL(its decision maker ‖ the original one), on the original ranges.
    Source: the supplement to ANDURIL (2018).

    `scale_power` multiplies `power` by the share of seeds left. `executor` takes the place of our
    threads, and gets `chunk_size` cases at a time. `progress` is called with a label, the cases
    done and their total. The other options are those of `decision_maker`.

    Returns a row for each case: `left_out`, the decision maker's scores, alpha and divergences.

    >>> cases = cmcore.robustness(study, leave_out="experts", up_to=2)
    >>> len(cases), cases["left_out"].iloc[-1]
    (37, ('E7', 'E8'))
    """
    if leave_out not in ("items", "experts"):
        raise refusal("bad_option", f"leave_out is {leave_out!r}.", "Use items or experts.")
    require_count("up_to", up_to)
    if scale_power and leave_out == "experts":
        found = "scale_power does not apply to leaving out experts."
        raise refusal("option_not_applicable", found, "Leave it out.")
    panel, weighting = panel_and_weighting(study.with_settings(scale_power=scale_power), locals())
    raise_errors(robustness_problems(panel, weighting.rule, leave_out, up_to))
    how = {"executor": executor, "progress": progress, "chunk_size": chunk_size}
    original, is_scaled = (
        PooledItems(panel, weighting),
        cast(RobustnessSettings, panel.settings).scale_power,
    )
    return leave_out_each(original, leave_out, up_to, is_scaled, with_moves=False, **how).to_frame()


def _tested(basis: Basis, settings: RobustnessSettings) -> PooledItems | None:
    chosen = basis.chosen(settings.robustness_dm, _TESTED_WEIGHTS)
    return chosen if chosen and any(fit.is_formed for fit in chosen.by_subpanel.values()) else None


def _check(basis: Basis, settings: RobustnessSettings) -> Iterator[Problem]:
    tested = _tested(basis, settings)
    for leave_out, up_to, has_cases in _asked(basis.panel, settings):
        if tested and has_cases:
            yield from robustness_problems(basis.panel, tested.rule, leave_out, up_to)
        elif basis.pooled:
            cause = "it needs at least 2" if tested else "it has no decision maker to test"
            found = f"Robustness on {leave_out.replace('items', 'seeds')} is skipped: {cause}."
            yield Problem("analysis_skipped", Place(), found, severity="note")


def _run(basis: Basis, settings: RobustnessSettings) -> dict[str, Robustness] | None:
    """By what is left out: `items`, `experts` or both."""
    tested = _tested(basis, settings)
    return {
        leave_out: leave_out_each(tested, leave_out, up_to, settings.scale_power, **basis.sweeping)
        for leave_out, up_to, has_cases in _asked(basis.panel, settings)
        if tested and has_cases
    } or None


def _asked(panel: Panel, settings: RobustnessSettings) -> Iterator[tuple[str, int, bool]]:
    """What to leave out, how many at most, and whether that makes any case."""
    if settings.robustness_items:
        yield "items", settings.robustness_items, len(panel.seeds.items) > 1
    if settings.robustness_experts:
        yield "experts", settings.robustness_experts, len(panel.study.experts) > 1


def robustness_problems(panel: Panel, rule: Rule, leave_out: str, up_to: int) -> list[Problem]:
    study, setting = panel.study, f"robustness_{leave_out}"
    if rule.weights == "bayes":
        found = "robustness does not apply to bayes weights."
        remedy = "Test another decision maker, or set robustness_items and robustness_experts to 0."
        return [rule_problem("weights_not_applicable", study, rule, "weights", found, remedy)]
    if (cases := plan(panel, leave_out, up_to)[1].total) > MAX_CASES:
        found = f"Leaving out up to {up_to} {leave_out} makes {cases:,} cases."
        remedy = f"The limit is {MAX_CASES:,}: leave out fewer."
        return [Problem("too_many_cases", study.origins.setting(setting), found, remedy)]
    return []


def summary_table(robustness: Robustness) -> Table:
    """Its figures stand in the same columns as those of the cases."""
    figures = np.array([robustness.columns[column.key] for column in _FIGURES])
    rows = [("Original", 0, *plain_values(figures[:, 0]), None, None)]
    sizes = robustness.sizes
    for size, cases in robustness.subsets.counts.items():
        chosen = figures[:, sizes == size]
        without_dm = int(np.isnan(chosen[1]).sum())
        statistics = plain_values(np.transpose([summarise(values) for values in chosen]))
        rows += [
            (name, size, *values, *((cases, without_dm) if name == "Minimum" else (None, None)))
            for name, values in zip(_STATISTICS, statistics, strict=True)
        ]
    columns = [
        Column("statistic", "Statistic", "text"),
        NUMBER_LEFT_OUT,
        *_FIGURES,
        Column("cases", "Cases", "count"),
        Column("no_dm", "Cases with no DM", "count"),
    ]
    return Table(f"robustness_{robustness.leave_out}_summary", "Summary", columns, rows, [0])


@quietly
def summarise(values: np.ndarray) -> np.ndarray:
    """Minimum, quartiles, maximum and geometric mean of the values that exist."""
    values = values[~np.isnan(values)]
    if not len(values):
        return np.full(len(_STATISTICS), np.nan)
    return np.append(np.quantile(values, [0, 0.25, 0.5, 0.75, 1]), np.exp(np.log(values).mean()))


def cases_table(robustness: Robustness) -> Table:
    listed = _most_extreme(robustness)
    left_out = [", ".join(ids) or "(none)" for ids in compress(robustness.left_out(), listed)]
    columns = [
        (Column("left_out", "Left out", "text"), left_out),
        (NUMBER_LEFT_OUT, robustness.sizes[listed]),
        *((column, robustness.columns[column.key][listed]) for column in _FIGURES),
    ]
    title = "Every case"
    if not listed.all():
        title = f"The {listed.sum() - 1:,} most extreme of {len(listed) - 1:,} cases"
    return table_of(f"robustness_{robustness.leave_out}", title, columns, [0])


def robustness_sheet(robustness: Robustness) -> ResultSheet:
    what = "seeds" if robustness.leave_out == "items" else "experts"
    note = (
        f"The whole analysis, redone as if some {what} had never been there. Divergence is how far "
        "the decision maker's distributions then move: compare it with Discrepancy. "
        "Empty scores mean that no decision maker could be formed."
    )
    if robustness.is_divided:
        note += (
            " Each target counts with its own panel's decision maker. Alpha and the scores on "
            "seeds are those of the least accurate panel, and empty if any panel is left with none."
        )
    if robustness.subsets.total > MAX_LISTED_CASES:
        note += " There are too many cases to list them all; the summary covers every one."
    title = f"Robustness of {robustness.rule.name}: leaving out {what}"
    tables = [summary_table(robustness), cases_table(robustness)]
    return ResultSheet(f"Robustness {robustness.leave_out}", title, note, tables)


def _most_extreme(robustness: Robustness) -> np.ndarray:
    """Flags the original, and the cases nearest to the worst or best of any figure."""
    count = robustness.subsets.total + 1
    if count - 1 <= MAX_LISTED_CASES:
        return np.ones(count, dtype=bool)
    columns = robustness.columns
    orders = [_worst_first(columns["divergence_all"]), -columns["divergence_seed"]]
    orders += [sign * columns[column.key] for column in _FIGURES[:4] for sign in (1, -1)]
    rank = np.full(count, count)
    for order in orders:
        cases = order.argsort(kind="stable")
        rank[cases] = np.minimum(rank[cases], np.arange(count))
    rank[0] = -1
    listed = np.zeros(count, dtype=bool)
    listed[rank.argsort(kind="stable")[: MAX_LISTED_CASES + 1]] = True
    return listed


def sensitivity_sentence(robustness: Robustness, name: str = "") -> str:
    """About leaving out one at a time."""
    what = "seed" if robustness.leave_out == "items" else "expert"
    divergences = robustness.single_divergences
    name = name or robustness.rule.name
    case = int(np.argmax(divergences))
    id_ = robustness.ids[case]
    if np.isnan(divergences[case]):
        where = " in one panel or more" if robustness.is_divided else ""
        return f"Without {what} {id_}, {name} cannot be formed{where}."
    if not divergences[case]:
        return (
            f"Leaving out any one {what} does not move {name} on the items that it still answers."
        )
    calibration = robustness.columns["calibration"][case + 1]
    score = "the lowest calibration of a panel" if robustness.is_divided else "calibration"
    then = "" if np.isnan(calibration) else f", {score} then {calibration:.3g}"
    figures = f"divergence {divergences[case]:.2g}{then}"
    return f"Of the {what}s, leaving out {id_} moves {name} most ({figures})."


def _worst_first(divergences: np.ndarray) -> np.ndarray:
    """A key to sort by. A case with no decision maker at all is the worst."""
    return np.where(np.isnan(divergences), -np.inf, -divergences)


def _section(robustness: Robustness) -> Section:
    sheet = robustness_sheet(robustness)
    summary, cases = sheet.tables
    column = [column.key for column in cases.columns].index("divergence_all")
    original, *others = cases.rows
    divergences = np.array([row[column] for row in others], dtype=float)
    worst = np.argsort(_worst_first(divergences), kind="stable")[:_MOST_REPORTED_CASES]
    total = robustness.subsets.total
    what = "seeds" if robustness.leave_out == "items" else "experts"
    which = "every case" if total == len(worst) else f"{len(worst)} of {total:,} cases"
    title = f"Leaving out {what}: {which}, the largest divergence first"
    parts: list[Part] = [sheet.note]
    if (largest := np.fmax.reduce(robustness.columns["divergence_all"])) > 0:
        parts.append(f"Take the largest change of all. {robustness.yardstick(largest)}")
    parts += [*_moves_table(robustness), *_box_plots(robustness, what)]
    parts.append(replace(cases, title=title, rows=[original, *(others[n] for n in worst)]))
    # Otherwise it would only repeat the cases.
    if total > len(worst) or len(robustness.subsets.counts) > 1:
        parts.append(replace(summary, title=f"Leaving out {what}: a summary of all cases"))
    name = maker_label(robustness.rule, robustness.original.panel.study)
    return Section(f"Robustness of {name}: leaving out {what}", parts)


def _moves_table(robustness: Robustness) -> Iterator[Table]:
    if not (moves := robustness.moves) or not moves.size.any():
        return
    sizes = moves.size.max(axis=0)
    moving = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
    rows: list[tuple[Value, ...]] = []
    for case in moving[:_MOST_REPORTED_CASES]:
        for target in moves.largest(case):
            item, (before, after) = moves.targets[target], moves.in_words(target, case)
            after = after or "no answer"
            rows.append((robustness.ids[case], item.id, item.question, before, after))
    headers = {"left_out": "Left out", "target": "Target", "before": "With", "after": "Without"}
    columns = [Column(key, header, "text") for key, header in headers.items()]
    columns.insert(2, QUESTION)
    noun = "seed" if robustness.leave_out == "items" else "expert"
    title = f"The target that moves most for its range, without each {noun}"
    if len(moving) > _MOST_REPORTED_CASES:
        title += f": the largest {_MOST_REPORTED_CASES} of {len(moving):,} moves"
    elif len(moving) < len(sizes):
        title += f". The other {noun}s move none"
    if any(item.shares for item in moves.targets):
        title += ". Shares are as they were asked, before scaling"
    yield Table(f"influence_{robustness.leave_out}", title, columns, rows)


def _box_plots(robustness: Robustness, what: str) -> Iterator[Drawing]:
    """Of the scores that differ between the cases."""
    panel, columns = robustness.original.panel, robustness.columns
    scores = ["calibration", "information_seed", *["information_all"] * bool(panel.targets)]
    varying = [
        score
        for score in (*scores, "divergence_all")
        if np.fmax.reduce(columns[score]) > np.fmin.reduce(columns[score]) * (1 + 1e-9)
    ]
    if varying and robustness.subsets.total >= _FEWEST_IN_A_BOX:
        caption = (
            f"The decision maker's scores by the number of {what} left out. Each box holds the "
            "middle half of the cases, and its whiskers reach the extremes."
        )
        if robustness.is_divided:
            caption += " Scores on the seeds are those of the least accurate panel."
        if "divergence_all" in varying and len(robustness.discrepancies):
            caption += " Beside the divergence stands the discrepancy of the median expert."
        yield Drawing(
            f"robustness-{robustness.leave_out}",
            caption,
            panels=(),
            height=2.7,
            width=WHOLE if len(varying) > 1 else HALF,
            graphs=lambda: [_box_graph(robustness, score) for score in varying],
        )


def plot_robustness(
    cases: "pd.DataFrame | Robustness", score: str = "calibration", ax: "Axes | None" = None
) -> "Axes":
    """A box plot of one column of `cmcore.robustness` for each number left out.

    Boxes hold the middle half of the cases, and whiskers reach the least and the greatest.
    """
    return _box_graph(cases, score).draw(ax)


def _box_graph(cases: "pd.DataFrame | Robustness", score: str) -> "Graph":
    from cmcore.display.graph import Graph, Line, Scale
    from cmcore.display.style import BLUE, GREEN, INK, PALE_BLUE, RED

    headers = {column.key: column.header for column in _FIGURES if column != ALPHA}
    require_choice("score", score, headers)
    if isinstance(cases, Robustness):
        sizes, values = cases.sizes, cases.columns[score]
        what = "Seeds" if cases.leave_out == "items" else "Experts"
    else:
        sizes, values = cases["left_out"].map(len).to_numpy(), cases[score].to_numpy()
        what = "Number"
    counts = np.unique(sizes[sizes > 0])
    summaries = np.array([summarise(values[sizes == count]) for count in counts])
    if np.isnan(summaries).all():
        return Graph(headers[score], message="No case has this score")
    lines = []
    for count, (least, low, median, high, most, _) in zip(counts, summaries, strict=True):
        box, cap = count + np.array([-0.25, 0.25]), count + np.array([-0.125, 0.125])
        outline = box[[0, 1, 1, 0, 0]], [low, low, high, high, low]
        lines.append(Line("box", *outline, BLUE, fill=PALE_BLUE))
        lines.append(Line("median", box, [median] * 2, BLUE, width=1.6))
        for quartile, end in (low, least), (high, most):
            lines.append(Line("whisker", [count] * 2, [quartile, end], BLUE))
            lines.append(Line("cap", cap, [end] * 2, BLUE))
    entries = [(Line("mean", counts, summaries[:, -1], INK, "", marker="D"), "Geometric mean")]
    for original in values[sizes == 0]:
        entries.append((Line("original", None, original, RED, "--", 1.2), "Original"))
    top = np.nanmax(values, where=np.isfinite(values), initial=0) or 1
    if score == "divergence_all" and isinstance(cases, Robustness) and len(cases.discrepancies):
        typical = float(np.median(cases.discrepancies))
        entries.append((Line("discrepancy", None, typical, GREEN, ":", 1.5), "Median expert"))
        top = max(top, typical)
    x = Scale(f"{what} left out", (counts[0] - 0.5, counts[-1] + 0.5), {n: str(n) for n in counts})
    y = Scale(limits=(-0.03 * top, 1.06 * top), grid=True)
    return Graph(headers[score], x, y, lines + [line for line, _ in entries], entries, 1)


ANALYSIS: Analysis[RobustnessSettings, dict[str, Robustness]] = Analysis(
    key="robustness",
    settings=RobustnessSettings,
    switches=["robustness_items", "robustness_experts"],
    check=_check,
    run=_run,
    sheet_names=["Robustness items", "Robustness experts"],
    sheets=lambda both: [*map(robustness_sheet, both.values())],
    sections=lambda both: [*map(_section, both.values())],
    sentence=lambda both: " ".join(map(sensitivity_sentence, both.values())),
    report_sentence=lambda both: " ".join(
        sensitivity_sentence(cases, quoted_label(cases.rule, cases.original.panel.study))
        for cases in both.values()
    ),
    button=ButtonFace(
        "Robustness",
        "Compute, and leave out each seed and each expert in turn.",
        "WhatIfAnalysisMenu",
    ),
)
