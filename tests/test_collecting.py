"""cmcore collect: nobody's work is lost, numbers mean what they show, and seeds stay as given."""

import re
from zipfile import ZipFile

import numpy as np
import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

from cmcore import read, score_experts
from cmcore.forms.collecting import collect_forms
from tests.commands import cmcore
from tests.office import edited, resaved, sheet_rows

ANSWERS = {"S1": (5, 11, 20), "S2": (20, 33, 50), "S3": (2, 7, 15), "T1": (10, 28, 45)}
TRUTH = {"S1": 12, "S2": 35, "S3": 8, "T1": None}


def question(item):
    return f"How many in the {['north', 'south', 'east', 'west'][list(ANSWERS).index(item)]}?"


def analysts_book(unit="wells", percent=False):
    """Typed from nothing, with a column and a comment of the analyst's own."""
    book = Workbook()
    book.active.title = "Assessments"
    book.active.append(["Expert", "Item", "5%", "50%", "95%"])
    items, experts = book.create_sheet("Items"), book.create_sheet("Experts")
    items.append(["Item", "Question", "Unit", "Realization", "Found in"])
    for item, truth in TRUTH.items():
        items.append(
            [item, question(item), unit, truth and truth / (100 if percent else 1), "Archive"]
        )
        if percent and truth:
            items.cell(items.max_row, 4).number_format = "0%"
    items["D2"].comment = Comment("Check this one", "")
    for row in ["Expert", "A", "B"]:
        experts.append([row])
    return book


def sent(folder, book):
    book.save(study := folder / "study.xlsx")
    cmcore("forms", study, "-o", folder / "forms")
    return study


def answer(study, expert, name=None, change=None, **answers):
    """`change(sheet, rows)` gets the sheet of questions, and each item's row on it."""
    sheet = (book := load_workbook(study.parent / "forms" / f"{expert}.xlsx"))["Questions"]
    asked = [cell.value for cell in sheet["B"]]
    rows = {item: asked.index(question(item)) + 1 for item in ANSWERS}
    for item, values in (ANSWERS | answers).items():
        for column, value in enumerate(values, 4):
            if isinstance(value, tuple):
                value, sheet.cell(rows[item], column).number_format = value
            sheet.cell(rows[item], column).value = value
    if change:
        change(sheet, rows)
    book.save(path := study.parent / f"{name or expert} back.xlsx")
    return path


def collect(study, *forms_and_options, to="out.xlsx", exits=0):
    done = cmcore("collect", study, *forms_and_options, "-o", study.parent / to, exits=exits)
    assert (study.parent / to).exists() == ("Wrote" in done.stderr)
    return study.parent / to, done.stdout + done.stderr


def parts(path):
    with ZipFile(path) as package:
        return {name: package.read(name).decode("latin-1") for name in package.namelist()}


def repack(path, changed):
    with ZipFile(path, "w") as package:
        for name, text in changed.items():
            package.writestr(name, text.encode("latin-1"))


def shown(*points):
    return [(value / 100, "0%") for value in points]


@pytest.fixture
def study(tmp_path):
    return sent(tmp_path, analysts_book())


