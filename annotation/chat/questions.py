"""Picks each stage's questions from the rubric's subset "live", or else from all of it."""

from dataclasses import replace

from annotation.chat.models import Chat, Turn
from eqbench.studies.rubrics.rubric import Form, Rubric
from eqbench.studies.transcripts.blinding import blind
from eqbench.studies.transcripts.messages import Message

LIVE = "live"
# In place of the rubric's choices, which would say which reply is which.
BLIND_CHOICES = ("1", "2")
_PARTS: dict[str, tuple[str, ...]] = {
    Chat.Stage.MOOD: ("mood_before",),
    Chat.Stage.CHOOSE: ("preference",),
    Chat.Stage.ANNOTATE: ("shift", "did", "wanted"),
    Chat.Stage.CLOSING: ("mood_after", "closing", "branch"),
}


def asked_at(rubric: Rubric, stage: str, language: str = "") -> Form:
    form = rubric.form(language, rubric.subsets.get(LIVE, ()))
    parts = _PARTS.get(stage, ())
    return replace(form, dimensions=tuple(dimension for dimension in form.dimensions if dimension.part in parts))


def form_for(chat: Chat, language: str = "") -> Form:
    form = asked_at(chat.rater.study.rubric, chat.stage, language)
    if chat.stage != Chat.Stage.CHOOSE:
        return form
    turns = list(chat.turns.all())
    turn = turns[-1]
    pair = [Message(role="assistant", content=text) for text in (turn.reply, turn.alternative)]
    texts = [message["content"] for message in mask_model_name(chat, [*messages_of(turns), *pair])[-2:]]
    dimensions = tuple(dimension.model_copy(update={"choices": BLIND_CHOICES}) for dimension in form.dimensions)
    return replace(form, dimensions=dimensions).with_options(texts[:: -1 if turn.is_alternative_first else 1])


def messages_of(turns: list[Turn]) -> list[Message]:
    """Returns the conversation without its alternative replies."""
    said = ((role, text) for turn in turns for role, text in (("user", turn.message), ("assistant", turn.reply)))
    return [Message(role=role, content=text) for role, text in said if text]


def mask_model_name(chat: Chat, messages: list[Message]) -> list[Message]:
    """Masks the model's name, except in the participant's own words, where a mask would confirm their guess."""
    masked = messages
    for name in {chat.model, chat.plan["models"][0]["model"]}:
        masked = blind(masked, name)
    return [own if own["role"] == "user" else hidden for own, hidden in zip(messages, masked, strict=True)]
