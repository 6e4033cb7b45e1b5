"""A study as its input sheets: their cells, their looks, and the cells that a problem is in."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cmcore.analyses.catalogue import SETTING_OPTIONS
from cmcore.display.tables import Percentage, Value, as_shown
from cmcore.problems import Place, Problem, refusal
from cmcore.sheets import styles
from cmcore.sheets.page import Area, ContentRows, Page, Style
from cmcore.study import inputs
from cmcore.study.inputs import (
    ANSWER_DETAILS,
    ASSESSMENTS,
    EXPERTS,
    FURTHER_TABLES,
    INPUT_TABLES,
    ITEMS,
    RATIONALE,
    ROUND,
    SETTINGS,
    InputColumn,
    InputTable,
)
from cmcore.study.settings import RULE_OPTIONS, CoreSettings, Option
from cmcore.study.study import Item, Reply, Source, Study

ValueRows = list[list[Value]]

# The decision makers come last on Settings, so that the list can grow.
RULES_ROW = len(SETTING_OPTIONS) + 4
_FORMAT_HELP = "The version of this workbook's layout. Leave it as it is."
_UNSTORABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_LONGEST_TEXT = 32_767

NO_BOUND = "none"
# Empty rows for further decision makers, marked as input.
SPARE_RULES = 7
_BLANK_ROWS = 200

LEVEL = InputColumn("level", "", "number", 13, "")
_TEXT = Style(styles.TEXT_FORMAT, align="left").over(styles.INPUT)
_SETTINGS_WIDTHS: list[float] = [24, 32, 12, 22, 15, 48]

Columns = Mapping[Hashable, int]


def study_rows(study: Study) -> dict[str, ValueRows]:
    """By sheet name, in the workbook's order."""
    study = _with_user_weights_on_experts(study)
    return {
        EXPERTS.name: _record_rows(EXPERTS, map(vars, study.experts)),
        ITEMS.name: _record_rows(ITEMS, map(_item_fields, study.items)),
        ASSESSMENTS.name: assessment_rows(study),
        **{
            table.name: _record_rows(
                table, (row.values for row in study.records.get(table.name, ()))
            )
            for table in FURTHER_TABLES
        },
        SETTINGS: settings_rows(study.settings),
    }


def assessment_rows(study: Study) -> ValueRows:
    details = _details_in_use(study)
    headers: list[Value] = [column.header for column in ASSESSMENTS.columns]
    rows = [[*headers, *level_headers(study.levels), *(column.header for column in details)]]
    ids = {id_: _cell(id_) for id_ in (*study.expert_ids, *study.item_ids)}
    for expert, item, reply in _replies(study):
        rows.append([ids[expert], ids[item.id], *as_shown(item, reply.values)])
        rows[-1] += [_cell(getattr(reply, column.field)) for column in details] if details else ()
    return rows


def _details_in_use(study: Study) -> list[InputColumn]:
    """A blank workbook shows both, so that they can be found."""
    has_rationales = any(reply.rationale for own in study.history.values() for reply in own)
    in_use = [(ROUND, study.last_round > 1), (RATIONALE, has_rationales)]
    return [column for column, used in in_use if used or not study.experts]


def _replies(study: Study) -> Iterator[tuple[str, Item, Reply]]:
    """One for each row of Assessments. Whatever was asked has one, for a late answer to go in."""
    for expert, answers in zip(study.experts, study.values.tolist(), strict=True):
        for item, values in zip(study.items, answers, strict=True):
            if replies := study.history.get((expert.id, item.id)):
                yield from ((expert.id, item, reply) for reply in replies)
                continue
            source = study.origins.answers.get((expert.id, item.id))
            reply = Reply(1, tuple([v if v == v else None for v in values]), "", source)
            if item.is_asked_of(expert) or reply.is_answer:
                yield expert.id, item, reply


def level_headers(levels: Iterable[float]) -> list[Percentage]:
    """As numbers: under the text 50%, LibreOffice completes a typed 50 to 50%."""
    return list(map(Percentage, levels))


def settings_rows(settings: CoreSettings) -> ValueRows:
    return [
        list(inputs.OPTION_HEADERS),
        *(
            [name, _option_cell(getattr(settings, name), option), option.help]
            for name, option in SETTING_OPTIONS.items()
        ),
        [inputs.FORMAT_SETTING, inputs.FORMAT_VERSION, _FORMAT_HELP],
        [],
        [inputs.RULE_HEADER, *RULE_OPTIONS],
        *(
            [_cell(getattr(rule, name)) for name in ("name", *RULE_OPTIONS)]
            for rule in settings.decision_makers
        ),
    ]


