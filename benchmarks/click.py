"""What a button costs as a new process, beside the imports that no xlwings tool can avoid.

Run: python -m benchmarks.click

There is no Excel here, so each click goes through the test rig. The rig's own time is set aside:
loading it, interpreting VBA, and Excel's side of each call. Figures are CPU seconds.
The rig has pyopenvba loaded already, so New study and Import cost its import more than is shown.
"""

import gc
import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

STUDY = Path(__file__).resolve().parents[2] / "shared" / "studies" / "Erie Carps.dtt"
BARE = "import numpy, scipy.special, pandas, xlwings, time; print(time.process_time())"
TARGET = 2


def measure(rounds: int = 3) -> list[dict]:
    # Imported here, so that the timed process below starts with nothing of cmcore loaded.
    import cmcore
    from benchmarks.timing import output_of, python
    from cmcore.excel.building import build_addin
    from tests.rig.excel import PYTHON

    rows = []
    with TemporaryDirectory() as scratch:
        build_addin(Path(scratch, "cmcore.xlam"), PYTHON)
        cmcore.write(cmcore.read(STUDY), Path(scratch, "study.xlsx"))
        for button in dialog_answers(Path()):
            bare, clicks = [], []
            for _ in range(rounds if button == "Compute" else 1):
                bare.append(float(output_of(python("-B", "-c", BARE))))
                code = f"from benchmarks.click import timed; timed({button!r}, {scratch!r})"
                clicks.append(json.loads(output_of(python("-B", "-c", code))))
            seconds, calls = min(clicks)
            rows.append(
                {
                    "button, on Erie Carps": button,
                    "click (s)": seconds,
                    "bare import (s)": min(bare),
                    "ratio": seconds / min(bare),
                    "target": f"at most {TARGET}" if button == "Compute" else "",
                    "calls into Excel": calls,
                }
            )
    return rows


def dialog_answers(folder: Path) -> dict[str, tuple]:
    """In an order in which Collect finds what Forms wrote."""
    return {
        "Compute": (),
        "Check": (),
        "Prepare grid": (),
        "Quantities": (),
        "Robustness": (),
        "Cross-validation": (),
        "Random experts": (),
        "New study": (folder / "new.xlsm",),
        "Import": ([str(STUDY)], folder / "imported.xlsm"),
        "Export": (folder / "exported.dtt",),
        "Forms": (folder / "forms",),
        "Collect": (folder / "forms",),
        "Next round": (folder / "again",),
        "Feedback": (folder / "between",),
        "Final feedback": (folder / "feedback",),
        "Fits": (),
        "Sample": (folder / "draws.csv",),
        "Report": (folder / "report.html",),
        "Self-test": (),
    }


def timed(button: str, folder: str) -> None:
    """Runs in the new process, and prints its seconds and its calls into Excel."""
    import xlwings.utils  # noqa: F401  (the first words of every click)

    spent = time.process_time()
    import webbrowser

    from tests.rig.excel import Excel

    class TimedExcel(Excel):
        def run_python(self, code: str) -> int:
            nonlocal spent
            # The rig's objects must not slow the click's garbage collections.
            gc.freeze()
            started = time.process_time()
            exit_code = super().run_python(code)
            spent += time.process_time() - started - self.meter.seconds
            return exit_code

    webbrowser.open = lambda url: True
    # Self-test leaves its report in the home folder.
    Path.home = lambda: Path(folder)
    excel = TimedExcel(Path(folder, "cmcore.xlam"))
    # Self-test reads back the formats that it sets.
    excel.paints = button == "Self-test"
    excel.open(Path(folder, "study.xlsx"))
    excel.click(button, *dialog_answers(Path(folder))[button])
    if excel.errors or excel.warnings:
        sys.exit(f"{button} failed: {excel.errors or excel.warnings}")
    print(json.dumps([spent, excel.meter.calls]))


if __name__ == "__main__":
    for row in measure():
        print(
            ", ".join(f"{k}: {v:.3g}" if type(v) is float else f"{k}: {v}" for k, v in row.items())
        )
