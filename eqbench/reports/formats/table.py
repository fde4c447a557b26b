"""The tables and headings of a report, before they take any one format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from eqbench.reports.analysis import Report
from eqbench.reports.formats import wording

_VERDICT = '<span class="verdict {}"><span aria-hidden="true">{}</span> {}</span>'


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
        return wording.VERDICTS[self.verdict].mark if self.verdict else ""

    @property
    def html(self) -> SafeString:
        """Not a template, as a report has thousands of cells."""
        text = format_html(_VERDICT, self.verdict, self.mark, self.text) if self.verdict else escape(self.text)
        return format_html("{} <small>{}</small>", text, self.aside) if self.aside else text

    def __str__(self) -> str:
        return f"{self.text} {self.aside}".strip()


def figure_cell(figure: Report) -> Cell:
    return Cell(
        wording.point(figure),
        wording.interval(figure),
        reason=figure.get("reason") or "",
        is_undefined=figure["value"] is None,
    )


def percent_cell(figure: Report) -> Cell:
    """For a figure out of 100, where a second decimal would say nothing."""
    if figure["value"] is None:
        return figure_cell(figure)
    bounds = "" if figure["low"] is None else f"[{figure['low']:z.1f}, {figure['high']:z.1f}]"
    return Cell(f"{figure['value']:z.1f}", bounds, reason=figure.get("reason") or "")


def verdict_cell(judge: Report) -> Cell:
    holds = wording.HOLDS if judge["holds_when_corrected"] else ""
    return Cell(wording.VERDICTS[judge["verdict"]].label + holds, verdict=judge["verdict"])


Entry = Cell | Report | str | int | float


def _cell(entry: Entry) -> Cell:
    if isinstance(entry, Cell):
        return entry
    if isinstance(entry, dict):
        return figure_cell(entry)
    return Cell(entry if isinstance(entry, str) else wording.number(entry))


@dataclass(frozen=True)
class Table:
    """The first cell of each row is its heading."""

    title: str
    columns: list[str]
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)


class Heading(NamedTuple):
    text: str
    is_title: bool = False


Block = Heading | Table | str


def table(title: str, columns: Sequence[str], rows: Sequence[Sequence[Entry]], notes: Sequence[str] = ()) -> Table:
    """A dict stands for a figure. Columns that are undefined throughout are dropped, and notes give every reason."""
    cells = [[_cell(entry) for entry in row] for row in rows]
    columns_by_reason: dict[str, dict[str, None]] = {}
    for row in cells:
        for column, cell in zip(columns, row, strict=True):
            if cell.reason:
                columns_by_reason.setdefault(cell.reason, {})[column] = None
    reasons = [f"{', '.join(names)}: {reason}." for reason, names in columns_by_reason.items()]
    kept = [at for at in range(len(columns)) if not cells or not all(row[at].is_undefined for row in cells)]
    return Table(
        title,
        [columns[at] for at in kept],
        [[row[at] for at in kept] for row in cells],
        [*filter(None, notes), *reasons],
    )
