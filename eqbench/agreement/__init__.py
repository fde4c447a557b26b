"""Agreement statistics: arrays in, frozen dataclasses out, no Django."""

from eqbench.agreement.alpha import Alpha, alpha
from eqbench.agreement.figure import Figure
from eqbench.agreement.judge import Comparison, compare_judge
from eqbench.agreement.resampling import Resampling
from eqbench.agreement.scores import Scores
from eqbench.agreement.verdict import Decision, Thresholds, Verdict, decide

__all__ = [
    "Alpha",
    "Comparison",
    "Decision",
    "Figure",
    "Resampling",
    "Scores",
    "Thresholds",
    "Verdict",
    "alpha",
    "compare_judge",
    "decide",
]
