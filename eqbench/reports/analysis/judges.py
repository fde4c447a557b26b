"""Each judge against people, against itself and against the other judges, on one dimension."""

from dataclasses import field
from itertools import combinations
from typing import Any

import numpy as np

from eqbench.agreement import Figure, Resampling, Scores, alt_test, compare_judge, matching
from eqbench.agreement.arrays import Floats, on_both
from eqbench.agreement.association import correlation
from eqbench.agreement.kappa import kappas_of_runs
from eqbench.agreement.raters import count_cutoff
from eqbench.agreement.scores import NUMERIC_ONLY, is_continuous
from eqbench.reports.analysis.answers import JudgeAnswers
from eqbench.reports.analysis.bins import Bins
from eqbench.reports.analysis.data import DimensionData, JudgeScores, usual_alpha
from eqbench.reports.analysis.people import MIN_SHARED_ITEMS, MOST_PAIRS, applicability
from eqbench.reports.analysis.steps import NextStep
from eqbench.reports.datasets.coding import as_score
from eqbench.reports.datasets.coverage import Answered
from eqbench.reports.parts import key_of
from eqbench.reports.results import JsonFigure, Result
from eqbench.studies.rubrics.dimension import Score


class JudgeKappa(Result):
    consensus: JsonFigure
    raters: dict[str, JsonFigure]


class ConstantJudge(Result):
    score: Score | None
    winning_rate: float | None
    advantage_probability: float | None
    passed: bool | None


class AltTestResult(Result):
    winning_rate: float | None
    advantage_probability: float | None
    passed: bool | None
    constant_judge: ConstantJudge
    epsilon: float
    tested: int
    untested: int
    reason: str | None


class LengthEffect(Result):
    """Each figure is Spearman's rho with the length of the replies."""

    error: JsonFigure
    size_of_error: JsonFigure


class RepeatAgreement(Result):
    items: int
    alpha: JsonFigure
    raw: JsonFigure


class JudgeNotApplicable(Result):
    count: int
    agreement: JsonFigure


class CalibrationPoint(Result):
    judge: float
    people: float
    items: int


class JudgePrediction(Result):
    """Covers all the `items` that a person scored too, even if only one did. See `agreement.prediction`."""

    items: int
    correlation: JsonFigure
    error: JsonFigure
    constant_error: JsonFigure
    gain: JsonFigure


class JudgeResult(JudgeAnswers):
    """`partial` is None for a judge that scored all that it should. `next_step` is the step for this judge alone.

    `confusion`, `histogram` and `calibration` cover the items that people scored too, and `confusion` has a row for
    each of the judge's bins.
    """

    next_step: NextStep | None = field(default=None, kw_only=True)
    partial: Answered | None
    prediction: JudgePrediction
    mae: JsonFigure
    pearson: JsonFigure
    spearman: JsonFigure
    kendall: JsonFigure
    kappa: JudgeKappa
    alt_test: AltTestResult
    length: LengthEffect
    repeats: RepeatAgreement
    not_applicable: JudgeNotApplicable | None
    failed_calls: int
    confusion: list[list[int]] | None
    histogram: list[int]
    calibration: list[CalibrationPoint]


class JudgeLead(Result):
    items: int
    agreement: JsonFigure
    rescaled: JsonFigure


class JudgePair(Result):
    judges: list[str]
    items: int
    kappa: JsonFigure
    difference: JsonFigure
    mae: JsonFigure
    pearson: JsonFigure
    spearman: JsonFigure
    kendall: JsonFigure
    lead: JudgeLead


class AmongJudges(Result):
    alpha: JsonFigure
    pairs: list[JudgePair]


def against_people(
    data: DimensionData, judge: JudgeScores, answers: JudgeAnswers, partial: Answered | None
) -> JudgeResult:
    parts, key = data.dataset.parts, key_of(data.key_with(judge), answers.order, partial)
    repeats = parts.get("repeats", key_of(data.key, judge.key), lambda: _repeats(data, judge.readings))
    return parts.get("judge", key, lambda: _against_people(data, judge, answers, partial, repeats))


def _against_people(
    data: DimensionData, judge: JudgeScores, answers: JudgeAnswers, partial: Answered | None, repeats: RepeatAgreement
) -> JudgeResult:
    scores, means = on_both(judge.scores, data.people.means)
    answers_and_errors: dict[str, Any] = vars(answers) | data.errors(scores, means)
    return JudgeResult(
        **answers_and_errors,
        partial=partial,
        prediction=JudgePrediction(len(scores), **vars(data.prediction(judge))),
        kappa=_kappa(data, judge.scores),
        alt_test=_alt_test(data, judge.scores),
        length=_length(data, judge.scores),
        repeats=repeats,
        not_applicable=_not_applicable(data, judge) if data.dimension.not_applicable else None,
        failed_calls=int(judge.answers.failed.sum()),
        confusion=None if data.people.are_sets else _confusion(data, judge.scores),
        histogram=data.bins.histogram(scores),
        calibration=[] if data.people.nominal else _calibration(data, scores, means),
    )


