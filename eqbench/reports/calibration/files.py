"""Makes a card from a file of ratings, and scores files with one. Neither needs a database."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from eqbench.errors import Refusal, shortened
from eqbench.reports.audit.assembly import AS_PAIRS, dataset_from
from eqbench.reports.audit.items import keys_by_model
from eqbench.reports.calibration.card import Card
from eqbench.reports.calibration.making import make_card, require_a_calibration
from eqbench.reports.calibration.scores import CardScores
from eqbench.reports.calibration.scoring import score_with
from eqbench.reports.datasets.coverage import is_partial
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.datasets.groups import with_reference
from eqbench.reports.datasets.merging import merged
from eqbench.shapes import checked
from eqbench.studies.plan.analysis import Analysis
from eqbench.studies.readers.files import name_of
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.reading import Reading, describe
from eqbench.studies.rubrics.dimension import MAX_SCALE_POINTS, OpenScale
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.words import counted, listed


def card_from_file(
    path: Path | Sequence[Path], judges: Sequence[str], options: ReadOptions, analysis: Analysis, *, name: str = ""
) -> tuple[Card, list[str]]:
    """Returns the card, and sentences on what had to be assumed about the file."""
    dataset, assumptions = dataset_from(path, options := replace(options, usual_judges=judges))
    if not options.rubric and any(item.model_b for item in dataset.items):
        dataset, assumptions = dataset_from(path, options := replace(options, rubric=_on_pairs(dataset)))
        assumptions.append(AS_PAIRS)
    analysis = with_reference(analysis, dataset, analysis.reference)
    card = make_card(dataset, judges, analysis, name=name, source=name_of(path), rubric=options.rubric)
    return require_a_calibration(card), assumptions


def _on_pairs(dataset: Dataset) -> Rubric:
    fields = {"key", "scale", "choices"}
    dimensions = [each.model_dump(include=fields) | {"question": each.label} for each in dataset.dimensions]
    place = 'The items are pairs, but without a --rubric whose unit is "pair", their answers cannot be read'
    return checked(Rubric, {"unit": "pair", "dimensions": dimensions}, place)


def score_files(card: Card, paths: Sequence[Path], options: ReadOptions, *, judges: Sequence[str] = ()) -> CardScores:
    """The files have the judges' ratings, and perhaps people's. `judges` are the files' names for the card's."""
    return score_datasets(card, *read_ratings(card, paths, options, judges=judges), judges=judges)


def read_ratings(
    card: Card,
    paths: Sequence[Path],
    options: ReadOptions,
    *,
    judges: Sequence[str] = (),
    all_readings: list[Reading] | None = None,
) -> tuple[list[Dataset], list[str]]:
    """Returns each file's dataset, and sentences on what had to be assumed about them. It adds to `all_readings`."""
    if judges and len(judges) != len(card.judges):
        names = ", ".join(map(shortened, card.judges))
        raise Refusal(f"--judge: give one name for each of the card's judges, in this order: {names}.")
    options = replace(reading_for(card, options), usual_judges=judges or list(card.judges))
    datasets, remarks = [], list[str]()
    for path in paths:
        dataset, lines = dataset_from(path, options, readings := list[Reading]())
        datasets.append(dataset)
        if all_readings is not None:
            all_readings += readings
        # These become warnings, so a file that was read whole gets none. The possible answers come from the card.
        plain = {*describe(reading for reading in readings if reading.is_plain)}
        remarks += (line for line in lines if line not in plain and not line.startswith("The possible answers"))
    return datasets, [*_on_unscored_items(datasets, options), *dict.fromkeys(remarks)]


def _on_unscored_items(datasets: Sequence[Dataset], options: ReadOptions) -> Iterator[str]:
    rated = {options.unit.conversation_of(item.key).casefold() for each in datasets for item in each.items}
    for model, keys in keys_by_model(options).items():
        if (scored := len(keys & rated)) and is_partial(scored, len(keys)):
            counts = (
                f"Partial: the item details list {counted(len(keys), 'item')} of {model}, and {scored:,} are rated."
            )
            yield f"{counts} Unless those are a random sample, its figure is biased."


def score_datasets(
    card: Card,
    datasets: Sequence[Dataset],
    remarks: Sequence[str],
    *,
    judges: Sequence[str] = (),
    answered_by: Mapping[str, Collection[str]] = {},
) -> CardScores:
    dataset = _as_the_cards(card, merged(datasets), judges)
    scores = score_with(card, dataset, answered_by=answered_by)
    return replace(scores, warnings=[*scores.warnings, *_on_what_is_unused(card, dataset), *remarks])


def reading_for(card: Card, options: ReadOptions) -> ReadOptions:
    """Returns the options with the card's rubric, or with its scale or choices where those were given."""
    if options.scale and not options.scale_words and (card.rubric or not card.answers_are_inferred):
        raise Refusal("The card has the ends of its scale already, so --scale can only give its points' words.")
    scales = [each.scale for each in card.dimensions.values() if each.scale]
    if (
        card.answers_are_inferred
        and not options.scale
        and any(scale.max - scale.min >= MAX_SCALE_POINTS - 2 for scale in scales)
    ):
        # Only counts are this wide, and new ones may be larger still.
        lowest = min(scale.min for scale in scales)
        options = replace(options, scale=OpenScale(min=lowest, max=lowest + 1))
    if card.rubric or card.answers_are_inferred:
        return replace(options, rubric=card.rubric)
    first = next(iter(card.dimensions.values()))
    return replace(options, scale=first.scale, choices=first.choices)


def _as_the_cards(card: Card, dataset: Dataset, judges: Sequence[str]) -> Dataset:
    name_of = {given.casefold(): name for given, name in zip(judges or card.judges, card.judges, strict=True)}
    present = {name.casefold() for name in dataset.judges}
    if lacking := [given for given in judges or card.judges if given.casefold() not in present]:
        others = f"They have those of {', '.join(dataset.judges)}. If that is the same judge, name it with --judge."
        raise Refusal(
            f"The files have no scores by the judge {shortened(lacking[0])}. {others * bool(present)}".strip()
        )
    for dimension in dataset.dimensions:
        if not ((own := card.dimensions.get(dimension.key)) and len(dataset.columns[dimension.key].item)):
            continue
        if bool(own.scale) != bool(dimension.scale):
            raise Refusal(
                f"{dimension.key} has {'a scale' if own.scale else 'choices'} on the card, but not in the files."
            )
        known = set(map(str.casefold, own.choices))
        if odd := [choice for choice in dimension.choices if choice.casefold() not in known]:
            answers = ", ".join(map(shortened, own.choices))
            raise Refusal(f"{dimension.key} has the answer {shortened(odd[0])}, and the card knows only {answers}.")
    raters = [
        rater._replace(name=name_of.get(rater.name.casefold(), rater.name), hidden=rater.name.casefold() not in name_of)
        if rater.kind == "judge"
        else rater
        for rater in dataset.raters
    ]
    return replace(dataset, raters=raters)


def _on_what_is_unused(card: Card, dataset: Dataset) -> list[str]:
    other = [each.key for each in dataset.dimensions if each.key not in card.dimensions]
    unused = [
        f"the {'judge' if len(names) == 1 else 'judges'} {listed(names)}" for names in [dataset.hidden_judges] if names
    ]
    unused += [f"{counted(len(other), 'dimension')} ({', '.join(other)})"] * bool(other)
    return [f"Not on the card, and so not used: {listed(unused)}."] if unused else []
