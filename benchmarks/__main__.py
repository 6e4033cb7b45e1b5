"""Time cmcore, and print the results as Markdown. The method is in docs/speed.md."""

import platform
import sys
from argparse import ArgumentParser, Namespace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks.markdown import fill
from benchmarks.studies import real_studies
from benchmarks.timing import HERE
from cmcore.kernel.sweep import cores

PARTS = (
    *("doors", "earlier", "anduryl", "quantities", "limits", "scale", "validation"),
    *("excel", "libreoffice"),
)
ROOT = HERE.parent
# Every other table is a timing, and goes in speed.md.
_PAGES = {"out-of-sample": "validation.md"}


def main() -> None:
    options = _options()
    print(hardware := _hardware(), flush=True)
    for part in options.parts or PARTS:
        print(f"Running {part}...", file=sys.stderr)
        tables = import_module(f"benchmarks.{part}_part").run(options)
        # Parts can be run apart, so each says where it was measured.
        first = next(iter(tables))
        for marker, text in tables.items():
            print(f"\n## {marker}\n\n{text}", flush=True)
        tables[first] += f"\n\n{hardware}"
        for marker, text in tables.items() if options.write_docs else ():
            fill(ROOT / "docs" / _PAGES.get(marker, "speed.md"), marker, text)


def _options() -> Namespace:
    parser = ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument(
        "--studies",
        type=lambda text: Path(text).resolve(),
        default=ROOT.parent / "shared" / "studies",
        help="the folder of EXCALIBUR studies (default: %(default)s)",
    )
    parser.add_argument(
        "--anduryl",
        type=Path,
        default=ROOT / "build" / "anduryl",
        help="Anduryl's own environment, made with uv if absent (default: %(default)s)",
    )
    parser.add_argument(
        "--against", default="05019a4", help="the commit to compare with (default: %(default)s)"
    )
    parser.add_argument("--write-docs", action="store_true", help="replace the tables in docs/")
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}: use {', '.join(PARTS)}")
    if not real_studies(options.studies):
        parser.error(f"{options.studies} holds no .dtt files: name their folder with --studies")
    return options


def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]

    return (
        f"Measured on {cores()} cores of {models[0] if models else platform.machine()}, "
        f"{platform.system()}, Python {platform.python_version()}, NumPy {version('numpy')}."
    )


if __name__ == "__main__":
    main()
