"""The input tables, described once for the template, the reader, the writers and the buttons."""

from dataclasses import dataclass
from typing import Literal

from cmcore.words import squeezed

FORMAT_VERSION = 2
FORMAT_SETTING = "format_version"

# A bound is a number, or infinity for none. A list is text with ; between its parts, and so are
# numbers. A formula is one of ours, over ids, and is kept as text.
ColumnKind = Literal[
    "id", "text", "list", "number", "numbers", "bound", "flag", "choice", "round", "formula"
]


@dataclass(frozen=True)
class InputColumn:
    """`field` is the attribute of `Expert` or `Item` that the column holds, or a record's key.

    `spellings` are other headers for it, without case, spaces or punctuation, the likeliest first.
    If it `changes_results`, two rows may not differ on it, and a header near to it is an error.
    `since` is the format version that brought it. In an earlier workbook it may be the user's own.
    """

    field: str
    header: str
    kind: ColumnKind
    width: float
    help: str
    spellings: str = ""
    choices: tuple[str, ...] = ()
    changes_results: bool = False
    since: int = 1

    @property
    def is_number(self) -> bool:
        return self.kind in ("number", "bound")


@dataclass(frozen=True)
class InputTable:
    """`name` is that of its sheet."""

    name: str
    columns: tuple[InputColumn, ...]


def spellings_of(column: InputColumn) -> list[str]:
    return [squeezed(column.header), *column.spellings.split()]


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

_THRESHOLDS = InputColumn(
    "thresholds",
    "Thresholds",
    "numbers",
    16,
    "Optional. Findings gives the chance of exceeding each. Separate several with ;",
    "threshold",
    since=2,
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
            "Optional. The least possible value, or none to say that there is none.",
            "minval",
            changes_results=True,
        ),
        InputColumn(
            "upper",
            "Upper bound",
            "bound",
            13,
            "Optional. The greatest possible value, or none to say that there is none.",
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
        _THRESHOLDS,
        InputColumn(
            "shares",
            "Shares",
            "text",
            14,
            "Optional. Give the same name to targets that add up to a whole: 100 if their unit "
            "is %, else 1.",
            changes_results=True,
            since=2,
        ),
        InputColumn(
            "panel",
            "Panel",
            "list",
            16,
            "Optional. The groups of experts that are asked, with ; between. Empty is everyone.",
            changes_results=True,
            since=2,
        ),
        InputColumn(
            "section",
            "Section",
            "text",
            18,
            "Optional. On a form, items with a section keep their order, under this heading.",
            since=2,
        ),
        InputColumn(
            "background",
            "Background",
            "text",
            48,
            "Optional. What the experts should know to answer. It stands on their forms.",
            since=2,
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

# These may follow the levels.
ROUND = InputColumn(
    "round",
    "Round",
    "round",
    9,
    "Optional. 1, 2 and so on. Each expert's latest answer counts. Empty is 1.",
    since=2,
)
RATIONALE = InputColumn(
    "rationale",
    "Rationale",
    "text",
    60,
    "Optional. The expert's reasons. The report shows them under each target.",
    "rationales",
    since=2,
)
ANSWER_DETAILS = {column.field: column for column in (ROUND, RATIONALE)}

QUANTITIES = InputTable(
    "Quantities",
    (
        InputColumn("id", "Quantity", "id", 18, "A short id, which no item has.", "id"),
        InputColumn("question", "Question", "text", 50, "What the quantity is, for the reader."),
        InputColumn("unit", "Unit", "text", 12, "Such as m, kg or %.", "units"),
        InputColumn(
            "formula",
            "Formula",
            "formula",
            44,
            "Over the ids of targets and other quantities, such as T1 + T2 or IF(T1 > 5, T2, 0). "
            "An id that is not a plain word goes in square brackets.",
        ),
        _THRESHOLDS,
    ),
)

DEPENDENCE = InputTable(
    "Dependence",
    (
        InputColumn("first", "First", "id", 18, "The id of a target."),
        InputColumn("second", "Second", "id", 18, "The id of another target."),
        InputColumn(
            "rank_correlation",
            "Rank correlation",
            "number",
            18,
            "From -1 to 1. Give this or Concordance.",
            "spearman",
        ),
        InputColumn(
            "concordance",
            "Concordance",
            "number",
            15,
            "The chance that both lie on the same side of their medians: 0.5 if independent.",
        ),
        InputColumn(
            "expert", "Expert", "id", 14, "Optional. The row then holds for this expert only."
        ),
    ),
)

# Plain lists on sheets of their own, which a workbook may lack. Their rows are `Study.records`.
FURTHER_TABLES: tuple[InputTable, ...] = (QUANTITIES, DEPENDENCE)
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
