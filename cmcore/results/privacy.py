"""The one filter for whatever is passed around: it names no person, and no file or folder.

Files, sheets and headers are often named after people, and the reader's messages quote them. The
checks of a study and the analyses speak only of ids. A rationale is free text that may name anyone,
so it goes no further than a name does, except into the report.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path

from cmcore.analyses.run import Results
from cmcore.problems import Place, Problem, Severity
from cmcore.saving import same_name
from cmcore.study.checks import study_problems
from cmcore.study.inputs import ASSESSMENTS, INPUT_SHEETS
from cmcore.study.study import Study

# The reader's messages that quote nothing of the input but ids and numbers. Any other is withheld.
_QUOTING_NO_NAME = {
    *("hidden_rows", "hidden_sheet", "row_passed_over", "sheet_not_read", "answers_passed_over"),
    *("no_value_marks", "doubtful_no_value", "summary_row", "taken_as_own"),
    *("intervals_stretched", "stretched_too_far", "answer_as_realization"),
    *("no_such_file", "file_not_opened", "no_table", "no_answers_table"),
}
_WITHHELD: dict[Severity, tuple[str, str]] = {
    "error": ("errors_withheld", "Errors in reading the input are left out"),
    "note": ("notes_withheld", "Notes on how the input was read are left out"),
}

_GAP = r"[\W_]*"
_WORD = re.compile(r"[^\W_]+")
_TITLES = {"dr", "prof", "professor", "mr", "mrs", "ms", "ir", "ing", "jr", "sr", "phd", "msc"}


def shareable(results: Results, *, rationales: bool = False) -> Results:
    """The results as every output shows them, unless names are asked for.

    With `rationales` those stay, but for the experts' names in them.
    """
    # Those who are excluded have names too.
    whole = results.panel.given
    study = shareable_study(results.study)
    if rationales and results.study.history:
        unnamed = _with_rationales(results.study, _name_remover(whole))
        study = replace(study, history=unnamed.history)
    return replace(results, study=study, notes=shareable_problems(results.notes, whole))


def shareable_study(study: Study) -> Study:
    """It still runs: `confirmed` keeps the entries that are in use, and quote no name."""
    if study.settings.confirmed:
        of_reader = (note for note in study.notes if note.code in _QUOTING_NO_NAME)
        problems = [*of_reader, *study_problems(study)]
        in_use = dict.fromkeys(p.confirmation for p in problems if p.severity == "note")
        private = _private_words(study)
        kept = (entry for entry in in_use if entry and not (private and private.search(entry)))
        study = study.with_settings(confirmed="; ".join(kept))
    experts = tuple(replace(expert, name="") for expert in study.experts)
    return replace(_with_rationales(study, lambda text: ""), experts=experts, notes=())


def _with_rationales(study: Study, rewritten: Callable[[str], str]) -> Study:
    replies = {
        pair: [replace(reply, rationale=rewritten(reply.rationale)) for reply in own]
        for pair, own in study.history.items()
        if any(reply.rationale for reply in own)
    }
    kept = {pair: [r for r in own if r.is_answer or r.rationale] for pair, own in replies.items()}
    return study.with_replies(kept) if kept else study


def _name_remover(study: Study) -> Callable[[str], str]:
    """People call a colleague by any part of their name, and with or without its accents.

    The whole name and the surname go in any case. Other parts go only with a capital, as many
    first names are ordinary words too: Will, Mark.
    """
    any_case, capitalised = set(), set()
    for name in _names(study):
        for spelling in {unicodedata.normalize("NFC", name), _without_accents(name)}:
            words = [w for w in _WORD.findall(spelling) if w.casefold() not in _TITLES]
            parts = [word for word in words if len(word) > 1 and word.isalpha()]
            # Not the particles of "Ada van den Berg".
            parts = [part for part in parts if not part.islower()] or parts
            surname = parts[:1] if "," in spelling else parts[-1:]
            any_case |= {_GAP.join(words), *surname} if parts else set()
            capitalised |= {form for part in parts for form in (part.capitalize(), part.upper())}
            capitalised |= {part for part in parts if not part.islower()}
    ids = {"", *study.expert_ids, *study.item_ids}
    patterns = [
        # A script without capitals may have no spaces either.
        rf"(?<![^\W_])(?{flag}:{words})(?![^\W_])"
        if words[0].upper() != words[0].lower()
        else words
        for flag, group in (("i", any_case), ("", capitalised))
        for words in sorted(group - ids, key=lambda words: (-len(words), words))
    ]
    names = re.compile("|".join(patterns))
    return lambda text: (
        names.sub("[name]", unicodedata.normalize("NFC", text)) if patterns else text
    )


def _without_accents(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))


def shareable_problems(
    problems: Iterable[Problem],
    study: Study | None,
    of_reader: Iterable[Problem] = (),
    *,
    keep_places: bool = False,
) -> list[Problem]:
    """The reader's are the study's own notes and `of_reader`. What is withheld is counted."""
    read = [*of_reader, *(study.notes if study else ())]
    quoting = {problem.code for problem in read} - _QUOTING_NO_NAME
    private = _private_words(study) if study else None
    one_file = study is not None and len(_files(study)) <= 1
    shown: list[Problem] = []
    withheld: dict[Severity, int] = defaultdict(int)
    for problem in problems:
        if problem.code in quoting or (private and private.search(problem.found + problem.remedy)):
            withheld[problem.severity] += 1
        elif keep_places:
            shown.append(problem)
        else:
            shown.append(replace(problem, place=_shareable_place(problem.place, one_file)))
    for severity, count in withheld.items():
        code, left_out = _WITHHELD[severity]
        found = f"{left_out}, as they may name people: {count:,}."
        remedy = "See them with cmcore check, or run with --names."
        shown.append(Problem(code, Place(), found, remedy, severity))
    return shown


def may_be_named_after_expert(file: Path, study: Study) -> bool:
    """Whether this file of the study is one expert's own, or bears an expert's name."""
    names = _pattern([_loosely(name) for name in _names(study)])
    if names and names.search(_loosely(file.stem)):
        return True
    own = {
        (expert, source.sheet)
        for (expert, _), source in study.origins.answers.items()
        if source.file == str(file)
    }
    is_whole_study = len(study.experts) == 1 and all(sheet == ASSESSMENTS.name for _, sheet in own)
    return len({expert for expert, _ in own}) == 1 and not is_whole_study


def _loosely(name: str) -> str:
    """A file's name often has other capitals, and _ or - for a space."""
    return re.sub(r"[\W_]+", " ", same_name(name)).strip()


def _shareable_place(place: Place, one_file: bool) -> Place:
    """Without its file, a line or a cell can be found only if the study has just one."""
    is_plain = place.sheet in INPUT_SHEETS or (not place.sheet and one_file)
    return replace(place, file="") if is_plain and (one_file or not place.file) else Place()


def _files(study: Study) -> set[str]:
    origins = study.origins
    parts = origins.answers, origins.experts, origins.items, origins.realizations
    return {source.file for part in parts for source in part.values()}


def _names(study: Study) -> set[str]:
    """A name that is also an id is shown anyway."""
    return {expert.name for expert in study.experts} - {*study.expert_ids}


def _private_words(study: Study) -> re.Pattern[str] | None:
    sheets = {source.sheet for source in study.origins.answers.values()}
    own_sheets = sheets - {*INPUT_SHEETS, *study.expert_ids} if len(sheets) > 1 else set()
    return _pattern(_names(study) | _files(study) | own_sheets)


def _pattern(words: Collection[str]) -> re.Pattern[str] | None:
    either = "|".join(re.escape(word) for word in words if word)
    return re.compile(rf"(?<![^\W_])({either})(?![^\W_])") if either else None
