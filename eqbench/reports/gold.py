"""Gold labels: one value from people's scores on an item and dimension. Judges have no say."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from eqbench.studies.rubric import Dimension, Score


@dataclass(frozen=True)
class Label:
    """`spread` is the standard deviation on a scale, and on choices the share outside the largest group.

    One rating has none.
    """

    value: Score | None
    status: Literal["resolved", "unresolved"]
    method: Literal["median", "majority"]
    n_ratings: int
    spread: float | None


def gold_label(dimension: Dimension, scores: Sequence[Score]) -> Label:
    numbers = [score for score in scores if not isinstance(score, str)]
    if dimension.scale and 2 * len(numbers) > len(scores):
        median, mean = statistics.median(numbers), statistics.fmean(numbers)
        squares = sum((number - mean) ** 2 for number in numbers)
        spread = round(math.sqrt(squares / (len(numbers) - 1)), 4) if len(numbers) > 1 else None
        return Label(int(median) if median == int(median) else median, "resolved", "median", len(numbers), spread)
    # On a scale, what is left to decide is whether the question applies at all.
    votes = Counter(score if isinstance(score, str) else "applies" for score in scores).most_common()
    (winner, most), tied = votes[0], len(votes) > 1 and votes[0][1] == votes[1][1]
    spread = round(1 - most / len(scores), 4) if len(scores) > 1 else None
    return Label(None if tied else winner, "unresolved" if tied else "resolved", "majority", len(scores), spread)
