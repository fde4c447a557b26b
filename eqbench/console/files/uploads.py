"""Uploaded files, saved under paths that the readers can open."""

import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from eqbench.errors import Refusal
from eqbench.studies.models import Rater

EXPIRY_SECONDS = 24 * 3600


def _folder() -> Path:
    return Path(settings.HOME) / "uploads"


def save_batch(files: Iterable[UploadedFile], owner: str = "") -> str:
    """Saves the files until they are loaded, and returns the name of their batch."""
    _folder().mkdir(exist_ok=True)
    for old in _folder().iterdir():
        if old.stat().st_mtime < time.time() - EXPIRY_SECONDS:
            shutil.rmtree(old, ignore_errors=True)
    batch = Path(tempfile.mkdtemp(prefix=f"{owner}-", dir=_folder()))
    for number, file in enumerate(files):
        # A folder each, because two files may have one name.
        (batch / f"{number:04}").mkdir()
        with (batch / f"{number:04}" / str(file.name).encode()[-200:].decode(errors="ignore")).open("wb") as copy:
            copy.writelines(file.chunks())
    return batch.name


@contextmanager
def open_batch(name: str, owner: str = "", *, keep: bool = False) -> Iterator[list[Path]]:
    """Yields the batch's paths, and then deletes it, unless `keep` is set and nothing failed.

    A refusal names the files as the user does.
    """
    if not (batch := next((folder for folder in _folder().glob(f"{owner}-*") if folder.name == name), None)):
        raise Refusal("Those files are no longer here. Upload them again.")
    paths, delete = sorted(batch.glob("*/*")), True
    try:
        yield paths
        delete = not keep
    except Refusal as refusal:
        for path in paths:
            refusal.args = (str(refusal).replace(str(path), path.name),)
        raise
    finally:
        if delete:
            shutil.rmtree(batch, ignore_errors=True)


@contextmanager
def as_paths(files: list[UploadedFile | Path | None]) -> Iterator[list[Path]]:
    """Yields temporary paths for a field's uploads, or the paths that it was given in their place."""
    if uploads := [file for file in files if isinstance(file, UploadedFile)]:
        with open_batch(save_batch(uploads)) as paths:
            yield paths
    else:
        yield [file for file in files if isinstance(file, Path)]


def delete_uploads(*, rater: Rater, **_: object) -> None:
    """Deletes the study's batches after an erasure, since a file that awaits its load may name the person."""
    for batch in _folder().glob(f"{rater.study_id}-*"):
        shutil.rmtree(batch, ignore_errors=True)
