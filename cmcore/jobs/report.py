"""A study to its report, or to feedback pages for its experts, and its parts to folders."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from cmcore.analyses.catalogue import NO_FURTHER_ANALYSES
from cmcore.analyses.run import Results, analyse, check_study
from cmcore.display.tables import Drawing
from cmcore.formats.files import study_files
from cmcore.jobs.run import default_output
from cmcore.kernel.sweep import Progress
from cmcore.problems import Place, Problem, StudyError, errors_in
from cmcore.report.document import Document, html
from cmcore.report.drawing import DPI, FORMATS, inline, pictures
from cmcore.report.feedback import FeedbackPages, items_in_feedback
from cmcore.report.figures import file_name
from cmcore.report.full import report_page
from cmcore.report.rationales import WARNING, rationale_tables
from cmcore.report.table_files import table_files
from cmcore.results.privacy import may_be_named_after_expert, shareable
from cmcore.saving import check_destinations, same_name, save_all
from cmcore.study.study import Study
from cmcore.words import listed

_WEB_PAGE, _WORD = (".html", ".htm"), ".docx"
# Of the pictures in a Word file. --figures gives sharper ones.
_WORD_DPI = 200


@dataclass(frozen=True)
class Feedback:
    """Each page by its expert's id, and `notes` on the experts who got none."""

    files: dict[str, Path]
    notes: list[Problem]
    results: Results


def default_report(
    paths: Sequence[Path], study: Study, expert: str | None = None, *, names: bool = False
) -> Path:
    """NAME.report.html, or NAME.expert-ID.html, beside the first input."""
    kind = "report" if expert is None else _expert_name(expert, study)
    return default_output(paths, study, f".{kind}.html", names=names and expert is None)


def names_a_page(path: Path) -> bool:
    return path.suffix.lower() in (*_WEB_PAGE, _WORD)


def write_report(
    study: Study,
    output: Path,
    *,
    force: bool = False,
    names: bool = False,
    expert: str | None = None,
    seeds: bool = True,
    figures: Path | None = None,
    figure_format: str = "svg",
    tables: Path | None = None,
    inputs: Iterable[Path] = (),
    progress: Progress | None = None,
) -> Results:
    """Without `force`, only our own unedited files are replaced. `inputs` never are.

    With `expert` it is their feedback page, which without `seeds` rests on no realization.
    """
    named = list(inputs)
    saving = _Saving(force, study_files(named), figures, figure_format, tables, progress)
    problems = [] if expert is None else _expert_problems(study, expert, seeds)
    if not names_a_page(output):
        remedy = "End its name with .html or .docx. For a PDF, print it from a browser."
        found = "The report is a web page or a Word document."
        problems.insert(0, Problem("wrong_extension", Place(str(output)), found, remedy))
    saving.check(study, [output], problems)
    if expert is not None:
        return _save_feedback(study, {expert: output}, seeds, names, saving)
    results = analyse(study, progress)
    title = study.settings.title or _untitled(named, study)
    page = report_page(results if names else shareable(results, rationales=True), title, names)
    if rationale_tables(results.study):
        page = replace(page, subtitle=f"{page.subtitle} {WARNING}")
    saving.save({output: page})
    return results


def write_feedback(
    study: Study,
    folder: Path,
    *,
    seeds: bool = True,
    force: bool = False,
    names: bool = False,
    figures: Path | None = None,
    figure_format: str = "svg",
    tables: Path | None = None,
    inputs: Iterable[Path] = (),
    progress: Progress | None = None,
) -> Feedback:
    """NAME.expert-ID.html for each included expert who has answered, as `write_report` makes it.

    NAME is that of the first of the `inputs`. Either all the pages are written, or none.
    """
    named, included = list(inputs), study.included()
    saving = _Saving(force, study_files(named), figures, figure_format, tables, progress)
    files = {
        expert: folder / default_report(named or [Path("study")], study, expert).name
        for expert in included.expert_ids
        if items_in_feedback(included, expert, seeds)
    }
    problems, what = _folder_problems(folder), "" if seeds else " any target"
    if not problems and names_a_page(folder) and not folder.exists():
        found = "Everyone's feedback is a page for each expert, not one file."
        problems.append(Problem("not_a_folder", Place(str(folder)), found, "Name a folder."))
    if not files:
        found = f"No expert has answered{what} yet."
        problems.append(Problem("early_feedback", Place(), found, "Collect their answers first."))
    saving.check(study, files.values(), problems)
    notes = []
    if waiting := [repr(expert) for expert in included.expert_ids if expert not in files]:
        who = "Expert {} has" if len(waiting) == 1 else "Experts {} have"
        found = f"{who.format(listed(waiting))} not answered{what} yet, and got no page."
        shown = "the realizations" if seeds and included.seed_ids else "the others' answers"
        remedy = f"The pages show {shown}: keep them from whoever is still to answer."
        notes.append(Problem("early_feedback", Place(), found, remedy, "note"))
    return Feedback(files, notes, _save_feedback(study, files, seeds, names, saving))


