"""Every cell function, against headless mode."""

import csv
import re
from dataclasses import replace

import numpy as np
import pytest

import cmcore
from cmcore.analyses.run import analyse
from cmcore.formats.cells import Unreadable
from cmcore.jobs.example import worked_example
from cmcore.jobs.new import EXAMPLES
from cmcore.live import arguments as live_arguments
from cmcore.live import functions
from cmcore.problems import column_letters
from cmcore.sheets.inputs import study_rows
from tests.commands import cmcore as command
from tests.derived.studies import two_experts
from tests.live.studies import headless, named_study, nearly, saved, small_study
from tests.needs import ROOT
from tests.rig.excel import trimmed

SHEETS = ("Assessments", "Items", "Experts", "Settings")
FURTHER = ("Quantities", "Dependence")


def ranges(book):
    """With blank rows to spare, as users select them."""
    return ", ".join(f"{sheet}!A1:I{len(book.rows(sheet)) + 3}" for sheet in SHEETS)


def typed(book, rows):
    """Puts them on a new sheet, and returns their address."""
    book.add_sheet(name := f"Typed{len(book.sheet_names)}")
    # The rig would cut a range off at the last used row, which no real program does.
    book.set(name, "A1", [*rows, ["end"] * len(rows[0])])
    return f"{name}!A1:{column_letters(len(rows[0]))}{len(rows)}"


def as_cells(study, *further):
    rows = study_rows(study)
    return [rows[sheet] for sheet in (*SHEETS, *further)]


def assert_on_sheet(spilled, sheet):
    rows = trimmed([[None if cell == "" else cell for cell in row] for row in spilled])
    start = sheet.index(rows[0])
    assert len(rows) > 2
    assert rows == nearly(sheet[start : start + len(rows)])


@pytest.mark.parametrize("name", ["example", "Erie Carps"])
def test_each_function_equals_headless_mode(program, tmp_path, name):
    study = named_study(name)
    path = saved(study, tmp_path)
    book, sheets = program.open(path), headless(path)
    given = ranges(book)
    for formula, sheet in [
        ("=CM_SCORES({})", "Scores"),
        ("=CM_WEIGHTS({})", "Weights"),
        ('=CM_WEIGHTS({}, "Global")', "Weights"),
        ("=CM_DM({})", "DM quantiles"),
        ("=CM_DISCREPANCY({})", "Discrepancy"),
        ('=CM_ROBUSTNESS("items", 1, {})', "Robustness items"),
        ('=CM_ROBUSTNESS("experts", 1, {})', "Robustness experts"),
    ]:
        assert_on_sheet(book.evaluate(formula.format(given)), sheets[sheet])
    target = study.target_ids[0]
    knots = [row[2:] for row in sheets["DM distributions"] if row[:2] == [target, "Equal"]]
    x, p = ([[knot[n]] for knot in knots] for n in (0, 1))
    assert book.evaluate(f'=CM_QUANTILE("{target}", {typed(book, p)}, {given}, "Equal")') == nearly(
        x
    )
    assert book.evaluate(f'=CM_CDF("{target}", {typed(book, x)}, {given}, "Equal")') == nearly(p)

    side_by_side = study.values.transpose(1, 0, 2).reshape(len(study.items), -1)
    quantiles = np.where(np.isnan(side_by_side), None, side_by_side).tolist()
    truths, scales = [[i.realization] for i in study.items], [[i.scale] for i in study.items]
    plain = f'{typed(book, quantiles)}, {typed(book, truths)}, "5,50,95", {typed(book, scales)}'
    scores = [row for row in sheets["Scores"] if row and row[0] in study.expert_ids]
    assert [book.evaluate(f"=CM_CALIBRATION({plain})")[0]] == nearly([[row[1] for row in scores]])
    # Plain ranges have no bounds.
    unbounded = replace(study, items=tuple(replace(i, lower=None, upper=None) for i in study.items))
    information = cmcore.score_experts(unbounded).information_all.tolist()
    assert book.evaluate(f"=CM_INFORMATION({plain})") == nearly([information])


def test_the_formulas_that_the_example_shows_work(program):
    book = program.open(ROOT / "templates" / "example.xlsx")
    shown = [row[1] for row in book.rows("Cell functions")[3:]]
    assert shown == [formula for _, formula in EXAMPLES]
    used = set()
    for formula in shown:
        result = book.evaluate(formula.replace("RAND()", "0.3"))
        assert not isinstance(result, str), result
        used.add(formula[1:].split("(")[0])
    assert used == set(functions.FUNCTIONS)


