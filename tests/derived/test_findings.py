"""Findings, Drivers and the draws, as a client gets them."""

import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from openpyxl import load_workbook

import cmcore
from cmcore.jobs.example import example_study, worked_example
from cmcore.results.findings import findings_tables
from cmcore.results.sheets import as_json
from tests import commands
from tests.derived.studies import deriving, two_experts
from tests.model.studies import made_up, typed
from tests.office import sheet_rows


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """Its workbook, its results workbook and its JSON."""
    path = tmp_path_factory.mktemp("example") / "study.xlsx"
    commands.cmcore("new", path, "--example")
    run = commands.cmcore("run", path, "--json", "--percentiles", "1,99", "--draws", 20_000)
    return path, path.with_suffix(".results.xlsx"), json.loads(run.stdout)


def row_of(table, **wanted):
    (row,) = (row for row in table if wanted.items() <= row.items())
    return row


def test_results_open_on_findings_alone(example):
    book = load_workbook(example[1])
    assert book.active.title == "Findings"
    assert [sheet.title for sheet in book if sheet.sheet_view.tabSelected] == ["Findings"]
    assert book.active["A3"].value.startswith("The decision maker Global is statistically accurate")


def test_a_targets_figures_are_exact_and_the_tails_are_marked(example):
    dm = cmcore.decision_maker(worked_example(), "item")
    row = row_of(example[2]["findings_targets"], item="T1", decision_maker="Item")
    expected = [dm.mean["T1"], dm.sd["T1"], *dm.ppf("T1", [0.01, 0.05, 0.5, 0.95, 0.99])]
    assert [row[key] for key in ("mean", "sd", "1%", "5%", "50%", "95%", "99%")] == expected
    assert row["overshoot"] == "1%, 99%"
    # On this log item the overshoot reaches far, and carries the mean.
    log_item = row_of(example[2]["findings_targets"], item="T2", decision_maker="Item")
    assert log_item["overshoot"] == "Mean, SD, 1%, 99%"
    chance = row_of(example[2]["findings_chances"], id="T1", decision_maker="Item")
    assert (chance["chance"], chance["sampling_error"]) == (1 - dm.cdf("T1", 4500), None)


def test_a_quantitys_figures_are_those_of_its_draws(example):
    draws = cmcore.simulate(worked_example(), draws=20_000).draws
    assert (draws["Damage"] == draws["Homes"] + draws["Firms"] + draws["Roads"]).all()
    row = row_of(example[2]["findings_quantities"], quantity="Damage", decision_maker="Global")
    assert row["99%"] == np.quantile(draws["Damage"], 0.99, method="inverted_cdf")
    assert row["mean"] == pytest.approx(draws["Damage"].mean())
    assert row["draws"] == 20_000 and 0.005 < row["sampling_error"] < 0.02
    for threshold, marked in [(400, None), (600, "yes")]:
        chance = row_of(
            example[2]["findings_chances"], threshold=threshold, decision_maker="Global"
        )
        assert chance["chance"] == (draws["Damage"] > threshold).mean()
        assert chance["overshoot"] == marked
    assert example[2]["headline"][2] == (
        f"By Global, Damage has the median {row['50%']:.0f} M€, and 5% and 95% quantiles of "
        f"{row['5%']:.0f} and {row['95%']:.0f}. "
        "The sampling error of Overflow, Flooding and Damage is 0.5% of the span or more: "
        "see Findings."
    )


def test_shares_say_what_they_added_up_to_as_asked(example):
    medians = cmcore.decision_maker(worked_example()).quantiles[0.5]
    assert round(medians[["Overflow", "Piping", "Other"]].sum()) == 122
    titles = [row[0] for row in sheet_rows(example[1], "Findings")]
    assert "Causes, scaled to add up. As asked, the medians of Global add up to 122%" in titles
    scaled = [row for row in example[2]["findings_shares_1"] if row["decision_maker"] == "Equal"]
    assert sum(row["mean"] for row in scaled) == pytest.approx(100)


def test_drivers_has_a_bar_for_each_source(example):
    rows = [row for row in sheet_rows(example[1], "Drivers") if row[0] == "Damage"]
    assert [row[1] for row in rows[:4]] == ["Homes", "Firms", "Roads", "Disagreement among experts"]
    assert [len(row[6]) for row in rows[:4]] == [round(20 * row[3]) for row in rows[:4]]
    narrower = cmcore.simulate(worked_example(), range_from="weighted", draws=20_000).summary
    row = row_of(example[2]["weighted_range"], quantity="Damage", decision_maker="Global")
    assert row["weighted 95%"] == narrower.loc["Damage", "95%"] < row["95%"]


