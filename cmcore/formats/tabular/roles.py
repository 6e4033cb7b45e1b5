"""Saying what was understood of a table: the role of each column, or which role is missing."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

from cmcore.formats.cells import Grid, folded, looks_numeric
from cmcore.formats.tabular.choices import ACROSS, Unsettled
from cmcore.formats.tabular.headers import header_text, likeliest_row, stacked_headers
from cmcore.formats.tabular.layout import Layout, cell_at, rising_columns
from cmcore.formats.tabular.vocabulary import (
    fractions,
    is_full_set,
    long_columns,
    role_of,
    wide_columns,
    written_level,
)
from cmcore.problems import Place, column_letters
from cmcore.study.inputs import DETAILS
from cmcore.study.study import level_label
from cmcore.words import counted, listed

_ROWS_STUDIED = 2000
_NAMES = {name: column.header.lower() for name, column in DETAILS.items()} | {"role": "item's type"}


def _named(column: int, header: str) -> str:
    return f"{column_letters(column + 1)} {header[:40]!r}" if header else column_letters(column + 1)


def described(layouts: Sequence[Layout]) -> list[str]:
    """Lines on each table of a sheet or a CSV file. Tables that are alike are told once."""
    places: dict[tuple[str, ...], list[Place]] = {}
    for layout in layouts:
        if layout.grid.placed and (layout.grid.sheet or layout.grid.delimiter):
            places.setdefault(tuple(_lines(layout)), []).append(layout.grid.place())
    return [
        line
        for (kind, *lines), own in places.items()
        for line in [f"Read as {kind}: {listed(map(str, own), 3)}", *(f"  {x}" for x in lines)]
    ]


def _lines(layout: Layout) -> Iterator[str]:
    former = layout.grid.former_headers

    def named(column: int) -> str:
        return _named(column, former.get(column, layout.header(column)))

    yield layout.kind if layout.kind != "further" else "a further table"
    roles = {n: _NAMES.get(name, name.replace("_", " ")) for name, n in layout.fields.items()}
    if levels := layout.answers.get(""):
        stated = fractions(list(levels.values()))
        words = map(level_label, stated) if stated else ["a level, as given"] * len(levels)
        roles |= dict(zip(levels, ["value"] if "level" in layout.fields else words, strict=False))
    idle = [n for n, role in roles.items() if role == "id" and layout.kind != "further"]
    yield from (f"{named(n)}: {role}" for n, role in sorted(roles.items()) if n not in idle)
    if spread := [n for n in layout.used if n not in roles]:
        labels = layout.answers or layout.details
        what = (
            f"answers of {counted(len(labels), layout.across)}"
            if layout.answers
            else "realizations"
        )
        yield f"{named(spread[0])} to {named(spread[-1])}: {what}, {listed(map(repr, labels), 5)}"
    if layout.from_name:
        yield f"The name of the sheet or file: {layout.from_name}"
    for what, columns in [
        ("Joined to another, or ignored as asked", former.keys() - set(layout.used)),
        ("Not used", {*layout.unused, *idle}),
    ]:
        if columns:
            yield f"{what}: {listed(map(named, sorted(columns)), 12)}"


def missing_role(grid: Grid, item_ids: Collection[str]) -> Unsettled | None:
    """For a table that cannot be read. None if nothing in it is like a study."""
    table = _Puzzle(grid, item_ids) if grid.rows else None
    return table.problem() if table and table.rows and (table.known or table.guesses) else None


def likely_realizations(layout: Layout) -> Iterator[Unsettled]:
    """For a study without any: a column that is not used, and has one number for each item."""
    table = _Puzzle(layout.grid, ())
    for n in set(table.guesses.get("realization", ())).intersection(layout.unused):
        name = layout.header(n) or column_letters(n + 1)
        found = f"The study has no realizations, and {_named(n, layout.header(n))} could hold them."
        remedy, pairs = "If so, give it the header Realization.", (("realization", name),)
        yield Unsettled(
            "likely_realizations", layout.grid.place(), found, remedy, "note", pairs=pairs
        )


class _Puzzle:
    """`known` has the columns that their headers explain. `guesses` has those that could fill the
    missing roles, by their cells. A guess is only ever proposed: nothing is read by it.
    """

    def __init__(self, grid: Grid, item_ids: Collection[str]) -> None:
        self.grid, row = grid, likeliest_row(grid)
        headers = stacked_headers(grid, row)
        self.is_wide = bool(wide := wide_columns(headers))
        levels = own if len(own := long_columns(headers)) > 1 else {}
        has_words = any(map(role_of, headers)) or is_full_set(levels) or wide
        if not has_words and sum(map(looks_numeric, headers)) > 1:
            row, headers, levels = row - 1, [], {}
        rows = (list(map(header_text, line)) for line in grid.rows[row + 1 :][:_ROWS_STUDIED])
        self.rows = [line for line in rows if sum(map(bool, line)) > 1]
        width = max([len(headers), *map(len, self.rows)])
        self.headers = headers + [""] * (width - len(headers))
        roles = {n: role for n, header in enumerate(headers) if (role := role_of(header))}
        self.known = {n: _NAMES.get(role, role) for n, role in roles.items() if role != "id"}
        self.answers = [n for block in wide.values() for n in block] or list(levels)
        self.known |= dict.fromkeys(self.answers, "levels")
        self.guesses: dict[str, list[int]] = {}
        self.left = [n for n in range(width) if n not in self.known and any(self.column(n))]
        self.missing = [role for role in ("expert", "item") if role not in self.known.values()]
        if self.rows:
            self._guess(set(map(folded, item_ids)))

    def column(self, n: int) -> list[str]:
        return [str(cell_at(row, n) or "") for row in self.rows]

    def _of(self, *roles: str) -> list[int]:
        guessed = (n for role in roles for n in self.guesses.get(role, ()))
        return [*(n for n, role in self.known.items() if role in roles), *guessed]

    def _free(self) -> list[int]:
        return [n for n in self.left if not any(n in own for own in self.guesses.values())]

    def _numeric(self) -> list[int]:
        return [n for n in self._free() if all(map(looks_numeric, filter(None, self.column(n))))]

    def _distinct(self, *columns: int) -> int:
        return len(set(zip(*map(self.column, columns), strict=True)))

    def _guess(self, item_ids: Collection[str]) -> None:
        if not self.answers and not self._of("level"):
            self._guess_levels()
        if self._of("level") and not self._of("value"):
            self._guess_ids(self._free(), only_text=True)
            self.is_wide = len(numeric := self._numeric()) > 1 and not all(
                map(self._of, ("expert", "item"))
            )
            if not self.is_wide:
                self.missing.append("value")
                self.guesses |= {"value": numeric[:1]} if numeric else {}
        if self.is_wide:
            self._guess_across()
        elif self.answers or self._of("level", "5%"):
            self._guess_ids(self._free())
        elif any(folded(header) in item_ids for header in self.headers) and len(self.rows) == 1:
            self.missing, self.guesses = ["realization"], {"realization": []}
        elif ids := [
            n for n in self.left if not {*map(folded, self.column(n))}.isdisjoint(item_ids)
        ]:
            self.missing = [role for role in ("item", "realization") if not self._of(role)]
            self.guesses |= {} if self._of("item") else {"item": ids[:1]}
        elif self._of("item") and item_ids and not self._of("expert"):
            self.missing = ["realization"]
        else:
            self.missing.append("levels")
        if (item := self._of("item")) and not self._of("realization") and not self.is_wide:
            for n in self._numeric():
                pairs = {row for row in zip(*map(self.column, [n, *item]), strict=True) if row[0]}
                if len(pairs) == len({row[1:] for row in pairs}) and n > max(item):
                    self.guesses.setdefault("realization", [n])

    def _guess_levels(self) -> None:
        for n in self._free():
            written = [written_level(cell) for cell in set(self.column(n))]
            levels = dict(enumerate(filter(None, written)))
            if all(written) and len(written) < len(self.rows) and is_full_set(levels):
                self.missing.append("level")
                self.guesses["level"] = [n]
                return
        if (rising := rising_columns(self.grid)) and set(rising) <= set(self.left):
            self.missing.append("levels")
            self.guesses |= {k: [n] for k, n in zip(("5%", "50%", "95%"), rising, strict=True)}

    def _guess_ids(self, columns: Sequence[int], only_text: bool = False) -> None:
        """The fewest columns that tell every row from the others."""
        wanted = [role for role in ("expert", "item") if not self._of(role)]
        skipped = self._numeric() if only_text else []
        full = [n for n in columns if all(self.column(n)) and n not in skipped][:12]
        repeating = [n for n in full if self._distinct(n) < len(self.rows)]
        given = self._of("expert", "item", "level", "round")
        sets = [own for size in (1, 2, 3) for own in combinations(repeating, size)]
        for own in sets + [(n,) for n in reversed(full)] if wanted else []:
            if self._distinct(*given, *own) == len(self.rows):
                if len(own) == 1 and len(wanted) == 2:
                    self.guesses["expert" if only_text else "item"] = list(own)
                    self.missing = [role for role in self.missing if only_text or role != "expert"]
                elif len(wanted) == 2:
                    self.guesses |= {"expert": [own[0]], "item": list(own[1:])}
                else:
                    self.guesses[wanted[0]] = list(own)
                return

    def _guess_across(self) -> None:
        """The headers name the experts or the items, and the rows the others."""
        texts = [n for n in self._free() if n not in self._numeric() and all(self.column(n))]
        if self._of("item"):
            self.guesses.setdefault("expert", [])
        elif self._of("expert") or texts:
            self.missing = [role for role in self.missing if role != "item"]
            self.guesses |= {} if self._of("expert") else {"expert": texts[:1]}
        else:
            self.guesses["item"] = []

    def problem(self) -> Unsettled:
        headers, grid = self.headers, self.grid
        columns = [n for own in self.guesses.values() for n in own]
        plain = [h for h in headers if h and headers.count(h) == 1 and not set(h) & set(',=+|"$`!')]
        by_letter = any(headers[n] not in plain for n in columns)
        pairs = tuple(
            (
                role,
                "+".join(column_letters(n + 1) if by_letter else headers[n] for n in own) or ACROSS,
            )
            for role, own in sorted(self.guesses.items(), key=lambda pair: pair[1])
        )
        known = (f"{_named(n, headers[n])} ({role})" for n, role in sorted(self.known.items()))
        found = f"The {'sheet' if grid.sheet else 'file'} holds no table of a study as it stands. "
        found += f"Recognised: {listed(known, 8) or 'no header'}. "
        found += f"Missing: {listed(f'the {role}' for role in self.missing) or 'the answers'}. "
        found += f"Left: {listed((_named(n, headers[n]) for n in self.left), 8) or 'no column'}."
        changes = [
            f"{_named(own[0], headers[own[0]])} the header {role.capitalize()}"
            for role, own in self.guesses.items()
            if len(own) == 1
        ]
        remedy = "Give it headers such as Expert, Item, 5%, 50%, 95%; or Item, Realization."
        if changes and len(changes) == len(pairs):
            remedy = f"If that is what they hold, give {listed(changes)}."
        elif dict(pairs).get("item") == ACROSS:
            remedy += " Its headers may name items, or experts: then it is expert that runs across."
        return Unsettled("missing_role", grid.place(), found, remedy, pairs=pairs)
