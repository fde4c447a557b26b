"""The methods paragraph, filled in from the report."""

from collections.abc import Iterator

from eqbench.reports.analysis.dimension import DimensionResult
from eqbench.reports.analysis.report import Report
from eqbench.reports.formats.prose import exclusions
from eqbench.reports.formats.wording import counted, judge_label, listed
from eqbench.studies.units import UNITS

_RULE = (
    "Agreement among people is Krippendorff's alpha (interval on scales, nominal on choices). A judge's agreement "
    "is its chance-corrected agreement with single human scores (Lin's concordance on scales, Cohen's kappa on "
    "choices), on items with at least two; its gap is that minus people's alpha. By eqbench's own rule, a judge is "
    "validated where the lower bound of its agreement is over {floor:g}, that of its gap is over -{margin:g}, that "
    "of its agreement within models (if there are several) is over 0, and its bias is at most {max_bias:g} of "
    "people's standard deviation. Failing that, it is good for ranks only where the three bounds hold with "
    "Pearson's r in place of its agreement, and not valid where the upper bound of its agreement or its gap is "
    "under the same threshold. A verdict needs {min_items} items, people's alpha at {floor:g} or more, and at most "
    "{max_failure_rate:.0%} failed calls. A judge's repeats, and the judges as a panel, enter with their mean, or "
    "on choices their majority, with ties settled at random. Alpha, these figures and differences between judges have "
    "{confidence:.0%} BCa intervals from {resamples:,} resamples (seed {seed})."
)


def methods(report: Report) -> str:
    rated = report.rated_dimensions
    rule = _RULE.format(**vars(report.settings))
    return " ".join([_data(report, rated), *_plan(report), rule, *_inference(report, rated), *_provenance(report)])


def _data(report: Report, rated: list[DimensionResult]) -> str:
    counts, scores = report.counts, sum(result.humans.scores for result in rated)
    named = f" ({listed(judge_label(report, name) for name in report.judges)})" if report.judges else ""
    return (
        f"The data are {counted(scores, 'score')} by {counted(counts.people, 'person', 'people')}, "
        f"and those of {counted(counts.judges, 'LLM judge')}{named}, "
        f"on {counted(counts.items, 'item')} and {counted(len(rated), 'dimension')}."
        + (" Some or all of them are simulated." if any(vars(report.simulated).values()) else "")
    )


def _plan(report: Report) -> Iterator[str]:
    if not ((plan := report.plan) and report.progress):
        yield "They come from a file, so no plan is known, nor whether people and judges answered the same questions."
        return
    size = f"{counted(plan.ratings_per_item, 'rating')} on each of {counted(report.progress.sample, 'item')}"
    stamp = f"was stamped on {plan.opened_at[:10]}" if plan.opened_at else "has no stamp, as no rater has started"
    yield f"The plan, {size}, {stamp}; it is {'not yet ' if report.provisional else ''}met."
    if report.exclusions:
        yield exclusions(report, report.exclusions)
    for draw in report.progress.draws:
        yield "For people to rate, {size:,} of {population:,} {unit} were drawn: {method} (seed {seed}).".format(
            **vars(draw)
        )


def _inference(report: Report, rated: list[DimensionResult]) -> Iterator[str]:
    if UNITS[report.unit].is_comparison:
        yield "A positive score favours side A. The verdicts' figures take each pair both ways round, as one item."
    if rated:
        yield f"Resamples draw whole {listed(sorted({result.humans.resampled for result in rated}))}."
    if crowded := [result.label for result in rated if result.humans.crowd]:
        where = "" if len(crowded) == len(rated) else f" on {listed(crowded)}"
        yield f"The raters are treated as a sample{where}, by two-way clustering on items and raters."
    else:
        yield "The raters are treated as fixed."
    yield "Other intervals are analytic, and assume independent items and fixed raters."
    if any(UNITS[result.unit].is_part_of_conversation for result in rated):
        yield "Turns are not independent, so on them those intervals are left out, and the alt-test passes too easily."
    if any(result.tags for result in rated):
        yield (
            "On tags, alpha and a judge's agreement use the MASI distance between sets (Passonneau, 2006), without "
            "intensities. Kappas, raw agreement and the alt-test count only identical sets."
        )
    if epsilons := sorted({judge.alt_test.epsilon for result in rated for judge in result.judges.values()}):
        yield (
            f"The alt-test (Calderon, Reichart and Dror, 2025) uses epsilon {listed(map('{:g}'.format, epsilons))} "
            "and Benjamini-Yekutieli at 0.05 within each judge and dimension."
        )
    if decided := report.verdicts.drawn:
        yield f"The correction for drawing {counted(decided, 'verdict')} is Bonferroni's."


def _provenance(report: Report) -> Iterator[str]:
    yield f"Software: {', '.join(f'{name} {version}' for name, version in report.versions.items())}."
    rubric = f", and the rubric's {report.rubric_hash[:16]}" if report.rubric_hash else ""
    yield f"The data's SHA-256 begins {report.data_hash[:16]}{rubric}."
