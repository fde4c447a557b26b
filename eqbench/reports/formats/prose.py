"""The report's sentences: its headline, its warnings and its methods paragraph."""

from collections.abc import Iterator

from eqbench.agreement.verdict import TENTATIVE_ALPHA
from eqbench.reports.analysis import Report
from eqbench.reports.formats.wording import HOLDS, counted, judge_label, listed

FEW_CLUSTERS = 30
FEW_CROWD_RATERS = 10
MANY_UNSCORED = 0.1


def headline(report: Report) -> str:
    dimensions = [one for one in report["dimensions"].values() if one["humans"]["scores"]]
    if not dimensions:
        return "No person has rated yet, so no judge can be checked."
    if not report["judges"]:
        return "There are no judges' scores, so this report is about the people alone."
    verdicts = [{judge["verdict"] for judge in one["judges"].values()} for one in dimensions]
    if set().union(*verdicts) == {"too_little_data"}:
        return "There is too little data for any verdict."
    rated = "dimension" if len(dimensions) == len(report["dimensions"]) else "rated dimension"
    disputed = sum("humans_disagree" in row and row <= {"humans_disagree", "too_little_data"} for row in verdicts)
    are_constant = any(
        one["humans"]["items"] and one["humans"]["alpha"][one["level"]]["value"] is None for one in dimensions
    )
    cause = "people agree too little with each other" + (", or their scores never vary" if are_constant else "")
    if disputed == len(dimensions):
        return f"No judge can be validated: on every {rated}, {cause}."
    sentences = [_validations(report, dimensions, rated)]
    if disputed:
        why = f"On {disputed} of the {len(dimensions)} {rated}s no judge can be checked, because {cause}."
        sentences.insert(0 if 2 * disputed > len(dimensions) else 1, why)
    panel_only = sum(
        bool(one["panel"]) and one["panel"]["verdict"] == "validated" and "validated" not in row
        for one, row in zip(dimensions, verdicts, strict=True)
    )
    if panel_only:
        sentences.append(f"On {counted(panel_only, rated)}, only the judges together are validated.")
    return " ".join(sentences)


def _validations(report: Report, dimensions: list[Report], rated: str) -> str:
    winners = [[name for name, judge in one["judges"].items() if judge["verdict"] == "validated"] for one in dimensions]
    covered = [one for one, names in zip(dimensions, winners, strict=True) if names]
    if not covered:
        return "No judge is validated."
    if always := [judge_label(report, name) for name in winners[0] if all(name in names for names in winners)]:
        claim = f"{listed(always)} {'is' if len(always) == 1 else 'are'} validated on every {rated}"
    elif len(covered) == len(dimensions):
        claim = f"Each {rated} has a validated judge, but no one judge passes on all"
    else:
        claim = (
            f"Only {len(covered)} of the {len(dimensions)} {rated}s {'has' if len(covered) == 1 else 'have'} a "
            f"validated judge"
        )
    weak = sum((one["humans"]["alpha"][one["level"]]["value"] or 0) < TENTATIVE_ALPHA for one in covered)
    where = "there" if weak == len(covered) else f"on {weak} of those"
    return f"{claim}, and {where} the standard is low, because people agree only weakly." if weak else f"{claim}."


def size(report: Report) -> str:
    counts = report["counts"]
    return (
        f"{counted(counts['items'], 'item')}, {counted(counts['people'], 'person', 'people')}, "
        f"{counted(counts['judges'], 'judge')}"
    )


def notices(report: Report) -> Iterator[str]:
    """What a reader must know before any figure."""
    nouns = {"items": "conversation", "people": "rater", "judges": "judge"}
    if simulated := [counted(count, nouns[what]) for what, count in report["simulated"].items() if count]:
        yield f"Simulated data: {', '.join(simulated)}. The figures describe the simulation."
    if report["provisional"]:
        progress = report["progress"]
        if not progress["sample"]:
            yield "Provisional: there are no items in the human sample yet."
        else:
            yield (
                f"Provisional: {progress['ratings_in']:,} of the "
                f"{progress['ratings_wanted']:,} planned ratings are in. "
                "Stopping at the first pass makes a false pass more likely."
            )


def multiplicity(report: Report) -> str:
    verdicts = report["verdicts"]
    if not verdicts["drawn"]:
        return ""
    drawn = f"{counted(verdicts['drawn'], 'verdict')} drawn, counting any for the panel and for groups of raters."
    if not verdicts["decisive"]:
        return f"{drawn} None is decisive."
    return (
        f"{drawn} {HOLDS} marks those that still hold when corrected for that number: "
        f"{verdicts['hold_when_corrected']} of the {verdicts['decisive']} decisive ones."
    )


def warnings(report: Report) -> Iterator[str]:
    labels_by_warning: dict[str, list[str]] = {}
    for dimension in report["dimensions"].values():
        for warning in dict.fromkeys(_warnings_on(report, dimension)):
            labels_by_warning.setdefault(warning, []).append(dimension["label"])
    for warning, labels in labels_by_warning.items():
        yield f"{'Every dimension' if len(labels) == len(report['dimensions']) > 1 else listed(labels)}: {warning}"
    if changes := (report["plan"] or {}).get("changes"):
        yield f"After the plan was stamped, {listed(changes)}."
    if imported := (report["progress"] or {}).get("imported"):
        yield f"Unverified: {counted(imported, 'imported rating')}, not known to follow this rubric."
    yield from report["assumptions"]


