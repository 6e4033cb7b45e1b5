"""From a public function's keyword options to a panel and a recipe."""

from collections.abc import Iterable, Mapping
from typing import Any

from cmcore.kernel.panel import Panel
from cmcore.kernel.weighting import Weighting, weighting_for
from cmcore.problems import Place, Problem, raise_errors, refusal
from cmcore.study.settings import RULE_OPTIONS, Rule
from cmcore.study.study import Study

SCORING_OPTIONS = ("overshoot", "power", "accuracy", "spread_ties", "min_answered")
_RULE_OPTIONS = (*RULE_OPTIONS, "user_weights")


def panel_with(study: Study, options: Mapping[str, Any], also: Iterable[str] = ()) -> Panel:
    """Options that are not given, or None, are as in the study's settings."""
    known = (*also, *SCORING_OPTIONS)
    raise_errors(
        Problem(
            "option_not_applicable",
            Place(),
            f"The option {name} does not apply here.",
            f"Use: {', '.join(known)}.",
        )
        for name in options
        if name not in known
    )
    return Panel.of(study.with_settings(**{name: options.get(name) for name in SCORING_OPTIONS}))


def panel_and_weighting(study: Study, options: Mapping[str, Any]) -> tuple[Panel, Weighting]:
    panel = panel_with(study, options, also=_RULE_OPTIONS)
    given = {name: options[name] for name in _RULE_OPTIONS if options.get(name) is not None}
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
