"""The comparison of two rounds as a page, a file or text. All of them draw on the same tables and sentences."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import attrgetter

from django.utils.safestring import SafeString

from eqbench.reports.formats import as_json, html, prose
from eqbench.reports.formats.latex import blocks_as_latex
from eqbench.reports.formats.markdown import blocks_as_markdown
from eqbench.reports.formats.table import Block, Cell, Heading, Row, Table, table
from eqbench.reports.formats.templates import render_template
from eqbench.reports.formats.wording import GLOSSARY, ORDERS, PANEL, VERDICTS, distinct, marked, point
from eqbench.reports.rounds.results import DimensionChange, JudgeChange, RoundComparison, RoundVerdicts
from eqbench.reports.rounds.wording import edits
from eqbench.words import counted, listed

# Each outcome's mark, and the verdict whose colour it takes.
OUTCOMES = {
    "rose": ("↑", "validated"),
    "fell": ("↓", "not_valid"),
    "unclear": ("≈", ""),
    "kept": ("=", ""),
    "added": ("+", ""),
    "removed": ("-", ""),
    "not_comparable": ("…", ""),
}
SAME_RUBRIC = "Both rounds have the same rubric."
_MOST_KEYS, _MOST_LABELS = 50, 8
_FIGURES = {"agreement": "Agreement", "gap": "Gap", "rescaled": "Rescaled", "bias": "Bias"}
_TERMS = [f"{label}: {GLOSSARY[label]}" for label in _FIGURES.values()]
_METHOD = (
    "Each change is the later round's figure minus the earlier one's, on the items that two people rated in both. Its "
    "95% interval is a paired bootstrap: each resample takes the same scenarios, or items, from both rounds. Alpha is "
    "Krippendorff's, among one group of raters. The verdicts are those of each round's own report, on all its items."
)


def title(comparison: RoundComparison) -> str:
    before, after = comparison.before, comparison.after
    return f"Round {after.number} ({after.study}) against round {before.number} ({before.study})"


def notices(comparison: RoundComparison) -> Iterator[str]:
    """Yields what a reader must know before any figure."""
    yield from prose.out_of_date(comparison.out_of_date)
    rounds = comparison.before, comparison.after
    if any(each.simulated for each in rounds):
        yield "Simulated data: the figures describe the simulation."
    if partial := [
        f"round {each.number} has {each.ratings_in:,} of its {each.ratings_wanted:,} planned ratings"
        if each.ratings_wanted
        else f"round {each.number} has no items in its human sample"
        for each in rounds
        if each.provisional
    ]:
        yield f"Partial: {listed(partial)}, so the figures and verdicts may still change."


def evidence(comparison: RoundComparison, dimension: DimensionChange) -> str:
    """Says what an answer rests on, or nothing where no figure was computed."""
    alpha, items = dimension.alpha, dimension.items
    first, second = (f"round {each.number}" for each in (comparison.before, comparison.after))
    counts = f"Two people rated {counted(items.before, 'item')} in {first} and {items.after:,} in {second}."
    if dimension.outcome in ("added", "removed"):
        return ""
    if not items.both:
        return counts if items.after else ""
    basis = f"on {counted(items.both, 'item')}" + f" rated by the group {dimension.reference}" * bool(
        dimension.reference
    )
    if dimension.outcome == "kept":
        return f"Alpha is {point(alpha.after)}, {basis}."
    text = f"Alpha is {point(alpha.before)} in {first} and {point(alpha.after)} in {second}, {basis}."
    return text if items.before == items.after == items.both else f"{text} {counts}"


def discussed(comparison: RoundComparison) -> list[str]:
    if not (keys := comparison.discussed):
        return []
    more = f", and {len(keys) - _MOST_KEYS:,} more" * (len(keys) > _MOST_KEYS)
    return [
        f"Raters discussed {counted(len(keys), 'item')}, which the figures of both rounds leave out: "
        f"{', '.join(keys[:_MOST_KEYS])}{more}.",
        "The items that split raters most are the ones that get discussed. Leaving them out raises the agreement of "
        "the round that they were picked from, by chance alone. So an answer says that agreement rose or fell only if "
        "it does so both without them and with them put back. The judges' changes have no such allowance.",
    ]


def _judges(dimension: DimensionChange) -> list[tuple[str, JudgeChange]]:
    judges = [(marked(distinct(name, "judge"), judge.simulated), judge) for name, judge in dimension.judges.items()]
    return [*judges, (PANEL, dimension.panel)] if dimension.panel else judges


def _verdict(verdicts: RoundVerdicts | None) -> Cell:
    return Cell(VERDICTS[verdicts.verdict].label, verdict=verdicts.verdict) if verdicts else Cell("no scores")


def _order(verdicts: RoundVerdicts | None) -> Cell:
    if verdicts and verdicts.order:
        return Cell(ORDERS[verdicts.order].label, verdict=verdicts.order)
    return Cell("no order" if verdicts else "no scores", is_undefined=True)


def judge_tables(comparison: RoundComparison, dimension: DimensionChange) -> Iterator[Table]:
    if not (judges := _judges(dimension)):
        return
    rounds = [f"round {each.number}" for each in (comparison.before, comparison.after)]
    yield table(
        "Verdicts",
        ["Judge", *(f"{what}, {each}" for what in ("Scores", "Order") for each in rounds)],
        (
            [name, _verdict(judge.before), _verdict(judge.after), _order(judge.before), _order(judge.after)]
            for name, judge in judges
        ),
    )
    rows: list[Row] = [
        [
            name,
            judge.items,
            judge.agreement.before,
            judge.agreement.after,
            *(getattr(judge, figure).change for figure in _FIGURES),
        ]
        for name, judge in judges
        if judge.items and not judge.kept
    ]
    if rows:
        changes = [f"Change in {label.lower()}" for label in _FIGURES.values()]
        yield table("Figures", ["Judge", "Items", *(f"Agreement, {each}" for each in rounds), *changes], rows, _TERMS)


def _changed_verdicts(dimension: DimensionChange) -> str:
    judges = [judge for _, judge in _judges(dimension) if judge.before and judge.after]
    if changed := sum(judge.before != judge.after for judge in judges):
        return f"the verdicts changed for {changed} of {len(judges)}"
    return "no verdict changed" if judges else "no judge scored in both rounds"


def _place(comparison: RoundComparison, key: str | None) -> str:
    return comparison.dimensions[key].label if key else "The whole rubric"


def _in_order(comparison: RoundComparison) -> list[DimensionChange]:
    """Puts first the dimensions that the later round was meant to test."""
    return sorted(comparison.dimensions.values(), key=lambda each: (each.outcome == "kept", not each.reworded))


def _answered(comparison: RoundComparison) -> list[DimensionChange]:
    return [each for each in _in_order(comparison) if not _is_unrated(each)]


def _is_unrated(dimension: DimensionChange) -> bool:
    return dimension.outcome == "not_comparable" and not (dimension.items.before or dimension.items.after)


def _remarks(comparison: RoundComparison) -> list[str]:
    """A long rubric may have dozens of dimensions that nobody rates, so they share one sentence."""
    unrated = [each.label for each in comparison.dimensions.values() if _is_unrated(each)]
    if not unrated:
        return comparison.notes
    names = listed(unrated) if len(unrated) <= _MOST_LABELS else f"{len(unrated):,} of the dimensions"
    return [f"No item has two people's scores in either round on {names}.", *comparison.notes]


def _line(comparison: RoundComparison, dimension: DimensionChange) -> str:
    parts = f"{dimension.label}: {dimension.answer}", evidence(comparison, dimension), *dimension.notes
    return " ".join(filter(None, parts))


def summary(comparison: RoundComparison) -> Iterator[Block]:
    """Yields the few lines that follow a later round's report in the terminal."""
    yield Heading(title(comparison))
    yield from notices(comparison)
    without_figures = defaultdict[str, list[str]](list)
    for each in _answered(comparison):
        if each.outcome == "kept" or not each.items.both:
            without_figures[each.answer].append(each.label)
        else:
            yield _line(comparison, each)
    yield from (f"{listed(labels)}: {answer}" for answer, labels in without_figures.items())
    yield from discussed(comparison)[:1]
    yield from _remarks(comparison)


