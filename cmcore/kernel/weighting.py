"""A decision maker's rule, checked against a study and turned into arrays."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real

import numpy as np

from cmcore.kernel.erf import ERF_LEVELS
from cmcore.problems import Problem, raise_errors
from cmcore.study.checks import seed_levels
from cmcore.study.settings import PERFORMANCE_WEIGHTS, Rule, bad_values
from cmcore.study.study import Study, level_label
from cmcore.words import listed


@dataclass(frozen=True)
class Weighting:
    """A `Rule` applied to one study. By included expert: who is in its group, and their weight
    before performance counts."""

    rule: Rule
    members: np.ndarray
    prior: np.ndarray

    def within(self, subpanel: np.ndarray) -> "Weighting":
        """As if its group held only those who are flagged."""
        return Weighting(self.rule, self.members & subpanel, self.prior * subpanel)


def weighting_for(study: Study, rule: Rule) -> Weighting:
    raise_errors(rule_problems(study, rule))
    return Weighting(rule, _members(study, rule), _prior(study, rule))


def needs_seeds(rule: Rule) -> bool:
    return rule.weights in (*PERFORMANCE_WEIGHTS, "bayes")


def rule_problems(study: Study, rule: Rule) -> list[Problem]:
    problems = [
        rule_problem(
            "bad_option", study, rule, name, f"{name} is {value!r}.", f"Use {option.allowed}."
        )
        for name, value, option in bad_values(rule)
    ]
    if problems:
        return problems
    for name, kind in _inapplicable(rule):
        found = f"{name} does not apply to a decision maker with {kind}."
        problems.append(
            rule_problem("option_not_applicable", study, rule, name, found, f"Leave {name} out.")
        )
    groups = {group for expert in study.experts if expert.include for group in expert.groups}
    if rule.group and rule.group not in groups:
        remedy = f"Use one of: {', '.join(sorted(groups))}." if groups else "Fill in Group first."
        found = f"no included expert is in the group {rule.group!r}."
        problems.append(rule_problem("unknown_group", study, rule, "group", found, remedy))
    elif rule.weights == "user":
        problems += _user_weight_problems(study, rule)
    if rule.weights == "erf" and (levels := seed_levels(study)) and set(ERF_LEVELS) - set(levels):
        needed, asked = (listed(map(level_label, some)) for some in (ERF_LEVELS, levels))
        found = f"erf weights need the levels {needed}, and the seeds have {asked}."
        remedy = "Use global or item weights."
        problems.append(rule_problem("levels_lacking", study, rule, "weights", found, remedy))
    return problems


def rule_problem(
    code: str, study: Study, rule: Rule, option: str, found: str, remedy: str
) -> Problem:
    named = "Decision maker: " if rule.name == Rule.name else f"Decision maker {rule.name!r}: "
    return Problem(code, study.origins.rule(rule.name, option), named + found, remedy)


def _inapplicable(rule: Rule) -> Iterator[tuple[str, str]]:
    weights = f"{rule.weights} weights"
    if rule.alpha != "optimal" and rule.weights not in ("global", "item"):
        yield "alpha", weights
    if rule.user_weights is not None and rule.weights != "user":
        yield "user_weights", weights
    if rule.pool != "distributions" and rule.weights in ("best", "bayes"):
        yield "pool", weights
    if rule.range_from != "all" and rule.weights == "bayes":
        yield "range_from", weights
    elif rule.range_from != "all" and rule.pool == "quantiles":
        yield "range_from", "pool quantiles"


def _user_weights(study: Study, rule: Rule) -> dict[str, float]:
    if rule.user_weights is not None:
        return dict(rule.user_weights)
    return {expert.id: expert.user_weight or 0 for expert in study.experts if expert.include}


def _user_weight_problems(study: Study, rule: Rule) -> list[Problem]:
    problems = []
    for id_, weight in _user_weights(study, rule).items():
        if id_ not in study.expert_ids:
            found = f"user_weights names {id_!r}, who is not in the study."
            remedy = f"Use these ids: {', '.join(study.expert_ids)}."
            problems.append(rule_problem("unknown_expert", study, rule, "weights", found, remedy))
        elif isinstance(weight, bool) or not isinstance(weight, Real) or not 0 <= weight < math.inf:
            found = f"Expert {id_!r} has the user weight {weight!r}."
            place = study.origins.expert(id_, "user_weight")
            problems.append(
                Problem("bad_user_weights", place, found, "Use a number of at least 0.")
            )
    if not problems and not _prior(study, rule).any():
        found = "the user weights of its experts are all zero or empty."
        remedy = "Give at least one of them a User weight above 0."
        problems.append(rule_problem("bad_user_weights", study, rule, "weights", found, remedy))
    return problems


def _members(study: Study, rule: Rule) -> np.ndarray:
    included = (expert for expert in study.experts if expert.include)
    return np.array([not rule.group or rule.group in expert.groups for expert in included], bool)


def _prior(study: Study, rule: Rule) -> np.ndarray:
    prior = _members(study, rule) * 1.0
    if rule.weights == "user":
        weights = _user_weights(study, rule)
        prior *= [float(weights.get(expert.id, 0)) for expert in study.experts if expert.include]
    return prior
