"""What an analysis declares, and what it is given to work on."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from cmcore.display.tables import ResultSheet, Section
from cmcore.kernel.panel import Panel
from cmcore.kernel.pooled import PooledItems
from cmcore.kernel.sweep import Progress
from cmcore.kernel.weighting import Weighting, weighting_for
from cmcore.problems import Problem, refusal
from cmcore.study.settings import RULE_OPTIONS, Rule
from cmcore.study.study import Study

Own = TypeVar("Own")
Result = TypeVar("Result")

SCORING_OPTIONS = ("overshoot", "power", "accuracy", "spread_ties", "min_answered")
_RULE_OPTIONS = (*RULE_OPTIONS, "user_weights")


@dataclass(frozen=True)
class Basis:
    """What every run works out first: the checked panel, and its decision makers by name.

    While a study is only being checked, `has_errors` may be set, and some of those are missing.
    """

    panel: Panel
    pooled: Mapping[str, PooledItems]
    has_errors: bool = False
    progress: Progress | None = None
    executor: Executor | None = None
    # The results of the analyses that came before, by key.
    further: dict[str, Any] = field(default_factory=dict)

    def chosen(self, name: str, weights: Collection[str]) -> PooledItems | None:
        """The decision maker of this name or, with no name, the first that has such weights."""
        if name:
            return self.pooled.get(name)
        return next((dm for dm in self.pooled.values() if dm.rule.weights in weights), None)

    @property
    def sweeping(self) -> dict[str, Any]:
        """The options of `sweep`."""
        return {"progress": self.progress, "executor": self.executor}


class ButtonFace(NamedTuple):
    """Of the button that computes with the analysis on. `icon` is an `imageMso` name of Office."""

    label: str
    tip: str
    icon: str


@dataclass(frozen=True, kw_only=True)
class Analysis(Generic[Own, Result]):
    """All that the run, the sheets, the JSON, the report and the buttons know of an analysis.

    `settings` is a dataclass of its own options, of which `switches` ask for it. It is checked and
    run if any of those is on, or there are none, and it `applies` to the study. `input_problems`
    are told with the study's own, and `check` follows once that is sound. `run` gives None where
    `check` has noted that it is skipped. `sheet_names` are all that `sheets` may give. `sentence`
    goes into the headline. One that names a decision maker has a `report_sentence`, with its label.
    """

    key: str
    settings: type[Own]
    switches: Sequence[str]
    applies: Callable[[Study], bool] = lambda study: True
    input_problems: Callable[[Study], Iterable[Problem]] = lambda study: ()
    check: Callable[[Basis, Own], Iterable[Problem]] = lambda basis, settings: ()
    run: Callable[[Basis, Own], Result | None]
    sheet_names: Sequence[str]
    sheets: Callable[[Result], Sequence[ResultSheet]]
    sections: Callable[[Result], Sequence[Section]]
    sentence: Callable[[Result], str] = lambda result: ""
    report_sentence: Callable[[Result], str] | None = None
    button: ButtonFace | None = None
    # Its sheets and sections are part of the answer, and so stand before the scores.
    leads: bool = False

    def is_asked(self, study: Study) -> bool:
        switches = [getattr(study.settings, name) for name in self.switches]
        return any(switches or [True]) and self.applies(study)

    def switched_on(self, study: Study) -> Study:
        """Each switch that is off becomes yes, or 1."""
        values = {name: getattr(study.settings, name) for name in self.switches}
        return study.with_settings(**{name: type(v)(1) for name, v in values.items() if not v})

    @property
    def switched_off(self) -> dict[str, Any]:
        return {name: type(getattr(self.settings, name))() for name in self.switches}


def panel_with(study: Study, arguments: Mapping[str, Any]) -> Panel:
    """From a public function's arguments by name. Those that are None are as in the settings."""
    return Panel.of(study.with_settings(**{name: arguments.get(name) for name in SCORING_OPTIONS}))


def panel_and_weighting(study: Study, arguments: Mapping[str, Any]) -> tuple[Panel, Weighting]:
    panel = panel_with(study, arguments)
    given = {name: arguments[name] for name in _RULE_OPTIONS if arguments[name] is not None}
    if "user_weights" in given:
        given["user_weights"] = _by_expert(study, given["user_weights"])
    return panel, weighting_for(study, Rule(**given))


def _by_expert(study: Study, weights: Any) -> dict[str, float]:
    if hasattr(weights, "items"):
        return {str(expert): weight for expert, weight in weights.items()}
    if not hasattr(weights, "__len__") or len(weights) != len(study.experts):
        found = f"user_weights is not {len(study.experts)} numbers, as there are experts."
        raise refusal(
            "bad_user_weights", found, "Give one for each expert, or a dict by expert id."
        )
    return dict(zip(study.expert_ids, weights, strict=True))
