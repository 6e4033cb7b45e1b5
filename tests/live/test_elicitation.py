"""The buttons of an elicitation. Collect fills the open study, and overwrites nothing."""

import shutil
from dataclasses import replace

import pytest

import cmcore
from cmcore.forms.merging import merge_forms
from cmcore.forms.sending import write_forms
from tests.elicitation import BLANK, belief, filled
from tests.live.studies import saved
from tests.needs import ROOT
from tests.office import edited

TWO = BLANK.without(["E1", "E2", "E5"])


def returned(folder, study=TWO, expert="E3", **rows):
    (back := folder / "Private folder").mkdir(exist_ok=True)
    form = write_forms(study, folder / "sent", force=True).files[expert]
    return filled(form, to=back / form.name, **rows).parent


def saved_study(book, folder):
    book.save(path := folder / "as saved.xlsx")
    return cmcore.read(path)


def test_collect_fills_the_open_study_around_the_analysts_own_work(program, tmp_path):
    book = program.open(saved(TWO, tmp_path))
    book.set("Assessments", "F1", [["Mine"], ["Not saved yet"], ['=""']])
    book.set("Assessments", "C3", '=""')
    folder = returned(tmp_path, T1=(1, 2, 3, "=1+1"))
    edited(folder / "E3.xlsx", folder / "E3.xlsx", {"Questions!K5": "Hurried"})
    returned(tmp_path, expert="E4", S1=("about 3", 4, 5))
    for _ in range(2):
        program.click("Collect", folder)
        rows = book.rows("Assessments")
        assert rows[0][5:] == ["Mine", "Rationale"]
        assert rows[1] == ["E3", "S1", *belief("E3", "S1"), "Not saved yet"]
        assert rows[5] == ["E3", "T1", 1, 2, 3, None, "=1+1"]
        assert rows[18:] == [["E3", "S2", *belief("E3", "S2")]]
        assert [row[3] for row in book.rows("Expert remarks")] == ["Remark", "Hurried"]
    assert book.formula("Assessments", "C3") == book.formula("Assessments", "F3") == '=""'
    assert program.warnings[0].startswith(
        "Forms from: E3.\nNot taken, until mended and collected again: E4.xlsx.\n"
        "Answers taken: 9.\nRationales taken: 1.\n"
    )
    assert "E4.xlsx, Questions!F" in str(book.rows("Checks"))
    assert "Private folder" not in str(book.rows("Checks"))


def test_answers_go_to_no_row_that_was_edited_while_the_forms_were_read(
    excel, tmp_path, monkeypatch
):
    def merge_while_the_analyst_types(*arguments):
        book.set("Assessments", "A2", [["E4", "T1", 7]])
        return merge_forms(*arguments)

    book = excel.open(saved(TWO, tmp_path))
    monkeypatch.setattr("cmcore.forms.merging.merge_forms", merge_while_the_analyst_types)
    excel.click("Collect", returned(tmp_path))
    assert "edited while the forms were read, so no answer was added." in excel.warnings[0]
    assert [row for row in book.rows("Assessments")[1:] if row[2:]] == [["E4", "T1", 7]]


def test_only_fractions_that_come_as_percentages_are_shown_so(program, tmp_path):
    study = replace(TWO, items=tuple(replace(i, unit="") if i.id == "T2" else i for i in TWO.items))
    book, program.paints = program.open(saved(study, tmp_path)), True
    book.format("Assessments", "C2:E2", "0%")
    program.click("Collect", returned(tmp_path, study, T2=("5%", "12%", "30%")))
    merged = saved_study(book, tmp_path)
    assert merged.replies("E3", "T2")[0].values == (0.05, 0.12, 0.3)
    assert [item.id for item in merged.items if item.shown_as_percent] == ["T2"]


@pytest.mark.parametrize("has_own_shares", [False, True])
def test_a_later_round_makes_a_workbook_of_format_1_one_of_format_2(
    libreoffice, tmp_path, has_own_shares
):
    # The stand-in for Excel cannot search the array formulas of this workbook.
    program = libreoffice
    old = cmcore.read(path := shutil.copy(ROOT / "tests/released/format-1.xlsx", tmp_path))
    form = write_forms(old, tmp_path / "sent", round=2).files["E2"]
    answer = {f"Questions!{letter}4": value for value, letter in enumerate("FGH", 1)}
    (tmp_path / "back").mkdir()
    edited(form, tmp_path / "back/E2.xlsx", answer)
    book = program.open(tmp_path / "format-1.xlsx")
    if has_own_shares:
        book.set("Items", "J1", [["Shares"], ["mine"]])
    before = book.rows("Assessments")
    program.click("Collect", tmp_path / "back")
    (version,) = (row[1] for row in book.rows("Settings") if row[:1] == ["format_version"])
    if has_own_shares:
        assert "your own column or sheet at Items!J1" in program.warnings[0]
        assert (version, book.rows("Assessments")) == (1, before)
        return
    assert not program.warnings
    header, *rows, added = book.rows("Assessments")
    assert (version, header[5:], rows, added[2:]) == (2, ["Round"], before[1:], [1, 2, 3, 2])
    assert saved_study(book, tmp_path).as_of(1) == cmcore.read(path)


def test_no_realization_goes_out_while_an_expert_owes_the_seeds(excel, tmp_path):
    excel.open(saved(TWO, tmp_path))
    excel.click("Next round", tmp_path / "early")
    assert "no answers of round 1, so round 2 cannot start" in excel.warnings.pop()
    excel.click("Collect", returned(tmp_path))
    excel.click("Final feedback", tmp_path / "early")
    assert "the seeds are still to be answered by E4." in excel.warnings.pop()
    assert not (tmp_path / "early").exists()
