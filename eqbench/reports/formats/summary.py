"""The report's first screen: what each judge may be used for, against whom, and what to do next."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from eqbench.agreement import Verdict
from eqbench.agreement.order import OrderVerdict
from eqbench.reports.analysis.answers import Use
from eqbench.reports.analysis.dimension import DimensionResult
from eqbench.reports.analysis.judges import JudgeResult
from eqbench.reports.analysis.report import Report
from eqbench.reports.analysis.steps import NextStep
from eqbench.reports.formats.table import Block, Heading
from eqbench.reports.formats.wording import ACTIONS, PANEL, USES, judge_label, point
from eqbench.reports.leaderboard.order import Order
from eqbench.reports.planner.costs import Terms
from eqbench.words import counted, listed

# A longer list of dimensions is cut short, and the grid has them all.
MOST_NAMED = 8
# With more judges than the first, their uses are a table, if that has no more dimensions than the second.
MOST_IN_WORDS, MOST_COLUMNS = 4, 6
_IN_A_WORD = {"scores": "scores", "ranking": "ranking", "none": "don't"}
_ABOUT_PEOPLE = ("add_raters", "norm_raters", "reword", "rate_more_items")
_OVERALL = {
    OrderVerdict.HOLDS: "holds",
    OrderVerdict.MOSTLY_HOLDS: "mostly holds",
    OrderVerdict.CONTRADICTED: "is contradicted",
    OrderVerdict.INCONCLUSIVE: "is not settled yet",
}


class UseLine(NamedTuple):
    use: Use
    where: str

    @property
    def mark(self) -> str:
        return USES[self.use][0]

    @property
    def label(self) -> str:
        return USES[self.use][1]


class StepSummary(NamedTuple):
    where: str
    why: str
    step: NextStep
    to_read: str = ""

    @property
    def action(self) -> str:
        return self.step.label or ACTIONS[self.step.action]

    def priced(self, terms: Terms) -> Self:
        return self._replace(step=self.step.priced(terms))


@dataclass(frozen=True)
class JudgeSummary:
    """`name` is None for the panel. `known` and `remarks` are sentences, to go before and after its uses."""

    name: str | None
    label: str
    known: list[str]
    uses: list[UseLine]
    remarks: list[str]
    next_step: StepSummary


def _some(labels: Sequence[str]) -> str:
    rest = len(labels) - MOST_NAMED
    return listed([*labels[:MOST_NAMED], f"{rest} more"] if rest > 1 else labels)


def _named(labels: Sequence[str], everything: Sequence[DimensionResult], whole: str) -> str:
    return whole if len(labels) == len(everything) > 1 else _some(labels)


def against_whom(report: Report) -> str:
    rated, labels_by_group = report.rated_dimensions, defaultdict[str, list[str]](list)
    for dimension in rated:
        labels_by_group[dimension.reference or ""].append(dimension.label)
    if not (report.judges and rated):
        return ""
    if "" in labels_by_group:
        [group] = report.reference.groups
        who = counted(report.counts.people, "person", "people")
        return f"The judges are held to {who}{'' if group.startswith('(') else f' in the group {group}'}."
    groups = [
        f"the group {group}" + (f" on {_some(labels)}" if len(labels_by_group) > 1 else "")
        for group, labels in labels_by_group.items()
    ]
    choice, why = report.reference, "the most reliable group that has enough data"
    if choice.chosen:
        is_planned = choice.chosen.casefold() == (choice.planned or "").casefold()
        why = "as the plan says" if is_planned else "as chosen for this report"
        why += f", although the plan says {choice.planned}" if choice.planned and not is_planned else ""
    return f"The judges are held to {'; and '.join(groups)}, {why}. Groups are never pooled."


def judges(report: Report) -> Iterator[JudgeSummary]:
    """Yields the most useful judge first, and the panel last."""
    rated, overall = report.rated_dimensions, report.overall

    def usefulness(name: str) -> list[int]:
        uses = Counter((dimension.judges[name].use, dimension.judges[name].caveat is None) for dimension in rated)
        return [uses["scores", True] + uses["scores", False], uses["ranking", True], uses["ranking", False]]

    for name in sorted(report.judges, key=usefulness, reverse=True) if rated else ():
        results = [(dimension, dimension.judges[name]) for dimension in rated]
        yield _judge(report, name, judge_label(report, name), results, overall.judges[name] if overall else None)
    if results := [(dimension, dimension.panel) for dimension in rated if dimension.panel]:
        yield _judge(report, None, PANEL, results, overall.panel if overall else None)


class UseCell(NamedTuple):
    dimension: str
    use: Use
    text: str
    caveat: str | None


def use_table(report: Report, summaries: Sequence[JudgeSummary]) -> list[list[UseCell]]:
    """Returns a row for each judge, or none where their sentences are short enough to take in."""
    if len(report.judges) <= MOST_IN_WORDS or len(report.rated_dimensions) > MOST_COLUMNS:
        return []

    def cell(name: str | None, dimension: DimensionResult) -> UseCell:
        if not (judge := dimension.judges[name] if name else dimension.panel):
            return UseCell(dimension.label, "none", "", None)
        return UseCell(dimension.label, judge.use, f"{USES[judge.use][0]} {_IN_A_WORD[judge.use]}", judge.caveat)

    return [[cell(each.name, dimension) for dimension in report.rated_dimensions] for each in summaries]


def _judge(
    report: Report,
    name: str | None,
    label: str,
    results: list[tuple[DimensionResult, JudgeResult]],
    overall: Order | None,
) -> JudgeSummary:
    rated, labels = report.rated_dimensions, defaultdict[tuple[Use, str | None], list[str]](list)
    for dimension, judge in results:
        labels[judge.use, judge.caveat].append(dimension.label)
    uses = []
    for use in USES:
        caveats = sorted((caveat or "" for own, caveat in labels if own == use))
        whole = f"{'any' if use == 'none' else 'every'} {'rated ' * (len(rated) < len(report.dimensions))}dimension"
        named = ((_named(labels[use, each or None], rated, whole), each) for each in caveats)
        places = (f"on {where}" + f" ({caveat})" * bool(caveat) for where, caveat in named)
        if caveats:
            uses.append(UseLine(use, ", and ".join(places)))
    remarks = list(_remarks(results))
    if overall and report.overall and len(report.overall.of) > 1 and overall.verdict in _OVERALL:
        remarks.insert(0, f"Its overall ranking of the models {_OVERALL[overall.verdict]}.")
    return JudgeSummary(name, label, list(_known(results)), uses, remarks, _commonest_step(results))


def _commonest_step(results: list[tuple[DimensionResult, JudgeResult]]) -> StepSummary:
    """Mending a run comes first, and then the action that most dimensions call for."""
    steps = [StepSummary(dimension.label, "", judge.next_step) for dimension, judge in results if judge.next_step]
    counts = Counter(entry.action for entry in steps)
    return max(steps, key=lambda entry: (entry.step.action != "nothing", bool(entry.step.label), counts[entry.action]))


def _known(results: list[tuple[DimensionResult, JudgeResult]]) -> Iterator[str]:
    single = [(each.label, judge.prediction) for each, judge in results if each.single_ratings]
    if figures := [
        f"{point(own.correlation)} on {label}" for label, own in single if own.correlation.value is not None
    ]:
        yield f"Its correlation with people's single ratings is {_some(figures)}."


def _remarks(results: list[tuple[DimensionResult, JudgeResult]]) -> Iterator[str]:
    disputed = [(each, judge) for each, judge in results if judge.verdict == Verdict.HUMANS_DISAGREE]
    least = [(int(judge.worth.at_least or 0), each.label) for each, judge in disputed]
    if worths := sorted((entry for entry in least if entry[0]), key=lambda entry: -entry[0]):
        (most, best), rest = worths[0], [f"{raters} on {label}" for raters, label in worths[1:]]
        yield f"It is as good as at least {_some([f'{most} of these raters on {best}', *rest])}."
    if labels := [each.label for each, judge in results if judge.hangs_on]:
        yield f"On {_some(labels)}, the verdict hangs on one rater."
    if shares := [judge.partial for _, judge in results if judge.partial]:
        yield f"Partial: it scored {shares[0].items:,} of {counted(shares[0].of, 'item')}."


def next_steps(report: Report) -> list[StepSummary]:
    """Lists each step once, with the dimensions that it is for. Those with nothing to do come last."""
    dimensions, same = list(report.dimensions.values()), defaultdict[tuple[str, str], list[DimensionResult]](list)
    for dimension in dimensions:
        step, is_low = dimension.next_step, (dimension.alpha.value or 0) < report.settings.floor
        has_a_cause = dimension.diagnosis.cause and is_low and step.action in _ABOUT_PEOPLE
        same[dimension.diagnosis.explanation if has_a_cause else "", step.text].append(dimension)
    steps = []
    for (why, _), alike in same.items():
        where = "Every dimension" if len(alike) == len(dimensions) > 1 else _some([each.label for each in alike])
        items = [
            f"{each.label}: " * (len(alike) > 1) + ", ".join(each.next_step.to_read) for each in alike[:MOST_NAMED]
        ]
        to_read = f"The items: {'; '.join(items)}." * bool(alike[0].next_step.to_read)
        steps.append(StepSummary(where, why, alike[0].next_step, to_read))
    return sorted(steps, key=lambda entry: entry.step.action == "nothing")


def prices(terms: Terms, steps: Sequence[StepSummary], dimensions: int) -> str:
    if not any(entry.step.ratings for entry in steps):
        return ""
    time = f"the measured {terms.minutes:.2g}" if terms.is_measured else f"an assumed {terms.minutes:g}"
    pay = (
        f"the study's pay of {terms.hourly_pay:,.2f} {terms.currency}"
        if terms.currency
        else f"pay of {terms.hourly_pay:g}"
    )
    shared = " One rating answers every dimension, so the costs do not add up." * (dimensions > 1)
    return f"Costs take {time} minutes a rating, and {pay} an hour plus {terms.fee:g}% in fees.{shared}"


def blocks(report: Report) -> Iterator[Block]:
    """Yields the first screen as text."""
    yield from filter(None, [against_whom(report)])
    if summaries := list(judges(report)):
        yield Heading("What to use")
    for judge in summaries:
        uses = (f"{line.label} {line.where}." for line in judge.uses)
        yield " ".join(
            [f"{judge.label}:", *judge.known, *uses, *judge.remarks, f"Next: {judge.next_step.action.lower()}."]
        )
    yield Heading("What to do next")
    steps = next_steps(report)
    for where, why, step, to_read in steps:
        command = step.command and f"Command: {step.command}"
        yield " ".join(filter(None, [f"{where}:", why, step.text, to_read, command]))
    yield from filter(None, [prices(report.terms, steps, len(report.dimensions))])
