"""A text file's lines, and whether they are JSON."""

import gzip
import zlib
from collections.abc import Iterator
from io import TextIOWrapper
from itertools import chain, repeat
from pathlib import Path
from typing import IO, cast

from eqbench.errors import Refusal
from eqbench.limits import ROW_CHARACTERS
from eqbench.studies.readers.formats.packed import most_unpacked, too_large
from eqbench.studies.readers.records import Place

_PIECE = 2**20


def open_text(path: Path) -> tuple[Iterator[str], bool]:
    """Returns the file's lines, and whether it holds JSON. A long line of JSON comes in pieces."""
    pieces, blank_lines, first = _pieces_of_file(path), 0, ""
    for first in pieces:
        if first.strip():
            break
        blank_lines += first.endswith(("\n", "\r"))
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    looks_like_json = suffix in (".json", ".jsonl") or first.lstrip().startswith(("{", "["))
    is_json = looks_like_json and suffix not in (".csv", ".tsv")
    pieces = chain(repeat("\n", blank_lines), [first], pieces)
    return pieces if is_json else _whole_lines(str(path), pieces), is_json


def pieces_of(name: str, binary: IO[bytes]) -> Iterator[str]:
    number = 1
    with TextIOWrapper(binary, encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
        while piece := file.readline(_PIECE):
            try:
                if not piece.isascii():
                    piece.encode()
            except UnicodeEncodeError:
                cause = 'the text is not UTF-8. Save the file as UTF-8 (in Excel, "CSV UTF-8").'
                raise Place(name, number).refusal(cause) from None
            yield piece
            number += len(piece) < _PIECE


def _pieces_of_file(path: Path) -> Iterator[str]:
    try:
        if is_packed := path.suffix.lower() == ".gz":
            _require_within_the_limit(path)
        with gzip.open(path) if is_packed else path.open("rb") as file:
            yield from pieces_of(str(path), cast(IO[bytes], file))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise Refusal(f"{path}: not a whole gzip file: {error}.") from error
    except OSError as error:
        raise Refusal(f"{path}: {error.strerror}.") from error


def _require_within_the_limit(path: Path) -> None:
    """Checks the unpacked size first, since unpacking alone is far quicker than reading the records."""
    with gzip.open(path) as file:
        file.seek(most_unpacked(path))
        if file.read(1):
            raise too_large(path)


def _whole_lines(name: str, pieces: Iterator[str]) -> Iterator[str]:
    for number, line in enumerate(pieces, start=1):
        while len(line) >= _PIECE and not line.endswith(("\n", "\r")) and (more := next(pieces, "")):
            if len(line := line + more) > ROW_CHARACTERS:
                raise Place(name, number).refusal(f"the line is over the limit of {ROW_CHARACTERS:,} characters.")
        yield line
