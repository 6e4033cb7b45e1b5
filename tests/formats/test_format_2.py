"""Rounds, rationales and the further tables, in and out; and format 1 workbooks with such names."""

import datetime
import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import cmcore
from cmcore.formats.finding import find_studies
from cmcore.formats.leftovers import left_behind
from cmcore.formats.reading import load
from tests.formats.samples import (
    ANSWERS,
    ITEMS,
    WIDE,
    assert_is_the_study,
    refusal,
    rows_of,
    saved,
    workbook,
)
from tests.formats.test_slips import styled, with_column

SHEETS = {
    "Experts": "Expert,Group\nA,north\nB,south",
    "Items": "Item,Realization,Unit,Lower bound,Thresholds,Shares,Panel,Section,Background\n"
    "T1,,m,none,1.234; 5,,south,Water,Linear\nS,2,,,,,,,\nT2,,m,,7,,,,\n"
    "P,,%,,,mix,,,\nQ,,%,,,mix,,,",
    "Assessments": "Expert,Item,5%,50%,95%,Round,Rationale\nA,S,1,2,4,,\nB,S,1,3,5,,\n"
    "B,T1,1,2,3,1,First thought\nB,T1,2,3,4,2,\nA,T2,1,5,9,1,\nA,T2,,,,2,\nB,T2,2,5,8,1,\n"
    "B,T2,,,,2,-No change\nA,P,10,40,60,,\nA,Q,30,60,80,,\nB,P,10,30,60,,\nB,Q,30,70,80,,",
    "Quantities": "Quantity,Unit,Formula,Thresholds\nTotal,m,T1 + [T2],9; 12\nMinus,m,-T1,",
    "Dependence": "First,Second,Rank correlation,Expert\nT1,T2,0.5,B",
}
OURS = {"Assessments": ANSWERS, "Items": ITEMS}
FORMAT_1 = OURS | {
    "Experts": "Expert,Group\nA,north\nB,south",
    "Settings": "Setting,Value\nformat_version,1",
}


def frames(sheets):
    tables = {name.lower(): pd.read_csv(io.StringIO(text)) for name, text in sheets.items()}
    return cmcore.Study.from_frames(**tables)


@pytest.fixture(scope="module")
def study():
    return frames(SHEETS)


def test_frames_hold_what_the_sheets_do(study, tmp_path):
    assert study == cmcore.read(workbook(tmp_path / "s.xlsx", SHEETS))
    total = {"id": "Total", "unit": "m", "formula": "T1 + [T2]", "thresholds": (9, 12)}
    assert study.records["Quantities"][0].values == total
    assert (study.items[0].thresholds, study.items[0].lower) == ((1.234, 5), -np.inf)
    assert study.items[0].background == "Linear"


def test_an_empty_later_round_leaves_the_earlier_answer(study):
    assert study.values[:, 2].tolist() == [[1, 5, 9], [2, 5, 8]]
    assert [reply.rationale for reply in study.replies("B", "T2")] == ["", "-No change"]
    assert (study.values[1, 0, 0], study.as_of(1).values[1, 0, 0]) == (2, 1)


def test_a_wide_rows_one_rationale_is_no_items(tmp_path):
    text = with_column(with_column(WIDE, "Round", [1, 2]), "Rationale", ["Old maps", ""])
    study = cmcore.read(saved(tmp_path, {"a.csv": text, "i.csv": ITEMS}))
    assert [(r.round, r.rationale) for r in study.replies("A", "depth")] == [(1, "")]
    assert study.replies("B", "débit")[0].round == 2
    assert "not used: 'Rationale'" in str(study.notes)


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
@pytest.mark.parametrize("round_", [None, 1])
def test_round_trips_are_whole(study, tmp_path, suffix, round_):
    chosen = study.with_settings(round=round_)
    notes = cmcore.write(chosen, path := tmp_path / f"s.{suffix}")
    assert cmcore.read(path) == (chosen if suffix == "xlsx" else study)
    assert ("round = 1" in str(notes)) == (suffix == "csv" and round_ == 1)
    (found,) = find_studies([tmp_path])
    assert found.load().study.records == study.records


def test_a_csv_does_not_inherit_the_tables_of_the_one_it_replaces(study, tmp_path):
    cmcore.write(study, path := tmp_path / "s.csv")
    cmcore.write(replace(study, records={}), path, force=True)
    assert not cmcore.read(path).records


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_refitted_ids_and_values_reach_every_table(tmp_path, suffix):
    sheets = {name: text.replace("T2", "T\x012") for name, text in SHEETS.items()}
    study = frames(sheets)
    first, second = study.replies("B", "T1")
    study = study.with_replies({("B", "T1"): [replace(first, values=(-999.5, 2, 3)), second]})
    notes = cmcore.write(study, path := tmp_path / f"s.{suffix}")
    back = cmcore.read(path)
    assert back.records["Quantities"][0].values["formula"] == "T1 + [T\ufffd2]"
    assert back.records["Dependence"][0].values["second"] == "T\ufffd2"
    assert back.replies("B", "T\ufffd2")[1].rationale == "-No change"
    assert back.replies("B", "T1")[0].values == (-999.500001, 2, 3)
    assert "round 1 of 'B' on 'T1'" in str(notes)


