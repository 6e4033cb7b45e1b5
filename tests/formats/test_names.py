"""A person's name never serves as an id, since results show ids."""

import zipfile

import numpy as np
import pytest

import cmcore
from tests.commands import cmcore as command
from tests.formats.samples import ITEMS, LONG, PER_EXPERT, VALUES, WIDE, saved, workbook

ONE, TWO = "Private name 1", "Private name 2"


def named(text, header="Name"):
    return text.replace("Expert,", f"{header},").replace("A,", f"{ONE},").replace("B,", f"{TWO},")


def a_file_each(first, second):
    return {f"{first}.csv": PER_EXPERT["A.csv"], f"{second}.csv": PER_EXPERT["B.csv"]}


SPLIT = (
    WIDE.replace("Expert,", "{},").replace("A,", "Private,name 1,").replace("B,", "Private,name 2,")
)
NAMED = {
    "long": {"a.csv": named(LONG)},
    "respondent": {"a.csv": named(LONG, "Respondent")},
    "assessor": {"a.csv": named(WIDE, "Assessor")},
    "wide": {"a.csv": named(WIDE, "Full name")},
    "first and last": {"a.csv": SPLIT.replace("{}", "First name,Last name")},
    "name and surname": {"a.csv": SPLIT.replace("{}", "Name,Surname")},
    "files": a_file_each(ONE, TWO) | {"i.csv": ITEMS},
}


@pytest.mark.parametrize("files", NAMED.values(), ids=NAMED)
def test_names_get_plain_ids_and_a_note_to_look_them_up(tmp_path, files):
    study = cmcore.read(saved(tmp_path, files))
    assert [(expert.id, expert.name) for expert in study.experts] == [("E1", ONE), ("E2", TWO)]
    np.testing.assert_array_equal(study.values, VALUES)
    assert f"Results show ids in place of names: E1 is '{ONE}', E2 is '{TWO}'." in [
        note.found for note in study.notes
    ]


@pytest.mark.parametrize("names", [False, True])
def test_results_have_the_names_of_sheets_only_if_asked(tmp_path, names):
    sheets = {ONE: PER_EXPERT["A.csv"], TWO: PER_EXPERT["B.csv"], "Truth": ITEMS}
    path, output = workbook(tmp_path / "s.xlsx", sheets), tmp_path / "out.xlsx"
    told = command("run", path, "-o", output, "--weights", "equal", *["--names"] * names)
    with zipfile.ZipFile(output) as parts:
        assert any(b"Private" in parts.read(part) for part in parts.namelist()) == names
    assert f"E2 is '{TWO}'" in " ".join(told.output.split())


@pytest.mark.parametrize("codes", [("E1", "E2"), ("Expert 3", "exp_B"), ("07", "answers-K2")])
def test_codes_stay(tmp_path, codes):
    assert set(cmcore.read(saved(tmp_path, a_file_each(*codes))).expert_ids) == set(codes)


def test_a_new_id_avoids_those_in_use(tmp_path):
    assert cmcore.read(saved(tmp_path, a_file_each(ONE, "e-1"))).expert_ids == ("E2", "e-1")


def test_an_expert_column_stays_as_it_was_written(tmp_path):
    assert cmcore.read(saved(tmp_path, {"a.csv": named(LONG, "Expert")})).expert_ids == (ONE, TWO)


def test_files_join_by_name_in_any_order_and_case(tmp_path):
    files = {
        "a.csv": f"Name,x_5%,x_50%,x_95%\n{ONE},1,2,3\n{TWO},4,5,6",
        "b.csv": f"Name,y_5%,y_50%,y_95%\n{TWO.upper()},40,50,60\n{ONE},10,20,30",
    }
    study = cmcore.read(saved(tmp_path, files))
    assert (study.expert_ids, study.values[:, :, 0].tolist()) == (("E1", "E2"), [[1, 10], [4, 40]])


@pytest.mark.parametrize("files", [NAMED["long"], NAMED["files"]], ids=["long", "files"])
def test_a_list_of_experts_gives_the_names_their_ids(tmp_path, files):
    study = cmcore.read(saved(tmp_path, files | {"e.csv": f"Expert,Name\nK9,{TWO}\nK4,{ONE}"}))
    assert study.expert_ids == ("K9", "K4")
    np.testing.assert_array_equal(study.values, VALUES[::-1])


def test_a_list_of_names_says_who_is_included(tmp_path):
    saved(tmp_path, NAMED["long"] | {"e.csv": f"Name,Include\n{ONE},no\n{TWO},yes"})
    assert cmcore.read(tmp_path).included().expert_ids == ("E2",)