def test_the_analysts_work_and_every_remark_outlive_two_collects(study):
    def remark(sheet, rows):
        sheet.cell(rows["S1"], 9, "=not a formula").data_type = "s"
        sheet.cell(rows["S2"], 5).comment = Comment("in thousands", "")
        sheet.cell(rows["T1"], 11, "Private name 1 knows more")
        sheet["B10"], sheet["D11"], sheet["E1"] = "All for a dry year", "see my mail", "Hurried"
        sheet.parent["Instructions"]["C2"] = "Unclear"
        sheet.parent.create_sheet("Workings")["A1"] = 17

    form = answer(study, "A", change=remark)
    first, said = collect(study, form, to="first.xlsx")
    assert "Expert 'A' remarks on item 'S2': in thousands" in said
    assert "Remarks, to read on the sheet Expert remarks: 8." in said
    edited(first, first, {"Expert remarks!E1": "Done", "Expert remarks!E2": "phoned"})
    other = answer(study, "B", change=lambda sheet, rows: sheet.cell(rows["S3"], 9, "A guess"))
    second, _ = collect(first, form, other)
    rows = sheet_rows(second, "Expert remarks")
    assert rows[1][4] == "phoned"
    assert len(rows) == 10
    assert {(row[0], row[1], row[3]) for row in rows[1:]} == {
        ("A", "S1", "=not a formula"),
        ("A", "S2", "in thousands"),
        ("A", "T1", "Private name 1 knows more"),
        *(("A", None, text) for text in ("All for a dry year", "see my mail", "Hurried")),
        *(("A", None, text) for text in ("Unclear", "17")),
        ("B", "S3", "A guess"),
    }
    items = load_workbook(second)["Items"]
    assert (items["E2"].value, items["D2"].comment.text) == ("Archive", "Check this one")
    assert read(second).values.tolist() == [list(map(list, ANSWERS.values()))] * 2
    cmcore("run", second, "--names")
    assert "Private name" not in str(parts(second.with_suffix(".results.xlsx")))


def test_a_threaded_comment_and_a_text_box_are_remarks(study):
    def note(sheet, _):
        sheet["D4"].comment = Comment("[Threaded comment] Your version of Excel ...", "")

    form = answer(study, "A", change=note)
    own, relations = parts(form), "xl/worksheets/_rels/sheet2.xml.rels"
    own[relations] = own[relations].replace(
        "</Relationships>",
        '<Relationship Id="t" Target="../threadedComments/t.xml" Type="http://schemas.microsoft'
        '.com/office/2017/10/relationships/threadedComment"/><Relationship Id="d" Target="../d.xml"'
        ' Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/drawing"/>'
        "</Relationships>",
    )
    thread = '<threadedComment ref="D4"><text>{}</text></threadedComment>'
    both = thread.format("Per year?") + thread.format("Yes")
    own["xl/threadedComments/t.xml"] = f"<ThreadedComments>{both}</ThreadedComments>"
    own["xl/d.xml"] = "<wsDr><sp><txBody><p><r><t>Boxed</t></r></p></txBody></sp></wsDr>"
    repack(form, own)
    assert [row[2:] for row in sheet_rows(collect(study, form)[0], "Expert remarks")[1:]] == [
        ("Note on Questions!D4", "Per year?"),
        ("Note on Questions!D4", "Yes"),
        ("Text box on Questions", "Boxed"),
    ]


def test_formulas_charts_and_tables_are_kept_and_libreoffice_brings_them_up_to_date(tmp_path):
    book = analysts_book()
    answers, own = book["Assessments"], book.create_sheet("Mine")
    answers.append(["B", "S1", 1, "=2*2", 9, "=E2-C2"])
    answers.append(["A", "S1", None, None, None, "=E3-C3"])
    answers["F1"], answers["C3"].font = "Spread", Font(bold=True)
    answers.add_table(Table(displayName="Answers", ref="A1:F3"))
    book["Items"]["D2"] = "=Sums!A1"
    book.create_sheet("Sums")["A1"] = "=3*4"
    own["A1"], own["A2"] = "=SUM(Assessments!D:D)", "=A1+1"
    (chart := BarChart()).add_data(Reference(own, 1, 1, 1, 2))
    own.add_chart(chart)
    book.save(tmp_path / "study.xlsx")
    (study,) = resaved([tmp_path / "study.xlsx"], tmp_path / "saved")
    cmcore("forms", study, "-o", study.parent / "forms")
    form = answer(study, "A", change=lambda sheet, rows: sheet.cell(rows["S3"], 9, "A guess"))
    output, said = collect(study, form)
    assert "new workbook" not in said
    before, after = parts(study), parts(output)
    assert [after[name] == before[name] for name in before if "charts/chart" in name] == [True]
    formulas = load_workbook(output)["Assessments"]
    assert (formulas["F3"].value, formulas["C3"].font.b) == ("=E3-C3", True)
    assert formulas.tables["Answers"].ref == "A1:F6"
    assert load_workbook(output, read_only=True)["Assessments"].calculate_dimension() == "A1:F6"
    assert (sheet_rows(output, "Sums"), read(output).items[0].realization) == ([(12,)], 12)
    assert sheet_rows(output, "Mine") == [(None,), (None,)], "no stale value is stored"
    (opened,) = resaved([output], tmp_path / "opened")
    assert sheet_rows(opened, "Mine") == [(83,), (84,)]
    assert sheet_rows(opened, "Assessments")[2] == ("A", "S1", 5, 11, 20, 15)
    assert sheet_rows(opened, "Expert remarks")[1] == ("A", "S3", "Comment", "A guess")
    assert read(opened) == read(output)


