"""Rows, columns and sheets that would count, or be passed over, against the user's intent."""

import openpyxl
import pytest
from openpyxl.styles import Font

import cmcore
from cmcore.formats.cells import Grid
from cmcore.formats.reading import accepted_study, load, read_grids
from cmcore.sheets.layout import MARK
from tests.commands import cmcore as command
from tests.formats.samples import (
    ANSWERS,
    ITEMS,
    LONG,
    PER_EXPERT,
    WIDE,
    assert_is_the_study,
    refusal,
    rows_of,
    saved,
    workbook,
)
from tests.office import resaved

OURS = {"Assessments": ANSWERS, "Items": ITEMS}
SHEET_EACH = {name[0]: text for name, text in PER_EXPERT.items()} | {"Truth": ITEMS}


def styled(folder, sheets, *, hidden=(), struck=(), hidden_rows=()):
    book = openpyxl.load_workbook(path := workbook(folder / "s.xlsx", sheets))
    for name in hidden:
        book[name].sheet_state = "hidden"
    for name, _, cell in (address.partition("!") for address in struck):
        book[name][cell].font = Font(strike=True)
    for name, row in hidden_rows:
        book[name].row_dimensions[row].hidden = True
    book.save(path)
    return path


def with_column(text, header, values):
    return "\n".join(map("{},{}".format, text.splitlines(), [header, *values]))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "Panel",
            "Expert,Include\nA,no\nB,yes",
            "Panel!B2: This table of experts is not read, and it gives 'A' another Include.",
        ),
        ("Who", "Our panel\nAssessor,Exclude\nA,\nB,x", "Who!B2: This table of experts"),
        ("Questions", "Item,Scale\ndepth,uni\ndébit,log", "gives 'débit' another Scale."),
        ("Outcomes", "Variable,Truth\n" + "\n" * 70 + "débit,900", "Outcomes!B72: This table"),
    ],
)
def test_a_list_on_a_sheet_that_is_not_read(tmp_path, name, text, message):
    sheets = OURS | {name: text}
    path = workbook(tmp_path / "s.xlsx", sheets)
    assert message in refusal(path)
    assert_is_the_study(cmcore.read(path, confirmed=f"pass over {name}"))
    live = read_grids([Grid("", name, rows_of(text)) for name, text in sheets.items()])
    assert [problem.code for problem in live.problems] == ["table_passed_over"]


def test_harmless_sheets_beside_the_study(tmp_path):
    sheets = OURS | {
        "Items (2)": ITEMS,
        "Contacts": "Expert,Name,Phone\nA,Private name 1,1",
        "Sums": "x,y\n1,2",
        "Other study": "Item,Scale\nwidth,log",
        "Helper": "Item,Sum\ndepth,7",
        "Scores": [["Scores"], [], [], [MARK], ["Expert", "Include"], ["A", "no"]],
    }
    study = cmcore.read(styled(tmp_path, sheets, hidden=["Helper"]))
    assert_is_the_study(study)
    assert not study.notes


def test_a_list_beside_answers_under_another_name_is_read(tmp_path):
    sheets = {"Answers": LONG, "Questions": "Item,Scale\ndepth,log\ndébit,log"}
    study = cmcore.read(workbook(tmp_path / "s.xlsx", sheets))
    assert [item.scale for item in study.items] == ["log", "log"]


@pytest.mark.parametrize(
    "name",
    [
        *("Avg", "DM", "EW", "Consensus", "Panel", "Group mean", "EW_panel", "All experts"),
        *("Equal weights", "GroupMedian", "Pooled 2", "PWDM", "Weighted average", "Mean of panel"),
        *("Gemiddelde", "Moyenne", "Grand Total", "GLopt", "Mean (n=2)", "Average of A-B"),
    ],
)
@pytest.mark.parametrize("listed", [False, True])
def test_a_summary_among_the_experts(tmp_path, name, listed):
    files = {"a.csv": f"{LONG}{name},depth,1,3,6,\n"}
    files |= {"e.csv": f"Expert,Name\nA,\nB,\n{name},"} if listed else {}
    assert f"The row of {name!r} looks like a summary" in refusal(saved(tmp_path, files))
    assert name in cmcore.read(tmp_path, confirmed=f"expert {name}").expert_ids
    saved(tmp_path, {"e.csv": f"Expert,Include\nA,\nB,\n{name},no"})
    assert cmcore.read(tmp_path).included().expert_ids == ("A", "B")


