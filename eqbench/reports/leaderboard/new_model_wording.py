"""What the leaderboard says of the models that are carried over or spot-checked."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from eqbench.reports.formats.table import Cell
from eqbench.reports.leaderboard.columns import Columns, columns_of, rankings_of, score_cell
from eqbench.reports.leaderboard.rankings import (
    BASES,
    ModelScore,
)
from eqbench.reports.leaderboard.result import Leaderboard
from eqbench.words import counted, listed

_MEANINGS = {
    "carried_over": (
        "The corrected figure is the judge's, put on people's scale by the models that they rated. Its ranks are among "
        "those models, whose own ranks stay as they were."
    ),
    "spot_checked": "The judge's figure on people's scale is corrected by their ratings of a random few items.",
}


def model_cell(columns: Columns, model: str) -> Cell | str:
    basis = columns.carry_over and columns.scores["corrected"][model].basis
    return Cell(model, BASES[basis]) if basis else model


def marked_cell(leaderboard: Leaderboard, columns: Columns, score: ModelScore) -> Cell:
    cell, carried = score_cell(leaderboard, score), columns.carry_over
    if not (score.basis and carried):
        return cell
    marks = ["failed check"] * (not carried.passed) + ["on fewer dimensions"] * bool(columns.left_out)
    return replace(cell, text=f"{cell.text} ({listed(marks)})") if marks else cell


def notes_on_new_models(leaderboard: Leaderboard, columns: Columns) -> Iterator[str]:
    if not (carried := columns.carry_over):
        return

    if not carried.passed:
        yield f"The judge failed its check here: {carried.reason}. No new model's overall figure includes it."
    if columns.left_out:
        rated = sorted(carried.rated_models.items(), key=lambda entry: -(entry[1].value or 0))
        others = ", ".join(f"{model} {score_cell(leaderboard, figure).text}" for model, figure in rated)
        yield (
            f"A new model's corrected figure leaves out {listed(columns.left_out)}, where the judge failed its check. "
            f"Compare it with people's figures without that, as its rank does: {others}."
        )
    for model, check in carried.spot_checks.items():
        outcome = (
            "bears the calibration out"
            if check.holds
            else "contradicts the calibration, so people's correction counts in full"
        )
        yield (
            f"The spot check of {model} {outcome}: on {counted(check.items, 'item')}, people's figure minus the "
            f"calibrated judge's is {score_cell(leaderboard, check.difference)}."
        )


def notices_of_new_models(leaderboard: Leaderboard) -> Iterator[str]:
    tables = [columns for ranking in rankings_of(leaderboard) for columns in columns_of(leaderboard, ranking)]
    bases = {(score.basis, model) for columns in tables for model, score in columns.scores.get("corrected", {}).items()}
    for basis, meaning in _MEANINGS.items():
        if models := [model for model in leaderboard.models if (basis, model) in bases]:
            outcomes = _outcomes(tables) if basis == "spot_checked" else ()
            yield " ".join([f"{BASES[basis].capitalize()}: {listed(models)}.", meaning, *outcomes])


def _outcomes(tables: list[Columns]) -> Iterator[str]:
    """Sums up each spot check, over the dimensions on which a judge passed its check."""
    contradicted = defaultdict[str, set[str]](set)
    for columns in tables:
        if (carried := columns.carry_over) and carried.passed:
            for model, check in carried.spot_checks.items():
                contradicted[model] |= set() if check.holds else {columns.judge}
    for model, judges in contradicted.items():
        outcome = f"contradicts the calibration of {listed(sorted(judges))}" if judges else "bears the calibration out"
        yield f"The spot check of {model} {outcome}."
