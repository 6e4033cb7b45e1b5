"""What the user says of a table, with `--columns` and `--where`.

Both only edit the grid, as the user could have done: they change headers and clear rows. So what
reads it afterwards is the same as for any other table, with every check.
"""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cmcore.formats.cells import BadCell, Cell, Grid, Unreadable, folded, looks_numeric, text
from cmcore.formats.tabular.headers import header_text, likeliest_row, shown, stacked_headers
from cmcore.formats.tabular.layout import Layout, cell_at, find_layout
from cmcore.formats.tabular.vocabulary import (
    fractions,
    is_full_set,
    level_in,
    long_columns,
    role_of,
    written_level,
)
from cmcore.problems import Place, Problem, column_letters
from cmcore.study.study import level_label
from cmcore.words import counted, listed

ACROSS, IGNORE = "across", "ignore"
_UNSAFE_IN_QUOTES = '"$`!\\'
_LETTERS = {column_letters(n + 1): n for n in range(702)}
_ROLES = "Use expert, item, a level such as 5%, level, value, realization, ignore, or a header of "
_ROLES += "Items or Experts, as in expert=sme,item=site+year,5%=C."

Pairs = tuple[tuple[str, str], ...]
# A header or letter as it was given, with its role and its columns.
_Roles = list[tuple[str, str, list[int]]]
Given = str | Sequence[str] | Mapping[Any, Any] | None


@dataclass(frozen=True)
class Choices:
    """`columns` pairs a role with a header or letter, and `where` a column with a value to keep."""

    columns: Pairs = ()
    where: Pairs = ()


NO_CHOICES = Choices()


@dataclass(frozen=True)
class Unsettled(Problem):
    """A problem that `option`, columns or where, would settle with these pairs."""

    option: str = "columns"
    pairs: Pairs = ()

    @property
    def typed(self) -> str:
        """Ready to paste: in double quotes, which every shell takes, unless those are not safe."""
        pairs = ",".join(f"{key}={' '.join(value.split())}" for key, value in self.pairs)
        quoted = shlex.quote(pairs) if set(pairs) & set(_UNSAFE_IN_QUOTES) else f'"{pairs}"'
        return f"--{self.option} {quoted}"


def with_options(problems: Iterable[Problem], word: Callable[[Unsettled], str]) -> list[Problem]:
    """Each front end words the option in its own way."""
    return [
        replace(own, remedy=f"{own.remedy} {word(own)}", pairs=())
        if isinstance(own, Unsettled) and own.pairs and not _is_confirmed(own)
        else own
        for own in problems
    ]


def _is_confirmed(problem: Problem) -> bool:
    return bool(problem.confirmation) and problem.severity == "note"


def can_name(header: str, headers: Sequence[str]) -> bool:
    """Whether an option can have this header as it is, in any shell."""
    is_plain = header.isprintable() and set(header).isdisjoint(",=+|" + _UNSAFE_IN_QUOTES)
    return (
        is_plain
        and header not in ("", ACROSS)
        and [*map(folded, headers)].count(folded(header)) == 1
    )


def name_in_option(layout: Layout, column: int) -> str:
    header = layout.header(column)
    return header if can_name(header, layout.headers) else column_letters(column + 1)


def parse_where(given: Given) -> Pairs:
    """From `a=x,b=y|z`, several such texts, or a mapping. Raises `BadCell`."""
    if isinstance(given, Mapping):
        several = (list, tuple, set)
        pairs = [
            (k, v) for k, own in given.items() for v in (own if type(own) in several else [own])
        ]
    else:
        texts = [given] if isinstance(given, str) else given or []
        parts = [part for own in texts for part in re.split(r",(?=[^,=]*=)", own)]
        if wrong := [
            part for part in parts if not part.partition("=")[0].strip() or "=" not in part
        ]:
            raise BadCell(repr(wrong[0]), "Give pairs such as item=site, with commas between.")
        pairs = [part.partition("=")[::2] for part in parts]
    return tuple((text(k), text(one)) for k, value in pairs for one in text(value).split("|"))


