"""A first-person study: the participants' answers beside outside people's and models' predictions of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from statistics import fmean, median_low

import numpy as np

from eqbench.agreement.means import mean_figures
from eqbench.reports.accuracy import attune
from eqbench.reports.accuracy.answers import Answer, Answers, KeyedItem
from eqbench.reports.accuracy.scoring import Components, Scorer
from eqbench.reports.results.accuracy import Accuracy, AnswerSummary, ChatModelScores, QuestionSummary
from eqbench.studies.rubrics import tags
from eqbench.studies.rubrics.dimension import NOT_APPLICABLE, Dimension, Score


def on_conversations(answers: Answers) -> Accuracy:
    rubric, participants = answers.study.rubric, _by_dimension(item.right for item in answers.items.values())
    usual = {key: _most_usual(rubric.dimension(key), scores) for key, scores in participants.items()}

    def score(item: KeyedItem, given: Answer) -> Components:
        return attune.score_answer(rubric, item.right, given)

    baseline = {pk: score(item, _baseline_answer(item.right, usual, answers)) for pk, item in answers.items.items()}
    limit = answers.study.analysis.thresholds.max_failure_rate
    accuracy = Scorer(answers, score, baseline, attune.combine, "conversations", limit).accuracy("first_person")
    return replace(accuracy, questions=_questions(answers, participants), chat_models=_chat_models(answers))


def _by_dimension(ratings: Iterable[Answer]) -> dict[str, list[Score]]:
    scores = defaultdict(list)
    for key, score in (entry for given in ratings for entry in given.items() if entry[1] != NOT_APPLICABLE):
        scores[key].append(score)
    return scores


def _most_usual(dimension: Dimension, scores: Sequence[Score]) -> Score:
    if dimension.scale:
        return median_low(map(float, scores))
    counts = Counter(tags.written(dict.fromkeys(tags.read(score))) if dimension.tags else score for score in scores)
    return min(counts, key=lambda score: (-counts[score], score))


def _baseline_answer(right: Answer, usual: Answer, answers: Answers) -> Answer:
    """Answers without reading anything: the same on every item, and with no change of mood."""
    moods = (dimension.key for dimension in answers.study.rubric.dimensions if dimension.part == "mood_after")
    return usual | {key: right[attune.before_of(key)] for key in moods if attune.before_of(key) in right}


def _questions(answers: Answers, participants: dict[str, list[Score]]) -> dict[str, QuestionSummary]:
    """Summarises each respondent's answers to each question, over all the items that it answered."""
    people, questions = _by_dimension(chain(*answers.people.given.values())), {}
    models = {name: _by_dimension(chain(*model.given.values())) for name, model in answers.models.items()}
    for dimension in answers.study.rubric.dimensions:
        if dimension.part != "mood_before" and (summary := _summary(dimension, participants)):
            label = f"{dimension.label}, after" if dimension.part == "mood_after" else dimension.label
            by_model = {name: _summary(dimension, scores) for name, scores in models.items()}
            questions[dimension.key] = QuestionSummary(label, summary, _summary(dimension, people), by_model)
    return questions


def _summary(dimension: Dimension, by_dimension: dict[str, list[Score]]) -> AnswerSummary | None:
    if not (scores := by_dimension.get(dimension.key)):
        return None
    if dimension.scale:
        return AnswerSummary(len(scores), mean=fmean(map(float, scores)))
    counts = Counter(
        tag for score in scores for tag in (tags.read(score) or [tags.NONE] if dimension.tags else [score])
    )
    options = dimension.choices or (*dimension.tags, tags.NONE)
    return AnswerSummary(len(scores), shares={option: counts[option] / len(scores) for option in options})


def _chat_models(answers: Answers) -> dict[str, ChatModelScores]:
    """Averages the scores that participants gave to the model that they talked with."""
    branches = [dimension for dimension in answers.study.rubric.dimensions if dimension.part == "branch"]
    labels, rows, models = [branch.label for branch in branches], defaultdict(list), {}
    names = labels if len(set(labels)) == len(labels) else [branch.key for branch in branches]
    for item in answers.items.values():
        scores = [score if isinstance(score := item.right.get(branch.key), int) else np.nan for branch in branches]
        if item.model and not np.isnan(scores).all():
            rows[item.model].append(scores)
    for model, table in sorted(rows.items()):
        columns = dict(zip(names, np.array(table, dtype=np.float64).T, strict=True))
        models[model] = ChatModelScores(len(table), mean_figures(columns, np.arange(len(table)), noun="conversations"))
    return models
