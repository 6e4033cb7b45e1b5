"""What users are told, on studies small enough to follow.

Every expectation is a literal, worked out from the method's definitions or with
`tests/model/plain.py`. Never paste one from cmcore's output.
"""

import json
import os
import re
from zipfile import ZipFile

import pytest
from bs4 import BeautifulSoup
from matplotlib.figure import Figure
from openpyxl import load_workbook

from tests.commands import cmcore

# Answers are the 5%, 50% and 95% quantiles. Realizations per bin, calibration and information:
#   A, narrow and mostly right   1 2 3 0   0.6063     0.7255
#   B, wide and never surprised  0 4 2 0   0.5841     0.05645
#   C, narrowest and too high    5 1 0 0   8.882e-06  1.456
# The optimal alpha is A's calibration, so the global decision maker is A alone.
PANEL = """
    item | truth | A        | B        | C
    S1   | 10    |  6 11 15 |  2  8 19 | 14 16 18
    S2   | 20    | 15 19 26 |  5 24 31 | 25 27 30
    S3   | 30    | 31 35 42 | 18 28 45 | 36 38 41
    S4   | 40    | 33 42 47 | 22 45 60 | 37 41 43
    S5   | 50    | 44 48 57 | 35 56 70 | 58 61 63
    S6   | 60    | 52 58 69 | 40 66 85 | 67 70 74
    T1   |       | 10 20 30 | 25 45 70 | 50 55 60
"""
# Only A answers the seeds, so B has no scores.
GAPS = """
    item | truth | A       | B
    S1   | 10    | 6 11 16 |
    S2   | 10    | 4  9 14 |
    T1   |       | 1  2  3 | 2 4 9
"""
# Answers to a seed whose realization is 10, named for where the realization falls.
BELOW, LOWER_HALF, UPPER_HALF, ABOVE = "11 15 20", "6 11 16", "4 9 14", "1 5 9"
NO_ROBUSTNESS = "--robustness-items", 0, "--robustness-experts", 0


def seeds(**answers):
    """A study from each expert's answers to seeds whose realization is 10."""
    rows = enumerate(zip(*answers.values(), strict=True), 1)
    lines = [f"S{n} | 10 | {' | '.join(row)}" for n, row in rows]
    return "\n".join([f"item | truth | {' | '.join(answers)}", *lines])


def write_study(folder, table):
    header, *rows = ([c.strip() for c in line.split("|")] for line in table.strip().splitlines())
    lines = ["expert,item,5%,50%,95%,realization"]
    for n, expert in enumerate(header[2:], 2):
        lines += [",".join([expert, row[0], *row[n].split(), row[1]]) for row in rows if row[n]]
    path = folder / "study.csv"
    path.write_text("\n".join(lines), "utf-8")
    return path


@pytest.fixture
def run(tmp_path):
    def run(table, *options):
        return json.loads(cmcore("run", write_study(tmp_path, table), "--json", *options).stdout)

    return run


@pytest.fixture
def headline(run):
    return lambda table, *options: " ".join(run(table, *options)["headline"])


def report(folder, table, *options):
    cmcore("report", write_study(folder, table), "-o", folder / "page.html", *options)
    return BeautifulSoup((folder / "page.html").read_bytes(), "html.parser")


def findings(page):
    return " ".join(line.text for line in page.select(".findings li"))


def workbook_rows(path):
    book = load_workbook(path)
    return {sheet.title: list(sheet.values) for sheet in book}


def missing(sentences, text):
    return [sentence for sentence in sentences if sentence not in text]


# The headline

PANEL_HEADLINE = [
    "The decision maker Global is statistically accurate on the seeds: "
    "calibration 0.6063, information 0.7255.",
    "Global gives expert A all the weight.",
    # Without S4, A and B both score 0.7399, so B joins. Without S1 or S3, A stays alone.
    "Of the seeds, leaving out S4 moves Global most (divergence 0.66, calibration then 0.74).",
    # Without A, B takes over. Without B or C, nothing changes.
    "Of the experts, leaving out A moves Global most (divergence 1.2, calibration then 0.584).",
]


def test_the_headline_is_in_the_json_the_terminal_and_the_workbook(headline, tmp_path):
    assert not missing(PANEL_HEADLINE, headline(PANEL))
    printed = cmcore("run", tmp_path / "study.csv").stdout
    assert not missing(PANEL_HEADLINE, " ".join(printed.split()))
    start = workbook_rows(tmp_path / "study.results.xlsx")["Start"]
    assert not missing(PANEL_HEADLINE, " ".join(str(c) for row in start for c in row if c))


