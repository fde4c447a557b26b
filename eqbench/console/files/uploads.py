"""Uploaded files, saved under paths that the readers can open."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile

from eqbench.errors import Refusal
from eqbench.studies.models import Rater

EXPIRY_SECONDS = 24 * 3600
# Starts the owner of files that are kept for a form, where others have a study's id.
KEPT = "kept"


def _folder() -> Path:
    return Path(settings.HOME) / "uploads"


def delete_expired(**_: object) -> None:
    for batch in _folder().glob("*"):
        # A request may delete it at the same moment.
        with suppress(FileNotFoundError):
            if batch.stat().st_mtime < time.time() - EXPIRY_SECONDS:
                shutil.rmtree(batch, ignore_errors=True)


def save_batch(files: Iterable[UploadedFile], owner: str = "") -> str:
    """Saves the files until they are loaded, and returns the name of their batch."""
    _folder().mkdir(exist_ok=True)
    delete_expired()
    batch = Path(tempfile.mkdtemp(prefix=f"{owner}-", dir=_folder()))
    for number, file in enumerate(files):
        # A folder each, because two files may have one name.
        (batch / f"{number:04}").mkdir()
        _save(file, batch / f"{number:04}" / str(file.name).encode()[-200:].decode(errors="ignore"))
    return batch.name


def _save(file: UploadedFile, path: Path) -> None:
    if isinstance(file, TemporaryUploadedFile):
        # A large upload is on the disk already, and needs no copy unless that is another disk.
        with suppress(OSError):
            path.hardlink_to(file.temporary_file_path())
            return
    with path.open("wb") as copy:
        copy.writelines(file.chunks())


def _find(name: str, owner: str) -> Path | None:
    return next((folder for folder in _folder().glob(f"{owner}-*") if folder.name == name), None)


def paths_in(name: str, owner: str) -> list[Path]:
    """Returns a batch's files, or none if it is gone."""
    return sorted(batch.glob("*/*")) if (batch := _find(name, owner)) else []


def beside(upload: Path, name: str) -> Path:
    """Returns a place in the upload's batch, for something that is made from it."""
    return upload.parents[1] / name


def save_beside(upload: Path, name: str, text: str) -> None:
    """The batch expires no later for it. If the batch has been deleted meanwhile, nothing is saved."""
    path = beside(upload, name)
    with suppress(FileNotFoundError):
        before = path.parent.stat()
        path.write_text(text)
        os.utime(path.parent, (before.st_atime, before.st_mtime))


def delete_batch(name: str, owner: str) -> None:
    if batch := _find(name, owner):
        shutil.rmtree(batch, ignore_errors=True)


def as_named(message: str, paths: Iterable[Path]) -> str:
    """Returns the message with the files named as the user names them."""
    for path in paths:
        message = message.replace(str(path), path.name)
    return message


@contextmanager
def naming(paths: Iterable[Path]) -> Iterator[None]:
    """Has a refusal name the files as the user does."""
    try:
        yield
    except Refusal as refusal:
        refusal.args = (as_named(str(refusal), paths),)
        raise


@contextmanager
def as_paths(files: list[UploadedFile | Path | None]) -> Iterator[list[Path]]:
    """Yields temporary paths for a field's uploads, or the paths that it was given in their place."""
    if uploads := [file for file in files if isinstance(file, UploadedFile)]:
        batch = save_batch(uploads)
        try:
            with naming(paths := paths_in(batch, "")):
                yield paths
        finally:
            delete_batch(batch, "")
    else:
        yield [file for file in files if isinstance(file, Path)]


def delete_uploads(*, rater: Rater, **_: object) -> None:
    """Deletes the study's batches and the forms' after an erasure, since a file that waits may name the person."""
    for batch in [*_folder().glob(f"{rater.study_id}-*"), *_folder().glob(f"{KEPT}-*")]:
        shutil.rmtree(batch, ignore_errors=True)