def test_own_formulas_on_any_sheet_follow_the_answers(tmp_path):
    """Also beside the study's columns, and on a sheet that is named like a result."""
    book = analysts_book()
    answers, experts, items = book["Assessments"], book["Experts"], book["Items"]
    items["D1"], answers["F1"] = "Looked up", "Realization"
    for row, item in enumerate(ANSWERS, 2):
        found = f"VLOOKUP(B{row},Items!A:D,4,FALSE)"
        answers.append(["A", item, None, None, None, f'=IF({found}=0,"",{found})'])
    experts["B1"], experts["B2"] = "Answered", "=COUNT(Assessments!D:D)"
    items["F1"], items["F2"] = "So far", "=SUMIF(Assessments!B:B,A2,Assessments!D:D)"
    book.create_sheet("Weights")["A1"] = "=Experts!B2*10"
    book.save(tmp_path / "study.xlsx")
    (study,) = resaved([tmp_path / "study.xlsx"], tmp_path / "saved")
    cmcore("forms", study, "-o", study.parent / "forms")
    first, said = collect(study, answer(study, "A"), to="first.xlsx")
    output, said_next = collect(first, answer(study, "B"))
    assert "new workbook" not in said + said_next
    assert "this workbook's sheet 'Weights'" in cmcore("run", output).stderr
    (opened,) = resaved([output], tmp_path / "opened")
    assert sheet_rows(opened, "Experts")[1] == ("A", 8)
    assert sheet_rows(opened, "Items")[1][-1] == 22
    assert sheet_rows(opened, "Weights") == [(80,)]


def test_a_formulas_stored_text_that_ends_in_a_space_is_forgotten_whole(tmp_path):
    book = analysts_book()
    book.create_sheet("Mine")["A1"] = '=Assessments!A2&" "'
    stored = parts(study := sent(tmp_path, book))
    cell = '<c r="A1" t="str">\\1<v xml:space="preserve">none </v>'
    sheet = "xl/worksheets/sheet4.xml"
    stored[sheet], count = re.subn(r'<c r="A1">(<f>.*</f>)<v ?(/>|></v>)', cell, stored[sheet])
    repack(study, stored)
    output, _ = collect(study, answer(study, "A"))
    assert (count, sheet_rows(output, "Mine")) == (1, [(None,)])


def test_no_feedback_shows_the_realizations_to_one_who_is_yet_to_answer(study):
    output, _ = collect(study, answer(study, "A"))
    said = cmcore("report", output, "--expert", "B", exits=1).stderr
    assert "Expert 'B' has not answered yet, and feedback shows the realizations." in said
    assert not list(study.parent.glob("*.html"))


def test_earlier_results_in_the_copy_say_that_they_are_out_of_date(study):
    first, _ = collect(study, answer(study, "A"), answer(study, "B"), to="first.xlsx")
    cmcore("run", first, "-o", results := study.parent / "results.xlsx")
    output, _ = collect(results, answer(study, "A", T1=(1, 2, 3)), "--replace")
    assert sheet_rows(results, "Scores")[1][0].startswith("Up to date")
    for path in (output, *resaved([output], study.parent / "opened")):
        assert sheet_rows(path, "Scores")[1][0].startswith("Out of date")
        assert "Up to date" not in str(sheet_rows(path, "Start"))
    before, after = parts(results), parts(output)
    assert {after[name] == before[name] for name in before if "charts/chart" in name} == {True}
    assert "may hold someone's work" in cmcore("run", first, "-o", output, exits=1).stderr


