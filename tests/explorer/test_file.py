"""What the Explorer is made of, in the files that cmcore writes."""

import re
from dataclasses import replace
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from cmcore.analyses.run import analyse
from cmcore.jobs.example import example_study
from cmcore.jobs.run import run_study
from cmcore.sheets.explorer.data import data_page
from cmcore.sheets.explorer.formulas import defined_names
from cmcore.sheets.explorer.items import MOST_TICKS, Axis
from tests.explorer.reading import SHEETS, Explorer, cells_of, chart_parts, ruler
from tests.model.studies import RULES, made_up
from tests.needs import ROOT

TEMPLATE = ROOT / "templates" / "template.xlsx"
# All are in Excel 2007, and none is volatile.
PLAIN_FUNCTIONS = {
    *("AND", "COLUMN", "EXACT", "IF", "IFERROR", "INDEX", "INT", "ISNUMBER", "LN", "MAX", "MIN"),
    *("MID", "MOD", "OR", "ROW", "SUBSTITUTE", "SUMPRODUCT", "VALUE"),
}
# The order of ECMA-376's CT_ScatterSer, CT_DLbls and CT_ValAx. Excel refuses any other.
ORDERS = {
    "ser": "idx order tx spPr marker dLbls xVal yVal smooth",
    "dLbls": "txPr dLblPos showLegendKey showVal showCatName showSerName showPercent "
    "showBubbleSize",
    "valAx": "axId scaling delete axPos title numFmt majorTickMark minorTickMark tickLblPos spPr "
    "txPr crossAx crosses crossBetween majorUnit",
}


def formulas(path):
    book = load_workbook(path)
    cells = (cell for name in SHEETS[:2] for row in book[name] for cell in row)
    return {(c.parent.title, c.coordinate): c.value for c in cells if c.data_type == "f"}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    study = example_study()
    experts = [replace(expert, name="Private name") for expert in study.experts]
    experts[0] = replace(experts[0], id="=1+1")
    first = replace(study.items[0], id="=A1", question='<b>"&\x07', realization=None)
    items = (first, *study.items[1:])
    path = tmp_path_factory.mktemp("explorer") / "results.xlsx"
    run_study(replace(study, experts=tuple(experts), items=items), path, names=True)
    return path


def test_only_the_data_differs_from_the_template_so_a_button_can_fill_it(results):
    assert formulas(results) == formulas(TEMPLATE)
    ours, blank = (
        [re.sub(rb"<(num|str)Cache>.*?</\1Cache>", b"", part) for part in chart_parts(path)]
        for path in (results, TEMPLATE)
    )
    assert ours == blank


def test_the_formulas_are_ordinary():
    text = " ".join([*formulas(TEMPLATE).values(), *defined_names().values()])
    assert set(re.findall(r"([\w.]+)\(", text)) == PLAIN_FUNCTIONS


def test_ids_stay_text_and_names_stay_out(results):
    seen = Explorer(results, results)
    assert "=1+1" in seen.table
    assert seen.question == '=A1: <b>"&\ufffd'
    assert "Private name" not in repr(cells_of(results))


def test_the_pick_is_a_text_cell_with_the_list_of_items(results):
    book = load_workbook(results)
    lists = {str(v.sqref): v.formula1 for v in book["Explorer"].data_validations.dataValidation}
    assert lists["A4"] in book.defined_names
    assert book["Explorer"]["A4"].number_format == "@"
    assert [book[name].sheet_state for name in SHEETS] == ["visible", "hidden", "hidden"]


def test_the_charts_are_as_excel_needs_them():
    charts = [fromstring(xml) for xml in chart_parts(TEMPLATE)]
    assert len(charts) == 3
    for chart in charts:
        assert len(chart.findall(".//{*}ser")) <= 255
        assert [e.get("val") for e in chart.iterfind(".//{*}valAx/{*}delete")] == ["0", "0"]
        assert {e.get("val") for e in chart.iterfind(".//{*}smooth")} == {"0"}
        assert {e.get("wrap") for e in chart.iterfind(".//{*}txPr/{*}bodyPr")} == {"none"}
        assert not chart.findall(".//{*}txPr//{*}r")
        for tag, order in ORDERS.items():
            for element in chart.iterfind(f".//{{*}}{tag}"):
                children = [child.tag.split("}")[1] for child in element]
                assert children == sorted(children, key=order.split().index)


def test_the_charts_survive_the_adding_of_buttons():
    macros = TEMPLATE.with_suffix(".xlsm")
    assert chart_parts(macros) == chart_parts(TEMPLATE)
    assert len(load_workbook(macros)["Explorer"]._charts) == 3
    assert formulas(macros) == formulas(TEMPLATE)
    with ZipFile(macros) as file:
        assert file.read("[Content_Types].xml").count(b"drawingml.chart+xml") == 3


@pytest.mark.parametrize("rule", RULES)
def test_every_kind_of_decision_maker_gives_finite_data(rule):
    study = made_up(missing=0.25, robustness_items=0, robustness_experts=0)
    maker = replace(study.settings.decision_makers[0], **rule)
    rows = data_page(analyse(study.with_settings(decision_makers=(maker,)))).rows
    numbers = [cell for row in rows for cell in row if isinstance(cell, float)]
    assert len(numbers) > 300
    assert np.isfinite(numbers).all()


@given(st.floats(-20, 20), st.floats(-5, 3), st.sampled_from([-1, 1]), st.booleans())
def test_any_axis_has_true_ticks(size, width, sign, is_log):
    low = 10**size * (1 if is_log else sign)
    high = low * 10 ** (10 ** min(width, 2)) if is_log else low + abs(low) * 10**width
    ticks = Axis.around([low, high], is_log).ticks()
    assert 2 <= len(ticks) <= MOST_TICKS
    value_at = ruler([(label, position) for position, label in ticks], is_log)
    assert value_at([0, 1]) == pytest.approx([low, high], rel=1e-6, abs=1e-12 * abs(low))
