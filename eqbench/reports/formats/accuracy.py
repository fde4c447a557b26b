"""The report of a test or a first-person study, as headings, sentences and tables."""

from collections.abc import Iterator

from eqbench.reports.analysis import Report
from eqbench.reports.formats import prose
from eqbench.reports.formats.table import Block, Cell, Entry, Heading, Table, percent_cell, table
from eqbench.reports.formats.wording import counted, distinct, listed, marked

_PARTS = {
    "emotion": "Emotion",
    "behaviour": "Behaviour",
    "preference": "Preference",
    "whole_conversation": "Whole conversation",
}
_COMPONENTS = {
    "tag_f1": "Tags: F1",
    "tag_nearness": "Tags: nearness",
    "did": "What it did",
    "wanted": "What was wanted",
    "mood": "Change of mood",
    "closing": "Closing questions",
    "branch": "Four branches",
}
_SCORES = {"first_person": "Composite", "emotions": "Score", "choices": "Right, in percent"}
_METHODS = {
    "first_person": (
        "The composite is AttuneBench's: 0.24 emotion, 0.245 behaviour, 0.245 preference and 0.27 whole conversation, "
        "each out of 100. Turns are averaged within a conversation, and conversations count alike. The participant's "
        "own answers score 100. The baseline reads nothing: it gives this study's most usual answer to each question, "
        "and expects no change of mood. Intervals resample whole conversations."
    ),
    "emotions": (
        "The score is EQ-Bench v2's: 100 for the key's own answers, and about 0 for random ones. A revised pass counts "
        "where it scores no lower and can be read at least 95% as often. The baseline gives every emotion {constant}, "
        "the best constant on these questions. Intervals resample questions."
    ),
    "choices": (
        "Options were shuffled for each person and each repeat. The baseline is guessing. Intervals resample whole "
        "stories."
    ),
}


def document(report: Report, *, brief: bool = False) -> Iterator[Block]:
    accuracy = report["accuracy"]
    is_a_test = accuracy["kind"] != "first_person"
    yield Heading(f"Accuracy report: {report['study']}", is_title=True)
    yield from _notices(report)
    yield Heading("Scores on the test" if is_a_test else "Who knows what the participants felt?")
    if not accuracy["baseline"]:
        yield "There is no question with a key yet." if is_a_test else "No participant has shared a conversation yet."
        return
    yield _scores(accuracy)
    yield from _parts(accuracy, brief)
    yield from _doubts(accuracy) if is_a_test else _answers(report, brief)
    yield Heading("Methods")
    yield (
        f"{_METHODS[accuracy['kind']].format(**accuracy)} They are "
        f"{report['settings']['confidence']:.0%} BCa intervals "
        f"from {report['settings']['resamples']:,} resamples, with the raters taken as given. People's score is that "
        "of one person, on average. A reply of no use is counted, and left out of the means. The lead over the "
        "baseline is taken on the items that the side answered."
    )


def _sides(accuracy: Report) -> list[tuple[str, Report]]:
    """The highest first."""
    models = sorted(
        accuracy["models"].items(),
        key=lambda entry: (entry[1]["score"]["value"] is None, -(entry[1]["score"]["value"] or 0)),
    )
    models = [(distinct(name, "model"), side) for name, side in models]
    people = [("Outside people" if accuracy["kind"] == "first_person" else "People", accuracy["people"])]
    return [(marked(name, side["simulated"]), side) for name, side in [*people, *models] if side]


def _notices(report: Report) -> Iterator[str]:
    accuracy = report["accuracy"]
    if accuracy["simulated_items"]:
        yield f"Simulated data: a model wrote {counted(accuracy['simulated_items'], 'item')}, and their right answers."
    if split := report["split"]:
        verb = "are only on" if split["shown"] == "tuning" else "leave out"
        yield f"The figures {verb} the {counted(split['tuning_items'], 'item')} set aside for tuning prompts."
    if accuracy["unkeyed"]:
        yield f"Left out, having no right answer: {counted(accuracy['unkeyed'], 'item')}."
    if partly := [name for name, side in _sides(accuracy) if side["items"] < accuracy["items"]]:
        yield f"Scored on only some of the items, so compare with care: {listed(partly)}."
    if report["exclusions"]:
        yield prose.exclusions(report)
    if accuracy["kind"] == "first_person" and accuracy["baseline"]:
        known = accuracy["baseline"]["parts"]
        if absent := [label.lower() for name, label in (_PARTS | _COMPONENTS).items() if name not in known]:
            yield (
                f"The participants' answers give nothing to score on {listed(absent)}, so the composite is of the rest."
            )


