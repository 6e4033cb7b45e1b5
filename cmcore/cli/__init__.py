"""The commands: arguments in, text and an exit code out."""

import io
import sys
from importlib import import_module

from cmcore.cli.app import app

# Each has `register(app)`. Help lists the commands in this order.
_COMMAND_MODULES: list[str] = [
    "new",
    "run",
    "check",
    "convert",
    "report",
    "batch",
    "forms",
    "addin",
]

for _name in _COMMAND_MODULES:
    import_module(f"cmcore.cli.{_name}").register(app)


def main() -> None:
    # An id in another script must not crash a terminal or pipe that cannot show it.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    app(prog_name="cmcore")
