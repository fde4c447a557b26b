"""Flags raters who may not be taking care. No judge's score plays a part."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from scipy import special

from eqbench.agreement.arrays import Floats, Ints, Mask, divide, tally
from eqbench.agreement.figure import Figure
from eqbench.agreement.scores import Scores

MIN_ITEMS = 8
# Faster than skimming.
WORDS_A_SECOND, SECONDS_A_QUESTION = 10, 0.5
MIN_TIMED_ITEMS = 3
SAME_ANSWER_SHARE = 0.8
# What Prolific asks for before a rejection.
FAILED_ATTENTION_CHECKS = 2
UNLIKELY = 0.005
STANDARD_ERRORS = 2.5
FLAGS = {
    "known_answers": "misses known answers",
    "attention": "failed attention checks",
    "agreement": "disagrees with the others",
    "speed": "too fast",
    "straight_lining": "straight-lining",
    "skips": "skips most items",
}


@dataclass
class RaterActivity:
    """Holds what the queue saw of a rater. `timed` has each item's active seconds, words and questions."""

    known_right: int = 0
    known_asked: int = 0
    attention_failed: int = 0
    attention_asked: int = 0
    skipped: int = 0
    timed: list[tuple[float, int, int]] = field(default_factory=list)


@dataclass(frozen=True)
class Screening:
    accuracy: Figure
    agreement: Figure
    words_a_minute: Figure
    same_answers: Figure
    flags: list[str]


def screen(
    dimensions: Sequence[Scores], activities: Sequence[RaterActivity], *, as_given: Sequence[Scores] = ()
) -> list[Screening]:
    """Screens each rater in `activities`. The dimensions must number their items and raters alike.

    `as_given` is for straight-lining, where there are more answers, or they stood otherwise on the screen.
    """
    size = len(activities)
    answers, scales = _answer_table(dimensions, size)[1], np.array([not scores.nominal for scores in dimensions])
    agreement, disagrees = _agreement(dimensions, size, _independent_dimensions(answers[:, scales]) + (~scales).sum())
    ratings, answers = _answer_table(as_given or dimensions, size)
    same, straight = _straight_lining(answers, scales, ratings % max(1, size), size)
    # Capped, so that one slip is no flag where the answers are obvious.
    asked = sum(activity.known_asked for activity in activities)
    usual_accuracy = min(0.9, sum(activity.known_right for activity in activities) / max(1, asked))
    results = []
    for at, activity in enumerate(activities):
        seconds, words, questions = np.array(activity.timed, dtype=np.float64).reshape(-1, 3).T
        hurried = seconds < words / WORDS_A_SECOND + questions * SECONDS_A_QUESTION
        raised = {
            "known_answers": special.bdtr(activity.known_right, activity.known_asked, usual_accuracy) < UNLIKELY,
            "attention": activity.attention_failed >= FAILED_ATTENTION_CHECKS,
            "agreement": disagrees[at],
            "speed": len(seconds) >= MIN_TIMED_ITEMS and hurried.mean() > 0.5,
            "straight_lining": straight[at],
            "skips": activity.skipped >= MIN_TIMED_ITEMS and activity.skipped > len(seconds),
        }
        accuracy, speed = Figure.undefined("no hidden item yet"), Figure.undefined("not timed")
        if activity.known_asked:
            accuracy = Figure(activity.known_right / activity.known_asked)
        if activity.timed:
            speed = Figure(float(np.median(60 * words / np.maximum(seconds, 0.1))))
        results.append(Screening(accuracy, agreement[at], speed, same[at], [flag for flag in FLAGS if raised[flag]]))
    return results


def _answer_table(dimensions: Sequence[Scores], size: int) -> tuple[Ints, Floats]:
    """Returns a number for each rating, and a table of ratings by dimensions."""
    numbers = [scores.item * size + scores.rater for scores in dimensions]
    ratings = np.unique(np.concatenate(numbers))
    answers = np.full((len(ratings), len(dimensions)), np.nan)
    for column, (scores, own) in enumerate(zip(dimensions, numbers, strict=True)):
        answers[np.searchsorted(ratings, own), column] = scores.value
    return ratings, answers


