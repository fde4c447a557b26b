"""Each model's capabilities, families, composite, confidence and rank."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from django.db.models import QuerySet

from eqbench.agreement import Figure
from eqbench.errors import Refusal
from eqbench.reports.cache import Available
from eqbench.reports.leaderboard.study import LEADERBOARD
from eqbench.reports.profile.config import Capability, Config, Source
from eqbench.reports.profile.evidence import PARTIAL, StudyScore, against_right_answers, as_rated
from eqbench.reports.results import JsonFigure, Result
from eqbench.reports.study_report import PSEUDONYMOUS
from eqbench.studies.models import Study
from eqbench.words import listed

LEAST_CONFIDENCE = 5
NO_EVIDENCE = "there is no evidence that counts"


class ModelProfile(Result):
    composite: JsonFigure
    confidence: float
    unranked_because: str | None
    capabilities: dict[str, JsonFigure]
    families: dict[str, JsonFigure]
    simulated: bool
    evidence: list[StudyScore]
    rank: int | None = None


class Profiles(Result):
    models: dict[str, ModelProfile]
    families: dict[str, float]
    notes: list[str]


def profiles(config: Config, studies: QuerySet[Study], *, wait: bool = True) -> Profiles:
    """Reads only `studies`. Without `wait`, a large study's last figures stand in while new ones are computed."""
    by_model, notes = defaultdict[str, dict[Source, StudyScore]](dict), []
    for source in config.evidence:
        if not (study := studies.filter(name=source.study).first()):
            notes.append(f"Left out: {source.study}, which does not exist or is not yours to read.")
            continue
        scores, is_pending = _study_scores(source, study, wait)
        notes += [f"The figures of {source.study} are being brought up to date."] * is_pending
        for name, score in scores.items():
            if source in by_model[model := config.name_of(name)]:
                raise Refusal(f"{source.study} has two models that the aliases both call {model}.")
            by_model[model][source] = score
    models = {name: _profile(config, list(scores.values())) for name, scores in sorted(by_model.items())}
    ranked = {name: profile.composite.value or 0 for name, profile in models.items() if not profile.unranked_because}
    for name, value in ranked.items():
        models[name] = replace(models[name], rank=1 + sum(other > value for other in ranked.values()))
    bases = {frozenset((row.study, row.dimension) for row in models[name].evidence if row.counts) for name in ranked}
    if len(bases) > 1:
        notes.append("The ranked models do not all have the same evidence, and studies differ in how hard they are.")
    ordered = sorted(models.items(), key=lambda entry: (entry[1].rank or math.inf, -entry[1].confidence))
    return Profiles(dict(ordered), config.families, list(dict.fromkeys(notes)))


def _study_scores(source: Source, study: Study, wait: bool) -> tuple[dict[str, StudyScore], bool]:
    """Returns each model's score in a study, and whether those are out of date."""
    main = Available(PSEUDONYMOUS.current(study)) if wait else PSEUDONYMOUS.available(study)
    if not study.design.has_judges:
        accuracy = main.result and main.result.accuracy
        return against_right_answers(source, accuracy) if accuracy else {}, main.pending
    ranked = Available(LEADERBOARD.current(study)) if wait else LEADERBOARD.available(study)
    scores = as_rated(source, main.result, ranked.result) if main.result and ranked.result else {}
    return scores, main.pending or ranked.pending


def _profile(config: Config, evidence: list[StudyScore]) -> ModelProfile:
    counted = [row for row in evidence if row.counts]
    confidence = 100 * sum(
        _share(config, row, config.evidence) * row.items / (row.items + row.half_at) for row in counted
    )
    composite = _weighted([replace(row, weight=_share(config, row, counted)) for row in counted])
    why_not = f"its confidence is under {LEAST_CONFIDENCE}%" if confidence < LEAST_CONFIDENCE else None
    if missing := [family for family in config.families if not any(row.family == family for row in counted)]:
        composite = Figure.undefined(why_not := f"no evidence counts in {listed(missing)}")
    if partial := [row.study for row in evidence if row.basis == PARTIAL]:
        why_not = f"its results in {listed(dict.fromkeys(partial))} are partial"
    capabilities = {
        name: _weighted([row for row in counted if row.capability == name]) for name in get_args(Capability)
    }
    families = {name: _weighted([row for row in counted if row.family == name]) for name in config.families}
    simulated = any(row.simulated for row in evidence)
    return ModelProfile(composite, confidence, why_not, capabilities, families, simulated, evidence)


def _share(config: Config, row: StudyScore, among: Sequence[Source | StudyScore]) -> float:
    """Multiplies the row's share of its family's weight by that family's share of all families' weight."""
    within = row.weight / sum(other.weight for other in among if other.family == row.family)
    return within * config.families[row.family] / sum(config.families.values())


def _weighted(rows: Sequence[StudyScore]) -> Figure:
    """Takes a weighted mean. Studies are independent, so their margins add in squares, and within a study in full."""
    if not (total := sum(row.weight for row in rows)):
        return Figure.undefined(NO_EVIDENCE)
    value, margins, without_interval = 0.0, defaultdict[str, list[float]](lambda: [0, 0]), []
    for row in rows:
        score, share = row.score, row.weight / total
        assert score.value is not None
        value += share * score.value
        if score.low is None or score.high is None:
            without_interval.append(row.study)
        else:
            margins[row.study][0] += share * (score.value - score.low)
            margins[row.study][1] += share * (score.high - score.value)
    if without_interval:
        return Figure(value, reason=f"no interval, as {without_interval[0]} gives none")
    below, above = (math.hypot(*side) for side in zip(*margins.values(), strict=True))
    return Figure(value, value - below, value + above)


def only(result: Profiles, model: str) -> Profiles:
    if model not in result.models:
        known = ", ".join(result.models) or "none"
        raise Refusal(f"No study of the profile has a model named {model}. There are: {known}.")
    return replace(result, models={model: result.models[model]})
