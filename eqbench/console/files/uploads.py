"""Uploaded files, as the paths that the readers take. Messages name them as the user does."""

import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from annotation.models import Exercise
from annotation.quality.exercises import load_exercises
from eqbench.errors import Refusal
from eqbench.studies.loading.load import Loaded, load_files
from eqbench.studies.models import Rater, Study
from eqbench.studies.text import identifier

KEPT_SECONDS = 24 * 3600


def _folder() -> Path:
    return Path(settings.HOME) / "uploads"


def stash(files: Iterable[UploadedFile], owner: str = "") -> str:
    """Keeps them between the preview and the load, and gives the batch's name."""
    _folder().mkdir(exist_ok=True)
    for old in _folder().iterdir():
        if old.stat().st_mtime < time.time() - KEPT_SECONDS:
            shutil.rmtree(old, ignore_errors=True)
    batch = Path(tempfile.mkdtemp(prefix=f"{owner}-", dir=_folder()))
    for number, file in enumerate(files):
        # A folder each, because two files may have one name.
        (batch / f"{number:04}").mkdir()
        with (batch / f"{number:04}" / str(file.name).encode()[-200:].decode(errors="ignore")).open("wb") as copy:
            copy.writelines(file.chunks())
    return batch.name


@contextmanager
def stashed(name: str, owner: str = "", *, keep: bool = False) -> Iterator[list[Path]]:
    """The files are deleted afterwards, unless all went well and they are to be kept."""
    if not (batch := next((one for one in _folder().glob(f"{owner}-*") if one.name == name), None)):
        raise Refusal("Those files are no longer here. Upload them again.")
    paths, is_kept = sorted(batch.glob("*/*")), False
    try:
        yield paths
        is_kept = keep
    except Refusal as refusal:
        message = str(refusal)
        for path in paths:
            message = message.replace(str(path), path.name)
        raise Refusal(message) from refusal
    finally:
        if not is_kept:
            shutil.rmtree(batch, ignore_errors=True)


@contextmanager
def as_files(files: Iterable[UploadedFile]) -> Iterator[list[Path]]:
    with stashed(stash(files)) as paths:
        yield paths


def load_upload(study: Study, paths: list[Path], use: str, group: str, *, dry_run: bool = False) -> Loaded:
    """With a `use`, the files hold exercises."""
    if not use:
        return load_files(study, paths, group=identifier(group, "The group"), dry_run=dry_run)
    with transaction.atomic():
        loaded = load_exercises(study, paths, Exercise.Use(use))
        transaction.set_rollback(dry_run)
    return loaded


def forget_uploads(*, rater: Rater, **_: object) -> None:
    """After an erasure, since a file that awaits its load may name the person."""
    for batch in _folder().glob(f"{rater.study_id}-*"):
        shutil.rmtree(batch, ignore_errors=True)
