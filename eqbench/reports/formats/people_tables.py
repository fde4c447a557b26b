"""One dimension's tables about the people."""

from collections.abc import Iterator

from eqbench.reports.analysis import Report
from eqbench.reports.formats.table import Entry, Table, table
from eqbench.reports.formats.wording import counted, distinct, in_full

MOST_RATERS = 30
_MATCHING = {
    "raw": "Raw agreement",
    "within_one": "Within one point",
    "fleiss_kappa": "Fleiss' kappa",
    "gwet_ac1": "Gwet's AC1",
    "gwet_ac2": "Gwet's AC2",
}
ASSOCIATION = {"difference": "Mean difference", "pearson": "Pearson", "spearman": "Spearman", "kendall": "Kendall"}


def _sides(dimension: Report) -> dict[str, Report]:
    return {"All people": dimension["humans"]} | {
        distinct(name, "group"): group["humans"] for name, group in dimension["groups"].items()
    }


def alphas(dimension: Report) -> Table:
    levels = ["masi"] if dimension["tags"] else list(dimension["humans"]["alpha"])
    titles = ["MASI"] if dimension["tags"] else map(str.capitalize, levels)
    rows: list[list[Entry]] = [
        [name, len(side["raters"]), side["items"], *map(side["alpha"].get, levels)]
        for name, side in _sides(dimension).items()
    ]
    return table("Krippendorff's alpha", ["Who", "Raters", "Items", *titles], rows)


def on_tags(dimension: Report) -> Iterator[Table]:
    if not (tags := dimension["tags"]):
        return
    chosen = sorted(tags["each"].items(), key=lambda entry: -entry[1]["chosen"])
    rows: list[list[Entry]] = [[tag, one["chosen"], one["alpha"]] for tag, one in chosen if one["chosen"]]
    yield table("Each tag", ["Tag", "Times chosen", "People's alpha"], rows)
    if intensity := tags["intensity"]:
        alpha, judges = intensity["alpha"], intensity["judges"]
        among = alpha["reason"] if alpha["value"] is None else in_full(alpha)
        note = f"Only where both sides chose the tag. People's interval alpha on those intensities: {among}."
        rows = [[name, one["bias"], one["mean_error"]] for name, one in judges.items()]
        yield table("Intensities", ["Judge", "Bias", "Mean error"], rows, [note])


def details(dimension: Report) -> Iterator[Table]:
    sides, humans = _sides(dimension), dimension["humans"]
    if not humans["items"]:
        return
    yield table(
        "Matching scores",
        ["Who", *_MATCHING.values()],
        [[name, *(side[one] for one in _MATCHING)] for name, side in sides.items()],
    )
    if humans["k"]:
        yield _intraclass(sides)
    if humans["not_applicable"]:
        rows = [[name, *side["not_applicable"].values()] for name, side in sides.items()]
        yield table("Agreement on not applicable", ["Who", "Times said", "Alpha", "Raw agreement"], rows)
    if between := dimension["between_groups"]:
        rows = [
            [" against ".join(one["groups"]), one["items"], one["kappa"], *(one[name] for name in ASSOCIATION)]
            for one in between
        ]
        note = "On each group's mean for an item; kappa is on its median or majority."
        yield table("Groups against each other", ["Groups", "Items", "Kappa", *ASSOCIATION.values()], rows, [note])
    yield _raters(humans)
    rows = [[" and ".join(pair["raters"]), pair["items"], *pair["kappa"].values()] for pair in humans["pairs"]]
    note = f"{'Pairs that share' if rows else 'No two raters share'} at least {humans['least_shared_items']} items."
    yield table(
        "Cohen's kappa for pairs of raters", ["Raters", "Items", "Unweighted", "Linear", "Quadratic"], rows, [note]
    )


def _intraclass(sides: dict[str, Report]) -> Table:
    rows: list[list[Entry]] = [
        [name, side["k"] or "", *side["icc"].values(), side["raters_needed"]] for name, side in sides.items()
    ]
    humans = sides["All people"]
    notes = ["ICC(1,k) is the reliability of the mean of k raters. A is absolute agreement and C consistency."]
    if humans["icc"]["ICC(A,1)"]["value"] is not None:
        notes.append(
            f"The two-way forms use the {counted(humans['complete_items'], 'item')} that everyone scored, and take "
            f"each rater's name for one person."
        )
    return table("Intraclass correlation", ["Who", "k", *humans["icc"], "Raters for 0.8"], rows, notes)


def _raters(humans: Report) -> Table:
    raters = sorted(humans["raters"].items(), key=lambda entry: -entry[1]["items"])
    rows = [[name, one["items"], one["leniency"], one["alpha_without"]] for name, one in raters[:MOST_RATERS]]
    cut = (
        f"The {MOST_RATERS} busiest of {len(raters):,} raters; the JSON report has all."
        if len(raters) > MOST_RATERS
        else ""
    )
    return table(
        "Each rater",
        ["Rater", "Items", "Leniency", "Alpha without"],
        rows,
        ["Leniency is the rater's score minus the others' mean.", cut],
    )