def test_the_copy_tells_no_folder_and_not_who_saved_it(study):
    own = parts(study)
    own["docProps/core.xml"] = own["docProps/core.xml"].replace(">openpyxl<", ">Private name 1<")
    own["xl/workbook.xml"] = own["xl/workbook.xml"].replace(
        "<bookViews>",
        '<mc:AlternateContent xmlns:mc="m"><mc:Choice Requires="x15"><x15ac:absPath xmlns:x15ac="x"'
        ' url="C:/Private name 1/"/></mc:Choice></mc:AlternateContent><bookViews>',
    )
    assert str(own).count("Private name") == 2
    repack(study, own)
    output, said = collect(study, answer(study, "A", "Private name 2", S1=(3, 2, 4)))
    assert "To mend" in said
    assert "Private name" not in str(parts(output))
    assert ("error", "Assessments!C2:D2") in [row[:2] for row in sheet_rows(output, "Checks")]


def test_macros_stay_in_an_xlsm_and_are_named_if_they_cannot(study):
    with_buttons = study.with_name("buttons.xlsm")
    cmcore("convert", study, plain := study.with_name("plain.xlsx"))
    collect(plain, answer(study, "A"), to=with_buttons.name)
    kept, _ = collect(with_buttons, answer(study, "B"), to="kept.xlsm")
    assert parts(kept)["xl/vbaProject.bin"] == parts(with_buttons)["xl/vbaProject.bin"]
    without, said = collect(with_buttons, answer(study, "B"))
    assert "An .xlsx cannot hold the study's macros, so its buttons do nothing." in said
    assert not re.search("vbaProject.bin|macroEnabled", str(parts(without)))
    assert read(without) == read(kept)


def test_a_file_that_is_not_the_open_study_is_not_copied_and_its_remarks_are_carried(study):
    form = answer(study, "A", change=lambda sheet, rows: sheet.cell(rows["S3"], 9, "A guess"))
    first, _ = collect(study, form, to="first.xlsx")
    unsaved = read(first).with_settings(power=0.5)
    output = study.with_name("out.xlsx")
    collected = collect_forms(unsaved, [answer(study, "B")], output, inputs=[first])
    assert [note.found for note in collected.notes][-2:] == [
        "This is a new workbook, and not a copy of the study's: with the answers in it, it does "
        "not read as the same study.",
        "The output does not have this workbook's unused columns and 1 cell comment.",
    ]
    assert read(output).settings.power == 0.5
    assert sheet_rows(output, "Expert remarks")[1] == ("A", "S3", "Comment", "A guess")


@pytest.mark.parametrize("unit", ["%", "percent of wells"])
def test_where_the_unit_is_percent_every_way_to_write_12_is_12(tmp_path, unit):
    study = sent(tmp_path, analysts_book(unit, percent=True))
    mixed = {"S1": shown(5, 11, 20), "S2": ("20%", "33 %", 50), "S3": (2, *shown(7, 15))}
    merged = read(collect(study, answer(study, "A"), answer(study, "B", **mixed))[0])
    assert merged.values.tolist() == [list(map(list, ANSWERS.values()))] * 2
    assert [item.realization for item in merged.items] == [12, 35, 8, None]
    assert score_experts(merged).calibration.min() > 0.1


def test_12_is_not_shown_as_1200_percent_in_a_cell_that_was_formatted_before(tmp_path):
    book = analysts_book("%")
    book["Assessments"].append(["A", "S1"])
    for cell in book["Assessments"][2][2:5]:
        cell.number_format = "0.0%"
    study = sent(tmp_path, book)
    output, said = collect(study, answer(study, "A"))
    assert "new workbook" not in said
    assert read(output).values[0, 0].tolist() == [5, 11, 20]


