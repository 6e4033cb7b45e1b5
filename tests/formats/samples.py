"""One small study in each layout."""

import json

import numpy as np
import openpyxl
import pytest

import cmcore

LONG = """Expert,Item,5%,50%,95%,Realization
A,depth,1.5,2.25,4,2.5
A,débit,100,1234,5000,
B,depth,2,3,7.5,
B,débit,50,800,2000,
"""
VALUES = [[[1.5, 2.25, 4], [100, 1234, 5000]], [[2, 3, 7.5], [50, 800, 2000]]]
ANSWERS = "\n".join(line.rsplit(",", 1)[0] for line in LONG.splitlines())
ITEMS = "Item,Realization,Scale,Unit\ndepth,2.5,uni,m\ndébit,,uni,\n"
WIDE = """Expert,depth_5%,depth_50%,depth_95%,débit - P5,débit - P50,débit - P95
A,1.5,2.25,4,100,1234,5000
B,2,3,7.5,50,800,2000
"""
DTT = """* CLASS ASCII OUTPUT FILE. NQ=   3   QU=   5  50  95
    1        A    1          depth UNI  1.50000E+0000  2.25000E+0000  4.00000E+0000 10 years on
    1        A    2          débit UNI  1.00000E+0002  1.23400E+0003  5.00000E+0003
    2        B    1          depth UNI  2.00000E+0000  3.00000E+0000  7.50000E+0000
    2        B    2          débit UNI  5.00000E+0001  8.00000E+0002  2.00000E+0003
"""
RLS = "    7          depth  2.50000E+0000 UNI\n"
JSON = json.dumps(
    {
        "experts": {"A": {}, "B": {}},
        "items": {
            id_: {"realization": truth, "quantiles": [0.05, 0.5, 0.95]}
            for id_, truth in [("depth", 2.5), ("débit", float("nan"))]
        },
        "assessments": {
            expert: {"depth": own[0], "débit": own[1]}
            for expert, own in zip("AB", VALUES, strict=True)
        },
    }
)
PER_EXPERT = {
    f"{expert}.csv": "Item,5%,50%,95%\n"
    + "\n".join(line[2:] for line in ANSWERS.splitlines() if line[0] == expert)
    for expert in "AB"
}
LAYOUTS = {
    "inline": {"study.csv": LONG},
    "item table": {"answers.csv": ANSWERS, "items.csv": ITEMS},
    "per expert": {**PER_EXPERT, "realizations.csv": ",Realization\ndepth,2.5\n"},
    "wide": {"answers.csv": WIDE, "items.csv": ITEMS},
    "excalibur": {"study.dtt": DTT, "study.RLS": RLS},
    "anduryl": {"study.json": JSON},
}


def saved(folder, files, encoding="utf-8"):
    for name, text in files.items():
        (folder / name).write_bytes(text.encode(encoding))
    return folder


def rows_of(text):
    def typed(cell):
        return float(cell) if cell.replace(".", "").isdigit() else cell or None

    return [[typed(cell) for cell in line.split(",")] for line in text.splitlines()]


def workbook(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows_of(rows) if isinstance(rows, str) else rows:
            sheet.append(row)
    book.save(path)
    return path


def refusal(*paths):
    with pytest.raises(cmcore.StudyError) as caught:
        cmcore.read(*paths)
    assert all(problem.remedy for problem in caught.value.problems)
    return str(caught.value)


def assert_is_the_study(study):
    assert (study.expert_ids, study.item_ids) == (("A", "B"), ("depth", "débit"))
    assert study.levels == (0.05, 0.5, 0.95)
    assert [item.realization for item in study.items] == [2.5, None]
    np.testing.assert_array_equal(study.values, VALUES)
