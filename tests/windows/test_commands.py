"""Every command, through the installed cmcore.exe, held against the same command on Linux."""

import json
import re
import shutil
from contextlib import chdir
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pytest
from openpyxl import load_workbook

from cmcore.formats.writing import write_study
from cmcore.jobs.example import example_study
from tests.commands import cmcore as on_linux
from tests.office import sheet_rows

STUDY, RESULTS = "crue d'été.xlsx", "crue d'été.results.xlsx"
# cp1252 holds the first, and neither of the others. Windows keeps the last for a device.
IDS = ["Zone é€", "Łąka", "専門家", "NUL"]
SPELT = ["Zone é€", r"\u0141\u0105ka", r"\u5c02\u9580\u5bb6", "NUL"]


def awkward_study():
    study = example_study()
    renamed = [replace(expert, id=id) for expert, id in zip(study.experts, IDS, strict=False)]
    return replace(study, experts=(*renamed, *study.experts[len(IDS) :]))


@pytest.fixture
def linux(folder, tmp_path):
    """Linux's current folder. Both it and Windows' have the study."""
    write_study(awkward_study(), tmp_path / STUDY)
    shutil.copy(tmp_path / STUDY, folder)
    with chdir(tmp_path):
        yield tmp_path


def leaves(value):
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return [leaf for part in value for leaf in leaves(part)]
    return [value]


def assert_same(found, expected):
    """The two systems' mathematical libraries may round the last digits differently."""
    near = [
        pytest.approx(leaf, rel=1e-9, abs=1e-14) if isinstance(leaf, int | float) else leaf
        for leaf in leaves(expected)
    ]
    assert len(near) > 10
    assert leaves(found) == near


def assert_same_sheets(found, expected, *sheets):
    for sheet in sheets:
        assert_same(sheet_rows(found, sheet), sheet_rows(expected, sheet))


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_new(windows, folder, linux):
    done = windows.cmcore("new", "à faire.xlsm", "--example")
    assert done.stderr == "Wrote à faire.xlsm. Its Start sheet says what to do.\n"
    on_linux("new", "à faire.xlsm", "--example")
    assert_same_sheets(folder / "à faire.xlsm", "à faire.xlsm", "Start", "Items", "Assessments")
    with ZipFile(folder / "à faire.xlsm") as parts:
        assert "xl/vbaProject.bin" in parts.namelist()


def test_run_gives_linuxs_numbers_in_every_analysis(windows, folder, linux):
    options = ["--json", "--robustness-experts", "1", "--robustness-items", "1"]
    options += ["--cross-validation", "--random-experts", "--sizes", "8", "--scrambles", "50"]
    found = json.loads(windows.cmcore("run", STUDY, *options).stdout)
    expected = json.loads(on_linux("run", STUDY, *options).stdout)
    assert_same(found, expected)
    assert set(IDS) <= set(leaves(found))
    assert_same_sheets(folder / RESULTS, RESULTS, "Scores", "Assessments")


def test_run_spells_out_what_a_pipe_cannot_hold_and_replaces_its_own_results(
    windows, folder, linux
):
    done = windows.cmcore("run", STUDY)
    assert done.stderr.endswith(f"Wrote {RESULTS}.\n")
    expected = on_linux("run", STUDY).stdout
    for id, spelt in zip(IDS, SPELT, strict=True):
        assert f"\n{spelt} " in done.stdout
        expected = expected.replace(id, spelt)
    assert done.stdout == expected

    program = windows.path(windows.home / ".local/bin/cmcore.exe")
    windows.command_line(f'cmd.exe /c ""{program}" run "{STUDY}" > "résumé.txt""')
    assert (folder / "résumé.txt").read_text(encoding="cp1252") == expected
    assert names(folder) == [RESULTS, STUDY, "résumé.txt"]


def test_check_names_the_cell_and_the_expert(windows, folder, linux):
    assert windows.cmcore("check", folder / STUDY).stdout == on_linux("check", STUDY).stdout
    study = awkward_study()
    values = study.values.copy()
    values[1, 0] = 3, 2, 1
    write_study(replace(study, values=values), folder / "Łódź.xlsx")
    done = windows.cmcore("check", "Łódź.xlsx", exits=1)
    assert re.search(
        r"Error: \\u0141ód\\u017a.xlsx, Assessments!C\d+:E\d+: Expert '\\u0141\\u0105ka' gave 3 ",
        done.stderr,
    )
    assert done.stdout.startswith("Not ready to run: 1 error")


