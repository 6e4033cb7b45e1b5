"""Saying what was understood of a table: the role of each column, or which role is missing."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, zip_longest

from cmcore.formats.cells import Grid, folded, looks_numeric
from cmcore.formats.tabular.choices import ACROSS, Unsettled, can_name, meaning_of, name_in_option
from cmcore.formats.tabular.headers import header_text, likeliest_row, stacked_headers
from cmcore.formats.tabular.layout import Layout, cell_at, number_or_nan, rising_columns
from cmcore.formats.tabular.vocabulary import (
    SCALES,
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

HEADERS_WANTED = "Give it headers such as Expert, Item, 5%, 50%, 95%; or Item, Realization."
_ROWS_STUDIED = 2000
_RANKS = ("q1", "q2", "q3", "q4", "q5")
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


def missing_role(grid: Grid, item_ids: Collection[str], opening: str = "") -> Unsettled | None:
    """For a table that cannot be read. None if nothing in it is like a study."""
    table = _Puzzle(grid, item_ids) if grid.rows else None
    kind = "sheet" if grid.sheet else "file"
    opening = opening or f"The {kind} holds no table of a study as it stands."
    return (
        table.problem(opening) if table and table.rows and (table.known or table.guesses) else None
    )


def likely_realizations(layout: Layout) -> Iterator[Unsettled]:
    """For a study without any: a column that is not used, and has one number for each item."""
    table = _Puzzle(layout.grid, ())
    for n in set(table.guesses.get("realization", ())).intersection(layout.unused):
        found = f"The study has no realizations, and {_named(n, layout.header(n))} could hold them."
        remedy, pairs = (
            "If so, give it the header Realization.",
            (("realization", name_in_option(layout, n)),),
        )
        yield Unsettled(
            "likely_realizations", layout.grid.place(), found, remedy, "note", pairs=pairs
        )


def _is_data(grid: Grid, row: int, headers: Sequence[str]) -> bool:
    """In a table without headers, the first row has numbers, or ids that come again."""
    if any(map(role_of, headers)) or wide_columns(headers):
        return False
    words = [(n, own) for n, own in enumerate(headers) if own and not looks_numeric(own)]
    below = (line for line in grid.rows[row + 1 :][:_ROWS_STUDIED] if line != grid.rows[row])
    if any(cell_at(line, n) == word for line in below for n, word in words):
        return True
    return sum(map(looks_numeric, headers)) > 1 and not is_full_set(long_columns(headers))


class _Puzzle:
    """`known` has the columns that their headers explain. `guesses` has those that could fill the
    missing roles, by their cells. A guess is only ever proposed: nothing is read by it.
    """

    def __init__(self, grid: Grid, item_ids: Collection[str]) -> None:
        self.grid, self.item_ids, row = grid, item_ids, likeliest_row(grid)
        headers = stacked_headers(grid, row)
        if _is_data(grid, row, headers):
            row, headers = -1, []
        rows = (list(map(header_text, line)) for line in grid.rows[row + 1 :][:_ROWS_STUDIED])
        self.rows = [line for line in rows if sum(map(bool, line)) > 1]
        self.columns = list(zip_longest(*self.rows, fillvalue=""))
        self.columns += [("",) * len(self.rows)] * (len(headers) - len(self.columns))
        self.headers = headers + [""] * (len(self.columns) - len(headers))
        roles = {n: role for n, header in enumerate(headers) if (role := role_of(header))}
        self.known = {n: _NAMES.get(r, r) for n, r in roles.items() if r not in ("id", "answer")}
        self.guesses: dict[str, list[int]] = {}
        self.wanted = ["expert", "item"]
        if self.rows:
            self._guess()

    @property
    def left(self) -> list[int]:
        return [n for n, cells in enumerate(self.columns) if n not in self.known and any(cells)]

    def _of(self, *roles: str) -> list[int]:
        guessed = (n for role in roles for n in self.guesses.get(role, ()))
        return [*(n for n, role in self.known.items() if role in roles), *guessed]

    def _free(self) -> list[int]:
        return [n for n in self.left if not any(n in own for own in self.guesses.values())]

    def _numeric(self) -> list[int]:
        return [n for n in self._free() if all(map(looks_numeric, filter(None, self.columns[n])))]

    def _distinct(self, *columns: int) -> int:
        return len(set(zip(*(self.columns[n] for n in columns), strict=True)))

    def _propose(self, role: str, columns: Sequence[int]) -> None:
        if columns and not self._of(role):
            self.guesses[role] = list(columns)

    def _guess(self) -> None:
        words = {n: {*map(folded, self.columns[n])} - {""} for n in self._free()}
        self._propose("scale", [n for n, own in words.items() if own <= SCALES.keys()][:1])
        is_wide = self._find_levels()
        of_items = [n for n in self._free() if not words[n].isdisjoint(self.item_ids)]
        if self._of("levels", "level", "q1"):
            self._guess_answers(is_wide, of_items)
        elif len(self.rows) == 1 and any(folded(own) in self.item_ids for own in self.headers):
            self.wanted, self.guesses = ["realization"], {"realization": []}
            return
        elif of_items or (self._of("item") and self.item_ids and not self._of("expert")):
            self.wanted = ["item", "realization"]
            self._propose("item", of_items[:1])
        else:
            self.wanted.append("levels")
        self._propose(
            "realization", [*filter(self._is_near, self._one_for_each(self._of("item")))][:1]
        )
        if "value" in self.wanted:
            self._propose("value", self._numeric()[:1])

    def _find_levels(self) -> bool:
        """In the headers, in a column, or by numbers that rise. True if they come in blocks."""
        wide, long = wide_columns(self.headers), long_columns(self.headers)
        for n in self._free() if not (wide or is_full_set(long)) else ():
            written = [written_level(cell) for cell in set(self.columns[n])]
            levels = dict(enumerate(filter(None, written)))
            if all(written) and len(written) < len(self.rows) and is_full_set(levels):
                self._propose("level", [n])
        for n in self._of("level"):  # 5% and 0.05 are one.
            self.columns[n] = tuple(meaning_of(cell) or cell for cell in self.columns[n])
        if wide or is_full_set(long) or (len(long) > 1 and not self._of("level")):
            self.known |= {n: "levels" for own in wide.values() or [long] for n in own}
        for size in () if self._of("levels", "level") else (5, 3):
            if (rising := rising_columns(self.grid, size)) and {*rising} <= {*self.left}:
                # Numbers show their order, and never their levels.
                self.wanted.append("levels")
                self.guesses |= {f"q{rank}": [n] for rank, n in enumerate(rising, 1)}
                break
        return bool(wide)

    def _guess_answers(self, is_wide: bool, of_items: Collection[int]) -> None:
        """The rows name the expert, the item, or both. The headers may name the other."""
        ids, roles = self._ids(), [role for role in ("expert", "item") if not self._of(role)]
        if self._of("level") and not self._of("levels"):
            values = {*self._numeric()} - {*ids}
            has_both = len(ids) >= len(roles)
            is_wide = any(self.headers) and len(values) > 1 and not (has_both or self._of("value"))
            self.wanted += ["level"] if is_wide else ["level", "value"]

        def is_like_an_item(n: int) -> tuple[bool, bool]:
            realizations = {*self._one_for_each([n])} - {*ids}
            return n in of_items, self._distinct(n) < len(self.rows) and bool(realizations)

        if len(roles) == 1:
            self._propose(roles[0], ids * (not is_wide))
        elif len(ids) > 1 and not is_wide:
            expert = min(ids, key=is_like_an_item)
            self.guesses |= {"expert": [expert], "item": [n for n in ids if n != expert]}
        elif ids:
            are_items = any(is_like_an_item(ids[0])) or self._of("realization") or not is_wide
            self._propose("item" if are_items else "expert", ids)
        if is_wide and not self._of("expert"):
            self.guesses["expert" if self._of("item") else "item"] = []
        elif not self._of("expert", "item")[1:]:
            # The other is in the headers, or in the name of the sheet.
            self.wanted = [own for own in self.wanted if own not in roles or self._of(own)]

    def _ids(self) -> list[int]:
        """Columns that tell the rows apart, and have nearly every combination of values."""
        given, size = self._of("expert", "item", "level", "round"), len(self.rows)
        full = [n for n in self._free() if all(self.columns[n])][:12]
        counts = {n: self._distinct(n) for n in (*given, *full)}
        repeating = [n for n in full if 1 < counts[n] < size]
        pairs = {
            own: math.prod(map(counts.__getitem__, (*given, *own)))
            for count in range(4)
            for own in combinations(repeating, count)
            if self._distinct(*given, *own) == size
        }
        if pairs and min(pairs.values()) <= 3 * size:
            return list(min(pairs, key=pairs.__getitem__))
        numeric = self._numeric()
        return sorted((n for n in full if counts[n] == size), key=numeric.__contains__)[:1]

    def _one_for_each(self, ids: Sequence[int]) -> list[int]:
        """The columns further on that have at most one number for each, as realizations have."""
        found = []
        for n in (*self._of("realization"), *self._numeric()) if ids else ():
            pairs = {
                row for row in zip(*(self.columns[k] for k in (n, *ids)), strict=True) if row[0]
            }
            found += [n] * (len(pairs) == len({row[1:] for row in pairs}) and n > max(ids))
        return found

    def _is_near(self, column: int) -> bool:
        """Some realization lies among the answers. A year or a serial number seldom does."""

        def numbers(*columns: int) -> list[float]:
            cells = {cell for n in columns for cell in self.columns[n]}
            return [own for own in map(number_or_nan, cells) if not math.isnan(own)]

        answers = numbers(*self._of("levels", "value", *_RANKS))
        least, most = min(answers, default=-math.inf), max(answers, default=math.inf)
        return any(least <= own <= most for own in numbers(column))

    def _outcome(self) -> Iterator[str]:
        """What the guesses would make of the cells, so that a wrong one shows."""
        for role, columns in self.guesses.items():
            cells = [" ".join(own) for own in zip(*(self.columns[n] for n in columns), strict=True)]
            if not columns:
                cells = [*wide_columns(self.headers)] or [self.headers[n] for n in self._numeric()]
            if role in ("expert", "item") or (role == "realization" and columns):
                samples = (repr(own[:20]) for own in dict.fromkeys(cells) if own)
                yield f"the {role}s would be {listed(samples, 3)}"

    def problem(self, opening: str) -> Unsettled:
        headers, grid = self.headers, self.grid
        columns = [n for own in self.guesses.values() for n in own]
        by_letter = not all(can_name(headers[n], headers) for n in columns)
        names = [column_letters(n + 1) if by_letter else own for n, own in enumerate(headers)]
        guesses = sorted(self.guesses.items(), key=lambda pair: pair[1])
        pairs = tuple((role, "+".join(names[n] for n in own) or ACROSS) for role, own in guesses)
        known = (f"{_named(n, headers[n])} ({role})" for n, role in sorted(self.known.items()))
        found = f"{opening} Recognised: {listed(known, 8) or 'no header'}. "
        missing = (f"the {role}" for role in self.wanted if role not in self.known.values())
        found += f"Missing: {listed(missing) or 'the answers'}. "
        found += f"Left: {listed((_named(n, headers[n]) for n in self.left), 8) or 'no column'}."
        changes = [
            f"{_named(own[0], headers[own[0]])} the header {role.capitalize()}"
            for role, own in guesses
            if role not in _RANKS and len(own) == 1
        ]
        if ranked := [_named(n, headers[n]) for n in self._of(*_RANKS)]:
            changes.append(f"each of {listed(ranked)} its level from the questionnaire, such as 5%")
        remedy = HEADERS_WANTED
        if changes and all(len(own) == 1 for _, own in guesses):
            remedy = f"If that is right, give {listed(changes)}."
        elif dict(pairs).get("item") == ACROSS:
            remedy += " Its headers may name items, or experts: then it is expert that runs across."
        if pairs:
            found += f" As a guess, {'; '.join(self._outcome()) or 'those hold the answers'}."
        return Unsettled("missing_role", grid.place(), found, remedy, pairs=pairs)
