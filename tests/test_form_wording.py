"""What a form says and in which order, and how its questions are found again after rewording."""

from dataclasses import replace

import numpy as np
import pytest
from openpyxl import load_workbook

import cmcore
from cmcore.forms.matching import Asked, Matcher
from cmcore.forms.merging import merge_forms
from cmcore.forms.sending import write_forms
from cmcore.study.study import Item
from tests.commands import cmcore as command
from tests.elicitation import BLANK, BREACH, BRIEFING, CAUSES, belief, filled, rows_of
from tests.office import edited, sheet_rows

ONE = BLANK.without(["E1", "E2", "E4", "E5"])


def changed(study=ONE, **fields_by_item):
    items = (replace(item, **fields_by_item.get(item.id, {})) for item in study.items)
    return replace(study, items=tuple(items))


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    files = write_forms(BLANK, tmp_path_factory.mktemp("forms")).files
    return {expert: filled(path) for expert, path in files.items()}


def test_sections_keep_their_order_and_a_form_has_only_its_panels_items(forms):
    rows = sheet_rows(forms["E3"], "Questions")[3:]
    assert [row[1] for row in rows if row[0] == "Section"] == [BREACH, CAUSES, "Other questions"]
    assert [row[0] for row in rows][:10] == [
        *("Section", 1, 2, "Background", 3),
        *("Section", 4, 5, 6, "Sum"),
    ]
    assert list(rows_of(forms["E3"])) == ["S2", "T1", "T2", "T3", "T4", "T5", "S4", "S1", "S3"]
    assert list(rows_of(forms["E1"])) == ["S2", "T1", "T2", "S4", "S1", "S3"]
    said = "\n".join(row[0] for row in sheet_rows(forms["E1"], "Instructions"))
    for words in (BRIEFING, "Your answers are scored.", "Answer: 27 under 5%, 45 under 50%"):
        assert words in said
    collected = merge_forms(BLANK, forms.values())
    assert (collected.notes, collected.missing, collected.remarks) == ([], [], [])


def test_shares_without_a_section_stay_together_and_their_name_is_not_shown(tmp_path):
    study = changed(**{item: {"section": ""} for item in ONE.item_ids})
    form = write_forms(study, tmp_path).files["E3"]
    assert "T3 T4 T5" in " ".join(rows_of(form))
    assert "causes" not in str(sheet_rows(form, "Questions"))


def test_a_form_says_that_shares_add_up_only_of_the_set_that_a_run_scales(tmp_path):
    form = write_forms(changed(T4={"shares": "Causes"}), tmp_path).files["E3"]
    (said,) = (row[1] for row in sheet_rows(form, "Questions") if row[0] == "Sum")
    assert said.startswith("The true values of questions 4 to 6 add up to 100.")
    with pytest.raises(cmcore.StudyError, match="The set of shares 'cause' has only 'T4'"):
        write_forms(changed(T4={"shares": "cause"}), tmp_path)


def test_an_expert_who_is_asked_nothing_gets_no_form_and_is_not_missed(forms, tmp_path):
    study = changed(BLANK, **{item: {"panel": ("river",)} for item in BLANK.item_ids})
    assert list(write_forms(study, tmp_path).files) == ["E1", "E2", "E3"]
    assert merge_forms(study, [forms["E1"]]).missing == ["E2", "E3"]
    with pytest.raises(cmcore.StudyError, match="names the group 'rivr'"):
        write_forms(changed(T2={"panel": ("rivr",)}), tmp_path)


@pytest.mark.parametrize(
    ("study", "words"),
    [
        (changed(S2={"background": "It was 135 m."}), "'S2' has its realization in its Background"),
        (changed(T1={"background": "As the 135 m of old."}), "realization of 'S2' in its Backg"),
        (changed(T1={"question": "Wider than 135?"}), "realization of 'S2' in its wording"),
        (changed(T1={"question": "Since 27% failed?"}), "realization of 'S3' in its wording"),
        (ONE.with_settings(title="Seed questions first"), "title has 'Seed question'"),
        (changed(S1={"section": "Seeds"}), "has 'Seeds' in its Section"),
        (changed(S1={"section": "Part A: calibration"}), "has 'calibration' in its Section"),
        (
            ONE.with_settings(briefing="The last are seed questions."),
            "briefing has 'seed question'",
        ),
        (ONE.with_settings(briefing="27% failed."), "briefing has the realization of 'S3'"),
        (changed(S1={"id": "CAL1"}, T1={"background": "See CAL1"}), "id 'CAL1' in its Background"),
    ],
)
def test_no_text_on_a_form_gives_a_seed_away(study, words, tmp_path):
    with pytest.raises(cmcore.StudyError, match=words):
        write_forms(study, tmp_path)


