"""What a reader of the report sees in place of a bare name or id."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace

from cmcore.display.tables import DECISION_MAKER, Table
from cmcore.display.text import label, printable, width_in_ems
from cmcore.study.settings import WEIGHTS, Rule
from cmcore.study.study import Item, Study

_NOUNS = {"best": "expert", "bayes": "pool"}
_EMS_PER_LETTER = 0.64


def maker_label(rule: Rule, study: Study | None = None) -> str:
    """`Item weights` for the decision maker Item, which alone would read like a column of items."""
    kind = rule.name.casefold()
    if kind not in WEIGHTS:
        return rule.name
    label = f"{rule.name} {_NOUNS.get(kind, 'weights') if kind == rule.weights else 'DM'}"
    taken = {*study.expert_ids, *(r.name for r in study.settings.decision_makers)} if study else ()
    return f"{rule.name} (DM)" if label in taken else label


def quoted_label(rule: Rule, study: Study) -> str:
    """For a sentence, whose verb would not agree with a bare `Item weights`."""
    return f"“{maker_label(rule, study)}”"


def with_maker_labels(table: Table, study: Study) -> Table:
    """In the column Decision maker."""
    if DECISION_MAKER not in table.columns:
        return table
    n = table.columns.index(DECISION_MAKER)
    labels = {rule.name: maker_label(rule, study) for rule in study.settings.decision_makers}
    rows = [(*row[:n], labels.get(str(row[n]), row[n]), *row[n + 1 :]) for row in table.rows]
    return replace(table, rows=rows)


def question_of(item: Item) -> str:
    """With its id, by which the tables know it."""
    question = printable(item.question).removesuffix(".")
    return f"{question} ({item.id})" if question and question != item.id else item.id


def question_label(item: Item, letters: int = 38) -> str:
    """For a row of a figure: its id and its question, on two lines at most."""
    question = printable(item.question).removesuffix(".")
    if not question or question == item.id:
        return label(item.id)
    # Capitals and some scripts take more room.
    letters = min(letters, int(_EMS_PER_LETTER * letters * len(question) / width_in_ems(question)))
    first, *rest = textwrap.wrap(f"{item.id}: {question}", letters)
    second = textwrap.shorten(" ".join(rest), letters, placeholder="…")
    return "\n".join(label(line, letters) for line in (first, second) if line)


def titled(item: Item) -> str:
    """`Width of the breach (T3), in m`."""
    joint = (
        "" if item.unit.casefold().startswith(("per ", "in ", "of ", "count", "number")) else "in "
    )
    return question_of(item) + (f", {joint}{item.unit}" if item.unit else "")


def with_unit(words: str, texts: Sequence[str], item: Item) -> str:
    """`words` has a `{}` for each of the numbers. The unit follows, but `%` goes with each."""
    if item.shown_as_percent or item.unit == "%":
        filled = words.format(*(text.removesuffix("%") + "%" for text in texts))
        return f"{filled} {item.unit.removeprefix('%').strip()}".strip()
    return f"{words.format(*texts)} {item.unit}".strip()


def estimate(texts: Sequence[str], item: Item) -> str:
    """`122 (56 to 212) m` from a low, a middle and a high value, or from the outer two."""
    words = "{1} ({0} to {2})" if len(texts) == 3 else "between {} and {}"
    return with_unit(words if len(set(texts)) > 1 else "{}", texts, item)
