"""A study's dataset, read from the database."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from django.db.models import Count, QuerySet
from django.db.models.functions import Coalesce

from eqbench.agreement.arrays import Ints, compact
from eqbench.reports.datasets.dataset import Dataset, ItemInfo, ItemText, RaterInfo, Sample
from eqbench.reports.datasets.stored_answers import answers_in
from eqbench.reports.datasets.stored_probabilities import probabilities_in
from eqbench.reports.datasets.stored_retests import retests_in
from eqbench.studies.models import Item, Rater, Rating, Study
from eqbench.studies.ratings.explanations import SWAPPED, as_text, failed_dimensions
from eqbench.studies.ratings.raters import shown_name
from eqbench.studies.readers.lengths import parse_lengths
from eqbench.studies.readers.spellings import Spellings
from eqbench.studies.transcripts.messages import words_by_turn
from eqbench.studies.units.base import Unit

_LEFT_OUT = {"skipped": "skipped", "broken": "flagged as broken", "distressing": "flagged as distressing"}


def dataset_of(
    study: Study,
    *,
    for_tuning: bool = False,
    with_excluded: bool = False,
    named: bool = False,
    with_spot_checks: bool = False,
) -> Dataset:
    """Reads a report's ratings: those of the items set aside for tuning, or of all the others but spot checks'."""
    ratings = Rating.objects.for_reliability().counted(with_excluded=with_excluded).filter(item__for_tuning=for_tuning)
    if not study.design.has_judges:
        # Its models are tested, and are not judges.
        ratings = ratings.filter(rater__kind=Rater.Kind.HUMAN)
    items = study.items.regular().filter(for_tuning=for_tuning)
    if not with_spot_checks:
        ratings, items = ratings.planned(), items.planned()
    dataset = dataset_from(study, ratings, items, named=named)
    dataset = replace(dataset, probabilities=probabilities_in(study, ratings, dataset, named=named))
    retests, sample = retests_in(study, dataset, named=named), _sample(study, dataset)
    return replace(dataset, left_out=_left_out(study), retests=retests, recorded_sample=sample)


def _sample(study: Study, dataset: Dataset) -> Sample | None:
    if not study.draws.exists():
        return None
    # In a study with no human sample, the items in no draw are one batch, of which people rate all.
    rows = {key: (wanted, draw or 0) for key, wanted, draw in study.items.values_list("key", "wanted", "draw")}
    wanted, draws = np.array([rows.get(item.key, (0, 0)) for item in dataset.items], dtype=np.int64).reshape(-1, 2).T
    return Sample(wanted > 0, compact(draws)[0], True) if draws.any() else None


def dataset_from(study: Study, ratings: QuerySet[Rating], of_items: QuerySet[Item], *, named: bool = False) -> Dataset:
    """People go by their pseudonyms, unless it is `named`."""
    columns = answers_in(study, ratings.filter(rater__study=study))
    # Read after the ratings, so that whatever those refer to is there.
    items = _item_infos(study.unit, of_items)
    answered = set[int]().union(*(np.unique(column.rater).tolist() for column in columns.values()))
    everyone = study.raters.values_list(shown_name(named=named), "kind", "group", "simulated", "hidden", "pk")
    raters = sorted(row for row in everyone if row[-1] in answered)
    item_index, rater_index = _index_of([pk for _, pk in items]), _index_of([row[-1] for row in raters])
    for key, column in columns.items():
        column = replace(column, item=item_index(column.item), rater=rater_index(column.rater))
        # An item may have been withdrawn between the two queries.
        columns[key] = column.where(column.item >= 0).in_order()
    return Dataset(
        dimensions=study.rubric.dimensions,
        items=[info for info, _ in items],
        raters=[RaterInfo(*row[:-1]) for row in raters],
        columns=columns,
        left_out={},
        texts=partial(_texts, study, named),
        unit=study.unit,
    )


def _index_of(ids: list[int]) -> Callable[[Ints], Ints]:
    """Returns a function that gives each id's place in this list, or -1."""
    order, known = np.append(np.argsort(ids), -1), np.append(np.sort(ids), -1)

    def index(wanted: Ints) -> Ints:
        at = np.searchsorted(known[:-1], wanted)
        return np.where(known[at] == wanted, order[at], -1)

    return index