def test_sections_that_leave_the_seeds_together_are_told(tmp_path):
    (note,) = write_forms(changed(S2={"section": ""}), tmp_path).notes
    assert note.found == "With these sections, all seeds stand together on a form."


@pytest.mark.parametrize(
    ("seeds", "targets", "tells"),
    [
        ("depth width", "flow speed", False),
        ("Q1 Q4", "Q2 Q3", False),
        ("Q1 Q2", "Q3 Q4", True),
        ("S1 S4", "T2 T3", True),
        ("Q1_s Q2_s", "Q1_p Q2_p", True),
        ("CAL01... CAL02...", "flow speed", True),
    ],
)
def test_ids_stand_in_for_questions_unless_they_tell(seeds, targets, tells, tmp_path):
    items = [*(Item(id_, realization=7) for id_ in seeds.split()), *map(Item, targets.split())]
    study = replace(ONE, items=tuple(items), values=ONE.values[:, :4])
    if tells:
        with pytest.raises(cmcore.StudyError, match="have no Question, and"):
            write_forms(study, tmp_path)
        return
    form = write_forms(study, tmp_path).files["E3"]
    edited(form, form, {"Questions!D4": 1, "Questions!E4": 2, "Questions!F4": 3})
    id_ = sheet_rows(form, "Questions")[3][1]
    for later in (study, changed(study, **{id_: {"question": "Entered since"}})):
        assert merge_forms(later, [form]).taken == [("E3", id_)]


@pytest.mark.parametrize(
    "question",
    [
        "How wide, in your view, was the breach of 1926?",
        "Please give your estimate: how wide was the breach in 1926?",
        "HOW WIDE WAS THE BRAECH IN 1926",
    ],
)
def test_a_plain_rewording_strands_no_form(forms, question):
    study = changed(BLANK, S2={"question": question, "id": "new", "unit": "metres"})
    collected = merge_forms(study, forms.values())
    assert collected.study.replies("E4", "new")[0].values == belief("E4", "S2")
    assert [note.code for note in collected.notes] == ["reworded"]


@pytest.mark.parametrize(
    "question",
    [
        "How deep was the breach of 1926?",
        "How wide was the breach of 1953?",
        "How wide was the breach of 1926 after 3 days?",
        "How wide was the breach of 1926, in thousands?",
        "How wide was the second breach of 1926?",
        "How wide was the breach of 1926 on average?",
        "What was the size of the hole?",
        "How wide was the breach of 1926, at the crest?",
        "How wide was the northern breach of 1926?",
        "How wide was the beach of 1926?",
        "How wide was the breach?",
    ],
)
def test_what_may_be_another_question_waits_for_the_analysts_word(forms, question):
    study = changed(BLANK, S2={"question": question})
    with pytest.raises(cmcore.StudyError, match="It may now be that of 'S2'") as error:
        merge_forms(study, forms.values())
    (entry,) = (problem.confirmation for problem in error.value.problems)
    assert entry == "S2 was How wide was the breach of 1926?"
    merged = merge_forms(study.with_settings(confirmed=entry), forms.values()).study
    assert merged.replies("E4", "S2")[0].values == belief("E4", "S2")


@pytest.mark.parametrize(
    ("was", "now", "is_same"),
    [
        ("Cost to the goverment", "Cost to the government", True),
        ("Load in 3 years", "Load in 3 yr", True),
        ("Cost (€)", "Cost ($)", False),
        ("Load (mg)", "Load (Mg)", False),
        ("Deaths in the county", "Deaths in the country", False),
        ("Deaths in the country", "Deaths in your country", False),
        ("Deaths in the hospital", "Deaths in the hospitals", False),
    ],
)
def test_only_a_change_that_keeps_the_meaning_needs_no_word(was, now, is_same):
    matcher = Matcher(changed(S2={"question": now}))
    rows = [Asked(was if item.id == "S2" else item.question, item.unit) for item in ONE.items]
    assert bool(matcher.matches(rows, ONE.experts[0])[rows[1]].item) == is_same


def test_a_deleted_items_answer_goes_to_no_other(forms):
    near = {"question": "How wide was the second breach of 1926?", "unit": "m"}
    gone = BLANK.without(items=["S2"])
    for study in [
        changed(gone, T4=near),  # Of another panel.
        changed(BLANK, S2=near, T4=near | {"question": "How wide was the first breach of 1926?"}),
    ]:
        with pytest.raises(cmcore.StudyError, match="No item has the question 'How wide"):
            merge_forms(study, [forms["E1"]])


def test_a_changed_unit_stops_the_forms_reworded_or_not(forms):
    for question in ("How wide was the breach of 1926?", "How wide was the breach in 1926?"):
        study = changed(BLANK, S2={"question": question, "unit": "km"})
        with pytest.raises(cmcore.StudyError, match="The unit is 'm', and item 'S2' has 'km'"):
            merge_forms(study, forms.values())


