"""What a question is called on a form, and whether any text of a form may give a seed away."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from cmcore.forms.figures import Realizations
from cmcore.problems import Place, Problem, doubt
from cmcore.sheets.inputs import storable
from cmcore.study.study import Item, Study
from cmcore.words import listed

_TELLING_ID = re.compile(
    r"(cal|calib|calibration|seed|sq|tq|tar|target)[\W_]*q?\d+[a-z]?\W*", re.IGNORECASE
)
_TELLING_WORDS = re.compile(
    r"\b(seed|calibration|target) (question|item|variable|\d)"
    r"|^\W*(seed|calibration|target)s?\W*([:)\]]|$)|\breali[sz]ations?\b",
    re.IGNORECASE,
)
_TELLING_HEADING = re.compile(
    r"\b(seeds|calibration|(known|true) (answer|value)s?|(test|scored) questions"
    r"|(questions|variables) of interest)\b",
    re.IGNORECASE,
)
_CODE = re.compile(r"[^\W\d]*[-_.]?\d+[^\W\d]?")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
# What an eye picks out of an id: the letters it starts with, those it ends in, and any digit.
_LOOKS_OF_IDS = [
    re.compile(pattern)
    for pattern in (r"^\W*([^\W\d_]+(?=[\W_]*\d))", r"[\d_]([^\W\d_]+)\d*\W*$", r"^()\d", r"()\d")
]


@lru_cache(maxsize=8192)
def wording(text: str) -> str:
    """Text as it is compared: saving in another program may change its spaces and line ends."""
    return " ".join(unicodedata.normalize("NFC", storable(text)).split())


def asked(item: Item) -> str:
    """A converted study may have no questions, and then its ids are all that there is."""
    return item.question.strip() or item.id


def is_seed(item: Item) -> bool:
    return item.realization is not None


def wording_problems(study: Study) -> Iterator[Problem]:
    telling = [id_ for id_ in study.item_ids if _TELLING_ID.fullmatch(id_)]
    realizations = Realizations(study.items)
    first_with: dict[tuple[str, str], Item] = {}
    headings: set[str] = set()
    yield from _ids_as_questions(study)
    for item in study.items:
        about = f"Item {item.id!r}"
        twin = first_with.setdefault((wording(asked(item)), wording(item.unit)), item)
        if twin is not item:
            found = f"{about} has the same Question and Unit as {twin.id!r}."
            remedy = "Reword one, so that the experts can tell them apart."
            yield Problem("same_question", study.origins.item(item.id, "question"), found, remedy)
            continue
        in_question = _hint_in_question(item, realizations)
        heading = "" if item.section in headings else item.section
        headings.add(heading)
        under = [own for own in study.items if own.section == heading] if heading else []
        for field, name, text, hint in [
            ("question", "wording", f"{item.question} {item.unit}", in_question),
            (
                "background",
                "Background",
                item.background,
                _hint(item.background, realizations, [item]),
            ),
            ("section", "Section", heading, _hint_in_heading(heading, realizations, under)),
        ]:
            hint = hint.replace(f"the realization of {item.id!r}", "its realization")
            place, where = study.origins.item(item.id, field), f"in its {name}"
            yield from _told(place, about, where, _mentioned(telling, text), hint, item.id)
    for name, text in [("title", study.settings.title), ("briefing", study.settings.briefing)]:
        hint = _hint(text, realizations, is_question=name == "title")
        place = study.origins.setting(name)
        yield from _told(place, f"The {name}", "in it", _mentioned(telling, text), hint, name)


def layout_notes(study: Study, in_order: Sequence[Item]) -> Iterator[Problem]:
    """Sections and backgrounds are the analyst's to give, and say nothing of what they are for."""
    kinds = list(map(is_seed, in_order))
    if min(kinds.count(True), kinds.count(False)) < 2:
        return
    place = Place(study.origins.file)
    if any(item.section for item in in_order) and _stand_apart(kinds):
        found = "With these sections, all seeds stand together on a form."
        remedy = "An expert may notice. To hide it, put some seeds among a section's targets."
        yield Problem("seeds_together", place, found, remedy, "note")
    described = [bool(item.background) for item in in_order]
    if described in (kinds, [not kind for kind in kinds]):
        has, lacks = ("seed", "target") if described == kinds else ("target", "seed")
        found = f"Every {has} has a Background, and no {lacks} has one."
        remedy = f"An expert may notice. To hide it, give some {lacks}s one."
        yield Problem("backgrounds_tell", place, found, remedy, "note")


