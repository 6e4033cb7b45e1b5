"""The main job: everything that a study's settings ask for."""

from collections import Counter
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cmcore.analyses.catalogue import ANALYSES, SETTING_OPTIONS
from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.declaration import Analysis, Basis
from cmcore.analyses.experts import ExpertScores
from cmcore.analyses.headline import opening_lines
from cmcore.analyses.outcomes import Outcome, exact_outcomes
from cmcore.kernel.bayes import BayesianPool
from cmcore.kernel.panel import Panel
from cmcore.kernel.pooled import PooledItems
from cmcore.kernel.sweep import Progress
from cmcore.kernel.weighting import needs_seeds, rule_problem, rule_problems, weighting_for
from cmcore.problems import Place, Problem, StudyError, errors_in, raise_errors, without_repeats
from cmcore.study.checks import study_problems
from cmcore.study.settings import Rule
from cmcore.study.slips import POSSIBLE_SLIPS
from cmcore.study.study import Study
from cmcore.words import listed


@dataclass(frozen=True, repr=False)
class Results:
    """A run. `study` holds the included experts and items, and `decision_makers` are by name.

    Each further analysis is an attribute, which is None if it was not done: `simulation` (by
    decision maker), `fits`, `rounds`, `discrepancy`, `robustness` (by `"items"` and `"experts"`),
    `cross_validation` and `random_experts`.
    """

    study: Study
    panel: Panel
    experts: ExpertScores
    decision_makers: dict[str, DecisionMaker]
    notes: list[Problem]
    # The notes on what may be a slip, each on its own.
    slips: list[Problem]
    further: dict[str, Any]

    @property
    def done(self) -> list[tuple[Analysis[Any, Any], Any]]:
        """Each further analysis that was done, with its result."""
        return [(a, self.further[a.key]) for a in ANALYSES if self.further.get(a.key) is not None]

    @property
    def first(self) -> DecisionMaker:
        """The decision maker that the headline and the report are about."""
        return next(iter(self.decision_makers.values()))

    @cached_property
    def equal_weights(self) -> DecisionMaker:
        """The yardstick of the first decision maker: its group of experts, weighted equally."""
        rule = Rule("Equal", "equal", group=self.first.rule.group)
        for dm in self.decision_makers.values():
            if replace(dm.rule, name=rule.name) == rule:
                return dm
        return DecisionMaker(PooledItems(self.panel, weighting_for(self.panel.given, rule)))

    @cached_property
    def exact_outcomes(self) -> dict[str, dict[str, Outcome]]:
        """By target, and then by decision maker."""
        return _by_id({name: exact_outcomes(dm) for name, dm in self.decision_makers.items()})

    @property
    def derived_outcomes(self) -> dict[str, dict[str, Outcome]]:
        """Likewise, of the shares as they are scaled, and of the quantities."""
        simulations = self.further.get("simulation") or {}
        return _by_id({name: simulation.outcomes for name, simulation in simulations.items()})

    @property
    def headline(self) -> list[str]:
        """The findings, in a few lines of plain sentences."""
        lines = opening_lines(self)
        lines += [analysis.sentence(result) for analysis, result in self.done]
        return [line for line in lines if line]

    def __repr__(self) -> str:
        return f"<Results: {' '.join(self.headline)}>"

    # Hidden from the type checker, which would otherwise accept any attribute.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if all(analysis.key != name for analysis in ANALYSES):
                raise AttributeError(f"'Results' object has no attribute {name!r}")
            return self.further.get(name)


def _by_id(outcomes: dict[str, dict[str, Outcome]]) -> dict[str, dict[str, Outcome]]:
    ids = next(iter(outcomes.values()), {})
    return {id_: {name: own[id_] for name, own in outcomes.items()} for id_ in ids}


def check_study(study: Study) -> list[Problem]:
    """Every error and note that a run would give, without its long work."""
    return _Plan(study).problems


def analyse(
    study: Study, progress: Progress | None = None, executor: Executor | None = None
) -> Results:
    """All that the study's settings ask for, as `cmcore run` does it.

    That is `score_experts`, a `decision_maker` for each that the settings name, and each further
    analysis that is switched on. Raises one `StudyError` with every error. `progress` and
    `executor` are as in `robustness`.

    >>> results = cmcore.analyse(study.with_settings(cross_validation=True))
    >>> list(results.decision_makers)
    ['Global', 'Item', 'Equal']
    >>> results.cross_validation.splits, results.random_experts
    (4094, None)
    """
    plan = _Plan(study)
    raise_errors(plan.problems)
    panel = plan.panel
    basis = Basis(panel, plan.pooled_items, progress=progress, executor=executor)
    makers = {name: DecisionMaker(pooled) for name, pooled in plan.pooled_items.items()}
    for analysis in (analysis for analysis in ANALYSES if analysis.is_asked(study)):
        basis.further[analysis.key] = analysis.run(basis, study.settings)
    return Results(
        panel.study, panel, ExpertScores(panel), makers, plan.problems, plan.slips, basis.further
    )


