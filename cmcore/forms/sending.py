"""Questionnaires out: one for each expert, that gives nothing away.

A form names no item, not even by a hidden key, since ids such as CAL01 are easy to guess and try.
Answers find their way back by the wording of the question, which the expert sees anyway. The
order follows from that wording too, so it is the same whichever items are seeds.
"""

import hashlib
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from cmcore.formats.cells import Percentage
from cmcore.forms.form import Question, write_form
from cmcore.kernel.sweep import Progress
from cmcore.problems import Place, Problem, doubt, raise_errors, with_confirmed
from cmcore.saving import check_destinations, file_stems, save
from cmcore.sheets.inputs import storable
from cmcore.study.checks import data_problems
from cmcore.study.study import Item, Study

_TELLING_ID = re.compile(r"(cal|calib|calibration|seed|sq|tq|tar|target)[\W_]*q?\d+", re.IGNORECASE)
_TELLING_WORDS = re.compile(
    r"\b(seed|calibration|target) (question|item|variable|\d)"
    r"|^\W*(seed|calibration|target)\W*[:)\]]|\breali[sz]ation\b",
    re.IGNORECASE,
)
_CODE = re.compile(r"[^\W\d]*[-_.]?\d+[^\W\d]?")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


@dataclass(frozen=True)
class Sent:
    """`files` are by expert id. `notes` name wording that may tell, but is confirmed."""

    files: dict[str, Path]
    notes: list[Problem]


def write_forms(
    study: Study,
    folder: Path,
    *,
    force: bool = False,
    inputs: Iterable[Path] = (),
    progress: Progress | None = None,
) -> Sent:
    """For the included experts and items. Nothing is written if any file is in the way."""
    # Named among all, so that excluding one expert does not hand their file to another.
    stems = dict(zip(study.expert_ids, file_stems(study.expert_ids), strict=True))
    study, inputs = study.included(), list(inputs)
    notes = with_confirmed(_wording_problems(study), study.settings.confirmed)
    raise_errors([*_emptiness(study), *_unsteady_ids(study), *_design_problems(study), *notes])
    files = {expert: folder / f"{stems[expert]}.xlsx" for expert in study.expert_ids}
    check_destinations(files.values(), force=force, inputs=inputs)
    questions = [_question(item) for item in sorted(study.items, key=_turn)]
    write = partial(
        write_form,
        title=study.settings.title,
        questions=questions,
        levels=study.levels,
        percentages=any(item.shown_as_percent for item in study.items),
    )
    for done, (expert, path) in enumerate(files.items(), 1):
        save(path, partial(write, expert=expert), force=force, inputs=inputs)
        if progress:
            progress("Forms", done, len(files))
    return Sent(files, notes)


@lru_cache(maxsize=8192)
def wording(text: str) -> str:
    """Text as it is compared: saving in another program may change its spaces and line ends."""
    return " ".join(unicodedata.normalize("NFC", storable(text)).split())


def _turn(item: Item) -> bytes:
    return hashlib.sha256(repr((wording(item.question), wording(item.unit))).encode()).digest()


def _question(item: Item) -> Question:
    low, high = item.bounds
    ends = max(low, 0) if item.scale == "log" else low, high
    more_than, less_than = (end if math.isfinite(end) else None for end in ends)
    return Question(item.question.strip(), item.unit, more_than, less_than)


def _design_problems(study: Study) -> list[Problem]:
    """The errors that are not about answers: a study that sends out forms need have none."""
    unanswered = replace(study, values=study.values * float("nan"))
    return [problem for problem in data_problems(unanswered) if problem.code != "no_answers"]


def _emptiness(study: Study) -> Iterator[Problem]:
    for kind, sheet, records in [
        ("experts", "Experts", study.expert_ids),
        ("items", "Items", study.item_ids),
    ]:
        if not records:
            found = f"The study includes no {kind}, so there is no form to write."
            yield Problem(
                "nothing_to_ask", Place(study.origins.file), found, f"List them on {sheet}."
            )


def _unsteady_ids(study: Study) -> Iterator[Problem]:
    """The reader numbers experts who have only names, and a new row would renumber them."""
    if any(note.code == "ids_for_names" for note in study.notes):
        found = "The experts have names but no ids, so a form could come back as another's."
        remedy = "Add a column Expert with an id for each, or convert the study to a workbook."
        yield Problem("no_expert_ids", Place(study.origins.file), found, remedy)


def _wording_problems(study: Study) -> Iterator[Problem]:
    telling = [id_ for id_ in study.item_ids if _TELLING_ID.fullmatch(id_)]
    first_with: dict[bytes, Item] = {}
    for item in study.items:
        place, about = study.origins.item(item.id, "question"), f"Item {item.id!r}"
        twin = first_with.setdefault(_turn(item), item)
        if not wording(item.question):
            remedy = "Enter it on Items, in a workbook: a form never shows an item's id."
            yield Problem("no_question", place, f"{about} has no Question.", remedy)
        elif twin is not item:
            found = f"{about} has the same Question and Unit as {twin.id!r}."
            yield Problem(
                "same_question",
                place,
                found,
                "Reword one, so that the experts can tell them apart.",
            )
        elif id_ := _mentioned(telling, item):
            found = f"{about} has the id {id_!r} in its wording, which tells what the seeds are."
            yield Problem("telling_id", place, found, "Take the id out.")
        elif hint := _hint(item):
            found = f"{about} has {hint} in its wording, which may give away a seed."
            yield doubt("telling_wording", place, found, "Reword it.", f"wording of {item.id}")


def _mentioned(ids: Sequence[str], item: Item) -> str | None:
    text = f"{item.question} {item.unit}".casefold()
    present = (id_ for id_ in ids if id_.casefold() in text)
    return next(
        (i for i in present if re.search(rf"\b{re.escape(i.casefold())}(?!\d)", text)), None
    )


def _hint(item: Item) -> str | None:
    if words := _TELLING_WORDS.search(item.question):
        return repr(words[0].strip())
    if _CODE.fullmatch(item.id) and re.match(rf"\W*{re.escape(item.id)}\b", item.question):
        return f"its id, {item.id!r},"
    if item.realization is None:
        return None
    numbers = set(map(float, _NUMBER.findall(item.question)))
    size = abs(item.realization)
    if size in numbers or (item.shown_as_percent and Percentage(size).points in numbers):
        return "its realization"
    return None