def storable(text: str) -> str:
    """A workbook cannot hold control characters, nor text of any length."""
    if text.isprintable():
        return text[:_LONGEST_TEXT]
    return _UNSTORABLE.sub("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))[:_LONGEST_TEXT]


def _item_fields(item: Item) -> dict[str, Any]:
    numbers = as_shown(item, [item.realization, item.lower, item.upper])
    return vars(item) | dict(zip(("realization", "lower", "upper"), numbers, strict=True))


def _record_rows(sheet: InputTable, records: Iterable[Mapping[str, Any]]) -> ValueRows:
    return [
        [column.header for column in sheet.columns],
        *([_field_cell(record.get(c.field), c) for c in sheet.columns] for record in records),
    ]


def _field_cell(value: Any, column: InputColumn) -> Value:
    if column.kind == "bound" and value in (math.inf, -math.inf):
        return NO_BOUND
    if column.kind != "numbers" or not value:
        return _cell(value)
    return value[0] if len(value) == 1 else "; ".join(map(_unmistakable, value))


def _unmistakable(number: float) -> str:
    """1.234 is `1.2340`, as some write it for 1234."""
    return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(float(number)).removesuffix(".0"))


def _option_cell(value: Any, option: Option) -> Value:
    if option.kind == "percents":
        return "; ".join(f"{_unmistakable(percent)}%" for percent in value) or None
    return _cell(value)


def _cell(value: Any) -> Value:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        separator = "; " if any(isinstance(part, str) for part in value) else " "
        value = separator.join(map(str, value))
    if isinstance(value, str):
        return storable(value) or None
    return value if value is None or isinstance(value, int | Percentage) else float(value)


def _with_user_weights_on_experts(study: Study) -> Study:
    """A workbook keeps user weights on Experts, where a rule made in Python may hold its own."""
    sets = [rule.user_weights for rule in study.settings.decision_makers if rule.weights == "user"]
    if any(weights != sets[0] for weights in sets):
        found = "A workbook holds one set of user weights, and these decision makers have several."
        raise refusal("several_user_weights", found, "Write a workbook for each.")
    if not sets or (weights := sets[0]) is None:
        return study
    experts = (replace(expert, user_weight=weights.get(expert.id)) for expert in study.experts)
    return replace(study, experts=tuple(experts))


def input_pages(rows: dict[str, ValueRows]) -> list[Page]:
    """`rows` are those of `study_rows`."""
    tables = [_table_page(sheet, rows[sheet.name]) for sheet in INPUT_TABLES.values()]
    return [*tables, _settings_page(rows[SETTINGS])]


def blank_table_page(sheet: InputTable) -> Page:
    """For a button to add. A program formats only the cells that it is given, so some follow."""
    page = _table_page(sheet, _record_rows(sheet, ()))
    page.rows += [[]] * _BLANK_ROWS
    page.areas += [Area(style, 2, n, _BLANK_ROWS) for n, style in enumerate(page.column_styles, 1)]
    return page


def columns_under(sheet: InputTable, headers: Sequence[object]) -> list[InputColumn]:
    """Of a sheet that `study_rows` gave: on Assessments, the levels and details follow its own."""
    details = {column.header: column for column in ANSWER_DETAILS.values()}
    return [*sheet.columns, *(details.get(str(h), LEVEL) for h in headers[len(sheet.columns) :])]


def _table_page(sheet: InputTable, rows: ValueRows) -> Page:
    columns = columns_under(sheet, rows[0])
    ids = sum(column.kind == "id" for column in columns[:2])
    wrapping = {n: column.width for n, column in enumerate(columns) if column.kind == "text"}
    return Page(
        sheet.name,
        list(rows),
        [Area(styles.HEADER, 1, width=len(columns)), *percent_areas(rows)],
        widths=[_width(column, rows, n) for n, column in enumerate(columns)],
        heights={**styles.wrapped_heights(rows, wrapping, 1), 1: 21},
        frozen=(1, ids),
        column_styles=[_column_style(column) for column in columns],
        header_row=1,
        tab=styles.AMBER,
    )


def percent_areas(rows: ContentRows) -> Iterator[Area]:
    """So that they read back as percentages."""
    for row, cells in enumerate(rows, 1):
        if Percentage in map(type, cells):
            for column, cell in enumerate(cells, 1):
                if isinstance(cell, Percentage):
                    yield Area(Style(styles.exact_percent_format(cell)), row, column)


def _width(column: InputColumn, rows: ValueRows, position: int) -> float:
    if column.kind != "id":
        return column.width
    return max(column.width, min(40, max(len(str(row[position])) for row in rows) + 3))