def test_convert_writes_linuxs_lines(windows, folder, linux):
    copies = ["un.csv", "deux.json", "trois.dtt"]
    done = windows.cmcore_each([folder, "convert", STUDY, f"à part\\{copy}"] for copy in copies)
    assert [code for code, _ in done] == [0, 0, 0]
    for copy in copies:
        on_linux("convert", STUDY, f"à part/{copy}")
    assert names(folder / "à part") == names(linux / "à part")
    for path in (linux / "à part").iterdir():
        found = (folder / "à part" / path.name).read_bytes()
        assert found.splitlines() == path.read_bytes().splitlines()


def test_an_input_is_not_replaced_under_another_spelling(windows, folder, linux):
    done = windows.cmcore("run", STUDY, "-o", STUDY.upper(), "--force", exits=1)
    assert "This is an input, and is never replaced." in done.stderr
    assert (folder / STUDY).read_bytes() == (linux / STUDY).read_bytes()


def test_report(windows, folder, linux):
    arguments = ["report", STUDY, "-o", "rapport é.html", "--figures", "à voir"]
    done = windows.cmcore(*arguments)
    assert done.stderr.endswith("Wrote rapport é.html, and its figures in à voir.\n")
    on_linux(*arguments)
    found, expected = (
        re.findall(r"<td[^>]*>([^<]*)", (place / "rapport é.html").read_text(encoding="utf-8"))
        for place in (folder, linux)
    )
    assert found == expected
    assert names(folder / "à voir") == names(linux / "à voir") != []


def test_batch_with_workers_goes_on_past_a_bad_study(windows, folder, linux):
    for place in (folder, linux):
        (place / "reçus").mkdir()
        shutil.copy(place / STUDY, place / "reçus")
        write_study(example_study(), place / "reçus/Łódź.json")
        (place / "reçus/cassé.xlsx").write_text("no workbook")
    arguments = ["batch", "reçus", "-o", "à lire", "--workers", "2"]
    done = windows.cmcore(*arguments, exits=1)
    assert done.stderr.endswith("Studies: 2 done, 1 failed. Wrote à lire\\summary.xlsx.\n")
    on_linux(*arguments, exits=1)
    assert names(folder / "à lire") == [RESULTS, "summary.xlsx", "Łódź.results.xlsx"]
    for name in (RESULTS, "Łódź.results.xlsx"):
        assert_same_sheets(folder / "à lire" / name, linux / "à lire" / name, "Scores")
    summary = "à lire/summary.xlsx"
    assert_same_sheets(folder / summary, summary, load_workbook(summary).sheetnames[0])


def test_forms_go_out_and_their_answers_come_back(windows, folder, linux):
    study = awkward_study()
    write_study(replace(study, values=study.values * np.nan), folder / "vide.xlsx")
    done = windows.cmcore("forms", "vide.xlsx", "-o", "envoyés")
    assert done.stdout.startswith("Zone é€: envoyés\\Zone é€.xlsx\n")

    questions = [item.question for item in study.items]
    stems = ["Zone é€", "Łąka", "専門家", "_NUL", *study.expert_ids[len(IDS) :]]
    for stem, answers in zip(stems, study.values, strict=True):
        book = load_workbook(form := folder / "envoyés" / f"{stem}.xlsx")
        for row in book["Questions"].iter_rows(min_row=4):
            for cell, value in zip(row[5:8], answers[questions.index(row[1].value)], strict=True):
                cell.value = None if np.isnan(value) else value
        book.save(form)
    windows.cmcore("collect", "vide.xlsx", "envoyés", "-o", "reçu.xlsx")
    assert on_linux("run", folder / "reçu.xlsx").stdout == on_linux("run", STUDY).stdout


def test_addin_build_names_this_python(windows, folder):
    done = windows.cmcore("addin", "build", "complément")
    assert done.stdout.startswith(
        "Wrote complément\\cmcore.xlam\nWrote complément\\template.xlsm\n"
    )
    with ZipFile(folder / "complément/cmcore.xlam") as parts:
        settings = parts.read("xl/worksheets/sheet1.xml").decode()
    assert r">C:\users\Risk café\AppData\Roaming\uv\tools\cmcore\Scripts\python.exe<" in settings
