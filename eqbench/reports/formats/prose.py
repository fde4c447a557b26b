"""The report's sentences: its headline and its warnings."""

from collections import Counter
from collections.abc import Iterator

from eqbench.agreement.verdict import TENTATIVE_ALPHA
from eqbench.llm.changes import HARMLESS
from eqbench.reports.analysis.dimension import DimensionResult
from eqbench.reports.analysis.report import Exclusions, Report
from eqbench.reports.formats import tuning
from eqbench.reports.formats.wording import HOLDS, VERDICTS, judge_label, judges_of, number
from eqbench.reports.results.study import ChangedSettings, SpotCheckProgress
from eqbench.words import counted, listed

FEW_CLUSTERS = 30
FEW_CROWD_RATERS = 10
MANY_UNSCORED = 0.1


def headline(report: Report) -> str:
    dimensions = report.rated_dimensions
    if not dimensions:
        return "No person has rated yet, so no judge can be checked."
    if not report.judges:
        return "There are no judges' scores, so this report is about the people alone."
    if all(dimension.reference and not dimension.people.scores for dimension in dimensions):
        return f"Nobody in the reference group, {dimensions[0].reference}, has rated, so no judge can be checked."
    scores, rankings = _on_scores(report, dimensions), list(_on_rankings(report, dimensions))
    uses = [{judge.use for judge in each.judges.values()} for each in dimensions if not each.single_ratings]
    # Lead with what the judges are mostly good for.
    if 2 * sum("ranking" in row and "scores" not in row for row in uses) > len(dimensions):
        return " ".join([*rankings, scores])
    return " ".join([scores, *rankings])


def _on_rankings(report: Report, dimensions: list[DimensionResult]) -> Iterator[str]:
    orders = {
        name: Counter(each.judges[name].order.verdict.value for each in dimensions if each.judges[name].order.models)
        for name in report.judges
    }
    best = max(orders, key=lambda name: (orders[name]["holds"], orders[name]["mostly_holds"], orders[name].total()))
    held, mostly = orders[best]["holds"], orders[best]["mostly_holds"]
    if len(dimensions) == 1:
        claims = ["holds"] * held + ["mostly holds"] * mostly
    else:
        claims = [f"holds on {counted(held, 'dimension')}"] * bool(held)
        claims += [f"mostly holds on {mostly if held else counted(mostly, 'dimension')}"] * bool(mostly)
    if claims:
        yield f"The ranking of the models by {judge_label(report, best)} {listed(claims)}."
    elif verdicts := set().union(*orders.values()):
        yield (
            "People tell no two models apart."
            if verdicts == {"no_order"}
            else "No judge's ranking of the models is shown to hold."
        )


def _on_scores(report: Report, dimensions: list[DimensionResult]) -> str:
    if all(dimension.single_ratings for dimension in dimensions):
        figures = (judge.prediction.correlation for dimension in dimensions for judge in dimension.judges.values())
        if values := sorted(figure.value for figure in figures if figure.value is not None):
            ends = " to ".join(dict.fromkeys(map(number, (values[0], values[-1]))))
            return (
                f"The judge{'s correlate' if len(report.judges) > 1 else ' correlates'} {ends} with people. Each item "
                "has one rating, so it is not known how well another person would do."
            )
    verdicts = [{judge.verdict for judge in dimension.judges.values()} for dimension in dimensions]
    if set().union(*verdicts) == {"too_little_data"}:
        return "There is too little data for any verdict."
    rated = "dimension" if len(dimensions) == len(report.dimensions) else "rated dimension"
    disputed = sum("humans_disagree" in row and row <= {"humans_disagree", "too_little_data"} for row in verdicts)
    are_constant = any(dimension.people.items and dimension.alpha.value is None for dimension in dimensions)
    cause = "people agree too little with each other" + (", or their scores never vary" if are_constant else "")
    if disputed == len(dimensions):
        return f"No judge can be validated: on every {rated}, {cause}."
    sentences = [_validations(report, dimensions, rated)]
    if disputed:
        why = f"On {disputed} of the {len(dimensions)} {rated}s no judge's scores can be checked, because {cause}."
        sentences.insert(0 if 2 * disputed > len(dimensions) else 1, why)
    panel_only = sum(
        dimension.panel is not None and dimension.panel.verdict == "validated" and "validated" not in row
        for dimension, row in zip(dimensions, verdicts, strict=True)
    )
    if panel_only:
        sentences.append(f"On {counted(panel_only, rated)}, only the judges together are validated.")
    return " ".join(sentences)


def _validations(report: Report, dimensions: list[DimensionResult], rated: str) -> str:
    winners = [
        [name for name, judge in dimension.judges.items() if judge.verdict == "validated"] for dimension in dimensions
    ]
    covered = [dimension for dimension, names in zip(dimensions, winners, strict=True) if names]
    if not covered:
        return "No judge is validated."
    if always := [judge_label(report, name) for name in winners[0] if all(name in names for names in winners)]:
        claim = f"{listed(always)} {'is' if len(always) == 1 else 'are'} validated on every {rated}"
    elif len(covered) == len(dimensions):
        claim = f"Each {rated} has a validated judge, but no one judge passes on all"
    else:
        only, verb = "Only " * (2 * len(covered) <= len(dimensions)), "has" if len(covered) == 1 else "have"
        claim = f"{only}{len(covered)} of the {len(dimensions)} {rated}s {verb} a validated judge"
    weak = sum((dimension.alpha.value or 0) < TENTATIVE_ALPHA for dimension in covered)
    where = "there" if weak == len(covered) else f"on {weak} of those"
    return f"{claim}, and {where} the standard is low, because people agree only weakly." if weak else f"{claim}."


