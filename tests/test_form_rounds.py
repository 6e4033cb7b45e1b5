"""Forms of a later round or of one part: what they show, and how they come back."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import cmcore
from cmcore.forms.merging import merge_forms
from cmcore.forms.sending import write_forms
from tests.commands import cmcore as command
from tests.elicitation import BLANK, belief, filled, rows_of
from tests.needs import ROOT
from tests.office import edited, parts, sheet_rows


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    files = write_forms(BLANK, tmp_path_factory.mktemp("first")).files
    return {expert: filled(path) for expert, path in files.items()}


@pytest.fixture(scope="module")
def study(first):
    """E5 is late."""
    return merge_forms(BLANK, list(first.values())[:4]).study


@pytest.fixture(scope="module")
def second(study, tmp_path_factory):
    return write_forms(study, tmp_path_factory.mktemp("second"), round=2).files


def shown(form, label):
    """The numbers of the rows with this label, by the item that they stand under."""
    rows, found, item = {row: id_ for id_, row in rows_of(form).items()}, {}, None
    for number, row in enumerate(sheet_rows(form, "Questions"), 1):
        item = rows.get(number, item)
        if row[0] == label:
            found[item] = row[5:8]
    return found


def rounds(study, expert, item):
    return {reply.round: reply.values for reply in study.replies(expert, item)}


def test_a_later_round_shows_the_own_answers_and_a_pool_that_is_no_ones(study, second):
    form = second["E3"]
    assert shown(form, "You") == {item: belief("E3", item) for item in BLANK.target_ids}
    assert list(rows_of(form)) == list(BLANK.target_ids)
    # Only one other expert has answered the shares.
    pools = shown(form, "Panel")
    assert list(pools) == ["T1", "T2"]
    expected = cmcore.decision_maker(study, weights="equal").quantiles
    for item, pool in pools.items():
        np.testing.assert_allclose(pool, expected.loc[item], rtol=5e-3)
    cells = {cell for row in sheet_rows(form, "Questions") for cell in row[5:8]}
    assert cells.isdisjoint({*belief("E4", "T3"), *belief("E4", "T4"), *belief("E1", "T2")})


def test_a_later_form_is_the_same_whatever_the_secrets_are(study, second, tmp_path):
    """E4's shares have one other answer, E3's. Only T1 shows a pool."""
    values = study.values * 1.01
    values[:, study.item_ids.index("T1")] = study.values[:, study.item_ids.index("T1")]
    targets = [study.item_ids.index(id_) for id_ in study.target_ids]
    values[3, targets] = study.values[3, targets]
    other = replace(
        study,
        values=values,
        experts=tuple(replace(expert, name=f"Name of {expert.id}") for expert in study.experts),
        items=tuple(replace(i, realization=i.realization and 77) for i in study.items),
    )
    (reply,) = other.replies("E3", "T1")
    other = other.with_replies({("E3", "T1"): [replace(reply, rationale="Private")]})
    assert parts(write_forms(other, tmp_path, round=2).files["E4"]) == parts(second["E4"])


def test_an_answer_from_outside_a_panel_is_no_part_of_its_pool(study, second, tmp_path):
    values = study.values.copy()
    values[3, study.item_ids.index("T2")] = (1e3, 1e4, 1e5)
    files = write_forms(replace(study, values=values), tmp_path, round=2).files
    assert shown(files["E1"], "Panel") == shown(second["E1"], "Panel")


def test_a_late_expert_gets_the_seeds_and_no_pool_that_would_mark_the_targets(
    study, first, tmp_path
):
    sent = write_forms(study, tmp_path, round=2)
    assert rows_of(sent.files["E5"]) == rows_of(first["E5"])
    assert not shown(sent.files["E5"], "Panel")
    assert [note.found for note in sent.notes] == [
        "Late experts get a first form, with the seeds and without the panel's answers: E5."
    ]


def test_every_round_is_kept_in_whatever_order_the_forms_come(study, first, second, tmp_path):
    cmcore.write(study, path := tmp_path / "study.xlsx")
    later = [filled(second[id_], 2, to=tmp_path / f"{id_}.xlsx") for id_ in ("E1", "E5")]
    said = command("collect", path, *later, "-o", two := tmp_path / "two.xlsx", "--replace")
    assert "Answers taken: 10 in round 2." in said.stdout
    assert "new workbook" not in said.stderr
    assert cmcore.read(two).as_of(1) == study
    late = command("collect", two, first["E5"], *later, "-o", last := tmp_path / "last.xlsx")
    assert "Answers taken: 4 in round 1." in late.stdout
    assert "Answers to seeds not taken, as the first form counts: 4." in late.stdout
    merged = cmcore.read(last)
    assert rounds(merged, "E5", "T1") == {n: belief("E5", "T1", n) for n in (1, 2)}
    assert rounds(merged, "E5", "S1") == {2: belief("E5", "S1", 2)}
    together = merge_forms(study, [later[1], first["E5"]]).study
    assert rounds(together, "E5", "S1") == {1: belief("E5", "S1")}
    assert rounds(together, "E5", "T1") == rounds(merged, "E5", "T1")


def test_a_later_round_is_the_same_whatever_the_setting_round_is(study, second, tmp_path):
    form = filled(second["E1"], 2, to=tmp_path / "back.xlsx")
    collected = merge_forms(study.with_settings(round=1), [form])
    assert "The setting round is 1, so results leave out the later answers." in collected.summary
    third = write_forms(later := collected.study, tmp_path, round=3).files["E1"]
    assert shown(third, "You")["T1"] == belief("E1", "T1", 2)
    with pytest.raises(cmcore.StudyError, match=r"no answers of round 3.*Collect round 3 first"):
        write_forms(later, tmp_path, round=4)


def test_part_of_a_new_answer_does_not_undo_the_last(study, second, tmp_path):
    form = filled(second["E1"], 2, to=tmp_path / "back.xlsx", T1=(None, None, 30))
    with pytest.raises(cmcore.StudyError, match=r"F5:G5: Expert 'E1' gives only part of a new"):
        merge_forms(study, [form])


def test_a_form_without_its_round_is_not_taken_for_the_first(study, second, tmp_path):
    form = edited(second["E1"], tmp_path / "a.xlsx", {"Questions!C1": None, "Questions!D1": None})
    with pytest.raises(cmcore.StudyError, match="does not say of which round"):
        merge_forms(study, [form])


def test_a_later_round_does_not_go_into_a_copy_that_lacks_the_first(first, second, tmp_path):
    later = filled(second["E1"], 2, to=tmp_path / "back.xlsx")
    with pytest.raises(cmcore.StudyError, match="of round 2, and the study has no answers of ro"):
        merge_forms(BLANK, [later])
    assert list(rounds(merge_forms(BLANK, [later, first["E1"]]).study, "E1", "T1")) == [1, 2]


def test_a_colleagues_copy_under_ones_own_name_goes_to_neither(first, tmp_path):
    collected = merge_forms(BLANK, [first["E3"], shutil.copy(first["E1"], tmp_path / "E2.xlsx")])
    assert collected.returned == ["E3"]
    assert collected.refused[0].found == "The file is named after expert 'E2', but says 'E1'."


def test_the_last_answer_is_not_taken_for_a_new_one_however_its_row_starts(study, second, tmp_path):
    form = edited(second["E1"], tmp_path / "back.xlsx", {"Questions!A7": " YOU "})
    collected = merge_forms(study, [form])
    assert (collected.changes, collected.remarks) == ([], [])


def test_an_answer_pasted_over_the_last_one_is_told(study, second, tmp_path):
    form = edited(second["E1"], tmp_path / "back.xlsx", {"Questions!H7": 33})
    collected = merge_forms(study, [form])
    assert collected.study == study
    assert [n.place.cells for n in collected.notes if n.code == "last_answer_changed"] == ["row 7"]


def test_the_seeds_may_follow_the_targets_once(tmp_path):
    cmcore.write(BLANK, path := tmp_path / "study.xlsx")
    for part, ids in [("targets", ["T1", "T2"]), ("seeds", ["S1", "S2", "S3", "S4"])]:
        command("forms", path, "-o", tmp_path / part, "--only", part)
        assert sorted(rows_of(filled(tmp_path / part / "E1.xlsx"))) == ids
    half = merge_forms(BLANK, [tmp_path / "targets/E1.xlsx"])
    assert [n.found for n in half.notes] == [
        "Expert 'E1' is yet to be asked 'S1', 'S2', 'S3' and 'S4'."
    ]
    whole = merge_forms(half.study, [seeds := tmp_path / "seeds/E1.xlsx"])
    assert (len(whole.taken), whole.notes) == (4, [])
    assert len(merge_forms(whole.study, [filled(seeds, 2)]).kept_seeds) == 4


def test_a_rationale_that_the_study_does_not_take_is_a_remark(study, first, tmp_path):
    rows = {"T1": (*belief("E1", "T1"), "Sand"), "T2": (1, 2, 3, "Pumps")}
    rows["S1"] = (*belief("E1", "S1"), "I knew it")
    collected = merge_forms(study, [form := filled(first["E1"], to=tmp_path / "a.xlsx", **rows)])
    assert [(c.pair[1], c.new.rationale) for c in collected.changes] == [("T1", "Sand")]
    assert {remark.text for remark in collected.remarks} == {"Pumps", "I knew it"}
    (reply,) = collected.study.replies("E1", "T1")
    own = collected.study.with_replies({("E1", "T1"): [replace(reply, rationale="Edited")]})
    assert merge_forms(own, [form]).study == own


def test_a_copy_of_a_format_1_workbook_gains_the_columns_and_the_format(tmp_path):
    old = cmcore.read(path := shutil.copy(ROOT / "tests/released/format-1.xlsx", tmp_path))
    form = write_forms(old, tmp_path / "forms", round=2).files["E2"]
    cells = dict(zip("FGHJ", [1, 2, 3, "- 1 less"], strict=True))
    edited(form, form, {f"Questions!{letter}4": value for letter, value in cells.items()})
    said = command("collect", path, form, "-o", output := tmp_path / "out.xlsx")
    assert "new workbook" not in said.stderr
    header, *_, added = sheet_rows(output, "Assessments")
    assert (header[5:], added[2:]) == (("Round", "Rationale"), (1, 2, 3, 2, "- 1 less"))
    assert ("format_version", 2) in [row[:2] for row in sheet_rows(output, "Settings")]
    assert cmcore.read(output).as_of(1) == old
