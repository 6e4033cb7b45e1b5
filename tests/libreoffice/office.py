"""A user's LibreOffice: the driver that tests/live/conftest.py describes, and its scratch home."""

import json
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from tests.rig.excel import trimmed

# Debian's own, which has python3-uno.
SYSTEM_PYTHON = "/usr/bin/python3"
_SETTINGS = """<?xml version="1.0" encoding="UTF-8"?>
<oor:items xmlns:oor="http://openoffice.org/2001/registry">{}</oor:items>"""
_SETTING = '<item oor:path="/org.openoffice.{}"><prop oor:name="{}"><value>{}</value></prop></item>'
_NOT_ASKED_FOR = [
    ("Office.Common/Misc", "ShowTipOfTheDay", "false"),
    ("Office.Common/Misc", "FirstRun", "false"),
    ("Setup/Product", "ooSetupLastVersion", "99.9"),
]


def until(condition, seconds=60):
    """Waits for it, and returns its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It did not happen."
        time.sleep(0.1)
    return value


class Home:
    """A scratch home, with a `soffice` on its PATH and a browser that only notes its pages."""

    def __init__(self, soffice):
        # Not under pytest's own folder, which only its owner may enter.
        self.folder = Path(tempfile.mkdtemp(prefix="cmcore-calc-"))
        self.programs, self.pages = self.folder / "program", self.folder / "pages"
        for name in ("program", "tmp"):
            (self.folder / name).mkdir()
        real = Path(soffice).resolve().parent
        for part in [*real.glob("pythonloader.py"), *real.glob("*sclo.*")]:
            (self.programs / part.name).symlink_to(part)
        folder, unopkg = shlex.quote(str(self.folder)), f'{real}/unopkg "$@"'
        if os.geteuid() == 0:
            # unopkg is for ordinary users only, so it runs as one.
            user = "--reuid nobody --regid nogroup --clear-groups"
            unopkg = f"chown -hR nobody {folder} && cd / && setpriv {user} {unopkg}"
        self.script("unopkg", unopkg)
        self.script("soffice", f'exec {real}/soffice "$@"')
        self.script("browser", f'echo "$1" >> {folder}/pages')
        self.environment = {
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder / "tmp"),
            "PATH": f"{self.programs}:/usr/bin:/bin",
            "BROWSER": str(self.programs / "browser"),
            "LANG": "C.UTF-8",
        }

    def script(self, name, line):
        (self.programs / name).write_text(f"#!/bin/sh\n{line}\n")
        (self.programs / name).chmod(0o755)
        return self.programs / name

    def cmcore(self, *arguments):
        command = [sys.executable, "-m", "cmcore", *arguments]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)

    def add(self, extension):
        """As in LibreOffice's own Extension Manager."""
        command = [self.programs / "unopkg", "add", "--force", extension]
        subprocess.run(command, env=self.environment, check=True, capture_output=True)

    def set_up(self, locale="en-US"):
        settings = [*_NOT_ASKED_FOR, ("Setup/L10N", "ooSetupSystemLocale", locale)]
        (profile,) = self.folder.glob(".config/libreoffice/*/user")
        text = _SETTINGS.format("".join(_SETTING.format(*setting) for setting in settings))
        (profile / "registrymodifications.xcu").write_text(text)

    def remove(self):
        shutil.rmtree(self.folder, ignore_errors=True)


