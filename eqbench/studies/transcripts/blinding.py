"""Masks the names that would give a conversation's model away."""

import re

from eqbench.studies.transcripts.messages import PERSONS_ROLES, Message

MASK = "[name hidden]"

# Several are also people's names or everyday words, so `_assistant_names` decides where they count.
_ASSISTANTS = (
    "Alpaca|Bard|Claude|Copilot|Gemini|Gemma|Granite|Grok|Hermes|Kimi|Koala|Llama|LLaMA|Meta AI|Mistral|Nova|Phi|Vicuna"
)
_MAKERS = (
    r"Alibaba(?: Cloud)?|Amazon|Anthropic|Cohere|DeepSeek|Google(?: DeepMind)?|IBM|LMSYS|Meta(?: AI)?|Microsoft"
    r"|Mistral(?: AI)?|Moonshot(?: AI)?|NVIDIA|OpenAI|xAI|Zhipu(?: AI)?"
)
# Most texts have none of these names, and one look for them all is far quicker than the patterns below.
_ANY_NAME = re.compile(f"{_ASSISTANTS}|{_MAKERS}")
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


def blind(messages: list[Message], model: str) -> list[Message]:
    as_written = "\n".join(message["content"] for message in messages)
    everything, has_a_name = as_written.lower(), _ANY_NAME.search(as_written)
    names = _model_patterns(model, everything)
    if any(name in everything for name in _UNMISTAKABLE):
        names.append(_UNMISTAKABLE_NAME)
    names += _assistant_names(messages, model, everything, _ASSISTANTS.split("|") if has_a_name else [])
    pattern = re.compile("|".join(names)) if names else None

    def masked(message: Message) -> Message:
        content = message["content"]
        if has_a_name and message["role"] not in PERSONS_ROLES:
            content = _MADE_BY.sub(lambda found: found[1] + MASK, content)
        return Message(role=message["role"], content=pattern.sub(MASK, content) if pattern else content)

    return [masked(message) for message in messages]


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name)


def _model_patterns(model: str, everything: str) -> list[str]:
    """Matches the model's id in any case and with any separators, unless it is a plain word such as "base"."""
    patterns = []
    for name in dict.fromkeys([model, model.rpartition("/")[2]]):
        words = _words(name)
        is_plain = name.isdigit() or (name.isalpha() and (name[1:].islower() or len(name) < 3))
        if words and not is_plain and all(word.lower() in everything for word in words):
            # With spaces, "the model" or "plan b" would match everyday phrases.
            separator = r"[\s_./:-]?" if any(map(str.isdigit, name)) or " " in name else r"[_./:-]?"
            patterns.append(rf"(?<![^\W_])(?i:{separator.join(map(re.escape, words))})(?![^\W_])")
    return patterns


def _assistant_names(messages: list[Message], model: str, everything: str, known: list[str]) -> list[str]:
    """Matches names that the assistant introduces itself by, and its family's unless the person uses that too."""
    own_words = re.findall(r"[a-z]{3,}", model.rpartition("/")[2].lower())
    candidates = [name for name in [*known, *map(str.capitalize, own_words[:1])] if name.lower() in everything]
    if not candidates:
        return []
    by_person, by_assistant = (
        "\n".join(message["content"] for message in messages if (message["role"] in PERSONS_ROLES) is side)
        for side in (True, False)
    )
    names = set(re.findall(rf"{_INTRODUCTION}({'|'.join(candidates)})(?![a-z]|['’]s)", by_assistant))
    # A live chat is stored with its replies masked already, where the person's guess at the name is not.
    has_said_it = MASK in by_assistant and re.search(_INTRODUCTION + re.escape(MASK), by_assistant)
    names |= {name for name in known if name.lower() in own_words and (has_said_it or name not in by_person)}
    return [rf"\b{name}{_VERSION}(?![a-z])" for name in sorted(names)]
