"""The real window on a virtual screen, by mouse and keyboard, also with German number settings."""

import os
import subprocess
import time

import pytest

from tests import needs
from tests.libreoffice.fixtures import installed_home
from tests.libreoffice.office import Calc, until
from tests.live.studies import assert_same_results, headless, long_study, saved
from tests.office import edited

BOX = "^Classical model$"


class Screen:
    """It has no window manager, so it raises and focuses windows itself."""

    def __init__(self):
        options = ["-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp"]
        self.server = subprocess.Popen(
            [needs.screen(), *options], stdout=subprocess.PIPE, text=True
        )
        self.display = f":{self.server.stdout.readline().strip()}"

    def do(self, *words):
        environment = os.environ | {"DISPLAY": self.display}
        command = ["xdotool", *map(str, words)]
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

    def windows(self, title):
        return self.do("search", "--onlyvisible", "--name", title).split()

    def turn_to(self, title):
        window = until(lambda: self.windows(title))[0]
        self.do("windowraise", window, "windowfocus", "--sync", window)
        time.sleep(0.5)
        return window

    def click(self, window, x, y):
        self.do("mousemove", "--window", window, int(x), int(y), "sleep", 0.2, "click", 1)

    def press(self, calc, title, label):
        """The toolbar's button, wherever this screen's fonts have put it."""
        window = self.turn_to(title)
        self.do("windowmove", window, 0, 0, "windowsize", "--sync", window, 1280, 800)
        self.click(window, *until(lambda: calc.active.ask("button_at", label)))


@pytest.mark.parametrize(("locale", "mark"), [("en-US", "."), ("de-DE", ",")])
def test_new_study_compute_a_formula_and_cancel(path, tmp_path, locale, mark):
    home, screen = installed_home(locale), Screen()
    calc = Calc(home, screen.display)
    try:
        book = calc.open(path)
        book.ask("select", "Assessments", "E17")
        screen.turn_to("my study")
        # AutoInput would complete this to the header 95%.
        screen.do("type", "9\r")
        assert until(lambda: book.get("Assessments", "E17")) == 9
        book.clear("Assessments", "E17")
        book.ask("select", "Items", "E2")
        screen.turn_to("my study")
        # No Enter: the click has to take the number that is being typed.
        screen.do("type", f"31{mark}25")
        screen.press(calc, "my study", "Compute")
        until(lambda: book.active_sheet == "Findings")
        expected = headless(edited(path, path.with_name("typed.xlsx"), {"Items!E2": 31.25}))
        assert_same_results(book, expected)
        assert book.look("Scores", "B6", "String").startswith(f"0{mark}")

        book.ask("select", "Scores", "P6")
        screen.turn_to("my study")
        screen.do("type", f"=CM_CALIBRATION(Assessments.C2:E5;Items.E2:E5)*0{mark}5")
        screen.do("key", "Return")
        until(lambda: book.get("Scores", "P6"))
        assert book.get("Scores", "P6") == pytest.approx(book.get("Scores", "B6") / 2)

        screen.press(calc, "my study", "New study")
        screen.turn_to("Save the new study as")
        screen.do("key", "ctrl+a", "type", "dike ring")
        screen.do("key", "Return")
        screen.press(calc, "dike ring.xlsx", "Check")
        assert (path.parent / "dike ring.xlsx").exists()
        until(lambda: calc.active.active_sheet == "Checks")
        screen.turn_to(BOX)
        screen.do("key", "Return")
        until(lambda: not screen.windows(BOX))

        book = calc.open(saved(long_study(), tmp_path, "long.xlsx"))
        screen.press(calc, "long.xlsx", "Cross-validation")
        progress = screen.turn_to(BOX)
        size = dict(
            line.split("=") for line in screen.do("getwindowgeometry", "--shell", progress).split()
        )
        screen.click(progress, 0.83 * int(size["WIDTH"]), 0.72 * int(size["HEIGHT"]))
        until(lambda: not screen.windows(BOX))
        assert book.ask("about")["undo_steps"] == []
        calc.click("Self-test")
        assert (
            calc.messages[0].startswith("Self-test passed") and "functions work" in calc.messages[0]
        )
        calc.ask("end")
        until(lambda: not calc.processes("cmcore.libreoffice"))
    finally:
        calc.end()
        screen.server.terminate()
        screen.server.communicate()
        home.remove()