@pytest.mark.parametrize("suffix", ["dtt", "json"])
def test_other_formats_say_what_they_lose(study, tmp_path, suffix):
    told = str(cmcore.write(study.with_settings(round=1), path := tmp_path / f"s.{suffix}"))
    for lost in "rounds", "Thresholds", "Shares", "Panel", "Quantities and Dependence", "bound":
        assert lost in told
    back = cmcore.read(path)
    assert back.values[1, 0].tolist() == [1, 2, 3] and "round = 1" not in told
    assert back.items[3].bounds == ((0, 100) if suffix == "json" else (-np.inf, np.inf))


@pytest.mark.parametrize(
    ("words", "scales", "prose"),
    [(["uni", "log"], ["uni", "log"], ["", ""]), (["Linear", ""], ["uni"] * 2, ["Linear", ""])],
)
def test_background_is_the_scale_or_prose(tmp_path, words, scales, prose):
    items = with_column("Item,Realization\ndepth,2.5\ndébit,", "Background", words)
    study = cmcore.read(saved(tmp_path, {"a.csv": ANSWERS, "i.csv": items}))
    assert [(i.scale, i.background) for i in study.items] == list(zip(scales, prose, strict=True))


@pytest.mark.parametrize(
    ("sheet", "old", "new", "message"),
    [
        ("Dependence", "Rank correlation", "Correlation", "C1: The header 'Correlation' is not"),
        ("Dependence", "Expert", "Assessor", "D1: The header 'Assessor' is not read"),
        ("Quantities", "Formula", "Formulas", "Put these above the table: Quantity, Question"),
        ("Quantities", "Thresholds", "Tresholds", "is near to 'Thresholds'"),
        ("Items", "1.234; 5", "10%;x", "Enter just the numbers, with ; between"),
    ],
)
def test_what_is_mistyped(tmp_path, sheet, old, new, message):
    sheets = SHEETS | {sheet: SHEETS[sheet].replace(old, new)}
    assert message in refusal(workbook(tmp_path / "s.xlsx", sheets))


def test_thresholds_with_a_bare_comma_may_be_one_or_two(tmp_path):
    items = [["Item", "Thresholds"], ["depth", None], ["débit", "10,20"]]
    assert "with ; between" in refusal(workbook(tmp_path / "s.xlsx", OURS | {"Items": items}))


@pytest.mark.parametrize(
    ("name", "typed"), [("Dependence", "Dependencies"), ("Quantities", "Sums")]
)
def test_a_table_on_a_misnamed_sheet(tmp_path, name, typed):
    path = workbook(tmp_path / "s.xlsx", {typed if k == name else k: v for k, v in SHEETS.items()})
    assert f"{typed}, row 1: This looks like a table of {name}" in refusal(path)
    assert name not in cmcore.read(path, confirmed=f"pass over {typed}").records


def test_struck_and_hidden_records(tmp_path):
    told = refusal(styled(tmp_path, SHEETS, struck=["Dependence!C2"]))
    assert "Dependence!C2: This is struck through" in told
    study = cmcore.read(styled(tmp_path, SHEETS, hidden_rows=[("Quantities", 3)]))
    assert "Quantities, row 3: This row is hidden, and counts" in str(study.notes[0])


@pytest.mark.parametrize("stored", [0, "#NAME?", "=T1+T2"])
def test_a_formula_that_the_spreadsheet_took_for_its_own(tmp_path, stored):
    rows = [["Quantity", "Formula"], ["Total", stored], ["Twice", "2 * Total"]]
    (line,) = refusal(workbook(tmp_path / "s.xlsx", SHEETS | {"Quantities": rows})).splitlines()
    assert "Quantities!B2" in line and "Type it again without the = in front" in line


def own_column(sheet, header, values):
    rows = rows_of(FORMAT_1[sheet])
    return {sheet: [[*row, cell] for row, cell in zip(rows, [header, *values], strict=True)]}


@pytest.mark.parametrize(
    "own",
    [
        own_column("Items", "Shares", ["a", "a"]),
        own_column("Items", "Panel", ["Monday", "Tuesday"]),
        own_column("Items", "Panel", [None, "north"]),
        own_column("Items", "Thresholds", ["see the act", None]),
        own_column("Items", "Section", ["#REF!", "2"]),
        own_column("Items", "Background", ["It was 2.5 in the survey", None]),
        own_column("Assessments", "Round", [datetime.date(2030, 1, 2)] * 4),
        own_column("Assessments", "Rationale", ["#N/A", "x", None, None]),
        {"Quantities": "Material,Tonnes\nSand,5"},
        {"Quantities": "Quantity,Formula\nDischarge,Q = v * A"},
        {"Dependence": "To do\n"},
        {"Quantities": "Quantity,Formula\nDischarge,débit times two"},
        {"Quantities": [["Quantity", "Formula"], ["Cost", 0]]},
        {"Dependence": "First,Second\ndepth,the rain"},
        {"Assessments": with_column(with_column(ANSWERS, "Round", [1] * 4), "Round", [2] * 4)},
    ],
)
def test_a_format_1_workbook_with_the_users_own(tmp_path, own):
    plain = cmcore.read(workbook(tmp_path / "plain.xlsx", FORMAT_1))
    study = cmcore.read(path := workbook(tmp_path / "s.xlsx", FORMAT_1 | own))
    assert study == plain and "is taken to be your own, and is not read" in str(study.notes)
    for sheet in own.keys() - FORMAT_1.keys():
        assert f"sheet {sheet!r}" in str(left_behind([path], study))


