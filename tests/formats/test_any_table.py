"""Any table that holds a study is read, or the refusal says what would settle it."""

import csv
import random
import re
import shlex
import subprocess
from itertools import product

import numpy as np
import pytest

import cmcore
from cmcore.formats.finding import find_studies
from cmcore.formats.reading import load
from cmcore.formats.tabular.choices import Choices
from cmcore.problems import errors_in
from tests.commands import cmcore as command
from tests.formats.samples import (
    ANSWERS,
    ITEMS,
    LAYOUTS,
    LONG,
    WIDE,
    assert_is_the_study,
    refusal,
    rows_of,
    saved,
    workbook,
)
from tests.formats.test_slips import styled, with_column
from tests.needs import ROOT, shared

THREE = {"levels": "5,50,95"}
SHARED = {
    **{
        name: {}
        for name in [
            *("other-header-words", "realization-called-answer.csv", "signs-in-numbers.csv"),
            *("two-rounds.csv", "row-per-level.csv", "long-float-levels.csv", "same-surname"),
            *("levels-down-items-across", "realizations-across", "wide-item-without-levels"),
            *("form-row-number-as-id", "stray-file-in-folder", "stray-json-in-folder"),
        ]
    },
    "pooled-rows-as-experts.csv": {"where": {"Expert_type": "Expert"}},
    "interval-only": {"levels": "5,95"},
    "lowest-best-highest.csv": THREE,
    "wide-ranked-words": THREE,
    "four-point-confidence.csv": THREE,
}
BATCHES = {
    "no-headers.xlsx": ("expert=A,item=B,5%=D,50%=E,95%=F,realization=H", 2),
    "one-sheet-lost-in-batch.xlsx": ("expert=A,item=B,5%=C,50%=D,95%=E,realization=F", 3),
}


def numbers(study):
    names = [expert.name or expert.id for expert in study.experts]
    truths = [item.realization for item in study.items]
    return names, study.item_ids, study.levels, truths, study.values.tolist()


def twin(name):
    return numbers(cmcore.read(shared("layouts", f"{name.partition('.')[0]}.clean.csv")))


def test_every_shared_layout_is_tried():
    names = {path.name for path in shared("layouts").iterdir() if ".clean." not in path.name}
    assert names == {*SHARED, *BATCHES, "README.md"}


@pytest.mark.parametrize("name", SHARED)
def test_shared_layouts_give_their_twins_numbers(name):
    assert numbers(cmcore.read(path := shared("layouts", name), **SHARED[name])) == twin(name)
    assert len(find_studies([path])) == 1


@pytest.mark.parametrize("name", BATCHES)
def test_sheets_without_headers_in_a_batch(tmp_path, name):
    columns, count = BATCHES[name]
    proposed = columns.replace("95%", "q3").replace("50%", "q2").replace("5%", "q1")
    arguments = ["batch", shared("layouts", name), "--to", "csv", "--workers", 1, "-o"]
    told = command(*arguments, tmp_path / "first", exits=1).stderr
    assert f'--columns "{proposed}"' in told
    for n, options in enumerate([[columns], [proposed, "--levels", "5,50,95"]]):
        command(*arguments, tmp_path / str(n), "--columns", *options)
        outputs = list((tmp_path / str(n)).iterdir())
        assert [numbers(cmcore.read(path)) for path in outputs] == [twin(name)] * count


