"""What an option is, and those of the scores and the decision makers."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from numbers import Integral, Real
from typing import Any, Literal, get_args

from cmcore.problems import refusal

OptionKind = Literal["number", "count", "counts", "percents", "flag", "choice", "text", "alpha"]

Weights = Literal["global", "item", "equal", "user", "best", "bayes", "erf"]
RangeFrom = Literal["all", "weighted+realization", "weighted"]
Pooling = Literal["distributions", "quantiles"]
Accuracy = Literal["chi2", "crps", "ks", "cvm", "ad"]
Propagation = Literal["experts", "pooled"]
Alpha = float | Literal["optimal"]
UserWeights = Mapping[str, float] | Sequence[float]

CALIBRATION_WEIGHTS = ("global", "item", "best")
PERFORMANCE_WEIGHTS = (*CALIBRATION_WEIGHTS, "erf")
WEIGHTS = get_args(Weights)


@dataclass(frozen=True)
class Option:
    """What a setting may hold. Numbers lie in [low, high], or (low, high] if `above_low`."""

    kind: OptionKind
    help: str
    choices: tuple[str, ...] = ()
    low: float = 0
    high: float = math.inf
    above_low: bool = False
    # It must stay at its default under any other accuracy measure.
    chi2_only: bool = False
    # Its text, unless empty, is the name of one of the study's decision makers.
    names_dm: bool = False

    @property
    def allowed(self) -> str:
        """The allowed values in words, to follow "Use"."""
        limits = (
            f"above {self.low:g}"
            if self.above_low
            else f"of at least {self.low:f}".rstrip("0").rstrip(".")
        )
        if self.high < math.inf:
            limits += f" and at most {self.high:,.15g}"
        return {
            "number": f"a number {limits}",
            "count": f"a whole number {limits}",
            "counts": f"whole numbers {limits}",
            "percents": "percentages above 0% and below 100%, such as 1%; 99%",
            "alpha": f"optimal, or a number {limits}",
            "choice": "one of: " + ", ".join(self.choices),
            "flag": "yes or no",
            "text": "text",
        }[self.kind]

    def accepts(self, value: Any) -> bool:
        match self.kind:
            case "text":
                return isinstance(value, str)
            case "choice":
                return isinstance(value, str) and value in self.choices
            case "flag":
                return value in (True, False)
            case "counts":
                return isinstance(value, tuple) and all(self._holds(v, Integral) for v in value)
            case "percents":
                return isinstance(value, tuple) and all(
                    self._holds(v, Real) and 0 < v < 100 for v in value
                )
            case "count":
                return self._holds(value, Integral)
        if isinstance(value, str):
            return self.kind == "alpha" and value == "optimal"
        return self._holds(value, Real)

    def _holds(self, value: Any, kind: type) -> bool:
        if isinstance(value, bool) or not isinstance(value, kind):
            return False
        number: Any = value
        above = number > self.low if self.above_low else number >= self.low
        return above and number <= self.high and number < math.inf


def option(default: Any, kind: OptionKind, help: str, **allowed: Any) -> Any:
    """A dataclass field that users can set: on the Settings sheet, as an option, or in Python."""
    return field(default=default, metadata={"option": Option(kind, help, **allowed)})


class _Options:
    @property
    def options(self) -> dict[str, Option]:
        holder: type = type(self)
        return options_of(holder)


@dataclass(frozen=True)
class Rule(_Options):
    """How one decision maker is made from the experts: a row of the table on Settings."""

    name: str = "DM"
    weights: str = option(
        "global",
        "choice",
        "global or item: by performance. equal. user: as on Experts. "
        "best: the best single expert. bayes: the Mendel-Sheridan combination. "
        "erf: by expected relative frequency.",
        choices=WEIGHTS,
    )
    alpha: float | str = option(
        "optimal",
        "alpha",
        "For global and item weights: the calibration an expert needs to get any weight.",
        high=1,
    )
    range_from: str = option(
        "all",
        "choice",
        "Whose answers span the range that the decision maker is pooled on.",
        choices=get_args(RangeFrom),
    )
    pool: str = option(
        "distributions",
        "choice",
        "distributions: the classical mixture. quantiles: their weighted average, to compare.",
        choices=get_args(Pooling),
    )
    group: str = option("", "text", "Use only the experts of this Group. Empty: everyone.")
    # By expert id. When None, user weights are the experts' own.
    user_weights: Mapping[str, float] | None = None


DEFAULT_RULES = (Rule("Global", "global"), Rule("Item", "item"), Rule("Equal", "equal"))


@dataclass(frozen=True, kw_only=True)
class CoreSettings(_Options):
    """The settings that belong to no one analysis. `cmcore.Settings` adds those that do."""

    title: str = option("", "text", "The study's name, shown on results.")
    overshoot: float = option(
        0.1,
        "number",
        "Each item's range is widened on both sides by this share.",
        low=0.000001,
        high=100,
    )
    power: float = option(
        1.0,
        "number",
        "Calibration power. Below 1, seeds count for less and scores lie closer together.",
        above_low=True,
        high=1,
        chi2_only=True,
    )
    accuracy: str = option(
        "chi2",
        "choice",
        "How calibration is measured. chi2 is the classical model.",
        choices=get_args(Accuracy),
    )
    spread_ties: float = option(
        0.0,
        "number",
        "Tied quantiles move apart to this share of the item's range, such as 0.001. "
        "At 0, ties are errors.",
        high=0.5,
    )
    min_answered: float = option(
        0.5, "number", "The share of the seeds that an expert must answer.", high=1
    )
    percentiles: tuple[float, ...] = option(
        (), "percents", "Further percentiles for Findings, such as 1%; 99%."
    )
    draws: int = option(
        0,
        "count",
        "Random draws for quantities and shares. At 0, as many as each needs, from 100,000.",
        high=10_000_000,
    )
    propagate: str = option(
        "experts",
        "choice",
        "experts: each draw follows one expert. pooled: their disagreements may cancel in a sum.",
        choices=get_args(Propagation),
    )
    round: int = option(
        0, "count", "Gives the study as it was after this round. 0 is the latest.", high=1000
    )
    briefing: str = option("", "text", "What the experts read first, on their forms.")
    rationales: bool = option(
        True, "flag", "Show the experts' reasons in the report. They may name people."
    )
    seed: int = option(
        1, "count", "Starts the random numbers, so that a run repeats exactly.", high=2**32
    )
    confirmed: str = option(
        "", "text", "What looks like a slip but is meant, as its message words it, with ; between."
    )
    decision_makers: tuple[Rule, ...] = DEFAULT_RULES


@cache
def options_of(holder: type) -> dict[str, Option]:
    """Of a dataclass, in the order that users see. Those that serve every analysis come last."""
    declared = sorted(fields(holder), key=lambda declared: declared.name in ("seed", "confirmed"))
    return {f.name: f.metadata["option"] for f in declared if "option" in f.metadata}


RULE_OPTIONS = options_of(Rule)


def bad_values(holder: CoreSettings | Rule) -> Iterator[tuple[str, Any, Option]]:
    """The name, value and description of each option that holds what it may not."""
    for name, described in holder.options.items():
        if not described.accepts(value := getattr(holder, name)):
            yield name, value, described


def require_count(name: str, value: Any, low: int = 0) -> None:
    if not (count := Option("count", "", low=low)).accepts(value):
        raise refusal("bad_option", f"{name} is {value!r}.", f"Use {count.allowed}.")


def require_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if value not in choices:
        raise refusal("bad_option", f"{name} is {value!r}.", f"Use one of: {', '.join(choices)}.")
