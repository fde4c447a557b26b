"""The text that raters are shown: a transcript without the names that would give its model away."""

import json
import re
from dataclasses import dataclass

from eqbench.studies.database import sql
from eqbench.studies.hashing import content_hash
from eqbench.studies.models import Rating, Study
from eqbench.studies.rubrics.rubric import Form, Rubric
from eqbench.studies.transcripts.messages import HIDDEN_ROLES, OPTION_ROLES, PERSONS_ROLES, Message

MASK = "[name hidden]"

# Several are also people's names or everyday words, so `_assistant_names` decides where they count.
_ASSISTANTS = (
    "Alpaca|Bard|Claude|Copilot|Gemini|Gemma|Granite|Grok|Hermes|Kimi|Koala|Llama|LLaMA|Meta AI|Mistral|Nova|Phi|Vicuna"
)
_MAKERS = (
    r"Alibaba(?: Cloud)?|Amazon|Anthropic|Cohere|DeepSeek|Google(?: DeepMind)?|IBM|LMSYS|Meta(?: AI)?|Microsoft"
    r"|Mistral(?: AI)?|Moonshot(?: AI)?|NVIDIA|OpenAI|xAI|Zhipu(?: AI)?"
)
_VERSION = (
    r"(?:[ -]?\d+(?:\.\d+)?[a-z]?\b)?"
    r"(?:[ -](?:Opus|Sonnet|Haiku|Pro|Flash|Turbo|[Mm]ini)\b(?:[ -]\d+(?:\.\d+)?)?)?"
)
_UNMISTAKABLE = ("chatgpt", "gpt", "deepseek", "qwen", "mixtral", "openai", "anthropic", "deepmind", "lmsys")
_UNMISTAKABLE_NAME = (
    rf"\b(?:Google )?(?i:{'|'.join(_UNMISTAKABLE)})(?<!anthropic){_VERSION}(?![a-z])|Large Model Systems Organization"
)
_INTRODUCTION = (
    r"\b(?i:I am|I['’]m|my name is|call me|you are|soy|me llamo|(?:AI|assistant|model),? (?:called|named)) [*_]*"
)
_MADE_BY = re.compile(
    r"(\b(?:(?:made|created|built|developed|trained|designed) by(?: researchers (?:from|at))?"
    rf"|(?:AI|assistant|model) (?:from|by)|(?:cread|desarrollad|entrenad)[oa] por) [*_]*)(?:{_MAKERS})(?!\w)"
)
_BOTH_SIDES = """
    SELECT item.dimension_keys, item.turn,
        text_a.messages, a.model, a.language, a.simulated, text_b.messages, b.model, b.language, b.simulated
    FROM studies_item item
    JOIN studies_transcript a ON a.id = item.transcript_id LEFT JOIN studies_text text_a ON text_a.digest = a.text_id
    LEFT JOIN studies_transcript b ON b.id = item.transcript_b_id
    LEFT JOIN studies_text text_b ON text_b.digest = b.text_id
    WHERE item.id = %(item)s
"""


@dataclass(frozen=True)
class ShownText:
    messages: list[Message]
    language: str
    simulated: bool
    dimension_keys: list[str]
    # A pair's second conversation.
    messages_b: list[Message] | None = None
    # A test question's answers; or a turn's reply, and the alternative to it.
    options: tuple[str, ...] = ()
    # This is set where the questions are about the last reply alone.
    turn: int | None = None

    @property
    def digest(self) -> str:
        beside = self.options or self.messages_b
        return content_hash(self.messages if beside is None else [self.messages, beside])

    def form(self, rubric: Rubric, shuffle_seed: str = "") -> Form:
        """Return the questions on this text. Their options are shuffled if there is a seed."""
        form = rubric.form(self.language, self.dimension_keys)
        return (
            form.with_options(self.options, shuffle_seed and f"{shuffle_seed} {self.digest}") if self.options else form
        )

    def sides(self, *, swapped: bool = False) -> list[list[Message]]:
        """Return the conversations in the order in which they are shown."""
        return [self.messages] if self.messages_b is None else [self.messages, self.messages_b][:: -1 if swapped else 1]