def test_joint_draws_have_the_digits_of_the_command_and_moments_are_exact(program, tmp_path):
    path = saved(study := worked_example(), tmp_path)
    command("sample", path, "-o", tmp_path / "draws.csv", "--draws", 30)
    header, *rows = csv.reader((tmp_path / "draws.csv").read_text("utf-8-sig").splitlines())
    book, given = program.open(path), "Assessments!A:Z, Items!A:N, Experts!A:E, Settings!A:F"
    drawn = book.evaluate(f"=CM_SAMPLE(20, {given}, Quantities!A:E, Dependence!A:E)")
    assert drawn == [header, *([float(cell) for cell in row] for row in rows[:20])]
    dm = cmcore.decision_maker(study, "item")
    assert book.evaluate(f'=CM_MEAN("T2", {given}, "Item")') == pytest.approx(dm.mean["T2"], 1e-12)
    assert book.evaluate(f'=CM_SD("T2", {given}, "Item")') == pytest.approx(dm.sd["T2"], 1e-12)
    cut = book.evaluate(f"=CM_SAMPLE(20, {given}, Quantities!A:E, Dependence!A1:E2)")
    assert "The range for dependence leaves out part of its table" in cut


def test_draws_of_some_ids_by_another_decision_maker_and_seed():
    study = worked_example()
    given = as_cells(study, *FURTHER)
    ids, options = [["Damage", "Piping"]], [["seed=7; propagate=pooled"]]
    header, *rows = functions.CM_SAMPLE([[5.0]], *given, ids, [["Equal"]], options)
    expected = cmcore.simulate(study, "equal", propagate="pooled", draws=5, seed=7).draws
    assert rows == expected[header].to_numpy().tolist() and [header] == ids
    # No such sheets.
    header, *_ = functions.CM_SAMPLE([[5.0]], *given[:4], [[None]], [[None]])
    assert header == [*study.target_ids]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"draws": [[2.5]]}, "draws is 2.5"),
        ({"draws": [[70_000.0]]}, "a formula has room for 65,535"),
        ({"dependence": None}, "dependence is left out"),
        ({"dependence": [[Unreadable("#REF!")]]}, "Dependence is the error #REF!"),
        ({"dependence": [["Quantity", "Formula"], ["Sum", "Q1 + Q2"]]}, "Dependence"),
        ({"quantities": [["Quantity", "Formula"], ["Sum", "Q1 + Q9"]]}, "Quantities!B2"),
        ({"ids": [["Q9"]]}, "no included target or quantity 'Q9'"),
        ({"options": [["weights=equal; draws=5"]]}, "'draws=5' does not apply"),
    ],
)
def test_bad_input_for_draws_shows_its_cause(changes, cause):
    cells = as_cells(two_experts({"Sum": "Q1 + Q2"}), *FURTHER)
    given = dict(zip(map(str.lower, (*SHEETS, *FURTHER)), cells, strict=True))
    shown = functions.CM_SAMPLE(**{"draws": [[5.0]], "dm": [["Equal"]], **given, **changes})
    assert shown.startswith("#cmcore: ") and cause in shown


@pytest.mark.parametrize("function", [functions.CM_MEAN, functions.CM_SD])
def test_no_moment_is_given_that_rests_on_sheets_which_it_does_not_see(function):
    given = as_cells(worked_example())
    assert "'Piping' is a share" in function([["Piping"]], *given)
    assert "For a quantity, see Findings" in function([["Damage"]], *given)


def test_awkward_ids_an_edit_and_an_error_cell(program, tmp_path):
    study = small_study(("1", "007", "1-2", "=1+1"))
    book = program.open(saved(study, tmp_path))
    book.set("Experts", "A2", 1.0)
    given = ranges(book)
    ids = [row[0] for row in book.evaluate(f"=CM_SCORES({given})")[1:5]]
    assert ids == ["1", "007", "1-2", "=1+1"]
    book.set("Experts", "E3", "no")
    median = cmcore.decision_maker(study.without(experts=["007"]), "equal").ppf("T1", 0.5)
    assert book.evaluate(f'=CM_QUANTILE("T1", 0.5, {given}, , "weights=equal")') == median
    book.set("Items", "E2", "=NA()")
    assert re.match(
        r"#cmcore: Items!E2: .* the error #N/A", book.evaluate(f'=CM_CDF("T1", 1, {given})')
    )
    # LibreOffice itself refuses an error in an argument that is no table.
    shown = book.evaluate("=CM_CALIBRATION(Assessments!C2:E5, Items!E2:E5)")
    assert "the error #N/A" in shown or shown == "Err:504"


