"""The methods, filled in from the report. They are for a paper too, so they use no term without explaining it."""

from collections.abc import Iterable, Iterator

from eqbench.agreement.order import HOLDS_FROM, MOSTLY_HOLDS_FROM
from eqbench.reports.analysis.dimension import DimensionResult
from eqbench.reports.analysis.report import Report
from eqbench.reports.datasets.dataset import RANKING_RESAMPLING
from eqbench.reports.formats.prose import changed_settings, exclusions, later_round
from eqbench.reports.formats.references import cite, with_citations
from eqbench.reports.formats.summary import against_whom
from eqbench.reports.formats.wording import VERDICTS, judge_label
from eqbench.studies.text import language_name
from eqbench.studies.units import UNITS
from eqbench.words import counted, listed

_PASSING = (
    "Each judge gets a verdict on each dimension, by a rule that is eqbench's own. It is “{validated}” if the lower "
    "bound of its agreement is over {floor:g}, that of its gap is over -{margin:g}, and its bias is at most "
    "{max_bias:g} standard deviations of people's scores."
)
_WITHIN_MODELS = (
    "So that recognising a model is not enough, the lower bound of its agreement within models must also be over 0."
)
_FAILING = (
    "Failing that, it is “{ranks_only}” if those bounds hold with Pearson's r in place of its agreement, "
    "“{not_valid}” if the upper bound of its agreement or its gap is under the threshold, and otherwise "
    "“{inconclusive}”. The rule is not applied with under {min_items} items or over {max_failure_rate:.0%} failed "
    "calls (“{too_little_data}”), or where people's alpha is under {floor:g} (“{humans_disagree}”)."
)
# For each level: alpha's distance, the judge's statistic, and that statistic's source.
_STATISTICS = {
    "interval": ("the interval distance on scales", "Lin's concordance{} on scales", "lin1989"),
    "nominal": ("the nominal distance on choices", "Cohen's kappa{} on choices", "cohen1960"),
    "masi": ("the MASI distance on tags", "the MASI distance on tags", ""),
}
_RANKING = (
    "To compare a judge's ranking of the models with people's, we sum people's differences between pairs of models, "
    "each signed by whether the judge agrees, and divide by the sum of their sizes. This share, which the judge "
    "“keeps”, is 1 for the same order and 0 by chance, and has a percentile interval from "
    f"{RANKING_RESAMPLING.resamples:,} resamples. A pair is “misordered” if people separate it under simultaneous "
    "(maximum t) intervals and the judge reverses it. A ranking “holds” if the share's lower bound is at least "
    f"{HOLDS_FROM:g} and no pair is misordered, and “mostly holds” if it is at least {MOSTLY_HOLDS_FROM:g}. Failing "
    f"that, it is “contradicted” if a pair is misordered or the upper bound is under {MOSTLY_HOLDS_FROM:g}. These "
    "checks are not corrected for multiple comparisons."
)


def methods(report: Report) -> list[str]:
    """Returns the paragraphs, with their citations written out."""
    paragraphs = [*sections(report).values(), provenance(report)]
    return [with_citations(text) for sentences in paragraphs if (text := " ".join(sentences))]


def sections(report: Report) -> dict[str, Iterable[str]]:
    """Returns sentences by heading, with the marks of their citations, on the methods that this report used."""
    rated = report.rated_dimensions
    data: dict[str, Iterable[str]] = {
        "Data": [*_data(report, rated), *_translations(report), *plan(report), *_tuning(report)]
    }
    if not rated:
        return data
    has_orders = any(judge.order.models for result in rated for judge in result.judges.values())
    return data | {
        "Agreement": [on_alpha(rated), *_judges_agreement(report, rated), *_other_figures(rated)],
        "Intervals": _intervals(report, rated),
        "Verdicts on the judges": _verdicts(report, rated) if report.judges else (),
        "Rankings": [_RANKING] * has_orders,
    }


