"""The report's main figures, for a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from eqbench.reports.analysis import Report
from eqbench.reports.formats.document import Heading, document
from eqbench.reports.formats.table import Cell, Table

_STYLES = {"validated": "green", "ranks_only": "cyan", "not_valid": "red", "inconclusive": "yellow"}


def print_report(report: Report, console: Console) -> None:
    for block in document(report, brief=True):
        if isinstance(block, Heading):
            console.print(Text(block.text if block.is_title else f"\n{block.text}", "bold underline"))
        elif isinstance(block, Table):
            console.print(_table(block), *(Text(note, "dim") for note in block.notes), sep="\n")
        else:
            console.print(Text(block))


def _table(table: Table) -> RichTable:
    drawn = RichTable(
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
        title=Text(table.title, "bold"),
        title_justify="left",
    )
    for column in table.columns:
        drawn.add_column(Text(column), overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(_cell, row))
    return drawn


def _cell(cell: Cell) -> Text:
    text = Text(f"{cell.mark} {cell.text}".strip(), _STYLES.get(cell.verdict, ""))
    return text.append(f"\n{cell.aside}", "dim") if cell.aside else text
