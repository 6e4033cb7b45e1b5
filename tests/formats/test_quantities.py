"""A number means what it shows, and all of an item's numbers are in one unit."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cmcore
from cmcore.formats.cells import Grid, Percentage
from cmcore.formats.reading import accepted_study, read_grids
from tests.formats.samples import DTT, LONG, RLS, refusal, rows_of, saved, workbook

HEADERS = "Expert,Item,5%,50%,95%,Realization,Unit,Upper bound"


def table(first, second, truth="", unit="", upper=""):
    return f"{HEADERS}\nA,q,{first},{truth},{unit},{upper}\nB,q,{second},,,\n"


def formatted(text):
    """The rows, with `12%` as a spreadsheet holds it."""
    header, *rows = rows_of(text)

    def held(cell):
        is_signed = isinstance(cell, str) and cell[0].isdigit() and cell.endswith("%")
        return Percentage(float(cell[:-1]) / 100) if is_signed else cell

    return [header, *([held(cell) for cell in row] for row in rows)]


def from_workbook(folder, text, **options):
    rows = formatted(text)
    book = openpyxl.load_workbook(path := workbook(folder / "s.xlsx", {"Assessments": rows}))
    for cells, row in zip(book.active.iter_rows(), rows, strict=True):
        for cell, value in zip(cells, row, strict=True):
            if isinstance(value, Percentage):
                cell.number_format = "0.0%"
    book.save(path)
    return cmcore.read(path, **options)


def from_csv(folder, text, **options):
    return cmcore.read(saved(folder, {"s.csv": text}) / "s.csv", **options)


def from_frame(_, text, **options):
    header, *rows = rows_of(text)
    return cmcore.Study.from_frames(pd.DataFrame(rows, columns=header), **options)


def from_cells(_, text, **options):
    return accepted_study(read_grids([Grid("", "Assessments", formatted(text))]), **options)


every_door = pytest.mark.parametrize("read", [from_workbook, from_csv, from_frame, from_cells])


@every_door
@pytest.mark.parametrize(
    ("text", "values", "truth", "upper"),
    [
        (table("4,9,30", "5,8,25", "7%", "%"), [[4, 9, 30], [5, 8, 25]], 7, None),
        (
            table("7%,14%,28%", "0.5,7.9,57", 2, "per cent of wells", "100%"),
            [[7, 14, 28], [0.5, 7.9, 57]],
            2,
            100,
        ),
        (
            table("0.1,0.3,0.9", "0.2%,0.5%,2%", "0.4%", "%"),
            [[0.1, 0.3, 0.9], [0.2, 0.5, 2]],
            0.4,
            None,
        ),
    ],
)
def test_in_the_unit_percent_the_sign_changes_nothing(tmp_path, read, text, values, truth, upper):
    study = read(tmp_path, text)
    (item,) = study.items
    assert study.values[:, 0].tolist() == values
    assert (item.realization, item.upper, item.shown_as_percent) == (truth, upper, False)


@every_door
def test_in_another_unit_a_percentage_is_a_fraction_that_shows_as_one(tmp_path, read):
    study = read(tmp_path, table("5%,10%,20%", "0.04,0.09,0.3", "12%", upper=1))
    assert study.values[:, 0].tolist() == [[0.05, 0.1, 0.2], [0.04, 0.09, 0.3]]
    assert (study.items[0].realization, study.items[0].shown_as_percent) == (0.12, True)


@every_door
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table("5%,10%,20%", "4%,9%,30%", 0.12, "%"), "0.12 here, which is 0.12% in its unit"),
        (table("0.2,0.3,0.5", "0.1,0.4,0.6", "35%", "pct"), "For 20%, write that."),
        (table("4,9,30", "5,8,25", "12%"), "has 12% here, but 4 at"),
        (table("20%,40%,70%", "30%,50%,60%", 1), "has 1 here, but 20% at"),
    ],
)
def test_a_doubtful_mix_is_refused_until_it_is_confirmed(tmp_path, read, text, message):
    with pytest.raises(cmcore.StudyError) as caught:
        read(tmp_path, text)
    assert message in str(caught.value)
    assert read(tmp_path, text, confirmed="percentages of q").item_ids == ("q",)


def test_a_realization_may_be_repeated_with_and_without_its_sign(tmp_path):
    text = f"{HEADERS}\nA,q,4,9,30,12%,%,\nB,q,5,8,25,12,%,\n"
    assert from_workbook(tmp_path, text).items[0].realization == 12


def test_a_header_may_give_the_unit_and_the_sign_may_follow_a_decimal_comma(tmp_path):
    text = "Expert;q_5% [%];q_50% [%];q_95% [%]\nA;2,5 %;12,5 %;30\n"
    assert from_csv(tmp_path, text).values.tolist() == [[[2.5, 12.5, 30]]]


@pytest.mark.parametrize("unit", ["", "%"])
@settings(max_examples=25, derandomize=True)
@given(st.lists(st.floats(-90, 900) | st.just(1.234), min_size=4, max_size=4, unique=True))
def test_a_csv_gives_back_the_numbers_and_what_they_mean(tmp_path, unit, numbers):
    truth, *values = numbers
    cells = [Percentage(number) for number in (*sorted(values), truth)]
    rows = [rows_of(HEADERS)[0], ["A", "q", *cells, unit]]
    study = accepted_study(read_grids([Grid("", "Assessments", rows)]))
    cmcore.write(study, tmp_path / "s.csv", force=True)
    assert cmcore.read(tmp_path / "s.csv") == study


@pytest.mark.parametrize("name", ["s.json", "s.dtt"])
def test_a_format_without_percentages_says_so(tmp_path, name):
    study = from_cells(None, table("5%,10%,20%", "4%,9%,30%", "12%"))
    (note,) = cmcore.write(study, tmp_path / name)
    assert note.found == "The format has no percentages, so 12% is written 0.12 on 'q'."
    np.testing.assert_array_equal(cmcore.read(tmp_path / name).values, study.values)


@pytest.mark.parametrize(
    ("answers", "truth", "message"),
    [
        ([620, 1023, 1687], "1.250", "the text '1.250', which reads as 1.25, but its other"),
        ([21000, 30000, 52000], "-38.400", "Write -38400, or -38.4000 if you mean -38.4."),
    ],
)
def test_text_whose_other_reading_fits_the_answers(tmp_path, answers, truth, message):
    sheets = {
        "Assessments": [rows_of(HEADERS)[0][:5], ["A", "q", *answers]],
        "Items": [["Item", "Realization"], ["q", truth]],
    }
    told = refusal(workbook(tmp_path / "s.xlsx", sheets))
    assert "Items!B2" in told and message in told


def test_three_decimals_among_their_like_are_decimals(tmp_path):
    assert from_csv(tmp_path, table("0.9,1.125,2", "1,2,3", "1.250")).items[0].realization == 1.25


def wide(expert, *units):
    headers = (f"q_{level}% {unit}" for level, unit in zip((5, 50, 95), units, strict=True))
    return f"Expert,{','.join(headers)}\n{expert},1,2,3\n"


def in_units(first, second):
    return {"s.csv": f"Expert,Item,5%,50%,95%,Unit\nA,q,1,2,3,{first}\nB,q,2,3,5,{second}\n"}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (in_units("km", "m"), "line 3: Item 'q' is in 'm' here, but in 'km' at"),
        (in_units("Mm3", "mm3"), "is in 'mm3' here, but in 'Mm3'"),
        (in_units("Mg/yr", "mg/yr"), "is in 'mg/yr' here, but in 'Mg/yr'"),
        ({"s.csv": in_units("km", "m")["s.csv"].replace("Unit", "Unité")}, "'m' here, but in 'km'"),
        (in_units("MW", "mW"), "is in 'mW' here, but in 'MW'"),
        ({"a.csv": wide("A", "[kg]", "[kg]", "[t]")}, "is in 't' here, but in 'kg'"),
        (
            {"a.csv": wide("A", *["(days)"] * 3), "b.csv": wide("B", *["(weeks)"] * 3)},
            "b.csv, line 1: Item 'q' is in 'weeks' here, but in 'days'",
        ),
        ({"a.csv": wide("A", *["[m]"] * 3), "i.csv": "Item,Unit\nq,ft"}, "'m' here, but in 'ft'"),
        ({"a.csv": wide("A", *["[m]"] * 3), "i.csv": "Item,Truth (cm)\nq,2"}, "'cm' here"),
    ],
)
def test_conflicting_units(tmp_path, files, message):
    assert message in refusal(saved(tmp_path, files))


@pytest.mark.parametrize(
    "files",
    [
        in_units("m³", "[m^3]"),
        in_units("Years", "year"),
        in_units("%", "percent"),
        in_units("km", "kilometres"),
        in_units("mm/yr", "millimeters per year"),
        in_units("°C", "degC"),
        in_units("€", "EUR"),
        in_units("%", "Prozent"),
        {"a.csv": wide("A", "(LB)", "(BE)", "(UB)"), "i.csv": "Item,Unit\nq,m"},
        {"a.csv": wide("A", *["[m]"] * 3), "i.csv": "Item,Truth (USGS)\nq,2"},
        {"a.csv": wide("A", "(hopeful)", "(likely)", "(gloomy)"), "i.csv": "Item,Unit\nq,m"},
        {"a.csv": wide("A", *["[m]"] * 3), "i.csv": "Item,Truth (from the survey)\nq,2"},
    ],
)
def test_one_unit_in_other_words(tmp_path, files):
    assert cmcore.read(saved(tmp_path, files)).item_ids == ("q",)


def test_excaliburs_mark_is_no_value_with_a_note_where_it_can_be_no_number(tmp_path):
    study = from_csv(tmp_path, table("-1200,-800,-300", "-999.5,-999.5,-999.5"))
    assert np.isnan(study.values[1]).all()
    assert [note.found for note in study.notes] == [
        "-999.5 and -999.6 are taken for no value, as in EXCALIBUR. Cells like this one: 3."
    ]


def test_excaliburs_mark_among_numbers_like_it_is_refused_until_confirmed(tmp_path):
    text = table("-1200,-800,-300", "-1100,-900,-500", "-999.5")
    assert "may be a number or EXCALIBUR's mark" in refusal(saved(tmp_path, {"s.csv": text}))
    assert from_csv(tmp_path, text, confirmed="-999.5 on q").items[0].realization == -999.5


@pytest.mark.parametrize(
    "files", [{"s.csv": LONG}, {"s.dtt": DTT, "s.rls": RLS}], ids=["csv", "dtt"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_byte_of_no_known_encoding_garbles_nothing(tmp_path, files, encoding):
    path = saved(tmp_path, files, encoding) / next(iter(files))
    path.write_bytes(path.read_bytes().replace(b"B", b"B\x81"))
    assert "its letters would be garbled. Save it again as UTF-8." in refusal(path)
