"""Forms with sections, rationales and rounds, as LibreOffice saved them, still collect whole."""

from pathlib import Path

import numpy as np

from cmcore import read, write
from tests.commands import cmcore
from tests.elicitation import BLANK
from tests.office import sheet_rows

FORMS = [Path(__file__).with_name(f"form-round-{round}.xlsx") for round in (1, 2)]
REPLIES = {
    "S1": [(1, (4, 8, 14), "")],
    "S2": [(1, (66, 120, 192), "")],
    "S3": [(1, (10, 25, 40), "")],
    "S4": [],
    "T1": [(1, (4, 9, 40), "=Boils were seen in 1995"), (2, (5, 11, 30), "The berm is wider")],
    "T2": [(1, (22, 40, 64), "")],
    "T3": [(1, (20, 50, 70), "")],
    "T4": [(1, (16.5, 30, 48), ""), (2, (10, 35, 50), "")],
    "T5": [(1, (8.2, 15, 24), "")],
}


def test_filled_forms_of_two_rounds_still_collect(tmp_path):
    write(BLANK, path := tmp_path / "study.xlsx")
    cmcore("collect", path, *FORMS, "-o", output := tmp_path / "answered.xlsx")
    study = read(output)
    replies = {
        item: [(reply.round, reply.values, reply.rationale) for reply in study.replies("E3", item)]
        for item in study.item_ids
    }
    assert replies == REPLIES
    assert np.isnan(study.without(["E3"]).values).all()
    assert list(sheet_rows(output, "Expert remarks")[1:]) == [("E3", "S2", "Comment", "At the top")]
