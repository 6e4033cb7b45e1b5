"""Write the workbooks in this folder afresh: python templates/regenerate.py"""

from pathlib import Path

from cmcore.cli.commands import new

TEMPLATES = {"template.xlsx": False, "template.xlsm": False, "example.xlsx": True}


def regenerate(folder: Path) -> None:
    for name, example in TEMPLATES.items():
        new.main([str(folder / name), "--force", *["--example"] * example], standalone_mode=False)


if __name__ == "__main__":
    regenerate(Path(__file__).parent)
