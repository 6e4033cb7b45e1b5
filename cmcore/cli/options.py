"""The options that commands share, and one for every setting, to override a study's own."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cmcore.cli.terminal import printable
from cmcore.study.settings import Option

if TYPE_CHECKING:
    from cmcore.formats.tabular.assembly import Reading
    from cmcore.formats.tabular.choices import Choices, Pairs
    from cmcore.study.study import Study


# Whether a file can be read is for its reader to say.
PATH = click.Path(path_type=Path, readable=False)

studies_argument = click.argument("paths", metavar="STUDY...", type=PATH, nargs=-1, required=True)
force_option = click.option("--force", is_flag=True, help="Replace a file that exists already.")
names_option = click.option(
    "--names", is_flag=True, help="Copy the experts' names into the output."
)
figure_format_option = click.option(
    "--figure-format",
    type=click.Choice(["svg", "pdf", "png"]),
    help="The format of those files. Default: svg.",
)

_READING = (
    click.Option(
        ["--levels"], metavar="LEVELS", help="The levels, such as 5,50,95, where a file names none."
    ),
    click.Option(
        ["--columns"],
        multiple=True,
        metavar="ROLE=COLUMN,...",
        help='What columns hold, by header or letter: "expert=sme,item=site+year,5%=C".',
    ),
    click.Option(
        ["--where"],
        multiple=True,
        metavar="COLUMN=VALUE,...",
        help='Keep only these rows, as in "type=Expert".',
    ),
)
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


class ReadingCommand(click.Command):
    """A command that reads a study. Its function gets the options for that as `StudyOptions`."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        *own, help_option = super().get_params(ctx)
        return [*own, *_READING, *self._setting_options, help_option]

    def invoke(self, ctx: click.Context) -> Any:
        from cmcore.formats.tabular.choices import parse_columns, parse_where

        take = ctx.params.pop
        with _usage_of("columns"):
            roles = parse_columns(take("columns"))
        with _usage_of("where"):
            filters = parse_where(take("where"))
        given = {name: take(name) for option in self._setting_options if (name := option.name)}
        ctx.params["options"] = StudyOptions(
            parse_levels(take("levels")), _settings(given), roles, filters
        )
        return super().invoke(ctx)

    def offers(self, setting: str) -> bool:
        return setting == "confirmed"

    @cached_property
    def _setting_options(self) -> list[click.Option]:
        """The analyses declare them, and need NumPy. So they wait until this command is chosen."""
        from cmcore.formats.settings import OVERRIDES

        return [_option(name, option) for name, option in OVERRIDES.items() if self.offers(name)]


class AnalysingCommand(ReadingCommand):
    def offers(self, setting: str) -> bool:
        """Each one, unless the command has an option of its own by that name."""
        return all(own.name != setting for own in self.params)


def output_option(name: str, metavar: str, help: str, *, required: bool = False) -> Any:
    return click.option(
        "-o", "--output", name, type=PATH, metavar=metavar, required=required, help=help
    )


def folder_option(flag: str, help: str) -> Any:
    return click.option(flag, type=PATH, metavar="DIR", help=help)


def chosen_format(figure_format: str | None, figures: Path | None) -> str:
    if figure_format and not figures:
        raise click.BadParameter("--figure-format needs --figures DIR.")
    return figure_format or "svg"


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
        raise click.BadParameter(message, param_hint=_flag(name)) from None


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _option(name: str, option: Option) -> click.Option:
    if option.kind == "flag":
        return click.Option(
            [f"{_flag(name)}/{_flag(f'no_{name}')}"], default=None, help=option.help
        )
    metavar = "|".join(option.choices) or _METAVARS.get(option.kind, "TEXT")
    return click.Option([_flag(name)], metavar=metavar, help=option.help)


def _settings(given: Mapping[str, Any]) -> dict[str, Any]:
    from cmcore.formats.settings import as_settings, override_value

    values = {}
    for name, text in given.items():
        if text is not None:
            with _usage_of(name):
                values[name] = override_value(name, text)
    return as_settings(values)
