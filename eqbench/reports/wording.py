"""The words and number formats that every form of the report shares."""

from typing import Any, NamedTuple

from eqbench.reports.validity import Report


class VerdictWords(NamedTuple):
    mark: str
    label: str
    meaning: str


VERDICTS = {
    "validated": VerdictWords("✓", "validated", "as good as one more of these raters"),
    "ranks_only": VerdictWords("↕", "ranks only", "trust its order, not its numbers"),
    "not_valid": VerdictWords("✗", "not valid", "clearly worse than a person"),
    "inconclusive": VerdictWords("?", "inconclusive", "the intervals are too wide to tell"),
    "humans_disagree": VerdictWords("≠", "people disagree", "there is no standard to hold the judge to"),
    "too_little_data": VerdictWords("…", "too little data", "too few items, or too many failed calls"),
}

FIGURE_MEANINGS = {
    "human": "Krippendorff's alpha among people on the judge's items. By custom, 0.667 is tentative and 0.80 reliable.",
    "agreement": "How well the judge agrees with one person, beyond chance, on the same scale as alpha.",
    "gap": "Agreement minus human. Zero is as good as another person.",
    "rescaled": "Agreement once the judge's mean and spread are matched to people's.",
    "within_model": "Agreement with the differences between models taken out.",
    "bias": "The judge's score minus people's mean, in points of the scale.",
}


def number(value: float) -> str:
    return f"{value:z.2f}"


def point(figure: dict[str, Any]) -> str:
    return "undefined" if figure["value"] is None else number(figure["value"])


def interval(figure: dict[str, Any]) -> str:
    return "" if figure.get("low") is None else f"[{number(figure['low'])}, {number(figure['high'])}]"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def simulation_notice(report: Report) -> str:
    nouns = {"items": "conversation", "people": "rater", "judges": "judge"}
    parts = [counted(count, nouns[what]) for what, count in report["simulated"].items() if count]
    return f"Simulated data: {', '.join(parts)}. These figures are not evidence about any real judge." if parts else ""


def provisional_notice(report: Report) -> str:
    if not report["provisional"]:
        return ""
    progress = report["progress"]
    if not progress["sample"]:
        return "Provisional: there are no items in the human sample yet."
    return (
        f"Provisional: {progress['ratings_in']:,} of the {progress['ratings_wanted']:,} planned ratings are in. "
        "Stopping as soon as a judge passes makes a false pass more likely."
    )


def settings_notice(report: Report) -> str:
    return (
        "Intervals are {confidence:.0%} BCa from {resamples:,} resamples (seed {seed}). Verdicts use a margin of "
        "{margin:g}, a floor of {floor:g}, at least {min_items} items, a bias of at most {max_bias:g} standard "
        "deviations and at most {max_failure_rate:.0%} failed calls."
    ).format(**report["settings"])


def shown_figures(dimension: Report) -> list[str]:
    """Those that at least one judge has on this dimension; the rest are explained by `reasons`."""
    judges = dimension["judges"].values()
    return [name for name in FIGURE_MEANINGS if any(judge[name]["value"] is not None for judge in judges)]


def reasons(figures: dict[str, dict[str, Any]]) -> list[str]:
    """Why figures or their intervals are undefined, with each reason given once."""
    names_by_reason: dict[str, list[str]] = {}
    for name, figure in figures.items():
        if reason := figure.get("reason"):
            names_by_reason.setdefault(reason, []).append(name.replace("_", " "))
    return [f"{', '.join(names).capitalize()}: {reason}." for reason, names in names_by_reason.items()]


def judge_notes(judge: Report) -> list[str]:
    notes = reasons({name: judge[name] for name in FIGURE_MEANINGS})
    if judge["verdict"] == "humans_disagree" and judge["against_mean"]["value"] is not None:
        against, reliability = (
            f"{point(judge[name])} {interval(judge[name])}".strip() for name in ("against_mean", "mean_reliability")
        )
        why = f" ({judge['mean_reliability']['reason']})" if judge["mean_reliability"]["value"] is None else ""
        notes.insert(0, f"It correlates {against} with people's mean, whose reliability is {reliability}{why}.")
    return notes


def shared_notes(dimension: Report) -> list[str]:
    """The notes that hold for every judge, and so need saying only once."""
    each = [judge_notes(judge) for judge in dimension["judges"].values()]
    return [note for note in each[0] if all(note in notes for notes in each)] if each else []