def parse_columns(given: Given) -> Pairs:
    pairs = parse_where(given)
    for role, column in pairs:
        if not column or not (role_of(role) or _holds_answers(role) or role == IGNORE):
            raise BadCell(repr(f"{role}={column}"), _ROLES)
        if column == ACROSS and meaning_of(role) not in ("expert", "item", "realization"):
            raise BadCell(repr(f"{role}={column}"), "Only expert, item and realization run across.")
    return pairs


def meaning_of(header: str) -> str | None:
    """The same for all the ways to write a role or a level."""
    levels = fractions([level]) if (level := written_level(header)) else None
    return level_label(levels[0]) if levels else role_of(header)


def _holds_answers(role: str) -> bool:
    return bool(written_level(role) or level_in(role)) or role_of(role) == "value"


def apply_choices(
    grids: Sequence[Grid], choices: Choices, of_one_study: bool = True
) -> tuple[list[Grid], list[Problem]]:
    """In a batch, a column may be named for the sake of another study."""
    if choices == NO_CHOICES:
        return list(grids), []
    edits = [_Edit(grid, choices) for grid in grids]
    found = {name for edit in edits for name in edit.found}
    problems = [problem for edit in edits for problem in edit.problems]
    wanted: dict[str, list[str]] = {}
    for role, column in choices.columns:
        wanted.setdefault(role if role != IGNORE else column, []).append(column)
    filters = [[column] for column in dict(choices.where)]
    headers = listed((repr(own) for edit in edits for own in edit.headers if own), 12) or "none"
    for names in [*wanted.values(), *filters]:
        if found.isdisjoint(names):
            said = f"No table has a column {' or '.join(map(repr, names))} to use. "
            said += f"The headers are {headers}."
            remedy = "Name a header, or a capital letter. A letter never overrules a known header."
            problem = Problem("no_such_column", Place(), said, remedy)
            is_needed = of_one_study or names in filters
            problems.append(problem if is_needed else replace(problem, severity="note"))
    return [edit.grid for edit in edits], problems


