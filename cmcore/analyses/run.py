"""The main job: everything that a study's settings ask for."""

from collections import Counter
from concurrent.futures import Executor
from dataclasses import dataclass, field

import numpy as np

from cmcore.analyses.cross_validation import CrossValidation, cross_validation_problems, validate
from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.discrepancy import discrepancy_columns
from cmcore.analyses.experts import ExpertScores
from cmcore.analyses.random_experts import RandomExpertTest, random_expert_problems, scramble
from cmcore.analyses.robustness import Robustness, leave_out_each, robustness_problems
from cmcore.kernel.bayes import BayesianPool
from cmcore.kernel.panel import Panel
from cmcore.kernel.pooled import PooledItems
from cmcore.kernel.sweep import Progress
from cmcore.kernel.weighting import needs_seeds, rule_problem, rule_problems, weighting_for
from cmcore.problems import Place, Problem, StudyError, errors_in, raise_errors
from cmcore.study.checks import study_problems
from cmcore.study.settings import PERFORMANCE_WEIGHTS
from cmcore.study.study import Study
from cmcore.words import listed


@dataclass
class Results:
    """`study` holds the included experts and items. What was not asked for is None."""

    study: Study
    panel: Panel
    experts: ExpertScores
    decision_makers: dict[str, DecisionMaker]
    notes: list[Problem] = field(default_factory=list)
    discrepancy: dict[str, np.ndarray] | None = None
    item_robustness: Robustness | None = None
    expert_robustness: Robustness | None = None
    cross_validation: CrossValidation | None = None
    random_experts: RandomExpertTest | None = None


def check_study(study: Study) -> list[Problem]:
    """Every error and note that a run would give, without its long work."""
    return _Plan(study).problems


def analyse(
    study: Study, progress: Progress | None = None, executor: Executor | None = None
) -> Results:
    """Raises one `StudyError` with every error."""
    plan = _Plan(study)
    raise_errors(plan.problems)
    panel, settings = plan.panel, study.settings
    makers = {name: DecisionMaker(pooled) for name, pooled in plan.pooled_items.items()}
    results = Results(panel.study, panel, ExpertScores(panel), makers, plan.problems)
    how = {"progress": progress, "executor": executor}
    if settings.discrepancy:
        results.discrepancy = discrepancy_columns(panel)
    tested = {
        leave_out: leave_out_each(pooled, leave_out, up_to, **how)
        for leave_out, (pooled, up_to) in plan.robustness.items()
    }
    results.item_robustness = tested.get("items")
    results.expert_robustness = tested.get("experts")
    if plan.validated:
        results.cross_validation = validate(panel, plan.validated.weighting, **how)
    if settings.random_experts:
        results.random_experts = scramble(panel, **how)
    return results


class _Plan:
    """The decision makers and the sweeps of a run, with all that stands in their way."""

    def __init__(self, study: Study) -> None:
        self.study, self.settings = study, study.settings
        self.pooled_items: dict[str, PooledItems] = {}
        self.robustness: dict[str, tuple[PooledItems, int]] = {}
        self.validated: PooledItems | None = None
        self.problems = [*study.notes, *study_problems(study)]
        study_is_sound = not errors_in(self.problems)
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
            self._plan_sweeps()
        self.problems = list(dict.fromkeys(self.problems))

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
        for setting in ("robustness_dm", "cross_validation_dm"):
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
                for position in part.block.items[np.isnan(part.information[:, 0])]:
                    item = self.panel.study.items[position].id
                    cause = "none of its weighted experts answered it"
                    if pooled.rule.weights == "bayes":
                        cause += " at the seeds' levels"
                    found = f"{name!r} has no answer on item {item!r}: {cause}."
                    self._note("no_answer_on_item", found, self.study.origins.item(item, "id"))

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

    def _plan_sweeps(self) -> None:
        settings, panel = self.settings, self.panel
        tested = self._chosen(settings.robustness_dm, (*PERFORMANCE_WEIGHTS, "equal", "user"))
        for leave_out, up_to, available in [
            ("items", settings.robustness_items, len(panel.seeds.items)),
            ("experts", settings.robustness_experts, len(panel.study.experts)),
        ]:
            if tested and up_to and available > 1:
                self.problems += robustness_problems(panel, tested.rule, leave_out, up_to)
                self.robustness[leave_out] = tested, up_to
            elif up_to and self.pooled_items:
                cause = "it needs at least 2" if tested else "it has no decision maker to test"
                self._note(
                    "analysis_skipped",
                    f"Robustness on {leave_out.replace('items', 'seeds')} is skipped: {cause}.",
                )
        if settings.cross_validation and not errors_in(self.problems):
            self.validated = self._chosen(settings.cross_validation_dm, PERFORMANCE_WEIGHTS)
            if self.validated:
                self.problems += cross_validation_problems(panel, self.validated.rule)
            else:
                found = "Cross-validation needs a decision maker that is weighted by performance."
                remedy = "Enter realizations, and add one with global or item weights."
                place = self.study.origins.setting("cross_validation")
                self.problems.append(Problem("no_decision_maker", place, found, remedy))
        if settings.random_experts:
            self.problems += random_expert_problems(panel)

    def _chosen(self, name: str, kinds: tuple[str, ...]) -> PooledItems | None:
        if name:
            return self.pooled_items.get(name)
        return next((d for d in self.pooled_items.values() if d.rule.weights in kinds), None)

    def _note(self, code: str, found: str, place: Place | None = None) -> None:
        self.problems.append(Problem(code, place or Place(), found, severity="note"))
