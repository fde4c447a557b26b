"""Ranks models by means or Bradley-Terry ratings, from one source or from a judge that people correct."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import special

from eqbench.agreement.arrays import Floats, Ints, Mask, divide
from eqbench.agreement.bradley_terry import ELO_A_LOGIT, ELO_CENTRE, Matchups, rateable
from eqbench.agreement.figure import Figure
from eqbench.agreement.model_cells import ModelCells
from eqbench.agreement.order_statistics import (
    Counts,
    below_and_above,
    gaps_between,
    kendalls_taus,
    percentile_figure,
    percentile_figures,
)
from eqbench.agreement.ppi import Terms
from eqbench.agreement.resampling import MAX_UNITS, MIN_UNITS, Clusters, Resampling, draws
from eqbench.agreement.scores import UNKNOWN

# In logits: past this, a fit is running away.
_UNBOUNDED = 12
# Fewer than a report asks for, because one conversation is in many of a scenario's pairs.
_LEAST_SCENARIOS = 10
# With fewer human-rated items than this, PPI's intervals are too narrow.
FEW_RATED_ITEMS = 30
# A judge's weight is lowered until no corrected interval is wider than people's own by more than this factor.
_MOST_WIDENING = 1.1
_SHARES_OF_THE_WEIGHT = (1, 0.5, 0.25)
# Scores that are closer than this share a rank.
_TIE = 1e-9


@dataclass(frozen=True)
class Resamples:
    """Holds how often each resample takes each group of items, for every column of a leaderboard."""

    clusters: Clusters
    group: Ints
    weights: Floats
    confidence: float
    _cells: dict[tuple[int, bytes], ModelCells] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(cls, scenario: Ints, resampling: Resampling, *, always: bool = False) -> "Resamples":
        always = always or len(np.unique(scenario[scenario != UNKNOWN])) >= _LEAST_SCENARIOS
        clusters = Clusters.of(scenario, always=always)
        count = max(1, min(clusters.count, MAX_UNITS))
        group = (np.random.default_rng(resampling.seed).permutation(clusters.count) % count)[clusters.of_item]
        # A sparse table is multiplied by it without a copy only if each group's weights lie together.
        weights = np.asfortranarray(draws(count, resampling.resamples, resampling.seed))
        return cls(clusters, group, weights, resampling.confidence)

    def where(self, chosen: Mask) -> "Resamples":
        clusters = replace(self.clusters, of_item=self.clusters.of_item[chosen])
        return replace(self, clusters=clusters, group=self.group[chosen])

    def by_model(self, model: Ints, n_models: int) -> ModelCells:
        """Arranges the items once, for every judge and dimension."""
        if (key := (n_models, model.tobytes())) not in self._cells:
            items = np.argsort(model, kind="stable")[np.count_nonzero(model == UNKNOWN) :]
            labels = model[items], self.clusters.of_item[items], self.group[items]
            self._cells[key] = ModelCells(items, *labels, self.weights, n_models)
        return self._cells[key]

    def mean(self, values: Floats, weights: Floats) -> Floats:
        """Returns the weighted mean in each resample, or NaN. A value with no weight may be NaN."""
        columns = (np.nan_to_num(values) * weights, weights)
        totals = (np.bincount(self.group, column, self.weights.shape[1]) for column in columns)
        top, bottom = (self.weights @ total for total in totals)
        return divide(top, bottom, bottom > 0)

    def figure(self, value: float, resampled: Floats, used: Mask) -> Figure:
        """Adds a percentile interval to the value. `used` are the items that it rests on."""
        if reason := self.too_few(used):
            return Figure(value, reason=reason)
        return percentile_figure(value, resampled, self.confidence)

    def too_few(self, used: Mask) -> str | None:
        return self.reason_for(np.count_nonzero(np.bincount(self.clusters.of_item[used])))

    def reason_for(self, clusters: int | np.integer) -> str | None:
        """Says why a figure that rests on so many clusters has no interval, if it has none."""
        return None if clusters >= MIN_UNITS else f"an interval needs at least {MIN_UNITS} {self.clusters.unit}"


@dataclass(frozen=True)
class ModelEstimates:
    """Holds an entry or column for each model. `variances` and `resampled` are NaN for one without an interval."""

    figures: list[Figure]
    resampled: Floats
    variances: Floats
    items: Ints
    tuning: Floats = field(repr=False)
    is_elo: bool = False

    @cached_property
    def values(self) -> Floats:
        return np.array([figure.value for figure in self.figures], dtype=np.float64)

    @cached_property
    def table(self) -> Floats:
        """Returns a row for each model, with its estimate and then its resamples. One that lacks it keeps its value."""
        table = np.empty((len(self.values), 1 + len(self.resampled)))
        table[:, 0], table[:, 1:] = self.values, self.resampled.T
        np.copyto(table, self.values[:, None], where=np.isnan(table))
        return table

    @cached_property
    def places(self) -> tuple[Counts, Counts]:
        """Counts the models below each and those above it, in each column of the `table`."""
        return below_and_above(self.table, _TIE)

    def only(self, models: Mask) -> "ModelEstimates":
        """Leaves the other models without a figure."""
        if models.all():
            return self
        left_out = Figure.undefined("it is left out")
        figures = [figure if chosen else left_out for figure, chosen in zip(self.figures, models, strict=True)]
        resampled, variances = (np.where(models, values, np.nan) for values in (self.resampled, self.variances))
        return replace(self, figures=figures, resampled=resampled, variances=variances)

    def ranks(self, confidence: float, *, lowest_first: bool = False) -> list[tuple[int, int, int] | None]:
        """Returns each model's rank, best and worst. One without an interval could be anywhere."""
        rated, unsure = ~np.isnan(self.values), np.isnan(self.variances)
        ranks = 1 + self.places[0 if lowest_first else 1].astype(np.int32)
        ends = np.round(np.array([(1 - confidence) / 2, (1 + confidence) / 2]) * (len(self.resampled) - 1))
        best, worst = np.sort(ranks[:, 1:])[:, ends.astype(np.int64)].T
        best = np.where(unsure, 1, np.minimum(best, ranks[:, 0]))
        worst = np.where(unsure, rated.sum(), np.maximum(worst, ranks[:, 0]))
        rows = zip(ranks[:, 0].tolist(), best.tolist(), worst.tolist(), strict=True)
        return [row if is_rated else None for row, is_rated in zip(rows, rated, strict=True)]