def test_a_summary_among_names(tmp_path):
    saved(tmp_path, {"a.csv": LONG.replace("Expert", "Name") + "Consensus,depth,1,3,6,\n"})
    assert "line 6: The row of 'E1' looks like a summary" in refusal(tmp_path)
    assert cmcore.read(tmp_path, confirmed="expert E1").experts[2].name == "Consensus"


@pytest.mark.parametrize(
    "name", ["Panel 2", "Group A", "Expert", "Meander", "EW3", "Risk pool", "Max", "Media"]
)
def test_ids_that_only_resemble_a_summary(tmp_path, name):
    saved(tmp_path, {"a.csv": f"{LONG}{name},depth,1,3,6,\n"})
    assert cmcore.read(tmp_path).expert_ids == ("A", "B", name)


@pytest.mark.parametrize(
    ("header", "usual", "mark"),
    [("Expert_type", "Expert", "Summary"), ("Group", "", "aggregated"), ("is_pooled", "0", "1")],
)
def test_a_column_that_marks_pooled_rows(tmp_path, header, usual, mark):
    text = with_column(LONG, header, [usual, usual, mark, mark])
    assert (
        f"line 4: The row of 'B' looks like a summary or the like, not an expert: "
        f"its {header} is {mark!r}."
    ) in refusal(saved(tmp_path, {"a.csv": text}))


@pytest.mark.parametrize(
    ("name", "text", "hidden", "message"),
    [
        ("B (2)", PER_EXPERT["B.csv"], True, "B (2): The sheet is hidden"),
        ("Old", PER_EXPERT["A.csv"].replace("1234", "900"), True, "Old: The sheet is hidden"),
        ("Copy of A", PER_EXPERT["A.csv"], False, "'Copy of A' has the very same answers as 'A'"),
    ],
)
def test_a_copy_of_an_experts_sheet(tmp_path, name, text, hidden, message):
    assert message in refusal(styled(tmp_path, SHEET_EACH | {name: text}, hidden=[name] * hidden))


def test_realizations_may_be_hidden(tmp_path):
    assert_is_the_study(cmcore.read(styled(tmp_path, SHEET_EACH, hidden=["Truth"])))


@pytest.mark.parametrize(
    ("sheets", "cell"),
    [
        (OURS, "Assessments!A2"),
        (OURS, "Assessments!D5"),
        (OURS, "Items!A3"),
        (OURS | {"Experts": "Expert\nA\nB"}, "Experts!A3"),
        ({"Wide": WIDE}, "Wide!E1"),
    ],
)
def test_what_is_struck_through_is_refused(tmp_path, sheets, cell):
    (line,) = refusal(styled(tmp_path, sheets, struck=[cell])).splitlines()
    assert line.endswith(
        f"{cell}: This is struck through, but it would count. "
        "Give the expert or the item Include = no, or delete it, or take the line off."
    )


def test_what_is_struck_through_and_excluded_or_empty_passes(tmp_path):
    sheets = OURS | {"Experts": "Expert,Include\nA,no\nB,"}
    struck = ["Experts!A2", "Assessments!A2", "Assessments!C3", "Items!B3", "Items!H9"]
    assert cmcore.read(styled(tmp_path, sheets, struck=struck)).included().expert_ids == ("B",)


@pytest.mark.parametrize(
    ("sheet", "rows", "count"), [("Assessments", [2, 3, 9], 2), ("Items", [3], 1)]
)
def test_hidden_rows_count_and_the_run_says_so(tmp_path, sheet, rows, count):
    path = styled(tmp_path, OURS, hidden_rows=[(sheet, row) for row in rows])
    assert_is_the_study(cmcore.read(path))
    assert (
        f"{sheet}, row {rows[0]}: Hidden rows count like any other. This is the first of {count}."
    ) in " ".join(command("run", path, "--weights", "equal").output.split())


