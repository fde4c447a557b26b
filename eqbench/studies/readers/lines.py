"""A text file's lines, and whether they are JSON."""

import gzip
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from eqbench.errors import Refusal
from eqbench.studies.readers.records import Place


def open_text(path: Path) -> tuple[Iterator[str], bool]:
    """The lines, and whether they hold JSON as opposed to a table."""
    lines, opening = _lines(path), []
    for line in lines:
        opening.append(line)
        if line.strip():
            break
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    looks_like_json = suffix in (".json", ".jsonl") or "".join(opening).lstrip().startswith(("{", "["))
    return chain(opening, lines), looks_like_json and suffix not in (".csv", ".tsv")


def _lines(path: Path) -> Iterator[str]:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(
            path, "rt", encoding="utf-8-sig", errors="surrogateescape", newline=""
        ) as file:
            for number, line in enumerate(file, start=1):
                try:
                    line.encode()
                except UnicodeEncodeError:
                    cause = 'the text is not UTF-8. Save the file as UTF-8 (in Excel, "CSV UTF-8").'
                    raise Place(str(path), number).refusal(cause) from None
                yield line
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise Refusal(f"{path}: not a whole gzip file: {error}.") from error
    except OSError as error:
        raise Refusal(f"{path}: {error.strerror}.") from error
