"""The leaderboard as tables and sentences, for the terminal, and with interval plots for a page."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from django.utils.safestring import SafeString

from eqbench.reports.analysis import Report
from eqbench.reports.formats.html import render_template, standalone
from eqbench.reports.formats.table import Block, Cell, Entry, Heading, Table, table
from eqbench.reports.formats.wording import counted, distinct, in_full

MOST_REVERSALS = 10
_KINDS = {"judge": "The judge alone", "people": "People alone", "corrected": "Corrected"}
_PROBES = {
    "first_position": "The side shown first",
    "longer": "Longer replies",
    "own_family": "Its own family",
    "same_winner": "The same winner in both orders",
}
_DIRECTIONS = {
    "higher_is_worse": "More is worse here, so the lowest comes first.",
    "neither": "Neither end is better here.",
}


class _Columns(NamedTuple):
    """With one judge, or with none."""

    judge: str
    figures: dict[str, Report]
    comparison: Report | None = None

    @property
    def models(self) -> list[str]:
        def ranks(model: str) -> list[float]:
            return [self.figures.get(kind, {}).get(model, {}).get("rank", 1e9) for kind in reversed(_KINDS)]

        return sorted(self.figures["people"], key=ranks)

    @property
    def rated(self) -> dict[str, Report]:
        """Without the columns that have no figure at all."""
        return {
            kind: own for kind, own in self.figures.items() if any(one["value"] is not None for one in own.values())
        }


def _columns(board: Report) -> list[_Columns]:
    parts = [
        (distinct(name, "judge"), own, board["corrected"][name], board["comparisons"][name])
        for name, own in board["judges"].items()
    ]
    parts += (
        [("the panel", panel["judge"], panel["corrected"], panel["comparison"])] if (panel := board["panel"]) else []
    )
    with_judges = [
        _Columns(name, {"judge": own, "people": board["humans"], "corrected": fixed}, said)
        for name, own, fixed, said in parts
    ]
    return with_judges or [_Columns("", {"people": board["humans"]})]


def _boards(report: Report) -> list[Report]:
    """The overall one first, unless it only repeats the one dimension."""
    overall, dimensions = report["overall"], list(report["dimensions"].values())
    is_news = overall and (len(dimensions) > 1 or overall["judges"].keys() != dimensions[0]["judges"].keys())
    return [overall, *dimensions] if is_news else dimensions


def _number(report: Report, value: float) -> str:
    return f"{value:z.0f}" if report["unit"] == "elo" else f"{value:z.2f}"


def _cell(report: Report, figure: Report) -> Cell:
    if figure["value"] is None:
        return Cell("none")
    bounds = "" if figure["low"] is None else f"[{_number(report, figure['low'])}, {_number(report, figure['high'])}]"
    if "rank" in figure:
        best, worst = figure["best_rank"], figure["worst_rank"]
        bounds = f"{bounds} rank {best if best == worst else f'{best}–{worst}'}".strip()
    return Cell(_number(report, figure["value"]), bounds)


def _blocks(report: Report, columns: _Columns) -> Iterator[Table | str]:
    shown = columns.rated or columns.figures
    rows: list[list[Entry]] = [
        [model, *(_cell(report, own[model]) for own in shown.values())] for model in columns.models
    ]
    reasons: dict[tuple[str, str], list[str]] = {}
    for kind, own in columns.figures.items():
        for model in columns.models if any(one["items"] for one in own.values()) else ():
            if reason := own[model].get("reason"):
                reasons.setdefault((_KINDS[kind], reason), []).append(model)
    notes = [f"{kind}, {', '.join(models)}: {reason}." for (kind, reason), models in reasons.items()]
    yield table(
        f"With {columns.judge}" if columns.judge else "By people",
        ["Model", *map(_KINDS.__getitem__, shown)],
        rows,
        notes,
    )
    if not (said := columns.comparison) or said["kendall"]["value"] is None:
        return
    saved, reversals = said["ratings_saved"]["value"], said["reversals"]
    clear = sum(one["is_clear"] for one in reversals)
    yield " ".join(
        [
            f"Kendall's tau between the judge's ranking and people's is {in_full(said['kendall'])}.",
            f"They order {counted(len(reversals), 'pair')} of models differently, {clear} clearly."
            if reversals
            else "They order no two models differently.",
            *([] if saved is None else [f"Human ratings that the judge saved: about {saved:,.0f}."]),
        ]
    )
    if reversals:
        rows = [
            [
                one["higher_by_judge"],
                one["higher_by_people"],
                *(_cell(report, one[side]) for side in ("judge", "people")),
                "yes" if one["is_clear"] else "no",
            ]
            for one in reversals[:MOST_REVERSALS]
        ]
        titles = ["Higher by the judge", "Higher by people", "The judge's gap", "People's gap", "Clear"]
        yield table("Ordered differently", titles, rows, ["The JSON has them all." * (len(reversals) > MOST_REVERSALS)])


def _about(report: Report, board: Report) -> str:
    if reason := board.get("reason"):
        return f"There is no ranking: {reason}."
    if _is_empty(board):
        return "Nobody has scored this."
    if "of" in board:
        scale = " It runs from {} to {}.".format(*board["range"]) if board["range"] else ""
        return f"The mean of each rating's dimensions, turned so that more is better.{scale}"
    return _DIRECTIONS.get(board["direction"], "")


def _is_empty(board: Report) -> bool:
    return not board["judges"] and not any(one["items"] for one in board["humans"].values())


def _probe_cell(probe: str, figure: Report | None) -> Entry:
    """A table's notes name only the column."""
    if figure and figure.get("reason"):
        return figure | {"reason": f"for {_PROBES[probe].lower()}, {figure['reason']}"}
    return figure or ""


