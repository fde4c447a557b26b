"""The report of a test or a first-person study, as headings, sentences and tables."""

from collections.abc import Iterator

from eqbench.reports.analysis.report import Report
from eqbench.reports.formats import prose
from eqbench.reports.formats.references import cite, with_citations
from eqbench.reports.formats.table import Block, Cell, Heading, Row, Table, percent_cell, table
from eqbench.reports.formats.wording import distinct, marked
from eqbench.reports.results.accuracy import Accuracy, AnswerSummary, BaselineScore, RespondentScore
from eqbench.words import counted, listed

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
SCORES = {"first_person": "Composite", "emotions": "Score", "choices": "Right, in percent"}
_METHODS = {
    "first_person": (
        "The composite is AttuneBench's{source}: 0.24 emotion, 0.245 behaviour, 0.245 preference and 0.27 whole "
        "conversation, each out of 100. Turns are averaged within a conversation, and conversations count alike. The "
        "participant's own answers score 100. The baseline reads nothing: it gives this study's most usual answer to "
        "each question, and expects no change of mood. Intervals resample whole conversations."
    ),
    "emotions": (
        "The score is EQ-Bench v2's{source}: 100 for the key's own answers, and about 0 for random ones. A revised "
        "pass counts where it scores no lower and can be read at least 95% as often. The baseline gives every emotion "
        "{constant}, the best constant on these questions. Intervals resample questions."
    ),
    "choices": (
        "Options were shuffled for each person and each repeat. The baseline is guessing. Intervals resample whole "
        "stories."
    ),
}


def document(report: Report, accuracy: Accuracy, *, brief: bool = False) -> Iterator[Block]:
    has_key = accuracy.kind != "first_person"
    yield Heading(f"Accuracy report: {report.study}", is_title=True)
    yield from notices(report, accuracy)
    yield Heading("Scores on the test" if has_key else "Who knows what the participants felt?")
    if not accuracy.baseline:
        yield "There is no question with a key yet." if has_key else "No participant has shared a conversation yet."
        return
    yield scores_table(accuracy, accuracy.baseline)
    yield from _parts(accuracy, accuracy.baseline, brief)
    yield from _doubts(accuracy) if has_key else _answers(report, accuracy, brief)
    yield Heading("Methods")
    yield with_citations(method(report, accuracy))


def method(report: Report, accuracy: Accuracy) -> str:
    settings, source = report.settings, cite("lubrano2026" if accuracy.kind == "first_person" else "paech2023")
    return (
        f"{_METHODS[accuracy.kind].format(constant=accuracy.constant, source=source)} They are "
        f"{settings.confidence:.0%} BCa intervals{cite('efron1987')} from {settings.resamples:,} resamples, with the "
        "raters taken as given. People's score is that of one person, on average. A reply of no use is counted, and "
        "left out of the means. The lead over the baseline is taken on the items that the side answered."
    )


def respondents(accuracy: Accuracy) -> list[tuple[str, RespondentScore]]:
    """Lists the people, and then the models from the highest score down, with the partial ones last."""
    models = [(distinct(name, "model"), model) for name, model in accuracy.models.items()]
    models.sort(key=lambda entry: (entry[1].partial, entry[1].score.value is None, -(entry[1].score.value or 0)))
    people = ("Outside people" if accuracy.kind == "first_person" else "People", accuracy.people)
    return [(marked(name, who.simulated) + " (partial)" * who.partial, who) for name, who in (people, *models) if who]


def notices(report: Report, accuracy: Accuracy) -> Iterator[str]:
    yield from prose.out_of_date(report.out_of_date)
    if accuracy.simulated_items:
        yield f"Simulated data: a model wrote {counted(accuracy.simulated_items, 'item')}, and their right answers."
    if hidden := report.hidden_judges:
        yield prose.hidden(hidden)
    if split := report.split:
        verb = "are only on" if split.shown == "tuning" else "leave out"
        yield f"The figures {verb} the {counted(split.tuning_items, 'item')} set aside for tuning prompts."
    if accuracy.unkeyed:
        yield f"Left out, having no right answer: {counted(accuracy.unkeyed, 'item')}."
    if partly := [name for name, who in respondents(accuracy) if who.items < accuracy.items]:
        yield f"Scored on only some of the items, so compare with care: {listed(partly)}."
    if report.exclusions:
        yield prose.exclusions(report, report.exclusions)
    if accuracy.kind == "first_person" and accuracy.baseline:
        known = accuracy.baseline.parts
        if absent := [label.lower() for name, label in (_PARTS | _COMPONENTS).items() if name not in known]:
            parts = listed(absent)
            yield f"The participants' answers give nothing to score on {parts}, so the composite is of the rest."


