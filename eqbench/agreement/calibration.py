"""Maps judges' scores to people's mean, with the simple map that does best on clusters that it has not seen."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
import scipy
from scipy import special

from eqbench.agreement.arrays import NO_VARIANCE, Floats, Ints, Mask, compact, divide

Kind = Literal["constant", "linear", "monotone", "ridge", "logistic"]
OUTER_FOLDS, INNER_FOLDS = 10, 5
# A map replaces a simpler one only if it saves this many times one item's mean squared error. Chance seldom saves 3.
_TO_BEAT_A_CONSTANT, _TO_BEAT_A_LINE = 3, 1
_PENALTIES = (1000.0, 100.0, 20.0, 4.0)
_MOST_KNOTS, _MOST_STEPS = 12, 50
_LEVELS = np.linspace(0, 1, _MOST_KNOTS + 1)


class Method(NamedTuple):
    """Without a `penalty`, it takes only the judges' answers on the dimension itself."""

    kind: Kind
    penalty: float | None = None


@dataclass(frozen=True)
class Map:
    """Takes the inputs less their `centres`, times the `weights`, plus the `intercepts`. A missing input counts as 0.

    With one output, the result then follows straight lines between any `knots`. With several, its softmax is taken.
    """

    kind: Kind
    centres: list[float]
    weights: list[list[float]]
    intercepts: list[float]
    knots: list[tuple[float, float]]

    def __call__(self, inputs: Floats) -> Floats:
        """Returns a row for each item: its mean, or the probability of each answer."""
        weights = np.array(self.weights).reshape(len(self.centres), len(self.intercepts))
        outputs: Floats = _filled(inputs - self.centres) @ weights + self.intercepts
        if len(self.intercepts) > 1:
            return special.softmax(outputs, axis=1)
        if not self.knots:
            return outputs
        raw, mapped = np.array(self.knots).T
        return np.asarray(np.interp(outputs, raw, mapped))


@dataclass(frozen=True, eq=False)
class Examples:
    """Each array has a row for each item. `target` has one column for a mean, or one for the share of each answer.

    `own` has a column for each of the dimension's own inputs, whose weights average it over the judges. On pairs,
    `mirror` orders the answers as they would be with the sides swapped, which also negates the inputs.
    """

    inputs: Floats
    own: Floats
    target: Floats
    cluster: Ints
    bounds: tuple[float, float] = (0, 1)
    mirror: Ints | None = None

    def where(self, chosen: Mask) -> Self:
        inputs, target = (table.compress(chosen, axis=0) for table in (self.inputs, self.target))
        return replace(self, inputs=inputs, target=target, cluster=self.cluster[chosen])

    def predict(self, fitted: Map, inputs: Floats) -> Floats:
        return fitted(inputs).clip(*self.bounds)

    def squared_errors(self, predicted: Floats) -> Floats:
        """On answers' shares this is half of Brier's score, which for two answers is the squared error of either."""
        errors: Floats = ((predicted - self.target) ** 2).sum(axis=1) / min(2, self.target.shape[1])
        return errors

    @property
    def methods(self) -> list[Method]:
        """Lists them from the simplest on."""
        penalties = _PENALTIES * (self.inputs.shape[1] > self.own.shape[1])
        if self.target.shape[1] > 1:
            return [Method("constant"), *(Method("logistic", penalty) for penalty in (None, *penalties))]
        simple = [Method("constant"), Method("linear"), Method("monotone")]
        return [*simple, *(Method("ridge", penalty) for penalty in penalties)]

    @cached_property
    def _centred(self) -> tuple[Floats, Floats, Floats]:
        """Returns the centres, the inputs less those, and the target. Pairs are taken both ways round."""
        inputs, target = self.inputs, self.target
        if self.mirror is not None:
            inputs, target = np.vstack([inputs, -inputs]), np.vstack([target, target[:, self.mirror]])
        counts = np.ones(len(inputs)) @ ~np.isnan(inputs)
        centres = divide(_filled(inputs).sum(axis=0), counts, counts > 0, otherwise=0)
        return centres, _filled(inputs - centres), target

    @cached_property
    def _products(self) -> tuple[Floats, Floats, Floats]:
        """Returns the centred inputs' products with each other and with the target, and its mean. All maps use them."""
        _, inputs, target = self._centred
        mean = target.mean(axis=0)
        return inputs.T @ inputs, inputs.T @ (target - mean), mean

    def fit(self, method: Method) -> Map:
        (centres, inputs, target), is_a_mean = self._centred, self.target.shape[1] == 1
        # The other inputs are shrunk toward the line through the dimension's own, which is hardly shrunk at all.
        basis = self.own[:, : 0 if method.kind == "constant" else None]
        if method.kind == "monotone":
            middle = centres @ basis
            knots = _knots((inputs @ basis + middle)[:, 0], target[:, 0])
            return Map("monotone", centres.tolist(), basis.tolist(), middle.tolist(), knots)
        penalties = [1e-6 if is_a_mean else 0.25] * basis.shape[1]
        if method.penalty:
            basis = np.concatenate([basis, np.eye(len(centres))], axis=1)
            penalties += [method.penalty if is_a_mean else method.penalty / 10] * len(centres)
        among_inputs, with_target, intercepts = self._products
        squares = basis.T @ among_inputs @ basis
        variances = squares.diagonal() / len(inputs)
        scales = (variances > NO_VARIANCE) / np.sqrt(np.maximum(variances, NO_VARIANCE))
        basis = basis * scales
        if is_a_mean:
            slopes = np.linalg.solve(scales[:, None] * squares * scales + np.diag(penalties), basis.T @ with_target)
        else:
            solution = _multinomial(np.c_[np.ones(len(inputs)), inputs @ basis], target, np.array([0.01, *penalties]))
            intercepts, slopes = solution[0], solution[1:]
        return Map(method.kind, centres.tolist(), (basis @ slopes).tolist(), intercepts.tolist(), [])

    def best_method(self) -> Method:
        methods, errors = self.methods, np.empty((len(self.methods), len(self.target)))
        for held_out in _folds(self.cluster, INNER_FOLDS):
            training, testing = self.where(~held_out), self.where(held_out)
            for at, method in enumerate(methods):
                errors[at, held_out] = testing.squared_errors(self.predict(training.fit(method), testing.inputs))

        def leads(first: int, second: int, least: float) -> bool:
            return bool((errors[second] - errors[first]).sum() > NO_VARIANCE + least * errors[second].mean())

        best = 1 + int(errors[1:].mean(axis=1).argmin())
        best = best if leads(best, 1, _TO_BEAT_A_LINE) else 1
        # The line must help too, or the best of many maps would often beat the constant by luck.
        return methods[best if leads(best, 0, _TO_BEAT_A_CONSTANT) and leads(1, 0, _TO_BEAT_A_LINE) else 0]

    def out_of_fold(self, method: Method | None = None) -> Floats:
        """Predicts each item by a map that was fitted, and unless `method` is given chosen, without its cluster."""
        predicted = np.empty_like(self.target)
        for held_out in _folds(self.cluster, OUTER_FOLDS):
            training = self.where(~held_out)
            predicted[held_out] = self.predict(training.fit(method or training.best_method()), self.inputs[held_out])
        return predicted


