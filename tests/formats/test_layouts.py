"""Every layout, saved as people save it, gives the clean file's study."""

import io
import re

import numpy as np
import pandas as pd
import pytest

import cmcore
from cmcore.formats.finding import find_studies
from tests.formats.samples import (
    ANSWERS,
    DTT,
    ITEMS,
    LAYOUTS,
    LONG,
    PER_EXPERT,
    RLS,
    assert_is_the_study,
    rows_of,
    saved,
    workbook,
)

LEVELS = "5%,50%,95%"


def european(text):
    return text.replace(",", ";").replace(".", ",")


UNTIDY = {
    "decimal commas": european(LONG),
    "dots between thousands": european(LONG).replace("1234", "1.234"),
    "commas between thousands": LONG.replace("1234", '"1,234"'),
    "spaces between thousands": european(LONG).replace("1234", "1\u00a0234"),
    "tabs": LONG.replace(",", "\t"),
    "sep line": "sep=;\n" + LONG.replace(",", ";"),
    "titles": "Flood study, round 2\nExpert,Name\n\n" + LONG,
    "blank rows": LONG.replace("\nB", "\n,,,,,\n\nB"),
    "remark below": LONG + "Source: interviews\n",
    "header again": LONG.replace("B,depth", LONG.splitlines()[0] + "\nB,depth"),
    "scratch columns": re.sub("\n", ",,7,8,x\n", LONG).replace(",,7,8,x", ",,5%,2019,min", 1),
    "reordered": "\n".join(",".join(line.split(",")[::-1]) for line in LONG.splitlines()),
    "case and spaces": LONG.replace("Expert,Item", " EXPERT id , item").replace(
        "B,depth", " B ,Depth"
    ),
    "realisation": LONG.replace("Realization", "realisation"),
    "a unit in a header": LONG.replace("Realization", "Realization (m)"),
    "units in all headers": LONG.replace("%", "% [m]").replace("Realization", "Realization [m]"),
    "a comma after each row": re.sub("(?<!Realization)\n", ",\n", LONG),
    "no value": LONG.replace("5000,", "5000,-999.5").replace("2000,", "2000,NA"),
    "repeated realization": LONG.replace("7.5,", "7.5,2.50"),
    **{
        levels: LONG.replace(LEVELS, levels)
        for levels in [
            "0.05,0.5,0.95",
            "5,50,95",
            "Lower (5%),Median (50%),Upper (95%)",
            "5% (min),50%,95% (max)",
            "P5,P50,P95",
            "q05,q50,q95",
            "5 %,Median,95 %",
            "5th percentile,50th Percentile,95th percentile",
        ]
    },
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_encodings(tmp_path, layout, encoding):
    files = {name: text.replace("\n", "\r\n") for name, text in LAYOUTS[layout].items()}
    assert_is_the_study(cmcore.read(saved(tmp_path, files, encoding)))
    (found,) = find_studies([tmp_path])
    assert_is_the_study(found.load().study)


@pytest.mark.parametrize("text", UNTIDY.values(), ids=UNTIDY)
def test_untidy_text(tmp_path, text):
    assert_is_the_study(cmcore.read(saved(tmp_path, {"study.csv": text})))


@pytest.mark.parametrize(
    "sheets",
    [
        {"Data": LONG, "Notes": "Nothing here\n"},
        {"Assessments": ANSWERS, "Items": ITEMS, "Mine": LONG.replace("A,", "C,")},
        {name[0]: text for name, text in PER_EXPERT.items()} | {"Truth": ITEMS},
        {"Text": [[None, "Title"], [], *([None, *line.split(",")] for line in LONG.splitlines())]},
        {"Percent format": LONG.replace(LEVELS, "0.05,0.5,0.95")},
    ],
    ids=["one sheet", "ours", "per expert", "numbers as text", "numeric headers"],
)
def test_workbooks(tmp_path, sheets):
    assert_is_the_study(cmcore.read(workbook(tmp_path / "study.xlsx", sheets)))


def test_a_workbook_with_a_study_on_each_sheet(tmp_path):
    path = workbook(tmp_path / "all.xlsx", {"Rhine": LONG, "Notes": "x\n", "Meuse": LONG})
    with pytest.raises(cmcore.StudyError, match="'Rhine' and 'Meuse' each hold a study"):
        cmcore.read(path)
    found = find_studies([path])
    assert [study.name for study in found] == ["Rhine", "Meuse"]
    assert_is_the_study(found[1].load().study)


@pytest.mark.parametrize("ranks", ["q3,q2,q1", "High,Best guess,Low", "max,median,min"])
def test_ranked_columns_in_any_order(tmp_path, ranks):
    text = UNTIDY["reordered"].replace("95%,50%,5%", ranks)
    assert_is_the_study(cmcore.read(saved(tmp_path, {"s.csv": text}), levels="5,50,95"))


@pytest.mark.parametrize(
    "files",
    [
        {"r.csv": "Seed,Realization\ndepth,2.5"},
        {"r.csv": ",,Realization\n,depth,2.5"},
        {"r.csv": ITEMS, "README.txt": "The answers of round 2."},
        {"r.csv": ITEMS, "s.csv": "Item,Scale,Min,Max\ndepth,uni,0,9\ndébit,uni,0,"},
    ],
)
def test_files_beside_the_answers(tmp_path, files):
    assert_is_the_study(cmcore.read(saved(tmp_path, {"a.csv": ANSWERS, **files})))


def test_a_huge_number_where_text_belongs(tmp_path):
    text = LAYOUTS["anduryl"]["study.json"].replace('"A": {}', f'"A": {{"name": {10**400}}}')
    assert cmcore.read(saved(tmp_path, {"s.json": text})).experts[0].name == str(10**400)


def test_data_frames():
    answers, items = (pd.read_csv(io.StringIO(text)) for text in (ANSWERS, ITEMS))
    assert_is_the_study(cmcore.Study.from_frames(answers, items))
    indexed = answers.set_index(["Expert", "Item"]).set_axis([0.05, 0.5, 0.95], axis=1)
    assert_is_the_study(cmcore.Study.from_frames(indexed, items.set_index("Item").convert_dtypes()))


def test_ids_are_text_and_similar_ones_stay_apart(tmp_path):
    ids = [1, "007", "7", "a", "A", "Jo Smith", "Jo Smyth"]
    rows = [rows_of(LONG)[0], *([id_, "q", 1, 2, 3] for id_ in ids)]
    study = cmcore.read(workbook(tmp_path / "study.xlsx", {"Data": rows}))
    assert study.expert_ids == tuple(map(str, ids))


@pytest.mark.parametrize("squeeze", [False, True], ids=["in columns", "shifted"])
def test_excalibur_ids_with_spaces_digits_and_scale_words(tmp_path, squeeze):
    def changed(text):
        text = text.replace("       A", "   Exp 9").replace("         depth", "    uni log 12")
        return re.sub(" +", " ", text) if squeeze else text

    files = {
        "s.dtt": changed(DTT).replace("1.00000E+0002", "-9.95000E+0002"),
        "s.rls": changed(RLS),
    }
    study = cmcore.read(saved(tmp_path, files) / "s.dtt")
    assert (study.expert_ids, study.seed_ids) == (("Exp 9", "B"), ("uni log 12",))
    assert study.values[0, 1, 0] == -995
    assert not np.isnan(study.values).any()


@pytest.mark.parametrize(
    "text", ['Item,5%,50%,95%\n"depth,1,2,3\nb,1,2,3\nc,1,2,3', "what,when\n1,2"]
)
def test_a_panel_is_not_run_without_the_expert_whose_file_is_unreadable(tmp_path, text):
    (found,) = find_studies([saved(tmp_path, {**LAYOUTS["per expert"], "C.csv": text})])
    errors = [problem for problem in found.load().problems if problem.severity == "error"]
    assert [error.place.file for error in errors] == [str(tmp_path / "C.csv")]
