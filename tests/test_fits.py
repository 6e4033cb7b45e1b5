"""Fits: the families against SciPy's own, the texts to paste, and what the sheet advises."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from scipy import optimize, special, stats

import cmcore
from cmcore.analyses.fit_texts import exact_points, family_texts
from cmcore.jobs.example import example_study
from cmcore.jobs.run import run_study
from cmcore.kernel.fitting import Bounds, fit_families
from cmcore.kernel.piecewise import Curve
from cmcore.results.sheets import as_json
from cmcore.study.settings import Rule
from tests.commands import cmcore as command
from tests.derived.studies import two_experts
from tests.model.studies import made_up, typed
from tests.needs import shared

P = np.linspace(0.05, 0.95, 19)
EQUAL = {"decision_makers": (Rule("Equal", "equal"),), "fits": True}
INF = math.inf


def metalog(a, b):
    """Keelin's quantile function, with coefficients for which it rises."""
    return lambda p: (1 + (a - 0.5 + b) * (p - 0.5)) * special.logit(p) + 2 * b * (p - 0.5)


# From two numbers in [0, 1] to a quantile function; and its bounds.
KNOWN = [
    ("normal", lambda a, b: stats.norm(20 * a - 10, 0.1 + b).ppf, (-INF, INF)),
    ("lognormal", lambda a, b: stats.lognorm(0.1 + 3 * a, 0, 0.1 + b).ppf, (0, INF)),
    ("gamma", lambda a, b: stats.gamma(0.4 + 20 * a, 0, 0.1 + b).ppf, (0, INF)),
    ("beta", lambda a, b: stats.beta(0.4 + 9 * a, 0.4 + 30 * b).ppf, (0, 1)),
    ("triangular", lambda a, b: stats.triang(a, 0, 0.2 + 0.8 * b).ppf, (0, 1)),
    ("triangular", lambda a, b: stats.triang(a, -b).ppf, (-INF, INF)),
    ("skew-normal", lambda a, b: stats.skewnorm(16 * a - 8, 0, 0.1 + b).ppf, (-INF, INF)),
    ("metalog", metalog, (-INF, INF)),
    ("metalog", lambda a, b: lambda p: np.exp(metalog(a, b)(p) / 3), (0, INF)),
    ("metalog", lambda a, b: lambda p: -np.exp(-metalog(a, b)(p) / 3), (-INF, 0)),
    ("metalog", lambda a, b: lambda p: special.expit(metalog(a, b)(p)), (0, 1)),
]


def pasted_ppf(text):
    made = eval(text, {"np": np, "stats": stats})
    return getattr(made, "ppf", made)


def risk_ppf(text):
    """By the arguments that @RISK's manual gives. @RISK itself is not here."""
    text = re.sub(r"^LET\(p, RiskUniform\(0, 1\), (.*)\)$", r"\1", text)
    return lambda p: eval(
        text.replace("{", "[").replace("}", "]"),
        {
            **{"p": p, "LN": np.log, "EXP": np.exp, "RiskShift": float},
            "RiskNormal": lambda mean, sd: stats.norm.ppf(p, mean, sd),
            "RiskLognorm2": lambda mu, sigma, shift=0: np.exp(stats.norm.ppf(p, mu, sigma)) + shift,
            "RiskGamma": lambda shape, scale, shift=0: stats.gamma.ppf(p, shape, shift, scale),
            "RiskBetaGeneral": lambda a, b, low, high: stats.beta.ppf(p, a, b, low, high - low),
            "RiskTriang": lambda a, m, b: stats.triang.ppf(p, (m - a) / (b - a), a, b - a),
            "RiskCumul": lambda low, high, x, at: np.interp(p, [0, *at, 1], [low, *x, high]),
        },
    )


@pytest.mark.parametrize(("family", "known", "bounds"), KNOWN, ids=[case[0] for case in KNOWN])
@settings(max_examples=8)
@given(st.floats(0, 1), st.floats(0, 1), st.integers(-12, 12), st.sampled_from([0, -3, 7]))
def test_a_fit_recovers_a_known_distribution_and_so_does_its_text(
    family, known, bounds, a, b, power, shift
):
    def placed(x):
        return (np.asarray(x) + shift) * 10.0**power

    p, ppf = np.linspace(0.05, 0.95, 901), known(a, b)
    curve = Curve(placed(ppf(p)), p, False)
    fits = fit_families(curve, (0.05, 0.95), Bounds(*placed(bounds)))
    ((found, gap),) = (fit for fit in fits if family == fit.distribution.NAME)
    assert gap < 2e-4
    assert found.cdf(found.ppf(P)) == pytest.approx(P, abs=1e-5)
    texts = family_texts(found)
    assert found.cdf(pasted_ppf(texts.scipy)(P)) == pytest.approx(P, abs=1e-5)
    if family != "skew-normal":
        assert found.cdf(risk_ppf(texts.risk)(P)) == pytest.approx(P, abs=1e-5)


