"""The tables and headings of a report, before they take any one format."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from typing import NamedTuple

from django.utils.safestring import SafeString

from eqbench.agreement import Figure
from eqbench.reports.analysis.verdicts import JudgeVerdict
from eqbench.reports.formats import wording


@dataclass(frozen=True)
class Cell:
    """`aside` is a figure's interval or another remark. A `verdict` is its name in the JSON."""

    text: str
    aside: str = ""
    verdict: str = ""
    reason: str = ""
    is_undefined: bool = False

    @property
    def mark(self) -> str:
        return (wording.VERDICTS.get(self.verdict) or wording.ORDERS[self.verdict]).mark if self.verdict else ""

    @property
    def is_number(self) -> bool:
        """An empty or undefined cell also counts, since it may stand in a column of numbers."""
        return self.is_undefined or bool(re.fullmatch(r"[-\d.,]*|none", self.text))

    @property
    def html(self) -> SafeString:
        """Renders the cell without a template, since a report has thousands of them."""
        text = escape(self.text)
        if self.verdict:
            text = f'<span class="verdict {self.verdict}"><span aria-hidden="true">{self.mark}</span> {text}</span>'
        return SafeString(f"{text} <small>{escape(self.aside)}</small>" if self.aside else text)

    def __str__(self) -> str:
        return f"{self.text} {self.aside}".strip()


def figure_cell(figure: Figure) -> Cell:
    text, bounds = wording.point(figure), wording.interval(figure)
    return Cell(text, bounds, reason=figure.reason or "", is_undefined=figure.value is None)


def percent_cell(figure: Figure) -> Cell:
    """Formats a figure out of 100, where a second decimal would say nothing."""
    if figure.value is None:
        return figure_cell(figure)
    bounds = "" if figure.low is None else f"[{figure.low:z.1f}, {figure.high:z.1f}]"
    return Cell(f"{figure.value:z.1f}", bounds, reason=figure.reason or "")


def alpha_cell(alpha: Figure, floor: float) -> Cell:
    cell = figure_cell(alpha)
    return cell if alpha.value is None else replace(cell, text=wording.beside_thresholds(alpha.value, floor))


def verdict_cell(judge: JudgeVerdict) -> Cell:
    holds = wording.HOLDS if judge.holds_when_corrected else ""
    return Cell(wording.VERDICTS[judge.verdict].label + holds, verdict=judge.verdict)


# None is an empty cell.
Entry = Cell | Figure | str | float | None
Row = Sequence[Entry]


def _cell(entry: Entry) -> Cell:
    if isinstance(entry, Figure):
        return figure_cell(entry)
    if isinstance(entry, int | float):
        return Cell(wording.number(entry))
    return entry if isinstance(entry, Cell) else Cell(entry or "")


@dataclass(frozen=True)
class Table:
    """The first cell of each row is its heading."""

    title: str
    columns: list[str]
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)

    @property
    def html(self) -> SafeString:
        """Leaves out the end tags that HTML does not need, which would be a fifth of a large report."""
        title, notes = escape(self.title), f'<p class="note">{escape(" ".join(self.notes))}</p>' * bool(self.notes)
        if not self.rows:
            return SafeString(f'<div class="table"><p class="caption">{title}</p>{notes}</div>')
        head = "".join(f"<th scope=col>{escape(column)}" for column in self.columns)
        body = "".join(f"\n<tr><th scope=row>{'<td>'.join([cell.html for cell in row])}" for row in self.rows)
        return SafeString(
            f'<div class="table"><div class="scroller" tabindex="0" role="group" aria-label="{title}">'
            f"<table><caption>{title}</caption><thead><tr>{head}<tbody>{body}</table></div>{notes}</div>"
        )


class Heading(NamedTuple):
    text: str
    is_title: bool = False


Block = Heading | Table | str


def table(title: str, columns: Sequence[str], rows: Iterable[Row], notes: Sequence[str] = ()) -> Table:
    """Builds a table without the columns that are undefined throughout, and with a note for every reason."""
    cells = [[_cell(entry) for entry in row] for row in rows]
    columns_by_reason: dict[str, dict[str, None]] = {}
    for row in cells:
        for column, cell in zip(columns, row, strict=True):
            if cell.reason:
                columns_by_reason.setdefault(cell.reason, {})[column] = None
    reasons = [f"{', '.join(names)}: {reason}." for reason, names in columns_by_reason.items()]
    shown = [index for index in range(len(columns)) if not cells or not all(row[index].is_undefined for row in cells)]
    if len(shown) < len(columns):
        cells = [[row[index] for index in shown] for row in cells]
    return Table(title, [columns[index] for index in shown], cells, [*filter(None, notes), *reasons])
