"""A study to its report, or to one expert's feedback page, and the figures to a folder."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from cmcore.analyses.catalogue import NO_FURTHER_ANALYSES
from cmcore.analyses.run import Results, analyse, check_study
from cmcore.formats.files import study_files
from cmcore.jobs.run import default_output
from cmcore.kernel.sweep import Progress
from cmcore.problems import Place, Problem, StudyError, errors_in, refusal
from cmcore.report.document import html
from cmcore.report.drawing import FORMATS, FigureWriter, inline
from cmcore.report.feedback import feedback_page
from cmcore.report.figures import file_name
from cmcore.report.full import report_page
from cmcore.results.privacy import may_be_named_after_expert, shareable
from cmcore.saving import check_destination, check_destinations, save_all
from cmcore.study.study import Study


def default_report(
    paths: Sequence[Path], study: Study, expert: str | None = None, *, names: bool = False
) -> Path:
    """NAME.report.html, or NAME.expert-ID.html, beside the first input."""
    kind = "report" if expert is None else _expert_name(expert)
    return default_output(paths, study, f".{kind}.html", names=names and expert is None)


def write_report(
    study: Study,
    output: Path,
    *,
    force: bool = False,
    names: bool = False,
    expert: str | None = None,
    figures: Path | None = None,
    figure_format: str = "svg",
    inputs: Iterable[Path] = (),
    progress: Progress | None = None,
) -> Results:
    """Without `force`, only our own unedited files are replaced. `inputs` never are."""
    named = list(inputs)
    inputs = study_files(named)
    if problems := _request_problems(study, output, expert, figure_format):
        raise StudyError([*problems, *errors_in(check_study(study))])
    if figures and figures.exists() and not figures.is_dir():
        found = "This is a file, not a folder."
        raise refusal("not_a_folder", found, "Name a folder.", Place(str(figures)))
    check_destination(output, force=force, inputs=inputs, sealed=True)
    title = study.settings.title or _untitled(named if expert is None else [], study)
    if expert is None:
        results = analyse(study, progress)
        page = report_page(results if names else shareable(results), title, names)
    else:
        results = analyse(study.with_settings(**NO_FURTHER_ANALYSES), progress)
        page = feedback_page(results, title, expert, names)

    prefix = "" if expert is None else f"{_expert_name(expert)}."
    names_of_files = {d.name: f"{prefix}{d.name}.{figure_format}" for d in page.drawings}
    files = {name: figures / file for name, file in names_of_files.items()} if figures else {}
    check_destinations(files.values(), force=force, inputs=inputs, sealed=True)
    writer, svgs, contents = FigureWriter(), {}, {}
    for done, drawing in enumerate(page.drawings, 1):
        svg = writer.saved(drawing, "svg")
        svgs[drawing.name] = inline(svg)
        if figures:
            is_svg = figure_format == "svg"
            contents[files[drawing.name]] = svg if is_svg else writer.saved(drawing, figure_format)
        if progress:
            progress("Figures", done, len(names_of_files))

    contents = {output: html(page, svgs).encode(), **contents}
    writers = {path: partial(Path.write_bytes, data=data) for path, data in contents.items()}
    save_all(writers, force=force, inputs=inputs, sealed=True)
    return results


def _request_problems(
    study: Study, output: Path, expert: str | None, figure_format: str
) -> list[Problem]:
    problems, ids = [], study.included().expert_ids
    if output.suffix.lower() not in (".html", ".htm"):
        remedy = "End its name with .html. For a PDF, print it from a browser."
        problems.append(
            Problem("wrong_extension", Place(str(output)), "The report is a web page.", remedy)
        )
    if expert is not None and expert not in ids:
        found = f"The study has no included expert {expert!r}."
        problems.append(Problem("unknown_expert", Place(), found, f"Use one of: {', '.join(ids)}."))
    elif expert is not None and _gave_no_answer(study, expert):
        # Collecting guards only the seeds of those who have answered.
        found = f"Expert {expert!r} has not answered yet, and feedback shows the realizations."
        problems.append(Problem("early_feedback", Place(), found, "Collect their answers first."))
    if figure_format not in FORMATS:
        found = f"The figure format is {figure_format!r}."
        problems.append(Problem("bad_option", Place(), found, f"Use one of: {', '.join(FORMATS)}."))
    return problems


def _gave_no_answer(study: Study, expert: str) -> bool:
    return bool(np.isnan(study.values[study.expert_ids.index(expert)]).all())


def _untitled(inputs: Sequence[Path], study: Study) -> str:
    """The name that the inputs share, unless it may be an expert's."""
    stems = {"" if may_be_named_after_expert(path, study) else path.stem for path in inputs}
    return (stems.pop() if len(stems) == 1 else "") or "Expert judgment study"


def _expert_name(expert: str) -> str:
    """Ids that a file name cannot hold still get different names."""
    plain = file_name(expert)
    digest = hashlib.sha256(ascii(expert).encode()).hexdigest()[:6]
    return f"expert-{plain}" + ("" if plain == expert else f"-{digest}")
