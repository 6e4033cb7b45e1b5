"""What the report's opening concludes. The made-up studies are those of test_conclusions.py."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cmcore
from cmcore.display.tables import Drawing, Findings, Table
from cmcore.jobs.example import worked_example
from cmcore.report.pieces import table_parts
from cmcore.study.settings import Rule
from tests.derived.studies import deriving, two_experts
from tests.model.studies import typed
from tests.model.test_panels import divided
from tests.needs import shared
from tests.report.studies import (
    NO_ROBUSTNESS,
    around_ten,
    described,
    parts_of,
    random_study,
    with_answer,
)
from tests.test_conclusions import ABOVE, LOWER_HALF, PANEL, UPPER_HALF, seeds, write_study

CAUTION, ACCURATE = "How far to trust this:", "Is it accurate?"
WHOSE, WEIGHTING = "Whose judgment is it?", "Does the weighting matter?"
ONE_EXPERT, ONE_SEED = "Does it hang on one expert?", "Does it hang on one test question?"
NEW_QUESTIONS = "Would the weights work on new questions?"


def told(study):
    """The sentences of the first two sections, by the words that lead them."""
    points = {}
    for section in described(study).sections[:2]:
        for lead, sentence in section.parts[0].points:
            points[lead] = f"{points.get(lead, '')} {sentence}".strip()
    return points


def with_target(study, **changes):
    return replace(study, items=(*study.items[:-1], replace(study.items[-1], **changes)))


@pytest.fixture
def read(tmp_path):
    return lambda table: cmcore.read(write_study(tmp_path, table))


def test_the_answer_is_expert_a_and_without_a_it_is_b(read):
    said = told(with_target(read(PANEL), question="Depth", unit="m"))
    assert said["Depth (T1):"] == (
        "the middle estimate is 20.0 m, with a 90% chance of lying between 10.0 and 30.0 m."
    )
    assert said[CAUTION] == (
        "The pooled answer passes the test on questions with known answers. "
        "It rests on one expert alone."
    )
    assert said[ACCURATE].endswith(
        "Its 90% range held the true value on 5 of 6 questions, where about 5 would be right. "
        "The true value was above the middle estimate on 3; half would be right. "
        "Its score, the calibration, is 0.606; below 0.05 fails. "
        "It was fitted to those same questions, which flatters it."
    )
    assert said[ONE_EXPERT].startswith(
        "Yes: without expert A, the middle estimate leaves its range on 1 of 1 target. The largest "
        "move: “Depth (T1)” goes from 20 (10 to 30) m to 45 (25 to 70) m. Over "
        "all questions, the change is largest without expert A. Its size, the divergence, is 1.2."
    )
    assert said[NEW_QUESTIONS].startswith("That was not tested.")


@pytest.mark.parametrize(
    ("changes", "finding", "move"),
    [
        ({"unit": "%"}, "20.0%, with a 90% chance of lying between 10.0% and 30.0%.", "45% (25%"),
        ({"shown_as_percent": True}, "is 2,000%, with", "to 4500% (2500% to 7000%)."),
        ({"scale": "log"}, "between 10.0 and 30.0.", "from 20 (10 to 30) to 45 (25 to 70)."),
    ],
)
def test_a_target_is_told_in_its_own_unit(read, changes, finding, move):
    said = told(with_target(read(PANEL), **changes))
    assert finding in said["T1:"]
    assert move in said[ONE_EXPERT]


@pytest.mark.parametrize(
    ("threshold", "chance"), [(24, "about 32%"), (31, "at most 5%"), (9, "at least 95%")]
)
def test_a_chance_beyond_the_experts_levels_is_only_a_bound(read, threshold, chance):
    """A's 24 lies 40% of the way from the 50% to the 95% quantile, so 32% is above it."""
    said = told(with_target(read(PANEL), thresholds=(threshold,)))["T1:"]
    assert said.endswith(f"The chance of more than {threshold} is {chance}.")