@dataclass(frozen=True)
class Evidence:
    """Holds an entry for each item. A single source stands as `people`, and `judge` is then all NaN.

    `votes` is how many scores are behind `people`, and zero for an item without one.
    """

    people: Floats
    votes: Floats
    judge: Floats
    batch: Ints

    @classmethod
    def single(cls, values: Floats) -> "Evidence":
        return cls(values, 1.0 * ~np.isnan(values), np.full(len(values), np.nan), np.zeros(len(values), dtype=np.int64))

    def where(self, chosen: Mask | Ints) -> "Evidence":
        return Evidence(self.people[chosen], self.votes[chosen], self.judge[chosen], self.batch[chosen])


def rank_by_mean(evidence: Evidence, model: Ints, n_models: int, resamples: Resamples) -> ModelEstimates:
    """Ranks by means, with PPI++'s intervals and errors summed by cluster, as resampling would tend to."""
    cells = resamples.by_model(model, n_models)
    evidence = evidence.where(cells.items)
    rated, judged = evidence.votes > 0, ~np.isnan(evidence.judge)
    people, judge = np.where(rated, evidence.people, 0), np.where(judged, evidence.judge, 0)
    terms = Terms.of(rated.astype(float), judged, evidence.batch, cells.model, n_models)
    values, resampled = cells.means(people, terms.people), cells.resampled_means(people, terms.people)
    influence = terms.people * (people - values[cells.model])
    variances, tunings = cells.variances(influence), terms.tuning([(people, judge)])
    if tunings.any():
        shift = terms.rest * terms.centred(judge, terms.rest) - terms.rated * terms.centred(judge, terms.rated)
        helped = cells.variances(influence + (tunings * terms.reach)[cells.model] * shift)
        tunings[helped > _MOST_WIDENING**2 * variances] = 0
        variances, pull = np.where(tunings > 0, helped, variances), tunings * terms.reach
        for factor, weights in ((pull, terms.rest), (-pull, terms.rated)):
            values += factor * cells.means(judge, weights)
            resampled += np.where(pull > 0, factor * cells.resampled_means(judge, weights), 0)
    clusters = cells.clusters_with(rated)
    resampled[:, clusters < MIN_UNITS] = variances[clusters < MIN_UNITS] = tunings[clusters == 0] = np.nan
    columns = values.tolist(), np.sqrt(variances).tolist(), clusters.tolist()
    figures = [_mean_figure(*row, resamples) for row in zip(*columns, strict=True)]
    return ModelEstimates(figures, resampled, variances, np.bincount(cells.model[rated], minlength=n_models), tunings)


