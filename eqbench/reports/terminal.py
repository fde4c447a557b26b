"""The report as text."""

from collections.abc import Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from eqbench.reports import wording
from eqbench.reports.validity import Report
from eqbench.reports.wording import counted, interval, point

_STYLES = {"validated": "green", "ranks_only": "cyan", "not_valid": "red", "inconclusive": "yellow"}


def print_report(report: Report, console: Console) -> None:
    for part in _parts(report):
        console.print(part, markup=False, highlight=False, emoji=False)


def _parts(report: Report) -> Iterator[RenderableType]:
    yield Text(report["study"], "bold")
    yield from _progress(report["progress"])
    for notice in filter(None, (wording.simulation_notice(report), wording.provisional_notice(report))):
        yield Text(notice, "yellow")
    yield _grid(report)
    for key, dimension in report["dimensions"].items():
        yield from _dimension(key, dimension)
    if report["judges"]:
        for name, meaning in wording.FIGURE_MEANINGS.items():
            yield Text(f"{name.replace('_', ' ')}: {meaning}", "dim")
    yield Text(wording.settings_notice(report), "dim")


def _progress(progress: Report) -> Iterator[str]:
    yield (
        f"{counted(progress['items'], 'item')}, {counted(progress['human_ratings'], 'rating')} by "
        f"{counted(progress['people'], 'person', 'people')}, {counted(progress['judges'], 'judge')}. "
        f"{progress['skipped']:,} skipped, {progress['flagged']:,} flagged, {progress['surplus']:,} surplus."
    )
    for draw in progress["draws"]:
        yield "Human sample: {size:,} of {population:,} items, drawn {method} (seed {seed}).".format(**draw)
    if progress["imported"]:
        yield f"Unverified: {counted(progress['imported'], 'imported rating')}, not known to follow this rubric."


def _table(*titles: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for title in titles:
        table.add_column(Text(title), overflow="fold")
    return table


def _verdict(judge: Report) -> Text:
    words = wording.VERDICTS[judge["verdict"]]
    return Text(f"{words.mark} {words.label}", _STYLES.get(judge["verdict"], ""))


def _grid(report: Report) -> Table:
    names = [
        f"{name}\n(simulated)" if judge["simulated"] and "simulated" not in name else name
        for name, judge in report["judges"].items()
    ]
    table = _table("Dimension", "People's alpha", *names)
    for key, dimension in report["dimensions"].items():
        alpha = dimension["humans"]["alpha"][dimension["level"]]
        table.add_row(key, Text(f"{point(alpha)} {interval(alpha)}"), *map(_verdict, dimension["judges"].values()))
    return table


def _dimension(key: str, dimension: Report) -> Iterator[RenderableType]:
    humans = dimension["humans"]
    basis = f"{counted(humans['items'], 'item')} rated by two or more people; {humans['resampled']} resampled"
    yield Text.assemble((key, "bold"), f"  {basis}")
    defined = {level: figure for level, figure in humans["alpha"].items() if figure["value"] is not None}
    if defined:
        yield "Alpha: " + "  ".join(f"{level} {point(one)} {interval(one)}".strip() for level, one in defined.items())
    yield from wording.reasons(humans["alpha"])

    if figures := wording.shown_figures(dimension):
        table = _table("Judge", *(name.replace("_", " ") for name in figures))
        for name, judge in dimension["judges"].items():
            cells = (Text.assemble(point(judge[one]), "\n", (interval(judge[one]), "dim")) for one in figures)
            table.add_row(Text.assemble(name, "\n", _verdict(judge)), *cells)
        yield table
    shared = wording.shared_notes(dimension)
    for name, judge in dimension["judges"].items():
        own = [note for note in wording.judge_notes(judge) if note not in shared]
        yield Padding.indent(Text(" ".join([f"{name}:", judge["explanation"], *own])), 1)
    for note in shared:
        yield Padding.indent(Text(note, "dim"), 1)
    yield ""
