"""A quantity's formula means what it would in a spreadsheet, or is refused with its cell."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook

import cmcore
from cmcore.jobs.example import worked_example
from cmcore.study.formulas import BadFormula, evaluate, parse
from tests import commands
from tests.derived.studies import deriving, errors_of, two_experts
from tests.model.studies import typed
from tests.office import edited, resaved

# The ids are cells too, so that LibreOffice can work out the same text.
CELLS = {"Q1": 2.0, "Q2": 3.0, "Q3": -5.0}
FORMULAS = [
    *("Q1+Q2*Q3", "(Q1+Q2)*Q3", "Q1-Q2-Q3", "Q1/Q2/Q3", "Q1^Q2^Q1", "Q1^-Q2", "Q1-Q2^2", "Q1*-Q3"),
    *("--Q1", "+Q1", "Q1*5%", "1.5e2*Q1+.5", "Q1+1>Q2", "Q1+1>=Q2", "(Q1<>Q2)*7", "(Q1=2)+(Q2<=2)"),
    *("SUM(Q1,Q2,Q3)", "MIN(Q1,Q3)", "max(Q1,Q2,4)", "IF(Q3>0,LN(Q3),Q1)", "IF(Q1,1,0)"),
    *("EXP(-(Q1^2))", "SQRT(ABS(Q3))", "1/(1/(Q1-2))", "IF(LN(Q3)>0,1,0)", "MAX(Q1,SQRT(Q3))"),
    *("Q3^0.5", "LN(Q3)^0", "LN(Q1-2)<0", "EXP(1000*Q1)"),
]


def value_of(formula):
    return evaluate(parse(formula), {id_: np.array([x]) for id_, x in CELLS.items()})[0]


def test_formulas_give_what_libreoffice_gives(tmp_path):
    book = Workbook()
    for cell, value in CELLS.items():
        book.active[cell] = value
    for row, formula in enumerate(FORMULAS, 1):
        book.active.cell(row, 1, f"={formula}")
    book.save(tmp_path / "cells.xlsx")
    (path,) = resaved([tmp_path / "cells.xlsx"], tmp_path / "saved")
    theirs = [cell.value for cell in load_workbook(path, data_only=True).active["A"]]
    expected = [np.nan if isinstance(value, str) else float(value) for value in theirs]
    assert np.isnan(expected).sum() == 7
    assert list(map(value_of, FORMULAS)) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("= Q1 + Q2", 5),
        ("MAX(Q1; 2,5)", 2.5),
        ("IF(Q1>1,5,0)", 5),
        ("MAX(Q2-5,0) + MAX(0,2*Q1) + MIN(Q1*2,5)", 8),
        ("[Q1] × [ Q2 ] − 1", 5),
        ("Q1 +\n Q2", 5),
        ("(" * 3000 + "Q1" + ")" * 3000, 2),
    ],
    ids=range(7),
)
def test_other_spellings(formula, value):
    assert value_of(formula) == value


@given(st.text("Q12+-*/^(),;[]<>=% .eIFSUM'\"_", max_size=12))
def test_any_text_is_a_formula_or_is_refused(text):
    try:
        assert parse(text)
    except BadFormula as bad:
        assert bad.found and bad.remedy


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Q1 + Q22", "has 'Q22', which is no target or quantity. Use an id from Items or "),
        ("Q1 +", "ends too early"),
        ("Q1 Q2", "cannot be read from 'Q2' on"),
        ("-Q1^2", "Write -(A^2) or (-A)^2"),
        ("1 < Q1 < 3", "Compare two things at a time"),
        ("Q1 * 0,5", "Write decimals with a point"),
        ("MIN(Q1, 1,000)", "has the number 000"),
        ("MIN(Q1, 1,500)", "gives MIN 1,500 as two values. Write decimals with a point"),
        ("MAX(Q1, 0,5)", "gives MAX 0,5 as two values"),
        ("SUM(Q2, Q1 * 0,5)", "gives SUM 0,5 as two values"),
        ("SUM(Q1:Q3)", "Name each id"),
        ("AVERAGE(Q1, Q2)", "unknown function AVERAGE. There are SUM, MIN"),
        ("IF(Q1 > 1, 2)", "gives IF 2 values, and it takes 3"),
        ("1 + 2", "uses no target"),
        ("", "is empty"),
        ("Q1 + Total", "The formula of 'Total' uses itself."),
        ("Q1+" * 3000 + "Q1", "has 9,002 characters, and the limit is 8,192"),
        ("__import__('os').getcwd()", "cannot be read"),
        ("LN(Q1 - 12)", "gives no number on some draws, as where Q1 is 1"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_formula_is_told(formula, message):
    (problem,) = errors_of(two_experts({"Total": formula}))
    assert message in str(problem)


def test_a_circle_is_named_and_any_other_order_is_fine():
    (problem,) = errors_of(two_experts({"A1": "B1 + Q1", "B1": "C1", "C1": "A1"}))
    assert problem.found == "The formula of 'A1' uses itself, through 'B1' and 'C1'."
    draws = cmcore.simulate(two_experts({"Twice": "2 * sum", "Sum": "q1 + Q2"}), "equal").draws
    assert (draws["Twice"] == 2 * (draws["Q1"] + draws["Q2"])).all()


def test_an_id_that_reads_as_arithmetic_needs_its_brackets():
    def study(formula):
        return two_experts({"Total": formula}, Q2={"id": "Q1-2"})

    assert "Write it as [Q1-2]." in str(errors_of(study("Q1-2 + Q3"))[0])
    draws = cmcore.simulate(study("[Q1-2] + (Q1 - 2)"), "equal", draws=50).draws
    assert (draws["Total"] == draws["Q1-2"] + (draws["Q1"] - 2)).all()


@pytest.mark.parametrize(("id_", "number"), [("2", "2.0"), ("1.1", "1.10")])
def test_an_id_that_is_a_number_is_not_taken_for_that_number(id_, number):
    def study(formula):
        return two_experts({"Total": formula}, Q2={"id": id_})

    (problem,) = errors_of(study(f"Q1 + {id_}"))
    assert problem.remedy == f"Write [{id_}] for the id, or {number} for the number."
    draws = cmcore.simulate(study(f"Q1 + {number}"), "equal", draws=5).draws
    assert (draws["Total"] == draws["Q1"] + float(id_)).all()
    draws = cmcore.simulate(study(f"[{id_}] / {id_}"), "equal", draws=5).draws
    assert (draws["Total"] == draws[id_] / float(id_)).all()


def test_cells_that_show_percentages_are_compared_with_fractions():
    def study(formula):
        shown = {"shown_as_percent": True}
        return deriving(typed([[[0.1, 0.3, 0.5]]], draws=1000), {"Y": formula}, Q1=shown)

    assert errors_of(study("Q1 > 30"))[0].remedy.startswith("For 30%, write 0.3.")
    chance = cmcore.simulate(study("Q1 > 30%"), "equal").outcome("Y").mean
    assert chance == pytest.approx(0.5, abs=0.05)


def test_only_included_targets_may_be_used():
    (seed,) = errors_of(two_experts({"Total": "Q1 + Q2"}, Q1={"realization": 12.5}))
    assert "has the seed 'Q1'" in seed.found
    (excluded,) = errors_of(two_experts({"Total": "Q1 + Q2"}, Q1={"include": False}))
    assert "has 'Q1', which is left out" in excluded.found
    assert "has the id of an item" in errors_of(two_experts({"q1": "Q2"}))[0].found


@pytest.mark.parametrize(
    ("formula", "unit", "passes"),
    [
        ("Q1 * Q2", "%", False),
        ("Q1 * Q2 / 100", "%", True),
        ("Q1 / 100 * Q2 / 100", "", True),
        ("Q1 * Q2 * 0.0001", "", True),
        ("Q1 * Q3", "people", False),
        ("Q1 / 100 * 10000", "people", True),
        ("1 - Q1", "%", False),
        ("100 - Q1", "%", True),
        ("(1 - Q1 / 100) * Q3", "m", True),
        ("(1 + Q1) ^ 3", "", False),
        ("Q1 + Q2", "%", True),
        ("Q1 / Q2", "", True),
        ("IF(Q1 > 50%, Q3, 0)", "m", False),
        ("IF(Q1 > 15, Q3, 0)", "m", True),
        ("IF(Q1 > 0.15, Q3, 0)", "m", False),
        ("0.15 < Q1", "", False),
        ("MIN(Q1, 0.15)", "%", False),
        ("Q1 / 100 > 0.15", "", True),
        ("MAX(Q1, 0)", "%", True),
    ],
)
def test_a_percentage_is_not_taken_for_a_fraction(formula, unit, passes):
    percent = {"unit": "%"}
    study = two_experts({"Y": {"formula": formula, "unit": unit}}, Q1=percent, Q2=percent)
    study = study.with_settings(draws=10)
    if not passes:
        assert [problem.code for problem in errors_of(study)] == ["mixed_percentages"]
        study = study.with_settings(confirmed="percentages of Y")
    assert cmcore.analyse(study).simulation["Equal"].outcome("Y").draws == 10


@pytest.mark.parametrize("formula", ["Q1 * Q2", "Q2 / Sum", "SQRT(Sum)", "IF(Q2 > 1, Q1, 0) ^ 2"])
def test_a_range_that_only_the_overshoot_takes_below_0_needs_a_bound(formula):
    study = typed([[[0.1, 5, 50], [10, 12, 14]]], draws=1000)
    formulas = {"Sum": "Q1 + Q2", "Y": formula, "Harmless": "(Q1 > 1) * Q2"}
    (problem,) = errors_of(deriving(study, formulas))
    assert problem.found.startswith("The range of item 'Q1' reaches -4.89, though no answer cross")
    assert "the formula of 'Y'" in problem.found
    for lower in 0, -np.inf:
        draws = cmcore.simulate(deriving(study, formulas, Q1={"lower": lower}), "equal").draws
        assert (draws["Q1"].min() < 0) == (lower < 0)


def test_a_percentage_that_only_the_overshoot_takes_above_100_needs_a_bound():
    study = deriving(typed([[[50, 70, 99]]]), {"Y": "Q1 / 100"}, Q1={"unit": "%"})
    assert "Set its Upper bound: to 100" in errors_of(study)[0].remedy


def test_each_mistake_on_the_sheets_has_its_cell(tmp_path):
    cmcore.write(worked_example(), clean := tmp_path / "clean.xlsx")
    changes = {
        "Quantities!D2": "T2 * Opn",
        "Quantities!A4": "Loop",
        "Quantities!D4": "Loop + T1",
        "Dependence!C2": 1.2,
        "Dependence!B3": "Damage",
    }
    told = commands.cmcore("check", edited(clean, tmp_path / "s.xlsx", changes), exits=1).stderr
    for line in [
        "Quantities!D2: The formula of 'Flooding' has 'Opn', which is no target or quantity. "
        "Use an id from Items or Quantities, such as 'Open'.",
        "Quantities!D4: The formula of 'Loop' uses itself.",
        "Dependence!C2: Rank correlation is 1.2. Use a number from -1 to 1.",
        "Dependence!B3: 'Damage' is not a target.",
    ]:
        assert line in told


def test_an_error_in_place_of_an_id_is_told_plainly(tmp_path):
    cmcore.write(two_experts({"Total": "Q1 + Q2"}), clean := tmp_path / "clean.xlsx")
    path = edited(clean, tmp_path / "s.xlsx", {"Quantities!A2": "#REF!"})
    told = commands.cmcore("check", path, exits=1).stderr
    assert "Quantities!A2: Quantity is the error #REF!." in told


def test_the_formula_column_keeps_a_typed_equals_sign_as_text(tmp_path):
    study = two_experts({"Total": "=Q1+Q2"})
    cmcore.write(study, path := tmp_path / "s.xlsx")
    sheet = load_workbook(path)["Quantities"]
    assert (sheet["D2"].data_type, sheet.column_dimensions["D"].number_format) == ("s", "@")
    draws = cmcore.simulate(cmcore.read(path), "equal", draws=10).draws
    assert (draws["Total"] == draws["Q1"] + draws["Q2"]).all()