def test_a_fraction_shown_as_a_percentage_is_asked_and_kept_so(tmp_path):
    study = sent(tmp_path, analysts_book("share", percent=True))
    hint = sheet_rows(tmp_path / "forms/A.xlsx", "Questions")[1][1]
    assert hint.endswith("Type a percentage with its sign: 12%.")
    typed = {item: shown(*values) for item, values in ANSWERS.items()}
    fractions = answer(study, "B", **typed | {"S1": (0.05, 0.11, 0.2)})
    output, said = collect(study, answer(study, "A", **typed), fractions)
    assert "remarks" not in said and "To mend" not in said
    merged = read(output)
    np.testing.assert_allclose(merged.values * 100, [list(ANSWERS.values())] * 2)
    assert all(item.shown_as_percent for item in merged.items)
    for item, plain in [("S2", (20, 33, 50)), ("T1", (0.5, 1, 2)), ("S3", (0.85, 0.9, 0.95))]:
        other = answer(study, "B", **typed | {item: plain})
        only_a = [] if item == "S3" else [answer(study, "A", **typed)]
        _, said = collect(study, *only_a, other, to=f"{item}.xlsx", exits=1)
        value = plain[1]
        assert f"Item '{item}' is in percentages, and this is a plain {value}, which may" in said


def test_a_percentage_among_plain_numbers_is_refused(study):
    _, said = collect(study, answer(study, "A", S1=shown(5, 11, 20)), exits=1)
    assert "Item 'S1' has a percentage here, and plain numbers in the study." in said


@pytest.mark.parametrize("column", [2, 5])
def test_a_struck_through_answer_is_refused(study, column):
    def strike(sheet, rows):
        sheet.cell(rows["S2"], column).font = Font(strike=True)

    _, said = collect(study, answer(study, "A", change=strike), exits=1)
    assert "The answer of expert 'A' on item 'S2' is struck through." in said


def test_a_hidden_answer_counts_and_is_told(study):
    def hide(sheet, rows):
        sheet.row_dimensions[rows["T1"]].hidden = True

    output, said = collect(study, answer(study, "A", change=hide))
    assert "The answer of expert 'A' on item 'T1' is hidden, and counts." in said
    assert read(output).values[0, 3].tolist() == [10, 28, 45]


@pytest.mark.parametrize(
    ("at_first", "words"),
    [((1, 2, 3), "1, 2, 3"), ((None,) * 3, "no answer"), ((1, 2, None), "1, 2, empty")],
)
def test_a_seed_is_rewritten_only_by_its_own_option(study, at_first, words):
    first, _ = collect(study, answer(study, "A", S1=at_first), to="first.xlsx")
    later = answer(study, "A", S1=(11, 12, 13), T1=(1, 2, 3))
    told = (
        f"Expert 'A' first gave {words} on the seed 'S1', and now gives 11, 12, 13. That is not "
        "taken: they may have seen its realization since."
    )
    _, said = collect(first, later, "--replace", exits=1)
    assert f"{told} Add --keep-seeds to take only the targets, or else --replace-seeds." in said
    for n, (options, seed, target) in enumerate(
        [
            ([], at_first, (10, 28, 45)),
            (["--replace", "--keep-seeds"], at_first, (1, 2, 3)),
            (["--replace-seeds"], (11, 12, 13), (10, 28, 45)),
        ]
    ):
        output, said = collect(first, later, *options, to=f"{n}.xlsx")
        rows = {row[1]: row[2:] for row in sheet_rows(output, "Assessments")}
        assert (rows.get("S1", (None,) * 3), rows["T1"]) == (seed, target)
        assert (told in said) == (seed == at_first)


def test_a_seed_filled_in_on_one_of_two_forms_is_refused(study):
    forms = answer(study, "A", "first", S1=(None,) * 3), answer(study, "A", "later")
    assert "are both from expert 'A', and differ on 'S1'." in collect(study, *forms, exits=1)[1]
