"""The input sheets: their names, columns and help."""

from dataclasses import dataclass
from typing import Literal

FORMAT_VERSION = 1
FORMAT_SETTING = "format_version"

# Settings holds two tables, each ending at a blank row. One has a row per option. The other has
# a row per decision maker: this header, then one column for each option of a `Rule`, by name.
SETTINGS = "Settings"
OPTION_HEADERS = ("Setting", "Value", "What it does")
RULE_HEADER = "Decision maker"


@dataclass(frozen=True)
class InputColumn:
    """`field` is the attribute of `Expert` or `Item` that the column holds."""

    field: str
    header: str
    kind: Literal["id", "text", "list", "number", "flag", "choice"]
    width: float
    help: str
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class InputSheet:
    name: str
    columns: tuple[InputColumn, ...]


EXPERTS = InputSheet(
    "Experts",
    (
        InputColumn("id", "Expert", "id", 14, "A short id. Results show experts by this id."),
        InputColumn("name", "Name", "text", 26, "Optional. Left out of results unless you ask."),
        InputColumn("groups", "Group", "list", 20, "Optional. Separate several groups with ;"),
        InputColumn("user_weight", "User weight", "number", 13, "Only for user weights."),
        InputColumn("include", "Include", "flag", 10, "no leaves the expert out. Empty is yes."),
    ),
)

ITEMS = InputSheet(
    "Items",
    (
        InputColumn("id", "Item", "id", 18, "A short id."),
        InputColumn("question", "Question", "text", 60, "The question as the experts see it."),
        InputColumn("unit", "Unit", "text", 12, "Such as m, kg or %."),
        InputColumn(
            "scale",
            "Scale",
            "choice",
            8,
            "log for a positive quantity that spans orders of magnitude. Empty is uni.",
            ("uni", "log"),
        ),
        InputColumn(
            "realization", "Realization", "number", 13, "A seed's true value. Empty for a target."
        ),
        InputColumn("lower", "Lower bound", "number", 13, "Optional. The least possible value."),
        InputColumn("upper", "Upper bound", "number", 13, "Optional. The greatest possible value."),
        InputColumn("overshoot", "Overshoot", "number", 12, "Optional. Replaces the setting."),
        InputColumn("include", "Include", "flag", 10, "no leaves the item out. Empty is yes."),
    ),
)

# One column per level follows these two.
ASSESSMENTS = InputSheet(
    "Assessments",
    (
        InputColumn("expert", "Expert", "id", 14, "An id from the Experts sheet."),
        InputColumn("item", "Item", "id", 18, "An id from the Items sheet."),
    ),
)

# The sheets of a questionnaire, by which it is told from a study.
FORM_SHEETS = ("Instructions", "Questions")