def _kappa(data: DimensionData, scores: Floats) -> JudgeKappa:
    people = data.people
    both = people.in_raters_order[~np.isnan(scores)[people.item[people.in_raters_order]]]
    loads = np.bincount(people.rater[both])
    is_shown = loads >= count_cutoff(loads, MIN_SHARED_ITEMS, MOST_PAIRS)
    shown, raters = both[is_shown.repeat(loads)], np.flatnonzero(is_shown).tolist()
    kappas = kappas_of_runs(scores[people.item[shown]], people.value[shown], loads[is_shown], data.kappa_weights)
    by_rater = {data.name_of(rater): data.analytic(kappa) for rater, kappa in zip(raters, kappas, strict=True)}
    return JudgeKappa(data.kappa(scores, people.consensus), by_rater)


def _alt_test(data: DimensionData, scores: Floats) -> AltTestResult:
    test = alt_test(data.people, scores, epsilon=data.epsilon)
    judge, constant = (
        (side.winning_rate, side.advantage_probability, side.passed) for side in (test.judge, test.constant)
    )
    answer = None if test.constant_value is None else as_score(test.constant_value, data.dimension)
    return AltTestResult(
        *judge, ConstantJudge(answer, *constant), data.epsilon, test.tested, test.untested, test.reason
    )


def _length(data: DimensionData, scores: Floats) -> LengthEffect:
    people, words = data.people, data.dataset.reply_words
    if np.isnan(words).all():
        return LengthEffect(unknown := Figure.undefined("the replies' lengths are not known"), unknown)
    if people.nominal:
        mismatches = data.share_disagreeing(scores)
        signed, size = Figure.undefined(NUMERIC_ONLY), np.where(np.isnan(scores + people.means), np.nan, mismatches)
    else:
        error = (scores - people.means).round(9)
        signed, size = correlation(words, error, "spearman"), np.abs(error)
    return LengthEffect(data.analytic(signed), data.analytic(correlation(words, size, "spearman")))


def _repeats(data: DimensionData, readings: Scores) -> RepeatAgreement:
    if not (repeated := readings.paired.n_items):
        return RepeatAgreement(0, undefined := Figure.undefined("the judge scored no item twice"), undefined)
    raw = matching(readings, max(2, int(np.ptp(readings.value)) + 1)).raw
    return RepeatAgreement(repeated, usual_alpha(readings, Resampling()), data.analytic(raw))


def _not_applicable(data: DimensionData, judge: JudgeScores) -> JudgeNotApplicable:
    scores = applicability(data, judge.answers.readings_as_raters())
    comparison = compare_judge(applicability(data, data.human_answers), scores.as_one_judge, data.resampling)
    return JudgeNotApplicable(int(scores.value.sum()), comparison.agreement)


def _confusion(data: DimensionData, scores: Floats) -> list[list[int]]:
    people, size = data.people, len(data.bins.labels)
    both = ~np.isnan(scores)[people.item]
    judge, human = data.bins.index(scores)[people.item[both]], data.bins.index(people.domain)[people.codes[both]]
    return list(np.bincount(judge * size + human, minlength=size**2).reshape(size, size).tolist())


def _calibration(data: DimensionData, scores: Floats, means: Floats) -> list[CalibrationPoint]:
    # A judge's probabilities deserve more than two points, even where people answer 0 or 1.
    is_finer = len(data.bins.labels) == 2 and is_continuous(np.unique(scores))
    bins = (Bins.of(data.dimension, scores) if is_finer else data.bins).index(scores)
    by_bin = zip(*(np.bincount(bins, values).tolist() for values in (scores, means, None)), strict=True)
    return [CalibrationPoint(judge / items, people / items, items) for judge, people, items in by_bin if items]


def _between(data: DimensionData, names: tuple[str, str]) -> dict[str, Any]:
    scores = on_both(*(data.judges[name].scores for name in names))
    return {"items": len(scores[0]), "kappa": data.kappa(*scores), **data.association(*scores)}


def among_judges(data: DimensionData) -> AmongJudges | None:
    """Only which judge leads depends on people's ratings."""
    if len(judges := data.active_judges) < 2:
        return None
    parts, keys = data.dataset.parts, {(a, b): judges[a].key + judges[b].key for a, b in combinations(judges, 2)}
    alone, with_people = ({both: start + key for both, key in keys.items()} for start in (data.key, data.peoples_key))
    figures = parts.each("pair of judges", alone, lambda missing: [_between(data, both) for both in missing])
    leads = parts.each("lead", with_people, data.leads)
    pairs = [JudgePair(list(both), **figures[both], lead=JudgeLead(**vars(leads[both]))) for both in keys]
    # A calibrated judge would only agree with its source.
    plain = [name for name in judges if name not in data.dataset.calibrated_judges] or list(judges)
    key = key_of(data.key, *(judges[name].key for name in plain))
    return AmongJudges(parts.get("all judges", key, lambda: usual_alpha(data.as_raters(plain), Resampling())), pairs)