def _data(report: Report, rated: list[DimensionResult]) -> Iterator[str]:
    counts, scores = report.counts, sum(result.humans.scores for result in rated)
    labels = f" ({listed(result.label for result in rated)})" if rated else ""
    yield (
        f"The data are {counted(scores, 'score')} by {counted(counts.people, 'person', 'people')} "
        f"on {counted(counts.items, 'item')} and {counted(len(rated), 'dimension')}{labels}."
    )
    if report.judges:
        names = listed(judge_label(report, name) for name in report.judges)
        yield f"They are compared with the scores of {counted(counts.judges, 'LLM judge')}: {names}."
    if report.hidden_judges:
        yield f"Scores by {listed(report.hidden_judges)} were also collected, but are left out of every figure."
    if report.is_simulated:
        yield "Some or all of the scores are simulated."


def _translations(report: Report) -> Iterator[str]:
    for use in report.translations or ():
        name = language_name(use.language)
        mark = f" The translation is {use.model_written} model-written." * bool(use.model_written)
        yield f"People gave {counted(use.ratings, 'rating')} with the rubric translated into {name}.{mark}"
        if use.in_original:
            yield f"They gave {use.in_original:,} more on items in {name} with the original wording."
        if report.judges and not use.is_in_rubric:
            yield "On those items, eqbench asks judges in the original wording."


def plan(report: Report) -> Iterator[str]:
    if not ((planned := report.plan) and (progress := report.progress)):
        yield (
            "The scores were collected outside eqbench, which therefore has no record of a sampling plan, or of "
            "whether people and judges answered the same questions."
        )
        return
    people = counted(planned.ratings_per_item, "person", "people")
    state = "has been" if progress.plan_is_met else "has not yet been"
    yield f"The plan was for {people} to rate each of {counted(progress.sample, 'item')}, and {state} completed."
    if planned.opened_at:
        yield f"It was time-stamped on {planned.opened_at[:10]}, before anyone rated in eqbench itself."
    else:
        yield "It was not registered in advance, and nobody has rated in eqbench itself."
    for draw in progress.draws:
        if draw.size == draw.population:
            yield f"People were given all of a set of {draw.size:,} {draw.unit}."
        else:
            yield "People were given {size:,} of {population:,} {unit}, chosen with seed {seed}: {method}.".format(
                **vars(draw)
            )
    yield from later_round(report)
    yield from changed_settings(report)
    if report.exclusions:
        yield exclusions(report, report.exclusions)


def _tuning(report: Report) -> Iterator[str]:
    if (split := report.split) and split.shown == "validation":
        tried = f", on which {counted(split.tries, 'prompt was', 'prompts were')} tried automatically"
        set_aside = f"{counted(split.tuning_items, 'item')} set aside at random for tuning the judges' prompts"
        yield f"The figures leave out {set_aside}{tried * bool(split.tries)}."


def _levels(rated: list[DimensionResult]) -> list[tuple[str, str, str]]:
    return [words for level, words in _STATISTICS.items() if any(result.level == level for result in rated)]


def on_alpha(rated: list[DimensionResult]) -> str:
    source = cite("krippendorff2018", used=any(result.alpha.value is not None for result in rated))
    distances = listed(distance for distance, _, _ in _levels(rated))
    return f"Agreement among people is measured by Krippendorff's alpha{source}, with {distances}."


def _judges_agreement(report: Report, rated: list[DimensionResult]) -> Iterator[str]:
    if not report.judges:
        return
    compared = {
        _STATISTICS[result.level][2]
        for result in rated
        if any(judge.agreement.value is not None for judge in result.judges.values())
    }
    statistics = listed(name.format(cite(key, used=key in compared)) for _, name, key in _levels(rated))
    yield (
        "A judge's agreement is its chance-corrected agreement with single people's scores, on the items that have at "
        f"least two, measured by {statistics}. Its gap is that minus people's alpha on the same items. On a scale, "
        "its bias is its mean difference from people's mean."
    )
    if any(result.reference for result in rated):
        yield against_whom(report)
    has_repeats = any(judge.repeats.items for result in rated for judge in result.judges.values())
    combined = ["a judge's repeated answers"] * has_repeats
    if combined := combined + ["the judges as a panel"] * any(result.panel for result in rated):
        on_choices = ", or on choices their majority, with ties settled at random"
        yield f"For {listed(combined)}, we take their mean{on_choices * any(not each.scale for each in rated)}."
    if UNITS[report.unit].is_comparison:
        yield "The figures behind a verdict take each pair both ways round, as one item."


