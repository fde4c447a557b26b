"""Reads files into records. A file's layout is recognised from its fields.

A load and an audit share these steps: `sources` finds the files and their sheets, `rows` tells what each holds,
`shapes` turns an odd table of ratings into an ordinary one, and `columns` says what each of its columns is.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eqbench.studies.readers.file_records import has_only_details, has_transcripts, read, read_files
else:
    # Imported on first use, so that whatever needs only `records` does not wait for every format and layout.
    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.file_records"), name)


__all__ = ["has_only_details", "has_transcripts", "read", "read_files"]