def test_libreoffice_keeps_what_is_struck_and_hidden(tmp_path):
    sheets = SHEET_EACH | {"C": PER_EXPERT["A.csv"].replace("1234", "900")}
    path = styled(tmp_path, sheets, hidden=["C"], struck=["A!B2"], hidden_rows=[("B", 2)])
    (path,) = resaved([path], tmp_path / "resaved")
    problems = load(path).problems
    assert {"hidden_sheet", "struck_through", "hidden_rows"} <= {own.code for own in problems}


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": LONG + "Source: workshop 3 May,draft\n"},
        {"a.csv": LONG + "\nChecked,twice\nExported,2031-02-03\n"},
        {"a.csv": WIDE + "All values as given on the day\n", "i.csv": ITEMS},
        {"a.csv": WIDE + "-----\n", "i.csv": ITEMS},
        {"a.csv": ANSWERS, "i.csv": ITEMS + "Source: minutes\n"},
    ],
)
def test_a_footer_is_no_expert_and_no_item(tmp_path, files):
    study = cmcore.read(saved(tmp_path, files))
    assert_is_the_study(study)
    assert {note.code for note in study.notes} == {"row_passed_over"}


def test_an_expert_who_has_not_answered_yet_is_no_footer(tmp_path):
    assert cmcore.read(saved(tmp_path, {"a.csv": LONG + "C,depth\n"})).expert_ids == tuple("ABC")


@pytest.mark.parametrize("typed", ["depht", "depth again"])
def test_an_id_that_is_mistyped_on_one_row(tmp_path, typed):
    saved(tmp_path, {"a.csv": f"{LONG}C,débit,1,5,9,\nC,{typed},1,3,6,"})
    assert f"line 7: Item {typed!r} has one row, and 'depth' lacks just" in refusal(tmp_path)


def forms(header, first, second):
    return {
        f"{item}.csv": f"ID,{header},{item}_5%,{item}_50%,{item}_95%\n"
        + "".join(f"{n},{who},{n},5,9\n" for n, who in enumerate(people, 1))
        for item, people in [("seed", first), ("target", second)]
    }


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (forms("Name", "XY", "YX"), "target.csv, line 2: ID 1 is 'Y' here, but 'X' in"),
        (forms("E-mail", ["x@a", "y@a"], ["x@a", "z@a"]), "ID 2 is 'z@a' here, but 'y@a'"),
        (forms("Start time", "12", "34"), "Nothing shows that ID 1 is the same person in"),
    ],
)
def test_a_join_on_a_forms_row_number(tmp_path, files, message):
    assert message in refusal(saved(tmp_path, files))


def test_row_numbers_that_the_names_bear_out(tmp_path):
    assert cmcore.read(saved(tmp_path, forms("Name", "XY", "XY"))).expert_ids == ("1", "2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_column(LONG, "Confidence", [90, 90, 75, 75]), "would count as one of 90%"),
        (with_column(WIDE, "depth: how sure?", ["80%", "80%"]), "gives each interval its own"),
        (with_column(LONG, "Wave", [1, 1, 2, 2]), "The column 'Wave' holds '1' and '2'"),
        (with_column(WIDE, "Status", ["final", "withdrawn"]), "holds 'final' and 'withdrawn'"),
        (with_column(LONG, "Zekerheid (%)", [80, 0.7, 90, ""]), "would count as one of 90%"),
        (with_column(LONG, "Drop", ["", "", "x", ""]), "'Drop' seems to leave rows out"),
    ],
)
def test_a_column_that_qualifies_the_answers(tmp_path, text, message):
    assert message in refusal(saved(tmp_path, {"a.csv": text}))


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Confidence", [90, "90%", 0.9, ""]),
        ("Confidence", ["high"] * 4),
        ("Self-rated confidence", [1, 5, 3, 4]),
        ("CI width", [2.5, 4900, 5.5, 1950]),
        ("Inside CI", [1, "", 0, ""]),
        ("Confidential", [1] * 4),
        ("Round", [2] * 4),
        ("Scenario", ["today", "RCP8.5"] * 2),
        ("Status", ["seed", "target"] * 2),
        ("Status", ["Professor", "Professor", "Consultant", "Consultant"]),
        ("Use", ["scoring", "design"] * 2),
    ],
)
def test_a_column_that_changes_no_answer(tmp_path, header, values):
    assert_is_the_study(cmcore.read(saved(tmp_path, {"a.csv": with_column(LONG, header, values)})))


@pytest.mark.parametrize(
    "headers",
    [
        "Expert,Item,Quantiles,,,Realization\n,,5%,50%,95%,",
        "Title\n,,Percentiles,,,True value\nAssessor,Variable,P5,P50,P95",
    ],
)
def test_headers_over_two_rows(tmp_path, headers):
    text = headers + LONG[LONG.index("\n") :]
    assert_is_the_study(cmcore.read(workbook(tmp_path / "s.xlsx", {"Data": text})))