def _scores(accuracy: Report) -> Table:
    rows: list[list[Entry]] = [
        [
            Cell(name, "revised pass" if side.get("pass") == "revised" else ""),
            percent_cell(side["score"]),
            percent_cell(side["over_baseline"]),
            side["items"],
            side["failed"],
        ]
        for name, side in _sides(accuracy)
    ]
    rows.append(["Baseline", percent_cell(accuracy["baseline"]["score"]), "", accuracy["items"], ""])
    noun = "conversation" if accuracy["kind"] == "first_person" else "question"
    columns = ["Who", _SCORES[accuracy["kind"]], "Over the baseline", "Items", "Replies of no use"]
    hint = "" if accuracy["models"] else 'No model has answered yet. "eqbench predict" or the Models page runs one.'
    return table(f"On {counted(accuracy['units'], noun)}", columns, rows, [hint])


def _parts(accuracy: Report, brief: bool) -> Iterator[Table]:
    known, sides = accuracy["baseline"]["parts"], [*_sides(accuracy), ("Baseline", accuracy["baseline"])]
    tables = {"By category": {name: name.partition(": ")[2] for name in known}}
    if accuracy["kind"] == "first_person":
        tables = {"By part": _PARTS} | ({} if brief else {"Within the parts": _COMPONENTS})
    for title, labels in tables.items():
        if shown := [name for name in labels if name in known]:
            rows: list[list[Entry]] = [
                [name, *(percent_cell(side["parts"][one]) for one in shown)] for name, side in sides
            ]
            yield table(title, ["Who", *map(labels.__getitem__, shown)], rows)


def _doubts(accuracy: Report) -> Iterator[Block]:
    yield Heading("Doubtful keys")
    if not (doubts := accuracy["doubtful_keys"]):
        yield "None so far. A key is doubted only where at least two people have answered, and most differ from it."
        return
    rows = [[one["item"], one["question"], one["key"], one["people"], one["answers"]] for one in doubts]
    note = "They still count. Withdrawing an item takes it out of every score."
    yield table("Where people differ from the key", ["Item", "Question", "The key", "People", "Answers"], rows, [note])


def _said(summary: Report | None, own: Report) -> Entry:
    """A mean, or how often it gave the participants' most usual answer."""
    if not summary:
        return ""
    if "mean" in summary:
        return f"{summary['mean']:.1f}"
    usual = max(own["shares"], key=own["shares"].get)
    return f"{summary['shares'][usual]:.0%} {usual.replace('_', ' ')}"


def _answers(report: Report, brief: bool) -> Iterator[Block]:
    accuracy = report["accuracy"]
    if models := accuracy["chat_models"]:
        yield Heading("The models that participants talked with")
        rows: list[list[Entry]] = [
            [name, one["conversations"], *one["branches"].values()] for name, one in models.items()
        ]
        yield table("Their own marks", ["Model", "Conversations", *next(iter(models.values()))["branches"]], rows)
    if brief:
        return
    yield Heading("Side by side")
    rows = []
    for key, one in accuracy["questions"].items():
        dimension, own = report["dimensions"][key], one["participants"]
        sides = [own, *([one["people"]] if accuracy["people"] else []), *one["models"].values()]
        alpha = [dimension["humans"]["alpha"][dimension["level"]]] if accuracy["people"] else []
        rows.append([one["label"], *(_said(side, own) for side in sides), *alpha])
    people = ["Outside people", "Their alpha"] if accuracy["people"] else []
    columns = [
        "Question",
        "Participants",
        *people[:1],
        *(distinct(name, "model") for name in accuracy["models"]),
        *people[1:],
    ]
    note = "Means, or how often each side gave the participants' most usual answer."
    yield table("What each side said", columns, rows, [note])
