"""LibreOffice recalculates the Explorer for other picks, and what it plots is the analysis."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from openpyxl import load_workbook

import cmcore
from cmcore.jobs.example import example_study, worked_example
from cmcore.jobs.run import run_study
from cmcore.sheets.explorer.data import DATA_SHEET, data_page
from cmcore.sheets.explorer.items import CURVE_POINTS
from cmcore.sheets.explorer.lookup import BEYOND, DRAWN
from cmcore.sheets.explorer.page import NO_RESULTS
from cmcore.sheets.freshness import FRESH, STALE
from cmcore.study.settings import Rule
from cmcore.study.study import level_label
from tests.explorer.reading import Explorer, cells_of, ruler
from tests.model.studies import LEVEL_SETS, made_up
from tests.model.studies import typed as typed_study
from tests.needs import ROOT, shared
from tests.office import edited, resaved

AWKWARD_IDS = ("ab", "7", "007", "a*", "1", "AB", "?", "1-2", "T")
QUICK = {"robustness_items": 0, "robustness_experts": 0}


def awkward():
    """Five levels, log items, negative values, missing answers, and ids that look alike."""
    study = made_up(levels=LEVEL_SETS[2], missing=0.25, **QUICK)
    items = (replace(item, id=id_) for item, id_ in zip(study.items, AWKWARD_IDS, strict=True))
    return replace(study, items=tuple(items))


def crowded():
    rules = [Rule(f"DM{n}", weights="global", alpha=0.001 * n) for n in range(7)]
    return made_up(experts=70, seeds=8, decision_makers=tuple(rules), **QUICK)


def percentages():
    """A log item, one whose unit is %, and one whose cells show percentages."""
    answers = [
        [[0.001, 0.1, 50], [5, 10, 30], [0.05, 0.1, 0.3]],
        [[0.2, 3, 900], [8, 20, 40], [np.nan] * 3],
    ]
    items = {"Q1": {"scale": "log"}, "Q2": {"unit": "%"}, "Q3": {"shown_as_percent": True}}
    rules = Rule("Equal", "equal"), Rule("Only B", "user", user_weights={"B": 1})
    return typed_study(answers, items=items, decision_makers=rules)


STUDIES = {
    "percentages": percentages,
    "example": example_study,
    "worked": lambda: worked_example().with_settings(draws=20_000, **QUICK),
    "awkward": awkward,
    "crowded": crowded,
    "no seeds": lambda: made_up(seeds=0, levels=(0.1, 0.9), decision_makers=(Rule("E", "equal"),)),
    "all_CDC": lambda: cmcore.read(shared("studies", "all_CDC.DTT")).with_settings(**QUICK),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("explorer")


@pytest.fixture(scope="module")
def run(folder):
    @cache
    def run_(name):
        path = folder / f"{name}.xlsx"
        return path, run_study(STUDIES[name](), path)

    return run_


def recalculated(path, folder, *changes):
    copies = [edited(path, folder / f"{path.stem}{n}.xlsx", c) for n, c in enumerate(changes)]
    (folder / "out").mkdir(exist_ok=True)
    return [Explorer(path, copy) for copy in resaved(copies, folder / "out")]


def pick(item, view="Whole range", dm=None, value=None, p=None):
    cells = {"A4": item, "A5": view, "A6": dm, "I4": value, "I5": p}
    return {f"Explorer!{cell}": typed for cell, typed in cells.items()}


def assert_looks_up(seen, dm, item, value, p):
    assert seen.chance[0] == pytest.approx(dm.cdf(item, value), abs=1e-12)
    assert seen.value[0] == pytest.approx(dm.ppf(item, p), rel=1e-11)
    weights = dm.weights.loc[item, [*seen.weights]].to_dict()
    assert len(weights) == len(seen.table) - len(seen.curves.labels("r"))
    assert seen.weights == pytest.approx(weights, abs=1e-12)


def assert_shows(seen, analysis, item_id):
    study = analysis.study
    position = study.item_ids.index(item_id)
    item, is_log = study.items[position], study.items[position].scale == "log"
    assert seen.question.split(":")[0] == item_id
    levels = [[*map(level_label, study.levels)].index(label) for label in seen.levels]
    answers = dict(zip(study.expert_ids, study.values[:, position], strict=True))
    answers |= {name: dm.quantile_array[position] for name, dm in analysis.decision_makers.items()}
    value_at = ruler([(label, x) for label, x, _ in seen.ranges.labels("ctr")], is_log)
    for line, (name, written) in enumerate(seen.table.items()):
        series = name if name in analysis.decision_makers else "Experts"
        ends, dot = (seen.ranges.points(series, kind) for kind in ("line", "dots"))
        drawn = sorted(x for x, y in [*ends, *dot] if y == -line - 0.5)
        expected = answers[name][levels]
        if np.isnan(expected).all():
            assert (written, drawn) == ([None, "no answer", None], [])
        else:
            assert written == pytest.approx(expected, rel=5e-6 if series == "Experts" else 5e-4)
            assert value_at(drawn) == pytest.approx(written, rel=1e-7, abs=1e-12)
    for chart in seen.ranges, seen.curves:
        drawn = value_at(chart.points("Realization", "line")[:, 0]).tolist()
        assert drawn == pytest.approx([] if item.realization is None else [item.realization] * 2)
    value_at = ruler([(label, x) for label, x, _ in seen.curves.labels("b")], is_log)
    for name, _, _ in seen.curves.labels("r"):
        (x, p), across = seen.curves.points(name, "line").T, np.linspace(0, 1, 2000)
        if not analysis.decision_makers[name].curve(item_id):
            assert not len(x)
            continue
        exact = analysis.decision_makers[name].cdf(item_id, value_at(across))
        assert (p[0], p[-1]) == pytest.approx((0, 1))
        assert np.interp(across, x, p) == pytest.approx(exact, abs=0.005)
    errors = [c for cells in seen.cells.values() for c in cells.values() if str(c)[0] == "#"]
    assert not errors


def test_any_item_can_be_picked_by_its_exact_id(run, folder):
    path, analysis = run("awkward")
    ids, dm = ("007", "a*", "AB"), analysis.decision_makers["Equal"]
    values = [float(f"{dm.ppf(item, 0.3):.4g}") for item in ids]
    picks = [pick(i, dm="Equal", value=str(x), p=0.8) for i, x in zip(ids, values, strict=True)]
    *views, typed, unknown = recalculated(path, folder, *picks, pick(1), pick("a?", dm="equal"))
    for item, value, seen in zip(ids, values, views, strict=True):
        assert_looks_up(seen, dm, item, value, 0.8)
    for item, seen in zip([*ids, "1"], [*views, typed], strict=True):
        assert_shows(seen, analysis, item)
        assert [*seen.table] == [*analysis.decision_makers, *analysis.study.expert_ids]
        assert (seen.status, seen.warning, seen.levels) == (FRESH, "", ["5%", "50%", "95%"])
    assert any("no answer" in line for seen in views for line in seen.table.values())
    assert "no such item" in unknown.warning and "no such DM" in unknown.warning
    assert_shows(unknown, analysis, "?")


def test_the_example_recalculates_to_its_stored_values_zooms_and_goes_stale(run, folder):
    path, analysis = run("example")
    edit = {"Assessments!C2": 1700}
    same, zoomed, stale = recalculated(path, folder, {}, pick("T2", "Zoom in"), edit)
    for sheet, stored in cells_of(path).items():
        assert same.cells[sheet] == pytest.approx(stored, abs=1e-9)
    assert_shows(same, analysis, "T1")
    assert [name for name, _, _ in same.curves.labels("r")] == ["Global", "Item", "Equal"]
    assert_shows(zoomed, analysis, "T2")
    assert zoomed.ranges.points("Experts", "line")[:, 0].max() > 1
    assert (same.status, stale.status) == (FRESH, STALE)
    assert stale.table == same.table


def test_the_look_ups_on_a_log_item_at_the_edges_and_with_percentages(run, folder):
    path, analysis = run("percentages")
    dm = analysis.decision_makers["Equal"]
    log, ends, unit, shown, bad, none = recalculated(
        path,
        folder,
        pick("Q1", value="0.37", p=0.95),
        pick("Q1", value="-1", p=1),
        pick("Q2", value="12%", p=0.01),
        pick("Q3", value="12", p=0.5),
        pick("Q1", value="many", p=95),
        pick("Q3", dm="Only B", value="12", p=0.5),
    )
    assert_looks_up(log, dm, "Q1", 0.37, 0.95)
    assert (log.chance[1], log.value[1]) == ("", "")
    assert (ends.chance, ends.value) == ((0, BEYOND), (pytest.approx(dm.ppf("Q1", 1)), BEYOND))
    assert_looks_up(unit, dm, "Q2", 12, 0.01)
    assert (unit.chance[1], unit.value[1]) == ("Read as 12%. ", BEYOND)
    assert shown.chance == (pytest.approx(dm.cdf("Q3", 0.12)), "Read as 12%. ")
    assert shown.value[0] == pytest.approx(100 * dm.ppf("Q3", 0.5))
    assert (bad.chance, bad.value) == ((None, "That is not a number."), (None, "Use 0% to 100%."))
    assert none.chance == none.value == (None, "This DM has no answer here.")


def test_quantities_and_scaled_shares_follow_the_targets(run, folder):
    path, analysis = run("worked")
    total, share = recalculated(
        path, folder, pick("Damage", dm="Item", value="400", p=0.9), pick("Piping (scaled)")
    )
    simulation = analysis.simulation["Item"]
    assert 1 - total.chance[0] == pytest.approx(simulation.exceedance("Damage", 400), abs=1e-3)
    assert total.value == (pytest.approx(simulation.outcome("Damage").quantiles([0.9])[0]), DRAWN)
    for seen, id_ in (total, "Damage"), (share, "Piping"):
        assert (seen.warning, seen.weights, [*seen.table]) == ("", {}, [*analysis.simulation])
        for name, shown in seen.table.items():
            expected = analysis.simulation[name].outcome(id_).quantiles(analysis.study.levels)
            assert shown == pytest.approx(expected, rel=5e-4)
    assert total.caption.startswith("A quantity") and "scaled to add up" in share.caption


def test_the_explorer_of_an_earlier_release_shows_todays_data(folder):
    released = ROOT / "tests" / "released" / "format-1-computed.xlsx"
    analysis = cmcore.analyse(cmcore.read(released).with_settings(overshoot=0.3, **QUICK))
    book = load_workbook(released)
    book[DATA_SHEET].delete_rows(5, 1000)
    for row, cells in enumerate(data_page(analysis).rows[4:], 5):
        for column, cell in enumerate(cells, 1):
            book[DATA_SHEET].cell(row, column, cell)
    book.save(filled := folder / "released.xlsx")
    items = analysis.study.seed_ids[-1], analysis.study.target_ids[1]
    for item, seen in zip(items, recalculated(filled, folder, *map(pick, items)), strict=True):
        assert_shows(seen, analysis, item)
        curves = [s.name for s in seen.curves.series if len(s.points) == CURVE_POINTS]
        assert curves == [*analysis.decision_makers]
        # No curve is drawn without a name, from cells that mean something else today.
        assert not seen.curves.nameless


def test_a_real_panel_of_48_is_shown_whole(run, folder):
    path, analysis = run("all_CDC")
    item = analysis.study.item_ids[5]
    for seen in recalculated(path, folder, pick(item), pick(item, "Zoom in")):
        assert_shows(seen, analysis, item)
        assert (len(seen.table), seen.warning) == (51, "")


def test_beyond_its_capacity_it_keeps_the_best_and_says_so(run, folder):
    path, analysis = run("crowded")
    dm = analysis.decision_makers["DM0"]
    value = float(dm.ppf("T10", 0.613))
    (seen,) = recalculated(path, folder, pick("T10", value=value, p=0.377))
    assert len(dm.curve("T10").x) > 2 * CURVE_POINTS
    assert_looks_up(seen, dm, "T10", value, 0.377)
    assert_shows(seen, analysis, "T10")
    assert "60 of 70 experts" in seen.warning
    assert "first 6 of 7 decision makers" in seen.warning
    scores = dict(zip(analysis.experts.ids, analysis.experts.combined, strict=True))
    kept = [scores.pop(name) for name in [*seen.table][6:]]
    assert len(kept) == 60
    assert min(kept) >= max(scores.values())


def test_a_study_without_seeds_or_a_median(run, folder):
    path, analysis = run("no seeds")
    (seen,) = recalculated(path, folder, pick("T1"))
    assert_shows(seen, analysis, "T1")
    assert not seen.scores.series
    assert "Without seeds there are no scores to plot" in seen.cells["Explorer"].values()


def test_the_template_says_that_there_are_no_results(folder):
    template = ROOT / "templates" / "template.xlsx"
    (seen,) = recalculated(template, folder, pick("S01"))
    assert (seen.status, seen.warning, seen.table) == (NO_RESULTS, "", {})
    assert not seen.ranges.series + seen.scores.series
    assert seen.cells["Explorer plots"] == pytest.approx(cells_of(template)["Explorer plots"])


@pytest.mark.parametrize("name", ["example", "all_CDC"])
def test_the_scores_are_plotted_and_named_where_they_are(run, name):
    path, analysis = run(name)
    chart, experts = Explorer(path, path).scores, analysis.experts
    information = ruler([(text, x) for text, x, y in chart.labels("ctr") if y == -0.07])
    calibration = ruler([(text, y) for text, _, y in chart.labels("l")], is_log=True)
    points = dict(zip(experts.ids, chart.points("Experts", "dots"), strict=True))
    scores = dict(
        zip(experts.ids, np.c_[experts.information_seed, experts.calibration], strict=True)
    )
    for maker, dm in analysis.decision_makers.items():
        (points[maker],), scores[maker] = (
            chart.points(maker, "dots"),
            (dm.information_seed, dm.calibration),
        )
    for who, (x, y) in points.items():
        assert (information(x), calibration(y)) == pytest.approx(scores[who])
    assert calibration(chart.points("Threshold", "line")[:, 1]) == pytest.approx(0.05)
    named = {
        who: (x, y) for text, x, y in chart.labels("ctr") if y != -0.07 for who in text.split(", ")
    }
    assert named.keys() >= (points.keys() if name == "example" else {"Global", "Item", "Equal"})
    for who, centre in named.items():
        assert (abs(points[who] - centre) < (0.25, 0.08)).all()
