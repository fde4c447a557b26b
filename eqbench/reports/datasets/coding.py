"""Scores as the numbers that a dataset holds, and back."""

import numpy as np

from eqbench.agreement.arrays import Floats
from eqbench.studies.rubrics import tags
from eqbench.studies.rubrics.dimension import NOT_APPLICABLE, Dimension, Score


def as_number(score: Score, dimension: Dimension) -> float:
    """A choice is its index in the rubric's list, and a set of tags has a bit for each."""
    if not isinstance(score, str):
        return score
    if dimension.tags and score != NOT_APPLICABLE:
        return sum(1 << dimension.tags.index(tag) for tag in tags.read(score))
    return np.nan if score == NOT_APPLICABLE else dimension.choices.index(score)


def intensity_keys(dimension: Dimension) -> dict[str, str]:
    """Maps each tag to the key of a further column, which has the intensities given to it."""
    return {tag: f"{dimension.key}:{tag}" for tag in dimension.tags if dimension.intensity}


def intensities(score: Score | None, dimension: Dimension) -> dict[str, int]:
    """Returns an answer's intensities, by the keys of their columns."""
    given = tags.read(score) if score and score != NOT_APPLICABLE else {}
    return {f"{dimension.key}:{tag}": intensity for tag, intensity in given.items() if intensity is not None}


def as_score(number: float, dimension: Dimension) -> Score:
    if np.isnan(number):
        return NOT_APPLICABLE
    if dimension.tags:
        return tags.written({tag: None for bit, tag in enumerate(dimension.tags) if int(number) >> bit & 1})
    if dimension.choices:
        return dimension.choices[int(number)]
    return int(number) if number == int(number) else float(number)


def shares_for_a(numbers: Floats, dimension: Dimension) -> Floats:
    """Returns side A's share of each win, with a half for a tie, and NaN where there is no score."""
    if dimension.scale:
        return 0.5 + numbers / (2 * dimension.scale.max)
    shares = np.array([*map(dimension.share_for_a, dimension.choices), np.nan], dtype=np.float64)
    return shares[np.nan_to_num(numbers, nan=-1).astype(np.int64)]


def from_shares(shares: Floats, dimension: Dimension) -> Floats:
    """Turns side A's shares back into scores. On choices, any lead is a win."""
    if dimension.scale:
        return ((shares - 0.5) * 2 * dimension.scale.max).round(9)
    leans = np.sign((shares - 0.5).round(9))
    options = np.sign(shares_for_a(np.arange(len(dimension.choices), dtype=np.float64), dimension) - 0.5)
    return np.select([leans == lean for lean in options], list(range(len(options))), np.nan)


def mirrored(numbers: Floats, dimension: Dimension) -> Floats:
    return from_shares(1 - shares_for_a(numbers, dimension), dimension)
