"""Workbooks as analysts keep them: a sheet for each study or expert, with scratch work around."""

import csv
import gc

import numpy as np
import openpyxl
import pytest

import cmcore
from cmcore.formats.cells import Grid
from cmcore.jobs.example import example_study
from tests.commands import cmcore as command
from tests.formats.samples import (
    ANSWERS,
    ITEMS,
    LONG,
    PER_EXPERT,
    assert_is_the_study,
    refusal,
    rows_of,
    workbook,
)
from tests.office import resaved

HEADERS = ["Expert ID", "LabelQuestion", "5th percentile", "50th percentile", "95th percentile"]
TRUTH = [float(10 * item + item % 3) for item in range(1, 7)]
VALUES = [
    [[10 * i - e - 0.5, 10 * i + e / 4, 10 * i + 3 * e] for i in range(1, 7)] for e in (1, 2, 4)
]


def study_sheet(scratch_headers=(), scratch=()):
    rows = [[*HEADERS, "realization", *scratch_headers]]
    for expert, own in enumerate(VALUES, 1):
        for item, values in enumerate(own, 1):
            rows.append([expert, item, *values, TRUTH[item - 1] if expert == 1 else None, *scratch])
    return rows


def assert_is_the_sheet(study):
    assert (study.expert_ids, study.seed_ids) == (tuple("123"), tuple("123456"))
    assert [item.realization for item in study.items] == TRUTH
    np.testing.assert_array_equal(study.values, VALUES)


SCRATCH = {
    "formulas": ([None, "hit"], ["=1/0", "=C2<F2"]),
    "errors": (["ratio"], ["#DIV/0!"]),
    "scores": ([None, "Expert", "Calibration"], [None, 9, 0.3]),
    "a second table": ([None, "Item", "Realization", "5%"], [None, 9, 1, 2]),
    "an interval": ([None, "90%"], [None, 1000]),
    "a number for a header": ([0.99], [1000]),
    "a variance": (["Var"], [2.5]),
}


@pytest.mark.parametrize("scratch", SCRATCH.values(), ids=SCRATCH)
def test_scratch_columns(tmp_path, scratch):
    path = workbook(tmp_path / "s.xlsx", {"Dikes": study_sheet(*scratch), "Notes": "To do\n"})
    assert_is_the_sheet(cmcore.read(path))


@pytest.mark.parametrize("resave", [False, True], ids=["as written", "by LibreOffice"])
def test_a_batch_accounts_for_every_sheet(tmp_path, resave):
    sheets = {name: study_sheet(*scratch) for name, scratch in SCRATCH.items()}
    sheets |= {"Settings": "Colour,blue\n", "Blank": [[*HEADERS, "realization"]], "Empty": []}
    sheets["No truth"] = [row[:5] for row in study_sheet()]
    sheets["Dutch"] = [["Wie", "Vraag", *HEADERS[2:]], *study_sheet()[1:]]
    path = workbook(tmp_path / "all.xlsx", sheets)
    if resave:
        (path,) = resaved([path], tmp_path / "resaved")
    told = command("batch", path, "-o", tmp_path / "out", "--workers", 1, "--to", "csv", exits=1)
    for name in SCRATCH:
        assert_is_the_sheet(cmcore.read(tmp_path / "out" / f"{name}.csv"))
    assert "not read: 'Settings' and 'Blank'" in " ".join(told.stderr.split())
    assert "Failed: Dutch" in told.stderr and "No truth: " in told.stdout


def test_seeds_and_targets_on_two_sheets_are_one_study(tmp_path):
    header, *rows = rows_of(LONG)
    sheets = {"Seeds": [header, *rows[::2]], "Targets": [header, *rows[1::2]]}
    assert_is_the_study(cmcore.read(workbook(tmp_path / "s.xlsx", sheets)))


def per_expert(corner="Item"):
    return {name[0]: text.replace("Item", corner) for name, text in PER_EXPERT.items()}


@pytest.mark.parametrize("corner", ["Item", "", "Seed variable", "ID"])
def test_a_sheet_for_each_expert(tmp_path, corner):
    study = cmcore.read(workbook(tmp_path / "s.xlsx", per_expert(corner) | {"Truth": ITEMS}))
    assert_is_the_study(study)
    assert "named after their sheets or files: 'A' and 'B'" in str(study.notes)


@pytest.mark.parametrize("header", ["ID,Question", "Item,Name"])
def test_an_id_or_name_for_each_item_is_not_an_expert(tmp_path, header):
    sheets = {
        name: text.replace("depth,", "depth,How deep?,").replace("débit,", "débit,How much?,")
        for name, text in per_expert(header).items()
    }
    study = cmcore.read(workbook(tmp_path / "s.xlsx", sheets | {"Truth": ITEMS}))
    assert_is_the_study(study)


def test_sheets_with_default_names_are_different_experts(tmp_path):
    sheets = dict(zip(["Sheet1", "Sheet2"], per_expert().values(), strict=True))
    assert cmcore.read(workbook(tmp_path / "s.xlsx", sheets)).expert_ids == ("Sheet1", "Sheet2")


def test_a_sheet_named_by_a_space_takes_the_name_of_its_file(tmp_path):
    sheets = dict(zip([" ", "B"], per_expert().values(), strict=True))
    assert_is_the_study(cmcore.read(workbook(tmp_path / "A.xlsx", sheets | {"Truth": ITEMS})))