def test_the_sum_that_stands_for_a_skew_normal_is_one():
    p, draws = np.linspace(0.05, 0.95, 901), np.random.default_rng(1).normal
    known = stats.skewnorm(-3, 5, 2)
    best, *_ = fit_families(Curve(known.ppf(p), p, False), (0.05, 0.95), Bounds(-INF, INF))
    names = {"ABS": np.abs, "RiskNormal": lambda mean, sd: draws(mean, sd, 100_000)}
    drawn = eval(family_texts(best.distribution).risk, names)
    assert known.cdf(np.quantile(drawn, P)) == pytest.approx(P, abs=0.005)


def one_item(answers, **about):
    return typed([[answer] for answer in answers], items={"Q1": about}, **EQUAL)


@pytest.mark.parametrize(
    ("low", "about", "families"),
    [
        (1, {}, "normal skew-normal lognormal gamma"),
        (-1, {}, "normal skew-normal"),
        (1, {"lower": 0.5}, "lognormal gamma"),
        (1, {"scale": "log"}, "lognormal gamma"),
        (1, {"scale": "log", "upper": 9.5}, "beta"),
        (1, {"upper": 9.5}, ""),
        (-1, {"lower": -2, "upper": 9.5}, "beta"),
    ],
)
def test_no_family_can_leave_the_bounds(low, about, families):
    study = one_item([[low, 3, 8], [2, 4, 9]], **about)
    table = cmcore.decision_maker(study, "equal").fit("Q1")
    assert set(table.index) == {*families.split(), "triangular", "metalog"}
    assert table.gap.is_monotonic_increasing
    lower = about.get("lower", 0 if "scale" in about else -INF)
    for text in table.scipy:
        least, most = pasted_ppf(text)(np.array([1e-12, 1 - 1e-12]))
        assert lower <= least < most <= about.get("upper", INF)


def test_the_gap_is_the_largest_and_the_squares_are_least():
    dm = cmcore.decision_maker(example_study(), "equal")
    fit = dm.fit("T1").loc["lognormal"]
    x = np.linspace(*dm.ppf("T1", [0.05, 0.95]), 100_000)
    fitted = eval(fit.scipy)
    assert fit.gap == pytest.approx(np.abs(fitted.cdf(x) - dm.cdf("T1", x)).max(), abs=1e-4)
    p = np.linspace(0.05, 0.95, 2000)
    least, _ = optimize.curve_fit(stats.norm.cdf, np.log(dm.ppf("T1", p)), p, (np.log(x[0]), 1))
    assert [fit.parameters["meanlog"], fit.parameters["sdlog"]] == pytest.approx(least, rel=0.02)


@pytest.mark.parametrize(
    ("answers", "about"),
    [
        ([[1e-12, 1e-3, 1e12], [1e-9, 1, 1e6]], {"scale": "log"}),
        ([[1e-12, 1e-3, 1e12], [1e-9, 1, 1e6]], {"lower": 0}),
        ([[1e-12, 2e-12, 5e-12], [2e-12, 3e-12, 4e-12]], {"lower": 0, "upper": 1}),
        ([[-3e12, -2e12, -1e12], [-1e12, 0, 1]], {"upper": 2}),
        ([[1e9 + 1, 1e9 + 2, 1e9 + 4], [1e9, 1e9 + 3, 1e9 + 5]], {}),
        ([[0, 1e-12, 2e-12], [1, 50, 100]], {}),
    ],
)
def test_extreme_values_give_texts_that_are_as_far_off_as_they_say(answers, about):
    results = cmcore.analyse(one_item(answers, **about))
    rows, dm = as_json(results)["fits"], results.first
    assert len(rows) >= 3
    for row in rows:
        drawn = dm.cdf("Q1", pasted_ppf(row["scipy"])(p := np.linspace(0.3, 0.7, 9)))
        assert drawn == pytest.approx(p, abs=row["gap"] + 1e-3)


def test_a_real_study_with_answers_of_almost_no_width():
    study = cmcore.read(shared("studies", "Erie Carps.dtt"))
    dm = cmcore.decision_maker(study, "equal")
    for item in study.target_ids[::6]:
        assert (dm.fit(item).gap < 0.6).all()
        points = exact_points(dm.curve(item))
        assert dm.cdf(item, pasted_ppf(points.texts.scipy)(P)) == pytest.approx(P, abs=1e-4)


@pytest.mark.parametrize("experts", [4, 600])
@pytest.mark.parametrize("item", ["T3", "T4"], ids=["uni", "log"])
def test_the_exact_points_are_the_decision_maker_and_fit_in_a_formula(experts, item):
    dm = cmcore.decision_maker(made_up(experts=experts, seeds=3), "equal")
    points, p = exact_points(dm.curve(item)), np.linspace(0, 1, 500)
    assert max(map(len, points.texts)) < 8192
    assert (points.gap == 0) == (points.kept == len(dm.curve(item).x)) == (experts == 4)
    assert points.gap < 0.001
    for ppf in pasted_ppf(points.texts.scipy), risk_ppf(points.texts.risk):
        assert dm.cdf(item, ppf(p)) == pytest.approx(p, abs=points.gap + 2e-6)


