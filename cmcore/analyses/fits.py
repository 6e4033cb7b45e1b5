"""Named distributions for the first decision maker's targets, to put in another model."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from cmcore.analyses import drivers
from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.declaration import Analysis, Basis, ButtonFace
from cmcore.analyses.simulation import Simulation, derivation_problems
from cmcore.display.naming import quoted_label, titled
from cmcore.display.tables import (
    HALF,
    ITEM,
    UNIT,
    WHOLE,
    Column,
    Drawing,
    Part,
    ResultSheet,
    Section,
    Table,
    Value,
    as_shown,
    data_frame,
    plain_values,
)
from cmcore.kernel.panel import Panel
from cmcore.kernel.piecewise import Curve
from cmcore.kernel.pooled import PooledItems
from cmcore.kernel.weighting import weighting_for
from cmcore.problems import Problem
from cmcore.study.inputs import QUANTITIES
from cmcore.study.settings import option
from cmcore.study.study import Item, Study, level_label
from cmcore.words import counted, listed

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from cmcore.analyses.outcomes import Outcome
    from cmcore.kernel.fitting import Fit

# A family fits if no probability is further than this from the decision maker's.
LARGEST_GAP = 0.05
EXACT = "exact points"

_SHEET = "Fits"
_MOST_DRAWN, _PER_FIGURE = 12, 2
_FAMILY, _GAP = Column("family", "Family", "text"), Column("gap", "Largest gap", "share")
_PROGRAMS = {"risk": "@RISK", "r": "R", "scipy": "SciPy", "stan": "Stan"}


@dataclass(frozen=True, kw_only=True)
class FitSettings:
    fits: bool = option(
        False, "flag", "Fit named distributions to the targets, to paste into other programs."
    )


@dataclass(frozen=True)
class ItemFits:
    """`fits` has each family that the item's bounds allow, best first. `levels` are its own.

    That of a quantity or a share `is_drawn`: its curve goes through quantiles of random draws.
    """

    item: Item
    curve: Curve
    levels: tuple[float, ...]
    fits: Sequence["Fit"]
    is_drawn: bool = False

    @staticmethod
    def of(item: Item, curve: Curve, levels: tuple[float, ...]) -> "ItemFits":
        from cmcore.kernel.fitting import Bounds, fit_families

        lower, upper = item.bounds
        bounds = Bounds(max(lower, 0.0) if item.scale == "log" else lower, upper)
        return ItemFits(item, curve, levels, fit_families(curve, (levels[0], levels[-1]), bounds))

    @property
    def chosen(self) -> "Fit | None":
        """The best that fits and has a mean: without one, a model's averages never settle."""
        return next(
            (f for f in self.fits if f.gap <= LARGEST_GAP and f.distribution.has_mean), None
        )

    @property
    def advice(self) -> str:
        drawn = "From draws, scaled to add up. " if self.item.shares else "From draws. "
        return f"{drawn if self.is_drawn else ''}{self._choice}"

    @property
    def _choice(self) -> str:
        if not self.fits:
            return "No family fits: it has one value between the levels. Use the exact points."
        best, name = self.fits[0], self.fits[0].distribution.NAME
        if best is self.chosen:
            return f"The {name} fits best."
        if best.gap > LARGEST_GAP:
            return f"No family fits: even the {name} is {best.gap:.1%} off. Use the exact points."
        instead = self.chosen.distribution.NAME if self.chosen else EXACT
        return f"The {name} is closer, but its tail is too long to have a mean. Use the {instead}."

    def to_frame(self) -> "pd.DataFrame":
        from cmcore.analyses.fit_texts import family_texts

        found = [fit.distribution for fit in self.fits]
        texts = [family_texts(each) for each in found]
        columns = {
            "gap": [fit.gap for fit in self.fits],
            "parameters": [asdict(each) for each in found],
            **{key: [getattr(own, key) for own in texts] for key in _PROGRAMS},
        }
        return data_frame(columns, [each.NAME for each in found], "family")


def item_fits(dm: DecisionMaker, item: str, curve: Curve) -> ItemFits:
    position = dm.study.item_ids.index(item)
    asked = np.array(dm.study.levels)[~np.isnan(dm.quantile_array[position])]
    return ItemFits.of(dm.study.items[position], curve, tuple(asked.tolist()))


def _drawn_fits(outcome: "Outcome", curve: Curve) -> ItemFits:
    """A quantity states no bounds. If no draw is below 0, no family may go there either."""
    # Scaling may carry a share beyond bounds of its own, though not beyond the whole.
    item = replace(outcome.item, scale="uni", lower=None, upper=None)
    if curve.x[0] >= 0:
        is_percentage = item.unit_is_percent and curve.x[-1] <= item.whole
        item = replace(item, lower=0.0, upper=item.whole if is_percentage else None)
    return replace(ItemFits.of(item, curve, outcome.outer), is_drawn=True)


