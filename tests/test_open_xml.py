"""Microsoft's Open XML SDK checks every kind of Office file that cmcore writes."""

import json
import re
import subprocess
from contextlib import chdir
from zipfile import ZipFile

import pytest

from cmcore.live import self_test
from tests.commands import cmcore
from tests.needs import open_xml_validator
from tests.office import edited

FILES = [
    *("blank.xlsx", "example.xlsx", "blank.xlsm", "example.xlsm", "example.results.xlsx"),
    *("marked.xlsx", "forms/E1.xlsx", "collected.xlsx", "batch/summary.xlsx"),
]
# What Excel is known to accept, as the finding's element and its description.
ACCEPTED = [
    # Excel itself wrote this, in xlwings' file from which the add-in is made.
    (
        r"/x:workbook\[1\]/x:extLst\[1\]/x:ext\[\d+\]/x14:workbookPr\[1\]",
        r"The attribute 'defaultImageDpi' has invalid value '32767'\..*",
    ),
]


def findings(path):
    command = [open_xml_validator(), path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode in (0, 1), done.stderr
    return [
        f"{found['path']} {found['xPath']}: {found['description']}"
        for found in json.loads(done.stdout)["errors"]
        if not any(
            re.fullmatch(element, found["xPath"] or "") and re.fullmatch(text, found["description"])
            for element, text in ACCEPTED
        )
    ]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    open_xml_validator()
    with chdir(folder := tmp_path_factory.mktemp("written")):
        for suffix in ("xlsx", "xlsm"):
            cmcore("new", f"blank.{suffix}")
            cmcore("new", f"example.{suffix}", "--example")
        analyses = ["--discrepancy", "--robustness-experts", "1", "--robustness-items", "1"]
        analyses += ["--cross-validation", "--sizes", 8, "--random-experts", "--scrambles", 20]
        cmcore("run", "example.xlsx", *analyses)
        edited("example.xlsx", "faulty.xlsx", {"Assessments!C2": 1e9})
        assert "To mend" in cmcore("convert", "faulty.xlsx", "marked.xlsx").stderr
        cmcore("forms", "example.xlsx", "-o", "forms")
        answer = {"Questions!F4": 1, "Questions!G4": 2, "Questions!H4": 3}
        edited("forms/E1.xlsx", "back.xlsx", answer)
        cmcore("collect", "example.xlsx", "back.xlsx", "-o", "collected.xlsx", "--replace")
        cmcore("batch", "example.xlsx", "faulty.xlsx", "-o", "batch", "--workers", 1, exits=1)
    return folder


@pytest.mark.parametrize("name", FILES)
def test_a_workbook_is_valid(written, name):
    assert findings(written / name) == []


def test_the_addin_is_valid(tmp_path):
    open_xml_validator()
    cmcore("addin", "build", tmp_path)
    assert findings(tmp_path / "cmcore.xlam") == []


@pytest.mark.parametrize(
    ("part", "old", "new", "finding"),
    [
        ("xl/worksheets/sheet1.xml", b"<sheetData>", b"<sheetData><col/>", "main:col'"),
        ("xl/styles.xml", b"<font>", b"<font><bold/>", "main:bold'"),
        ("xl/workbook.xml", b"</workbook>", b"", "not closed: workbook"),
    ],
)
def test_a_spoilt_workbook_is_not(written, tmp_path, part, old, new, finding):
    with ZipFile(written / "blank.xlsx") as good, ZipFile(tmp_path / "bad.xlsx", "w") as bad:
        for name in good.namelist():
            data = good.read(name)
            bad.writestr(name, data.replace(old, new, 1) if name == part else data)
    assert finding in "\n".join(findings(tmp_path / "bad.xlsx"))


def test_the_report_of_self_test_is_valid(tmp_path):
    outcomes = [self_test.Outcome("Long text", result, "<é>") for result in ("passed", "FAILED")]
    self_test._write_report(tmp_path / "report.xlsx", outcomes, "cmcore")
    assert findings(tmp_path / "report.xlsx") == []


def test_a_results_workbook_was_checked_with_its_seal(written):
    with ZipFile(written / "example.results.xlsx") as package:
        assert package.comment.startswith(b"cmcore seal ")