BODY = LONG[LONG.index("\n") :]
MORE = "\nA,width,1,2,3,\nB,width,2,3,4,"
DOWN = "Expert,Quantile,depth,débit\nA,5%,1.5,100\nA,50%,2.25,1234\nA,95%,4,5000\n"
DOWN += "B,0.05,2,50\nB,0.5,3,800\nB,0.95,7.5,2000"
PER_LEVEL = "Expert,Item,Level,Value\n" + "\n".join(
    f"{row[0]},{row[1]},{level},{value}"
    for row in rows_of(ANSWERS)[1:]
    for level, value in zip((5, 50, 95), row[2:], strict=True)
)
EXPERTS_ACROSS = "\ndepth,1.5,2.25,4,2,3,7.5\ndébit,100,1234,5000,50,800,2000"
LEVEL_BY_LEVEL = "\nA,1.5,100,2.25,1234,4,5000\nB,2,50,3,800,7.5,2000"
TRUTH = {"i.csv": ITEMS}


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": DOWN} | TRUTH,
        {"a.csv": ",5%,,50%,,95%,\nExpert" + ",depth,débit" * 3 + LEVEL_BY_LEVEL} | TRUTH,
        {"a.csv": "Year," + DOWN.replace("\n", "\n2030,")} | TRUTH,
        {"a.csv": ",depth,,,débit\n,m,,,l/s\nExpert,5,50,95,5,50,95" + WIDE[WIDE.index("\n") :]}
        | TRUTH,
        {"a.csv": with_column(ANSWERS, "Answer", ["", 900, "", ""])} | TRUTH,
        {"a.csv": PER_LEVEL} | TRUTH,
        {
            "a.csv": PER_LEVEL.replace(",5,", ",5.0e-02,")
            .replace(",50,", ",.5,")
            .replace(",95,", ",0.95,")
        }
        | TRUTH,
        {"a.csv": with_column(LONG, "Round", ["1.0"] * 4)},
        {"a.csv": "Expert,depth (m),,,débit,,\n,5%,50%,95%,5%,50%,95%" + WIDE[WIDE.index("\n") :]}
        | TRUTH,
        {"a.csv": ",,depth,,,débit,\nExpert,P5,P50,P95,P5,P50,P95" + WIDE[WIDE.index("\n") :]}
        | TRUTH,
        {"a.csv": ANSWERS, "x.csv": "Item,depth,débit\nRealization,2.5,"},
        {"a.csv": LONG.replace(",1234,5000", ',"$1,234",$5000').replace(",800,", ",800 $,")},
        {"a.csv": LONG, "budget.csv": "Post,Cost\nTravel,12", "x.json": "[1]"},
    ],
)
def test_layouts_that_need_no_option(tmp_path, files):
    assert_is_the_study(cmcore.read(saved(tmp_path, files)))


@pytest.mark.parametrize(
    ("files", "option"),
    [
        ({"a.csv": "Wie,Vraag,5%,50%,95%,Waar" + BODY}, "expert=Wie,item=Vraag,realization=Waar"),
        ({"a.csv": "Wie,Item,5%,50%,95%,Truth" + BODY}, "expert=Wie"),
        ({"a.csv": "Wie,Item,a,b,c,Truth" + BODY}, "expert=Wie,q1=a,q2=b,q3=c"),
        ({"a.csv": BODY.strip()}, "expert=A,item=B,q1=C,q2=D,q3=E,realization=F"),
        (
            {"a.csv": BODY.replace(",", ";").replace(".", ",")},
            "expert=A,item=B,q1=C,q2=D,q3=E,realization=F",
        ),
        ({"a.csv": ANSWERS, "b.csv": "Vraag,Waar\ndepth,2.5"}, "item=Vraag,realization=Waar"),
        ({"a.csv": ANSWERS, "b.csv": "depth,débit\n2.5,NA"}, "realization=across"),
        ({"a.csv": PER_LEVEL.replace("Level,Value", "p,x")} | TRUTH, "level=p,value=x"),
        ({"a.csv": DOWN.replace("Expert", "Team")} | TRUTH, "expert=Team"),
        ({"a.csv": WIDE.replace("Expert", "Team")} | TRUTH, "expert=Team"),
        ({"a.csv": "Item,A_5,A_50,A_95,B_5,B_50,B_95" + EXPERTS_ACROSS} | TRUTH, "expert=across"),
        ({"a.csv": "Item,A,,,B,,\n,5,50,95,5,50,95" + EXPERTS_ACROSS} | TRUTH, "expert=across"),
    ],
)
def test_a_refusal_gives_the_option_that_settles_it(tmp_path, files, option):
    told = command("check", saved(tmp_path, files), exits=1).stderr
    assert re.findall(r"Or add: (.*)", told) == [f'--columns "{option}"'], told
    assert "As a guess" in told
    if "q1=" in option:
        assert "with --levels" in command("check", tmp_path, "--columns", option, exits=1).stderr
    assert_is_the_study(cmcore.read(tmp_path, columns=option, **THREE))


