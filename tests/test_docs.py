"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run(*arguments, folder):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, f"{arguments}\n{done.stderr}"
    return done.stdout


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    """Each page starts in a folder that holds the example as study.xlsx."""
    shutil.copy(ROOT / "templates" / "example.xlsx", tmp_path / "study.xlsx")
    shell = "".join(code for language, code in examples(page) if language == "sh")
    for line in shell.splitlines():
        if line.startswith("cmcore "):
            run("-m", *shlex.split(line, comments=True), folder=tmp_path)
    if script := "".join(code for language, code in examples(page) if language == "python"):
        run("-c", script, folder=tmp_path)


def test_the_readme_leads_through_a_whole_study(tmp_path):
    shutil.copytree(ROOT / "templates", tmp_path / "templates")
    readme = PAGES[0].read_text("utf-8")
    first = re.search(r"^uv run (cmcore .*)$", readme, re.M)[1]
    assert "Calibration" in run("-m", *first.split(), folder=tmp_path)
    steps = re.findall(r"\| `(cmcore \w+ .*)` \|$", readme, re.M)
    assert len(steps) == 7
    run("-m", "cmcore", "convert", "templates/example.xlsx", "old.dtt", folder=tmp_path)
    run("-m", *steps[0].split(), folder=tmp_path)
    (tmp_path / "study.xlsx").unlink()
    for step in steps[1:]:
        run("-m", *step.split(), folder=tmp_path)
    assert (tmp_path / "report.html").stat().st_size


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)$", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
