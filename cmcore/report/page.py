"""What a page is made of, and its HTML."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader, StrictUndefined

from cmcore.plot.text import printable
from cmcore.report.drawing import Drawing
from cmcore.report.table_text import table_parts
from cmcore.tables.table import Table
from cmcore.version import __version__


@dataclass(frozen=True)
class Findings:
    sentences: Sequence[str]


# Text is a paragraph.
Part = str | Findings | Table | Drawing


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    sections: Sequence[Section] = field(default_factory=list)

    @property
    def drawings(self) -> list[Drawing]:
        parts = (part for section in self.sections for part in section.parts)
        return [part for part in parts if isinstance(part, Drawing)]


def html(page: Page, svgs: dict[str, str]) -> str:
    """`svgs` has each drawing by name. All other text is escaped."""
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
    return environment.get_template("page.html").render(page=page, svgs=svgs, version=__version__)
