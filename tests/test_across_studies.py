"""What a batch says of all its studies together, on its sheet, in words and in figures."""

import math

import pytest
from matplotlib.figure import Figure
from openpyxl import load_workbook

import cmcore
from cmcore.study.settings import Rule
from tests.commands import cmcore as command
from tests.model.studies import made_up, typed
from tests.office import sheet_rows

QUICK = "--workers", 1, "--robustness-items", 0, "--robustness-experts", 0
CLOSE, FAR = [(9, 9.9 + 0.02 * n, 11) for n in range(10)], [(12, 21, 22)] * 10
STUDIES = {
    "$wins$": made_up(seed=1, seeds=7, cross_validation=True, random_experts=True),
    "loses": made_up(seed=75, seeds=5, cross_validation=True, random_experts=True),
    "alone": typed([CLOSE], [10] * 10, cross_validation=True),
    # By cvm, the equal pool of one who is close and many who are far off scores 0.
    "infinite": typed([CLOSE, *[FAR] * 9], [10] * 10, cross_validation=True, accuracy="cvm"),
    # No split has the two seeds on each side that cvm needs.
    "unscored": made_up(seeds=3, cross_validation=True, accuracy="cvm"),
    "untested": made_up(),
}


@pytest.fixture(scope="module")
def validations():
    return {name: cmcore.cross_validate(s) for name, s in STUDIES.items() if name != "untested"}


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    for name, study in STUDIES.items():
        cmcore.write(study, folder / f"{name}.xlsx")
    (folder / "bad.csv").write_text("Expert,Item,5%,50%,95%\nA,p,3,2,4\nB,p,1,2,4\n")
    printed = command("batch", folder, "-o", folder / "out", *QUICK, exits=1).stdout
    rows = sheet_rows(folder / "out" / "summary.xlsx", "Across studies")
    return " ".join(printed.split()), rows[2][0], {row[0]: row[1:] for row in rows if row}


def test_each_study_has_its_own_figures_or_the_reason_why_not(batch, validations):
    rows = batch[2]
    for name, result in [("$wins$", "win"), ("loses", "loss")]:
        cv, test = validations[name], cmcore.random_expert_test(STUDIES[name])
        assert (cv.ratio > 1) == (result == "win")
        expected = cv.seeds, cv.ratio, cv.difference, result, "Global", test.summary.p_value.iloc[0]
        assert tuple(rows[name][:6]) == pytest.approx(expected)
    assert tuple(rows["alone"][1:4]) == pytest.approx((1, 0, "draw"))
    assert (rows["infinite"][1], rows["infinite"][3]) == (None, "win")
    assert rows["infinite"][6].startswith("the ratio is infinite, so the result goes by the diff")
    assert rows["unscored"][6] == "no split could be scored; not scrambled"
    assert rows["untested"][6] == "not cross-validated; not scrambled"
    assert rows["bad"][6] == "failed: see Problems"


def test_the_totals_say_what_they_leave_out(batch, validations):
    printed, note, rows = batch
    mean = (validations["$wins$"].ratio * validations["loses"].ratio) ** (1 / 3)
    difference = sum(cv.difference for name, cv in validations.items() if name != "unscored") / 4
    assert tuple(rows["Geometric mean of ratios"][1:3]) == pytest.approx((mean, 3))
    assert tuple(rows["Mean of differences"][1:3]) == pytest.approx((difference, 4))
    assert tuple(rows["Performance weights win"][:3]) == (2, None, 4)
    differing = sum(rows[name][5] <= 0.05 for name in ("$wins$", "loses"))
    said = (
        "Out of sample, performance weights beat equal weights in 2 of 4 studies, draw in 1 and "
        "lose in 1, leaving out 1 that failed, 1 not cross-validated and 1 with no split that "
        f"could be scored. The geometric mean of the ratios is {mean:.3g}, leaving out 1 whose "
        "ratio is 0, infinite or undefined. The studies were not all cross-validated alike: their "
        f"settings differ. The experts differ by more than chance (p ≤ 0.05) in {differing} of 2 "
        "studies, leaving out 1 that failed and 4 not scrambled."
    )
    assert said in note and said in printed


def test_a_size_with_an_infinite_ratio_is_not_dropped(validations):
    cv = validations["infinite"]
    assert math.inf in cv.by_size.ratio.tolist() and cv.ratio == math.inf
    assert cv.difference == pytest.approx(cv.by_size.difference.mean())
    assert f"beat equal weights: their combined score differs by {cv.difference:.3g}," in cv.verdict
    assert cv.verdict.endswith("A score of 0 at some training size leaves no usable ratio.")


def test_the_figure_has_each_study_from_few_seeds_to_many(validations):
    ax = cmcore.plot.across_studies(validations, ax=Figure().subplots())
    names = [text.get_text() for text in ax.get_yticklabels()]
    assert names == ["unscored (3)", "loses (5)", "$wins$ (7)", "alone (10)", "infinite (10)"]
    assert not any(text.get_parse_math() for text in ax.get_yticklabels())
    marks = {(line.get_gid(), line.get_marker()): line.get_xydata().tolist() for line in ax.lines}
    assert marks["Performance weights win", "o"] == [[validations["$wins$"].ratio, 2]]
    assert marks["Performance weights win", ">"] == [[ax.get_xlim()[1], 4]]
    assert marks["Equal weights win", "o"] == [[validations["loses"].ratio, 1]]
    assert [text.get_text() for text in ax.texts] == ["no score"]


def test_figures_are_replaced_only_while_untouched_and_name_no_expert(tmp_path):
    study = made_up(decision_makers=(Rule("G"),))
    cmcore.write(study, tmp_path / "dikes.json")
    cmcore.write(study.without(experts=study.expert_ids[1:]), tmp_path / "Private name.csv")
    arguments = "batch", tmp_path, "-o", tmp_path, "--cross-validation", "--figures", tmp_path
    for _ in range(2):
        assert "2 done, 0 failed" in command(*arguments, *QUICK).stderr
    drawn = (tmp_path / "ratios.svg").read_text("utf-8")
    assert "dikes (6)" in drawn and "Private" not in drawn
    (tmp_path / "ratios.svg").write_text(drawn + "<!-- mine -->", "utf-8")
    assert "may hold someone's work" in command(*arguments, exits=1).stderr


def test_without_those_analyses_there_is_no_sheet_and_no_figure(tmp_path):
    cmcore.write(made_up(), tmp_path / "s.json")
    refused = command("batch", tmp_path, "-o", tmp_path, "--figures", tmp_path, exits=2)
    assert "--figures needs --cross-validation" in refused.stderr
    assert "Out of sample" not in command("batch", tmp_path, "-o", tmp_path, *QUICK).stdout
    assert load_workbook(tmp_path / "summary.xlsx").sheetnames == ["Summary", "Problems"]
