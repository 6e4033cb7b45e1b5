"""Whatever goes wrong while saving, the input and the earlier output stay whole."""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.styles import Font

from cmcore import StudyError
from cmcore.jobs.example import example_study
from cmcore.jobs.run import run_study
from cmcore.saving import save
from tests.commands import cmcore
from tests.office import edited, resaved, sheet_rows

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and signals")


@pytest.fixture
def earlier(tmp_path):
    run_study(example_study(), path := tmp_path / "results.xlsx")
    return path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def refused(output, words, **options):
    before = contents(output.parent)
    with pytest.raises(StudyError, match=words):
        run_study(example_study().with_settings(power=0.5), output, **options)
    assert contents(output.parent) == before


def test_own_untouched_results_are_replaced(earlier):
    run_study(example_study().with_settings(power=0.5), earlier)
    assert load_workbook(earlier)["Settings"]["B4"].value == 0.5


@pytest.mark.parametrize(
    "change", [{"Assessments!C2": 1}, {"Experts!H40": "Phoned on Monday"}, {"Scores!P9": "Why?"}]
)
def test_edited_results_need_force(earlier, change):
    edited(earlier, earlier, change)
    refused(earlier, "exists already, and may hold someone's work")
    run_study(example_study(), earlier, force=True)


@pytest.mark.parametrize("addition", ["comment", "chart", "colour"])
def test_results_with_more_than_values_added_need_force(earlier, addition):
    sheet = (book := load_workbook(earlier))["Weights"]
    if addition == "comment":
        sheet["B7"].comment = Comment("Ask about this", "")
    elif addition == "chart":
        (chart := BarChart()).add_data(Reference(sheet, 2, 7, 2, 12))
        sheet.add_chart(chart)
    else:
        sheet["B7"].font = Font(color="FF0000")
    book.save(earlier)
    refused(earlier, "may hold someone's work")


def test_a_program_that_keeps_the_zip_comment_still_breaks_the_seal(earlier):
    with ZipFile(earlier, "a") as package:
        package.writestr("customXml/item1.xml", "<mine/>")
    assert ZipFile(earlier).comment.startswith(b"cmcore seal ")
    refused(earlier, "may hold someone's work")


def test_libreoffice_opens_a_sealed_workbook_and_its_save_is_kept(earlier):
    (saved,) = resaved([earlier], earlier.parent / "saved")
    assert sheet_rows(saved, "Experts")[1][0] == "E1"
    shutil.rmtree(saved.parent / "profile")
    refused(saved, "may hold someone's work")


def test_results_edited_during_the_final_flush_are_kept(earlier, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: earlier.write_bytes(b"saved just now"))
    with pytest.raises(StudyError, match="may hold someone's work"):
        run_study(example_study(), earlier)
    assert contents(earlier.parent) == {earlier.name: b"saved just now"}


def test_an_edited_overflow_table_is_kept_and_so_is_its_workbook(tmp_path, monkeypatch):
    monkeypatch.setattr("cmcore.jobs.run.tables_too_large", lambda sheet: sheet.tables[:1])
    for _ in range(2):
        run_study(example_study(), output := tmp_path / "r.xlsx")
    with (tmp_path / "r.scores.csv").open("a") as table:
        table.write("checked by hand\n")
    refused(output, r"r\.scores\.csv: This file exists already, and may hold someone's work")


def test_an_untouched_study_or_form_may_be_the_only_copy(tmp_path):
    study, other = tmp_path / "study.xlsx", tmp_path / "other.xlsx"
    commands = [("new", study, "--example"), ("convert", study, other)]
    commands += [("forms", study, "-o", tmp_path / "forms")]
    for command in commands:
        cmcore(*command)
    for command in [*commands, ("run", study, "-o", other)]:
        assert "This file exists already" in cmcore(*command, exits=1).stderr