def test_metres_do_not_pass_for_millions(forms):
    with pytest.raises(cmcore.StudyError, match="The unit is 'm', and item 'S2' has 'M'"):
        merge_forms(changed(BLANK, S2={"unit": "M"}), forms.values())


def test_another_background_waits_for_the_analysts_word(tmp_path):
    asked = changed(BLANK, S2={"background": "At the crest.\n\nAs surveyed  that year."})
    form = filled(write_forms(asked, tmp_path).files["E1"], S2=(90, 110, 130))
    expected = merge_forms(asked, [form]).study.replies("E1", "S2")
    assert expected[0].values == (90, 110, 130)
    for background in "At the foot.\n\nAs surveyed that year.", "":
        study = changed(BLANK, S2={"background": background})
        with pytest.raises(cmcore.StudyError, match="another background than item 'S2' has now"):
            merge_forms(study, [form])
        study = study.with_settings(confirmed="background of S2")
        assert merge_forms(study, [form]).study.replies("E1", "S2") == expected


def test_an_added_background_waits_for_the_analysts_word(forms):
    study = changed(BLANK, S2={"background": "Count the second breach too."})
    with pytest.raises(
        cmcore.StudyError, match="B5: The form has no background here, and item 'S2'"
    ):
        merge_forms(study, [forms["E1"]])
    merged = merge_forms(study.with_settings(confirmed="background of S2"), [forms["E1"]]).study
    assert merged.replies("E1", "S2")[0].values == belief("E1", "S2")


def test_a_row_inserted_above_a_background_does_not_take_it_away(forms, tmp_path):
    book = load_workbook(forms["E1"])
    book["Questions"].insert_rows(rows_of(forms["E1"])["S3"] + 1)
    book.save(path := tmp_path / "E1.xlsx")
    assert ("E1", "S3") in merge_forms(BLANK, [path]).taken


def test_what_is_plain_is_read_and_one_bad_form_is_named(forms, tmp_path):
    cmcore.write(BLANK, study := tmp_path / "study.xlsx")
    plain = {
        "S1": ("4,5 days", "8days", "1 000 d"),
        "S3": ("10%", "25 percent", 40),
        "T1": ("N/A", "n.a.", None),
        "T2": ("-", "-", "-", "No idea"),
    }
    good = filled(forms["E1"], to=tmp_path / "good.xlsx", **plain)
    bad = filled(forms["E2"], to=tmp_path / "bad.xlsx", S1=("1 week", 8, 9))
    (broken := tmp_path / "broken.xlsx").write_text("no workbook")
    said = command("collect", study, good, bad, broken, "-o", tmp_path / "out.xlsx", exits=1)
    assert "collected again: bad.xlsx and broken.xlsx." in said.stdout
    assert "The answer is the text '1 week'." in said.stderr
    merged = cmcore.read(tmp_path / "out.xlsx")
    assert merged.values[0, [0, 2]].tolist() == [[4.5, 8, 1000], [10, 25, 40]]
    assert np.isnan(merged.values[0, 4:]).all() and np.isnan(merged.values[1]).all()
    assert merged.replies("E1", "T2")[0].rationale == "No idea"


def test_a_percentage_is_no_number_of_days_even_on_the_first_form_that_comes(forms, tmp_path):
    odd = filled(forms["E1"], to=tmp_path / "odd.xlsx", T2=("5%", "12%", "30%"))
    with pytest.raises(cmcore.StudyError, match=r"odd.xlsx has a percentage: .* as 0.12 days"):
        merge_forms(BLANK, [odd])
    collected = merge_forms(BLANK, [odd, forms["E2"]])
    assert (collected.returned, collected.left_out) == (["E2"], [str(odd)])
    merged = merge_forms(BLANK.with_settings(confirmed="percentages of T2"), [odd]).study
    assert merged.replies("E1", "T2")[0].values == (0.05, 0.12, 0.3)


def test_millions_are_not_read_as_metres(forms, tmp_path):
    odd = filled(forms["E1"], to=tmp_path / "odd.xlsx", S2=("90 m", "2M", 3e6))
    with pytest.raises(cmcore.StudyError, match=r"^[^\n]*G5: The answer is the text '2M'[^\n]*$"):
        merge_forms(BLANK, [odd])


def test_one_form_with_percentages_does_not_put_the_plain_ones_in_doubt(forms, tmp_path):
    odd = filled(forms["E1"], to=tmp_path / "odd.xlsx", T2=("5%", "12%", "30%"))
    collected = merge_forms(BLANK, [odd, forms["E2"], forms["E3"]])
    assert collected.returned == ["E2", "E3"]
    assert "a percentage here, and plain numbers on most forms" in collected.refused[0].found
