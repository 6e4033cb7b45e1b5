"""What many studies say together of performance weights, and of whether experts differ."""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from statistics import fmean, geometric_mean
from typing import TYPE_CHECKING

from cmcore.analyses.cross_validation import CrossValidation
from cmcore.analyses.experts import SIGNIFICANCE
from cmcore.display.tables import Column, ResultSheet, Table, Value
from cmcore.words import listed

if TYPE_CHECKING:
    from cmcore.analyses.run import Results

_SHEET = "Across studies"
_RESULTS = {"beat": "win", "do as well as": "draw", "lose to": "loss"}
_STUDY = Column("study", "Study", "text")
_OUT_OF_SAMPLE = (
    Column("seeds", "Seeds", "count"),
    Column("ratio", "Ratio", "score"),
    Column("difference", "Difference", "score"),
    Column("result", "Performance weights", "text"),
    Column("decision_maker", "Decision maker", "text"),
)
_P_VALUE = Column("random_experts_p", "Random experts: p", "probability")
_REMARK = Column("remark", "Remark", "text")
_OF_RATIOS = (
    "Ratio and difference compare the combined scores of performance weights and equal weights, "
    "out of sample. Wins go by the ratio; within half a percent of 1, or two standard errors, it "
    "is a draw. "
    "Differences depend on each study's items, so ratios compare better."
)
_OF_P_VALUES = "p is that of the experts' mean calibration, against scrambled panels."


@dataclass(frozen=True)
class Evidence:
    """What one study adds; None for what it was not asked. `method` is equal if done alike."""

    validation: CrossValidation | None = None
    p_value: float | None = None
    method: Hashable = None


def evidence_of(results: "Results") -> Evidence:
    cv, test = results.further.get("cross_validation"), results.further.get("random_experts")
    settings, method = results.study.settings, None
    if cv:
        sizes = tuple(cv.sizes.tolist()) if len(cv.sizes) < cv.seeds - 1 else ()
        method = replace(cv.rule, name="", group=""), settings.accuracy, settings.power, sizes
    return Evidence(cv, float(test.columns["p_value"][0]) if test else None, method)


def mean_ratio(validations: Iterable[CrossValidation]) -> float | None:
    """The geometric mean. A single ratio of 0 or infinity would decide it, so those stay out."""
    ratios = [cv.ratio for cv in validations if cv.has_ratio]
    return geometric_mean(ratios) if ratios else None


def mean_difference(validations: Iterable[CrossValidation]) -> float | None:
    differences = [cv.difference for cv in validations if cv.outcome]
    return fmean(differences) if differences else None


