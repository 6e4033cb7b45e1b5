"""Typing 5% stores 0.05. Beside a plain 5, one of the two is a hundred times off."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from cmcore.formats.contents import Contents
from cmcore.formats.grid import Percentage
from cmcore.model.origins import Source
from cmcore.problems import Problem


class _Number(NamedTuple):
    value: float
    source: Source
    field: Hashable

    def __str__(self) -> str:
        is_percentage = isinstance(self.value, Percentage)
        return f"{100 * self.value:.12g}%" if is_percentage else f"{self.value:.12g}"


def percentage_problems(contents: Contents, item_ids: Mapping[str, str]) -> Iterator[Problem]:
    """Whichever way of writing is the rarer on an item gets the blame."""
    for item, numbers in _items_with_percentages(contents, item_ids).items():
        percentages = [number for number in numbers if isinstance(number.value, Percentage)]
        largest = max(abs(number.value) for number in percentages)
        # A plain number that passes for a fraction of the same size is one.
        limit = min(max(1, 2 * largest), 10 * largest)
        plain = [number for number in numbers if abs(number.value) > limit]
        odd, usual = sorted([plain, percentages], key=len)
        for number in odd:
            found = f"Item {item!r} has {number} here, but {usual[0]} at "
            found += f"{usual[0].source.place(usual[0].field)}. A cell that shows 5% holds 0.05."
            remedy = "Write all of the item's numbers as percentages, or none."
            yield Problem(number.source.place(number.field), found, remedy)


def _items_with_percentages(
    contents: Contents, item_ids: Mapping[str, str]
) -> dict[str, list[_Number]]:
    def every_number() -> Iterator[tuple[str, float | None, Source, Hashable]]:
        for answer in contents.answers:
            for level, value in zip(answer.levels, answer.values, strict=True):
                yield answer.item, value, answer.source, level
        for fact in contents.items:
            yield fact.id, fact.values.get("realization"), fact.source, "realization"

    wanted = {
        item_ids.get(typed)
        for typed, value, _, _ in every_number()
        if isinstance(value, Percentage) and value
    }
    numbers = defaultdict(list)
    for typed, value, source, field in every_number() if wanted else ():
        if value and typed in item_ids and item_ids[typed] in wanted:
            numbers[item_ids[typed]].append(_Number(value, source, field))
    return numbers
