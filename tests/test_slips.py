"""Numbers that look like a slip stop the run, or lead its notes; and the headline is honest."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

import cmcore
from cmcore.live.functions import CM_CALIBRATION
from tests.commands import cmcore as command
from tests.needs import shared_studies

# By item: the realization, and the 5%, 50% and 95% quantiles of A, B and C.
ITEMS = {
    "S1": (10, [6, 11, 15], [2, 8, 19], [14, 16, 18]),
    "S2": (20, [15, 19, 26], [5, 24, 31], [25, 27, 30]),
    "S3": (30, [31, 35, 42], [18, 28, 45], [36, 38, 41]),
    "S4": (40, [33, 42, 47], [22, 45, 60], [37, 41, 43]),
    "S5": (50, [44, 48, 57], [35, 56, 70], [58, 61, 63]),
    "S6": (60, [52, 58, 69], [40, 66, 85], [67, 70, 74]),
    "T1": ("", [10, 20, 30], [25, 45, 70], [50, 55, 60]),
    "T2": ("", [110, 230, 340], [150, 410, 730], [520, 560, 610]),
}
ANSWERS = np.array([row[1:] for row in ITEMS.values()], dtype=float).swapaxes(0, 1)


def study(folder, answers=ANSWERS, ids="ABCD", **realizations):
    lines = ["Expert,Item,5%,50%,95%,Realization"]
    for expert, own in zip(ids, answers, strict=False):
        for (item, (truth, *_)), values in zip(ITEMS.items(), own, strict=True):
            cells = ["" if np.isnan(value) else f"{value:.12g}" for value in values]
            lines.append(",".join([expert, item, *cells, str(realizations.get(item, truth))]))
    (folder / "study.csv").write_text("\n".join(lines))
    return folder / "study.csv"


def run(path, *options):
    return json.loads(command("run", path, "--json", *options).stdout)


def headline(path, *options):
    return " ".join(run(path, *options)["headline"])


def changed(expert, item, factor):
    answers = ANSWERS.copy()
    answers[expert, item] *= factor
    return answers


@pytest.mark.parametrize("value", [-999, 0, 9999, -1, -99, 123456, 99, -88])
def test_a_stand_in_for_no_realization_stops_the_run(tmp_path, value):
    errors = command("run", study(tmp_path, T1=value, T2=value), exits=1).stderr
    assert (
        f"line 8: Item 'T1' has the realization {value}, which looks like a stand-in for no "
        "value: the answers run from 10 to 70. Leave the cell empty for a target"
    ) in errors
    assert 'If it is meant, add "realization of T2" to the setting confirmed.' in errors
    assert errors.endswith('the option --confirmed "...", with ; between several.\n')


@pytest.mark.parametrize(("level", "value"), [(0, -999), (0, -99), (2, 9999)])
def test_a_stand_in_for_no_quantile_stops_the_run(tmp_path, level, value):
    answers = ANSWERS.copy()
    answers[1, 6, level] = value
    path = study(tmp_path, answers)
    assert (
        f"line 16: Expert 'B' gave {value} for item 'T1', which looks like a stand-in for no "
        "value: its other numbers run from 10 to"
    ) in command("run", path, exits=1).stderr
    first = run(path, "--confirmed", f"{value} on T1")
    assert run(tmp_path / "study.results.xlsx")["scores"] == first["scores"]


def test_nines_near_the_other_answers_are_a_number(tmp_path):
    answers = ANSWERS.copy()
    answers[1, 7, 2] = 999
    assert "slip" not in headline(study(tmp_path, answers))


def test_zeros_that_leave_no_target_are_doubted_even_among_the_answers(tmp_path):
    answers = ANSWERS.copy()
    answers[:, 6:] -= [[40], [400]]
    errors = command("run", study(tmp_path, answers, T1=0, T2=0), exits=1).stderr
    assert errors.count("a formula gives 0 for an empty cell") == 2
    assert run(study(tmp_path, answers, T1=0))["scores"][0]["seeds_answered"] == 7


def test_a_confirmed_realization_counts_and_the_workbook_keeps_that(tmp_path):
    path = study(tmp_path, T1=0)
    with pytest.raises(cmcore.StudyError, match="stand-in"):
        cmcore.score_experts(cmcore.read(path))
    command("run", path, "--confirmed", "realization of T2", exits=1)
    first = run(path, "--confirmed", "Realization of T1; expert X")
    assert first["scores"][0]["seeds_answered"] == 7
    assert run(tmp_path / "study.results.xlsx")["scores"] == first["scores"]
    confirmed = cmcore.read(path, confirmed="realization of T1")
    assert cmcore.score_experts(confirmed)["seeds_answered"].tolist() == [7, 7, 7]


SUMMARIES = {
    "mean": ANSWERS.mean(axis=0).round(1),
    "median": np.median(ANSWERS, axis=0),
    "geometric mean": np.exp(np.log(ANSWERS).mean(axis=0)),
}


@pytest.mark.parametrize("kind", SUMMARIES)
def test_a_summary_row_shows_itself_by_its_numbers(tmp_path, kind):
    path = study(tmp_path, [*ANSWERS, SUMMARIES[kind]])
    assert (
        f"line 26: The answers of 'D' are the {kind} of the other experts', so this looks like a "
        "summary and not an expert. Delete its rows, or set its Include to no."
    ) in command("run", path, exits=1).stderr
    assert run(path, "--confirmed", "expert D")["scores"][3]["id"] == "D"


@pytest.mark.parametrize(("kind", "end"), [("minimum", np.min), ("maximum", np.max)])
def test_a_row_of_extremes_shows_itself_too(tmp_path, kind, end):
    errors = command("run", study(tmp_path, [*ANSWERS, end(ANSWERS, axis=0)]), exits=1).stderr
    assert f"The answers of 'D' are the {kind} of the other experts'" in errors


def test_two_summary_rows_do_not_hide_each_other(tmp_path):
    path = study(tmp_path, [SUMMARIES["median"], *ANSWERS, SUMMARIES["mean"]], "VWXYZ")
    errors = command("run", path, exits=1).stderr
    assert "'V' are the median" in errors and "'Z' are the mean" in errors


@given(st.integers(0, 10_000), st.integers(3, 30), st.integers(2, 4))
def test_in_any_panel_the_mean_is_found_and_nobody_else(tmp_path, seed, experts, digits):
    random = np.random.default_rng(seed)
    answers = random.lognormal(4, 0.6, (experts, len(ITEMS), 1)).round() + np.array([1, 20, 50])
    mean = [float(f"{value:.{digits + 1}g}") for value in answers.mean(axis=0).ravel()]
    with_mean = np.insert(answers, seed % experts, np.reshape(mean, (-1, 3)), axis=0)
    ids = [f"E{n}" for n in range(experts + 1)]
    cmcore.score_experts(cmcore.read(study(tmp_path, answers, ids)))
    with pytest.raises(cmcore.StudyError) as caught:
        cmcore.score_experts(cmcore.read(study(tmp_path, with_mean, ids)))
    assert [p.confirmation for p in caught.value.problems] == [f"expert E{seed % experts}"]


@pytest.mark.parametrize(
    ("factor", "words"),
    [
        (1000, "about 1,000 times larger than the others': 45000 against 42"),
        (0.01, "about 90 times smaller than the others': 0.45 against 41"),
    ],
)
def test_a_far_answer_leads_the_notes_and_is_in_the_headline(tmp_path, factor, words):
    answers = changed(1, 3, factor)
    answers[0, 0] = np.nan
    results = run(study(tmp_path, answers))
    first = results["checks"][0]
    assert first["found"] == f"The answer of expert 'B' on item 'S4' is {words}."
    assert first["place"] == "line 13"
    sentence = "1 answer is far from the rest of the panel, which may be a slip: see Checks."
    assert sentence in results["headline"]


@pytest.mark.parametrize("value", [4000, 0.4])
def test_a_far_realization_leads_the_notes_and_is_in_the_headline(tmp_path, value):
    results = run(study(tmp_path, changed(2, slice(0, 2), 100), S4=value))
    assert results["checks"][0]["found"] == (
        f"The realization of item 'S4', {value}, is far outside every answer: "
        "the answers run from 22 to 60."
    )
    assert (
        "2 answers are far from the rest of the panel and 1 realization is far outside every "
        "answer, which may be slips: see Checks."
    ) in results["headline"]


def test_ordinary_disagreement_is_no_slip(tmp_path):
    assert "slip" not in headline(study(tmp_path, changed(1, 3, 5), S1=25))


def test_repeats_become_one_note_that_names_them_all(tmp_path):
    path = study(tmp_path, changed(2, slice(0, 4), 1000))
    results = run(path)
    far, bounds = (note["found"] for note in results["checks"])
    assert far.endswith(
        "Likewise 3 more: 'C' on 'S2' (about 1,000 times larger), 'C' on 'S3' (about 1,000 times "
        "larger) and 'C' on 'S4' (about 900 times larger)."
    )
    assert bounds.endswith("though no answer crosses 0. Likewise 3 more: 'S2', 'S3' and 'S4'.")
    assert "4 answers are far" in " ".join(results["headline"])
    assert far in [
        row[2] for row in load_workbook(path.with_suffix(".results.xlsx"))["Checks"].values
    ]


def test_the_headline_says_when_no_expert_is_accurate(tmp_path):
    """All six fall below: 12 ln 20 = 35.95 on three degrees of freedom, so 7.68e-08."""
    low = {f"S{n}": ITEMS[f"S{n}"][2][0] - 0.5 for n in range(1, 7)}
    sentence = "No expert is statistically accurate: the highest calibration is 7.68e-08."
    assert sentence in headline(study(tmp_path, **low))
    assert "No expert" not in headline(study(tmp_path))


def test_the_headline_says_who_outscores_the_decision_maker(tmp_path):
    """A has 0.6063 × 0.7255, and C 8.882e-06 × 1.456."""
    path = study(tmp_path)
    assert (
        "User scores below equal weights and its best expert, A: its combined score is 1.29e-05, "
    ) in (told := headline(path, "--user-weights", "C=1"))
    assert " and 0.44." in told
    assert "Equal scores below its best expert, A: " in headline(path, "--weights", "equal")
    assert "scores below" not in headline(path)


@pytest.mark.parametrize(("gaps", "is_told"), [(1, False), (2, True)])
def test_the_headline_says_when_gaps_cut_n_by_a_quarter(tmp_path, gaps, is_told):
    told = headline(study(tmp_path, changed(2, slice(0, gaps), np.nan)))
    sentence = (
        f"Expert C answered only {6 - gaps} of 6 seeds, so everyone is scored as if on {6 - gaps}, "
        "which makes poor calibration look better."
    )
    assert (sentence in told) == is_told


def test_the_real_studies_run_untouched_and_are_told_honestly():
    """The figures are EXCALIBUR's."""
    skipped = {"robustness_items": 0, "robustness_experts": 0, "discrepancy": False}
    runs = {
        path.stem: cmcore.analyse(cmcore.read(path).with_settings(**skipped))
        for path in shared_studies()
    }
    told = {name: " ".join(results.headline) for name, results in runs.items()}
    assert sum("No expert is statistically accurate" in text for text in told.values()) == 11
    assert "its combined score is 0.154, against 0.912." in told["Hemophilia"]
    assert "below equal weights: its combined score is 0.0989, against 0.177." in told["puig-oil"]
    assert "Expert 8 answered only 11 of 15 seeds" in told["Erie Carps"]
    assert "94.77, is far outside every answer" in runs["puig-gdp"].notes[0].found
    assert len(runs["Erie Carps"].notes) == 3