def test_a_guess_shows_what_it_would_make_of_the_cells(tmp_path):
    rows = [[item, who, *rest[:3], 9000] for who, item, *rest in rows_of(LONG)[1:]]
    path = workbook(tmp_path / "s.xlsx", {"Data": [["Wat", "Wie", 5, 50, 95, "Code"], *rows]})
    told = refusal(path)
    assert "the experts would be 'depth' and 'débit'; the items would be 'A' and 'B'. If" in told
    assert "realization" not in told


@pytest.mark.parametrize("header", ["Who's it", "a, b=c", "Wie $HOME!", 'The "one"\nwho', "across"])
def test_the_option_works_when_pasted_into_a_shell(tmp_path, header):
    rows = rows_of(LONG.replace("Item", "Welke vraag?"))
    rows[0][0] = header
    path = workbook(tmp_path / "s.xlsx", {"Data": rows})
    option = re.search("Or add: (.*)", command("check", path, exits=1).stderr)[1]
    words = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {option}"], text=True)
    command("convert", path, tmp_path / "out.csv", *words.splitlines())
    assert_is_the_study(cmcore.read(tmp_path / "out.csv"))


@pytest.mark.parametrize("name", ["run", "report", "sample", "forms", "batch"])
def test_every_command_takes_the_options(tmp_path, name):
    text = with_column(LONG.replace("Item", "Vraag") + "X,depth,1,3,6,\n", "Kind", "EEEES")
    text = with_column(text, "Question", ["How deep?", "How much?"] * 2 + [""])
    path = saved(tmp_path, {"a.csv": text}) / "a.csv"
    output = tmp_path / {"run": "o.xlsx", "report": "o.html", "sample": "o.csv"}.get(name, "o")
    arguments = [name, path, "-o", output, "--columns", "item=Vraag", "--where"]
    assert "No table has a column 'Sort'" in command(*arguments, "Sort=E", exits=1).stderr
    command(*arguments, "Kind=E")
    assert output.exists()


def test_columns_without_a_header_or_a_role_are_not_dropped_silently(tmp_path):
    rows = [f"{who},{item},1,2,3,4,5,log" for who in "XY" for item in ("depth", "flow")]
    path = saved(tmp_path, {"a.csv": "\n".join(rows)}) / "a.csv"
    three = "expert=A,item=B,5%=C,50%=E,95%=G"
    assert (
        '"expert=A,item=B,q1=C,q2=D,q3=E,q4=F,q5=G,scale=H"'
        in command("check", path, exits=1).stderr
    )
    told = command("check", path, "--columns", three, exits=1).stderr
    assert "'column H' holds uni and log" in told and "'column D' stands with the levels" in told
    study = cmcore.read(path, columns=[three, "scale=H,ignore=D,ignore=F"])
    assert (study.items[0].scale, study.values[0, 0].tolist()) == ("log", [1, 3, 5])


def test_a_capital_letter_is_not_the_header_in_lower_case(tmp_path):
    path = saved(tmp_path, {"a.csv": "Expert,Item,e,d,c,Truth" + BODY})
    assert_is_the_study(cmcore.read(path, columns="5%=C,50%=D,95%=E"))
    assert_is_the_study(cmcore.read(path, columns="low=e,best=d,high=c", **THREE))


MANUAL = (ROOT / "docs" / "formats.md").read_text("utf-8")
SECTIONS = dict(re.findall(r"^### (.*?)\n(.*?)(?=^#)", MANUAL, re.M | re.S))
SHOWN = {"K1": {"depth": [2, 5, 8], "flow": [10, 40, 70]}}
SHOWN["K2"] = {"depth": [1, 4, 7], "flow": [20, 50, 80]}


