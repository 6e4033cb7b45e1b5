"""Figures. Each function draws on `ax`, or on a new pyplot figure, and returns the axes.

>>> ax = cmcore.plot.item_ranges(study, "T1", cmcore.decision_maker(study))
>>> ax.get_title(loc="left")
'T1'
"""

from cmcore.analyses.cross_validation import plot_cross_validation as cross_validation
from cmcore.analyses.drivers import plot_drivers as drivers
from cmcore.analyses.random_experts import plot_random_experts as random_experts
from cmcore.analyses.robustness import plot_robustness as robustness
from cmcore.plot.items import cdf, density, expert_ranges, item_ranges
from cmcore.plot.outcomes import side_by_side
from cmcore.plot.scores import calibration_information, item_weights, score_by_alpha
from cmcore.plot.studies import across_studies

__all__ = [
    "across_studies",
    "calibration_information",
    "cdf",
    "cross_validation",
    "density",
    "drivers",
    "expert_ranges",
    "item_ranges",
    "item_weights",
    "random_experts",
    "robustness",
    "score_by_alpha",
    "side_by_side",
]