class Calc:
    """With a `display` it has a real window there. The user saw `messages`, with `warnings`."""

    def __init__(self, home, display=None):
        self.home, self.messages, self.warnings = home, [], []
        pipe = f"{home.folder.name}-{time.monotonic_ns()}"
        shown = {"DISPLAY": display, "SAL_USE_VCLPLUGIN": "gen"} if display else {}
        options = ["--norestore", "--nologo", "--nodefault", *([] if display else ["--headless"])]
        self.process = subprocess.Popen(
            [home.programs / "soffice", *options, f"--accept=pipe,name={pipe};urp;"],
            env=home.environment | shown,
            start_new_session=True,
        )
        self._remote = subprocess.Popen(
            [SYSTEM_PYTHON, "-I", Path(__file__).with_name("remote.py"), pipe],
            env=home.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, *request, seconds=300):
        print(json.dumps(request, default=str), file=self._remote.stdin, flush=True)
        assert select.select([self._remote.stdout], [], [], seconds)[0], "LibreOffice hangs."
        answer, failure = json.loads(self._remote.stdout.readline())
        assert not failure, failure
        return answer

    def reset(self):
        self.ask("close_all")
        self.messages, self.warnings = [], []
        self.home.pages.write_text("")

    def end(self):
        with suppress(Exception):
            self.ask("end", seconds=10)
            self.process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._remote.kill()
        self._remote.communicate()

    def processes(self, word):
        """The ids of this LibreOffice's own processes whose command has this word."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                is_ours = os.getsid(int(folder.name)) == self.process.pid
                if is_ours and word in (folder / "cmdline").read_text():
                    found.append(int(folder.name))
        return found

    @property
    def pages_opened(self):
        return self.home.pages.read_text().splitlines()

    @property
    def active(self):
        """Without a screen no window is in front, but on one it would be the newest."""
        return Book(self, self.ask("newest") or self.ask("open_book", ""))

    def open(self, path):
        # LibreOffice would put a lock file beside it, and other tests may have it open too.
        if not Path(path).is_relative_to(tempfile.gettempdir()) or "templates" in Path(path).parts:
            path = shutil.copy(path, tempfile.mkdtemp(dir=self.home.folder))
        return Book(self, self.ask("open_book", path))

    def click(self, label, *answers):
        self.begin_click(label, *answers)
        self.end_click()

    def begin_click(self, label, *answers):
        chosen = [
            answer if isinstance(answer, list) else [answer] * bool(answer) for answer in answers
        ]
        self.ask("begin_click", self.active.id, label, chosen)

    def end_click(self):
        said = self.ask("end_click", 120)
        self.messages += [text for text, _ in said]
        self.warnings += [text for text, failed in said if failed]


class Book:
    """Values come as LibreOffice gives them: numbers as floats, and errors as None."""

    def __init__(self, calc, id_):
        self.calc, self.id = calc, id_

    def ask(self, request, *arguments):
        return self.calc.ask(request, self.id, *arguments)

    @property
    def name(self):
        return unquote(self.ask("about")["url"].rpartition("/")[2])

    @property
    def sheet_names(self):
        return self.ask("about")["sheet_names"]

    @property
    def active_sheet(self):
        return self.ask("about")["active_sheet"]

    def get(self, sheet, address):
        rows = [[None if c == "" else c for c in row] for row in self.ask("values", sheet, address)]
        return rows if ":" in address else rows[0][0]

    def rows(self, sheet):
        return trimmed(self.ask("values", sheet, ""))

    def set(self, sheet, address, value):
        rows = value if isinstance(value, list) else [[value]]
        self.ask("type_in", sheet, address, [list(map(_typed, row)) for row in rows])

    def set_array(self, sheet, address, formula):
        self.ask("set_property", sheet, address, "ArrayFormula", _typed(formula))

    def formula(self, sheet, address):
        return self.look(sheet, address, "Formula")

    def look(self, sheet, address, name):
        return self.ask("get_property", sheet, address, name)

    def clear(self, sheet, address):
        self.ask("clear", sheet, address)

    def format(self, sheet, address, number_format):
        self.ask("format_cells", sheet, address, number_format)

    def strike(self, sheet, address):
        self.ask("set_property", sheet, address, "CharStrikeout", 1)

    def hide_row(self, sheet, row):
        self.ask("hide_row", sheet, row)

    def comment(self, sheet, address, text):
        self.ask("comment", sheet, address, text)

    def comment_at(self, sheet, address):
        return self.ask("comment_at", sheet, address)

    def add_sheet(self, name):
        self.ask("add_sheet", name)

    def save(self, path):
        self.ask("save", path)

    def close(self):
        self.ask("close")

    def evaluate(self, formula):
        """As an array formula of just the result's size."""
        if (sheet := "Evaluated") not in self.sheet_names:
            self.add_sheet(sheet)
        self.set(sheet, "A1", [[f"=ROWS({formula[1:]})", f"=COLUMNS({formula[1:]})"]])
        ((height, width),) = self.get(sheet, "A1:B1")
        if height is None:
            return self.look(sheet, "A1", "String")
        self.set_array(sheet, area := f"A2:{_letters(int(width))}{int(height) + 1}", formula)
        rows = self.ask("values", sheet, area)
        self.clear(sheet, "A1:B1")
        self.clear(sheet, area)
        return rows[0][0] if height == width == 1 else rows


def _letters(column):
    return (_letters((column - 1) // 26) if column > 26 else "") + chr(65 + (column - 1) % 26)


def _typed(cell):
    """A formula goes from Excel's notation into LibreOffice's."""
    if isinstance(cell, str) and cell.startswith("="):
        return re.sub(r'"[^"]*"|[,!]', lambda m: {",": ";", "!": "."}.get(m[0], m[0]), cell)
    return "" if cell is None else cell if isinstance(cell, str) else repr(float(cell))
