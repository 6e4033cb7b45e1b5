"""Figures. Each function draws on `ax`, or on a new pyplot figure, and returns the axes.

>>> cmcore.plot.item_ranges(study, "T1", cmcore.decision_maker(study))
"""

from cmcore.plot.items import cdf, density, expert_ranges, item_ranges
from cmcore.plot.scores import calibration_information, item_weights, score_by_alpha
from cmcore.plot.sweeps import cross_validation, random_experts, robustness

__all__ = [
    "calibration_information",
    "cdf",
    "cross_validation",
    "density",
    "expert_ranges",
    "item_ranges",
    "item_weights",
    "random_experts",
    "robustness",
    "score_by_alpha",
]
