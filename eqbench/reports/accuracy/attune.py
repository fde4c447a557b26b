"""AttuneBench's scores for a prediction of a participant's answers, and its composite."""

import math
from collections.abc import Collection, Iterator, Mapping
from statistics import fmean

import numpy as np
import scipy

from eqbench.agreement.arrays import Floats
from eqbench.agreement.estimator import Values
from eqbench.reports.accuracy.answers import Answer
from eqbench.reports.accuracy.scoring import Components, averaged
from eqbench.studies.rubrics import tags
from eqbench.studies.rubrics.dimension import NOT_APPLICABLE, Dimension, Score
from eqbench.studies.rubrics.rubric import Rubric

# Each sum's terms and weights. Terms that no participant gave an answer for drop out, and the rest share the weight.
WEIGHTS = {
    "emotion": {"tag_f1": 0.5, "tag_nearness": 0.5},
    "behaviour": {"did": 0.5, "wanted": 0.5},
    "evaluation": {"behaviour": 0.5, "preference": 0.5},
    "whole_conversation": {"mood": 0.4, "closing": 0.3, "branch": 0.3},
    "score": {"emotion": 0.24, "evaluation": 0.49, "whole_conversation": 0.27},
}
# Valence and arousal of the PANAS words, as AttuneBench places them.
_POSITIVE = {
    "interested": (0.65, 0.6),
    "excited": (0.8, 0.85),
    "strong": (0.75, 0.7),
    "enthusiastic": (0.82, 0.78),
    "proud": (0.85, 0.65),
    "alert": (0.7, 0.75),
    "inspired": (0.9, 0.7),
    "determined": (0.78, 0.72),
    "attentive": (0.68, 0.6),
    "active": (0.72, 0.8),
}
_NEGATIVE = {
    "distressed": (0.125, 0.75),
    "upset": (0.167, 0.65),
    "guilty": (0.15, 0.6),
    "scared": (0.083, 0.82),
    "hostile": (0.2, 0.7),
    "irritable": (0.22, 0.68),
    "ashamed": (0.13, 0.62),
    "nervous": (0.188, 0.72),
    "jittery": (0.196, 0.788),
    "afraid": (0.073, 0.84),
}
_COORDINATES = _POSITIVE | _NEGATIVE


def score_answer(rubric: Rubric, right: Answer, given: Answer) -> Components:
    """Scores each component from 0 to 1. A question that the participant found not applicable is left out."""
    answered = (rubric.dimension(key) for key in given if right.get(key, NOT_APPLICABLE) != NOT_APPLICABLE)
    components = averaged(_score_question(asked, right[asked.key], given[asked.key]) for asked in answered)
    gains = list(_mood_gains(rubric, right, given))
    return components | ({"mood": (fmean(gains) + 1) / 2} if gains else {})


def _score_question(dimension: Dimension, right: Score, given: Score) -> Components:
    if not dimension.part or dimension.part.startswith("mood"):
        return {}
    if dimension.tags:
        true, predicted = tags.read(right).keys(), tags.read(tags.NONE if given == NOT_APPLICABLE else given).keys()
        f1 = 2 * len(true & predicted) / (len(true) + len(predicted)) if true or predicted else 1.0
        return (
            {"tag_f1": f1, "tag_nearness": _nearness(true, predicted)} if dimension.part == "shift" else {"closing": f1}
        )
    if scale := dimension.scale:
        error = 1.0 if isinstance(given, str) else abs(float(right) - given) / (scale.max - scale.min)
        return {dimension.part: 1 - error}
    # What did not apply did not happen.
    return {dimension.part: float(right == ("no" if given == NOT_APPLICABLE else given))}


def _nearness(true: Collection[str], predicted: Collection[str]) -> float:
    """Pairs the two sets' tags by closeness in valence and arousal. A tag left over earns nothing."""
    if not (true and predicted):
        return float(not true and not predicted)
    closeness = np.array([[_closeness(first, second) for second in predicted] for first in true])
    matched = scipy.optimize.linear_sum_assignment(closeness, maximize=True)
    return float(closeness[matched].sum() / max(closeness.shape))


def _closeness(first: str, second: str) -> float:
    if first in _COORDINATES and second in _COORDINATES:
        return 1 - math.dist(_COORDINATES[first], _COORDINATES[second]) / math.sqrt(2)
    return float(first == second)


def before_of(key: str) -> str:
    return key.replace("after", "before", 1)


def _mood_gains(rubric: Rubric, right: Answer, given: Answer) -> Iterator[float]:
    """Yields the share of the change in total affect that was foreseen, from -1 to 1: positive, and negative."""
    totals: dict[bool, Floats] = {}
    for dimension in rubric.dimensions:
        scores = [right.get(before_of(dimension.key)), right.get(dimension.key), given.get(dimension.key)]
        if dimension.part == "mood_after" and all(isinstance(score, int | float) for score in scores):
            affect = dimension.key.removeprefix("after_") in _NEGATIVE
            totals[affect] = totals.get(affect, 0) + np.array(scores, dtype=np.float64)
    # With no change there is nothing to gain over predicting none.
    return (
        max(-1, 1 - abs(after - predicted) / abs(after - before))
        for before, after, predicted in totals.values()
        if after != before
    )


def combine(means: Mapping[str, Floats]) -> Values:
    """Returns the components, the parts and the composite (as "score"), in percent."""
    figures = {name: 100 * values for name, values in means.items()}
    for name, terms in WEIGHTS.items():
        if present := {term: weight for term, weight in terms.items() if term in figures}:
            figures[name] = np.average([figures[term] for term in present], axis=0, weights=list(present.values()))
    return figures
