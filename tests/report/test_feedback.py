"""No other expert can be read off a feedback page."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import cmcore
from cmcore.report.feedback import FeedbackPages
from tests.model.test_panels import divided
from tests.needs import shared
from tests.report.studies import random_study, with_answer


def drawn(study, expert):
    """The page, and by item the quantiles of each bar with its label."""
    page = FeedbackPages(cmcore.analyse(study), "", names=False).page(expert)
    bars = {}
    for drawing in (drawing for drawing in page.drawings if drawing.name.startswith("item")):
        ax = drawing.graphs()[0].draw(Figure().subplots())
        labels = dict(
            zip(ax.get_yticks(), (t.get_text() for t in ax.get_yticklabels()), strict=True)
        )
        ends = np.vstack([line.get_xydata() for line in ax.lines if line.get_gid() == "ranges"])
        bars[ax.get_title(loc="left")] = [
            (labels.get(row, ""), low, high)
            for (low, row), (high, _), _ in sorted(ends.reshape(-1, 3, 2), key=lambda b: b[0, 1])
            if not np.isnan(low)
        ]
    return page, bars


def assert_no_pool_is_one_expert(study, expert):
    _, bars = drawn(study, expert)
    for item, rows in bars.items():
        (pooled,) = [ends for label, *ends in rows if label == "Pooled"]
        answers = study.values[:, study.item_ids.index(item), [0, -1]]
        assert not np.isclose(answers, pooled, rtol=1e-9, atol=0).all(axis=1).any()
    assert bars


@pytest.mark.parametrize("weights", [{"E1": 1}, {"E0": 1e-12, "E2": 1}])
def test_the_pool_is_not_the_one_expert_who_has_the_weight(weights):
    rule = replace(cmcore.Settings().decision_makers[0], weights="user", user_weights=weights)
    assert_no_pool_is_one_expert(random_study(4, 3, 2, decision_makers=(rule,)), "E0")


def test_the_pool_of_erie_carps_is_not_expert_4():
    study = cmcore.read(shared("studies", "Erie Carps.dtt"))
    assert_no_pool_is_one_expert(study.without(items=study.target_ids[3:]), "5")


def test_an_item_that_one_other_answered_shows_only_the_experts_own_answer():
    study = with_answer(random_study(4, 3, 2), [2, 3], 4, np.nan)
    _, bars = drawn(study, "E0")
    assert [label for label, *_ in bars["Q4"]] == ["You"]
    assert [label for label, *_ in bars["Q3"]] == ["You", "", "", "", "", "Pooled"]


def test_in_a_panel_of_two_nothing_of_the_other_is_shown():
    page, bars = drawn(random_study(2, 3, 1), "E1")
    assert {label for rows in bars.values() for label, *_ in rows} == {"You"}
    findings, _, scores, *figures = page.sections[0].parts
    assert [row[0] for row in scores.rows] == ["E1"]
    assert "median" not in " ".join(findings.sentences)
    assert [figure.name for figure in figures] == ["own-seeds-1"]


def test_an_expert_sees_only_what_they_were_asked_beside_that_panel():
    """Here the others have answered too, which must not reach the page."""
    study = divided(panels=[("a",), ("b",)], gaps=False)
    page, bars = drawn(study, "E1")
    assert [item for item in bars if item.startswith("T")] == ["T7"]
    assert [row[0] for row in page.sections[-1].parts[0].rows] == [*study.seed_ids, "T7"]
    _, *theirs, (_, *pooled) = bars["T7"]
    assert sorted(low for _, low, _ in theirs) == sorted(study.values[1::2, -1, 0])
    equal = cmcore.decision_maker(divided(panels=[("a",), ("b",)]), "equal")
    assert pooled == pytest.approx(equal.quantile_array[-1, [0, 2]])
