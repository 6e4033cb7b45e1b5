"""Files that another process has open, as Excel has: nothing is lost, and cmcore says why."""

import shutil

import pytest

from tests.commands import cmcore as on_linux

NOT_SAVED = (
    "Not saved: it is open elsewhere, or you may not write here. Nothing was replaced. "
    "Close it in other programs, or choose another name or folder."
)


@pytest.fixture
def study(folder):
    on_linux("new", folder / "étude.xlsx", "--example")
    return folder / "étude.xlsx"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


# Each command, the file that is open, and any other earlier file that belongs with it.
# Excel leaves no ~$ file beside a CSV, nor always beside a workbook in a synced folder.
IN_THE_WAY = [
    ("new là.xlsx", "là.xlsx"),
    ("run étude.xlsx", "étude.results.xlsx"),
    ("convert étude.xlsx là.csv", "là.csv"),
    ("report étude.xlsx -o là.html --expert E1", "là.html"),
    (r"collect étude.xlsx ..\forms\E1.xlsx -o là.xlsx", "là.xlsx"),
    ("convert étude.xlsx là.dtt", "là.rls", "là.dtt"),
    ("convert étude.xlsx là.dtt", "là.dtt", "là.rls"),
    ("forms étude.xlsx -o là", r"là\E2.xlsx", r"là\E1.xlsx"),
    ("addin build là", r"là\cmcore.xlam"),
    ("addin build là", r"là\template.xlsm", r"là\cmcore.xlam"),
]


def test_an_open_output_stays_as_it_is_with_all_that_belong_with_it(windows, folder, study):
    on_linux("forms", study, "-o", folder / "forms")
    commands, held = [], []
    for n, (command, *names) in enumerate(IN_THE_WAY):
        paths = [folder / str(n) / name.replace("\\", "/") for name in names]
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"Someone's work in {path.name}")
        shutil.copy(study, folder / str(n))
        commands.append([folder / str(n), *command.split(), "--force"])
        held.append(paths[0])
    before = contents(folder)
    with windows.holding(*held):
        outcomes = windows.cmcore_each(commands)
    for (command, name, *_), (code, said) in zip(IN_THE_WAY, outcomes, strict=True):
        assert code == 1, command
        assert f"Error: {name}: {NOT_SAVED}" in said.splitlines(), command
    assert contents(folder) == before


def test_excels_owner_file_names_the_cause_and_closing_is_the_remedy(windows, folder, study):
    on_linux("run", study)
    results, owner = folder / "étude.results.xlsx", folder / "~$étude.results.xlsx"
    owner.touch()
    before = contents(folder)
    with windows.holding(results):
        done = windows.cmcore("run", study.name, exits=1)
    assert done.stderr == (
        "Error: étude.results.xlsx: This file is open in Excel or LibreOffice. Close it and try "
        "again. If it is not open, delete ~$étude.results.xlsx beside it.\n"
    )
    assert contents(folder) == before
    owner.unlink()
    windows.cmcore("run", study.name, "--power", "0.5")
    assert results.read_bytes() != before[results]


def test_batch_leaves_an_open_output_and_writes_the_rest(windows, folder, study):
    on_linux("convert", study, folder / "autre.json")
    on_linux("batch", study, "-o", folder / "là")
    before = (held := folder / "là/étude.results.xlsx").read_bytes()
    with windows.holding(held):
        done = windows.cmcore("batch", study.name, "autre.json", "-o", "là", exits=1)
    assert NOT_SAVED in done.stderr
    assert "Studies: 1 done, 1 failed." in done.stderr
    assert held.read_bytes() == before
    written = {path.name for path in held.parent.iterdir()}
    assert written == {"autre.results.xlsx", "étude.results.xlsx", "summary.xlsx"}


def test_a_study_is_read_while_it_is_open(windows, study):
    with windows.holding(study):
        assert windows.cmcore("check", study.name).stdout.startswith("Ready to run: ")


def test_a_study_that_may_not_be_read_gets_a_plain_message(windows, study):
    with windows.holding(study, readable=False):
        done = windows.cmcore("check", study.name, exits=1)
    assert done.stderr == (
        "Error: étude.xlsx: The file cannot be opened (Permission denied). "
        "Close it in other programs, and check that you may read it.\n"
    )
