"""What cannot be read, or may mean two things, is refused with its place and its cause."""

import datetime
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cmcore
from cmcore.analyses.run import check_study
from cmcore.formats.files import load_grids
from tests.formats.samples import (
    ANSWERS,
    DTT,
    ITEMS,
    JSON,
    LAYOUTS,
    LONG,
    RLS,
    WIDE,
    assert_is_the_study,
    refusal,
    rows_of,
    saved,
    workbook,
)

WHOLE = "Expert,Item,5%,50%,95%\nA,q,1,2,3\nB,q,1,2,{}\n"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"s.csv": WHOLE.format('"1,234"')},
            "line 3: The answer of 'B' on 'q' is '1,234', which may",
        ),
        ({"s.csv": WHOLE.format("1.234").replace(",", ";")}, "may mean 1234 or 1.234"),
        ({"s.csv": WHOLE.format("3,5")}, "line 3: The line has 6 fields, and the header has 5"),
        ({"s.csv": WHOLE.format("5%")}, "line 3: Item 'q' has 5% here, but 1 at"),
        ({"s.csv": WHOLE.format("#N/A")}, "the error #N/A"),
        ({"s.csv": WHOLE.format("1e999")}, "finite"),
        ({"s.csv": LONG.replace("7.5,", "7.5,3")}, "line 4: Item 'depth' has two different values"),
        ({"s.csv": LONG.replace("B,depth", "A,depth")}, "answers item 'depth' twice"),
        ({"s.csv": LONG.replace("B,depth", ",depth")}, "line 4: The row has no expert id"),
        ({"s.csv": LONG + "Total,,1,2,3,\n"}, "line 6: The row has no item id"),
        ({"s.csv": LONG.replace("B,depth", "B,depth.")}, "'depth' and 'depth.' look like one"),
        ({"s.csv": WIDE + "Mean,1,2,3,4,5,6\n"}, "line 4: The row of 'Mean' looks like a summary"),
        ({"s.csv": LONG.replace("Realization", "Realizaton")}, "near to 'realization'"),
        ({"s.csv": LONG.replace("50%", "5O%")}, "'5O%' stands with the levels"),
        ({"s.csv": LONG.replace("95%", "")}, "Column E stands with the levels"),
        ({"s.csv": LONG.replace("50%", "5%")}, "not distinct levels"),
        ({"s.csv": LONG.replace("5%,50%,95%", "low,best,high")}, "Pass the levels"),
        ({"s.csv": LONG.replace("A,débit", 'A,"débit')}, "line 3: The line cannot be read"),
        ({"s.csv": LONG.replace("50%", "best")}, "'best' stands with the levels"),
        ({"s.csv": WIDE.replace("P50", "P5O")}, "'débit - P5O' stands with the levels"),
        ({"s.csv": LONG.replace("5000,", "5000,5,")}, "line 3: The line has 7 fields"),
        (
            {"s.csv": LONG.replace("%", "% (km)").replace("tion", "tion (m)")},
            "is in 'm' here, but in 'km'",
        ),
        ({"a.csv": ANSWERS, "i.csv": "Item,Truth (m),Truth (ft)\ndepth,1,3"}, "stands twice"),
        ({"a.csv": ANSWERS, "i.csv": "Item,Truth,Type\ndepth,1,LOG"}, "holds uni and log"),
        ({"s.csv": "C,depth,1,2,3,\n" + LONG}, "line 1: This looks like a row of the table"),
        ({"a.csv": ANSWERS, "i.csv": "débit,9\nItem,Truth\ndepth,1"}, "line 1: This looks like a"),
        ({"s.csv": LONG.replace("95%", "upper")}, "'upper' stands with the levels"),
        ({"s.csv": LONG.replace("5%,50%,95%", "Q1,Median,Q3")}, "Pass the levels"),
        ({"s.csv": WHOLE.format("1.234").replace(",", "\t")}, "may mean 1234 or 1.234"),
        ({"s.csv": LONG, "e.csv": "Expert,Name,Exclude\nA,,yes\nB,,"}, "Call it Include"),
        ({"s.csv": LONG + "Realization,depth,2,2.5,3,"}, "'Realization' looks like a summary"),
        ({"s.csv": "\n".join(f"{r},,{r}" for r in ANSWERS.split("\n"))}, "a second table"),
        ({"s.csv": "a,b\n1,2\n"}, "holds no table of a study"),
        ({"a.csv": ANSWERS, "i.csv": ITEMS.replace("depth", "dept")}, "'depth' is unknown"),
        ({"a.csv": ANSWERS, "i.csv": ITEMS + "depth,,,\n"}, "'depth' is listed twice"),
        ({"a.csv": ANSWERS, "r.csv": ",Realization\ndept,2\n"}, "no answer has that id"),
        ({"s.dtt": DTT.replace("  7.50000E+0000", ""), "s.rls": RLS}, "s.dtt, line 4: The line"),
        ({"s.dtt": DTT.replace("7.50000E+0000", "7.5E+0 9.0E+0"), "s.rls": RLS}, "line 4"),
        ({"s.dtt": DTT, "s.rls": RLS.replace("UNI", "LOG")}, "s.rls, line 1: Item 'depth' has two"),
        ({"s.dtt": DTT}, "no s.rls beside it"),
        ({"s.json": JSON[:-5]}, "line 1: The JSON is damaged"),
        ({"s.json": JSON.replace('"B": {}', '"A": {}')}, "'A' stands twice"),
        ({"s.xlsx": "not a zip"}, "not a workbook that can be read"),
        ({"s.xls": "a,b"}, "not a workbook that can be read"),
        ({"s.ods": ""}, "not a workbook that can be read"),
        ({"s.xlsb": ""}, "save it as .xlsx"),
    ],
)
def test_files(tmp_path, files, message):
    assert message in refusal(saved(tmp_path, files))