def _probes(report: Report) -> Iterator[Table]:
    meaning = (
        "The share of wins that go to the side with the trait, a tie counting half; 0.50 is no lean."
        if report["unit"] == "elo"
        else "The overall score of items with the trait, minus that of the others."
    )
    meaning += " People may lean too, for good reason: the excess is the judge's figure minus theirs."
    for judge, probes in report["probes"].items():
        rows: list[list[Entry]] = [
            [_PROBES[name], *(_probe_cell(name, found.get(side)) for side in ("judge", "people", "excess"))]
            for name, found in probes.items()
        ]
        family = f"Its family is taken to be {', '.join(models)}." if (models := probes["own_family"]["models"]) else ""
        yield table(f"What sways {judge}", ["Probe", "The judge", "People", "Excess"], rows, [meaning, family])


def _notices(report: Report) -> list[str]:
    return ["Simulated data. The figures describe the simulation."] * report["simulated"] + list(report["notes"])


def _method(report: Report) -> str:
    what = (
        "Ratings are soft Bradley-Terry strengths on the Elo scale, centred on 1200"
        if report["unit"] == "elo"
        else "Scores are means"
    )
    return (
        f"{what}. Intervals and ranges of rank are 95%, over whole {report['resampled']} ({report['resamples']:,} "
        f"resamples), with "
        "the raters taken as given. Corrected is PPI++: the judge's scores on everything, debiased by the "
        "human-rated sample."
    )


def document(report: Report) -> Iterator[Block]:
    yield Heading(f"Leaderboard: {report['study']}", is_title=True)
    yield from _notices(report)
    for board in _boards(report):
        yield Heading(board["label"])
        yield from filter(None, [_about(report, board)])
        for columns in [] if _is_empty(board) else _columns(board):
            yield from _blocks(report, columns)
    if report["probes"]:
        yield Heading("Bias probes")
        yield from _probes(report)
    yield _method(report)


def _round_values(least: float, span: float) -> list[float]:
    """At most five, at a step of 1, 2 or 5 times a power of ten."""
    power = 10 ** math.floor(math.log10(span / 4))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= span / 4)
    return [step * at for at in range(math.ceil(least / step), math.floor((least + span) / step) + 1)]


def _plot(report: Report, columns: _Columns) -> Report | None:
    """Positions are percentages of the width."""
    figures = [one for own in columns.rated.values() for one in own.values() if one["value"] is not None]
    ends = [one[end] for one in figures for end in ("value", "low", "high") if one[end] is not None]
    if not ends or not (span := max(ends) - (least := min(ends))):
        return None

    def place(value: float) -> float:
        return float(round(5 + 90 * (value - least) / span, 2))

    def marks(model: str) -> Iterator[Report]:
        for at, (kind, own) in enumerate(columns.rated.items()):
            if (one := own[model])["value"] is not None:
                spots = {end: place(one["value"] if one[end] is None else one[end]) for end in ("value", "low", "high")}
                yield spots | {"kind": kind, "y": round(100 * (at + 1) / (len(columns.rated) + 1))}

    return {
        "ticks": [{"x": place(one), "label": f"{one:zg}"} for one in _round_values(least, span)],
        "kinds": [(kind, _KINDS[kind]) for kind in columns.rated],
        "rows": [(model, list(marks(model))) for model in columns.models],
    }


def as_fragment(report: Report) -> SafeString:
    def part(columns: _Columns) -> Report:
        standings, *rest = _blocks(report, columns)
        blocks = [{"table" if isinstance(block, Table) else "text": block} for block in rest]
        return {"standings": standings, "plot": _plot(report, columns), "blocks": blocks}

    boards = [
        {
            "label": board["label"],
            "about": _about(report, board),
            "parts": [] if _is_empty(board) else list(map(part, _columns(board))),
        }
        for board in _boards(report)
    ]
    context = {
        "notices": _notices(report),
        "boards": boards,
        "probes": list(_probes(report)),
        "method": _method(report),
    }
    return render_template("reports/leaderboard.html", context)


def as_html(report: Report) -> str:
    return standalone(f"Leaderboard: {report['study']}", as_fragment(report))
