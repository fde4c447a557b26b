"""Making, reading and revoking releases."""

import hashlib
import tempfile
from collections.abc import Iterator
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from eqbench.errors import Refusal
from eqbench.jobs.running import enqueue
from eqbench.reports.gold.aggregation import Method
from eqbench.reports.gold.labels import gold_ratings
from eqbench.reports.models import Release, ReleasePart
from eqbench.reports.releases.archive import write_archive
from eqbench.studies.models import Rater, Rating, Study
from eqbench.studies.plan.lifecycle import lock_study

JOB = "release"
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
    enqueue(JOB, release.pk)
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
                if unchanged.update(sha256=digest, size=size, labels=labels):
                    release.raters.set(gold_ratings(study, release.as_of).values_list("rater", flat=True).distinct())
                    while data := file.read(PART_BYTES):
                        ReleasePart.objects.create(release=release, data=data)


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