def _filled(inputs: Floats) -> Floats:
    return np.where(missing, 0, inputs) if (missing := np.isnan(inputs)).any() else inputs


def _folds(labels: Ints, count: int) -> list[Mask]:
    """Deals the clusters out at random, with a seed."""
    cluster, clusters = compact(labels)
    fold = np.random.default_rng(0).permutation(clusters)[cluster] % count
    return [fold == at for at in range(min(count, clusters))]


def _knots(scores: Floats, target: Floats) -> list[tuple[float, float]]:
    """Fits an isotonic regression to bins of about equal size, and returns the centre of each of its steps."""
    edges = np.quantile(np.sort(scores), _LEVELS)
    counts = np.bincount(bins := compact(np.searchsorted(edges, scores))[0])
    steps = scipy.optimize.isotonic_regression(np.bincount(bins, target) / counts, weights=counts)
    centres = np.add.reduceat(np.bincount(bins, scores), steps.blocks[:-1]) / steps.weights
    return list(zip(centres.tolist(), steps.x[steps.blocks[:-1]].tolist(), strict=True))


def _multinomial(design: Floats, shares: Floats, penalties: Floats) -> Floats:
    """Fits a penalised multinomial logistic regression by Newton's method, and returns a column for each answer."""
    size, answers = design.shape[1], shares.shape[1]
    solution = np.zeros((size, answers))
    for _ in range(_MOST_STEPS):
        chances = special.softmax(design @ solution, axis=1)
        gradient = design.T @ (chances - shares) + penalties[:, None] * solution
        scaled = (design[:, :, None] * chances[:, None]).reshape(len(design), -1)
        same_answer = np.tile(np.eye(answers), (size, size))
        curvature = (design.T @ scaled).repeat(answers, axis=0) * same_answer - scaled.T @ scaled
        step = np.linalg.solve(curvature + np.diag(penalties.repeat(answers)), gradient.ravel())
        # A full step can overshoot where the answers are all but separable.
        solution -= step.reshape(size, answers) / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-6:
            break
    return solution