@pytest.mark.parametrize(
    ("answer", "item", "shown"),
    [
        ([3100, 4000, 5200], {}, "#,##0"),
        ([0.31, 164, 552], {}, "#,##0.0"),
        ([-0.01, 164, 552], {}, "#,##0"),
        ([1000.11, 1000.2, 1000.3], {}, "#,##0.000"),
        ([0.02, 0.1, 0.4], {"shown_as_percent": True}, "#,##0.0%"),
        ([1e-9, 1e-7, 1e-4], {"scale": "log"}, "0.00E+00"),
        ([2e11, 5e11, 9e11], {}, "0.00E+00"),
    ],
)
def test_digits_suit_the_answer(tmp_path, answer, item, shown):
    cmcore.write(typed([[answer]], items={"Q1": item}), path := tmp_path / "s.xlsx")
    commands.cmcore("run", path)
    sheet = load_workbook(tmp_path / "s.results.xlsx")["Findings"]
    assert [cell.number_format for cell in sheet[6][4:9]] == [shown] * 5


def test_a_decision_maker_without_an_answer_gives_no_number():
    gap = [np.nan] * 3
    study = typed([[[0, 5, 10], [1, 2, 3], gap], [[8, 9, 10], [1, 2, 3], [4, 5, 6]]], [5])
    study = deriving(study, {"Sum": {"formula": "Q2 + Q3", "thresholds": (6.0,)}})
    best = replace(study.settings.decision_makers[0], name="Best", weights="user")
    rules = [replace(best, user_weights={"A": 1}), study.settings.decision_makers[2]]
    printed = as_json(cmcore.analyse(study.with_settings(decision_makers=rules)))
    for table, key in [("findings_quantities", "mean"), ("findings_chances", "chance")]:
        lacking, whole = printed[table]
        assert (lacking[key], lacking["overshoot"]) == (None, "(no answer)")
        assert whole[key] > 0
    assert "Best lacks an answer that Sum would need." in printed["headline"]
    json.dumps(printed, allow_nan=False)


def test_a_loss_above_a_high_limit_rests_on_the_overshoot():
    # Above 14, the one expert's 95% value, lies a uniform tail up to 14.4.
    study = deriving(typed([[[10, 12, 14]]]), {"Loss": "MAX(Q1 - 14.1, 0)", "Over": "Q1 > 14.1"})
    printed = as_json(cmcore.analyse(study))
    loss, over = printed["findings_quantities"]
    assert loss["overshoot"] == over["overshoot"] == "Mean, SD"
    assert (loss["mean"], over["mean"]) == pytest.approx((0.0375 * 0.15, 0.0375), rel=0.05)
    assert f"Its mean is {over['mean']:.3f}." in " ".join(printed["headline"])


def test_the_sum_of_a_set_of_shares_never_exceeds_the_whole():
    share = {"unit": "%", "shares": "Causes"}
    total = {"formula": "Q1 + Q2 + Q3", "unit": "%", "thresholds": (100.0,)}
    study = two_experts({"All": total}, Q1=share, Q2=share, Q3=share).with_settings(draws=2000)
    printed = as_json(cmcore.analyse(study))
    (row,) = printed["findings_quantities"]
    assert (row["mean"], row["sd"], printed["findings_chances"][0]["chance"]) == (100, 0, 0)
    assert "By Equal, All is 100% in every draw." in " ".join(printed["headline"])


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_ratio_without_a_variance_is_given_no_drivers(seed):
    study = typed([[[10, 12, 14], [0.5, 5, 50]]], draws=20_000, seed=seed)
    results = cmcore.analyse(deriving(study, {"Ratio": "Q1 / Q2", "Y": "Q2 / Q1"}, Q2={"lower": 0}))
    printed, simulation = as_json(results), results.simulation["Equal"]
    assert simulation.drivers("Ratio").isna().all() and simulation.drivers("Y")["Q2"] > 0.9
    marks = [row["overshoot"] for row in printed["findings_quantities"]]
    assert marks[0].endswith("(Mean and SD hang on a few draws)") and marks[1] is None
    assert "The mean and SD of Ratio hang on a few extreme draws" in " ".join(printed["headline"])


def test_the_chance_that_a_share_exceeds_a_threshold_is_said_to_be_of_the_scaled_one():
    share = {"unit": "%", "shares": "Causes", "thresholds": (30.0,)}
    results = cmcore.analyse(two_experts(Q1=share, Q2=share).with_settings(draws=100))
    (table,) = (table for table in findings_tables(results) if table.key == "findings_chances")
    assert table.title.endswith("with shares scaled to add up") and table.rows[0][5] > 0.9


