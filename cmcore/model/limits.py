"""The largest study that is accepted. Beyond it, refusing at once beats running out of memory."""

from cmcore.problems import Place, Problem

MAX_EXPERTS = 1_000
MAX_ITEMS = 10_000
MAX_LEVELS = 25
MAX_ANSWERS = 1_000_000


def size_problems(experts: int, items: int, levels: int) -> list[Problem]:
    return [
        Problem(
            Place(),
            f"The study has {count:,} {what}, and the limit is {limit:,}.",
            "Check that the ids and headers are as meant, or split the study.",
        )
        for count, limit, what in [
            (experts, MAX_EXPERTS, "experts"),
            (items, MAX_ITEMS, "items"),
            (levels, MAX_LEVELS, "levels"),
            (experts * items, MAX_ANSWERS, "pairs of an expert and an item"),
        ]
        if count > limit
    ]
