"""Results that are slow to compute from a study's ratings: computed once, and kept until those change."""

import hashlib
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, Max
from django.utils import timezone

from eqbench.jobs.running import enqueue, last_failure
from eqbench.reports.analysis import Report
from eqbench.reports.models import KeptReport
from eqbench.studies.models import Rating, Study
from eqbench.studies.plan.lifecycle import lock_study

# Past this, a page would wait more than a few seconds.
MAX_SCORES_IN_A_REQUEST = 5000
# A long rubric is asked a part at a time.
_MOST_SCORES_A_RATING = 25


def _code_hash() -> str:
    """Hashes the source and the libraries' versions, since a correction need not change eqbench's own version."""
    libraries = map(version, ("eqbench", "krippendorff", "numpy", "pydantic", "scipy"))
    digest, root = hashlib.sha256(" ".join([sys.version, *libraries]).encode()), Path(__file__).parents[2]
    for path in sorted(path for package in ("eqbench", "annotation") for path in (root / package).rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


# Taken on import, so that a server that outlives an upgrade does not sign its results as the new code's.
CODE_HASH = _code_hash()


@dataclass(frozen=True)
class Available:
    """What a page can show at once. While `pending`, `report` is an older one, or None."""

    report: Report | None
    computed_at: datetime | None = None
    pending: bool = False
    failure: str | None = None


class State(NamedTuple):
    """A fingerprint of all that a result depends on. A page with several results takes it once."""

    fingerprint: str
    ratings: int


def state_of(study: Study) -> State:
    ratings = Rating.objects.filter(rater__study=study).aggregate(count=Count("pk"), latest=Max("pk"))
    study.refresh_from_db()
    parts = (CODE_HASH, study.revision, study.opened_at, ratings["count"], ratings["latest"])
    return State(" ".join(map(str, parts)), ratings["count"])


@dataclass(frozen=True)
class CachedResult:
    """For `available`, `kind` must name a job whose handler is `refresh`."""

    kind: str
    compute: Callable[[Study], Report]
    # Than a report, on the same ratings.
    times_quicker: int = 1

    def refresh(self, study_id: int) -> None:
        self.current(Study.objects.get(pk=study_id))

    def current(self, study: Study) -> Report:
        """Up to date, however long that takes."""
        # Taken first: a rating that arrives meanwhile then leaves the result marked as out of date.
        fingerprint = state_of(study).fingerprint
        if kept := KeptReport.objects.filter(study=study, kind=self.kind, fingerprint=fingerprint).first():
            return dict(json.loads(kept.data))
        report = self.compute(study)
        fields = {
            "fingerprint": fingerprint,
            "data": json.dumps(report, allow_nan=False),
            "computed_at": timezone.now(),
        }
        with transaction.atomic():
            lock_study(study)
            # After an erasure, it may hold what was erased.
            if Study.objects.filter(pk=study.pk, rulings=study.rulings).exists():
                KeptReport.objects.update_or_create(study=study, kind=self.kind, defaults=fields)
        return report

    def available(self, study: Study, state: State | None = None) -> Available:
        """Up to date if the study is small. A large one's is computed in the background."""
        fingerprint, ratings = state or state_of(study)
        kept = KeptReport.objects.filter(study=study, kind=self.kind).first()
        if kept and kept.fingerprint == fingerprint:
            return Available(json.loads(kept.data))
        scores = ratings * min(len(study.rubric.dimensions), _MOST_SCORES_A_RATING)
        if scores <= MAX_SCORES_IN_A_REQUEST * self.times_quicker:
            return Available(self.current(study))
        enqueue(self.kind, study.pk)
        failure = last_failure(self.kind, study.pk)
        # One from other code may lack what the page shows.
        if kept and kept.fingerprint.split()[0] == fingerprint.split()[0]:
            return Available(json.loads(kept.data), kept.computed_at, pending=True, failure=failure)
        return Available(None, pending=True, failure=failure)
