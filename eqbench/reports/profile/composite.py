"""Each model's capabilities, families, composite, confidence and rank."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from django.db.models import QuerySet

from eqbench.agreement import Figure
from eqbench.errors import Refusal
from eqbench.reports.analysis import Report
from eqbench.reports.cache import Available
from eqbench.reports.formats.wording import listed
from eqbench.reports.leaderboard.study import LEADERBOARD
from eqbench.reports.profile.config import Capability, Config, Source
from eqbench.reports.profile.evidence import Finding, against_right_answers, as_rated
from eqbench.reports.study_report import PSEUDONYMOUS
from eqbench.studies.models import Study

LEAST_CONFIDENCE = 5
NO_EVIDENCE = "there is no evidence that counts"


def profiles(config: Config, studies: QuerySet[Study], *, waiting: bool = True) -> Report:
    """From `studies` alone. Without `waiting`, a large study's last figures stand in while new ones are computed."""
    by_model, notes = defaultdict[str, dict[Source, Finding]](dict), []
    for source in config.evidence:
        if not (study := studies.filter(name=source.study).first()):
            notes.append(f"Left out: {source.study}, which does not exist or is not yours to read.")
            continue
        findings, is_pending = _findings(source, study, waiting)
        notes += [f"The figures of {source.study} are being brought up to date."] * is_pending
        for name, finding in findings.items():
            if source in by_model[model := config.name_of(name)]:
                raise Refusal(f"{source.study} has two models that the aliases both call {model}.")
            by_model[model][source] = finding
    models = {name: _profile(config, findings) for name, findings in sorted(by_model.items())}
    ranked = [one["composite"]["value"] for one in models.values() if not one["unranked_because"]]
    for one in models.values():
        one["rank"] = (
            None if one["unranked_because"] else 1 + sum(other > one["composite"]["value"] for other in ranked)
        )
    return {
        "models": dict(
            sorted(models.items(), key=lambda entry: (entry[1]["rank"] or math.inf, -entry[1]["confidence"]))
        ),
        "families": config.families,
        "notes": list(dict.fromkeys([*notes, *_on_unlike_evidence(models)])),
    }


def _findings(source: Source, study: Study, waiting: bool) -> tuple[dict[str, Finding], bool]:
    """Also whether they are out of date."""
    needed = [PSEUDONYMOUS] if study.rubric.has_right_answers else [PSEUDONYMOUS, LEADERBOARD]
    found = [Available(kept.current(study)) if waiting else kept.available(study) for kept in needed]
    reports, is_pending = [one.report for one in found if one.report], any(one.pending for one in found)
    if len(reports) < len(needed):
        return {}, is_pending
    if study.rubric.has_right_answers:
        return against_right_answers(source, reports[0]["accuracy"]), is_pending
    return as_rated(source, study, *reports), is_pending


def _profile(config: Config, findings: Mapping[Source, Finding]) -> Report:
    counted = {source: one for source, one in findings.items() if one.counts}

    def mean_of(sources: Sequence[Source]) -> Report:
        return _weighted({source: source.weight for source in sources}, counted).as_json()

    missing = [family for family in config.families if not any(source.family == family for source in counted)]
    confidence = 100 * sum(
        _share(config, source, config.evidence) * one.items / (one.items + source.half_at)
        for source, one in counted.items()
    )
    composite = _weighted({source: _share(config, source, list(counted)) for source in counted}, counted)
    why_not = f"its confidence is under {LEAST_CONFIDENCE}%" if confidence < LEAST_CONFIDENCE else None
    if missing:
        why_not = f"no evidence counts in {listed(missing)}"
        composite = Figure.undefined(why_not)
    return {
        "composite": composite.as_json(),
        "confidence": confidence,
        "unranked_because": why_not,
        "capabilities": {
            name: mean_of([one for one in counted if one.capability == name]) for name in get_args(Capability)
        },
        "families": {name: mean_of([one for one in counted if one.family == name]) for name in config.families},
        "simulated": any(one.simulated for one in findings.values()),
        "evidence": [
            source.model_dump() | vars(one) | {"score": one.score.as_json(), "counts": one.counts}
            for source, one in findings.items()
        ],
    }


def _share(config: Config, source: Source, among: Sequence[Source]) -> float:
    """Its family's share of all families' weight, times its own share within the family."""
    within = source.weight / sum(one.weight for one in among if one.family == source.family)
    return within * config.families[source.family] / sum(config.families.values())


def _weighted(weights: Mapping[Source, float], findings: Mapping[Source, Finding]) -> Figure:
    """Studies' errors are independent, so their reaches add in squares. Within a study they add in full."""
    if not (total := sum(weights.values())):
        return Figure.undefined(NO_EVIDENCE)
    value, reaches, bare = 0.0, defaultdict[str, list[float]](lambda: [0, 0]), []
    for source, weight in weights.items():
        score, share = findings[source].score, weight / total
        assert score.value is not None
        value += share * score.value
        if score.low is None or score.high is None:
            bare.append(source.study)
        else:
            reaches[source.study][0] += share * (score.value - score.low)
            reaches[source.study][1] += share * (score.high - score.value)
    if bare:
        return Figure(value, reason=f"no interval, as {bare[0]} gives none")
    below, above = (math.hypot(*side) for side in zip(*reaches.values(), strict=True))
    return Figure(value, value - below, value + above)


def _on_unlike_evidence(models: Report) -> Iterator[str]:
    bases = {
        frozenset((one["study"], one["dimension"]) for one in model["evidence"] if one["counts"])
        for model in models.values()
        if model["rank"]
    }
    if len(bases) > 1:
        yield "The ranked models do not all have the same evidence, and studies differ in how hard they are."


def only(report: Report, model: str) -> Report:
    if model not in report["models"]:
        raise Refusal(
            f"No study of the profile has a model named {model}. There are: {', '.join(report['models']) or 'none'}."
        )
    return report | {"models": {model: report["models"][model]}}