def document(comparison: RoundComparison) -> Iterator[Block]:
    yield Heading(title(comparison), is_title=True)
    yield from notices(comparison)
    yield Heading("Agreement among people")
    yield from (_line(comparison, each) for each in _answered(comparison))
    yield from _remarks(comparison)
    yield Heading("What changed in the rubric")
    for change in comparison.wording:
        before, after = (f"“{text}”" if text else "nothing" for text in (change.before, change.after))
        yield f"{_place(comparison, change.dimension)}, {change.part.lower()}: from {before} to {after}."
    yield from [SAME_RUBRIC] * (not comparison.wording)
    for each in _in_order(comparison):
        if tables := list(judge_tables(comparison, each)):
            yield Heading(f"Judges: {each.label}")
            yield from tables
    if comparison.discussed:
        yield Heading("Discussed items")
        yield from discussed(comparison)
    yield Heading("What to do next")
    yield from comparison.next_steps
    yield Heading("Methods")
    yield _METHOD


def _with_labels(grid: Table) -> tuple[Table, list[list[tuple[str, Cell]]]]:
    """Gives each cell its column's name, which a phone shows beside it."""
    return grid, [list(zip(grid.columns, row, strict=True)) for row in grid.rows]


def as_fragment(comparison: RoundComparison, buttons: str = "") -> SafeString:
    """A page gives the `buttons` that take the next steps. A file has none."""
    dimensions = _in_order(comparison)
    context = {
        "buttons": buttons,
        "comparison": comparison,
        "notices": list(notices(comparison)),
        "answers": [(each, OUTCOMES[each.outcome], evidence(comparison, each)) for each in _answered(comparison)],
        "remarks": _remarks(comparison),
        "wording": [
            (_place(comparison, key), [(change.part, edits(change.before, change.after)) for change in changes])
            for key, changes in groupby(comparison.wording, attrgetter("dimension"))
        ],
        "same_rubric": SAME_RUBRIC,
        "judges": [
            (each, _changed_verdicts(each), list(map(_with_labels, judge_tables(comparison, each))))
            for each in dimensions
            if each.judges
        ],
        "discussed": discussed(comparison),
        "method": _METHOD,
    }
    return render_template("reports/rounds.html", context)


RENDERERS: dict[str, Callable[[RoundComparison], str]] = {
    "html": lambda comparison: html.standalone(title(comparison), as_fragment(comparison)),
    "json": as_json,
    "md": lambda comparison: blocks_as_markdown(document(comparison)),
    "tex": lambda comparison: blocks_as_latex(document(comparison)),
}
