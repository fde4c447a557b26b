"""Fits a calibration to one dimension of a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from eqbench.agreement.arrays import Floats, Mask
from eqbench.agreement.calibration import INNER_FOLDS, Examples, Map, Method
from eqbench.agreement.means import mean_figures
from eqbench.errors import Refusal
from eqbench.reports.analysis.data import DimensionData
from eqbench.reports.calibration.card import CardFigure, Errors, Input
from eqbench.reports.calibration.coding import Outputs, input_values, inputs_for, mean_of
from eqbench.reports.datasets.dataset import Dataset
from eqbench.studies.plan.analysis import Analysis
from eqbench.studies.rubrics.dimension import Dimension

MIN_ITEMS = 20
# Another dimension is an input only if this share of the items have it.
_LEAST_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class Calibration:
    """`table` has every item's `inputs`. The `examples` are the `rated` items, which have people's scores too."""

    data: DimensionData
    outputs: Outputs
    inputs: list[Input]
    table: Floats
    scored: Mask
    rated: Mask
    examples: Examples
    held_out: str
    _maps_without: dict[bytes, Map] = field(default_factory=dict)

    @classmethod
    def fit(cls, data: DimensionData, offered: dict[Input, Floats]) -> Self | str:
        """`data` has the reference group's ratings. Where nothing can be fitted, it returns the reason."""
        dataset, key = data.dataset, data.dimension.key
        outputs = Outputs(next(each for each in dataset.dimensions if each.key == key), dataset.unit.is_comparison)
        own = [values for each, values in offered.items() if each.dimension == key]
        if not own:
            return "sets of tags cannot be calibrated"
        scored = ~np.isnan(mean_of(own))
        rated = scored & (data.people.counts > 0)
        scenario, conversation = dataset.labels["scenario"][0], dataset.conversations
        if rated.sum() < MIN_ITEMS or len(np.unique(conversation[rated])) < INNER_FOLDS:
            more = f", from {INNER_FOLDS} conversations," * dataset.unit.is_part_of_conversation
            return f"it needs {MIN_ITEMS} items{more} that people and the judge have scored, and has {rated.sum()}"
        by_scenario = len(np.unique(scenario[rated & (scenario >= 0)])) >= INNER_FOLDS
        cluster = np.where((scenario >= 0) & by_scenario, -1 - scenario, conversation)

        inputs, columns = [], []
        for each, values in offered.items():
            seen = values[rated & ~np.isnan(values)]
            if len(seen) > (0 if each.dimension == key else _LEAST_SHARE * rated.sum()):
                extent = {
                    "lowest": float(seen.min()),
                    "highest": float(seen.max()),
                    "share": len(seen) / int(rated.sum()),
                }
                inputs.append(each.model_copy(update=extent))
                columns.append(values)
        choices = [None] if outputs.has_order else outputs.dimension.choices
        is_own = np.array([[(each.dimension, each.choice) == (key, choice) for choice in choices] for each in inputs])
        table, target = np.column_stack(columns), outputs.target(data.people)
        examples = Examples(table, is_own / is_own.sum(axis=0), target, cluster, outputs.bounds, outputs.mirror)
        held_out = "scenarios" if by_scenario else "pairs" if outputs.on_pairs else "conversations"
        return cls(data, outputs, inputs, table, scored, rated, examples.where(rated), held_out)

    @cached_property
    def method(self) -> Method:
        return self.examples.best_method()

    @cached_property
    def map(self) -> Map:
        return self.examples.fit(self.method)

    def predicted_by(self, fitted: Map) -> Floats:
        return np.where(self.scored[:, None], self.examples.predict(fitted, self.table), np.nan)

    def map_without(self, items: Mask) -> Map:
        """Fits each once, though the dimension's figures and the overall ones both ask for it."""
        others = ~items[self.rated]
        if others.all() or not others.any():
            return self.map
        if (key := np.packbits(others).tobytes()) not in self._maps_without:
            self._maps_without[key] = self.examples.where(others).fit(self.method)
        return self._maps_without[key]

    @cached_property
    def out_of_fold(self) -> Floats:
        """Returns every item's outputs. Those of a rated item come from a map that never saw its cluster."""
        predicted = self.predicted_by(self.map)
        predicted[self.rated] = self.examples.out_of_fold()
        return predicted

    @cached_property
    def errors(self) -> Errors:
        examples, outputs = self.examples, self.outputs
        raw = np.column_stack([mean_of(examples.inputs[:, own > 0].T) for own in examples.own.T])
        predicted = {"constant": examples.out_of_fold(Method("constant")), "calibrated": self.out_of_fold[self.rated]}
        if outputs.on_pairs:
            # A judge's own answers give only a share of the win, so all three are compared on that.
            examples = replace(examples, target=outputs.values(examples.target)[:, None])
            predicted, raw = {name: outputs.values(rows)[:, None] for name, rows in predicted.items()}, raw + 0.5
        squares = {name: examples.squared_errors(rows) for name, rows in (predicted | {"raw": raw}).items()}

        def roots(means: dict[str, Floats]) -> dict[str, Floats]:
            errors = {name: np.sqrt(np.abs(mean)) for name, mean in means.items()}
            return errors | {"gain": errors["constant"] - errors["calibrated"]}

        figures = mean_figures(squares, np.unique(examples.cluster, return_inverse=True)[1], roots, noun=self.held_out)
        written = {name: CardFigure.of(figure) for name, figure in figures.items()}
        return Errors(items=len(raw), held_out=self.held_out, **written)

    def stored(self) -> tuple[list[Input], Map]:
        """Returns the inputs and the map, without the other dimensions that it makes no use of."""
        fitted = self.map
        used = np.flatnonzero(np.any(fitted.weights, axis=1) | self.examples.own.any(axis=1)).tolist()
        centres, weights = [fitted.centres[at] for at in used], [fitted.weights[at] for at in used]
        return [self.inputs[at] for at in used], replace(fitted, centres=centres, weights=weights)


def judges_named(dataset: Dataset, names: Sequence[str]) -> list[str]:
    """Returns the judges' names as the dataset spells them, and refuses any that it lacks."""
    raters = (rater for rater in dataset.raters if rater.kind == "judge" and not rater.calibrated_from)
    known = {rater.name.casefold(): rater.name for rater in raters}
    if unknown := [name for name in names if name.casefold() not in known]:
        others = f"The judges with scores are {', '.join(known.values())}." if known else "No judge has scores."
        raise Refusal(f"There is no judge named {unknown[0]} to calibrate. {others}")
    return sorted({known[name.casefold()] for name in names})


def calibrations(dataset: Dataset, judges: Sequence[str], analysis: Analysis) -> dict[str, Calibration | str]:
    """Returns each dimension's calibration, or the reason why it has none."""
    inputs = [
        each for judge in judges for dimension in dataset.dimensions for each in inputs_for(dataset, judge, dimension)
    ]
    offered = {each: input_values(dataset, each) for each in inputs}

    def on(dimension: Dimension) -> Calibration | str:
        return Calibration.fit(DimensionData.of(dataset, dimension, analysis).reference, offered)

    return {dimension.key: on(dimension) for dimension in dataset.dimensions}