def _independent_dimensions(answers: Floats) -> float:
    """Estimates how many independent questions a rating is worth, given that its answers correlate."""
    asked = (~np.isnan(answers)).sum(axis=1)
    if not asked.any():
        return 0
    squares = []
    for x, y in combinations(answers.T, 2):
        both = ~np.isnan(x + y)
        if both.sum() > 2 and x[both].std() and y[both].std():
            squares.append(np.corrcoef(x[both], y[both])[0, 1] ** 2)
    count = float(asked[asked > 0].mean())
    return count / (1 + (count - 1) * float(np.mean(squares or [1])))


def _agreement(dimensions: Sequence[Scores], size: int, worth: float) -> tuple[list[Figure], list[bool]]:
    """Correlates each rater with the others' mean, pooled over dimensions. Leniency does not lower it."""
    sums, shared = np.zeros((3, size)), [np.empty(0, dtype=np.int64)]
    for scores in dimensions:
        scores = scores.where(scores.counts[scores.item] >= 2)
        if not len(scores.value) or not np.ptp(scores.value):
            continue
        shared.append(scores.item * size + scores.rater)
        columns = [1.0 * (scores.value == choice) for choice in scores.domain] if scores.nominal else [scores.value]
        variance = sum(column.var() for column in columns)
        loads = np.maximum(1, np.bincount(scores.rater, minlength=size))
        for own in columns:
            others = (scores.sum_by_item(own)[scores.item] - own) / (scores.counts[scores.item] - 1)
            x, y = (side - (np.bincount(scores.rater, side, size) / loads)[scores.rater] for side in (own, others))
            sums += np.array([np.bincount(scores.rater, product, size) for product in (x * y, x * x, y * y)]) / variance
    items = np.bincount(np.unique(np.concatenate(shared)) % max(1, size), minlength=size)
    known = (items >= MIN_ITEMS) & (sums[1] > 1e-9) & (sums[2] > 1e-9)
    r = divide(sums[0], np.sqrt(sums[1] * sums[2]), known)
    usual = float(np.median(r[known])) if known.any() else 0
    z_gap = np.arctanh(min(usual, 0.99)) - np.arctanh(np.clip(r, -0.99, 0.99))
    shortfall = z_gap * np.sqrt(np.maximum(0, items - 3) * worth)
    reasons = np.where(items < MIN_ITEMS, f"under {MIN_ITEMS} items shared with others", "the scores never vary")
    figures = [Figure(float(r[at])) if known[at] else Figure.undefined(str(reasons[at])) for at in range(size)]
    return figures, ((r < usual / 2) & (shortfall > STANDARD_ERRORS)).tolist()


def _straight_lining(answers: Floats, scales: Mask, rater: Ints, size: int) -> tuple[list[Figure], list[bool]]:
    """Measures the share of a rater's items with one score throughout, or of answers that are their usual one."""
    loads, on_scales = np.bincount(rater, minlength=size), answers[:, scales]
    flat = (~np.isnan(on_scales)).sum(axis=1) >= 3
    highest = np.nanmax(on_scales[flat], axis=1, initial=-np.inf)
    flat[flat] = highest == np.nanmin(on_scales[flat], axis=1, initial=np.inf)
    usual, given = np.zeros(size), np.zeros(size)
    for column in answers.T:
        if (answered := ~np.isnan(column)).any():
            values, codes = np.unique(column[answered], return_inverse=True)
            table = tally(rater[answered], codes, (size, len(values)))
            repeated = table.sum(axis=1) >= 3
            usual += table.max(axis=1).toarray() * repeated
            given += table.sum(axis=1) * repeated
    shares = np.array([np.bincount(rater, flat, size) / np.maximum(1, loads), usual / np.maximum(1, given)])
    enough = loads >= MIN_ITEMS
    # Where the items really are alike, honest people repeat themselves too.
    typical = np.median(shares[:, enough], axis=1, keepdims=True) if enough.any() else 0
    raised = enough & ((shares >= SAME_ANSWER_SHARE) & (1 - shares < (1 - typical) / 4)).any(axis=0)
    too_few = Figure.undefined(f"under {MIN_ITEMS} items")
    return [Figure(float(shares[:, at].max())) if enough[at] else too_few for at in range(size)], raised.tolist()
