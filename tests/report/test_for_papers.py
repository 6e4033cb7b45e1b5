"""The Word document, and the tables as CSV and LaTeX."""

import csv
import re
import subprocess
from dataclasses import replace
from zipfile import ZipFile

import docx
import pytest
from bs4 import BeautifulSoup

import cmcore
from cmcore.jobs.report import write_report
from cmcore.report.table_files import escaped
from tests import commands
from tests.needs import libreoffice_writer
from tests.report.studies import NO_ROBUSTNESS, awkward_study, random_study
from tests.test_open_xml import findings

FORMULA = "=1+1 & 50% \\input{x}"


@pytest.fixture(scope="module")
def study():
    study = awkward_study().with_settings(**NO_ROBUSTNESS)
    first, *others = study.experts
    experts = (replace(first, id=FORMULA, name="Secret Name"), *others)
    return replace(study, experts=experts)


@pytest.fixture(scope="module")
def folder(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    write_report(study, folder / "report.docx", tables=folder / "tables")
    write_report(study, folder / "report.html")
    return folder


def test_the_document_has_the_words_tables_and_figures_of_the_page(folder):
    page = BeautifulSoup((folder / "report.html").read_bytes(), "html.parser")
    body = docx.Document(folder / "report.docx").element.body
    paragraphs = ["".join(p.xpath(".//w:t/text()")) for p in body.xpath(".//w:p")]
    shown = [tag.text for tag in page.select("h1, h2, p, li, caption, figcaption, th, td")]
    assert list(filter(None, paragraphs)) == list(filter(None, shown))
    assert len(body.xpath(".//w:drawing")) == len(page("svg")) > 5
    for kind in ("Table", "Figure"):
        numbers = dict.fromkeys(re.findall(rf"^{kind} (\d+)\. ", "\n".join(shown), re.MULTILINE))
        assert list(map(int, numbers)) == list(range(1, len(numbers) + 1)) != []


def test_the_document_is_valid(folder):
    assert findings(folder / "report.docx") == []


def test_writer_reads_users_text_as_text(folder):
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [
        libreoffice_writer(),
        profile,
        "--headless",
        "--convert-to",
        "txt:Text (encoded):UTF8",
    ]
    subprocess.run([*command, "report.docx"], cwd=folder, check=True, timeout=120)
    text = (folder / "report.txt").read_text("utf-8-sig")
    for words in FORMULA, "<i>T</i>", "专家", "Table 2. Scores and weights", "Figure 3. ":
        assert words in text


def test_no_name_is_in_any_file(folder):
    with ZipFile(folder / "report.docx") as package:
        contents = [package.read(name) for name in package.namelist()]
    contents += [file.read_bytes() for file in (folder / "tables").iterdir()]
    assert not any(b"Secret" in data for data in contents)


def test_the_customary_table_has_every_digit_and_no_formula(folder, study):
    with (folder / "tables" / "scores.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["Expert or DM"] for row in (rows[0], rows[-2])] == [f"'{FORMULA}", "Item weights"]
    experts, dm = rows[:8], cmcore.decision_maker(study)
    for header, expected in [
        ("Calibration", cmcore.score_experts(study).calibration),
        ("Weight in _$DM$", dm.expert_weights),
    ]:
        assert [float(row[header]) for row in experts] == pytest.approx(list(expected), rel=1e-14)
    assert experts[0]["Seeds answered"] == "4"


def test_latex_has_users_text_as_text(folder):
    text = (folder / "tables" / "scores.tex").read_text("utf-8")
    assert r"=1+1 \& 50\% \textbackslash{}input\{x\} & " in text
    assert r"\$x\textasciicircum{}\$" in text
    assert escaped("[1] m³ 10⁻⁵ a--b") == (
        r"{[}1{]} m\textsuperscript{3} 10\textsuperscript{$-$5} a-{}-b"
    )


def test_only_unedited_files_are_replaced(tmp_path):
    cmcore.write(random_study(1, 0, 1), study := tmp_path / "s.xlsx")
    command = "report", study, "-o", tmp_path / "r.docx", "--tables", tmp_path / "t"
    commands.cmcore(*command)
    commands.cmcore(*command)
    for path in (tmp_path / name for name in ("r.docx", "t/scores.csv", "t/scores.tex")):
        own = path.read_bytes()
        path.write_bytes(own + b"mine")
        errors = commands.cmcore(*command, exits=1).stderr
        assert path.name in errors and "may hold someone's work" in errors
        assert path.read_bytes() == own + b"mine"
        path.write_bytes(own)
