"""The installed add-in, from its VBA to cmcore and back. excel.py says what is real on the way."""

import json
import re

from cmcore.live.functions import FUNCTIONS
from tests.live.studies import headless, nearly, saved, small_study
from tests.needs import ROOT
from tests.rig.excel import Excel
from tests.rig.fixtures import addin  # noqa: F401

STUDY = "Assessments!A:Z, Items!A:I, Experts!A:E, Settings!A:F"
FORMULAS = [
    *(f"=CM_{name}({STUDY})" for name in ("SCORES", "WEIGHTS", "DM", "DISCREPANCY")),
    f'=CM_QUANTILE("T1", 0.5, {STUDY}, , "alpha=0")',
    f'=CM_CDF("T1", Assessments!C6:E6, {STUDY})',
    *(f'=CM_{name}("T1", {STUDY})' for name in ("MEAN", "SD")),
    f"=CM_SAMPLE(5, {STUDY}, Quantities!A:E, Dependence!A:E)",
    f'=CM_ROBUSTNESS("experts", 1, {STUDY})',
    "=CM_CALIBRATION(Assessments!C2:E5, Items!E2:E5)",
    "=CM_INFORMATION(Assessments!C2:E5)",
]
SYNCED = r"HKCU\Software\SyncEngines\Providers\OneDrive"
LIBRARY = "https://firm.sharepoint.example/sites/Risk/Shared Documents"

# The checkout goes last on the path, so that it gives the rig, and the wheel gives cmcore.
_USE_EXCEL = """
import json, os, cmcore
sys.path.append(sys.argv[1])
from tests.windows.excel import WindowsExcel
addin, study, formulas, export = sys.argv[2:]
excel = WindowsExcel(addin)
book = excel.open(study)
seen = {"functions": [book.evaluate(formula) for formula in json.loads(formulas)]}
excel.click("Compute")
seen["sheets"] = {name: book.rows(name) for name in book.sheet_names if "Explorer" not in name}
excel.click("Export", export)
book.set("Items", "E2", "=NA()")
seen["error"] = book.evaluate(json.loads(formulas)[0])
excel.quit()
print(json.dumps(seen | {"messages": excel.messages, "commands": excel.commands}))
"""
_MAP = """
import json, winreg
from cmcore.excel.onedrive import local_path
from cmcore.problems import StudyError
def mapped(address):
    try:
        return str(local_path(address))
    except StudyError as error:
        return error.problems[0].code
key, entries, addresses = json.loads(sys.stdin.read())
before = mapped(addresses[0])
for name, values in entries.items():
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, key + name) as entry:
        for value, text in values.items():
            winreg.SetValueEx(entry, value, 0, winreg.REG_SZ, text)
print(json.dumps([before, *map(mapped, addresses)]))
"""