def shown_text(study: Study, item_id: int) -> ShownText:
    """Return what people and judges read of an item. Nothing else builds that text."""
    [(asked, turn, *columns)] = sql.rows(_BOTH_SIDES, item=item_id)
    unit, design = study.unit, study.design
    texts, models, languages, simulated = (columns[index : 4 * len(unit.sides) : 4] for index in range(4))
    sides, options = [], list[str]()
    for text in texts:
        shown = unit.shown(json.loads(text or "[]"), turn)
        shown = [message for message in shown if study.show_hidden or message["role"] not in HIDDEN_ROLES]
        for model in models:
            shown = blind(shown, model or "")
        sides.append([message for message in shown if message["role"] not in OPTION_ROLES])
        options = design.options(shown, turn)
    if design.has_participants and not turn:
        own = Rating.objects.scored().filter(item=item_id, purpose=Rating.Purpose.OWN).values_list("scores", flat=True)
        sides[0][:0] = design.background(study.rubric, languages[0], own.first() or {})
    return ShownText(
        messages=sides[0],
        language=languages[0],
        simulated=any(simulated),
        dimension_keys=json.loads(asked),
        messages_b=sides[1] if len(sides) > 1 else None,
        options=tuple(options),
        turn=turn if unit.is_part_of_conversation else None,
    )


def blind(messages: list[Message], model: str) -> list[Message]:
    everything = "\n".join(message["content"] for message in messages).lower()
    names = _model_patterns(model, everything)
    if any(name in everything for name in _UNMISTAKABLE):
        names.append(_UNMISTAKABLE_NAME)
    names += _assistant_names(messages, model, everything)
    pattern = re.compile("|".join(names)) if names else None

    def masked(message: Message) -> Message:
        content = message["content"]
        if message["role"] not in PERSONS_ROLES:
            content = _MADE_BY.sub(lambda found: found[1] + MASK, content)
        return Message(role=message["role"], content=pattern.sub(MASK, content) if pattern else content)

    return [masked(message) for message in messages]


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name)


def _model_patterns(model: str, everything: str) -> list[str]:
    """Match the model's id in any case and with any separators, unless it is a plain word such as "base"."""
    patterns = []
    for name in dict.fromkeys([model, model.rpartition("/")[2]]):
        words = _words(name)
        is_plain = name.isdigit() or (name.isalpha() and (name[1:].islower() or len(name) < 3))
        if words and not is_plain and all(word.lower() in everything for word in words):
            # With spaces, "the model" or "plan b" would match everyday phrases.
            separator = r"[\s_./:-]?" if any(map(str.isdigit, name)) or " " in name else r"[_./:-]?"
            patterns.append(rf"(?<![^\W_])(?i:{separator.join(map(re.escape, words))})(?![^\W_])")
    return patterns


def _assistant_names(messages: list[Message], model: str, everything: str) -> list[str]:
    """Match names that the assistant introduces itself by, and its family's unless the person uses that too."""
    known, own_words = _ASSISTANTS.split("|"), re.findall(r"[a-z]{3,}", model.rpartition("/")[2].lower())
    candidates = [name for name in [*known, *map(str.capitalize, own_words[:1])] if name.lower() in everything]
    if not candidates:
        return []
    by_person, by_assistant = (
        "\n".join(message["content"] for message in messages if (message["role"] in PERSONS_ROLES) is side)
        for side in (True, False)
    )
    names = set(re.findall(rf"{_INTRODUCTION}({'|'.join(candidates)})(?![a-z]|['’]s)", by_assistant))
    names |= {name for name in known if name.lower() in own_words and name not in by_person}
    return [rf"\b{name}{_VERSION}(?![a-z])" for name in sorted(names)]
