"""What a reader of the comparison must keep in mind, and what to do next."""

from collections.abc import Callable, Iterator

from eqbench.agreement.verdict import MAX_GROWTH, TENTATIVE_ALPHA, growth_to_clear, round_up
from eqbench.reports.rounds.results import DimensionChange, RoundComparison
from eqbench.words import counted, listed


def notes(comparison: RoundComparison, *, has_judges: bool) -> Iterator[str]:
    dimensions = comparison.dimensions.values()
    measured = [dimension for dimension in dimensions if dimension.alpha.change.value is not None]
    if any(dimension.raters.both for dimension in measured):
        yield (
            "Raters who returned had seen these items before. Memory and practice can raise agreement by themselves, "
            "so only new items or new raters show what the wording alone does."
        )
    for each in (comparison.before, comparison.after):
        if measured and each.set_aside:
            yield (
                f"Round {each.number} set aside {counted(each.set_aside, 'rated item')} that nobody discussed. If the "
                "reason was that raters disagreed, the comparison favours that round."
            )
    if len(measured) > 1:
        yield "Each interval is at 95% by itself, so among many dimensions one may seem to change by chance."
    judges = [(name, judge) for dimension in dimensions for name, judge in dimension.judges.items()]
    before, after = ({name for name, judge in judges if getattr(judge, side)} for side in ("before", "after"))
    alone = ((comparison.before, before - after), (comparison.after, after - before))
    if only := [f"{listed(sorted(names))} scored in round {side.number} only" for side, names in alone if names]:
        yield f"Judges are matched by name: {', and '.join(only)}."
    if not has_judges:
        yield "This compares the raters with each other. Each round's report has the accuracy of people and models."


def next_steps(comparison: RoundComparison, *, has_judges: bool) -> Iterator[str]:
    before, after, dimensions = comparison.before, comparison.after, comparison.dimensions.values()

    def about(holds: Callable[[DimensionChange], object], advice: str) -> Iterator[str]:
        if labels := [dimension.label for dimension in dimensions if holds(dimension)]:
            yield f"{listed(labels)}: {advice}"

    if after.provisional:
        left = after.ratings_wanted - after.ratings_in
        yield f"{'Finish' if after.ratings_in else 'Have people rate'} round {after.number}" + (
            f": {counted(left, 'rating')} to go." if left else "."
        )
    yield from about(lambda each: each.outcome == "rose" and each.reworded, "keep the new wording.")
    yield from about(
        lambda each: each.outcome == "fell" and each.reworded,
        f"read the items that now split people, and consider going back to the wording of round {before.number}.",
    )
    yield from about(
        lambda each: each.outcome == "fell" and not each.reworded,
        "the wording is the same, so check the raters, and read the items that now split them.",
    )
    yield from about(
        lambda each: each.outcome == "unclear" and each.with_discussed and each.with_discussed.surely_over(0),
        "a gain is likely, but shows only with the discussed items put back. Confirm it on new items.",
    )
    for each in dimensions:
        growth = growth_to_clear(each.with_discussed or each.alpha.change, 0)
        if each.outcome == "unclear" and each.reworded and 1 < growth <= MAX_GROWTH and not after.provisional:
            more = round_up(each.items.both * (growth - 1))
            yield f"{each.label}: if the gain is real, about {more:,} more items, rated in both rounds, would show it."
    yield from about(
        lambda each: (
            each.outcome != "fell" and (alpha := each.alpha.after.value) is not None and alpha < TENTATIVE_ALPHA
        ),
        f"alpha is under {TENTATIVE_ALPHA}, the customary least. To raise it, norm the raters or reword the question.",
    )
    if any(judge.before and not judge.after for each in dimensions for judge in each.judges.values()):
        yield f"Run the judges in round {after.number}, so that they can be compared too."
    yield f"Go by the report of round {after.number}{' for what each judge may be used for' * has_judges}."
