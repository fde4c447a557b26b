"""The leaderboard as tables and sentences, for the terminal, and with interval plots for a page."""

from collections.abc import Iterator
from dataclasses import replace

from django.utils.safestring import SafeString

from eqbench.agreement import Figure
from eqbench.reports.formats.charts import Context
from eqbench.reports.formats.html import parts_of, standalone
from eqbench.reports.formats.latex import blocks_as_latex
from eqbench.reports.formats.order_tables import orders
from eqbench.reports.formats.prose import hidden, model_written, out_of_date
from eqbench.reports.formats.references import cite, with_citations
from eqbench.reports.formats.table import Block, Heading, Row, Table, table
from eqbench.reports.formats.templates import render_template
from eqbench.reports.formats.wording import in_full
from eqbench.reports.leaderboard.columns import KINDS, Columns, columns_of, rankings_of, score_cell
from eqbench.reports.leaderboard.new_model_wording import (
    marked_cell,
    model_cell,
    notes_on_new_models,
    notices_of_new_models,
)
from eqbench.reports.leaderboard.plot import plot_of
from eqbench.reports.leaderboard.rankings import OverallRanking, Ranking
from eqbench.reports.leaderboard.result import Leaderboard
from eqbench.words import counted

MOST_REVERSALS = 10
PROVISIONAL = "Provisional: not all of the planned ratings are in."
SIMULATED = "Simulated data. The figures describe the simulation."
_DIRECTIONS = {
    "higher_is_worse": "More is worse here, so the lowest comes first.",
    "neither": "Neither end is better here.",
}


def scores_table(leaderboard: Leaderboard, columns: Columns) -> Table:
    shown, models = columns.rated or columns.scores, columns.models
    rows: list[Row] = [
        [model_cell(columns, model), *(marked_cell(leaderboard, columns, column[model]) for column in shown.values())]
        for model in models
    ]
    reasons: dict[tuple[str, str], list[str]] = {}
    for kind, column in columns.scores.items():
        for model in models if any(score.items for score in column.values()) else ():
            is_carried_over = columns.carry_over and columns.scores["corrected"][model].basis == "carried_over"
            if (reason := column[model].reason) and not (kind == "people" and is_carried_over):
                reasons.setdefault((KINDS[kind], reason), []).append(model)
    notes = [f"{kind}, {', '.join(names)}: {reason}." for (kind, reason), names in reasons.items()]
    title = f"With {columns.judge}" if columns.judge else "By people"
    return table(
        title, ["Model", *(KINDS[kind] for kind in shown)], rows, [*notes, *notes_on_new_models(leaderboard, columns)]
    )


def _blocks(leaderboard: Leaderboard, columns: Columns) -> Iterator[Table | str]:
    yield scores_table(leaderboard, columns)
    if not (comparison := columns.comparison) or comparison.kendall.value is None:
        return
    saved, reversals = comparison.ratings_saved.value, comparison.reversals
    text = f"Kendall's tau between the judge's ranking and people's is {in_full(comparison.kendall)}. They order "
    differing = f"{counted(len(reversals), 'pair')} of models differently, {sum(pair.is_clear for pair in reversals)}"
    text += f"{differing} clearly." if reversals else "no two models differently."
    yield text if saved is None else f"{text} Human ratings that the judge saved: about {saved:,.0f}."
    if reversals:
        rows: list[Row] = []
        for pair in reversals[:MOST_REVERSALS]:
            gaps = score_cell(leaderboard, pair.judge), score_cell(leaderboard, pair.people)
            rows.append([pair.higher_by_judge, pair.higher_by_people, *gaps, "yes" if pair.is_clear else "no"])
        titles = ["Higher by the judge", "Higher by people", "The judge's gap", "People's gap", "Clear"]
        yield table("Ordered differently", titles, rows, ["The JSON has them all." * (len(reversals) > MOST_REVERSALS)])


def _orders(leaderboard: Leaderboard, ranking: Ranking) -> Iterator[Table | str]:
    judges = [
        (columns.judge, columns.comparison.order) for columns in columns_of(leaderboard, ranking) if columns.comparison
    ]
    if judges and any(score.items for score in ranking.humans.values()):
        yield from orders(judges)


def _about(leaderboard: Leaderboard, ranking: Ranking) -> str:
    if ranking.reason:
        return f"There is no ranking: {ranking.reason}."
    if not columns_of(leaderboard, ranking):
        return "Nobody has scored this."
    if isinstance(ranking, OverallRanking):
        scale = " It runs from {} to {}.".format(*ranking.range) if ranking.range else ""
        return f"The mean of each rating's dimensions, turned so that more is better.{scale}"
    return _DIRECTIONS.get(ranking.direction, "")


def _probe_row(label: str, *figures: Figure | None) -> Row:
    """Names the probe in each reason, since a table's notes name only the column."""
    why = f"for {label.lower()}, "
    return [label, *(replace(cell, reason=why + cell.reason) if cell and cell.reason else cell for cell in figures)]


