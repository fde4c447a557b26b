"""The tables on whether judges' rankings of models hold, for the report and the leaderboard."""

from collections.abc import Iterator, Sequence
from itertools import starmap

from eqbench.reports.formats.table import Cell, Row, Table, table
from eqbench.reports.formats.wording import ORDERS, in_full, number
from eqbench.reports.leaderboard.order import Order
from eqbench.words import counted, listed

MOST_MISORDERED = 15


def _row(name: str, order: Order) -> Row:
    more = f"settled by about {order.more_items:,} more items" if order.more_items else ""
    verdict = Cell(ORDERS[order.verdict].label, more, verdict=order.verdict)
    return [name, verdict, *([order.kept, f"{len(order.misordered):,}"] if order.models else ["", ""])]


def orders(judges: Sequence[tuple[str, Order]], subtitle: str = "") -> Iterator[Table | str]:
    """Yields the verdicts and the misordered pairs, or only sentences where no judge could be checked."""
    names_by_text: dict[str, list[str]] = {}
    for name, order in judges:
        if not order.models or order.left_out:
            text = f"The order leaves out {listed(order.left_out)}, for too few scores." if order.models else ""
            names_by_text.setdefault(text or order.explanation, []).append(name)
    notes = [
        text if len(names) == len(judges) else f"{', '.join(names)}: {text}" for text, names in names_by_text.items()
    ]
    if not (checked := [order for _, order in judges if order.models]):
        yield " ".join(["There is no verdict on the order of the models.", *notes])
        return
    notes = [*_on_people(max(checked, key=lambda order: order.models)), *notes]
    columns = ["Judge", "Order", "Kept", "Misordered"]
    yield table(f"Can its ranking of models stand?{subtitle}", columns, starmap(_row, judges), notes)
    pairs = [
        [name, *pair, ", ".join(items)]
        for name, order in judges
        for pair, items in list(zip(order.misordered, order.to_read, strict=True))[:MOST_MISORDERED]
    ]
    if pairs:
        is_cut = any(len(order.misordered) > MOST_MISORDERED for order in checked)
        note = f"These are each judge's {MOST_MISORDERED} worst, and the JSON has them all." * is_cut
        yield table("Misordered pairs", ["Judge", "People rank above", "The judge ranks above", "Read"], pairs, [note])


def _on_people(order: Order) -> Iterator[str]:
    pairs, reliability = order.models * (order.models - 1) // 2, order.reliability.value
    how_surely = "" if reliability is None else f", and their ranking has a reliability of {number(reliability)}"
    yield f"People tell {order.separated or 'none'} of the {counted(pairs, 'pair')} of models apart{how_surely}."
    if order.longer.value is not None:
        yield f'"Longer replies are better" keeps {in_full(order.longer)}.'
