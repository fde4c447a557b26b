"""Where the marks of each chart go. The templates draw them as SVG."""

import math
from collections.abc import Callable
from itertools import starmap

from eqbench.agreement import Figure
from eqbench.reports.analysis.dimension import DimensionResult
from eqbench.reports.analysis.judges import JudgeResult
from eqbench.reports.analysis.report import Report
from eqbench.reports.formats.table import verdict_cell
from eqbench.reports.formats.wording import in_full, judges_of, number

# The values that a template is given.
Context = dict[str, object]
# The plotting area within the small charts' 160 by 150 box.
LEFT, RIGHT, TOP, BOTTOM = 32, 152, 8, 118


def span(figure: Figure, position: Callable[[float], float]) -> Context | None:
    """Positions a figure and the ends of its interval. Without an interval, both ends are at the figure."""
    if figure.value is None:
        return None
    low, high = (position(figure.value if end is None else end) for end in (figure.low, figure.high))
    return {"x": position(figure.value), "low": low, "high": high, "width": round(high - low, 2)}


def forest(report: Report) -> Context | None:
    """Positions are percentages of the width, so the plot fits any screen and its text stays text."""
    dimensions = [
        (dimension.label, judges)
        for dimension in report.dimensions.values()
        if (judges := [entry for entry in judges_of(report, dimension) if entry[1].agreement.value is not None])
    ]
    if not dimensions:
        return None
    shown = (judge for _, judges in dimensions for _, judge in judges)
    figures = (figure for judge in shown for figure in (judge.agreement, judge.human, judge.rescaled))
    least = min(bound for figure in figures for bound in (figure.value, figure.low) if bound is not None)
    lowest = max(-1, min(0, math.floor(least * 5) / 5))

    def position(value: float) -> float:
        return round(3 + 94 * (max(value, lowest) - lowest) / (1 - lowest), 2)

    def row(name: str, judge: JudgeResult) -> Context:
        return {
            "name": name,
            "verdict": verdict_cell(judge),
            "described": f"Agreement {in_full(judge.agreement)}; among people {in_full(judge.human)}",
            "agreement": span(judge.agreement, position),
            "human": span(judge.human, position),
            "rescaled": span(judge.rescaled, position),
        }

    ticks = (tenth / 10 for tenth in range(-10, 11, 2 if lowest > -0.5 else 5))
    return {
        "ticks": [{"x": f"{position(tick):g}", "label": f"{tick:g}"} for tick in ticks if tick >= lowest],
        "floor": f"{position(report.settings.floor):g}",
        "dimensions": [{"label": label, "rows": [row(*judge) for judge in judges]} for label, judges in dimensions],
    }


def histograms(report: Report, dimension: DimensionResult) -> list[Context]:
    """Lays out people's and each judge's histogram on one vertical scale, so that they compare."""
    judges = ((name, judge.histogram) for name, judge in judges_of(report, dimension))
    sides = [(name, counts) for name, counts in [("People", dimension.people.histogram), *judges] if any(counts)]
    top = math.ceil(10 * max((max(counts) / sum(counts) for _, counts in sides), default=1)) / 10
    labels, width = dimension.bins, (RIGHT - LEFT) / max(1, len(dimension.bins))
    # Long numbers, as of counts, would run into each other.
    are_long = dimension.scale and any(len(label.split()[0]) > 3 for label in labels)
    every = 1 if len(labels) < 8 else 5 if are_long else 2

    def short(label: str) -> str:
        return label.replace(" or more", "+").split()[0] if dimension.scale else label[: max(1, int(width / 6.5))]

    def bar(index: int, share: float) -> str:
        left, height = LEFT + (index + 0.1) * width, (BOTTOM - TOP) * share / top
        return f"M{left:.1f} {BOTTOM}v-{height:.1f}h{0.8 * width:.1f}V{BOTTOM}"

    ticks = [(f"{LEFT + (index + 0.5) * width:.0f}", short(label)) for index, label in enumerate(labels)][::every]
    charts: list[Context] = []
    for name, counts in sides:
        shares = [count / sum(counts) for count in counts]
        charts.append(
            {
                "name": name,
                "is_people": not charts,
                "top": f"{top:.0%}",
                "bars": "".join(starmap(bar, enumerate(shares))),
                "ticks": ticks,
                "described": " ".join(f"{label}: {share:.0%}." for label, share in zip(labels, shares, strict=True)),
            }
        )
    return charts


def calibrations(report: Report, dimension: DimensionResult) -> list[Context]:
    scale, plots = dimension.scale, list[Context]()
    for name, judge in judges_of(report, dimension):
        if not (scale and (points := judge.calibration)):
            continue
        most, length = max(point.items for point in points), scale.max - scale.min
        dots = [
            (
                f"{LEFT + (RIGHT - LEFT) * (point.judge - scale.min) / length:.0f}",
                f"{BOTTOM - (BOTTOM - TOP) * (point.people - scale.min) / length:.0f}",
                f"{1.5 + 4.5 * math.sqrt(point.items / most):.1f}",
            )
            for point in points
        ]
        described = (f"Judge {number(each.judge)}, people {number(each.people)}, on {each.items:,}." for each in points)
        line = " ".join(f"{x},{y}" for x, y, _ in dots)
        ends = {"min": str(scale.min), "max": str(scale.max)}
        plots.append({"name": name, "dots": dots, "line": line, "described": " ".join(described), **ends})
    return plots
