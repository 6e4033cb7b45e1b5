"""No wrong number, lost work or leak, by a button or a cell function."""

import shutil
from dataclasses import replace
from itertools import chain

import numpy as np
import pytest
from openpyxl import load_workbook

import cmcore
from cmcore.formats.cells import Grid, Percentage
from cmcore.live import functions
from cmcore.live.host import Range
from cmcore.sheets.inputs import study_rows
from cmcore.study.study import Expert, Item, Reply, Study
from tests.derived.studies import two_experts
from tests.live.studies import saved, small_study
from tests.needs import ROOT

STUDY = "Assessments!A:Z, Items!A:I, Experts!A:E, Settings!A:F"
SHEETS = ("Assessments", "Items", "Experts", "Settings")
UP_TO_DATE = "Up to date: the inputs hold the same values as at this run."
OUT_OF_DATE = "Out of date: the inputs have changed since this run. Run again."


@pytest.fixture
def book(program, tmp_path):
    return program.open(saved(small_study(), tmp_path))


def in_percent(unit, truth):
    items = [Item(f"S{n}", unit=unit, realization=truth + n) for n in range(3)]
    answers = [[[truth - 4, truth + 1, truth + 9]] * 4, [[truth + 3, truth + 5, truth + 6]] * 4]
    experts, values = (Expert("A"), Expert("B")), np.array(answers, dtype=float)
    return Study(
        experts, (*items, Item("T", unit=unit)), (0.05, 0.5, 0.95), values, cmcore.Settings()
    )


@pytest.mark.parametrize(("unit", "truth"), [("%", 12), ("percent", 57)])
def test_a_cell_shown_as_a_percentage_is_what_it_shows(program, tmp_path, unit, truth):
    book = program.open(saved(in_percent(unit, truth), tmp_path))
    plain = book.evaluate(f"=CM_SCORES({STUDY})")
    assert not isinstance(plain, str), plain
    book.set("Items", "E2", truth / 100)
    assert book.evaluate(f"=CM_SCORES({STUDY})") != plain
    book.format("Items", "E2", "0%")
    assert book.evaluate(f"=CM_SCORES({STUDY})") == plain
    program.click("Compute")
    (row,) = (row for row in book.rows("Scores") if row[:1] == ["A"])
    assert row[1] == pytest.approx(plain[1][1])

    chance = book.evaluate(f'=CM_CDF("T", {truth}, {STUDY})')
    assert 0.05 < chance < 0.5
    assert book.evaluate(f'=CM_CDF("T", Items!E2, {STUDY})') == chance
    assert book.evaluate(f'=CM_CDF("T", "{truth}%", {STUDY})') == chance
    typed = book.evaluate(f'=CM_CDF("T", {truth / 100}, {STUDY})')
    assert f"For {truth}%, give {truth}." in typed


@pytest.mark.parametrize(("truth", "row"), [(0.12, [5.0, 12.0, 20.0]), (0.6, [40.0, 55.0, 80.0])])
def test_plain_ranges_refuse_a_percentage_among_plain_numbers(truth, row):
    shown = functions.CM_CALIBRATION([row], [[Percentage(truth)]])
    assert shown.endswith("Write all of its numbers as percentages, or none.")
    signed = [Percentage(value / 100) for value in row]
    expected = functions.CM_CALIBRATION([row], [[100 * truth]])
    assert functions.CM_CALIBRATION([signed], [[Percentage(truth)]]) == expected


def whole_columns(rows, **parts):
    """The study's four ranges. A part is (top, left, height, width), for the sheet of its name."""
    return [
        Range(Grid("", name, rows[name]), *parts.get(name, (0, 0, 10**6, 26))) for name in SHEETS
    ]


@pytest.mark.parametrize(
    ("sheet", "part", "columns"),
    [
        ("Assessments", (0, 0, 11, 5), "A:E"),
        ("Assessments", (0, 0, 10**6, 4), "A:E"),
        ("Assessments", (1, 0, 99, 5), "A:E"),
        ("Items", (0, 0, 99, 4), "A:N"),
        ("Experts", (0, 0, 99, 4), "A:E"),
        ("Settings", (0, 0, 15, 6), "A:F"),
    ],
)
def test_a_cut_off_range_is_refused(sheet, part, columns):
    study = small_study()
    study = replace(
        study,
        experts=(replace(study.experts[0], include=False), *study.experts[1:]),
        settings=replace(study.settings, decision_makers=study.settings.decision_makers[1:]),
    )
    assert functions.CM_SCORES(*whole_columns(study_rows(study), **{sheet: part})) == (
        f"#cmcore: The range for {sheet.lower()} leaves out part of its table. Give the whole "
        f"columns {columns} of {sheet}. To leave out an expert or an item, use Include."
    )


