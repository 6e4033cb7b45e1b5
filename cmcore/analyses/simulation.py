"""One decision maker's joint draws, and what follows from them for quantities and shares."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.declaration import panel_and_weighting
from cmcore.analyses.outcomes import (
    Outcome,
    exact_outcomes,
    no_outcome,
    sampled_outcome,
    share_above,
    shown_probabilities,
)
from cmcore.display.tables import data_frame
from cmcore.kernel.draws import BATCH, Marginal, RandomBatch, copulas, count_below
from cmcore.kernel.piecewise import Curve
from cmcore.kernel.pooled import PooledItems
from cmcore.kernel.sensitivity import CorrelationRatio, cuts_of
from cmcore.kernel.sweep import Progress, sweep
from cmcore.problems import Problem, StudyError, errors_in, raise_errors, refusal
from cmcore.study import formulas
from cmcore.study.dependence import Dependence
from cmcore.study.quantities import Derivation, IdFinder, Quantity, sign_problems
from cmcore.study.settings import (
    Accuracy,
    Alpha,
    Pooling,
    Propagation,
    RangeFrom,
    UserWeights,
    Weights,
)
from cmcore.study.study import Study, level_label
from cmcore.words import listed

if TYPE_CHECKING:
    import pandas as pd

DISAGREEMENT = "Disagreement among experts"
# Unless `draws` is set, a quantity gets more until its sampling error is below this.
GOOD_ENOUGH = 0.005
USUAL_DRAWS, MOST_DRAWS = 100_000, 4_000_000
# At most this many values are held at a time: 160 MB.
_HELD = 20_000_000
# Of the number that picks the experts. Beyond this, neighbouring choices are taken together.
_MOST_CHOICES = 200
_ROUNDING = 1e-14

Values = dict[str, np.ndarray]


def derivation_problems(study: Study) -> list[Problem]:
    """Of the formulas, shares and dependence, as far as they can be told without the answers."""
    problems = [*Derivation.of(study).problems, *Dependence.of(study).problems]
    if not errors_in(Dependence.of(study).problems):
        try:
            study.once(copulas)
        except StudyError as error:
            problems += error.problems
    return problems


class Simulation:
    """A share is always scaled here, so that its set adds up to the whole in every draw.

    `ids` are the targets, then the quantities. Nothing is drawn until it is asked for.
    """

    def __init__(self, dm: DecisionMaker, progress: Progress | None = None) -> None:
        panel = dm.pooled.panel
        raise_errors(derivation_problems(panel.given))
        self.dm, self.study, self.settings = dm, dm.study, panel.settings
        self.derivation = Derivation.of(panel.given)
        raise_errors(sign_problems(self.derivation, panel.answers))
        self.ids = (*self.study.target_ids, *self.derivation.quantities)
        self.size = self.settings.draws or USUAL_DRAWS
        self.follows_experts = self.settings.propagate == "experts" and dm.mixes
        self._copulas, self._progress = panel.given.once(copulas), progress
        self._targets: dict[str, Marginal | Curve | None] = {}

    def __repr__(self) -> str:
        return f"<Simulation, {self.dm.rule.weights} weights: {listed(self.ids, 8)}>"

    # For Python

    @cached_property
    def draws(self) -> "pd.DataFrame":
        """Draws × (targets and quantities). The tails come from the overshoot, not the experts."""
        import pandas as pd

        return pd.DataFrame(self.joint_draws(self.size), columns=list(self.ids), copy=False)

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """By id. A target's figures are exact, unless it is a share."""
        outcomes = list((exact_outcomes(self.dm) | self.outcomes).values())
        shown = shown_probabilities(self.study)
        columns: dict[str, Any] = {
            name: [getattr(outcome, name) for outcome in outcomes] for name in ("mean", "sd")
        }
        for p in shown:
            columns[level_label(p)] = [outcome.quantiles([p])[0] for outcome in outcomes]
        for p in shown:
            errors = (o.errors[p] if o.errors else 0 * o.mean for o in outcomes)
            columns[f"{level_label(p)} error"] = list(map(abs, errors))
        columns["draws"] = [outcome.draws for outcome in outcomes]
        return data_frame(columns, [outcome.id for outcome in outcomes], "id")

    def exceedance(self, id: str, x: ArrayLike) -> Any:
        """The chance that a target or a quantity is above `x`, a number or an array."""
        if (id := self.known(id)) not in self.derived_ids:
            return 1 - self.dm.cdf(id, x)
        rising = self._sorted_draws([id], self.outcome(id).draws)[0]
        return np.where(np.isnan(x), np.nan, share_above(rising, np.asarray(x, dtype=float)))[()]

    def drivers(self, id: str) -> "pd.Series":
        """The share of a quantity's variance that each target, or disagreement, accounts for.

        NaN if it has no variance, or one that hangs on a few extreme draws.
        """
        ratios = self.ratios_of(id)
        return data_frame({id: list(ratios.values())}, list(ratios), "source")[id]

    # Outcomes

    @cached_property
    def derived_ids(self) -> list[str]:
        return [*self.derivation.set_of, *self.derivation.quantities]

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """Of each share and each quantity."""
        return self.outcomes_of(self.derived_ids)

    def outcome(self, id_: str) -> Outcome:
        """Of a target or a quantity. Raises `StudyError` if the decision maker has no answer."""
        id_ = self.known(id_)
        outcome = self.outcomes[id_] if id_ in self.derived_ids else self._exact[id_]
        if not outcome.curve:
            found = f"The decision maker has no answer on {id_!r}."
            remedy = "None of its experts answered all that this rests on: use another one."
            raise refusal("no_answer_on_item", found, remedy)
        return outcome

    def known(self, typed: str) -> str:
        """The id as it is listed."""
        if (id_ := self._finder.find(str(typed))) is None:
            found = f"The study has no included target or quantity {typed!r}."
            raise refusal("unknown_item", found, self._finder.advice(typed, "Items or Quantities"))
        return id_

    def outcomes_of(self, ids: Sequence[str]) -> dict[str, Outcome]:
        outcomes = {id_: no_outcome(self.derivation.items[id_]) for id_ in ids}
        sizes = dict.fromkeys(filter(self.has_answer, ids), self.size)
        shown = shown_probabilities(self.study)
        while sizes:
            size = min(sizes.values())
            group = [id_ for id_, own in sizes.items() if own == size][: max(1, _HELD // size)]
            for id_, rising in zip(group, self._sorted_draws(group, size), strict=True):
                outcomes[id_] = sampled_outcome(outcomes[id_].item, rising, shown, self._outer(id_))
                sizes[id_] = self.settings.draws or _enough(outcomes[id_])
                if sizes[id_] == size:
                    del sizes[id_]
        return outcomes

    def has_answer(self, id_: str) -> bool:
        return all(map(self._target, self.derivation.targets_behind(id_)))

    @cached_property
    def _exact(self) -> dict[str, Outcome]:
        return exact_outcomes(self.dm)

    @cached_property
    def _finder(self) -> IdFinder:
        return IdFinder(self.ids)

    def _outer(self, id_: str) -> tuple[float, float]:
        """The levels that were asked on every target behind it."""
        behind = self.derivation.targets_behind(id_)
        lows, highs = zip(*(self._exact[target].outer for target in behind), strict=True)
        return max(lows), min(highs)

    # Drawing

    def joint_draws(self, size: int, ids: Sequence[str] | None = None) -> np.ndarray:
        """Draws × ids, with NaN where there is no answer. More draws only add rows."""
        ids = self.ids if ids is None else ids
        table = np.full((len(ids), size), np.nan)
        rows = [(n, id_) for n, id_ in enumerate(ids) if self.has_answer(id_)]
        draw = self._drawer({id_ for _, id_ in rows})

        def fill(start: int, stop: int) -> None:
            values = draw(start, stop)[1]
            for row, id_ in rows:
                table[row, start:stop] = values[id_]

        list(sweep(fill, size, BATCH, f"Draws of {self.dm.rule.name}", progress=self._progress))
        return table.T

    def _sorted_draws(self, ids: Sequence[str], size: int) -> np.ndarray:
        table = self.joint_draws(size, ids).T
        table.sort()
        for row in table:
            # The sum of a set of shares varies by rounding alone, and must not pass the whole.
            if 0 < row[-1] - row[0] < _ROUNDING * abs(row[0]):
                row[:] = float(f"{row[size // 2]:.13g}")
        return table

    def _drawer(self, ids: Collection[str]) -> Callable[[int, int], tuple[RandomBatch, Values]]:
        """What gives these, and all that they rest on, for the draws of one batch."""
        derivation, needed = self.derivation, self.derivation.needed_for(ids)
        in_order = (id_ for id_ in self.study.target_ids if id_ in needed)
        targets = {id_: target for id_ in in_order if (target := self._target(id_))}

        def draw(start: int, stop: int) -> tuple[RandomBatch, Values]:
            batch = RandomBatch(self.settings.seed, start // BATCH, stop - start)
            values = batch.draw(targets, self._copulas, self.study.expert_ids)
            for members in (own for own in derivation.share_sets.values() if own[0] in needed):
                total = sum(values[id_] for id_ in members) / derivation.items[members[0]].whole
                values |= {id_: values[id_] / total for id_ in members}
            for id_ in (id_ for id_ in derivation.order if id_ in needed):
                values[id_] = self._evaluated(derivation.quantities[id_], values)
            return batch, values

        return draw

    def _target(self, id_: str) -> Marginal | Curve | None:
        if id_ not in self._targets:
            self._targets[id_] = (self.dm.marginal if self.follows_experts else self.dm.curve)(id_)
        return self._targets[id_]

    def _evaluated(self, quantity: Quantity, values: Values) -> np.ndarray:
        result = formulas.evaluate(quantity.steps, values)
        if (failed := np.isnan(result)).any():
            inputs = formulas.ids_in(quantity.steps)
            where = listed((f"{id_} is {values[id_][failed][0]:.4g}" for id_ in inputs), 5)
            raise refusal(
                "no_finite_result",
                f"The formula of {quantity.item.id!r} gives no number on some draws, "
                f"as where {where}.",
                "Look for a division by 0, a root or logarithm below 0, or too large a power. "
                "Bound the item, or guard it with IF.",
                quantity.place,
            )
        return result

    # Drivers

    @cached_property
    def ratios(self) -> dict[str, dict[str, float]]:
        """For each quantity that has an answer: the correlation ratio of each source, falling."""
        quantities = filter(self.has_answer, self.derivation.quantities)
        sources = {id_: self.derivation.inputs_of(id_) for id_ in quantities}
        cuts: dict[str, np.ndarray] = {}
        sums: dict[str, dict[str, CorrelationRatio]] = {id_: {} for id_ in sources}
        draw = self._drawer(sources)
        for start in range(0, self.size, BATCH):
            batch, values = draw(start, min(start + BATCH, self.size))
            binned = {}
            for target in {target for own in sources.values() for target in own}:
                if target not in cuts:
                    cuts[target] = cuts_of(values[target])
                binned[target] = _binned(cuts[target], values[target])
            for id_, own in sources.items():
                outcome = self.outcomes[id_]
                y = (values[id_] - outcome.mean) / (outcome.sd or 1)
                by_source = {target: binned[target] for target in own}
                if self.follows_experts:
                    by_source[DISAGREEMENT] = _binned(self._choices(id_), batch.choice)
                for source, (bins, counts) in by_source.items():
                    sums[id_].setdefault(source, CorrelationRatio(len(counts))).add(bins, counts, y)
        ratios = {
            id_: [
                (source, math.nan if self.outcomes[id_].is_unsettled else s.value)
                for source, s in own.items()
            ]
            for id_, own in sums.items()
        }
        return {id_: dict(sorted(own, key=lambda pair: -pair[1])) for id_, own in ratios.items()}

    def ratios_of(self, id_: str) -> dict[str, float]:
        if self.known(id_) not in self.derivation.quantities:
            raise refusal("unknown_item", f"{id_!r} is a target.", "Name a quantity.")
        return self.ratios[self.outcome(id_).id]

    def _choices(self, id_: str) -> np.ndarray:
        """Where the number that picks the experts picks another, on any target behind it."""
        targets = map(self._target, self.derivation.targets_behind(id_))
        cuts = np.unique(np.concatenate([t.cuts for t in targets if isinstance(t, Marginal)]))
        return cuts if len(cuts) <= _MOST_CHOICES else np.linspace(0, 1, _MOST_CHOICES + 1)[1:-1]


def _binned(cuts: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    bins = count_below(cuts, x)
    return bins, np.bincount(bins, minlength=len(cuts) + 1)


def _enough(outcome: Outcome) -> int:
    """The draws that it takes. They double, so that several outcomes can share them."""
    if outcome.sampling_error < GOOD_ENOUGH:
        return outcome.draws
    # The error falls with the root of their number, and is itself a little uncertain.
    doublings = math.ceil(2 * math.log2(1.05 * outcome.sampling_error / GOOD_ENOUGH))
    return min(outcome.draws << doublings, MOST_DRAWS)


def simulate(
    study: Study,
    weights: Weights = "global",
    alpha: Alpha = "optimal",
    *,
    propagate: Propagation | None = None,
    draws: int | None = None,
    seed: int | None = None,
    percentiles: Sequence[float] | None = None,
    user_weights: UserWeights | None = None,
    range_from: RangeFrom = "all",
    pool: Pooling = "distributions",
    group: str = "",
    overshoot: float | None = None,
    power: float | None = None,
    accuracy: Accuracy | None = None,
    spread_ties: float | None = None,
    min_answered: float | None = None,
) -> Simulation:
    """Draw a decision maker's targets jointly, and work out the study's quantities on each draw.

    Dependence is a Gaussian copula, with the normal correlation 2 sin(π r / 6) for a rank
    correlation r. Shares are divided by their set's sum, as in WHO's source attribution.

    - `propagate`: with experts, each draw follows one expert through all targets. With pooled, each
      value comes from the decision maker's CDF, so that disagreement cancels in a sum.
    - `draws`: how many. At 0, each quantity gets 100,000, or more if its sampling error needs that.
    - `seed`: the same one gives the same digits.
    - `percentiles`: for the summary, besides the levels, such as [1, 99].

    Those that are None are as in `study.settings`. The rest are those of `decision_maker`.

    >>> sim = cmcore.simulate(study, weights="equal", draws=1000, seed=1)
    >>> len(sim.draws), list(sim.summary)[:5]
    (1000, ['mean', 'sd', '5%', '50%', '95%'])
    """
    arguments = locals()
    own = {name: arguments[name] for name in ("propagate", "draws", "seed", "percentiles")}
    panel, weighting = panel_and_weighting(study.with_settings(**own), arguments)
    return Simulation(DecisionMaker(PooledItems(panel, weighting)))
