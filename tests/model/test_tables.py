"""The result tables say what the Python interface says."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

import cmcore
from cmcore.analyses.run import analyse
from cmcore.kernel.panel import Panel
from cmcore.results.record import fingerprint
from cmcore.results.sheets import RESULT_SHEET_NAMES, as_json, result_sheets
from cmcore.study.settings import WEIGHTS, Rule
from tests.model.studies import made_up, small_studies, typed

EVERY_KIND = tuple(Rule(w, w, user_weights={"E0": 1} if w == "user" else None) for w in WEIGHTS)


@settings(max_examples=15)
@given(small_studies(decision_makers=EVERY_KIND, cross_validation=True, scrambles=20))
def test_every_sheet_is_a_rectangle_of_plain_values(study):
    can_scramble = bool(cmcore.score_experts(study)["calibration"].count() > 1)
    if 0.5 not in study.levels or not Panel.of(study).erf_scores.any():
        study = study.with_settings(decision_makers=[r for r in EVERY_KIND if r.weights != "erf"])
    analysis = analyse(study.with_settings(random_experts=can_scramble, min_answered=0.0))
    sheets = result_sheets(analysis)
    names = [sheet.name for sheet in sheets]
    optional = {"Fits", "Drivers", "Findings", "Rounds", "Panels"}
    optional |= set() if can_scramble else {"Random experts"}
    assert names == [name for name in RESULT_SHEET_NAMES if name in names or name not in optional]
    for table in (table for sheet in sheets for table in sheet.tables):
        for row in table.rows:
            for column, value in zip(table.columns, row, strict=True):
                kinds = {"text": (str,), "count": (int,)}.get(column.kind, (int, float))
                assert value is None or type(value) in kinds, (table.key, column.key)
    assert json.loads(json.dumps(as_json(analysis), allow_nan=False))["headline"]


@pytest.mark.parametrize("shape", [(1, 0, 1), (1, 1, 0), (3, 0, 2), (2, 1, 1)])
def test_the_smallest_studies_have_results(shape):
    results = as_json(analyse(made_up(0, *shape)))
    assert [row["id"] for row in results["scores"]][-1] == "Equal"
    assert "nan" not in " ".join(results["headline"])


def test_tables_equal_the_functions():
    study = made_up(seed=5, experts=6, seeds=8, missing=0.15)
    results, dm = as_json(analyse(study)), cmcore.decision_maker(study, "item")
    scores = {row["id"]: row for row in results["scores"]}
    for expert, row in cmcore.score_experts(study).iterrows():
        assert {key: scores[expert][key] for key in row.index} == dict(row)
    fewest = min(row["seeds_answered"] for row in scores.values())
    assert all(
        (scores[e]["seeds_answered"] == fewest) == bool(scores[e]["sets_n"]) for e in dm.weights
    )
    assert scores["Item"]["combined"] == dm.combined
    (target,) = (
        r for r in results["quantiles"] if (r["item"], r["decision_maker"]) == ("T8", "Item")
    )
    assert [target["5%"], target["50%"], target["95%"]] == dm.quantiles.loc["T8"].tolist()
    for knot in results["distributions"]:
        if knot["decision_maker"] == "Item":
            assert dm.cdf(knot["item"], knot["value"]) == pytest.approx(knot["cdf"], abs=1e-12)
    assert sum(row["weight_with_dm Global"] for row in results["weights"]) == pytest.approx(1)
    cases = cmcore.robustness(study).calibration[1:]
    summary = {row["statistic"]: row["calibration"] for row in results["robustness_items_summary"]}
    assert [summary["Minimum"], summary["Median"]] == pytest.approx([cases.min(), cases.median()])
    assert summary["Geometric mean"] == pytest.approx(np.exp(np.log(cases).mean()))


def test_cases_with_no_decision_maker_are_counted_and_left_out_of_the_summary():
    study = typed(
        [[[1, 2, 3]] * 2, [[7, 8, 9]] * 2], [1.5, 2.5], decision_makers=(Rule(alpha=0.5),)
    )
    analysis = analyse(study)
    minimum = as_json(analysis)["robustness_experts_summary"][1]
    assert (minimum["cases"], minimum["no_dm"]) == (2, 1)
    assert minimum["calibration"] == analysis.decision_makers["DM"].calibration
    assert "Without expert A, DM cannot be formed." in " ".join(analysis.headline)


def test_the_fingerprint_follows_the_answers_but_not_the_names():
    study = made_up()
    named = replace(study, experts=tuple(replace(e, name="x") for e in study.experts))
    values = study.values.copy()
    values[0, 0, 0] *= 1 + 1e-12
    assert fingerprint(named) == fingerprint(study) != fingerprint(replace(study, values=values))


def test_the_headline_claims_no_more_than_is_known():
    study = typed(
        [[[1, 2, 3], [np.nan] * 3], [[7, 8, 9], [1, 2, 4]]],
        [2],
        decision_makers=(Rule("B", "best"),),
    )
    lines = " ".join(analyse(replace(study, experts=made_up().experts[:2])).headline)
    assert "too few seeds (1) to show" in lines
    assert "B has no answer on Q2." in lines
    assert (
        "but for 139 that gave no score"
        in cmcore.cross_validate(made_up(seeds=8), alpha=0.8).verdict
    )