def test_a_pool_below_five_percent_is_not_accurate(headline):
    # C's third of the weight drags the pool above the realizations.
    assert (
        "The decision maker Equal is not statistically accurate on the seeds: "
        "calibration 0.02247, information 0.1449."
    ) in headline(PANEL, "--weights", "equal")


@pytest.mark.parametrize(
    ("answers", "finding"),
    [
        # A lone expert is the decision maker. A median halfway gives the bins 1/12, 5/12, 5/12 and
        # 1/12 of the range: information 0.1 ln 0.6 + 0.9 ln 1.08. Chi-square is 8 ln(0.5 / 0.45).
        (
            [LOWER_HALF, UPPER_HALF] * 2,
            "has too few seeds (4) to show that it is statistically accurate: "
            "calibration 0.8392, information 0.01818.",
        ),
        # Five are enough. Chi-square is 6 ln(0.6 / 0.45) + 4 ln(0.4 / 0.45).
        (
            [LOWER_HALF, UPPER_HALF] * 2 + [LOWER_HALF],
            "is statistically accurate on the seeds: calibration 0.7399, information 0.01818.",
        ),
        # Two are enough to fail. Chi-square is 4 ln 20.
        (
            [BELOW] * 2,
            "is not statistically accurate on the seeds: "
            "calibration 0.007442, information 0.08394.",
        ),
    ],
    ids=["four hits", "five hits", "two misses"],
)
def test_few_seeds_can_refute_accuracy_but_not_show_it(headline, answers, finding):
    assert f"The decision maker Global {finding}" in headline(seeds(A=answers))


def test_without_seeds_accuracy_is_unknown(headline):
    assert (
        "The decision maker Equal has too few seeds for a score: its accuracy is unknown."
    ) in headline("item | truth | A | B \n T1 | | 1 2 3 | 2 4 9")


@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        ("--weights equal", "Equal weighs 3 of 3 experts equally."),
        ("--weights user --user-weights A=1,B=0,C=1", "User weighs 2 of 3 experts equally."),
        (
            "--weights user --user-weights A=1,B=6,C=3",
            "User gives weight to 3 of 3 experts, most to B (60%), C (30%), A (10%).",
        ),
        # The combined scores are 0.4399, 0.03297 and 0.00001: C counts, but is not worth naming.
        ("--alpha 0", "Global gives weight to 3 of 3 experts, most to A (93%), B (7%)."),
        ("--alpha 0.05", "Global gives weight to 2 of 3 experts, most to A (93%), B (7%)."),
    ],
)
def test_who_has_the_weight(headline, options, sentence):
    assert sentence in headline(PANEL, *options.split())


def test_only_the_three_heaviest_experts_are_named(headline):
    table = seeds(A=[BELOW], B=[LOWER_HALF], C=[UPPER_HALF], D=[ABOVE])
    assert "User gives weight to 4 of 4 experts, most to D (40%), B (30%), C (20%)." in headline(
        table, "--weights", "user", "--user-weights", "A=1,B=3,C=2,D=4"
    )


def test_the_bayesian_combination_claims_no_weights(headline):
    text = headline(PANEL, "--weights", "bayes")
    assert "The decision maker Bayes " in text
    assert not re.search("Bayes (gives|weighs)", text)


@pytest.mark.parametrize(
    ("count", "named"), [(1, "U1"), (4, "U1, U2, U3 and U4"), (5, "U1, U2, U3 and 2 more")]
)
def test_targets_that_no_weighted_expert_answered_are_named(headline, count, named):
    table = GAPS + "".join(f"U{n + 1} | | | 2 4 9\n" for n in range(count))
    assert f"Global has no answer on {named}." in headline(table)


def test_an_unanswered_seed_is_not_named_as_a_gap(headline):
    table = seeds(A=[LOWER_HALF, UPPER_HALF, ""], B=[BELOW] * 3)
    text = headline(table, "--weights", "best")
    assert "Best gives expert A all the weight." in text
    assert "Best has no answer on" not in text