@dataclass(frozen=True, repr=False)
class Fits:
    """`items` are by id. `unfitted` says, by id, why there is nothing to fit.

    `label` is what the report calls the `maker`.
    """

    maker: str
    levels: tuple[float, ...]
    items: dict[str, ItemFits]
    unfitted: dict[str, str]
    label: str

    @property
    def verdict(self) -> str:
        poor = [id_ for id_, each in self.items.items() if not each.chosen]
        total = counted(len(self.items), "target")
        if any(each.is_drawn and not each.item.shares for each in self.items.values()):
            total = f"{len(self.items):,} targets and quantities"
        found = (
            f"A named distribution fits {self.maker} on {len(self.items) - len(poor):,} of {total}."
        )
        if any(each.item.shares for each in self.items.values()):
            found += " Shares are fitted as scaled to add up."
        return f"{found} For {listed(poor, 5)}, use the exact points on Fits." if poor else found

    def __repr__(self) -> str:
        return f"<{self.verdict}>"


def _answered_targets(basis: Basis) -> tuple[DecisionMaker, dict[str, Curve]]:
    dm = DecisionMaker(next(iter(basis.pooled.values())))
    return dm, {id_: curve for id_ in dm.study.target_ids if (curve := dm.curve(id_))}


def _check(basis: Basis, _: FitSettings) -> Iterator[Problem]:
    if not basis.has_errors and not _answered_targets(basis)[1]:
        found = "Fits are skipped: the first decision maker has no answer on any target."
        yield Problem(
            "fits_skipped", basis.panel.study.origins.setting("fits"), found, severity="note"
        )


def _shares_alone(study: Study) -> Study | None:
    """Where Quantities is switched off, a share must still be scaled. Its formulas do not count."""
    if drivers.ANALYSIS.is_asked(study) or not any(item.shares for item in study.items):
        return None
    records = {name: rows for name, rows in study.records.items() if name != QUANTITIES.name}
    return replace(study, records=records)


def _share_problems(study: Study) -> list[Problem]:
    return derivation_problems(alone) if (alone := _shares_alone(study)) else []


def _drawn_outcomes(basis: Basis, dm: DecisionMaker) -> dict[str, "Outcome"]:
    if alone := _shares_alone(basis.panel.given):
        pooled = PooledItems(Panel.of(alone), weighting_for(alone, dm.rule))
        return Simulation(DecisionMaker(pooled), basis.progress).outcomes
    simulations = basis.further.get("simulation")
    return simulations.first.outcomes if simulations else {}


def _run(basis: Basis, _: FitSettings) -> Fits | None:
    dm, curves = _answered_targets(basis)
    outcomes = _drawn_outcomes(basis, dm)
    ids = list(dict.fromkeys([*dm.study.target_ids, *outcomes]))
    result = Fits(dm.rule.name, dm.study.levels, {}, {}, quoted_label(dm.rule, dm.study))
    for done, id_ in enumerate(ids, 1):
        curve = outcomes[id_].curve if id_ in outcomes else curves.get(id_)
        if not curve:
            result.unfitted[id_] = "The decision maker has no answer."
        elif curve.x[0] == curve.x[-1]:
            result.unfitted[id_] = f"It is {curve.x[0]:.6g} on every draw."
        elif id_ in outcomes:
            result.items[id_] = _drawn_fits(outcomes[id_], curve)
        else:
            result.items[id_] = item_fits(dm, id_, curve)
        if basis.progress:
            basis.progress("Fits", done, len(ids))
    return result if curves else None


def _advice_table(result: Fits) -> Table:
    rows: list[Sequence[Value]] = [
        (id_, fit.distribution.NAME, fit.gap, each.advice)
        if (fit := each.chosen)
        else (id_, EXACT, None, each.advice)
        for id_, each in result.items.items()
    ]
    rows += [(id_, None, None, why) for id_, why in result.unfitted.items()]
    columns = [ITEM, _FAMILY, _GAP, Column("advice", "Advice", "text")]
    return Table("fit_advice", "What to use", columns, rows)


def _families_table(result: Fits) -> Table:
    from cmcore.analyses.fit_texts import exact_points, family_texts

    levels = np.array(result.levels)
    rows: list[Sequence[Value]] = []
    emphasis = []
    for id_, each in result.items.items():
        points = exact_points(each.curve)
        count = counted(points.kept, "point")
        if each.is_drawn:
            count += ", from the draws"
        elif points.gap:
            count += f" of {len(each.curve.x):,}: a formula has no room for all"
        lines: list[tuple[str, float, str, Any, Sequence[str]]] = [
            (found.NAME, gap, _parameters(asdict(found)), found, family_texts(found))
            for found, gap in each.fits
        ]
        lines.append((EXACT, points.gap, count, each.curve, points.texts))
        chosen = each.fits.index(each.chosen) if each.chosen else len(each.fits)
        emphasis.append(len(rows) + chosen)
        for name, gap, parameters, found, texts in lines:
            with np.errstate(over="ignore"):
                quantiles = as_shown(each.item, plain_values(found.ppf(levels)))
            rows.append((id_, name, gap, parameters, *quantiles, *texts, each.item.unit or "none"))
    columns = [
        *(ITEM, _FAMILY, _GAP, Column("parameters", "Parameters", "text")),
        *(Column(label, label, "value") for label in map(level_label, result.levels)),
        *(Column(key, header, "text", wraps=False, widest=36) for key, header in _PROGRAMS.items()),
        # Never empty, or the text before it would run on across the sheet.
        UNIT,
    ]
    return Table("fits", "Every family, best first, and the text to paste", columns, rows, emphasis)


