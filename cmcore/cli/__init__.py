"""The commands: arguments in, text and an exit code out."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from cmcore.cli.addin import addin
from cmcore.cli.commands import batch, check, convert, new, run
from cmcore.cli.forms import collect, forms
from cmcore.cli.options import add_command
from cmcore.cli.report import report
from cmcore.cli.sample import sample
from cmcore.cli.terminal import print_result
from cmcore.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(asked: bool) -> None:
    if asked:
        print_result(f"cmcore {__version__}")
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


# Help lists the commands in this order.
for _command in (new, run, check, convert, report, sample, batch, forms, collect):
    add_command(app, _command)
app.add_typer(addin, name="addin")


def main() -> None:
    # Imports and sheets make many objects and few cycles, so collect less often than usual.
    gc.set_threshold(500_000)
    # Nor search all of them for cycles once more, on the way out.
    atexit.register(gc.freeze)
    # Sweeps have threads of their own. NumPy's would only spin, and take time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # An id in another script must not crash a terminal or pipe that cannot show it.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    app(prog_name="cmcore")