@pytest.mark.parametrize("title", SECTIONS)
def test_the_manuals_layouts_hold_the_same_answers(tmp_path, title):
    def table(text):
        lines = re.findall(r"^\|(?!-)(.*)\|$", text, re.M)
        return "\n".join(",".join(map(str.strip, line.split("|"))) for line in lines)

    text = SECTIONS[title]
    (name,) = re.findall(r"[Cc]alled `(\w+)`", text) or ["study"]
    files = {f"{name}.csv": table(text)}
    if title.startswith("Realizations"):
        files["answers.csv"] = table(SECTIONS["A row for each expert"])
    options = dict(re.findall(r'`--(\w+) "?(.*?)"?`', text))
    study = cmcore.read(saved(tmp_path, files), **options)
    assert study.levels == (0.05, 0.5, 0.95) and study.values.size >= 6
    assert study.values.tolist() == [
        [SHOWN[e][i] for i in study.item_ids] for e in study.expert_ids
    ]
    assert study.items[0].realization == (6 if "ealization" in text else None)


def test_the_manuals_refusal_is_the_real_one(tmp_path, monkeypatch):
    monkeypatch.chdir(saved(tmp_path, {"panel.csv": ANSWERS.replace("Item", "Vraag")}))
    assert command("check", "panel.csv", exits=1).stderr.strip() in MANUAL
    assert len(SECTIONS) == 12


def test_a_refusal_says_what_was_understood(tmp_path):
    path = saved(tmp_path, {"a.csv": LONG.replace("Item", "Vraag")}) / "a.csv"
    assert refusal(path) == (
        f"{path}: The file holds no table of a study as it stands. Recognised: A 'Expert' "
        "(expert), C '5%' (levels), D '50%' (levels), E '95%' (levels) and F 'Realization' "
        "(realization). Missing: the item. Left: B 'Vraag'. As a guess, the items would be "
        "'depth' and 'débit'. If that is right, give B 'Vraag' the header Item. "
        "Or pass columns={'item': 'Vraag'}."
    )


def test_check_shows_the_role_of_each_column(tmp_path):
    text = with_column(LONG.replace("Item", "Vraag"), "Remark", "wxyz")
    path = saved(tmp_path, {"a.csv": text}) / "a.csv"
    assert command("check", path, "--columns", "item=Vraag").stderr.splitlines()[:8] == [
        f"Read as answers: {path}",
        "  A 'Expert': expert",
        "  B 'Vraag': item",
        "  C '5%': 5%",
        "  D '50%': 50%",
        "  E '95%': 95%",
        "  F 'Realization': realization",
        "  Not used: G 'Remark'",
    ]


def test_pooled_rows_are_refused_with_the_filter_that_leaves_them_out(tmp_path):
    text = with_column(LONG + "X,depth,1,3,6,\n", "Kind $", ["Expert"] * 4 + ["Summary"])
    told = command("check", saved(tmp_path, {"a.csv": text}), exits=1).stderr
    option = shlex.split(re.search("Or add: (.*)", told)[1])
    assert option == ["--where", "G=Expert"]
    told = command("convert", tmp_path / "a.csv", tmp_path / "b.json", *option).stderr
    assert "Left out as asked: 1 row of 5, with 'Summary'." in told
    assert_is_the_study(cmcore.read(tmp_path / "b.json"))


def test_an_item_on_each_sheet_with_experts_across(tmp_path):
    sheets = {
        "depth": "Quantile,A,B\n0.05,1.5,2\n0.5,2.25,3\n0.95,4,7.5",
        "débit": "Quantile,A,B\n0.05,100,50\n0.5,1234,800\n0.95,5000,2000",
    }
    path = workbook(tmp_path / "s.xlsx", sheets | {"Truth": ITEMS})
    assert "{'item': 'across'}" in refusal(path) and "may name items, or experts" in refusal(path)
    assert_is_the_study(cmcore.read(path, columns={"expert": "across"}))


def test_joined_columns_and_rows_by_value(tmp_path):
    rows = product("AB", ["Rhine", "Meuse"], [2030, 2050], [1, 2, 3])
    text = "model,site,year,Version,5%,50%,95%\n"
    text += "\n".join(f"{who},{site},{year},{n},{n},7,{year}" for who, site, year, n in rows)
    path = saved(tmp_path, {"a.csv": text})
    columns = {"expert": "model", "item": "site+year"}
    study = cmcore.read(path, columns=columns, where={"Version": 2, "year": [2050, 2100]})
    assert study.item_ids == ("Rhine 2050", "Meuse 2050")
    assert study.values.tolist() == [[[2, 7, 2050]] * 2] * 2


