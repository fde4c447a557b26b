"""What a judge card says, in words and tables that a reader of a paper can follow."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from eqbench.agreement import Verdict
from eqbench.agreement.carry_over import MIN_MODELS
from eqbench.agreement.figure import critical_value
from eqbench.agreement.worth import Worth
from eqbench.reports.calibration.card import Answers, Card, CardDimension, JudgeSetup, Ranked
from eqbench.reports.calibration.score_page import elo_cell
from eqbench.reports.formats.table import Cell, Heading, Row, Table, figure_cell, table
from eqbench.reports.formats.wording import (
    GLOSSARY,
    MAPS,
    ORDERS,
    VERDICTS,
    distinct,
    in_full,
    marked,
    number,
    worth_in_words,
)
from eqbench.words import counted, listed

T = TypeVar("T")
_DIRECTIONS = {"higher_is_better": "higher is better", "higher_is_worse": "higher is worse", "neither": "descriptive"}


class Finding(NamedTuple):
    """A sentence, beside the verdict or the few words that it explains."""

    lead: Cell
    text: str


class Verbatim(NamedTuple):
    verbatim: str


Part = Heading | Table | Finding | Verbatim | str


class Section(NamedTuple):
    """A page shows each of the `details`, and a section that `is_folded`, only on demand."""

    title: str
    parts: list[Part]
    details: dict[str, list[Part]] = {}
    is_folded: bool = False


def notices(card: Card) -> Iterator[str]:
    if card.data.simulated:
        yield "Simulated data: some of the raters or judges are simulated. The figures describe the simulation."
    if card.provisional:
        yield "Provisional: the card was made before its study's planned ratings were in."
    if card.rubric and (count := card.rubric.example_count):
        yield (
            f"The card holds its rubric's {counted(count, 'example')}, which may quote conversations and raters' "
            "reasons. Read them, under “The questions that were asked”, before you publish it."
        )


def sections(card: Card) -> Iterator[Section]:
    yield Section("What it is good for", list(_uses(card)))
    yield Section("What was checked, and against whom", list(_checked(card)))
    yield Section("The three answers", list(_answers(card)), {"The figures behind the answers": list(_figures(card))})
    yield Section("Where it does not apply", list(_limits(card)))
    yield Section("What calibration gains", [_errors(card)])
    yield Section("The questions that were asked", list(_questions(card)), is_folded=True)
    if models := _models(card):
        yield Section("The models that people rated", [models], is_folded=True)
    for name, judge in card.judges.items():
        if judge.setup:
            yield Section(f"How {name} was called, and its prompt", list(_setup(judge.setup)), is_folded=True)


def _grouped(card: Card, answer: Callable[[CardDimension], T | None]) -> dict[T, str]:
    """Returns each answer with the dimensions that have it, in words."""
    labels: dict[T, list[str]] = {}
    for dimension in card.dimensions.values():
        if (found := answer(dimension)) is not None:
            labels.setdefault(found, []).append(dimension.label)
    return {found: listed(names) for found, names in labels.items()}


def _is_validated(dimension: CardDimension) -> bool:
    return dimension.calibration is not None and dimension.calibration.calibrated.verdict == Verdict.VALIDATED


def _uses(card: Card) -> Iterator[Part]:
    judges = listed(marked(name, judge.simulated) for name, judge in card.judges.items())
    yield (
        f"A judge is a model that rates texts in people's place. This card turns the scores of {judges} "
        "into those that people would be expected to give, and records how well that worked when it was checked."
    )
    if passed := _grouped(card, lambda each: each.passed or None):
        yield Finding(Cell("✓ Passed its check"), f"{passed[True]}. Use it there to place new models.")
        single = _grouped(card, lambda each: (each.passed and _is_validated(each)) or None)
        where = f"On {single[True]}, its" if single else "On no dimension is it shown that its"
        yield Finding(Cell("Single items"), f"{where} score of one item can replace a person's.")
    else:
        yield Finding(Cell("✗ Do not rely on it"), "It passed its check on no dimension.")
    for reason, labels in _grouped(card, lambda each: each.reason).items():
        yield Finding(Cell("✗ Not for"), f"{labels}: {reason}.")
    if card.overall and (between := card.overall.between_models):
        low, high = card.overall.range
        unit = "Elo" if card.unit_type.is_comparison else f"points on a scale from {low} to {high}"
        yield Finding(
            Cell("How exact"),
            f"A new model's overall figure is at best good to ±{_half_width(card, card.overall)} {unit}. That is a 95% "
            f"interval, from the judge's errors on {between.models} models. Too few items widen it, and only a spot "
            "check by people can narrow it.",
        )
    elif card.overall:
        yield Finding(
            Cell("How exact"),
            "A new model's figure gets no interval, since the judge's error between models can be measured only on "
            f"{MIN_MODELS} or more. Have people spot-check about 30 of each new model's items.",
        )


def _half_width(card: Card, ranked: Ranked) -> str | None:
    if not (between := ranked.between_models):
        return None
    width = critical_value(0.95, between.models - 1) * between.error
    return f"{width:.0f}" if card.unit_type.is_comparison else number(width)


def _checked(card: Card) -> Iterator[Part]:
    data, groups = card.data, _grouped(card, lambda each: each.reference)
    judges = (
        marked(name, judge.simulated)
        + (f", which is the model {judge.setup.model}" if judge.setup and judge.setup.model != name else "")
        for name, judge in card.judges.items()
    )
    yield Finding(Cell("The judge" + "s" * (len(card.judges) > 1)), f"{'; '.join(judges)}.")
    of = [f"the group {group}" + f" on {labels}" * (len(groups) > 1) for group, labels in groups.items()]
    who = counted(data.people, "person", "people") + (f", of {' and '.join(of)}," if of else ",")
    yield Finding(Cell("Against"), f"{who} who gave {counted(data.ratings, 'rating')}.")
    counts = {"model": len(data.models), "scenario": data.scenarios}
    sources = [counted(count, noun) for noun, count in counts.items() if count]
    what = counted(data.items, "item" if card.unit == "transcript" else card.unit) + (
        f", from {listed(sources)}." if sources else "."
    )
    if data.model_written:
        what += f" Models wrote both sides of {counted(data.model_written, 'conversation')}."
    yield Finding(Cell("On"), what)
    made = f"From {card.source}, on {card.made_on}, by {card.made_by}. The data's hash is {data.data_hash[:16]}."
    yield Finding(Cell("Made"), made)
    if card.caveats:
        yield Finding(Cell("Read with care"), " ".join(card.caveats))


def _worth(answers: Answers) -> str:
    worth = worth_in_words(Worth(answers.worth_at_least, answers.worth_at_most))
    return worth.removeprefix("as good as ").replace("undefined", "unknown").replace(" of these raters", "")


def _answers(card: Card) -> Iterator[Part]:
    def on(answer: Callable[[Answers], T | None]) -> Iterable[tuple[T, str]]:
        return _grouped(card, lambda each: answer(each.calibration.calibrated) if each.calibration else None).items()

    yield "These are for the calibrated judge. It scored each item by a map that had not seen that item."
    yield Heading("1. Can its score of one item replace a person's?")
    for verdict, labels in on(lambda answers: answers.verdict):
        words = VERDICTS[verdict]
        yield Finding(Cell(words.label, verdict=verdict), f"{labels}: {words.meaning}.")
    for name in card.judges:
        if lost := [
            each.label
            for each in card.dimensions.values()
            if name in each.judges and each.judges[name].verdict == Verdict.VALIDATED and not _is_validated(each)
        ]:
            yield (
                f"Before calibration, {name} was validated on {listed(lost)}. Calibrated scores aim at people's mean, "
                "and so vary less than one person's do."
            )
    for _, labels in on(lambda answers: answers.hangs_on_one_rater or None):
        yield f"On {labels}, the answer would change without one of the raters."
    yield Heading("2. Can its ranking of models stand?")
    orders = _grouped(
        card, lambda each: own.calibrated.order if (own := each.calibration) and card.has_order(each) else None
    )
    for order, labels in orders.items():
        yield Finding(Cell(ORDERS[order].label, verdict=order), f"{labels}: {ORDERS[order].meaning}.")
    for labels in _grouped(card, lambda each: bool(each.choices and not card.has_order(each)) or None).values():
        yield Finding(Cell("Does not apply"), f"{labels}: choices have no order, so they rank no models.")
    for (higher, lower), where in _misordered(card).items():
        yield f"On {listed(where)}, people clearly put {higher} above {lower}, and the judge does not."
    yield Heading("3. Where people disagree, how many of them is it worth?")
    yield f"{GLOSSARY['Worth']} The less people agree, the more of them it takes."
    fitted = (each.calibration.calibrated for each in card.dimensions.values() if each.calibration)
    least = {_worth(answers): answers.worth_at_least or 0 for answers in fitted}
    for worth, labels in sorted(on(_worth), key=lambda found: -least[found[0]]):
        why = ": it needs a scale, enough data, and people who agree beyond chance" * (worth == "unknown")
        yield Finding(Cell(worth.capitalize()), f"{labels}{why}.")


def _misordered(card: Card) -> dict[tuple[str, str], list[str]]:
    """Returns the first few pairs. The figures count them all."""
    labels: dict[tuple[str, str], list[str]] = {}
    for each in card.dimensions.values():
        for pair in each.calibration.calibrated.misordered if each.calibration else ():
            labels.setdefault(pair, []).append(each.label)
    return dict(list(labels.items())[:3])


def _figure_row(dimension: CardDimension, answers: Answers) -> Row:
    agreement, kept = ("" if each.value is None else in_full(each.figure) for each in (answers.agreement, answers.kept))
    hangs = ", hangs on one rater" * answers.hangs_on_one_rater
    misordered = f", {len(answers.misordered)} misordered" * bool(answers.misordered)
    verdict = Cell(VERDICTS[answers.verdict].label, agreement + hangs, answers.verdict)
    order = Cell(ORDERS[answers.order].label, kept + misordered, answers.order)
    return [dimension.label, dimension.alpha.figure, verdict, order, _worth(answers)]


def _figures(card: Card) -> Iterator[Part]:
    columns, dimensions = (
        ["Dimension", "People's alpha", "1. Scores", "2. Ranking", "3. Worth in raters"],
        card.dimensions.values(),
    )
    rows = [_figure_row(each, each.calibration.calibrated) for each in dimensions if each.calibration]
    yield table("The calibrated judge", columns, rows)
    for name in card.judges:
        rows = [_figure_row(each, each.judges[name]) for each in dimensions if name in each.judges]
        yield table(f"{distinct(name, 'judge')}, before calibration", columns, rows)
    yield (
        "Alpha is how well people agree with each other, where 0 is chance and 1 is perfect. Under the first answer is "
        "the judge's agreement with one person, on the same scale. Under the second is the share of people's ranking "
        "that it keeps. Brackets hold 95% intervals."
    )


def _errors(card: Card) -> Table:
    rows: list[Row] = []
    fitted = [(each.label, each.calibration) for each in card.dimensions.values() if each.calibration]
    for label, each in fitted:
        figures = (part.figure for part in (each.errors.constant, each.errors.raw, each.errors.calibrated))
        on_a_model = f"±{width}" if (width := _half_width(card, each)) else Cell("unknown", is_undefined=True)
        rows.append([label, *figures, on_a_model, MAPS[each.map.kind]])
    held_out = " or ".join(sorted({each.errors.held_out for _, each in fitted}))
    note = (
        f"These are root mean squared errors against people's mean on one item, with whole {held_out} held out, and "
        "their 95% intervals. A constant gives every item the same score, so a judge is of use only if it errs less."
    )
    columns = ["Dimension", "A constant", "Raw judge", "Calibrated", "On a new model", "Map"]
    return table("How far from people it is (lower is better)", columns, rows, [note])


def _limits(card: Card) -> Iterator[Part]:
    data = card.data
    yield Finding(Cell("Another judge"), "It holds only with the same prompt, settings and version of the model.")
    yield Finding(Cell("Other people"), "It predicts people like these raters. Another group may rate differently.")
    languages = (
        f"was checked only on texts whose language is {listed(data.languages)}"
        if data.languages
        else "does not record its language"
    )
    yield Finding(Cell("Other languages"), f"It {languages}.")
    kinds = "It was not checked on other kinds of conversation."
    if data.reply_words and not card.unit_type.is_comparison:
        kinds += f" Nine in ten items had replies of {data.reply_words[0]:,.0f} to {data.reply_words[2]:,.0f} words."
    yield Finding(Cell("Other conversations"), kinds)
    flattered = "It may flatter a model of the judge's own family, or one that was tuned to please this judge."
    yield Finding(Cell("Related models"), flattered)
    for name, judge in card.judges.items():
        if not judge.setup:
            yield f"The card lacks the prompt of {name}, so it can take that judge's ratings, but cannot call it."
        elif judge.setup.extra_body_left_out:
            yield f"{name} was called with {listed(judge.setup.extra_body_left_out)} too, which a card does not hold."


def _questions(card: Card) -> Iterator[Part]:
    rubric = card.rubric
    asked = {each.key: each for each in rubric.dimensions} if rubric else {}
    if not rubric:
        yield "The ratings came from a file without a rubric, so the card lacks the wording of the questions."
    elif rubric.instructions:
        yield from (Heading("The instructions"), Verbatim(rubric.instructions))
    for key, each in card.dimensions.items():
        yield Heading(each.label)
        answers = f"One of: {', '.join(each.choices)}." * bool(each.choices)
        if each.scale and card.unit_type.is_comparison:
            answers = "The answer is a side, and its margin."
        elif each.scale:
            answers = f"From {each.scale.min} to {each.scale.max}; {_DIRECTIONS[each.direction]}."
        yield f"{each.question} {answers}".strip()
        anchors = asked[key].anchors if key in asked else {}
        yield from (Finding(Cell(answer), meaning) for answer, meaning in anchors.items())
    for dimension in asked.values():
        if examples := [each for wording in dimension.wordings.values() for each in wording.examples]:
            yield Heading(f"The examples for {dimension.label}")
        for example in examples:
            yield from (Verbatim(example.text), Finding(Cell(f"Score: {example.score}"), example.why))


def _models(card: Card) -> Table | None:
    columns: list[tuple[str, Ranked]] = [("Overall", card.overall)] if card.overall and card.overall.of[1:] else []
    columns += [(each.label, own) for each in card.dimensions.values() if (own := each.calibration) and own.models]
    if not columns:
        return None
    first, names = columns[0][1].models, sorted({name for _, each in columns for name in each.models})
    names.sort(key=lambda name: -(first[name].value or 0) if name in first else 0)
    cell = elo_cell if card.unit_type.is_comparison else figure_cell
    rows = (
        [name, *(cell(each.models[name].figure) if name in each.models else None for _, each in columns)]
        for name in names
    )
    title = "People's " + ("Elo" if card.unit_type.is_comparison else "means")
    return table(title, ["Model", *(label for label, _ in columns)], rows, ["A new model is ranked among these."])


def _setup(setup: JudgeSetup) -> Iterator[Part]:
    settings = {
        "Model": setup.model,
        "It answered as": ", ".join(setup.answered_by) or None,
        "Scores of each item": setup.repeats,
        "Worked examples": f"{setup.examples}, in a separate file" if setup.examples else None,
        "Hidden profile and thoughts": "shown" if setup.show_hidden else None,
        "temperature": "the endpoint's default" if setup.temperature is None else setup.temperature,
        setup.token_field: setup.max_tokens,
        "schema_mode": setup.schema_mode,
        "token_probabilities": "used" if setup.token_probabilities else None,
    }
    yield from (Finding(Cell(name), str(value)) for name, value in settings.items() if value is not None)
    yield from (Finding(Cell(name), json.dumps(value)) for name, value in setup.extra_body.items())
    yield from (Heading("The prompt, before the conversation"), Verbatim(setup.prompt))
