"""Cooke's classical model of structured expert judgment."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cmcore.problems import Problem, StudyError
from cmcore.version import __version__

if TYPE_CHECKING:
    from cmcore.analyses.catalogue import Settings
    from cmcore.analyses.cross_validation import cross_validate
    from cmcore.analyses.decision_maker import decision_maker
    from cmcore.analyses.discrepancy import discrepancy
    from cmcore.analyses.experts import score_experts
    from cmcore.analyses.random_experts import random_expert_test
    from cmcore.analyses.robustness import robustness
    from cmcore.analyses.run import analyse
    from cmcore.analyses.simulation import simulate
    from cmcore.formats.reading import read
    from cmcore.formats.writing import write
    from cmcore.study.study import Study

# Names load on first use: every click and command is a new process, and pays for each import.
_HOMES = {
    "Settings": "analyses.catalogue",
    "analyse": "analyses.run",
    "Study": "formats.reading",
    "cross_validate": "analyses.cross_validation",
    "decision_maker": "analyses.decision_maker",
    "discrepancy": "analyses.discrepancy",
    "random_expert_test": "analyses.random_experts",
    "read": "formats.reading",
    "robustness": "analyses.robustness",
    "score_experts": "analyses.experts",
    "simulate": "analyses.simulation",
    "write": "formats.writing",
}

__all__ = [
    "Problem",
    "Settings",
    "Study",
    "StudyError",
    "__version__",
    "analyse",
    "cross_validate",
    "decision_maker",
    "discrepancy",
    "random_expert_test",
    "read",
    "robustness",
    "score_experts",
    "simulate",
    "write",
]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("cmcore.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'cmcore' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"cmcore.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