def _other_figures(rated: list[DimensionResult]) -> Iterator[str]:
    if any(result.scale and UNITS[result.unit].is_comparison for result in rated):
        yield "A positive score favours side A of a pair."
    if any(result.tags for result in rated):
        yield (
            f"The MASI distance{cite('passonneau2006')} compares sets of tags, without their intensities. Kappas, raw "
            "agreement and the alternative annotator test count only identical sets."
        )
    if any(judge.worth.at_least is not None for result in rated for judge in result.judges.values()):
        source = cite("resnick2021")
        yield f"The number of raters that a judge is worth is its survey equivalence{source}, bounded by resampling."
    if any(result.diagnosis.variance.rest.value is not None for result in rated):
        yield f"The variance of people's scores is split by Henderson's moment estimators{cite('henderson1953')}."


def _intervals(report: Report, rated: list[DimensionResult]) -> Iterator[str]:
    figures = "Alpha, a judge's agreement, gap and bias, and differences between judges have"
    settings, bootstrap = report.settings, cite("efron1987", used=any(result.alpha.low is not None for result in rated))
    yield (
        f"{figures if report.judges else 'Alpha has'} {settings.confidence:.0%} bias-corrected and accelerated (BCa) "
        f"bootstrap intervals{bootstrap}, from {settings.resamples:,} resamples (seed {settings.seed}) of whole "
        f"{listed(sorted({result.people.resampled for result in rated}))}."
    )
    if any(result.people.resampled != "items" for result in rated):
        yield "They are widened with Student's t, since resamples of few clusters spread too little."
    if crowded := [result.label for result in rated if result.people.crowd]:
        where = "" if len(crowded) == len(rated) else f" on {listed(crowded)}"
        source = cite("cameron2011")
        yield f"The raters are treated as a sample{where}, by two-way clustering on items and raters{source}."
    else:
        yield "The raters are treated as fixed."
    yield "Other intervals are analytic, and assume independent items and fixed raters."
    if any(UNITS[result.unit].is_part_of_conversation for result in rated):
        yield (
            "Turns of one conversation are not independent, so on them those intervals are left out, and the "
            "alternative annotator test passes too easily."
        )


def _verdicts(report: Report, rated: list[DimensionResult]) -> Iterator[str]:
    if not all(result.single_ratings for result in rated):
        words = vars(report.settings) | {name: each.label for name, each in VERDICTS.items()}
        by_model = any(judge.within_model.value is not None for result in rated for judge in result.judges.values())
        yield from [_PASSING.format(**words), *[_WITHIN_MODELS] * by_model, _FAILING.format(**words)]
    if any(result.single_ratings for result in rated):
        yield "Where each item has one rating, there is no verdict, and a judge's correlation and error are given."
    if (drawn := report.verdicts.drawn) > 1:
        yield f"Each pass or failure is checked again with Bonferroni's correction for all {drawn:,} verdicts."
    tests = [judge.alt_test for result in rated for judge in result.judges.values()]
    if any(test.passed is not None for test in tests):
        epsilons = listed(map("{:g}".format, sorted({test.epsilon for test in tests})))
        yield (
            f"We also run the alternative annotator test, or alt-test{cite('calderon2025')}, with epsilon {epsilons} "
            f"and a false discovery rate of 0.05 within each judge and dimension{cite('benjamini2001')}."
        )


def provenance(report: Report) -> Iterator[str]:
    yield f"The analysis used {listed(f'{name} {version}' for name, version in report.versions.items())}."
    rubric = f", and that of the rubric {report.rubric_hash[:16]}" if report.rubric_hash else ""
    yield f"The SHA-256 hash of the data begins {report.data_hash[:16]}{rubric}."
