"""The command line, run in this process."""

from click.testing import CliRunner

from cmcore.cli import app


def cmcore(*arguments, exits=0):
    """An exception that would print a traceback fails the test."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exits, result.output
    return result
