"""The typer app, and what every command shares: problems, progress and exit codes.

Import nothing heavy at the top of a command's module: `cmcore --help` loads them all.
"""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from cmcore.problems import Problem, StudyError
from cmcore.version import __version__

BAD_INPUT, INTERRUPTED = 1, 130
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_QUIET_SECONDS = 1.0

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

Studies = Annotated[
    list[Path],
    typer.Argument(metavar="STUDY", readable=False, help="The file or files of one study."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that exists already.")]
Names = Annotated[bool, typer.Option("--names", help="Copy the experts' names into the output.")]


def _show_version(asked: bool) -> None:
    if asked:
        say(f"cmcore {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Cooke's classical model of structured expert judgment.

    Try: cmcore new study.xlsx --example, then: cmcore run study.xlsx
    """


def printable(text: object) -> str:
    """One line that cannot steer the terminal: control characters are spelt out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(line: object = "") -> None:
    """A line of results, to standard output."""
    typer.echo(printable(line))


def tell(line: object = "") -> None:
    """A line about the work, to standard error."""
    typer.echo(printable(line), err=True)


def show_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        tell(f"{problem.severity.capitalize()}: {problem}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def reporting() -> Iterator[None]:
    """Wrap a command's work, as `with` or as `@reporting()`: bad input exits 1, Ctrl-C 130."""
    try:
        yield
    except StudyError as error:
        show_problems(error.problems)
        raise typer.Exit(BAD_INPUT) from None
    except KeyboardInterrupt:
        tell("Stopped. No file was left half written.")
        raise typer.Exit(INTERRUPTED) from None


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
