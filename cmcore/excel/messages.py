"""What a button says. Its user has no command line to add an option to."""

from collections.abc import Iterable, Sequence

from cmcore.problems import Problem, reworded

_SHOWN = 5
_REMEDIES = {"several_studies_on_sheets": "Save each sheet as a file of its own, and import that."}


def for_buttons(problems: Iterable[Problem]) -> list[Problem]:
    return reworded(problems, _REMEDIES)


def box_text(paragraphs: Sequence[object]) -> str:
    """As many as a message box has room for."""
    lines = [str(paragraph) for paragraph in paragraphs[:_SHOWN]]
    if more := len(paragraphs) - len(lines):
        lines.append(f"And {more:,} more.")
    return "\n\n".join(lines)