@pytest.mark.parametrize(
    ("header", "parts"),
    [("Round,5%,50%,95%", ["1,1,2,3", "2,4,5,6"]), ("Level,Value", ["5,4", "50,5", "95,6"])],
)
def test_an_id_mistyped_on_one_of_an_answers_rows_is_no_new_item(tmp_path, header, parts):
    rows = map(",".join, product("ABC", ["depth", "flow"], parts))
    text = "\n".join([f"Expert,Item,{header}", *rows])
    study = cmcore.read(saved(tmp_path, {"a.csv": text.replace("depth", "DEPTH", 1)}))
    assert study.values.tolist() == [[[4, 5, 6]] * 2] * 3
    for typed, message in [("depth.", "typed differently"), ("detph", "a mistyped id")]:
        assert message in refusal(saved(tmp_path, {"a.csv": text.replace("depth", typed, 1)}))


def test_a_chosen_column_may_hold_names(tmp_path):
    text = LONG.replace("Expert", "Wie").replace("A,", "Private name,")
    study = cmcore.read(saved(tmp_path, {"a.csv": text}), columns={"expert": "Wie"})
    assert study.expert_ids == ("E1", "B")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LONG, {"columns": "item=Vraag"}, "No table has a column 'Vraag'"),
        (LONG, {"where": "kind=Expert"}, "No table has a column 'kind'"),
        (LONG, {"columns": "5%=E,95%=C"}, "A letter never overrules a known header"),
        (LONG, {"columns": "itme=B"}, "Use expert, item, a level"),
        (LONG, {"columns": "expert=Item,item=Item"}, "overlap"),
        (LONG, {"where": "Expert=B"}, "line 2: The realization of 'depth' stands only on rows"),
        ("Item,Answer\nx,1", {"columns": "realization=across"}, "no table"),
        (LONG, {"where": "Expert=Z"}, "no answers"),
        (BODY + "C,x,1,2,3,5,6", {"columns": "expert=A,item=B,5%=C,50%=D,95%=E"}, "line 6: The"),
        (PER_LEVEL + "\nA,depth,50,3", {}, "line 14: Expert 'A' answers item 'depth' twice"),
        (PER_LEVEL + "\nA,depth,mean,3", {}, "line 14: The row has numbers, and its level is"),
        (
            "Expert,Round 1,,,Round 2,,\n,5%,50%,95%,5%,50%,95%\nA,1,2,3,2,3,4",
            {},
            "sets of answers",
        ),
        ("A,x,5,50,95\nA,y,1,2,3\nB,x,1,2,3\nB,y,1,2,4", {}, "'item': 'B', 'q1': 'C'"),
        (LONG.replace(",1234,", ",€1.234,"), {}, "'€1.234', which may mean 1234 or 1.234"),
        ("Expert;Item;5%;95%\nA;x;$25,000;$50,000\nA;y;1,5;2", {}, "may mean 25000 or 25"),
        (with_column(WIDE, "Realization", [3, 3]), {}, "beside several items, and would go to"),
        (DOWN.replace("A,50", ",50").replace("A,95", ",95"), {}, "line 3: The row has no expert"),
        (LONG.replace(",1234,", ",$3k,"), {}, "is the text '$3k'"),
        (DOWN.replace("débit", "depth"), {}, "answers item 'depth' twice"),
        (LONG.replace(",100,", ",$100,").replace(",50,", ",€50,"), {}, "is in '€' here, but in"),
    ],
)
def test_what_would_be_misread(tmp_path, text, options, message):
    with pytest.raises(cmcore.StudyError) as caught:
        cmcore.read(saved(tmp_path, {"a.csv": text}), **options)
    assert message in str(caught.value)


