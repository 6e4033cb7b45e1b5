"""The report's scores and weights, as papers customarily give them."""

from dataclasses import replace

import numpy as np

from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.experts import SIGNIFICANCE
from cmcore.analyses.headline import opening_lines
from cmcore.analyses.run import Results
from cmcore.display.naming import maker_label, quoted_label
from cmcore.display.tables import (
    EXPERT,
    ITEM,
    Column,
    Findings,
    Part,
    Section,
    Table,
    plain_values,
    without_columns,
)
from cmcore.report import figures
from cmcore.results.sheets import sample_size, scores_table

_MOST_EXPERT_FIGURES = 4
_CUSTOMARY = ("calibration", "information_all", "information_seed", "seeds_answered", "combined")
_TERMS = (
    "A decision maker (DM) is one way to pool the experts. Seeds are the test questions, and a "
    "realization is a seed's true value. Calibration is statistical accuracy, from 0 to 1: below "
    f"{SIGNIFICANCE} is poor. Information is higher for narrower answers, and compares only within "
    "one study. Combined is calibration × information on seeds."
)
_WEIGHTS = (
    "The last columns are each expert's share in each DM; for item weights, the mean over the "
    "items. “With DM” is the share of the combined scores when the first DM joins the experts who "
    "pass alpha."
)
_ALL_PANELS = ". The DMs are of all panels together, not those of the targets"
_BINS = (
    "The median error is the mean miss of the median, as a share of the item's range. The other "
    "columns count the realizations between each one's quantiles; the last row is the ideal."
)


def scores_section(results: Results, names: bool) -> Section:
    study, dm = results.study, results.first
    note = f"{_TERMS} {sample_size(results)} {_WEIGHTS}"
    if results.panel.is_divided:
        note += " These DMs pool all experts together. A target with a panel has its own."
    parts: list[Part] = [_headline(results), note]
    if names:
        rows = [(expert.id, expert.name) for expert in study.experts]
        parts.append(Table("names", "The experts", [EXPERT, Column("name", "Name", "text")], rows))
    scores = _labelled_scores(results)
    parts.append(_customary_table(results, scores))
    if results.experts.n:
        parts += [_BINS, _bins_table(results, scores)]
    # Without targets, the report opens with it.
    if study.target_ids and (~np.isnan(results.experts.calibration)).sum() > 1:
        parts.append(figures.of_scores(results, figures.shown_makers(results)))
    parts += [] if results.panel.is_divided else figures.of_alpha(dm)
    parts += [figures.of_weights(n, each) for n, each in _weighted_by_item(results)]
    # With panels, no target need use the decision maker of all experts.
    weights = np.nan_to_num(dm.expert_weights) * (not results.panel.is_divided)
    heaviest = [n for n in np.argsort(-weights, kind="stable") if weights[n] >= 0.1]
    for n in heaviest if len(heaviest) <= _MOST_EXPERT_FIGURES else []:
        id_ = study.expert_ids[n]
        parts += figures.of_expert(study, id_, study.seed_ids, f"expert {n + 1} {id_}")
    return Section("Scores and weights", parts)


def _headline(results: Results) -> Findings:
    lines = opening_lines(results, quoted_label(results.first.rule, results.study))
    lines += [(own.report_sentence or own.sentence)(result) for own, result in results.done]
    return Findings(list(filter(None, lines)))


def _labelled_scores(results: Results) -> Table:
    table, study = scores_table(results), results.study
    labels = [maker_label(dm.rule, study) for dm in results.decision_makers.values()]
    ids = [*study.expert_ids, *labels]
    return replace(table, rows=[(id_, *row[1:]) for id_, row in zip(ids, table.rows, strict=True)])


def _customary_table(results: Results, scores: Table) -> Table:
    values = {
        column.key: (column, list(cells))
        for column, cells in zip(scores.columns, zip(*scores.rows, strict=True), strict=True)
    }
    columns = [values[key] for key in ("id", *_CUSTOMARY)]
    blank = [None] * len(results.decision_makers)
    for name, dm in results.decision_makers.items():
        label = maker_label(dm.rule, results.study)
        header = label if label.endswith(" weights") else f"Weight in {label}"
        columns.append(
            (Column(f"weight {name}", header, "share"), plain_values(dm.expert_weights) + blank)
        )
        if dm is results.first:
            with_dm = Column("weight_with_dm", "With DM", "share")
            columns.append((with_dm, plain_values(dm.weights_with_dm) + blank[1:]))
    title = "Scores and weights of the experts and decision makers"
    title += _ALL_PANELS * results.panel.is_divided
    headers, cells = zip(*columns, strict=True)
    return Table("scores", title, headers, list(zip(*cells, strict=True)), scores.emphasis)


def _bins_table(results: Results, scores: Table) -> Table:
    table = without_columns(scores, *_CUSTOMARY, "alpha", "sets_n")
    shares = np.diff([0, *results.experts.seed_levels, 1])
    seeds = len(results.panel.seeds.items)
    ideal = (f"Ideal, of {seeds}", None, *(f"{seeds * share:.3g}" for share in shares))
    title = "Where the realizations fell" + _ALL_PANELS * results.panel.is_divided
    return replace(table, key="bins", title=title, rows=[*table.rows, ideal])


def _weighted_by_item(results: Results) -> list[tuple[int, DecisionMaker]]:
    """The decision makers whose weights differ by design from item to item, with their numbers."""
    return [
        (number, dm)
        for number, dm in enumerate(figures.shown_makers(results).values(), 1)
        if (dm.rule.weights == "item" or (results.panel.is_divided and number == 1))
        and figures.weights_vary(dm)
    ]


def weights_by_item(results: Results) -> list[Table]:
    study, tables = results.study, []
    for _, dm in _weighted_by_item(results):
        (weighted,) = np.nonzero((dm.weight_array > 0).any(axis=0))
        ids = [study.expert_ids[n] for n in weighted]
        columns = [ITEM, *(Column(f"expert {id_}", id_, "share") for id_ in ids)]
        shares = plain_values(dm.weight_array[:, weighted])
        rows = [(item, *own) for item, own in zip(study.item_ids, shares, strict=True)]
        title = f"{maker_label(dm.rule, study)}: each expert's share, item by item"
        tables.append(Table("item_weights", title, columns, rows))
    return tables
