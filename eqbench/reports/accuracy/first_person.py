"""A first-person study: the participants' answers beside outside people's and models' predictions of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, median_low

import numpy as np

from eqbench.agreement.means import mean_figures
from eqbench.reports.accuracy import attune
from eqbench.reports.accuracy.answers import Answers, Given, Side
from eqbench.reports.accuracy.scoring import Marking, sides_of
from eqbench.reports.analysis import Report
from eqbench.studies.rubrics import tags
from eqbench.studies.rubrics.dimension import NOT_APPLICABLE, Dimension, Score


def on_conversations(answers: Answers) -> Report:
    rubric, own = answers.study.rubric, _by_dimension(item.right for item in answers.items.values())
    usual = {key: _most_usual(rubric.dimension(key), scores) for key, scores in own.items()}
    baseline = {
        pk: attune.mark(rubric, item.right, _trivial(item.right, usual, answers)) for pk, item in answers.items.items()
    }
    marking = Marking(
        answers,
        lambda item, given: attune.mark(rubric, item.right, given),
        baseline,
        attune.combine,
        "conversations",
        answers.study.analysis.thresholds.max_failure_rate,
    )
    return {
        "kind": "first_person",
        **sides_of(marking),
        "questions": _questions(answers, own),
        "chat_models": _chat_models(answers),
    }


def _by_dimension(ratings: Iterable[Given]) -> dict[str, list[Score]]:
    scores = defaultdict(list)
    for key, score in (entry for given in ratings for entry in given.items() if entry[1] != NOT_APPLICABLE):
        scores[key].append(score)
    return scores


def _most_usual(dimension: Dimension, scores: Sequence[Score]) -> Score:
    if dimension.scale:
        return median_low(map(float, scores))
    counts = Counter(tags.written(dict.fromkeys(tags.read(one))) if dimension.tags else one for one in scores)
    return min(counts, key=lambda one: (-counts[one], one))


def _trivial(right: Given, usual: Given, answers: Answers) -> Given:
    """Reads nothing: the same answer on every item, and no change of mood."""
    moods = (one.key for one in answers.study.rubric.dimensions if one.part == "mood_after")
    return usual | {key: right[attune.before_of(key)] for key in moods if attune.before_of(key) in right}


def _questions(answers: Answers, own: dict[str, list[Score]]) -> Report:
    """What each side said, over all that it answered."""

    def said(side: Side) -> dict[str, list[Score]]:
        return _by_dimension(one for given in side.given.values() for one in given)

    people, models = said(answers.people), {name: said(side) for name, side in answers.models.items()}
    return {
        one.key: {
            "label": f"{one.label}, after" if one.part == "mood_after" else one.label,
            "participants": _summary(one, own[one.key]),
            "people": _summary(one, people[one.key]),
            "models": {name: _summary(one, scores[one.key]) for name, scores in models.items()},
        }
        for one in answers.study.rubric.dimensions
        if own.get(one.key) and one.part != "mood_before"
    }


def _summary(dimension: Dimension, scores: Sequence[Score]) -> Report | None:
    if not scores:
        return None
    if dimension.scale:
        return {"answers": len(scores), "mean": fmean(map(float, scores))}
    counts = Counter(tag for one in scores for tag in (tags.read(one) or [tags.NONE] if dimension.tags else [one]))
    options = dimension.choices or (*dimension.tags, tags.NONE)
    return {"answers": len(scores), "shares": {one: counts[one] / len(scores) for one in options}}


def _chat_models(answers: Answers) -> Report:
    """What participants made of the model that they talked with."""
    branches, rows = [one for one in answers.study.rubric.dimensions if one.part == "branch"], defaultdict(list)
    for item in answers.items.values():
        scores = [score if isinstance(score := item.right.get(one.key), int) else np.nan for one in branches]
        if item.model and not np.isnan(scores).all():
            rows[item.model].append(scores)

    def figures(table: list[list[float]]) -> Report:
        columns = {one.label: column for one, column in zip(branches, np.array(table, dtype=np.float64).T, strict=True)}
        found = mean_figures(columns, np.arange(len(table)), noun="conversations")
        return {"conversations": len(table), "branches": {name: one.as_json() for name, one in found.items()}}

    return {model: figures(table) for model, table in sorted(rows.items())}
