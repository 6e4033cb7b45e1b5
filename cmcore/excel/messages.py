"""What a button says. Its user has no command line to add an option to."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from cmcore.problems import Problem

_SHOWN = 5
_FOR_BUTTONS = {
    r"( with -o)?, or add --force to replace it": "",
    r"Add --replace to take the form's\.": "To take the form's, type it on Assessments.",
    r"Give the \d+ levels with --levels, or use headers such as 5%\.": (
        "Change each of these headers to its level, such as 5%, and try again."
    ),
    r"cmcore batch runs them all; .*": "Save each sheet as a file of its own, and import that.",
}


def for_buttons(problems: Iterable[Problem]) -> list[Problem]:
    return [replace(problem, remedy=_without_options(problem.remedy)) for problem in problems]


def box_text(paragraphs: Sequence[object]) -> str:
    """As many as a message box has room for."""
    lines = [str(paragraph) for paragraph in paragraphs[:_SHOWN]]
    if more := len(paragraphs) - len(lines):
        lines.append(f"And {more:,} more.")
    return "\n\n".join(lines)


def _without_options(remedy: str) -> str:
    for pattern, instead in _FOR_BUTTONS.items():
        remedy = re.sub(pattern, instead, remedy)
    return remedy