def _column_style(column: InputColumn) -> Style:
    if column.is_number or column.kind == "numbers":
        return Style(align="right").over(styles.INPUT)
    if column.kind in ("flag", "choice", "round"):
        return Style(align="center").over(styles.INPUT)
    # Formatted as text, an id typed as 007 or 1-2 stays as typed.
    return _TEXT._replace(wrap=column.kind != "id" or None)


def _option_style(option: Option) -> Style:
    return (
        _TEXT
        if option.kind in ("text", "counts", "percents")
        else _TEXT._replace(number_format=None)
    )


def _settings_page(rows: ValueRows) -> Page:
    page = Page(SETTINGS, list(rows), widths=_SETTINGS_WIDTHS, tab=styles.AMBER)
    width, options = 1 + len(RULE_OPTIONS), RULES_ROW - 3
    for row in (1, RULES_ROW):
        page.areas.append(Area(styles.HEADER._replace(align="left"), row, width=width))
        page.heights[row] = 21
    page.areas.append(Area(Style(align="left", vertical="center"), 2, 1, options, 2))
    for row in range(1, options + 2):
        style = Style() if row == 1 else styles.NOTE._replace(align="left", vertical="center")
        page.areas.append(Area(style, row, 3, 1, width - 2, merged=True))
    for row, option in enumerate(SETTING_OPTIONS.values(), 2):
        page.areas.append(
            Area(_option_style(option)._replace(wrap=True, vertical="center"), row, 2)
        )
        page.heights[row] = max(
            styles.text_height(option.help, sum(_SETTINGS_WIDTHS[2:])),
            styles.text_height(str(rows[row - 1][1]), _SETTINGS_WIDTHS[1])
            if option.kind == "text"
            else 0,
        )
    page.rows += [[]] * SPARE_RULES
    for column, style in enumerate([_TEXT, *map(_option_style, RULE_OPTIONS.values())], 1):
        page.areas.append(Area(style, RULES_ROW + 1, column, len(page.rows) - RULES_ROW))
    return page


def relocated(problems: Iterable[Problem], study: Study, file: str) -> list[Problem]:
    """The problems as they stand in `file`. One that has no cell there keeps its place."""
    problems = list(problems)
    if not problems:
        return []
    rows: dict[tuple[str, str, int | None], list[tuple[Source, Source]]] = {}
    for old, sheet, row, columns in _moves(study):
        if old:
            new = Source(file, sheet, row, columns)
            rows.setdefault((old.file, old.sheet, old.row), []).append((old, new))
    settings = {
        study.origins.settings[name]: Place(file, SETTINGS, row, (2,))
        for row, name in enumerate(SETTING_OPTIONS, 2)
        if name in study.origins.settings
    }

    def moved(place: Place) -> Place:
        candidates = rows.get((place.file, place.sheet, place.row), [])
        for old, new in candidates:
            fields = [name for name, column in old.columns.items() if column in place.columns]
            if (cells := new.place(*fields)).columns:
                return cells
        if candidates and not place.columns:
            return candidates[0][1].place(*candidates[0][1].columns)
        return settings.get(place, place)

    return [replace(problem, place=moved(problem.place)) for problem in problems]


def _columns(sheet: InputTable) -> Columns:
    return {column.field: n for n, column in enumerate(sheet.columns, 1)}


def _moves(study: Study) -> Iterator[tuple[Source | None, str, int, Columns]]:
    """Answers come first: one line of a text file may also be the origin of its expert and item."""
    origins, on_items = study.origins, _columns(ITEMS)
    levels: Columns = {level: n for n, level in enumerate(study.levels, 3)}
    items = study.item_ids
    for row, (_, _, reply) in enumerate(_replies(study), 2):
        yield reply.source, ASSESSMENTS.name, row, levels
    for table in FURTHER_TABLES:
        for row, record in enumerate(study.records.get(table.name, ()), 2):
            yield record.source, table.name, row, _columns(table)
    for row, item in enumerate(items, 2):
        yield origins.items.get(item), ITEMS.name, row, on_items
        only_realization: Columns = {"realization": on_items["realization"]}
        yield origins.realizations.get(item), ITEMS.name, row, only_realization
    for row, expert in enumerate(study.expert_ids, 2):
        yield origins.experts.get(expert), EXPERTS.name, row, _columns(EXPERTS)
    on_rules: Columns = {name: n for n, name in enumerate(("name", *RULE_OPTIONS), 1)}
    for row, rule in enumerate(study.settings.decision_makers, RULES_ROW + 1):
        yield origins.rules.get(rule.name), SETTINGS, row, on_rules
