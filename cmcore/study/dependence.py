"""The rows of Dependence, checked and turned into normal correlations."""

import math
from typing import NamedTuple

from cmcore.problems import Place, Problem, StudyError, refusal
from cmcore.study.inputs import DEPENDENCE
from cmcore.study.quantities import IdFinder
from cmcore.study.study import Record, Study

_HEADERS = {column.field: column.header for column in DEPENDENCE.columns}


class Link(NamedTuple):
    """Two targets, in the order of Items. `expert` is empty in a row for everyone."""

    first: str
    second: str
    correlation: float
    expert: str
    place: Place


class Dependence:
    """Of a study with its excluded items and experts. `links` has none of theirs."""

    def __init__(self, study: Study) -> None:
        self._items = {item.id: item for item in study.items}
        self._position = {id_: n for n, id_ in enumerate(self._items)}
        self._item_ids, self._expert_ids = IdFinder(self._items), IdFinder(study.expert_ids)
        self.problems: list[Problem] = []
        links: dict[tuple[str, str, str], Link] = {}
        for row in study.records.get(DEPENDENCE.name, ()):
            try:
                link = self._link(row)
            except StudyError as error:
                self.problems += error.problems
                continue
            earlier = links.setdefault((link.first, link.second, link.expert), link)
            if not math.isclose(earlier.correlation, link.correlation):
                found = f"{link.first!r} and {link.second!r} have two dependences: "
                found += f"also at {earlier.place.cells or 'another place'}."
                self.problems.append(Problem("listed_twice", link.place, found, "Delete one."))
        counted = {"", *(expert.id for expert in study.experts if expert.include)}
        self.links = [
            link
            for link in links.values()
            if link.expert in counted
            if self._items[link.first].include and self._items[link.second].include
        ]

    @staticmethod
    def of(study: Study) -> "Dependence":
        return study.once(Dependence)

    def _link(self, row: Record) -> Link:
        pair = [self._target(row, field) for field in ("first", "second")]
        first, second = sorted(pair, key=self._position.__getitem__)
        if first == second:
            found, place = f"{first!r} is paired with itself.", row.place("first", "second")
            raise refusal("bad_dependence", found, "Name two targets.", place)
        typed = row.values.get("expert", "")
        if (expert := self._expert_ids.find(typed) if typed else "") is None:
            remedy = f"{self._expert_ids.advice(typed, 'Experts')} Empty is everyone."
            found = f"The study has no expert {typed!r}."
            raise refusal("unknown_expert", found, remedy, row.place("expert"))
        given = [field for field in ("rank_correlation", "concordance") if field in row.values]
        if len(given) != 1:
            found = f"The row has {'both' if given else 'neither'} a rank correlation "
            found += f"{'and' if given else 'nor'} a concordance."
            place = row.place("rank_correlation", "concordance")
            raise refusal("bad_dependence", found, "Give one of them.", place)
        return Link(first, second, _normal_correlation(row, given[0]), expert, row.place(*given))

    def _target(self, row: Record, field: str) -> str:
        typed, place = row.values.get(field, ""), row.place(field)
        if not typed:
            found = f"The row has no {_HEADERS[field]}."
            raise refusal("missing_id", found, "Fill it in, or clear the row.", place)
        # The brackets of a formula do no harm here.
        if not (id_ := self._item_ids.find(typed) or self._item_ids.find(typed.strip("[]"))):
            found = f"{typed!r} is not a target. Dependence holds between targets only."
            raise refusal("unknown_item", found, self._item_ids.advice(typed, "Items"), place)
        if self._items[id_].realization is not None:
            raise refusal("bad_dependence", f"{id_!r} is a seed.", "Name two targets.", place)
        return id_


def _normal_correlation(row: Record, field: str) -> float:
    value, low = row.values[field], -1 if field == "rank_correlation" else 0
    if not low <= value <= 1:
        found, remedy = f"{_HEADERS[field]} is {value:g}.", f"Use a number from {low} to 1."
        raise refusal("bad_dependence", found, remedy, row.place(field))
    exact = 2 * math.sin(math.pi * value / 6) if low else math.sin(math.pi * (value - 0.5))
    # 2 sin(π / 6) falls just short of 1.
    return round(exact, 14)