def test_check_lists_possible_slips_before_the_readers_notes_and_merges_those(tmp_path):
    path = study(tmp_path, changed(1, 3, 1000))
    path.write_text(path.read_text() + "\nSource: survey,,,,,\nMade in May,,,,,\nDraft,,,,,\n")
    _, first, second, *_ = command("check", path).stderr.strip().split("\nNote: ")
    assert "The answer of expert 'B' on item 'S4'" in first
    assert "line 26: " in second and second.endswith("Likewise 2 more: line 27 and line 28.")


def test_a_cell_function_says_how_to_confirm():
    quantiles, truths = [[1.0, 2.0, 3.0], [4.0, 6.0, 9.0]], [[0.0], [5.0]]
    refused = CM_CALIBRATION(quantiles, truths)
    assert refused.endswith('If it is meant, pass "confirmed=realization of row 1".')
    # One realization in the first bin, and one in the second: 2 (ln 10 + ln 10/9) = 4.816.
    [[score]] = CM_CALIBRATION(quantiles, truths, options=[["confirmed=realization of row 1"]])
    assert score == pytest.approx(0.1858, abs=1e-4)


def test_no_text_above_an_answer_can_complete_a_typed_number(tmp_path):
    """LibreOffice's AutoInput would make 50% of a typed 50."""
    command("new", path := tmp_path / "study.xlsx", "--example")
    command("forms", path, "-o", tmp_path)
    form = load_workbook(tmp_path / "E1.xlsx")["Questions"]
    for headers in load_workbook(path)["Assessments"][1][2:], form[3][-6:-3]:
        shown = [(cell.value, cell.number_format) for cell in headers]
        assert shown == [(0.05, "0%"), (0.5, "0%"), (0.95, "0%")]


def test_very_many_repeats_take_several_notes_that_each_fit_a_row(tmp_path):
    rows = [f"{e},item {n},{low},20,90" for n in range(300) for e, low in [("A", 1), ("B", 2)]]
    (tmp_path / "s.csv").write_text("\n".join(["Expert,Item,5%,50%,95%", *rows]))
    notes = [n["found"] for n in run(tmp_path / "s.csv")["checks"] if "crosses" in n["found"]]
    assert len(notes) == 3 and max(map(len, notes)) < 1400
    assert all(f"'item {n}'" in "".join(notes) for n in range(300))