@pytest.mark.parametrize(
    ("table", "options", "sentence"),
    [
        # B alone covers the ground between A and C: 0.351, against 0.088 for A and 0.087 for C.
        (
            PANEL,
            "--weights equal",
            "Of the experts, leaving out B moves Equal most "
            "(divergence 0.35, calibration then 0.0356).",
        ),
        # Equal weights ignore the seeds.
        (
            PANEL,
            "--weights equal",
            "Leaving out any one seed does not move Equal on the items that it still answers.",
        ),
        # Without S1, A and B both score 0.411.
        (PANEL, "--alpha 0.45", "Without seed S1, Global cannot be formed."),
        # B has no calibration, so can get no weight.
        (GAPS, "", "Without expert A, Global cannot be formed."),
        # 0.335 without A, against 0.185 without B. Then no seed is answered, so there is no score.
        (
            GAPS,
            "--weights equal",
            "Of the experts, leaving out A moves Equal most (divergence 0.33).",
        ),
    ],
    ids=["an expert", "no seed", "a vital seed", "a vital expert", "no score left"],
)
def test_what_moves_the_answer_most(headline, table, options, sentence):
    assert sentence in headline(table, *options.split())


# Cross-validation. Each comment has the ratios by training size; the verdict, their geometric mean.

NEAR, HIGH = "9 11 13", "11 12 13"


@pytest.mark.parametrize(
    ("table", "options", "verdict"),
    [
        # 14.93, 14.12, 7.607, 3.247 and 2.153, over 2⁶ − 2 splits.
        (
            PANEL,
            "",
            "(global) beat equal weights: their combined score is 6.46 times as high, "
            "over all 62 splits.",
        ),
        (
            PANEL,
            "--sizes 4",
            "(global) beat equal weights: their combined score is 3.25 times as high, "
            "over all 15 splits of the chosen sizes.",
        ),
        # 15.77, 15.48, 8.387, 3.560 and 2.417.
        (
            PANEL,
            "--weights item",
            "(item) beat equal weights: their combined score is 7.07 times as high, "
            "over all 62 splits.",
        ),
        # 4.943, 21.43, 11.38, 6.057 and 3.627.
        (
            PANEL,
            "--pool quantiles",
            "(global, averaged quantiles) beat equal weights: their combined score is 7.67 times "
            "as high, over all 62 splits.",
        ),
        # 26.48, 13.00, 5.499, 2.101 and 1.614. On six training sets nobody reaches alpha.
        (
            PANEL,
            "--alpha 0.5",
            "(global) beat equal weights: their combined score is 5.77 times as high, "
            "over all 62 splits but for 6 that gave no score.",
        ),
        # 1.310, 1.012 and 0.3098. A is right on three seeds, and B on the fourth.
        (
            seeds(A=[NEAR] * 3 + [HIGH], B=[HIGH] * 3 + [NEAR]),
            "",
            "(global) lose to equal weights: their combined score is 0.743 times as high, "
            "over all 14 splits.",
        ),
        # 0.3648 and 1.581: the size nearest to 80% disagrees with the mean.
        (
            seeds(A=["5 7 9", "5 7 9", NEAR], B=["5 7 9", "7 9 11", "5 7 9"]),
            "--weights best",
            "(best) lose to equal weights: their combined score is 0.759 times as high, "
            "over all 6 splits. But trained on 2 seeds it is 1.58 times.",
        ),
        # Every weighting of twins gives the same pool.
        (
            seeds(A=[LOWER_HALF, UPPER_HALF], B=[LOWER_HALF, UPPER_HALF]),
            "",
            "(global) do as well as equal weights: their combined score is 1 times as high, "
            "over all 2 splits.",
        ),
    ],
    ids=["beat", "sizes", "item", "quantiles", "skipped", "lose", "but", "tie"],
)
def test_the_verdict_of_cross_validation(headline, table, options, verdict):
    text = headline(table, "--cross-validation", *NO_ROBUSTNESS, *options.split())
    assert f"Out of sample, performance weights {verdict}" in text
    assert ("But trained on" in text) == ("But trained on" in verdict)


def test_cross_validation_says_when_it_only_sampled(headline):
    # 15 of 30 seeds can be chosen in 155 million ways. The seeds are alike, so every split has
    # the same ratio, and the standard error is only rounding. Both pools have every realization
    # in the second bin, which leaves their information: 1.1017 for A alone, over 0.029487.
    table = seeds(A=[NEAR] * 30, B=["20 22 24"] * 30)
    text = headline(table, "--cross-validation", "--sizes", 15, *NO_ROBUSTNESS)
    error = re.search(r"standard error (\S+)\)", text)[1]
    assert float(error) < 1e-4
    assert (
        "Out of sample, performance weights (global) beat equal weights: their combined score is "
        f"37.4 times as high (standard error {error}), over a random sample of 10,000 splits "
        "of the chosen sizes."
    ) in text


def test_cross_validation_may_have_no_verdict(headline):
    # A scores 0.94 on both seeds, but 0.66 on either alone.
    assert "No split gave a decision maker that could be scored, so there is no verdict." in (
        headline(GAPS, "--cross-validation", "--alpha", 0.9)
    )