def _item_infos(unit: Unit, items: QuerySet[Item]) -> list[tuple[ItemInfo, int]]:
    """Returns each item with its id, in the order of their keys."""
    # A transcript's stored length covers all of its turns, so an item that ends earlier is measured from its text.
    cut = items.exclude(turn=None).filter(turn_words=None, has_text=True)
    cut_lengths = {
        pk: unit.length(list(map(words_by_turn, texts)), turn)
        for pk, turn, *texts in cut.values_list("pk", "turn", *_texts_of(unit.sides)).iterator()
    }
    facts = (f"transcript__{name}" for name in ("model", "scenario", "language", "details", "simulated"))
    words = Coalesce("turn_words", "transcript__reply_words"), "transcript_b__reply_words"
    of_b = "transcript_b__simulated", "transcript_b__model"
    rows = items.values_list("pk", "key", "has_text", "dimension_keys", *facts, *of_b, *words)
    infos, stated = [], {}
    for pk, key, has_text, keys, model, scenario, language, details, simulated, simulated_b, model_b, *lengths in rows:
        sides = lengths[: len(unit.sides)]
        length = cut_lengths.get(pk, None if None in sides else unit.length([[side] for side in sides], None))
        category, simulated = details.get("category", ""), bool(simulated or simulated_b)
        asked = tuple(keys) if has_text else None
        if length is None and unit.is_whole_transcript and "reply_words" in details:
            stated[pk] = details["reply_words"]
        infos.append((ItemInfo(key, model, scenario, language, category, length, simulated, model_b or "", asked), pk))
    return sorted(_tidied(infos, stated))


def _tidied(infos: list[tuple[ItemInfo, int]], stated: dict[int, str]) -> Iterator[tuple[ItemInfo, int]]:
    """Adds the lengths that files `stated` for items with no text, and joins the spellings of a language."""
    lengths, spellings = parse_lengths(set(stated.values())), Spellings()
    for language in {info.language for info, _ in infos}:
        spellings.note("language", language)
    for info, pk in infos:
        length = lengths[stated[pk]] if pk in stated else info.reply_words
        yield info._replace(reply_words=length, language=spellings.chosen("language", info.language)), pk


def _texts_of(sides: Sequence[str]) -> list[str]:
    return [f"{side}__text__messages" for side in sides]


def _left_out(study: Study) -> dict[str, int]:
    ratings = Rating.objects.filter(rater__study=study).planned()
    states = dict(ratings.current().values_list("state").annotate(Count("pk")))
    reliable = ratings.scored().for_reliability()
    for_reliability, on_regular_items = reliable.count(), reliable.counted(with_excluded=True).count()
    retests = ratings.scored().filter(purpose=Rating.Purpose.RETEST).count()
    return {
        **{f"Times that an item was {words}": states.get(state, 0) for state, words in _LEFT_OUT.items()},
        "Ratings superseded by a later one": ratings.exclude(superseded_at=None).count(),
        "Ratings made for another purpose than reliability": states.get("scored", 0) - for_reliability - retests,
        "Ratings that are retests": retests,
        "Ratings of withdrawn items, or of ones that became exercises": for_reliability - on_regular_items,
        "Ratings by excluded raters": on_regular_items - reliable.counted().count(),
    }


def _texts(study: Study, named: bool, keys: Collection[str]) -> dict[str, ItemText]:
    sides = study.items.filter(key__in=keys).values_list("key", "turn", *_texts_of(["transcript", "transcript_b"]))
    shown = study.unit.shown
    texts = {key: ItemText(shown(a or [], turn), {}, shown(b or [], turn)) for key, turn, a, b in sides}
    ratings = Rating.objects.current().filter(item__study=study, item__key__in=keys).order_by("repeat")
    rows = ratings.counted().values_list(
        "item__key", shown_name("rater__", named=named), "comment", "explanations", "sides_swapped", "rubric_hash"
    )
    asked = [dimension.key for dimension in study.rubric.dimensions]
    for key, rater, comment, explanations, swapped, made_here in rows:
        comment = f"{SWAPPED} {comment}" if comment and swapped and made_here else comment
        comments, explained = texts[key].comments, explanations.keys() - failed_dimensions(explanations)
        reasons = [f"{name}: {as_text(explanations[name])}" for name in asked if name in explained]
        if lines := list(filter(None, [comments.get(rater), comment, *reasons])):
            comments[rater] = "\n".join(lines)
    return texts