@pytest.mark.parametrize(
    ("study", "advice", "headline"),
    [
        (
            one_item([[1, 2, 3], [101, 102, 103]]),
            r"No family fits: even the \S+ is \d\d\.\d% off. Use the exact points.",
            "A named distribution fits Equal on 0 of 1 target. For Q1, use the exact points on",
        ),
        (
            one_item([[1, 5, 9], [2, 5, 8], [3, 5, 7], [0, 4, 10]]),
            r"The \S+ fits best.",
            "A named distribution fits Equal on 1 of 1 target.",
        ),
        (
            one_item([[10.0**-n, 1, 10.0**n] for n in (1, 2, 3, 4)], scale="log"),
            "The metalog is closer, but its tail is too long to have a mean. Use the lognormal.",
            "on 1 of 1 target.",
        ),
    ],
    ids=["two camps", "agreement", "no mean"],
)
def test_the_advice(study, advice, headline):
    results = cmcore.analyse(study)
    assert re.fullmatch(advice, as_json(results)["fit_advice"][0]["advice"])
    assert headline in " ".join(results.headline)


def test_quantities_and_shares_are_fitted_as_findings_shows_them():
    formulas = {
        "Sum": {"formula": "Q1 + Q1", "unit": "%"},
        "Excess": "MAX(0, Q3 - 22)",
        "Same": "Q3 - Q3 + 4",
    }
    share = {"unit": "%", "shares": "All"}
    results = cmcore.analyse(two_experts(formulas, Q1=share, Q2=share).with_settings(**EQUAL))
    tables, simulation = as_json(results), results.simulation["Equal"]
    advice = {row["item"]: row["advice"] for row in tables["fit_advice"]}
    assert advice["Q1"].startswith("From draws, scaled to add up. The ")
    assert advice["Excess"].startswith("From draws. No family fits")
    assert advice["Same"] == "It is 4 on every draw."
    assert "of 5 targets and quantities" in results.fits.verdict
    for row in (row for row in tables["fits"] if row["item"] != "Q3"):
        expected = simulation.outcome(row["item"]).quantiles(P)
        if row["family"] == "exact points":
            assert risk_ppf(row["risk"])(P) == pytest.approx(expected, rel=1e-3, abs=1e-4)
            assert row["gap"] < 0.001
        assert pasted_ppf(row["scipy"])(np.array([1e-9])) >= 0


def test_shares_are_scaled_also_with_quantities_off():
    share = {"unit": "%", "shares": "All"}
    study = two_experts({"Sum": "Q3 + Q3"}, Q1=share, Q2=share).with_settings(**EQUAL, draws=4000)
    expected = cmcore.analyse(study).fits.items["Q1"]
    faulty = two_experts({"Sum": "Q1 +"}, Q1=share, Q2=share).records
    fits = cmcore.analyse(replace(study, records=faulty).with_settings(quantities=False)).fits
    assert list(fits.items) == ["Q1", "Q2", "Q3"]
    assert fits.items["Q1"].curve.x.tolist() == expected.curve.x.tolist()
    assert fits.items["Q1"].advice.startswith("From draws, scaled to add up. ")
    assert "of 3 targets. Shares are fitted as scaled to add up." in fits.verdict
    with pytest.raises(cmcore.StudyError, match="The set of shares 'All' has only 'Q1'"):
        cmcore.analyse(two_experts({}, Q1=share).with_settings(**EQUAL, quantities=False))


def test_without_targets_fits_are_skipped_with_a_note():
    results = cmcore.analyse(made_up(targets=0, fits=True))
    assert results.fits is None
    assert "fits_skipped" in [note.code for note in results.notes]


def test_the_sheet_holds_text_and_none_of_the_users_in_what_is_pasted(tmp_path):
    study = one_item([[-9, -5, -1], [-8, -4, -2]], question="secret", unit="secret")
    study = replace(study, items=(replace(study.items[0], id="=secret()"),))
    run_study(study, tmp_path / "out.xlsx")
    rows = list(load_workbook(tmp_path / "out.xlsx")["Fits"].rows)
    header = next(n for n, row in enumerate(rows) if "@RISK" in [cell.value for cell in row])
    assert [row[1].value for row in rows[header + 5 :]] == ["exact points"]
    for row in rows[header + 1 :]:
        assert {cell.data_type for cell in (row[0], *row[7:11])} == {"s"}
        assert not any("secret" in cell.value for cell in row[7:11])


def test_the_report_has_a_section_with_a_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cmcore.write(one_item([[1, 2, 3], [101, 102, 103]]), "study.xlsx")
    command("report", "study.xlsx", "-o", "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "No family fits" in page
    assert re.search(r">normal, 21\.\d%</text>", page)
