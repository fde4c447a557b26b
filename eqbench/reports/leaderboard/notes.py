"""What a reader of the leaderboard must know of its data."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from eqbench.agreement.leniency import share_raters
from eqbench.agreement.ranking import FEW_RATED_ITEMS
from eqbench.reports.datasets.coverage import is_partial
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.leaderboard.scores import RankingData
from eqbench.words import counted, listed

# A smaller correction does not show in two decimals.
_LEAST_SHIFT = 0.005


def on_the_sample(dataset: Dataset, *, has_later_models: bool = False) -> Iterator[str]:
    sample, (rated, judged) = dataset.sample, np.zeros((2, len(dataset.items)), dtype=bool)
    for column in dataset.columns.values():
        rated[column.item[dataset.is_human[column.rater]]] = True
        judged[column.item[np.isin(column.rater, list(dataset.judges.values())) & ~column.failed]] = True
    if unnamed := int((~dataset.scoring.can_rank(dataset.labels["model"][0], dataset.labels["model_b"][0])).sum()):
        yield f"Left out, for not naming {dataset.scoring.models_needed}: {counted(unnamed, 'item')}."
    if outside := int((rated & ~sample.drawn).sum()):
        yield f"People's ratings of {counted(outside, 'item')} outside the random draw are not used."
    if not (rated := rated & sample.drawn).any():
        yield "No person has rated yet, so the judges' rankings are unchecked: for display only."
        return
    if sample.is_recorded and (unrated := int((sample.drawn & ~rated).sum())):
        yield (
            f"Not yet rated: {unrated:,} of the {int(sample.drawn.sum()):,} drawn items. If they differ from the "
            f"rest, the correction is biased."
        )
    if judged.any() and not (judged & ~rated).any():
        but = ", but for the later models" * has_later_models
        yield f"People rated everything that the judges did{but}, so the corrected scores equal people's."
    elif judged.any() and not sample.is_recorded:
        yield (
            "The items that people rated are not a recorded random draw. The correction holds only if they were "
            "chosen at random."
        )


def on_a_ranking(data: RankingData) -> Iterator[str]:
    dataset, rated = data.dataset, len(data.votes.value) > 0
    is_few = (data.rated_conversations > 0) & (data.rated_conversations < FEW_RATED_ITEMS)
    if data.reference:
        nobody = " Nobody in it has rated." * (not rated)
        yield f"People are the group {data.reference}, since groups are never pooled.{nobody}"
    if rated and (few := [data.models[at] for at in np.flatnonzero(is_few)]):
        has = (
            f"{listed(few)} {'has' if len(few) == 1 else 'have'}" if len(few) < len(data.models) else "Every model has"
        )
        noun = "conversations" if dataset.unit.is_part_of_conversation else "items"
        yield f"{has} under {FEW_RATED_ITEMS} human-rated {noun}, which is too few: those intervals are too narrow."
    if rated and not dataset.unit.is_comparison and not share_raters(data.votes):
        yield "Some models have no rater in common with the others, so a lenient rater would pass for a better model."
    if np.abs(data.by_people.shifts).max(initial=0) >= _LEAST_SHIFT:
        yield "Raters saw different mixes of the models, so people's scores are corrected for each rater's leniency."
    for name in data.judges:
        yield from _on_a_judge(data, name)


def _on_a_judge(data: RankingData, name: str) -> Iterator[str]:
    share, complete = data.coverage.share_of(name), data.column_of(name).ranked
    scored = f"{name} scored {share.items:,} of {counted(share.of, 'item')}"
    panel = "" if name in data.panel or len(data.judges) < 2 else " It is left out of the panel."
    if not complete.any():
        yield f"Partial: {scored}, so it ranks no model.{panel}"
    elif unranked := [
        data.models[at] for at in np.flatnonzero(~complete).tolist() if data.coverage.asked[data.items_of(at)].any()
    ]:
        yield f"Partial: {scored}, and too few to rank {listed(unranked)}.{panel * bool(data.panel)}"
    elif is_partial(share.items, share.of):
        yield f"{scored}, which cover those that people rate."


def merged(notes_by_label: Mapping[str, list[str]]) -> Iterator[str]:
    """Gives each note once, after the labels of the rankings that it is about unless it is about them all."""
    labels_by_note = defaultdict[str, list[str]](list)
    for label, notes in notes_by_label.items():
        for note in notes:
            labels_by_note[note].append(label)
    for note, labels in labels_by_note.items():
        yield note if len(labels) == len(notes_by_label) else f"{listed(labels)}: {note}"
