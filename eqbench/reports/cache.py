"""Results that are slow to compute from a study's ratings: computed once, and cached until those change."""

import hashlib
import json
import pickle
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar

from django.core import signing
from django.db import transaction
from django.db.models import Count, Max, QuerySet
from django.utils import timezone

from eqbench.jobs.running import enqueue_by, last_failure
from eqbench.paths import TEMPLATES
from eqbench.reports.models import CacheEntry
from eqbench.reports.parts import Parts
from eqbench.reports.results import Result
from eqbench.studies.hashing import hash_of
from eqbench.studies.models import QUEUED, Rating, Study
from eqbench.studies.plan.lifecycle import lock_study

R = TypeVar("R", bound=Result)
D = TypeVar("D", bound=Result)
T = TypeVar("T")
# Past this, a page would wait more than a few seconds.
MAX_SCORES_IN_A_REQUEST = 5000
# While ratings arrive, a job rests this many times as long as it last took, which leaves the server to the raters.
_REST, _LONGEST_REST = 4, timedelta(minutes=10)
# A long rubric is asked a part at a time.
_MOST_SCORES_A_RATING = 25


def _code_hash() -> str:
    """Hashes the source and the libraries' versions, since a correction need not change eqbench's own version."""
    libraries = map(version, ("eqbench", "krippendorff", "numpy", "pydantic", "scipy"))
    digest, root = hashlib.sha256(" ".join([sys.version, *libraries]).encode()), Path(__file__).parents[2]
    sources = [path for package in ("eqbench", "annotation") for path in (root / package).rglob("*.py")]
    for path in sorted([*sources, *TEMPLATES.glob("reports/*.html")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()


# Taken on import, so that a server that outlives an upgrade does not sign its results as the new code's.
CODE_HASH = _code_hash()


@dataclass(frozen=True)
class Available(Generic[T]):
    """Holds what a page can show at once. While `pending`, `result` is an older one, or None."""

    result: T | None
    computed_at: datetime | None = None
    pending: bool = False
    failure: str | None = None
    # Tells this result from every other of its kind.
    version: str = field(default="", compare=False)


class CacheKey(NamedTuple):
    """The fingerprint covers all that a result depends on. A page with several results takes it once.

    It starts with `but_for_ratings`, which stays the same while ratings only arrive.
    """

    fingerprint: str
    ratings: int
    but_for_ratings: str | None = None


def cache_key(study: Study) -> CacheKey:
    ratings = Rating.objects.filter(rater__study=study).aggregate(count=Count("pk"), latest=Max("pk"))
    study.refresh_from_db()
    start = f"{CODE_HASH} {study.revision} {study.opened_at} "
    return CacheKey(f"{start}{ratings['count']} {ratings['latest']}", ratings["count"], start)


@dataclass(frozen=True)
class CachedResult(Generic[R]):
    """For `available` and `latest`, `job` or else `kind` must name a job whose handler refreshes it."""

    kind: str
    result_type: type[R]
    compute: Callable[..., R]
    # How many times quicker it is to compute than a report on the same ratings.
    times_quicker: int = 1
    # While ratings arrive, every visit would wait, so a page then computes this many times fewer scores itself.
    less_while_rating: int = 10
    # A result that also reads another study needs a key that covers both.
    key: Callable[[Study], CacheKey] = cache_key
    job: str = ""
    # Makes what the result's page shows, which `drawn` then returns.
    draw: Callable[[R], Result] | None = None
    # Whether `compute` takes `parts`.
    has_parts: bool = False
    reference: str = ""

    def against(self, reference: str) -> Self:
        """Returns the same result against this group of raters, or against the plan's if none is named."""
        if not reference:
            return self
        kind, compute = f"{self.kind} {hash_of(reference.casefold())[:16]}", partial(self.compute, reference=reference)
        return replace(self, kind=kind, compute=compute, reference=reference)

    def refresh(self, study_id: int) -> None:
        # It may have been deleted since the job was added.
        if study := Study.objects.whole().filter(pk=study_id).first():
            fingerprint = self.key(study).fingerprint
            if not self._entries(study).filter(fingerprint=fingerprint).exists():
                self._computed(study, fingerprint)

    def current(self, study: Study) -> R:
        """Returns an up-to-date result, however long that takes."""
        # Taken first: a rating that arrives meanwhile then leaves the result marked as out of date.
        fingerprint = self.key(study).fingerprint
        if data := self._entries(study).filter(fingerprint=fingerprint).values_list("data", flat=True).first():
            return self.result_type.from_dict(json.loads(data))
        return self._computed(study, fingerprint)[0]

    def available(self, study: Study, state: CacheKey | None = None) -> Available[R]:
        """Returns an up-to-date result if the study is small, and has a job compute a large study's."""
        if self.reference:
            return Available(self.current(study))
        return self._found(study, state, "data", self.result_type, is_watched=False)

    def latest(self, study: Study, state: CacheKey | None = None) -> Available[R]:
        """Is `available` for a page that updates itself, and so need not wait while ratings arrive."""
        return self._found(study, state, "data", self.result_type, is_watched=True)

    def drawn(self, drawing_type: type[D], study: Study, state: CacheKey | None = None) -> Available[D]:
        """Returns the drawing of the `latest` result."""
        return self._found(study, state, "drawing", drawing_type, is_watched=True)

    def _entries(self, study: Study) -> QuerySet[CacheEntry]:
        # What other code cached may be wrong, or may not fit the type.
        return CacheEntry.objects.filter(study=study, kind=self.kind, fingerprint__startswith=CODE_HASH)

    def _found(
        self, study: Study, state: CacheKey | None, column: str, stored_type: type[D], *, is_watched: bool
    ) -> Available[D]:
        def read(entry: CacheEntry) -> Available[D]:
            stored = stored_type.from_dict(json.loads(getattr(entry, column)))
            return Available(stored, version=entry.computed_at.isoformat())

        fingerprint, ratings, but_for_ratings = state or self.key(study)
        entry = self._entries(study).only("fingerprint", "computed_at", "seconds", column).first()
        if entry and entry.fingerprint == fingerprint:
            return read(entry)
        has_only_new_ratings = bool(entry and but_for_ratings and entry.fingerprint.startswith(but_for_ratings))
        may_lag = is_watched and has_only_new_ratings and _awaits_ratings(study)
        scores = ratings * min(len(study.rubric.dimensions), _MOST_SCORES_A_RATING) / self.times_quicker
        is_small = scores <= MAX_SCORES_IN_A_REQUEST / (self.less_while_rating if may_lag else 1)
        # Only computing it tells whether a group has ratings.
        if is_small or (self.reference and not entry):
            return read(self._computed(study, fingerprint)[1])
        job = ("other group", entry.pk) if self.reference and entry else (self.job or self.kind, study.pk)
        enqueue_by(*job, _after_a_rest(entry) if entry and may_lag else timezone.now())
        older = replace(read(entry), computed_at=entry.computed_at) if entry else Available[D](None)
        return replace(older, pending=True, failure=last_failure(*job))

    def _computed(self, study: Study, fingerprint: str) -> tuple[R, CacheEntry]:
        started, fields = time.monotonic(), dict[str, Any](fingerprint=fingerprint, reference=self.reference)
        if self.has_parts:
            parts = Parts(_unpacked(self._entries(study).values_list("parts", flat=True).first()))
            result = self.compute(study, parts=parts)
            fields["parts"] = _packed(parts.used)
        else:
            result = self.compute(study)
        fields["data"] = json.dumps(result.to_dict())
        fields["drawing"] = json.dumps(self.draw(result).to_dict()) if self.draw else ""
        fields |= {"computed_at": timezone.now(), "seconds": time.monotonic() - started}
        with transaction.atomic():
            lock_study(study)
            # After an erasure, it may hold what was erased.
            if Study.objects.filter(pk=study.pk, rulings=study.rulings).exists():
                stored = CacheEntry.objects.filter(study=study, kind=self.kind)
                if not stored.update(**fields):
                    CacheEntry.objects.create(study=study, kind=self.kind, **fields)
        return result, CacheEntry(**fields)


def _awaits_ratings(study: Study) -> bool:
    """Once the last one is in, there are no raters to make way for, and the final result should not wait."""
    return study.items.regular().filter(QUEUED).exists()


def _after_a_rest(entry: CacheEntry) -> datetime:
    return entry.computed_at + min(timedelta(seconds=_REST * entry.seconds), _LONGEST_REST)


class _Pickler:
    """Parts hold more than their JSON does. They are signed, so that only what this installation stored is loaded."""

    dumps, loads = staticmethod(pickle.dumps), staticmethod(pickle.loads)


def _packed(parts: dict[str, Any]) -> str:
    return signing.dumps(parts, salt=__name__, serializer=_Pickler)


def _unpacked(stored: str | None) -> dict[str, Any]:
    try:
        parts: dict[str, Any] = signing.loads(stored or "", salt=__name__, serializer=_Pickler)
    except signing.BadSignature:
        return {}
    return parts
