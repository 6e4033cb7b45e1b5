"""From the place of a problem in the file that was read, to its cells in the workbook written."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace

from cmcore.model.origins import Source
from cmcore.model.settings import RULE_OPTIONS, SETTING_OPTIONS
from cmcore.model.study import Study
from cmcore.problems import Place, Problem
from cmcore.sheets.inputs import ASSESSMENTS, EXPERTS, ITEMS, SETTINGS, InputSheet
from cmcore.sheets.study_rows import RULES_ROW

Columns = Mapping[Hashable, int]


def relocated(problems: Iterable[Problem], study: Study, file: str) -> list[Problem]:
    """The problems as they stand in `file`. One that has no cell there keeps its place."""
    problems = list(problems)
    if not problems:
        return []
    rows: dict[tuple[str, str, int | None], list[tuple[Source, Source]]] = {}
    for old, sheet, row, columns in _moves(study):
        if old:
            new = Source(file, sheet, row, columns)
            rows.setdefault((old.file, old.sheet, old.row), []).append((old, new))
    settings = {
        study.origins.settings[name]: Place(file, SETTINGS, row, (2,))
        for row, name in enumerate(SETTING_OPTIONS, 2)
        if name in study.origins.settings
    }

    def moved(place: Place) -> Place:
        candidates = rows.get((place.file, place.sheet, place.row), [])
        for old, new in candidates:
            fields = [name for name, column in old.columns.items() if column in place.columns]
            if (cells := new.place(*fields)).columns:
                return cells
        if candidates and not place.columns:
            return candidates[0][1].place(*candidates[0][1].columns)
        return settings.get(place, place)

    return [replace(problem, place=moved(problem.place)) for problem in problems]


def _columns(sheet: InputSheet) -> Columns:
    return {column.field: n for n, column in enumerate(sheet.columns, 1)}


def _moves(study: Study) -> Iterator[tuple[Source | None, str, int, Columns]]:
    """Answers come first: one line of a text file may also be the origin of its expert and item."""
    origins, on_items = study.origins, _columns(ITEMS)
    levels: Columns = {level: n for n, level in enumerate(study.levels, 3)}
    items = study.item_ids
    pairs = ((expert, item) for expert in study.expert_ids for item in items)
    for row, pair in enumerate(pairs, 2):
        yield origins.answers.get(pair), ASSESSMENTS.name, row, levels
    for row, item in enumerate(items, 2):
        yield origins.items.get(item), ITEMS.name, row, on_items
        only_realization: Columns = {"realization": on_items["realization"]}
        yield origins.realizations.get(item), ITEMS.name, row, only_realization
    for row, expert in enumerate(study.expert_ids, 2):
        yield origins.experts.get(expert), EXPERTS.name, row, _columns(EXPERTS)
    on_rules: Columns = {name: n for n, name in enumerate(("name", *RULE_OPTIONS), 1)}
    for row, rule in enumerate(study.settings.decision_makers, RULES_ROW + 1):
        yield origins.rules.get(rule.name), SETTINGS, row, on_rules
