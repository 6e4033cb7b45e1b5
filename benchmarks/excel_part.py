"""The add-in, without Excel's own share of the time."""

from argparse import Namespace

from benchmarks import cell_functions, click
from benchmarks.markdown import records_table


def run(options: Namespace) -> dict[str, str]:
    return {
        "buttons": records_table(click.measure()),
        "cell-functions": records_table(cell_functions.measure()),
    }
