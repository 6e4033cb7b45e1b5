"""Panels that share seeds: each target is pooled over its own."""

from dataclasses import replace

import numpy as np
import pytest
from openpyxl import load_workbook

import cmcore
from cmcore.analyses.run import check_study
from cmcore.results.sheets import as_json
from cmcore.study.settings import Rule
from tests import commands
from tests.model.studies import RULES, made_up

# Of the targets T6 to T10. The experts E0 to E6 are in a and b by turns, and E0 to E2 also in c.
PANELS = [("a",), ("b",), ("b", "c"), (), ("a",)]
LAST_DIGITS = {"rel": 1e-12, "abs": 1e-13, "nan_ok": True}


def with_panels(study, panels, gaps=True):
    """`panels` are by item id. With `gaps`, only those who are asked have answered."""
    items = tuple(replace(item, panel=panels.get(item.id, item.panel)) for item in study.items)
    asked = np.array([[item.is_asked_of(expert) for item in items] for expert in study.experts])
    values = np.where(asked[:, :, None] | (not gaps), study.values, np.nan)
    return replace(study, items=items, values=values)


def divided(seed=3, panels=PANELS, gaps=True, **options):
    study = made_up(seed, experts=7, seeds=6, targets=len(panels), **options)
    experts = [replace(e, groups=(*e.groups, *"c"[: n < 3])) for n, e in enumerate(study.experts)]
    study = replace(study, experts=tuple(experts))
    return with_panels(study, dict(zip(study.target_ids, panels, strict=True)), gaps)


def as_group(study, target, group=""):
    """With no Panel, and the group `own` of those who were asked the target and are in `group`."""
    item = study.items[study.item_ids.index(target)]
    experts = tuple(
        replace(e, groups=("own",) * (item.is_asked_of(e) and group in ("", *e.groups)))
        for e in study.experts
    )
    return replace(study, experts=experts, items=tuple(replace(i, panel=()) for i in study.items))


def blank(study, experts, items):
    values = study.values.copy()
    values[np.ix_(experts, items)] = np.nan
    return replace(study, values=values)


def found(study):
    return [p.found for p in check_study(study) if p.code != "missing_bound"]


@pytest.mark.parametrize("rule", [*RULES, {"weights": "bayes"}, {"alpha": 0.01}], ids=str)
@pytest.mark.parametrize("options", [{}, {"missing": 0.2, "gaps": False}], ids=["gaps", "untidy"])
def test_a_panels_decision_maker_is_that_of_a_group(rule, options):
    study = divided(**options)
    dm = cmcore.decision_maker(study, **rule)
    for target, groups in zip(study.target_ids, PANELS, strict=True):
        if rule.get("group") == "a" and groups == ("b",):
            assert dm.curve(target) is None
            continue
        grouped = as_group(study, target, rule.get("group", ""))
        own = cmcore.decision_maker(grouped, **rule | {"group": "own"})
        n, fit = study.item_ids.index(target), dm.pooled.by_subpanel[groups]
        for name in ("quantile_array", "weight_array", "range_array"):
            assert getattr(dm, name)[n] == pytest.approx(getattr(own, name)[n], **LAST_DIGITS)
        if curve := own.curve(target):
            assert dm.cdf(target, curve.x) == pytest.approx(curve.p, **LAST_DIGITS)
        np.testing.assert_array_equal(
            [fit.alpha, fit.calibration, fit.combined], [own.alpha, own.calibration, own.combined]
        )


def test_the_table_has_each_panels_scores_beside_equal_weights():
    study = divided()
    rows = as_json(cmcore.analyse(study))["panels"]
    assert [(row["panel"], row["experts"], row["targets"]) for row in rows[:4]] == [
        *[("a", 4, 2), ("b", 3, 1), ("b + c", 5, 1), ("(everyone)", 7, 1)]
    ]
    assert len({row["alpha"] for row in rows[:4]}) > 1
    for row, target in zip(rows[:4], study.target_ids, strict=False):
        own, equal = (
            cmcore.decision_maker(as_group(study, target), weights, group="own")
            for weights in ("global", "equal")
        )
        assert (row["alpha"], row["combined"]) == (own.alpha, own.combined)
        assert row["equal_combined"] == equal.combined