@dataclass(frozen=True)
class _Saving:
    """How pages are saved, and their figures and tables if there are folders for those."""

    force: bool
    inputs: Sequence[Path]
    figures: Path | None
    figure_format: str
    tables: Path | None
    progress: Progress | None

    def check(self, study: Study, pages: Iterable[Path], found_so_far: list[Problem]) -> None:
        """Raises what is wrong with the request, together with the study's own errors."""
        folders = dict.fromkeys(filter(None, [self.figures, self.tables]))
        problems = found_so_far + [p for folder in folders for p in _folder_problems(folder)]
        if self.figure_format not in FORMATS:
            found = f"The figure format is {self.figure_format!r}."
            remedy = f"Use one of: {', '.join(FORMATS)}."
            problems.append(Problem("bad_option", Place(), found, remedy))
        if problems:
            raise StudyError([*problems, *errors_in(check_study(study))])
        check_destinations(pages, force=self.force, inputs=self.inputs, sealed=True)

    def save(self, pages: Mapping[Path, Document], prefixes: Mapping[Path, str] = {}) -> None:
        """A page's prefix starts the names of its figures' and tables' files."""
        drawn = [(path, drawing) for path, page in pages.items() for drawing in page.drawings]
        files = [
            self.figures / f"{prefixes.get(path, '')}{drawing.name}.{self.figure_format}"
            for path, drawing in drawn
            if self.figures
        ]
        tables = {
            self.tables / f"{prefixes.get(path, '')}{name}": write
            for path, page in pages.items()
            if self.tables
            for name, write in table_files(page)
        }
        check_destinations([*files, *tables], force=self.force, inputs=self.inputs, sealed=True)
        is_word = any(path.suffix.lower() == _WORD for path in pages)
        drawings = [drawing for _, drawing in drawn]
        shown = self._drawn(drawings, "png", _WORD_DPI) if is_word else self._drawn(drawings, "svg")
        by_page: dict[Path, dict[str, bytes]] = {path: {} for path in pages}
        for (path, drawing), picture in zip(drawn, shown, strict=True):
            by_page[path][drawing.name] = picture
        render = _word_file if is_word else _web_page
        contents = {path: render(page, by_page[path]) for path, page in pages.items()}
        if files:
            is_same = self.figure_format == "svg" and not is_word
            own = shown if is_same else self._drawn(drawings, self.figure_format)
            contents |= zip(files, own, strict=True)
        writers = {path: partial(Path.write_bytes, data=data) for path, data in contents.items()}
        save_all({**writers, **tables}, force=self.force, inputs=self.inputs, sealed=True)

    def _drawn(self, drawings: list[Drawing], file_format: str, dpi: int = DPI) -> list[bytes]:
        def counted() -> Iterator[Drawing]:
            for done, drawing in enumerate(drawings, 1):
                yield drawing
                if self.progress:
                    self.progress("Figures", done, len(drawings))

        return pictures(counted(), file_format, dpi)


def _web_page(page: Document, svgs: Mapping[str, bytes]) -> bytes:
    return html(page, {name: inline(svg) for name, svg in svgs.items()}).encode()


def _word_file(page: Document, pngs: Mapping[str, bytes]) -> bytes:
    from cmcore.report.word import word_file

    return word_file(page, pngs)


def _save_feedback(
    study: Study, files: Mapping[str, Path], seeds: bool, names: bool, saving: _Saving
) -> Results:
    results = analyse(study.with_settings(**NO_FURTHER_ANALYSES), saving.progress)
    pages = FeedbackPages(results, study.settings.title or _untitled([], study), names, seeds)
    saving.save(
        {path: pages.page(expert) for expert, path in files.items()},
        {path: f"{_expert_name(expert, study)}." for expert, path in files.items()},
    )
    return results


def _expert_problems(study: Study, expert: str, seeds: bool) -> list[Problem]:
    study = study.included()
    if expert not in study.expert_ids:
        found = f"The study has no included expert {expert!r}."
        remedy = f"Use one of: {', '.join(study.expert_ids)}; or all."
        return [Problem("unknown_expert", Place(), found, remedy)]
    if items_in_feedback(study, expert, seeds):
        return []
    # Collecting guards only the seeds of those who have answered.
    why = "yet, and feedback shows the realizations" if seeds else "any target yet"
    found = f"Expert {expert!r} has not answered {why}."
    return [Problem("early_feedback", Place(), found, "Collect their answers first.")]


def _folder_problems(folder: Path) -> list[Problem]:
    if folder.is_dir() or not folder.exists():
        return []
    found = "This is a file, not a folder."
    return [Problem("not_a_folder", Place(str(folder)), found, "Name a folder.")]


def _untitled(inputs: Sequence[Path], study: Study) -> str:
    """The name that the inputs share, unless it may be an expert's."""
    stems = {"" if may_be_named_after_expert(path, study) else path.stem for path in inputs}
    return (stems.pop() if len(stems) == 1 else "") or "Expert judgment study"


def _expert_name(expert: str, study: Study) -> str:
    """Ids that a file name cannot hold, or that differ only in capitals, get different names."""
    plain = file_name(expert)
    alike = sum(same_name(id_) == same_name(expert) for id_ in study.expert_ids)
    digest = hashlib.sha256(ascii(expert).encode()).hexdigest()[:6]
    return f"expert-{plain}" + ("" if plain == expert and alike < 2 else f"-{digest}")
