"""What the tables of a study say, before it is joined. Ids are as they were typed."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cmcore.model.origins import Source
from cmcore.problems import Problem


class Fact(NamedTuple):
    """What one row says about an expert or an item. `listed` rows are those of a list of them."""

    id: str
    values: dict[str, Any]
    source: Source
    listed: bool


class Answer(NamedTuple):
    expert: str
    item: str
    levels: tuple[float, ...]
    values: list[float | None]
    source: Source


@dataclass
class Contents:
    experts: list[Fact] = field(default_factory=list)
    items: list[Fact] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    levels: set[float] = field(default_factory=set)
    problems: list[Problem] = field(default_factory=list)
