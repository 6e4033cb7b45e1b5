"""Numbers that are valid, but look like a slip.

What is almost surely one is an error until the user confirms it. What may be one is a note.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from cmcore.problems import Problem, doubt
from cmcore.study.answers import AnswerArrays, quietly
from cmcore.study.study import Study

POSSIBLE_SLIPS = ("far_realization", "far_answer")

# What programs and people put for "no value". A formula gives 0 for an empty cell.
_PLACEHOLDER = re.compile(r"0|-1|-9+(\.\d)?|-?999+(\.\d+)?|-1000|-?1e\+(20|30|99)")
# Surveys' codes, which are ordinary numbers too: 99, 888, -998.
_SHARED_PLACEHOLDER = re.compile(r"-?(9+[789]|88+|77+)")
_NINES = (-99, *(sign * (10**digits - 1) for digits in range(3, 10) for sign in (-1, 1)))
# A slip of unit or percent is 100 or 1,000 times off, give or take a factor for the expert's view.
_LEEWAY = 3
_FAR = 100 / _LEEWAY
# Within this factor, experts agree on the size of an item.
_NEAR = 6
# A realization is far out when it is this many times the span of all answers away from them.
_SPANS_AWAY = 2
# So many numbers must match, and differ among the others, to show a row of means.
_TELLING_NUMBERS = 9
_SAMPLED_ITEMS = 40


class Spans:
    """What the answers cover, in each item's own unit. NaN where there is none."""

    @quietly
    def __init__(self, answers: AnswerArrays) -> None:
        self.study = study = answers.study
        self.answers = answers
        used = answers.answered[:, :, None] & answers.asked
        self.values = np.where(used, study.values, np.nan)
        # Experts × items.
        self.lows, self.highs = np.fmin.reduce(self.values, 2), np.fmax.reduce(self.values, 2)
        self.middles = known_median(self.values, axis=2)
        # By item.
        self.least, self.greatest = np.fmin.reduce(self.lows), np.fmax.reduce(self.highs)
        self.usual = known_median(self.middles)
        self.realization = np.array([item.realization for item in study.items], dtype=float)
        self.is_outside = (self.realization < self.least) | (self.realization > self.greatest)

    @property
    def realization_is_far(self) -> np.ndarray:
        """By distance on the item's scale, or by a factor that a distance hides, as 0.12 to 12."""
        is_log, value = self.answers.is_log, self.realization
        low, high, at = (np.where(is_log, np.log(x), x) for x in (self.least, self.greatest, value))
        by_distance = np.maximum(low - at, at - high) > _SPANS_AWAY * (high - low)
        nearest = value.clip(self.least, self.greatest)
        by_factor = (_factor(value, self.usual) >= _FAR) & (_factor(value, nearest) >= _NEAR)
        return self.is_outside & (by_distance | by_factor)

    def answered_from_to(self, item: int) -> str:
        return f"the answers run from {self.least[item]:.6g} to {self.greatest[item]:.6g}"


@quietly
def sure_slips(spans: Spans) -> list[Problem]:
    return [*_placeholders(spans), *_placeholder_answers(spans), *_summary_rows(spans)]


@quietly
def possible_slips(spans: Spans) -> list[Problem]:
    return [*_far_realizations(spans), *_far_answers(spans)]


def _placeholders(spans: Spans) -> Iterator[Problem]:
    """Each would turn a target into a seed that every expert misses."""
    study, is_far = spans.study, spans.realization_is_far
    sharing = defaultdict(list)
    for item in np.flatnonzero(~np.isnan(spans.realization + spans.least)).tolist():
        sharing[f"{spans.realization[item] + 0.0:.12g}"].append(item)
    for value, items in sharing.items():
        if _PLACEHOLDER.fullmatch(value):
            took_every_target = not study.target_ids and 1 < len(items) < len(study.items)
            is_placeholder = spans.is_outside[items].any() or took_every_target
        else:
            is_odd = is_far[items].any() or bool(_SHARED_PLACEHOLDER.fullmatch(value))
            is_missed_by_all = len(items) > 1 and spans.is_outside[items].all()
            is_placeholder = is_far[items].sum() > 1 or (is_odd and is_missed_by_all)
        for item in items if is_placeholder else ():
            id_ = study.items[item].id
            yield doubt(
                "placeholder_realization",
                study.origins.item(id_, "realization"),
                f"Item {id_!r} has the realization {value}, which looks like a stand-in for no "
                f"value: {spans.answered_from_to(item)}.",
                "Leave the cell empty for a target"
                + (": a formula gives 0 for an empty cell." if value == "0" else "."),
                f"realization of {id_}",
            )