@pytest.mark.parametrize("leave_out", ["items", "experts"])
@pytest.mark.parametrize("weights", ["global", "item"])
def test_robustness_of_one_panel_is_that_of_a_group(leave_out, weights):
    study = divided(panels=[("b",)] * 2)
    own = cmcore.robustness(study, leave_out, weights=weights)
    of_group = cmcore.robustness(as_group(study, "T6"), leave_out, weights=weights, group="own")
    assert own.iloc[:, 1:].to_numpy() == pytest.approx(of_group.iloc[:, 1:].to_numpy(), abs=1e-12)


@pytest.mark.parametrize("leave_out", ["items", "experts"])
def test_robustness_takes_each_target_from_its_own_panel(leave_out):
    study = divided(panels=[("a",), ("b",)])
    cases = cmcore.robustness(study, leave_out)
    each = [
        cmcore.robustness(as_group(study, own).without(items=other), leave_out, group="own")
        for own, other in (("T6", "T7"), ("T7", "T6"))
    ]
    seeds = 6 - cases["left_out"].map(len) * (leave_out == "items")
    on_seeds = np.mean([own["divergence_seed"] for own in each], axis=0)
    on_targets = sum((seeds + 1) * c["divergence_all"] - seeds * c["divergence_seed"] for c in each)
    expected = (seeds * on_seeds + on_targets) / (seeds + 2)
    assert cases["divergence_all"].to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-12)
    assert on_targets.max() > 0.01
    lowest = np.min([own["calibration"] for own in each], axis=0)
    assert cases["calibration"].to_numpy() == pytest.approx(lowest)


def test_discrepancy_is_from_each_targets_own_panel():
    """An answer from outside the panel, inside the range, changes nobody else's."""
    study = divided(panels=[("a",)])
    values = study.values.copy()
    values[1, -1] = values[0, -1]
    before, after = (
        cmcore.discrepancy(s).drop("E1") for s in (study, replace(study, values=values))
    )
    assert after.to_numpy() == pytest.approx(before.to_numpy(), abs=1e-12)


def test_cross_validation_is_of_the_panels():
    study = divided(panels=[("a",), ("b",)])
    both = cmcore.cross_validate(study)
    each = [cmcore.cross_validate(study.without(items="T6"))]
    each.append(cmcore.cross_validate(as_group(study, "T6"), group="own"))
    for score in ("combined", "equal_combined"):
        assert both.columns[score] == pytest.approx(np.mean([cv.columns[score] for cv in each], 0))
    assert "equal weights in the mean of 2 panels:" in both.verdict
    assert "equal weights in the targets' panel:" in each[0].verdict


def test_the_headline_does_not_hide_a_poor_panel_behind_the_pool_of_everyone():
    study = divided(panels=[("a",), ("b",)])
    values = study.values.copy()
    values[1::2, :6] = np.abs(values[1::2, :6]).max(axis=(0, 2))[:, None] + [1, 2, 3]
    results = cmcore.analyse(replace(study, values=values))
    assert results.first.calibration > 0.05
    a, b = (fit.calibration for fit in results.first.pooled.by_subpanel.values())
    assert results.headline[0].startswith(
        "Each target is pooled over its own panel. The decision maker Global is not statistically "
        f"accurate on the seeds in the panel b: calibration {b:.4g}. It is statistically accurate "
        f"on the seeds in the panel a: calibration {a:.4g}. "
        "No expert is statistically accurate in the panel b."
    )


def test_the_terminal_says_whose_scores_its_table_has(tmp_path):
    cmcore.write(divided(), path := tmp_path / "study.xlsx")
    assert (
        "Overall figures here are of all experts together." in commands.cmcore("run", path).stdout
    )


def test_the_headline_says_where_an_answer_rests_on_one_expert():
    study = divided(panels=[("a",), ("d",)])
    study = replace(study, experts=(*study.experts[:6], replace(study.experts[6], groups=("d",))))
    values = study.values.copy()
    values[6, -1] = [1, np.nan, 3]
    study = replace(study, values=values).with_settings(decision_makers=Rule("Equal", "equal"))
    headline = " ".join(cmcore.analyse(study).headline)
    assert "Equal gives expert E6 all the weight in the panel d." in headline
    assert "Without expert E6, Equal cannot be formed in one panel or more." in headline


