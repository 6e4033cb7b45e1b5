"""Whatever goes wrong while saving, the input and the earlier output stay whole."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from openpyxl import load_workbook

from cmcore import StudyError
from cmcore.jobs.example import example_study
from cmcore.jobs.run import run_study
from cmcore.saving import save
from tests.office import edited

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


@pytest.mark.parametrize("change", [{"Assessments!C2": 1}, {"Experts!H40": "Phoned on Monday"}])
def test_edited_results_need_force(earlier, change):
    edited(earlier, earlier, change)
    refused(earlier, "exists already")
    run_study(example_study(), earlier, force=True)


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
