"""What a written workbook holds, and that it reads back as the same study."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, example, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from cmcore.analyses.catalogue import Settings
from cmcore.formats.cells import NO_VALUES
from cmcore.formats.reading import load, read
from cmcore.jobs.example import example_study
from cmcore.jobs.run import run_study
from cmcore.results.sheets import result_sheets
from cmcore.sheets import layout
from cmcore.sheets.styles import value_format
from cmcore.study.settings import Rule
from cmcore.study.study import Expert, Item, Study
from cmcore.xlsx.workbook import write_workbook
from tests.commands import cmcore
from tests.office import resaved, sheet_rows

ODD = [
    "=1+1",
    "007",
    "1-2",
    "1e5",
    "TRUE",
    "#N/A",
    "'x",
    "<a>&b",
    "_x0041_",
    "@A1",
    "水 🌊",
    "1.0",
]
letters = st.characters(categories=["L", "N", "P", "S"], exclude_characters=";,")
texts = st.sampled_from(ODD) | st.text(letters, min_size=1, max_size=8)
numbers = st.floats(-1e100, 1e100).filter(lambda x: x not in NO_VALUES) | st.sampled_from(
    [0.1 + 0.2, 1 / 3, 1e-12, 5e-300]
)
maybe = st.none() | numbers


@st.composite
def studies(draw):
    def ids():
        return draw(st.lists(texts, min_size=1, max_size=3, unique_by=str.casefold))

    words, flags = texts | st.just(""), st.booleans()
    groups = st.lists(texts, max_size=2, unique=True).map(tuple)
    scales = st.sampled_from(["uni", "log"])
    experts = [draw(st.builds(Expert, st.just(i), words, groups, maybe, flags)) for i in ids()]
    items = [
        draw(st.builds(Item, st.just(i), words, words, scales, *[maybe] * 4, flags)) for i in ids()
    ]
    levels = draw(st.sampled_from([(0.05, 0.5, 0.95), (0.025, 0.1, 0.5, 0.9, 0.975)]))
    size = len(experts) * len(items) * len(levels)
    values = draw(st.lists(numbers | st.just(np.nan), min_size=size, max_size=size))
    settings = Settings(
        title=draw(words),
        power=draw(st.floats(0.01, 1)),
        scale_power=draw(flags),
        sizes=draw(st.sampled_from([(), (4,), (2, 3)])),
        decision_makers=(Rule(draw(texts), "item", draw(st.floats(0, 1)), group=draw(words)),),
    )
    return Study(tuple(experts), tuple(items), levels, values, settings)


# Shrinking a failure would write workbooks for minutes.
@hypothesis_settings(max_examples=25, phases=[Phase.explicit, Phase.generate])
@given(study=studies())
@example(study=example_study())
def test_a_workbook_reads_back_the_study_written(tmp_path, study):
    write_workbook(path := tmp_path / "study.xlsx", study)
    back = load(path).study
    assert (back.experts, back.items, back.settings) == (study.experts, study.items, study.settings)
    assert back == study


def test_results_are_stored_in_full_and_text_stays_text(tmp_path):
    study = example_study()
    experts = tuple(replace(e, id=id_) for e, id_ in zip(study.experts, ODD, strict=False))
    analysis = run_study(replace(study, experts=experts), path := tmp_path / "out.xlsx")
    book = load_workbook(path)
    for sheet in result_sheets(analysis):
        stored = {
            tuple(cell for cell in row if cell is not None) for row in book[sheet.name].values
        }
        for table in sheet.tables:
            assert {tuple(cell for cell in row if cell is not None) for row in table.rows} <= stored
    kinds = {c.data_type for s in book for row in s for c in row if c.value in ("=1+1", "#N/A")}
    assert kinds == {"s"}


def test_a_control_character_does_not_break_the_file(tmp_path):
    study = replace(example_study(), settings=Settings(title="a\x00b\x1b"))
    write_workbook(path := tmp_path / "study.xlsx", study)
    assert read(path).settings.title == "a\ufffdb\ufffd"


def test_the_copy_that_libreoffice_saves_gives_the_same_results(tmp_path):
    cmcore("new", original := tmp_path / "example.xlsx", "--example")
    (copy,) = resaved([original], tmp_path / "saved")
    ours, theirs = (json.loads(cmcore("run", path, "--json").stdout) for path in (original, copy))
    assert theirs == ours
    assert sum(row["weight Global"] > 0 for row in ours["weights"][:-1]) == 3


def test_a_table_too_long_for_a_sheet_goes_to_a_csv(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "SHEET_ROWS", 300)
    study = example_study()
    study = replace(study, items=(replace(study.items[0], id="=1+1"), *study.items[1:]))
    for _ in range(2):
        analysis = run_study(study, path := tmp_path / "out.xlsx")
    with (tmp_path / "out.distributions.csv").open(encoding="utf-8-sig") as file:
        _, *rows = csv.reader(file)
    (table,) = result_sheets(analysis)[4].tables
    assert [float(row[2]) for row in rows] == [row[2] for row in table.rows]
    assert rows[0][0] == "'=1+1"
    assert "out.distributions.csv" in sheet_rows(path, "DM distributions")[-1][0]


@pytest.mark.parametrize(
    ("values", "number_format"),
    [
        ([1880.5, 4222.1], "#,##0"),
        ([3.4, 13.95], "#,##0.00"),
        ([1000.01, 1000.03], "#,##0.0000"),
        ([1e-12, 0.5], "0.000E+00"),
        ([-1e15, 1e15], "0.000E+00"),
        ([0], "General"),
    ],
)
def test_values_show_enough_digits_to_tell_them_apart(values, number_format):
    assert value_format(values) == number_format
