"""Real inputs in each layout give their known results."""

import numpy as np
import pytest

import cmcore
from cmcore.formats.finding import find_studies
from tests.needs import shared, shared_studies


def sizes(study):
    return len(study.experts), len(study.seed_ids), len(study.target_ids)


@pytest.mark.parametrize(
    ("folder", "same"), [("anduryl-csv", "tobacco.dtt"), ("anduril-txt", "puig-gdp.dtt")]
)
def test_other_layouts_of_a_study_score_the_same(folder, same):
    ours, theirs = cmcore.read(shared("files", folder)), cmcore.read(shared("studies", same))
    assert ours.item_ids == theirs.item_ids
    assert cmcore.score_experts(ours).equals(cmcore.score_experts(theirs))


def test_anduryl_json():
    study = cmcore.read(shared("files", "anduryl-json", "meuse.json"))
    assert sizes(study) == (7, 10, 16)
    assert {(item.lower, item.upper) for item in study.items} == {(0, None)}


def test_a_dtt_with_shifted_columns_reads_whole():
    study = cmcore.read(shared("files", "elicipy-dtt", "kolumbo_seed.dtt"))
    assert sizes(study) == (15, 16, 0)
    assert not np.isnan(study.values).any()
    assert study.values[0, 1].tolist() == [0.1, 2, 10]


def test_wide_rows_join_seeds_and_targets():
    study = cmcore.read(shared("files", "elicipy-wide"))
    assert study.expert_ids == tuple(f"Expert {n}" for n in range(1, 6))
    assert sizes(study) == (5, 14, 38)
    assert study.item_ids[0] == "Elevation of Cotopaxi"
    assert study.experts[0].groups == ("2", "3", "5")
    assert not np.isnan(study.values).any()
    assert cmcore.decision_maker(study).calibration > 0


def test_unstated_levels_are_asked_for_and_then_the_tie_is_named():
    folder = shared("files", "levels-unstated")
    with pytest.raises(cmcore.StudyError, match="Pass the levels"):
        cmcore.read(folder)
    with pytest.raises(cmcore.StudyError, match=r"line 20: Expert '5' .* item '3', which ties"):
        cmcore.score_experts(cmcore.read(folder, levels=[5, 50, 95]))


def test_every_excalibur_study_reads_every_line():
    paths = shared_studies()
    assert len(paths) == len(find_studies([shared("studies")])) == 42
    for path in paths:
        lines = sum(bool(line.strip()) for line in path.read_bytes().splitlines()) - 1
        study = cmcore.read(path)
        assert len(study.origins.answers) == lines, path
        assert study.seed_ids and not study.notes, path


def test_each_sample_folder_is_found_as_one_study():
    found = {study.name: len(study.paths) for study in find_studies([shared("files")])}
    assert found == {
        "anduril-txt": 2,
        "anduryl-csv": 2,
        "elicipy-wide": 11,
        "kolumbo_seed": 2,
        "levels-unstated": 2,
        "meuse": 1,
    }
