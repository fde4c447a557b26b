"""Where the marks of each chart go. The templates draw them as SVG."""

import math
from collections.abc import Callable

from eqbench.reports.analysis import Report
from eqbench.reports.formats.table import verdict_cell
from eqbench.reports.formats.wording import in_full, judges_of, number

Place = Callable[[float], float]
# The plotting area within the small charts' 160 by 150 box.
LEFT, RIGHT, TOP, BOTTOM = 32, 152, 8, 118


def forest(report: Report) -> Report | None:
    """Positions are percentages of the width, so the plot fits any screen and its text stays text."""
    dimensions = [
        (one, judges)
        for one in report["dimensions"].values()
        if (
            judges := [
                (name, judge) for name, judge in judges_of(report, one) if judge["agreement"]["value"] is not None
            ]
        )
    ]
    if not dimensions:
        return None
    figures = [
        judge[name] for _, judges in dimensions for _, judge in judges for name in ("agreement", "human", "rescaled")
    ]
    least = min(bound for figure in figures for bound in (figure["value"], figure.get("low")) if bound is not None)
    lowest = max(-1, min(0, math.floor(least * 5) / 5))

    def place(value: float) -> float:
        return round(3 + 94 * (max(value, lowest) - lowest) / (1 - lowest), 2)

    step = 2 if lowest > -0.5 else 5
    return {
        "ticks": [
            {"x": place(tenth / 10), "label": f"{tenth / 10:g}"}
            for tenth in range(-10, 11, step)
            if tenth / 10 >= lowest
        ],
        "floor": place(report["settings"]["floor"]),
        "dimensions": [
            {"label": one["label"], "rows": [_forest_row(name, judge, place) for name, judge in judges]}
            for one, judges in dimensions
        ],
    }


def _forest_row(name: str, judge: Report, place: Place) -> Report:
    def span(figure: Report) -> Report | None:
        if figure["value"] is None:
            return None
        low, high = (place(figure["value"] if figure[end] is None else figure[end]) for end in ("low", "high"))
        return {"x": place(figure["value"]), "low": low, "high": high, "width": round(high - low, 2)}

    return {
        "name": name,
        "verdict": verdict_cell(judge),
        "described": f"Agreement {in_full(judge['agreement'])}; among people {in_full(judge['human'])}",
        **{figure: span(judge[figure]) for figure in ("agreement", "human", "rescaled")},
    }


def histograms(report: Report, dimension: Report) -> list[Report]:
    """On one vertical scale, so that they compare."""
    sides = [("People", dimension["humans"]), *judges_of(report, dimension)]
    shares = [
        (name, [count / sum(side["histogram"]) for count in side["histogram"]])
        for name, side in sides
        if any(side["histogram"])
    ]
    top = math.ceil(10 * max((share for _, own in shares for share in own), default=1)) / 10
    labels = dimension["bins"]
    width = (RIGHT - LEFT) / max(1, len(labels))

    def bar(at: int, share: float) -> Report:
        height = round((BOTTOM - TOP) * share / top, 1)
        short = labels[at].split()[0] if dimension["scale"] else labels[at][: max(1, int(width / 6.5))]
        return {
            "x": round(LEFT + (at + 0.1) * width, 1),
            "middle": round(LEFT + (at + 0.5) * width, 1),
            "y": round(BOTTOM - height, 1),
            "width": round(0.8 * width, 1),
            "height": height,
            "label": short if len(labels) < 8 or at % 2 == 0 else "",
            "described": f"{labels[at]}: {share:.0%}",
        }

    return [
        {
            "name": name,
            "is_people": not place,
            "top": f"{top:.0%}",
            "bars": [bar(at, share) for at, share in enumerate(own)],
        }
        for place, (name, own) in enumerate(shares)
    ]


def calibrations(report: Report, dimension: Report) -> list[Report]:
    scale, plots = dimension["scale"], []
    for name, judge in judges_of(report, dimension):
        if not (points := judge["calibration"]):
            continue
        most, reach = max(point["items"] for point in points), scale["max"] - scale["min"]
        dots = [
            {
                "x": round(LEFT + (RIGHT - LEFT) * (point["judge"] - scale["min"]) / reach, 1),
                "y": round(BOTTOM - (BOTTOM - TOP) * (point["people"] - scale["min"]) / reach, 1),
                "radius": round(1.5 + 4.5 * math.sqrt(point["items"] / most), 1),
                "described": f"Judge {number(point['judge'])}, people {number(point['people'])}, on {point['items']:,}",
            }
            for point in points
        ]
        plots.append({"name": name, "dots": dots, "min": scale["min"], "max": scale["max"]})
    return plots
