"""What follows from the lists of buttons and analyses, and what they do without."""

import re
import shutil
import subprocess
import sys

from tests.needs import ROOT

_CLICK = """
import sys
from pathlib import Path
from cmcore.excel.building import build_addin
from tests.live.studies import saved, small_study
from tests.rig.excel import PYTHON, Excel

build_addin(Path("cmcore.xlam").resolve(), PYTHON)
excel = Excel(Path("cmcore.xlam").resolve())
book = excel.open(saved(small_study(), Path.cwd()))
excel.click("Head count")
print(excel.messages, book.active_sheet, book.rows("Head count")[-2:])
"""


def printed(code, folder=ROOT):
    return subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True).strip()


def test_an_added_analysis_gets_a_ribbon_button_that_works(tmp_path):
    for name in ("cmcore", "addin", "tests"):
        shutil.copytree(ROOT / name, tmp_path / name)
    manual = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    analyses = tmp_path / "cmcore" / "analyses"
    (analyses / "head_count.py").write_text(re.search(r"(?s)```py\n(.*?)```", manual)[1])
    listed = (analyses / "catalogue.py").read_text()
    (analyses / "catalogue.py").write_text(
        listed.replace("_MODULES = (", '_MODULES = ("head_count",')
    )
    assert printed(_CLICK, tmp_path) == "[] Head count [['Experts'], [3.0]]"


def test_the_buttons_and_functions_import_without_xlwings():
    code = (
        "import sys; sys.modules['xlwings'] = sys.modules['pyopenvba'] = None\n"
        "from cmcore.live import buttons, functions, self_test\n"
        "print(buttons.BUTTONS['compute'].label, functions.FUNCTIONS['CM_DM'].parameters[0].name)"
    )
    assert printed(code) == "Compute assessments"