def with_first_target(**changes):
    study = small_study()
    experts = (replace(e, groups=(g,)) for e, g in zip(study.experts, "aab", strict=True))
    items = (*study.items[:-1], replace(study.items[-1], **changes))
    return replace(study, experts=tuple(experts), items=items)


RELEASED = {"Items": (0, 0, 10**6, 9), "Assessments": (0, 0, 10**6, 5)}


def test_the_released_columns_serve_while_the_further_ones_change_no_number():
    study = with_first_target(thresholds=(1.0,), section="S", background="B", panel=("a", "b"))
    (reply,) = study.replies("A", "T1")
    study = study.with_replies({("A", "T1"): [replace(reply, rationale="Because.")]})
    rows = study_rows(study)
    assert "Because." in chain.from_iterable(rows["Assessments"])
    expected = functions.CM_DM(*whole_columns(study_rows(small_study())))
    assert functions.CM_DM(*whole_columns(rows, **RELEASED)) == expected
    assert isinstance(expected, list)


def test_they_are_refused_once_a_panel_or_a_round_matters():
    study = with_first_target(panel=("a",)).with_replies({("C", "T1"): []})
    assert "columns A:N of Items" in functions.CM_DM(*whole_columns(study_rows(study), **RELEASED))
    later = Reply(2, (3000.0, 4000.0, 5000.0))
    study = small_study().with_replies({("A", "T1"): [later]})
    for round_, is_refused in (0, False), (1, True):
        rows = study_rows(study.with_settings(round=round_))
        shown = functions.CM_DM(*whole_columns(rows, **RELEASED))
        assert (
            "leaves out" in shown if is_refused else shown == functions.CM_DM(*whole_columns(rows))
        )


@pytest.mark.parametrize("bounds", [{}, {"lower": 0.0, "upper": 100.0}], ids=["open", "bounded"])
def test_they_are_refused_where_shares_change_the_answer(bounds):
    # With this overshoot, an open range runs below 0.
    share = {"unit": "%", "shares": "All", "overshoot": 1.0, **bounds}
    rows = study_rows(two_experts(Q1=share, Q2=share))
    cut, equal = whole_columns(rows, **RELEASED), [["Equal"]]
    further = [rows["Quantities"], rows["Dependence"]]
    assert "leaves out" in functions.CM_MEAN([["Q1"]], *cut, equal)
    assert "leaves out" in functions.CM_SAMPLE([[5.0]], *cut, *further, dm=equal)
    # As it was asked, a share differs from any other item only by its bounds.
    shown = functions.CM_DM(*cut)
    assert shown == functions.CM_DM(*whole_columns(rows)) if bounds else "leaves out" in shown


def test_notes_beside_a_table_and_tables_on_one_sheet_are_no_cut():
    rows = study_rows(small_study())
    expected = functions.CM_SCORES(*whole_columns(rows))
    assert isinstance(expected, list)
    stacked = Grid("", "Data", [*rows["Items"], [], *rows["Assessments"], [], ["my footnote"]])
    items, answers = Range(stacked, 0, 0, 6, 9), Range(stacked, 7, 0, 16, 5)
    assert functions.CM_SCORES(answers, items, *whole_columns(rows)[2:]) == expected
    assert "leaves out" in functions.CM_SCORES(
        answers._replace(height=11), items, [[None]], [[None]]
    )
    rows["Experts"][0] += ["Phone", None, "scratch"]
    rows["Experts"][1] += ["12", None, 5.0]
    assert functions.CM_SCORES(*whole_columns(rows, Experts=(0, 0, 10**6, 5))) == expected


