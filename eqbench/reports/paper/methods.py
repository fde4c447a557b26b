"""The methods for a paper, as paragraphs with the marks of their citations."""

from collections.abc import Iterable, Iterator

from eqbench.reports.analysis.report import Report
from eqbench.reports.formats import accuracy, methods, prose
from eqbench.reports.formats.wording import MAPS, number
from eqbench.reports.leaderboard.formats import PROVISIONAL, SIMULATED, method, notices_on
from eqbench.reports.leaderboard.result import Leaderboard
from eqbench.reports.paper.report_tables import is_simulated
from eqbench.reports.paper.selection import main_columns
from eqbench.reports.results.accuracy import Accuracy
from eqbench.words import counted, listed


def paragraphs(report: Report, leaderboard: Leaderboard | None) -> dict[str, str]:
    """Returns them by heading. The limitations are all that the report and the leaderboard warn a reader of."""
    sections = _on_accuracy(report, report.accuracy) if report.accuracy else methods.sections(report)
    sections["Calibration"], limitations = _calibration(report), list(_limitations(report))
    if leaderboard and main_columns(leaderboard):
        sections["Leaderboard"] = _on_the_leaderboard(leaderboard)
        in_the_report = [SIMULATED] * is_simulated(report) + [PROVISIONAL] * report.provisional
        limitations += (each for each in notices_on(leaderboard) if each not in in_the_report)
    texts = {heading: " ".join(sentences) for heading, sentences in sections.items()}
    said = " ".join([*texts.values(), *report.assumptions])
    if report.hidden_judges and not report.accuracy:
        # The paragraph on the data names them, in other words.
        said += prose.hidden(report.hidden_judges)
    texts |= {
        "Results": " ".join(_results(report)),
        "Limitations": " ".join(each for each in dict.fromkeys(limitations) if each not in said),
        "Software": " ".join(methods.provenance(report)),
        "How the files were read": " ".join(report.assumptions),
    }
    return {heading: text for heading, text in texts.items() if text}


def _on_accuracy(report: Report, known: Accuracy) -> dict[str, Iterable[str]]:
    noun = "conversation" if known.kind == "first_person" else "question"
    models = counted(len(known.models), "model") + (f" ({listed(known.models)})" if known.models else "")
    people = counted(report.counts.people, "person", "people")
    data = f"The data are the answers of {people} and {models} on {counted(known.units, noun)}."
    has_alpha = any(dimension.alpha.value is not None for dimension in report.rated_dimensions)
    return {
        "Data": [data, *methods.plan(report)],
        "Scoring": [accuracy.method(report, known)],
        "Agreement": [methods.on_alpha(report.rated_dimensions)] if has_alpha else [],
    }


def _on_the_leaderboard(leaderboard: Leaderboard) -> Iterator[str]:
    yield f"The leaderboard ranks {counted(len(leaderboard.models), 'model')}."
    if (overall := leaderboard.overall) and len(overall.of) > 1:
        labels = listed(leaderboard.dimensions[key].label for key in overall.of)
        yield f"Overall figures take the mean of {labels}, each turned so that more is better."
    yield method(leaderboard)


def _calibration(report: Report) -> Iterator[str]:
    for name, judge in report.calibrated_judges.items():
        if kinds := sorted({MAPS[each.kind] for each in judge.maps.values()}):
            yield (
                f"{name} is {listed(judge.judges)}, mapped to people's scores ({listed(kinds)}). Each item's score "
                "comes from a map that was fitted without it."
            )


def _results(report: Report) -> Iterator[str]:
    alphas = sorted(each.alpha.value for each in report.rated_dimensions if each.alpha.value is not None)
    if alphas:
        ends = " to ".join(dict.fromkeys(map(number, (alphas[0], alphas[-1]))))
        yield f"People's alpha is {ends}{f' over {len(alphas)} dimensions' * (len(alphas) > 1)}."
    if not report.accuracy:
        yield prose.headline(report)


def _limitations(report: Report) -> Iterator[str]:
    if report.accuracy:
        yield from accuracy.notices(report, report.accuracy)
    else:
        yield from prose.notices(report)
        yield from (f"On {where or 'every dimension'}, {text}" for where, text in prose.on_dimensions(report))
    yield from prose.on_the_study(report)
    if left_out := [f"{cause[0].lower()}{cause[1:]} ({count:,})" for cause, count in report.left_out.items() if count]:
        yield f"The figures leave out {listed(left_out)}."
