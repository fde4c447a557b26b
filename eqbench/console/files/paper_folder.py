"""Putting the files for a paper in a folder, which may hold the user's own, or in a ZIP file."""

import hashlib
import io
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from eqbench.errors import Refusal
from eqbench.reports.analysis.report import Report
from eqbench.reports.leaderboard.result import Leaderboard
from eqbench.reports.paper.folder import paper_files
from eqbench.words import counted

# The checksums of the files that were written here, by which a later run tells them from the user's.
CHECKSUMS = ".eqbench-checksums"
UNFINISHED = "UNFINISHED.txt"
_NOTICE = b"eqbench stopped before it had written this folder, so files are missing. Write the folder again.\n"


def write_paper(folder: Path, report: Report, leaderboard: Leaderboard | None = None) -> None:
    try:
        if folder.is_file():
            raise Refusal(f"Cannot write the folder {folder}, since a file has that name. Choose another.")
        _replace_files(folder, paper_files(report, leaderboard))
    except OSError as error:
        raise Refusal(f"Cannot write {error.filename or folder}: {error.strerror}.") from error


def zipped(name: str, files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for path, data in {**files, CHECKSUMS: _listing(map(_entry, files, files.values()))}.items():
            entry = zipfile.ZipInfo(f"{name}/{path}")
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _entry(path: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {path}"


def _listing(entries: Iterable[str]) -> bytes:
    return "".join(f"{entry}\n" for entry in sorted(entries)).encode()


def _replace_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Removes all of an earlier run's files before it writes any, so that the two are never mixed."""
    entries, listing = set(map(_entry, files, files.values())), folder / CHECKSUMS
    ours = entries | set(listing.read_text("utf-8", "replace").splitlines() if listing.is_file() else ())
    present = [path for path in _own_files(folder, ours | {_entry(UNFINISHED, _NOTICE)}) if path.name != UNFINISHED]
    _write(folder, UNFINISHED, _NOTICE)
    _write(folder, CHECKSUMS, _listing(ours))
    for path in present:
        path.unlink()
        if path.parent != folder and not path.parent.is_symlink() and not any(path.parent.iterdir()):
            path.parent.rmdir()
    for name, content in files.items():
        _write(folder, name, content)
    _write(folder, CHECKSUMS, _listing(entries))
    (folder / UNFINISHED).unlink()


def _own_files(folder: Path, entries: set[str]) -> list[Path]:
    """Returns the listed files that are there, and refuses if one of them is not as it was written."""
    paths = {name: Path(name) for name in sorted(entry.partition("  ")[2] for entry in entries)}
    inside = {name: folder / path for name, path in paths.items() if not (path.anchor or ".." in path.parts)}
    present = {name: path for name, path in inside.items() if name and path.exists()}
    if theirs := [path for name, path in present.items() if _entry(name, path.read_bytes()) not in entries]:
        others = f" So it is with {counted(len(theirs) - 1, 'other file')} there." * (len(theirs) > 1)
        raise Refusal(
            f"{theirs[0]} is your own file, or was changed since eqbench wrote it, and would be lost.{others} Nothing "
            "was written. Rename or delete what is in the way, or choose another folder."
        )
    return list(present.values())


def _write(folder: Path, name: str, content: bytes) -> None:
    """A file gets its name only once it is whole."""
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (partial := folder / f"{CHECKSUMS}.partial").write_bytes(content)
    partial.replace(folder / name)
