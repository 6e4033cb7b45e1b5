"""A study as the rows of cells of its input sheets, each from A1."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cmcore.model.settings import RULE_OPTIONS, SETTING_OPTIONS, Settings
from cmcore.model.study import Study, level_label
from cmcore.problems import refusal
from cmcore.sheets import inputs
from cmcore.sheets.inputs import ASSESSMENTS, EXPERTS, ITEMS, SETTINGS, InputSheet
from cmcore.tables.table import Value

ValueRows = list[list[Value]]

# The decision makers come last on Settings, so that the list can grow.
RULES_ROW = len(SETTING_OPTIONS) + 4
_FORMAT_HELP = "The version of this workbook's layout. Leave it as it is."
_UNSTORABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_LONGEST_TEXT = 32_767


def study_rows(study: Study) -> dict[str, ValueRows]:
    """By sheet name, in the workbook's order."""
    study = _with_user_weights_on_experts(study)
    return {
        EXPERTS.name: _record_rows(EXPERTS, study.experts),
        ITEMS.name: _record_rows(ITEMS, study.items),
        ASSESSMENTS.name: assessment_rows(study),
        SETTINGS: settings_rows(study.settings),
    }


def assessment_rows(study: Study) -> ValueRows:
    """A row for every expert and item, so that a missing answer has cells to go in."""
    headers: list[Value] = [column.header for column in ASSESSMENTS.columns]
    rows = [headers + [level_label(level) for level in study.levels]]
    items = [_cell(item) for item in study.item_ids]
    for expert, answers in zip(map(_cell, study.expert_ids), study.values.tolist(), strict=True):
        rows += [
            [expert, item, *[value if value == value else None for value in values]]
            for item, values in zip(items, answers, strict=True)
        ]
    return rows


def settings_rows(settings: Settings) -> ValueRows:
    return [
        list(inputs.OPTION_HEADERS),
        *(
            [name, _cell(getattr(settings, name)), option.help]
            for name, option in SETTING_OPTIONS.items()
        ),
        [inputs.FORMAT_SETTING, inputs.FORMAT_VERSION, _FORMAT_HELP],
        [],
        [inputs.RULE_HEADER, *RULE_OPTIONS],
        *(
            [_cell(getattr(rule, name)) for name in ("name", *RULE_OPTIONS)]
            for rule in settings.decision_makers
        ),
    ]


def without_names(study: Study) -> Study:
    return replace(study, experts=tuple(replace(expert, name="") for expert in study.experts))


def storable(text: str) -> str:
    """A workbook cannot hold control characters, nor text of any length."""
    return _UNSTORABLE.sub("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))[:_LONGEST_TEXT]


def _record_rows(sheet: InputSheet, records: Sequence[object]) -> ValueRows:
    return [
        [column.header for column in sheet.columns],
        *([_cell(getattr(record, column.field)) for column in sheet.columns] for record in records),
    ]


def _cell(value: Any) -> Value:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        separator = "; " if any(isinstance(part, str) for part in value) else " "
        value = separator.join(map(str, value))
    if isinstance(value, str):
        return storable(value) or None
    return value if value is None or isinstance(value, int) else float(value)


def _with_user_weights_on_experts(study: Study) -> Study:
    """A workbook keeps user weights on Experts, where a rule made in Python may hold its own."""
    sets = [rule.user_weights for rule in study.settings.decision_makers if rule.weights == "user"]
    if any(weights != sets[0] for weights in sets):
        found = "A workbook holds one set of user weights, and these decision makers have several."
        raise refusal(found, "Write a workbook for each.")
    if not sets or (weights := sets[0]) is None:
        return study
    experts = (replace(expert, user_weight=weights.get(expert.id)) for expert in study.experts)
    return replace(study, experts=tuple(experts))