def _probes(leaderboard: Leaderboard) -> Iterator[Table | str]:
    meaning = (
        "The share of wins that go to the side with the trait, a tie counting half; 0.50 is no lean."
        if leaderboard.unit == "elo"
        else "The overall score of items with the trait, minus that of the others."
    )
    meaning += " People may lean too, for good reason: the excess is the judge's figure minus theirs."
    for judge, probes in leaderboard.probes.items():
        by_label = {
            "The side shown first": probes.first_position,
            "The same winner in both orders": probes.same_winner,
            "Longer replies": probes.longer,
            "Its own family": probes.own_family,
        }
        rows = [
            _probe_row(label, probe.judge, probe.people, probe.excess) for label, probe in by_label.items() if probe
        ]
        family = f"Its family is taken to be {', '.join(models)}." if (models := probes.own_family.models) else ""
        found = table(f"What sways {judge}", ["Probe", "The judge", "People", "Excess"], rows, [meaning, family])
        why = "; ".join(f"for {label.lower()}, {probe.judge.reason}" for label, probe in by_label.items() if probe)
        yield found if len(found.columns) > 1 else f"No probe applies to {judge}: {why}."


def notices_on(leaderboard: Leaderboard) -> list[str]:
    notices = list(out_of_date(leaderboard.out_of_date))
    if leaderboard.simulated:
        notices.append(SIMULATED)
    elif leaderboard.model_written:
        notices.append(model_written(leaderboard.model_written, "pair" if leaderboard.unit == "elo" else ""))
    if leaderboard.provisional:
        notices.append(PROVISIONAL)
    if leaderboard.hidden_judges:
        notices.append(hidden(leaderboard.hidden_judges))
    return [*notices, *notices_of_new_models(leaderboard), *leaderboard.notes]


def method(leaderboard: Leaderboard) -> str:
    score = "its mean, with each rater's leniency taken out where raters saw different mixes of the models"
    if leaderboard.unit == "elo":
        score = (
            f"its Bradley-Terry strength{cite('bradley1952')}, with each result as a share of a win, on the Elo scale "
            "centred on 1200"
        )
    is_a_crowd = any(ranking.crowd for ranking in leaderboard.dimensions.values())
    sentences = [
        f"A model's score is {score}. Scores and ranks have 95% intervals, from {leaderboard.resamples:,} resamples of "
        f"whole {leaderboard.resampled}, with the raters treated as {'a sample' if is_a_crowd else 'fixed'}."
    ]
    if any(ranking.judges for ranking in rankings_of(leaderboard)):
        sentences.append(
            f"A corrected score uses prediction-powered inference, or PPI++{cite('angelopoulos2023')}, in which the "
            "items that people rated remove the bias from the judge's scores on all items."
        )
    if any(notices_of_new_models(leaderboard)):
        sentences.append(
            "For a model that people did not rate (carried over) or rated only later (spot-checked), it is the judge's "
            "score mapped to people's scale, with an interval that includes the judge's error between models."
        )
    return " ".join(sentences)


def document(leaderboard: Leaderboard) -> Iterator[Block]:
    yield Heading(f"Leaderboard: {leaderboard.study}", is_title=True)
    yield from notices_on(leaderboard)
    for ranking in rankings_of(leaderboard):
        yield Heading(ranking.label)
        yield from filter(None, [_about(leaderboard, ranking)])
        yield from _orders(leaderboard, ranking)
        for columns in columns_of(leaderboard, ranking):
            yield from _blocks(leaderboard, columns)
    if leaderboard.probes:
        yield Heading("Bias probes")
        yield from _probes(leaderboard)
    yield with_citations(method(leaderboard))


def as_fragment(leaderboard: Leaderboard) -> SafeString:
    def part(columns: Columns) -> Context:
        scores, *rest = _blocks(leaderboard, columns)
        return {"scores": scores, "plot": plot_of(columns), "blocks": parts_of(rest)}

    rankings = [
        {
            "label": ranking.label,
            "about": _about(leaderboard, ranking),
            "orders": parts_of(_orders(leaderboard, ranking)),
            "parts": list(map(part, columns_of(leaderboard, ranking))),
        }
        for ranking in rankings_of(leaderboard)
    ]
    probes = parts_of(_probes(leaderboard))
    context: Context = {"notices": notices_on(leaderboard), "rankings": rankings, "probes": probes}
    return render_template("reports/leaderboard.html", context | {"method": with_citations(method(leaderboard))})


def as_latex(leaderboard: Leaderboard) -> str:
    return blocks_as_latex(document(leaderboard))


def as_html(leaderboard: Leaderboard) -> str:
    return standalone(f"Leaderboard: {leaderboard.study}", as_fragment(leaderboard))
