"""A run's quantities and shares: their simulations, and what makes each quantity uncertain."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.declaration import Analysis, Basis
from cmcore.analyses.outcomes import JUDGED, Outcome, decimals_for
from cmcore.analyses.simulation import DISAGREEMENT, GOOD_ENOUGH, Simulation, derivation_problems
from cmcore.display.naming import maker_label, question_label, quoted_label, titled
from cmcore.display.tables import (
    DECISION_MAKER,
    QUESTION,
    UNIT,
    Column,
    Drawing,
    Part,
    ResultSheet,
    Section,
    Table,
    Value,
    plain_values,
    without_columns,
)
from cmcore.display.text import rounded
from cmcore.kernel.pooled import PooledItems
from cmcore.kernel.weighting import weighting_for
from cmcore.problems import Problem, StudyError, errors_in
from cmcore.study.dependence import Dependence
from cmcore.study.quantities import Derivation, share_notes
from cmcore.study.settings import option
from cmcore.study.study import Study, level_label
from cmcore.words import listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHEET = "Drivers"
QUANTITY = Column("quantity", "Quantity", "text")
# So many draws find most formulas that can fail, in no time.
_TRIAL_DRAWS = 2_000
_MOST_BARS, _MOST_FIGURES = 10, 24


@dataclass(frozen=True, kw_only=True)
class QuantitySettings:
    quantities: bool = option(True, "flag", "Work out the Quantities and Shares, if there are any.")


class Simulations(dict[str, Simulation]):
    """By the name of the decision maker."""

    @property
    def first(self) -> Simulation:
        return next(iter(self.values()))

    @cached_property
    def on_weighted_range(self) -> dict[str, Mapping[str, Outcome]]:
        """The quantities of each decision maker, if it were given `range_from` weighted."""
        outcomes = {}
        for name, simulation in self.items():
            dm, ids = simulation.dm, list(simulation.derivation.quantities)
            if ids and dm.mixes and dm.rule.range_from != "weighted":
                panel, rule = dm.pooled.panel, replace(dm.rule, range_from="weighted")
                other = DecisionMaker(PooledItems(panel, weighting_for(panel.given, rule)))
                outcomes[name] = (
                    simulation.outcomes
                    if _pool_alike(dm, other)
                    else Simulation(other).outcomes_of(ids)
                )
        return dict(outcomes)


def _pool_alike(one: DecisionMaker, other: DecisionMaker) -> bool:
    targets = ~one.pooled.panel.answers.is_seed
    pairs = (one.range_array, other.range_array), (one.weight_array, other.weight_array)
    return all(np.array_equal(a[targets], b[targets], equal_nan=True) for a, b in pairs)


def _applies(study: Study) -> bool:
    return bool(study.records) or any(item.shares for item in study.items)


def _check(basis: Basis, _: QuantitySettings) -> Iterator[Problem]:
    given = basis.panel.given
    if errors_in(derivation_problems(given)):
        return
    derivation = Derivation.of(given)
    yield from share_notes(derivation, basis.panel.answers)
    own_rows = [link for link in Dependence.of(given).links if link.expert]
    for name, pooled in basis.pooled.items():
        try:
            simulation = Simulation(DecisionMaker(pooled))
            simulation.joint_draws(min(_TRIAL_DRAWS, simulation.size), derivation.order)
        except StudyError as error:
            yield from error.problems
            return
        if own_rows and not simulation.follows_experts:
            found = f"{name!r} does not follow single experts, so it uses no row that names one."
            yield Problem("dependence_not_used", own_rows[0].place, found, severity="note")


def _run(basis: Basis, _: QuantitySettings) -> Simulations | None:
    simulations = Simulations()
    for name, pooled in basis.pooled.items():
        simulations[name] = simulation = Simulation(DecisionMaker(pooled), basis.progress)
        if not simulation.outcomes:
            return None
    return simulations


def drivers_table(simulations: Simulations) -> Table:
    items = simulations.first.derivation.items
    shares = [Column(f"share {name}", name, "share") for name in simulations]
    columns = [QUANTITY, Column("source", "Source", "text"), QUESTION, *shares]
    columns.append(Column("bar", f"{next(iter(simulations))}, as a bar", "bar"))
    rows: list[Sequence[Value]] = []
    starts = []
    for id_ in simulations.first.derivation.quantities:
        ratios = [simulation.ratios.get(id_, {}) for simulation in simulations.values()]
        sources = dict.fromkeys(source for own in ratios for source in own)
        starts += [len(rows)] if sources else []
        for source in sources:
            own = plain_values([ratio.get(source, np.nan) for ratio in ratios])
            question = items[source].question if source in items else None
            rows.append((id_, source, question or None, *own, own[0]))
    return Table("drivers", "Share of the variance that each accounts for", columns, rows, starts)


def ranges_table(simulations: Simulations) -> Table:
    labels = list(map(level_label, JUDGED.tolist()))
    columns = [
        QUANTITY,
        DECISION_MAKER,
        QUESTION,
        *(Column(text, text, "value") for text in labels),
    ]
    columns += [Column(f"weighted {text}", f"{text}, weighted range", "value") for text in labels]
    rows, decimals = [], []
    for id_, quantity in simulations.first.derivation.quantities.items():
        item = quantity.item
        for name, narrower in simulations.on_weighted_range.items():
            both = simulations[name].outcomes[id_], narrower[id_]
            values = plain_values(np.concatenate([own.quantiles(JUDGED) for own in both]))
            rows.append((id_, name, item.question or None, *values, item.unit or None))
            decimals.append(decimals_for([s.outcomes[id_] for s in simulations.values()], JUDGED))
    title = "With the range set only by experts who have weight"
    return Table("weighted_range", title, [*columns, UNIT], rows, decimals=decimals)


def _note(simulations: Simulations) -> str:
    note = (
        "A source's share is how much of a quantity's variance would go if that source were known. "
        "Shares overlap where targets depend on each other, so they need not add up to 100%."
    )
    if any(simulation.follows_experts for simulation in simulations.values()):
        note += (
            " Disagreement is the share that would go if you knew which expert to believe. It is 0 "
            "where one expert has all the weight."
        )
    if any(o.is_unsettled for s in simulations.values() for o in s.outcomes.values()):
        note += " A quantity whose variance hangs on a few extreme draws is given no shares."
    if simulations.on_weighted_range:
        note += (
            " Experts with no weight still stretch each range, and so the tails: the last table "
            "shows the quantities on the range of the weighted experts alone."
        )
    return note


def _sheets(simulations: Simulations) -> list[ResultSheet]:
    if not simulations.first.derivation.quantities:
        return []
    tables = [
        table for table in (drivers_table(simulations), ranges_table(simulations)) if table.rows
    ]
    return [ResultSheet(_SHEET, "What makes each quantity uncertain", _note(simulations), tables)]


def _sections(simulations: Simulations) -> list[Section]:
    first, sections = simulations.first, []
    for sheet in _sheets(simulations):
        parts: list[Part] = [sheet.note]
        for number, (id_, ratios) in enumerate(list(first.ratios.items())[:_MOST_FIGURES], 1):
            # One bar says nothing.
            if (np.array(list(ratios.values())) > 0).sum() > 1:
                caption = (
                    f"{titled(first.derivation.items[id_])}: where its uncertainty comes from."
                )
                height = 0.7 + 0.28 * min(len(ratios), _MOST_BARS)
                panel = partial(plot_drivers, first, id_)
                parts.append(Drawing(f"drivers-{number}", caption, [panel], height))
        labels = {
            f"share {name}": maker_label(s.dm.rule, s.dm.study) for name, s in simulations.items()
        }
        for table in (without_columns(table, "bar") for table in sheet.tables):
            columns = [replace(c, header=labels.get(c.key, c.header)) for c in table.columns]
            parts.append(replace(table, columns=columns))
        sections.append(Section(sheet.title, parts))
    return sections


def plot_drivers(simulation: Simulation, quantity: str, ax: "Axes | None" = None) -> "Axes":
    """A bar for each of the ten sources that account for most of a quantity's variance."""
    from matplotlib.ticker import PercentFormatter

    from cmcore.display import style
    from cmcore.display.text import LITERAL, label

    ratios = simulation.ratios_of(quantity)
    sources, shares = zip(*list(ratios.items())[:_MOST_BARS], strict=True)
    maker, items = maker_label(simulation.dm.rule, simulation.dm.study), simulation.derivation.items
    title = f"{label(simulation.known(quantity))}, by {label(maker)}"
    ax = style.prepared(ax, title, 1.2 + 0.3 * len(sources))
    if simulation.outcome(quantity).is_unsettled:
        return style.say_instead(ax, "Its variance hangs on a few extreme draws")
    if np.isnan(shares).all():
        return style.say_instead(ax, "It is the same in every draw")
    colours = [style.ORANGE if source == DISAGREEMENT else style.BLUE for source in sources]
    bars = ax.barh(range(len(sources)), shares, color=colours, height=0.7)
    ax.bar_label(bars, [f"{share:.0%}" for share in shares], padding=3)
    names = [
        source if source == DISAGREEMENT else question_label(items[source]) for source in sources
    ]
    ax.set_yticks(range(len(sources)), names, **LITERAL)
    ax.tick_params(axis="y", left=False)
    ax.set(xlim=(0, 1.12), ylim=(len(sources) - 0.4, -0.6), xlabel="Share of the variance")
    ax.set_xticks([0, 0.5, 1])
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return ax