def test_without_an_accurate_expert_the_first_screen_warns(read):
    said = told(read(seeds(A=[ABOVE] * 6, B=["2 6 9.5"] * 6) + "\nT | | 1 2 3 | 2 3 4"))
    assert said[CAUTION].startswith(
        "The pooled answer fails the test on questions with known answers. "
        "So its ranges and chances cannot be taken at face value."
    )
    assert "on 0 of 6 questions" in said[ACCURATE]
    assert re.search(r"No expert is statistically accurate: .* is [\d.]+×10⁻", said[ACCURATE])
    assert "flatters" not in said[ACCURATE]


def test_a_few_seeds_prove_nothing(read):
    said = told(read(seeds(A=[LOWER_HALF, UPPER_HALF]) + "\nT | | 1 2 3"))
    assert "too few questions with known answers to tell" in said[CAUTION]


def test_without_seeds_nothing_is_claimed_of_accuracy():
    said = told(random_study(3, 0, 1))
    assert said[CAUTION] == "The pooled answer is not tested on questions with known answers."
    assert said[ACCURATE] == said[CAUTION]
    assert not said.keys() & {WEIGHTING, NEW_QUESTIONS, ONE_SEED}


def test_one_expert_is_not_called_a_pool_and_gets_no_figure_of_weights():
    study = random_study(1, 8, 1)
    page, said = described(study), told(study)
    assert "is the judgment of the study's only expert" in page.sections[0].parts[1]
    assert not said.keys() & {WEIGHTING, NEW_QUESTIONS, ONE_EXPERT}
    assert said[ONE_SEED] == "No target changes when any one test question is left out."
    names = " ".join(drawing.name for drawing in page.drawings)
    assert not any(kind in names for kind in ("weights", "alpha", "calibration"))


def test_without_targets_the_findings_are_about_the_experts(read):
    said = told(read(PANEL.rpartition("T1")[0]))
    assert "Of 3 experts with a score, 1 fails the test" in said[""]
    assert "target" not in said[ONE_EXPERT] + said[WEIGHTING]


def test_a_fixed_alpha_that_one_seed_upsets_is_said(read):
    study = read(PANEL).with_settings(decision_makers=(Rule("G", alpha=0.45),))
    assert told(study)[ONE_SEED] == "Yes: without test question S1, no answer can be formed."


def test_tests_of_another_decision_maker_are_not_passed_off_as_the_answers(read):
    rules = Rule("Equal", "equal"), Rule("Item", "item")
    study = read(PANEL).with_settings(
        decision_makers=rules, robustness_dm="Item", cross_validation=True
    )
    said = told(study)
    for lead in ONE_EXPERT, ONE_SEED, NEW_QUESTIONS:
        assert said[lead].startswith("This was tested on Item weights, not on the answer above.")


def test_ranges_without_a_median_read_as_ranges():
    said = told(random_study(3, 8, 1, (0.1, 0.25, 0.75, 0.9)))
    assert "with an 80% chance" in said["Q8:"]
    assert said[WEIGHTING].count("between") == 2
    assert "middle estimate" not in said[WEIGHTING]


def test_a_target_that_nobody_answered_is_not_said_to_hold_still():
    said = told(with_answer(random_study(3, 6, 1), slice(None), 6, np.nan))
    assert said["Q6:"].startswith("there is no answer")
    assert "target" not in said[WEIGHTING] + said[ONE_EXPERT]


def test_shares_and_quantities_are_not_passed_off_as_tested():
    study = worked_example().with_settings(draws=1000)
    said = told(study)
    assert "(Piping)”, before the shares are scaled, goes from" in said[ONE_SEED]
    untested = "This was tested on the targets, not on Flooding and Damage: what is worked out"
    assert said[ONE_EXPERT].startswith(untested) and said[ONE_SEED].startswith(untested)
    # With equal weights its 95% quantile is nine times as high, which no target's is.
    high = cmcore.analyse(study).simulation["Equal"].outcomes["Flooding"].quantiles([0.95])[0]
    assert "the targets, “Yearly chance that piping floods the town (Flooding)”" in said[WEIGHTING]
    assert f" to {high:.6f}) per year." in said[WEIGHTING]
    alone = study.with_settings(decision_makers=study.settings.decision_makers[:1])
    assert told(alone)[WEIGHTING].startswith(untested)


