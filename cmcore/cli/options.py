"""An option for every setting, to override a study's own."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from cmcore.cli.terminal import printable
from cmcore.study.settings import Option

if TYPE_CHECKING:
    from cmcore.formats.tabular.assembly import Reading
    from cmcore.formats.tabular.choices import Choices, Pairs
    from cmcore.study.study import Study


Levels = Annotated[
    str | None,
    typer.Option(metavar="LEVELS", help="The levels, such as 5,50,95, where a file names none."),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ROLE=COLUMN,...",
        help='What columns hold, by header or letter: "expert=sme,item=site+year,5%=C".',
    ),
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=VALUE,...", help='Keep only these rows, as in "type=Expert".'),
]

_METAVARS = {"number": "NUMBER", "count": "N", "counts": "N,N...", "alpha": "optimal|NUMBER"}
_METAVARS["percents"] = "P,P..."


@dataclass(frozen=True)
class StudyOptions:
    """What was given on the command line. Picklable."""

    levels: tuple[float, ...] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    columns: "Pairs" = ()
    where: "Pairs" = ()

    @property
    def choices(self) -> "Choices":
        from cmcore.formats.tabular.choices import Choices

        return Choices(self.columns, self.where)

    def load(self, paths: Sequence[Path]) -> "Reading":
        """The study as far as it can be read."""
        from cmcore.formats.reading import load

        return load(*paths, levels=self.levels, choices=self.choices).under(**self.settings)

    def read(self, paths: Sequence[Path]) -> "Study":
        from cmcore.formats.reading import accepted_study

        return accepted_study(self.load(paths))


def add_command(app: typer.Typer, command: Callable[..., None]) -> None:
    """A parameter `options: StudyOptions` stands for all the options that it holds.

    `reading: StudyOptions` stands for those of a command that reads a study and analyses nothing.
    The analyses declare them, and need NumPy. So they are added only once this command is chosen.
    """
    if not inspect.signature(command).parameters.keys() & {"options", "reading"}:
        app.command()(command)
        return

    class Deferred(TyperCommand):
        def make_context(self, *arguments: Any, **extra: Any) -> Any:
            alone = typer.Typer(add_completion=False, rich_markup_mode=None)
            alone.command()(_with_study_options(command))
            return typer.main.get_command(alone).make_context(*arguments, **extra)

    app.command(command.__name__, cls=Deferred, help=command.__doc__)(lambda: None)


def _with_study_options(command: Callable[..., None]) -> Callable[..., None]:
    from cmcore.formats.settings import OVERRIDES
    from cmcore.formats.tabular.choices import parse_columns, parse_where

    parameters = inspect.signature(command).parameters
    holder = "options" if "options" in parameters else "reading"
    offered = OVERRIDES if holder == "options" else {"confirmed": OVERRIDES["confirmed"]}
    # An option of the command's own takes the place of the setting of that name.
    offered = {name: option for name, option in offered.items() if name not in parameters}

    @functools.wraps(command)
    def with_options(
        levels: str | None, columns: list[str] | None, where: list[str] | None, **arguments: Any
    ) -> None:
        given = {name: arguments.pop(name) for name in offered}
        with _usage_of("columns"):
            roles = parse_columns(columns)
        with _usage_of("where"):
            filters = parse_where(where)
        options = StudyOptions(parse_levels(levels), _settings(given), roles, filters)
        command(**arguments, **{holder: options})

    own = [p for p in parameters.values() if p.name != holder]
    annotations = {"levels": Levels, "columns": Columns, "where": Where}
    annotations |= {name: _annotation(name, option) for name, option in offered.items()}
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in annotations.items()
    ]
    with_options.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in [*own, *added]}
    return with_options


def parse_levels(text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    from cmcore.formats.tabular import vocabulary

    with _usage_of("levels"):
        return tuple(vocabulary.parse_levels(text))


@contextmanager
def _usage_of(name: str) -> Iterator[None]:
    from cmcore.formats.cells import BadCell

    try:
        yield
    except BadCell as bad:
        message = printable(f"{bad.what}. {bad.remedy}")
        raise typer.BadParameter(message, param_hint=_flag(name)) from None


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _annotation(name: str, option: Option) -> Any:
    if option.kind == "flag":
        both = f"{_flag(name)}/{_flag(f'no_{name}')}"
        return Annotated[bool | None, typer.Option(both, help=option.help, show_default=False)]
    metavar = "|".join(option.choices) or _METAVARS.get(option.kind, "TEXT")
    return Annotated[str | None, typer.Option(_flag(name), metavar=metavar, help=option.help)]


def _settings(given: Mapping[str, Any]) -> dict[str, Any]:
    from cmcore.formats.settings import as_settings, override_value

    values = {}
    for name, text in given.items():
        if text is not None:
            with _usage_of(name):
                values[name] = override_value(name, text)
    return as_settings(values)
