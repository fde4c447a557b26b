"""Writes the tutorial's CSV files: `python -m docs.examples.generate`.

The conversations are the demo's, which are model-written. Every score is simulated, as noise around the demo's
model-labelled scores.
"""

import csv
import json
import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

HERE = Path(__file__).parent
DEMO = HERE.parents[1] / "fixtures/demo"
# The key in rubric.toml, and the demo's column for it.
DIMENSIONS = {"validation": "validating_emotions", "advice": "advice_giving"}
# Each rater's (offset, slope, noise): a score is offset + slope * the demo's score + noise.
PEOPLE = {"simulated-1": (0, 1, 0.7), "simulated-2": (0.2, 1, 0.7), "simulated-3": (-0.2, 1, 0.7)}
JUDGES = {"simulated-careful": (0, 1, 0.3), "simulated-generous": (2.1, 0.7, 0.2), "simulated-random": (3, 0, 1.3)}
LEFT_FOR_THE_READER = ("d01", "simulated-3")


def message_rows() -> Iterator[list[object]]:
    for line in (DEMO / "transcripts.jsonl").read_text(encoding="utf-8").splitlines():
        transcript = json.loads(line)
        details = [transcript["id"], transcript["model"], transcript["scenario"], "true"]
        for message in transcript["messages"]:
            yield [*details, message["role"], message["content"]]
            details = [""] * len(details)


def score_rows(raters: dict[str, tuple[float, float, float]], kind: str) -> Iterator[list[object]]:
    rng = random.Random(kind)
    for intended in csv.DictReader((DEMO / "intended_scores.csv").read_text(encoding="utf-8").splitlines()):
        for rater, (offset, slope, noise) in raters.items():
            if (intended["item"], rater) == LEFT_FOR_THE_READER:
                continue
            for dimension, column in DIMENSIONS.items():
                score = round(rng.gauss(offset + slope * int(intended[column]), noise))
                yield [intended["item"], rater, kind, dimension, min(5, max(1, score)), "true"]


def write(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (HERE / name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def main() -> None:
    write("conversations.csv", ["conversation", "model", "scenario", "simulated", "role", "text"], message_rows())
    columns = ["item", "rater", "kind", "dimension", "value", "simulated"]
    write("people.csv", columns, score_rows(PEOPLE, "human"))
    write("judges.csv", columns, score_rows(JUDGES, "judge"))


if __name__ == "__main__":
    main()
