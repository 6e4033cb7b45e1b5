"""The main job: one study to its results workbook."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

from cmcore.analyses.run import Analysis, analyse
from cmcore.analyses.sweep import Progress
from cmcore.jobs.file_names import beside_first
from cmcore.jobs.shareable import with_shareable_notes
from cmcore.model.study import Study
from cmcore.problems import Place, refusal
from cmcore.sheets.study_rows import without_names
from cmcore.tables.results import headline, result_sheets
from cmcore.workbook.overflow import set_aside, write_csv
from cmcore.workbook.ownership import is_untouched_results
from cmcore.workbook.saving import check_destination, save
from cmcore.workbook.writing import Results, write_workbook


def default_output(paths: Sequence[Path]) -> Path:
    """NAME.results.xlsx, beside the first input."""
    return beside_first(paths, ".results.xlsx")


def run_study(
    study: Study,
    output: Path,
    *,
    force: bool = False,
    names: bool = False,
    inputs: Iterable[Path] = (),
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> Analysis:
    """Without `force`, only our own untouched results are replaced. `inputs` never are."""
    inputs = list(inputs)
    if output.suffix.lower() != ".xlsx":
        raise refusal("Results go to a workbook.", "End its name with .xlsx.", Place(str(output)))
    check_destination(output, force=True, inputs=inputs)
    permission = _Permission(output, force)
    analysis = analyse(study, progress, executor)
    shown = analysis if names else with_shareable_notes(analysis)
    parted = [set_aside(sheet, output) for sheet in result_sheets(shown)]
    results = Results(shown, [sheet for sheet, _ in parted], headline(analysis))

    def write(path: Path) -> None:
        write_workbook(path, study if names else without_names(study), results)
        permission.renew()
        for _, files in parted:
            for file, table in files.items():
                save(file, partial(write_csv, table=table), force=permission.given, inputs=inputs)

    save(output, write, force=permission.given, inputs=inputs)
    return analysis


class _Permission:
    """To replace the output. It is asked before the work, and again if the file then changes."""

    def __init__(self, path: Path, force: bool) -> None:
        self.path, self.force, self.given = path, force, force
        self.seen: tuple[int, int] | None = None
        self.renew()

    def renew(self) -> None:
        if self.force or not self.path.exists():
            return
        status = self.path.stat()
        now = status.st_mtime_ns, status.st_size
        if now != self.seen and not is_untouched_results(self.path):
            raise refusal(
                "This file exists already, and may hold someone's work: it is not a results "
                "workbook, or its inputs or its list of sheets were changed after the run.",
                "Choose another name with -o, or add --force to replace it.",
                Place(str(self.path)),
            )
        self.seen, self.given = now, True
