"""A study to its report, or to one expert's feedback page, and the figures to a folder."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from cmcore.analyses.catalogue import NO_FURTHER_ANALYSES
from cmcore.analyses.run import Results, analyse, check_study
from cmcore.formats.files import study_files
from cmcore.kernel.sweep import Progress
from cmcore.problems import Place, Problem, StudyError, errors_in, raise_errors, refusal
from cmcore.report.document import html
from cmcore.report.drawing import FORMATS, FigureWriter, inline
from cmcore.report.feedback import feedback_page
from cmcore.report.figures import file_name
from cmcore.report.full import report_page
from cmcore.saving import beside_first, check_destination, save
from cmcore.study.study import Study

# The digests of the figures that we wrote here: any other file holds someone's work.
_LIST = ".cmcore-figures"


def default_report(paths: Sequence[Path], expert: str | None = None) -> Path:
    """NAME.report.html, or NAME.expert-ID.html, beside the first input."""
    kind = "report" if expert is None else _expert_name(expert)
    return beside_first(paths, f".{kind}.html")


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
    check_destination(output, force=True, inputs=inputs)
    _check_replaceable(output, force)
    title = study.settings.title or _untitled(named if expert is None else [])
    if expert is None:
        results = analyse(study, progress)
        page = report_page(results, title, names)
    else:
        results = analyse(study.with_settings(**NO_FURTHER_ANALYSES), progress)
        page = feedback_page(results, title, expert, names)

    prefix = "" if expert is None else f"{_expert_name(expert)}."
    files = {d.name: f"{prefix}{d.name}.{figure_format}" for d in page.drawings}
    folder = figures and FigureFolder(figures, files.values(), force=force, inputs=inputs)
    writer, svgs, saved = FigureWriter(), {}, {}
    for done, drawing in enumerate(page.drawings, 1):
        svg = writer.saved(drawing, "svg")
        svgs[drawing.name] = inline(svg)
        if folder:
            is_svg = figure_format == "svg"
            saved[files[drawing.name]] = svg if is_svg else writer.saved(drawing, figure_format)
        if progress:
            progress("Figures", done, len(files))

    content = html(page, svgs).encode()
    _check_replaceable(output, force)
    write = partial(Path.write_bytes, data=content + _signature(content))
    save(output, write, force=force or output.exists(), inputs=inputs)
    if folder:
        folder.save(saved)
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
    if figure_format not in FORMATS:
        found = f"The figure format is {figure_format!r}."
        problems.append(Problem("bad_option", Place(), found, f"Use one of: {', '.join(FORMATS)}."))
    return problems


def _untitled(inputs: Sequence[Path]) -> str:
    """Of files with different names, one may be an expert's own, and named after them."""
    stems = {path.stem for path in inputs}
    return (stems.pop() if len(stems) == 1 else "") or "Expert judgment study"


def _expert_name(expert: str) -> str:
    """Ids that a file name cannot hold still get different names."""
    plain = file_name(expert)
    digest = hashlib.sha256(ascii(expert).encode()).hexdigest()[:6]
    return f"expert-{plain}" + ("" if plain == expert else f"-{digest}")


def _signature(content: bytes) -> bytes:
    """A report's last line, by which we know later that nobody has edited it."""
    return f"<!-- cmcore report {hashlib.sha256(content).hexdigest()} -->\n".encode()


def _check_replaceable(path: Path, force: bool) -> None:
    if force or not path.exists():
        return
    try:
        data, length = path.read_bytes(), len(_signature(b""))
        if data[-length:] == _signature(data[:-length]):
            return
    except OSError:
        pass  # What cannot be read is not ours to replace.
    raise refusal(
        "file_exists",
        "This file exists already, and may hold someone's work: it is not a report, or it was "
        "edited.",
        "Choose another name.",
        Place(str(path)),
    )


class FigureFolder:
    """Refuses at once, before anything is drawn, if a figure would replace someone's file."""

    def __init__(
        self, path: Path, names: Iterable[str], *, force: bool, inputs: Sequence[Path]
    ) -> None:
        self.path, self.force, self.inputs = path, force, inputs
        if path.exists() and not path.is_dir():
            raise refusal(
                "not_a_folder", "This is a file, not a folder.", "Name a folder.", Place(str(path))
            )
        self._check(names)

    def save(self, files: Mapping[str, bytes]) -> None:
        self._check(files)
        # The list goes first, so that the figures of an interrupted run are still known.
        digests = self._digests() | set(map(_digest, files.values()))
        for name, data in {_LIST: "\n".join(sorted(digests)).encode(), **files}.items():
            write = partial(Path.write_bytes, data=data)
            save(self.path / name, write, force=True, inputs=self.inputs)

    def _check(self, names: Iterable[str]) -> None:
        files = [self.path / name for name in names]
        for file in files:
            check_destination(file, force=True, inputs=self.inputs)
        ours = self._digests()
        found = "This file exists already, and is not an unedited figure of a report."
        remedy = "Choose another folder."
        raise_errors(
            Problem("file_exists", Place(str(file)), found, remedy)
            for file in files
            if not self.force and file.exists() and _digest(_content(file)) not in ours
        )

    def _digests(self) -> set[str]:
        return set(_content(self.path / _LIST).decode(errors="replace").split())


def _content(file: Path) -> bytes:
    with suppress(OSError):
        return file.read_bytes()
    return b""


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