def _placeholder_answers(spans: Spans) -> Iterator[Problem]:
    """A quantile of -999 or 9999 where no other number of its item comes near."""
    study, is_nines = spans.study, np.isin(spans.values, _NINES)
    if not is_nines.any():
        return
    others = np.where(is_nines, np.nan, spans.values)
    least, greatest = (end.reduce(others, (0, 2))[:, None] for end in (np.fmin, np.fmax))
    is_low = (spans.values < 0) & (spans.values < _NEAR * least)
    # An expert may well write 999 for "very many".
    is_high = (spans.values > 0) & (spans.values > _FAR * greatest)
    is_placeholder = is_nines & (is_low | is_high)
    for expert, item in np.argwhere(is_placeholder.any(axis=2)).tolist():
        who, what = study.experts[expert].id, study.items[item].id
        levels = np.flatnonzero(is_placeholder[expert, item])
        value = f"{spans.values[expert, item, levels[0]]:.12g}"
        yield doubt(
            "placeholder_answer",
            study.origins.answer(who, what, *(study.levels[n] for n in levels)),
            f"Expert {who!r} gave {value} for item {what!r}, which looks like a stand-in for no "
            f"value: its other numbers run from {least[item, 0]:.6g} to {greatest[item, 0]:.6g}.",
            "Leave the cell empty where there is no answer.",
            f"{value} on {what}",
        )


def _summary_rows(spans: Spans) -> Iterator[Problem]:
    """An expert who gives the others' mean, median or the like everywhere."""
    study = spans.study
    items = np.flatnonzero(spans.answers.answered.sum(axis=0) > 2)[:_SAMPLED_ITEMS]
    if not len(items):
        return
    values = spans.values[:, items].reshape(len(study.experts), -1)
    candidates = _most_central(values)
    for expert in candidates.tolist():
        if kind := _summary_kind(values, expert, candidates):
            id_ = study.experts[expert].id
            yield doubt(
                "summary_row",
                study.origins.expert(id_, "id"),
                f"The answers of {id_!r} are the {kind} of the other experts', so this looks like "
                "a summary and not an expert.",
                "Delete its rows, or set its Include to no.",
                f"expert {id_}",
            )


def _most_central(values: np.ndarray) -> np.ndarray:
    """The few experts who could be a summary. `values` is experts × numbers."""
    ends = [values == end.reduce(values) for end in (np.fmin, np.fmax)]
    is_alone_at_an_end = np.hstack([end & (end.sum(axis=0) == 1) for end in ends]).any(axis=1)
    inside = np.flatnonzero(~is_alone_at_an_end)
    nearest = [
        _mean(np.abs((values[inside] - centre) / _width(values)).T).argsort()[:2]
        for centre in _summaries(values).values()
    ]
    return inside[np.unique(nearest)]


def _summaries(values: np.ndarray) -> dict[str, np.ndarray]:
    geometric = np.exp(_mean(np.log(values)))
    return {
        "mean": _mean(values),
        "median": known_median(values),
        "geometric mean": geometric,
        "minimum": np.fmin.reduce(values),
        "maximum": np.fmax.reduce(values),
    }


def _summary_kind(values: np.ndarray, expert: int, candidates: np.ndarray) -> str | None:
    """`values` is experts × numbers. A second summary row may be among the `candidates`."""
    given = ~np.isnan(values[expert])
    own = values[expert, given]
    rounding = _half_last_digit(own)
    for second in [expert, *candidates[candidates != expert]]:
        others = np.delete(values, [expert, second], axis=0)[:, given]
        if len(others) < 2 or (_width(others) > 8 * rounding).sum() < _TELLING_NUMBERS:
            continue
        summaries = _summaries(others)
        # Those who answer alike would each be the median, or an end, of their panel.
        if (others == own).all(axis=1).any():
            del summaries["median"], summaries["minimum"], summaries["maximum"]
        for kind, summary in summaries.items():
            if (np.abs(summary - own) <= rounding + 1e-9 * np.abs(own)).all():
                return kind
    return None