class _Plan:
    """The decision makers of a run, and all that stands in the way of it."""

    def __init__(self, study: Study) -> None:
        self.study, self.settings = study, study.settings
        self.pooled_items: dict[str, PooledItems] = {}
        self.problems = study_problems(study)
        study_is_sound = not errors_in(self.problems)
        asked = [analysis for analysis in ANALYSES if analysis.is_asked(study)]
        self.problems += [problem for a in asked for problem in a.input_problems(study)]
        self._check_names()
        sound_rules = []
        for rule in self.settings.decision_makers:
            problems = rule_problems(study, rule)
            self.problems += problems
            sound_rules += [] if problems else [rule]
        if study_is_sound:
            self.panel = Panel.of(study)
            skippable = not len(self.panel.seeds.items) and not all(map(needs_seeds, sound_rules))
            for rule in sound_rules:
                if skippable and needs_seeds(rule):
                    self._note(
                        "decision_maker_skipped",
                        f"{rule.name!r} is skipped: no answered item has a realization.",
                    )
                    continue
                try:
                    self.pooled_items[rule.name] = PooledItems(
                        self.panel, weighting_for(study, rule)
                    )
                except StudyError as error:
                    self.problems += error.problems
            self._note_missing_answers()
            basis = Basis(self.panel, self.pooled_items, bool(errors_in(self.problems)))
            for analysis in asked:
                self.problems += analysis.check(basis, self.settings)
        problems = list(dict.fromkeys(self.problems))
        self.slips = [problem for problem in problems if problem.code in POSSIBLE_SLIPS]
        others = (problem for problem in problems if problem.code not in POSSIBLE_SLIPS)
        self.problems = [*without_repeats(self.slips), *study.notes, *without_repeats(others)]

    def _check_names(self) -> None:
        study, rules = self.study, self.settings.decision_makers
        names = Counter(rule.name for rule in rules)
        if not rules:
            found = "Settings names no decision maker."
            self.problems.append(
                Problem("no_decision_maker", Place(), found, "Add one, such as Global.")
            )
        for rule in rules:
            if names[rule.name] > 1 or rule.name in study.expert_ids:
                found = "the name is also that of an expert or another decision maker."
                self.problems.append(
                    rule_problem("name_taken", study, rule, "name", found, "Rename it.")
                )
        for setting in (name for name, option in SETTING_OPTIONS.items() if option.names_dm):
            if (name := getattr(self.settings, setting)) and name not in names:
                found = f"{setting} is {name!r}, and no decision maker has that name."
                remedy = f"Leave it empty, or use one of: {', '.join(names)}."
                self.problems.append(
                    Problem("unknown_decision_maker", study.origins.setting(setting), found, remedy)
                )

    def _note_missing_answers(self) -> None:
        for name, pooled in self.pooled_items.items():
            for part in pooled.blocks:
                if isinstance(part, BayesianPool):
                    self._note_short_of_seeds(name, part)
            self._note_unanswered(name, pooled)

    def _note_unanswered(self, name: str, pooled: PooledItems) -> None:
        lacking = [part.block.items[np.isnan(part.information[:, 0])] for part in pooled.blocks]
        gaps = (self.panel.study.items[n] for n in sorted(np.concatenate(lacking)))
        # The pool of everyone may well weigh nobody of a seed's panel.
        if ids := [item.id for item in gaps if item.realization is None or not item.panel]:
            items, them = ("item", "it") if len(ids) == 1 else ("items", "them")
            cause = f"none of its weighted experts answered {them}"
            if pooled.rule.weights == "bayes":
                cause += " at the seeds' levels"
            found = f"{name!r} has no answer on {items} {listed(map(repr, ids), 40)}: {cause}."
            self._note("no_answer_on_item", found, self.study.origins.item(ids[0], "id"))

    def _note_short_of_seeds(self, name: str, pool: BayesianPool) -> None:
        seeds = len(self.panel.seeds.items)
        for count in sorted(set(pool.seeds_shared.tolist()) - {seeds}):
            ids = (
                self.panel.study.items[n].id for n in pool.block.items[pool.seeds_shared == count]
            )
            self._note(
                "few_shared_seeds",
                f"On {listed(map(repr, ids), 8)}, {name!r} learns from only {count} of {seeds} "
                "seeds: those that all its respondents answered.",
            )

    def _note(self, code: str, found: str, place: Place | None = None) -> None:
        self.problems.append(Problem(code, place or Place(), found, severity="note"))