def _warnings_on(report: Report, dimension: Report) -> Iterator[str]:
    humans = dimension["humans"]
    judges = list(dimension["judges"].values())
    if few := [(one["clusters"], one["resampled"]) for one in (humans, *judges) if 0 < one["clusters"] < FEW_CLUSTERS]:
        yield "intervals rest on as few as {} {}, and may be too narrow.".format(*min(few))
    if humans["crowd"] and 0 < len(humans["raters"]) < FEW_CROWD_RATERS:
        yield f"the crowd has only {len(humans['raters'])} raters, so the allowance for who rated is rough."
    if dimension["groups"]:
        yield f"the main figures pool the groups {listed(dimension['groups'])}, which are also reported apart."
    if any(judge["alt_test"]["constant_judge"]["passed"] for judge in judges):
        yield "a judge that always gives the same score passes the alt-test, so a pass there says little."
    rated = humans["items"] + humans["items_with_one_score"]
    for name, judge in dimension["judges"].items():
        if judge["repeats"]["items"]:
            yield f"the verdict on {judge_label(report, name)} is for its repeats combined; a single call may do worse."
        if MANY_UNSCORED * rated < judge["unscored_items"] < rated:
            yield f"{judge_label(report, name)} has no score for over {MANY_UNSCORED:.0%} of the human-rated items."


def methods(report: Report) -> str:
    return " ".join(_method_sentences(report))


def _method_sentences(report: Report) -> Iterator[str]:
    settings, counts = report["settings"], report["counts"]
    rated = [one for one in report["dimensions"].values() if one["humans"]["scores"]]
    named = f" ({listed(judge_label(report, name) for name in report['judges'])})" if report["judges"] else ""
    yield (
        f"The data are {counted(sum(one['humans']['scores'] for one in rated), 'score')} by "
        f"{counted(counts['people'], 'person', 'people')}, "
        f"and those of {counted(counts['judges'], 'LLM judge')}{named}, on {counted(counts['items'], 'item')} and "
        f"{counted(len(rated), 'dimension')}."
    )
    if plan := report["plan"]:
        stamp = (
            f"was stamped on {plan['opened_at'][:10]}" if plan["opened_at"] else "has no stamp, as no rater has started"
        )
        yield (
            f"The plan, {counted(plan['ratings_per_item'], 'rating')} on each of "
            f"{counted(report['progress']['sample'], 'item')}, {stamp}; it is "
            f"{'not yet ' if report['provisional'] else ''}met."
        )
        for draw in report["progress"]["draws"]:
            yield "For people to rate, {size:,} of {population:,} items were drawn {method} (seed {seed}).".format(
                **draw
            )
    else:
        yield "They come from a file, so no plan is known, nor whether people and judges answered the same questions."
    yield (
        "Agreement among people is Krippendorff's alpha (interval on scales, nominal on choices). A judge's "
        "agreement is its "
        "chance-corrected agreement with single human scores (Lin's concordance on scales, Cohen's kappa on "
        "choices), on items with at least two. "
        "By eqbench's own rule, a judge is validated where the lower bound of its agreement is over {floor:g}, that "
        "of its agreement minus "
        "people's alpha is over -{margin:g}, that of its agreement within models (if there are several) is over 0, "
        "and its bias is at most {max_bias:g} of people's "
        "standard deviation. A verdict needs {min_items} items, people's alpha at {floor:g} or more, and at most "
        "{max_failure_rate:.0%} failed calls. "
        "Alpha, these figures and differences between judges have {confidence:.0%} BCa intervals from {resamples:,} "
        "resamples (seed {seed})."
    ).format(**settings)
    yield (
        "It is good for ranks only where the three bounds hold for Pearson's r in place of its agreement, and "
        "not valid where the upper bound of its agreement, or of that minus alpha, is under the same threshold. "
        "A judge's repeats, and the judges as a panel, enter with their mean, or on choices their majority, with "
        "ties settled by lot."
    )
    if rated:
        yield f"Resamples draw whole {listed(sorted({one['humans']['resampled'] for one in rated}))}."
        crowded = [one["label"] for one in rated if one["humans"]["crowd"]]
        where = "" if len(crowded) == len(rated) else f" on {listed(crowded)}" if crowded else ""
        yield (
            f"The raters are treated as a sample{where}, and these intervals are widened by two-way clustering on "
            f"items and raters."
            if crowded
            else "The raters are treated as fixed."
        )
    yield "Other intervals are analytic, and assume independent items and fixed raters."
    if epsilons := sorted({judge["alt_test"]["epsilon"] for one in rated for judge in one["judges"].values()}):
        yield (
            f"The alt-test (Calderon, Reichart and Dror, 2025) uses epsilon {listed(f'{one:g}' for one in epsilons)} "
            f"and Benjamini-Yekutieli at 0.05 within each judge and dimension."
        )
    if drawn := report["verdicts"]["drawn"]:
        yield f"The correction for drawing {counted(drawn, 'verdict')} is Bonferroni's."
    yield f"Software: {', '.join(f'{name} {version}' for name, version in report['versions'].items())}."
    rubric = f"; of the rubric, {report['rubric_hash'][:16]}" if report["rubric_hash"] else ""
    yield f"First digits of the SHA-256 of the data, {report['data_hash'][:16]}{rubric}."
