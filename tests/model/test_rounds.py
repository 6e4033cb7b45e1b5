"""Who moved between rounds, and whether the panel converged."""

from dataclasses import replace

import numpy as np
import pytest

import cmcore
from cmcore.analyses.run import check_study
from cmcore.results.sheets import as_json
from cmcore.study.settings import Rule
from cmcore.study.study import Reply
from tests.model.studies import typed

NONE = [np.nan] * 3


def around(median, reach=1):
    return [median - reach, median, median + reach]


def first_round(*medians, **options):
    """One target, Q1."""
    answers = [[NONE if median is None else around(median)] for median in medians]
    rule = (Rule("Equal", "equal"),)
    return typed(answers, decision_makers=rule, robustness_experts=0, robustness_items=0, **options)


def revised(study, number, item="Q1", **answers):
    return study.with_replies(
        {
            (expert, item): [*study.replies(expert, item), Reply(number, tuple(values))]
            for expert, values in answers.items()
        }
    )


def test_a_panel_that_converged_worked_by_hand(tmp_path):
    study = revised(first_round(10, 20, 40), 2, A=around(16), B=around(20), C=around(26, 3))
    cmcore.write(study, tmp_path / "s.xlsx")
    tables = as_json(cmcore.analyse(cmcore.read(tmp_path / "s.xlsx")))
    assert (
        "In round 2, 2 of 3 experts changed an answer to a target, C most. The panel converged: "
        "the experts' medians came closer on the one target answered again. "
        "Their spread is typically 33% of what it was."
    ) in tables["headline"]
    (target,) = tables["rounds_targets"]
    assert target["spread_ratio"] == pytest.approx((4 + 10 + 6) / (10 + 30 + 20))
    assert target["width_ratio"] == pytest.approx(10 / 6)
    assert list(target.values())[-5:-1] == [10, 40, 16, 26]
    experts = tables["rounds_experts"]
    assert [row["move"] for row in experts] == pytest.approx([6 / 32, 0, 14 / 32])
    assert [(row["towards"], row["width_ratio"]) for row in experts] == [(1, 1), (0, 1), (1, 3)]


def test_late_experts_in_the_middle_are_no_convergence():
    study = revised(first_round(10, 40, None, None), 2, A=around(10), C=around(25), D=around(25))
    results = cmcore.analyse(study)
    assert results.rounds[0].spread_ratio.tolist() == [1]
    assert (
        "In round 2, no expert changed an answer to a target. "
        "This comparison leaves out 2 new answers."
    ) in results.headline


def test_a_late_expert_does_not_hide_convergence():
    study = typed([[around(10)] * 3, [around(40)] * 3, [NONE] * 3])
    study = revised(study, 2, A=around(25))
    for number, item in [(2, "Q2"), (2, "Q3"), (3, "Q1")]:
        study = revised(study, number, item, C=around(90))
    assert (
        "In round 2, 1 of 2 experts changed an answer to a target. The panel converged only in "
        "part: the experts' medians came closer on the one target answered again. Their spread is "
        "typically 50% of what it was. The answers to 2 other targets stand as they were. "
        "This comparison leaves out 2 new answers. "
        "Round 3 has no answer to a target to compare with an earlier one."
    ) in cmcore.analyse(study).headline


@pytest.mark.parametrize(
    ("moved", "to", "verdict"),
    [(1, 25, "converged only in part"), (2, 25, "converged"), (1, 2, "did not converge")],
)
def test_an_empty_row_counts_as_the_same_answer_typed_again(moved, to, verdict):
    empty = again = typed([[around(10)] * 3, [around(40)] * 3])
    for n, item in enumerate(empty.item_ids):
        again = revised(again, 2, item, A=around(to if n < moved else 10))
        empty = revised(empty, 2, item, A=around(to)) if n < moved else empty
    assert [cmcore.analyse(study).rounds[0].verdict for study in (empty, again)] == [verdict] * 2


@pytest.mark.parametrize(
    ("earlier", "faulty"),
    [([90, 90, 90], 0), ([95, 90, 85], 1), ([89, None, 91], 1), ([0, 90, 91], 1), ([1, 9, 200], 1)],
    ids=["tie", "reversed", "incomplete", "0 on a log item", "out of bounds"],
)
def test_an_earlier_answer_that_could_not_be_analysed(earlier, faulty):
    study = first_round(10, 40, 90, items={"Q1": {"scale": "log", "upper": 100}})
    study = study.with_replies({("C", "Q1"): [Reply(1, tuple(earlier)), Reply(2, (19, 20, 21))]})
    (row,) = as_json(cmcore.analyse(revised(study, 2, A=around(10))))["rounds"]
    expected = ("did not converge", 2, 1) if faulty else ("converged", 3, 0)
    assert (row["verdict"], row["compared"], row["faulty"]) == expected


def test_the_setting_round_gives_the_rounds_up_to_it():
    study = revised(revised(first_round(10, 20, 40), 2, C=around(25)), 4, A=around(2))
    assert [(r.number, r.verdict) for r in cmcore.analyse(study).rounds] == [
        *[(2, "converged"), (4, "diverged")]
    ]
    assert [r.number for r in cmcore.analyse(study.with_settings(round=3)).rounds] == [2]
    assert cmcore.analyse(study.with_settings(round=1)).rounds is None
    with pytest.raises(cmcore.StudyError, match="round is 5, but the study's last round is 4"):
        cmcore.analyse(study.with_settings(round=5))


def test_a_log_item_is_compared_by_factors():
    study = first_round(10, 1000, items={"Q1": {"scale": "log"}})
    (step,) = cmcore.analyse(revised(study, 2, A=around(100))).rounds
    assert step.spread_ratio == pytest.approx([0.5])


def test_an_excluded_expert_plays_no_part():
    study = revised(first_round(10, 20, 40), 2, C=around(15))
    experts = (*study.experts[:2], replace(study.experts[2], include=False))
    assert cmcore.analyse(replace(study, experts=experts)).rounds is None


def test_a_seed_that_was_answered_anew_gets_a_note():
    study = typed([[around(n), around(n)] for n in (3, 4, 5)], [4.5])
    study = revised(study, 2, A=around(4.5), B=around(4))
    assert [p.found for p in check_study(study) if p.code == "seed_revised"] == [
        "Expert 'A' changed their answer to the seed 'Q1' in round 2, and is scored on the new one."
    ]
    sentence = "Round 2 has no answer to a target to compare with an earlier one."
    assert sentence in cmcore.analyse(study).headline
