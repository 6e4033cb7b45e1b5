"""The sweep of robustness: a decision maker redone without each set of seeds or experts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cmcore.analyses.discrepancy import Discrepancy
from cmcore.analyses.influence import Moves, outline
from cmcore.display.tables import data_frame
from cmcore.display.text import number
from cmcore.kernel.batch import Batch
from cmcore.kernel.panel import Panel
from cmcore.kernel.piecewise import divergence, sum_where
from cmcore.kernel.pooled import PooledItems
from cmcore.kernel.pooling import Pool
from cmcore.kernel.sweep import Subsets, batch_size, sweep
from cmcore.kernel.weighting import Weighting
from cmcore.study.answers import quietly, respread
from cmcore.study.settings import Rule

if TYPE_CHECKING:
    import pandas as pd


COLUMNS = (
    "calibration",
    "information_all",
    "information_seed",
    "combined",
    "alpha",
    "divergence_all",
    "divergence_seed",
)

# Each batch comes with the cases that it holds.
_Batches = Iterator[tuple[np.ndarray | slice, Batch]]


@dataclass(frozen=True)
class Robustness:
    """`columns` hold a number for each case; the first case leaves nothing out.

    `outlines` are those of each block of targets, without each of the `ids` in turn.
    """

    original: PooledItems
    leave_out: str
    ids: tuple[str, ...]
    subsets: Subsets
    columns: dict[str, np.ndarray]
    outlines: list[np.ndarray]

    @property
    def rule(self) -> Rule:
        return self.original.rule

    @property
    def is_divided(self) -> bool:
        """Whether targets have a Panel. The scores are then those of the least accurate panel."""
        return self.original.panel.is_divided

    @property
    def single_divergences(self) -> np.ndarray:
        """Over all items, without each of the `ids` in turn."""
        return self.columns["divergence_all"][1 : len(self.ids) + 1]

    @cached_property
    def moves(self) -> Moves | None:
        """Of the targets, without each of the `ids` in turn."""
        return Moves(self.original, np.concatenate(self.outlines, 1)) if self.outlines else None

    @cached_property
    def discrepancies(self) -> np.ndarray:
        """The experts' own, over all items. None if there is nobody to disagree with."""
        own = Discrepancy(self.original.panel).columns["discrepancy_all"]
        return own[~np.isnan(own)] if (own > 1e-9).any() else own[:0]

    def yardstick(self, divergence: float) -> str:
        """A sentence that sets a divergence beside the disagreement among the experts."""
        size = number(divergence, 2)
        said = f"Its size, the divergence, is {size}"
        if not len(own := self.discrepancies):
            return f"{said}."
        above = int((own > divergence).sum())
        some = {0: "none", len(own): "all"}.get(above, f"{above:,}")
        span = " to ".join(dict.fromkeys(number(end, 2) for end in (own.min(), own.max())))
        return (
            f"{said}. For comparison, the {len(own):,} experts differ from their joint average by "
            f"{span}: {some} of them by more than {size}."
        )

    @property
    def sizes(self) -> np.ndarray:
        """How many each case leaves out."""
        counts = self.subsets.counts
        return np.repeat([0, *counts], [1, *counts.values()])

    def left_out(self) -> Iterator[tuple[str, ...]]:
        """The ids that each case leaves out."""
        return chain.from_iterable(combinations(self.ids, k) for k in (0, *self.subsets.counts))

    def to_frame(self) -> "pd.DataFrame":
        left_out = np.fromiter(self.left_out(), dtype=object, count=self.subsets.total + 1)
        return data_frame({"left_out": left_out, **self.columns})


class _Original(NamedTuple):
    """A subpanel's decision maker with nothing left out.

    `quantiles` are by position among the panel's blocks: the seeds', and its own targets'.
    """

    weighting: Weighting
    quantiles: dict[int, np.ndarray]


def _originals(pooled: PooledItems) -> list[_Original]:
    """Of the subpanels that have a decision maker, unless none has."""
    formed = {groups: fit for groups, fit in pooled.by_subpanel.items() if fit.is_formed}
    originals = {
        groups: _Original(fit.weighting, {0: fit.seeds.quantiles})
        for groups, fit in (formed or pooled.by_subpanel).items()
    }
    for n, part in enumerate(pooled.blocks[1:], 1):
        if part.block.subpanel in originals:
            originals[part.block.subpanel].quantiles[n] = part.quantiles
    return list(originals.values())