def test_a_total_may_leave_its_range_while_none_of_its_parts_does():
    """The parts' medians go from 10 to about 11, and the total's range is 200 ± 9."""
    parts = typed([[[8, 10, 12]] * 20, [[10, 12, 14]] * 20])
    rules = Rule("Own", "user", user_weights={"A": 1}), Rule("Equal", "equal")
    study = deriving(parts, {"Total": "+".join(parts.item_ids)})
    said = told(study.with_settings(decision_makers=rules, draws=1000))[WEIGHTING]
    assert said.startswith("Yes: with equal weights, “Total” goes from 20")
    assert "leaves its range. No target's middle estimate leaves its range." in said


def test_a_rare_loss_is_not_told_as_nothing():
    """Only B goes above 26, in 5% of the draws."""
    said = told(two_experts({"Loss": "1000 * (Q1 > 26)"}).with_settings(draws=10_000))["Loss:"]
    mean = re.fullmatch(r"the middle estimate is 0\.?0*\. Its mean is (.*)\.", said)[1]
    assert float(mean) == pytest.approx(25, abs=5)


def test_quantities_that_are_not_spelled_out_are_not_said_to_be():
    study = two_experts({f"T{n}": f"Q1 + {n}" for n in range(5)}).with_settings(draws=1000)
    note = parts_of(described(study), "Findings")[1]
    assert "8 findings. Of the 5 worked out from the answers, 4 are spelled out" in note


def test_a_target_that_only_one_expert_answered_hangs_on_them():
    study = with_answer(typed([[[10, 12, 14]] * 2, [[9, 12, 15]] * 2]), 1, 1, np.nan)
    assert told(study)[ONE_EXPERT].startswith("Yes: without expert A, there is no answer on Q2.")


def test_a_move_has_no_more_digits_than_it_needs():
    study = typed([[[1, 5, 20]], [[1.0001, 8, 20.0001]]])
    assert "goes from 7.05 (1 to 20) to 5 (1 to 20)." in told(study)[ONE_EXPERT]


def test_the_bayesian_pool_is_not_said_to_be_fitted_to_the_seeds_it_is_scored_on():
    said = told(random_study(3, 8, 1, decision_makers=(Rule("B", "bayes"),)))[ACCURATE]
    assert "passes" in said and "flatters" not in said


@pytest.mark.parametrize(
    ("name", "words"),
    [("Nogal.dtt", "is 0.683; below"), ("puig-gdp.dtt", " 0.567 against 0.0275,")],
)
def test_a_score_has_no_tail_of_noise(name, words):
    study = cmcore.read(shared("studies", name)).with_settings(**NO_ROBUSTNESS)
    assert words in " ".join(told(study).values())


@pytest.mark.parametrize("study", [worked_example, lambda: divided(panels=[("a",), ("b",)])])
def test_a_decision_maker_called_item_is_never_named_bare(study):
    rules = Rule("Item", "item"), Rule("Equal", "equal")
    page = described(study().with_settings(decision_makers=rules, draws=1000, fits=True))
    texts = []
    # The last section has the names as they are on Settings.
    for section in page.sections[:-1]:
        texts.append(section.title)
        for part in section.parts:
            if isinstance(part, Table):
                texts += [part.title, *(str(cell) for row in part.rows for cell in row)]
                texts += [c.header for c in part.columns if c.key not in ("item", "id")]
            elif isinstance(part, Findings):
                texts += part.sentences
            else:
                texts.append(part.caption if isinstance(part, Drawing) else part)
    assert [text for text in texts if re.search(r"\bItem\b(?! weights)", text)] == []
    assert any("moves “Item weights” most" in text for text in texts)


def test_with_panels_the_pool_of_everyone_is_not_passed_off_as_the_targets():
    page = described(divided(panels=[("a",), ("b",)]))
    assert not any(drawing.name.startswith(("alpha", "expert")) for drawing in page.drawings)
    (scores,) = (d for d in page.drawings if d.name == "calibration-information")
    tables = [table.title for table in page.tables if table.key in ("scores", "bins")]
    for words in scores.caption, *tables, parts_of(page, "Seeds")[0]:
        assert "of all panels together" in words
    assert "optimised for each panel" in parts_of(page, "Method")[0]
    assert "its own panel" in dict(page.sections[1].parts[0].points)[WHOSE]


