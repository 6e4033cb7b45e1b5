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
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cmcore import Study

STUDY = Path(__file__).resolve().parents[2] / "shared" / "studies" / "Erie Carps.dtt"
BARE = "import numpy, scipy.special, pandas, xlwings, time; print(time.process_time())"
TARGET = 2
# The rig takes a minute to open it.
ON_LARGE_STUDY = "Compute", "Check", "Report"


def measure() -> list[dict]:
    # Imported here, so that the timed process below starts with nothing of cmcore loaded.
    import cmcore
    from benchmarks.studies import made_up

    carps = _clicks(cmcore.read(STUDY), dialog_answers(Path()), rounds=3)
    large = _clicks(made_up(experts=72, seeds=20, targets=380), ON_LARGE_STUDY, rounds=1)
    return [
        {
            "button": button,
            "Erie Carps (s)": seconds,
            "÷ the bare import": seconds / bare,
            "target": f"at most {TARGET}" if button == "Compute" else "",
            "calls into Excel": calls,
            "72 × 400 (s)": large[button][0] if button in large else "",
            "its calls": large[button][1] if button in large else "",
        }
        for button, (seconds, calls, bare) in carps.items()
    ]


def _clicks(
    study: "Study", buttons: Iterable[str], rounds: int
) -> dict[str, tuple[float, int, float]]:
    """By button: its seconds, its calls, and the bare import's seconds. Only Compute repeats."""
    import cmcore
    from benchmarks.timing import output_of, python
    from cmcore.excel.building import build_addin
    from tests.rig.excel import PYTHON

    found = {}
    with TemporaryDirectory() as scratch:
        build_addin(Path(scratch, "cmcore.xlam"), PYTHON)
        cmcore.write(study, Path(scratch, "study.xlsx"))
        for button in buttons:
            bare, clicks = [], []
            for _ in range(rounds if button == "Compute" else 1):
                bare.append(float(output_of(python("-B", "-c", BARE))))
                code = f"from benchmarks.click import timed; timed({button!r}, {scratch!r})"
                clicks.append(json.loads(output_of(python("-B", "-c", code))))
            found[button] = *min(clicks), min(bare)
    return found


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
