"""One dimension's tables about the judges."""

from collections.abc import Iterable, Iterator

from eqbench.agreement import Figure, Verdict
from eqbench.reports.analysis.breakdowns import Breakdown
from eqbench.reports.analysis.dimension import DimensionResult
from eqbench.reports.analysis.judges import AltTestResult, AmongJudges, ConstantJudge, JudgeResult
from eqbench.reports.analysis.report import Report
from eqbench.reports.analysis.verdicts import JudgeVerdict
from eqbench.reports.formats.order_tables import orders
from eqbench.reports.formats.people_tables import PAIR_COLUMNS, pair_cells
from eqbench.reports.formats.prose import FEW_CLUSTERS
from eqbench.reports.formats.table import Cell, Row, Table, table, verdict_cell
from eqbench.reports.formats.wording import MAPS, in_full, judge_label, judges_of, number, worth_in_words
from eqbench.words import counted

MOST_KAPPA_COLUMNS = 6
_NO_BAR = (Verdict.HUMANS_DISAGREE, Verdict.TOO_LITTLE_DATA)
Judges = list[tuple[str, JudgeResult]]


def _compared(report: Report, dimension: DimensionResult) -> Judges:
    """Returns the judges that scored an item which a person did too."""
    return [(name, judge) for name, judge in judges_of(report, dimension) if any(judge.histogram)]


def _verdict_table(title: str, judges: Iterable[tuple[str, JudgeVerdict]]) -> Table:
    rows: list[Row] = []
    for name, judge in judges:
        figures = judge.human, judge.agreement, judge.gap, judge.rescaled, judge.rescaled_gap, judge.within_model
        rows.append([Cell(name, f"({counted(judge.items, 'item')})"), verdict_cell(judge), *figures, judge.bias])
    columns = ["Judge", "Verdict", "Human", "Agreement", "Gap", "Rescaled", "Rescaled gap", "Within model", "Bias"]
    return table(title, columns, rows)


def answers(report: Report, dimension: DimensionResult) -> Iterator[Table | str]:
    """Yields the answers to the three questions."""
    if not (judges := judges_of(report, dimension)):
        return
    if dimension.single_ratings:
        yield _predictions("What is known from one rating an item", dimension, judges)
    else:
        against = f"the group {dimension.reference}" if dimension.reference else "people"
        yield _verdict_table(f"Judges against {against}", judges)
    names_by_text: dict[str, list[str]] = {}
    for name, judge in judges:
        names_by_text.setdefault(judge.explanation, []).append(name)
    yield from (f"{', '.join(names)}: {text}" for text, names in names_by_text.items())
    if dimension.ranks_models and len(report.models) > 1:
        yield from orders([(name, judge.order) for name, judge in judges])
    if disputed := [(name, judge) for name, judge in judges if judge.verdict == Verdict.HUMANS_DISAGREE]:
        yield _worth(disputed)


def calibrations(report: Report, key: str) -> Iterator[Table | str]:
    """Yields each calibrated judge's error on one dimension, beside a constant's and that of its raw scores."""
    rows: list[Row] = []
    for name, judge in report.calibrated_judges.items():
        if own := judge.maps.get(key):
            label = Cell(judge_label(report, name), f"({own.held_out} held out)")
            rows.append([label, MAPS[own.kind], own.constant, own.raw, own.calibrated, own.gain])
        else:
            yield f"{judge_label(report, name)} has no map here: {judge.without_a_map[key]}."
    if rows:
        note = "These are root mean squared errors against people's mean. The gain is over the constant."
        yield table("Calibration", ["Judge", "Map", "A constant", "Raw", "Calibrated", "Gain"], rows, [note])


