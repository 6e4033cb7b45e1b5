"""Which files make up a study, and that none of them is ever written over."""

import os
import subprocess
import sys

import pytest

import cmcore
from cmcore.formats.finding import find_studies
from cmcore.formats.writing import write
from tests.commands import cmcore as command
from tests.formats.samples import (
    ANSWERS,
    DTT,
    ITEMS,
    LAYOUTS,
    LONG,
    RLS,
    assert_is_the_study,
    refusal,
    saved,
    workbook,
)


def other_study(text):
    return text.replace("depth", "width").replace("débit", "speed")


def test_results_and_forms_in_a_folder_are_passed_over(tmp_path):
    items = "Item,Realization,Question\ndepth,2.5,How deep?\ndébit,,How much?\n"
    saved(tmp_path, {"answers.csv": ANSWERS, "items.csv": items})
    command("forms", tmp_path, "-o", tmp_path / "forms")
    write(cmcore.read(tmp_path), tmp_path / "answers.results.xlsx")
    study = cmcore.read(tmp_path)
    assert_is_the_study(study)
    assert "answers.results.xlsx" in study.notes[-1].found and "A.xlsx" in study.notes[-1].found


def test_two_studies_in_a_folder_are_joined_only_when_named(tmp_path):
    files = {"a.csv": ANSWERS, "a items.csv": ITEMS}
    files |= {"b.csv": other_study(ANSWERS), "b items.csv": other_study(ITEMS)}
    assert "look like two studies" in refusal(saved(tmp_path, files))
    told = command("batch", tmp_path, "-o", tmp_path / "out", "--to", "json", exits=1)
    assert "look like two studies" in " ".join(told.stderr.split())
    assert cmcore.read(*(tmp_path / name for name in files)).seed_ids == ("depth", "width")


def test_each_dtt_gets_its_own_rls(tmp_path):
    files = {"a.dtt": DTT, "a.rls": RLS, "b.dtt": other_study(DTT), "b.rls": other_study(RLS)}
    saved(tmp_path, files)
    study = cmcore.read(*(tmp_path / name for name in ("a.dtt", "a.rls", "b.dtt")))
    assert study.seed_ids == ("depth", "width")


def test_a_named_rls_replaces_the_one_beside_the_dtt(tmp_path):
    saved(tmp_path, {"a.dtt": DTT, "a.rls": RLS.replace("2.5", "3.5"), "new.rls": RLS})
    assert_is_the_study(cmcore.read(tmp_path / "a.dtt", tmp_path / "new.rls"))


def test_a_batch_joins_files_of_one_expert_with_their_own_realizations(tmp_path):
    header, *rows = LONG.splitlines()
    files = {f"{e}.csv": "\n".join([header, *(r for r in rows if r[0] == e)]) for e in "AB"}
    (found,) = find_studies([saved(tmp_path, files)])
    assert_is_the_study(found.load().study)


def test_a_batch_keeps_the_scales_that_stand_beside_inline_realizations(tmp_path):
    saved(tmp_path, {"answers.csv": LONG, "items.csv": "Item,Scale\ndepth,log\ndébit,uni\n"})
    (found,) = find_studies([tmp_path])
    assert [item.scale for item in found.load().study.items] == ["log", "uni"]


def test_convert_from_an_rls_spares_its_dtt(tmp_path):
    saved(tmp_path, {"s.dtt": DTT, "s.rls": RLS})
    command("convert", tmp_path / "s.rls", tmp_path / "s.xlsx")
    assert_is_the_study(cmcore.read(tmp_path / "s.xlsx"))
    told = command("convert", tmp_path / "s.rls", tmp_path / "s.dtt", "--force", exits=1)
    assert "is an input" in told.stderr
    assert (tmp_path / "s.dtt").read_text("utf-8") == DTT


@pytest.mark.parametrize("job", ["forms", "collect"])
def test_the_files_of_a_folder_are_inputs(tmp_path, job):
    (folder := tmp_path / "study").mkdir()
    items = "Item,Realization,Question\ndepth,2.5,How deep?\ndébit,,How much?\n"
    path = workbook(folder / "A.xlsx", {"Assessments": ANSWERS, "Items": items})
    before = path.read_bytes()
    command("forms", folder, "-o", tmp_path / "forms")
    rest = ["-o", folder] if job == "forms" else [tmp_path / "forms", "-o", path]
    assert "is an input" in command(job, folder, *rest, "--force", exits=1).stderr
    assert path.read_bytes() == before


def test_an_empty_file_gives_only_its_problem(tmp_path):
    path = saved(tmp_path, {"s.csv": ""}) / "s.csv"
    done = subprocess.run([sys.executable, "-m", "cmcore", "check", path], capture_output=True)
    assert b"holds no table" in done.stderr and b"decoded" not in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="file modes do not close a file on Windows")
@pytest.mark.parametrize(
    ("closed", "named"), [("B.csv", "."), ("late", "."), ("late", "late/C.csv"), (".", ".")]
)
def test_what_may_not_be_read_is_told(tmp_path, monkeypatch, closed, named):
    (folder := tmp_path / "study").mkdir()
    (folder / "late").mkdir()
    saved(folder, LAYOUTS["per expert"] | {"late/C.csv": "Item,5%,50%,95%\ndepth,1,4,9"})
    assert cmcore.read(folder).expert_ids == ("A", "B", "C")
    tmp_path.chmod(0o755)
    (folder / closed).chmod(0)
    monkeypatch.chdir(tmp_path)
    user = os.geteuid()
    # Root may read anything, so it reads as nobody.
    os.seteuid(user or 65534)
    try:
        message = refusal(f"study/{named}")
    finally:
        os.seteuid(user)
        (folder / closed).chmod(0o755)
    assert "cannot be opened (Permission denied)" in message and closed.strip(".") in message
