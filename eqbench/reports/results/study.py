"""What a report says about the study itself. The types are apart from their queries, since an audit has no database."""

from eqbench.reports.results import Result


class SampleDraw(Result):
    method: str
    population: int
    size: int
    seed: int
    sealed: bool
    unit: str


class StudyProgress(Result):
    """`ratings_in` counts people's ratings on the sample, up to each item's wanted number."""

    items: int
    items_without_text: int
    sample: int
    sample_finished: int
    ratings_wanted: int
    ratings_in: int
    people: int
    judges: int
    human_ratings: int
    surplus: int
    imported: int
    skipped: int
    flagged: int
    draws: list[SampleDraw]

    @property
    def plan_is_met(self) -> bool:
        return 0 < self.sample == self.sample_finished


class StampedPlan(Result):
    opened_at: str | None
    ratings_per_item: int
    changes: list[str]


class TuningSplit(Result):
    tuning_items: int
    shown: str
    judged_before: list[str]
