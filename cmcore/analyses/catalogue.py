"""The one list of further analyses, and the settings that they add up to."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from cmcore.analyses.declaration import Analysis
from cmcore.study.settings import CoreSettings, options_of

# The modules of this package that declare an ANALYSIS, in the order that users see them.
_MODULES = (
    "drivers",
    "fits",
    "panels",
    "rounds",
    "discrepancy",
    "robustness",
    "cross_validation",
    "random_experts",
)

ANALYSES: tuple[Analysis[Any, Any], ...] = tuple(
    import_module(f"cmcore.analyses.{name}").ANALYSIS for name in _MODULES
)


# A dataclass takes the fields of its last base first.
@dataclass(frozen=True, kw_only=True)
class Settings(*(a.settings for a in reversed(ANALYSES)), CoreSettings):  # type: ignore[misc]
    """A study's options, its named decision makers, and which analyses a run does.

    Each is a row of the workbook's Settings sheet, and has the same name, default and meaning.
    A study's own are `study.settings`; `study.with_settings(...)` changes them.

    >>> cmcore.Settings().overshoot
    0.1
    >>> study.with_settings(power=0.5).settings == cmcore.Settings(
    ...     title=study.settings.title, power=0.5
    ... )
    True
    """


SETTING_OPTIONS = options_of(Settings)
# The settings under which a run gives only the scores and the decision makers.
NO_FURTHER_ANALYSES = {name: off for a in ANALYSES for name, off in a.switched_off.items()}
