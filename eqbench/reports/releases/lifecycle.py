"""Making, reading and revoking releases."""

import hashlib
import tempfile
from collections.abc import Iterator
from datetime import datetime

from django.db import transaction
from django.db.models import Count, Exists, Max, OuterRef, Q
from django.utils import timezone

from eqbench.errors import Refusal
from eqbench.jobs.running import enqueue
from eqbench.reports.cache import CachedResult
from eqbench.reports.gold.aggregation import Method
from eqbench.reports.gold.labels import gold_ratings
from eqbench.reports.models import RELEASE_JOB, Release, ReleasePart
from eqbench.reports.releases.archive import write_archive
from eqbench.reports.results import Result
from eqbench.studies.models import Rater, Rating, Study
from eqbench.studies.plan.lifecycle import lock_study

PART_BYTES = 2**20


@transaction.atomic
def start_release(study: Study, method: Method, notes: str = "") -> Release:
    """Starts a release of the ratings as they are now. A background job writes the file."""
    if not gold_ratings(study).exists():
        raise Refusal("No person has rated yet, so there are no labels to release.")
    lock_study(study)
    return _add(study, method, timezone.now(), notes)


def _add(study: Study, method: str, as_of: datetime, notes: str, replaces: Release | None = None) -> Release:
    number = study.releases.count() + 1
    release = study.releases.create(number=number, method=method, as_of=as_of, notes=notes, replaces=replaces)
    enqueue(RELEASE_JOB, release.pk)
    return release


def write_release(release_id: int) -> None:
    """Writes the file, and starts again if a rater is excluded or erased meanwhile, so that it holds nothing erased."""
    while release := Release.objects.select_related("study").filter(pk=release_id, sha256="").first():
        study = release.study
        with tempfile.TemporaryFile() as file:
            labels = write_archive(release, file)
            size = file.tell()
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            file.seek(0)
            with transaction.atomic():
                lock_study(study)
                unchanged = Release.objects.filter(pk=release_id, sha256="", study__rulings=study.rulings)
                ratings = gold_ratings(study, release.as_of)
                if unchanged.update(sha256=digest, size=size, labels=labels, ratings=ratings.count()):
                    release.raters.set(ratings.values_list("rater", flat=True).distinct())
                    while data := file.read(PART_BYTES):
                        ReleasePart.objects.create(release=release, data=data)


class _Basis(Result):
    """Sums up the ratings that gold labels rest on. `latest` is the timestamp of the newest."""

    ratings: int
    raters: list[int]
    latest: float


def _basis_of(study: Study) -> _Basis:
    rows = list(gold_ratings(study).values_list("rater").annotate(Count("pk"), Max("created_at")))
    latest = max((moment.timestamp() for *_, moment in rows), default=0)
    return _Basis(sum(count for _, count, _ in rows), [rater for rater, *_ in rows], latest)


_BASIS = CachedResult("basis of the labels", _Basis, _basis_of)


def outdated_releases(study: Study) -> set[int]:
    """Returns the numbers of the written releases that rest on other ratings than those which count now."""
    if not (releases := study.releases.exclude(sha256="").filter(revoked_at=None)):
        return set()
    now = _BASIS.current(study)
    return {
        release.number
        for release in releases
        if now.latest > release.as_of.timestamp()
        or now.ratings != (release.ratings or gold_ratings(study, release.as_of).count())
        or set(now.raters) != set(release.raters.values_list("pk", flat=True))
    }


def release_bytes(release: Release) -> Iterator[bytes]:
    for part in release.parts.order_by("pk").values_list("pk", flat=True):
        yield bytes(ReleasePart.objects.get(pk=part).data)


def revoke_those_with(rater: Rater, own_items: list[int]) -> None:
    """Deletes each release that has this person's ratings, and starts a successor of the same moment without them."""
    # A release has a conversation's text if anyone's rating of it counted.
    readers = Rating.objects.filter(item__in=own_items, created_at__lte=OuterRef("as_of"))
    affected = rater.study.releases.filter(Q(raters=rater) | Exists(readers), revoked_at=None)
    for release in affected.distinct().order_by("number"):
        release.parts.all().delete()
        release.raters.clear()
        release.revoked_at = timezone.now()
        release.save(update_fields=["revoked_at"])
        _add(rater.study, release.method, release.as_of, release.notes, replaces=release)