BODY = LONG[LONG.index("\n") :]


@pytest.mark.parametrize(
    "lost", ["West,15,,,,rls" + BODY, BODY.strip(), "Wie,Item,5%,50%,95%,Truth" + BODY]
)
def test_a_batch_fails_a_sheet_that_looks_like_a_study(tmp_path, lost):
    path = workbook(tmp_path / "all.xlsx", {"North": LONG, "South": LONG, "West": lost})
    told = command("batch", path, "-o", tmp_path / "out", "--workers", 1, "--to", "csv", exits=1)
    assert "Failed: West" in told.stderr and "2 done, 1 failed" in told.output


def test_a_batch_does_not_pass_over_a_list_that_its_studies_share(tmp_path):
    sheets = {"North": LONG, "South": LONG, "Scales": "Item,Scale\ndepth,log"}
    path = workbook(tmp_path / "all.xlsx", sheets)
    told = command("batch", path, "-o", tmp_path / "out", "--workers", 1, "--to", "csv", exits=1)
    assert "Scales!B2: This table of items is not read" in " ".join(told.stderr.split())


@pytest.mark.parametrize(("sheets", "id_"), [(SHEET_EACH, "a"), ({"Data": LONG}, "depth")])
def test_an_experts_sheet_without_headers(tmp_path, sheets, id_):
    path = workbook(tmp_path / "s.xlsx", sheets | {"C": f"{id_},1,2,3\nb,4,5,9\nc,2,3,4"})
    assert "C: The sheet looks like answers, but has no headers" in refusal(path)


def test_a_sheet_of_other_rising_numbers_is_no_expert(tmp_path):
    gauge = "Year,Least,Usual,Most\n2001,1,2,9\n2002,1,3,8\n2003,2,4,7"
    assert_is_the_study(cmcore.read(workbook(tmp_path / "s.xlsx", {"Data": LONG, "Gauge": gauge})))


@pytest.mark.parametrize(
    ("sheet", "text", "entry"),
    [
        ("Experts", "Expert,Active\nA,yes\nB,no", "ignore Active"),
        ("Experts", "Expert,Uitsluiten\nA,\nB,x", "ignore Uitsluiten"),
        ("Panel", "Expert,Use\nA,1\nB,0", "pass over Panel"),
    ],
)
def test_a_list_that_leaves_out_an_expert_in_other_words(tmp_path, sheet, text, entry):
    path = workbook(tmp_path / "s.xlsx", OURS | {sheet: text})
    assert f"{sheet}!B1: " in refusal(path)
    assert_is_the_study(cmcore.read(path, confirmed=entry))


def test_an_expert_struck_out_on_a_list_that_is_not_read(tmp_path):
    sheets = OURS | {"Panel": "Expert,Name\nA,Private name 1\nB,Private name 2"}
    told = refusal(styled(tmp_path, sheets, struck=["Panel!A3"]))
    assert "Panel!A3: This table of experts is not read, and it strikes out 'B', which" in told
    sheets["Experts"] = "Expert,Include\nA,\nB,no"
    assert cmcore.read(styled(tmp_path, sheets, struck=["Panel!A3"])).expert_ids == ("A", "B")


def test_settings_on_a_sheet_that_is_not_read(tmp_path):
    path = workbook(tmp_path / "s.xlsx", OURS | {"Options": "Setting,Value\novershoot,0.5"})
    (note,) = cmcore.read(path).notes
    assert "Options: The sheet holds settings, which are not read." in str(note)


def test_a_live_sheet_tells_what_is_struck():
    grid = Grid("", "Assessments", rows_of(LONG), struck_cells={(1, 0), (1, 1)})
    with pytest.raises(cmcore.StudyError, match="Assessments!A2:B2: This is struck through"):
        accepted_study(read_grids([grid]))


@pytest.mark.parametrize(("name", "hidden"), [("Weights", []), ("Panel", ["Panel"])])
def test_a_list_is_seen_though_hidden_or_named_like_a_result(tmp_path, name, hidden):
    path = styled(tmp_path, OURS | {name: "Expert,Include\nA,no\nB,yes\n"}, hidden=hidden)
    assert f"{name}!B2: This table of experts is not read, and it gives 'A'" in refusal(path)
