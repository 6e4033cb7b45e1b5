"""Figures as Markdown, and their places in the docs."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def records_table(records: Sequence[Mapping[str, object]]) -> str:
    header = [key[0].upper() + key[1:] for key in records[0]]
    rows = ([figure(v) if isinstance(v, float) else v for v in row.values()] for row in records)
    return table(header, rows)


def figure(value: float) -> str:
    """Three digits at most: timings hold no more."""
    return f"{float(f'{value:.3g}'):,.10g}"


def times(ratio: float) -> str:
    return f"{figure(ratio)}×"


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{figure(seconds * 1e6)} µs"
    return f"{figure(seconds * 1e3)} ms" if seconds < 1 else f"{figure(seconds)} s"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def fill(page: Path, marker: str, text: str) -> None:
    """Replace what stands between `<!-- marker -->` and `<!-- /marker -->`."""
    opening, closing = f"<!-- {marker} -->", f"<!-- /{marker} -->"
    before, _, rest = page.read_text(encoding="utf-8").partition(opening)
    _, closed, after = rest.partition(closing)
    if not closed:
        raise SystemExit(f"{page} lacks {opening} followed by {closing}. Add them.")
    page.write_text(f"{before}{opening}\n\n{text}\n\n{closing}{after}", encoding="utf-8")
