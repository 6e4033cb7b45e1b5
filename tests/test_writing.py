import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cmcore
from cmcore.analyses.catalogue import Settings
from cmcore.formats.delimited import guarded, unguarded
from cmcore.jobs.example import example_study
from cmcore.study.study import Expert, Item, Study
from tests.needs import shared_studies

FORMATS = [".xlsx", ".csv", ".dtt", ".json"]


def small(experts=("A", "B"), items=("p", "q"), **fields):
    values = np.arange(1.0, 1 + len(experts) * len(items) * 3)
    records = tuple(Item(id_, **{"realization": 2.5, **fields}) for id_ in items)
    return Study(tuple(map(Expert, experts)), records, (0.05, 0.5, 0.95), values, Settings())


def through(study, path):
    notes = cmcore.write(study, path)
    return cmcore.read(path), "\n".join(map(str, notes))


@pytest.mark.parametrize("extension", FORMATS)
def test_real_studies_keep_every_number(extension, tmp_path):
    for path in shared_studies():
        study = cmcore.read(path)
        back, _ = through(study, tmp_path / f"{path.stem}{extension}")
        assert (back.expert_ids, back.item_ids) == (study.expert_ids, study.item_ids), path
        assert back.levels == study.levels
        np.testing.assert_array_equal(back.values, study.values)
        assert cmcore.score_experts(back).equals(cmcore.score_experts(study)), path


@pytest.mark.parametrize("extension", [".xlsx", ".csv", ".json"])
def test_fields_and_digits_survive(extension, tmp_path):
    study = example_study()
    experts = (Expert("007", "Zoë 李", user_weight=0.25), *study.experts[1:])
    items = (replace(study.items[0], question='-a, "b";=c', overshoot=0.2), *study.items[1:])
    study = replace(study, experts=experts, items=items, values=study.values * (1 - 1e-15))
    back, notes = through(study, tmp_path / f"s{extension}")
    assert back.items == study.items
    assert back.experts[0] == study.experts[0]
    np.testing.assert_array_equal(back.values, study.values)
    assert (back.experts == study.experts) == ("no Group" not in notes)


@pytest.mark.parametrize("extension", FORMATS)
def test_the_excluded_do_not_come_back(extension, tmp_path):
    study = small("ABC", "pqr")
    experts = (Expert("A", include=False), *study.experts[1:])
    study = replace(study, experts=experts, items=(*study.items[:2], Item("r", include=False)))
    back, notes = through(study.with_settings(power=0.5), tmp_path / f"s{extension}")
    assert (back.included().expert_ids, back.included().item_ids) == (("B", "C"), ("p", "q"))
    told = [words in notes for words in ("'A'", "'r'", "power = 0.5")]
    assert told == [extension != ".xlsx"] * 3


@pytest.mark.parametrize("extension", FORMATS)
def test_a_real_no_value_stays_a_value(extension, tmp_path):
    study = small(realization=-999.6)
    back, notes = through(replace(study, values=study.values - 1000.5), tmp_path / f"s{extension}")
    assert back.values[0, 0, 0] == pytest.approx(-999.5, abs=0.0011)
    assert back.items[0].realization == pytest.approx(-999.6, abs=0.0011)
    assert "the 5% value of 'A' on 'p'" in notes


def test_excalibur_reports_what_it_loses(tmp_path):
    experts = ("Hydrologist 1", "Hydrologist 2", "hydrolog", "李", "王")
    items = ("Peak discharge 2050", "Peak discharge 2100")
    study = small(experts, items, lower=0, unit="m", question="CO₂\nlevel", realization=2.0000001)
    back, notes = through(study, tmp_path / "s.dtt")
    assert back.expert_ids == ("Hydrol~2", "Hydrol~3", "hydrolog", "?", "?~2")
    assert back.item_ids == ("Peak discharge", "Peak dischar~2")
    assert back.items[0].question == "CO? level"
    np.testing.assert_array_equal(back.values, study.values)
    for words in [
        "'王' is '?~2'",
        "Lower bound",
        "Unit",
        "Windows-1252",
        "6 digits",
        "calibration",
    ]:
        assert words in notes


@pytest.mark.parametrize("name", ["s.rls", "s.RLS"])
def test_neither_of_a_pair_is_written_if_one_is_in_the_way(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(cmcore.StudyError, match="exists already"):
        cmcore.write(small(), tmp_path / "s.dtt")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_csv_text_cannot_run_and_reads_back(tmp_path):
    study = small(("=1+1", "'=1+1", "@A"), ("-x", "+y"), question="=HYPERLINK(1)")
    back, notes = through(study, tmp_path / "s.csv")
    with (tmp_path / "s.csv").open(encoding="utf-8-sig") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[0] in "=+-@"]
    assert (back.experts, back.items, notes) == (study.experts, study.items, "")


@given(st.text("'\"=+-@; \ta"))
def test_guarding_is_reversible(text):
    assert unguarded(guarded(text)) == text
    assert not any(part.lstrip().startswith(tuple("=+-@")) for part in guarded(text).split(";"))


def test_only_a_workbook_takes_a_reversed_answer(tmp_path):
    study = replace(small(), values=small().values[:, :, ::-1])
    with pytest.raises(cmcore.StudyError, match="out of order"):
        cmcore.write(study, tmp_path / "s.json")
    with pytest.raises(cmcore.StudyError, match=r"no \.ods files"):
        cmcore.write(study, tmp_path / "s.ods")
    cmcore.write(study, tmp_path / "s.xlsx")
    assert [path.name for path in tmp_path.iterdir()] == ["s.xlsx"]