def scores_table(accuracy: Accuracy, baseline: BaselineScore) -> Table:
    rows: list[Row] = []
    for name, who in respondents(accuracy):
        label = Cell(name, "revised pass" if who.counted_pass == "revised" else "")
        rows.append([label, percent_cell(who.score), percent_cell(who.over_baseline), who.items, who.failed])
    rows.append(["Baseline", percent_cell(baseline.score), "", accuracy.items, ""])
    noun = "conversation" if accuracy.kind == "first_person" else "question"
    columns = ["Who", SCORES[accuracy.kind], "Over the baseline", "Items", "Replies of no use"]
    hint = "" if accuracy.models else 'No model has answered yet. "eqbench predict" or the Models page runs one.'
    return table(f"On {counted(accuracy.units, noun)}", columns, rows, [hint])


def _parts(accuracy: Accuracy, baseline: BaselineScore, brief: bool) -> Iterator[Table]:
    scores = [*((name, who.parts) for name, who in respondents(accuracy)), ("Baseline", baseline.parts)]
    tables = {"By category": {name: name.partition(": ")[2] for name in baseline.parts}}
    if accuracy.kind == "first_person":
        tables = {"By part": _PARTS} | ({} if brief else {"Within the parts": _COMPONENTS})
    for title, labels in tables.items():
        if shown := [part for part in labels if part in baseline.parts]:
            rows: list[Row] = [[name, *(percent_cell(parts[part]) for part in shown)] for name, parts in scores]
            yield table(title, ["Who", *(labels[part] for part in shown)], rows)


def _doubts(accuracy: Accuracy) -> Iterator[Block]:
    yield Heading("Doubtful keys")
    if not accuracy.doubtful_keys:
        yield "None so far. A key is doubted only where at least two people have answered, and most differ from it."
        return
    rows = ((doubt.item, doubt.question, doubt.key, doubt.people, doubt.answers) for doubt in accuracy.doubtful_keys)
    note = "They still count. Setting an item aside takes it out of every score."
    yield table("Where people differ from the key", ["Item", "Question", "The key", "People", "Answers"], rows, [note])


def _summary_text(summary: AnswerSummary | None, participants: AnswerSummary) -> str:
    """Gives a mean, or how often the respondent gave the participants' most usual answer."""
    if summary and summary.shares and participants.shares:
        usual = max(participants.shares, key=participants.shares.__getitem__)
        return f"{summary.shares[usual]:.0%} {usual.replace('_', ' ')}"
    return f"{summary.mean:.1f}" if summary else ""


def _answers(report: Report, accuracy: Accuracy, brief: bool) -> Iterator[Block]:
    if models := accuracy.chat_models:
        yield Heading("The models that participants talked with")
        rows: list[Row] = [[name, model.conversations, *model.branches.values()] for name, model in models.items()]
        yield table("Their own marks", ["Model", "Conversations", *next(iter(models.values())).branches], rows)
    if brief:
        return
    yield Heading("Side by side")
    rows, has_people = [], bool(accuracy.people)
    for key, question in (accuracy.questions or {}).items():
        summaries = [question.participants, *[question.people] * has_people, *question.models.values()]
        texts = (_summary_text(summary, question.participants) for summary in summaries)
        rows.append([question.label, *texts, *[report.dimensions[key].alpha] * has_people])
    names = (distinct(name, "model") for name in accuracy.models)
    columns = ["Question", "Participants", *["Outside people"] * has_people, *names, *["Their alpha"] * has_people]
    note = "Means, or how often each side gave the participants' most usual answer."
    yield table("What each side said", columns, rows, [note])
