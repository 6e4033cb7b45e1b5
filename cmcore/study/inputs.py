"""The input tables, described once for the template, the reader, the writers and the buttons."""

from dataclasses import dataclass
from typing import Literal

FORMAT_VERSION = 1
FORMAT_SETTING = "format_version"

# A bound is a number, or infinity for none. A list is text with ; between its parts.
ColumnKind = Literal["id", "text", "list", "number", "bound", "flag", "choice"]


@dataclass(frozen=True)
class InputColumn:
    """`field` is the attribute of `Expert` or `Item` that the column holds, or a record's key.

    `spellings` are other headers for it, without case, spaces or punctuation, the likeliest first.
    If it `changes_results`, two rows may not differ on it, and a header near to it is an error.
    """

    field: str
    header: str
    kind: ColumnKind
    width: float
    help: str
    spellings: str = ""
    choices: tuple[str, ...] = ()
    changes_results: bool = False

    @property
    def is_number(self) -> bool:
        return self.kind in ("number", "bound")


@dataclass(frozen=True)
class InputTable:
    """`name` is that of its sheet."""

    name: str
    columns: tuple[InputColumn, ...]


EXPERTS = InputTable(
    "Experts",
    (
        InputColumn(
            "id",
            "Expert",
            "id",
            14,
            "A short id. Results show experts by this id.",
            "expertid expertnumber expertno assessor respondent respondentid participant",
        ),
        InputColumn(
            "name",
            "Name",
            "text",
            26,
            "Optional. Left out of results unless you ask.",
            "expertname fullname",
        ),
        InputColumn(
            "groups",
            "Group",
            "list",
            20,
            "Optional. Separate several groups with ;",
            "groups",
            changes_results=True,
        ),
        InputColumn(
            "user_weight",
            "User weight",
            "number",
            13,
            "Only for user weights.",
            changes_results=True,
        ),
        InputColumn(
            "include",
            "Include",
            "flag",
            10,
            "no leaves the expert out. Empty is yes.",
            "included",
            changes_results=True,
        ),
    ),
)

ITEMS = InputTable(
    "Items",
    (
        InputColumn(
            "id",
            "Item",
            "id",
            18,
            "A short id.",
            "itemid shortq labelquestion questionid questionlabel variable var varid label",
        ),
        InputColumn(
            "question",
            "Question",
            "text",
            60,
            "The question as the experts see it.",
            "questiontext longqeng longq description",
        ),
        InputColumn(
            "unit",
            "Unit",
            "text",
            12,
            "Such as m, kg or %.",
            "units uom unitofmeasure unitofmeasurement unitused eenheid einheit unité unidad unità",
        ),
        InputColumn(
            "scale",
            "Scale",
            "choice",
            8,
            "log for a positive quantity that spans orders of magnitude. Empty is uni.",
            "background",
            choices=("uni", "log"),
            changes_results=True,
        ),
        InputColumn(
            "realization",
            "Realization",
            "number",
            13,
            "A seed's true value. Empty for a target.",
            "realisation realizations realisations truevalue truth val",
            changes_results=True,
        ),
        InputColumn(
            "lower",
            "Lower bound",
            "bound",
            13,
            "Optional. The least possible value.",
            "minval",
            changes_results=True,
        ),
        InputColumn(
            "upper",
            "Upper bound",
            "bound",
            13,
            "Optional. The greatest possible value.",
            "maxval",
            changes_results=True,
        ),
        InputColumn(
            "overshoot",
            "Overshoot",
            "number",
            12,
            "Optional. Replaces the setting.",
            changes_results=True,
        ),
        InputColumn(
            "include",
            "Include",
            "flag",
            10,
            "no leaves the item out. Empty is yes.",
            "included",
            changes_results=True,
        ),
    ),
)

# One column per level follows these two.
ASSESSMENTS = InputTable(
    "Assessments",
    (
        InputColumn("expert", "Expert", "id", 14, "An id from the Experts sheet."),
        InputColumn("item", "Item", "id", 18, "An id from the Items sheet."),
    ),
)

# Plain lists on sheets of their own, which a workbook may lack. Their rows are `Study.records`.
FURTHER_TABLES: tuple[InputTable, ...] = ()
INPUT_TABLES = {table.name: table for table in (EXPERTS, ITEMS, ASSESSMENTS, *FURTHER_TABLES)}

# Settings holds two tables, each ending at a blank row. One has a row per option. The other has
# a row per decision maker: this header, then one column for each option of a `Rule`, by name.
SETTINGS = "Settings"
OPTION_HEADERS = ("Setting", "Value", "What it does")
RULE_HEADER = "Decision maker"

INPUT_SHEETS = (*INPUT_TABLES, SETTINGS)
# What may be said of an expert or an item, wherever it stands, by field.
DETAILS = {c.field: c for table in (EXPERTS, ITEMS) for c in table.columns if c.kind != "id"}

# The sheets of a questionnaire, by which it is told from a study.
FORM_SHEETS = ("Instructions", "Questions")
