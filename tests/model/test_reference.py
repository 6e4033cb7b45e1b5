"""Published and independently computed figures, on the real studies."""

import csv
from functools import cache

import pytest

import cmcore
from tests.needs import shared

PAPER_STUDIES = {"anduril": "puig-gdp.dtt", "carp": "Erie Carps.dtt"}
PAPER_SETUPS = {
    "DM1": {"alpha": 0.05},
    "DM2": {"weights": "item", "alpha": 0.05},
    "DM3": {"weights": "equal"},
    "DM4": {},
    "DM5": {"weights": "user", "user_weights": {"E": 0.4, "F": 0.6}},
    "DM1_alt1": {"alpha": 0.05, "range_from": "weighted+realization"},
    "DM1_alt2": {"alpha": 0.05, "range_from": "weighted"},
    "equal": {"weights": "equal"},
}
EXCALIBUR_SETUPS = {
    "global, alpha 0": {"alpha": 0},
    "equal": {"weights": "equal"},
    "global, optimal": {},
    "item, optimal": {"weights": "item"},
}
SCORES = ["calibration", "information_all", "information_seed"]


def reference(name):
    with shared("reference", name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@cache
def study(name):
    return cmcore.read(shared("studies", name))


@cache
def expert_scores(name):
    return cmcore.score_experts(study(name)).join(cmcore.discrepancy(study(name)))


@cache
def robustness(name, leave_out, up_to=1, **options):
    table = cmcore.robustness(study(name), leave_out, up_to, **options)
    return table.set_index(table.left_out.map("|".join))


@cache
def carp_table_5():
    carp = study("Erie Carps.dtt")
    table = cmcore.robustness(carp.without(experts=["8"], items=carp.target_ids))
    return table.set_index(table.left_out.map("|".join))


def paper_figure(paper, setup, row, figure, **_):
    name = PAPER_STUDIES[paper]
    if setup == "experts":
        return expert_scores(name).loc[row, figure]
    if setup == "DM1, item left out":
        return robustness(name, "items", alpha=0.05).loc[row, figure]
    if setup == "global optimal, expert left out":
        return robustness(name, "experts").loc[row, figure]
    if setup.startswith("seeds only"):
        return carp_table_5().loc[row, figure]
    dm = cmcore.decision_maker(study(name), **PAPER_SETUPS[setup])
    if row == "DM":
        return getattr(dm, figure)
    if figure.startswith("weight of "):
        return dm.weights.loc[row, figure.removeprefix("weight of ")]
    if figure in ("lower", "upper"):
        return dm.ranges.loc[row, figure]
    return dm.quantiles.loc[row, float(figure.removesuffix("%")) / 100]


def misses(checks):
    return [(what, got, want) for what, got, want in checks if got != want]


def test_every_figure_of_the_two_papers():
    rows = reference("papers.csv")
    checks = [
        (
            row,
            paper_figure(**row),
            pytest.approx(float(row["published"]), abs=float(row["tolerance"])),
        )
        for row in rows
    ]
    assert len(checks) == 575
    assert misses(checks) == []


def excalibur_figure(file, kind, who, figure, **_):
    if kind == "expert":
        return expert_scores(file).loc[who, figure]
    return getattr(cmcore.decision_maker(study(file), **EXCALIBUR_SETUPS[who]), figure)


def test_every_figure_of_excalibur():
    checks = [
        (row, excalibur_figure(**row, figure=figure), want)
        for row in reference("excalibur.csv")
        for figure in SCORES
        if row[figure]
        for share, floor in [(0.002, 1e-9) if figure == "calibration" else (0.001, 0)]
        for want in [pytest.approx(float(row[figure]), abs=share * float(row[figure]) + floor)]
    ]
    assert len(checks) == 1678
    assert misses(checks) == []


@pytest.mark.parametrize(
    ("name", "figure", "count"),
    [
        ("papers-differences.csv", paper_figure, 31),
        ("excalibur-differences.csv", excalibur_figure, 41),
    ],
)
def test_known_differences_match_the_independent_implementation(name, figure, count):
    checks = [
        (row, figure(**row), pytest.approx(float(row["independent"]), rel=1e-5, abs=0))
        for row in reference(name)
    ]
    assert len(checks) == count
    assert misses(checks) == []


def close(text, share=1e-6, floor=1e-9):
    return pytest.approx(float(text), abs=share * abs(float(text)) + floor)


def test_robustness():
    checks = []
    for row in reference("robustness.csv"):
        table = robustness(row["file"], row["leave_out"], 2, weights=row["weights"])
        for figure in [*SCORES, "divergence_all", "divergence_seed"]:
            ill_conditioned = row["file"] == "Erie Carps.dtt" and figure.endswith("_all")
            want = close(row[figure], 0.01 if ill_conditioned else 1e-6)
            checks.append(((row, figure), table.loc[row["left_out"], figure], want))
    assert len(checks) == 1910
    assert misses(checks) == []


def test_cross_validation():
    by_size = cache(lambda file, weights: cmcore.cross_validate(study(file), weights).by_size)
    checks = []
    for row in reference("cross-validation.csv"):
        ours = by_size(row.pop("file"), row.pop("weights")).loc[int(row.pop("training_size"))]
        checks += [((row, figure), ours[figure], close(row[figure])) for figure in row]
    assert len(checks) == 434
    assert misses(checks) == []


def test_random_experts():
    rows = reference("random-experts.csv")
    assert len(rows) == 19
    for row in rows:
        test = cmcore.random_expert_test(study(row["file"]), scrambles=5000, seed=1)
        ours = test.summary.loc["mean_calibration"]
        assert ours["real"] == pytest.approx(float(row["mean_calibration"]), rel=0.002), row
        assert ours["share"] == pytest.approx(float(row["share_of_scrambles_below"]), abs=0.05), row


@pytest.mark.parametrize("measure", ["crps", "ks", "cvm"])
def test_other_accuracy_measures(measure):
    scores = cache(lambda file: cmcore.score_experts(study(file), accuracy=measure).calibration)
    checks = [
        (row, scores(row["file"])[row["expert"]], close(row[measure], 1e-4, 1e-8))
        for row in reference("accuracy.csv")
    ]
    assert len(checks) == 47
    assert misses(checks) == []


@pytest.mark.parametrize(
    ("column", "scores", "tolerance", "count"),
    [
        ("ad", lambda s: cmcore.score_experts(s, accuracy="ad").calibration, (0.02, 1e-4), 38),
        ("erf", lambda s: cmcore.decision_maker(s, "erf").erf, (1e-5, 0), 22),
    ],
)
def test_anderson_darling_and_expected_relative_frequency(column, scores, tolerance, count):
    checks = [
        (row, scores(study(row["file"]))[row["expert"]], close(row[column], *tolerance))
        for row in reference("ad-erf.csv")
        if row[column]
    ]
    assert len(checks) == count
    assert misses(checks) == []