def size(report: Report) -> str:
    counts = report.counts
    return (
        f"{counted(counts.items, 'item')}, {counted(counts.people, 'person', 'people')}, "
        f"{counted(counts.judges, 'judge')}"
    )


def out_of_date(computed_at: str | None) -> Iterator[str]:
    if computed_at:
        yield f"Out of date: the study has changed since this was computed at {computed_at}. Download it again."


def hidden(names: list[str]) -> str:
    return f"Hidden, and left out of every figure: {listed(names)}."


def model_written(count: int, unit: str) -> str:
    what = (
        counted(count, "pair of conversations", "pairs of conversations")
        if unit == "pair"
        else counted(count, "conversation")
    )
    return f"No real person took part in {what}: models wrote both sides. The ratings are real."


def notices(report: Report) -> Iterator[str]:
    """Yields what a reader must know before any figure."""
    yield from out_of_date(report.out_of_date)
    nouns = {"items": "conversation", "people": "rater", "judges": "judge"}
    if report.is_simulated:
        simulated = [counted(count, nouns[what]) for what, count in vars(report.simulated).items() if count]
        yield f"Simulated data: {', '.join(simulated)}. The figures describe the simulation."
    elif report.model_written:
        yield model_written(report.model_written, report.unit)
    if report.hidden_judges:
        yield hidden(report.hidden_judges)
    if split := report.split:
        set_aside = counted(split.tuning_items, "item")
        if split.shown == "tuning":
            yield f"These are the {set_aside} set aside for tuning prompts. A verdict on them validates nothing."
            return
        yield f"The figures leave out {set_aside} set aside for tuning prompts."
        yield from tuning.notices(split)
        if seen := split.judged_before:
            yield f"{listed(seen)} had scored before the split, so tuning may have seen the other items too."
    yield from map(spot_check, report.progress.spot_checks if report.progress else ())
    if report.provisional and (progress := report.progress):
        if not progress.sample:
            yield "Provisional: there are no items in the human sample yet."
        else:
            yield (
                f"Provisional: {progress.ratings_in:,} of the {progress.ratings_wanted:,} planned ratings are in. "
                "Stopping at the first pass makes a false pass more likely."
            )


def spot_check(check: SpotCheckProgress) -> str:
    draw, of = check.draw, f" of {listed(check.models)}" if check.models else ""
    text = f"The figures leave out {counted(check.items, 'item')}{of} that came after the verdicts were final."
    if check.models:
        text += f" The leaderboard places {'that model' if len(check.models) == 1 else 'those models'}."
    if not check.ratings_wanted:
        return f"{text} People rate none of them."
    return (
        f"{text} People spot-check {draw.size:,} of the {draw.population:,} {draw.unit}, and {check.ratings_in:,} of "
        f"those {check.ratings_wanted:,} ratings are in."
    )


def exclusions(report: Report, excluded: Exclusions) -> str:
    grounds, with_them = excluded.grounds, excluded.with_them
    changed = sum(
        judge.verdict != with_them[key].judges[name].verdict
        for key, dimension in report.dimensions.items()
        for name, judge in dimension.judges.items()
    )
    why = "; ".join(f"{count} for {ground}" for ground, count in grounds.items())
    effect = f" With them, {counted(changed, 'verdict')} would differ." if report.judges else ""
    return f"The figures exclude {counted(sum(grounds.values()), 'rater')} ({why}).{effect}"


def later_round(report: Report) -> Iterator[str]:
    if not (this := report.round):
        return
    labels_by_rounds: dict[str, list[str]] = {}
    for key, rounds in this.kept.items():
        where = f"round{'s' * (len(rounds) > 1)} {listed(map(str, rounds))}"
        labels_by_rounds.setdefault(where, []).append(report.dimensions[key].label)
    kept = [f"Ratings of {listed(labels)} were kept from {where}." for where, labels in labels_by_rounds.items()]
    left_out = f"It leaves out {counted(this.discussed, 'item')} that raters have discussed." * bool(this.discussed)
    opening = f"This is round {this.number}, set up once an earlier round's results could be seen."
    yield " ".join(filter(None, [opening, *kept, left_out]))


def on_changed_settings(changed: ChangedSettings) -> str:
    uses = "; ".join(
        f"{counted(use.ratings, 'rating')} with {listed(f'{name} {value}' for name, value in use.settings.items())}"
        for use in changed.uses
    )
    is_confirmed = any(name not in HARMLESS for name in changed.uses[0].settings)
    sentences = [
        f"The settings of {changed.judge} changed along the way. It gave {uses}.",
        "Whoever ran it declared it to be the same model throughout." * is_confirmed,
        f"It was asked again after {counted(changed.asked_again, 'failure')}." * bool(changed.asked_again),
    ]
    return " ".join(filter(None, sentences))