def test_a_workbook_for_each_expert_from_one_template(tmp_path):
    for name, text in per_expert().items():
        workbook(tmp_path / f"{name}.xlsx", {"Estimates": text})
    workbook(tmp_path / "items.xlsx", {"Sheet1": ITEMS})
    assert_is_the_study(cmcore.read(tmp_path))


POOLED = PER_EXPERT["A.csv"]


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"Data": LONG, "DM": POOLED}, "DM, row 1: This table of answers has no Expert column"),
        (per_expert() | {"Summary": POOLED}, "not an expert: its name is 'Summary'"),
        (per_expert() | {"C": "Nr,Vraag,5%,50%,95%\n1,depth,1,2,3"}, "C: The sheet holds no table"),
        ({"Data": ANSWERS + "\n\nExpert,Item,0.1,0.5,0.9\nA,x,1,2,3"}, "C7:E7: A second table"),
        (
            {"Data": "Expert,Item,5%,50%,95%,,Item,Realization\nA,x,1,2,3,,y,7\nA,y,6,7,8,,x,2"},
            "H1: The column 'Realization' belongs to a second table",
        ),
    ],
)
def test_sheets_that_would_be_misread(tmp_path, sheets, message):
    assert message in refusal(workbook(tmp_path / "s.xlsx", sheets))


def with_percentages(path, text, cells, number_format="0%"):
    book = openpyxl.load_workbook(workbook(path, {"Data": text}))
    for row in book.active[cells]:
        for cell in row:
            cell.number_format = number_format
    book.save(path)
    return path


SHARES = "Expert,Item,5%,50%,95%,Realization\nA,q,0.05,0.1,0.2,{}\nB,q,{}\nC,q,{}\n"


@pytest.mark.parametrize(
    ("typed", "cells", "message"),
    [
        ((12, "4,9,30", "5,8,25"), "C2:E2", "Data!C2: Item 'q' has 5% here, but 4 at"),
        ((45, "0.04,0.09,0.3", "0.1,0.2,0.3"), "C2:E4", "Data!F2: Item 'q' has 45 here, but 5% at"),
    ],
)
@pytest.mark.parametrize("number_format", ["0%", "0.0\\ %"])
def test_percentages_among_plain_numbers(tmp_path, typed, cells, message, number_format):
    path = with_percentages(tmp_path / "s.xlsx", SHARES.format(*typed), cells, number_format)
    assert message in refusal(path)


def test_a_setting_may_be_a_percentage(tmp_path):
    sheets = {"Assessments": LONG, "Settings": "Setting,Value\novershoot,0.2"}
    book = openpyxl.load_workbook(path := workbook(tmp_path / "s.xlsx", sheets))
    book["Settings"]["B2"].number_format = "0%"
    book.save(path)
    command("convert", path, tmp_path / "copy.xlsx")
    assert cmcore.read(tmp_path / "copy.xlsx").settings.overshoot == 0.2


def test_after_libreoffice_saved_them(tmp_path):
    experts = workbook(tmp_path / "experts.xlsx", per_expert("") | {"Truth": ITEMS})
    shares = with_percentages(tmp_path / "s.xlsx", SHARES.format(12, "4,9,30", "5,8,25"), "C2:E2")
    experts, shares = resaved([experts, shares], tmp_path / "resaved")
    assert_is_the_study(cmcore.read(experts))
    assert "Data!D2: Item 'q' has 10% here" in refusal(shares)


def test_a_batch_gives_each_layout_the_same_study(tmp_path):
    header, *rows = study_sheet()
    truth = [[None, "Realization"], *enumerate(TRUTH, 1)]
    own = {str(e): [row[:5] for row in rows if row[0] == e] for e in (1, 2, 3)}
    (folder := tmp_path / "in" / "files").mkdir(parents=True)
    for name, table in [("truth", truth), *((e, [HEADERS, *own[e]]) for e in own)]:
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(table)
    sheets = {e: [[None, *HEADERS[2:]], *(row[1:] for row in own[e])] for e in own}
    workbook(folder.parent / "sheets.xlsx", sheets | {"Truth": truth})
    workbook(folder.parent / "all.xlsx", dict.fromkeys(["one", "two"], (header, *rows)))
    command("batch", folder.parent, "-o", folder.parent, "--workers", 1)
    results = [folder.parent / f"{name}.results.xlsx" for name in ("files", "sheets", "one", "two")]
    for path in results:
        assert_is_the_sheet(cmcore.read(path))


def test_percentages_among_fractions_or_as_a_mere_label(tmp_path):
    text = SHARES.format(0.12, "0.04,0.09,0.3", "0.1,0.5,0.9")
    study = cmcore.read(with_percentages(tmp_path / "s.xlsx", text, "C2:F2"))
    assert (study.values[0, 0, 0], study.items[0].realization) == (0.05, 0.12)
    assert type(study.items[0].realization) is float
    text = SHARES.format(12, "4,9,30", "5,8,25")
    study = cmcore.read(with_percentages(tmp_path / "s.xlsx", text, "C2:E2", '0.00"%"'))
    assert study.values[:, 0, 0].tolist() == [0.05, 4, 5]


def test_the_cells_are_let_go_as_soon_as_the_study_is_read(tmp_path):
    """A command seldom collects cycles, and a large study's cells take hundreds of megabytes."""
    cmcore.write(example_study(), path := tmp_path / "let go.xlsx")
    gc.disable()
    try:
        cmcore.read(path)
        held = [own for own in gc.get_objects() if type(own) is Grid and own.file == str(path)]
    finally:
        gc.enable()
    assert not held