# The random expert test

# A's calibration is 1, and the others' is 0. A scramble comes near that only by dealing nearly all
# of A's 18 hits to one expert, at odds of under one in a million.
ONE_GOOD = seeds(
    A=[BELOW, *[LOWER_HALF, UPPER_HALF] * 9, ABOVE], B=[BELOW] * 20, C=[BELOW] * 20, D=[BELOW] * 20
)


@pytest.mark.parametrize(
    ("table", "scrambles", "outcome", "figures"),
    [
        # Having beaten every scramble, p is 1 / (1 + scrambles).
        (
            ONE_GOOD,
            1000,
            "differ by more than chance",
            "100.0% of 1,000 scrambled panels (p = 0.001)",
        ),
        (ONE_GOOD, 19, "differ by more than chance", "100.0% of 19 scrambled panels (p = 0.05)"),
        (ONE_GOOD, 18, "may differ by chance alone", "100.0% of 18 scrambled panels (p = 0.053)"),
        # Swapping twins' answers changes nothing, and a tie is not a win.
        (
            seeds(A=[LOWER_HALF, BELOW], B=[LOWER_HALF, BELOW]),
            1000,
            "may differ by chance alone",
            "0.0% of 1,000 scrambled panels (p = 1)",
        ),
    ],
    ids=["clear", "on the threshold", "over the threshold", "twins"],
)
def test_the_verdict_of_the_random_expert_test(headline, table, scrambles, outcome, figures):
    text = headline(table, "--random-experts", "--scrambles", scrambles, *NO_ROBUSTNESS)
    assert f"The experts {outcome}: their mean calibration is above that of {figures}." in text


# The report, the robustness cases and the feedback page


def cases(page, key):
    """What was left out, and the divergence over all items, from the top row down."""
    for table in page.select(f"table.{key}"):
        if "Divergence (all)" in (headers := [cell.text for cell in table("th")]):
            column = headers.index("Divergence (all)")
            return [(row.td.text, row("td")[column].text) for row in table.select("tbody tr")]
    return None


def test_the_report_has_the_headline_and_the_worst_cases_first(tmp_path):
    page = report(tmp_path, PANEL, "--robustness-items", 2)
    # The pair S1, S4 is worse than S4, but the headline is about one seed at a time.
    labelled = [line.replace("Global", "“Global weights”") for line in PANEL_HEADLINE]
    assert not missing(labelled, findings(page))
    caption = page.select_one("table.robustness_items caption").text
    assert caption == "Table 6. Leaving out seeds: 15 of 21 cases, the largest divergence first"
    # In the other six cases A stays alone, so the divergence is 0.
    assert cases(page, "robustness_items")[1:] == [
        ("S1, S4", "0.794"),
        ("S1, S6", "0.677"),
        ("S1, S5", "0.668"),
        ("S4", "0.657"),
        ("S5, S6", "0.655"),
        ("S4, S6", "0.649"),
        ("S4, S5", "0.642"),
        ("S2, S6", "0.636"),
        ("S2, S5", "0.627"),
        ("S6", "0.625"),
        ("S1, S2", "0.619"),
        ("S2, S4", "0.619"),
        ("S5", "0.618"),
        ("S2", "0.584"),
        ("S3, S4", "0.582"),
    ]
    assert cases(page, "robustness_experts")[:2] == [("(none)", "0"), ("A", "1.214")]


def test_the_report_counts_no_decision_maker_as_the_worst_case(tmp_path):
    page = report(tmp_path, PANEL, "--alpha", 0.45, "--robustness-experts", 0)
    assert cases(page, "robustness_items") == [
        ("(none)", "0"),
        ("S1", ""),
        ("S4", "0.558"),
        ("S3", "0.326"),
        ("S6", "0.072"),
        ("S5", "0.069"),
        ("S2", "0.007"),
    ]


def test_a_shortened_list_of_cases_keeps_the_extremes(run, tmp_path, monkeypatch):
    monkeypatch.setattr("cmcore.analyses.robustness.MAX_LISTED_CASES", 10)
    rows = run(PANEL, "--robustness-items", 2)["robustness_items"]
    listed = {row["left_out"]: row["divergence_all"] for row in rows}
    assert len(listed) == 1 + 10
    extremes = {
        "(none)": 0,
        "S1, S4": 0.79365,  # the largest divergence
        "S1, S6": 0.67679,  # the next largest
        "S1": 0,  # the lowest calibration, 0.411
        "S1, S3": 0,  # the most information, 0.786
        "S2, S3": 0,  # the highest combined score, 0.613
        "S5, S6": 0.65501,  # the lowest combined score but for S1, S4
    }
    assert {case: listed.get(case) for case in extremes} == pytest.approx(extremes, abs=1e-5)
    # It moves nothing, and none of its scores stands out.
    assert "S3" not in listed
    sheet = workbook_rows(tmp_path / "study.results.xlsx")["Robustness items"]
    assert {"The 10 most extreme of 21 cases", *extremes} <= {c for row in sheet for c in row}


