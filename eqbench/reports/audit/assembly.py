"""The files' scores, checked and gathered into a dataset."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from eqbench.errors import Refusal
from eqbench.reports.audit.doubts import doubts_on_names, doubts_on_overlap
from eqbench.reports.audit.gathering import Gathered, gather
from eqbench.reports.audit.items import items_of
from eqbench.reports.audit.retests import IF_NO_RETESTS, number_repeats, without_raters
from eqbench.reports.audit.scales import is_inferred
from eqbench.reports.audit.score_columns import ScoreColumns
from eqbench.reports.audit.scored_rows import Rows, read_scores
from eqbench.reports.audit.texts import texts_of
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.datasets.probabilities import probabilities_of
from eqbench.studies.readers.columns import SIDES
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.probabilities import UNUSABLE
from eqbench.studies.readers.reading import Doubt, Reading, describe
from eqbench.studies.readers.retests import describe_retests
from eqbench.studies.readers.sources import refuse_unknown_judges, refuse_unused_options
from eqbench.studies.rubrics.dimension import Dimension
from eqbench.studies.text import listed
from eqbench.studies.units import UNITS

AS_PAIRS = "The items name two models each, so they were read as pairs."
_NOT_AS_PAIRS = (
    "The items name two models each, but no model is ranked. For that, each answer is A, B or tie, or A's margin on a "
    "scale such as -3 to 3."
)


def dataset_from(
    paths: Path | Sequence[Path], options: ReadOptions, readings: list[Reading] | None = None
) -> tuple[Dataset, list[str]]:
    """Returns the dataset of files and folders, and sentences on how they were read. It adds to `readings`."""
    readings = [] if readings is None else readings
    gathered = gather(paths := [paths] if isinstance(paths, Path) else paths, options, readings)
    refuse_unknown_judges(options, readings)
    dataset, assumptions = _dataset(gathered, listed(paths), readings)
    refuse_unused_options(options, readings)
    has_sides, in_columns = any(item.model_b for item in dataset.items), "model_b" in gathered.cells
    if not gathered.options.rubric and (in_columns or (has_sides and not options.item_files)):
        if not _may_be_pairs(dataset.dimensions, gathered.options):
            assumptions.append(_NOT_AS_PAIRS)
        elif has_sides:
            dataset, assumptions = replace(dataset, unit=UNITS["pair"]), [*assumptions, AS_PAIRS]
    return dataset, [*describe(readings), *assumptions]


def _may_be_pairs(dimensions: Iterable[Dimension], options: ReadOptions) -> bool:
    return options.unit.is_comparison if options.rubric else all(dimension.can_compare for dimension in dimensions)


def _dataset(gathered: Gathered, path: str, readings: list[Reading]) -> tuple[Dataset, list[str]]:
    options, rows = gathered.options, Rows.read(gathered)
    scored, probabilities, blank, on_scores = read_scores(rows, options)
    repeat, on_repeats = number_repeats(scored, rows.cells, gathered.others, rows.pairing, rows.repeat, rows.by_judge)
    found = ScoreColumns(rows := replace(rows, repeat=repeat), probabilities)
    dimensions, cells = tuple(one.dimension for one in scored), rows.cells
    while scored:
        # Each is dropped once it is a column, so that no score is held twice.
        found.add(scored.pop(0))
    if not any(len(column.item) for column in found.columns.values()):
        holds = "retests, and no first ratings" if found.without_first else "no scores"
        raise Refusal(f"{path}: the file holds {holds}.")

    if not _may_be_pairs(dimensions, options):
        # Such scores are not model A's own.
        cells = {role: column for role, column in cells.items() if role not in SIDES}
    item_infos, on_items = items_of(rows.items, cells, options, readings)
    left_out = {
        "Cells with no score": blank,
        "Scores that the file gives twice": found.repeated,
        "Scores given for another purpose than reliability": len(gathered.cells["item"].codes) - len(rows.by_judge),
        "Scores that are retests": found.retested + found.without_first,
    } | ({UNUSABLE.capitalize(): probabilities.unusable} if probabilities.unusable else {})
    dataset = Dataset(
        dimensions,
        item_infos,
        rows.rater_infos,
        found.columns,
        left_out,
        partial(texts_of, rows.items.names, rows if "comment" in cells else None, options),
        options.unit,
        is_inferred(options),
        bool(rows.sides_swapped.any()),
        found.retests,
        probabilities=probabilities_of(dimensions, found.distributions),
    )
    if found.without_first:
        counted = np.concatenate([column.rater for column in found.columns.values()])
        dataset = without_raters(dataset, np.setdiff1d(rows.raters.of_row[rows.is_retest], counted))
    assumptions = [
        *on_scores,
        *map(Doubt, [*doubts_on_overlap(dataset), *doubts_on_names(dataset)]),
        *probabilities.remarks(),
        *map(Doubt, [*describe_retests(found.retested, found.without_first, IF_NO_RETESTS), *on_repeats]),
        _inferred(dataset) if is_inferred(options) and not options.scale else "",
        *on_items,
    ]
    return dataset, list(filter(None, assumptions))


def _inferred(dataset: Dataset) -> str:
    keys_by_range: dict[str, list[str]] = {}
    for dimension in dataset.dimensions:
        scale = dimension.scale
        answers = f"{scale.min} to {scale.max}" if scale else f"the choices {listed(dimension.choices, 50)}"
        keys_by_range.setdefault(answers, []).append(dimension.key)
    found = "; ".join(
        answers if len(keys_by_range) == 1 else f"{answers} for {', '.join(keys)}"
        for answers, keys in keys_by_range.items()
    )
    wider = [known.key for known in dataset.dimensions if dataset.categories(known.key) < len(known.options)]
    but = f" For {', '.join(wider)}, they leave out the answers that only judges reached." if wider else ""
    return (
        f"The possible answers were taken from the data ({found}). AC1 and AC2 depend on them; --scale, --choices or "
        f"--rubric sets them.{but}"
    )