def leave_out_each(
    original: PooledItems,
    leave_out: str,
    up_to: int,
    scale_power: bool,
    *,
    with_moves: bool = True,
    **how: Any,
) -> Robustness:
    """`how` is passed on to `sweep`. Only a run tells how far each target moves."""
    panel, weighting = original.panel, original.weighting
    ids, subsets = plan(panel, leave_out, up_to)
    originals = _originals(original)
    batches = partial(_without_seeds, scale_power) if leave_out == "items" else _without_experts
    work = partial(_without, panel, batches, originals, subsets, with_moves)
    rows = np.empty((len(COLUMNS), subsets.total + 1))
    scores = original.calibration, original.information_all, original.information_seed
    rows[:, 0] = *scores, scores[0] * scores[2], original.alpha, 0, 0 * scores[2]
    if panel.is_divided:
        rows[:, :1] = quietly(_outcomes)(panel, original.batch, originals)
    done, singles = 1, []
    label, step = (
        f"Robustness on {leave_out}",
        batch_size(panel, weighting.rule, subsets.total, leave_out),
    )
    for part, outlines in sweep(work, subsets.total, step, label, **how):
        rows[:, done : done + part.shape[1]] = part
        singles += [outlines] if outlines else []
        done += part.shape[1]
    columns = dict(zip(COLUMNS, rows, strict=True))
    by_block = [np.dstack(parts)[:, :, : len(ids)] for parts in zip(*singles, strict=True)]
    return Robustness(original, leave_out, ids, subsets, columns, by_block)


def plan(panel: Panel, leave_out: str, up_to: int) -> tuple[tuple[str, ...], Subsets]:
    """At least one seed or expert always stays."""
    study = panel.study
    seeds = tuple(study.items[position].id for position in panel.seeds.items)
    ids = seeds if leave_out == "items" else study.expert_ids
    return ids, Subsets(len(ids), range(1, min(up_to, len(ids) - 1) + 1))


def _without(
    panel: Panel,
    batches: Callable[[Panel, np.ndarray], _Batches],
    originals: list[_Original],
    subsets: Subsets,
    with_moves: bool,
    *span: int,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The `COLUMNS` × cases, and each target block's outline in the cases that leave out one."""
    kept = ~subsets.masks(*span)
    rows = np.empty((len(COLUMNS), kept.shape[1]))
    # Those cases come first.
    blocks = panel.targets if with_moves and span[0] < subsets.n else []
    outlines = [np.full((3, len(block.items), kept.shape[1]), np.nan) for block in blocks]
    for cases, batch in batches(panel, kept):
        found: dict[int, np.ndarray] = {}
        rows[:, cases] = _outcomes(panel, batch, originals, found if blocks else None)
        for n, own in found.items():
            outlines[n - 1][:, :, cases] = own
    return rows, outlines


def _without_seeds(scale_power: bool, panel: Panel, kept: np.ndarray) -> _Batches:
    yield slice(None), Batch(panel, kept, power_share=kept.mean(axis=0) if scale_power else 1.0)


def _without_experts(panel: Panel, kept: np.ndarray) -> _Batches:
    if not panel.settings.spread_ties:
        yield slice(None), Batch(panel, experts=kept)
    else:
        for cases, values in respread(panel.answers, kept):
            yield cases, Batch(Panel(panel.given, panel.answers, values), experts=kept[:, cases])


def _outcomes(
    panel: Panel,
    batch: Batch,
    originals: list[_Original],
    outlines: dict[int, np.ndarray] | None = None,
) -> np.ndarray:
    """The `COLUMNS` × cases. `panel` has the original ranges. Any `outlines` are filled, by block.

    With several subpanels, the scores are those of the least accurate. In a mean over items each
    target counts with its own decision maker, and each seed with the mean of them all.
    """
    scores, on_seeds, on_targets, is_lost = [], [], [], np.zeros(len(batch.n), dtype=bool)
    for original in originals:
        seeds, alpha = batch.weigh(original.weighting)
        first, *others = _sums(panel, batch, seeds, original, outlines)
        scores.append([batch.own_calibration(seeds), np.divide(*first[0]), alpha])
        on_seeds.append(first)
        on_targets += others
        is_lost |= ~seeds.weights.any(axis=0)
    weakest = np.fmin([calibration for calibration, _, _ in scores], np.inf).argmin(axis=0)
    calibration, information_seed, alpha = np.array(scores)[weakest, :, np.arange(len(weakest))].T
    of_seeds = np.add.reduce(on_seeds) / len(on_seeds)
    information_all, divergence_all = (np.divide(*pair) for pair in sum(on_targets, of_seeds))
    rows = [
        calibration,
        information_all,
        information_seed,
        calibration * information_seed,
        np.where(np.isnan(information_all), np.nan, alpha),
        divergence_all,
        np.divide(*of_seeds[1]),
    ]
    return np.where(is_lost, np.nan, rows)


def _sums(
    panel: Panel,
    batch: Batch,
    seeds: Pool,
    original: _Original,
    outlines: dict[int, np.ndarray] | None,
) -> Iterator[np.ndarray]:
    """For each of its blocks: information and divergence × their sum and count × cases."""
    seeds, alike = seeds.distinct
    for n, quantiles in original.quantiles.items():
        block, own = panel.blocks[n], batch.panel.blocks[n]
        pool = seeds.on_targets(batch.ranged_block(own)) if n else seeds
        if n and outlines is not None:
            outlines[n] = outline(pool)[..., alike]
        known = None if pool.ranged.has_own_ranges else pool.information
        distance = divergence(pool.quantiles, quantiles, *block.range, block.levels, known)
        figures = pool.information, distance
        if n:
            yield np.array([sum_where(values) for values in figures])[..., alike]
        else:
            yield np.array([sum_where(values[:, alike], batch.seeds) for values in figures])