@pytest.mark.parametrize(
    ("options", "same"),
    [
        (
            "weights=item; alpha=0,01; accuracy=ks",
            {"weights": "item", "alpha": 0.01, "accuracy": "ks"},
        ),
        ("weights=bayes", {"weights": "bayes"}),
        ("weights=erf; accuracy=ad", {"weights": "erf", "accuracy": "ad"}),
        ("Weights = best", {"weights": "best"}),
        ("pool=quantiles; group=Hydrology", {"pool": "quantiles", "group": "Hydrology"}),
        ("user_weights=E1=1,E2=3", {"weights": "user", "user_weights": {"E1": 1, "E2": 3}}),
    ],
)
def test_options(options, same):
    study = named_study("example")
    ours = functions.CM_QUANTILE([["T1"]], [[0.2]], *as_cells(study), options=[[options]])
    assert ours == cmcore.decision_maker(study, **same).ppf("T1", 0.2)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"probability": [[95.0]]}, "The probability is 95"),
        ({"probability": [[0.5, None]]}, "probability has an empty cell"),
        ({"probability": [[True]]}, "probability is TRUE"),
        ({"item": [["T9"]]}, "no included item 'T9'"),
        ({"dm": [["Globl"]]}, "no decision maker 'Globl'"),
        ({"options": [["weights=equal; alpha=0.05"]]}, "alpha does not apply"),
        ({"options": [["scrambles=5"]]}, "'scrambles=5' does not apply"),
        ({"options": [["power=2"]]}, "power is '2'"),
        ({"experts": [[Unreadable("#REF!")]]}, "Experts is the error #REF!"),
        ({"items": [["S01", 2.0]]}, "Items: The sheet holds no table"),
    ],
)
def test_bad_input_shows_its_cause(changes, cause):
    names = ["assessments", "items", "experts", "settings"]
    given = dict(zip(names, as_cells(small_study()), strict=True))
    shown = functions.CM_QUANTILE(**{"item": [["T1"]], "probability": [[0.5]], **given, **changes})
    assert shown.startswith("#cmcore: ") and cause in shown


def test_a_skipped_decision_maker_is_not_quietly_replaced():
    shown = functions.CM_QUANTILE([["T1"]], [[0.5]], *as_cells(small_study(seeds=0)))
    assert "no decision maker 'Global'" in shown


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[1.0, 3.0, 2.0]], [[2.0]]), "out of order"),
        (([[1.0, 2.0, 3.0]], [[2.0], [3.0]]), "realizations has 2 cells"),
        (([[1.0, 2.0, 3.0]], [[None]]), "too few realizations"),
        (([[1.0, 2.0, 3.0] * 3], [[2.0]]), "quantiles has 9 columns"),
    ],
)
def test_bad_plain_ranges(arguments, cause):
    assert cause in functions.CM_CALIBRATION(*arguments)


def test_a_thousand_cells_cost_one_analysis_and_the_cache_is_bounded(monkeypatch):
    runs = []
    monkeypatch.setattr(live_arguments, "analyse", lambda study: runs.append(1) or analyse(study))
    study = replace(small_study(), settings=replace(small_study().settings, title="counted"))
    given = as_cells(study)
    draws = [functions.CM_QUANTILE([["T1"]], [[n / 1000]], *given) for n in range(1000)]
    assert len(runs) == 1 and draws == sorted(set(draws))
    for n in range(live_arguments.REMEMBERED):
        functions.CM_SCORES(*given, [[f"overshoot={n + 1}"]])
    functions.CM_DM(*given)
    assert len(runs) == live_arguments.REMEMBERED + 2


def test_true_is_not_taken_for_a_remembered_1():
    given = as_cells(small_study())
    given[0][1][2] = 1
    assert isinstance(functions.CM_SCORES(*given), list)
    given[0][1][2] = True
    assert "is TRUE" in functions.CM_SCORES(*given)


def test_what_does_not_apply_is_refused_by_name():
    given = as_cells(small_study())
    assert "'weights=item' does not" in functions.CM_DISCREPANCY(*given, [["weights=item"]])
    plain = [[1.0, 2.0, 3.0]]
    assert "'accuracy=ks' does not" in functions.CM_INFORMATION(plain, options=[["accuracy=ks"]])
    bayes = functions.CM_ROBUSTNESS([["items"]], [[1.0]], *given, options=[["weights=bayes"]])
    assert "robustness does not apply to bayes" in bayes
    assert "up_to has an empty cell" in functions.CM_ROBUSTNESS([["items"]], [[None]], *given)


# LibreOffice takes it only after a click, which tests/libreoffice shows.
@pytest.mark.parametrize("program", ["excel"], indirect=True)
def test_empty_text_stands_for_no_experts_and_no_settings(program, tmp_path):
    book = program.open(saved(small_study(), tmp_path))
    expected = cmcore.decision_maker(small_study()).ppf("T1", 0.5)
    assert book.evaluate('=CM_QUANTILE("T1", 0.5, Assessments!A:Z, Items!A:I, "", "")') == expected


def test_no_text_is_longer_than_a_vba_function_can_return():
    shown = functions.CM_CALIBRATION([[1.0, 2.0, 3.0]], [[2.0]], options=[["x" * 300]])
    assert shown.startswith("#cmcore: The option 'xxx")
    assert len(shown) == 255
