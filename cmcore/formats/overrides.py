"""Options typed as text, on the command line or in a formula, to override a study's settings."""

from collections.abc import Mapping
from typing import Any

from cmcore.formats.cells import BadCell
from cmcore.formats.settings import option_value
from cmcore.model.settings import RULE_OPTIONS, SETTING_OPTIONS, Option, Rule, Settings

_USER_WEIGHTS = Option("text", "Weights by expert id, such as E1=0.4,E2=0.6.")
OVERRIDES = {**RULE_OPTIONS, "user_weights": _USER_WEIGHTS, **SETTING_OPTIONS}


def override_value(name: str, text: str | bool) -> Any:
    """Raises `BadCell`. An empty value clears what Settings has, as an empty cell would."""
    if name == "user_weights":
        return _user_weights(str(text))
    value = option_value(text, OVERRIDES[name])
    return getattr(Rule if name in RULE_OPTIONS else Settings, name) if value is None else value


def as_settings(values: Mapping[str, Any]) -> dict[str, Any]:
    """For `Study.with_settings`. Options of a decision maker define one, in place of all."""
    settings = {name: value for name, value in values.items() if name in SETTING_OPTIONS}
    rule = {name: value for name, value in values.items() if name not in SETTING_OPTIONS}
    if not rule:
        return settings
    weights = rule.setdefault("weights", "user" if "user_weights" in rule else Rule.weights)
    # The names on Settings are those of the table that this decision maker replaces.
    only = {"robustness_dm": "", "cross_validation_dm": ""}
    return {**only, **settings, "decision_makers": (Rule(weights.capitalize(), **rule),)}


def _user_weights(text: str) -> dict[str, float]:
    pairs = [pair.rpartition("=") for pair in text.split(",")]
    weights = {id_.strip(): weight for id_, _, weight in pairs if id_.strip() and weight.strip()}
    if len(weights) < len(pairs):
        raise BadCell(repr(text), "Name each expert once, as in E1=0.4,E2=0.6.")
    return {id_: option_value(weight, Option("number", "")) for id_, weight in weights.items()}
