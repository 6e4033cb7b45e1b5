"""The methods paragraph, written from what was run, and the record by which to repeat it."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import cast

from cmcore.analyses.catalogue import SETTING_OPTIONS, Settings
from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.run import Results
from cmcore.display.naming import quoted_label
from cmcore.display.tables import Column, Section, Table, Value
from cmcore.display.text import number
from cmcore.results.record import record_tables
from cmcore.study.settings import RULE_OPTIONS, Rule
from cmcore.study.study import Study, level_label
from cmcore.version import __version__
from cmcore.words import counted, listed

CITATION = (
    f"cmcore, version {__version__}: Cooke's classical model of structured expert judgment. "
    "Computer software."
)
_CARP = "“Structured Expert Judgment for Asian Carp with Out-of-Sample Validation”"
# By the words that cite each. They hold only what we could check.
_REFERENCES = {
    "Cooke, 1991": "Cooke (1991). The classical model. Its formulas are restated in the "
    f"supplementary material of {_CARP}.",
    "ANDURIL, 2018": "ANDURIL (2018). Supplement to the paper on the MATLAB toolbox. Delft "
    "University of Technology; preprint submitted to SoftwareX.",
    "Eggstaff et al., 2013": "Eggstaff et al. (2013). Cross-validation over all subsets of the "
    f"seeds, as summarised in the supplementary material of {_CARP}.",
    "Flandoli et al., 2011": "Flandoli et al. (2011). Expected relative frequency weights.",
    "Marsaglia and Marsaglia, 2004": "Marsaglia and Marsaglia (2004). The distribution of the "
    "Anderson-Darling statistic.",
    "Nane and Cooke, 2024": "Nane and Cooke (2024). Statistical accuracy from the continuous "
    "ranked probability score.",
}
TESTS = {
    "chi2": "the chi-square likelihood-ratio test of how the realizations fell between an "
    "expert's quantiles",
    "crps": "the test based on the continuous ranked probability score (Nane and Cooke, 2024)",
    "ks": "the two-sided Kolmogorov-Smirnov test",
    "cvm": "the Cramér-von Mises test",
    "ad": "the Anderson-Darling test (Marsaglia and Marsaglia, 2004)",
}
WEIGHTINGS = {
    "global": "weights each expert by calibration times mean information on the seeds",
    "item": "weights each expert by calibration times information on the item at hand",
    "equal": "weights the experts equally",
    "user": "uses weights set by the analyst",
    "best": "takes the expert with the highest product of calibration and information",
    "bayes": "is the Bayesian combination of Mendel and Sheridan, on a range without the "
    "realization, and was scored with each seed left out of its own fit",
    "erf": "weights each expert by expected relative frequency (Flandoli et al., 2011)",
}
_RANGES = {
    "weighted": "the answers of the experts with weight",
    "weighted+realization": "the answers of the experts with weight and the realization",
}
# They change no number, or are the study's own text.
_NOT_RECORDED = ("title", "briefing")


def method_sections(results: Results) -> list[Section]:
    text = " ".join(
        chain(_data(results), _scoring(results), _pooling(results), _further_analyses(results))
    )
    text += f" The analysis was done with cmcore {__version__}."
    cited = [entry for words, entry in sorted(_REFERENCES.items()) if words in text]
    references = [*cited, f"Cite the program as: {CITATION}"]
    return [Section("Method", [text]), Section("References", references)]


def _data(results: Results) -> Iterator[str]:
    study = results.study
    seeds, targets = len(study.seed_ids), len(study.target_ids)
    items = [f"{counted(seeds, 'seed variable')} with known values"] * bool(seeds)
    items += [counted(targets, "target variable")] * bool(targets)
    levels = listed(map(level_label, study.levels))
    yield "We used Cooke's classical model of structured expert judgment (Cooke, 1991)."
    yield f"{counted(len(study.experts), 'expert')} gave {levels} quantiles for {listed(items)}."
    yield from _excluded(results.panel.given)
    answers = results.panel.answers
    if not answers.asked[answers.answered.any(axis=0)].all():
        yield "Not every quantile was asked on every variable."
    if results.panel.is_divided:
        yield "A target that was put to a panel was pooled over that panel's experts alone."
    elif lacking := int((~answers.answered).sum()):
        verb = "was" if lacking == 1 else "were"
        yield f"Of {answers.answered.size:,} answers, {lacking:,} {verb} missing or incomplete."
    if study.settings.round or study.last_round > 1:
        yield f"Answers were taken as they stood after round {study.last_round}."


def _excluded(whole: Study) -> Iterator[str]:
    out = [item.realization is None for item in whole.items if not item.include]
    counts = {"expert": sum(not expert.include for expert in whole.experts)}
    counts |= {"seed variable": out.count(False), "target variable": out.count(True)}
    if some := [counted(count, noun) for noun, count in counts.items() if count]:
        yield f"That does not count {listed(some)}, which we excluded from the analysis."


def _scoring(results: Results) -> Iterator[str]:
    study, settings = results.study, results.study.settings
    logs = sum(item.scale == "log" for item in study.items)
    measure = "log-uniform" if logs == len(study.items) else "uniform"
    measure += f" (log-uniform on {counted(logs, 'variable')})" * (0 < logs < len(study.items))
    own = sum(item.overshoot not in (None, settings.overshoot) for item in study.items)
    bounded = any(
        item.lower is not None or item.upper is not None or item.shares for item in study.items
    )
    yield (
        f"Distributions were interpolated between the quantiles on a background measure that was "
        f"{measure}, over the range of all answers and any realization, widened on each side by "
        f"an overshoot of {_percent(settings.overshoot)}"
        + f" (set apart for {counted(own, 'variable')})" * bool(own)
        + " and cut off at any bounds" * bounded
        + "."
    )
    if settings.spread_ties:
        width = _percent(settings.spread_ties)
        yield f"Any tied quantiles were moved apart to {width} of the range."
    if not results.experts.n:
        yield "Without seed variables, nobody's statistical accuracy could be scored."
        return
    sample = "on each expert's own number of seeds"
    if settings.accuracy == "chi2":
        sample = f"with N = {results.experts.n}"
        is_cut = results.experts.n < len(study.seed_ids)
        sample += " (the fewest seeds that an expert answered)" * is_cut
        sample += f" and a calibration power of {settings.power:g}" * (settings.power != 1)
    yield f"Calibration was the p-value of {TESTS[settings.accuracy]}, {sample}."
    yield "Information was the mean relative information with respect to the background measure."


def _pooling(results: Results) -> Iterator[str]:
    makers = list(results.decision_makers.values())
    if any(dm.mixes for dm in makers):
        but = "" if all(dm.mixes for dm in makers) else "Except where stated, "
        sentence = f"{but}a decision maker is a weighted mixture of the experts' distributions."
        yield sentence[0].upper() + sentence[1:]
    for dm in makers:
        yield f"The decision maker {quoted_label(dm.rule, dm.study)} {_how(dm, results)}."
    if len(makers) > 1:
        yield "The findings are those of the first."


def _how(dm: DecisionMaker, results: Results) -> str:
    rule = dm.rule
    parts = [WEIGHTINGS[rule.weights]]
    parts += [f"within the group {rule.group}"] * bool(rule.group)
    if rule.weights in ("global", "item"):
        if rule.alpha != "optimal":
            parts.append(f"with the calibration cut-off (alpha) fixed at {rule.alpha:g}")
        else:
            found = "for each panel" if results.panel.is_divided else f"at {number(dm.alpha, 3)}"
            parts.append(f"with the calibration cut-off (alpha) optimised {found}")
    if rule.pool == "quantiles":
        parts.append("and averages their quantiles")
    if rule.range_from != "all":
        parts.append(f"on a range spanned only by {_RANGES[rule.range_from]}")
    return ", ".join(parts)


def _further_analyses(results: Results) -> Iterator[str]:
    study, further = results.study, results.further
    of = partial(quoted_label, study=study)
    if simulations := further.get("simulation"):
        yield from _simulation(results, simulations.first.follows_experts)
    if further.get("fits"):
        yield "Named distributions were fitted by least squares between the outer quantiles."
    if further.get("discrepancy") and len(study.experts) > 1:
        yield "Discrepancy was each expert's mean relative information against equal weights."
    if both := further.get("robustness"):
        sets = []
        for leave_out, cases in both.items():
            noun, most = leave_out.replace("items", "seeds")[:-1], max(cases.subsets.counts)
            sets.append(f"each {noun}" if most == 1 else f"every set of up to {most} {noun}s")
        scaled = cast(Settings, study.settings).scale_power and "items" in both
        yield (
            f"Robustness of {of(cases.rule)} was tested by repeating the analysis without "
            f"{' and without '.join(sets)} (ANDURIL, 2018)"
            + ", with the calibration power scaled to the share of seeds left" * scaled
            + "."
        )
    if cv := further.get("cross_validation"):
        splits = f"{'a random sample of' if cv.sampled else 'all'} {cv.splits:,} splits"
        sizes = listed(map(str, cv.sizes.tolist()))
        chosen = f", with {sizes} for training" * (len(cv.sizes) < cv.seeds - 1)
        yield (
            f"{of(cv.rule)} was cross-validated against equal weights on {splits} of the seeds "
            f"into a training and a test set{chosen} (Eggstaff et al., 2013)."
        )
    if test := further.get("random_experts"):
        yield (
            f"The panel was compared with {counted(test.scrambles, 'random panel')}, made by "
            "permuting each seed's answers among the experts."
        )


def _simulation(results: Results, follows_experts: bool) -> Iterator[str]:
    name = results.first.rule.name
    if not (draws := sorted({own[name].draws for own in results.derived_outcomes.values()} - {0})):
        return
    count = " to ".join(dict.fromkeys(f"{size:,}" for size in (draws[0], draws[-1])))
    source = "each following one expert, chosen by weight" if follows_experts else "from the pool"
    linked = bool(results.study.records.get("Dependence"))
    dependence = "linked by a Gaussian copula where a dependence was given, and " * linked
    derived, targets = results.derived_outcomes.keys(), results.exact_outcomes.keys()
    what = ["derived quantities"] * bool(derived - targets)
    what += ["scaled shares"] * bool(derived & targets)
    yield (
        f"{listed(what).capitalize()} came from {count} Monte Carlo draws, {source}, with the "
        f"targets {dependence}{'otherwise ' * (linked or follows_experts)}independent."
    )


def _percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def settings_section(results: Results) -> Section:
    """Only what differs from the defaults has its name on Settings; Method tells the rest."""
    study = results.study
    used, rules = record_tables(study)
    usual = Settings()
    rows: list[tuple[Value, ...]] = []
    for name, value in used.rows:
        if name not in SETTING_OPTIONS:
            rows.append((str(name).replace("user_weights", "User weights"), value, None))
        elif name not in _NOT_RECORDED and getattr(study.settings, name) != getattr(usual, name):
            rows.append((SETTING_OPTIONS[name].help, value, name))
    rows += _given_weights(study)
    columns = [*used.columns, Column("setting", "Name on Settings", "text")]
    note = (
        "Run this version of cmcore on the same answers, with these "
        "decision makers and any settings that are named here. All other settings were at their "
        "defaults. Two runs with the same fingerprint had the same experts, items and answers."
    )
    record = Table("record", "The program, the input and any changed settings", columns, rows)
    return Section("To repeat this analysis", [note, record, _rules_table(study, rules)])


def _given_weights(study: Study) -> list[tuple[Value, ...]]:
    rules = study.settings.decision_makers
    if not any(rule.weights == "user" and rule.user_weights is None for rule in rules):
        return []
    given = ", ".join(f"{e.id}={e.user_weight:g}" for e in study.experts if e.user_weight)
    return [("User weights of the experts", given, None)]


def _rules_table(study: Study, rules: Table) -> Table:
    """As on Settings, without the columns in which all have the default."""
    headers = {"weights": "Weights", "alpha": "Alpha", "range_from": "Range from"}
    headers |= {"pool": "Pool", "group": "Group"}
    kept = [
        n
        for n, name in enumerate(RULE_OPTIONS, 1)
        if name in ("weights", "alpha")
        or any(
            getattr(rule, name) != getattr(Rule, name) for rule in study.settings.decision_makers
        )
    ]
    keys = [rules.columns[n].key for n in kept]
    columns = [Column("name", "Name on Settings", "text")]
    columns += [Column(key, headers.get(key, key), "text") for key in keys]
    rows = [(row[0], *(row[n] for n in kept)) for row in rules.rows]
    return Table(rules.key, "The decision makers", columns, rows)
