"""A seed's realization in the text of a form, rounded as people write it; and mere figures."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cmcore
from cmcore.forms.sending import write_forms
from cmcore.forms.wording import wording_problems
from tests.needs import shared_studies
from tests.test_form_wording import changed

STUDY = changed(
    S1={"realization": 0.123, "unit": "", "question": "What fraction of the cattle drowned?"},
    S2={"realization": 1234.56},
    S3={"realization": 27.4},
    S4={"realization": 1996.2, "unit": "thousand euros", "question": "What did repairs cost?"},
)


def told(study):
    return [p.found for p in wording_problems(study) if p.code == "telling_wording"]


def everywhere(text, seed):
    for item in seed, "T2":
        for field in "question", "background", "section":
            yield changed(STUDY, **{item: {field: text}})
    yield from (STUDY.with_settings(**{name: text}) for name in ("briefing", "title"))


@pytest.mark.parametrize(
    ("seed", "text"),
    [
        *(("S2", text) for text in ["1,235", "1235", "1 235", "1.235", "1234,6", "1,230"]),
        *(("S2", text) for text in ["about 1,200", "~1200", "about 1,250", "nearly 1,300"]),
        *(("S2", text) for text in ["1.2 thousand", "1,2k", "~1.2e3", "1.23 × 10^3", "~1.2 km"]),
        ("S2", "a breach of 1,200 metres"),
        ("S2", "a 1,200-metre breach"),
        *(("S1", text) for text in ["12%", "12 per cent", "12.3%", "1 in 8", "about 0.12"]),
        *(("S3", text) for text in ["27%", "roughly 0.27"]),
        *(("S4", text) for text in ["€1,996,000", "1.996 million"]),
    ],
)
def test_a_rounded_realization_is_found_in_every_text(seed, text):
    for study in everywhere(f"It was {text}, we hear.", seed):
        (found,) = told(study)
        assert "its realization" in found or f"the realization of {seed!r}" in found


@pytest.mark.parametrize(
    "text",
    [
        "In 1996, 2000 and 1990-2000, as in the 1200s.",
        "See question 27, table 12 and Q1235.",
        "27. On 27 March at 12:27, the 27th day.",
        "For those aged 27, per 1,200 households, with PM27.",
        "It takes about 27 minutes, or 1,200 hours in all.",
        "Assume 1,400 m, 15% and 0.2.",
        "Version 1.2.3 of 12.3.2020",
    ],
)
def test_years_references_and_other_figures_are_no_realizations(text):
    for seed in "S1", "S2", "S3", "S4":
        assert not any(map(told, everywhere(text, seed)))


@pytest.mark.parametrize(
    ("text", "own", "other"),
    [
        ("It came to 1,200.", True, False),
        ("The breach came to 1,200.", True, True),
        ("It was over 1,200.", True, False),
        ("It was about 1,000.", True, False),
        ("It came to 1.2 km.", True, True),
        ("Count those within 1.2 km.", True, False),
        ("There are 1,230 wells.", True, False),
        ("Of 1,000 such cases.", False, False),
    ],
)
def test_few_digits_tell_only_beside_their_subject(text, own, other):
    results = [bool(told(changed(STUDY, **{id_: {"background": text}}))) for id_ in ("S2", "T2")]
    assert results == [own, other]


@pytest.mark.parametrize(
    "text",
    [
        "The worst case 345.6 was seen.",
        "In this case 346 broke.",
        "For the most part 346 m broke.",
        "In week 12 345.6 m broke.",
    ],
)
def test_what_stands_before_a_realization_does_not_hide_it(text):
    study = changed(STUDY, S2={"realization": 345.6})
    assert all(told(changed(study, **{id_: {"background": text}})) for id_ in ("S2", "T2"))


@pytest.mark.parametrize(
    ("text", "is_told"), [("They were 120,345,560.", True), ("It cost 2,345,000.", False)]
)
def test_a_list_without_spaces_hides_no_realization(text, is_told):
    study = changed(STUDY, S2={"realization": 345})
    for id_ in "S2", "T2":
        assert bool(told(changed(study, **{id_: {"background": text}}))) == is_told


def test_a_heading_stands_with_every_seed_under_it():
    section = {"section": "The 1,200 lost"}
    assert told(changed(STUDY, S1=section, S2=section))


def test_no_form_goes_out_until_it_is_reworded_or_confirmed(tmp_path):
    study = changed(STUDY, S2={"background": "Papers wrote of about 1,200."})
    words = "'S2' has its realization, rounded to 'about 1,200', in its Background"
    with pytest.raises(cmcore.StudyError, match=words):
        write_forms(study, tmp_path)
    assert not list(tmp_path.iterdir())
    assert write_forms(study.with_settings(confirmed="wording of S2"), tmp_path).files


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.floats(1, 9.999), st.integers(-4, 9), st.integers(2, 6), st.sampled_from(["", ","]))
def test_any_rounding_to_two_digits_or_more_is_found(mantissa, power, digits, separator):
    value = mantissa * 10**power
    rounded = float(f"{value:.{digits}g}")
    text = f"It was {rounded:{separator}.{max(0, digits - 1 - power)}f} m."
    assert told(changed(STUDY, S2={"realization": -value, "background": text}))


def test_the_real_studies_questions_hold_no_rounded_realization():
    studies = list(map(cmcore.read, shared_studies()))
    assert len(studies) == 42
    for study in studies:
        described = (replace(item, background=item.question) for item in study.items)
        assert "rounded" not in str(told(replace(study, items=tuple(described))))
