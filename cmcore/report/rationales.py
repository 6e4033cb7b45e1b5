"""The experts' reasons for their answers, as the report shows them."""

from collections.abc import Mapping, Sequence

from cmcore.display.tables import EXPERT, Column, Drawing, Part, Table
from cmcore.study.study import Study

WARNING = "The report holds the experts' rationales, which may name people."
_COLUMNS = EXPERT, Column("round", "Round", "count"), Column("rationale", "Rationale", "text")


def with_rationales(
    study: Study, note: str, items: Sequence[str], drawings: Mapping[str, Drawing]
) -> list[Part]:
    """The note, and then each item's figure and rationales, where it has them."""
    tables = rationale_tables(study)
    if not tables.keys().isdisjoint(items):
        note += " Under a target stand the experts' rationales, in their own words."
    parts = (of.get(item) for item in items for of in (drawings, tables))
    return [note, *filter(None, parts)]


def rationale_tables(study: Study) -> dict[str, Table]:
    """By target, for those that have any; none if the setting `rationales` is off.

    Every round's are there, since a later one often says only what has changed.
    """
    if not study.settings.rationales or not study.history:
        return {}
    has_rounds, tables = study.last_round > 1, {}
    for item in study.target_ids:
        rows = [
            (expert, reply.round if has_rounds else None, reply.rationale)
            for expert in study.expert_ids
            for reply in study.history.get((expert, item), ())
            if reply.rationale
        ]
        if rows:
            tables[item] = Table("rationales", f"Rationales for {item}", _COLUMNS, rows)
    return tables
