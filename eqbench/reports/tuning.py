"""What a report says about the items set aside for tuning, and about the prompts that were tried on them."""

from dataclasses import replace
from typing import Any

from django.db.models import Exists, OuterRef

from eqbench.agreement import Figure
from eqbench.reports.analysis.dimension import DimensionResult
from eqbench.reports.analysis.report import Report
from eqbench.reports.analysis.steps import NextStep
from eqbench.reports.results.study import TryResult, TuningSplit
from eqbench.studies.models import Rater, Rating, Study, Try
from eqbench.words import counted


def tries_of(study: Study) -> list[TryResult]:
    tries = Try.objects.filter(judge__study=study).select_related("judge", "variant")
    simulated = study.raters.filter(kind=Rater.Kind.HUMAN, simulated=True).exists()
    in_order = sorted(tries, key=lambda tried: (tried.judge.name, tried.number))
    return [_result(tried, simulated=simulated or tried.judge.simulated) for tried in in_order]


def _result(tried: Try, *, simulated: bool) -> TryResult:
    stored: dict[str, Any] = tried.result or {}
    gain = Figure(**stored["gain"]) if stored else Figure.undefined(tried.skipped or "it has not been scored in full")
    outcomes: dict[Any, object] = {
        "kept": tried.variant,
        "skipped": tried.skipped,
        "unfinished": not stored,
        "gain": stored.get("can_win"),
        "too_many_failures": gain.surely_over(0) or (stored.get("unanswered") and gain.value is None),
        "worse": gain.surely_under(0),
        "no_gain": True,
    }
    parts = [f"draft {tried.draft_number} of guidance"] if tried.draft_number else []
    if tried.choice:
        number = len(tried.examples) or tried.examples_wanted
        parts.append(f"{counted(number, 'example')} {Try.Choice(tried.choice).label}")
    return TryResult(
        judge=tried.judge.name,
        number=tried.number,
        group=tried.group or None,
        tried=", and ".join(parts),
        outcome=next(outcome for outcome, holds in outcomes.items() if holds),
        variant=tried.variant.name if tried.variant else None,
        items=stored.get("items", 0),
        before=stored.get("before"),
        after=stored.get("after"),
        gain=gain,
        family=stored.get("family", 0),
        unanswered=stored.get("unanswered", 0.0),
        examples=[example["item"] for example in tried.examples],
        guidance=tried.draft,
        is_erased=tried.is_erased,
        simulated=simulated,
    )


def split_of(study: Study, tuning_items: int, *, for_tuning: bool) -> TuningSplit:
    results, own = tries_of(study), Rating.objects.filter(rater=OuterRef("pk"))
    on_tuning, on_others = (Exists(own.filter(item__for_tuning=side)) for side in (True, False))
    judges = study.raters.filter(on_tuning, ~on_others, kind=Rater.Kind.JUDGE)
    return TuningSplit(
        tuning_items=tuning_items,
        shown="tuning" if for_tuning else "validation",
        judged_before=study.judges_before_split,
        tries=sum(result.outcome != "skipped" for result in results),
        variants=sorted({result.variant for result in results if result.variant}),
        only_on_tuning=sorted(judges.values_list("name", flat=True)),
        results=results if for_tuning else None,
    )


def with_tuning_steps(report: Report) -> Report:
    """Replaces the steps toward a verdict, which no number of ratings could give on the tuning items."""
    advice = "Tune a judge here, and then have the winner score the other items, where its verdict counts."
    step = NextStep("change_judge", advice, advice, command=f"eqbench tune {report.study} --judge NAME")

    def advised(dimension: DimensionResult) -> DimensionResult:
        judges = {name: replace(judge, next_step=step) for name, judge in dimension.judges.items()}
        panel = replace(dimension.panel, next_step=step) if dimension.panel else None
        return replace(dimension, next_step=step, judges=judges, panel=panel)

    return replace(report, dimensions={key: advised(dimension) for key, dimension in report.dimensions.items()})
