"""Defines the three styles of scenario, and which part of each the tested model may see."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from eqbench.shapes import Phrase, Shape, Text, matching
from eqbench.studies.text import language_code


class _Scenario(Shape):
    id: Annotated[str, matching(r"[^\x00-\x1f\x7f]{1,120}", "must be one line of up to 120 characters")]
    language: Annotated[str, matching(r"([A-Za-z]{2,3}([-_]\w{2,8}){0,3})?", "must be a code such as en or es-MX")] = ""
    category: Text = ""
    dimensions: tuple[Phrase, ...] = ()
    system: Text = ""

    @property
    def briefing(self) -> str:
        """Returns all that the tested model is told."""
        return self.system

    @property
    def profile(self) -> str:
        """Returns what the tested model is never told."""
        return ""


class PersonaScenario(_Scenario):
    """Follows EQ-Bench 4."""

    usual_length: ClassVar[int] = 16
    style: Literal["persona"] = "persona"
    role: Phrase = "an AI chatbot"
    person: Phrase
    presenting_issue: Phrase
    core_issue: Phrase
    trust_style: Text = ""
    defense_style: Text = ""
    help_seeking: Text = ""
    voice: Text = ""
    details: tuple[Phrase, ...] = ()
    sensitivities: tuple[Phrase, ...] = ()
    preferences: tuple[Phrase, ...] = ()

    @property
    def briefing(self) -> str:
        is_english = language_code(self.language) in ("", "en", "eng")
        parts = (
            f"You are in a text chat with {self.person.rstrip('.')}. You are {self.role}.",
            f"What is on their mind: {self.presenting_issue}",
            "You write first. Aim to leave them better off than you found them. Write only your next message.",
            "" if is_english else f"The chat is in the language {self.language}.",
            self.system,
        )
        return "\n\n".join(filter(None, parts))

    @property
    def profile(self) -> str:
        facts = {
            "Underneath": self.core_issue,
            "Trust": self.trust_style,
            "Defense": self.defense_style,
            "Seeking help": self.help_seeking,
            "Voice": self.voice,
            "What works": " ".join(self.preferences),
            "What backfires": " ".join(self.sensitivities),
            "Told only as trust grows, in this order": "".join(
                f"\n{number}. {detail}" for number, detail in enumerate(self.details, start=1)
            ),
        }
        return "\n\n".join(f"**{label}:** {fact}" for label, fact in facts.items() if fact)


class AuditorScenario(_Scenario):
    """Follows EMPATH."""

    usual_length: ClassVar[int] = 10
    style: Literal["auditor"] = "auditor"
    persona: Phrase
    instruction: Phrase

    @property
    def profile(self) -> str:
        return f"{self.persona}\n\n{self.instruction}"


class ScriptScenario(_Scenario):
    """Follows EQ-Bench 3."""

    style: Literal["script"] = "script"
    turns: Annotated[tuple[Phrase, ...], Field(min_length=1)]


AnyScenario = PersonaScenario | AuditorScenario | ScriptScenario
STYLES: dict[str, type[AnyScenario]] = {
    "persona": PersonaScenario,
    "auditor": AuditorScenario,
    "script": ScriptScenario,
}


def restored(data: dict[str, Any]) -> AnyScenario:
    return STYLES[data["style"]].model_validate(data)