def test_every_bad_cell_of_a_workbook_is_told_at_once(tmp_path):
    answers, items = rows_of(ANSWERS), rows_of(ITEMS)
    answers[1][2:] = "about 2", datetime.date(2020, 1, 2), True
    answers[2][2:4] = "#DIV/0!", "=1+1"
    answers[3][2] = 9
    answers.append(["Z", "depth", 1, 2, 3])
    items[1][1] = "#N/A"
    options = [["Setting", "Value"], ["power", 2], ["overshot", 0.2]]
    sheets = {
        "Experts": "Expert\nA\nB",
        "Items": items,
        "Assessments": answers,
        "Settings": options,
    }
    message = refusal(workbook(tmp_path / "s.xlsx", sheets))
    for place, found in [
        ("Assessments!C2", "the text 'about 2'"),
        ("Assessments!D2", "the date or time 2020-01-02"),
        ("Assessments!E2", "TRUE"),
        ("Assessments!C3", "the error #DIV/0!"),
        ("Assessments!D3", "a formula with no stored value"),
        ("Assessments!C4:E4", "out of order"),
        ("Assessments!A6", "'Z' is unknown"),
        ("Items!B2", "the error #N/A"),
        ("Settings!B2", "at most 1"),
        ("Settings!A3", "no setting 'overshot'"),
    ]:
        assert any(place in line and found in line for line in message.splitlines()), place


def test_a_newer_format_is_refused_by_name(tmp_path):
    sheets = {"Assessments": "x", "Settings": "Setting,Value\nformat_version,3"}
    assert "has format version 3" in refusal(workbook(tmp_path / "s.xlsx", sheets))


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=60)
@given(data=st.data())
def test_damaged_text_gives_a_study_or_a_study_error(tmp_path, layout, data):
    files = dict(LAYOUTS[layout])
    name = data.draw(st.sampled_from(sorted(files)))
    splinters = st.text("0123456789.,;eE-+%\"' \t\r\n\x00{}[]:²٣", max_size=6) | st.text(max_size=3)
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(files[name])))
        rest = files[name][start + data.draw(st.sampled_from([0, 1, 5, 1000])) :]
        files[name] = files[name][:start] + data.draw(splinters) + rest
    try:
        study = cmcore.read(saved(tmp_path, files))
    except cmcore.StudyError as error:
        assert error.problems
    else:
        assert all(problem.found for problem in check_study(study))


