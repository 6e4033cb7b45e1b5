"""Every option, with its one name, default, allowed values and help."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal

from cmcore.problems import refusal

OptionKind = Literal["number", "count", "counts", "flag", "choice", "text", "alpha"]

PERFORMANCE_WEIGHTS = ("global", "item", "best")
WEIGHTS = ("global", "item", "equal", "user", "best", "bayes")


# The settings under which a run gives only the scores and the decision makers.
NO_FURTHER_ANALYSES = {
    "discrepancy": False,
    "robustness_items": 0,
    "robustness_experts": 0,
    "cross_validation": False,
    "random_experts": False,
}


@dataclass(frozen=True)
class Option:
    """What a setting may hold. Numbers lie in [low, high], or (low, high] if `above_low`."""

    kind: OptionKind
    help: str
    choices: tuple[str, ...] = ()
    low: float = 0
    high: float = math.inf
    above_low: bool = False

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


def _option(default: Any, kind: OptionKind, help: str, **allowed: Any) -> Any:
    return field(default=default, metadata={"option": Option(kind, help, **allowed)})


@dataclass(frozen=True)
class Rule:
    """How one decision maker is made from the experts."""

    name: str = "DM"
    weights: str = _option(
        "global",
        "choice",
        "global or item: by performance. equal. user: as on Experts. "
        "best: the best single expert. bayes: the Mendel-Sheridan combination.",
        choices=WEIGHTS,
    )
    alpha: float | str = _option(
        "optimal",
        "alpha",
        "For global and item weights: the calibration an expert needs to get any weight.",
        high=1,
    )
    range_from: str = _option(
        "all",
        "choice",
        "Whose answers span the range that the decision maker is pooled on.",
        choices=("all", "weighted+realization", "weighted"),
    )
    pool: str = _option(
        "distributions",
        "choice",
        "distributions: the classical mixture. quantiles: their weighted average, to compare.",
        choices=("distributions", "quantiles"),
    )
    group: str = _option("", "text", "Use only the experts of this Group. Empty: everyone.")
    # By expert id. When None, user weights are the experts' own.
    user_weights: Mapping[str, float] | None = None


DEFAULT_RULES = (Rule("Global", "global"), Rule("Item", "item"), Rule("Equal", "equal"))


@dataclass(frozen=True)
class Settings:
    """The options of a study, its named decision makers, and which analyses a run does."""

    title: str = _option("", "text", "The study's name, shown on results.")
    overshoot: float = _option(
        0.1,
        "number",
        "Each item's range is widened on both sides by this share.",
        low=0.000001,
        high=100,
    )
    power: float = _option(
        1.0,
        "number",
        "Calibration power. Below 1, seeds count for less and scores lie closer together.",
        above_low=True,
        high=1,
    )
    accuracy: str = _option(
        "chi2",
        "choice",
        "How calibration is measured. chi2 is the classical model.",
        choices=("chi2", "crps", "ks", "cvm"),
    )
    spread_ties: float = _option(
        0.0,
        "number",
        "Tied quantiles move apart to this share of the item's range, such as 0.001. "
        "At 0, ties are errors.",
        high=0.5,
    )
    min_answered: float = _option(
        0.5, "number", "The share of the seeds that an expert must answer.", high=1
    )
    discrepancy: bool = _option(True, "flag", "Compare each expert with the equal-weight pool.")
    robustness_items: int = _option(
        1, "count", "Leave out every set of up to this many seeds. 0 skips it."
    )
    robustness_experts: int = _option(
        1, "count", "Leave out every set of up to this many experts. 0 skips it."
    )
    robustness_dm: str = _option(
        "", "text", "The decision maker to test for robustness. Empty: the first."
    )
    scale_power: bool = _option(
        False, "flag", "In item robustness, multiply power by the share of seeds left."
    )
    cross_validation: bool = _option(
        False, "flag", "Test out of sample whether performance weights beat equal weights."
    )
    cross_validation_dm: str = _option(
        "",
        "text",
        "The decision maker to cross-validate. Empty: the first weighted by performance.",
    )
    sizes: tuple[int, ...] = _option(
        (), "counts", "Training sizes to cross-validate, such as 4 6 8. Empty: all.", low=1
    )
    random_experts: bool = _option(
        False, "flag", "Test whether the experts differ by more than chance."
    )
    scrambles: int = _option(
        1000, "count", "Random panels in the random expert test.", low=1, high=10_000_000
    )
    seed: int = _option(
        1, "count", "Starts the random numbers, so that a run repeats exactly.", high=2**32
    )
    decision_makers: tuple[Rule, ...] = DEFAULT_RULES


def _options_of(holder: type) -> dict[str, Option]:
    return {f.name: f.metadata["option"] for f in fields(holder) if "option" in f.metadata}


SETTING_OPTIONS = _options_of(Settings)
RULE_OPTIONS = _options_of(Rule)


def bad_values(holder: Settings | Rule) -> Iterator[tuple[str, Any, Option]]:
    """The name, value and description of each option that holds what it may not."""
    options = SETTING_OPTIONS if isinstance(holder, Settings) else RULE_OPTIONS
    for name, option in options.items():
        if not option.accepts(value := getattr(holder, name)):
            yield name, value, option


def require_count(name: str, value: Any, low: int = 0) -> None:
    if not (option := Option("count", "", low=low)).accepts(value):
        raise refusal("bad_option", f"{name} is {value!r}.", f"Use {option.allowed}.")