@pytest.mark.parametrize(
    ("expert", "sentences"),
    [
        # Chi-square is 2 ln 20 − 4 ln 2 + 2 ln(1 / 0.45).
        (
            "A",
            [
                "Your answers are statistically accurate on the seeds: calibration 0.186, "
                "where 0.05 or more counts as accurate.",
                "1 of 2 realizations fell between your 5% and 95% quantiles, where about 2 should; "
                "0 fell below and 1 above.",
            ],
        ),
        # Chi-square is 4 ln 20.
        (
            "B",
            [
                "Your answers are not statistically accurate on the seeds: calibration 0.00744, "
                "where 0.05 or more counts as accurate.",
                "0 of 2 realizations fell between your 5% and 95% quantiles, where about 2 should; "
                "2 fell below and 0 above.",
            ],
        ),
    ],
    ids=["accurate", "not accurate"],
)
def test_feedback_tells_an_expert_whether_they_are_accurate(tmp_path, expert, sentences):
    page = report(tmp_path, seeds(A=[LOWER_HALF, ABOVE], B=[BELOW] * 2), "--expert", expert)
    assert not missing(sentences, findings(page))


# Someone else gets to the file while we work

THEIRS = b"someone's work"
TINY = seeds(A=[LOWER_HALF])
# Library calls that mark a moment. The last comes when our file is whole, but not yet in place.
WRITING_SHEETS, DRAWING, FLUSHING = (ZipFile, "writestr"), (Figure, "draw"), (os, "fsync")


def create_during(monkeypatch, moment, path):
    original = getattr(*moment)

    def interrupted(*arguments, **options):
        monkeypatch.setattr(*moment, original)
        path.write_bytes(THEIRS)
        return original(*arguments, **options)

    monkeypatch.setattr(*moment, interrupted)


def refusal(*arguments):
    return " ".join(cmcore(*arguments, exits=1).stderr.split())


@pytest.mark.parametrize(
    ("command", "name", "moment"),
    [
        ("run", "out.xlsx", WRITING_SHEETS),
        ("run", "out.xlsx", FLUSHING),
        ("report", "out.html", DRAWING),
        ("report", "out.html", FLUSHING),
    ],
    ids=["run, early", "run, late", "report, early", "report, late"],
)
def test_a_file_that_appears_meanwhile_is_kept(tmp_path, monkeypatch, command, name, moment):
    study, output = write_study(tmp_path, TINY), tmp_path / name
    create_during(monkeypatch, moment, output)
    assert "This file exists already" in refusal(command, study, "-o", output, "--weights", "equal")
    assert output.read_bytes() == THEIRS
    assert set(tmp_path.iterdir()) == {study, output}


@pytest.mark.parametrize(
    ("command", "name", "moment"),
    [("run", "out.xlsx", WRITING_SHEETS), ("report", "out.html", DRAWING)],
    ids=["run", "report"],
)
def test_our_own_file_is_kept_if_edited_meanwhile(tmp_path, monkeypatch, command, name, moment):
    output = tmp_path / name
    arguments = command, write_study(tmp_path, TINY), "-o", output, "--weights", "equal"
    cmcore(*arguments)
    create_during(monkeypatch, moment, output)
    assert "This file exists already, and may hold someone's work" in refusal(*arguments)
    assert output.read_bytes() == THEIRS


@pytest.mark.parametrize("lock", ["~$out.xlsx", ".~lock.out.xlsx#"])
def test_a_workbook_opened_meanwhile_is_kept_even_with_force(tmp_path, monkeypatch, lock):
    study, output = write_study(tmp_path, TINY), tmp_path / "out.xlsx"
    output.write_bytes(THEIRS)
    create_during(monkeypatch, FLUSHING, tmp_path / lock)
    errors = refusal("run", study, "-o", output, "--force")
    assert "This file is open in Excel or LibreOffice." in errors
    assert output.read_bytes() == THEIRS
    assert set(tmp_path.iterdir()) == {study, output, tmp_path / lock}