def test_a_sheet_without_headers_keeps_its_cells_addresses(tmp_path):
    path = styled(tmp_path, {"Data": BODY.strip()}, struck=["Data!D1"])
    with pytest.raises(cmcore.StudyError, match="Data!D1: This is struck through"):
        cmcore.read(path, columns="expert=A,item=B,5%=C,50%=D,95%=E")


def test_a_column_answer_makes_no_seed_unawares(tmp_path):
    study = cmcore.read(saved(tmp_path, {"a.csv": LONG.replace("Realization", "Answer")}))
    assert study.seed_ids == ("depth",) and "Answer is taken for the real" in study.notes[0].found
    saved(tmp_path, {"a.csv": LONG, "b.csv": "Item,Answer\ndébit,900"})
    assert "b.csv: The file holds no table" in refusal(tmp_path)
    own = {"a.csv": "Item,5%,95%,Answer\nx,1,3,2", "b.csv": "Item,5%,95%\nx,1,4"}
    study = cmcore.read(saved(tmp_path, own))
    assert not study.seed_ids and "'Answer' could hold them" in str(study.notes)


@pytest.mark.parametrize(
    ("header", "cells", "outcome"),
    [
        ("Confidence (%)", [45, 90, 90], 8),
        ("Confidence level", [0.45, 1, 1], 8),
        ("Confidence", [4, 1, 5], 9),
        ("Confidence", [45, 20, 25], "Enter a percentage from 30 to 100"),
        ("CI width", [45, 90, 90], "is not read"),
        ("Confidence in the data", [45, 90, 90], "is not read"),
    ],
)
def test_only_the_intervals_own_confidence_stretches_it(tmp_path, header, cells, outcome):
    text = "Expert,Item,Lowest,Best,Highest\nA,x,9,10,11\nB,x,7,9,12\nC,x,6,9,13"
    saved(tmp_path, {"a.csv": with_column(text, header, cells)})
    if isinstance(outcome, str):
        with pytest.raises(cmcore.StudyError, match=outcome):
            cmcore.read(tmp_path, **THREE)
    else:
        assert cmcore.read(tmp_path, **THREE).values[0, 0, 0] == outcome


FOUR_POINT = "Expert,x_low,x_best,x_high,x_conf,x_rationale,y_best,y_low,y_high,y: how sure?\n"
FOUR_POINT += "A,8,10,14,60,Old maps,5,4,6,0.9\nB,7,10,13,{},,5,2.5,8,45%"


def test_four_point_answers_in_a_wide_row(tmp_path):
    study = cmcore.read(saved(tmp_path, {"a.csv": FOUR_POINT.format(90)}), **THREE)
    assert study.values.tolist() == [[[7, 10, 16], [4, 5, 6]], [[7, 10, 13], [0, 5, 11]]]
    assert [study.replies("A", item)[0].rationale for item in "xy"] == ["Old maps", ""]
    assert study.notes[0].found == (
        "Each interval is stretched linearly about its best guess, from its own confidence to "
        "the 90% that lies between the outer levels."
    )
    with pytest.raises(cmcore.StudyError, match="'B' on 'x' has no confidence"):
        cmcore.read(saved(tmp_path, {"a.csv": FOUR_POINT.format("")}), **THREE)


def stretched(tmp_path, item, answer, experts="A,yes", **options):
    files = {
        "a.csv": f"Expert,Item,Lowest,Best,Highest,Confidence\nA,x,{answer},60\nB,x,{answer},90",
        "i.csv": f"Item,Unit,Scale,Lower bound,Upper bound\nx,{item}",
        "e.csv": f"Expert,Include\n{experts}\nB,yes",
    }
    return cmcore.read(saved(tmp_path, files), **THREE, **options)


