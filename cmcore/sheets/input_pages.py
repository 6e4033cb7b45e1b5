"""How the input sheets look."""

from cmcore.model.settings import RULE_OPTIONS, SETTING_OPTIONS, Option
from cmcore.sheets import styles
from cmcore.sheets.inputs import ASSESSMENTS, EXPERTS, ITEMS, SETTINGS, InputColumn, InputSheet
from cmcore.sheets.page import Block, Page, Style
from cmcore.sheets.study_rows import RULES_ROW, ValueRows

# Empty rows for further decision makers, marked as input.
SPARE_RULES = 7

_LEVEL = InputColumn("level", "", "number", 13, "")
_TEXT = Style(styles.TEXT_FORMAT, align="left").over(styles.INPUT)
_SETTINGS_WIDTHS: list[float] = [24, 32, 12, 22, 15, 48]


def input_pages(rows: dict[str, ValueRows]) -> list[Page]:
    """`rows` are those of `study_rows`."""
    tables = [_table_page(sheet, rows[sheet.name]) for sheet in (EXPERTS, ITEMS, ASSESSMENTS)]
    return [*tables, _settings_page(rows[SETTINGS])]


def _table_page(sheet: InputSheet, rows: ValueRows) -> Page:
    columns = [*sheet.columns, *[_LEVEL] * (len(rows[0]) - len(sheet.columns))]
    ids = sum(column.kind == "id" for column in columns)
    wrapping = {n: column.width for n, column in enumerate(columns) if column.kind == "text"}
    return Page(
        sheet.name,
        list(rows),
        [Block(styles.HEADER, 1, width=len(columns))],
        widths=[_width(column, rows, n) for n, column in enumerate(columns)],
        heights={**styles.wrapped_heights(rows, wrapping, 1), 1: 21},
        frozen=(1, ids),
        column_styles=[_column_style(column) for column in columns],
        header_row=1,
        tab=styles.AMBER,
    )


def _width(column: InputColumn, rows: ValueRows, position: int) -> float:
    if column.kind != "id":
        return column.width
    return max(column.width, min(40, max(len(str(row[position])) for row in rows) + 3))


def _column_style(column: InputColumn) -> Style:
    if column.kind == "number":
        return Style(align="right").over(styles.INPUT)
    if column.kind in ("flag", "choice"):
        return Style(align="center").over(styles.INPUT)
    # Formatted as text, an id typed as 007 or 1-2 stays as typed.
    return _TEXT._replace(wrap=column.kind != "id" or None)


def _option_style(option: Option) -> Style:
    return _TEXT if option.kind in ("text", "counts") else _TEXT._replace(number_format=None)


def _settings_page(rows: ValueRows) -> Page:
    page = Page(SETTINGS, list(rows), widths=_SETTINGS_WIDTHS, tab=styles.AMBER)
    width, options = 1 + len(RULE_OPTIONS), RULES_ROW - 3
    for row in (1, RULES_ROW):
        page.blocks.append(Block(styles.HEADER._replace(align="left"), row, width=width))
        page.heights[row] = 21
    page.blocks.append(Block(Style(align="left", vertical="center"), 2, 1, options, 2))
    for row in range(1, options + 2):
        style = Style() if row == 1 else styles.NOTE._replace(align="left", vertical="center")
        page.blocks.append(Block(style, row, 3, 1, width - 2, merged=True))
    for row, (name, option) in enumerate(SETTING_OPTIONS.items(), 2):
        page.blocks.append(
            Block(_option_style(option)._replace(wrap=True, vertical="center"), row, 2)
        )
        page.heights[row] = max(
            styles.text_height(option.help, sum(_SETTINGS_WIDTHS[2:])),
            styles.text_height(str(rows[row - 1][1]), _SETTINGS_WIDTHS[1])
            if name == "title"
            else 0,
        )
    page.rows += [[]] * SPARE_RULES
    for column, style in enumerate([_TEXT, *map(_option_style, RULE_OPTIONS.values())], 1):
        page.blocks.append(Block(style, RULES_ROW + 1, column, len(page.rows) - RULES_ROW))
    return page