def changed_settings(report: Report) -> Iterator[str]:
    return map(on_changed_settings, (report.progress and report.progress.changed_settings) or ())


def multiplicity(report: Report) -> str:
    verdicts = report.verdicts
    if not verdicts.drawn:
        return ""
    total = f"{counted(verdicts.drawn, 'verdict')} drawn, counting any for the panel, other groups and hidden judges."
    if not verdicts.decisive:
        return f"{total} None is decisive."
    return (
        f"{total} {HOLDS} marks those that still hold when corrected for that number: "
        f"{verdicts.hold_when_corrected} of the {verdicts.decisive} decisive ones."
    )


def warnings(report: Report) -> Iterator[str]:
    yield from (f"{where or 'Every dimension'}: {warning}" for where, warning in on_dimensions(report))
    yield from on_the_study(report)


def on_dimensions(report: Report) -> Iterator[tuple[str, str]]:
    """Yields each warning after the dimensions that it is about, which are left unnamed if it is about all."""
    labels_by_warning: dict[str, list[str]] = {}
    for dimension in report.dimensions.values():
        for warning in dict.fromkeys(_warnings_on(report, dimension)):
            labels_by_warning.setdefault(warning, []).append(dimension.label)
    for warning, labels in labels_by_warning.items():
        yield "" if len(labels) == len(report.dimensions) > 1 else listed(labels), warning


def on_the_study(report: Report) -> Iterator[str]:
    """Yields what was done in the study that could flatter its figures."""
    yield from later_round(report)
    yield from changed_settings(report)
    if report.exclusions:
        yield exclusions(report, report.exclusions)
    if report.progress and (taken_out := report.progress.rated_items_taken_out):
        yield (
            f"The figures leave out {counted(taken_out, 'item')} that people had rated, and that an admin then "
            "set aside or gave known answers. If people disagreed on those, that flatters every verdict."
        )
    if report.plan and (changes := report.plan.changes):
        when = "the plan was time-stamped" if report.plan.opened_at else "results could be seen"
        yield f"After {when}, {listed(changes)}."
    if report.progress and (imported := report.progress.imported):
        yield (
            f"{counted(imported, 'rating was', 'ratings were')} imported, counting any by judges, so eqbench cannot "
            "verify that the raters followed this rubric."
        )
    yield from report.assumptions


def _on_deciding_raters(report: Report, dimension: DimensionResult) -> Iterator[str]:
    changes: dict[str, list[str]] = {}
    for name, judge in judges_of(report, dimension):
        for rater in judge.hangs_on:
            habit = "differs from the others far more than they do from each other"
            if rater.leniency is not None:
                side = "higher" if rater.leniency > 0 else "lower"
                habit = f"scores {number(abs(rater.leniency))} {side} than the others"
            who = f"{rater.rater}, who {habit}. Without {'them' if rater.is_left_out else 'that difference'}"
            changes.setdefault(who, []).append(f'{name} would read "{VERDICTS[rater.verdict].label}"')
    for who, verdicts in changes.items():
        subject = "a verdict hangs" if len(verdicts) == 1 else f"{len(verdicts)} verdicts hang"
        yield f"{subject} on {who}, {listed(verdicts)}."


def _warnings_on(report: Report, dimension: DimensionResult) -> Iterator[str]:
    humans = dimension.people
    judges = list(dimension.judges.values())
    clusters = [(humans.clusters, humans.resampled), *((judge.clusters, judge.resampled) for judge in judges)]
    if few := [side for side in clusters if 0 < side[0] < FEW_CLUSTERS]:
        yield "intervals rest on as few as {} {}, and may be too narrow.".format(*min(few))
    if humans.crowd and 0 < len(humans.raters) < FEW_CROWD_RATERS:
        yield f"the crowd has only {len(humans.raters)} raters, so the allowance for who rated is rough."
    if dimension.reference and dimension.humans.scores and not humans.scores:
        yield f"nobody in the reference group, {dimension.reference}, has rated."
    yield from _on_deciding_raters(report, dimension)
    if any(judge.alt_test.constant_judge.passed for judge in judges):
        yield "a judge that always gives the same score passes the alt-test, so a pass there says little."
    rated = humans.items + humans.items_with_one_score
    for name, judge in dimension.judges.items():
        if judge.repeats.items:
            combined = "its readings of each pair" if report.unit == "pair" else "its repeats"
            yield f"the verdict on {judge_label(report, name)} is for {combined} combined; a single call may do worse."
        if judge.partial and name not in dimension.panel_of and len(dimension.judges) > 1:
            scored = f"{judge.partial.items:,} of {counted(judge.partial.of, 'item')}"
            yield f"{judge_label(report, name)} scored only {scored}, so it is left out of the panel."
        elif MANY_UNSCORED * rated < judge.unscored_items < rated:
            yield f"{judge_label(report, name)} has no score for over {MANY_UNSCORED:.0%} of the human-rated items."