def test_from_install_through_every_function_and_two_clicks_to_uninstall(windows, folder, addin):  # noqa: F811
    """In one test, since each start of a program takes seconds here."""
    installed = windows.appdata / "Microsoft/Excel/XLSTART/cmcore.xlam"
    for _ in range(2):
        assert windows.path(installed) in windows.cmcore("addin", "install").stdout
    assert list(installed.parent.iterdir()) == [installed]
    doctor = windows.cmcore("addin", "doctor").stdout
    assert f"The DLL for cell functions is in {windows.path(windows.environment)}." in doctor
    assert "Problem" not in doctor

    path = saved(small_study(("Zoë", "007", "専門家")), folder, "R&D (é) 100%.xlsx")
    (folder / "Risk/Études").mkdir(parents=True)
    # Excel's current folder is this one. A click starts in that of python.exe.
    strays = [place / "random.py" for place in (folder, windows.interpreter.parent)]
    for stray in strays:
        stray.write_text("raise SystemExit('A stray file was imported.')")
    export = f"{LIBRARY}/%C3%89tudes/out.csv"
    arguments = ROOT, installed, path, json.dumps(FORMULAS), export
    mount = windows.path(folder / "Risk")
    try:
        with windows.registry(rf"{SYNCED}\1", UrlNamespace=f"{LIBRARY}/", MountPoint=mount):
            seen = json.loads(windows.python(_USE_EXCEL, *arguments).stdout.splitlines()[-1])
    finally:
        strays[1].unlink()

    (message,) = seen["messages"]
    assert message.startswith(rf"Exported to {mount}\Études\out.csv.")
    assert "専門家" in (folder / "Risk/Études/out.csv").read_text(encoding="utf-8")
    assert [command.split()[:2] for command in seen["commands"]] == [
        ["cmd.exe", "/K"],
        *[["cmd.exe", "/C"]] * 2,
    ]
    expected = headless(path)
    for name in ("Start", "Scores", "Weights", "DM quantiles", "Checks"):
        assert seen["sheets"][name] == nearly(expected[name]), name

    assert {re.match(r"=(\w+)", formula)[1] for formula in FORMULAS} == FUNCTIONS.keys()
    on_linux = Excel(addin).open(path)
    for formula, found in zip(FORMULAS, seen["functions"], strict=True):
        assert "#cmcore" not in str(found)
        assert as_rows(found) == nearly(as_rows(on_linux.evaluate(formula))), formula
    assert re.match(r"#cmcore: Items!E2: .*#N/A", seen["error"])

    assert "Removed" in windows.cmcore("addin", "uninstall").stdout
    assert not installed.exists()


def as_rows(result):
    """xlwings' server gives one value bare, and one row flat."""
    cells = result if isinstance(result, list) else [result]
    return cells if isinstance(cells[0], list) else [cells]


def test_web_addresses_lead_to_the_folders_that_the_registry_names(windows, folder):
    here, site = windows.path(folder), "https://firm.sharepoint.example/sites"
    entries = {
        "Personal": {"UrlNamespace": "https://d.docs.live.example", "CID": "0a1b"},
        "Library": {"UrlNamespace": f"{LIBRARY}/"},
        "Part": {
            "UrlNamespace": f"{site}/Flood/Docs/",
            "FullRemotePath": f"{site}/Flood/Docs/Dikes",
            "IsFolderScope": "1",
        },
        "Unnamed part": {"UrlNamespace": f"{site}/Fire/Docs/", "IsFolderScope": "1"},
    }
    for name, values in entries.items():
        (folder / name / "à b").mkdir(parents=True)
        values["MountPoint"] = rf"{here}\{name}"
    expected = {
        f"{LIBRARY}/à b/new.xlsx": rf"{here}\Library\à b\new.xlsx",
        f"{site}/RISK/Shared%20Documents/%C3%A0%20b": rf"{here}\Library\à b",
        LIBRARY: rf"{here}\Library",
        "https://d.docs.live.example/0A1B/à b/new.xlsx": rf"{here}\Personal\à b\new.xlsx",
        f"{site}/Flood/Docs/Dikes/new.xlsx": rf"{here}\Part\new.xlsx",
        r"C:\a\new.xlsx": r"C:\a\new.xlsx",
        # Each of these would land in another folder than the one that was chosen.
        f"{LIBRARY}/not synced/new.xlsx": "not_synced",
        f"{LIBRARY} 2/new.xlsx": "not_synced",
        "https://d.docs.live.example/ffff/à b/new.xlsx": "not_synced",
        f"{site}/Flood/Docs/new.xlsx": "not_synced",
        f"{site}/Fire/Docs/new.xlsx": "not_synced",
    }
    typed = json.dumps([SYNCED.removeprefix("HKCU\\") + "\\", entries, list(expected)])
    with windows.registry(SYNCED):
        before, *found = json.loads(windows.python(_MAP, typed=typed).stdout)
    assert before == "not_synced"
    assert dict(zip(expected, found, strict=True)) == expected
