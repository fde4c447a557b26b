"""What a card says of new models, as a page or as text."""

from collections.abc import Iterator

from django.utils.safestring import SafeString

from eqbench.agreement import Figure
from eqbench.reports.calibration.scores import CardScores, CarriedScore, DimensionScores
from eqbench.reports.formats.html import blocks_as_fragment, standalone
from eqbench.reports.formats.table import Block, Cell, Heading, Row, Table, figure_cell, table
from eqbench.words import listed

_ON_THE_TEST = (
    "The card holds if the range includes 0, or the difference is tiny. The range includes the card's own error, so a "
    "rough card holds easily. It is shorter on the side that would show flattery, which is tested more keenly."
)
ITEM_COLUMNS = ("item", "dimension", "value", "low", "high", "choice", "passed", "simulated", "reason")


def as_html(scores: CardScores) -> str:
    return standalone(f"Scored with the card {scores.card}", as_fragment(scores))


def as_fragment(scores: CardScores) -> SafeString:
    return blocks_as_fragment(document(scores))


def item_rows(scores: CardScores) -> Iterator[tuple[object, ...]]:
    """Yields the `ITEM_COLUMNS`. The overall figure's dimension is empty, since a rubric's may have any name."""
    for key, part in {**({"": scores.overall} if scores.overall else {}), **scores.dimensions}.items():
        for item, each in part.items.items():
            yield item, key, each.value, each.low, each.high, each.choice, part.passed, scores.simulated, each.reason


def document(scores: CardScores) -> Iterator[Block]:
    yield Heading(f"Scored with the card {scores.card}", is_title=True)
    if scores.simulated:
        yield "Simulated data: some of the raters or judges are simulated. The figures describe the simulation."
    if scores.card_holds is not None:
        yield (
            "The card holds: people's ratings differ from it by no more than its error allows. The figures are "
            "corrected by those ratings, and the spot check's table shows how far apart the two were."
            if scores.card_holds
            else "The card does not hold: people's ratings differ from it by more than its error allows. Where they "
            "do, the figure goes by the spot check. Calibrate again before you score more models like this one."
        )
    yield from scores.warnings
    has_overall = scores.overall and len(scores.dimensions) > 1
    parts = [*([scores.overall] if scores.overall and has_overall else []), *scores.dimensions.values()]
    for model in dict.fromkeys(model for part in parts for model in part.models):
        yield Heading(model)
        yield from _of_a_model(scores, model, [part for part in parts if model in part.models])
    yield Heading("How to read this")
    if scores.overall and has_overall:
        counted = (scores.dimensions[key] for key in scores.overall_of)
        labels = (each.label + " (reversed)" * (each.direction == "higher_is_worse") for each in counted)
        yield f"The overall figure is the mean of {listed(labels)}, each on one common scale."
    for part in scores.dimensions.values():
        if part.reason:
            left_out = "is marked with ✗, and is in no overall figure" if part.models else "has no figure"
            yield f"{part.label} {left_out}: {part.reason}."
    yield "Each figure is what people would be expected to give."
    if any(score.value is not None for part in parts for score in part.models.values()):
        yield (
            "A 95% interval includes the judge's error between models, which only a spot check by people can narrow. "
            "Ranks are among the card's models and this one."
        )


def _figure(figure: Figure, scores: CardScores) -> Cell:
    return figure_cell(figure) if scores.unit == "mean" else elo_cell(figure)


def elo_cell(figure: Figure) -> Cell:
    if figure.value is None:
        return figure_cell(figure)
    bounds = "" if figure.low is None else f"[{figure.low:z.0f}, {figure.high:z.0f}]"
    return Cell(f"{figure.value:z.0f}", bounds, reason=figure.reason or "")


def _rank(score: CarriedScore, others: int) -> Cell:
    if score.partial:
        return Cell("partial", reason="the judge has not scored enough of its items for a rank")
    if score.rank is None:
        return Cell("", is_undefined=True)
    span = f"from {score.best_rank} to {score.worst_rank}" if score.best_rank != score.worst_rank else ""
    return Cell(f"{score.rank} of {others + 1}", span)


def _label(part: DimensionScores) -> str:
    return part.label + " ✗" * (not part.passed)


def _of_a_model(scores: CardScores, model: str, parts: list[DimensionScores]) -> Iterator[Table]:
    rows: list[Row] = []
    checks: list[Row] = []
    for part in parts:
        score, others = part.models[model], len(part.card_models.keys() - {model})
        shares = ", ".join(f"{choice} {share:.0%}" for choice, share in (score.probabilities or {}).items())
        rows.append(
            [_label(part), Cell(shares) if shares else _figure(score, scores), _rank(score, others), score.items]
        )
        if check := part.spot_checks.get(model):
            holds = "holds" if check.holds else "does not hold"
            checks.append([_label(part), holds, _figure(check.difference, scores), check.items])
    columns = ["Dimension", "Elo" if scores.unit == "elo" else "On people's scale", "Rank", "Items"]
    yield table("Spot-checked" if checks else "Carried over", columns, rows)
    if checks:
        yield table("The spot check", ["Dimension", "The card", "People minus card", "Rated"], checks, [_ON_THE_TEST])
