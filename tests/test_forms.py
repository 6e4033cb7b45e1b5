import re
from dataclasses import replace

import numpy as np
import pytest
from openpyxl import load_workbook

import cmcore
from cmcore.forms.merging import merge_forms
from cmcore.forms.sending import write_forms
from cmcore.jobs.example import example_study
from cmcore.sheets.page import Formula, Page
from cmcore.study.study import Expert
from cmcore.xlsx.pages import add_page, new_workbook
from tests.commands import cmcore as command
from tests.office import edited, parts, resaved, sheet_rows

FULL = example_study()
BLANK = replace(FULL, values=FULL.values * np.nan)


def filled(form, expert):
    book = load_workbook(form)
    questions = [item.question for item in FULL.items]
    for row in book["Questions"].iter_rows(min_row=4):
        answer = FULL.values[FULL.expert_ids.index(expert), questions.index(row[1].value)]
        for cell, value in zip(row[5:8], answer, strict=True):
            cell.value = value
    book.save(form)
    return form


@pytest.fixture(scope="module")
def returned(tmp_path_factory):
    files = write_forms(BLANK, tmp_path_factory.mktemp("forms")).files
    return [filled(path, expert) for expert, path in files.items()]


def changed(form, folder, **cells):
    return edited(form, folder / "back.xlsx", {f"Questions!{k}": v for k, v in cells.items()})


def with_item(study, position, **fields):
    items = list(study.items)
    items[position] = replace(items[position], **fields)
    return replace(study, items=tuple(items))


