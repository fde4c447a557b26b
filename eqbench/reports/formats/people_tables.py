"""One dimension's tables about the people."""

from collections.abc import Iterator

from eqbench.reports.analysis.breakdowns import GroupPair
from eqbench.reports.analysis.dimension import DimensionResult
from eqbench.reports.analysis.judges import JudgePair
from eqbench.reports.analysis.people import PeopleAgreement
from eqbench.reports.formats.table import Row, Table, table
from eqbench.reports.formats.wording import distinct, in_full
from eqbench.words import counted, listed

MOST_RATERS = 30
PAIR_COLUMNS = ["Items", "Kappa", "Mean difference", "Pearson", "Spearman", "Kendall"]


def pair_cells(pair: GroupPair | JudgePair) -> Row:
    return [pair.items, pair.kappa, pair.difference, pair.pearson, pair.spearman, pair.kendall]


def _groups(dimension: DimensionResult) -> list[tuple[str, PeopleAgreement]]:
    groups = ((distinct(name, "group"), group.humans) for name, group in dimension.groups.items())
    return [*groups, ("All people, pooled" if dimension.groups else "All people", dimension.humans)]


def main_tables(dimension: DimensionResult) -> Iterator[Table | str]:
    if dimension.humans.items:
        yield alphas(dimension)
    yield from retest(dimension)
    if not dimension.single_ratings:
        yield from _diagnosis(dimension)
    yield from on_tags(dimension)


def _diagnosis(dimension: DimensionResult) -> Iterator[Table | str]:
    found, shares = dimension.diagnosis, vars(dimension.diagnosis.variance).values()
    camps = [f"One camp is {listed(camp)}." for camp in found.camps if len(camp) <= MOST_RATERS]
    splitting = (
        [f"The items that split people most are {listed(found.splitting_items)}."] if found.splitting_items else []
    )
    yield " ".join([found.explanation, *camps, *splitting * dimension.shows_splitting_items])
    if any(share.value is not None for share in shares):
        cells = (share if share.value is None else f"{share.value:.0%}" for share in shares)
        columns = ["Who", "Items", "Models", "Raters' leniency", "The rest"]
        yield table("Where the variance comes from", columns, [[dimension.reference or "All people", *cells]])


def alphas(dimension: DimensionResult) -> Table:
    levels = [dimension.level] if dimension.tags else list(dimension.humans.alpha)
    titles = ["MASI"] if dimension.tags else map(str.capitalize, levels)
    rows = ((name, len(group.raters), group.items, *map(group.alpha.get, levels)) for name, group in _groups(dimension))
    return table("Krippendorff's alpha", ["Who", "Raters", "Items", *titles], rows)


def retest(dimension: DimensionResult) -> Iterator[Table]:
    rows = [(name, on.ratings, on.alpha, on.raw) for name, group in _groups(dimension) if (on := group.retest)]
    if rows:
        note = "Each person's first rating of an item against their second. Only the first counts in the other figures."
        yield table("Retest reliability", ["Who", "Ratings retested", "Alpha", "Raw agreement"], rows, [note])


def on_tags(dimension: DimensionResult) -> Iterator[Table]:
    if not (tags := dimension.tags):
        return
    ordered = sorted(tags.each.items(), key=lambda entry: -entry[1].chosen)
    rows: list[Row] = [[name, tag.chosen, tag.alpha] for name, tag in ordered if tag.chosen]
    yield table("Each tag", ["Tag", "Times chosen", "People's alpha"], rows)
    if intensity := tags.intensity:
        alpha = intensity.alpha.reason if intensity.alpha.value is None else in_full(intensity.alpha)
        note = f"Only where both sides chose the tag. People's interval alpha on those intensities: {alpha}."
        rows = [[name, judge.bias, judge.mean_error] for name, judge in intensity.judges.items()]
        yield table("Intensities", ["Judge", "Bias", "Mean error"], rows, [note])


def details(dimension: DimensionResult) -> Iterator[Table]:
    groups, humans = _groups(dimension), dimension.humans
    if not humans.items:
        return
    rows: list[Row] = [
        [name, who.raw, who.within_one, who.fleiss_kappa, who.gwet_ac1, who.gwet_ac2] for name, who in groups
    ]
    columns = ["Who", "Raw agreement", "Within one point", "Fleiss' kappa", "Gwet's AC1", "Gwet's AC2"]
    yield table("Matching scores", columns, rows)
    if humans.k:
        yield _intraclass(dimension)
    if rows := [(name, on.count, on.alpha, on.raw) for name, group in groups if (on := group.not_applicable)]:
        yield table("Agreement on not applicable", ["Who", "Times said", "Alpha", "Raw agreement"], rows)
    if rows := [[" against ".join(pair.groups), *pair_cells(pair)] for pair in dimension.between_groups]:
        note = "On each group's mean for an item; kappa is on its median or majority."
        yield table("Groups against each other", ["Groups", *PAIR_COLUMNS], rows, [note])
    yield _raters(humans)
    rows = [[" and ".join(pair.raters), pair.items, *pair.kappa.values()] for pair in humans.pairs]
    note = f"{'Pairs that share' if rows else 'No two raters share'} at least {humans.least_shared_items} items."
    columns = ["Raters", "Items", "Unweighted", "Linear", "Quadratic"]
    yield table("Cohen's kappa for pairs of raters", columns, rows, [note])


def _intraclass(dimension: DimensionResult) -> Table:
    rows: list[Row] = [[name, group.k, *group.icc.values(), group.raters_needed] for name, group in _groups(dimension)]
    notes = ["ICC(1,k) is the reliability of the mean of k raters. A is absolute agreement and C consistency."]
    if dimension.humans.icc["ICC(A,1)"].value is not None:
        items = counted(dimension.humans.complete_items, "item")
        notes.append(
            f"The two-way forms use the {items} that everyone scored, and take each rater's name for one person."
        )
    return table("Intraclass correlation", ["Who", "k", *dimension.humans.icc, "Raters for 0.8"], rows, notes)


def _raters(humans: PeopleAgreement) -> Table:
    raters = sorted(humans.raters.items(), key=lambda entry: -entry[1].items)
    rows = ((name, rater.items, rater.leniency, rater.alpha_without) for name, rater in raters[:MOST_RATERS])
    cut = f"The {MOST_RATERS} busiest of {len(raters):,} raters; the JSON report has all." * (len(raters) > MOST_RATERS)
    notes = ["Leniency is the rater's score minus the others' mean.", cut]
    return table("Each rater", ["Rater", "Items", "Leniency", "Alpha without"], rows, notes)