def test_a_study_of_seeds_alone_has_no_findings(tmp_path):
    study = example_study()
    cmcore.write(study.without(items=study.target_ids), path := tmp_path / "s.xlsx")
    commands.cmcore("run", path)
    assert load_workbook(tmp_path / "s.results.xlsx").active.title == "Start"
    assert "no targets to draw" in commands.cmcore("sample", path, exits=1).stderr


def test_sample_writes_the_draws_that_python_gives(example, tmp_path):
    expected = cmcore.simulate(worked_example(), "item", draws=300).draws
    for name in "draws.csv", "draws.xlsx", "draws.csv":
        done = commands.cmcore(
            "sample", example[0], "-o", tmp_path / name, "--dm", "Item", "--draws", 300
        )
        assert "come from the overshoot, not from the experts" in done.stderr
    with (tmp_path / "draws.csv").open(encoding="utf-8-sig") as file:
        in_csv = list(csv.reader(file))
    for header, *rows in in_csv, sheet_rows(tmp_path / "draws.xlsx", "Draws"):
        assert list(header) == list(expected)
        assert (np.array(rows, dtype=float) == expected.to_numpy()).all()
    (tmp_path / "draws.csv").write_text("my own work")
    for options, message in [
        (["-o", tmp_path / "draws.csv"], "may hold someone's work"),
        (["-o", example[0], "--force"], "is never replaced"),
        (["-o", tmp_path / "d.txt"], "End its name with .csv or .xlsx"),
        (["--dm", "Best"], "Use one of: Global, Item, Equal."),
        (["-o", tmp_path / "d.xlsx", "--draws", 1_000_000], "Set draws to at most 666,666."),
    ]:
        assert message in commands.cmcore("sample", example[0], *options, exits=1).stderr


def test_a_long_sample_keeps_its_rows_and_leaves_an_unanswered_target_empty(tmp_path):
    study = made_up().with_settings(draws=70_000)
    values = study.values.copy()
    values[:, study.item_ids.index("T7")] = np.nan
    cmcore.write(study := replace(study, values=values), path := tmp_path / "s.xlsx")
    assert "no answer on T7: left empty" in commands.cmcore("sample", path).stderr
    header, *rows = csv.reader((tmp_path / "s.draws.csv").read_text("utf-8-sig").splitlines())
    assert header == ["T6", "T7", "T8"] and {row[1] for row in rows} == {""}
    expected = cmcore.simulate(study).draws[["T6", "T8"]]
    assert np.array_equal(np.array([row[::2] for row in rows], float), expected)


def test_ids_stay_text_among_the_draws_and_in_the_report(tmp_path):
    row = {"formula": "Q1 + Q2", "question": "<script>alert(1)</script>", "unit": "$x^$"}
    cmcore.write(
        two_experts({"=1+$a^$": row}).with_settings(draws=100), path := tmp_path / "s.xlsx"
    )
    commands.cmcore("sample", path)
    assert "Q3,'=1+$a^$\n" in (tmp_path / "s.draws.csv").read_text("utf-8")
    commands.cmcore("report", path)
    page = (tmp_path / "s.report.html").read_text("utf-8")
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert re.findall("<h2>(.*)</h2>", page)[2:4] == [
        "The findings in numbers",
        "What makes each quantity uncertain",
    ]
    assert "Figure 1.</strong> The findings" in page


def test_targets_in_one_unit_share_an_axis_and_others_do_not():
    results = cmcore.analyse(worked_example().with_settings(draws=1000))
    ax = cmcore.plot.side_by_side(results, ["Damage", "Homes"], Figure().subplots())
    medians = next(line for line in ax.lines if line.get_gid() == "medians").get_xdata()
    expected = results.simulation["Global"].summary.loc[["Damage", "Homes"], "50%"]
    assert medians.tolist() == expected.tolist()
    assert ax.get_xlabel().startswith("M€")
    ax = cmcore.plot.side_by_side(results, ["T1", "T3"], Figure().subplots())
    assert ax.texts[0].get_text() == "3,980 (3,120 to 5,150) m³/s"
    ax = cmcore.plot.drivers(results.simulation["Global"], "Damage", Figure().subplots())
    ratios = results.simulation["Global"].drivers("Damage").tolist()
    assert [bar.get_width() for bar in ax.patches] == ratios