def test_gaps_by_design_make_no_notes_and_others_do():
    assert found(divided()) == []
    assert found(blank(divided(), [0], [6])) == ["Expert 'E0' did not answer 'T6'."]


def test_an_unknown_group_is_an_error_at_its_cell(tmp_path):
    cmcore.write(divided(panels=[("a", "B")]), tmp_path / "s.xlsx")
    with pytest.raises(cmcore.StudyError) as error:
        cmcore.analyse(cmcore.read(tmp_path / "s.xlsx"))
    (problem,) = error.value.problems
    assert problem.found == "The Panel of item 'T6' names the group 'B', which no expert is in."
    assert problem.remedy.startswith("The groups are a, b and c.")
    assert (problem.place.sheet, len(problem.place.columns)) == ("Items", 1)


def test_a_group_whose_experts_are_all_excluded_is_still_known():
    study = divided(panels=[("a", "b")])
    experts = tuple(replace(expert, include="a" in expert.groups) for expert in study.experts)
    assert found(replace(study, experts=experts)) == []


def test_an_answer_from_outside_the_panel_gets_a_note_and_no_weight():
    study = divided(panels=[("a",)], gaps=False)
    assert found(study)[0] == (
        "Expert 'E1' answered item 'T6' and is not in its Panel, a. "
        "The answer gets no weight, but counts for the item's range. "
        "Likewise 2 more: 'E3' on 'T6' and 'E5' on 'T6'."
    )
    assert cmcore.decision_maker(study, "equal").weight_array[-1].tolist() == [*[0.25, 0] * 3, 0.25]


@pytest.mark.parametrize(
    ("rule", "unanswered", "cause"),
    [
        (Rule("DM"), range(6), "none of them answered a seed"),
        (
            Rule("DM", "user", user_weights={"E0": 1}),
            [],
            "their user weights are all zero or empty",
        ),
        (Rule("DM", alpha=0.5), [], "none has a calibration of 0.5 or more"),
    ],
)
def test_a_panel_without_weight_has_no_answer_and_holds_up_no_other(rule, unanswered, cause):
    study = divided(panels=[("a",), ("b",)], decision_makers=(rule,))
    results = cmcore.analyse(blank(study, [1, 3, 5], np.array(unanswered, int)))
    assert f"'DM' gives nobody in the panel b any weight: {cause}." in [
        n.found for n in results.notes
    ]
    assert results.first.curve("T6")
    assert "DM gives nobody any weight in the panel b." in results.headline[0]
    assert "DM has no answer on T7." in results.headline[1]
    assert not np.isnan(results.robustness["items"].columns["divergence_all"][0])


def test_panels_may_have_seeds_of_their_own():
    study = divided(panels=[("a",), ("b",)])
    study = study.with_settings(min_answered=0.6, decision_makers=Rule(alpha=0))
    halves = with_panels(study, {f"S{n}": ("ab"[n % 2],) for n in range(6)})
    assert found(halves) == []
    assert cmcore.analyse(halves).experts.n == 3
    assert found(blank(halves, [0], [0, 2]))[0].startswith("Expert 'E0' answered only 1 of 3 seeds")
    assert found(with_panels(study, {f"S{n}": ("a",) for n in range(4)}))[0] == (
        "Expert 'E1' is in the Panel of only 2 seeds, and others of 6, "
        "which would flatten everyone's calibration."
    )


def test_the_sheet_prints_one_page_wide(tmp_path):
    study = divided()
    experts = (replace(expert, id=f"Panellist {expert.id}" * 2) for expert in study.experts)
    items = (replace(item, id=f"The question {item.id}" * 3) for item in study.items)
    study = replace(study, experts=tuple(experts), items=tuple(items))
    rule = Rule("Performance weights by item, optimised", "item")
    cmcore.write(study.with_settings(decision_makers=(rule,)), tmp_path / "s.xlsx")
    commands.cmcore("run", tmp_path / "s.xlsx", "-o", tmp_path / "out.xlsx")
    assert load_workbook(tmp_path / "out.xlsx")["Panels"].page_setup.fitToWidth == 1