def _mean_figure(value: float, error: float, clusters: int, resamples: Resamples) -> Figure:
    if not clusters:
        return Figure.undefined("none of its items has a score")
    if reason := resamples.reason_for(clusters):
        return Figure(value, reason=reason)
    return Figure.with_error(value, error, resamples.confidence)


def rank_by_elo(evidence: Evidence, matchups: Matchups, resamples: Resamples) -> ModelEstimates:
    """Ranks by Elo. Values are the first model's share of the win, each vote counts, and a tie is half a win."""
    size, rated = matchups.n_models, evidence.votes > 0
    main, reasons = rateable(matchups, np.where(rated, evidence.people, np.nan))
    figures = [Figure.undefined(reasons.get(model, "")) for model in range(size)]
    resampled, variances = np.full((len(resamples.weights), size), np.nan), np.full(size, np.nan)
    involved = [(matchups.first == model) | (matchups.second == model) for model in range(size)]
    items, tuning = np.array([(own & rated).sum() for own in involved], dtype=np.int64), 0.0
    if main.any():
        among, selected = matchups.among(main)
        strengths, again, tuning = _fit_and_resample(evidence.where(selected), among, resamples.where(selected))
        is_bounded = np.abs(strengths).max() < _UNBOUNDED
        for place, model in enumerate(np.flatnonzero(main).tolist()):
            value, elos = (ELO_CENTRE + ELO_A_LOGIT * logits for logits in (strengths[place], again[:, place]))
            figures[model] = resamples.figure(float(value), elos, involved[model] & selected & rated)
            if not is_bounded:
                figures[model] = Figure.undefined("the fit has no bound, as the results are too few and too one-sided")
            elif figures[model].low is not None:
                resampled[:, model], variances[model] = elos, elos.var()
    return ModelEstimates(figures, resampled, variances, items, np.full(size, tuning), is_elo=True)


