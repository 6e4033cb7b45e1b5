"""What a run was made from, and what it found wrong."""

import hashlib
from collections.abc import Iterable

from cmcore.analyses.catalogue import SETTING_OPTIONS
from cmcore.display.tables import DECISION_MAKER, Column, ResultSheet, Table, Value
from cmcore.problems import Problem
from cmcore.study.settings import RULE_OPTIONS, Rule
from cmcore.study.study import Study, level_label
from cmcore.version import __version__


def fingerprint(study: Study) -> str:
    """Of what the results rest on, to the 15 digits that spreadsheets keep. Names are not in it."""
    study = study.included()
    experts = [(e.id, e.groups, _digits(e.user_weight)) for e in study.experts]
    items = [
        (i.id, i.scale, *map(_digits, (i.realization, i.lower, i.upper, i.overshoot)))
        for i in study.items
    ]
    digest = hashlib.sha256(repr((experts, items)).encode())
    for item in (item for item in study.items if item.shares or item.panel):
        digest.update(repr((item.id, item.shares, item.panel)).encode())
    digest.update(" ".join(map(_digits, [*study.levels, *study.values.ravel().tolist()])).encode())
    for name, records in study.records.items():
        digest.update(repr((name, [sorted(record.values.items()) for record in records])).encode())
    return digest.hexdigest()[:16]


def record_tables(study: Study) -> list[Table]:
    settings = study.settings
    run: list[tuple[str, Value]] = [
        ("cmcore version", __version__),
        ("Input fingerprint", fingerprint(study)),
        ("Experts", len(study.experts)),
        ("Seeds", len(study.seed_ids)),
        ("Targets", len(study.target_ids)),
        ("Levels", ", ".join(map(level_label, study.levels))),
    ]
    run += [(name, getattr(settings, name)) for name in SETTING_OPTIONS if name != "briefing"]
    rules = [
        (rule.name, *(_rule_text(rule, name) for name in RULE_OPTIONS))
        for rule in settings.decision_makers
    ]
    run += [
        (f"user_weights of {rule.name}", ", ".join(f"{k}={v:g}" for k, v in given.items()))
        for rule in settings.decision_makers
        if (given := rule.user_weights)
    ]
    return [
        Table(
            "record",
            "Inputs and settings",
            [Column("name", "What", "text"), Column("value", "Value", "text")],
            [(name, _text(value)) for name, value in run],
        ),
        Table(
            "decision_makers",
            "Decision makers",
            [DECISION_MAKER, *(Column(name, name, "text") for name in RULE_OPTIONS)],
            rules,
        ),
    ]


def record_sheet(study: Study) -> ResultSheet:
    note = (
        "What these results were computed from. Two runs with the same fingerprint and settings "
        "had the same experts, items and answers."
    )
    return ResultSheet("Record", "Record of this run", note, record_tables(study))


def checks_table(problems: Iterable[Problem]) -> Table:
    headers = {"severity": "Kind", "place": "Where", "found": "Found", "remedy": "What to do"}
    rows = [
        (p.severity, _where(p), p.found, p.remedy or None)
        for p in sorted(problems, key=lambda problem: problem.severity)
    ]
    columns = [Column(key, header, "text") for key, header in headers.items()]
    errors = [n for n, row in enumerate(rows) if row[0] == "error"]
    return Table("checks", "Checks", columns, rows, errors)


def checks_sheet(problems: Iterable[Problem]) -> ResultSheet:
    table = checks_table(problems)
    if table.emphasis:
        note = "Nothing can be computed until every error below is mended."
    elif table.rows:
        note = "No errors. The notes below do not stop the run, but are worth reading."
    else:
        note = "Nothing to report."
    return ResultSheet("Checks", "Checks", note, [table])


def _rule_text(rule: Rule, name: str) -> str | None:
    applies = name != "alpha" or rule.weights in ("global", "item")
    return _text(getattr(rule, name)) if applies else None


def _where(problem: Problem) -> str | None:
    """Without the folder: a results workbook gets passed around."""
    place = problem.place
    folder = max(place.file.rfind("/"), place.file.rfind("\\")) + 1
    return str(place)[folder:] or None


def _digits(number: float | None) -> str:
    return "" if number is None else f"{number + 0.0:.15g}"


def _text(value: object) -> str | None:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return " ".join(map(_digits, value)) or None
    return (_digits(value) if isinstance(value, float) else str(value)) or None
