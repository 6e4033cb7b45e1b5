"""The study in a cell function's ranges, analysed once for all the cells that ask."""

import hashlib
from collections import OrderedDict
from typing import Any

from cmcore.analyses.catalogue import NO_FURTHER_ANALYSES
from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.declaration import SCORING_OPTIONS
from cmcore.analyses.robustness import Robustness
from cmcore.analyses.run import Results, analyse
from cmcore.excel.function_arguments import Rows, numbers, one_text, overrides
from cmcore.formats.cells import Grid
from cmcore.formats.reading import accepted_study, read_grids
from cmcore.problems import StudyError, refusal
from cmcore.study.inputs import ASSESSMENTS, EXPERTS, ITEMS, SETTINGS
from cmcore.study.settings import RULE_OPTIONS
from cmcore.words import listed

REMEMBERED = 16
_OPTIONS = (*RULE_OPTIONS, "user_weights", *SCORING_OPTIONS, "scale_power")
_analyses: OrderedDict[tuple[Any, ...], Results | StudyError] = OrderedDict()


class Ranges:
    def __init__(
        self,
        assessments: Rows,
        items: Rows,
        experts: Rows,
        settings: Rows,
        options: Rows | None,
    ) -> None:
        self.options = options
        self.sheets = {
            ASSESSMENTS.name: assessments,
            ITEMS.name: items,
            EXPERTS.name: experts,
            SETTINGS: settings,
        }
        # By repr, since TRUE equals 1 and must not be taken for it.
        self.digest = hashlib.blake2b(repr((self.sheets, options)).encode()).digest()

    def results(self, **extras: Any) -> Results:
        """The scores and decision makers, and only the further analyses that `extras` set."""
        key = (self.digest, *extras.items())
        if key not in _analyses:
            _analyses[key] = self._analysed(extras)
            if len(_analyses) > REMEMBERED:
                _analyses.popitem(last=False)
        _analyses.move_to_end(key)
        if isinstance(outcome := _analyses[key], StudyError):
            raise StudyError(outcome.problems)
        return outcome

    def decision_makers(self, dm: Rows | None) -> dict[str, DecisionMaker]:
        """The one that is named, or all."""
        makers = self.results().decision_makers
        if not (name := one_text(dm, "dm")):
            return makers
        if name not in makers:
            raise refusal(
                "unknown_decision_maker",
                f"There is no decision maker {name!r}.",
                f"There are: {listed(makers)}.",
            )
        return {name: makers[name]}

    def decision_maker(self, dm: Rows | None) -> DecisionMaker:
        """The one that is named, or the first. Never another in place of one that was skipped."""
        first = self.results().study.settings.decision_makers[0].name
        (maker,) = self.decision_makers(dm if one_text(dm, "dm") else [[first]]).values()
        return maker

    def robustness(self, leave_out: Rows, up_to: Rows, dm: Rows | None) -> Robustness:
        if (what := one_text(leave_out, "leave_out").lower()) not in ("items", "experts"):
            raise refusal("bad_argument", f"leave_out is {what!r}.", "Use items or experts.")
        count = numbers(up_to, "up_to").ravel()
        if len(count) > 1 or not (count[0] >= 1 and count[0].is_integer()):
            raise refusal(
                "bad_argument",
                f"up_to is {listed(f'{n:g}' for n in count)}.",
                "Use one of 1, 2, 3 and so on.",
            )
        makers = self.results().decision_makers
        name = one_text(dm, "dm") or (next(iter(makers)) if len(makers) == 1 else "")
        named = {"robustness_dm": name} if name else {}
        results = self.results(**{f"robustness_{what}": int(count[0])}, **named)
        if found := results.further.get("robustness"):
            return found[what]
        raise refusal(
            "nothing_to_leave_out", f"There are no {what} to leave out.", "It takes at least 2."
        )

    def _analysed(self, extras: dict[str, Any]) -> Results | StudyError:
        grids = [Grid("", name, rows) for name, rows in self.sheets.items()]
        try:
            for grid in grids:
                # A range whose sheet was deleted arrives as one error cell.
                one_text([grid.rows[0][:1]], f"The first cell of {grid.sheet}")
            changes = NO_FURTHER_ANALYSES | overrides(self.options, _OPTIONS) | extras
            return analyse(accepted_study(read_grids(grids), **changes))
        except StudyError as error:
            return error