def test_erie_carps_hangs_on_expert_4():
    study = cmcore.read(shared("studies", "Erie Carps.dtt"))
    said, targets = told(study), list(study.target_ids)
    own = cmcore.decision_maker(study).quantiles.loc[targets].to_numpy()

    def outside(other, weights="global"):
        medians = cmcore.decision_maker(other, weights).quantiles.loc[targets].to_numpy()[:, 1]
        return ((medians < own[:, 0]) | (medians > own[:, 2])).sum()

    assert said[WHOSE].startswith("The pooled answer gives expert 4 all the weight.")
    # The supplement's Table 1 has the calibration 0.76.
    assert "the calibration, is 0.761" in said[ACCURATE]
    assert f"leaves its range on {outside(study, 'equal')} of 64 targets" in said[WEIGHTING]
    assert said[ONE_EXPERT].startswith(
        "Yes: without expert 4, the middle estimate leaves its range on "
        f"{outside(study.without(experts=['4']))} of 64 targets."
    )
    above = (cmcore.discrepancy(study).discrepancy_all > 1.9).sum()
    assert said[ONE_EXPERT].endswith(f"{above} of them by more than 1.9.")
    assert "There is no answer on hydrogun" in said[ONE_SEED]
    lost = cmcore.decision_maker(study.without(items=["WBy11"])).quantiles.loc["hydrogun"]
    assert lost.isna().all()
    tables = {table.key: table for table in described(study).tables}
    assert [row[-1] == "no answer" for row in tables["influence_items"].rows] == [False, True]
    # Answers of 10⁻¹² stand beside answers of 20.
    (piece,) = table_parts(tables["answer"])
    walleye = next(row for row in piece.rows if row[0][0] == "WYOY")
    assert [text for text, _ in walleye[2:5]] == ["0", "10", "20"]


def test_all_cdc_counts_the_experts_who_fail():
    study = cmcore.read(shared("studies", "all_CDC.DTT"))
    failing = (cmcore.score_experts(study).calibration < 0.05).sum()
    assert f"Of 48 experts with a score, {failing} fail the test" in told(study)[""]


@settings(max_examples=12, derandomize=True, deadline=None)
@given(
    st.sampled_from(["global", "item", "equal"]),
    st.sampled_from(["experts", "items"]),
    st.integers(0, 99),
    st.booleans(),
)
def test_a_move_is_that_of_the_study_without_the_expert_or_seed(weights, left, seed, panels):
    study = divided(seed, **({} if panels else {"panels": [()]}))
    study = study.with_settings(
        decision_makers=(Rule("DM", weights),),
        spread_ties=0.001 * (seed % 2),
        **{f"robustness_{left}": 1 + seed % 3},
    )
    cases = cmcore.analyse(study).robustness[left]
    case = seed % len(cases.ids)
    other = cmcore.decision_maker(study.without(**{left: [cases.ids[case]]}), weights)
    for target, item in enumerate(cases.moves.targets):
        after = cases.moves.after[:, target, case]
        expected = other.quantiles.loc[item.id].dropna().to_numpy()[[0, -1]]
        assert (np.exp(after) if item.scale == "log" else after)[::2] == pytest.approx(expected)


@pytest.mark.parametrize("weights", ["equal", "best", "bayes", "erf", "item"])
@pytest.mark.parametrize("size", [(1, 1, 1), (2, 1, 0), (3, 6, 2)])
def test_no_sentence_shows_a_missing_number(weights, size):
    page = described(around_ten(random_study(*size, decision_makers=(Rule("DM", weights),))))
    parts = [part for section in page.sections for part in section.parts]
    texts = [s for part in parts if isinstance(part, Findings) for s in part.sentences]
    words = " ".join(texts + [part for part in parts if isinstance(part, str)]).split()
    assert len(words) > 300
    assert not {word.strip(".,;:()%") for word in words} & {"nan", "inf", "None", "{}"}
