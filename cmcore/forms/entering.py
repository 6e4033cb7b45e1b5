"""Where collected answers and remarks go on the analyst's own sheets, in a file or on screen."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cmcore.formats.cells import Cell, Grid, folded, is_blank
from cmcore.formats.tabular.layout import find_layout
from cmcore.forms.merging import Change, Collected
from cmcore.forms.remarks import Remark, new_among, remarks_in, text_of
from cmcore.forms.returned import level_columns
from cmcore.study.inputs import (
    ASSESSMENTS,
    FORMAT_SETTING,
    FORMAT_VERSION,
    OPTION_HEADERS,
    RATIONALE,
    ROUND,
    SETTINGS,
    InputColumn,
)
from cmcore.study.study import Source, Study, level_label
from cmcore.xlsx.package import CannotEdit, Entry

# By row, then by column. Both count from 1.
Cells = dict[int, dict[int, Entry]]


@dataclass
class Entries:
    """`cells` are by sheet. The rest is of Assessments, whose rows ended at `last_row`.

    `added` are its new columns, by the row and column of their headers.
    """

    cells: dict[str, Cells] = field(default_factory=lambda: defaultdict(lambda: defaultdict(dict)))
    sheet: str = ""
    last_row: int = 0
    new_rows: int = 0
    added: dict[tuple[int, int], InputColumn] = field(default_factory=dict)


def entries_for(
    old: Study,
    collected: Collected,
    grid_of: Callable[[str], Grid | None],
    formulas: Collection[tuple[int, int]] = (),
) -> Entries:
    """A reply goes in the row that the study has for it, or else in a new one on Assessments.

    `formulas` are the cells of that sheet, from 0, that are taken even if they show nothing.
    Raises `CannotEdit` if there is no place.
    """
    study, entries = collected.study, Entries()
    table = _Table(grid_of, study.levels, formulas, entries)
    experts = {id_: n for n, id_ in enumerate(study.expert_ids)}
    items = {id_: n for n, id_ in enumerate(study.item_ids)}
    has_rounds, used = study.last_round > 1, set[tuple[str, int | None]]()
    changes = sorted(
        _merged(collected.changes),
        key=lambda c: (c.new.round, experts[c.pair[0]], items[c.pair[1]]),
    )
    if any(change.new.round > 1 for change in changes):
        table.column(ROUND)
    for change in changes:
        new, source = change.new, change.old.source if change.old else None
        if not change.old:
            source = _empty_row(old, change, table, used) or table.new_row(change.pair)
        if not source or not source.row:
            raise CannotEdit("the answers are not on its sheets")
        used.add((source.sheet, source.row))
        cells = entries.cells[source.sheet][source.row]
        if change.is_of_values:
            as_percent = study.items[items[change.pair[1]]].shown_as_percent
            for level, value in zip(study.levels, new.values, strict=True):
                if level in source.columns:
                    cells[source.columns[level]] = Entry(value, as_percent)
        if has_rounds and not change.old and table.cell(source, ROUND) is None:
            cells[table.column(ROUND)] = Entry(float(new.round))
        if change.is_of_rationale:
            table.cell(source, RATIONALE)
            cells[table.column(RATIONALE)] = Entry(new.rationale)
    if any(change.is_of_rationale or change.new.round > 1 for change in changes):
        _raise_format(old, grid_of(SETTINGS), entries)
    return entries


def _merged(changes: Iterable[Change]) -> Iterable[Change]:
    """Two forms of one round may each bring a part, such as the answer and its rationale."""
    by_row: dict[object, Change] = {}
    for change in changes:
        first = by_row.get(key := (change.pair, change.new.round))
        by_row[key] = replace(change, old=first.old) if first else change
    return by_row.values()


def _empty_row(
    old: Study, change: Change, table: "_Table", used: Collection[tuple[str, int | None]]
) -> Source | None:
    """One that was laid out for the pair, as Prepare grid does, and not for another round."""
    source = old.origins.answers.get(change.pair)
    if not source or (source.sheet, source.row) in used or table.has_formula(source):
        return None
    # A reply of another round has the row, unless the pair has none.
    if change.pair in old.history or (change.new.round > 1 and old.replies(*change.pair)):
        return None
    if change.new.round > 1 or table.has_rounds:
        meant_for = "".join(filter(str.isdigit, text_of(table.cell(source, ROUND))))
        return source if not meant_for or int(meant_for) == change.new.round else None
    return source


def _raise_format(old: Study, settings: Grid | None, entries: Entries) -> None:
    """An earlier cmcore must refuse the workbook, and not pass over its rounds."""
    column = 0
    for number, row in enumerate(settings.rows if settings else (), 1):
        names = [folded(text_of(cell)).replace(" ", "_") for cell in row]
        if folded(OPTION_HEADERS[1]) in names and folded(OPTION_HEADERS[0]) in names:
            column = names.index(folded(OPTION_HEADERS[1])) + 1
        elif settings and column and FORMAT_SETTING in names:
            if names[column - 1 : column] == [str(FORMAT_VERSION)]:
                return
            if own := [str(note.place) for note in old.notes if note.code == "taken_as_own"]:
                raise CannotEdit(
                    f"rounds and rationales need format {FORMAT_VERSION}, which would read your "
                    f"own column or sheet at {own[0]} as part of the study until it is renamed"
                )
            entries.cells[settings.sheet][number][column] = Entry(float(FORMAT_VERSION))


class _Table:
    """Assessments, as a table with a row for each answer. It is looked at only when needed."""

    def __init__(
        self,
        grid_of: Callable[[str], Grid | None],
        levels: Sequence[float],
        formulas: Collection[tuple[int, int]],
        entries: Entries,
    ) -> None:
        self._grid_of, self._levels = grid_of, levels
        self._formulas, self._entries = formulas, entries

    @cached_property
    def _grid(self) -> Grid:
        return self._grid_of(ASSESSMENTS.name) or Grid("", "", [])

    @cached_property
    def _header(self) -> tuple[int, dict[Hashable, int]]:
        """Its row, and the columns by field and level. Those are none if it is no such table."""
        layout = find_layout(self._grid)
        if not layout or list(layout.answers) != [""] or {"expert", "item"} - layout.fields.keys():
            return 0, {}
        found = level_columns(layout.headers).items()
        by_label = {level_label(level): column for column, level in reversed(found)}
        if not all(level_label(level) in by_label for level in self._levels):
            return 0, {}
        names = ("expert", "item", ROUND.field, RATIONALE.field)
        columns: dict[Hashable, int] = {
            n: layout.fields[n] + 1 for n in names if n in layout.fields
        }
        return layout.row + 1, columns | {own: by_label[level_label(own)] for own in self._levels}

    @property
    def _columns(self) -> dict[Hashable, int]:
        if not self._header[1]:
            raise CannotEdit("it has no sheet Assessments with a row for each expert and item")
        self._entries.sheet = self._grid.sheet
        return self._header[1]

    @property
    def has_rounds(self) -> bool:
        return ROUND.field in self._header[1]

    def has_formula(self, source: Source) -> bool:
        """Where the answer would go."""
        if not self._formulas or source.sheet != self._grid.sheet:
            return False
        columns = [source.columns[level] for level in self._levels if level in source.columns]
        return any(((source.row or 0) - 1, column - 1) in self._formulas for column in columns)

    def cell(self, source: Source, column: InputColumn) -> Cell:
        """What a row of the table has there now."""
        number, rows = self._columns.get(column.field, 0), self._grid.rows
        if source.sheet != self._grid.sheet or not source.row:
            raise CannotEdit("some of its answers are not on Assessments")
        row = rows[source.row - 1] if source.row <= len(rows) else ()
        return row[number - 1] if 0 < number <= len(row) and not is_blank(row[number - 1]) else None

    def column(self, column: InputColumn) -> int:
        """If it is lacking, it is added to the right of all else."""
        columns, top = self._columns, self._header[0]
        if column.field not in columns:
            filled = (n for row in self._grid.rows for n, c in enumerate(row, 1) if c is not None)
            taken = [*columns.values(), max(filled), *(n + 1 for _, n in self._formulas)]
            columns[column.field] = number = max(taken) + 1
            self._entries.cells[self._grid.sheet][top][number] = Entry(
                column.header, like=columns["item"]
            )
            self._entries.added[top, number] = column
        return columns[column.field]

    def new_row(self, pair: tuple[str, str]) -> Source:
        columns, entries = self._columns, self._entries
        entries.last_row = entries.last_row or max(self._filled_rows(set(columns.values())))
        entries.new_rows += 1
        row = entries.last_row + entries.new_rows
        ids = {columns["expert"]: Entry(pair[0]), columns["item"]: Entry(pair[1])}
        entries.cells[entries.sheet][row] |= ids
        return Source("", entries.sheet, row, columns)

    def _filled_rows(self, columns: Collection[int]) -> Iterator[int]:
        yield from (row + 1 for row, column in self._formulas if column + 1 in columns)
        for number, row in enumerate(self._grid.rows, 1):
            if not all(is_blank(row[n - 1]) for n in columns if n <= len(row)):
                yield number


def further_remarks(remarks: Sequence[Remark], rows: Sequence[Sequence[Cell]]) -> Cells:
    """Those that the sheet of remarks lacks, under its `rows`."""
    last = max((n for n, row in enumerate(rows, 1) if any(c is not None for c in row)), default=0)
    new = enumerate(new_among(remarks, remarks_in(rows)), last + 1)
    return {row: {n: Entry(part or None) for n, part in enumerate(own, 1)} for row, own in new}


def require_same(read_back: Study | None, study: Study) -> None:
    """To the 15 digits that a percentage keeps, and however its numbers are shown."""

    def design(own: Study) -> tuple[object, ...]:
        items = [replace(item, shown_as_percent=False) for item in own.items]
        said = {p: [(r.round, r.rationale) for r in replies] for p, replies in own.history.items()}
        return own.experts, items, own.levels, own.settings, own.records, said

    def numbers(own: Study) -> np.ndarray:
        earlier = [reply.values for pair in study.history for reply in own.history[pair]]
        return np.append(own.values, np.array(earlier, dtype=float))

    if not (
        read_back
        and design(read_back) == design(study)
        and np.allclose(numbers(read_back), numbers(study), rtol=1e-14, atol=0, equal_nan=True)
    ):
        raise CannotEdit("with the answers in it, it does not read as the same study")