@pytest.mark.parametrize("name", ["a.svg", "a.png", "a.pdf", "a.html", "a.csv"])
@given(data=st.data())
def test_a_change_to_any_byte_breaks_the_seal(tmp_path, name, data):
    path, write = tmp_path / name, partial(Path.write_bytes, data=b"content")
    save(path, write, force=True, sealed=True)
    save(path, write, force=False, sealed=True)
    changed = bytearray(path.read_bytes())
    changed[data.draw(st.integers(0, len(changed) - 1))] ^= 1
    path.write_bytes(changed)
    with pytest.raises(StudyError, match="may hold someone's work"):
        save(path, write, force=False, sealed=True)


def test_convert_and_run_name_what_they_leave_behind(tmp_path):
    cmcore("new", study := tmp_path / "study.xlsx", "--example")
    assert "does not have" not in cmcore("convert", study, tmp_path / "plain.xlsx").stderr
    book = load_workbook(study)
    book.create_sheet("Budget")["A1"] = 12
    book["Items"]["E2"].comment = Comment("From the gauge", "")
    book["Experts"]["H1"], book["Experts"]["H2"] = "Phone", "none"
    book.save(study)
    said = (
        "The output does not have this workbook's sheet 'Budget', unused columns and 1 cell "
        "comment. Keep the workbook: it is unchanged."
    )
    assert said in cmcore("convert", study, tmp_path / "copy.xlsx").stderr
    assert said in cmcore("run", study).stderr


def test_results_with_an_added_sheet_need_force(earlier):
    book = load_workbook(earlier)
    book.create_sheet("My notes")
    book.save(earlier)
    refused(earlier, "exists already")


def test_any_other_file_needs_force(tmp_path):
    (other := tmp_path / "other.xlsx").write_text("not a workbook")
    refused(other, "exists already")


def test_results_edited_during_the_run_are_kept(earlier):
    def edit(*_):
        edited(earlier, earlier, {"Assessments!C2": 1})

    with pytest.raises(StudyError, match="exists already"):
        run_study(example_study(), earlier, progress=edit)
    assert load_workbook(earlier)["Assessments"]["C2"].value == 1


@posix
def test_an_input_is_never_replaced_under_any_name(earlier):
    (link := earlier.with_name("link.xlsx")).symlink_to(earlier)
    refused(earlier, "is an input", force=True, inputs=[earlier])
    refused(link, "is an input", force=True, inputs=[earlier])


@pytest.mark.parametrize("lock", ["~$results.xlsx", ".~lock.results.xlsx#"])
def test_an_output_that_is_open_is_kept(earlier, lock):
    earlier.with_name(lock).touch()
    refused(earlier, "is open in", force=True)


def test_an_output_that_windows_holds_open_is_kept(earlier, monkeypatch):
    def deny(*_):
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(Path, "replace", deny)
    refused(earlier, "open elsewhere")


def rerun_with_little_room(earlier, on_overflow):
    """A limit on the size of files stops the write halfway through the workbook."""
    code = f"""
import pathlib, resource, signal, sys
from cmcore import StudyError
from cmcore.jobs.example import example_study
from cmcore.jobs.run import run_study
signal.signal(signal.SIGXFSZ, signal.{on_overflow})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, ({earlier.stat().st_size // 2},) * 2)
try:
    run_study(example_study(), pathlib.Path(sys.argv[1]))
except StudyError as error:
    sys.exit(str(error))
"""
    command = [sys.executable, "-B", "-c", code, earlier]
    return subprocess.run(command, capture_output=True, text=True)


@posix
def test_a_full_disk_leaves_the_folder_as_it_was(earlier):
    before = contents(earlier.parent)
    done = rerun_with_little_room(earlier, "SIG_IGN")
    assert "the disk is full" in done.stderr
    assert "Traceback" not in done.stderr
    assert contents(earlier.parent) == before


@posix
def test_a_kill_in_mid_write_leaves_the_earlier_output_whole(earlier):
    before = earlier.read_bytes()
    assert rerun_with_little_room(earlier, "SIG_DFL").returncode < 0
    assert len(contents(earlier.parent)) == 2, "it was killed with its temporary file open"
    assert earlier.read_bytes() == before


@posix
def test_a_private_file_stays_private(earlier):
    earlier.chmod(0o600)
    save(earlier, lambda path: path.write_text("new"), force=True)
    assert (earlier.read_text(), earlier.stat().st_mode & 0o777) == ("new", 0o600)