@pytest.mark.parametrize(
    "own",
    [
        own_column("Items", "Share", [0.2, 0.8]),
        own_column("Items", "SME", ["A", "B"]),
        own_column("Items", "Answer", [3, 900]),
        own_column("Experts", "Q_ID", ["depth", "débit"]),
        {"Plan": "Item,Panel\ndepth,Monday"},
        {"Plan": "SME,Include\nA,no"},
        {"Plan": "Item,depth,débit\nRealization,1,2"},
    ],
)
def test_a_format_1_workbook_with_names_that_are_near(tmp_path, own):
    assert_is_the_study(cmcore.read(workbook(tmp_path / "s.xlsx", FORMAT_1 | own)))


@pytest.mark.parametrize(
    "own",
    [
        own_column("Assessments", "Confidence", [60, 70, 80, 90]),
        own_column("Assessments", "Phase", ["a", "b", "c", "d"]),
        own_column("Assessments", "Round", ["first", "first", "second", "second"]),
        own_column("Assessments", "Status", ["final", "draft", "final", "final"]),
        own_column("Assessments", "Use", ["yes", "no", "yes", "yes"]),
        own_column("Items", "Active", ["yes", "no"]),
        own_column("Experts", "Withdrawn", ["x", None]),
        own_column("Experts", "Role", ["expert", "DM"]),
        {"Old items": "Item,Realization\ndepth,99"},
        {"Plan": "Expert,Include\nA,no"},
        own_column("Assessments", "UoM", ["km"] * 4),
    ],
)
def test_format_1_only_notes_the_users_own_that_stop_format_2(tmp_path, own):
    study = cmcore.read(workbook(tmp_path / "s.xlsx", FORMAT_1 | own))
    assert_is_the_study(study)
    assert {note.place.sheet for note in study.notes} & own.keys()
    newer = FORMAT_1 | own | {"Settings": "Setting,Value\nformat_version,2"}
    assert refusal(workbook(tmp_path / "s.xlsx", newer))


@pytest.mark.parametrize(("row", "cell"), [("T1,T22,0.5", "B3"), ("T1,P,high", "C3")])
def test_a_slip_on_dependence_does_not_make_a_format_1_sum_independent(tmp_path, row, cell):
    sheets = FORMAT_1 | {
        "Items": "Item,Realization\nS,2\nT1,\nT2,\nP,",
        "Assessments": "Expert,Item,5%,50%,95%\nA,S,1,2,4\nA,T1,1,2,3\nA,T2,1,5,9\nA,P,1,4,6",
        "Experts": "Expert\nA",
        "Quantities": "Quantity,Formula\nTotal,T1 + T2",
        "Dependence": f"First,Second,Rank correlation\nT1,T2,0.9\n{row}",
    }
    with pytest.raises(cmcore.StudyError, match=f"Dependence!{cell}"):
        cmcore.analyse(cmcore.read(workbook(tmp_path / "s.xlsx", sheets)))


def test_format_1_gets_no_seed_from_answer_and_no_stretch_from_confidence(tmp_path):
    sheets = FORMAT_1 | {
        "Items": "Item,Answer\ndepth,2.5\ndébit,900",
        "Assessments": with_column(ANSWERS, "Confidence", [50] * 4).replace(
            "5%,50%,95%", "low,best,high"
        ),
    }
    path = workbook(tmp_path / "s.xlsx", sheets)
    study = cmcore.read(path, levels="5,50,95")
    assert not study.seed_ids and study.values[0, 0].tolist() == [1.5, 2.25, 4]


def test_what_is_added_to_format_1_on_purpose(study, tmp_path):
    sheets = SHEETS | {"Settings": FORMAT_1["Settings"]}
    read = load(workbook(tmp_path / "s.xlsx", sheets)).study
    assert read == replace(study, items=tuple(replace(i, shares="") for i in study.items))
    assert "Items!F1: The column Shares" in str(read.notes[0])
    assert "set format_version to 2" in read.notes[0].remedy


def test_another_programs_panel_column_is_its_own(tmp_path):
    text = with_column(ANSWERS, "Panel", ["north", "north", "south", "south"])
    assert_is_the_study(cmcore.read(saved(tmp_path, {"a.csv": text, "i.csv": ITEMS})))