def _predictions(title: str, dimension: DimensionResult, judges: Judges) -> Table:
    rows: list[Row] = []
    for name, judge in judges:
        own = judge.prediction
        rows.append([name, own.items, own.correlation, own.error, own.constant_error, own.gain, judge.bias])
    columns = ["Judge", "Items", "Correlation", "Its error", "A constant's error", "Gain", "Bias"]
    note = "Pearson's r, and root mean squared errors. The constant is people's mean."
    if not dimension.scale:
        note = "Cohen's kappa, and the share of mismatches. The constant is people's commonest answer."
    return table(title, columns, rows, [f"{note} A gain over 0 beats it."])


def _worth(judges: Judges) -> Table:
    rows: list[Row] = []
    for name, judge in judges:
        worth = Cell(
            worth_in_words(judge.worth), reason=judge.worth.reason or "", is_undefined=bool(judge.worth.reason)
        )
        rows.append([name, worth, judge.within_model, judge.against_mean, judge.mean_reliability])
    columns = ["Judge", "Worth", "Within model", "Pearson with people's mean", "Reliability of that mean"]
    return table("What is it worth?", columns, rows)


def details(report: Report, dimension: DimensionResult) -> Iterator[Table]:
    if not (judges := _compared(report, dimension)):
        return
    if not dimension.single_ratings:
        yield _predictions("As a prediction of people's scores", dimension, judges)
    if others := [entry for entry in judges if entry[1].verdict not in _NO_BAR]:
        yield _worth(others)
    if dimension.scale:
        rows: list[Row] = [[name, judge.mae, judge.pearson, judge.spearman, judge.kendall] for name, judge in judges]
        yield table("Against people's mean", ["Judge", "Mean absolute error", "Pearson", "Spearman", "Kendall"], rows)
    yield _kappas(judges, dimension)
    yield _alt_test([(name, judge.alt_test) for name, judge in judges])
    answers = ((name, judge.not_applicable) for name, judge in judges if judge is not dimension.panel)
    if rows := [(name, result.count, result.agreement) for name, result in answers if result]:
        yield table("Agreement with people on not applicable", ["Judge", "Times said", "Agreement"], rows)
    repeats = ((name, judge.repeats) for name, judge in judges if judge.repeats.items)
    if rows := [(name, result.items, result.alpha, result.raw) for name, result in repeats]:
        yield table("Each judge against its own repeats", ["Judge", "Items", "Alpha", "Raw agreement"], rows)
    if dimension.among_judges:
        yield from _among_judges(report, dimension.among_judges)


def against_other_groups(report: Report, dimension: DimensionResult) -> Iterator[Table | str]:
    for group, result in dimension.groups.items():
        if group != dimension.reference and result.judges:
            judges = [(judge_label(report, name), judge) for name, judge in result.judges.items()]
            yield _verdict_table(f"Judges against the group {group}", judges)
            if any(judge.order.models for _, judge in judges):
                yield from orders([(name, judge.order) for name, judge in judges], f" Against the group {group}")


def confusions(report: Report, dimension: DimensionResult) -> Iterator[Table]:
    for name, judge in _compared(report, dimension):
        if judge.confusion:
            rows: list[Row] = [[label, *counts] for label, counts in zip(dimension.bins, judge.confusion, strict=True)]
            yield table(f"Confusion matrix: {name} (rows) by people (columns)", ["Score", *dimension.bins], rows)


def where_it_breaks(report: Report, dimension: DimensionResult) -> Iterator[Table]:
    yield from (_breakdown(report, facet, breakdown) for facet, breakdown in dimension.breakdowns.items())
    if rows := [(name, judge.length.error, judge.length.size_of_error) for name, judge in _compared(report, dimension)]:
        note = "Spearman's rho with the replies' length in words. "
        note += "Over zero, the judge scores long replies too high, or errs more on them."
        lengths = table(
            "Does the error grow with reply length?", ["Judge", "Signed error", "Size of error"], rows, [note]
        )
        yield lengths if len(lengths.columns) > 1 else Table(lengths.title, [], [], lengths.notes[1:])