def _fit_and_resample(evidence: Evidence, matchups: Matchups, resamples: Resamples) -> tuple[Floats, Floats, float]:
    """The loss is linear in the results, so PPI++ is one fit to a signed mix of the three terms' totals."""
    group, weights = resamples.group, resamples.weights
    terms = Terms.of(evidence.votes, ~np.isnan(evidence.judge), evidence.batch, np.zeros_like(group), 1)
    [reach] = terms.reach
    people, judge, votes = np.nan_to_num(evidence.people), np.nan_to_num(evidence.judge), evidence.votes.sum()

    def totals(values: Floats, own: Floats) -> Floats:
        """Returns a term's wins and games by pair, in the data and then in each resample, scaled to the votes."""
        both = np.empty((2, matchups.n_pairs, 1 + len(weights)))
        for total, column in zip(both, (own * values, own), strict=True):
            table = matchups.by_pair(group, weights.shape[1], column).T
            total[:, 0], total[:, 1:] = table.sum(axis=1), table @ weights.T
        size = both[1].sum(axis=0)
        both *= divide(np.full(len(size), votes), size, size > 0, otherwise=0)
        return both

    def fit(mixed: Floats) -> tuple[Floats, Floats, Floats]:
        """Returns the strengths, those of each resample, and the widths of their intervals."""
        wins, games = mixed[0].T, np.maximum(mixed[1], 0).T
        [strengths] = matchups.fit(wins[:1], games[:1])
        again = matchups.fit(wins[1:], games[1:], near=strengths)
        ends = np.quantile(again, [(1 - resamples.confidence) / 2, (1 + resamples.confidence) / 2], axis=0)
        return strengths, again, np.ptp([strengths, *ends], axis=0)

    strengths, again, widths = fit(by_people := totals(people, terms.people))
    if reach:
        # Each item's effect on the strengths, by people's result and by the judge's.
        chance = special.expit(strengths[matchups.first] - strengths[matchups.second])
        inverse = matchups.covariance((terms.people + terms.rest) * chance * (1 - chance))
        directions = (row[matchups.first] - row[matchups.second] for row in inverse.T)
        [best] = terms.tuning((each * (people - chance), each * (judge - chance)) for each in directions).tolist()
        shift = reach * (totals(judge, terms.rest) - totals(judge, terms.rated))
        # The mix can leave a weak model with fewer than no wins, and its fit then runs away.
        for tuning in (best * share for share in _SHARES_OF_THE_WEIGHT if best):
            corrected, corrected_again, corrected_widths = fit(by_people + tuning * shift)
            if (corrected_widths <= _MOST_WIDENING * widths).all() and np.abs(corrected).max() < _UNBOUNDED:
                return corrected, corrected_again, tuning
    return strengths, again, 0.0


@dataclass(frozen=True)
class Reversal:
    """Names two models that the rankings order differently. Each figure is `ahead` minus `behind`."""

    ahead: int
    behind: int
    by_first: Figure
    by_second: Figure


def compare_rankings(
    ranking_a: ModelEstimates, ranking_b: ModelEstimates, resamples: Resamples, used: Mask
) -> tuple[Figure, list[Reversal]]:
    """Computes Kendall's tau-b over the models that both rate, from the same resamples."""
    is_common = ~np.isnan(ranking_a.values + ranking_b.values)
    common, places = (
        np.flatnonzero(is_common),
        [side.only(is_common).places[0][is_common] for side in (ranking_a, ranking_b)],
    )
    taus = kendalls_taus(*places)
    if np.isnan(taus[0]):
        return Figure.undefined("it needs two models that both rankings tell apart"), []
    taus[1:][np.isnan((ranking_a.resampled + ranking_b.resampled)[:, common]).any(axis=1)] = np.nan
    a, b = (side[:, 0].astype(np.int64) for side in places)
    first, second = np.nonzero(np.triu(np.sign(a[:, None] - a) * np.sign(b[:, None] - b) < 0))
    ahead, behind = common[np.where(a[first] > a[second], [first, second], [second, first])]
    reason = resamples.too_few(used)
    gaps = [_gaps(side, ahead, behind, reason, resamples.confidence) for side in (ranking_a, ranking_b)]
    reversals = list(map(Reversal, ahead.tolist(), behind.tolist(), *gaps))
    return resamples.figure(float(taus[0]), taus[1:], used), reversals


def _gaps(ranking: ModelEstimates, ahead: Ints, behind: Ints, reason: str | None, confidence: float) -> list[Figure]:
    """`reason` is why there are no intervals, if there are none."""
    figures = []
    for gaps in gaps_between(np.vstack([ranking.values, ranking.resampled]).T.copy(), ahead, behind):
        gaps.round(9, out=gaps)
        figures += percentile_figures(gaps[:, 0], gaps[:, 1:], confidence)
    return [Figure(figure.value, reason=reason) for figure in figures] if reason else figures