def with_sheet_xml(path, rewrite):
    """The workbook again, with `rewrite(xml, stream)` writing its first sheet."""
    changed = path.with_name("changed.xlsx")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(changed, "w", 8, compresslevel=1) as new:
        for name in old.namelist():
            with new.open(name, "w", force_zip64=True) as stream:
                if name.endswith("sheet1.xml"):
                    rewrite(old.read(name), stream)
                else:
                    stream.write(old.read(name))
    return changed


def with_rows(path, rows):
    def rewrite(xml, stream):
        before, end, after = xml.partition(b"</sheetData>")
        for part in [before], rows, [end + after]:
            stream.writelines(part)

    return with_sheet_xml(path, rewrite)


def test_formatted_empty_rows_and_formulas_that_give_empty_text_are_empty(tmp_path):
    rows = [b'<row r="6"><c r="C6" t="str"><f>""</f><v></v></c></row>']
    rows += [
        b"".join(b'<row r="%d"><c r="A%d" s="0"/></row>' % (n, n) for n in range(7, 1_048_577))
    ]
    assert_is_the_study(cmcore.read(with_rows(workbook(tmp_path / "s.xlsx", {"Data": LONG}), rows)))


def test_rows_stand_where_their_cells_say(tmp_path):
    rows = [b'<row><c r="A9"><v>1</v></c><c><v>2</v></c></row><row r="9"><c r="D9" t="inlineStr">']
    rows += [b"<is><t>two_x000D_\nlines</t></is></c></row><row><c><v>3</v></c></row>"]
    (grid,) = load_grids(with_rows(workbook(tmp_path / "s.xlsx", {"Data": LONG}), rows))
    assert grid.rows[8:] == [[1, 2, None, "two\nlines"], [3]]


def test_a_strict_workbook_is_told_from_an_empty_one(tmp_path):
    plain = b"schemas.openxmlformats.org/officeDocument/2006/relationships"
    with (
        zipfile.ZipFile(workbook(tmp_path / "s.xlsx", {"Data": LONG})) as old,
        zipfile.ZipFile(path := tmp_path / "strict.xlsx", "w") as new,
    ):
        for name in old.namelist():
            strict = b"purl.oclc.org/ooxml/officeDocument/relationships"
            new.writestr(name, old.read(name).replace(plain, strict))
    assert "Strict Open XML. Save it as a plain Excel Workbook" in refusal(path)


def check_under_caps(path):
    """`cmcore check` with 1.5 GB of address space and 30 seconds of processor time."""
    resource = pytest.importorskip("resource")

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1_500_000_000,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    command = [sys.executable, "-m", "cmcore", "check", str(path)]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return " ".join(done.stderr.split())


def test_a_workbook_that_unpacks_beyond_the_limit_is_refused(tmp_path):
    path = with_rows(workbook(tmp_path / "s.xlsx", {"Data": LONG}), [b" " * 10**7] * 41)
    assert "unpacks to 410 MB" in check_under_caps(path)


def test_cells_far_to_the_right_are_refused(tmp_path):
    rows = [b'<row r="%d"><c r="XFD%d"><v>1</v></c></row>' % (n, n) for n in range(6, 50_000)]
    path = with_rows(workbook(tmp_path / "s.xlsx", {"Data": LONG}), rows)
    assert "spans more than" in check_under_caps(path)


def test_too_many_experts_and_items_are_refused_before_their_array_is_made(tmp_path):
    lines = "".join(f"E{n},Q{n},1,2,3\n" for n in range(20_000))
    message = check_under_caps(saved(tmp_path, {"s.csv": "Expert,Item,5%,50%,95%\n" + lines}))
    assert "20,000 experts, and the limit is 1,000" in message
