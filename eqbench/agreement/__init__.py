"""Computes agreement statistics from arrays, as frozen dataclasses and without Django."""

from eqbench.agreement.alpha import Alpha, alpha
from eqbench.agreement.alt import AltScore, AltTest, alt_test
from eqbench.agreement.association import Association, association
from eqbench.agreement.categorical import Matching, matching
from eqbench.agreement.figure import Figure
from eqbench.agreement.icc import Intraclass, intraclass
from eqbench.agreement.judge import Comparison, Difference, compare_judge, judge_difference
from eqbench.agreement.kappa import cohen_kappa
from eqbench.agreement.raters import RaterEffect, rater_effects
from eqbench.agreement.resampling import Resampling
from eqbench.agreement.scores import Scores
from eqbench.agreement.verdict import Decision, Thresholds, Verdict, decide

__all__ = [
    "Alpha",
    "AltScore",
    "AltTest",
    "Association",
    "Comparison",
    "Decision",
    "Difference",
    "Figure",
    "Intraclass",
    "Matching",
    "RaterEffect",
    "Resampling",
    "Scores",
    "Thresholds",
    "Verdict",
    "alpha",
    "alt_test",
    "association",
    "cohen_kappa",
    "compare_judge",
    "decide",
    "intraclass",
    "judge_difference",
    "matching",
    "rater_effects",
]
