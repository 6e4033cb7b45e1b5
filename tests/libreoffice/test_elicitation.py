"""A whole elicitation by button, with forms that are filled and saved in real LibreOffice."""

from dataclasses import replace

import numpy as np

import cmcore
from tests.commands import cmcore as command
from tests.elicitation import BLANK, ITEMS, belief, rows_of

REASON = "=Boils were seen at the <bend> in 1995"


def fill_in(calc, form, back, round, suffix=".xlsx", **rows):
    """Returns the sheet's rows as the expert saw them, by the words in their column B."""
    book = calc.open(form)
    for item, row in rows_of(form).items():
        cells = rows.get(item, belief(form.stem, item, round))
        for letter, cell in zip("FGHJ", cells, strict=False):
            if isinstance(cell, tuple):
                book.format("Questions", f"{letter}{row}", "0%")
                cell = cell[0] / 100
            book.set("Questions", f"{letter}{row}", f"'{cell}" if isinstance(cell, str) else cell)
    seen = {row[1]: row for row in book.rows("Questions") if len(row) > 1}
    back.mkdir(exist_ok=True)
    book.save(back / form.with_suffix(suffix).name)
    book.close()
    return seen


def test_two_panels_a_late_expert_a_messy_form_two_rounds_feedback_and_the_report(
    libreoffice, tmp_path
):
    calc, question = libreoffice, {item.id: item.question for item in ITEMS}
    sent, back, sent_2, back_2 = (tmp_path / name for name in ("sent", "back", "sent 2", "back 2"))
    cmcore.write(BLANK, path := tmp_path / "study.xlsx")
    study = calc.open(path)
    calc.click("Forms", sent)

    # Round 1. E5 is late, E2 is messy, and E4's form cannot be read.
    seen = fill_in(calc, sent / "E1.xlsx", back, 1, T1=(4, 9, 40, REASON), S1=(5, 10), S2=(3, 2, 1))
    assert [seen[question[item]][8] for item in ("T1", "S1", "S2")] == [
        "1 chance in 20 of being below 4%\nAs likely above as below 9%\n"
        "1 chance in 20 of being above 40%",
        "Please give a number in every cell.",
        "These must rise from left to right.",
    ]
    fill_in(calc, sent / "E1.xlsx", back, 1, T1=(4, 9, 40, REASON))
    messy = {"S1": ("4 days", "8 days", "14 d"), "S3": ("10%", "25 %", 40), "T2": ("n/a",) * 3}
    fill_in(calc, sent / "E2.xlsx", back, 1, **messy)
    seen = fill_in(calc, sent / "E3.xlsx", back, 1, T3=[(20,), (50,), (70,)])
    assert seen[question["T3"]][8].endswith("1 chance in 20 of being above 70%")
    assert (
        "The true values of questions 4 to 6 add up to 100. Your 50% values add up to 95." in seen
    )
    fill_in(calc, sent / "E4.xlsx", back, 1, S4=("about 40", 60, 90))
    study.set("Items", "B6", "What is the chance of a breach before 2050, in your view?")
    calc.click("Collect", back)
    said = calc.warnings.pop()
    assert "Not taken, until mended and collected again: E4.xlsx." in said
    assert "Still missing: E4 and E5." in said
    study.set("Items", "B6", question["T1"])
    fill_in(calc, sent / "E4.xlsx", back, 1)
    calc.click("Collect", back)
    assert "Answers taken: 8.\nStill missing: E5." in calc.messages[-1]

    calc.click("Feedback", tmp_path / "between")
    pages = [page.read_text("utf-8") for page in (tmp_path / "between").glob("*.html")]
    assert len(pages) == 4
    assert all(question["T1"] in page and "1926" not in page for page in pages)

    # Round 2. E1 and E4 change their minds, E3 lets a share stand, E2 is silent, and E5 joins.
    calc.click("Next round", sent_2)
    assert list(rows_of(sent_2 / "E1.xlsx")) == ["T1", "T2"]
    for expert in ("E1", "E4", "E5"):
        fill_in(calc, sent_2 / f"{expert}.xlsx", back_2, 2)
    seen = fill_in(calc, sent_2 / "E3.xlsx", back_2, 2, ".ods", T3=(), T4=(10, 35, 50))
    assert (
        "The true values of questions 3 to 5 add up to 100. Your 50% values add up to 100." in seen
    )
    calc.click("Collect", back_2)
    assert "Nothing yet in round 2, so their earlier answers stand: E2." in calc.messages[-1]
    assert "E3.ods: Notes on cells and text boxes are read only from an .xlsx" in calc.messages[-1]
    calc.click("Final feedback", tmp_path / "final")
    assert "1926" in (tmp_path / "final/study.expert-E5.html").read_text("utf-8")
    assert not calc.warnings
    assert "Expert remarks" not in study.sheet_names
    study.save(path := tmp_path / "done.xlsx")

    done = cmcore.read(path)
    answers = {
        pair: [(reply.round, *reply.values) for reply in done.replies(*pair.split())]
        for pair in ("E1 T1", "E2 S1", "E2 S3", "E2 T2", "E3 T3", "E5 S2", "E5 T2")
    }
    assert answers == {
        "E1 T1": [(1, 4, 9, 40), (2, *belief("E1", "T1", 2))],
        "E2 S1": [(1, 4, 8, 14)],
        "E2 S3": [(1, 10, 25, 40)],
        "E2 T2": [],
        "E3 T3": [(1, 20, 50, 70)],
        "E5 S2": [(2, *belief("E5", "S2", 2))],
        "E5 T2": [],
    }
    by_panel = cmcore.decision_maker(done).quantiles
    plain = replace(done, items=tuple(replace(item, panel=()) for item in done.items))
    for group, item in [("river", "T2"), ("dike", "T4")]:
        of_group = cmcore.decision_maker(plain, group=group).quantiles
        np.testing.assert_allclose(by_panel.loc[item], of_group.loc[item])
    command("report", path, "-o", report := tmp_path / "report.html")
    page = report.read_text("utf-8")
    assert "=Boils were seen at the &lt;bend&gt; in 1995" in page
    assert ">Rounds</h2>" in page
