"""Profiles as headings, sentences and tables."""

from collections.abc import Iterator
from typing import get_args

from eqbench.agreement import Figure
from eqbench.reports.formats.html import blocks_as_fragment, standalone
from eqbench.reports.formats.table import Block, Cell, Heading, Row, percent_cell, table
from eqbench.reports.profile.composite import LEAST_CONFIDENCE, ModelProfile, Profiles
from eqbench.reports.profile.config import Capability
from eqbench.words import listed

_METHOD = (
    "Scores are out of 100. A family or a capability is the weighted mean of the evidence that counts, and the "
    "composite that of the families. Confidence is the share of the configured evidence that counts, each piece taken "
    "at n / (n + half_at) for its n items; it is no probability. A model is ranked only with evidence in every family "
    f"and a confidence of {LEAST_CONFIDENCE}% or more. A judge's score counts only once the judge is validated, "
    "its order holds, or people's ratings correct it. Where only its order holds, a line through the models that "
    "people rated puts the score on their scale. A score that is carried over or spot-checked is a calibrated "
    "judge's, as on the study's leaderboard. A model with a partial result is not ranked. Intervals are 95%, and "
    "take the studies as independent."
)


def _words(name: str) -> str:
    return "EQ-Bench" if name == "eqbench" else name.replace("_", " ").capitalize()


def _score(figure: Figure) -> Cell:
    return Cell("none") if figure.value is None else percent_cell(figure)


def title_of(model: str) -> str:
    return f"EQ profile: {model}" if model else "EQ profiles"


def document(profiles: Profiles, model: str = "") -> Iterator[Block]:
    """Yields the ranking of all models, or one `model` in full."""
    yield Heading(title_of(model), is_title=True)
    if simulated := [name for name, profile in profiles.models.items() if profile.simulated]:
        yield f"Simulated data: some evidence on {listed(simulated)} is simulated."
    ranked = {row.judge for profile in profiles.models.values() for row in profile.evidence if row.order_holds}
    if ranked:
        yield f"Checked for ranking: the order of the models by {listed(sorted(ranked))} holds against people's."
    yield from profiles.notes
    yield from _in_full(profiles.models[model]) if model else _ranking(profiles.models)
    yield Heading("Method")
    yield _METHOD


def as_html(profiles: Profiles, model: str = "") -> str:
    return standalone(title_of(model), blocks_as_fragment(document(profiles, model)))


def _ranking(models: dict[str, ModelProfile]) -> Iterator[Block]:
    yield Heading("Ranking")
    if not models:
        yield "No model has a score in any of the configured studies yet."
        return
    rows: list[Row] = []
    for name, profile in models.items():
        summary = profile.rank or "not ranked", _score(profile.composite), f"{profile.confidence:.1f}%"
        rows.append([name, *summary, *map(_score, profile.capabilities.values())])
    notes = [
        f"{name} is not ranked: {profile.unranked_because}." for name, profile in models.items() if not profile.rank
    ]
    yield table(
        "All models", ["Model", "Rank", "Composite", "Confidence", *map(_words, get_args(Capability))], rows, notes
    )


def _in_full(profile: ModelProfile) -> Iterator[Block]:
    yield Heading("Composite")
    rank = f"It has rank {profile.rank}." if profile.rank else f"It is not ranked: {profile.unranked_because}."
    composite = (
        "There is no composite" if profile.composite.value is None else f"The composite is {_score(profile.composite)}"
    )
    yield f"{composite}, and the confidence is {profile.confidence:.1f}%. {rank}"
    parts = (
        ("Capabilities", "Capability", profile.capabilities),
        ("Families", "Family of benchmarks", profile.families),
    )
    for title, column, scores in parts:
        yield table(title, [column, "Score"], [[_words(name), _score(score)] for name, score in scores.items()])
    yield Heading("Evidence")
    rows: list[Row] = []
    for row in profile.evidence:
        written = "simulated" if row.simulated else "model-written conversations" * row.model_written
        judge = f"{row.judge}, checked for ranking" if row.order_holds else row.judge
        study = Cell(row.study, ", ".join(filter(None, [row.dimension, written])))
        score = percent_cell(row.score), Cell(row.basis, judge), "yes" if row.counts else "no", row.items
        rows.append([study, *score, _words(row.capability), _words(row.family), f"{row.weight:g}"])
    yield table("By study", ["Study", "Score", "Rests on", "Counts", "Items", "Capability", "Family", "Weight"], rows)
