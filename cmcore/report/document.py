"""What a report is made of, and its HTML."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from cmcore.display.tables import Drawing, Part, Section, Table
from cmcore.display.text import printable
from cmcore.report.pieces import table_parts
from cmcore.version import __version__

# A table's or a figure's number, or else 0, and the part.
Numbered = tuple[int, Part]


@dataclass(frozen=True)
class Document:
    """The one description from which the page, the Word file and the tables' files are made."""

    title: str
    subtitle: str
    sections: Sequence[Section] = field(default_factory=list)

    @property
    def drawings(self) -> list[Drawing]:
        return [part for part in self._parts() if isinstance(part, Drawing)]

    @property
    def tables(self) -> list[Table]:
        return [part for part in self._parts() if isinstance(part, Table)]

    def numbered(self) -> Iterator[tuple[str, list[Numbered]]]:
        """Each section's title and parts. Tables and figures are counted apart, from 1."""
        counts = Counter[type]()
        for section in self.sections:
            parts = []
            for part in section.parts:
                counts[type(part)] += isinstance(part, Table | Drawing)
                parts.append((counts[type(part)], part))
            yield section.title, parts

    def _parts(self) -> Iterator[Part]:
        return (part for section in self.sections for part in section.parts)


def html(page: Document, svgs: dict[str, str]) -> str:
    """`svgs` has each drawing by name. All other text is escaped."""
    return _template().render(page=page, svgs=svgs, version=__version__)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("cmcore.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "kind": lambda part: type(part).__name__,
        "table_parts": table_parts,
        "printable": printable,
    }
    return environment.get_template("page.html")
