"""What the figures draw is what the analyses found."""

import io
import warnings
from itertools import pairwise

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import cmcore
from cmcore import StudyError, plot
from cmcore.display.text import number, numbers
from cmcore.jobs.example import example_study
from tests.report.studies import awkward_study, random_study, with_answer

STUDY = example_study()
DM = cmcore.decision_maker(STUDY)


def axes():
    return Figure((7, 5)).subplots()


def drawn(ax, gid):
    return [line.get_xydata() for line in ax.lines if line.get_gid() == gid]


def rows(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def test_item_ranges_show_each_answer_the_decision_maker_and_the_realization():
    ax = axes()
    assert plot.item_ranges(STUDY, "S09", {"Global": DM}, ax) is ax
    assert rows(ax) == [*STUDY.expert_ids, "Global"]
    answers = np.vstack([STUDY.values[:, 8], DM.quantiles.loc["S09"]])
    bars = np.vstack(drawn(ax, "ranges")).reshape(-1, 3, 2)
    assert_array_equal(bars[:, :2, 0], answers[:, [0, 2]])
    assert_array_equal(np.vstack(drawn(ax, "medians")), np.c_[answers[:, 1], range(9)])
    assert drawn(ax, "realization")[0][0, 0] == 1.15
    assert [(text.get_text(), text.get_position()[1]) for text in ax.texts] == [("no answer", 5)]
    assert (ax.get_xscale(), ax.get_xlabel().split("\n")[0]) == ("linear", "m")


def test_log_items_get_log_axes():
    for ax in (
        plot.item_ranges(STUDY, "T2", ax=axes()),
        plot.cdf(DM, "T2", axes()),
        plot.density(DM, "T2", axes()),
    ):
        assert ax.get_xscale() == "log"
        assert ax.get_xlabel().startswith("per year (log scale)")


def test_an_incomplete_answer_is_not_drawn_a_tie_is_and_a_reversal_is_refused():
    ax = plot.item_ranges(with_answer(STUDY, 0, 0, [1, np.nan, 3]), "S01", ax=axes())
    assert np.isnan(drawn(ax, "quantiles")[0][:2, 0]).all()
    ax = plot.item_ranges(with_answer(STUDY, 0, 0, [2, 2, 3]), "S01", ax=axes())
    assert drawn(ax, "medians")[0][0, 0] == 2
    with pytest.raises(StudyError, match="E1"):
        plot.item_ranges(with_answer(STUDY, 0, 0, [3, 2, 1]), "S01", ax=axes())


def test_zoom_cuts_off_a_far_answer_and_marks_it():
    study = with_answer(STUDY, 3, 0, [1e6, 2e6, 3e6])
    ax = plot.item_ranges(study, "S01", ax=axes(), zoom=True)
    assert ax.get_xlim()[0] < 2840 < ax.get_xlim()[1] < 10_000
    assert np.vstack(drawn(ax, "beyond")).tolist() == [[ax.get_xlim()[1], 3]]
    assert not drawn(plot.item_ranges(STUDY, "S01", ax=axes(), zoom=True), "beyond")


def test_unnamed_experts_are_sorted_and_at_most_fifty():
    study = random_study(200, 1, 0)
    ax = plot.item_ranges(study, "Q0", ax=axes(), name_only="E0")
    (own,), others = (points[:, 0].tolist() for points in drawn(ax, "medians"))
    medians = study.values[:, 0, 1]
    assert (rows(ax), own, len(others)) == (["E0"], medians[0], 50)
    assert others == sorted(others)
    assert (others[0], others[-1]) == (medians[1:].min(), medians[1:].max())


def test_expert_ranges_are_scaled_by_item_and_mark_the_surprises():
    ax = plot.expert_ranges(STUDY, "E2", axes())
    assert rows(ax) == list(STUDY.item_ids)
    logs = np.log(STUDY.values[:, 5])
    assert_allclose(drawn(ax, "medians")[0][5, 0], (logs[1, 1] - logs.min()) / np.ptp(logs))
    outside = [
        n
        for n, item in enumerate(STUDY.items[:12])
        if not STUDY.values[1, n, 0] < item.realization <= STUDY.values[1, n, 2]
    ]
    assert drawn(ax, "surprise")[0][:, 1].tolist() == outside
    assert len(drawn(ax, "realization")[0]) == 12 - len(outside) == 7
    assert ax.texts[0].get_text() == "2700 to 3200 m³/s"


@pytest.mark.parametrize("item", ["T1", "T2"])
def test_cdf_and_density_are_exact(item):
    ax = plot.cdf(DM, item, axes(), through_quantiles=True)
    (exact,), (reduced,) = drawn(ax, "exact"), drawn(ax, "reduced")
    assert len(exact) > len(reduced)
    assert_allclose(DM.cdf(item, exact[:, 0]), exact[:, 1], atol=1e-12)
    assert_allclose(reduced[1:-1], np.c_[DM.quantiles.loc[item], STUDY.levels])
    x, height = drawn(plot.density(DM, item, axes()), "exact")[0].T
    areas = np.diff(np.log(x) if item == "T2" else x) * height[1:]
    assert_allclose(areas.cumsum(), DM.cdf(item, x[1:]), atol=1e-12)


def test_each_score_is_a_point_with_its_own_label():
    scores = cmcore.score_experts(STUDY)
    ax = plot.calibration_information(scores, {"Global": DM}, axes())
    expected = dict(scores[["information_seed", "calibration"]].apply(tuple, axis=1))
    expected["Global"] = DM.information_seed, DM.calibration
    assert {text.get_text(): text.xy for text in ax.texts} == expected
    assert set(map(tuple, np.vstack(drawn(ax, "scores")))) == set(expected.values())


def test_a_calibration_of_zero_stays_in_the_picture():
    scores = cmcore.score_experts(STUDY)
    scores.loc["E8", "calibration"] = 0
    ax = plot.calibration_information(scores, ax=axes())
    ((x, y),) = np.vstack(drawn(ax, "below"))
    assert x == scores.information_seed["E8"]
    assert ax.get_ylim()[0] < y < scores.calibration.drop("E8").min()


@pytest.mark.parametrize("weights", ["global", "item"])
def test_each_step_against_alpha_is_the_decision_maker_at_that_alpha(weights):
    dm = cmcore.decision_maker(STUDY, weights)
    ax = plot.score_by_alpha(dm, axes())
    (steps,) = drawn(ax, "combined")
    assert drawn(ax, "alpha")[0][0, 0] == dm.alpha == steps[steps[:, 1].argmax(), 0]
    assert ax.lines[0].get_drawstyle() == "steps-pre"
    for (before, _), (alpha, score) in pairwise(steps):
        between = (before + alpha) / 2
        assert cmcore.decision_maker(STUDY, weights, between).combined == pytest.approx(score)


def test_the_heat_map_holds_the_weights():
    dm = cmcore.decision_maker(STUDY, "item")
    ax = plot.item_weights(dm, axes())
    assert_array_equal(ax.collections[0].get_array(), dm.weights)
    assert rows(ax) == list(STUDY.item_ids)
    assert [text.get_text() for text in ax.get_xticklabels()] == list(STUDY.expert_ids)


def test_a_crowded_heat_map_names_the_heaviest_expert_at_the_right_column():
    dm = cmcore.decision_maker(random_study(200, 8, 0), "item")
    ax = plot.item_weights(dm, axes())
    named = {text.get_text(): text.get_position()[0] for text in ax.get_xticklabels()}
    heaviest = dm.weights.sum().idxmax()
    assert named[heaviest] == dm.study.expert_ids.index(heaviest) + 0.5
    assert len(named) < 100
    assert "not all" in ax.get_xlabel()


def test_robustness_boxes_summarise_the_cases():
    cases = cmcore.robustness(STUDY, up_to=2)
    ax = plot.robustness(cases, "information_seed", axes())
    by_size = cases.information_seed[1:].groupby(cases.left_out.map(len))
    assert_allclose([line[0, 1] for line in drawn(ax, "median")], by_size.median())
    whiskers = [line[:, 1] for line in drawn(ax, "whisker")]
    assert_allclose(np.ravel(whiskers), by_size.quantile([0.25, 0, 0.75, 1]))
    means = by_size.agg(lambda values: values.prod() ** (1 / len(values)))
    assert_allclose(drawn(ax, "mean")[0], np.c_[[1, 2], means])
    assert drawn(ax, "original")[0][0, 1] == DM.information_seed


def test_cross_validation_by_training_size():
    cv = cmcore.cross_validate(STUDY, sizes=[2, 9, 11])
    ax = plot.cross_validation(cv, ax=axes())
    for column in ("combined", "equal_combined"):
        assert_array_equal(drawn(ax, column)[0], np.c_[[2, 9, 11], cv.by_size[column]])


def test_every_scramble_is_in_the_histogram():
    test = cmcore.random_expert_test(STUDY, scrambles=200)
    ax = plot.random_experts(test, "max_combined", axes())
    counts, edges, _ = ax.patches[0].get_data()
    assert counts.sum() == 200
    assert_array_equal(counts, np.histogram(test.samples["max_combined"], edges)[0])
    assert drawn(ax, "real")[0][0, 0] == pytest.approx(cmcore.score_experts(STUDY).combined.max())


@pytest.mark.parametrize("file_format", ["png", "pdf"])
def test_users_text_stays_text_and_the_global_style_stays(file_format):
    study, before = awkward_study(), dict(matplotlib.rcParams.copy().items())
    makers = {"_$a^$": cmcore.decision_maker(study)}
    with warnings.catch_warnings(action="error"):
        figures = [
            plot.item_ranges(study, "$1 to $2", makers, axes()),
            plot.density(makers, "_洪水\x07", axes()),
            plot.expert_ranges(study, "$x^$", axes()),
            plot.calibration_information(cmcore.score_experts(study), makers, axes()),
            plot.item_weights(cmcore.decision_maker(study, "item"), axes()),
        ]
        for ax in figures:
            ax.figure.savefig(io.BytesIO(), format=file_format, dpi=30)
    assert rows(figures[0])[:4] == ["<b>bold</b>", "$x^$", "_under", r"\u4e13\u5bb6"]
    assert figures[1].get_legend().get_texts()[0].get_text() == "_$a^$"
    assert dict(matplotlib.rcParams.copy().items()) == before


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda ax: plot.item_ranges(STUDY, "S99", ax=ax), "no included item 'S99'.*S01"),
        (lambda ax: plot.expert_ranges(STUDY, "X", ax), "no included expert 'X'.*E1"),
        (lambda ax: plot.robustness(cmcore.robustness(STUDY), "x", ax), "score is 'x'.*combined"),
        (lambda ax: plot.score_by_alpha(cmcore.decision_maker(STUDY, "equal"), ax), "alpha does"),
    ],
)
def test_a_wrong_request_says_what_is_possible(draw, message):
    with pytest.raises(StudyError, match=message):
        draw(axes())


def test_without_axes_it_makes_a_pyplot_figure():
    from matplotlib import pyplot

    ax = plot.cdf(DM, "T1")
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)


def test_numbers_as_people_write_them():
    values = [0, -2.5, 2840, 123456.7, 99999.7, 0.00023, 7.5224e-5, 1e-12, -3e9]
    texts = "0 −2.5 2840 123,457 99,999.7 0.00023 7.522×10⁻⁵ 10⁻¹² −3×10⁹"
    assert list(map(number, values)) == texts.split()
    assert numbers([99.9998, 99.9999, 100]) == ["99.9998", "99.9999", "100"]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.floats(-1e30, 1e30, allow_subnormal=False))
def test_a_number_reads_back_to_four_digits(value):
    text = number(value).translate(str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹−", "-0123456789-", ","))
    if "×" in text:
        text = text.replace("×10", "e")
    elif value and not 1e-4 <= abs(value) < 1e9:
        text = text.replace("10", "1e", 1)
    assert float(text) == pytest.approx(value, rel=5.1e-4, abs=0)
