"""The commands: arguments in, text and an exit code out."""

import io
import sys

import click

from cmcore.cli.addin import addin
from cmcore.cli.commands import batch, check, convert, new, run, sample
from cmcore.cli.forms import collect, forms
from cmcore.cli.report import report
from cmcore.process import tune
from cmcore.version import __version__


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrder,
    commands=[new, run, check, convert, report, sample, batch, forms, collect, addin],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="cmcore %(version)s", help="Show the version.")
def app() -> None:
    """Cooke's classical model of structured expert judgment.

    Try: cmcore new study.xlsx --example, then: cmcore run study.xlsx
    """


def main() -> None:
    tune()
    # An id in another script must not crash a terminal or pipe that cannot show it.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    app(prog_name="cmcore")
