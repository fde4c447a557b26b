"""The report's sentences: its headline and its warnings."""

from collections.abc import Iterator

from eqbench.agreement.verdict import TENTATIVE_ALPHA
from eqbench.reports.analysis.dimension import DimensionResult
from eqbench.reports.analysis.report import Exclusions, Report
from eqbench.reports.formats.wording import HOLDS, counted, judge_label, listed

FEW_CLUSTERS = 30
FEW_CROWD_RATERS = 10
MANY_UNSCORED = 0.1


def headline(report: Report) -> str:
    dimensions = report.rated_dimensions
    if not dimensions:
        return "No person has rated yet, so no judge can be checked."
    if not report.judges:
        return "There are no judges' scores, so this report is about the people alone."
    verdicts = [{judge.verdict for judge in dimension.judges.values()} for dimension in dimensions]
    if set().union(*verdicts) == {"too_little_data"}:
        return "There is too little data for any verdict."
    rated = "dimension" if len(dimensions) == len(report.dimensions) else "rated dimension"
    disputed = sum("humans_disagree" in row and row <= {"humans_disagree", "too_little_data"} for row in verdicts)
    are_constant = any(dimension.humans.items and dimension.alpha.value is None for dimension in dimensions)
    cause = "people agree too little with each other" + (", or their scores never vary" if are_constant else "")
    if disputed == len(dimensions):
        return f"No judge can be validated: on every {rated}, {cause}."
    sentences = [_validations(report, dimensions, rated)]
    if disputed:
        why = f"On {disputed} of the {len(dimensions)} {rated}s no judge can be checked, because {cause}."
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


def notices(report: Report) -> Iterator[str]:
    """Yields what a reader must know before any figure."""
    nouns = {"items": "conversation", "people": "rater", "judges": "judge"}
    if simulated := [counted(count, nouns[what]) for what, count in vars(report.simulated).items() if count]:
        yield f"Simulated data: {', '.join(simulated)}. The figures describe the simulation."
    if split := report.split:
        tuning = counted(split.tuning_items, "item")
        if split.shown == "tuning":
            yield f"These are the {tuning} set aside for tuning prompts. A verdict on them validates nothing."
            return
        yield f"The figures leave out {tuning} set aside for tuning prompts."
        if seen := split.judged_before:
            yield f"{listed(seen)} had scored before the split, so tuning may have seen the other items too."
    if report.provisional and (progress := report.progress):
        if not progress.sample:
            yield "Provisional: there are no items in the human sample yet."
        else:
            yield (
                f"Provisional: {progress.ratings_in:,} of the {progress.ratings_wanted:,} planned ratings are in. "
                "Stopping at the first pass makes a false pass more likely."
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


def multiplicity(report: Report) -> str:
    verdicts = report.verdicts
    if not verdicts.drawn:
        return ""
    total = f"{counted(verdicts.drawn, 'verdict')} drawn, counting any for the panel and for groups of raters."
    if not verdicts.decisive:
        return f"{total} None is decisive."
    return (
        f"{total} {HOLDS} marks those that still hold when corrected for that number: "
        f"{verdicts.hold_when_corrected} of the {verdicts.decisive} decisive ones."
    )


def warnings(report: Report) -> Iterator[str]:
    labels_by_warning: dict[str, list[str]] = {}
    for dimension in report.dimensions.values():
        for warning in dict.fromkeys(_warnings_on(report, dimension)):
            labels_by_warning.setdefault(warning, []).append(dimension.label)
    for warning, labels in labels_by_warning.items():
        yield f"{'Every dimension' if len(labels) == len(report.dimensions) > 1 else listed(labels)}: {warning}"
    if report.exclusions:
        yield exclusions(report, report.exclusions)
    if report.plan and (changes := report.plan.changes):
        yield f"After the plan was stamped, {listed(changes)}."
    if report.progress and (imported := report.progress.imported):
        yield f"Unverified: {counted(imported, 'imported rating')}, not known to follow this rubric."
    yield from report.assumptions


def _warnings_on(report: Report, dimension: DimensionResult) -> Iterator[str]:
    humans = dimension.humans
    judges = list(dimension.judges.values())
    clusters = [(humans.clusters, humans.resampled), *((judge.clusters, judge.resampled) for judge in judges)]
    if few := [side for side in clusters if 0 < side[0] < FEW_CLUSTERS]:
        yield "intervals rest on as few as {} {}, and may be too narrow.".format(*min(few))
    if humans.crowd and 0 < len(humans.raters) < FEW_CROWD_RATERS:
        yield f"the crowd has only {len(humans.raters)} raters, so the allowance for who rated is rough."
    if dimension.groups:
        yield f"the main figures pool the groups {listed(dimension.groups)}, which are also reported apart."
    if any(judge.alt_test.constant_judge.passed for judge in judges):
        yield "a judge that always gives the same score passes the alt-test, so a pass there says little."
    rated = humans.items + humans.items_with_one_score
    for name, judge in dimension.judges.items():
        if judge.repeats.items:
            combined = "its readings of each pair" if report.unit == "pair" else "its repeats"
            yield f"the verdict on {judge_label(report, name)} is for {combined} combined; a single call may do worse."
        if MANY_UNSCORED * rated < judge.unscored_items < rated:
            yield f"{judge_label(report, name)} has no score for over {MANY_UNSCORED:.0%} of the human-rated items."