def test_a_form_is_the_same_whatever_the_secrets_are(tmp_path):
    items = [
        replace(item, id=f"X{n}", realization=None if item.realization else 0.5)
        for n, item in enumerate(reversed(FULL.items))
    ]
    other = replace(
        FULL,
        experts=(Expert("E1"), Expert("Z")),
        items=tuple(items),
        values=np.ones((2, len(items), 3)),
    )
    one, two = (write_forms(s, tmp_path / n).files["E1"] for s, n in [(FULL, "a"), (other, "b")])
    assert parts(one) == parts(two)
    assert not any("vba" in name.lower() for name in parts(one))


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"question": " "}, "has no Question"),
        ({"question": FULL.items[1].question, "unit": "h"}, "same Question"),
        ({"id": "CAL01", "question": "cal01: how much?"}, "'CAL01' in its wording"),
    ],
)
def test_wording_that_cannot_go_out(fields, words, tmp_path):
    with pytest.raises(cmcore.StudyError, match=words):
        write_forms(with_item(BLANK, 0, **fields), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("question", ["Seed question: flow?", "S01. Flow?", "Flow (was 2840)?"])
def test_wording_that_may_tell_goes_out_only_if_confirmed(question, tmp_path):
    study = with_item(BLANK.without(experts=FULL.expert_ids[1:]), 0, question=question)
    with pytest.raises(cmcore.StudyError, match=r'may give away a seed.*add "wording of S01"'):
        write_forms(study, tmp_path)
    assert not list(tmp_path.iterdir())
    assert len(write_forms(study.with_settings(confirmed="wording of S01"), tmp_path).notes) == 1


def test_experts_with_only_names_get_no_forms_but_their_earlier_ones_are_read(returned, tmp_path):
    (path := tmp_path / "named.csv").write_text(
        "Name,Item,Question,5%,50%,95%\nPrivate name 1,Q,How far?,1,2,3\n"
    )
    said = command("forms", path, "-o", tmp_path / "forms", exits=1).stderr
    assert "The experts have names but no ids, so a form could come back as another's." in said
    named = replace(BLANK, experts=(Expert("X", "Private name 1"), *BLANK.experts[1:]))
    form = changed(returned[0], tmp_path, B1="Private name 1")
    assert merge_forms(named, [form]).returned == ["X"]


def test_file_names_stay_apart_and_nothing_is_replaced(tmp_path):
    experts = tuple(map(Expert, ["a/b", "A_B", "../x", "CON"]))
    study = replace(BLANK, experts=experts, values=BLANK.values[:4])
    (tmp_path / "_CON.xlsx").write_text("mine")
    with pytest.raises(cmcore.StudyError, match="exists already"):
        write_forms(study, tmp_path)
    assert len(list(tmp_path.iterdir())) == 1
    write_forms(study, tmp_path, force=True)
    assert len({path.name.lower() for path in tmp_path.glob("*.xlsx")}) == 4


def test_libreoffice_evaluates_the_validation_and_keeps_the_answers(returned, tmp_path):
    rules = load_workbook(returned[0])["Questions"].data_validations.dataValidation
    middle = next(rule for rule in rules if "G4" in rule.sqref)
    assert (middle.errorStyle, middle.showErrorMessage) == ("stop", True)
    cases = {
        (0, 9, 1, 2, 3): 1,
        (None, None, None, -2, None): 1,
        (0, 9, 2, 2, 3): 0,
        (0, 9, 1, 4, 3): 0,
        (0, 9, None, 9, None): 0,
        (0, 9, None, -1, 3): 0,
        (0, 9, 1, "two", 3): 0,
    }
    rows = [
        [Formula(f"=IF({middle.formula1.replace('4', str(n))},1,0)"), None, None, *case]
        for n, case in enumerate(cases, 1)
    ]
    with new_workbook(tmp_path / "rule.xlsx") as book:
        add_page(book, Page("Rule", rows))
    rule, form = resaved([tmp_path / "rule.xlsx", returned[0]], tmp_path / "saved")
    assert [row[0] for row in sheet_rows(rule, "Rule")] == list(cases.values())
    np.testing.assert_array_equal(merge_forms(BLANK, [form]).study.values[0], FULL.values[0])


def test_commands_merge_after_items_were_reordered_and_renamed(tmp_path):
    cmcore.write(BLANK, tmp_path / "study.xlsx")
    command("forms", tmp_path / "study.xlsx", "-o", tmp_path / "forms")
    forms = [filled(tmp_path / "forms" / f"{id_}.xlsx", id_) for id_ in FULL.expert_ids[:-1]]
    items = tuple(replace(a, id=b.id) for a, b in zip(FULL.items[::-1], FULL.items, strict=True))
    cmcore.write(replace(BLANK, items=items), tmp_path / "later.xlsx")
    result = command("collect", tmp_path / "later.xlsx", *forms, "-o", tmp_path / "out.xlsx")
    assert "Still missing: E8." in result.stdout
    merged = cmcore.read(tmp_path / "out.xlsx")
    np.testing.assert_array_equal(merged.values[:-1], FULL.values[:-1, ::-1])


def test_an_answer_is_replaced_only_when_asked_and_never_cleared(returned, tmp_path):
    form = changed(returned[0], tmp_path, F4=1, G4="2,5", H4=3, F5=None, G5=None, H5=None, K5="Hm")
    kept = merge_forms(FULL, [form])
    replaced = merge_forms(FULL, [form], replace=True, replace_seeds=True)
    assert (kept.study, kept.taken, kept.kept) == (FULL, [], replaced.taken)
    differs = (abs(replaced.study.values - FULL.values) > 0).any(axis=2)
    assert replaced.study.values[differs].tolist() == [[1, 2.5, 3]]
    assert np.isnan(replaced.study.values).sum() == np.isnan(FULL.values).sum()
    assert any(note.found.endswith("Hm") for note in kept.notes)


def test_a_pasted_fault_is_taken_and_named_at_its_cell(returned, tmp_path):
    collected = merge_forms(BLANK, [changed(returned[0], tmp_path, F4=3, G4=2, H4=4)])
    assert [fault.place.cells for fault in collected.faults] == ["F4:G4"]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ({"B4": "Something else"}, "B4: No item has the question"),
        ({"B4": None}, "B4: This row has numbers, but no question"),
        ({"C4": "km"}, "C4: The unit is 'km'"),
        ({"B5": FULL.items[-1].question}, "also answered in row 4"),
        ({"F4": "about 5"}, "F4.*about 5"),
        ({"F4": "=1+1"}, "F4"),
        ({"B1": "E99"}, "no expert 'E99'"),
        ({"B1": "E2"}, "both from expert 'E2'"),
        ({"D1": "two"}, "D1: The form does not say of which round"),
        ({"F4": "n/a"}, "F4.*n/a"),
        ({"F4": "8 furlongs"}, "F4.*8 furlongs"),
        ({"F3": "10%"}, "levels 10%, 50% and 95%"),
    ],
)
def test_nothing_is_guessed_and_a_bad_form_holds_up_no_other(cells, words, returned, tmp_path):
    collected = merge_forms(BLANK, [changed(returned[0], tmp_path, **cells), *returned[1:3]])
    assert re.search(words, "\n".join(map(str, collected.refused)))
    assert collected.returned == (["E3"] if cells.get("B1") == "E2" else ["E2", "E3"])
    assert np.isnan(collected.study.values[0]).all()
    np.testing.assert_array_equal(collected.study.values[2], FULL.values[2])


def test_a_form_sent_back_empty_leaves_its_expert_missing(returned, tmp_path):
    empty = write_forms(BLANK.without(experts=FULL.expert_ids[1:]), tmp_path).files["E1"]
    collected = merge_forms(BLANK, [empty, *returned[1:]])
    assert collected.missing == ["E1"]
    assert "'E1' is empty" in collected.notes[0].found