@pytest.mark.parametrize(
    ("item", "answer", "words"),
    [
        (
            "m,log,,",
            "2,10,20",
            "gave 2 .* 60% confidence. Stretched to 90%, that becomes -2, which",
        ),
        ("m,log,,", "2,6,20", "becomes 0, which is not above 0, as a log item must be"),
        ("m,,1,", "2,10,20", "becomes -2, which is beyond the item's bound of 1"),
        ("%,,0,100", "70,80,98", "gave 98 .* becomes 107, which is beyond the item's bound of 100"),
        ("%,,,", "70,80,98", "becomes 107, which is above 100%, unlike any typed value"),
        (",,,", "70%,80%,98%", "becomes 1.07, which is above 100%"),
        ("%,,,", "2,10,20", "becomes -2, which is below 0"),
    ],
)
def test_a_stretch_that_goes_too_far_is_named_as_the_cause(tmp_path, item, answer, words):
    with pytest.raises(cmcore.StudyError, match=words) as error:
        stretched(tmp_path, item, answer)
    assert [problem.place.row for problem in error.value.problems] == [2]
    assert len(stretched(tmp_path, item, answer, "A,no").notes) == 1


@pytest.mark.parametrize(
    ("answer", "words"), [("5,15,25", "0 at 5%"), ("-1,15,25", "-9 at 5%"), ("25,15,5", "0 at 95%")]
)
def test_other_faults_say_that_their_numbers_are_stretched(tmp_path, answer, words):
    with pytest.raises(cmcore.StudyError, match=rf"'A' gave .*{words} \(as stretched\) for item"):
        cmcore.decision_maker(stretched(tmp_path, "m,,0,", answer), "equal")


def test_a_stretch_may_cross_where_nothing_says_that_it_cannot(tmp_path):
    assert stretched(tmp_path, "%,,,none", "70,80,98").values[0, 0, 2] == 107
    assert stretched(tmp_path, "%,,,", "70,80,98", confirmed="stretch of x").values[0, 0, 2] == 107
    assert len(stretched(tmp_path, "%,,,", "-2,80,120").notes) == 1
    assert "becomes -2, which is below 0" in stretched(tmp_path, "m,,,", "2,10,20").notes[1].found


@pytest.mark.parametrize(
    ("layout", "text"),
    [
        ("inline", "Wat,Hoe\ndébit,9"),
        ("inline", "Realization\n9"),
        ("inline", "Setting,Value\novershoot,0.5"),
        ("inline", "p,q,1,2,3\np,r,1,2,4\ns,q,2,3,4"),
        ("per expert", "what,when\n1,2"),
    ],
)
def test_a_file_that_may_be_part_of_the_study_is_not_passed_over(tmp_path, layout, text):
    assert "x.csv: The file holds no table" in refusal(
        saved(tmp_path, LAYOUTS[layout] | {"x.csv": text})
    )


def test_a_stray_file_gets_one_note_unless_it_was_named(tmp_path):
    (note,) = cmcore.read(saved(tmp_path, {"a.csv": LONG, "x.csv": "Post,Cost\nTea,1"})).notes
    assert note.found == f"Passed over, as no part of the study: {tmp_path / 'x.csv'}."
    assert "x.csv: The file holds no table" in refusal(tmp_path / "a.csv", tmp_path / "x.csv")


ROLES = ("expert", "item", "level")
WORDS = {
    "expert": ["Expert", "sme", "Wie"],
    "item": ["Item", "Q_ID", "Vraag"],
    "level": ["Quantile", "Percentile", "Kans"],
    "value": ["Value", "Estimate", "Getal"],
    "realization": ["Realization", "Truth", "Waar"],
}
SPELLINGS = ["{:g}%", "P{:g}", "Q{:g}th", "{:g}"]


def random_study(draw):
    experts = draw.choice([["A", "B", "C"], ["1", "2", "3"], ["K7", "K2"]])
    items = draw.choice([["depth", "flow", "mass"], ["1", "2", "3", "4"], ["Q1", "Q 2", "T-3"]])
    levels = draw.choice([(5, 50, 95), (10, 50, 90), (5, 25, 50, 75, 95)])
    scale = draw.choice([1, 1, 0.25, 1000])
    values = {
        (expert, item, level): scale * value
        for expert, item in product(experts, items)
        for level, value in zip(levels, sorted(draw.sample(range(1, 99), len(levels))), strict=True)
    }
    return values, {item: scale * draw.randrange(1, 99) for item in items[:-1]}