def _in_brief(outcome: Outcome) -> str:
    decimals, values = decimals_for([outcome], JUDGED), outcome.quantiles(JUDGED).tolist()
    low, middle, high, mean = (rounded(value, decimals) for value in (*values, outcome.mean))
    unit = f" {outcome.item.unit}".rstrip().replace(" %", "%", outcome.item.unit == "%")
    if not outcome.sd:
        return f"is {middle}{unit} in every draw"
    found = f"has the median {middle}{unit}, and 5% and 95% quantiles of {low} and {high}"
    # The quantiles of a comparison, or of a rare loss, say little.
    return found if len(set(values)) == len(values) else f"{found}. Its mean is {mean}"


def _sentence(simulations: Simulations, name: str = "") -> str:
    """On the last quantity, as a total follows its parts."""
    first = simulations.first
    name, sentences = name or first.dm.rule.name, []
    outcomes = [first.outcomes[id_] for id_ in first.derivation.quantities]
    if outcomes and (last := outcomes[-1]).curve:
        sentences.append(f"By {name}, {last.id} {_in_brief(last)}.")
    if lacking := [outcome.id for outcome in first.outcomes.values() if not outcome.curve]:
        sentences.append(f"{name} lacks an answer that {listed(lacking, 4)} would need.")
    if unsettled := [outcome.id for outcome in first.outcomes.values() if outcome.is_unsettled]:
        sentences.append(
            f"The mean and SD of {listed(unsettled, 4)} hang on a few extreme draws, and change "
            "with the seed: use the quantiles."
        )
    rough = [o.id for o in first.outcomes.values() if o.sampling_error >= GOOD_ENOUGH]
    if rough:
        sentences.append(
            f"The sampling error of {listed(rough, 4)} is {GOOD_ENOUGH:.1%} of the span or more: "
            "see Findings."
        )
    return " ".join(sentences)


ANALYSIS: Analysis[QuantitySettings, Simulations] = Analysis(
    key="simulation",
    settings=QuantitySettings,
    switches=["quantities"],
    applies=_applies,
    input_problems=derivation_problems,
    check=_check,
    run=_run,
    sheet_names=[_SHEET],
    sheets=_sheets,
    sections=_sections,
    sentence=_sentence,
    report_sentence=lambda own: _sentence(own, quoted_label(own.first.dm.rule, own.first.dm.study)),
    leads=True,
)