class _Edit:
    """`grid` is the edited one, and `found` has the headers and letters that it had."""

    def __init__(self, grid: Grid, choices: Choices) -> None:
        self.grid, self.found, self.problems = grid, {ACROSS}, list[Problem]()
        self.headers: list[str] = []
        self.has_no_headers = False
        if not grid.rows:
            return
        columns = [column for _, column in choices.columns] + list(dict(choices.where))
        names = {folded(part) for column in columns for part in [column, *column.split("+")]}
        self.layout = layout = find_layout(grid)
        self.row = layout.row if layout and layout.answers else likeliest_row(grid, names)
        self.headers = stacked_headers(grid, self.row, names)
        self.width = max(map(len, grid.rows))
        roles = self._roles(choices.columns)
        self.found |= {column for column, _, _ in roles}
        across = {role_of(role) for role, column in choices.columns if column == ACROSS}
        self.grid = replace(self.grid, across=frozenset(filter(None, across)))
        kept_by = self._filters(choices.where, roles)
        before = self.grid.rows
        if roles:
            self._rename(roles)
        if kept_by:
            self._keep(kept_by, before)

    def _by_header(self, name: str) -> int | None:
        if _LETTERS.get(name, self.width) < self.width:
            # In a row of data, B is an expert and no header. Nor is it the header b.
            is_data = sum(map(looks_numeric, self.headers)) > 1 and not self.layout
            if name not in self.headers or (
                is_data and not is_full_set(long_columns(self.headers))
            ):
                return None
        own = self.grid.rows[self.row]
        found = (
            n
            for n, header in enumerate(self.headers)
            if folded(name) in (folded(header), folded(header_text(cell_at(own, n))))
        )
        return next(found, None)

    def _roles(self, pairs: Pairs) -> _Roles:
        """Of the names that this table has."""
        by_header, by_letter = [], []
        for role, name in pairs:
            parts = [name] if self._by_header(name) is not None else name.split("+")
            headed = {part.strip(): self._by_header(part) for part in parts}
            columns = [_LETTERS.get(part, -1) if n is None else n for part, n in headed.items()]
            if name != ACROSS and None not in headed.values():
                by_header.append((name, role, columns))
            elif min(columns) >= 0:
                by_letter.append((name, role, columns))
        if not self._letters_fit(by_letter):
            return by_header
        if any(_holds_answers(role) for _, role, _ in by_letter) or (
            not self.layout
            and {role_of(role) for _, role, _ in by_letter} == {"item", "realization"}
        ):
            return by_header + by_letter * self._find_data(by_header + by_letter)
        return by_header + by_letter * (not self.layout or bool(self.layout.answers))

    def _letters_fit(self, roles: _Roles) -> bool:
        """Letters describe one layout. A table whose known headers say otherwise is another."""
        headers, used = self.headers, self.layout.used if self.layout else []
        known = {n: meaning_of(headers[n]) for n in used if n < len(headers)}
        sure = {n: own for n, own in known.items() if own in ("expert", "item", "realization")}
        sure |= {n: own for n, own in known.items() if own and own.endswith("%")}
        return all(
            max(columns) < self.width
            and (
                role == IGNORE
                or all((n in columns) == (own == meaning_of(role)) for n, own in sure.items())
            )
            for _, role, columns in roles
        )

    def _find_data(self, roles: _Roles) -> bool:
        """The headers are to stand just above the first row with ids and a number."""
        ids = [own[0] for _, role, own in roles if role_of(role) in ("expert", "item")]
        numbers = [
            own[0]
            for _, role, own in roles
            if _holds_answers(role) or role_of(role) == "realization"
        ]
        rows, last_filled = self.grid.rows, -1
        for number, row in enumerate(rows):
            own = [header_text(cell_at(row, n)) for n in ids]
            is_data = any(looks_numeric(cell_at(row, n)) for n in numbers) and all(own)
            if is_data and not self._heads_levels(number, ids):
                break
            last_filled = number if any(map(header_text, row)) else last_filled
        else:
            return False
        if last_filled < 0:
            self._add_top_row()
        self.row = max(last_filled, 0)
        headers = stacked_headers(self.grid, self.row)
        self.headers = ["" if looks_numeric(own) and not self.layout else own for own in headers]
        lengths = Counter(len(row) for row in rows[number:] if row)
        # A longer line of a CSV file must stay too long, as it may have been split at a comma.
        width = lengths.most_common(1)[0][0] if self.grid.delimiter else self.width
        self.headers += [""] * (width - len(self.headers))
        self.has_no_headers = not all(cell_at(self.headers, n) for n in numbers)
        return True

    def _heads_levels(self, number: int, ids: Sequence[int]) -> bool:
        """`Wie, Vraag, 5, 50, 95` is told from an answer by its ids, which never come again."""
        rows = self.grid.rows
        if self.layout and self.layout.answers and number <= self.layout.row and len(ids) != 1:
            return True
        own = list(map(header_text, rows[number]))
        again = (header_text(cell_at(row, n)) == own[n] for row in rows[number + 1 :] for n in ids)
        is_alone = len(ids) > 1 and not any(again)
        return is_full_set(long_columns(own)) and (is_alone or any(map(role_of, own)))

    def _add_top_row(self) -> None:
        grid = self.grid
        self.grid = replace(
            grid,
            rows=[(), *grid.rows],
            first_line=grid.first_line - 1,
            struck_cells={(row + 1, column) for row, column in grid.struck_cells},
            hidden_rows={row + 1 for row in grid.hidden_rows},
        )

    def _rename(self, roles: _Roles) -> None:
        headers = self.headers + [""] * (1 + max(max(own) for *_, own in roles) - len(self.headers))
        meanings = [meaning_of(role) or role for _, role, _ in roles if role != IGNORE]
        taken = [n for *_, own in roles for n in own]
        if len(set(meanings)) < len(meanings) or len(set(taken)) < len(taken):
            found = f"{listed(f'{role}={name}' for name, role, _ in roles)} overlap in this table."
            remedy = "Give a column one role, and a role one column."
            self.problems.append(Problem("roles_overlap", self.grid.place(), found, remedy))
        new = {own[0]: role for _, role, own in roles if role != IGNORE}
        rivals = (n for n, header in enumerate(headers) if meaning_of(header) in meanings)
        cleared = {*taken, *rivals} - new.keys()
        former = {n: headers[n] for n in (*new, *cleared)}
        # An empty header would cut the table in two.
        for n, header in enumerate(headers):
            if n in cleared or (self.has_no_headers and not header):
                new.setdefault(n, f"column {column_letters(n + 1)}")
        rows = [list(row) for row in self.grid.rows]
        rows[self.row] = [new.get(n, header) for n, header in enumerate(headers)]
        for row in rows[self.row + 1 :]:
            for first, *others in (own for *_, own in roles if len(own) > 1 and own[0] < len(row)):
                row[first] = _joined([cell_at(row, n) for n in (first, *others)])
            for n in (n for n in cleared if n < len(row)):
                row[n] = None
        self.grid = replace(self.grid, rows=rows, former_headers=former)

    def _filters(self, pairs: Pairs, roles: _Roles) -> dict[int, set[str]]:
        given = {folded(role): own[0] for _, role, own in roles if len(own) == 1}
        is_list = self.layout and not self.layout.answers and not roles
        kept_by: dict[int, set[str]] = {}
        for name, value in pairs:
            letter = self.width if is_list else _LETTERS.get(name, self.width)
            headed = self._by_header(name)
            if (n := given.get(folded(name), letter) if headed is None else headed) < self.width:
                self.found.add(name)
                kept_by.setdefault(n, set()).add(folded(value))
        return kept_by

    def _keep(self, kept_by: Mapping[int, set[str]], before: Sequence[Sequence[Cell]]) -> None:
        """`before` has the cells as they were before any column was cleared or joined."""
        grid, gone = self.grid, {}
        body = [n for n in range(self.row + 1, len(before)) if any(map(shown, before[n]))]
        for number in body:
            for n, values in kept_by.items():
                if isinstance(cell := cell_at(before[number], n), Unreadable):
                    found = f"The cell that decides whether this row is kept is {cell.text}."
                    self.problems.append(
                        Problem("bad_cell", grid.place(number, n), found, "Mend it.")
                    )
                elif folded(shown(cell)) not in values:
                    gone[number] = repr(shown(cell))
        self.grid = replace(
            grid, rows=[() if n in gone else row for n, row in enumerate(grid.rows)]
        )
        if gone:
            found = f"Left out as asked: {counted(len(gone), 'row')} of {len(body):,}, "
            found += f"with {listed(dict.fromkeys(gone.values()), 6)}."
            self.problems.append(Problem("rows_left_out", grid.place(), found, severity="note"))
            self.problems += _lost_realizations(grid, gone)


def _lost_realizations(grid: Grid, gone: Mapping[int, str]) -> Iterator[Problem]:
    """One that stands only on a row that is left out would turn a seed into a target."""
    if not (layout := find_layout(grid)) or not {"item", "realization"} <= layout.fields.keys():
        return
    item, truth = layout.fields["item"], layout.fields["realization"]
    cells = [(n, shown(cell_at(row, item)), cell_at(row, truth)) for n, row in layout.body]
    bare = {id_ for n, id_, _ in cells if n not in gone}
    bare -= {id_ for n, id_, value in cells if n not in gone and looks_numeric(value)}
    for id_, n in {
        id_: n for n, id_, value in cells if id_ in bare and looks_numeric(value)
    }.items():
        found = f"The realization of {id_!r} stands only on rows that are left out."
        remedy = "Copy it to a row that is kept, or clear it."
        yield Problem("realization_left_out", grid.place(n, truth), found, remedy)


def _joined(cells: Sequence[Cell]) -> Cell:
    errors = (cell for cell in cells if isinstance(cell, Unreadable))
    return next(errors, None) or " ".join(filter(None, map(shown, cells)))
