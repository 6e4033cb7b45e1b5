"""The one table reader: from a layout's rows to what they say about experts, items and answers."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from cmcore.formats import cells
from cmcore.formats.contents import Answer, Contents, Fact
from cmcore.formats.grid import is_blank
from cmcore.formats.header_checks import column_levels, header_problems
from cmcore.formats.headers import Layout
from cmcore.formats.rows import Row, Rows
from cmcore.formats.vocabulary import EXPERT_FIELDS, ITEM_FIELDS
from cmcore.problems import Place, Problem


class _Block(NamedTuple):
    """The columns of one answer. `item` is empty in a long table, where each row names its own."""

    item: str
    levels: tuple[float, ...]
    positions: list[int]
    columns: dict[Hashable, int]


class TableReader:
    """`owner` is the expert of a table that has no column for them."""

    def __init__(self, layout: Layout, contents: Contents, owner: str = "") -> None:
        self.layout, self.fields, self.contents, self.owner = layout, layout.fields, contents, owner
        self.rows = Rows(layout, contents.problems)
        self.columns: dict[Hashable, int] = {name: n + 1 for name, n in self.fields.items()}
        listed = () if layout.answers else ("include",)
        self._about = {
            kind: [name for name in (*names, *listed) if name in self.fields]
            for kind, names in [("expert", EXPERT_FIELDS), ("item", ITEM_FIELDS)]
        }
        self._told: set[tuple[Any, ...]] = set()

    def read(self, levels: Sequence[float] | None) -> None:
        self.contents.problems += header_problems(self.layout)
        if not self.layout.answers:
            self._read_list(self.layout.kind.removesuffix("s"))
        elif blocks := list(self._blocks(levels)):
            self._read_answers(blocks)

    def _read_list(self, kind: str) -> None:
        for row in self.rows:
            if id_ := self.rows.id(row, kind):
                self._tell(kind, id_, row)

    def _blocks(self, given: Sequence[float] | None) -> Iterator[_Block]:
        for item, written in self.layout.answers.items():
            if levels := column_levels(self.layout, written, given, self.contents.problems):
                self.contents.levels.update(levels)
                own = {level: n + 1 for level, n in zip(levels, written, strict=True)}
                yield _Block(item, levels, list(written), self.columns | own)

    def _read_answers(self, blocks: list[_Block]) -> None:
        if self.layout.kind == "wide" and "expert" not in self.fields:
            found = "The table has no Expert column, so names are the ids, and results show them."
            remedy = "Add a column Expert to keep them private."
            self.contents.problems.append(Problem(Place(), found, remedy, "note"))
        for row in self.rows:
            if self._is_remark(row):
                found = "The row has no answer and lacks an id, so it is passed over."
                self.rows.report(row, [], found, "", "note")
                continue
            expert = self._expert(row)
            for block in blocks:
                if (item := block.item or self.rows.id(row, "item")) and expert:
                    self._read_answer(row, block, expert, item)

    def _read_answer(self, row: Row, block: _Block, expert: str, item: str) -> None:
        values = self.rows.quantiles(row, block.positions, f"{expert!r} on {item!r}")
        source = self.layout.grid.source(row.number, block.columns)
        self.contents.answers.append(Answer(expert, item, block.levels, values, source))
        for kind, id_ in [("item", item), ("expert", expert)]:
            # A long table repeats itself on every row.
            said = (kind, id_, *[repr(row.cells[self.fields[name]]) for name in self._about[kind]])
            if said not in self._told:
                self._told.add(said)
                self._tell(kind, id_, row)

    def _is_remark(self, row: Row) -> bool:
        ids = (self.fields[name] for name in ("expert", "item") if name in self.fields)
        if not any(is_blank(row.cells[n]) for n in ids):
            return False
        realization = [self.fields["realization"]] if "realization" in self.fields else []
        return all(is_blank(row.cells[n]) for n in self.rows.quantile_columns + realization)

    def _expert(self, row: Row) -> str:
        if "expert" in self.fields:
            return self.rows.id(row, "expert")
        return self.owner or self._name(row)

    def _name(self, row: Row) -> str:
        parts = [self.fields[name] for name in ("first_name", "last_name") if name in self.fields]
        parts = parts or [self.fields["name"]]
        name = " ".join(self.rows.cell(cells.text, row, n, "The name") or "" for n in parts).strip()
        if not name:
            self.rows.report(row, parts, "The name is empty.", "Fill it in.")
        return name

    def _tell(self, kind: str, id_: str, row: Row) -> None:
        values = {name: self.rows.field(row, name, id_) for name in self._about[kind]}
        # ELICIPY gives its targets a realization of 0.
        if cells.folded(values.pop("role", None) or "") == "target":
            values["realization"] = None
        known = {name: value for name, value in values.items() if value not in (None, "", ())}
        columns = self.columns | ({"id": self.columns[kind]} if kind in self.columns else {})
        source = self.layout.grid.source(row.number, columns)
        facts = self.contents.experts if kind == "expert" else self.contents.items
        facts.append(Fact(id_, known, source, listed=not self.layout.answers))
