"""A judge card as a scorer for Inspect. It needs the extra `eqbench[inspect]`, and no database."""

import logging
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any

from inspect_ai.model import (
    ChatMessageSystem,
    ChatMessageUser,
    GenerateConfig,
    Model,
    ModelOutput,
    ResponseSchema,
    get_model,
)
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState
from inspect_ai.util import JSONSchema, collect
from pydantic import TypeAdapter

from eqbench.console.queries.card_prompts import examples_for, method_of, setup_of
from eqbench.console.scoring.items import Item, Transcript, items_of, rubric_of
from eqbench.console.scoring.ratings import Rating, dataset_of, failures_in, judges_rating, versions_in
from eqbench.errors import Refusal
from eqbench.llm.causes import causes_in_words
from eqbench.llm.messages import Answer, BadReply, Failure, Prompt, cleaned
from eqbench.llm.tokens import ALTERNATIVES, tokens_in
from eqbench.llm.truncation import advice, too_few_tokens
from eqbench.reports.calibration.card import Card, JudgeSetup, read_card
from eqbench.reports.calibration.scores import CardScores, CarriedScore, DimensionScores, ItemScore
from eqbench.reports.calibration.scoring import score_with
from eqbench.reports.datasets.dataset import ItemInfo
from eqbench.studies.hashing import content_hash
from eqbench.studies.readers.tools.nested import Node
from eqbench.studies.text import language_tag
from eqbench.words import counted
from judging.judges.prompts import Method
from judging.judges.readings import reading_of

__all__ = ["judge_card"]

logger = logging.getLogger(__name__)
_FAILURES = {
    "max_tokens": (Failure.CUT_OFF, "The reply was cut off at the card's max_tokens."),
    "model_length": (Failure.TOO_LONG, "The prompt does not fit in the judge's context."),
    "content_filter": (Failure.REFUSED, "The judge, or its provider's filter, refused."),
    "unknown": (Failure.REJECTED, "The reply ended for a reason that Inspect does not know, so it may not be whole."),
}


@dataclass(frozen=True)
class _Judged:
    """A score's metadata, from which the metrics can be worked out again."""

    card: str
    card_hash: str
    items: list[ItemInfo]
    ratings: list[Rating]


_METADATA = TypeAdapter(_Judged)


