"""Warnings on what was taken from the data, such as the possible answers, and may not be what the user meant."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from eqbench.agreement.arrays import Floats, Mask
from eqbench.reports.audit.cells import Cells
from eqbench.reports.datasets.dataset import Dataset
from eqbench.studies.readers.overlap import warnings_on_overlap
from eqbench.studies.readers.scale_words import as_option, likely_order
from eqbench.studies.readers.scores import advice_on_code
from eqbench.studies.rubrics.dimension import Dimension
from eqbench.studies.text import quoted


def doubts_on(dimension: Dimension, cells: Cells, value: Floats, by_judge: Mask) -> Iterator[str]:
    """`value` has each cell's score, and is not finite where there is none."""

    def only_a_judge_gives(what: str, odd: Floats) -> str:
        rows = np.flatnonzero(by_judge & np.isin(value, odd))
        place, times = cells.place(int(rows[np.argmin(cells.lines[rows])])), f"{len(rows):,} times"
        return f"{place.brief}: in {dimension.key}, only a judge gives {what} ({times if rows[1:].size else 'once'})"

    if order := likely_order(dimension.choices):
        yield _on_order(dimension, order)
    people, judges = (np.unique(value[np.isfinite(value) & (by_judge == side)]) for side in (False, True))
    if len(people) < 2:
        return
    for index in np.setdiff1d(judges, people) if dimension.choices else ():
        if advice := advice_on_code(choice := dimension.choices[int(index)], is_judge=True):
            yield f"{only_a_judge_gives(quoted(choice), index)}. It was counted as a choice.{advice}"
    if dimension.scale and len(odd := _beyond(people, judges)):
        what = f"the score {odd[0]:g}" if len(odd) == 1 else f"scores from {odd[0]:g} to {odd[-1]:g}"
        side = "below" if odd[-1] < people[0] else "above" if odd[0] > people[-1] else "outside"
        advice = advice_on_code(f"{odd[0]:g}", is_judge=True) or advice_on_code(f"{odd[-1]:g}", is_judge=True)
        yield (
            f"{only_a_judge_gives(what, odd)}, {side} all of people's, which run from {people[0]:g} to {people[-1]:g}. "
            f"It was counted as a score.{advice} If people had the same scale, give --scale."
        )


def doubts_on_overlap(dataset: Dataset) -> Iterator[str]:
    is_judge = np.array([rater.kind == "judge" for rater in dataset.raters], dtype=np.int64)
    # By people, then by judges, and for each dimension.
    is_scored = np.zeros((2, len(dataset.columns), len(dataset.items)), dtype=bool)
    for at, column in enumerate(dataset.columns.values()):
        is_scored[is_judge[column.rater], at, column.item] = True
    keys = [item.key for item in dataset.items]
    for noun, names, others in (("item", keys, 1), ("dimension", list(dataset.columns), 2)):
        yield from warnings_on_overlap(noun, *(set(compress(names, side)) for side in is_scored.sum(axis=others)))


def doubts_on_names(dataset: Dataset) -> Iterator[str]:
    """Yields a warning on each dimension or rater whose name is another's with a stray mark at its end."""
    keys, raters = [dimension.key for dimension in dataset.dimensions], [rater.name for rater in dataset.raters]
    for plural, names in (("dimensions", keys), ("raters", raters)):
        known = set(map(str.casefold, names))
        for name in names:
            if (bare := name.rstrip(".,;:!?")) != name and bare.casefold() in known:
                yield f"{quoted(name)} and {quoted(bare)} were read as two {plural}. If they are one, correct the file."


def _on_order(dimension: Dimension, order: list[str]) -> str:
    others = "".join(advice_on_code(choice, is_judge=False) for choice in dimension.choices if choice not in order)
    return (
        f"The answers {', '.join(order)} look like a scale, but were read as choices with no order, so a near miss "
        f"counts as much as an opposite answer. If this is their order, give --scale {as_option(order)}, and add any "
        f"point that nobody chose.{others.replace('If it stands', 'If the other answer stands')}"
    )


def _beyond(people: Floats, judges: Floats) -> Floats:
    """Returns the judges' scores that are no natural continuation of people's. Both are distinct and sorted."""
    spread = people[-1] - people[0]
    step = max(1, spread / 4)
    # Few scales go below 0, or below 1 where people reach it, and there failures are written as -1 and 0.
    is_odd = ((judges < 0) & (people[0] >= 0)) | ((judges == 0) & (people[0] == 1))
    for distance in (people[0] - judges, judges - people[-1]):
        beyond = np.sort(np.append(distance[distance > 0], 0))
        after_a_gap = beyond[1:][np.diff(beyond) > step]
        is_odd |= (distance >= after_a_gap.min(initial=np.inf)) | (distance > max(2, spread))
    odd: Floats = judges[is_odd]
    return odd
