"""ZIP and gzip files, within the limit on what they unpack to."""

import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from eqbench import limits
from eqbench.errors import Refusal

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

ZipFile = zipfile.ZipFile
# Others unpack without regard to the size that they state.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)


def most_unpacked(path: Path) -> int:
    return max(limits.LEAST_UNPACKED_BYTES, limits.UNPACKING_RATIO * path.stat().st_size)


def too_large(path: Path) -> Refusal:
    return Refusal(
        f"{path}: it unpacks to over {most_unpacked(path) // 2**20:,} MB, the limit for a file of its size. "
        "If that is right, load it unpacked."
    )


@contextmanager
def open_zip(path: Path) -> Iterator[ZipFile]:
    """Opens a ZIP file. Damage that shows only while it is read is refused too."""
    try:
        with ZipFile(path) as archive:
            entries = archive.infolist()
            if sum(entry.file_size for entry in entries) > most_unpacked(path):
                raise too_large(path)
            if any(entry.compress_type not in _METHODS or entry.flag_bits & 1 for entry in entries):
                raise Refusal(f"{path}: it has a password, or is packed with neither deflate nor zstd.")
            yield archive
    except (zipfile.BadZipFile, EOFError, zlib.error, ZstdError, NotImplementedError, UnicodeDecodeError) as error:
        raise Refusal(f"{path}: not a whole ZIP file: {error}.") from error
    except OSError as error:
        raise Refusal(f"{path}: {error.strerror}.") from error