class AcrossStudies:
    """`studies` are by name, with None for one that failed."""

    def __init__(self, studies: Mapping[str, Evidence | None]) -> None:
        self.studies = studies
        self._done = done = {name: own for name, own in studies.items() if own}
        self.validations = {name: own.validation for name, own in done.items() if own.validation}
        self.p_values = [own.p_value for own in done.values() if own.p_value is not None]
        self._results = Counter(
            _RESULTS[o] for cv in self.validations.values() if (o := cv.outcome)
        )
        self._differing = sum(p <= SIGNIFICANCE for p in self.p_values)

    @property
    def sentences(self) -> list[str]:
        """None if no study was cross-validated or scrambled."""
        sentences = list(self._out_of_sample()) if self.validations else []
        if tested := len(self.p_values):
            sentences.append(
                f"The experts differ by more than chance (p ≤ {SIGNIFICANCE}) in "
                f"{self._differing:,} of {_studies(tested)}"
                f"{_leaving_out(self._lacking(tested, 'not scrambled'))}."
            )
        return sentences

    def _out_of_sample(self) -> Iterator[str]:
        results, validations = self._results, self.validations.values()
        if not (judged := results.total()):
            yield "No study has a cross-validation that could be scored."
            return
        lacking = self._lacking(len(validations), "not cross-validated")
        lacking["with no split that could be scored"] = len(validations) - judged
        yield (
            f"Out of sample, performance weights beat equal weights in {results['win']:,} of "
            f"{_studies(judged)}, draw in {results['draw']:,} and lose in {results['loss']:,}"
            f"{_leaving_out(lacking)}."
        )
        if (ratio := mean_ratio(validations)) is not None:
            extreme = {"whose ratio is 0, infinite or undefined": judged - _with_ratio(validations)}
            yield f"The geometric mean of the ratios is {ratio:.3g}{_leaving_out(extreme)}."
        if len({own.method for own in self._done.values() if own.validation}) > 1:
            yield "The studies were not all cross-validated alike: their settings differ."

    def _lacking(self, tested: int, untested: str) -> dict[str, int]:
        failed = len(self.studies) - len(self._done)
        return {"that failed": failed, untested: len(self._done) - tested}

    @property
    def sheet(self) -> ResultSheet | None:
        if not self.sentences:
            return None
        terms = [_OF_RATIOS] * bool(self.validations) + [_OF_P_VALUES] * bool(self.p_values)
        note = " ".join([*self.sentences, *terms])
        return ResultSheet(_SHEET, _SHEET, note, [self._totals(), self._by_study()])

    def _totals(self) -> Table:
        validations, results = self.validations.values(), self._results
        rows: list[tuple[Value, ...]] = []
        if validations:
            judged = results.total()
            rows += [
                (
                    "Geometric mean of ratios",
                    None,
                    mean_ratio(validations),
                    _with_ratio(validations),
                ),
                ("Mean of differences", None, mean_difference(validations), judged),
                ("Performance weights win", results["win"], None, judged),
                ("They draw", results["draw"], None, judged),
                ("They lose", results["loss"], None, judged),
            ]
        if self.p_values:
            rows.append(("The experts differ", self._differing, None, len(self.p_values)))
        columns = [
            Column("figure", "Figure", "text"),
            Column("count", "Count", "count"),
            Column("mean", "Mean", "score"),
            Column("studies", "Of studies", "count"),
        ]
        return Table("across_studies", "All studies", columns, rows)

    def _by_study(self) -> Table:
        columns = [*_OUT_OF_SAMPLE * bool(self.validations), *[_P_VALUE] * bool(self.p_values)]
        rows = []
        for name, own in self.studies.items():
            cells = _cells(own) if own else {}
            rows.append([name, *map(cells.get, columns), self._remark(own)])
        return Table("by_study", "By study", [_STUDY, *columns, _REMARK], rows)

    def _remark(self, own: Evidence | None) -> str | None:
        if own is None:
            return "failed: see Problems"
        remarks = list(_caveats(own.validation)) if own.validation else []
        if self.validations and not own.validation:
            remarks.append("not cross-validated")
        if self.p_values and own.p_value is None:
            remarks.append("not scrambled")
        return "; ".join(remarks) or None


def _cells(own: Evidence) -> dict[Column, Value]:
    cells: dict[Column, Value] = {_P_VALUE: own.p_value}
    if cv := own.validation:
        ratio, difference = (x if math.isfinite(x) else None for x in (cv.ratio, cv.difference))
        values = cv.seeds, ratio, difference, _RESULTS.get(cv.outcome), cv.rule.name
        cells.update(zip(_OUT_OF_SAMPLE, values, strict=True))
    return cells


def _caveats(cv: CrossValidation) -> Iterator[str]:
    if not cv.outcome:
        yield "no split could be scored"
        return
    if not cv.has_ratio:
        ratio = {0: "0", math.inf: "infinite"}.get(cv.ratio, "undefined")
        yield f"the ratio is {ratio}, so the result goes by the difference"
    if cv.sampled:
        yield "sampled splits"
    if skipped := cv.columns["skipped"].sum():
        yield f"{skipped:,} of {cv.splits:,} splits gave no score"


def _with_ratio(validations: Collection[CrossValidation]) -> int:
    return sum(cv.has_ratio for cv in validations)


def _studies(count: int) -> str:
    return f"{count:,} {'study' if count == 1 else 'studies'}"


def _leaving_out(counts: Mapping[str, int]) -> str:
    some = [f"{count:,} {why}" for why, count in counts.items() if count]
    return f", leaving out {listed(some)}" if some else ""