def _far_realizations(spans: Spans) -> Iterator[Problem]:
    study = spans.study
    for item in np.flatnonzero(spans.realization_is_far).tolist():
        id_, value = study.items[item].id, spans.realization[item]
        yield Problem(
            "far_realization",
            study.origins.item(id_, "realization"),
            f"The realization of item {id_!r}, {value:.6g}, is far outside every answer: "
            f"{spans.answered_from_to(item)}.",
            "Check it, and that it is in the unit that the experts used.",
            "note",
            subject=f"{id_!r} ({value:.6g})",
        )


def _far_answers(spans: Spans) -> Iterator[Problem]:
    """Only where the others agree on the item's size: on some, a factor of 100 is an opinion."""
    study, middles = spans.study, spans.middles
    respondents = spans.answers.answered.sum(axis=0)
    # Of two, the one who answered first stands for the panel.
    first = middles[spans.answers.answered.argmax(axis=0), np.arange(len(respondents))]
    usual = np.where(respondents == 2, first, spans.usual)
    factor = _factor(middles, usual)
    agreed = (factor <= _NEAR).sum(axis=0) >= 2 / 3 * (respondents - 1)
    usual_low, usual_high = known_median(spans.lows), known_median(spans.highs)
    is_apart = (spans.lows > usual_high) | (spans.highs < usual_low) | (respondents == 2)
    is_apart &= _factor(usual.clip(spans.lows, spans.highs), usual) >= _NEAR
    # Near 0, as on an item that may rise or fall, any value is many times another.
    has_a_size = usual_low * usual_high > 0
    # An answer of next to nothing is an opinion too, unless a million would make it fit.
    is_slip = (factor <= 1000 * _LEEWAY) | (np.abs(middles) > np.abs(usual))
    is_slip |= _factor(factor, np.array(1e6)) <= _LEEWAY
    is_far = (factor >= _FAR) & is_slip & is_apart & agreed & has_a_size
    for expert, item in np.argwhere(is_far).tolist():
        yield _far_answer(study, expert, item, middles[expert, item], usual[item])


def _far_answer(study: Study, expert: int, item: int, own: float, usual: float) -> Problem:
    who, what = study.experts[expert].id, study.items[item].id
    times = f"{float(f'{max(own / usual, usual / own):.1g}'):,.0f}"
    size = f"about {times} times {'larger' if abs(own) > abs(usual) else 'smaller'}"
    return Problem(
        "far_answer",
        study.origins.answer(who, what, *study.levels),
        f"The answer of expert {who!r} on item {what!r} is {size} than the others': "
        f"{own:.6g} against {usual:.6g}.",
        "Check that it is in the item's unit.",
        "note",
        subject=f"{who!r} on {what!r} ({size})",
    )


def _factor(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """How many times larger or smaller; NaN unless both have the same sign."""
    ratio = values / reference
    return np.where((ratio > 0) & (ratio < np.inf), np.maximum(ratio, 1 / ratio), np.nan)


def _half_last_digit(values: np.ndarray) -> np.ndarray:
    """How far rounding to the digits that each has can have moved it."""
    steps = 10.0 ** (np.floor(np.log10(np.abs(values))) - np.arange(12)[:, None])
    is_whole = np.abs((values / steps).round() * steps - values) <= 1e-14 * np.abs(values)
    return np.where(is_whole, steps, 0).max(axis=0) / 2


# NumPy's own functions for arrays with NaN are slow, and warn of an item with no answer.
def known_median(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """NaN where no value is known."""
    if not values.shape[axis]:
        return values.sum(axis) * np.nan
    ordered = np.sort(values, axis=axis)
    count = (~np.isnan(values)).sum(axis=axis, keepdims=True)
    low, high = (np.take_along_axis(ordered, n, axis) for n in ((count - 1) // 2, count // 2))
    return (low / 2 + high / 2).squeeze(axis)


def _mean(values: np.ndarray) -> np.ndarray:
    known = ~np.isnan(values)
    return np.where(known, values, 0).sum(axis=0) / known.sum(axis=0)


def _width(values: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(values) - np.fmin.reduce(values)
