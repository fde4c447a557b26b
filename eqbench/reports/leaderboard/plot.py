"""The plot of each model's intervals. It is drawn without a template, since a leaderboard has thousands of marks."""

import math
from collections.abc import Callable
from html import escape

from django.utils.safestring import SafeString, mark_safe

from eqbench.agreement import Figure
from eqbench.reports.leaderboard.columns import KINDS, Columns
from eqbench.reports.leaderboard.rankings import ModelScore

_KEY = '<line x2="100%" y1="50%" y2="50%"/><circle cx="50%" cy="50%" r="3.5"/>'


def plot_of(columns: Columns) -> SafeString | None:
    """Positions are percentages of the width."""
    rated = columns.rated
    if columns.left_out:
        # A figure on fewer dimensions does not belong on the same axis.
        rated["corrected"] = {
            model: ModelScore(None) if score.basis else score for model, score in rated["corrected"].items()
        }
    scores = (score for column in rated.values() for score in column.values())
    ends = [end for score in scores for end in (score.value, score.low, score.high) if end is not None]
    if not ends or not (width := max(ends) - (least := min(ends))):
        return None

    def position(value: float) -> str:
        return f"{5 + 90 * (value - least) / width:.1f}%"

    ticks = [(position(tick), tick) for tick in _ticks(least, width)]
    rules = "".join(f'<line class="rule" x1="{x}" x2="{x}" y2="100%"/>' for x, _ in ticks)
    heights = {kind: f"{round(100 * index / (len(rated) + 1))}%" for index, kind in enumerate(rated, 1)}
    parts = ['<div class="intervals" aria-hidden="true"><ul class="legend">']
    parts += [f'<li><svg class="key"><g class="by-{kind}">{_KEY}</g></svg> {KINDS[kind]}</li>' for kind in rated]
    parts += ['</ul><svg class="axis">', *(f'<text x="{x}" y="75%">{tick:zg}</text>' for x, tick in ticks), "</svg>"]
    for model in columns.models:
        marks = "".join([_mark(column[model], kind, heights[kind], position) for kind, column in rated.items()])
        parts.append(f"\n<span>{escape(model)}</span><svg>{rules}{marks}</svg>")
    return mark_safe("".join([*parts, "</div>"]))


def _mark(figure: Figure, kind: str, y: str, position: Callable[[float], str]) -> str:
    """Without an interval, both ends are at the figure."""
    if figure.value is None:
        return ""
    x = position(figure.value)
    low, high = x if figure.low is None else position(figure.low), x if figure.high is None else position(figure.high)
    line = f'<line x1="{low}" x2="{high}" y1="{y}" y2="{y}"/>'
    return f'<g class="by-{kind}">{line}<circle cx="{x}" cy="{y}" r="3.5"/></g>'


def _ticks(least: float, width: float) -> list[float]:
    """Picks at most five round values, at a step of 1, 2 or 5 times a power of ten."""
    power = 10 ** math.floor(math.log10(width / 4))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= width / 4)
    return [step * index for index in range(math.ceil(least / step), math.floor((least + width) / step) + 1)]