@dataclass(frozen=True)
class _Judge:
    card: Card
    name: str
    method: Method
    model: Model

    async def rate(self, item: Item, repeat: int) -> Rating:
        """A server's error is raised, for Inspect to retry or record. A reply of no use is a failed rating."""
        setup, rubric = setup_of(self.card, self.name), rubric_of(self.card)
        question = item.question(rubric, self.method, show_hidden=setup.show_hidden)
        system, user = (message["content"] for message in question.prompt.messages)
        messages = ChatMessageSystem(content=system), ChatMessageUser(content=user)
        output = await self.model.generate(list(messages), config=_config(setup, question.prompt))
        self._check_length(question.prompt, output, setup.max_tokens)
        try:
            read = reading_of(question, _answer(output), rubric, swapped=False, by_tokens=setup.token_probabilities)
        except BadReply as bad:
            return judges_rating(item.key, self.name, repeat, bad.cause, output.model)
        return judges_rating(item.key, self.name, repeat, read, output.model)

    def _check_length(self, prompt: Prompt, output: ModelOutput, max_tokens: int) -> None:
        if usage := output.usage:
            counted = usage.input_tokens + (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
            if finding := too_few_tokens(prompt, counted, is_ollama=str(self.model).startswith("ollama/")):
                raise Refusal(f"{self.name}: {finding} {advice(prompt, max_tokens)}")


def _config(setup: JudgeSetup, prompt: Prompt) -> GenerateConfig:
    schema = ResponseSchema(name="reply", json_schema=JSONSchema.model_validate(prompt.schema), strict=True)
    # Inspect drops the bounds on scores. This way, an OpenAI-compatible endpoint gets the schema that a study sends.
    exact = {"response_format": wanted} if (wanted := prompt.response_format(setup.schema_mode)) else {}
    return GenerateConfig(
        max_tokens=setup.max_tokens,
        temperature=setup.temperature,
        response_schema=schema if setup.schema_mode == "json_schema" else None,
        logprobs=setup.token_probabilities or None,
        top_logprobs=ALTERNATIVES if setup.token_probabilities else None,
        extra_body={**setup.extra_body, **exact} or None,
        # Inspect's cache would answer every repeat with the first.
        cache=False if setup.repeats > 1 else None,
    )


def _answer(output: ModelOutput) -> Answer:
    if not output.choices:
        return Answer(failure=Failure.UNREADABLE, cause="The reply has no text.")
    failure, cause = _FAILURES.get(output.stop_reason, (None, ""))
    tokens = tokens_in(logprobs.model_dump()) if (logprobs := output.choices[0].logprobs) else ()
    return Answer(cleaned(output.completion), failure=failure, cause=cause, tokens=tokens)


def _transcript(state: TaskState) -> Transcript:
    """Reads the conversation as a load reads it from the log. A sample is a scenario, which its epochs share."""
    messages = Node([message.model_dump(mode="json", exclude_none=True) for message in state.messages], "", "messages")
    language = state.metadata.get("language") or state.metadata.get("locale")
    return Transcript(
        f"{state.sample_id}#{state.epoch}",
        messages.messages,
        str(state.model),
        str(state.sample_id),
        language_tag(language) if isinstance(language, str) else "",
    )


def _scores(card: Card, samples: Sequence[_Judged], *, with_items: bool) -> CardScores:
    ratings = [rating for sample in samples for rating in sample.ratings]
    dataset = dataset_of(card, [item for sample in samples for item in sample.items], ratings)
    return score_with(card, dataset, answered_by=versions_in(ratings), with_items=with_items)


def _columns(card: Card, scores: CardScores) -> Iterator[tuple[str, DimensionScores | None, str | None]]:
    """Yields each figure's name, its scores, and the choice that it is the probability of, if any."""
    if card.overall and len(card.dimensions) > 1:
        yield "overall_mean" if "overall" in card.dimensions else "overall", scores.overall, None
    for key, dimension in card.dimensions.items():
        mark = "" if dimension.passed else "_failed_check"
        choices: list[str | None] = [*dimension.choices] or [None]
        for choice in choices if dimension.calibration else ():
            yield f"{key}_{choice}{mark}" if choice else key + mark, scores.dimensions[key], choice


def _mean(figures: Iterable[ItemScore | CarriedScore], choice: str | None) -> float:
    """Returns NaN where there is none, which is Inspect's mark for no score."""
    values = [(each.probabilities or {}).get(choice) if choice else each.value for each in figures]
    return fmean([value for value in values if value is not None] or [math.nan])


def _warn_once(warning: str, given: set[str]) -> None:
    """Inspect works the metrics out again and again during a run, with other counts each time."""
    if (kind := re.sub(r"[\d,.]+( items?)?", "", warning)) not in given:
        given.add(kind)
        logger.warning(warning)


@metric(scores="unreduced")
def on_peoples_scale() -> Metric:
    """The model's figure on each dimension, with the bounds of the card's 95% interval where it gives one."""
    warned = set[str]()

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        if not (samples := [_METADATA.validate_python(each.score.metadata) for each in scores]):
            return {}
        if content_hash((card := read_card(Path(samples[0].card))).as_json()) != samples[0].card_hash:
            raise Refusal(f"{samples[0].card} has changed since the samples were scored.")
        result, metrics = _scores(card, samples, with_items=False), {}
        warnings = ["Simulated data: some of the card's raters or judges are simulated."] * result.simulated
        for name, part, choice in _columns(card, result):
            own = list(part.models.values()) if part else []
            metrics[name] = _mean(own, choice)
            for score in own:
                if score.low is not None and score.high is not None:
                    metrics |= {f"{name}_low": score.low, f"{name}_high": score.high}
                elif score.value is not None and score.items > 1:
                    warnings.append(f"There is no interval: {score.reason}.")
                if score.partial:
                    metrics[f"{name}_partial"] = 1
        if failed := failures_in(rating for sample in samples for rating in sample.ratings):
            warnings.append(f"No score came of {counted(len(failed), 'call')}. {causes_in_words(failed)}")
        for warning in [*warnings, *result.warnings]:
            _warn_once(warning, warned)
        return metrics | {"failed_calls": len(failed), "warnings": len(result.warnings)}

    return compute


@scorer(metrics=[on_peoples_scale()])
def judge_card(
    card: str | PathLike[str], model: str | Model | Sequence[str | Model], examples: str | PathLike[str] | None = None
) -> Scorer:
    """Scores each sample's conversation with a card's judges, on people's scale.

    Args:
        card: The file that `eqbench calibrate` wrote.
        model: The judge, or one for each of the card's judges in its order. A card never chooses it.
        examples: A tuned judge's worked examples, if they are not beside the card.
    """
    path = Path(card).resolve()
    known = read_card(path)
    judges, card_hash = _judges(known, path, model, Path(examples) if examples else None), content_hash(known.as_json())

    async def score(state: TaskState, target: Target) -> Score:
        if not any(message.role == "assistant" for message in state.messages):
            return Score.unscored(reason="no_response", explanation="The conversation has no reply to rate.")
        items = items_of(rubric_of(known), _transcript(state))
        calls = (
            judge.rate(item, repeat)
            for judge in judges
            for item in items
            for repeat in range(setup_of(known, judge.name).repeats)
        )
        judged = _Judged(str(path), card_hash, [item.info(known) for item in items], await collect(*calls))
        columns = _columns(known, _scores(known, [judged], with_items=True))
        return Score(
            # A sample whose calls failed has its values too, so that the metrics know it to be missing.
            value={name: _mean(part.items.values() if part else (), choice) for name, part, choice in columns},
            reason=None if any(rating.scores for rating in judged.ratings) else "grader_failed",
            explanation="\n".join(line for rating in judged.ratings for line in _explanation(rating)),
            metadata=_METADATA.dump_python(judged, mode="json"),
        )

    return score


def _judges(card: Card, path: Path, given: Any, examples: Path | None) -> list[_Judge]:
    if card.unit_type.is_comparison:
        raise Refusal('The card compares two models, and a sample has one. Give the logs to "eqbench score".')
    models = [given] if isinstance(given, str | Model) else list(given or ())
    if len(models) != len(card.judges) or not all(models):
        raise Refusal(f"Name a model for each of the card's judges, in this order: {', '.join(card.judges)}.")
    worked, judges = examples_for(card, path, examples), []
    for name, each in zip(card.judges, models, strict=True):
        # One of its own, since the evaluation's sampling settings apply to the instance that is evaluated.
        method, model = method_of(card, name, worked), get_model(each, memoize=False)
        if not f"/{model}".endswith(f"/{(checked := setup_of(card, name).model)}"):
            logger.warning(f"The judge {name} is called as {model}, but was checked as {checked}.")
        judges.append(_Judge(card, name, method, model))
    return judges


def _explanation(rating: Rating) -> Iterator[str]:
    who = f"{rating.rater.name} on {rating.item}"
    if not rating.scores:
        yield f"{who} gave no score. {rating.failure}"
    for key, score in rating.scores.items():
        yield f"{who}, {key} {score}: {rating.comments[key]}"
