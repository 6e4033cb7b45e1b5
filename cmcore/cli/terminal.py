"""What every command shares: lines and tables of text, problems, progress and exit codes."""

import re
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import click

from cmcore.problems import Problem, StudyError, errors_in, reworded

if TYPE_CHECKING:
    from cmcore.display.tables import Kind, Table, Value

BAD_INPUT, INTERRUPTED = 1, 130
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_QUIET_SECONDS = 1.0
_REMEDIES = {
    "file_exists": "Choose another name, or add --force to replace it.",
    "answer_kept": "Add --replace to take the form's.",
    "seed_answer_kept": "If they have not, add --replace-seeds.",
    "seed_rewritten": "Add --keep-seeds to take only the targets, or else --replace-seeds.",
    "unstated_levels": "Give the levels with --levels, or use headers such as 5%.",
    "contradicted_levels": "Leave out --levels.",
    "several_studies_on_sheets": (
        "cmcore batch runs them all; with --to xlsx it gives each a workbook."
    ),
}

_HEADER_WIDTH = 11


def printable(text: object) -> str:
    """One line that cannot steer the terminal: control characters are spelt out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def print_result(line: object = "") -> None:
    """A line of results, to standard output."""
    click.echo(printable(line))


def print_notice(line: object = "") -> None:
    """A line about the work, to standard error."""
    click.echo(printable(line), err=True)


def show_problems(problems: Iterable[Problem]) -> None:
    worded = reworded(problems, _REMEDIES)
    if any(hasattr(problem, "pairs") for problem in worded):
        from cmcore.formats.tabular.choices import with_options

        worded = with_options(worded, lambda problem: f"Or add: {problem.typed}")
    for problem in worded:
        print_notice(f"{problem.severity.capitalize()}: {problem}")
    if any(problem.confirmation for problem in errors_in(worded)):
        print_notice('Here that setting is the option --confirmed "...", with ; between several.')


@contextmanager
def reporting() -> Iterator[None]:
    """Wrap a command's work, as `with` or as `@reporting()`: bad input exits 1, Ctrl-C 130."""
    try:
        yield
    except StudyError as error:
        show_problems(error.problems)
        raise SystemExit(BAD_INPUT) from None
    except KeyboardInterrupt:
        print_notice("Stopped. No file was left half written.")
        raise SystemExit(INTERRUPTED) from None


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """Yields `progress(label, done, total)`, which draws on standard error once work is slow."""
    started = time.monotonic()
    tasks: dict[str, int] = {}
    bars: Any = None

    def progress(label: str, done: int, total: int) -> None:
        nonlocal bars
        if time.monotonic() - started < _QUIET_SECONDS:
            return
        if bars is None:
            bars = stack.enter_context(_bars())
        if label not in tasks:
            tasks[label] = bars.add_task(printable(label))
        bars.update(tasks[label], completed=done, total=total)

    with ExitStack() as stack:
        yield progress


def _bars() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        redirect_stdout=False,
    )


def table_lines(table: "Table", keys: tuple[str, ...]) -> Iterator[str]:
    """The columns with these keys. A rule stands under the header and above the emphasised rows."""
    from rich.cells import cell_len

    chosen = [(n, column) for n, column in enumerate(table.columns) if column.key in keys]
    headers = [textwrap.wrap(column.header, _HEADER_WIDTH) for _, column in chosen]
    depth = max(map(len, headers))
    top = list(zip(*([""] * (depth - len(lines)) + lines for lines in headers), strict=True))
    body = [[_text(row[n], column.kind) for n, column in chosen] for row in table.rows]
    widths = [max(map(cell_len, texts)) for texts in zip(*top, *body, strict=True)]
    ruled = {depth, *(depth + row for row in table.emphasis[:1])}
    for number, texts in enumerate([*top, *body]):
        if number in ruled:
            yield "  ".join("-" * width for width in widths)
        cells = zip(texts, widths, (column.kind for _, column in chosen), strict=True)
        yield "  ".join(_padded(*cell) for cell in cells).rstrip()


def _padded(text: str, width: int, kind: "Kind") -> str:
    from rich.cells import cell_len

    space = " " * (width - cell_len(text))
    return text + space if kind == "text" else space + text


def _text(value: "Value", kind: "Kind") -> str:
    if value is None:
        return ""
    if isinstance(value, str) or kind == "count":
        return printable(value)
    return f"{value:.2e}" if kind == "probability" and 0 < value < 0.001 else f"{value:.4f}"