def _breakdown(report: Report, facet: str, breakdown: Breakdown) -> Table:
    rows, notes = list[Row](), []
    for value, part in breakdown.parts.items():
        for name, judge in part.judges.items():
            figures = judge.human, judge.agreement, judge.gap, judge.rescaled, judge.bias, judge.mae, judge.spearman
            rows.append([f"{value}: {judge_label(report, name)}", judge.items, *figures])
    if breakdown.items_left_out:
        notes.append(f"{counted(breakdown.items_left_out, 'item')} with no {facet}, or a rare one, left out.")
    if any(0 < judge.clusters < FEW_CLUSTERS for part in breakdown.parts.values() for judge in part.judges.values()):
        notes.append(f"Intervals on under {FEW_CLUSTERS} items or scenarios may be too narrow.")
    columns = ["Items", "Human", "Agreement", "Gap", "Rescaled", "Bias", "MAE", "Spearman"]
    return table(f"By {facet}", [f"{facet.capitalize()}: judge", *columns], rows, notes)


def score_text(score: float | str) -> str:
    return score if isinstance(score, str) else f"{round(score, 2):g}"


def disagreements(report: Report, dimension: DimensionResult) -> Iterator[Table]:
    if cases := dimension.disagreements:
        rows = (
            [row.item, judge_label(report, row.judge), *map(score_text, (row.judge_score, row.people))] for row in cases
        )
        yield table("Where judges and people differ most", ["Item", "Judge", "Its score", "People"], rows)


def _kappas(judges: Judges, dimension: DimensionResult) -> Table:
    everyone = sorted({rater for _, judge in judges for rater in judge.kappa.raters})
    raters, too_few = everyone[:MOST_KAPPA_COLUMNS], Figure.undefined("too few shared items")
    rows: list[Row] = [
        [name, judge.kappa.consensus, *(judge.kappa.raters.get(rater, too_few) for rater in raters)]
        for name, judge in judges
    ]
    title, consensus = ("Quadratic weighted kappa", "median") if dimension.scale else ("Cohen's kappa", "majority")
    cut = f"The JSON report has {len(everyone)} raters." if len(everyone) > len(raters) else ""
    return table(title, ["Judge", f"People's {consensus}", *raters], rows, [cut])


def _alt_test(tests: list[tuple[str, AltTestResult]]) -> Table:
    def cells(result: AltTestResult | ConstantJudge, reason: str | None) -> Row:
        if result.winning_rate is None:
            return [Figure(None, reason=reason)] * 2
        return [
            Cell(number(result.winning_rate), "(passes)" if result.passed else "(fails)"),
            result.advantage_probability,
        ]

    rows: list[Row] = []
    for name, test in tests:
        tested = f"{test.tested} of {test.tested + test.untested}"
        rows.append([name, tested, *cells(test, test.reason), *cells(test.constant_judge, test.reason)])
    columns = ["Judge", "People tested", "Winning rate", "Advantage"]
    columns += ["Constant judge's winning rate", "Constant judge's advantage"]
    note = "The constant judge always gives people's median, or their commonest choice."
    return table(f"Alt-test, with epsilon {tests[0][1].epsilon:g}", columns, rows, [note])


def _among_judges(report: Report, among: AmongJudges) -> Iterator[Table]:
    pairs = [([judge_label(report, name) for name in pair.judges], pair) for pair in among.pairs]
    rows: list[Row] = [[" and ".join(names), *pair_cells(pair)] for names, pair in pairs]
    why = f" ({among.alpha.reason})" if among.alpha.reason else ""
    note = f"Alpha among all judges is {in_full(among.alpha)}{why}."
    yield table("Judge against judge", ["Judges", *PAIR_COLUMNS], rows, [note])
    rows = [[" minus ".join(names), pair.lead.items, pair.lead.agreement, pair.lead.rescaled] for names, pair in pairs]
    note = "Paired, on the same items and resamples. Over zero, the first judge agrees better with people."
    yield table("Which judge is closer to people?", ["Judges", "Items", "Agreement", "Rescaled"], rows, [note])
