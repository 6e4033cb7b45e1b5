"""Who the experts are: whose each table is, what stands in for a name, and who is no expert."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import PurePath

from cmcore.formats.cells import Cell, folded, is_blank
from cmcore.formats.tabular.choices import Pairs, Unsettled, name_in_option
from cmcore.formats.tabular.headers import header_text, shown
from cmcore.formats.tabular.layout import Layout, cell_at
from cmcore.formats.tabular.register import Register
from cmcore.formats.tabular.rows import Contents
from cmcore.formats.tabular.vocabulary import split_remark
from cmcore.problems import Place, Problem, doubt
from cmcore.words import listed, squeezed

_SHEET = "sheet|blad|feuil|tabelle|hoja|foglio"
_UNNAMED = re.compile(rf"({_SHEET}) ?\d*|answers|")
# A code such as A, E1 or Expert 3 is what remains once these words are taken out.
_ROLE = re.compile(
    rf"\b({_SHEET}|expert|exp|assessor|respondent|participant|panell?ist|sme|answers|round)\b"
)
_CODE = re.compile(r"[\d ]*([a-z]|[a-z]{2} +\d)?[\d ]*")

_POOLED = re.compile(
    r"\b(totals?|sum|means?|averages?|avg|medians?|summary|overview|overall|results?|pool(ed)?"
    r"|combin(ed|ation)|consensus|aggregat\w*|ensemble|decision ?makers?|[egip]?w?dm|ew|pw|gw|iw"
    r"|(equal|global|item|performance) weight\w*|reali[sz]ations?|truth|true values?"
    r"|example|template|minimum|maximum|st(andar)?d? ?dev(iation)?|best expert|pw[gi]|(gl|it) ?opt"
    r"|gemiddelde?|mediaan|totaal|moyenne|médiane|mittelwert|durchschnitt|gesamt|summe|konsens"
    r"|promedio|mediana|totale|consenso)\b"
)
# Alone these mean everyone, but Panel 2 may be an expert's code.
_EVERYONE = re.compile(r"\b(panel|group|all|everyone|equal|global)\b")
_FILLER = re.compile(
    r"\b(of|the|grand|arithmetic|simple|unweighted|experts?|weighted|weights?|linear|opinion|geometric|opt\w*|rows?|is|\d+)\b"
)
_YES = ("1", "true", "yes")
_SUBMITTED = re.compile(r"(start|completion|submission|end)(time|date)|timestamp|submitted")


def owners(layouts: Sequence[Layout]) -> list[str]:
    """The expert or item whose sheet or file each table is; empty for those that name both."""
    grids = [layout.grid for layout in layouts if layout.from_name]
    in_file = Counter(grid.file for grid in grids)
    with_name = Counter(folded(grid.sheet) for grid in grids)

    def owner(file: str, sheet: str) -> str:
        says_nothing = in_file[file] == 1 and _UNNAMED.fullmatch(folded(sheet))
        is_of_a_template = with_name[folded(sheet)] > 1
        names = [sheet.strip(), PurePath(file).stem]
        if says_nothing or is_of_a_template:
            names.reverse()
        return names[0] or names[1] or "Expert"

    return [
        owner(layout.grid.file, layout.grid.sheet) if layout.from_name else "" for layout in layouts
    ]


def owner_problems(layouts: Sequence[Layout], names: Sequence[str]) -> Iterator[Problem]:
    """Beside a table of all experts, one without any is as likely to hold their pooled answers."""
    has_experts = any(layout.answers and not layout.lacks_expert_column for layout in layouts)
    names = [own * layout.lacks_expert_column for layout, own in zip(layouts, names, strict=True)]
    for layout, name in zip(layouts, names, strict=True):
        if name and has_experts:
            found = "This table of answers has no Expert column, and others have."
            remedy = f"Add one if {name!r} is an expert; if not, move the table elsewhere."
            yield Problem("no_expert_column", layout.grid.place(layout.row), found, remedy)
    if any(names):
        experts = listed(map(repr, dict.fromkeys(filter(None, names))), 30)
        found = f"The experts are named after their sheets or files: {experts}."
        yield Problem("experts_from_file_names", Place(), found, severity="note")


def copy_problems(contents: Contents, names: Sequence[str], experts: Register) -> Iterator[Problem]:
    """A copy of an expert's sheet or file would count as one more expert."""
    owned = {name for name in names if name in experts.ids and experts.includes(name)}
    answers = defaultdict(set)
    for answer in contents.answers:
        if answer.expert in owned and any(value is not None for value in answer.values):
            answers[experts.ids[answer.expert]].add((answer.item, *answer.values))
    first: dict[frozenset[tuple[object, ...]], str] = {}
    for expert, own in answers.items():
        if (earlier := first.setdefault(frozenset(own), expert)) != expert:
            found = f"{expert!r} has the very same answers as {earlier!r}, and looks like a copy."
            place = experts.sources[expert].place()
            yield doubt("copied_expert", place, found, "Remove the copy.", "identical experts")


