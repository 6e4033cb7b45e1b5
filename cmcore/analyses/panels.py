"""Panels that share seeds: the decision maker of each, which is the one that its targets get."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from cmcore.analyses.declaration import Analysis, Basis
from cmcore.display.naming import maker_label
from cmcore.display.tables import (
    ALPHA,
    CALIBRATION,
    COMBINED,
    DECISION_MAKER,
    INFORMATION_SEED,
    Column,
    ResultSheet,
    Section,
    Table,
    Value,
    plain_values,
)
from cmcore.kernel.piecewise import mean_where
from cmcore.kernel.pooled import PooledItems, SeedFit
from cmcore.kernel.weighting import Weighting
from cmcore.problems import Problem
from cmcore.study.answers import quietly
from cmcore.study.panels import Groups, panel_name
from cmcore.study.settings import Rule
from cmcore.words import listed

_SHEET = "Panels"
_NOTE = (
    "Each target is pooled over the experts of its own Panel, with alpha chosen for that panel. "
    "Here are the scores of those decision makers on the seeds, beside those of the same experts "
    "weighted equally. The decision makers' rows among the scores, and their weights by expert, "
    "are those of all experts together, which a target gets only if it has no Panel."
)
# The two tables share the sheet's columns. Lists wrap at this, so that it prints one page wide.
_WIDEST = 32
_PANEL = Column("panel", "Panel", "text", widest=_WIDEST)
_COLUMNS = (
    replace(DECISION_MAKER, widest=_WIDEST),
    _PANEL,
    Column("experts", "Experts", "count"),
    Column("targets", "Targets", "count"),
    ALPHA,
    CALIBRATION,
    INFORMATION_SEED,
    COMBINED,
    Column("equal_calibration", "Equal: calibration", "probability"),
    Column("equal_combined", "Equal: combined", "probability"),
)
_MOST_LISTED = 30


@dataclass(frozen=True, kw_only=True)
class PanelsSettings:
    """There are none: the column Panel says it all."""


class Panels:
    """`table` has a row for each decision maker and panel, and `members` one for each panel."""

    table: Table
    members: Table

    def __init__(self, basis: Basis) -> None:
        study = basis.panel.study
        targets: dict[Groups, list[str]] = {groups: [] for groups in basis.panel.subpanels}
        for block in basis.panel.targets:
            targets[block.subpanel] += [study.items[n].id for n in block.items.tolist()]
        rows: list[tuple[Value, ...]] = [
            (
                name,
                panel_name(groups),
                int(fit.weighting.members.sum()),
                len(targets[groups]),
                *plain_values(_scores(fit)),
            )
            for name, pooled in basis.pooled.items()
            for groups, fit in pooled.by_subpanel.items()
        ]
        self.table = Table("panels", "The decision maker of each panel", _COLUMNS, rows)
        first = next(iter(basis.pooled.values()))
        members: list[tuple[Value, ...]] = [
            (
                panel_name(groups),
                listed(compress(study.expert_ids, flags), _MOST_LISTED),
                listed(targets[groups], _MOST_LISTED),
                _who_has_weight(target_weights(first, groups), study.expert_ids) or None,
            )
            for groups, flags in basis.panel.subpanels.items()
        ]
        most = f"Most weight in {maker_label(first.rule, study)}"
        headers = {"experts": "Experts", "targets": "Targets", "weights": most}
        lists = (Column(key, header, "text", widest=_WIDEST) for key, header in headers.items())
        columns = [_PANEL, *lists]
        self.members = Table("panel_members", "Who was asked what", columns, members)


@quietly
def target_weights(pooled: PooledItems, groups: Groups) -> np.ndarray:
    """By expert: the mean of their shares in this panel's targets."""
    shares = [part.shares[:, :, 0] for part in pooled.blocks[1:] if part.block.subpanel == groups]
    return np.nan_to_num(mean_where(np.concatenate(shares)))


def most_weight(weights: np.ndarray, ids: tuple[str, ...]) -> str:
    """`E5 (62%), E1 (30%), E7 (8%)`."""
    heaviest = np.argsort(-weights, kind="stable")[:3]
    return ", ".join(f"{ids[n]} ({weights[n]:.0%})" for n in heaviest if weights[n] >= 0.005)


def _who_has_weight(weights: np.ndarray, ids: tuple[str, ...]) -> str:
    given = weights[weights > 0]
    is_even = len(given) > 1 and np.ptp(given) < 1e-12
    return f"{len(given):,} experts equally" if is_even else most_weight(weights, ids)


def _scores(fit: SeedFit) -> list[float]:
    members = fit.weighting.members
    equal = SeedFit(fit.batch, Weighting(Rule(weights="equal"), members, members * 1.0))
    own = [fit.alpha, fit.calibration, fit.information_seed, fit.combined]
    return [*own, equal.calibration, equal.combined]


def _check(basis: Basis, settings: PanelsSettings) -> Iterator[Problem]:
    """Why a panel has no decision maker. One that a rule's own group rules out needs no reason."""
    study = basis.panel.study
    for name, pooled in basis.pooled.items():
        for groups, fit in pooled.by_subpanel.items():
            if fit.weighting.members.any() and not fit.is_formed:
                cause, remedy = _why_not_formed(fit)
                block = next(block for block in basis.panel.targets if block.subpanel == groups)
                yield Problem(
                    "panel_without_weight",
                    study.origins.item(study.items[block.items[0]].id, "panel"),
                    f"{name!r} gives nobody in the panel {panel_name(groups)} any weight: {cause}.",
                    remedy,
                    "note",
                    subject=f"{name!r} in {panel_name(groups)}",
                )


def _why_not_formed(fit: SeedFit) -> tuple[str, str]:
    rule, members = fit.weighting.rule, fit.weighting.members
    if rule.weights == "user":
        return "their user weights are all zero or empty", "Give one of them a User weight above 0."
    if not fit.batch.answered[members].any():
        remedy = "Collect their answers on the seeds, or use equal weights."
        return "none of them answered a seed", remedy
    if fit.batch.merit(fit.weighting).any():
        return f"none has a calibration of {rule.alpha} or more", "Lower alpha, or use optimal."
    return "none has a score above 0", "Check their answers on the seeds, or use equal weights."


ANALYSIS: Analysis[PanelsSettings, Panels] = Analysis(
    key="panels",
    settings=PanelsSettings,
    switches=[],
    applies=lambda study: any(item.panel for item in study.items),
    check=_check,
    run=lambda basis, _: Panels(basis) if basis.panel.is_divided else None,
    sheet_names=[_SHEET],
    sheets=lambda result: [ResultSheet(_SHEET, _SHEET, _NOTE, [result.table, result.members])],
    sections=lambda result: [Section(_SHEET, [_NOTE, result.table, result.members])],
    leads=True,
)