def _told(
    place: Place, about: str, where: str, id_: str | None, hint: str, name: str
) -> Iterator[Problem]:
    if id_:
        found = f"{about} has the id {id_!r} {where}, which tells what the seeds are."
        yield Problem("telling_id", place, found, "Take the id out.")
    elif hint:
        found = f"{about} has {hint} {where}, which may give away a seed."
        yield doubt("telling_wording", place, found, "Reword it.", f"wording of {name}")


def _ids_as_questions(study: Study) -> Iterator[Problem]:
    if not (bare := [item for item in study.items if not wording(item.question)]):
        return
    place = study.origins.item(bare[0].id, "question")
    ids = listed((repr(item.id) for item in bare), 4)
    found = f"Item {ids} has no Question" if len(bare) == 1 else f"Items {ids} have no Question"
    remedy = "Enter the questions on Items, in a workbook."
    telling = (i.id for i in bare if _TELLING_ID.fullmatch(i.id) or _TELLING_WORDS.search(i.id))
    if id_ := next(telling, None):
        found += f", and an id such as {id_!r} on a form would tell what the seeds are."
        yield Problem("no_question", place, found, remedy)
    elif _ids_tell(study.items, bare) or _ids_tell(study.items, study.items):
        found += ", and showing ids instead may set the seeds apart from the targets."
        yield doubt("no_question", place, found, remedy, "ids on forms")
    else:
        yield Problem("ids_as_questions", place, f"{found}, so the forms show ids.", "", "note")


def _ids_tell(items: Sequence[Item], bare: Sequence[Item]) -> bool:
    """Whether one look marks most seeds and no target, or the reverse, or their numbers do."""
    if len(set(map(is_seed, items))) == 1:
        return False
    shown = {item.id for item in bare}

    def look(pattern: re.Pattern[str]) -> Callable[[Item], object]:
        return lambda i: i.id in shown and (m := pattern.search(i.id)) and (m[1].casefold(),)

    for of in [lambda item: item.id in shown, *map(look, _LOOKS_OF_IDS)]:
        seeds, targets = ([of(i) for i in items if is_seed(i) == kind] for kind in (True, False))
        for own, other in [(seeds, targets), (targets, seeds)]:
            if any(own.count(mark) >= 0.8 * len(own) for mark in set(own) - set(other)):
                return True
    numbered = sorted((float(m[0]), is_seed(i)) for i in bare if (m := _NUMBER.search(i.id)))
    return len(numbered) >= 0.8 * len(items) and _stand_apart([kind for _, kind in numbered])


def _stand_apart(kinds: Sequence[bool]) -> bool:
    """All seeds come first, or all come last."""
    return list(kinds) in (sorted(kinds), sorted(kinds, reverse=True))


def _mentioned(ids: Sequence[str], text: str) -> str | None:
    text = text.casefold()
    present = (id_ for id_ in ids if id_.casefold() in text)
    return next(
        (i for i in present if re.search(rf"\b{re.escape(i.casefold())}(?!\d)", text)), None
    )


def _hint_in_question(item: Item, realizations: Realizations) -> str:
    hint = _hint(f"{item.question}\n{item.unit}", realizations, [item], is_question=True)
    is_led_by_id = _CODE.fullmatch(item.id) and re.match(
        rf"\W*{re.escape(item.id)}\b", item.question
    )
    return hint or (f"its id, {item.id!r}," if is_led_by_id else "")


def _hint_in_heading(heading: str, realizations: Realizations, under: Sequence[Item]) -> str:
    words = _TELLING_HEADING.search(heading)
    return repr(words[0]) if words else _hint(heading, realizations, under)


def _hint(
    text: str, realizations: Realizations, own: Sequence[Item] = (), is_question: bool = False
) -> str:
    if words := _TELLING_WORDS.search(text):
        return repr(words[0].strip())
    if not (telling := realizations.found_in(text, own, is_question)):
        return ""
    rounded = f", rounded to {telling.rounded!r}," if telling.rounded else ""
    return f"the realization of {telling.seed.id!r}{rounded}"