def join_forms_by_name(layouts: Sequence[Layout]) -> Iterator[Problem]:
    """Where web forms' row numbers disagree, and every row has a name, the names join them."""
    numbered = list(filter(_is_numbered, layouts))
    if not all(own.across and _is_form_export(own) and "name" in own.fields for own in numbered):
        return
    sizes = ({len(own.filled(own.fields[k])) for k in ("name", "expert")} for own in numbered)
    if all(len(own) == 1 for own in sizes) and any(row_number_problems(numbered)):
        for layout in numbered:
            del layout.fields["expert"]
        found = "The forms are joined on Name, since their ID is the order of submission."
        yield Problem("joined_by_name", Place(), found, severity="note")


def row_number_problems(layouts: Sequence[Layout]) -> Iterator[Problem]:
    """A web form's ID is the order of submission, so it is another person's in the next form."""
    earlier: dict[str, tuple[str, Layout]] = {}
    for layout in filter(_is_numbered, layouts):
        for row, id_, person in _people(layout):
            other_person, other = earlier.setdefault(id_, (person, layout))
            if other is layout or (person and folded(person) == folded(other_person)):
                continue
            if person and other_person:
                found = (
                    f"ID {id_} is {person!r} here, but {other_person!r} in {other.grid.place()}."
                )
            elif _is_form_export(layout) and _is_form_export(other):
                found = f"Nothing shows that ID {id_} is the same person in {other.grid.place()}."
            else:
                continue
            found += " A form numbers its rows in the order of submission."
            remedy = "Give each table a column Expert, with the same id for the same person."
            place = layout.grid.place(row, layout.fields["expert"])
            yield doubt("joined_on_row_number", place, found, remedy, "join on ID")
            break


def _is_numbered(layout: Layout) -> bool:
    column = layout.fields.get("expert")
    if column is None or squeezed(layout.headers[column]) not in ("id", "respondentid"):
        return False
    return all(header_text(cell).isdigit() for cell in layout.filled(column)[:1])


def _is_form_export(layout: Layout) -> bool:
    return any(_SUBMITTED.match(squeezed(header)) for header in layout.headers)


def _people(layout: Layout) -> Iterator[tuple[int, str, str]]:
    """Each row's number, its id, and its name or else its e-mail address."""
    names = [layout.fields[n] for n in ("first_name", "name", "last_name") if n in layout.fields]
    mails = [n for n, header in enumerate(layout.headers) if squeezed(header).startswith("email")]
    for number, row in layout.body:
        if id_ := _text_at(row, layout.fields["expert"]):
            name = " ".join(_text_at(row, n) for n in names).strip()
            mail = next((text for n in mails if "@" in (text := _text_at(row, n))), "")
            yield number, id_, name or mail


def _text_at(row: Sequence[Cell], column: int) -> str:
    return shown(cell_at(row, column))


def summary_problems(layouts: Sequence[Layout], experts: Register) -> Iterator[Problem]:
    """Rows that are about the experts, told by their id or name, or by a column that marks them."""
    signs: dict[str, tuple[Place, str]] = {}
    for id_, values in experts.values.items():
        place = experts.sources[id_].place("id")
        if _means_everyone(id_):
            signs[id_] = place, ""
        elif _means_everyone(name := values.get("name", "")):
            signs[id_] = place, f": its name is {name!r}"
    where: dict[str, Pairs] = {}
    for layout in layouts:
        for typed, place, sign, others in _marked_rows(layout):
            if typed in experts.ids:
                signs.setdefault(experts.ids[typed], (place, sign))
                where[experts.ids[typed]] = (others,)
    for id_, (place, sign) in signs.items():
        if experts.values[id_].get("include", True):
            found = f"The row of {id_!r} looks like a summary or the like, not an expert{sign}."
            remedy = "Delete its rows, or give it Include = no in a table of experts."
            problem = doubt("summary_row", place, found, remedy, f"expert {id_}")
            yield Unsettled(**vars(problem), option="where", pairs=where.get(id_, ()))