def random_table(draw, values, truths):
    """Its rows, the file of realizations if they are apart, and the columns that settle it."""
    across = draw.choice([(2,), (2,), (), (1,), (0,), (1, 2), (0, 2)])
    down = draw.sample([n for n in range(3) if n not in across], 3 - len(across))
    spelling, word = draw.choice(SPELLINGS), {k: draw.choice(own) for k, own in WORDS.items()}

    def parts(key, which):
        return tuple(spelling.format(key[n]) if n == 2 else key[n] for n in which)

    cells = {(parts(key, down), parts(key, across)): value for key, value in values.items()}
    lines, tops = (list(dict.fromkeys(keys)) for keys in zip(*cells, strict=True))
    draw.shuffle(lines)
    roles = [ROLES[n] for n in down]
    headers = [word[role] for role in roles] + ["_".join(top) or word["value"] for top in tops]
    rows = [[*line, *(cells[line, top] for top in tops)] for line in lines]
    roles += [None if across != (2,) else f"{level:g}%" for level in levels_of(values)][: len(tops)]
    roles = [*roles[: len(down)], "value"] if not across else roles + [None] * len(tops)
    apart = [["Item", "Realization"], *truths.items()]
    if 1 in down and draw.random() < 0.5:
        roles.insert(len(headers), "realization")
        headers, apart = [*headers, word["realization"]], None
        rows = [[*row, truths.get(row[down.index(1)], "")] for row in rows]
    if draw.random() < 0.3:
        headers, rows = [*headers, "Remark"], [[*row, draw.choice(["", "late"])] for row in rows]
    top = [headers]
    if len(across) == 2 and draw.random() < 0.5:
        first = tops[0][1]
        upper = [""] * len(down) + [name * (level == first) for name, level in tops]
        lower = [*headers[: len(down)], *(level for _, level in tops)]
        top = [upper, lower + headers[len(lower) :]]
    names = headers
    if across in ((), (2,)) and draw.random() < 0.4:
        top, names = [], "ABCDEFGHIJ"
    columns = {role: name for role, name in zip(roles, names, strict=False) if role}
    columns |= {"expert": "across"} if 0 in across else {}
    return draw.choice([[], [["A made-up study"], []]]) + top + rows, apart, columns


def levels_of(values):
    return sorted({level for _, _, level in values})


def content(study):
    places = product(study.expert_ids, study.item_ids, (round(100 * p) for p in study.levels))
    truths = {item.id: item.realization for item in study.items if item.realization is not None}
    return dict(zip(places, np.ravel(study.values).tolist(), strict=True)), truths


def saved_at_random(draw, folder, tables):
    folder.mkdir()
    if draw.random() < 0.15:
        return workbook(folder / "s.xlsx", dict(zip(["Sheet1", "Sheet2"], tables, strict=False)))
    for name, table in zip(["a.csv", "b.csv"], tables, strict=False):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file, delimiter=draw.choice(",;\t")).writerows(table)
    return folder


def test_random_studies_in_random_layouts_never_change(tmp_path):
    read_unaided, proposals = 0, []
    for seed in range(200):
        draw = random.Random(seed)
        values, truths = random_study(draw)
        rows, apart, columns = random_table(draw, values, truths)
        path = saved_at_random(draw, tmp_path / str(seed), [rows, apart][: 1 + bool(apart)])
        assert content(cmcore.read(path, columns=columns)) == (values, truths), seed
        reading = load(path)
        if errors := errors_in(reading.problems):
            pairs = tuple(pair for error in errors for pair in getattr(error, "pairs", ()))
            study = load(path, choices=Choices(pairs), levels=levels_of(values)).study
            assert not any("%" in role for role, _ in pairs), seed
            assert not pairs or "As a guess" in str(errors), seed
            proposals.append(bool(study) and content(study) == (values, truths))
            continue
        read_unaided += 1
        is_noted = re.search("not used: [^.]*'Waar'", str(reading.problems))
        assert content(reading.study) == (values, {} if is_noted else truths), seed
    assert read_unaided > 30
    # Nothing tells which of two numberings is the experts'.
    assert sum(proposals) > 0.85 * len(proposals)