def test_a_formula_on_part_of_a_table_is_refused(book):
    cut = STUDY.replace("Assessments!A:Z", "Assessments!A1:E16")
    assert book.evaluate(f"=CM_SCORES({cut})") == book.evaluate(f"=CM_SCORES({STUDY})")
    book.set("Experts", "A5", "D")
    book.set("Assessments", "A19", [["D", "S01", 1.0, 2.0, 3.0]])
    assert "leaves out part of its table" in book.evaluate(f"=CM_SCORES({cut})")


@pytest.mark.parametrize(("sheet", "cell"), [("Experts", "A3"), ("Assessments", "D7")])
def test_what_is_struck_through_is_refused_and_hidden_rows_are_noted(program, book, sheet, cell):
    book.strike(sheet, cell)
    book.hide_row(sheet, 4)
    program.click("Check")
    said = {row[1].split(":")[0]: row[2] for row in book.rows("Checks")[5:] if row[1]}
    assert said[f"{sheet}!{cell}"] == "This is struck through, but it would count."
    assert "Hidden rows count like any other. This is the first of 1." in said.values()
    assert "This is struck through" in book.evaluate(f"=CM_SCORES({STUDY})")


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("Panel", [["Expert", "Include"], ["B", "no"]]),
        ("More", [["Item", "Realization"], ["T1", 9]]),
    ],
)
def test_a_table_on_another_sheet_stops_the_run(program, book, name, table):
    book.add_sheet(name)
    book.set(name, "A1", table)
    program.click("Compute")
    assert f"{name}!B2: This table of" in program.warnings[0]


def test_what_a_user_added_to_a_result_sheet_is_kept(program, book, tmp_path):
    program.click("Compute")
    book.set("Scores", "B7", 0.123)
    book.set("Weights", "M9", "Ask the panel")
    book.comment("DM quantiles", "A6", "Too low?")
    book.set("Items", "E2", 1.0)
    program.click("Compute")
    assert program.messages == [
        "What you had added to Scores, Weights and DM quantiles is kept on Scores (kept), "
        "Weights (kept) and DM quantiles (kept)."
    ]
    assert book.get("Scores (kept)", "B7") == 0.123 != book.get("Scores", "B7")
    assert book.get("Weights (kept)", "M9") == "Ask the panel"
    assert book.comment_at("DM quantiles (kept)", "A6") == "Too low?"
    assert book.get("Scores (kept)", "A2").startswith("Out of date: a copy of earlier results")
    book.set("Checks", "F6", "Seen")
    program.click("Check")
    assert program.messages[1].endswith("What you had added to Checks is kept on Checks (kept).")
    book.save(tmp_path / "kept.xlsx")
    assert cmcore.read(tmp_path / "kept.xlsx").items[0].realization == 1


def test_each_sheet_tells_the_truth_about_its_own_run(program, book):
    program.click("Compute")
    truth = book.get("Items", "E2")
    book.set("Items", "E2", truth + 1)
    program.click("Check")
    assert book.get("Scores", "A2") == OUT_OF_DATE
    assert book.get("Checks", "A2").startswith("As it was at the last click.")
    book.set("Items", "E2", truth)
    assert book.get("Scores", "A2") == book.get("Start", "B12") == UP_TO_DATE
    book.format("Items", "E2", "0%")
    program.click("Check")
    assert book.get("Scores", "A2") == OUT_OF_DATE


def test_a_workbook_that_lacks_an_input_sheet_is_tracked(program, tmp_path):
    file = load_workbook(path := saved(small_study(), tmp_path))
    file.remove(file["Experts"])
    file.save(path)
    book = program.open(path)
    program.click("Compute")
    assert book.get("Scores", "A2") == UP_TO_DATE
    book.set("Assessments", "A2", "a")
    assert book.get("Scores", "A2") == OUT_OF_DATE


def test_a_click_gives_an_earlier_workbook_the_exact_status(program, tmp_path):
    book = program.open(shutil.copy(ROOT / "tests" / "released" / "format-1.xlsx", tmp_path))
    book.set("Scores", "A40", "My note")
    program.click("Compute")
    assert program.messages == ["What you had added to Scores is kept on Scores (kept)."]
    assert book.get("Scores", "A2") == book.get("Start", "B12") == UP_TO_DATE
    assert not book.formula("Start", "F1")
    book.set("Items", "B2", book.get("Items", "B2").swapcase())
    assert book.get("Scores", "A2") == OUT_OF_DATE