def _words(text: str) -> str:
    """`EW_panel2` is `ew panel 2`, and `GroupMean` is `group mean`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", folded(spaced)))


def _means_pooled(text: str) -> bool:
    rest, found = _POOLED.subn("", _words(text))
    return bool(found) and not _FILLER.sub("", _EVERYONE.sub("", rest)).strip()


def _means_everyone(text: str) -> bool:
    # With a number, initials such as DM are a code like any other.
    if re.fullmatch(r"[a-ce-z][a-z] \d+|d[^m] \d+", words := _words(text)):
        return False
    rest, found = _EVERYONE.subn("", words)
    is_bare = bool(found) and not re.search(r"\d", rest) and not _FILLER.sub("", rest).strip()
    # What follows does not matter, in `Mean (n=4)` or `Average of A to D`.
    head = split_remark(text)[0].partition(" of ")[0]
    return is_bare or _means_pooled(text) or _means_pooled(head)


def _marked_rows(layout: Layout) -> Iterator[tuple[str, Place, str, tuple[str, str]]]:
    """The experts all of whose rows, unlike the others', say `Summary` or the like in a column.

    Last come that column's header, and what the other rows have in it.
    """
    if "expert" not in layout.fields:
        return
    used = set(layout.used) - {layout.fields.get("groups")}
    for column, header in enumerate(layout.headers):
        if column in used or not header:
            continue
        texts = set(map(shown, layout.filled(column)))
        marks = {text for text in texts if len(text) < 40 and _means_pooled(text)}
        if _means_pooled(header) and set(map(folded, texts)) <= {*_YES, "0", "false", "no"}:
            marks = {text for text in texts if folded(text) in _YES}
        marked: dict[str, tuple[int, str]] = {}
        unmarked, usual = set(), set()
        for number, row in layout.body if marks else ():
            expert, text = _text_at(row, layout.fields["expert"]), _text_at(row, column)
            if text in marks:
                marked.setdefault(expert, (number, text))
            elif not all(map(is_blank, row)):
                unmarked.add(expert)
                usual.add(text)
        for expert, (number, text) in marked.items():
            if unmarked and expert not in unmarked:
                place, others = layout.grid.place(number, column), "|".join(sorted(usual))
                where = name_in_option(layout, column), others
                yield expert, place, f": its {header} is {text!r}", where


def join_by_name(contents: Contents) -> None:
    """Where another table gives the id that goes with a name, the name's rows get that id."""
    written = [fact for fact in contents.experts if not fact.is_name]
    taken = {folded(fact.id) for fact in written}
    ids_of = defaultdict(set)
    for fact in written:
        ids_of[folded(fact.values.get("name", ""))].add(fact.id)
    ids = {
        fact.id: min(own)
        for fact in contents.experts
        if fact.is_name
        and folded(fact.id) not in taken
        and len(own := ids_of[folded(fact.id)]) == 1
    }
    if ids:
        contents.experts = [f._replace(id=ids.get(f.id, f.id)) for f in contents.experts]
        contents.answers = [
            a._replace(expert=ids.get(a.expert, a.expert)) for a in contents.answers
        ]


def give_plain_ids(experts: Register) -> list[Problem]:
    """Results show ids, so a name must not be one. They are E1, E2 and so on, in order."""
    names = [
        id_
        for id_, facts in experts.facts.items()
        if all(fact.is_name for fact in facts) and not _CODE.fullmatch(_ROLE.sub("", _words(id_)))
    ]
    taken = set(map(squeezed, experts.values))
    free = (f"E{n}" for n in count(1) if f"e{n}" not in taken)
    ids = dict(zip(names, free, strict=False))
    for name in names:
        experts.values[name]["name"] = name
    experts.rename(ids)
    # Every one is named: this is where the analyst looks them up.
    pairs = ", ".join(f"{id_} is {name!r}" for name, id_ in ids.items())
    found = f"Results show ids in place of names: {pairs}."
    return [Problem("ids_for_names", Place(), found, severity="note")] if ids else []
