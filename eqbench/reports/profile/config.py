"""Which studies count toward which capability and family of benchmarks, and for how much."""

from pathlib import Path
from typing import Annotated, Literal, Self

from django.conf import settings
from pydantic import Field, model_validator

from eqbench.shapes import Phrase, Shape, checked, read_toml
from eqbench.studies.rubrics.dimension import refuse_repeats

Capability = Literal["empathic_accuracy", "theory_of_mind", "social_reasoning"]
Weight = Annotated[float, Field(gt=0, le=10**6)]
EXAMPLE = """\
[[evidence]]
study = "emotions"
family = "eqbench"
capability = "empathic_accuracy"

[[evidence]]
study = "beliefs"
family = "theory_of_mind"
capability = "theory_of_mind"

[[evidence]]
study = "social"
family = "social_common_sense"
capability = "social_reasoning"
"""


class Source(Shape):
    """`dimension` and `judge` are for a rated study. Evidence of `half_at` items earns half of its confidence."""

    study: Phrase
    family: Phrase
    capability: Capability
    weight: Weight = 1
    dimension: Phrase | None = None
    judge: Phrase | None = None
    half_at: Weight = 100


class Config(Shape):
    """`aliases` gives the other names that a model has in some studies."""

    families: Annotated[dict[Phrase, Weight], Field(min_length=1)] = dict.fromkeys(
        ("eqbench", "theory_of_mind", "social_common_sense"), 1
    )
    evidence: Annotated[tuple[Source, ...], Field(min_length=1)]
    aliases: dict[Phrase, tuple[Phrase, ...]] = {}

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for source in self.evidence:
            if source.family not in self.families:
                raise ValueError(
                    f"the family of {source.study} must be one of {', '.join(self.families)}, not {source.family}"
                )
        # Or one study could stand for every family.
        refuse_repeats("evidence", (f"{source.study} {source.dimension or ''}".strip() for source in self.evidence))
        refuse_repeats("name", (name for model, others in self.aliases.items() for name in {model, *others}))
        return self

    def name_of(self, model: str) -> str:
        return next((name for name, others in self.aliases.items() if model in others), model)


def default_path() -> Path:
    return Path(settings.HOME) / "profile.toml"


def read_config(path: Path | None = None) -> Config:
    path = path or default_path()
    return checked(Config, read_toml(path, hint=f"It maps studies to capabilities, as in:\n\n{EXAMPLE}"), path)
