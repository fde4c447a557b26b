"""What one study says of each model, as a score out of 100, and whether that may count."""

from scipy import special

from eqbench.agreement import Figure, Verdict
from eqbench.agreement.bradley_terry import ELO_A_LOGIT, ELO_CENTRE
from eqbench.errors import Refusal
from eqbench.reports.analysis.report import Report
from eqbench.reports.leaderboard.rankings import Ranking
from eqbench.reports.leaderboard.study import Leaderboard
from eqbench.reports.profile.config import Capability, Source
from eqbench.reports.results import JsonFigure, Result
from eqbench.reports.results.accuracy import Accuracy

DISPLAY_ONLY = "display only"


class StudyScore(Result):
    """`items` counts what the score rests on: questions, conversations or rated items."""

    study: str
    family: str
    capability: Capability
    weight: float
    dimension: str | None
    judge: str
    half_at: float
    score: JsonFigure
    basis: str
    items: int
    simulated: bool
    counts: bool


def _study_score(source: Source, score: Figure, basis: str, items: int, simulated: bool, judge: str = "") -> StudyScore:
    counts, configured = (
        basis != DISPLAY_ONLY and score.value is not None,
        vars(source.model_copy(update={"judge": judge})),
    )
    return StudyScore(**configured, score=score, basis=basis, items=items, simulated=simulated, counts=counts)


def against_right_answers(source: Source, accuracy: Accuracy) -> dict[str, StudyScore]:
    """Multiple choice is corrected for guessing, so that on either kind of test knowing nothing gives 0."""
    if source.dimension or source.judge:
        raise Refusal(f"{source.study} has right answers, so its evidence takes no dimension and no judge.")
    basis, scores = "participants' own answers" if accuracy.kind == "first_person" else "answer key", {}
    for name, model in accuracy.models.items():
        score = model.share_of_room if accuracy.kind == "choices" else model.score
        scores[name] = _study_score(source, score, basis, model.units, model.simulated or accuracy.simulated_items > 0)
    return scores


def as_rated(source: Source, report: Report, leaderboard: Leaderboard) -> dict[str, StudyScore]:
    ranking = leaderboard.dimensions.get(source.dimension) if source.dimension else leaderboard.overall
    if source.dimension and (not ranking or ranking.direction == "neither" or (ranking.reason and leaderboard.models)):
        raise Refusal(f"{source.study} has no dimension {source.dimension} with a better and a worse end.")
    if source.judge and source.judge not in report.judges:
        raise Refusal(f"{source.study} has no judge named {source.judge}.")
    if not (ranking and leaderboard.overall):
        return {}
    dimensions = [
        report.dimensions[key] for key in ([source.dimension] if source.dimension else leaderboard.overall.of)
    ]
    scale = dimensions[0].scale if source.dimension and leaderboard.unit == "mean" else None
    bounds, scores = [scale.min, scale.max] if scale else leaderboard.overall.range, {}
    validated = [
        name
        for name in ranking.judges
        if not report.provisional and all(result.judges[name].verdict == Verdict.VALIDATED for result in dimensions)
    ]
    # By name, and never by the score that they give.
    judges = sorted((name not in validated, name) for name in ranking.judges if source.judge in (None, name))
    for model in ranking.humans:
        judge = next((name for _, name in judges if ranking.judges[name][model].value is not None), "")
        figure, basis, items = _best(ranking, model, judge, judge in validated)
        if figure.value is not None:
            score = _out_of_100(figure, bounds, is_reversed=ranking.direction == "higher_is_worse")
            scores[model] = _study_score(source, score, basis, items, leaderboard.simulated, judge)
    return scores


def _best(ranking: Ranking, model: str, judge: str, is_validated: bool) -> tuple[Figure, str, int]:
    """People count only where they rated enough of the model's items for an interval."""
    people = ranking.humans[model]
    if not judge:
        return people, DISPLAY_ONLY if people.low is None else "people", people.items
    alone, corrected = ranking.judges[judge][model], ranking.corrected[judge][model]
    if people.low is not None and corrected.value is not None:
        return corrected, "judge corrected by people", max(alone.items * is_validated, people.items)
    return alone, "validated judge" if is_validated else DISPLAY_ONLY, alone.items


def _out_of_100(figure: Figure, bounds: list[int] | None, *, is_reversed: bool) -> Figure:
    """Rescales a mean between its bounds. Without any it is an Elo, and gives the chance to beat the average model."""

    def percent(value: float | None) -> float | None:
        if value is None:
            return None
        if bounds:
            share = (value - bounds[0]) / (bounds[1] - bounds[0])
        else:
            share = float(special.expit((value - ELO_CENTRE) / ELO_A_LOGIT))
        return 100 * (1 - share if is_reversed else share)

    low, high = map(percent, (figure.high, figure.low) if is_reversed else (figure.low, figure.high))
    return Figure(percent(figure.value), low, high, figure.reason)