def _parameters(values: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.15g}" for name, value in values.items() if np.isfinite(value))


def _note(result: Fits) -> str:
    return (
        f"Each family that a target's bounds allow is fitted to {result.maker}, between the outer "
        "levels. The largest gap is the most by which any probability there differs; a family "
        f"fits if that is at most {LARGEST_GAP:.0%}. Beyond those levels a family's tails are its "
        "own, and the exact points' come from the overshoot: neither comes from the experts."
    )


def _sheet(result: Fits) -> ResultSheet:
    note = (
        f"{_note(result)} Compare each family's quantiles with those of the exact points. To "
        "paste, copy a cell. @RISK: after an = sign. R: it gives n draws. SciPy: a distribution, "
        "or a function from a probability p to its value. Stan: a program for x."
    )
    return ResultSheet(
        _SHEET, "Fitted distributions", note, [_advice_table(result), _families_table(result)]
    )


def _labelled(result: Fits) -> Fits:
    return replace(result, maker=result.label)


def _section(result: Fits) -> Section:
    drawn, note = list(result.items.values())[:_MOST_DRAWN], _note(_labelled(result))
    note += " The sheet Fits has every family's parameters, and text to paste into other programs."
    if len(drawn) < len(result.items):
        note += f" Only the first {len(drawn)} of {len(result.items):,} are drawn."
    parts: list[Part] = [note, _advice_table(result)]
    for number, start in enumerate(range(0, len(drawn), _PER_FIGURE), 1):
        some = drawn[start : start + _PER_FIGURE]
        panels = [partial(_plot, "Pooled", each) for each in some]
        caption = "; ".join(titled(each.item) for each in some)
        caption += ": the pooled distribution and its closest families, each with its largest gap."
        width = WHOLE if len(panels) > 1 else HALF
        parts.append(Drawing(f"fits-{number}", caption, panels, 2.9, width))
    return Section("Fitted distributions", parts)


def _plot(maker: str, each: ItemFits, ax: "Axes | None" = None) -> "Axes":
    """The decision maker's CDF and the two closest families', or the closest and the one to use."""
    from cmcore.display import style
    from cmcore.display.text import label

    ax = style.prepared(ax, label(each.item.id))
    curve, outer = each.curve, (each.levels[0], each.levels[-1])
    scale, undo = (np.log, np.exp) if curve.is_log else (np.asarray, np.asarray)
    low, high = scale(curve.ppf(outer if each.fits else (0, 1)))
    x = undo(np.linspace(low - (high - low) / 4, high + (high - low) / 4, 400))
    x = np.union1d(x, curve.x[(curve.x > x[0]) & (curve.x < x[-1])])
    x = x[(x >= each.item.bounds[0]) & (x <= each.item.bounds[1])]
    entries = [(ax.plot(x, curve.cdf(x), color=style.INK, gid="exact")[0], label(maker, 16))]
    shown = list(dict.fromkeys(filter(None, [*each.fits[:1], each.chosen, *each.fits])))[:2]
    for (found, gap), colour, dash in zip(
        shown, (style.BLUE, style.ORANGE), ("--", ":"), strict=False
    ):
        with np.errstate(divide="ignore"):
            (line,) = ax.plot(x, found.cdf(x), dash, color=colour, gid=found.NAME)
        entries.append((line, f"{found.NAME}, {gap:.1%}"))
    ticks = sorted({*outer, 0.5})
    ax.set(ylim=(-0.02, 1.02), ylabel="Cumulative probability")
    ax.set_yticks(ticks, [level_label(tick) for tick in ticks])
    ax.yaxis.grid(color=style.GRID, linewidth=0.6)
    style.value_axis(ax, each.item)
    style.legend(ax, entries, 2)
    return ax


ANALYSIS: Analysis[FitSettings, Fits] = Analysis(
    key="fits",
    settings=FitSettings,
    switches=["fits"],
    input_problems=_share_problems,
    check=_check,
    run=_run,
    sheet_names=[_SHEET],
    sheets=lambda result: [_sheet(result)],
    sections=lambda result: [_section(result)],
    sentence=lambda result: result.verdict,
    report_sentence=lambda result: _labelled(result).verdict,
    button=ButtonFace(
        "Fits", "Compute, and fit named distributions to the targets.", "ChartTrendline"
    ),
)
